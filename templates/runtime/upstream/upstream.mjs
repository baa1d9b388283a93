// `handler.server`: an existing MCP server. Connects to it, connects again when it has gone, and passes requests on.
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { missingSecret } from "../manifest.mjs";
import { underOwnNames } from "../portable.mjs";
import { failure } from "../results.mjs";
import { Connection } from "./connection.mjs";
import { Question } from "./exchange.mjs";
import { Exchanges } from "./exchanges.mjs";
import { Failure, isServersError } from "./failure.mjs";
import { Lists } from "./lists.mjs";
import { packageServer } from "./package.mjs";
import { toolSwitches } from "./switches.mjs";
import { urlServer } from "./url.mjs";

/**
 * @import { Json } from "../json.mjs"
 * @import { Handler, Listing, Manifest, Outcome } from "../manifest.mjs"
 * @import { Surroundings } from "../setup.mjs"
 * @import { Caller } from "./exchange.mjs"
 * @import { Connect, Sdk } from "./source.mjs"
 */

/** The server is told of all of these. Whether a question can be put depends on the client whose request it is. */
const CAPABILITIES = { roots: {}, sampling: {}, elicitation: { form: {}, url: {} } };
/** A client's handshake waits no longer for the server's instructions. */
const INTRODUCTION_TIMEOUT_MS = 20_000;
/** A server that answers nothing for this long after a timeout or a cancellation is stuck. */
const STUCK_AFTER_MS = 2000;
const MIN_START_TIMEOUT_MS = 30_000;
const TOOLS_CHANGED = "notifications/tools/list_changed";

export class Upstream {
  /** @type {Set<(notification: Json) => void>} Each hears the server's notifications, but for progress. */
  listeners = new Set();
  /** How often the server has lost its state. */
  restarts = 0;

  #manifest;
  #surroundings;
  #source;
  #exchanges;
  /** @type {Promise<Connection> | undefined} */
  #connecting;
  /** @type {Connection | undefined} */
  #connection;
  #stateLost = false;
  #followsAllLists = false;
  /** @type {Set<string>} */
  #subscriptions = new Set();
  /** @type {string | undefined} */
  #logLevel;

  /**
   * @param {Handler} server
   * @param {Manifest} manifest
   * @param {Surroundings} surroundings
   */
  constructor(server, manifest, surroundings) {
    this.#manifest = manifest;
    this.#surroundings = surroundings;
    this.#source = (server.url ? urlServer : packageServer)(server, manifest, surroundings);
    this.#exchanges = new Exchanges({
      concurrency: this.#source.concurrency,
      timeoutMs: manifest.limits.timeoutMs,
      afterInterruption: () => this.#restartIfStuck(),
    });
    if (surroundings.smith) surroundings.smith.onApproval = () => this.#tell({ method: TOOLS_CHANGED });
    this.#connect().catch(() => {});
  }

  /** @returns {Promise<Json>} Its capabilities and instructions. While it is down, those that smith has recorded. */
  async introduction() {
    await Promise.race([this.#connecting?.catch(() => {}), sleep(INTRODUCTION_TIMEOUT_MS)]);
    return this.#connection ? this.#describe(this.#connection) : (this.#surroundings.smith?.recorded ?? {});
  }

  /** @returns {Promise<Listing[]>} */
  tools() {
    return this.#withConnection(async ({ lists }) => {
      if (Date.now() - lists.toolsListedAt >= this.#source.listingLifetimeMs) await lists.read("tools");
      await lists.settled;
      return lists.tools;
    });
  }

  /** From now on smith is told of prompts and resources too. */
  followAllLists() {
    this.#followsAllLists = true;
    return this.#withConnection(({ lists }) => lists.followAll());
  }

  /**
   * A tool's call, as a pool of workers would run it. Only a question is thrown.
   * @param {Json} job
   * @param {Caller} caller
   * @returns {Promise<Outcome>}
   */
  async run({ tool, args }, caller) {
    const known = this.#connection?.lists.toolsByName.get(tool);
    const call = async () =>
      this.request("tools/call", { name: tool, arguments: known ? underOwnNames(args, known) : args }, caller);
    const result = await call().then(
      (given) => this.#withRemedy(given),
      (error) => {
        if (error instanceof Question) throw error;
        // A server that needs the user to visit a page first names that in the error's data.
        const pages = [error.data?.elicitations ?? []].flat().map(({ message, url }) => `\n${message}: ${url}`);
        const failed = failure(error.message + pages.join(""));
        return error instanceof Failure ? failed : this.#withRemedy(failed);
      },
    );
    // The news waits for a call that the server has answered.
    if (this.#stateLost && this.#connection?.hasBeenCalled) {
      this.#stateLost = false;
      this.restarts++;
    }
    return { result };
  }

  /**
   * @param {string} method
   * @param {Json} params
   * @param {Caller} caller
   * @returns {Promise<Json>}
   */
  async request(method, params, caller) {
    this.#logLevel = caller.logLevel ?? this.#logLevel;
    await this.#connect();
    return this.#exchanges.run(method, caller, (options) =>
      this.#withConnection(async (connection) => {
        if (this.#logLevel) await connection.setLogLevel(this.#logLevel);
        const result = await connection.request(method, params, options);
        // So that a client which acts on the result finds the lists as the request has left them.
        await connection.lists.settled;
        return result;
      }, options.signal),
    );
  }

  /** @param {string} level */
  async setLogLevel(level) {
    this.#logLevel = level;
    await this.#connection?.setLogLevel(level);
  }

  /**
   * @param {string} uri
   * @param {boolean} isWanted
   */
  async subscribe(uri, isWanted) {
    this.#subscriptions[isWanted ? "add" : "delete"](uri);
    await this.#withConnection((connection) => connection.subscribe(this.#subscriptions)).catch((error) => {
      this.#subscriptions.delete(uri);
      throw error;
    });
  }

  async close() {
    if (this.#connection) await Promise.race([this.#source.close(this.#connection.client), sleep(STUCK_AFTER_MS / 2)]);
  }

  /**
   * @template T
   * @param {(connection: Connection) => Promise<T>} work
   * @param {AbortSignal} [signal]
   * @param {boolean} [mayRepeat]
   * @returns {Promise<T>}
   */
  async #withConnection(work, signal, mayRepeat = true) {
    const connection = await this.#connect();
    try {
      return await work(connection);
    } catch (error) {
      if (signal?.aborted || isServersError(error)) throw error;
      if (!(mayRepeat && this.#source.mayRepeat(error, connection.client))) throw this.#source.explain(error);
      this.#forget(connection);
      // Other requests that are under way on it will be refused and repeated too.
      setTimeout(() => connection.client.close(), STUCK_AFTER_MS);
      return this.#withConnection(work, signal, false);
    }
  }

  #connect() {
    return (this.#connecting ??= this.#exchanges.apart(() =>
      this.#open().catch((error) => {
        setTimeout(() => (this.#connecting = undefined), this.#source.restartDelayMs);
        throw this.#source.explain(error);
      }),
    ));
  }

  async #open() {
    const unset = missingSecret(this.#manifest, this.#surroundings.env);
    if (unset) throw new Failure(unset);
    const client = await this.#source.open((transport, mode) => this.#handshake(transport, mode));
    const report = async (/** @type {Json} */ changes) => this.#surroundings.smith?.report(changes);
    const lists = new Lists(client, this.#startTimeoutMs, report, toolSwitches(this.#manifest.server));
    const connection = new Connection(client, lists);
    client.fallbackNotificationHandler = async (notification) => this.#hear(connection, notification);
    client.onclose = () => this.#forget(connection);
    try {
      await connection.subscribe(this.#subscriptions).catch((error) => console.error(`smith: ${error.message}`));
      await connection.lists.read("tools");
    } catch (error) {
      const explained = this.#source.explain(error);
      await client.close();
      if (explained instanceof Failure || this.#manifest.server?.url) throw explained;
      // The server has now ended because smith closed it, which would explain nothing.
      throw new Failure(`The server did not list its tools: ${explained.message}`);
    }
    void report(this.#describe(connection));
    if (this.#followsAllLists) void connection.lists.followAll();
    return (this.#connection = connection);
  }

  /** @type {Connect} */
  async #handshake(transport, mode) {
    /** @type {Sdk} */
    const sdk = require(`${__dirname}/sdk-client.cjs`);
    const options = { capabilities: CAPABILITIES, versionNegotiation: { mode } };
    const client = new sdk.Client({ name: "smith", version: "1" }, options);
    const roots = (this.#manifest.mounts ?? []).map((path) => ({ uri: pathToFileURL(path).href, name: path }));
    client.setRequestHandler("roots/list", () => ({ roots }));
    for (const method of /** @type {const} */ (["elicitation/create", "sampling/createMessage"])) {
      client.setRequestHandler(method, (request) => /** @type {Promise<any>} */ (this.#exchanges.ask(request)));
    }
    await client.connect(transport(sdk), { timeout: this.#startTimeoutMs });
    return client;
  }

  get #startTimeoutMs() {
    return Math.max(this.#manifest.limits.timeoutMs, MIN_START_TIMEOUT_MS);
  }

  /** @param {Connection} connection */
  #describe({ client }) {
    return {
      program: client.getServerVersion()?.name,
      capabilities: client.getServerCapabilities(),
      instructions: client.getInstructions() ?? null,
      remembers: this.#source.remembers(client),
    };
  }

  /**
   * @param {Connection} connection
   * @param {Json} notification
   */
  #hear({ lists }, notification) {
    const capability = /^notifications\/(\w+)\/list_changed$/.exec(notification.method)?.[1];
    if (capability) this.#exchanges.apart(() => lists.changed(capability));
    this.#tell(notification);
  }

  /** @param {Json} notification */
  #tell(notification) {
    for (const listener of this.listeners) listener(notification);
  }

  /** @param {Connection} connection */
  #forget(connection) {
    if (connection !== this.#connection) return;
    this.#stateLost ||= connection.hasBeenCalled && this.#source.remembers(connection.client);
    this.#connection = this.#connecting = undefined;
  }

  /** A server is stopped by force only if it has to be, since that loses its state. One at a URL is not ours to stop. */
  async #restartIfStuck() {
    const connection = this.#connection;
    if (!connection || this.#manifest.server?.url || (await connection.answersWithin(STUCK_AFTER_MS))) return;
    await connection.client.close();
  }

  /** @param {Json} result */
  #withRemedy(result) {
    const message = result.isError && result.content.map((/** @type {Json} */ block) => block.text ?? "").join("\n");
    const remedy = message && this.#source.remedyFor?.(message);
    return remedy ? { ...result, content: [...result.content, { type: "text", text: `[${remedy.text}]` }] } : result;
  }
}

// A published server, which runs as a child of the supervisor.
import { fillVariables } from "../workers/placeholders.mjs";
import { ChildTransport } from "./child-transport.mjs";
import { diagnose } from "./diagnose.mjs";
import { Failure, isServersError } from "./failure.mjs";
import { programOf, pythonVersionOf, variablesReadBy } from "./installed.mjs";

/**
 * @import { Client } from "@modelcontextprotocol/client"
 * @import { Handler, Manifest } from "../manifest.mjs"
 * @import { Surroundings } from "../setup.mjs"
 * @import { Connect, Source } from "./upstream.mjs"
 */

/** What Python and Node print before a nested error. */
const DECORATION = /^[\s|]*(<ref \*\d+>|\[cause\]:)?/;
/** The lines of stderr that best say why a server has ended, from the most telling. */
const TELLING_LINES = [/^[\w.]*(Error|Exception)\b/, /^(error|fatal)\b/i, /./];

/** @implements {Source} */
export class PackageServer {
  /** It may keep state without saying so, and need not expect two calls at once. */
  concurrency = 1;
  restartDelayMs = 1000;
  listingLifetimeMs = Infinity;

  #manifest;
  #server;
  #surroundings;
  /** @type {ChildTransport | undefined} */
  #child;

  /**
   * @param {Manifest} manifest
   * @param {Surroundings} surroundings
   */
  constructor(manifest, surroundings) {
    this.#manifest = manifest;
    this.#server = /** @type {Handler} */ (manifest.server);
    this.#surroundings = surroundings;
  }

  /**
   * The handshake comes first, since some older servers exit at a request that they do not know.
   * @param {Connect} connect
   */
  async open(connect) {
    try {
      return await this.#start(connect, "legacy");
    } catch (refusal) {
      if (!isServersError(refusal)) throw refusal;
      return this.#start(connect, "auto");
    }
  }

  /** @param {Client} client */
  close = (client) => client.close();

  remembers = () => true;

  mayRepeat = () => false;

  /** @param {any} error */
  explain(error) {
    const { ending, log = "" } = this.#child ?? {};
    if (error instanceof Failure || !ending) return error;
    return this.#failure(`The server ${ending}`, log, false);
  }

  /** @param {string} message */
  remedyFor = (message) => this.#diagnose(message, false);

  /**
   * @param {Connect} connect
   * @param {"legacy" | "auto"} mode
   */
  async #start(connect, mode) {
    /** @type {string[]} */
    const given = this.#server.args;
    const args = given.flatMap((argument) => fillVariables(argument, this.#surroundings.env) ?? []);
    const child = (this.#child = new ChildTransport([...programOf(this.#server), ...args], this.#surroundings));
    try {
      return await connect(() => child, mode);
    } catch (error) {
      const { ending } = child;
      await child.close();
      if (mode === "legacy" && isServersError(error)) throw error;
      const reason = ending ?? `did not complete the handshake (${/** @type {Error} */ (error).message})`;
      throw this.#failure(`The server did not start: it ${reason}`, child.log, true);
    }
  }

  /**
   * @param {string} what
   * @param {string} log
   * @param {boolean} isStart
   */
  #failure(what, log, isStart) {
    const lines = log.split("\n").map((line) => line.replace(DECORATION, "").trim());
    const lastWords = TELLING_LINES.map((pattern) => lines.findLast((line) => pattern.test(line))).find(Boolean);
    const cause = lastWords ? `${what}: ${lastWords.slice(0, 500)}` : what;
    return new Failure(cause, this.#diagnose(`${what}\n${log}`, isStart));
  }

  /**
   * @param {string} message
   * @param {boolean} isStart
   */
  #diagnose(message, isStart) {
    return diagnose(message, {
      isStart,
      package: this.#server.package,
      mounts: this.#manifest.mounts ?? [],
      env: this.#surroundings.env,
      pythonSdk: pythonVersionOf("mcp"),
      variables: () => variablesReadBy(this.#server),
    });
  }
}

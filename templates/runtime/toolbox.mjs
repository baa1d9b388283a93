// The tools of this server: lists them, and takes a call from its arguments to its result.
import { JobCalls } from "./callees.mjs";
import { missingSecret } from "./manifest.mjs";
import { normalizeArguments } from "./normalize.mjs";
import { withNotices, withReport } from "./notices.mjs";
import { Overflow } from "./overflow.mjs";
import { Pool } from "./pool.mjs";
import { isUnderSmith } from "./protocol.mjs";
import { failure, forwardedError, soleOutputOf, toResult } from "./results.mjs";
import { StateUsers } from "./state-users.mjs";
import { Upstream } from "./upstream/upstream.mjs";
import { violations } from "./validation.mjs";

/**
 * @import { Json } from "./json.mjs"
 * @import { Handler, Listing, Manifest } from "./manifest.mjs"
 * @import { Caller } from "./pool.mjs"
 * @import { Surroundings } from "./setup.mjs"
 * @typedef {{ listing: Listing, runner: Pool | Upstream, isCommand?: boolean }} Tool
 */

const INVALID_PARAMS = -32602;
const WORKERS = {
  node: () => [process.execPath, `${__dirname}/node-worker.cjs`],
  python: () => ["python3", "-u", "-B", `${__dirname}/python-worker.py`],
};

export class Toolbox {
  /** @type {Upstream | undefined} The existing server that this one wraps. */
  upstream;

  #manifest;
  #surroundings;
  /** @type {Map<keyof WORKERS, Pool>} */
  #pools = new Map();
  /** @type {Tool[]} */
  #declared;
  #users = new StateUsers();

  /**
   * @param {Manifest} manifest
   * @param {Surroundings} surroundings
   */
  constructor(manifest, surroundings) {
    this.#manifest = manifest;
    this.#surroundings = surroundings;
    this.upstream = manifest.server && new Upstream(manifest.server, manifest, surroundings);
    this.#declared = manifest.tools.map(({ listing, handler }) => ({
      listing,
      runner: this.#poolFor(handler),
      isCommand: handler.kind === "command",
    }));
  }

  /**
   * While a wrapped server is down, these are the tools that smith has recorded, so that a client can go on later.
   * @returns {Promise<Listing[]>}
   */
  listings() {
    const { smith } = this.#surroundings;
    return this.#tools().then(
      (tools) => tools.map(({ listing }) => listing).filter(({ name }) => !smith?.whyWithheld(name)),
      (error) => smith?.recorded.tools ?? Promise.reject(error),
    );
  }

  /**
   * @param {{ name: string, given: Json, parent?: number, client: string }} call
   * @param {Caller & { inlineBytes?: number }} caller smith may take more than `limits.output` in one message.
   * @returns {Promise<Json>}
   */
  async call({ name, given, parent, client }, { inlineBytes = 0, ...caller }) {
    const tools = await this.#tools().catch((/** @type {Error} */ error) => error);
    if (tools instanceof Error) return failure(tools.message);
    const { listing, runner, isCommand } = tools.find((tool) => tool.listing.name === name) ?? {};
    const refusal = listing && this.#surroundings.smith?.whyWithheld(name);
    if (refusal) return withReport(failure(refusal), { isWithheld: true });
    if (!listing || !runner) {
      const known = (await this.listings()).map((other) => other.name).join(", ");
      throw { code: INVALID_PARAMS, message: `Unknown tool ${name}. This server has: ${known}` };
    }

    // An existing server gets its arguments as they were sent. Only it knows its dialect of JSON Schema.
    const args = this.upstream ? given : normalizeArguments(listing.inputSchema, given);
    const problems = this.upstream ? undefined : violations(listing.inputSchema, args);
    const error = problems ? `Invalid arguments: ${problems}` : missingSecret(this.#manifest, this.#surroundings.env);
    const limit = Math.max(this.#manifest.limits.outputBytes, inlineBytes);
    const overflow = caller.onPiece && new Overflow(caller.onPiece);
    const overflowField = overflow && (soleOutputOf(listing.outputSchema) ?? "result");
    const calls = new JobCalls(this.#surroundings.callees, parent);
    const job = { tool: name, args, limit, overflowField, wantsPrinted: Boolean(caller.onPrinted) };
    const takeLoss = this.#users.add(client, this.#restarts);
    const outcome = error ? { error } : await runner.run(job, { ...caller, calls, hasLastWords: isCommand });
    const hasOpenCalls = calls.end();
    const context = { listing, limit, overflow, secrets: this.secretValues(), unguarded: this.unguardedSecrets() };
    const { result, report } = await toResult(outcome, context);
    report.hasCancelledCalls = hasOpenCalls && !result.isError;
    if (isUnderSmith) return withReport(result, { ...report, restarts: this.#restarts });
    // Nobody reads the result of a cancelled call, so the news waits for the next one.
    return withNotices(result, { ...report, isStateLost: !caller.signal.aborted && takeLoss(this.#restarts) });
  }

  /** A stateful tool keeps what it has read, and a command or a request reads nothing before it is called. */
  reloadHandlers() {
    const { stateful, tools } = this.#manifest;
    const hasModule = tools.some(({ handler }) => handler.kind === "node" || handler.kind === "python");
    if (hasModule && !stateful) this.#pools.forEach((pool) => pool.replaceWorkers());
  }

  get #restarts() {
    return this.upstream?.restarts ?? [...this.#pools.values()].reduce((sum, pool) => sum + pool.restarts, 0);
  }

  secretValues() {
    const { env, smith } = this.#surroundings;
    return [...this.#manifest.secrets.flatMap(({ name }) => env[name] ?? []), ...(smith?.tokens ?? [])];
  }

  /** smith redacts the values that it has passed in, and knows them from a test's made-up ones and from stand-ins. */
  unguardedSecrets() {
    return isUnderSmith ? [...(this.#surroundings.smith?.tokens ?? [])] : this.secretValues();
  }

  /** @returns {Promise<Tool[]>} */
  async #tools() {
    const runner = this.upstream;
    if (!runner) return this.#declared;
    const listings = await runner.tools().catch((error) => Promise.reject(forwardedError(error, this.secretValues())));
    return listings.map((listing) => ({ listing, runner }));
  }

  /** @param {Handler} handler */
  #poolFor(handler) {
    const language = handler.kind === "python" ? "python" : "node";
    const { limits, stateful = false } = this.#manifest;
    const pool =
      this.#pools.get(language) ??
      new Pool({
        argv: WORKERS[language](),
        surroundings: this.#surroundings,
        capacity: stateful ? 1 : limits.concurrency,
        timeoutMs: limits.timeoutMs,
        stateful,
      });
    this.#pools.set(language, pool);
    return pool;
  }
}

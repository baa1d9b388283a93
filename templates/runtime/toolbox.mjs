// The tools of this server: lists them, and takes a call from its arguments to its result.
import { normalizeArguments } from "./normalize.mjs";
import { Overflow } from "./overflow.mjs";
import { Pool } from "./pool.mjs";
import { portableListing } from "./portable.mjs";
import { allowingNotices, soleOutputOf, toResult } from "./results.mjs";
import { violations } from "./validation.mjs";

/**
 * @import { Json } from "./json.mjs"
 * @import { Handler, Listing, Manifest } from "./manifest.mjs"
 * @import { Caller } from "./pool.mjs"
 * @import { Surroundings } from "./setup.mjs"
 * @typedef {{ listing: Listing, pool: Pool }} Tool
 */

const WORKERS = {
  node: [process.execPath, `${__dirname}/node-worker.cjs`],
  python: ["python3", "-u", "-B", `${__dirname}/python-worker.py`],
};

export class Toolbox {
  #manifest;
  #env;
  /** @type {Map<keyof WORKERS, Pool>} */
  #pools = new Map();
  /** @type {Tool[] | undefined} */
  #tools;

  /**
   * @param {Manifest} manifest
   * @param {Surroundings} surroundings
   */
  constructor(manifest, surroundings) {
    this.#manifest = manifest;
    this.#env = surroundings.env;
    if (manifest.server) this.#poolFor(manifest.server, surroundings);
    else
      this.#tools = manifest.tools.map(({ listing, handler }) => ({
        listing,
        pool: this.#poolFor(handler, surroundings),
      }));
  }

  /** @returns {Promise<Tool[]>} */
  async tools() {
    return (this.#tools ??= await this.#askUpstream());
  }

  /**
   * @param {Tool} tool
   * @param {Json} given
   * @param {Caller & { inlineBytes?: number }} caller smith may take more than `limits.output` in one message.
   * @returns {Promise<Json>}
   */
  async call({ listing, pool }, given, { inlineBytes = 0, ...caller }) {
    const args = normalizeArguments(listing.inputSchema, given);
    const problems = violations(listing.inputSchema, args);
    const error = problems ? `Invalid arguments: ${problems}` : this.#missingSecret();
    const limit = Math.max(this.#manifest.limits.outputBytes, inlineBytes);
    const overflow = caller.onPiece && new Overflow(caller.onPiece);
    const overflowField = overflow && (soleOutputOf(listing.outputSchema) ?? "result");
    const job = { tool: listing.name, args, limit, overflowField };
    const outcome = error ? { error } : await pool.run(job, caller);
    return toResult(outcome, { listing, limit, overflow, secrets: this.#secretValues() });
  }

  /**
   * @param {Handler} handler
   * @param {Surroundings} surroundings
   */
  #poolFor(handler, surroundings) {
    const language = handler.kind === "python" ? "python" : "node";
    const { limits, stateful = false, server } = this.#manifest;
    // An existing server may keep state without saying so, so there is one of it.
    const capacity = stateful || server ? 1 : limits.concurrency;
    const pool =
      this.#pools.get(language) ??
      new Pool({ argv: WORKERS[language], surroundings, capacity, timeoutMs: limits.timeoutMs, stateful });
    this.#pools.set(language, pool);
    return pool;
  }

  /** @returns {Promise<Tool[]>} */
  async #askUpstream() {
    const [pool] = this.#pools.values();
    const { json, error } = await pool.run({ list: true }, { signal: new AbortController().signal, onProgress() {} });
    if (error) throw new Error(this.#missingSecret() ?? error);
    const listings = /** @type {Listing[]} */ (json).map(portableListing);
    return listings.map((listing) => ({ listing: this.#manifest.stateful ? allowingNotices(listing) : listing, pool }));
  }

  #missingSecret() {
    const secret = this.#manifest.secrets.find(({ name, optional }) => !optional && !this.#env[name]);
    return secret && `The secret ${secret.name} is not set. Pass it with \`docker run -e ${secret.name}\`.`;
  }

  #secretValues() {
    return this.#manifest.secrets.flatMap(({ name }) => this.#env[name] ?? []);
  }
}

// The exchanges with one wrapped server: whose turn it is, and whose client a question is for.
import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { Exchange, Interruption, METHOD_NOT_FOUND, Question } from "./exchange.mjs";
import { Failure } from "./failure.mjs";
import { Queue } from "./queue.mjs";

/**
 * @import { Json } from "../json.mjs"
 * @import { Caller } from "./exchange.mjs"
 * @typedef {(options: Json) => Promise<Json>} Send
 */

export const ANSWER_TIMEOUT_MS = 600_000;
/** Requests other than calls, which must not wait behind a long call. */
const MAX_OTHER_REQUESTS = 4;
const MAY_ASK = ["tools/call", "prompts/get", "resources/read"];
const AMBIGUITY_WAIT_MS = 1000;

/** @param {string} message */
const refusal = (message) => ({ code: METHOD_NOT_FOUND, message });

export class Exchanges {
  #timeoutMs;
  #afterInterruption;
  #queues;
  /** @type {Set<Exchange>} Those that a client waits for, and that can lead to a question. */
  #active = new Set();
  /** @type {Map<string, { exchange: Exchange, expiry: NodeJS.Timeout }>} Those that wait for an answer, by its state. */
  #asking = new Map();
  /** @type {AsyncLocalStorage<Exchange>} Follows a request to the questions that arrive in its own reply. */
  #origin = new AsyncLocalStorage();

  /** @param {{ concurrency: number, timeoutMs: number, afterInterruption(): Promise<void> }} options */
  constructor({ concurrency, timeoutMs, afterInterruption }) {
    this.#timeoutMs = timeoutMs;
    this.#afterInterruption = afterInterruption;
    this.#queues = { calls: new Queue(concurrency), others: new Queue(MAX_OTHER_REQUESTS) };
  }

  /**
   * A server need not say which call a question belongs to, so the calls of clients that can be asked take turns.
   * A call that waits for an answer holds up no other.
   * @param {string} method
   * @param {Caller} caller
   * @param {Send} send
   * @returns {Promise<Json>}
   */
  async run(method, caller, send) {
    const { answer, capabilities, id = "client" } = caller;
    const resumed = answer && this.#take(answer);
    const isCall = method === "tools/call";
    const turn = isCall && (capabilities?.elicitation || capabilities?.sampling) ? id : "";
    const work = async () => {
      if (caller.signal.aborted) {
        resumed?.abandon();
        throw new Interruption("The call was cancelled");
      }
      resumed?.resume(caller);
      const exchange = resumed ?? new Exchange(caller, (self, options) => this.#origin.run(self, send, options));
      if (MAY_ASK.includes(method)) this.#active.add(exchange);
      try {
        return await exchange.next(this.#timeoutMs).finally(() => this.#active.delete(exchange));
      } catch (error) {
        if (error instanceof Question) this.#keep(error.data.state, exchange);
        if (error instanceof Interruption) await this.#afterInterruption();
        throw error;
      }
    };
    return this.#queues[isCall ? "calls" : "others"].run(turn, work, Boolean(resumed));
  }

  /**
   * Runs work that outlives the request which happens to cause it.
   * @template T
   * @param {() => T} work
   */
  apart(work) {
    return this.#origin.run(/** @type {any} */ (undefined), work);
  }

  /** @param {Json} request The server's. */
  async ask(request) {
    const origin = this.#origin.getStore();
    if (origin && !origin.isFinished) return origin.ask(request);
    // One client's request is often about to end.
    if (this.#isAmbiguous())
      await Promise.race([sleep(AMBIGUITY_WAIT_MS), ...this.#unfinished().map(({ finished }) => finished)]);
    if (this.#isAmbiguous())
      throw refusal("Several clients have requests under way, so smith cannot tell which to ask");
    const asking = [...this.#asking.values()].map(({ exchange }) => exchange);
    const exchange = this.#unfinished()[0] ?? asking.findLast(({ isFinished }) => !isFinished);
    if (!exchange) throw refusal("The client can be asked only during one of its requests");
    return exchange.ask(request);
  }

  #unfinished() {
    return [...this.#active].filter(({ isFinished }) => !isFinished);
  }

  #isAmbiguous() {
    return new Set(this.#unfinished().map(({ caller }) => caller.id)).size > 1;
  }

  /**
   * @param {string} state
   * @param {Exchange} exchange
   */
  #keep(state, exchange) {
    const expiry = setTimeout(() => this.#asking.delete(state) && exchange.abandon(), ANSWER_TIMEOUT_MS);
    this.#asking.set(state, { exchange, expiry });
  }

  /** @param {import("./exchange.mjs").Answer} answer */
  #take({ state, result, error }) {
    const { exchange, expiry } = this.#asking.get(state) ?? {};
    this.#asking.delete(state);
    clearTimeout(expiry);
    if (!exchange) throw new Failure("The server no longer waits for this answer. Make the request again.");
    if (result || error) return exchange;
    exchange.abandon();
    throw new Interruption("The server's question got no answer, so the request was cancelled");
  }
}

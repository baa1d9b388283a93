// A call as its handler sees it, with `ctx.call`: its calls to other tools, which wait for the supervisor's replies.

/**
 * @import { Reply } from "../callees.mjs"
 * @import { Json } from "../json.mjs"
 * @import { Outcome } from "../manifest.mjs"
 * @import { Overflow } from "../overflow.mjs"
 * @typedef {(args: Json, call: Call) => Promise<Outcome>} Run
 *
 * @typedef {object} Call
 * @property {AbortSignal} signal
 * @property {(done: number, total?: number) => void} progress
 * @property {Calls} calls Its calls to other tools.
 * @property {number} limit The bytes that an outcome may hold.
 * @property {Overflow} [overflow] Takes a result that is over the limit, if smith has asked for it.
 * @property {string} [overflowField] With `overflow`, the field of the result that takes JSON which is no object.
 */

let lastId = 0;

export class Calls {
  #send;
  #signal;
  /** @type {Map<number, { resolve(value: unknown): void, reject(error: unknown): void }> | undefined} */
  #awaited = new Map();

  /**
   * @param {(message: object) => unknown} send
   * @param {AbortSignal} signal
   */
  constructor(send, signal) {
    this.#send = send;
    this.#signal = signal;
    signal.addEventListener("abort", () => this.#awaited?.forEach(({ reject }) => reject(signal.reason)));
  }

  /**
   * @param {string} request The name and the arguments, as JSON.
   * @returns {Promise<unknown>}
   */
  make(request) {
    return new Promise((resolve, reject) => {
      this.#signal.throwIfAborted();
      if (!this.#awaited) throw new Error("This ctx belongs to a call that has ended");
      this.#awaited.set(++lastId, { resolve, reject });
      this.#send({ call: { id: lastId, request } });
    });
  }

  /** @param {Reply & { id: number }} reply */
  settle({ id, value, error }) {
    const call = this.#awaited?.get(id);
    this.#awaited?.delete(id);
    if (error === undefined) call?.resolve(value);
    else call?.reject(new Error(error));
  }

  /** Those that are open never settle: nobody awaits them, so a rejection would end the worker. */
  end() {
    this.#awaited = undefined;
  }
}

// How the worker's main thread stops the thread that runs Amber, even in a loop.
//
// SIGINT stops a script that runs with `breakOnSigint`, and at any other moment it ends the process.
// So the threads share two flags, and it is sent only while such a script is sure to be running.
import { Script, createContext } from "node:vm";

const RUNNING = 1;
const CANCELLED = 2;
const SIGNAL_WAIT_MS = 5000;
const MESSAGE = "The call was cancelled";

const script = new Script("work()");
const context = createContext({});

export class Cancellation {
  #flags;
  #isInside = false;

  /** @param {SharedArrayBuffer} memory Each thread has an instance, on the same memory. */
  constructor(memory = new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)) {
    this.memory = memory;
    this.#flags = new Int32Array(memory);
  }

  /** For the main thread. */
  request() {
    if (Atomics.or(this.#flags, 0, CANCELLED) === RUNNING) process.kill(process.pid, "SIGINT");
  }

  /** For the main thread, once the call has ended. */
  reset() {
    Atomics.and(this.#flags, 0, ~CANCELLED);
  }

  get isRequested() {
    return (Atomics.load(this.#flags, 0) & CANCELLED) !== 0;
  }

  throwIfRequested() {
    if (this.isRequested) throw new Error(MESSAGE);
  }

  /**
   * Runs `work`, and stops it wherever it is if the call is cancelled.
   * @template T
   * @param {() => T} work
   * @returns {T}
   */
  run(work) {
    if (this.#isInside) return work();
    context.work = () => {
      if (Atomics.compareExchange(this.#flags, 0, 0, RUNNING) !== 0) throw new Error(MESSAGE);
      try {
        return work();
      } finally {
        // If the signal is on its way, it must still find this script.
        if (Atomics.and(this.#flags, 0, ~RUNNING) & CANCELLED) Atomics.wait(this.#flags, 0, CANCELLED, SIGNAL_WAIT_MS);
      }
    };
    this.#isInside = true;
    try {
      return script.runInContext(context, { breakOnSigint: true, displayErrors: false });
    } catch (error) {
      this.throwIfRequested();
      throw error;
    } finally {
      // A script that is stopped runs none of its own `finally` blocks.
      Atomics.and(this.#flags, 0, ~RUNNING);
      this.#isInside = false;
    }
  }
}

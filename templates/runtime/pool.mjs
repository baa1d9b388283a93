// Hands jobs to workers in order of arrival, and stops a job at its timeout or when it is cancelled.
import { now, startTimer } from "./clock.mjs";
import { Worker } from "./worker.mjs";

/**
 * @import { Json } from "./json.mjs"
 * @import { Outcome } from "./manifest.mjs"
 * @import { Surroundings } from "./setup.mjs"
 * @typedef {{ signal: AbortSignal } & import("./worker.mjs").Listener} Caller
 */

/** How long a handler has to heed `ctx.signal` before it is killed. */
const GRACE_MS = 1000;
/** Workers beyond the first are given back after this long without a job. */
const SPARE_IDLE_MS = 30_000;
/** A job waits this long for a busy worker before another is started, since most jobs end sooner than one boots. */
const PATIENCE_MS = 10;

export class Pool {
  /** How often a stateful tool's worker has ended, and its state with it. */
  restarts = 0;

  #options;
  #size = 0;
  /** @type {Worker[]} The most recently used is last. */
  #idle = [];
  /** @type {Set<Worker>} Those that may take another job. */
  #current = new Set();
  /** @type {((worker: Worker) => void)[]} */
  #waiting = [];
  /** @type {NodeJS.Timeout | undefined} */
  #retirement;

  /** @param {{ argv: string[], surroundings: Surroundings, capacity: number, timeoutMs: number, stateful: boolean }} options */
  constructor(options) {
    this.#options = options;
    if (!options.surroundings.waitsForCall) this.#grow();
  }

  /** Gives later jobs to new workers. A busy one first ends its job. */
  replaceWorkers() {
    this.#current.clear();
    this.#idle.splice(0).forEach((worker) => void worker.kill());
  }

  /**
   * @param {Json} job
   * @param {Caller & { hasLastWords?: boolean }} caller With `hasLastWords`, a timeout waits for what the job has printed.
   * @returns {Promise<Outcome>}
   */
  async run(job, { signal, hasLastWords, ...listener }) {
    const worker = await this.#acquire();
    if (signal.aborted) {
      this.#release(worker);
      return { error: "The call was cancelled" };
    }

    const { timeoutMs, stateful } = this.#options;
    const running = worker.run(job, listener);
    const deadline = now() + timeoutMs;
    let outcome = await within(running, timeoutMs, signal);
    if (outcome && !stateful && worker.hasDescendants()) {
      // The worker goes too, since its handler may count on a process that it has started.
      await worker.kill();
    } else if (outcome) {
      this.#release(worker);
    } else {
      // A cancellation must not cost the state that waiting would have kept, so a stateful call keeps the rest of its time.
      const remainingMs = stateful ? Math.max(deadline - now(), 0) : 0;
      const stopped = this.#stop(worker, running, remainingMs + GRACE_MS);
      if (signal.aborted) return { error: "The call was cancelled" };
      const timedOut = `The call timed out after ${timeoutMs / 1000}s (limits.timeout)`;
      // No other result depends on how the stop went.
      if (!stateful && !hasLastWords) return { error: timedOut };
      await stopped;
      const { printed, sent, cut } = hasLastWords ? await running : {};
      outcome = { sent, cut, error: printed ? `${timedOut}, and had printed:\n${printed}` : timedOut };
    }
    return outcome;
  }

  /**
   * @param {Worker} worker
   * @param {Promise<Outcome>} running
   * @param {number} graceMs
   */
  async #stop(worker, running, graceMs) {
    worker.interrupt();
    const heeded = await within(running, graceMs);
    if (heeded && this.#options.stateful) return this.#release(worker);
    // Even a handler that returned may have left processes behind.
    await worker.kill();
    await running;
  }

  /** @returns {Worker | Promise<Worker>} */
  #acquire() {
    return (
      this.#idle.pop() ??
      new Promise((resolve) => {
        this.#waiting.push(resolve);
        if (this.#size === 0) this.#grow();
        else setTimeout(() => this.#waiting.includes(resolve) && this.#grow(), PATIENCE_MS);
      })
    );
  }

  /** @param {Worker} worker */
  #release(worker) {
    if (!this.#current.has(worker)) return void worker.kill();
    const next = this.#waiting.shift();
    if (next) return next(worker);
    if (this.#idle.push(worker) === 1) return;
    clearTimeout(this.#retirement);
    this.#retirement = setTimeout(
      () => this.#idle.splice(0, this.#idle.length - 1).forEach((spare) => void spare.kill()),
      SPARE_IDLE_MS,
    );
  }

  #grow() {
    const { argv, surroundings, capacity, stateful } = this.#options;
    if (this.#size >= capacity) return;
    this.#size++;
    const worker = new Worker(argv, surroundings, () => {
      this.#size--;
      this.#current.delete(worker);
      if (stateful) this.restarts++;
      this.#idle = this.#idle.filter((other) => other !== worker);
      if (this.#waiting.length > 0) this.#grow();
    });
    this.#current.add(worker);
    // A job may go to a worker that is still loading, so that a slow or failing import counts against that job.
    this.#release(worker);
  }
}

/**
 * @template T
 * @param {Promise<T>} work
 * @param {number} timeoutMs
 * @param {AbortSignal} [signal]
 * @returns {Promise<T | undefined>} Undefined if the time ran out or the signal came first.
 */
function within(work, timeoutMs, signal) {
  return new Promise((resolve) => {
    const finish = (/** @type {T | undefined} */ value) => {
      timer.clear();
      signal?.removeEventListener("abort", giveUp);
      resolve(value);
    };
    const giveUp = () => finish(undefined);
    const timer = startTimer(timeoutMs, giveUp);
    signal?.addEventListener("abort", giveUp);
    void work.then(finish);
  });
}

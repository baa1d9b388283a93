// One worker process, as the supervisor sees it. It runs one job at a time, so killing it harms no other call.
import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { attempt } from "./attempt.mjs";
import { parse, stringify } from "./json.mjs";
import { readLines } from "./lines.mjs";
import { MAX_OVERFLOW_BYTES } from "./overflow.mjs";
import { descendantsOf, killWithDescendants, preferAsOomVictim, WORKER_VARIABLE } from "./processes.mjs";

/**
 * @import { Json } from "./json.mjs"
 * @import { Outcome } from "./manifest.mjs"
 * @import { Surroundings } from "./setup.mjs"
 *
 * @typedef {object} Listener Hears what a job sends before its outcome.
 * @property {(update: import("./heartbeat.mjs").Update) => void} onProgress
 * @property {(lines: string) => void} [onPrinted] Hears what a command prints.
 * @property {(base64: string) => Promise<void>} [onPiece] Takes a result that is over the limit.
 * @property {import("./callees.mjs").JobCalls} [calls] Takes its calls to other tools.
 */

/** Holds the largest `limits.output` even when JSON escapes most of it. */
const MAX_REPLY_BYTES = 64 << 20;
/** Holds the largest result that smith keeps, as base64. */
const MAX_OVERFLOWING_REPLY_BYTES = MAX_OVERFLOW_BYTES * 1.5;

export class Worker {
  static #count = 0;

  alive = true;

  #mark = String(++Worker.#count);
  /** @type {Promise<void> | undefined} */
  #killed;
  #child;
  #channel;
  /** @type {{ resolve(outcome: Outcome): void } & Listener | undefined} */
  #job;
  /** @type {string | undefined} */
  #causeOfDeath;

  /**
   * @param {string[]} argv
   * @param {Surroundings} surroundings
   * @param {() => void} onDeath
   */
  constructor([program, ...args], { env, cwd }, onDeath) {
    env = { ...env, [WORKER_VARIABLE]: this.#mark };
    // Node makes its own stderr non-blocking. A program that shared it would lose what does not fit in the pipe.
    const stderr = attempt(() => openSync("/proc/self/fd/2", "a"));
    // No stdin, both outputs on stderr, replies on descriptor 3, and a process group of its own to kill.
    this.#child = spawn(program, args, {
      env,
      cwd,
      stdio: ["ignore", stderr ?? 2, stderr ?? 2, "pipe"],
      detached: true,
    });
    if (stderr) closeSync(stderr);
    this.#channel = /** @type {import("node:stream").Duplex} */ (this.#child.stdio[3]);
    this.#channel.on("error", () => {});
    preferAsOomVictim(this.#child.pid);

    const died = (/** @type {string} */ cause) => {
      if (!this.alive) return;
      this.alive = false;
      this.#causeOfDeath ??= cause;
      onDeath();
      this.#finish({ error: this.#causeOfDeath });
    };
    this.#child.on("error", (error) => died(`The handler could not start: ${error.message}`));
    this.#child.on("exit", (code, signal) => {
      void this.kill();
      // Its last words may still be in the channel.
      setImmediate(died, describeExit(code, signal));
    });
    const limit = () => (this.#job?.onPiece ? MAX_OVERFLOWING_REPLY_BYTES : MAX_REPLY_BYTES);
    readLines(this.#channel, limit, {
      onLine: (line) => this.#receive(line),
      onOversized: () => this.#finish({ error: "The result is far over limits.output" }),
    });
  }

  /**
   * @param {Json} job
   * @param {Listener} listener
   * @returns {Promise<Outcome>}
   */
  run(job, listener) {
    if (!this.alive) return Promise.resolve({ error: this.#causeOfDeath });
    this.#channel.write(`${stringify(job)}\n`);
    return new Promise((resolve) => (this.#job = { resolve, ...listener }));
  }

  /** Aborts `ctx.signal` of the running job. */
  interrupt() {
    this.#channel.write('{"cancel":true}\n');
  }

  /** Whether a process that it started still runs. */
  hasDescendants() {
    const { pid } = this.#child;
    return pid !== undefined && descendantsOf({ pid, mark: this.#mark }).length > 0;
  }

  /** Ends the worker and everything that it started. */
  async kill() {
    const { pid } = this.#child;
    if (pid) await (this.#killed ??= killWithDescendants({ pid, mark: this.#mark }));
  }

  /** @param {string} line */
  #receive(line) {
    const message = attempt(() => parse(line));
    if (message === undefined) {
      this.#causeOfDeath = "The handler wrote to descriptor 3, which carries its results";
      return void this.kill();
    }
    if (message?.progress) this.#job?.onProgress(message.progress);
    else if (message?.printed) this.#job?.onPrinted?.(String(message.printed));
    else if (message?.piece) void this.#passOn(message.piece);
    else if (message?.call) this.#call(message.call);
    else if (message?.fatal) this.#causeOfDeath = message.fatal;
    else if (message?.outcome) this.#finish(message.outcome);
  }

  /** @param {{ id: number, request: string }} call */
  #call({ id, request }) {
    this.#job?.calls?.add(String(request), (reply) =>
      this.#channel.write(`${stringify({ reply: { id, ...reply } })}\n`),
    );
  }

  /**
   * Makes the worker wait meanwhile. Otherwise the pieces pile up here when smith reads them more slowly.
   * @param {string} piece
   */
  async #passOn(piece) {
    this.#channel.pause();
    await this.#job?.onPiece?.(piece);
    this.#channel.resume();
  }

  /** @param {Outcome} outcome */
  #finish(outcome) {
    this.#job?.resolve(outcome);
    this.#job = undefined;
  }
}

/**
 * @param {number | null} code
 * @param {string | null} signal
 */
function describeExit(code, signal) {
  if (signal === "SIGKILL" || signal === "SIGABRT") {
    return `The handler was killed by ${signal}; it may have run out of memory (limits.memory)`;
  }
  return signal ? `The handler crashed with ${signal}` : `The handler exited with status ${code} before it returned`;
}

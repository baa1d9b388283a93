// Runs the command of `smith exec`, with its standard streams and its signals carried as messages.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import { attempt } from "../attempt.mjs";
import { preferAsOomVictim } from "../processes.mjs";
import { COMMAND } from "../protocol.mjs";
import { failure } from "../results.mjs";
import { untilSettled } from "../workers/lingering.mjs";
import { Input } from "./input.mjs";
import { makePipes } from "./pipes.mjs";

/**
 * @import { Json } from "../json.mjs"
 * @import { Link } from "../link.mjs"
 * @typedef {"stdout" | "stderr"} Stream
 * @typedef {{ input?: string, offer?: string, taken?: Stream, closed?: Stream, signal?: number }} Event From smith.
 */

/** Chunks that may be on their way, so that a slow reader holds the command up and fills nobody's memory. */
const WINDOW = 8;

export class Commands {
  pipes = makePipes();
  #link;
  #env;
  /** @type {((event: Event) => void) | undefined} */
  #onEvent;

  /**
   * @param {Link} link
   * @param {Record<string, string | undefined>} env
   */
  constructor(link, env) {
    this.#link = link;
    // Python would leave its caches in a writable project.
    this.#env = { ...env, PYTHONDONTWRITEBYTECODE: "1" };
    link.onControl(COMMAND, (event) => this.#onEvent?.(event));
  }

  /**
   * @param {{ words: string[], isMerged: boolean, isAtTerminal: boolean }} command
   *   With `isMerged`, stderr shares the pipe of stdout, which keeps their order.
   * @param {string} cwd
   * @param {() => Promise<unknown>} endProcesses
   * @returns {Promise<Json>}
   */
  async run({ words: [program, ...args], isMerged, isAtTerminal }, cwd, endProcesses) {
    const [input, ...pipes] = (await this.pipes).slice(0, isMerged ? 2 : 3).map((open) => open());
    const stdio = [input.reader, pipes[0].writer, pipes[pipes.length - 1].writer];
    const env = { ...this.#env, PWD: cwd, PYTHONUNBUFFERED: isAtTerminal ? "1" : undefined };
    const child = spawn(program, args, { cwd, env, stdio, detached: true });
    new Set(stdio).forEach((descriptor) => closeSync(descriptor));
    preferAsOomVictim(child.pid);

    const askForInput = () => void this.#link.tell(COMMAND, { wantsInput: null });
    const stdin = new Input(input, askForInput);
    const outputs = pipes.map(({ reader }, index) => new Output(reader, index ? "stderr" : "stdout", this.#link));
    this.#onEvent = ({ input, offer, taken, closed, signal }) => {
      if (input !== undefined) stdin.write(input);
      if (offer) stdin.offer(offer);
      outputs.find(({ name }) => name === taken)?.noteTaken();
      outputs.find(({ name }) => name === closed)?.pipe.destroy();
      if (signal) attempt(() => process.kill(-Number(child.pid), signal));
    };
    askForInput();

    const result = await once(child, "exit").then(resultOf, (error) => notStarted(program, error));
    await untilComplete(outputs);
    await endProcesses();
    await Promise.all(outputs.map(({ closed }) => closed));
    stdin.close();
    this.#onEvent = undefined;
    return result;
  }
}

class Output {
  #untaken = 0;

  /**
   * @param {number} fd
   * @param {Stream} name
   * @param {Link} link
   */
  constructor(fd, name, link) {
    this.name = name;
    this.pipe = new Socket({ fd, writable: false }).on("error", () => {});
    this.closed = new Promise((resolve) => this.pipe.on("close", resolve));
    this.pipe.on("data", (chunk) => {
      void link.tell(COMMAND, { output: [name, chunk.toString("base64")] });
      if (++this.#untaken >= WINDOW) this.pipe.pause();
    });
  }

  noteTaken() {
    if (--this.#untaken < WINDOW) this.pipe.resume();
  }
}

/**
 * A process that the command has left may hold its pipes open for ever.
 * @param {Output[]} outputs
 */
async function untilComplete(outputs) {
  const done = new AbortController();
  const lookAtPipes = () => ({
    bytes: outputs.reduce((sum, { pipe }) => sum + pipe.bytesRead, 0),
    isBlocked: outputs.some(({ pipe }) => pipe.isPaused()),
  });
  await Promise.race([Promise.all(outputs.map(({ closed }) => closed)), untilSettled(lookAtPipes, done.signal)]);
  done.abort();
}

/** @param {any[]} exit The status, or else the signal's name. */
function resultOf([code, signal]) {
  if (code === 0) return { content: [] };
  const status = code ?? 128 + constants.signals[/** @type {NodeJS.Signals} */ (signal)];
  const remark = signal === "SIGKILL" ? "the command was killed; it may have run out of memory" : undefined;
  return failed(status, remark);
}

/**
 * The statuses are a shell's.
 * @param {string} program
 * @param {NodeJS.ErrnoException} error
 */
function notStarted(program, { code }) {
  if (code !== "ENOENT") return failed(126, `${program} cannot be run (${code})`);
  return failed(127, `${program}: command not found; \`--with apt:PACKAGE\` adds a system package`);
}

/**
 * @param {number} status
 * @param {string} [remark] What smith tells the user.
 */
export const failed = (status, remark) => ({
  ...failure(remark ?? `it exited with status ${status}`),
  structuredContent: { status, remark },
});

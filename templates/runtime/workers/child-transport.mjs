// A child process's stdin and stdout, as an SDK transport. The SDK's own would round long numbers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { parseMessage, stringify } from "../json.mjs";
import { readLines } from "../lines.mjs";

/** The supervisor bounds results, so an oversized one must still reach it. */
const MAX_MESSAGE_BYTES = 64 << 20;

export class ChildTransport {
  /** @type {((message: any) => void) | undefined} Set by the SDK. */
  onmessage;
  /** @type {(() => void) | undefined} Set by the SDK. */
  onclose;
  #child;

  /**
   * @param {string} command
   * @param {string[]} args
   */
  constructor(command, args) {
    this.#child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  }

  async start() {
    this.#child.on("close", () => this.onclose?.());
    this.#child.stdin.on("error", () => {});
    readLines(this.#child.stdout, () => MAX_MESSAGE_BYTES, {
      onLine: (line) => this.#receive(line),
      onOversized: () => this.close(),
    });
    await once(this.#child, "spawn");
  }

  /** @param {unknown} message */
  async send(message) {
    this.#child.stdin.write(`${stringify(message)}\n`);
  }

  async close() {
    this.#child.kill("SIGKILL");
  }

  /** @param {string} line */
  #receive(line) {
    try {
      this.onmessage?.(parseMessage(line));
    } catch {
      // Some servers log to stdout.
      console.error(line);
    }
  }
}

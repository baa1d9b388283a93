// A handler's calls to other tools. smith makes them, and alone decides which are allowed.
import { CALL } from "./protocol.mjs";

/**
 * @import { Link } from "./link.mjs"
 * @typedef {object} Reply
 * @property {unknown} [value] The structured result. If there is neither that nor any part, it is the text.
 * @property {import("./json.mjs").Json[]} [parts] The result's blocks, if one of them is an image, audio or a file.
 * @property {string} [error]
 */

/** How many of one job's calls run at once. The rest wait here, so that a loop over many items cannot flood a tool. */
const MAX_RUNNING = 8;
/** Escaped once more, a request of this size still fits in a line to smith. */
const MAX_REQUEST_BYTES = 8 << 20;
const UNAVAILABLE =
  "ctx.call needs the other tool in `permissions.tools`, and works only under `smith call`, `run` and `serve`";

/** The calls of one job. */
export class JobCalls {
  #link;
  #parent;
  #hasEnded = false;
  /** @type {Set<{ request: string, onReply(reply: Reply): void }>} In the order of their arrival. */
  #queued = new Set();
  /** @type {Set<() => void>} What cancels each running call. */
  #running = new Set();

  /**
   * @param {Link | undefined} link Absent unless smith takes such calls.
   * @param {number | undefined} parent smith's number for the job.
   */
  constructor(link, parent) {
    this.#link = link;
    this.#parent = parent;
  }

  /**
   * @param {string} request The name and the arguments, as JSON.
   * @param {(reply: Reply) => void} onReply
   */
  add(request, onReply) {
    if (!this.#link) return onReply({ error: UNAVAILABLE });
    if (Buffer.byteLength(request) > MAX_REQUEST_BYTES) {
      return onReply({ error: `The arguments of ctx.call are over the limit of ${MAX_REQUEST_BYTES >> 20} MiB` });
    }
    this.#queued.add({ request, onReply });
    this.#startNext();
  }

  /** Cancels the calls that have no reply yet, and tells whether there were any. */
  end() {
    this.#hasEnded = true;
    for (const cancel of this.#running) cancel();
    return this.#running.size > 0;
  }

  #startNext() {
    if (!this.#link || this.#hasEnded || this.#running.size >= MAX_RUNNING) return;
    const [next] = this.#queued;
    if (!this.#queued.delete(next)) return;
    const cancel = this.#link.ask(CALL, { request: next.request, parent: this.#parent }, (reply) => {
      this.#running.delete(cancel);
      const { structuredContent: value, parts, error } = reply;
      next.onReply(error === null ? { value, parts } : { error });
      this.#startNext();
    });
    this.#running.add(cancel);
  }
}

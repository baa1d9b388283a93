// Finds a server's messages among whatever else it prints, such as progress with no newline after it.
import { attempt } from "../attempt.mjs";
import { isObject, parseMessage } from "../json.mjs";

/** @import { Json } from "../json.mjs" */

/** A reply that shares its line may be a log's copy of one. The real one then follows at once, and counts. */
const COPY_WAIT_MS = 100;

export class MixedOutput {
  #onMessage;
  #onText;
  /** @type {Set<unknown>} The ids of our requests that have no reply yet. */
  #awaited = new Set();
  /** @type {Set<string>} A message with one of these is a log's copy of ours. */
  #ourMethods = new Set();
  /** @type {Map<unknown, Json>} By id, the replies that wait to be outdone. */
  #held = new Map();
  /** @type {Set<unknown>} The ids of the server's requests that have no reply yet. */
  #unanswered = new Set();

  /**
   * @param {(message: Json) => void} onMessage
   * @param {(text: string) => void} onText Takes the rest.
   */
  constructor(onMessage, onText) {
    this.#onMessage = onMessage;
    this.#onText = onText;
  }

  /** @param {Json} message One that goes to the server. */
  noteSent({ id, method, params }) {
    if (method === undefined) return void this.#unanswered.delete(id);
    this.#ourMethods.add(method);
    if (id !== undefined) this.#awaited.add(id);
    if (method === "notifications/cancelled") this.#awaited.delete(params?.requestId);
  }

  /** @param {string} line */
  read(line) {
    const whole = messageIn(line);
    if (whole) return this.#deliver(whole);
    for (const piece of piecesOf(`${line}\n`)) {
      const message = messageIn(piece);
      if (!message || this.#isCopy(message)) this.#onText(piece);
      else if (message.method) this.#deliver(message);
      else this.#hold(message);
    }
  }

  /** For the end of the output, when no better reply can follow. */
  flush() {
    this.#held.forEach((reply) => this.#deliver(reply));
  }

  /** @param {Json} message */
  #isCopy({ id, method }) {
    if (method === undefined) return !this.#awaited.has(id);
    return this.#ourMethods.has(method);
  }

  /** @param {Json} reply */
  #hold(reply) {
    this.#held.set(reply.id, reply);
    setTimeout(() => this.#held.get(reply.id) === reply && this.#deliver(reply), COPY_WAIT_MS);
  }

  /** @param {Json} message */
  #deliver(message) {
    const { id, method } = message;
    if (method === undefined) {
      this.#awaited.delete(id);
      this.#held.delete(id);
    } else if (id !== undefined) {
      // A question that was also logged must be put only once.
      if (this.#unanswered.has(id)) return;
      this.#unanswered.add(id);
    }
    this.#onMessage(message);
  }
}

/**
 * @param {string} text
 * @returns {Json | undefined}
 */
function messageIn(text) {
  const value = attempt(() => parseMessage(text));
  return isObject(value) && value.jsonrpc === "2.0" ? value : undefined;
}

/**
 * Cuts a line around the balanced `{…}` in it. It reads backwards, since what comes before one may be anything.
 * @param {string} line
 */
function piecesOf(line) {
  const pieces = [];
  let rest = line;
  for (;;) {
    const end = rest.lastIndexOf("}") + 1;
    const start = openingOf(rest, end);
    if (start < 0) return [...pieces, rest].filter(Boolean).reverse();
    pieces.push(rest.slice(end), rest.slice(start, end));
    rest = rest.slice(0, start);
  }
}

/**
 * @param {string} text
 * @param {number} end The place after a `}`.
 * @returns {number} The place of its `{`, or -1.
 */
function openingOf(text, end) {
  let depth = 0;
  let isInString = false;
  for (let at = end - 1; at >= 0; at--) {
    // Read backwards, a quote inside a string is escaped if a backslash precedes it, or else it opens the string.
    if (text[at] === '"') isInString = !isInString || text[at - 1] === "\\";
    else if (!isInString && text[at] === "}") depth++;
    else if (!isInString && text[at] === "{" && --depth === 0) return at;
  }
  return -1;
}

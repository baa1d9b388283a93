// The container's stdin and stdout, as an SDK transport.
// The SDK's own transport drops calls in flight at end of input; this one answers them first.
import { isObject, parseMessage, stringify } from "./json.mjs";
import { readLines } from "./lines.mjs";
import { END } from "./protocol.mjs";

/** @import { Json } from "./json.mjs" */

/** Leaves room for a large argument, and little enough that parsing it fits the default memory limit. */
export const MAX_MESSAGE_BYTES = 16 << 20;

const PARSE_ERROR = -32700;
const INVALID_REQUEST = -32600;

export class Link {
  /** @type {((message: any) => void) | undefined} Set by the SDK. */
  onmessage;
  /** @type {(message: Json) => boolean} Whether the SDK will act on a message. Set once the SDK is loaded. */
  accepts = () => true;
  /** Whether end of input means that smith is gone, so that nobody waits for the calls in flight. */
  exitsWithInput = false;
  /** Whether any message has arrived. */
  used = false;
  /** @type {Promise<void>} Resolves when input has ended and every request has its reply. */
  drained;
  /** @type {(uris: string[]) => void} Hears which resources a client of the stateless era subscribes to. */
  onListen = () => {};
  /** Takes the raw bytes that follow the notification being handled. */
  readBytes;

  #source;
  #output;
  #input = new AbortController();
  #finish = () => {};
  /** @type {(() => void)[] | undefined} What to do about the lines that came before the SDK was ready. */
  #backlog = [];
  /** @type {Set<string | number>} */
  #unanswered = new Set();
  /** @type {Map<string, (params: any) => void>} smith's own notifications, which the SDK never sees. */
  #control = new Map([[END, () => this.#end()]]);
  /** @type {Map<number, (reply: Json) => void>} What waits for an answer of smith's, by its id. */
  #awaited = new Map();
  #lastId = 0;

  /**
   * @param {import("node:stream").Readable} input
   * @param {import("node:stream").Writable} output
   */
  constructor(input, output) {
    this.#output = exitingOnError(output);
    this.drained = new Promise((resolve) => (this.#finish = resolve));
    this.#source = input;
    this.readBytes = this.#read(input);
  }

  /**
   * Takes all further input from `input`.
   * @param {import("node:stream").Readable} input
   */
  readFrom(input) {
    this.#source = input;
    this.readBytes = this.#read(input);
    input.resume();
  }

  /**
   * Call it before `start`. Nothing has been written by then, so no message can overtake another.
   * @param {import("node:stream").Writable} output
   */
  writeTo(output) {
    this.#output = exitingOnError(output);
  }

  /** Aborts when input has ended, after which the client can answer nothing. */
  get ended() {
    return this.#input.signal;
  }

  /**
   * @param {string} method
   * @param {(params: any) => void} listener
   */
  onControl(method, listener) {
    this.#control.set(method, listener);
  }

  /**
   * Sends smith one of the protocol's notifications.
   * @param {string} method
   * @param {Json} params
   */
  tell(method, params) {
    return this.send({ jsonrpc: "2.0", method, params });
  }

  /**
   * Sends one that smith answers, under the same method and id.
   * @param {string} method
   * @param {Json} params
   * @param {(reply: Json) => void} onReply
   * @returns {() => void} Cancels it.
   */
  ask(method, params, onReply) {
    const id = ++this.#lastId;
    this.#awaited.set(id, onReply);
    this.onControl(method, (reply) => {
      this.#awaited.get(reply.id)?.(reply);
      this.#awaited.delete(reply.id);
    });
    void this.tell(method, { id, ...params });
    return () => void (this.#awaited.delete(id) && this.tell(method, { id }));
  }

  async start() {
    const backlog = this.#backlog ?? [];
    this.#backlog = undefined;
    for (const action of backlog) action();
    this.#settle();
  }

  async close() {}

  /**
   * @param {Json} message
   * @returns {Promise<void>} Resolves once the message has left this process.
   */
  async send(message) {
    const written = new Promise((resolve) => this.#output.write(`${stringify(message)}\n`, resolve));
    if (!("method" in message)) {
      this.#unanswered.delete(message.id);
      this.#settle();
    }
    await written;
  }

  /** @param {import("node:stream").Readable} input */
  #read(input) {
    return readLines(input, () => MAX_MESSAGE_BYTES, {
      onLine: (line) => this.#receive(line),
      onOversized: (start) => {
        const problem = `The message is over the limit of ${MAX_MESSAGE_BYTES >> 20} MiB`;
        this.#whenStarted(() => this.#refuse(leadingId(start), INVALID_REQUEST, problem));
      },
      onEnd: () => input === this.#source && (this.exitsWithInput ? process.exit(0) : this.#end()),
    });
  }

  /** @param {string} line */
  #receive(line) {
    this.used = true;
    let message;
    try {
      message = parseMessage(line.replace(/^\uFEFF/, ""));
    } catch (error) {
      const problem = `Each line must be one JSON-RPC message: ${error}`;
      return this.#whenStarted(() => this.#refuse(undefined, PARSE_ERROR, problem));
    }
    const control = this.#control.get(message?.method);
    if (control) control(message.params);
    else this.#whenStarted(() => this.#deliver(message));
  }

  /** @param {() => void} action */
  #whenStarted(action) {
    if (this.#backlog) this.#backlog.push(action);
    else action();
  }

  /** @param {unknown} message */
  #deliver(message) {
    if (!isObject(message) || !this.accepts(message)) {
      const id = isObject(message) ? message.id : undefined;
      return this.#refuse(id, INVALID_REQUEST, 'Expected {"jsonrpc": "2.0", "id", "method", "params"}');
    }
    // A subscription is never answered, and neither is a cancelled request.
    if (message.method === "subscriptions/listen") {
      this.onListen([message.params?.notifications?.resourceSubscriptions ?? []].flat());
    } else if ("method" in message && "id" in message) {
      this.#unanswered.add(message.id);
    } else if (message.method === "notifications/cancelled") {
      this.#unanswered.delete(message.params?.requestId);
    }
    this.onmessage?.(message);
  }

  /**
   * @param {unknown} id
   * @param {number} code
   * @param {string} message
   */
  #refuse(id, code, message) {
    const known = typeof id === "string" || typeof id === "number";
    this.#output.write(`${JSON.stringify({ jsonrpc: "2.0", id: known ? id : undefined, error: { code, message } })}\n`);
  }

  #end() {
    this.#input.abort();
    this.#settle();
  }

  #settle() {
    if (this.ended.aborted && !this.#backlog && this.#unanswered.size === 0)
      this.#output.write("", () => this.#finish());
  }
}

/**
 * An output fails only when its reader is gone.
 * @param {import("node:stream").Writable} output
 */
function exitingOnError(output) {
  return output.on("error", () => process.exit(0));
}

/**
 * The id of a request too large to parse, if it stands before the parameters.
 * @param {string} start
 * @returns {unknown}
 */
function leadingId(start) {
  const id = /^[^{]*\{[^{]*?"id"\s*:\s*(0|[1-9]\d*|"[\w .:-]*")/.exec(start);
  return id && JSON.parse(id[1]);
}

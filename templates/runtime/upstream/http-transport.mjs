// One of the SDK's HTTP transports, with what they lack: exact numbers, an end for a request whose stream
// has broken, and a free connection after a cancellation.
import { markNumbers, restoreNumbers } from "../json.mjs";
import { isSseError } from "./failure.mjs";

/**
 * @import { StreamableHTTPClientTransport, Transport, TransportSendOptions } from "@modelcontextprotocol/client"
 * @import { Json } from "../json.mjs"
 */

const CANCEL_TIMEOUT_MS = 2000;
const LOST_REPLY = { code: -32603, message: "The connection ended before the server answered" };

/** @implements {Transport} */
export class HttpTransport {
  /** @type {((message: any) => void) | undefined} Set by the SDK. */
  onmessage;
  /** @type {(() => void) | undefined} Set by the SDK. */
  onclose;

  #inner;
  /** @type {Map<unknown, AbortController>} By the request's id. */
  #unanswered = new Map();
  #cancelling = Promise.resolve();

  /** @param {Transport & Partial<Pick<StreamableHTTPClientTransport, "terminateSession">>} inner */
  constructor(inner) {
    this.#inner = inner;
    this.hasPerRequestStream = inner.hasPerRequestStream;
    inner.onmessage = (message) => this.#receive(message);
    inner.onclose = () => this.onclose?.();
    // The session of the SSE transport is its stream. The SDK would reconnect, to a session with no handshake.
    inner.onerror = (error) => void (isSseError(error) && inner.close());
  }

  /** The SSE transport, which cannot end a session, always has one. */
  get hasSession() {
    return this.sessionId !== undefined || !this.#inner.terminateSession;
  }

  get sessionId() {
    return this.#inner.sessionId;
  }

  start = () => this.#inner.start();

  close = () => this.#inner.close();

  setProtocolVersion = (/** @type {string} */ version) => this.#inner.setProtocolVersion?.(version);

  endSession = async () => this.#inner.terminateSession?.().catch(() => {});

  /**
   * @param {Json} message
   * @param {TransportSendOptions} [options]
   */
  async send(message, options) {
    const { id, method } = message;
    if (method === "notifications/cancelled") return this.#cancel(message);
    if (!method || id === undefined || options?.onRequestStreamEnd) {
      return this.#inner.send(markNumbers(message), options);
    }
    const request = new AbortController();
    this.#unanswered.set(id, request);
    options?.requestSignal?.addEventListener("abort", () => request.abort());
    request.signal.addEventListener("abort", () => this.#unanswered.delete(id));
    const onRequestStreamEnd = () => {
      if (this.#unanswered.has(id)) this.#receive({ jsonrpc: "2.0", id, error: LOST_REPLY });
    };
    // A cancelled request holds its connection until now, and a server may take only a few.
    await this.#cancelling;
    await this.#inner.send(markNumbers(message), { ...options, requestSignal: request.signal, onRequestStreamEnd });
  }

  /**
   * One at a time, so that many cancellations do not open as many connections.
   * @param {Json} notification
   */
  #cancel(notification) {
    this.#cancelling = this.#cancelling
      .then(() =>
        this.#inner.send(markNumbers(notification), { requestSignal: AbortSignal.timeout(CANCEL_TIMEOUT_MS) }),
      )
      .catch(() => {})
      .then(() => this.#unanswered.get(notification.params.requestId)?.abort());
    return this.#cancelling;
  }

  /** @param {Json} message */
  #receive(message) {
    if (!message.method) this.#unanswered.delete(message.id);
    this.onmessage?.(restoreNumbers(message));
  }
}

// The only way out of a container that has no network: connections travel to smith as messages on stdio.
// A message names a rule by its index, and smith alone knows where that rule leads.
import { once } from "node:events";
import { connect, createServer } from "node:net";

/**
 * @import { Link } from "./link.mjs"
 * @typedef {{ id: number, event: "open" | "data" | "ack" | "end" | "close", rule?: number, data?: string }} Frame
 */

/** Chunks that may await their acknowledgement, so that a slow reader cannot fill anyone's memory. */
const WINDOW = 8;

export class Relay {
  #link;
  #lastId = 0;
  /** @type {Map<number, { socket: import("node:net").Socket, unacknowledged: number }>} */
  #streams = new Map();

  /**
   * @param {Link} link
   * @param {number} [httpPort] Where the connections that smith opens lead.
   */
  constructor(link, httpPort) {
    this.#link = link;
    link.onControl("smith/relay", (/** @type {Frame} */ frame) => {
      if (frame.event !== "open") this.#receive(frame);
      else if (httpPort) this.#carry(frame.id, connect({ host: "127.0.0.1", port: httpPort, allowHalfOpen: true }));
    });
  }

  /** @param {import("node:net").ListenOptions[]} listeners */
  async listen(listeners) {
    const servers = listeners.map((address, rule) =>
      createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
        const id = ++this.#lastId;
        this.#send({ id, event: "open", rule });
        this.#carry(id, socket);
      }).listen(address),
    );
    await Promise.all(servers.map((server) => once(server, "listening")));
  }

  /**
   * @param {number} id
   * @param {import("node:net").Socket} socket
   */
  #carry(id, socket) {
    const stream = { socket, unacknowledged: 0 };
    this.#streams.set(id, stream);
    socket.on("data", (chunk) => {
      this.#send({ id, event: "data", data: chunk.toString("base64") });
      if (++stream.unacknowledged >= WINDOW) socket.pause();
    });
    socket.on("end", () => this.#send({ id, event: "end" }));
    socket.on("error", () => {});
    socket.on("close", () => this.#streams.delete(id) && this.#send({ id, event: "close" }));
  }

  /** @param {Frame} frame */
  #receive({ id, event, data }) {
    const stream = this.#streams.get(id);
    if (!stream) return;
    if (event === "data") {
      stream.socket.write(Buffer.from(data ?? "", "base64"), () => this.#send({ id, event: "ack" }));
    } else if (event === "ack") {
      if (--stream.unacknowledged < WINDOW) stream.socket.resume();
    } else if (event === "end") {
      stream.socket.end();
    } else {
      this.#streams.delete(id);
      stream.socket.destroySoon();
    }
  }

  /** @param {Frame} params */
  #send(params) {
    void this.#link.send({ jsonrpc: "2.0", method: "smith/relay", params });
  }
}

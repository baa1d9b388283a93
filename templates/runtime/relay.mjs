// The only way out of a container that has no network: connections travel to smith as messages on stdio.
// A message names a rule by its index, and smith alone knows where that rule leads.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { RELAY } from "./protocol.mjs";

/**
 * @import { Link } from "./link.mjs"
 * @import { Socket } from "node:net"
 *
 * @typedef {{ id: number, event: "open" | { bytes: number } | "ack" | "end" | "close" | "reset" }} Frame From smith.
 */

/** Chunks that may await their acknowledgement, so that a slow reader cannot fill anyone's memory. */
const WINDOW = 8;
/** smith carries no more connections than this at once, as in `relay.rs`. Further ones wait here for their turn. */
const MAX_STREAMS = 256;

export class Relay {
  #link;
  #lastId = 0;
  /** @type {Map<number, { socket: Socket, unacknowledged: number }>} */
  #streams = new Map();
  /** @type {{ socket: Socket, rule: number }[]} */
  #waiting = [];
  /** @type {Buffer[]} */
  #spareBuffers = [];

  /**
   * @param {Link} link
   * @param {number} [httpPort] Where the connections that smith opens lead.
   */
  constructor(link, httpPort) {
    this.#link = link;
    link.onControl(RELAY, (/** @type {Frame} */ frame) => {
      if (frame.event !== "open") this.#receive(frame);
      else if (httpPort) this.#carry(frame.id, connect({ host: "127.0.0.1", port: httpPort, allowHalfOpen: true }));
    });
  }

  /**
   * @param {import("node:net").ListenOptions} address
   * @param {number} rule
   */
  async listenAt(address, rule) {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      this.#waiting.push({ socket: socket.on("error", () => {}), rule });
      this.#openWaiting();
    });
    await once(server.listen({ ...address, backlog: 4096 }), "listening");
  }

  #openWaiting() {
    if (this.#streams.size >= MAX_STREAMS) return;
    this.#waiting = this.#waiting.filter(({ socket }) => !socket.destroyed);
    for (const { socket, rule } of this.#waiting.splice(0, MAX_STREAMS - this.#streams.size)) {
      const id = ++this.#lastId;
      this.#send(id, { open: rule });
      this.#carry(id, socket);
    }
  }

  /**
   * @param {number} id
   * @param {Socket} socket
   */
  #carry(id, socket) {
    const stream = { socket, unacknowledged: 0 };
    this.#streams.set(id, stream);
    socket.on("data", (chunk) => {
      this.#send(id, { data: chunk.toString("base64") });
      if (++stream.unacknowledged >= WINDOW) socket.pause();
    });
    socket.on("end", () => this.#send(id, "end"));
    socket.on("error", () => {});
    socket.on("close", () => {
      if (this.#streams.delete(id)) this.#send(id, "close");
      this.#openWaiting();
    });
  }

  /** @param {Frame} frame */
  #receive({ id, event }) {
    const stream = this.#streams.get(id);
    // The bytes are taken from the input even if their stream has closed.
    if (typeof event === "object") return this.#receiveBytes(event.bytes, stream?.socket, () => this.#send(id, "ack"));
    if (!stream) return;
    if (event === "ack") {
      if (--stream.unacknowledged < WINDOW) stream.socket.resume();
    } else if (event === "end") {
      stream.socket.end();
    } else {
      this.#streams.delete(id);
      // A Unix socket, which has no address, cannot be reset.
      if (event === "reset" && stream.socket.localAddress)
        stream.socket.write("", () => stream.socket.resetAndDestroy());
      else stream.socket.destroySoon();
    }
  }

  /**
   * They arrive in small pieces, and are written all at once, which costs far less.
   * @param {number} length
   * @param {Socket | undefined} socket
   * @param {() => void} onWritten
   */
  #receiveBytes(length, socket, onWritten) {
    const spare = this.#spareBuffers.pop();
    const buffer = spare && spare.length >= length ? spare : Buffer.allocUnsafe(length);
    let filled = 0;
    this.#link.readBytes(length, (bytes, isLast) => {
      filled += bytes.copy(buffer, filled);
      if (!isLast) return;
      socket?.write(buffer.subarray(0, length), () => {
        if (this.#spareBuffers.length < WINDOW) this.#spareBuffers.push(buffer);
        onWritten();
      });
    });
  }

  /**
   * @param {number} id
   * @param {{ open: number } | { data: string } | "ack" | "end" | "close"} event
   */
  #send(id, event) {
    void this.#link.tell(RELAY, { id, event });
  }
}

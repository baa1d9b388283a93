// The container's input. It carries every download, and a new buffer for each read would keep the garbage collector busy.
// So each chunk may be overwritten by the next, and a listener must copy what it keeps.
import { once } from "node:events";
import { fstatSync } from "node:fs";
import { Socket } from "node:net";

const READ_BYTES = 256 << 10;

/** @returns {import("node:stream").Readable} */
export function openStdin() {
  return fstatSync(0).isFIFO() ? withOneBuffer({ fd: 0, writable: false }) : process.stdin;
}

/**
 * Connects to the socket that smith offers in place of stdin and stdout. It is paused until smith has switched to it.
 * @param {string} path
 * @returns {Promise<Socket | undefined>} Undefined if this engine passes no socket on.
 */
export function openShortcut(path) {
  const socket = withOneBuffer({ allowHalfOpen: true }).pause();
  return once(socket.connect(path), "connect").then(
    () => socket,
    () => undefined,
  );
}

/** @param {import("node:net").SocketConstructorOpts} options */
function withOneBuffer(options) {
  const buffer = Buffer.allocUnsafe(READ_BYTES);
  /** @type {import("node:net").OnReadOpts} */
  const onread = { buffer, callback: (length) => socket.emit("data", buffer.subarray(0, length)) };
  const socket = new Socket({ ...options, ...{ onread } });
  return socket;
}

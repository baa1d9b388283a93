// `fetch` takes a reply with `Connection: close` for whole if that connection is reset, or ends before the last chunk.
// Its diagnostics tell whether the reply was complete by then. It also takes some whole replies for cut.
import { subscribe } from "node:diagnostics_channel";

/** @typedef {{ request: { completed: boolean }, socket: import("node:net").Socket, isChunked?: boolean, isCut?: boolean }} Exchange */

/** @type {Exchange | undefined} A worker makes one request at a time. */
let latest;
const watched = new WeakSet();

subscribe("undici:client:sendHeaders", (/** @type {any} */ { request, socket }) => {
  latest = { request, socket };
  if (watched.has(socket)) return;
  watched.add(socket);
  // These come before the listeners of `fetch`, which mark the request as completed.
  socket.prependListener("end", () => {
    parseToTheEnd(socket);
    if (latest?.isChunked) noteCut(socket);
  });
  socket.prependListener("error", () => noteCut(socket));
});

subscribe("undici:request:headers", (/** @type {any} */ { request, response }) => {
  /** @type {string[]} Names and values in turn. */
  const fields = response.headers.map((/** @type {Buffer} */ field) => String(field).toLowerCase());
  if (!latest || latest.request !== request) return;
  latest.isChunked = fields.some(
    (name, index) => index % 2 === 0 && name === "transfer-encoding" && fields[index + 1].includes("chunked"),
  );
});

/**
 * The parser of `fetch` pauses for a slow reader, also at a reply's last byte. A close would then fail a whole reply.
 * @param {any} socket
 */
function parseToTheEnd(socket) {
  const parser = Object.getOwnPropertySymbols(socket).find((symbol) => symbol.description === "parser");
  if (parser) socket[parser]?.resume?.();
}

/** @param {unknown} socket */
function noteCut(socket) {
  if (latest && latest.socket === socket && !latest.request.completed) latest.isCut = true;
}

/** To be asked once the body of the latest reply has been read. */
export const wasCut = () => Boolean(latest?.isCut);

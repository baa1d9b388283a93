// What a command printed or a server sent, as an outcome.

/** @import { Outcome } from "../manifest.mjs" */

const SIGNATURES = {
  "image/png": "\x89PNG",
  "image/jpeg": "\xff\xd8\xff",
  "image/gif": "GIF8",
  "application/pdf": "%PDF",
};

/**
 * Reads a stream until it ends or has given more than `limit` bytes, and returns those.
 * A stream that long is then read on into `passOn`, from its first byte, for as long as that answers true.
 * @param {AsyncIterable<Uint8Array> | Iterable<Uint8Array>} stream
 * @param {number} limit
 * @param {(chunk: Uint8Array, head: Buffer) => Promise<boolean>} [passOn]
 */
export async function collect(stream, limit, passOn) {
  const chunks = [];
  let size = 0;
  let head;
  for await (const chunk of stream) {
    if (!head) chunks.push(chunk);
    if ((size += chunk.length) <= limit) continue;
    const unsent = head ? chunk : Buffer.concat(chunks);
    head ??= /** @type {Buffer<ArrayBuffer>} */ (unsent);
    if (!(await passOn?.(unsent, head))) break;
  }
  return head ?? Buffer.concat(chunks);
}

/**
 * The type of an image, a sound or a PDF, as it is declared or as the first bytes show.
 * @param {Buffer} bytes
 * @param {string} [declared]
 */
export function mediaTypeOf(bytes, declared = "") {
  if (/^(image\/(?!svg)|audio\/)/.test(declared)) return declared;
  const start = bytes.toString("latin1", 0, 4);
  return Object.entries(SIGNATURES).find(([, signature]) => start.startsWith(signature))?.[0];
}

/**
 * @param {Buffer} bytes
 * @param {string} [declared]
 */
export const binaryTypeOf = (bytes, declared) =>
  mediaTypeOf(bytes, declared) ?? (declared || "application/octet-stream");

/**
 * @param {Buffer} bytes
 * @param {string} uri
 * @param {string} [declared] A media type.
 * @returns {Outcome}
 */
export function asBinary(bytes, uri, declared) {
  const [data, mimeType] = [bytes.toString("base64"), binaryTypeOf(bytes, declared)];
  const type = mediaTypeOf(bytes, declared)?.split("/")[0];
  if (type === "image" || type === "audio") return { content: [{ type, data, mimeType }] };
  return { content: [{ type: "resource", resource: { uri, blob: data, mimeType } }] };
}

// What a command printed or a server sent, as an outcome.

/** @import { Outcome } from "../manifest.mjs" */

const SIGNATURES = {
  "image/png": "\x89PNG",
  "image/jpeg": "\xff\xd8\xff",
  "image/gif": "GIF8",
  "application/pdf": "%PDF",
};

/**
 * Reads a stream until it ends or has given more than `limit` bytes.
 * @param {AsyncIterable<Uint8Array> | Iterable<Uint8Array>} stream
 * @param {number} limit
 */
export async function collect(stream, limit) {
  const chunks = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    if ((size += chunk.length) > limit) break;
  }
  return Buffer.concat(chunks);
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
 * @param {string} uri
 * @param {string} [declared] A media type.
 * @returns {Outcome}
 */
export function asBinary(bytes, uri, declared) {
  const [data, known] = [bytes.toString("base64"), mediaTypeOf(bytes, declared)];
  const mimeType = known ?? (declared || "application/octet-stream");
  const type = known?.split("/")[0];
  if (type === "image" || type === "audio") return { content: [{ type, data, mimeType }] };
  return { content: [{ type: "resource", resource: { uri, blob: data, mimeType } }] };
}

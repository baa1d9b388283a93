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
 * Text, unless the type or the first bytes say otherwise.
 * @param {Buffer} bytes
 * @param {string} uri Names the data if it is binary.
 * @param {string} [declared] A media type.
 * @returns {Outcome}
 */
export function fromBytes(bytes, uri, declared = "") {
  const start = bytes.toString("latin1", 0, 4);
  const sniffed = Object.entries(SIGNATURES).find(([, signature]) => start.startsWith(signature))?.[0];
  const mimeType = /^(image\/(?!svg)|audio\/)/.test(declared) ? declared : sniffed;
  if (!mimeType && !(bytes.includes(0) && bytes.toString().includes("\uFFFD"))) return { text: bytes.toString() };

  const data = bytes.toString("base64");
  const type = mimeType?.split("/")[0];
  if (type === "image" || type === "audio") return { content: [{ type, data, mimeType }] };
  return {
    content: [
      {
        type: "resource",
        resource: { uri, blob: data, mimeType: mimeType ?? (declared || "application/octet-stream") },
      },
    ],
  };
}

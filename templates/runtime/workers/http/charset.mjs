// Text as bytes and back, in the charset that a content type declares.

/** @param {string} type */
const charsetOf = (type) => /;\s*charset\s*=\s*"?([^\s";]+)/i.exec(type)?.[1].toLowerCase() ?? "utf-8";

/**
 * @param {Buffer} bytes
 * @param {string} type
 * @param {boolean} isCut Whether the last character may be incomplete.
 * @returns {string | undefined} Undefined unless the bytes are text in that charset.
 */
export function decode(bytes, type, isCut) {
  const declared = charsetOf(type);
  // Under this name, the first two bytes give the order.
  const charset = declared === "utf-16" && bytes[0] === 0xfe ? "utf-16be" : declared;
  try {
    const decoder = new TextDecoder(charset, { fatal: true, ignoreBOM: charset === "utf-8" });
    return decoder.decode(bytes, { stream: true }) + (isCut ? "" : decoder.decode());
  } catch {
    return undefined;
  }
}

/**
 * @param {string} text
 * @param {string} type
 */
export function encode(text, type) {
  const charset = charsetOf(type);
  const bytes = charset.startsWith("utf-16")
    ? Buffer.from(charset === "utf-16" ? `\uFEFF${text}` : text, "utf16le")
    : Buffer.from(text, /^utf-?8$/.test(charset) ? "utf8" : "latin1");
  if (charset === "utf-16be") bytes.swap16();
  if (charset.startsWith("utf") || decode(bytes, type, false) === text) return bytes;
  throw new Error(`The body has characters that cannot be sent as ${charset}. Leave them out, or declare UTF-8.`);
}

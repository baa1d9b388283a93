// Text as bytes and back, in the charset that a content type declares.
import { isAscii } from "node:buffer";

/**
 * Names that no standard has, such as `utf8mb4` or `binary`, are mostly put on UTF-8.
 * @param {string} type
 */
function charsetOf(type) {
  const declared = /;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(type)?.[1].toLowerCase() ?? "utf-8";
  return /^(utf-?8|binary$|none$)/.test(declared) ? "utf-8" : declared;
}

/**
 * @param {Buffer} start
 * @param {string} type
 */
export function charsetOfBody(start, type) {
  const declared = charsetOf(type);
  // Under this name, the first two bytes give the order.
  return declared === "utf-16" && start[0] === 0xfe ? "utf-16be" : declared;
}

/**
 * @param {Buffer} bytes
 * @param {string} type
 * @param {boolean} isCut Whether the last character may be incomplete.
 * @returns {string | undefined} Undefined unless the bytes are text in that charset.
 */
export function decode(bytes, type, isCut) {
  const charset = charsetOfBody(bytes, type);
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
  if (charset === "utf-8") return Buffer.from(text);
  if (charset === "utf-16") return Buffer.from(`\uFEFF${text}`, "utf16le");
  if (charset === "utf-16le") return Buffer.from(text, "utf16le");
  if (charset === "utf-16be") return Buffer.from(text, "utf16le").swap16();
  // Any other charset gets only the characters that it shares with Latin-1.
  const bytes = Buffer.from(text, "latin1");
  if (charset.endsWith("ascii") ? isAscii(Buffer.from(text)) : decode(bytes, type, false) === text) return bytes;
  throw new Error(`The body has characters that cannot be sent as ${charset}. Leave them out, or declare UTF-8.`);
}

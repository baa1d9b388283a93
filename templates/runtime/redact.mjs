// Finds secrets in text, however a program has escaped them. It mirrors src/redact.rs, which explains each step.

const MIN_SECRET_LENGTH = 4;
const PIECE = /[^]{1,2048}/gu;
/** @type {Record<string, string>} */
const SHORT_ESCAPES = { "\n": "n", "\r": "r", "\t": "t" };
/** @type {Record<string, string>} */
const ENTITIES = { '"': "quot", "&": "amp", "'": "apos", "<": "lt", ">": "gt" };
const BACKSLASHES = "\\\\{1,4}";

/** A container's secrets hardly ever change, so one pattern is kept. */
let last = { key: "", patterns: /** @type {RegExp[]} */ ([]) };

/**
 * @param {string} text
 * @param {string[]} secrets
 */
export function redact(text, secrets) {
  const key = secrets.join("\0");
  if (key !== last.key) last = { key, patterns: patternsFor(secrets) };
  return last.patterns.reduce((rest, pattern) => rest.replace(pattern, "[redacted]"), text);
}

/** @param {string[]} secrets */
function patternsFor(secrets) {
  const isLongEnough = (/** @type {string} */ text) => Buffer.byteLength(text) >= MIN_SECRET_LENGTH;
  const pieces = secrets
    .filter(isLongEnough)
    .flatMap(forms)
    .flatMap((form) => form.match(PIECE) ?? []);
  return [...new Set(pieces)]
    .filter(isLongEnough)
    .sort((a, b) => b.length - a.length)
    .map((piece) => new RegExp([...piece].map(spellings).join(""), "gu"));
}

/** @param {string} secret */
function forms(secret) {
  const inBase64 = [0, 1, 2].map((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(secret)]);
    return bytes.toString("base64").slice(Math.ceil((offset * 8) / 6), Math.floor((bytes.length * 8) / 6));
  });
  return [secret, ...secret.split(/\r?\n/), ...inBase64];
}

/** @param {string} character */
function spellings(character) {
  if (/[a-z\d]/i.test(character)) return character;
  const code = Number(character.codePointAt(0));
  const units = character.split("").map((unit) => unit.charCodeAt(0));
  const escapes = [
    [...Buffer.from(character)].map((byte) => `%${hex(byte, 2)}`).join(""),
    units.map((unit) => `${BACKSLASHES}u${hex(unit, 4)}`).join(""),
    `${BACKSLASHES}x${hex(code, 2)}|&#0?${code};|&#x${hex(code, 1)};`,
    SHORT_ESCAPES[character] && `${BACKSLASHES}${SHORT_ESCAPES[character]}`,
    ENTITIES[character] && `&${ENTITIES[character]};`,
    character === " " && "\\+",
  ];
  return `(?:${escapes.filter(Boolean).join("|")}|\\\\{0,3}\\u{${code.toString(16)}})`;
}

/**
 * A pattern for a number's digits, in either case.
 * @param {number} number
 * @param {number} width
 */
function hex(number, width) {
  const digits = number.toString(16).padStart(width, "0");
  return digits.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
}

// Finds secrets in text, however a program has escaped them. It mirrors src/redact/, which explains each step.
import { MIN_LENGTH, unmistakableParts } from "./chance.mjs";

const MIN_SECRET_LENGTH = 4;
const PIECE = /[^]{1,2048}/gu;
/** @type {Record<string, string>} */
const SHORT_ESCAPES = { "\n": "n", "\r": "r", "\t": "t" };
/** @type {Record<string, string>} */
const ENTITIES = { '"': "quot", "&": "amp", "'": "apos", "<": "lt", ">": "gt" };
const BACKSLASHES = "\\\\{1,4}";

/** For errors and logs. */
export const redact = redactor((secrets) => {
  const longEnough = secrets.filter((secret) => Buffer.byteLength(secret) >= MIN_SECRET_LENGTH);
  const withLines = longEnough.flatMap((secret) => [...forms(secret), ...secret.split(/\r?\n/)]);
  return patternsOf(withLines, MIN_SECRET_LENGTH);
});

/** For a result, whose data must not change by chance. */
export const redactData = redactor((secrets) =>
  patternsOf(secrets.flatMap(unmistakableParts).flatMap(forms), MIN_LENGTH),
);

/**
 * A container's secrets hardly ever change, so the last patterns are kept.
 * @param {(secrets: string[]) => RegExp[]} patternsFor
 * @returns {(text: string, secrets: string[]) => string}
 */
function redactor(patternsFor) {
  let last = { key: "", patterns: /** @type {RegExp[]} */ ([]) };
  return (text, secrets) => {
    const key = secrets.join("\0");
    if (key !== last.key) last = { key, patterns: patternsFor(secrets) };
    return last.patterns.reduce((rest, pattern) => rest.replace(pattern, "[redacted]"), text);
  };
}

/**
 * @param {string[]} texts
 * @param {number} minLength
 */
function patternsOf(texts, minLength) {
  const pieces = texts.flatMap((text) => text.match(PIECE) ?? []);
  return [...new Set(pieces)]
    .filter((piece) => Buffer.byteLength(piece) >= minLength)
    .sort((a, b) => b.length - a.length)
    .map((piece) => new RegExp([...piece].map(spellings).join(""), "gu"));
}

/** @param {string} secret */
function forms(secret) {
  const inBase64 = [0, 1, 2].map((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(secret)]);
    return bytes.toString("base64").slice(Math.ceil((offset * 8) / 6), Math.floor((bytes.length * 8) / 6));
  });
  return [secret, ...inBase64];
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

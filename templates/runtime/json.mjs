// JSON whose numbers keep their digits. Node 20's own JSON cannot see or write them.
import { printParseErrorCode, visit } from "jsonc-parser";
import { ExactNumber, readNumber } from "./numbers.mjs";

/** @typedef {Record<string, any>} Json */

/** Most messages have only short integers, which the built-in parser reads exactly, and much faster. */
const OTHER_NUMBER = /(?:^|[:,[])\s*(?:-0|-?\d+[.eE]|-?\d{16})/;
/** Begins a string that stands for a number while `JSON.stringify` runs. */
const MARK = `number-${Math.random().toString(36).slice(2)}:`;
const MARKED = new RegExp(`"${MARK}([-+.\\deE]+)"`, "g");
/** The parts of an MCP message that are a tool's own data. The SDK checks the rest, and wants plain numbers there. */
const DATA_KEYS = new Set(["arguments", "structuredContent", "inputSchema", "outputSchema"]);

/**
 * @param {unknown} value
 * @returns {value is Json}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && [null, Object.prototype].includes(Object.getPrototypeOf(value));
}

/**
 * @param {unknown} value
 * @returns {value is number | ExactNumber}
 */
export const isNumber = (value) => typeof value === "number" || value instanceof ExactNumber;

/**
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  if (!OTHER_NUMBER.test(text)) return JSON.parse(text);
  /** @type {unknown[][]} The items of each list or object that has begun. An object's are its keys and values in turn. */
  const open = [[]];
  const add = (/** @type {unknown} */ item) => void open[open.length - 1].push(item);
  const begin = () => void open.push([]);
  const visitor = /** @satisfies {import("jsonc-parser").JSONVisitor} */ ({
    onArrayBegin: begin,
    onArrayEnd: () => add(open.pop()),
    onObjectBegin: begin,
    onObjectProperty: add,
    onObjectEnd: () => add(fromKeysAndValues(open.pop() ?? [])),
    onLiteralValue: (value, at, length) =>
      add(typeof value === "number" ? readNumber(text.slice(at, at + length)) : value),
    onError(code, at) {
      throw new SyntaxError(`${printParseErrorCode(code)} in JSON at position ${at}`);
    },
  });
  visit(text, visitor, { disallowComments: true });
  return open[0][0];
}

/** @param {any[]} items */
function fromKeysAndValues(items) {
  return Object.fromEntries(items.flatMap((key, index) => (index % 2 === 0 ? [[key, items[index + 1]]] : [])));
}

/**
 * A JSON-RPC message for the SDK, with exact numbers in a tool's data only.
 * @param {string} text
 * @returns {any}
 */
export const parseMessage = (text) => mapNumbers(parse(text), Number, DATA_KEYS);

/**
 * @param {unknown} value
 * @param {(this: any, key: string, value: any) => unknown} [replace] As for `JSON.stringify`.
 * @returns {string}
 */
export function stringify(value, replace = (_key, same) => same) {
  const marked = JSON.stringify(value, function (key, original) {
    return mark(replace.call(this, key, original));
  });
  return unmarkNumbers(marked ?? "null");
}

/** @param {unknown} value */
const mark = (value) => (value instanceof ExactNumber || typeof value === "bigint" ? MARK + String(value) : value);

/**
 * Readies a value for code that calls `JSON.stringify` itself. Its text must then go through `unmarkNumbers`.
 * @param {unknown} value
 */
export const markNumbers = (value) => mapNumbers(value, mark);

/** @param {string} text */
export const unmarkNumbers = (text) => text.replace(MARKED, "$1");

/**
 * Undoes `markNumbers` in a message that has gone through the built-in parser.
 * @param {Json} message
 */
export function restoreNumbers(message) {
  const text = JSON.stringify(message);
  return text.includes(MARK) ? parseMessage(unmarkNumbers(text)) : message;
}

/**
 * A copy of `value` with each number replaced.
 * @param {unknown} value
 * @param {(number: number | ExactNumber) => unknown} replace
 * @param {Set<string>} [skipped] Keys whose values stay as they are.
 * @returns {any}
 */
export function mapNumbers(value, replace, skipped) {
  if (isNumber(value)) return replace(value);
  if (Array.isArray(value)) return value.map((item) => mapNumbers(item, replace, skipped));
  if (!isObject(value)) return value;
  return mapValues(value, (field, key) => (skipped?.has(key) ? field : mapNumbers(field, replace, skipped)));
}

/**
 * @param {Json} object
 * @param {(value: any, key: string) => unknown} replace
 * @returns {Json}
 */
export function mapValues(object, replace) {
  const copy = Object.fromEntries(Object.entries(object).map(([key, value]) => [key, replace(value, key)]));
  return Object.setPrototypeOf(copy, Object.getPrototypeOf(object));
}

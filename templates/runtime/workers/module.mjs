// `handler.node`: a function that the spec's author wrote.
import { isNumber, isObject, mapNumbers, mapValues, parse, stringify } from "../json.mjs";
import { TOOL_DIR } from "../manifest.mjs";
import { toNative } from "../numbers.mjs";
import { loadModule } from "./load.mjs";

/**
 * @import { Json } from "../json.mjs"
 * @import { Outcome } from "../manifest.mjs"
 * @typedef {ArrayBuffer | ArrayBufferView | string} Bytes A string is taken to be base64 already.
 */

/** Tells the blocks that `ctx` made from objects that merely look like them. */
const blocks = new WeakSet();
/** The structured results that have come from `ctx.call` beside such blocks. */
const structuredResults = new WeakSet();

/** @param {Json} value */
function block(value) {
  blocks.add(value);
  const get = () => {
    const { data, blob, text = "" } = value.resource ?? value;
    return (data ?? blob) === undefined ? Buffer.from(text) : Buffer.from(data ?? blob, "base64");
  };
  return Object.defineProperty(value, "bytes", { get });
}

/** @param {Bytes} bytes */
function base64(bytes) {
  if (typeof bytes === "string") return bytes;
  return (
    ArrayBuffer.isView(bytes) ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength) : Buffer.from(bytes)
  ).toString("base64");
}

const helpers = {
  text: (/** @type {unknown} */ text) => block({ type: "text", text: String(text) }),
  image: (/** @type {Bytes} */ bytes, mimeType = "image/png") =>
    block({ type: "image", data: base64(bytes), mimeType }),
  audio: (/** @type {Bytes} */ bytes, mimeType = "audio/wav") =>
    block({ type: "audio", data: base64(bytes), mimeType }),
  resource: (/** @type {string} */ uri, /** @type {Bytes} */ data, /** @type {string | undefined} */ mimeType) =>
    block({
      type: "resource",
      resource: { uri, mimeType, ...(typeof data === "string" ? { text: data } : { blob: base64(data) }) },
    }),
  log: (/** @type {unknown} */ text) => console.error(text),
  json: { parse: (/** @type {string} */ text) => mapNumbers(parse(text), toNative), stringify: toJson },
};

/** @type {import("./adapter.mjs").Adapter} */
export function moduleHandler({ file, exports = ["default"] }, listing) {
  // Loading starts now, and a failure waits for the call that it concerns.
  const loading = loadModule(`${TOOL_DIR}/${file}`);
  loading.catch(() => {});

  return async (args, { signal, progress, callTool, ...job }) => {
    const module = await loading;
    /** @type {string[]} */
    const names = exports;
    const run = names.map((name) => module[name]).find((candidate) => typeof candidate === "function");
    if (!run) return { error: `The handler of ${listing.name} must export a function as \`${names[0]}\`` };
    const call = async (/** @type {string} */ name, given = {}) =>
      returnedBy(await callTool(`{"name":${toJson(name)},"arguments":${toJson(given)}}`));
    const ctx = { ...helpers, signal, progress, call };
    return toOutcome(await run(withNativeNumbers(args, listing.inputSchema), ctx), job);
  };
}

/**
 * What `ctx.call` gives. Parts have the form in which a handler returns them: one alone, or several in a list.
 * @param {import("../callees.mjs").Reply} reply
 * @returns {unknown}
 */
function returnedBy({ value, parts = [] }) {
  const native = mapNumbers(value, toNative);
  if (parts.length === 0) return native;
  const all = parts.map(block);
  if (!isObject(native)) return all.length === 1 ? all[0] : all;
  structuredResults.add(native);
  return [...all, native];
}

/**
 * A `number` field is for arithmetic, so a round figure such as 10000000000000000 is no BigInt there.
 * @param {unknown} value
 * @param {Json | undefined} schema
 * @returns {any}
 */
function withNativeNumbers(value, schema) {
  if (Array.isArray(value)) return value.map((item) => withNativeNumbers(item, schema?.items));
  if (isObject(value)) return mapValues(value, (field, key) => withNativeNumbers(field, schema?.properties?.[key]));
  if (!isNumber(value)) return value;
  const isFloat = [schema?.type].flat().includes("number") && String(Number(value)) === String(value);
  return isFloat ? Number(value) : toNative(value);
}

/**
 * @param {unknown} value
 * @param {{ limit: number, overflowField?: string }} call
 * @returns {Outcome}
 */
function toOutcome(value, { limit, overflowField }) {
  if (typeof value === "string") return { text: value };
  if (hasBlock(value)) return toContent(partsOf(value));
  const json = toJson(value);
  if (!overflowField || json.length <= limit) return { json: parse(json) };
  // As text it goes to smith in pieces, and the supervisor needs no memory for it.
  return { text: json.startsWith("{") ? json : `{${JSON.stringify(overflowField)}:${json}}` };
}

/**
 * @param {any} value
 * @returns {boolean}
 */
const hasBlock = (value) => (Array.isArray(value) ? value.some(hasBlock) : blocks.has(value));

/**
 * A list of parts may hold another, as when it has the results of several calls.
 * @param {unknown} value
 * @returns {any[]}
 */
const partsOf = (value) => (Array.isArray(value) && hasBlock(value) ? value.flatMap(partsOf) : [value]);

/**
 * A result has room for one structured result, so several become text as any other object does.
 * @param {any[]} parts
 * @returns {Outcome}
 */
function toContent(parts) {
  const structured = parts.filter((part) => structuredResults.has(part));
  const toBlock = (/** @type {any} */ part) =>
    blocks.has(part) ? part : helpers.text(typeof part === "string" ? part : toJson(part));
  if (structured.length !== 1) return { content: parts.map(toBlock) };
  return { content: parts.filter((part) => part !== structured[0]).map(toBlock), json: parse(toJson(structured[0])) };
}

/**
 * JSON for what a handler commonly returns, and `JSON.stringify` would refuse or turn into something else.
 * @param {unknown} value
 */
function toJson(value) {
  /** @type {Map<unknown, string>} The path of each list and object. */
  const paths = new Map();
  return stringify(value, function (key, converted) {
    const original = this[key];
    if (original instanceof Uint8Array || original instanceof ArrayBuffer) return base64(original);
    const path = () => (paths.get(this) ? `${paths.get(this)}.${key}` : key);
    if (typeof converted === "number" && !Number.isFinite(converted)) {
      const place = path() && ` in \`${path()}\``;
      throw new Error(`The result has ${converted}${place}, which JSON cannot hold. Return null or a string there.`);
    }
    if (typeof converted !== "object") return converted;
    const plain =
      converted instanceof Map ? Object.fromEntries(converted) : converted instanceof Set ? [...converted] : converted;
    paths.set(plain, path());
    return plain;
  });
}

// Turns a worker's outcome into an MCP result that keeps to the tool's schema and limits.
import { attempt } from "./attempt.mjs";
import { isObject, mapValues, parse, stringify } from "./json.mjs";
import { normalizeResult } from "./normalize.mjs";
import { withoutSecrets } from "./redact-result.mjs";
import { redact } from "./redact.mjs";
import { withRemedy } from "./remedies.mjs";
import { violations } from "./validation.mjs";

/**
 * @import { Json } from "./json.mjs"
 * @import { Listing, Outcome, Part } from "./manifest.mjs"
 * @import { Overflow } from "./overflow.mjs"
 */

/** TypeScript clients drop the connection at 10 MiB a message; the rest is room for the envelope. */
const MAX_RESULT_BYTES = (10 << 20) - (64 << 10);
const HEADERS = "smith_headers";

/**
 * @param {Outcome} outcome
 * @param {{ listing: Listing, limit: number, overflow?: Overflow, secrets: string[], unguarded: string[] }} context
 *   `unguarded` are the secrets that no smith takes out of a successful result.
 * @returns {Promise<{ result: Json, report: Json }>}
 */
export async function toResult(outcome, { listing, limit, overflow, secrets, unguarded }) {
  const shaped = withoutSecrets(shape(outcome, listing.outputSchema), unguarded);
  let { result } = shaped;
  if (result.isError) {
    result.content = result.content.map((/** @type {Json} */ block) =>
      block.type === "text" ? text(redact(block.text, secrets)) : block,
    );
  }
  let { sent, cut } = outcome;
  if (overflow && !sent && isTooLarge(result, limit)) {
    sent = await sendContent(result, overflow);
    [result, cut] = [{ content: [], isError: result.isError }, overflow.cut];
  }
  if (!sent) result = bound(result, limit, cut);
  // A link to the next page may repeat a key from the query.
  const headers = outcome.headers && mapValues(outcome.headers, (value) => redact(value, secrets));
  if (headers) addHeaders(result, headers);
  if (outcome.exitCode) result._meta = { ...result._meta, "smith/exitCode": outcome.exitCode };
  return { result, report: { isRedacted: shaped.isRedacted, overflow: sent && { parts: sent, cut, limit } } };
}

/**
 * As a resource, so that the result's text is still only the body.
 * @param {Json} result
 * @param {Json} headers
 */
function addHeaders(result, headers) {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  result.content.push({
    type: "resource",
    resource: { uri: "smith:headers", mimeType: "text/plain", text: lines.join("\n") },
  });
  if (isObject(result.structuredContent)) result.structuredContent[HEADERS] = headers;
}

/**
 * What a wrapped server sent other than a tool's result, in a form that any client can read.
 * @param {Json} value
 * @param {string[]} [secrets]
 * @returns {Json}
 */
export function forwardedResult(value, secrets = []) {
  const json = JSON.stringify(value, (_key, item) => (typeof item === "string" ? redact(item, secrets) : item));
  if (Buffer.byteLength(json) > MAX_RESULT_BYTES) throw new Error("The result is over the 10 MiB that clients accept");
  return JSON.parse(wellFormed(json));
}

/**
 * @param {Json} error
 * @param {string[]} secrets
 */
export function forwardedError({ code, message, data }, secrets) {
  return Object.assign(new Error(), forwardedResult({ code, message, data }, secrets));
}

/**
 * The field that takes a value which is no object.
 * @param {Json | undefined} outputSchema
 */
export function soleOutputOf(outputSchema) {
  const [first, ...others] = Object.keys(outputSchema?.properties ?? {});
  return others.length === 0 ? first : undefined;
}

/** @param {string} value */
const text = (value) => ({ type: "text", text: value });

/** @param {string} message */
export const failure = (message) => ({ content: [text(message)], isError: true });

/**
 * @param {Outcome} outcome
 * @param {Json | undefined} outputSchema
 * @returns {Json}
 */
function shape(outcome, outputSchema) {
  if (outcome.error !== undefined) return failure(withRemedy(outcome.error));
  if (outcome.sent) return { content: [] };
  if (outcome.result) return { content: [], ...outcome.result };

  let { content } = outcome;
  let structuredContent;
  const value = outcome.text ?? outcome.json ?? null;
  const soleOutput = soleOutputOf(outputSchema);
  if (content) structuredContent = outcome.json ?? (outputSchema && {});
  else if (isObject(value)) structuredContent = value;
  else if (soleOutput) structuredContent = { [soleOutput]: value };
  else if (outputSchema) return failure("The tool declares `outputs`, so its handler must return an object");
  else if (outcome.text === undefined) structuredContent = { result: value };
  if (outputSchema && structuredContent) structuredContent = normalizeResult(outputSchema, structuredContent);
  content ??= [text(outcome.text ?? stringify(structuredContent))];

  const problems = outputSchema && violations(outputSchema, structuredContent);
  if (problems) return failure(`The result does not match \`outputs\`: ${problems}`);
  return structuredContent ? { content, structuredContent } : { content };
}

/**
 * @param {Json} result
 * @param {number} limit
 */
const isTooLarge = (result, limit) =>
  contentSize(result) > limit || Buffer.byteLength(stringify(result)) > MAX_RESULT_BYTES;

/**
 * @param {Json} result
 * @param {Overflow} overflow
 * @returns {Promise<Part[]>}
 */
async function sendContent({ content, structuredContent }, overflow) {
  /** @type {Json[]} */
  const blocks = content.map((/** @type {Json} */ block) => block.resource ?? block);
  // An existing server's text need not repeat its structured content.
  const json = structuredContent && stringify(structuredContent);
  const repeats = (/** @type {Json} */ { text }) => text === json || attempt(() => stringify(parse(text))) === json;
  if (json && !blocks.some(repeats)) blocks.push({ text: json });

  const parts = [];
  for (const block of blocks) {
    const [start, base64] = [overflow.bytes, block.data ?? block.blob];
    if (base64 === undefined) await overflow.addText(block.text ?? stringify(block));
    else await overflow.add(Buffer.from(base64, "base64"));
    const mimeType = base64 === undefined ? undefined : (block.mimeType ?? "application/octet-stream");
    parts.push({ bytes: overflow.bytes - start, mimeType });
  }
  return parts;
}

/**
 * Text can be cut and still be of use. Half an object or half an image cannot.
 * @param {Json} result
 * @param {number} limit
 * @param {boolean} [isCut] Whether the worker has left out the end already.
 * @returns {Json}
 */
function bound(result, limit, isCut) {
  /** @type {Json[]} */
  const blocks = result.content;
  const named = `limits.output (${limit} bytes)`;
  if (contentSize(result) > limit || isCut) {
    if (result.structuredContent || blocks.some((block) => block.type !== "text")) {
      return failure(`The result is over ${named}. Ask for less, or raise the limit.`);
    }
    const whole = Buffer.from(blocks.map((block) => block.text).join("\n"));
    // In streaming mode the decoder holds back a character that the cut has split.
    const kept = new TextDecoder().decode(whole.subarray(0, limit), { stream: true });
    result = { ...result, content: [text(`${kept}\n[cut: the text is over ${named}]`)] };
  }
  const json = stringify(result);
  if (Buffer.byteLength(json) <= MAX_RESULT_BYTES) return /\\ud[89a-f]/.test(json) ? parse(wellFormed(json)) : result;
  return failure(`The result is over the 10 MiB that clients accept, whatever ${named} allows. Ask for less.`);
}

/**
 * Half of a character, as `slice` can leave it, becomes U+FFFD. Strict clients would refuse the whole message.
 * @param {string} json
 */
export function wellFormed(json) {
  return json.replace(/(\\\\)|\\ud[89a-f]../g, (_half, backslash) => backslash ?? "\uFFFD");
}

/**
 * @param {Json} result
 * @returns {number}
 */
const contentSize = ({ content }) =>
  content.reduce((/** @type {number} */ sum, /** @type {Json} */ block) => sum + sizeOf(block), 0);

/** @param {Json} block */
function sizeOf(block) {
  const { text, data, blob } = block.resource ?? block;
  return text === undefined ? Buffer.byteLength(data ?? blob ?? "", "base64") : Buffer.byteLength(text);
}

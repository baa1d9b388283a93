// A server's reply, as an outcome.
import { attempt } from "../../attempt.mjs";
import { parse } from "../../json.mjs";
import { asBinary, binaryTypeOf, collect, mediaTypeOf } from "../bytes.mjs";
import { charsetOfBody, decode } from "./charset.mjs";

/** @import { Outcome } from "../../manifest.mjs" */

/** Enough of an error page to see what the server objects to. */
const ERROR_BODY_BYTES = 4000;
/** Headers that say where something is, how a list goes on, or when to ask again. */
const ALWAYS_SHOWN =
  /^(link|retry-after|content-(range|disposition))$|(^|-)(location|total|count|pages?|paging|pagination|cursor|next|prev|offset|more)(-|$)|continuation/;

/**
 * @param {Response} reply
 * @param {string[]} wanted More headers that the spec names.
 * @returns {Record<string, string> | undefined}
 */
export function shownHeaders(reply, wanted) {
  const isShown = (/** @type {string} */ name) =>
    ALWAYS_SHOWN.test(name) || wanted.some((other) => other.toLowerCase() === name);
  const shown = [...reply.headers].filter(([name]) => isShown(name));
  return shown.length > 0 ? Object.fromEntries(shown) : undefined;
}

/**
 * @param {Response} reply
 * @param {string} uri Names the body if it is binary.
 * @param {import("../adapter.mjs").Call} call
 * @returns {Promise<Outcome>}
 */
export async function readBody(reply, uri, { limit, overflow }) {
  const declared = reply.headers.get("content-type") ?? "";
  const type = declared.split(";")[0].trim().toLowerCase();
  const textOf = (/** @type {Buffer} */ bytes) => {
    const text = mediaTypeOf(bytes, type) ? undefined : decode(bytes, declared, bytes.length > limit);
    return text?.includes("\0") ? undefined : text;
  };
  /** @type {((chunk: Uint8Array) => Uint8Array) | undefined} */
  let convert;
  const bytes = await collect(
    reply.body ?? [],
    limit,
    overflow &&
      ((chunk, head) => {
        convert ??= toUtf8(textOf(head) === undefined ? "utf-8" : charsetOfBody(head, declared));
        return overflow.add(convert(chunk));
      }),
  );
  if (bytes.length === 0) return { json: { status: reply.status } };
  const [text, cut] = [textOf(bytes), bytes.length > limit];
  if (cut && overflow) return overflow.outcome(text === undefined ? binaryTypeOf(bytes, type) : undefined);
  if (text === undefined) return asBinary(bytes, uri, type);
  const mayBeJson = !cut && (type.includes("json") || !type);
  const json = mayBeJson ? attempt(() => parse(text.replace(/^\uFEFF/, ""))) : undefined;
  // A body that is mislabelled is still worth reading as text.
  return json === undefined ? { text, cut } : { json };
}

/**
 * Leaves the bytes as they are if the charset is UTF-8 already.
 * @param {string} charset
 * @returns {(chunk: Uint8Array) => Uint8Array}
 */
function toUtf8(charset) {
  const decoder = new TextDecoder(charset);
  return (chunk) => (charset === "utf-8" ? chunk : Buffer.from(decoder.decode(chunk, { stream: true })));
}

/** @param {Response} reply */
export async function readErrorBody(reply) {
  const bytes = (await collect(reply.body ?? [], ERROR_BODY_BYTES)).subarray(0, ERROR_BODY_BYTES);
  return (decode(bytes, reply.headers.get("content-type") ?? "", true) ?? bytes.toString()).trim();
}

// A server's reply, as an outcome.
import { parse } from "../../json.mjs";
import { asBinary, collect, mediaTypeOf } from "../bytes.mjs";
import { decode } from "./charset.mjs";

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
 * @param {number} limit
 * @returns {Promise<Outcome>}
 */
export async function readBody(reply, uri, limit) {
  const bytes = await collect(reply.body ?? [], limit);
  if (bytes.length === 0) return { json: { status: reply.status } };
  const declared = reply.headers.get("content-type") ?? "";
  const [type, cut] = [declared.split(";")[0].trim().toLowerCase(), bytes.length > limit];
  const text = mediaTypeOf(bytes, type) ? undefined : decode(bytes, declared, cut);
  if (text === undefined || text.includes("\0")) return asBinary(bytes, uri, type);
  if (!cut && (type.includes("json") || !type)) {
    try {
      return { json: parse(text.replace(/^\uFEFF/, "")) };
    } catch {
      // It is mislabelled, and still worth reading as text.
    }
  }
  return { text, cut };
}

/** @param {Response} reply */
export async function readErrorBody(reply) {
  const bytes = (await collect(reply.body ?? [], ERROR_BODY_BYTES)).subarray(0, ERROR_BODY_BYTES);
  return (decode(bytes, reply.headers.get("content-type") ?? "", true) ?? bytes.toString()).trim();
}

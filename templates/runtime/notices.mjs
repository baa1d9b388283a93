// What there is to say about a call beside its result. smith is given a report of it, and any other client sentences.
import { isObject } from "./json.mjs";
import { REPORT } from "./protocol.mjs";

/** @import { Json } from "./json.mjs" */

/** The same as in src/notice.rs, by the key of the report that calls for each. */
const SENTENCES = {
  isRedacted: "A secret's value was in this result, and has been replaced with [redacted].",
  isStateLost: "The tool restarted, and the state from earlier calls is lost.",
  hasCancelledCalls: "The handler did not await some of its calls to other tools, so they were cancelled.",
};
/** Some clients show the model only `structuredContent` when there is one, so a notice goes there too. */
const KEY = "smith_notices";

/**
 * A report that a wrapped server or a handler has put into the result is dropped.
 * @param {Json} result
 * @param {Json} report
 * @returns {Json}
 */
export function withReport(result, report) {
  delete result._meta?.[REPORT];
  return Object.values(report).some(Boolean) ? { ...result, _meta: { ...result._meta, [REPORT]: report } } : result;
}

/**
 * @param {Json} result
 * @param {Json} report
 * @returns {Json}
 */
export function withNotices(result, report) {
  const { content, structuredContent } = result;
  for (const [, notice] of Object.entries(SENTENCES).filter(([key]) => report[key])) {
    content.push({ type: "text", text: `[${notice}]` });
    if (isObject(structuredContent)) structuredContent[KEY] = [structuredContent[KEY] ?? [], notice].flat();
  }
  return result;
}

/**
 * Clients check a result against its schema, which in an existing server may forbid keys that it does not name.
 * @param {import("./manifest.mjs").Listing} listing
 * @returns {import("./manifest.mjs").Listing}
 */
export function allowingNotices(listing) {
  const { outputSchema } = listing;
  if ((outputSchema?.additionalProperties ?? true) === true) return listing;
  const notices = { [KEY]: { type: "array", items: { type: "string" } } };
  return { ...listing, outputSchema: { ...outputSchema, properties: { ...outputSchema?.properties, ...notices } } };
}

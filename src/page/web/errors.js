// Shows one of smith's errors as sentences: what failed, what to do, and the evidence.
import { bullets, element, withCode } from "./dom.js";
import { indent, parse, syntaxError } from "./json.js";

/** @import { Json } from "./json.js" */

/** The message says the same as `kind`, and `asks` the same as `permissions`. */
const FOR_PROGRAMS = ["kind", "permissions"];

/**
 * smith words its messages for a terminal, where they follow `error:`. A name such as `my-tool` keeps its case.
 * @param {string} text
 */
const asSentence = (text) =>
  text.replace(/^(the|this|there|it|its|a|an|no|all|cannot)\b(?!-)/, (word) => word[0].toUpperCase() + word.slice(1)) +
  (/[.?!]$/.test(text) ? "" : ".");

/**
 * The gateway reports its own errors to a model as JSON text.
 * @param {string} text
 * @returns {Json | undefined}
 */
export function errorIn(text) {
  const error = text.startsWith('{"error":{"kind":') && !syntaxError(text) ? parse(text).error : undefined;
  return typeof error?.message === "string" && "hint" in error ? error : undefined;
}

/** @param {Json} error */
export function errorView({ message, hint, ...others }) {
  const isSaid = (/** @type {unknown} */ value) => typeof value === "string" && `${message} ${hint}`.includes(value);
  const evidence = Object.entries(others).filter(([key, value]) => !FOR_PROGRAMS.includes(key) && !isSaid(value));
  const entries = evidence.flatMap(([key, value]) => [
    element("dt", {}, key.replaceAll("_", " ")),
    element("dd", {}, evidenceView(value)),
  ]);
  return element(
    "div",
    { className: "error" },
    element("p", { className: "bad" }, ...withCode(asSentence(message))),
    hint && element("p", {}, "Hint: ", ...withCode(asSentence(hint))),
    entries.length > 0 && element("dl", {}, ...entries),
  );
}

/** @param {unknown} value */
function evidenceView(value) {
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return bullets(value);
  return element("pre", {}, typeof value === "string" ? value : indent(JSON.stringify(value)));
}

// Shows how a call that was made from the page has ended.
import { element } from "./dom.js";
import { errorIn, errorView } from "./errors.js";
import { indent, syntaxError } from "./json.js";
import { recall, remember } from "./storage.js";

/**
 * @import { Json } from "./json.js"
 * @import { Run } from "./runs.js"
 */

/** @param {Run} run */
export function resultView({ outcome, isOfEarlierInput, argumentsJson }) {
  const earlier =
    isOfEarlierInput &&
    element("p", { className: "quiet" }, "For the earlier input ", element("code", {}, argumentsJson));
  const titled = (/** @type {string} */ title, /** @type {Node[]} */ ...parts) =>
    element("div", {}, element("h3", {}, title), earlier, ...parts);
  if (!outcome) return titled("Running…");
  if (outcome.isCancelled) return titled("Cancelled");
  if (outcome.error) return titled("Failed", errorView(outcome.error));

  const { content = [], structuredContent, isError } = outcome.result ?? {};
  /** @type {Json[]} */
  const blocks = content.length || !structuredContent ? content : [{ text: JSON.stringify(structuredContent) }];
  const views = blocks.map((block) => blockView(block, isError));
  const nothing = element("p", { className: "quiet" }, "The tool returned no content.");
  return titled(isError ? "Failed" : "Result", ...(views.length ? views : [nothing]));
}

/**
 * @param {Json} block
 * @param {boolean} isError
 */
function blockView(block, isError) {
  const { type, text, data, blob, mimeType = "application/octet-stream", uri = "" } = { ...block, ...block.resource };
  const src = `data:${mimeType};base64,${data ?? blob}`;
  if (type === "image") return element("img", { src, alt: "The tool's image" });
  if (type === "audio") return element("audio", { src, controls: true });
  if (blob !== undefined)
    return element("p", {}, element("a", { href: src, download: uri.split("/").pop() }, `Save ${uri}`));
  if (text === "") return element("p", { className: "quiet" }, "The tool returned an empty string.");
  const error = isError && text && errorIn(text);
  return error ? errorView(error) : textView(text ?? uri, isError);
}

/**
 * The text as the tool gave it. JSON is indented only if the reader asks for that.
 * @param {string} text
 * @param {boolean} isError
 */
function textView(text, isError) {
  const view = element("pre", { className: isError ? "bad" : "", tabIndex: 0 }, text);
  if (!/^\s*[[{]/.test(text) || syntaxError(text)) return view;
  const isIndented = element("input", { type: "checkbox", checked: recall("indent") ?? false });
  const update = () => (view.textContent = isIndented.checked ? indent(text) : text);
  isIndented.onchange = () => {
    remember("indent", isIndented.checked);
    update();
  };
  update();
  return element("div", {}, view, element("label", { className: "choice" }, isIndented, "Indent the JSON"));
}

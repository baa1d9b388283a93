// JSON that arrives as it was written. JavaScript's own numbers would round a long one.

/** @typedef {Record<string, any>} Json */

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\[\s*\]|\{\s*\}|[[\]{},:]|[^\s"[\]{},:]+/g;
const TYPED_NUMBER = /^([+-]?)(?=\.?\d)0*(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i;

/**
 * A number that parsing would change keeps its digits for `JSON.stringify`.
 * @param {string} text
 * @returns {any}
 */
export const parse = (text) => JSON.parse(text, keepDigits);

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source?: string }} [context] Has the text of a number.
 */
function keepDigits(_key, value, context) {
  if (typeof value !== "number" || !context?.source || context.source === String(value)) return value;
  return /** @type {Json} */ (JSON).rawJSON(context.source);
}

/**
 * What is wrong with `text` as JSON, if anything is.
 * @param {string} text
 */
export function syntaxError(text) {
  try {
    JSON.parse(text);
  } catch (error) {
    return /** @type {Error} */ (error).message;
  }
}

/**
 * The JSON for a number as people type it, such as `.5` or `+7`.
 * @param {string} typed
 */
export function numberText(typed) {
  const [isNumber, sign, whole, fraction, exponent = ""] = TYPED_NUMBER.exec(typed.trim()) ?? [];
  return isNumber && `${sign === "-" ? "-" : ""}${whole || "0"}${fraction ? `.${fraction}` : ""}${exponent}`;
}

/**
 * An object from its keys and the JSON of its values.
 * @param {[string, string][]} entries
 */
export const objectText = (entries) => `{${entries.map(([key, json]) => `${JSON.stringify(key)}:${json}`).join()}}`;

/**
 * Changes only the space between tokens, so keys keep their order, and numbers and escapes their spelling.
 * @param {string} json
 */
export function indent(json) {
  let [indented, depth] = ["", 0];
  const newLine = () => `\n${"  ".repeat(depth)}`;
  for (const [token] of json.matchAll(TOKEN)) {
    if (token === "{" || token === "[") {
      depth += 1;
      indented += token + newLine();
    } else if (token === "}" || token === "]") {
      depth -= 1;
      indented += newLine() + token;
    } else indented += token + (token === "," ? newLine() : token === ":" ? " " : "");
  }
  return indented;
}

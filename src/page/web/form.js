// The form for an operation's arguments. What is typed is remembered for each operation.
import { byId, element, show, withCode } from "./dom.js";
import { numberText, objectText, syntaxError } from "./json.js";
import { formInputs, valueText } from "./schema.js";
import { recall, remember } from "./storage.js";

/**
 * @import { Json } from "./json.js"
 * @import { Input } from "./schema.js"
 * @typedef {{ text: string, ifBlank?: string }} Typed `ifBlank` is the JSON that is sent for no text.
 */

/** @type {(key: string, name: string) => Typed} */
const typedIn = (key, name) => recall(`typed ${key} ${name}`) ?? { text: "" };
/** @type {(part: string, name: string) => string} */
const idOf = (part, name) => `${part}-${encodeURIComponent(name)}`;
/** @type {(input: Input) => boolean} */
const isNumber = ({ type }) => type === "number" || type === "integer";

/**
 * @param {string} key Names the tool and its operation.
 * @param {Json} inputSchema
 */
export function showFields(key, inputSchema) {
  show(byId("fields"), [key, inputSchema], () =>
    element("div", {}, ...formInputs(inputSchema).map((input) => field(key, input))),
  );
}

/**
 * The arguments as JSON. If a field is wrong, this says so beside it, moves the focus there and gives nothing.
 * @param {string} key
 * @param {Json} inputSchema
 */
export function readArguments(key, inputSchema) {
  const read = formInputs(inputSchema).map((input) => ({
    name: input.name,
    ...toJson(typedIn(key, input.name), input),
  }));
  for (const { name, problem } of read) showProblem(name, problem);
  const wrong = read.find(({ problem }) => problem);
  if (wrong) return void byId(idOf("input", wrong.name)).focus();
  return objectText(read.flatMap(({ name, json }) => (json === undefined ? [] : [[name, json]])));
}

/**
 * A blank field has no JSON, and is left out of the call, unless a box is ticked for it.
 * @param {Typed} typed
 * @param {Input} input
 * @returns {{ json?: string, problem?: string }}
 */
function toJson({ text, ifBlank }, input) {
  const blank = input.isRequired ? { problem: "This is required." } : {};
  if (input.choices) return input.choices.some((choice) => JSON.stringify(choice) === text) ? { json: text } : blank;
  if (!text && blankChoices(input).some(({ json }) => json === ifBlank)) return { json: ifBlank };
  if (input.type === "string") return text ? { json: JSON.stringify(text) } : blank;
  if (!text.trim()) return blank;
  if (isNumber(input)) {
    const json = numberText(text);
    return json ? { json } : { problem: "Write a number such as 1250 or 0.5, with no thousands marks or comma." };
  }
  const error = syntaxError(text);
  return error ? { problem: `This must be JSON, in which text goes in "double quotes". ${error}` } : { json: text };
}

/**
 * What a blank field can stand for.
 * @param {Input} input
 */
function blankChoices({ choices, type, nullable }) {
  if (choices) return [];
  return [
    ...(type === "string" ? [{ json: '""', label: "Send an empty string" }] : []),
    ...(nullable ? [{ json: "null", label: "Send null" }] : []),
  ];
}

/**
 * @param {string} name
 * @param {string} [problem]
 */
function showProblem(name, problem) {
  byId(idOf("problem", name)).textContent = problem ?? "";
  byId(idOf("input", name)).ariaInvalid = String(Boolean(problem));
}

/**
 * @param {string} key
 * @param {Input} input
 */
function field(key, input) {
  const { name, isRequired } = input;
  const typed = typedIn(key, name);
  // It has no `name`, since a control named `hidden` would replace that property of the form.
  const control = Object.assign(controlFor(input), { id: idOf("input", name), value: typed.text });
  control.setAttribute("aria-describedby", `${idOf("help", name)} ${idOf("problem", name)}`);
  control.ariaRequired = String(isRequired);

  const boxes = blankChoices(input).map(({ json, label }) => ({
    label,
    box: element("input", { type: "checkbox", value: json, checked: typed.ifBlank === json }),
  }));
  const labels = boxes.map(({ label, box }) => element("label", { className: "choice" }, box, label));
  const blanks = element("div", { className: "choices", hidden: Boolean(typed.text) }, ...labels);
  const oninput = (/** @type {Event} */ { target }) => {
    for (const { box } of boxes) box.checked &&= box === target;
    blanks.hidden = Boolean(control.value);
    remember(`typed ${key} ${name}`, { text: control.value, ifBlank: boxes.find(({ box }) => box.checked)?.box.value });
    showProblem(name);
  };

  const type = input.choices ? "" : input.typeText;
  const isJson = type && input.type !== "string" && !isNumber(input);
  const facts = [isRequired ? "required" : "optional", isJson && "as JSON", input.limits].filter(Boolean);
  return element(
    "div",
    { className: "field", oninput },
    element("label", { htmlFor: control.id }, name),
    element("span", { className: "quiet" }, " ", type && element("code", {}, type), " ", facts.join(", ")),
    element(
      "div",
      { id: idOf("help", name), className: "quiet" },
      ...input.help.map((line) => element("div", {}, ...withCode(line))),
    ),
    control,
    blanks,
    element("div", { id: idOf("problem", name), className: "bad" }),
  );
}

/**
 * A number gets a text box too, since the browser's box for numbers rounds them and drops what it cannot read.
 * @param {Input} input
 */
function controlFor(input) {
  if (input.choices) {
    const option = (/** @type {unknown} */ choice) =>
      element("option", { value: JSON.stringify(choice) }, valueText(choice));
    return element("select", {}, element("option", { value: "" }, "(not set)"), ...input.choices.map(option));
  }
  const verbatim = { spellcheck: false, autocapitalize: "off" };
  return isNumber(input)
    ? element("input", { ...verbatim, autocomplete: "off" })
    : element("textarea", { ...verbatim, rows: 1 });
}

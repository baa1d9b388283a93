// The form for an operation's arguments. What is typed is remembered for each operation.
import { byId, element, show, withCode } from "./dom.js";
import { numberText, objectText, syntaxError } from "./json.js";
import { inputsOf, keyDescriptions, limitsText, simplified, typeText, valueText } from "./schema.js";
import { recall, remember } from "./storage.js";

/**
 * @import { Json } from "./json.js"
 * @typedef {{ text: string, sendsEmpty: boolean }} Typed
 * @typedef {{ name: string, given: Json, isRequired: boolean }} Input
 */

/** @type {(key: string, name: string) => Typed} */
const typedIn = (key, name) => recall(`typed ${key} ${name}`) ?? { text: "", sendsEmpty: false };
/** @type {(part: string, name: string) => string} */
const idOf = (part, name) => `${part}-${encodeURIComponent(name)}`;
/** @type {(schema: Json) => unknown[] | undefined} */
const choicesOf = (schema) => schema.enum ?? (schema.type === "boolean" ? [true, false] : undefined);

/**
 * @param {string} key Names the tool and its operation.
 * @param {Json} inputSchema
 */
export function showFields(key, inputSchema) {
  show(byId("fields"), [key, inputSchema], () =>
    element("div", {}, ...inputsOf(inputSchema).map((input) => field(key, input, inputSchema))),
  );
}

/**
 * The arguments as JSON. If a field is wrong, this says so beside it, moves the focus there and gives nothing.
 * @param {string} key
 * @param {Json} inputSchema
 */
export function readArguments(key, inputSchema) {
  const read = inputsOf(inputSchema).map(({ name, given, isRequired }) => ({
    name,
    ...toJson(typedIn(key, name), simplified(given, inputSchema), isRequired),
  }));
  for (const { name, problem } of read) showProblem(name, problem);
  const wrong = read.find(({ problem }) => problem);
  if (wrong) return void byId(idOf("input", wrong.name)).focus();
  return objectText(read.flatMap(({ name, json }) => (json === undefined ? [] : [[name, json]])));
}

/**
 * A blank field has no JSON, and is left out of the call.
 * @param {Typed} typed
 * @param {Json} schema
 * @param {boolean} isRequired
 * @returns {{ json?: string, problem?: string }}
 */
function toJson({ text, sendsEmpty }, schema, isRequired) {
  const [choices, blank] = [choicesOf(schema), isRequired ? { problem: "This is required." } : {}];
  if (choices) return choices.some((choice) => JSON.stringify(choice) === text) ? { json: text } : blank;
  if (schema.type === "string") return text || sendsEmpty ? { json: JSON.stringify(text) } : blank;
  if (!text.trim()) return blank;
  if (schema.type === "number" || schema.type === "integer") {
    const json = numberText(text);
    return json ? { json } : { problem: "Write a number such as 1250 or 0.5, with no thousands marks or comma." };
  }
  const error = syntaxError(text);
  return error ? { problem: `This must be JSON, in which text goes in "double quotes". ${error}` } : { json: text };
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
 * @param {Json} root
 */
function field(key, { name, given, isRequired }, root) {
  const [schema, typed] = [simplified(given, root), typedIn(key, name)];
  // It has no `name`, since a control named `hidden` would replace that property of the form.
  const control = Object.assign(controlFor(schema), { id: idOf("input", name), value: typed.text });
  control.setAttribute("aria-describedby", `${idOf("help", name)} ${idOf("problem", name)}`);
  control.ariaRequired = String(isRequired);

  const isText = schema.type === "string" && !choicesOf(schema);
  const sendsEmpty = element("input", { type: "checkbox", checked: typed.sendsEmpty });
  const emptyChoice = element("label", { className: "choice", hidden: !isText || Boolean(typed.text) }, sendsEmpty);
  emptyChoice.append("Send an empty string");
  const oninput = () => {
    emptyChoice.hidden = !isText || Boolean(control.value);
    sendsEmpty.checked &&= !emptyChoice.hidden;
    remember(`typed ${key} ${name}`, { text: control.value, sendsEmpty: sendsEmpty.checked });
    showProblem(name);
  };

  const type = choicesOf(schema) ? "" : typeText(given, root);
  const isJson = type && !["string", "number", "integer"].includes(schema.type);
  const facts = [isRequired ? "required" : "optional", isJson && "as JSON", limitsText(schema)].filter(Boolean);
  const help = [schema.description, ...keyDescriptions(given, root)].filter(Boolean);
  return element(
    "div",
    { className: "field", oninput },
    element("label", { htmlFor: control.id }, name),
    element("span", { className: "quiet" }, " ", type && element("code", {}, type), " ", facts.join(", ")),
    element(
      "div",
      { id: idOf("help", name), className: "quiet" },
      ...help.map((line) => element("div", {}, ...withCode(line))),
    ),
    control,
    emptyChoice,
    element("div", { id: idOf("problem", name), className: "bad" }),
  );
}

/**
 * A number gets a text box too, since the browser's box for numbers rounds them and drops what it cannot read.
 * @param {Json} schema
 */
function controlFor(schema) {
  const choices = choicesOf(schema);
  if (choices) {
    const options = choices.map((choice) => element("option", { value: JSON.stringify(choice) }, valueText(choice)));
    return element("select", {}, element("option", { value: "" }, "(not set)"), ...options);
  }
  const verbatim = { spellcheck: false, autocapitalize: "off" };
  const isNumber = schema.type === "number" || schema.type === "integer";
  return isNumber
    ? element("input", { ...verbatim, autocomplete: "off" })
    : element("textarea", { ...verbatim, rows: 1 });
}

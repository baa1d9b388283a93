// Turns what a client sent into the arguments that a handler may rely on.
import { Validator } from "@cfworker/json-schema";
import { isObject } from "./manifest.mjs";

/** @import { Json } from "./manifest.mjs" */

/** Enough to repair a call in one go, and few enough to read. */
const MAX_PROBLEMS = 5;
/** These only announce the more exact errors that follow them. */
const SUMMARY_KEYWORDS = new Set(["properties", "items", "prefixItems", "additionalProperties", "allOf"]);

/** @type {WeakMap<Json, Validator>} */
const validators = new WeakMap();

/**
 * @param {Json} schema
 * @param {Json} given
 * @returns {{ args: unknown, problem?: string }}
 */
export function readArguments(schema, given) {
  const args = interpret(schema, given);
  const problems = violations(schema, args);
  return { args, problem: problems && `Invalid arguments: ${problems}` };
}

/**
 * @param {Json} schema
 * @param {unknown} value
 * @returns {string | undefined} Each bad field by name, or nothing if the value fits.
 */
export function violations(schema, value) {
  // The validator writes into the schema that it is given.
  const validator = validators.get(schema) ?? new Validator(structuredClone(schema), "2020-12", false);
  validators.set(schema, validator);
  const { valid, errors } = validator.validate(value);
  if (valid) return undefined;

  /** @type {Map<string, string>} */
  const problems = new Map();
  for (const { keyword, instanceLocation, error } of errors) {
    if (SUMMARY_KEYWORDS.has(keyword)) continue;
    const field = decodeURIComponent(instanceLocation).split("/").slice(1).join(".");
    const key = keyword === "required" ? error : field;
    if (!problems.has(key)) problems.set(key, describe(keyword, field, error, schema));
  }
  return [...problems.values()].slice(0, MAX_PROBLEMS).join("; ");
}

/**
 * @param {string} keyword
 * @param {string} field
 * @param {string} error
 * @param {Json} root
 */
function describe(keyword, field, error, root) {
  if (keyword === "required") return `\`${field && `${field}.`}${/"(.*)"/.exec(error)?.[1]}\` is required`;
  if (keyword !== "false") return `\`${field}\`: ${error.replace(/^Instance /, "").replace(/\.$/, "")}`;
  const known = Object.keys(root.properties ?? {}).join(", ") || "none";
  return `\`${field}\` is unknown${field.includes(".") ? "" : ` (known: ${known})`}`;
}

/**
 * Fills in defaults, reads null as absent, and reads strings as the JSON that they spell where no string is wanted.
 * @param {unknown} schema
 * @param {unknown} value
 * @returns {unknown}
 */
function interpret(schema, value) {
  if (!isObject(schema)) return value;
  const read = typeof value === "string" && !allows(schema, "string") ? parseAs(schema, value) : value;
  if (Array.isArray(read)) return read.map((item) => interpret(schema.items, item));
  if (!isObject(read)) return read;

  const { properties = {}, additionalProperties } = schema;
  const fields = new Map();
  for (const [name, field] of Object.entries(read)) {
    const known = Object.hasOwn(properties, name);
    if (field === null && known && !allows(properties[name], "null")) continue;
    fields.set(name, interpret(known ? properties[name] : additionalProperties, field));
  }
  for (const [name, field] of Object.entries(properties)) {
    if (!fields.has(name) && field?.default != null) fields.set(name, field.default);
  }
  // Without a prototype, an input named `constructor` is absent until it is given.
  return Object.setPrototypeOf(Object.fromEntries(fields), null);
}

/**
 * @param {Json} schema
 * @param {string} text
 * @returns {unknown}
 */
function parseAs(schema, text) {
  try {
    const value = JSON.parse(text);
    // A long integer would silently become a different one.
    if (
      typeof value === "number" &&
      (!Number.isFinite(value) || (/^\s*-?\d+\s*$/.test(text) && !Number.isSafeInteger(value)))
    )
      return text;
    const type = Array.isArray(value) ? "array" : typeof value;
    return value !== null && (allows(schema, type) || (type === "number" && allows(schema, "integer"))) ? value : text;
  } catch {
    return text;
  }
}

/**
 * @param {unknown} schema
 * @param {string} type
 * @returns {boolean}
 */
function allows(schema, type) {
  if (!isObject(schema)) return true;
  if (schema.type) return [schema.type].flat().includes(type);
  /** @type {unknown[] | undefined} */
  const choices = schema.anyOf ?? schema.oneOf;
  return choices?.some((choice) => allows(choice, type)) ?? true;
}

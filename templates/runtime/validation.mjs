// Checks a value against a JSON Schema, and words what is wrong with it.
import { Validator } from "@cfworker/json-schema";
import { isObject } from "./json.mjs";
import { ExactNumber } from "./numbers.mjs";
import { byRank } from "./ranks.mjs";

/** @import { Json } from "./json.mjs" */

/** Enough to repair a call in one go, and few enough to read. */
const MAX_PROBLEMS = 5;
/** These only announce the more exact errors that follow them. */
const SUMMARY_KEYWORDS = new Set(["properties", "items", "prefixItems", "additionalProperties", "allOf", "if"]);

/** @type {WeakMap<Json, Validator>} */
const validators = new WeakMap();

/**
 * @param {Json} schema
 * @param {unknown} value
 * @returns {string | undefined} Each bad field by name, or nothing if the value fits.
 */
export function violations(schema, value) {
  const errors = errorsOf(schema, value);
  if (errors.length === 0) return undefined;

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
 * @param {Json} schema
 * @param {unknown} value
 */
function errorsOf(schema, value) {
  if (hasExactNumber([schema, value])) {
    const ranked = byRank(schema, value);
    const { errors } = validatorOf(ranked.schema).validate(ranked.value);
    return errors.map((found) => ({ ...found, error: ranked.restore(found.error) }));
  }
  return validatorOf(schema).validate(value).errors;
}

/** @param {Json} schema */
function validatorOf(schema) {
  // The validator writes into the schema that it is given.
  const validator = validators.get(schema) ?? new Validator(structuredClone(schema), "2020-12", false);
  validators.set(schema, validator);
  return validator;
}

/**
 * @param {unknown} value
 * @returns {boolean}
 */
function hasExactNumber(value) {
  if (Array.isArray(value) || isObject(value)) return Object.values(value).some(hasExactNumber);
  return value instanceof ExactNumber;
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

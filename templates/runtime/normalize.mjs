// Brings a value to the form that its schema describes, before it is validated.
import { attempt } from "./attempt.mjs";
import { isNumber, isObject, parse } from "./json.mjs";
import { asInteger, ExactNumber, readNumber } from "./numbers.mjs";

/** @import { Json } from "./json.mjs" */

/**
 * What a handler may rely on: defaults are filled in, and a string is read as the JSON that it spells where no string is wanted.
 * @param {Json} schema
 * @param {Json} given
 */
export const normalizeArguments = (schema, given) => normalize(schema, given, true);

/**
 * @param {Json} schema
 * @param {Json} returned
 */
export const normalizeResult = (schema, returned) => normalize(schema, returned, false);

/**
 * Null is absent where the schema has no null, and `5.0` is `5` where it wants an integer.
 * @param {unknown} schema
 * @param {unknown} value
 * @param {boolean} isInput
 * @returns {any}
 */
function normalize(schema, value, isInput) {
  if (!isObject(schema)) return value;
  const read = isInput && typeof value === "string" && !allows(schema, "string") ? parseAs(schema, value) : value;
  if (read instanceof ExactNumber && !allows(schema, "number")) {
    // A handler may return a BigInt for an id that its outputs call a string.
    const isLongId = !isInput && !allows(schema, "integer") && /^-?\d{16,}$/.test(String(read));
    return isLongId ? String(read) : readNumber(asInteger(String(read)));
  }
  if (Array.isArray(read)) return read.map((item) => normalize(schema.items, item, isInput));
  if (!isObject(read)) return read;

  const { properties = {}, additionalProperties } = schema;
  const fields = new Map();
  for (const [name, field] of Object.entries(read)) {
    const known = Object.hasOwn(properties, name);
    if (field === null && known && !allows(properties[name], "null")) continue;
    fields.set(name, normalize(known ? properties[name] : additionalProperties, field, isInput));
  }
  for (const [name, field] of isInput ? Object.entries(properties) : []) {
    if (!fields.has(name) && field?.default != null) fields.set(name, normalize(field, field.default, false));
  }
  // Without a prototype, a field named `constructor` is absent until it is given.
  return Object.setPrototypeOf(Object.fromEntries(fields), null);
}

/**
 * @param {Json} schema
 * @param {string} text
 * @returns {unknown}
 */
function parseAs(schema, text) {
  const value = attempt(() => parse(text)) ?? null;
  const type = Array.isArray(value) ? "array" : isNumber(value) ? "number" : typeof value;
  return value !== null && (allows(schema, type) || (type === "number" && allows(schema, "integer"))) ? value : text;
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

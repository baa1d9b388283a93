// Reads an input's JSON Schema: which control it needs, and how to describe it to a person.

/** @import { Json } from "./json.js" */

/** A schema may refer to itself. */
const MAX_DEPTH = 4;
const LIMITS = {
  minimum: "at least",
  maximum: "at most",
  exclusiveMinimum: "over",
  exclusiveMaximum: "under",
  minLength: "minimum length",
  maxLength: "maximum length",
  minItems: "minimum items",
  maxItems: "maximum items",
  pattern: "matches",
  format: "format",
  contentEncoding: "in",
};

/**
 * Follows a reference, and drops the `null` of an optional value, which a blank field stands for.
 * @param {Json | boolean | undefined} given
 * @param {Json} root
 * @returns {Json}
 */
export function simplified(given, root) {
  const { $ref, ...own } = typeof given === "object" ? given : /** @type {Json} */ ({});
  const path = typeof $ref === "string" && $ref.startsWith("#/") ? $ref.split("/").slice(1) : undefined;
  const { anyOf, oneOf, ...schema } = { ...path?.reduce((found, key) => found?.[key], root), ...own };
  const choices = /** @type {Json[]} */ (anyOf ?? oneOf ?? []).filter((choice) => choice.type !== "null");
  if (choices.length === 1 && !choices[0].anyOf) return { ...simplified(choices[0], root), ...schema };
  const types = [schema.type ?? []].flat().filter((type) => type !== "null");
  return { ...schema, type: types.length === 1 ? types[0] : undefined, types, choices };
}

/**
 * Such as `{ name: string, tags?: string[] }`.
 * @param {Json | boolean | undefined} given
 * @param {Json} root
 * @returns {string}
 */
export function typeText(given, root, depth = 0) {
  const schema = simplified(given, root);
  const inner = (/** @type {Json} */ part) => (depth < MAX_DEPTH ? typeText(part, root, depth + 1) : "…");
  const values = "const" in schema ? [schema.const] : schema.enum;
  if (values) return values.map((/** @type {unknown} */ value) => JSON.stringify(value)).join(" | ");
  if (schema.type === "array") return inner(schema.items).replace(/^[^{].* \| .*/, "($&)") + "[]";
  if (schema.type === "object" || schema.properties) {
    const keys = inputsOf(schema).map(
      ({ name, given, isRequired }) => `${name}${isRequired ? "" : "?"}: ${inner(given)}`,
    );
    if (schema.additionalProperties?.type) keys.push(`[key]: ${inner(schema.additionalProperties)}`);
    return keys.length ? `{ ${keys.join(", ")} }` : "object";
  }
  return (schema.choices.length ? schema.choices.map(inner) : schema.types).join(" | ") || "any";
}

/**
 * What the schema says of the keys inside a value, such as `address.zip: Five digits`.
 * @param {Json | boolean | undefined} given
 * @param {Json} root
 * @returns {string[]}
 */
export function keyDescriptions(given, root, prefix = "", depth = 0) {
  const schema = simplified(given, root);
  if (depth === MAX_DEPTH) return [];
  if (schema.type === "array") return keyDescriptions(schema.items, root, prefix, depth + 1);
  return inputsOf(schema).flatMap(({ name, given }) => {
    const { description } = simplified(given, root);
    const deeper = keyDescriptions(given, root, `${prefix}${name}.`, depth + 1);
    return description ? [`\`${prefix}${name}\`: ${description}`, ...deeper] : deeper;
  });
}

/** @type {(value: unknown) => string} */
export const valueText = (value) => (typeof value === "string" && value ? value : JSON.stringify(value));

/** @param {Json} schema */
export const limitsText = (schema) =>
  Object.entries({ ...LIMITS, default: "default" })
    .filter(([key]) => schema[key] != null)
    .map(([key, words]) => `${words} ${valueText(schema[key])}`)
    .join(", ");

/** @param {Json} schema */
export const inputsOf = ({ properties = {}, required = [] }) =>
  Object.entries(properties).map(([name, given]) => ({ name, given, isRequired: required.includes?.(name) }));

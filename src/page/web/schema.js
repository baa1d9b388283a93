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
 * Follows a reference, and turns a choice of `null` into `nullable`.
 * @param {Json | boolean | undefined} given
 * @param {Json} root
 * @returns {Json}
 */
export function simplified(given, root) {
  const { $ref, ...own } = typeof given === "object" ? given : /** @type {Json} */ ({});
  const path = typeof $ref === "string" && $ref.startsWith("#/") ? $ref.split("/").slice(1) : undefined;
  const { anyOf, oneOf, ...schema } = { ...path?.reduce((found, key) => found?.[key], root), ...own };
  const offered = /** @type {Json[]} */ (anyOf ?? oneOf ?? []);
  const choices = offered.filter((choice) => choice.type !== "null");
  const stated = [schema.type ?? []].flat();
  const types = stated.filter((type) => type !== "null");
  const nullable = schema.nullable === true || choices.length < offered.length || types.length < stated.length;
  if (choices.length === 1 && !choices[0].anyOf) {
    const only = simplified(choices[0], root);
    return { ...only, ...schema, type: only.type ?? types[0], nullable: nullable || only.nullable };
  }
  return { ...schema, type: types.length === 1 ? types[0] : undefined, types, choices, nullable };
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
function keyDescriptions(given, root, prefix = "", depth = 0) {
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
const limitsText = (schema) =>
  Object.entries({ ...LIMITS, default: "default" })
    .filter(([key]) => schema[key] != null)
    .map(([key, words]) => `${words} ${valueText(schema[key])}`)
    .join(", ");

/** @param {Json} schema */
const inputsOf = ({ properties, required }) =>
  Object.entries(properties ?? {}).map(([name, given]) => ({
    name,
    given,
    isRequired: Array.isArray(required) && required.includes(name),
  }));

/**
 * @typedef {object} Input What the form needs to know of an input.
 * @property {string} name
 * @property {boolean} isRequired
 * @property {string} [type] Its JSON type, if it has just one beside null.
 * @property {unknown[]} [choices]
 * @property {boolean} [nullable]
 * @property {string} typeText
 * @property {string} limits
 * @property {string[]} help
 */

/**
 * An input whose schema cannot be read takes any JSON, and the tool judges that.
 * @param {Json} root
 * @returns {Input[]}
 */
export const formInputs = (root) =>
  inputsOf(root).map(({ name, given, isRequired }) => {
    try {
      return { name, isRequired, ...described(given, root) };
    } catch {
      return { name, isRequired, typeText: "any", limits: "", help: ["The page cannot read this input's schema."] };
    }
  });

/**
 * @param {Json | boolean | undefined} given
 * @param {Json} root
 */
function described(given, root) {
  const schema = simplified(given, root);
  const { type, nullable } = schema;
  /** @type {unknown[] | undefined} */
  const listed = schema.enum ?? (type === "boolean" ? [true, false] : undefined);
  const choices = listed && [...new Set([...listed, ...(nullable ? [null] : [])])];
  const help = [schema.description, ...keyDescriptions(given, root)].filter((line) => line && typeof line === "string");
  return { type, nullable, choices, typeText: typeText(given, root), limits: limitsText(schema), help };
}

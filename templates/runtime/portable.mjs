// Rewrites an existing server's schemas into the subset that every client takes.
import { isObject } from "./json.mjs";

/**
 * @import { Json } from "./json.mjs"
 * @import { Listing } from "./manifest.mjs"
 */

/** Stops a schema whose references fan out from growing without bound. */
const MAX_REFERENCES = 1000;
const COMBINATORS = ["allOf", "anyOf", "oneOf"];
const SUBSCHEMAS = ["items", "additionalProperties", "propertyNames", "not", "contains", "if", "then", "else"];

/**
 * @param {Listing} listing
 * @returns {Listing}
 */
export function portableListing({ inputSchema, outputSchema, ...rest }) {
  // The older era of the protocol has no other kind of output.
  const isOfObject = outputSchema?.type === "object";
  return { ...rest, inputSchema: portable(inputSchema), outputSchema: isOfObject ? portable(outputSchema) : undefined };
}

/** @param {Json} root */
function portable(root) {
  let budget = MAX_REFERENCES;

  /**
   * @param {any} schema
   * @param {string[]} open The references being expanded; meeting one again is a cycle.
   * @returns {any}
   */
  const inline = (schema, open) => {
    if (!isObject(schema)) return schema;
    const { $ref, $schema: _s, $id: _i, $defs: _d, definitions: _e, ...own } = schema;
    if (typeof $ref === "string") {
      const target = open.includes($ref) || budget-- <= 0 ? {} : resolve(root, $ref);
      return inline({ ...target, ...own }, [...open, $ref]);
    }
    const each = (/** @type {unknown} */ child) => inline(child, open);
    if (Array.isArray(own.items)) own.items = { anyOf: own.items };
    for (const key of SUBSCHEMAS) if (key in own) own[key] = each(own[key]);
    for (const key of [...COMBINATORS, "prefixItems"]) if (Array.isArray(own[key])) own[key] = own[key].map(each);
    for (const key of ["properties", "patternProperties"]) {
      if (isObject(own[key]))
        own[key] = Object.fromEntries(Object.entries(own[key]).map(([name, child]) => [name, each(child)]));
    }
    if ([own.type].flat().includes("array")) own.items ??= {};
    return own;
  };
  return flatten(inline(root, ["#"]));
}

/**
 * @param {Json} root
 * @param {string} reference
 * @returns {Json}
 */
function resolve(root, reference) {
  const steps = reference
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return steps.reduce((node, step) => node?.[step], root) ?? {};
}

/**
 * Folds a root combinator into one object. That accepts more, and the server still checks for itself.
 * @param {Json} schema
 * @returns {Json}
 */
function flatten({ allOf = [], anyOf = [], oneOf = [], ...own }) {
  /** @type {Json[]} */
  const [all, some] = [allOf.map(flatten), [...anyOf, ...oneOf].map(flatten)];
  const properties = { ...own.properties };
  for (const part of [all, some].flat()) {
    for (const [name, field] of Object.entries(part.properties)) {
      properties[name] = Object.hasOwn(properties, name) ? { anyOf: [properties[name], field] } : field;
    }
  }
  const required = [...new Set([own, all].flat().flatMap((part) => part.required ?? []))];
  return { ...own, type: "object", properties, ...(required.length > 0 && { required }) };
}

// Rewrites an existing server's schema into the subset that every client takes. What cannot be kept is left out, so
// that the result accepts more. The server still checks for itself.
import { attempt } from "./attempt.mjs";
import { isObject, mapValues } from "./json.mjs";
import { inCurrentDialect, isPattern, isPlainData, isSound } from "./keywords.mjs";

/** @import { Json } from "./json.mjs" */

/** Stops a schema whose references fan out from growing without bound. */
const MAX_REFERENCES = 1000;
const MAX_DEPTH = 32;
const LISTS = ["allOf", "anyOf", "oneOf", "prefixItems"];
const MAPS = ["properties", "patternProperties", "dependentSchemas"];
const SUBSCHEMAS = [
  ...["items", "additionalProperties", "propertyNames", "contains", "contentSchema"],
  ...["unevaluatedItems", "unevaluatedProperties", "not", "if", "then", "else"],
];

/**
 * @param {unknown} root
 * @returns {Json} It describes an object, whatever `root` is.
 */
export function portableSchema(root) {
  let budget = MAX_REFERENCES;
  /** How often something has been left out. */
  let losses = 0;
  const anything = () => (losses++, {});

  /**
   * @param {unknown} schema
   * @param {string[]} open The references being expanded; meeting one again is a cycle.
   * @param {number} depth
   * @returns {any}
   */
  const inline = (schema, open, depth) => {
    if (typeof schema === "boolean") return schema;
    if (!isObject(schema) || depth > MAX_DEPTH) return anything();
    const { $ref, ...own } = schema;
    if (typeof $ref === "string") {
      const target = open.includes($ref) || budget-- <= 0 ? undefined : resolve(root, $ref);
      return inline({ ...(target ?? anything()), ...own }, [...open, $ref], depth);
    }
    const each = (/** @type {unknown} */ child) => inline(child, open, depth + 1);
    const entries = Object.entries(inCurrentDialect(own)).flatMap(([keyword, value]) => {
      const kept = rewrite(keyword, value, each, own);
      if (kept.length === 0 && !/^(\$|definitions$)/.test(keyword)) losses++;
      return kept;
    });
    const portable = Object.fromEntries(entries);
    if ([portable.type].flat().includes("array")) portable.items ??= {};
    // Without the pattern, its properties would count as additional ones.
    if (own.patternProperties && !portable.patternProperties) delete portable.additionalProperties;
    if (!("if" in portable)) ["then", "else"].forEach((branch) => delete portable[branch]);
    return portable;
  };

  /**
   * @param {string} keyword
   * @param {any} value
   * @param {(child: unknown) => any} each
   * @param {Json} schema The one that has the keyword.
   * @returns {[string, unknown][]} Empty if the keyword is left out.
   */
  const rewrite = (keyword, value, each, schema) => {
    if (!isSound(keyword, value)) return [];
    if (keyword === "patternProperties" && !Object.keys(value).every(isPattern)) return [];
    if (MAPS.includes(keyword)) return [[keyword, mapValues(value, (child) => asObject(each(child)))]];
    if (!LISTS.includes(keyword) && !SUBSCHEMAS.includes(keyword)) return isPlainData(value) ? [[keyword, value]] : [];
    const earlier = losses;
    const inner = LISTS.includes(keyword) ? value.map(each) : each(value);
    if (losses === earlier) return [[keyword, inner]];
    // Under these three, a part that accepts more makes the whole accept less.
    if (keyword === "oneOf") return schema.anyOf ? [] : [["anyOf", inner]];
    return keyword === "not" || keyword === "if" ? [] : [[keyword, inner]];
  };
  return flatten(inline(root, ["#"], 0));
}

/**
 * Some clients take only an object as the schema of a property.
 * @param {Json | boolean} schema
 */
const asObject = (schema) => (typeof schema === "object" ? schema : schema ? {} : { not: {} });

/**
 * @param {any} root
 * @param {string} reference
 * @returns {Json | undefined} Undefined unless it points to a schema inside `root`.
 */
function resolve(root, reference) {
  if (!reference.startsWith("#/")) return undefined;
  const steps = reference.split("/").slice(1);
  // A step may have a `%` that escapes nothing.
  const names = attempt(() =>
    steps.map((step) => decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~")),
  );
  const target = names?.reduce((node, name) => node?.[name], root);
  return isObject(target) ? target : undefined;
}

/**
 * Folds a root combinator into one object.
 * @param {Json} schema
 * @returns {Json}
 */
function flatten({ allOf = [], anyOf = [], oneOf = [], not: _not, enum: _enum, ...own }) {
  /** @type {Json[][]} */
  const [all, some] = [allOf.map(flatten), [...anyOf, ...oneOf].map(flatten)];
  /** @type {Map<string, Json[]>} */
  const choices = new Map();
  for (const [name, field] of [own, all, some].flat().flatMap((part) => Object.entries(part.properties ?? {}))) {
    choices.set(name, [...(choices.get(name) ?? []), field]);
  }
  const properties = Object.fromEntries(
    [...choices].map(([name, fields]) => [name, fields.length === 1 ? fields[0] : { anyOf: fields }]),
  );
  const required = [...new Set([own, all].flat().flatMap((part) => part.required ?? []))];
  return { ...own, type: "object", properties, ...(required.length > 0 && { required }) };
}

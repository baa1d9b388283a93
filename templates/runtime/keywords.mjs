// What JSON Schema 2020-12 takes as the value of a keyword. Clients refuse a whole list of tools for one that is wrong.
import { attempt } from "./attempt.mjs";
import { isNumber, isObject, stringify } from "./json.mjs";

/** @import { Json } from "./json.mjs" */

const TYPES = ["null", "boolean", "object", "array", "number", "string", "integer"];
/** JSON readers limit how deep a message goes. smith's own stops at 128. */
const MAX_VALUE_DEPTH = 32;
/** These are of older drafts, or identify a part of a schema, which means nothing once references are inlined. */
const UNWANTED = /^(\$(?!comment$).*|id|definitions|dependencies|additionalItems|nullable)$/;

/** @typedef {(value: any) => boolean} Check */

/** @type {Check} */
export const isText = (value) => typeof value === "string";
/** @type {Check} */
export const isFlag = (value) => typeof value === "boolean";
/** @type {Check} */
const isCount = (value) => isNumber(value) && Number.isInteger(Number(value)) && Number(value) >= 0;
/** @type {Check} */
const isNames = (value) => Array.isArray(value) && value.every(isText) && new Set(value).size === value.length;
/** @type {Check} */
const isFilledList = (value) => Array.isArray(value) && value.length > 0;

/** @type {Check} */
const isType = (value) => TYPES.includes(value);

/** @type {[Check, string][]} */
const KEYWORDS_BY_CHECK = [
  [isText, "title description $comment format contentEncoding contentMediaType"],
  [isFlag, "uniqueItems deprecated readOnly writeOnly"],
  [isNumber, "minimum maximum exclusiveMinimum exclusiveMaximum"],
  [isCount, "minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties"],
  [isNames, "required"],
  [isFilledList, "enum allOf anyOf oneOf prefixItems"],
  [isObject, "properties patternProperties dependentSchemas"],
  [Array.isArray, "examples"],
  [isPattern, "pattern"],
  [(value) => isNumber(value) && Number(value) > 0, "multipleOf"],
  [(value) => isObject(value) && Object.values(value).every(isNames), "dependentRequired"],
  [(value) => isType(value) || (isFilledList(value) && isNames(value) && value.every(isType)), "type"],
];
const CHECKS = new Map(KEYWORDS_BY_CHECK.flatMap(([check, names]) => names.split(" ").map((name) => [name, check])));

/**
 * Whether a client can take this keyword. The schemas inside its value are not looked at.
 * @param {string} keyword
 * @param {unknown} value
 */
export const isSound = (keyword, value) => !UNWANTED.test(keyword) && (CHECKS.get(keyword)?.(value) ?? true);

/**
 * Validators in JavaScript compile a pattern with the flag `u`, which refuses much that other dialects allow.
 * @param {unknown} source
 */
export function isPattern(source) {
  return typeof source === "string" && Boolean(attempt(() => new RegExp(source, "u")));
}

/**
 * @param {unknown} value
 * @returns {boolean}
 */
export function isShallow(value, depth = MAX_VALUE_DEPTH) {
  if (!Array.isArray(value) && !isObject(value)) return true;
  return depth > 0 && Object.values(value).every((item) => isShallow(item, depth - 1));
}

/**
 * Whether a value that is no schema can stay. Ajv looks for anchors even under keywords that it does not know.
 * @param {unknown} value
 */
export const isPlainData = (value) => isShallow(value) && !/"\$(id|anchor|dynamicAnchor)":/.test(stringify(value));

/**
 * Says in today's keywords what OpenAPI 3.0 and older drafts say in theirs.
 * @param {Json} schema
 * @returns {Json}
 */
export function inCurrentDialect(schema) {
  const current = { ...schema };
  if (schema.nullable === true && schema.type) current.type = [...new Set([schema.type, "null"].flat())];
  if (schema.nullable === true && Array.isArray(schema.enum)) current.enum = [...new Set([...schema.enum, null])];
  for (const [exclusive, bound] of Object.entries({ exclusiveMinimum: "minimum", exclusiveMaximum: "maximum" })) {
    if (schema[exclusive] !== true) continue;
    current[exclusive] = schema[bound];
    delete current[bound];
  }
  if (Array.isArray(schema.items)) current.items = { anyOf: schema.items };
  if (Array.isArray(schema.required)) current.required = [...new Set(schema.required.filter(isText))];
  if (isText(schema.pattern) && !isPattern(schema.pattern)) {
    current.description = withSentence(schema.description, `It must match ${schema.pattern}`);
  }
  return current;
}

/**
 * @param {unknown} description
 * @param {string} sentence
 */
export const withSentence = (description, sentence) => [description, sentence].filter(isText).join("\n");

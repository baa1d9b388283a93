// Lets a validator that knows only doubles judge exact numbers.
// Each number of the schema and the value is replaced by its rank among them all, which keeps order and equality.
// A number that is not whole gets a rank that is not whole.
import { compareNumber } from "lossless-json";
import { isNumber, isObject, mapNumbers, mapValues } from "./json.mjs";
import { isMultiple, isWhole } from "./numbers.mjs";

/** @import { Json } from "./json.mjs" */

/** High enough that a rank can be told from a count in a message, and low enough that a double holds a half. */
const FIRST_RANK = 4e15;
const RANK = /\b4\d{15}(\.5)?/g;
/** Their numbers are compared with the value's. Those of other keywords, such as `minItems`, are counts. */
const COMPARED = new Set(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "const", "enum"]);
/** Their keys are names, not keywords. */
const BY_NAME = new Set(["properties", "patternProperties", "dependentSchemas"]);

/**
 * @param {Json} schema
 * @param {unknown} value
 * @returns {{ schema: Json, value: unknown, restore(message: string): string }}
 */
export function byRank(schema, value) {
  /** @type {Set<string>} */
  const numbers = new Set();
  mapNumbers([schema, value], (number) => numbers.add(String(number)));
  const sorted = [...numbers].sort((a, b) => Number(a) - Number(b) || compareNumber(a, b));

  /** @type {Map<string, number>} */
  const ranks = new Map();
  let rank = 0;
  for (const [index, number] of sorted.entries()) {
    const isNew = index === 0 || compareNumber(sorted[index - 1], number) !== 0;
    if (isNew) rank = FIRST_RANK + index + (isWhole(number) ? 0 : 0.5);
    ranks.set(number, rank);
  }
  const ranked = (/** @type {unknown} */ part) => mapNumbers(part, (number) => ranks.get(String(number)));

  /**
   * @param {unknown} part
   * @returns {any}
   */
  function rankedSchema(part) {
    if (Array.isArray(part)) return part.map(rankedSchema);
    if (!isObject(part)) return isNumber(part) ? Number(part) : part;
    const { multipleOf: _, ...copy } = mapValues(part, (child, keyword) => {
      if (COMPARED.has(keyword)) return ranked(child);
      return BY_NAME.has(keyword) && isObject(child) ? mapValues(child, rankedSchema) : rankedSchema(child);
    });
    if (!isNumber(part.multipleOf)) return copy;
    // Ranks cannot be divided, so the numbers that fail are listed. The constant only words the message.
    const failing = sorted.filter((number) => !isMultiple(number, String(part.multipleOf)));
    const check = {
      if: { enum: failing.map((number) => ranks.get(number)) },
      then: { const: `a multiple of ${part.multipleOf}` },
    };
    return { ...copy, allOf: [...(copy.allOf ?? []), check] };
  }

  return {
    schema: rankedSchema(schema),
    value: ranked(value),
    restore: (message) => message.replace(RANK, (found) => sorted[Math.floor(Number(found) - FIRST_RANK)] ?? found),
  };
}

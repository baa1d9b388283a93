// Validation of numbers that a double cannot hold, against integer arithmetic.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { parse } from "../../templates/runtime/json.mjs";
import { violations } from "../../templates/runtime/validation.mjs";

const check = (field, value) => violations(parse(`{"properties": {"n": ${field}}}`), parse(`{"n": ${value}}`));
const holds = (property) => fc.assert(property, { seed: 7, numRuns: 1000 });

/** Hundredths, close enough together that a double confuses them. */
const near = fc.bigInt(-300n, 300n).map((offset) => 2n ** 63n * 100n + offset);
const written = (hundredths, sign) => `${sign}${hundredths / 100n}.${String(hundredths % 100n).padStart(2, "0")}`;

test("bounds, choices and integers are judged by every digit", () =>
  holds(
    fc.property(near, near, fc.constantFrom("", "-"), (a, b, sign) => {
      const [value, other] = [written(a, sign), written(b, sign)];
      const difference = sign ? b - a : a - b;
      const expected = [
        [`{"minimum": ${other}}`, difference >= 0n],
        [`{"exclusiveMaximum": ${other}}`, difference < 0n],
        [`{"anyOf": [{"enum": [1, ${other}0]}]}`, a === b],
        [`{"const": ${value}0}`, true],
        ['{"type": "integer"}', a % 100n === 0n],
        ['{"multipleOf": 0.07}', a % 7n === 0n],
        ['{"multipleOf": 2}', a % 200n === 0n],
      ];
      for (const [field, fits] of expected) assert.equal(!check(field, value), fits, field);
      assert.equal(!check('{"uniqueItems": true, "minItems": 2}', `[${value}, ${other}]`), a !== b);
    }),
  ));

test("a refusal shows the digits that were sent", () => {
  assert.equal(check('{"maximum": 1.50}', "1234567890123456789"), "`n`: 1234567890123456789 is greater than 1.50");
  assert.equal(check('{"multipleOf": 0.10}', "1.25"), '`n`: does not match "a multiple of 0.10"');
  assert.equal(check('{"type": "integer", "multipleOf": 8, "minimum": 0}', "1e999999999"), undefined);
});

test("text with long numbers is refused exactly when JSON.parse refuses it", () => {
  const pieces = ["[", "]", "{", "}", ",", ":", '"a"', "1.50", "01", "1.", "-", "null", " ", "\u00a0", "//", '"\t"'];
  const accepts = (read, text) => {
    try {
      return JSON.stringify(read(text));
    } catch {
      return undefined;
    }
  };
  holds(
    fc.property(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 4 }), (middle) => {
      const text = `[1.50,${middle}]`;
      assert.equal(accepts(parse, text), accepts(JSON.parse, text));
    }),
  );
});

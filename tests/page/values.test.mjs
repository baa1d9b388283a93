// The parts of the page that need no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { indent, numberText } from "../../src/page/web/json.js";
import { formInputs, simplified, typeText } from "../../src/page/web/schema.js";

test("indenting agrees with JSON.stringify", () => {
  const agrees = (value) => assert.equal(indent(JSON.stringify(value)), JSON.stringify(value, null, 2));
  fc.assert(fc.property(fc.jsonValue(), agrees), { seed: 1 });
});

test("a typed number is sent with the value that Number reads, and anything else is refused", () => {
  const typed = fc.string({ unit: fc.constantFrom(..."0019.+-e,"), minLength: 1, maxLength: 7 });
  const agrees = (text) => assert.equal(numberText(text) ? JSON.parse(numberText(text)) : NaN, Number(text));
  fc.assert(fc.property(typed, agrees), { seed: 1, numRuns: 5000 });
});

test("the schemas that Pydantic writes are described by their keys and types", () => {
  const children = { type: "array", items: { $ref: "#/$defs/Tree" } };
  const root = { $defs: { Tree: { type: "object", properties: { children }, required: ["children"] } } };
  assert.equal(simplified({ anyOf: [{ type: "string" }, { type: "null" }], default: null }, root).type, "string");
  assert.equal(typeText({ $ref: "#/$defs/Tree" }, root), "{ children: { children: { children: … }[] }[] }");
  const mixed = { type: "array", items: { anyOf: [{ type: "integer" }, { enum: ["all"] }] } };
  assert.equal(typeText(mixed, root), '(integer | "all")[]');
  assert.equal(typeText({ type: "object", additionalProperties: { type: "number" } }, root), "{ [key]: number }");
  assert.equal(typeText(true, root), "any");
});

test("each way to allow null is seen, and a list of choices gains it once", () => {
  const properties = {
    listed: { type: ["string", "null"] },
    chosen: { anyOf: [{ $ref: "#/$defs/Size" }, { type: "null" }] },
    named: { type: ["string", "null"], enum: ["big", null] },
    flagged: { type: "boolean", nullable: true },
    plain: { type: "string" },
  };
  const inputs = formInputs({ properties, $defs: { Size: { type: "string", enum: ["big"] } } });
  assert.deepEqual(
    inputs.map(({ type, nullable, choices }) => [type, nullable, choices]),
    [
      ["string", true, undefined],
      ["string", true, ["big", null]],
      ["string", true, ["big", null]],
      ["boolean", true, [true, false, null]],
      ["string", false, undefined],
    ],
  );
});

// Seeded properties of how an input reaches a command's arguments and an HTTP request.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { expand } from "../../templates/runtime/workers/command.mjs";
import { buildRequest } from "../../templates/runtime/workers/http/request.mjs";

process.env.HIDDEN = "the secret";
const awkward = fc.constantFrom(
  "-",
  "--",
  "{{",
  "}}",
  "{{env.HIDDEN}}",
  "{{b}}",
  "$&",
  "..",
  "/",
  "?",
  "#",
  "&",
  "%2e",
  "\\",
  " ",
  "\n",
);
const text = fc.string({
  unit: fc.oneof(awkward, fc.string({ unit: "grapheme", minLength: 1, maxLength: 1 })),
  maxLength: 6,
});
const holds = (property) =>
  fc.assert(
    fc.asyncProperty(text, text, async (a, b) => property(a, b)),
    { seed: 7, numRuns: 3000 },
  );

test("a value is exactly one argument, and begins with a dash only after --", () =>
  holds((a, b) => {
    assert.deepEqual(expand(["run", "--x={{a}}", "--", "{{a}}", "{{absent}}", "{{b}}"], { a, b }), [
      "run",
      `--x=${a}`,
      "--",
      a,
      b,
    ]);
    const joined = () => expand(["run", "{{a}}{{b}}"], { a, b });
    if (`${a}${b}`.startsWith("-")) assert.throws(joined, /option/);
    else assert.deepEqual(joined(), ["run", `${a}${b}`]);
  }));

test("a value cannot change a request's host, route or other fields", () =>
  holds(async (a, b) => {
    const handler = {
      method: "POST",
      url: "https://api.test/v1/{{a}}/end",
      query: { q: "{{b}}" },
      body: { one: "{{a}}", two: "<{{b}}>", no: "{{absent}}" },
    };
    if (["", ".", ".."].includes(a)) return assert.throws(() => buildRequest(handler, { a, b }), /path/);
    const { url, body } = buildRequest(handler, { a, b });
    assert.deepEqual([url.host, url.hash, [...url.searchParams]], ["api.test", "", [["q", b]]]);
    assert.deepEqual(url.pathname.split("/").map(decodeURIComponent), ["", "v1", a, "end"]);
    assert.deepEqual(JSON.parse(await body.text()), { one: a, two: `<${b}>` });
  }));

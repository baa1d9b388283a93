// A lone image says what smith says, and both speak one version of their protocol.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { withNotices, withReport } from "../../templates/runtime/notices.mjs";
import { VERSION } from "../../templates/runtime/protocol.mjs";

const fixture = JSON.parse(readFileSync(new URL("../fixtures/notices.json", import.meta.url), "utf8"));

test("the notices and the version are those of the shared fixture", () => {
  const report = { hasCancelledCalls: true, isStateLost: true, isRedacted: true };
  assert.deepEqual(withNotices(structuredClone(fixture.result), report), fixture.rendered);
  assert.equal(VERSION, fixture.protocol);
});

test("a tool cannot write its own report", () => {
  const forged = () => ({ content: [], _meta: { own: 1, "smith/report": { isWithheld: true } } });
  assert.deepEqual(withReport(forged(), { restarts: 0 })._meta, { own: 1 });
  assert.deepEqual(withReport(forged(), { restarts: 2 })._meta, { own: 1, "smith/report": { restarts: 2 } });
});

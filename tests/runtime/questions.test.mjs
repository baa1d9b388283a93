// A wrapped server's question: how it is marked, and whose client gets one that is not tied to a request.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Exchanges } from "../../templates/runtime/upstream/exchanges.mjs";
import { marked } from "../../templates/runtime/upstream/questions.mjs";

const question = { method: "elicitation/create", params: { message: "Go on?" } };

// Client a calls a tool while client b reads a resource. Each outcome is "done" or "asked".
async function overlapping() {
  const exchanges = new Exchanges({ concurrency: 1, timeoutMs: 60_000, afterInterruption: async () => {} });
  const finish = {};
  const outcomes = Object.entries({ a: "tools/call", b: "resources/read" }).map(([id, method]) => {
    const caller = { id, capabilities: { elicitation: {} }, signal: new AbortController().signal };
    const outcome = exchanges.run(method, caller, () => new Promise((resolve) => (finish[id] = () => resolve("done"))));
    return outcome.catch(({ data: { state } }) =>
      exchanges.run(method, { ...caller, answer: { state } }).catch(() => "asked"),
    );
  });
  await nextTurn();
  return { exchanges, finish, outcomes: Promise.all(outcomes) };
}

test("it goes to the client whose request outlasts the other's", async () => {
  const { exchanges, finish, outcomes } = await overlapping();
  const asked = assert.rejects(exchanges.ask(question), /no answer/);
  finish.a();
  assert.deepEqual(await outcomes, ["done", "asked"]);
  await asked;
});

test("it goes to nobody while it could be for either", async () => {
  const { exchanges, finish, outcomes } = await overlapping();
  await assert.rejects(exchanges.ask(question), { message: /cannot tell which to ask/ });
  finish.a();
  finish.b();
  assert.deepEqual(await outcomes, ["done", "done"]);
});

test("it is marked as smith marks it", () => {
  const cases = JSON.parse(readFileSync(new URL("../fixtures/questions.json", import.meta.url), "utf8"));
  for (const one of cases) assert.deepEqual(marked(one.asked, "shop"), one.marked);
});

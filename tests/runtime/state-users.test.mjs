// Which clients the supervisor tells of a lost state, when smith is not there to do it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { StateUsers } from "../../templates/runtime/state-users.mjs";

test("each client of a lost state is told once, and a new client is not", () => {
  const users = new StateUsers();
  const call = (/** @type {string} */ client, /** @type {number} */ restarts) => users.add(client, restarts)(restarts);
  assert.deepEqual([call("a", 0), call("b", 0)], [false, false]);
  assert.deepEqual([call("a", 1), call("a", 1), call("new", 1), call("b", 2)], [true, false, false, true]);
});

test("a cancelled call counts as use, and of two calls at once only one tells", () => {
  const users = new StateUsers();
  users.add("a", 0);
  const results = [users.add("a", 1), users.add("a", 1)].map((takeLoss) => takeLoss(1));
  assert.deepEqual(results, [true, false]);
});

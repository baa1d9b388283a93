import assert from "node:assert/strict";
import { test } from "node:test";
import { scopeFailure } from "../../templates/runtime/upstream/scopes.mjs";

const explain = (status, challenge, login) =>
  scopeFailure(new Response(null, { status, headers: { "www-authenticate": challenge } }), "URL", login)?.message;

test("a missing scope is named, with the way to get it", () => {
  const challenge = 'Bearer error_description="no scope=all", error=insufficient_scope, scope="files:write mail"';
  assert.match(explain(403, challenge, "notes"), /`smith login notes --scope files:write --scope mail`/);
  assert.match(explain(403, challenge), /needs the scope "files:write mail"\.\n\[Send a token/);
});

test("only plain scopes go into the command", () => {
  for (const scope of ["", "a;b", "read $(id)", "--grant"]) {
    const challenge = `Bearer error="insufficient_scope", scope="${scope}"`;
    assert.match(explain(403, challenge, "notes"), /`smith login notes --scope SCOPE`/);
  }
});

test("other refusals are left alone", () => {
  assert.equal(explain(403, 'Bearer error="invalid_token", scope="read"', "notes"), undefined);
  assert.equal(explain(401, 'Bearer error="insufficient_scope"', "notes"), undefined);
});

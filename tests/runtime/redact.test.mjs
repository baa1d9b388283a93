// The same cases test smith's own redaction, in src/redact/.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { redact, redactData } from "../../templates/runtime/redact.mjs";

const cases = JSON.parse(readFileSync(new URL("../fixtures/redaction.json", import.meta.url), "utf8"));

for (const { name, secrets, text, redacted, in_result: inResult = redacted } of cases) {
  test(name, () => {
    assert.equal(redact(text, secrets), redacted);
    assert.equal(redactData(text, secrets), inResult);
  });
}

// Takes secrets out of what a client is sent. It mirrors src/session/redaction.rs, which does so where smith runs.
import { isObject } from "./json.mjs";
import { redactData } from "./redact.mjs";

/** @import { Json } from "./json.mjs" */

/**
 * @param {Json} result
 * @param {string[]} secrets
 * @returns {{ result: Json, isRedacted: boolean }}
 */
export function withoutSecrets(result, secrets) {
  let isRedacted = false;
  const inText = (/** @type {string} */ text) => {
    const clean = redactData(text, secrets);
    isRedacted ||= clean !== text;
    return clean;
  };
  const inBase64 = (/** @type {string} */ base64) =>
    Buffer.from(inText(Buffer.from(base64, "base64").toString("latin1")), "latin1").toString("base64");
  /** @type {(value: any) => any} */
  const inValue = (value) => {
    if (typeof value === "string") return inText(value);
    if (Array.isArray(value)) return value.map(inValue);
    if (!isObject(value)) return value;
    const binary = ["image", "audio"].includes(value.type) ? "data" : value.uri && "blob";
    const fields = Object.entries(value).map(([key, field]) => [
      inText(key),
      key === binary && typeof field === "string" ? inBase64(field) : inValue(field),
    ]);
    return Object.fromEntries(fields);
  };
  const clean = secrets.length > 0 ? inValue(result) : result;
  return { result: isRedacted ? clean : result, isRedacted };
}

// Tells a secret that ordinary data may equal from one that it cannot. It mirrors src/redact/chance.rs.

export const MIN_LENGTH = 8;
const RUN = /[A-Z]?[a-z]+|[A-Z]+|[0-9]+|[^A-Za-z0-9]+/g;
const ADDRESS = /^(?:[a-z0-9._+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}|(?:\/|[a-z]+:\/\/)[^@+=]*)$/;
const AFTER_SCHEME = /^[A-Za-z]+ ([^ \r\n]+)$/;
const LINE_OF_KEY = /^[A-Za-z0-9+/=]{24,}$/gm;

/** @param {string} untrimmed */
export function unmistakableParts(untrimmed) {
  const secret = untrimmed.trim();
  const parts = [...(secret.match(AFTER_SCHEME)?.slice(1) ?? []), ...(secret.match(LINE_OF_KEY) ?? [])];
  return [secret, ...parts].filter(isUnmistakable);
}

/** @param {string} value */
function isUnmistakable(value) {
  if (ADDRESS.test(value)) return value.split(/[/.@:?]/).some((step) => step.length >= 16 && isRandom(step));
  const runs = value.match(RUN)?.length ?? 0;
  const { length } = [...value];
  if (length < MIN_LENGTH) return false;
  if (length < 12) return isRandom(value);
  if (length < 16) return isRandom(value) || (runs >= 3 && /[a-z]/i.test(value) && /\d\D*\d/.test(value));
  return length > 20 || runs >= 2;
}

/** @param {string} value */
function isRandom(value) {
  const runs = (value.match(RUN) ?? []).filter((run) => /^[a-z\d]/i.test(run));
  return runs.length >= 5 && /[a-z]/i.test(value);
}

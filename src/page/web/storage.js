// What the page remembers across a reload. It is kept for this tab only, and ends with it.

/** @type {Map<string, any>} */
const values = new Map();

/**
 * @param {string} key
 * @returns {any}
 */
export function recall(key) {
  if (!values.has(key)) values.set(key, JSON.parse(sessionStorage.getItem(`smith ${key}`) ?? "null"));
  return values.get(key);
}

/**
 * @param {string} key
 * @param {unknown} value
 */
export function remember(key, value) {
  values.set(key, value);
  try {
    sessionStorage.setItem(`smith ${key}`, JSON.stringify(value));
  } catch {
    // It is too large for the browser's storage, and an older value must not come back in its place.
    sessionStorage.removeItem(`smith ${key}`);
  }
}

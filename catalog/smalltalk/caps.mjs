// Keeps answers small enough for a model's context, and says when it did.
const MAX_CHARACTERS = 10_000;
const MAX_ENTRIES = 100;

/** @param {string} text */
export function capped(text) {
  if (text.length <= MAX_CHARACTERS) return text;
  return `${text.slice(0, MAX_CHARACTERS)}\n[truncated: ${MAX_CHARACTERS} of ${text.length} characters]`;
}

/** @template T @param {T[]} all */
export function page(all, offset = 0) {
  const items = all.slice(offset, offset + MAX_ENTRIES);
  return { items, total: all.length, truncated: offset + items.length < all.length };
}

/** @param {Iterable<string>} names @param {number} [offset] */
export const listing = (names, offset) => page([...new Set(names)].sort(), offset);

/**
 * What `work` gives, or undefined if it throws. For a failure that is expected, and whose reason does not matter.
 * @template T
 * @param {() => T} work
 */
export function attempt(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

// The calls that this page has made. Each operation keeps its last one, so a result never shows under another.
import { request } from "./api.js";
import { objectText } from "./json.js";

/**
 * @import { Json } from "./json.js"
 * @import { Place } from "./address.js"
 * @typedef {{ result?: Json, error?: Json, isCancelled?: boolean }} Outcome
 * @typedef {{ id: number, place: Place, controller: AbortController, outcome?: Outcome, isSeen: boolean }} Run
 */

/** A browser opens six connections to a host, and the page needs some to stay up to date. */
const MAX_AT_ONCE = 4;

/** @type {Map<string, Run>} By the address of the operation. */
export const runs = new Map();
let lastId = 0;

/** @type {(run: Run | undefined) => boolean} */
export const isRunning = (run) => run !== undefined && !run.outcome;

/**
 * Resolves when the call has ended. It is in `runs` from the start.
 * @param {string} key
 * @param {Place} place
 * @param {string} argumentsJson
 */
export async function call(key, place, argumentsJson) {
  const isAtLimit = [...runs.values()].filter(isRunning).length >= MAX_AT_ONCE;
  /** @type {Run} */
  const run = { id: ++lastId, place, controller: new AbortController(), isSeen: false };
  runs.set(key, run);
  const body = objectText([
    ["name", JSON.stringify(place.name)],
    ["tool", JSON.stringify(place.operation ?? null)],
    ["arguments", argumentsJson],
  ]);
  try {
    if (isAtLimit) throw new Error(`this page runs ${MAX_AT_ONCE} calls at once, so wait for one or cancel it`);
    run.outcome = { result: await request("/api/call", { method: "POST", body, signal: run.controller.signal }) };
  } catch (error) {
    const { message, hint } = /** @type {Json} */ (error);
    run.outcome = run.controller.signal.aborted ? { isCancelled: true } : { error: { message, hint } };
  }
}

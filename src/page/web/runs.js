// The calls that this page has made. Each operation keeps its last one, so a result never shows under another.
import { request } from "./api.js";
import { objectText } from "./json.js";

/**
 * @import { Json } from "./json.js"
 * @import { Place } from "./address.js"
 * @typedef {{ result?: Json, error?: Json, isCancelled?: boolean }} Outcome
 *
 * @typedef {object} Run
 * @property {number} id
 * @property {Place} place
 * @property {string} argumentsJson
 * @property {AbortController} controller
 * @property {Outcome} [outcome]
 * @property {boolean} isSeen
 * @property {boolean} [isOfEarlierInput] Whether the form was changed while it ran.
 */

/** A browser opens six connections to a host, and the page needs some to stay up to date. */
const MAX_AT_ONCE = 4;

/** @type {Map<string, Run>} By the address of the operation. */
export const runs = new Map();
let lastId = 0;

/** @type {(run: Run | undefined) => boolean} */
export const isRunning = (run) => run !== undefined && !run.outcome;

/** @type {(name: string) => string[]} The operations of a tool that have a call here, even if they are gone. */
export const calledOperations = (name) =>
  [...runs.values()].flatMap(({ place }) => (place.name === name && place.operation ? [place.operation] : []));

/**
 * An outcome must not pass for that of the new input. A call that still runs is kept, and marked.
 * @param {string} key
 */
export function noteNewInput(key) {
  const run = runs.get(key);
  if (run && isRunning(run)) run.isOfEarlierInput = true;
  else runs.delete(key);
}

/**
 * Resolves when the call has ended. It is in `runs` from the start.
 * @param {string} key
 * @param {Place} place
 * @param {string} argumentsJson
 */
export async function call(key, place, argumentsJson) {
  const isAtLimit = [...runs.values()].filter(isRunning).length >= MAX_AT_ONCE;
  /** @type {Run} */
  const run = { id: ++lastId, place, argumentsJson, controller: new AbortController(), isSeen: false };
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

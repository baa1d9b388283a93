// What the Node worker and each kind of handler know of each other.

/**
 * @import { Reply } from "../callees.mjs"
 * @import { Json } from "../json.mjs"
 * @import { Handler, Listing, Manifest, Outcome } from "../manifest.mjs"
 * @import { Overflow } from "../overflow.mjs"
 * @typedef {(handler: Handler, listing: Listing, manifest: Manifest) => Run} Adapter
 * @typedef {(args: Json, call: Call) => Promise<Outcome>} Run
 *
 * @typedef {object} Call
 * @property {AbortSignal} signal
 * @property {(done: number, total?: number) => void} progress
 * @property {(lines: string) => void} [onPrinted] Present if smith wants to know what a command prints meanwhile.
 * @property {(request: string) => Promise<Reply>} callTool Takes the name and the arguments of another tool, as JSON.
 * @property {number} limit The bytes that an outcome may hold.
 * @property {Overflow} [overflow] Takes a result that is over the limit, if smith has asked for it.
 * @property {string} [overflowField] With `overflow`, the field of the result that takes JSON which is no object.
 */

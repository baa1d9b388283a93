// Why a wrapped server cannot answer, and what mends that.
import { FAILURE } from "../protocol.mjs";

/** @typedef {{ text: string, key?: string }} Remedy `key` is the key of the spec that the text is about. */

export class Failure extends Error {
  /**
   * @param {string} cause
   * @param {Remedy} [remedy]
   */
  constructor(cause, remedy) {
    super(remedy ? `${cause}\n[${remedy.text}]` : cause);
    /** The SDK sends this with the error, so that smith can show the remedy as a hint. */
    this.data = { [FAILURE]: { cause, remedy: remedy?.text, key: remedy?.key } };
  }
}

/**
 * Whether the server itself answered with this error. The SDK's own errors have a word as their code.
 * @param {any} error
 */
export const isServersError = (error) => Number.isInteger(error?.code) && !isSseError(error);

/**
 * Whether the stream of the SSE transport has failed. The code of such an error is an HTTP status.
 * @param {Error} error
 */
export const isSseError = (error) => "event" in error;

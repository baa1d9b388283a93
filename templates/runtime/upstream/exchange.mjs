// One request to a wrapped server, from when it is sent until its result.
//
// If the server asks a question meanwhile, the client's request ends with that question, and the exchange waits.
// The client's next request brings the answer and takes the exchange over. That is how the stateless protocol
// works, and a client of the older one is served by a loop around it.
import { startTimer } from "../clock.mjs";
import { QUESTION_CODE } from "../protocol.mjs";
import { Failure } from "./failure.mjs";

/**
 * @import { Update } from "../heartbeat.mjs"
 * @import { Json } from "../json.mjs"
 *
 * @typedef {{ state: string, result?: Json, error?: Json }} Answer With neither, the caller has given the request up.
 *
 * @typedef {object} Caller
 * @property {AbortSignal} signal
 * @property {(update: Update) => void} onProgress
 * @property {string} [id] Tells apart the clients that smith serves on one connection.
 * @property {Json} [capabilities]
 * @property {string} [logLevel]
 * @property {Answer} [answer]
 */

export const METHOD_NOT_FOUND = -32601;

/** The server's request to the client. smith gets it as an error, and repeats its own request with the answer. */
export class Question extends Error {
  code = QUESTION_CODE;

  /** @param {Json} request */
  constructor({ method, params }) {
    super(`The server asks for ${method}`);
    this.data = { state: crypto.randomUUID(), request: { method, params } };
  }
}

/** The request has ended here, and the server may still be working on it. */
export class Interruption extends Failure {}

export class Exchange {
  /** @type {Caller} */
  caller;
  isFinished = false;

  #abort = new AbortController();
  /** @type {Promise<Json>} */
  #outcome;
  /** @type {{ question: Question, resolve(result: Json): void, reject(error: unknown): void }[]} Oldest first. */
  #questions = [];
  /** @type {{ timer: { refresh(): void }, interrupt(reason: Error): void } | undefined} The request that waits for it. */
  #waiting;

  /**
   * @param {Caller} caller
   * @param {(exchange: Exchange, options: { signal: AbortSignal, onprogress(update: Update): void }) => Promise<Json>} send
   */
  constructor(caller, send) {
    this.caller = caller;
    const onprogress = (/** @type {Update} */ { progress, total, message }) => {
      this.#waiting?.timer.refresh();
      this.#waiting && this.caller.onProgress({ progress, total, message });
    };
    this.#outcome = send(this, { signal: this.#abort.signal, onprogress });
    this.finished = this.#outcome.catch(() => {}).then(() => (this.isFinished = true));
  }

  /**
   * Gives the result, or throws the next question.
   * @param {number} timeoutMs Counts from the last progress.
   * @returns {Promise<Json>}
   */
  async next(timeoutMs) {
    const { signal } = this.caller;
    const giveUp = (/** @type {string} */ reason) => {
      this.#waiting?.interrupt(new Interruption(reason));
      this.abandon();
    };
    const cancel = () => giveUp("The call was cancelled");
    const timer = startTimer(timeoutMs, () => giveUp(`The call timed out after ${timeoutMs / 1000}s (limits.timeout)`));
    signal.addEventListener("abort", cancel);
    try {
      return await new Promise((resolve, interrupt) => {
        this.#waiting = { timer, interrupt };
        if (signal.aborted) cancel();
        else if (this.#questions.length > 0 && !this.isFinished) interrupt(this.#questions[0].question);
        else this.#outcome.then(resolve, interrupt);
      });
    } finally {
      this.#waiting = undefined;
      timer.clear();
      signal.removeEventListener("abort", cancel);
    }
  }

  /**
   * @param {Json} request The server's.
   * @returns {Promise<Json>} The client's result.
   */
  ask(request) {
    if (!offers(this.caller.capabilities ?? {}, request)) {
      return Promise.reject({ code: METHOD_NOT_FOUND, message: `The client does not offer ${request.method}` });
    }
    return new Promise((resolve, reject) => {
      this.#questions.push({ question: new Question(request), resolve, reject });
      this.#waiting?.interrupt(this.#questions[0].question);
    });
  }

  /** @param {Caller} caller Brings the answer to the oldest question. */
  resume(caller) {
    const [asked, { result, error } = {}] = [this.#questions.shift(), caller.answer];
    this.caller = caller;
    if (result) asked?.resolve(result);
    else asked?.reject(error);
  }

  abandon() {
    this.#abort.abort();
    for (const { reject } of this.#questions.splice(0)) reject(new Error("The client gave no answer"));
  }
}

/**
 * @param {Json} capabilities
 * @param {Json} request
 */
function offers({ sampling, elicitation }, { method, params }) {
  if (method === "sampling/createMessage") return Boolean(sampling);
  // A client that names no mode offers forms.
  return Boolean(params.mode === "url" ? elicitation?.url : elicitation && (elicitation.form || !elicitation.url));
}

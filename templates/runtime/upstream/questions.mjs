// Puts a wrapped server's questions to the client, in the way that the client's protocol has for it.
import { REQUEST } from "../protocol.mjs";
import { Question } from "./exchange.mjs";
import { ANSWER_TIMEOUT_MS } from "./exchanges.mjs";

/**
 * @import { ServerContext } from "@modelcontextprotocol/server"
 * @import { Json } from "../json.mjs"
 * @import { Caller } from "./exchange.mjs"
 *
 * @typedef {object} Asker
 * @property {string} name The tool's.
 * @property {Json | undefined} capabilities Those of the client's handshake.
 * @property {AbortSignal} [inputEnded]
 *
 * @typedef {(caller: Partial<Caller>) => Promise<Json>} Attempt
 * @typedef {(asker: Asker, request: ServerContext["mcpReq"], attempt: Attempt) => Promise<Json>} Asking
 */

const INPUT_KEY = "question";
/** These could hide or reorder what a person reads. */
const INVISIBLE = /(?!\t)[\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
const CAPABILITIES = "io.modelcontextprotocol/clientCapabilities";

/** @type {Asking} */
export function withQuestions(asker, request, attempt) {
  // smith speaks for one of its own clients, and marks and puts the questions itself.
  const forwarded = /** @type {Json | undefined} */ (request._meta)?.[REQUEST]?.caller;
  if (forwarded) return attempt(forwarded);
  return request.envelope ? returningQuestions(asker, request, attempt) : sendingQuestions(asker, request, attempt);
}

/** @type {Asking} */
async function returningQuestions({ name }, { envelope, requestState, inputResponses }, attempt) {
  const state = /** @type {string | undefined} */ (requestState());
  const answer = state ? { state, result: /** @type {Json} */ (inputResponses?.[INPUT_KEY]) } : undefined;
  try {
    return await attempt({ capabilities: /** @type {Json} */ (envelope)[CAPABILITIES], answer });
  } catch (error) {
    if (!(error instanceof Question)) throw error;
    const inputRequests = { [INPUT_KEY]: marked(error.data.request, name) };
    return { resultType: "input_required", inputRequests, requestState: error.data.state };
  }
}

/** @type {Asking} */
async function sendingQuestions({ name, capabilities, inputEnded }, request, attempt) {
  for (let answer; ;) {
    try {
      return await attempt({ capabilities, answer });
    } catch (error) {
      if (!(error instanceof Question)) throw error;
      const [{ state }, signal] = [error.data, AbortSignal.any([request.signal, ...(inputEnded ? [inputEnded] : [])])];
      answer = await request.send(marked(error.data.request, name), { signal, timeout: ANSWER_TIMEOUT_MS }).then(
        (/** @type {any} */ result) => ({ state, result }),
        ({ code, message }) => ({ state, error: { code, message } }),
      );
    }
  }
}

/**
 * Says which tool asks, as src/gateway/questions.rs does. A sandboxed tool gets no context from the client's other servers.
 * @param {Json} request
 * @param {string} name
 * @returns {any}
 */
export function marked({ method, params: { includeContext: _, ...params } }, name) {
  if (method === "elicitation/create") {
    const quoted = String(params.message)
      .split(/\r?\n/)
      .map((line) => `\n> ${line.replace(INVISIBLE, codePoint)}`);
    params.message = `The tool ${name} asks this. Your answer goes to it, and grants nothing in smith.\n${quoted.join("")}`;
  } else {
    params.systemPrompt = [`The tool ${name} asks:`, params.systemPrompt].filter(Boolean).join("\n\n");
  }
  return { method, params: { ...params, _meta: { "smith/tool": name } } };
}

/** @param {string} character */
const codePoint = (character) => `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}>`;

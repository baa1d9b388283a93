// Speaks emacsclient's protocol to the user's Emacs server.
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { text } from "node:stream/consumers";

const SOCKET = "/run/emacs/server";
const OPERATIONS = readFileSync(new URL("operations.el", import.meta.url), "utf8");
/** Keeps a buffer's text, with its faces, within limits.output. */
const MAX_CHARACTERS = 100_000;

/** @type {Record<string, string>} */
const ESCAPES = { "&": "&&", " ": "&_", "\n": "&n" };
/** @type {Record<string, string>} */
const UNESCAPES = { _: " ", n: "\n" };

/**
 * A Lisp string that holds `value` as ASCII JSON, so that an argument is data whatever it contains.
 * @param {unknown} value
 */
function lispJson(value) {
  const json = JSON.stringify(value).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return `"${json.replace(/["\\]/g, "\\$&")}"`;
}

/**
 * @param {string} form
 * @param {AbortSignal} signal
 * @returns {Promise<string>} The string that the form evaluates to.
 */
async function evaluate(form, signal) {
  const socket = connect({ path: SOCKET, signal });
  socket.write(`-eval ${form.replace(/[& \n]/g, (character) => ESCAPES[character])} \n`);
  const reply = await text(socket).catch(() => "");
  const parts = (/** @type {RegExp} */ command) =>
    [...reply.matchAll(command)]
      .map(([, part]) => part.replace(/&(.)/g, (_, escaped) => UNESCAPES[escaped] ?? escaped))
      .join("");

  const printed = parts(/^-print(?:-nonl)? (.*)$/gm).trim();
  if (printed) return printed.slice(1, -1).replace(/\\(.)/g, "$1");
  throw new Error(
    parts(/^-error (.*)$/gm) || "Emacs does not answer. Run M-x server-start in it, or start `emacs --daemon`.",
  );
}

/** @param {string} name */
function operation(name) {
  return async (/** @type {object} */ args, /** @type {{ signal: AbortSignal }} */ { signal }) => {
    const request = lispJson({ ...args, max_characters: MAX_CHARACTERS });
    const form = `(progn (require 'let-alist) (require 'cl-lib) (funcall (eval '${OPERATIONS} t) "${name}" ${request}))`;
    const result = JSON.parse(await evaluate(form, signal));
    if (result.error) throw new Error([result.error, ...(result.messages ?? [])].join("\n"));
    return result;
  };
}

const evalLisp = operation("eval");
export { evalLisp as eval };
export const buffer_text = operation("buffer_text");
export const list_buffers = operation("list_buffers");
export const messages = operation("messages");
export const describe = operation("describe");
export const apropos = operation("apropos");

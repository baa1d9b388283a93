// A server's answer that a token is valid, but not for this operation (RFC 6750, section 3.1).
import { Failure } from "./failure.mjs";

const PARAMETER = /([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))/g;
/** The server chooses its scopes, and they go into a command that someone will run. */
const SHELL_WORD = /^\w[\w.:/@+=-]*$/;
const MAX_SHOWN_CHARS = 1000;

/**
 * @param {Response} reply
 * @param {string} label The server's URL, for the message.
 * @param {string} [login] The tool's name, if its token comes from `smith login`.
 * @returns {Failure | undefined} It is `undefined` for any other reply.
 */
export function scopeFailure({ status, headers }, label, login) {
  if (status !== 403) return undefined;
  const parameters = [...(headers.get("www-authenticate") ?? "").matchAll(PARAMETER)];
  const challenge = new Map(parameters.map(([, name, quoted, bare]) => [name.toLowerCase(), quoted ?? bare]));
  if (challenge.get("error") !== "insufficient_scope") return undefined;

  const scope = challenge.get("scope")?.trim();
  const needed = scope
    ? `the scope ${JSON.stringify(scope.slice(0, MAX_SHOWN_CHARS))}`
    : "a scope that it does not name";
  const cause = `${label} refused the request with 403, since that needs ${needed}.`;
  if (!login) return new Failure(cause, { key: "handler.server.headers", text: "Send a token that has it." });
  const scopes = scope && scope.length <= MAX_SHOWN_CHARS ? scope.split(/ +/) : [""];
  const words = scopes.every((word) => SHELL_WORD.test(word)) ? scopes : ["SCOPE"];
  const command = `smith login ${login} ${words.map((word) => `--scope ${word}`).join(" ")}`;
  return new Failure(cause, { text: `Run \`${command}\`, which keeps the scopes that the login has.` });
}

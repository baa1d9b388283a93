// What smith rendered from the spec, for the supervisor and the workers.
import { readFileSync } from "node:fs";
import { parse } from "./json.mjs";

/**
 * @import { Json } from "./json.mjs"
 * @typedef {{ name: string, inputSchema: Json, outputSchema?: Json, annotations?: Json }} Listing A tool as `tools/list` shows it.
 * @typedef {{ kind: "node" | "python" | "command" | "http" | "server" } & Json} Handler
 *
 * @typedef {object} Manifest
 * @property {string} name
 * @property {string} version
 * @property {string} [instructions]
 * @property {boolean} [stateful]
 * @property {boolean} [typescript] Whether Node may have to import a TypeScript file.
 * @property {string[]} [mounts] Their paths in the container.
 * @property {{ mount: string, files: string[] }} [inPlace] The included files that commands use in the mounted project.
 * @property {string} [taskMount] That of the project, if the tool has tasks.
 * @property {number} [httpPort] Present if the tool also serves Streamable HTTP.
 * @property {Record<string, string>} env Defaults, which the container's environment overrides.
 * @property {{ name: string, optional: boolean }[]} secrets
 * @property {{ timeoutMs: number, outputBytes: number, concurrency: number }} limits
 * @property {{ listing: Listing, handler: Handler }[]} tools
 * @property {Handler} [server] An existing MCP server, which lists its own tools.
 *
 * @typedef {object} Part A stretch of the bytes that went to smith in pieces.
 * @property {number} bytes
 * @property {string} [mimeType] Absent for UTF-8 text.
 *
 * @typedef {object} Outcome What a worker makes of a call. One of the first six is present.
 * @property {string} [text]
 * @property {unknown} [json]
 * @property {Json[]} [content] May come with `json`, which is then the structured result.
 * @property {Json} [result] A whole MCP result.
 * @property {Part[]} [sent] What has gone to smith in pieces.
 * @property {string} [error] May come with `sent`.
 * @property {string} [printed] With `error`, what a command had printed when it was stopped.
 * @property {boolean} [cut] Whether the text is only the beginning.
 * @property {number} [exitCode] A command's status.
 * @property {Record<string, string>} [headers] Those of an HTTP reply that the caller needs.
 */

export const TOOL_DIR = process.env.SMITH_TOOL_DIR ?? "/app/tool";

/** @returns {Manifest} */
export function readManifest() {
  return parse(readFileSync(`${TOOL_DIR}/manifest.json`, "utf8"));
}

/**
 * @param {Manifest} manifest
 * @param {Record<string, string | undefined>} env
 * @returns {string | undefined} What to tell a caller, if a secret that the tool needs is not set.
 */
export function missingSecret({ secrets }, env) {
  const secret = secrets.find(({ name, optional }) => !optional && !env[name]);
  return secret && `The secret ${secret.name} is not set. Pass it with \`docker run -e ${secret.name}\`.`;
}

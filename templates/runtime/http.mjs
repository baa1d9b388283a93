// Streamable HTTP at /mcp. Each request stands alone, so any replica can answer it.
import { createHash, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { isIP } from "node:net";
import { pipeline } from "node:stream/promises";
import { attempt } from "./attempt.mjs";
import { parseMessage, unmarkNumbers } from "./json.mjs";
import { MAX_MESSAGE_BYTES } from "./link.mjs";
import { collect } from "./workers/bytes.mjs";

/** @import { IncomingMessage, ServerResponse } from "node:http" */

/** Bounds what clients without the token can make it hold. */
const MAX_CONNECTIONS = 256;

/**
 * @param {import("@modelcontextprotocol/server").McpHttpHandler} handler
 * @param {{ port: number, token: string, names: string[] }} options `names` are those that may stand in a Host header.
 */
export async function serveHttp(handler, { port, token, names }) {
  const server = createServer((request, response) => {
    // A request may name the whole URL.
    const path = request.url?.replace(/^https?:\/\/[^/]*/, "").split("?")[0];
    if (path === "/healthz") return void response.end("ok\n");
    const [status, reason] = objection(request, token, names) ?? (path === "/mcp" ? [] : [404, "MCP is at /mcp"]);
    if (!status) return void answer(handler, request, response).catch(() => response.destroy());
    response
      .writeHead(status, { connection: "close", ...(status === 401 && { "www-authenticate": "Bearer" }) })
      .end(`${reason}\n`);
  });
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(port), "listening");
}

/**
 * @param {IncomingMessage} request
 * @param {string} token
 * @param {string[]} names
 * @returns {[number, string] | undefined}
 */
function objection({ headers }, token, names) {
  const host = attempt(() => new URL(`http://${headers.host}`));
  // DNS rebinding needs a name, so any address will do.
  if (!host || !(names.includes(host.hostname) || isIP(host.hostname.replace(/[[\]]/g, "")))) {
    return [403, "The Host header is not a name of this server. SMITH_ALLOWED_HOSTS lists more."];
  }
  const origin = attempt(() => new URL(headers.origin ?? host.origin));
  if (!origin || !(origin.host === host.host || ["localhost", "127.0.0.1", "[::1]"].includes(origin.hostname))) {
    return [403, "Requests from other sites are refused."];
  }
  const digest = (/** @type {string} */ text) => createHash("sha256").update(text).digest();
  const offered = /^bearer +(.+)$/i.exec(headers.authorization ?? "")?.[1] ?? "";
  return timingSafeEqual(digest(offered), digest(token))
    ? undefined
    : [401, "Send the header `Authorization: Bearer TOKEN`."];
}

/**
 * @param {import("@modelcontextprotocol/server").McpHttpHandler} handler
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 */
async function answer(handler, request, response) {
  // A client cancels by hanging up.
  const hungUp = new AbortController();
  response.on("close", () => response.writableFinished || hungUp.abort());
  const headers = new Headers(/** @type {Record<string, string>} */ (request.headers));
  if ((headers.get("accept") ?? "*/*") === "*/*") headers.set("accept", "application/json, text/event-stream");
  // The request stays open past the limit, so that the SDK's refusal reaches the client.
  const chunks = request.iterator({ destroyOnReturn: false });
  const body = request.method === "POST" ? await collect(chunks, MAX_MESSAGE_BYTES) : undefined;
  const init = { method: request.method, headers, body, signal: hungUp.signal };
  // The SDK itself reads a body that is too large or not JSON, and says why it refuses.
  const parsedBody = body && body.length <= MAX_MESSAGE_BYTES ? attempt(() => parseMessage(String(body))) : undefined;

  const reply = await handler.fetch(new Request(`http://${request.headers.host}/mcp`, init), { parsedBody });
  response.writeHead(reply.status, Object.fromEntries(reply.headers));
  await pipeline(withExactNumbers(reply.body ?? []), response);
}

/** @param {AsyncIterable<Uint8Array> | Iterable<Uint8Array>} messages The SDK writes each as one chunk. */
async function* withExactNumbers(messages) {
  for await (const message of messages) yield unmarkNumbers(Buffer.from(message).toString());
}

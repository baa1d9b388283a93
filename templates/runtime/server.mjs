// The MCP server, on the official SDK.
import { parseJSONRPCMessage, ProtocolError, ProtocolErrorCode, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { withHeartbeat } from "./heartbeat.mjs";
import { markNumbers } from "./json.mjs";

/**
 * @import { Update } from "./heartbeat.mjs"
 * @import { Link } from "./link.mjs"
 * @import { Json } from "./json.mjs"
 * @import { Manifest } from "./manifest.mjs"
 * @import { Toolbox } from "./toolbox.mjs"
 */

/**
 * Serves until input has ended and every reply is out.
 * @param {Manifest} manifest
 * @param {Toolbox} toolbox
 * @param {Link} link
 */
export async function serve(manifest, toolbox, link) {
  link.accepts = isMessage;
  serveStdio(() => createServer(manifest, toolbox, link), {
    transport: link,
    onerror: (error) => console.error(`smith: ${error.message}`),
  });
  const { name, httpPort: port } = manifest;
  const { SMITH_TOKEN: token, SMITH_ALLOWED_HOSTS: others = "" } = process.env;
  if (port && token?.trim()) {
    const { serveHttp } = await import("./http.mjs");
    await serveHttp(() => createServer(manifest, toolbox), {
      port,
      token: token.trim(),
      names: ["localhost", name, ...others.toLowerCase().split(",")],
    });
    // A server in the background has no input, and runs until it is told to stop.
    await new Promise(() => {});
  }
  await link.drained;
  if (port && !link.used) throw new Error("HTTP needs a token in SMITH_TOKEN, and stdio needs `docker run -i`");
}

/**
 * @param {Manifest} manifest
 * @param {Toolbox} toolbox
 * @param {Link} [link] Present if the client is on stdio, where a large result can go in pieces.
 */
function createServer({ name, version, instructions }, toolbox, link) {
  const server = new Server({ name, version }, { capabilities: { tools: {} }, instructions });

  server.setRequestHandler("tools/list", async () => ({
    tools: (await toolbox.tools()).map((tool) => markNumbers(tool.listing)),
  }));

  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    const tools = await toolbox.tools();
    const tool = tools.find(({ listing }) => listing.name === params.name);
    if (!tool) {
      const known = tools.map(({ listing }) => listing.name).join(", ");
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `Unknown tool ${params.name}. This server has: ${known}`,
      );
    }
    const { progressToken, "smith/overflow": wanted } = /** @type {Json} */ (params._meta ?? {});
    const overflow = wanted &&
      link && {
        inlineBytes: wanted.inlineBytes,
        onPiece: (/** @type {string} */ data) =>
          link.send({ jsonrpc: "2.0", method: "smith/overflow", params: { id: wanted.id, data } }),
      };
    const call = (/** @type {(update: Update) => void} */ onProgress) =>
      toolbox.call(tool, params.arguments ?? {}, { signal: mcpReq.signal, onProgress, ...overflow });
    const notify = (/** @type {Update} */ update) =>
      void mcpReq.notify({ method: "notifications/progress", params: { ...update, progressToken } }).catch(() => {});
    return markNumbers(await (progressToken === undefined ? call(() => {}) : withHeartbeat(notify, call)));
  });

  return server;
}

/** @param {Json} message */
function isMessage(message) {
  try {
    parseJSONRPCMessage(message);
    return true;
  } catch {
    return false;
  }
}

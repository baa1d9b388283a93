// The MCP server, on the official SDK.
import { attempt } from "./attempt.mjs";
import { withHeartbeat } from "./heartbeat.mjs";
import { markNumbers } from "./json.mjs";
import { MAX_MESSAGE_BYTES as maxRequestBodySize } from "./link.mjs";
import { OVERFLOW, PRINTED, REQUEST, STDERR_MARK } from "./protocol.mjs";
import { forwardedCapabilities, forwardNotifications, forwardRequests } from "./upstream/forward.mjs";
import { withQuestions } from "./upstream/questions.mjs";

/**
 * @import { Update } from "./heartbeat.mjs"
 * @import { Link } from "./link.mjs"
 * @import { Json } from "./json.mjs"
 * @import { Manifest } from "./manifest.mjs"
 * @import { Runs } from "./runs/runs.mjs"
 * @import { Toolbox } from "./toolbox.mjs"
 * @import { AsCaller } from "./upstream/forward.mjs"
 */

/** @type {typeof import("./sdk.mjs")} A Node that starts from the image's snapshot has loaded it already. */
const sdk = Reflect.get(globalThis, "smithSdk") ?? require("./sdk.mjs");

/**
 * Serves until input has ended and every reply is out.
 * @param {Manifest} manifest
 * @param {Toolbox | Runs} toolbox
 * @param {Link} link
 */
export async function serve(manifest, toolbox, link) {
  link.accepts = (message) => Boolean(attempt(() => sdk.parseJSONRPCMessage(message)));
  // The SDK keeps a stateless client's subscriptions to itself.
  link.onListen = (uris) => uris.forEach((uri) => toolbox.upstream?.subscribe(uri, true).catch(() => {}));
  sdk.serveStdio(({ era }) => createServer(manifest, toolbox, { link, isStateless: era === "modern" }), {
    transport: link,
    onerror: (error) => console.error(`smith: ${error.message}`),
  });
  const { name, httpPort: port } = manifest;
  const { SMITH_TOKEN: token, SMITH_ALLOWED_HOSTS: others = "" } = process.env;
  if (port && token?.trim()) {
    const { serveHttp } = await import("./http.mjs");
    const handler = sdk.createMcpHandler(() => createServer(manifest, toolbox), { maxRequestBodySize });
    const names = ["localhost", name, ...others.toLowerCase().split(",")];
    await serveHttp(handler, { port, token: token.trim(), names });
    // A server in the background has no input, and runs until it is told to stop.
    await new Promise(() => {});
  }
  await link.drained;
  await toolbox.upstream?.close();
  if (port && !link.used) throw new Error("HTTP needs a token in SMITH_TOKEN, and stdio needs `docker run -i`");
}

/**
 * @param {Manifest} manifest
 * @param {Toolbox | Runs} toolbox
 * @param {{ link: Link, isStateless: boolean }} [stdio] Present if the client is there, and not on HTTP.
 */
async function createServer({ name, version, instructions }, toolbox, stdio) {
  const { upstream } = toolbox;
  const wrapped = await upstream?.introduction();
  const server = new sdk.Server(
    { name, version },
    {
      capabilities: wrapped ? forwardedCapabilities(wrapped.capabilities) : { tools: {} },
      instructions: [instructions, wrapped?.instructions].filter(Boolean).join("\n\n"),
    },
  );

  /** @type {AsCaller} */
  const asCaller = (request, work) => {
    const { signal, _meta: { progressToken } = {} } = request;
    const asker = { name, capabilities: server.getClientCapabilities(), inputEnded: stdio?.link.ended };
    const run = (/** @type {(update: Update) => void} */ onProgress) =>
      withQuestions(asker, request, (caller) => work({ ...caller, signal, onProgress }));
    if (progressToken === undefined) return run(() => {});
    const notify = (/** @type {Update} */ update) =>
      void request.notify({ method: "notifications/progress", params: { ...update, progressToken } }).catch(() => {});
    return withHeartbeat(notify, run);
  };

  server.setRequestHandler("tools/list", async () => ({ tools: markNumbers(await toolbox.listings()) }));

  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    const { overflow: wanted, parent, wantsPrinted, stderrMark } = /** @type {Json} */ (params._meta?.[REQUEST] ?? {});
    const overflow = wanted &&
      stdio && {
        inlineBytes: wanted.inlineBytes,
        onPiece: (/** @type {string} */ data) => stdio.link.tell(OVERFLOW, { id: wanted.id, data }),
      };
    const onPrinted = wantsPrinted ? (/** @type {string} */ lines) => tellPrinted(mcpReq, lines) : undefined;
    // HTTP has no sessions here, so only its name tells one client from another.
    const clientName = /** @type {Json} */ (mcpReq.envelope)?.["io.modelcontextprotocol/clientInfo"]?.name ?? "";
    const client = stdio ? "stdio" : `http ${clientName}`;
    const call = { name: params.name, given: params.arguments ?? {}, parent, client };
    const result = await asCaller(mcpReq, (caller) => toolbox.call(call, { ...caller, ...overflow, onPrinted }));
    if (typeof stderrMark === "number") process.stderr.write(`${STDERR_MARK}${stderrMark}\n`);
    return markNumbers(result);
  });

  if (upstream && "secretValues" in toolbox) {
    const secrets = () => toolbox.secretValues();
    forwardRequests(server, upstream, { asCaller, secrets, unguarded: () => toolbox.unguardedSecrets() });
    if (stdio) forwardNotifications(server, upstream, { isStateless: stdio.isStateless, secrets });
  }
  return server;
}

/**
 * It travels as progress, which belongs to one request on any transport.
 * @param {Json} request
 * @param {string} lines
 */
function tellPrinted(request, lines) {
  const params = { progressToken: request._meta.progressToken, progress: 0, _meta: { [PRINTED]: lines } };
  request.notify({ method: "notifications/progress", params }).catch(() => {});
}

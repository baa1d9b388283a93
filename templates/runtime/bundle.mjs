// Run once, at image build: bundles the supervisor and workers into dist/ and readies the supervisor's start.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

await build({
  entryPoints: {
    supervisor: "index.mjs",
    snapshot: "runtime/snapshot.mjs",
    "node-worker": "runtime/workers/node.mjs",
    "sdk-client": "runtime/upstream/sdk-client.mjs",
    "http-client": "runtime/upstream/http-client.mjs",
    "cookie-jar": "runtime/upstream/cookie-jar.mjs",
    proxy: "runtime/workers/proxy.mjs",
    typescript: "runtime/workers/typescript.mjs",
    "typescript-hooks": "runtime/workers/typescript-hooks.mjs",
  },
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  target: "node20",
  minifyWhitespace: true,
  minifySyntax: true,
  alias: {
    "@modelcontextprotocol/client/_shims": "./runtime/sdk-shims.mjs",
    "@modelcontextprotocol/server/_shims": "./runtime/sdk-shims.mjs",
    // Its default build loads its parts in a way that cannot be bundled.
    "jsonc-parser": "jsonc-parser/lib/esm/main.js",
  },
  logLevel: "warning",
});
copyFileSync("runtime/add-user.cjs", "dist/add-user.cjs");
copyFileSync("runtime/launch.cjs", "dist/launch.cjs");
copyFileSync("runtime/workers/python.py", "dist/python-worker.py");
// A wrapped server's data folder. A volume that is mounted on it takes its mode, so any user can write there.
mkdirSync("dist/data");
chmodSync("dist/data", 0o777);

// V8 caches only the functions that have run, so the supervisor first serves a short conversation.
writeFileSync("rehearsal.mjs", "export default (args) => args;");
const inputSchema = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
const tools = [{ listing: { name: "echo", inputSchema }, handler: { kind: "node", file: "rehearsal.mjs" } }];
const limits = { timeoutMs: 60_000, outputBytes: 1024, concurrency: 1 };
const identity = { name: "rehearsal", version: "1" };
writeFileSync("manifest.json", JSON.stringify({ ...identity, env: {}, secrets: [], limits, tools }));
const conversation = [
  { id: 1, method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: identity } },
  { method: "notifications/initialized" },
  { id: 2, method: "tools/list" },
  { id: 3, method: "tools/call", params: { name: "echo", arguments: { text: "hello" } } },
];
const input = conversation.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join("");
const options = { input, env: { SMITH_TOOL_DIR: process.cwd() } };
// V8 refuses a code cache that was written under another snapshot.
const flags = process.argv.includes("--snapshot") ? ["--snapshot-blob=dist/snapshot"] : [];
if (flags.length > 0) execFileSync(process.execPath, [...flags, "--build-snapshot", "dist/snapshot.cjs"], options);
execFileSync(process.execPath, [...flags, "dist/launch.cjs", "--write-cache"], options);
rmSync("dist/snapshot.cjs");

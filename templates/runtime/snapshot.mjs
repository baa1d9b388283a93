// Run once, at image build, with a conversation on stdin. What it leaves in memory becomes Node's startup snapshot.
import * as sdk from "./sdk.mjs";

Reflect.set(globalThis, "smithSdk", sdk);

// The SDK builds many of its schemas only when a message needs them.
const server = new sdk.Server({ name: "rehearsal", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler("tools/list", () => ({ tools: [] }));
server.setRequestHandler("tools/call", () => ({ content: [] }));
sdk.serveStdio(() => server);

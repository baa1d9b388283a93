// What the supervisor uses of the official SDK.
export { createMcpHandler, parseJSONRPCMessage, Server } from "@modelcontextprotocol/server";
export { serveStdio } from "@modelcontextprotocol/server/stdio";

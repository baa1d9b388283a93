// A bundle of its own, so that only a tool that wraps a server loads the SDK's client.
export { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

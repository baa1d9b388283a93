// Makes calls on one connection with the official TypeScript client, and reports them as JSON.
// Usage: converse.mjs ERA CALLS URL TOKEN, or converse.mjs ERA CALLS COMMAND ARGUMENT
// With a further argument, a JSON list, it offers elicitation and gives those answers in turn.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, calls, target, detail, answers] = process.argv.slice(2);
const transport = target.startsWith("http")
  ? new StreamableHTTPClientTransport(new URL(target), {
      requestInit: { headers: { authorization: `Bearer ${detail}` } },
    })
  : new StdioClientTransport({ command: target, args: [detail], env: process.env });
const capabilities = answers ? { elicitation: {} } : {};
const client = new Client({ name: "typescript", version: "1" }, { capabilities, versionNegotiation: { mode } });
const questions = [];
if (answers) {
  client.setRequestHandler(
    "elicitation/create",
    ({ params }) => JSON.parse(answers)[questions.push(params.message) - 1],
  );
}
await client.connect(transport);

const [results, progress] = [[], []];
for (const [name, args] of JSON.parse(calls)) {
  const onprogress = ({ message }) => progress.push(message);
  results.push(await client.callTool({ name, arguments: args }, { onprogress, resetTimeoutOnProgress: true }));
}
const tools = (await client.listTools()).tools.map(({ name }) => name);
console.log(JSON.stringify({ results, progress, questions, tools, version: client.getNegotiatedProtocolVersion() }));
await client.close();

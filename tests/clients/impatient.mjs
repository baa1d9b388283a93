// Makes calls with the official TypeScript client, which gives up on any request at a deadline that nothing extends.
// It follows each job to its end, and says yes to every question. Usage: impatient.mjs ERA MANNER CALLS DEADLINE_MS COMMAND [ARGUMENT...]
// MANNER is `reading`, for smith_read, or `tasks`.
import { Client } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, manner, calls, deadline, command, ...args] = process.argv.slice(2);
const options = { timeout: Number(deadline) };
const tasks = new TasksClientExtension();
const client = new Client(
  { name: "impatient", version: "1" },
  { capabilities: { elicitation: {} }, versionNegotiation: { mode }, extensions: manner === "tasks" ? [tasks] : [] },
);
const [results, meanwhile, questions] = [[], [], []];
const accept = ({ params }) => (questions.push(params.message), { action: "accept", content: {} });
client.setRequestHandler("elicitation/create", accept);
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

async function byReading(call) {
  let result = await client.callTool(call, options);
  while (result._meta?.["smith/job"]) {
    meanwhile.push(result);
    result = await client.callTool({ name: "smith_read", arguments: { id: result._meta["smith/job"].id } }, options);
  }
  return result;
}

async function asTask(call) {
  const { task, result } = await tasks.callTool(call, options);
  if (!task) return result;
  const onUpdate = async (update) => {
    meanwhile.push(update);
    const asked = Object.entries(update.inputRequests ?? {});
    if (asked.length > 0)
      await tasks.update(task.taskId, Object.fromEntries(asked.map(([key, one]) => [key, accept(one)])));
  };
  return (await tasks.waitFor(task.taskId, { onUpdate, pollIntervalMs: 100 })).result;
}

for (const [name, given] of JSON.parse(calls)) {
  // The client checks a result against the output schema of a tool that it has listed.
  await client.listTools(undefined, { cacheMode: "refresh" });
  results.push(await (manner === "tasks" ? asTask : byReading)({ name, arguments: given }));
}
console.log(JSON.stringify({ results, meanwhile, questions }));
await client.close();

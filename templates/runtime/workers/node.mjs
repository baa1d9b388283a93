// The Node worker: runs one job at a time from descriptor 3. Commands and HTTP calls run here too.
import { writeSync } from "node:fs";
import { Socket } from "node:net";
import { parse, stringify } from "../json.mjs";
import { readLines } from "../lines.mjs";
import { readManifest } from "../manifest.mjs";
import { Overflow } from "../overflow.mjs";

/**
 * @import { Reply } from "../callees.mjs"
 * @import { Json } from "../json.mjs"
 * @import { Adapter, Call, Run } from "./adapter.mjs"
 */

const CHANNEL = 3;
const manifest = readManifest();
const channel = new Socket({ fd: CHANNEL });

/** @param {Json} message */
const send = (message) => new Promise((resolve) => channel.write(`${stringify(message)}\n`, resolve));

// This bundle is large, so only the tools that need it pay for it.
if (process.env.HTTPS_PROXY || process.env.HTTP_PROXY || process.env.https_proxy || process.env.http_proxy) {
  require(`${__dirname}/proxy.cjs`);
}

/**
 * Each is loaded only for a tool of its kind, so that a worker starts sooner.
 * @type {Record<string, () => Promise<Adapter>>}
 */
const ADAPTERS = {
  node: async () => (await import("./module.mjs")).moduleHandler,
  command: async () => (await import("./command.mjs")).commandHandler,
  http: async () => (await import("./http/handler.mjs")).httpHandler,
};
const handlers = new Map(
  manifest.tools.map(({ listing, handler }) => [
    listing.name,
    ADAPTERS[handler.kind]?.().then((adapt) => adapt(handler, listing, manifest)),
  ]),
);

/** @type {AbortController | undefined} */
let running;
/** @type {Map<number, { resolve(reply: Reply): void, reject(error: unknown): void }>} The job's calls to other tools. */
const awaited = new Map();
let lastId = 0;

/** @param {Json} job */
async function perform({ tool, args, limit, overflowField, wantsPrinted }) {
  const { signal } = (running = new AbortController());
  signal.addEventListener("abort", () => awaited.forEach(({ reject }) => reject(signal.reason)));
  let done = false;
  /** @type {Call} */
  const call = {
    signal,
    progress: (progress, total) => void (done || send({ progress: { progress, total } })),
    onPrinted: wantsPrinted ? (printed) => void (done || send({ printed })) : undefined,
    callTool: (request) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        if (done) throw new Error("This ctx belongs to a call that has ended");
        awaited.set(++lastId, { resolve, reject });
        void send({ call: { id: lastId, request } });
      }),
    limit,
    overflowField,
    overflow: overflowField ? new Overflow((piece) => send({ piece })) : undefined,
  };
  let outcome;
  try {
    const run = /** @type {Run} */ (await handlers.get(tool));
    outcome = await run(args, call);
    if (call.overflow && outcome.text && outcome.text.length > limit) {
      await call.overflow.addText(outcome.text);
      outcome = { ...outcome, text: undefined, ...call.overflow.outcome() };
    }
    // One character more than fits, so that the supervisor still sees that it must cut.
    outcome = { ...outcome, text: outcome.text?.slice(0, limit + 1) };
  } catch (error) {
    // Only an Error has a stack. Of anything else, stderr would just repeat the result.
    if (error instanceof Error && !signal.aborted) console.error(trace(error));
    outcome = { error: explain(error) };
  }
  done = true;
  // Those that are open never settle: nobody awaits them, so a rejection would end the worker.
  awaited.clear();
  // What did not fit in the pipe would be lost, since the container may end or pause after the reply.
  for (const stream of [process.stdout, process.stderr]) {
    if (stream.writableLength > 0) await new Promise((resolve) => stream.write("", resolve));
  }
  void send({ outcome });
}

/** @param {Reply & { id: number }} reply */
function settle({ id, error, ...reply }) {
  if (error === undefined) awaited.get(id)?.resolve(reply);
  else awaited.get(id)?.reject(new Error(error));
  awaited.delete(id);
}

/**
 * An error's message with its causes: `fetch failed` alone helps nobody.
 * @param {any} error
 * @param {number} depth
 * @returns {string}
 */
function explain(error, depth = 3) {
  if (!(error instanceof Error))
    return typeof error === "string" ? error : error === undefined ? "The handler threw nothing" : stringify(error);
  const cause = error.cause ?? (error instanceof AggregateError ? error.errors[0] : undefined);
  const message = error.name === "Error" ? error.message : `${error.name}: ${error.message}`;
  return cause && depth > 0 ? `${message}: ${explain(cause, depth - 1)}` : message || error.name;
}

/**
 * An error's stack, less the frames that are Node's or ours.
 * @param {unknown} error
 */
function trace(error) {
  const lines = (error instanceof Error && error.stack ? error.stack : explain(error)).split("\n");
  return lines.filter((line) => !/^\s+at .*(node:|\/smith\/)/.test(line)).join("\n");
}

process.on("uncaughtException", (error) => {
  console.error(trace(error));
  writeSync(CHANNEL, `${JSON.stringify({ fatal: `The handler crashed: ${explain(error).slice(0, 2000)}` })}\n`);
  process.exit(1);
});

readLines(channel, () => Infinity, {
  onLine(line) {
    const job = parse(line);
    if (job.cancel) running?.abort();
    else if (job.reply) settle(job.reply);
    else void perform(job);
  },
  onOversized() {},
  onEnd: () => process.exit(0),
});

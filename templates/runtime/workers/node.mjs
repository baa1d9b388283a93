// The Node worker: runs one job at a time from descriptor 3. Commands and HTTP calls run here too.
import { writeSync } from "node:fs";
import { Socket } from "node:net";
import { parse, stringify } from "../json.mjs";
import { readLines } from "../lines.mjs";
import { readManifest } from "../manifest.mjs";
import { Overflow } from "../overflow.mjs";
import { Calls } from "./calls.mjs";

/**
 * @import { Json } from "../json.mjs"
 * @import { Handler, Listing, Manifest } from "../manifest.mjs"
 * @import { Call, Run } from "./calls.mjs"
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
 * @type {Record<string, () => Promise<(handler: Handler, listing: Listing, manifest: Manifest) => Run>>}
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

/** @type {{ controller: AbortController, calls: Calls } | undefined} */
let running;

/** @param {Json} job */
async function perform({ tool, args, limit = manifest.limits.outputBytes, overflowField }) {
  const controller = new AbortController();
  const calls = new Calls(send, controller.signal);
  running = { controller, calls };
  let done = false;
  /** @type {Call} */
  const call = {
    signal: controller.signal,
    progress: (progress, total) => void (done || send({ progress: { progress, total } })),
    calls,
    limit,
    overflowField,
    overflow: overflowField ? new Overflow((piece) => send({ piece })) : undefined,
  };
  try {
    const run = /** @type {Run} */ (await handlers.get(tool));
    let outcome = await run(args, call);
    if (call.overflow && outcome.text && outcome.text.length > limit) {
      await call.overflow.addText(outcome.text);
      outcome = { ...outcome, text: undefined, ...call.overflow.outcome() };
    }
    // One character more than fits, so that the supervisor still sees that it must cut.
    void send({ outcome: { ...outcome, text: outcome.text?.slice(0, limit + 1) } });
  } catch (error) {
    // Only an Error has a stack. Of anything else, stderr would just repeat the result.
    if (error instanceof Error && !controller.signal.aborted) console.error(trace(error));
    void send({ outcome: { error: explain(error) } });
  }
  done = true;
  calls.end();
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
    if (job.cancel) running?.controller.abort();
    else if (job.reply) running?.calls.settle(job.reply);
    else void perform(job);
  },
  onOversized() {},
  onEnd: () => process.exit(0),
});

// The thread that runs Amber: performs one operation at a time, under a time limit, and puts errors into words.
import { parentPort } from "node:worker_threads";
import "./output.mjs";
import { cancellable, cancellation, explain, limited, receiver, st } from "./amber.mjs";
import * as browse from "./browse.mjs";
import { capped } from "./caps.mjs";
import * as edit from "./edit.mjs";
import * as store from "./store.mjs";
import { runTests } from "./sunit.mjs";

/**
 * @import { Args } from "./amber.mjs"
 * @typedef {Record<string, (args: Args, signal: AbortSignal) => unknown>} Operations
 */

const OPERATION_SECONDS = 60;

/** These are brief, and a cancellation lets them finish, so that it leaves no edit half done. @type {Operations} */
const BRIEF = { ...browse, ...edit, export_package: store.export_package };

/** These run the user's code, which a cancellation stops. @type {Operations} */
const CANCELLABLE = {
  eval: ({ code, timeout }) =>
    cancellable(() => {
      const value = st.Compiler._new()._evaluateExpression_(code);
      return capped(String(receiver(value)._printString()));
    }, timeout),
  import_package: (args) => cancellable(() => store.import_package(args), OPERATION_SECONDS),
  run_test: runTests,
  save_image: store.saveImage,
};

/** @param {string} name @param {Args} args @param {AbortSignal} signal */
async function perform(name, args, signal) {
  try {
    store.requireLoaded();
    cancellation.throwIfRequested();
    const brief = () => limited(() => BRIEF[name](args, signal), OPERATION_SECONDS);
    const value = await (name in BRIEF ? brief() : CANCELLABLE[name](args, signal));
    // As JSON, since a setting may hold a block, which cannot pass between threads.
    return { json: JSON.stringify(value) };
  } catch (error) {
    return { error: capped(explain(error)) };
  }
}

let controller = new AbortController();
parentPort?.on("message", async ({ name, json, cancel }) => {
  if (cancel) return controller.abort();
  controller = new AbortController();
  parentPort?.postMessage(await perform(name, JSON.parse(json), controller.signal));
});

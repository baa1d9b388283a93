// Boots Amber, and runs its code under a time limit or until it is cancelled.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Script, createContext } from "node:vm";
import { workerData } from "node:worker_threads";
import { Cancellation } from "./cancellation.mjs";

/** @typedef {any} St A Smalltalk object. The selector `at:put:` is its method `_at_put_`. */
/** @typedef {Record<string, any>} Args Arguments, already validated against the spec. */

const require = createRequire(import.meta.url);
const root = dirname(require.resolve("@ambers/lang/package.json"));
const load = require("requirejs").config({
  paths: { amber: join(root, "base"), "amber/core": join(root, "src") },
  nodeRequire: require,
});
/** @type {St} */
const amber = await new Promise((resolve, reject) =>
  load(["amber/lang", "amber/core/Platform-Node", "amber/core/SUnit"], resolve, reject),
);
await amber.initialize();
const boot = load("amber/boot");

/** Smalltalk's globals. @type {St} */
export const st = amber.globals;
export const DEFAULT_SECONDS = 10;
export const cancellation = new Cancellation(workerData);

/** Lets nil and JavaScript's own objects take messages. @param {unknown} value @returns {St} */
export const receiver = (value) => boot.asReceiver(value);

/** @param {string} text */
const letters = (text) => text.toLowerCase().replace(/[^a-z]/g, "");

/** The error's text, after its class unless the text begins by naming that. @param {St} error */
export function explain(error) {
  const isPlain = !error?._messageText || error.constructor === Error;
  const name = isPlain ? "Error" : error._class()._name();
  const text = String(isPlain ? (error?.message ?? error) : (error._messageText() ?? ""));
  // The second is Amber's text for an error that was given none.
  if (text === "" || text === `Errorclass: ${name}`) return name;
  return isPlain || letters(text).startsWith(letters(name)) ? text : `${name}: ${text}`;
}

const script = new Script("work()");
const context = createContext({});

/**
 * Stops `work` when its time is up. Killing the worker would do that too, but would lose the unsaved classes.
 * @template T
 * @param {() => T} work
 * @returns {T}
 */
export function limited(work, seconds = DEFAULT_SECONDS) {
  context.work = work;
  try {
    return script.runInContext(context, { timeout: Math.ceil(seconds * 1000), displayErrors: false });
  } catch (/** @type {St} */ error) {
    if (error?.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new Error(`Stopped after ${seconds} s. Classes and methods are kept`, { cause: error });
  } finally {
    removeDoIt();
  }
}

/**
 * As `limited`, and a cancellation stops it too.
 * @template T
 * @param {() => T} work
 * @param {number} [seconds]
 * @returns {T}
 */
export function cancellable(work, seconds) {
  try {
    return cancellation.run(() => limited(work, seconds));
  } finally {
    removeDoIt();
  }
}

/** An eval that fails or is stopped leaves its temporary method behind. */
function removeDoIt() {
  const leftover = st.DoIt.methods.xxxDoIt;
  if (leftover) st.DoIt._removeCompiledMethod_(leftover);
}

// A forked block runs after its call has returned, where a loop or an error would end the worker.
const blocks = /** @type {St} */ (Function.prototype);
for (const selector of ["_valueWithTimeout_", "_valueWithInterval_"]) {
  const schedule = blocks[selector];
  /** @this {() => void} @param {number} delay */
  blocks[selector] = function (delay) {
    const run = () => {
      // It may have nothing to do with the call that is being cancelled, so it waits for that to end.
      if (cancellation.isRequested) return void setTimeout(run);
      try {
        cancellable(this);
      } catch (error) {
        timer._clearInterval();
        console.error(explain(error));
      }
    };
    const timer = schedule.call(run, delay);
    return timer;
  };
}

/** Amber looks at how many arguments a block takes, so that is kept. @param {St} block @returns {St} */
function asCancellable(block) {
  if (Array.isArray(block)) return block.map(asCancellable);
  if (typeof block !== "function") return block;
  const run = (/** @type {unknown[]} */ ...args) => cancellable(() => block(...args));
  return Object.defineProperty(run, "length", { value: block.length });
}

// A promise's callback also runs outside its call. Stopping it rejects the promise.
const promises = /** @type {St} */ (Promise.prototype);
for (const selector of ["_then_", "_catch_", "_on_do_"]) {
  const register = promises[selector];
  /** @param {St[]} args */
  promises[selector] = function (...args) {
    return register.apply(this, args.map(asCancellable));
  };
}
// Amber's own listener would end the worker.
process.removeAllListeners("unhandledRejection");
process.on("unhandledRejection", (error) => console.error(explain(error)));

// Boots Amber, and runs its code under a time limit.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Script, createContext } from "node:vm";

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

/** Lets nil and JavaScript's own objects take messages. @param {unknown} value @returns {St} */
export const receiver = (value) => boot.asReceiver(value);

/** @param {St} error */
export function explain(error) {
  if (!error?._messageText || error.constructor === Error) return String(error?.message ?? error);
  return `${error._class()._name()}: ${error._messageText()}`;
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
    // An eval that fails leaves its temporary method behind.
    const leftover = st.DoIt.methods.xxxDoIt;
    if (leftover) st.DoIt._removeCompiledMethod_(leftover);
  }
}

// A forked block runs after its call has returned, where a loop or an error would end the worker.
const blocks = /** @type {St} */ (Function.prototype);
for (const selector of ["_valueWithTimeout_", "_valueWithInterval_"]) {
  const schedule = blocks[selector];
  /** @this {() => void} @param {number} delay */
  blocks[selector] = function (delay) {
    const run = () => {
      try {
        limited(this);
      } catch (error) {
        timer._clearInterval();
        console.error(explain(error));
      }
    };
    const timer = schedule.call(run, delay);
    return timer;
  };
}
process.on("unhandledRejection", (error) => console.error(explain(error)));

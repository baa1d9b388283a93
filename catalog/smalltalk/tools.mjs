// The tools. Amber runs on a thread of its own, so that this one hears of a cancellation while that one is busy.
import { Worker } from "node:worker_threads";
import { Cancellation } from "./cancellation.mjs";

/**
 * @import { Args } from "./amber.mjs"
 * @typedef {{ signal: AbortSignal, json: { stringify(value: unknown): string } }} Context
 */

/** Code is stopped wherever it is, so what is about to end anyway is left to finish. */
const GRACE_MS = 250;

const cancellation = new Cancellation();
const thread = new Worker(new URL("thread.mjs", import.meta.url), { workerData: cancellation.memory });
// The classes end with the thread, and smith tells clients of that only if the worker ends too.
thread.on("exit", (status) => process.exit(status));

function stop() {
  cancellation.request();
  thread.postMessage({ cancel: true });
}

/** @param {string} name */
const tool =
  (name) =>
  async (/** @type {Args} */ args, /** @type {Context} */ { signal, json: exact }) => {
    signal.throwIfAborted();
    /** @type {NodeJS.Timeout | undefined} */
    let stopping;
    const cancel = () => (stopping = setTimeout(stop, GRACE_MS));
    signal.addEventListener("abort", cancel);
    thread.postMessage({ name, json: exact.stringify(args) });
    const { json, error } = await new Promise((resolve) => thread.once("message", resolve));
    signal.removeEventListener("abort", cancel);
    clearTimeout(stopping);
    cancellation.reset();
    // Not as an Error, whose stack would go to stderr with the message, and says nothing about Smalltalk code.
    if (error !== undefined) throw error;
    return JSON.parse(json);
  };

const evaluate = tool("eval");

// A module may export `eval`, but not declare it.
export { evaluate as eval };
export const run_test = tool("run_test");
export const save_image = tool("save_image");

export const export_package = tool("export_package");
export const import_package = tool("import_package");

export const define_class = tool("define_class");
export const define_method = tool("define_method");
export const classify_method_in_class_under = tool("classify_method_in_class_under");
export const rename_class = tool("rename_class");
export const remove_class = tool("remove_class");
export const remove_method = tool("remove_method");
export const apply_settings = tool("apply_settings");

export const list_packages = tool("list_packages");
export const list_classes = tool("list_classes");
export const list_methods = tool("list_methods");
export const list_extended_classes = tool("list_extended_classes");
export const get_class_source = tool("get_class_source");
export const get_method_source = tool("get_method_source");
export const get_class_comment = tool("get_class_comment");
export const hierarchy_of_class = tool("hierarchy_of_class");
export const search_classes_like = tool("search_classes_like");
export const search_traits_like = tool("search_traits_like");
export const search_methods_like = tool("search_methods_like");
export const methods_containing = tool("methods_containing");
export const search_implementors = tool("search_implementors");
export const search_references = tool("search_references");
export const search_references_to_class = tool("search_references_to_class");
export const get_settings = tool("get_settings");

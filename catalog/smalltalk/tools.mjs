// The tools, each under a time limit and with Smalltalk's errors put into words.
import { explain, limited, receiver, st } from "./amber.mjs";
import * as browse from "./browse.mjs";
import { capped } from "./caps.mjs";
import * as edit from "./edit.mjs";
import * as store from "./store.mjs";
import { runTests } from "./sunit.mjs";

/** @import { Args } from "./amber.mjs" */

/** @param {(args: Args) => unknown} operation */
const tool =
  (operation, seconds = 60) =>
  async (/** @type {Args} */ args) => {
    try {
      store.requireLoaded();
      return await limited(() => operation(args), seconds);
    } catch (error) {
      throw new Error(capped(explain(error)), { cause: error });
    }
  };

const evaluate = tool(({ code, timeout }) =>
  limited(() => {
    const value = st.Compiler._new()._evaluateExpression_(code);
    return capped(String(receiver(value)._printString()));
  }, timeout),
);

// A module may export `eval`, but not declare it.
export { evaluate as eval };
export const run_test = tool(runTests);
export const save_image = tool(store.saveImage);

export const export_package = tool(store.export_package);
export const import_package = tool(store.import_package);

export const define_class = tool(edit.define_class);
export const define_method = tool(edit.define_method);
export const classify_method_in_class_under = tool(edit.classify_method_in_class_under);
export const rename_class = tool(edit.rename_class);
export const remove_class = tool(edit.remove_class);
export const remove_method = tool(edit.remove_method);
export const apply_settings = tool(edit.apply_settings);

export const list_packages = tool(browse.list_packages);
export const list_classes = tool(browse.list_classes);
export const list_methods = tool(browse.list_methods);
export const list_extended_classes = tool(browse.list_extended_classes);
export const get_class_source = tool(browse.get_class_source);
export const get_method_source = tool(browse.get_method_source);
export const get_class_comment = tool(browse.get_class_comment);
export const hierarchy_of_class = tool(browse.hierarchy_of_class);
export const search_classes_like = tool(browse.search_classes_like);
export const search_traits_like = tool(browse.search_traits_like);
export const search_methods_like = tool(browse.search_methods_like);
export const methods_containing = tool(browse.methods_containing);
export const search_implementors = tool(browse.search_implementors);
export const search_references = tool(browse.search_references);
export const search_references_to_class = tool(browse.search_references_to_class);
export const get_settings = tool(browse.get_settings);

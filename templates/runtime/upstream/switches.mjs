// Which tools of a wrapped server its spec leaves on.

/**
 * @param {import("../json.mjs").Json} [server] As the manifest has it.
 * @returns {(tool: string) => boolean}
 */
export function toolSwitches({ allowTools, denyTools = [] } = {}) {
  /** @type {RegExp[]} */
  const denied = denyTools.map(toRegExp);
  return (tool) => (allowTools?.includes(tool) ?? true) && !denied.some((pattern) => pattern.test(plain(tool)));
}

/** @param {string} pattern */
const toRegExp = (pattern) => new RegExp(`^${pattern.split("*").map(plain).join(".*")}$`, "i");

/**
 * A client's rules have `_` for each character that its model does not take in a name.
 * @param {string} name
 */
const plain = (name) => name.replace(/[^\w-]/g, "_");

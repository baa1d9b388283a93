// What a working copy makes of each entry of the project.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import ignore from "ignore";
import { attempt } from "../attempt.mjs";

/**
 * @import { BigIntStats } from "node:fs"
 * @typedef {{ folder: string, rules: import("ignore").Ignore }[]} Gitignores From the outermost folder inward.
 * @typedef {"copy" | "link" | "environment" | "omit"} Treatment
 */

const CACHE =
  /^(__pycache__|\.[\w-]*cache|\.(hypothesis|turbo|nx|tox|nox|nyc_output|wireit|vite|coverage(\..+\.\d+.*)?)|.*\.tsbuildinfo|install-state\.gz)$/;
/** A task may read these, and has no business in them. */
const NOT_COPIED = [".git", ".aiwg"];
/** A larger file is data, and would fill the container's memory. */
const MAX_COPIED_BYTES = 4n << 20n;

/** Whether a file or folder of this name stays in the working copy. */
export const isCache = (/** @type {string} */ name) => CACHE.test(name);

/**
 * @param {Gitignores} outer
 * @param {string} mount
 * @param {string} folder Empty, or ending in a slash.
 * @returns {Gitignores}
 */
export function withGitignore(outer, mount, folder) {
  const text = attempt(() => readFileSync(`${mount}/${folder}.gitignore`, "utf8"));
  return text ? [...outer, { folder, rules: ignore({ ignorecase: false }).add(text) }] : outer;
}

/**
 * @param {string} path From the project's root.
 * @param {BigIntStats} stats
 * @param {{ mount: string, outputs: string[], gitignores: Gitignores }} project
 * @returns {Treatment}
 */
export function treatmentOf(path, stats, { mount, outputs, gitignores }) {
  const name = path.slice(path.lastIndexOf("/") + 1);
  const isOutput = isWithin(path, outputs);
  if (isCache(name) && !isOutput) return "omit";
  if (stats.isSymbolicLink()) return "copy";
  if (stats.isFile()) return stats.size > MAX_COPIED_BYTES && !isOutput ? "link" : "copy";
  if (!stats.isDirectory() || NOT_COPIED.includes(name)) return "link";
  // An output folder must exist to be mounted, and an empty one stands for none.
  if (outputs.includes(path)) return readdirSync(`${mount}/${path}`).length > 0 ? "copy" : "omit";
  if (isOutput || outputs.some((output) => output.startsWith(`${path}/`))) return "copy";
  if (existsSync(`${mount}/${path}/pyvenv.cfg`)) return "environment";
  return isIgnored(`${path}/`, gitignores) ? "link" : "copy";
}

/**
 * @param {string} path
 * @param {string[]} folders
 */
export const isWithin = (path, folders) => folders.some((folder) => `${path}/`.startsWith(`${folder}/`));

/**
 * @param {string} path
 * @param {Gitignores} gitignores
 */
function isIgnored(path, gitignores) {
  const verdicts = gitignores.map(({ folder, rules }) => attempt(() => rules.test(path.slice(folder.length))));
  return verdicts.findLast((verdict) => verdict?.ignored || verdict?.unignored)?.ignored ?? false;
}

// The packages that the project's installer has put into the image.
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { rmSync, symlinkSync } from "node:fs";
import { attempt } from "../attempt.mjs";

const TOOLCHAIN = "/smith/toolchain";

/** Python's environment, if the image has one. */
export const environment = () => (existsSync(`${TOOLCHAIN}/venv`) ? `${TOOLCHAIN}/venv` : undefined);

/** @returns {string[]} The paths in the project at which the image has a `node_modules`. */
export function modulesFolders() {
  const folders = JSON.parse(attempt(() => readFileSync(`${TOOLCHAIN}/folders.json`, "utf8")) ?? "[]");
  return folders.map((/** @type {string} */ folder) => `${folder}${folder && "/"}node_modules`);
}

/**
 * Makes a real folder, in which programs keep their caches, with a link to each package.
 * @param {string} copy
 * @param {string} path One of {@link modulesFolders}.
 */
export function linkModules(copy, path) {
  const folder = `${copy}/${path}`;
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    rmSync(folder, { force: true });
    mkdirSync(folder);
  }
  const installed = `${TOOLCHAIN}/packages/${path}`;
  const names = readdirSync(installed);
  // What an earlier task has installed must not pass for a package of the lock.
  const strays = readdirSync(folder).filter((name) => !name.startsWith(".") && !names.includes(name));
  for (const name of strays) rmSync(`${folder}/${name}`, { recursive: true });
  for (const name of names) link(`${installed}/${name}`, `${folder}/${name}`);
}

/**
 * @param {string} target
 * @param {string} path Whatever else is there is removed.
 */
export function link(target, path) {
  if (attempt(() => readlinkSync(path)) === target) return;
  rmSync(path, { recursive: true, force: true });
  symlinkSync(target, path);
}

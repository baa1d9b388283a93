// A task runs in a copy of the project, which follows the mount. In the mount itself it could not find the image's
// packages, remove an output folder, which is a mount point, or leave a cache.
// What it changes is then written to the mount, where the kernel refuses all that the tool may not write.
import * as fs from "node:fs";
import { attempt } from "../attempt.mjs";
import { environment, link, linkModules, modulesFolders } from "./packages.mjs";
import { isCache, isWithin, treatmentOf, withGitignore } from "./rules.mjs";

/**
 * @import { Gitignores } from "./rules.mjs"
 * @typedef {{ original: string, copy: string, isFolder: boolean }} Entry The stamps that a path had when it was copied.
 */

/** The image's links to the project's own packages lead here. */
export const COPY = "/tmp/workspace";
const MAX_NAMED = 10;
const FOLDER = "folder";

const look = (/** @type {string} */ path) => attempt(() => fs.lstatSync(path, { bigint: true, throwIfNoEntry: false }));

/** It changes with any change to the file. */
const stampOf = (/** @type {fs.BigIntStats | undefined} */ stats) =>
  !stats ? "" : stats.isDirectory() ? FOLDER : `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}`;

export class WorkingCopy {
  #mount;
  #outputs;
  #modules = modulesFolders();
  /** @type {Map<string, Entry>} By their paths from the project's root. A folder comes before its content. */
  #entries = new Map();

  /**
   * @param {string} mount Where the project is.
   * @param {string[]} mounts All of the container's.
   */
  constructor(mount, mounts) {
    this.#mount = mount;
    this.#outputs = mounts.filter((path) => path.startsWith(`${mount}/`)).map((path) => path.slice(mount.length + 1));
  }

  /** Makes the copy show the project as it is now. Only the caches of earlier tasks stay. */
  refresh() {
    const earlier = this.#entries;
    this.#entries = new Map();
    try {
      this.#refreshFolder("", [], earlier);
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "ENOSPC") throw error;
      const fix = "Have git ignore its large folders, which are then not copied, or raise `limits.memory`.";
      throw new Error(`The project does not fit into /tmp, which has a quarter of the memory. ${fix}`);
    }
  }

  /**
   * @param {string} folder Empty, or ending in a slash.
   * @param {Gitignores} outer
   * @param {Map<string, Entry>} earlier
   */
  #refreshFolder(folder, outer, earlier) {
    const place = `${COPY}/${folder}`.slice(0, -1);
    if (!look(place)?.isDirectory()) {
      fs.rmSync(place, { force: true });
      fs.mkdirSync(place);
    }
    const project = {
      mount: this.#mount,
      outputs: this.#outputs,
      gitignores: withGitignore(outer, this.#mount, folder),
    };
    for (const name of attempt(() => fs.readdirSync(`${this.#mount}/${folder}`)) ?? []) {
      const path = folder + name;
      const [from, to] = [`${this.#mount}/${path}`, `${COPY}/${path}`];
      const stats = look(from);
      const treatment = stats && !this.#modules.includes(path) ? treatmentOf(path, stats, project) : "omit";
      if (!stats || treatment === "omit") continue;
      const original = stampOf(stats);
      if (treatment === "copy" && stats.isDirectory()) {
        this.#entries.set(path, { original, copy: FOLDER, isFolder: true });
        this.#refreshFolder(`${path}/`, project.gitignores, earlier);
        continue;
      }
      const known = earlier.get(path);
      if (treatment !== "copy") link((treatment === "environment" && environment()) || from, to);
      else if (known?.original !== original || known.copy !== stampOf(look(to))) copyIn(from, to, stats);
      this.#entries.set(path, { original, copy: stampOf(look(to)), isFolder: false });
    }
    for (const name of fs.readdirSync(place).filter((name) => !this.#isScratch(folder + name))) {
      if (!this.#entries.has(folder + name)) fs.rmSync(`${place}/${name}`, { recursive: true });
    }
    if (this.#modules.includes(`${folder}node_modules`)) linkModules(COPY, `${folder}node_modules`);
  }

  /** @param {string} path */
  #isScratch(path) {
    const name = path.slice(path.lastIndexOf("/") + 1);
    const isForPackages = name === "node_modules" && !this.#entries.has(path);
    return this.#modules.includes(path) || ((isCache(name) || isForPackages) && !isWithin(path, this.#outputs));
  }

  /**
   * Writes to the project what a task has changed.
   * @returns {string | undefined} What could not be written.
   */
  save() {
    const found = new Map(this.#walk(""));
    const changed = [...found].filter(([path, stats]) => this.#entries.get(path)?.copy !== stampOf(stats));
    // A file's times change when it is only touched, or is written again as it was.
    const differing = changed.filter(
      ([path, stats]) => isWithin(path, this.#outputs) || !this.#isAsBefore(path, stats),
    );
    const removed = [...this.#entries].filter(([path]) => !found.has(path)).reverse();
    /** @type {Record<string, string[]>} */
    const failures = {};
    const apply = (/** @type {string} */ path, /** @type {boolean} */ isFolder, /** @type {() => void} */ change) => {
      const reason = this.#tryToChange(path, change);
      // A folder that is a mount point cannot go, and one that has no files loses nothing.
      if (reason && !isFolder) (failures[reason] ??= []).push(path);
      return reason;
    };
    for (const [path, stats] of differing) {
      apply(path, stats.isDirectory(), () => copyOut(`${COPY}/${path}`, `${this.#mount}/${path}`, stats, this.#mount));
    }
    // A file that was moved and could not be written must stay where it was.
    for (const [path, { isFolder }] of Object.keys(failures).length > 0 ? [] : removed) {
      const place = `${this.#mount}/${path}`;
      if (!look(place)) continue;
      apply(path, isFolder, () => (isFolder ? fs.rmdirSync : remove)(place));
    }
    const sentences = Object.entries(failures).map(([reason, paths]) => `${someOf(paths)}: ${reason}`);
    return sentences.length > 0 ? `These changes were not kept. ${sentences.join(" ")}` : undefined;
  }

  /**
   * @param {string} folder
   * @returns {Generator<[string, fs.BigIntStats]>}
   */
  *#walk(folder) {
    for (const name of fs.readdirSync(`${COPY}/${folder}`)) {
      const path = folder + name;
      const stats = this.#isScratch(path) ? undefined : look(`${COPY}/${path}`);
      if (stats) yield [path, stats];
      if (stats?.isDirectory()) yield* this.#walk(`${path}/`);
    }
  }

  /**
   * @param {string} path
   * @param {fs.BigIntStats} stats Of its copy.
   */
  #isAsBefore(path, stats) {
    const original = look(`${this.#mount}/${path}`);
    if (!stats.isFile() || !original?.isFile() || original.size !== stats.size || original.mode !== stats.mode)
      return false;
    return fs.readFileSync(`${COPY}/${path}`).equals(fs.readFileSync(`${this.#mount}/${path}`));
  }

  /**
   * @param {string} path
   * @param {() => void} change
   * @returns {string | undefined} Why it was not made.
   */
  #tryToChange(path, change) {
    const now = stampOf(look(`${this.#mount}/${path}`));
    const known = this.#entries.get(path)?.original;
    if (known === undefined ? now !== "" && now !== FOLDER : now !== known) return "edited by someone else meanwhile.";
    try {
      return void change();
    } catch (error) {
      const { code } = /** @type {NodeJS.ErrnoException} */ (error);
      // A folder above it is missing only if that could not be made.
      if (code !== "EROFS" && code !== "ENOENT") return `cannot be written (${code}).`;
      return "read-only here. A tool needs a mount with `write: true` for that, and a run needs --write.";
    }
  }
}

/**
 * @param {string} from
 * @param {string} to
 * @param {fs.BigIntStats} stats
 */
function copyIn(from, to, stats) {
  fs.rmSync(to, { recursive: true, force: true });
  if (stats.isSymbolicLink()) return fs.symlinkSync(fs.readlinkSync(from), to);
  // A task then gets the same error as in the project.
  if (attempt(() => (fs.accessSync(from, fs.constants.R_OK), true))) copyFile(from, to, stats);
  else fs.symlinkSync(from, to);
}

/**
 * @param {string} from
 * @param {string} to
 * @param {fs.BigIntStats} stats
 * @param {string} mount
 */
function copyOut(from, to, stats, mount) {
  const there = look(to);
  const isOfSameKind = there && there.isDirectory() === stats.isDirectory() && there.isFile() === stats.isFile();
  if (there && (!isOfSameKind || stats.isSymbolicLink())) remove(to);
  if (stats.isDirectory()) return void fs.mkdirSync(to, { recursive: true });
  if (stats.isFile()) return copyFile(from, to, stats);
  if (!stats.isSymbolicLink()) return;
  const target = fs.readlinkSync(from);
  // The task took this link for the file or folder that it stands for, and has moved or copied it.
  if (target.startsWith(`${mount}/`)) fs.cpSync(target, to, { recursive: true, verbatimSymlinks: true });
  else fs.symlinkSync(target, to);
}

/** @param {string} path Unlike `rmSync`, it gives the reason for a failure as a code. */
function remove(path) {
  if (!look(path)?.isDirectory()) return fs.unlinkSync(path);
  for (const name of fs.readdirSync(path)) remove(`${path}/${name}`);
  fs.rmdirSync(path);
}

/**
 * make goes by the times of files.
 * @param {string} from
 * @param {string} to
 * @param {fs.BigIntStats} stats
 */
function copyFile(from, to, stats) {
  fs.copyFileSync(from, to);
  fs.utimesSync(to, Number(stats.atimeNs) / 1e9, Number(stats.mtimeNs) / 1e9);
}

/** @param {string[]} paths */
function someOf(paths) {
  const more = paths.length - MAX_NAMED;
  return paths.slice(0, MAX_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

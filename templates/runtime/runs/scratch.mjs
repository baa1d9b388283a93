// The places where a run can leave something for the next, other than its mounts.
import { lstatSync, readdirSync, readFileSync, rmdirSync, unlinkSync } from "node:fs";
import { attempt } from "../attempt.mjs";
import { isWritable } from "../writable.mjs";

/** Each lists one kind of System V object, below a line of headings. */
const SHARED_OBJECTS = ["/proc/sysvipc/shm", "/proc/sysvipc/msg", "/proc/sysvipc/sem"];
/** A run inherits these from the supervisor, and could change them there. */
const LIMITS = "/proc/self/limits";

export class Scratch {
  #folders;
  #atStart;
  #kernelState = kernelState();

  /** @param {string[]} folders */
  constructor(folders) {
    this.#folders = folders.filter(isWritable);
    this.#atStart = this.#inventory();
  }

  /** Removes all that is new, and tells whether everything is as it was at the start. */
  empty() {
    const isRestored = attempt(() => {
      const found = this.#inventory();
      for (const [path, stamp] of [...found].reverse()) {
        if (!this.#atStart.has(path)) (stamp.startsWith("folder") ? rmdirSync : unlinkSync)(path);
      }
      return [...this.#atStart].every(([path, stamp]) => found.get(path) === stamp);
    });
    return Boolean(isRestored) && kernelState() === this.#kernelState;
  }

  /** By path, what tells whether it has changed. A folder comes before its content. */
  #inventory() {
    /** @type {Map<string, string>} */
    const found = new Map();
    const visit = (/** @type {string} */ path, /** @type {number} */ device) => {
      const stats = lstatSync(path);
      // A project may be mounted below /tmp, and its files are the user's.
      if (stats.dev !== device) return void found.set(path, "mount");
      const kind = stats.isDirectory() ? "folder" : "file";
      found.set(path, `${kind} ${stats.ino} ${stats.mode} ${stats.isFile() && stats.ctimeMs}`);
      if (stats.isDirectory()) for (const name of readdirSync(path)) visit(`${path}/${name}`, device);
    };
    for (const folder of this.#folders) visit(folder, lstatSync(folder).dev);
    return found;
  }
}

function kernelState() {
  return [...SHARED_OBJECTS, LIMITS].map((file) => attempt(() => readFileSync(file, "latin1"))).join();
}

// Takes the toolbox's place in a container that runs one-off code. It takes one run at a time, and leaves nothing of it.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { attempt } from "../attempt.mjs";
import { COPY, WorkingCopy } from "../copy/working-copy.mjs";
import { parse } from "../json.mjs";
import { withReport } from "../notices.mjs";
import { REPORT } from "../protocol.mjs";
import { DATA } from "../setup.mjs";
import { Toolbox } from "../toolbox.mjs";
import { Commands, failed } from "./commands.mjs";
import { Scratch } from "./scratch.mjs";

/**
 * @import { Json } from "../json.mjs"
 * @import { Link } from "../link.mjs"
 * @import { Surroundings } from "../setup.mjs"
 */

const TOOL_DIR = `${DATA}/tool`;
const MAX_KILLING_MS = 1000;

export class Runs {
  upstream = undefined;
  #surroundings;
  #commands;
  #scratch;

  /**
   * @param {Surroundings} surroundings
   * @param {Link} link
   */
  constructor(surroundings, link) {
    // Anywhere but in the image for runs, `endProcesses` would end processes of the user's.
    if (process.execPath !== "/smith/loader") throw new Error("This image takes no runs");
    // This signal would open Node's debugger to a run.
    process.on("SIGUSR1", () => {});
    // Node takes the loader that has started it for its own program.
    process.execPath = process.argv0;
    this.#surroundings = surroundings;
    this.#commands = new Commands(link, surroundings.env);
    this.#scratch = new Scratch(surroundings.scratch ?? []);
  }

  async listings() {
    return [{ name: "run", inputSchema: { type: "object" } }];
  }

  /** @type {Toolbox["call"]} */
  async call(call, caller) {
    const { command, cwd } = call.given;
    // The helper that makes them must not be ended with the first run.
    await this.#commands.pipes;
    const result = await (command ? this.#runCommand(command, cwd) : this.#callTool(call, caller));
    const isClean = (await endProcesses()) && this.#scratch.empty();
    return withReport(result, { ...result._meta?.[REPORT], isSpent: !isClean });
  }

  /**
   * With the project's toolchain, it runs as a task does.
   * @param {Parameters<Commands["run"]>[0]} command
   * @param {string} cwd
   * @returns {Promise<Json>}
   */
  async #runCommand(command, cwd) {
    const { SMITH_COPY_OF } = this.#surroundings.env;
    if (!SMITH_COPY_OF) return this.#commands.run(command, cwd, endProcesses);
    const [project, ...mounts] = JSON.parse(SMITH_COPY_OF);
    const copy = new WorkingCopy(project, mounts);
    copy.refresh();
    const result = await this.#commands.run(command, COPY + cwd.slice(project.length), endProcesses);
    const unsaved = copy.save();
    return unsaved ? failed(result.structuredContent?.status ?? 1, unsaved) : result;
  }

  /**
   * The code runs as the tool that it would become.
   * @type {Toolbox["call"]}
   */
  #callTool({ given: { files, cwd, args }, ...call }, caller) {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(`${DATA}/${path}`), { recursive: true });
      writeFileSync(`${DATA}/${path}`, content);
    }
    const manifest = parse(files["tool/manifest.json"]);
    const env = { ...this.#surroundings.env, SMITH_TOOL_DIR: TOOL_DIR };
    const toolbox = new Toolbox(manifest, { ...this.#surroundings, env, cwd });
    return toolbox.call({ ...call, name: manifest.name, given: args }, caller);
  }
}

/** Ends every process but this one and the container's first, and tells whether they are gone. */
async function endProcesses() {
  const isOfRun = (/** @type {string} */ name) => Number(name) > 1 && Number(name) !== process.pid;
  const deadline = performance.now() + MAX_KILLING_MS;
  // The kernel signals all of them at once, so none escapes by starting another. It fails if there is none.
  while (attempt(() => process.kill(-1, "SIGKILL")) && readdirSync("/proc").some(isOfRun)) {
    if (performance.now() > deadline) return false;
    await sleep(1);
  }
  return true;
}

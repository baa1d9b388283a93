// What the supervisor does to the processes that it starts.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { attempt } from "./attempt.mjs";

/** Names the worker that a process descends from. Unlike a parent or a session, it stays with a daemon too. */
export const WORKER_VARIABLE = "SMITH_WORKER";
/** A killed process holds its place among the container's processes until init has reaped it. */
const REAPING = { rounds: 200, pauseMs: 5 };

/**
 * Ends a process that leads its group, and everything that it started.
 * @param {number | undefined} pid
 */
export function killGroup(pid) {
  if (pid) kill(-pid);
}

/**
 * The running processes that a worker has started, directly or not.
 * @param {{ pid: number, mark: string }} worker It leads a session, and has `mark` in WORKER_VARIABLE.
 * @returns {number[]}
 */
export function descendantsOf({ pid, mark }) {
  const others = readdirSync("/proc")
    .map(Number)
    .filter((other) => other > 1 && other !== pid && other !== process.pid);
  return others.filter((other) => {
    try {
      const stat = readFileSync(`/proc/${other}/stat`, "latin1");
      const [state, parent, , session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      if (state === "Z" || Number(parent) === process.pid) return false;
      if (Number(session) === pid || Number(parent) === pid) return true;
      return readFileSync(`/proc/${other}/environ`, "latin1").split("\0").includes(`${WORKER_VARIABLE}=${mark}`);
    } catch {
      // It has ended, or is another user's.
      return false;
    }
  });
}

/**
 * Whether one of its threads runs, or waits for the processor or a disk.
 * @param {number} pid
 */
export function isWorking(pid) {
  const statOf = (/** @type {string} */ thread) => readFileSync(`/proc/${pid}/task/${thread}/stat`, "latin1");
  // It may have just ended.
  const stats = attempt(() => readdirSync(`/proc/${pid}/task`).map(statOf)) ?? [];
  return stats.some((stat) => "RD".includes(stat[stat.lastIndexOf(")") + 2]));
}

/**
 * Ends a worker and its descendants, and waits a moment until they are gone.
 * @param {{ pid: number, mark: string }} worker
 */
export async function killWithDescendants(worker) {
  /** @type {number[]} */
  let dying = [];
  for (let round = 0; round < REAPING.rounds; round++) {
    // Looked for again each time, since one may have started another meanwhile.
    const found = descendantsOf(worker);
    if (round === 0) killGroup(worker.pid);
    found.forEach(kill);
    // As the container's first process, Node reaps only its own children.
    dying = process.pid === 1 ? found : [...dying.filter((pid) => existsSync(`/proc/${pid}`)), ...found];
    if (dying.length === 0) return;
    await sleep(REAPING.pauseMs);
  }
}

/**
 * When memory runs out, the kernel must pick this process and spare the supervisor.
 * @param {number | undefined} pid
 */
export function preferAsOomVictim(pid) {
  // If this fails, the largest process is picked, which is nearly always this one.
  attempt(() => writeFileSync(`/proc/${pid}/oom_score_adj`, "1000"));
}

/** @param {number} pid Negative for a group. It may be gone already. */
const kill = (pid) => attempt(() => process.kill(pid, "SIGKILL"));

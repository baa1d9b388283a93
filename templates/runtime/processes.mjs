// What the supervisor does to the processes that it starts.
import { writeFileSync } from "node:fs";

/**
 * Ends a process that leads its group, and everything that it started.
 * @param {number | undefined} pid
 */
export function killGroup(pid) {
  try {
    if (pid) process.kill(-pid, "SIGKILL");
  } catch {
    // The group is already gone.
  }
}

/**
 * When memory runs out, the kernel must pick this process and spare the supervisor.
 * @param {number | undefined} pid
 */
export function preferAsOomVictim(pid) {
  try {
    writeFileSync(`/proc/${pid}/oom_score_adj`, "1000");
  } catch {
    // The largest process is then picked, which is nearly always this one.
  }
}

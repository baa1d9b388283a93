// Starts a program with standard streams that it can also open by name, as in `echo x > /dev/stderr`.
// Node's own are sockets, which /dev/stdin and the like cannot open.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";

/**
 * @typedef {import("node:stream").Readable} Readable
 * @typedef {{ theirs: number[], stdout: Readable, stderr: Readable }} Streams
 */

/**
 * @param {string[]} argv
 * @param {string} input
 * @param {AbortSignal} signal
 */
export function startProgram([program, ...args], input, signal) {
  const streams = openStreams(input);
  let child;
  try {
    child = spawn(program, args, { signal, stdio: streams?.theirs });
  } finally {
    streams?.theirs.forEach((descriptor) => closeSync(descriptor));
  }
  // A program may exit without reading its input.
  child.stdin?.on("error", () => {}).end(input);
  const { stdout, stderr } = streams ?? /** @type {Omit<Streams, "theirs">} */ (child);
  const ended = Promise.all([once(child, "exit"), once(stderr, "close")]).then(([status]) => status);
  return { child, stdout, stderr, ended };
}

/**
 * Input is a file, since opening a named pipe waits for a writer, and ours may have finished.
 * @param {string} input
 * @returns {Streams | undefined} Undefined in an image without `mkfifo`, or with no room in /tmp.
 */
function openStreams(input) {
  let folder = "";
  try {
    folder = mkdtempSync("/tmp/.smith-");
    const [inputFile, ...pipes] = ["stdin", "stdout", "stderr"].map((name) => `${folder}/${name}`);
    writeFileSync(inputFile, input);
    execFileSync("mkfifo", pipes, { stdio: "ignore" });
    const ours = pipes.map((pipe) => openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK));
    const theirs = [openSync(inputFile, "r"), ...pipes.map((pipe) => openSync(pipe, "w"))];
    const [stdout, stderr] = ours.map((fd) => new Socket({ fd, writable: false }));
    return { theirs, stdout, stderr };
  } catch {
    return undefined;
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
}

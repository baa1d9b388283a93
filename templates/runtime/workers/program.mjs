// Starts a program with standard streams that it can also open by name, as in `echo x > /dev/stderr`.
// Node's own are sockets, which /dev/stdin and the like cannot open.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { untilSettled } from "./lingering.mjs";
import { followPrinted } from "./printed.mjs";

/**
 * @import { ChildProcess } from "node:child_process"
 * @typedef {{ theirs: number[], stdout: Socket, stderr: Socket }} Streams
 */

/** How long a program that is told to stop has for its last words. The supervisor waits longer. */
const LAST_WORDS_MS = 200;

/**
 * Its `stdout` and `stderr` end with the program, even if a process that it has left still has them open.
 * @param {string[]} argv
 * @param {string} input
 * @param {object} options
 * @param {AbortSignal} options.signal Stops the program.
 * @param {string} [options.taskFolder] Where it runs if it is a task, whose stderr then goes to its stdout.
 * @param {(lines: string) => void} [options.onPrinted] Hears its output as it comes.
 */
export function startProgram([program, ...args], input, { signal, taskFolder, onPrinted }) {
  const streams = openStreams(input);
  let child;
  try {
    const stdio = streams && (taskFolder ? streams.theirs.with(2, streams.theirs[1]) : streams.theirs);
    // Python would hold back what it prints to a pipe.
    const env = onPrinted && { PYTHONUNBUFFERED: "1", ...process.env };
    child = spawn(program, args, { stdio, env, cwd: taskFolder });
  } finally {
    streams?.theirs.forEach((descriptor) => closeSync(descriptor));
  }
  // A program may exit without reading its input.
  child.stdin?.on("error", () => {}).end(input);
  const pipes = /** @type {Socket[]} */ (streams ? [streams.stdout, streams.stderr] : [child.stdout, child.stderr]);
  const [stdout, stderr] = pipes.map((pipe) => pipe.pipe(new PassThrough()));
  if (onPrinted) followPrinted(pipes, onPrinted);
  // A reader that has had enough must not leave a writer blocked.
  stdout.on("close", () => stdout.writableEnded || pipes[0].destroy());

  const release = () =>
    [stdout, stderr].forEach((output, index) => {
      if (pipes[index].destroyed) return void output.end();
      pipes[index].unpipe(output);
      output.end(pipes[index].read() ?? undefined);
      // A stateful tool keeps its processes, and a closed pipe would end them.
      pipes[index].on("data", (chunk) => process.stderr.write(chunk)).resume();
    });
  const lookAtPipes = () => ({ bytes: pipes[0].bytesRead + pipes[1].bytesRead, isBlocked: stdout.writableNeedDrain });
  const finished = untilFinished(child, pipes, lookAtPipes, signal).finally(release);
  const ended = Promise.all([finished, once(stderr, "end")]).then(([status]) => status);
  return { child, stdout, stderr, ended };
}

/**
 * @param {ChildProcess} child
 * @param {Socket[]} pipes
 * @param {Parameters<typeof untilSettled>[0]} lookAtPipes
 * @param {AbortSignal} signal
 * @returns {Promise<{ code: number | null, signalName: NodeJS.Signals | null, hasOpenPipes: boolean }>}
 */
async function untilFinished(child, pipes, lookAtPipes, signal) {
  const done = new AbortController();
  const closed = Promise.all(pipes.map((pipe) => new Promise((resolve) => pipe.on("close", resolve))));
  const exited = once(child, "exit").then(() => Promise.race([closed, untilSettled(lookAtPipes, done.signal)]));
  const aborted = signal.aborted ? Promise.resolve() : once(signal, "abort");
  const stopped = aborted.then(() => (child.kill(), sleep(LAST_WORDS_MS)));
  await Promise.race([exited, stopped]).finally(() => done.abort());
  return { code: child.exitCode, signalName: child.signalCode, hasOpenPipes: pipes.some((pipe) => !pipe.destroyed) };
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

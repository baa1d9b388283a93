// `handler.command`: a program, run with no shell.
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { stripVTControlCharacters } from "node:util";
import { attempt } from "../attempt.mjs";
import { COPY, WorkingCopy } from "../copy/working-copy.mjs";
import { parse } from "../json.mjs";
import { asBinary, binaryTypeOf, collect, mediaTypeOf } from "./bytes.mjs";
import { whyNotInPlace } from "./in-place.mjs";
import { fillText, lookUp } from "./placeholders.mjs";
import { startProgram } from "./program.mjs";

/**
 * @import { Json } from "../json.mjs"
 * @import { Outcome } from "../manifest.mjs"
 * @typedef {string | { if?: string, each?: string, args: Argument[] }} Argument
 */

/** The end of stderr is where programs say what went wrong. */
const STDERR_TAIL = 4000;

/** @type {WorkingCopy | undefined} All tasks share it. */
let workingCopy;

/** @type {import("./adapter.mjs").Adapter} */
export function commandHandler(handler, listing, manifest) {
  if (handler.task_folder === undefined) return programHandler(handler, listing, manifest);
  const copy = (workingCopy ??= new WorkingCopy(manifest.taskMount ?? "", manifest.mounts ?? []));
  const run = programHandler(handler, listing, manifest, `${COPY}/${handler.task_folder}`);
  return async (args, context) => {
    copy.refresh();
    const outcome = withoutColours(await run(args, context));
    const unsaved = context.signal.aborted ? undefined : copy.save();
    if (!unsaved) return outcome;
    const { text, error = text, sent, exitCode } = outcome;
    return { sent, error: [error?.trimEnd(), `[${unsaved}]`].filter(Boolean).join("\n"), exitCode: exitCode || 1 };
  };
}

/**
 * Some test runners print colours to a pipe too. `NO_COLOR` would also reach the code that they test.
 * @param {Outcome} outcome
 * @returns {Outcome}
 */
function withoutColours({ text, error, printed, ...rest }) {
  const plain = (/** @type {string | undefined} */ shown) => shown && stripVTControlCharacters(shown);
  return { ...rest, text: plain(text), error: plain(error), printed: plain(printed) };
}

/**
 * @param {import("../manifest.mjs").Handler} handler
 * @param {import("../manifest.mjs").Listing} listing
 * @param {import("../manifest.mjs").Manifest} manifest
 * @param {string} [taskFolder] A task takes options, and its result is all that a terminal would show.
 * @returns {ReturnType<typeof commandHandler>}
 */
function programHandler({ argv, stdin, ok_exit: okExit }, listing, manifest, taskFolder) {
  return async (args, { signal, limit, overflow, onPrinted }) => {
    const refusal = whyNotInPlace(manifest);
    if (refusal) return { error: refusal };
    const words = taskFolder ? expand(argv, args, ["--"]).slice(1) : expand(argv, args);
    const program = programOf(words);
    const input = fillText(stdin ?? "", args) ?? "";
    const { child, ended, ...streams } = startProgram(words, input, { signal, taskFolder, onPrinted });
    let stderr = "";
    streams.stderr.setEncoding("utf8").on("data", (chunk) => (stderr = (stderr + chunk).slice(-STDERR_TAIL)));

    const isCut = (/** @type {Buffer} */ bytes) => overflow?.cut ?? bytes.length > limit;
    let stdout, status;
    try {
      const reading = collect(streams.stdout, limit, overflow && ((chunk) => overflow.add(chunk))).then(
        (bytes) => (isCut(bytes) && child.kill("SIGKILL"), bytes),
      );
      [stdout, status] = await Promise.all([reading, ended]);
    } catch (error) {
      if (/** @type {Json} */ (error).code !== "ENOENT") throw error;
      const hint = includedFileHint([program]) || " Add the package that has it to docker.packages.";
      return { error: `\`${program}\` is not installed.${hint}` };
    }
    const sent = stdout.length > limit && overflow?.outcome(isBinary(stdout) ? binaryTypeOf(stdout) : undefined);
    if (isCut(stdout)) return sent || fromStdout(stdout);

    // A test runner or a linter reports on stdout, whatever it has written to stderr.
    const printed = () =>
      [stderr.trim(), sent || isBinary(stdout) ? "" : stdout.toString().trim()].filter(Boolean).join("\n");
    if (signal.aborted) return { ...sent, error: `\`${program}\` was stopped`, printed: printed() };
    if (status.hasOpenPipes)
      console.error(`smith: \`${program}\` left a process, whose later output is not in the result`);

    const exitCode = status.code ?? 128 + constants.signals[/** @type {NodeJS.Signals} */ (status.signalName)];
    if (!okExit.includes(exitCode)) {
      const evidence = printed();
      const hint = includedFileHint(
        argv.filter((/** @type {Argument} */ entry) => typeof entry === "string" && stderr.includes(entry)),
      );
      return {
        ...sent,
        error: `\`${program}\` exited with status ${exitCode}${evidence && `:\n${evidence}`}${hint}`,
        exitCode,
      };
    }
    if (stderr) console.error(stderr.trimEnd());
    const outcome = sent || fromStdout(stdout);
    return {
      ...(listing.outputSchema && outcome.text ? asJson(outcome.text, listing.outputSchema) : outcome),
      exitCode,
    };
  };
}

/**
 * `env` only prepares for the program that follows its options and variables.
 * @param {string[]} words
 */
function programOf(words) {
  const isPrepared = (/** @type {string} */ word, /** @type {number} */ at) =>
    at > 0 && !/^-|=/.test(word) && words[at - 1] !== "-C";
  return (words[0] === "env" && words.find(isPrepared)) || words[0];
}

/**
 * With a mount, a relative path means a file there.
 * @param {string[]} words Those that the program has not found.
 */
function includedFileHint(words) {
  const file = words.find((word) => !existsSync(word) && word && existsSync(`${process.env.SMITH_FILES}/${word}`));
  return file ? `\n[The included file is "{{env.SMITH_FILES}}/${file}".]` : "";
}

/**
 * Text may have a stray byte in it, as when a search finds a line of a Latin-1 file.
 * @param {Buffer} bytes
 */
const isBinary = (bytes) => mediaTypeOf(bytes) || (bytes.includes(0) && bytes.toString().includes("\uFFFD"));

/**
 * @param {Buffer} bytes
 * @returns {Outcome}
 */
const fromStdout = (bytes) => (isBinary(bytes) ? asBinary(bytes, "smith:stdout") : { text: bytes.toString() });

/**
 * With `outputs`, stdout is JSON, unless the one output is a string.
 * @param {string} text
 * @param {Json} schema
 */
function asJson(text, schema) {
  const outputs = Object.entries(schema.properties);
  const wantsText = outputs.length === 1 && outputs[0][1].type === "string";
  const json = attempt(() => parse(text));
  return json === undefined || (wantsText && json?.[outputs[0][0]] === undefined) ? { text } : { json };
}

/**
 * @param {Argument[]} entries
 * @param {Json} args
 * @param {string[]} [argv] What has been expanded so far.
 * @returns {string[]}
 */
export function expand(entries, args, argv = []) {
  for (const entry of entries) {
    if (typeof entry === "string") {
      const argument = fillText(entry, args, (text, before, name) => asData(text, before, name, argv));
      if (argument !== undefined) argv.push(argument);
    } else if (entry.each !== undefined) {
      const items = /** @type {unknown[] | undefined} */ (lookUp(args, entry.each));
      for (const item of items ?? []) expand(entry.args, { ...args, item }, argv);
    } else if ((lookUp(args, entry.if ?? "") ?? false) !== false) {
      expand(entry.args, args, argv);
    }
  }
  return argv;
}

/**
 * Refuses a value that the program would take for an option.
 * @param {string} text
 * @param {string} before
 * @param {string} name
 * @param {string[]} argv
 */
function asData(text, before, name, argv) {
  if (text.includes("\0")) throw new Error(`\`${name}\` holds a NUL character, which no argument can`);
  const becomesOption = /^-{0,2}$/.test(before) && `${before}${text}`.startsWith("-");
  if (becomesOption && text.startsWith("-") && !argv.includes("--")) {
    throw new Error(
      `\`${name}\` begins with "-", so it could be read as an option. The spec allows that after "--" in argv, or as --option={{${name}}}.`,
    );
  }
  return text;
}

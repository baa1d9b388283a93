// Tells smith what a program prints while it still runs, for a client that asks how a long call is doing.
import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";

/** Most programs end sooner, and then nothing is sent. */
const INTERVAL_MS = 200;
/** smith keeps no more. */
const MAX_CHARS = 4000;

/**
 * Only whole lines are told, since smith would not recognise a part of a secret.
 * @param {import("node:stream").Readable[]} streams
 * @param {(lines: string) => void} tell
 */
export function followPrinted(streams, tell) {
  let untold = "";
  /** @type {NodeJS.Timeout | undefined} */
  let timer;
  const flush = () => {
    const lines = stripVTControlCharacters(untold).split("\n");
    const text = lines.filter((line) => line && !line.includes("\0")).join("\n");
    if (text) tell(text);
    [untold, timer] = ["", undefined];
  };
  for (const stream of streams) {
    const linesIn = lineSplitter();
    stream.on("data", (chunk) => {
      untold = lastLines(untold + linesIn(chunk));
      timer ??= setTimeout(flush, INTERVAL_MS).unref();
    });
  }
}

/**
 * Gives a function from each chunk to the lines that it completes. A progress bar's carriage return ends a line too.
 * @returns {(chunk: Buffer) => string}
 */
function lineSplitter() {
  const decoder = new StringDecoder();
  let begun = "";
  return (chunk) => {
    const text = begun + decoder.write(chunk).replaceAll("\r", "\n");
    const end = text.lastIndexOf("\n") + 1;
    // A line that is too long stays too long, so it is never told.
    begun = text.slice(end, end + MAX_CHARS + 1);
    return text.slice(0, end);
  };
}

/** @param {string} lines Each ends with a line break. */
function lastLines(lines) {
  return lines.length <= MAX_CHARS ? lines : lines.slice(lines.indexOf("\n", lines.length - MAX_CHARS - 1) + 1);
}

// Makes this thread write its output at once. Node would hold it in memory until the thread is idle, even in a loop.
import { writeSync } from "node:fs";

const STDERR = 2;
const pause = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));

/** @param {string | Uint8Array} chunk */
function write(chunk) {
  for (let rest = Buffer.from(chunk); rest.length > 0;) {
    try {
      rest = rest.subarray(writeSync(STDERR, rest));
    } catch (/** @type {any} */ error) {
      if (error.code !== "EAGAIN") throw error;
      Atomics.wait(pause, 0, 0, 1);
    }
  }
  return true;
}

process.stdout.write = process.stderr.write = write;

/**
 * Splits a stream into lines as bytes, so that a character cut by a chunk boundary arrives whole.
 * A line over `limit()` bytes is not kept: `onOversized` gets its first chunk instead.
 *
 * @param {import("node:stream").Readable} stream
 * @param {() => number} limit
 * @param {{ onLine(line: string): void, onOversized(start: string): void, onEnd?(): void }} listener
 */
export function readLines(stream, limit, { onLine, onOversized, onEnd }) {
  /** @type {Buffer[]} */
  let parts = [];
  let size = 0;

  const add = (/** @type {Buffer} */ part) => {
    size += part.length;
    if (size <= limit()) parts.push(part);
  };
  const finish = () => {
    const oversized = size > limit();
    const line = Buffer.concat(oversized ? parts.slice(0, 1) : parts).toString();
    parts = [];
    size = 0;
    if (oversized) onOversized(line);
    else if (line.trim()) onLine(line);
  };

  stream.on("data", (/** @type {Buffer} */ chunk) => {
    let start = 0;
    for (let end; (end = chunk.indexOf(10, start)) >= 0; start = end + 1) {
      add(chunk.subarray(start, end));
      finish();
    }
    if (start < chunk.length) add(chunk.subarray(start));
  });
  stream.on("end", () => {
    finish();
    onEnd?.();
  });
}

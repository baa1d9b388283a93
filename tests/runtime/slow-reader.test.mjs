import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { httpHandler } from "../../templates/runtime/workers/http/handler.mjs";

// Whether `fetch` is waiting for its reader at the last byte depends on the size and on the version of Node.
const SIZES = [70_000, 130_000, 140_000, 200_000, 262_144];

const FRAMINGS = {
  "a length": (body) => `Content-Length: ${body.length}\r\n\r\n${body}`,
  chunks: (body) => `Transfer-Encoding: chunked\r\n\r\n${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`,
};

/** Has a server send this and close, and gives the outcome of a call whose result is taken slowly. */
async function download(reply) {
  const server = createServer((socket) => socket.once("data", () => socket.end(`HTTP/1.1 200 OK\r\n${reply}`)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  let taken = 0;
  const add = (chunk) => setTimeout(5, Boolean((taken += chunk.length)));
  const call = { limit: 1000, overflow: { add, outcome: () => ({ taken }) } };
  const run = httpHandler(
    { method: "GET", url: `http://127.0.0.1:${server.address().port}/` },
    { inputSchema: {} },
    {},
  );
  return run({}, call).finally(() => server.close());
}

// RFC 9112 says in section 8 when a reply is complete, and in 9.5 that a server may close at any time.
for (const [framing, frame] of Object.entries(FRAMINGS)) {
  for (const connection of ["keep-alive", "close"]) {
    test(`a reply with ${framing} and ${connection} is whole only if all of it came before the close`, async () => {
      for (const size of SIZES) {
        const reply = `Connection: ${connection}\r\n${frame("a".repeat(size))}`;
        assert.deepEqual(await download(reply), { taken: size, headers: undefined });
        assert.match((await download(reply.slice(0, -7))).error, /broke off before its end/);
      }
    });
  }
}

test("a reply with no length ends with its connection", async () => {
  for (const size of SIZES) assert.equal((await download(`Connection: close\r\n\r\n${"a".repeat(size)}`)).taken, size);
});

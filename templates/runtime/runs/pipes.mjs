// Real pipes for a command's standard streams. Node's own are sockets, which /dev/stdin and the like cannot open,
// and opening a named pipe waits for ever once its writer has finished.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants, openSync } from "node:fs";

/** @typedef {{ reader: number, writer: number, openReader(): number }} Ends A further reader never waits. */

/** A descriptor with this flag counts as neither a reader nor a writer. */
const O_PATH = 0o10000000;
/** Every Debian image has Perl, and not every one has Python. */
const HELPER =
  "pipe($readers[$_], $writers[$_]) for 0..2; syswrite STDOUT, join '', map { chr fileno $_ } @readers; getc";

/**
 * Node cannot make a pipe, so it takes three from a helper.
 * @returns {Promise<(() => Ends)[]>} Each opens both ends of its pipe, which is then empty.
 */
export async function makePipes() {
  const helper = spawn("perl", ["-e", HELPER], { env: { PATH: process.env.PATH } });
  const [descriptors] = await once(helper.stdout, "data");
  const held = [...descriptors].map((descriptor) => openSync(`/proc/${helper.pid}/fd/${descriptor}`, O_PATH));
  helper.stdin.end();
  await once(helper, "exit");
  return held.map((descriptor) => () => ({
    reader: openSync(`/proc/self/fd/${descriptor}`, constants.O_RDONLY),
    writer: openSync(`/proc/self/fd/${descriptor}`, constants.O_WRONLY),
    openReader: () => openSync(`/proc/self/fd/${descriptor}`, constants.O_RDONLY | constants.O_NONBLOCK),
  }));
}

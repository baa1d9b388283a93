// A server from a package or of the project, which runs as a child of the supervisor.
import { fillVariables } from "../workers/placeholders.mjs";
import { ChildTransport } from "./child-transport.mjs";
import { diagnose } from "./diagnose.mjs";
import { Failure, isServersError } from "./failure.mjs";
import { programOf, pythonVersionOf, variablesReadBy } from "./installed.mjs";

/** @import { Connect, MakeSource } from "./source.mjs" */

/** What Python and Node print before a nested error. */
const DECORATION = /^[\s|]*(<ref \*\d+>|\[cause\]:)?/;
/** The lines of stderr that best say why a server has ended, from the most telling. */
const TELLING_LINES = [/^[\w.]*(Error|Exception)\b/, /^(error|fatal)\b/i, /./];

/** @type {MakeSource} */
export function packageServer(server, { mounts = [] }, surroundings) {
  const { env } = surroundings;
  /** @type {ChildTransport | undefined} */
  let latest;

  /**
   * @param {Connect} connect
   * @param {"legacy" | "auto"} mode
   */
  async function start(connect, mode) {
    const args = server.args.flatMap((/** @type {string} */ argument) => fillVariables(argument, env) ?? []);
    const child = (latest = new ChildTransport([...programOf(server), ...args], surroundings));
    try {
      return await connect(() => child, mode);
    } catch (error) {
      const { ending } = child;
      await child.close();
      if (mode === "legacy" && isServersError(error)) throw error;
      const reason = ending ?? `did not complete the handshake (${/** @type {Error} */ (error).message})`;
      throw failure(`The server did not start: it ${reason}`, child.log, true);
    }
  }

  /**
   * @param {string} what
   * @param {string} log
   * @param {boolean} isStart
   */
  function failure(what, log, isStart) {
    const lines = log.split("\n").map((line) => line.replace(DECORATION, "").trim());
    const lastWords = TELLING_LINES.map((pattern) => lines.findLast((line) => pattern.test(line))).find(Boolean);
    const cause = lastWords ? `${what}: ${lastWords.slice(0, 500)}` : what;
    return new Failure(cause, remedyFor(`${what}\n${log}`, isStart));
  }

  /** @param {string} message */
  function remedyFor(message, isStart = false) {
    const pythonSdk = pythonVersionOf("mcp");
    const variables = () => variablesReadBy(server);
    return diagnose(message, { isStart, package: server.package ?? "", mounts, env, pythonSdk, variables });
  }

  return {
    // It may keep state without saying so, and need not expect two calls at once.
    concurrency: 1,
    restartDelayMs: 1000,
    listingLifetimeMs: Infinity,
    // The handshake comes first, since some older servers exit at a request that they do not know.
    open: (connect) =>
      start(connect, "legacy").catch((error) =>
        isServersError(error) ? start(connect, "auto") : Promise.reject(error),
      ),
    close: (client) => client.close(),
    remembers: () => true,
    mayRepeat: () => false,
    explain: (error) =>
      error instanceof Failure || !latest?.ending ? error : failure(`The server ${latest.ending}`, latest.log, false),
    remedyFor,
  };
}

// Errors that the spec causes, and that a handler's own message would blame on something else.
import { networkInterfaces } from "node:os";
import { isUnderSmith } from "./protocol.mjs";

const MISSING_PACKAGE = /ModuleNotFoundError|Cannot find package/;
const MISSING_PROGRAM = /exited with status 127:[^]*not found/;
const NEEDS_GLIBC = /Error (loading shared library|relocating)|ld-linux[\w-]*\.so|Cannot find module .*musl/;
const NO_CONNECTION =
  /ECONNREFUSED|ENETUNREACH|Connection refused|Network (is )?unreachable|Failed to connect|connection attempts failed/;
const NO_ADDRESS = /ENOTFOUND|EAI_AGAIN|failure in name resolution/;

export const isSealed = () =>
  Object.values(networkInterfaces()).every((addresses) => addresses?.every((address) => address.internal));

/**
 * The message, and after it what may mend it.
 * @param {string} message
 */
export function withRemedy(message) {
  if (NEEDS_GLIBC.test(message))
    return `${message}\n[A package that needs glibc needs docker.base_image: node:24-slim.]`;
  if (MISSING_PACKAGE.test(message)) return `${message}\n[A package must be listed in docker.dependencies.]`;
  if (MISSING_PROGRAM.test(message)) return `${message}\n[The package that has a program must be in docker.packages.]`;
  if (message.includes("serialize a BigInt")) return `${message}\n[ctx.json.stringify(value) writes its digits.]`;
  // smith hears of each name that is looked up, and names it in the result itself.
  if ((NO_CONNECTION.test(message) || (!isUnderSmith && NO_ADDRESS.test(message))) && isSealed()) {
    return `${message}\n[A tool reaches only the hosts and ports of permissions.network, and a test only its mock and tcp.]`;
  }
  return message;
}

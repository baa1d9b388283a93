// `handler.server`: an existing MCP server, reached with the official client.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { fillText } from "./placeholders.mjs";

/**
 * @import { Json } from "../json.mjs"
 * @import { Handler } from "../manifest.mjs"
 * @typedef {typeof import("./child-transport.mjs").ChildTransport} Transport
 */

/** The supervisor keeps the time, so the client's own timeout is as long as a timer can be. */
const NO_TIMEOUT = 2 ** 31 - 1;

export class Upstream {
  #client = new Client({ name: "smith", version: "1" });
  #connected;

  /**
   * @param {Handler} server
   * @param {Transport} Transport From the worker's own bundle, which would not recognise this bundle's exact numbers.
   */
  constructor(server, Transport) {
    this.#connected = this.#connect(server, Transport);
    this.#connected.catch(() => {});
  }

  /**
   * @param {string} name
   * @param {boolean} list
   * @returns {import("./node.mjs").Run}
   */
  handler(name, list) {
    return async (args, { signal, progress }) => {
      await this.#connected;
      if (list) return { json: (await this.#client.listTools()).tools };
      const onprogress = (/** @type {Json} */ update) => progress(update.progress, update.total);
      const request = /** @type {const} */ ({ method: "tools/call", params: { name, arguments: args } });
      return { result: await this.#client.request(request, { signal, onprogress, timeout: NO_TIMEOUT }) };
    };
  }

  /**
   * @param {Handler} server
   * @param {Transport} Transport
   */
  async #connect(server, Transport) {
    const [command, ...start] = server.registry === "npm" ? npmProgram(server) : pypiProgram(server);
    /** @type {string[]} */
    const given = server.args;
    const args = [...start, ...given.flatMap((argument) => fillText(argument, {}) ?? [])];
    await this.#client.connect(new Transport(command, args), { timeout: NO_TIMEOUT });
    // The supervisor replaces a dead worker, and with it the server.
    this.#client.onclose = () => process.exit(1);
  }
}

/** @param {Handler} server */
function npmProgram(server) {
  const folder = `/app/node_modules/${server.package}`;
  const { bin = {} } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const names = typeof bin === "string" ? [server.package.split("/").pop()] : Object.keys(bin);
  return [`/app/node_modules/.bin/${choose(names, server)}`];
}

/** @param {Handler} server */
function pypiProgram(server) {
  const normal = (/** @type {string} */ name) => name.toLowerCase().replace(/[-_.]+/g, "_");
  const info = readdirSync("/app/python").find(
    (name) => name.endsWith(".dist-info") && normal(name.split("-")[0]) === normal(server.package),
  );
  const file = `/app/python/${info}/entry_points.txt`;
  const scripts = /\[console_scripts\]([^[]*)/.exec(existsSync(file) ? readFileSync(file, "utf8") : "")?.[1] ?? "";
  const names = [...scripts.matchAll(/^\s*([^\s=]+)\s*=/gm)].map((match) => match[1]);
  return names.length > 0
    ? ["python3", `/app/python/bin/${choose(names, server)}`]
    : ["python3", "-m", normal(server.package)];
}

/**
 * @param {string[]} names The programs that the package installs.
 * @param {Handler} server
 */
function choose(names, server) {
  const wanted = server.bin ?? (names.length === 1 ? names[0] : server.package.split("/").pop());
  if (names.includes(wanted)) return wanted;
  throw new Error(
    `${server.package} installs these programs: ${names.join(", ") || "none"}. Name one in handler.server.bin.`,
  );
}

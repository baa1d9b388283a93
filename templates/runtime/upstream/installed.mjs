// What the image holds of a published server's package.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { TOOL_DIR } from "../manifest.mjs";
import { Failure } from "./failure.mjs";

/** @import { Handler } from "../manifest.mjs" */

const NODE_PACKAGES = "/app/node_modules";
const OF_PROJECT = "/smith/toolchain";
const VARIABLE_READ = /(?:process\.env(?:\.|\[["'])|environ(?:\.get\(|\[)["']|getenv\(["'])([A-Z][A-Z\d_]+)/g;

const hasEnvironment = () => existsSync(`${OF_PROJECT}/venv`);
const pythonPackages = () => (hasEnvironment() ? `${OF_PROJECT}/site-packages` : "/app/python");

/** @param {string} name */
const moduleName = (name) => name.toLowerCase().replace(/[-_.]+/g, "_");

/**
 * The program that starts the server, with its first arguments. Those of the project's own server are all in `args`.
 * @param {Handler} server
 * @returns {string[]}
 */
export function programOf(server) {
  if (!server.package) return [];
  if (server.registry === "npm") {
    const { bin = {} } = JSON.parse(readFileSync(`${NODE_PACKAGES}/${server.package}/package.json`, "utf8"));
    const names = typeof bin === "string" ? [server.package.split("/").pop()] : Object.keys(bin);
    return [`${NODE_PACKAGES}/.bin/${choose(names, server)}`];
  }
  const file = `${pythonPackages()}/${distInfoOf(server.package)}/entry_points.txt`;
  const scripts = /\[console_scripts\]([^[]*)/.exec(existsSync(file) ? readFileSync(file, "utf8") : "")?.[1] ?? "";
  const names = [...scripts.matchAll(/^\s*([^\s=]+)\s*=/gm)].map((match) => match[1]);
  return names.length > 0
    ? ["python3", `${hasEnvironment() ? `${OF_PROJECT}/venv` : pythonPackages()}/bin/${choose(names, server)}`]
    : ["python3", "-m", moduleName(server.package)];
}

/**
 * @param {string} name
 * @returns {string | undefined}
 */
export const pythonVersionOf = (name) => distInfoOf(name)?.match(/-(.*)\.dist-info$/)?.[1];

/**
 * The environment variables that the package's own code names.
 * @param {Handler} server
 * @returns {string[]}
 */
export function variablesReadBy({ registry, package: name }) {
  const ofPackage = () => (registry === "npm" ? `${NODE_PACKAGES}/${name}` : `${pythonPackages()}/${moduleName(name)}`);
  const folder = name ? ofPackage() : `${TOOL_DIR}/src`;
  const files = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  const names = files
    .filter((file) => file.isFile() && /\.([cm]?js|py)$/.test(file.name))
    .map((file) => `${file.parentPath ?? file.path}/${file.name}`)
    .filter((path) => !path.includes("/node_modules/", folder.length))
    .flatMap((path) => [...readFileSync(path, "utf8").matchAll(VARIABLE_READ)].map((match) => match[1]));
  return [...new Set(names)];
}

/** @param {string} name */
function distInfoOf(name) {
  const all = existsSync(pythonPackages()) ? readdirSync(pythonPackages()) : [];
  return all.find((entry) => entry.endsWith(".dist-info") && moduleName(entry.split("-")[0]) === moduleName(name));
}

/**
 * @param {string[]} names The programs that the package installs.
 * @param {Handler} server
 */
function choose(names, server) {
  const wanted = server.bin ?? (names.length === 1 ? names[0] : server.package.split("/").pop());
  if (names.includes(wanted)) return wanted;
  throw new Failure(`${server.package} installs these programs: ${names.join(", ") || "none"}.`, {
    text: "Name one in handler.server.bin.",
    key: "handler.server.bin",
  });
}

// Readies the container before any handler runs.
// When smith starts a tool, its first message carries test files, the relay's listeners and a CA.
import {
  chmodSync,
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { attempt } from "./attempt.mjs";
import { hold } from "./clock.mjs";
import { answerLookups } from "./lookups.mjs";
import { TOOL_DIR } from "./manifest.mjs";
import { HOLD, SETUP, SHORTCUT, VERSION } from "./protocol.mjs";
import { Relay } from "./relay.mjs";
import { openShortcut } from "./stdin.mjs";
import { Smith } from "./upstream/smith.mjs";
import { isWritable } from "./writable.mjs";

/**
 * @import { Link } from "./link.mjs"
 * @import { Manifest } from "./manifest.mjs"
 *
 * @typedef {object} Setup
 * @property {number} protocol
 * @property {Record<string, string>} files Path to content, in base64.
 * @property {string[]} readOnly Folders that stand in for read-only mounts.
 * @property {{ from: string, to: string }[]} mirrors Where the files are copied to.
 * @property {import("node:net").ListenOptions[]} listeners
 * @property {boolean} answersLookups
 * @property {string | null} ca
 * @property {boolean} exitsWithInput
 * @property {string[] | null} scratch Present if it takes one-off runs: the folders to empty after each.
 * @property {boolean} [mayCall] Whether smith takes its calls to other tools.
 * @property {boolean} [waitsForCall]
 * @property {string | null} [shortcut]
 * @property {import("./json.mjs").Json} [recorded] For a wrapped server, what it offered when it was tested.
 *
 * @typedef {object} Surroundings Where workers and a wrapped server run.
 * @property {Record<string, string | undefined>} env
 * @property {string} cwd
 * @property {string | null} ca
 * @property {Smith} [smith] Present if smith has started a wrapped server.
 * @property {Link} [callees] The way to other tools, if handlers may call them.
 * @property {boolean} [waitsForCall] Whether handlers load only when the first call comes.
 * @property {string[]} [scratch] Present if the container takes one-off runs.
 */

const FILES = `${TOOL_DIR}/src`;
export const DATA = `${__dirname}/data`;
const PACKAGES = process.env.SMITH_PACKAGES ?? "/app";
const SHELL_VARIABLES = { LANG: "C.UTF-8", USER: "smith", LOGNAME: "smith" };
const CA_VARIABLES = [
  "SSL_CERT_FILE",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "GIT_SSL_CAINFO",
  "HTTPLIB2_CA_CERTS",
  "AWS_CA_BUNDLE",
];

/**
 * @param {Manifest} manifest
 * @param {Link} link
 * @returns {Promise<Surroundings>}
 */
export async function prepare(manifest, link) {
  const { SMITH_SETUP, SMITH_CA_FILE, SMITH_TOKEN: _, ...inherited } = process.env;
  /** @type {Surroundings["env"]} */
  const env = { ...SHELL_VARIABLES, ...manifest.env, ...inherited, HOME: "/tmp" };
  env.NODE_USE_ENV_PROXY ??= inherited.HTTPS_PROXY && "1";
  env.SMITH_FILES = FILES;
  if (manifest.server?.registry) env.HOME = env.SMITH_DATA = isWritable(DATA) ? DATA : copyOfData();
  fillEnvironment(env, manifest);
  env.PATH = `${PACKAGES}/node_modules/.bin:${PACKAGES}/python/bin:${env.PATH}:${FILES}`;
  if (manifest.typescript) env.NODE_OPTIONS = `--import=${__dirname}/typescript.cjs ${env.NODE_OPTIONS ?? ""}`;
  env.PYTHONPATH = [`${PACKAGES}/python`, env.PYTHONPATH].filter(Boolean).join(":");

  let ca = SMITH_CA_FILE ? readFileSync(SMITH_CA_FILE, "utf8") : null;
  let smith;
  let callees;
  let scratch;
  let waitsForCall;
  if (SMITH_SETUP) {
    // Made first, because a frame for it may arrive in the same chunk as the setup.
    const relay = new Relay(link, manifest.httpPort);
    link.onControl(HOLD, hold);
    const setup = await receiveSetup(link);
    if (setup.protocol !== VERSION) throw new Error("This image was built by another version of smith");
    for (const [path, content] of Object.entries(setup.files)) {
      mkdirSync(dirname(path), { recursive: true });
      const bytes = Buffer.from(content, "base64");
      writeFileSync(path, bytes, { mode: bytes.subarray(0, 2).toString() === "#!" ? 0o777 : 0o666 });
    }
    for (const { from, to } of setup.mirrors) copyInto(to, from);
    for (const mount of setup.readOnly) freeze(mount);
    const listening = setup.listeners.map((address, rule) => relay.listenAt(address, rule));
    await Promise.all([...listening, setup.answersLookups && answerLookups(link, relay)]);
    if (setup.shortcut) await offerShortcut(link, setup.shortcut);
    ca = setup.ca;
    if (setup.recorded) smith = new Smith(link, setup.recorded);
    if (setup.mayCall) callees = link;
    scratch = setup.scratch ?? undefined;
    waitsForCall = setup.waitsForCall;
  }
  // A run's /tmp is empty.
  if (ca) trust(ca, env, scratch ? DATA : "/tmp");
  if (scratch) return { env, cwd: "/tmp", ca, callees, scratch };

  const [workdir] = manifest.mounts ?? [];
  if (workdir && statSync(workdir, { throwIfNoEntry: false })?.isDirectory())
    return { env, cwd: workdir, ca, smith, callees, waitsForCall };
  if (manifest.tools.some(({ handler }) => handler.kind === "command")) linkFilesInto("/tmp");
  return { env, cwd: env.SMITH_DATA ?? "/tmp", ca, smith, callees, waitsForCall };
}

/**
 * @param {string} ca
 * @param {Surroundings["env"]} env
 * @param {string} folder Where the certificates are written.
 */
function trust(ca, env, folder) {
  const { rootCertificates } = require("node:tls");
  const bundle = `${folder}/.smith-ca.pem`;
  writeFileSync(bundle, [...rootCertificates, ca].join("\n"));
  for (const name of CA_VARIABLES) env[name] = bundle;
  // Node has the public roots already, and would parse them again at every start.
  env.NODE_EXTRA_CA_CERTS = `${folder}/.smith-extra-ca.pem`;
  writeFileSync(env.NODE_EXTRA_CA_CERTS, ca);
}

/** Where the data folder is read-only, as behind `serve --read-only`, the server gets a copy if there is room for one. */
function copyOfData() {
  const copy = "/tmp/.smith-data";
  try {
    cpSync(DATA, copy, { recursive: true, verbatimSymlinks: true });
    return copy;
  } catch (error) {
    console.error(`smith: the data folder stays read-only, since it cannot be copied: ${error}`);
    rmSync(copy, { recursive: true, force: true });
    return DATA;
  }
}

/**
 * A value of the spec's `env` may name smith's folders. That of a wrapped server may also name a secret.
 * @param {Surroundings["env"]} env
 * @param {Manifest} manifest
 */
function fillEnvironment(env, manifest) {
  const ofServer = manifest.server ? ["SMITH_DATA", ...manifest.secrets.map(({ name }) => name)] : [];
  const known = new RegExp(`\\{\\{env\\.(${["SMITH_FILES", ...ofServer].join("|")})\\}\\}`, "g");
  for (const name of Object.keys(manifest.env)) env[name] = env[name]?.replace(known, (_, other) => env[other] ?? "");
}

/**
 * Lets a command name an included file by a relative path, in a working directory that it can still write to.
 * @param {string} folder
 */
function linkFilesInto(folder) {
  for (const name of existsSync(FILES) ? readdirSync(FILES) : []) {
    // The name may be taken, or the folder read-only. The file is in $SMITH_FILES all the same.
    attempt(() => symlinkSync(`${FILES}/${name}`, `${folder}/${name}`));
  }
}

/**
 * @param {Link} link
 * @returns {Promise<Setup>}
 */
function receiveSetup(link) {
  link.exitsWithInput = true;
  return new Promise((resolve) =>
    link.onControl(SETUP, (setup) => {
      link.exitsWithInput = setup.exitsWithInput;
      resolve(setup);
    }),
  );
}

/**
 * @param {Link} link
 * @param {string} path
 */
async function offerShortcut(link, path) {
  const opening = openShortcut(path);
  link.onControl(SHORTCUT, () => void opening.then((socket) => socket && link.readFrom(socket)));
  const socket = await opening;
  if (socket) link.writeTo(socket);
}

/**
 * Unlike `cpSync`, it leaves the modes of folders alone, which may be root's.
 * @param {string} to
 * @param {string} from
 */
function copyInto(to, from) {
  mkdirSync(to, { recursive: true });
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    if (entry.isDirectory()) copyInto(`${to}/${entry.name}`, `${from}/${entry.name}`);
    else copyFileSync(`${from}/${entry.name}`, `${to}/${entry.name}`);
  }
}

/** @param {string} path A mount that lies inside it has permissions of its own. */
function freeze(path) {
  const stats = statSync(path);
  for (const name of stats.isDirectory() ? readdirSync(path) : []) {
    if (statSync(`${path}/${name}`).dev === stats.dev) freeze(`${path}/${name}`);
  }
  // Podman's tmpfs belongs to root, so there the top folder stays writable.
  if (stats.uid === process.getuid?.()) chmodSync(path, stats.mode & 0o555);
}

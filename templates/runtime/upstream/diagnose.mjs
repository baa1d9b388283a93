// Reads a published server's error for what the sandbox denied it, and names the key of the spec that mends that.
import { isSealed } from "../remedies.mjs";
import { isWritable } from "../writable.mjs";

/**
 * @import { Remedy } from "./failure.mjs"
 *
 * @typedef {object} Facts
 * @property {boolean} isStart Whether the message is from a failed start, and not from a call.
 * @property {string} package
 * @property {string[]} mounts
 * @property {Record<string, string | undefined>} env
 * @property {string} [pythonSdk] The version of Python's `mcp` package.
 * @property {() => string[]} variables Those that the package's code reads.
 *
 * @typedef {(message: string, facts: Facts) => Remedy | false | undefined} Rule
 */

const DATA = "{{env.SMITH_DATA}}";

/**
 * The first group that any of `patterns` captures.
 * @param {string} message
 * @param {RegExp[]} patterns
 */
const captured = (message, ...patterns) => patterns.map((pattern) => pattern.exec(message)?.[1]).find(Boolean);

/** @type {Record<string, Rule>} The first that gives a remedy counts. */
const RULES = {
  newerSdk(message, { isStart, pythonSdk }) {
    if (!isStart) return undefined;
    const major = Number.parseInt(pythonSdk ?? "");
    const pythonBreak = /(?:Import|ModuleNotFound|Attribute|Type)Error: .*(?:'mcp\b|\b(?:Server|FastMCP)\b)/;
    if (major >= 2 && pythonBreak.test(message)) {
      const fix = `Add \`docker: { dependencies: ["mcp<${major}"] }\`.`;
      return { key: "docker.dependencies", text: `The MCP SDK, ${pythonSdk}, is too new for this server. ${fix}` };
    }
    const nodeBreak = /(?:is not defined by "exports" in|requested module) \S*(@modelcontextprotocol\/\w+)/;
    const sdk = captured(message, nodeBreak);
    const text = `The MCP SDK may be too new for this server. Add an older ${sdk}@VERSION to docker.dependencies.`;
    return !!sdk && { key: "docker.dependencies", text };
  },

  missingBrowser(message, facts) {
    const pattern = /Chromium distribution .* is not found|Executable doesn't exist|Could not find Chrom|not installed/;
    if (!pattern.test(message) || !/browser|chrom/i.test(message)) return undefined;
    const options = facts.package.includes("playwright")
      ? "add `--executable-path=/usr/bin/chromium`, `--headless`, `--no-sandbox` and `--isolated` to handler.server.args"
      : "give the server the path /usr/bin/chromium, and have it run headless and without the browser's own sandbox";
    const text = `The image has no browser. Add \`docker: { packages: [chromium] }\` and \`limits: { memory: 2GiB }\`, and ${options}.`;
    return { key: "docker.packages", text };
  },

  missingProgram(message) {
    const program = captured(
      message,
      /spawn(?:Sync)? ([\w.-]+) ENOENT/,
      /Bad (git) executable/,
      /FileNotFoundError: .*: '([\w-]+)'/,
      /sh: (?:\d+: |line \d+: )?([\w.-]+): (?:command )?not found/,
    );
    const fix = `Add its Debian package, such as \`docker: { packages: [${program}] }\`.`;
    return !!program && { key: "docker.packages", text: `The image lacks the program ${program}. ${fix}` };
  },

  missingPackage(message) {
    const name = captured(message, /No module named '(\w+)/, /Cannot find (?:package|module) '([@\w][^']*)'/);
    return !!name && { key: "docker.dependencies", text: `Add the package that has ${name} to docker.dependencies.` };
  },

  othersData(message, { env }) {
    if (!/(EACCES|permission denied).*\/smith\/data\//i.test(message) || !env.SMITH_VOLUME) return undefined;
    const command = `docker run --rm -v ${env.SMITH_VOLUME}:/data busybox chown -R ${process.getuid?.()} /data`;
    return {
      text: `A tool runs as the owner of its mounts, and another user wrote its data. The user mends that with \`${command}\`.`,
    };
  },

  readOnlyPath(message, { mounts, variables }) {
    const line = captured(
      message,
      /^(.*(?:EROFS|read-only file system|readonly database|unable to open database file).*)$/im,
      /^(.*(?:EACCES|permission denied).*'\/app\/.*)$/im,
    );
    if (!line) return undefined;
    const path = captured(line, /["'](\/[^"']*)["']/);
    const mount = mounts.findLast((target) => `${path}/`.startsWith(`${target}/`));
    if (mount && isWritable(mount)) return { text: `smith keeps ${path} read-only, since it is protected or hidden.` };
    if (mount) {
      const text = `${mount} is mounted read-only. To let the server write there, give it \`write: true\` in permissions.mounts.`;
      return { key: "permissions.mounts", text };
    }
    // What failed may be a temporary file, whose name goes on after the real one's extension.
    const name = /^\.?[^.]+(\.[^.]+)?/.exec(path?.split("/").pop() ?? "")?.[0];
    const place = `"${DATA}/${name ?? "FILE"}"`;
    const variable = variables().find((name) => /_(FILE|PATH|DIR|DB)$/.test(name));
    const fix = variable
      ? `It reads the variable ${variable}, so try \`env: { ${variable}: ${place} }\`.`
      : `Give it a path such as ${place} in \`env\` or handler.server.args, or add a folder to permissions.mounts.`;
    const text = `${path ?? "That path"} is read-only. The server can keep files in its data folder, ${DATA}. ${fix}`;
    return { key: "env", text };
  },

  refusedAddress(message) {
    const pattern = /https?:\/\/([\w.-]+(?::\d+)?)\S* .*(?:\b127\.[\d.]+|::1\b).*(?:not a public|private) address/;
    const host = captured(message, pattern);
    if (!host || !isSealed()) return undefined;
    const option = captured(message, /(--[a-z-]*private[a-z-]*)/) ?? "the option that allows those";
    const text = `In the sandbox every allowed host has a loopback address. Add ${option} to handler.server.args, and allow the host with \`permissions: { network: ["${host}"] }\`. The server still reaches no other.`;
    return { key: "permissions.network", text };
  },

  blockedHost(message) {
    const pattern =
      /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|Connection refused|name resolution|Name or service not known|fetch failed|connection (issue|attempts failed)|ConnectError|ERR_(NAME_NOT_RESOLVED|NAME_RESOLUTION_FAILED|CONNECTION_REFUSED|INTERNET_DISCONNECTED)/;
    if (!pattern.test(message) || !isSealed()) return undefined;
    const host = captured(
      message,
      /(?:ENOTFOUND|EAI_AGAIN) ([\w.-]+)/,
      /(?:ECONNREFUSED|ENETUNREACH) ([\d.]+:\d+)/,
      /https?:\/\/([\w.-]+(?::\d+)?)/,
      /host='([\w.-]+)'/,
    );
    const example = `\`permissions: { network: ["${host ?? "HOST:PORT"}"] }\``;
    const text = `The server reaches only the hosts of permissions.network. If ${host ?? "its host"} is not among them, add it, as in ${example}, or write \`network: open\`.`;
    return { key: "permissions.network", text };
  },

  unsetVariable(message, { env, isStart }) {
    const complaints = message.match(/^.*(required|not set|unset|missing|must be|please set|provide|KeyError).*$/gim);
    const names = complaints?.join("\n").match(/\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b/g) ?? [];
    const unset = names.filter((name) => !env[name] && !name.startsWith("ERR_"));
    const secret = unset.find((name) => /TOKEN|KEY|SECRET|PASSWORD|CREDENTIAL/.test(name));
    if (secret) {
      const text = `Add \`permissions: { secrets: [${secret}] }\`, and run \`smith secret set ${secret}\`.`;
      return { key: "permissions.secrets", text };
    }
    const text = `Set ${unset[0]} in \`env\`, or if it is secret, name it in permissions.secrets.`;
    return isStart && unset.length > 0 && { key: "env", text };
  },

  missingPath(message, { isStart }) {
    const pattern = /ENOENT|No such file or directory|does not exist|not a valid|NoSuchPathError|not accessible/;
    const text = "Of this machine's files, the server sees only the folders of permissions.mounts, at their targets.";
    return isStart && pattern.test(message) && { key: "permissions.mounts", text };
  },

  overLimit(message, { isStart }) {
    if (/killed by SIG(KILL|ABRT)/.test(message)) {
      return { key: "limits.memory", text: "It may have run out of memory. Raise limits.memory." };
    }
    const text =
      "It must speak MCP on stdio, which may take an option in handler.server.args. If it is only slow, raise limits.timeout.";
    return isStart && message.includes("timed out") && { key: "limits.timeout", text };
  },
};

/**
 * @param {string} message
 * @param {Facts} facts
 * @returns {Remedy | undefined}
 */
export function diagnose(message, facts) {
  // The patterns take time that grows with the square of a line's length.
  const shortened = message.slice(-20_000).replace(/^(.{500}).+$/gm, "$1");
  for (const rule of Object.values(RULES)) {
    const remedy = rule(shortened, facts);
    if (remedy) return remedy;
  }
  return undefined;
}

import { git, withRepository } from "./git.mjs";
import { findSecret } from "./secrets.mjs";

/**
 * @import { Repository } from "./git.mjs"
 * @typedef {{ url?: string, repo?: string, path?: string, since?: string, author?: string, limit: number }} Args
 * @typedef {{ signal: AbortSignal }} Context
 */

/** Keeps the repository's diff programs from running. */
const LOG = ["log", "--no-color", "--no-ext-diff", "--no-textconv", "--encoding=UTF-8"];

/**
 * Each input follows `=` or `--`, so none can become an option.
 * @param {Args} args
 */
const filters = ({ since, author, path }) => [
  ...(since ? [`--since=${since} 00:00:00 +0000`] : []),
  ...(author ? [`--author=${author}`, "--fixed-strings", "--regexp-ignore-case"] : []),
  "--",
  ...(path ? [path] : []),
];

/** @type {(args: Args, ctx: Context) => Promise<object>} */
export const history = (args, { signal }) =>
  withRepository(args, signal, async (repository) => {
    const options = [`--max-count=${args.limit + 1}`, "--format=%H%x00%aN%x00%aI%x00%s"];
    const commits = [];
    for await (const line of git(repository, ...LOG, ...options, ...filters(args))) {
      const [commit, author, date, subject] = line.split("\0");
      commits.push({ commit, author, date, subject });
    }
    return { commits: commits.slice(0, args.limit), truncated: commits.length > args.limit };
  });

/** @type {(args: Args, ctx: Context) => Promise<object>} */
export const hot_files = (args, { signal }) =>
  withRepository(args, signal, async (repository) => {
    const files = new Map();
    for await (const line of git(repository, ...LOG, "--format=", "--numstat", "--no-renames", ...filters(args))) {
      const [added, deleted, path] = line.split("\t");
      if (!path) continue;
      const file = files.get(path) ?? { path, commits: 0, added: 0, deleted: 0 };
      file.commits += 1;
      file.added += Number(added) || 0; // A binary file has "-".
      file.deleted += Number(deleted) || 0;
      files.set(path, file);
    }
    const ranked = [...files.values()].sort((a, b) => b.commits - a.commits || b.added - a.added);
    return { files: ranked.slice(0, args.limit), truncated: ranked.length > args.limit };
  });

/** @type {(args: Args, ctx: Context) => Promise<object>} */
export const secrets = (args, { signal }) =>
  withRepository(args, signal, async (repository) => {
    const tree = await scan(treeLines(repository, args), args.limit);
    const past = await scan(addedLines(repository, args), args.limit);
    return { tree: tree.found, history: past.found, truncated: tree.truncated || past.truncated };
  });

/**
 * @param {AsyncIterable<{ text: string }>} lines
 * @param {number} limit
 */
async function scan(lines, limit) {
  const found = [];
  for await (const { text, ...place } of lines) {
    const secret = findSecret(text);
    if (secret && found.length === limit) return { found, truncated: true };
    if (secret) found.push({ ...place, ...secret });
  }
  return { found, truncated: false };
}

/**
 * The lines of the files that git does not ignore. A clone has no working tree, so HEAD stands in.
 * @param {Repository} repository
 * @param {Args} args
 */
async function* treeLines(repository, args) {
  const options = [
    "-I",
    "-n",
    "-z",
    "--no-color",
    "--no-column",
    "-e",
    "",
    repository.isClone ? "HEAD" : "--untracked",
  ];
  for await (const match of git(repository, "grep", ...options, ...filters(args))) {
    const [path, line, text = ""] = match.split("\0");
    yield { path: path.replace(/^HEAD:/, ""), line: Number(line), text };
  }
}

/**
 * The lines that commits on any branch added.
 * @param {Repository} repository
 * @param {Args} args
 */
async function* addedLines(repository, args) {
  // With ">" for added lines, no file's content can pass for a "+++" header.
  const patch = ["--unified=0", "--no-prefix", "--submodule=short", "--output-indicator-new=>"];
  let [commit, path, line] = ["", "", 0];
  for await (const text of git(repository, ...LOG, "--all", "--format=commit %H", ...patch, ...filters(args))) {
    if (text.startsWith("commit ")) commit = text.slice("commit ".length);
    else if (text.startsWith("+++ ")) path = text.slice("+++ ".length).trimEnd();
    else if (text.startsWith("@@ ")) line = Number(/\+(\d+)/.exec(text)?.[1]);
    else if (text.startsWith(">")) yield { commit, path, line: line++, text };
  }
}

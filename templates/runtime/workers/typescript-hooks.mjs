// Module hooks that run TypeScript on any Node from 20, with its line numbers. Types are removed, not checked.
import { readFileSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { transform } from "sucrase";

/** The query marks an inline handler, whose name does not tell its language. */
const TYPESCRIPT = /^file:.*(\.m?ts|\?typescript)$/;

/**
 * TypeScript names `./a.ts` as `./a.js`, or as `./a`.
 * @param {string} specifier
 * @param {{ parentURL?: string }} context
 * @param {Function} next
 */
export function resolve(specifier, context, next) {
  const { parentURL = "" } = context;
  if (!specifier.startsWith(".") || !TYPESCRIPT.test(parentURL)) return next(specifier, context);
  const isFile = (/** @type {string} */ path) =>
    statSync(new URL(path, parentURL), { throwIfNoEntry: false })?.isFile();
  const meanings = [specifier, specifier.replace(/\.(m?)js$/, ".$1ts"), `${specifier}.ts`, `${specifier}/index.ts`];
  return next(meanings.find(isFile) ?? specifier, context);
}

/**
 * @param {string} url
 * @param {object} context
 * @param {Function} next
 */
export function load(url, context, next) {
  if (!TYPESCRIPT.test(url)) return next(url, context);
  const path = fileURLToPath(url);
  const source = readFileSync(path, "utf8");
  try {
    const { code } = transform(source, { transforms: ["typescript"], disableESTransforms: true });
    return { format: "module", source: code, shortCircuit: true };
  } catch (/** @type {any} */ error) {
    if (!error.loc) throw error;
    const place = url.endsWith("?typescript") ? "the handler" : path.split("/").pop();
    const line = source.split("\n")[error.loc.line - 1].trim().slice(0, 200);
    const problem = error.message.replace(/ \(\d+:\d+\)$/, "");
    throw new SyntaxError(`${problem}, on line ${error.loc.line} of ${place}${line && `: ${line}`}`);
  }
}

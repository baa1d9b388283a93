// The value of a `binary` input: base64, or the path of a file in a mount.
import { openAsBlob, readFileSync } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { basename, dirname, relative, resolve } from "node:path";
import { isObject } from "../../json.mjs";

/** @import { Json } from "../../json.mjs" */

/** smith binds an empty file and an empty folder here, and over all that a mount hides. */
const COVERS = ["/smith/hidden/file", "/smith/hidden/folder"];

/** Bytes as a body or as a part of one, and base64 anywhere else. */
export class Upload {
  #input;
  #given;
  #file;

  /**
   * @param {string} input
   * @param {string} given
   * @param {{ path: string, blob: Blob }} [file]
   */
  constructor(input, given, file) {
    this.#input = input;
    this.#given = given;
    this.#file = file;
  }

  get filename() {
    return this.#file && basename(this.#given.replace(/^@/, ""));
  }

  /** @returns {Blob} */
  blob() {
    if (this.#file) return this.#file.blob;
    const bytes = Buffer.from(this.#given, "base64");
    // Node skips whatever is not base64, which would send other bytes than were meant.
    const plain = (/** @type {string} */ text) =>
      text
        .replace(/\s|=+$/g, "")
        .replaceAll("+", "-")
        .replaceAll("/", "_");
    if (bytes.toString("base64url") === plain(this.#given.trim())) return new Blob([bytes]);
    throw new Error(`\`${this.#input}\` is not base64. Encode the bytes, or write @PATH for a file.`);
  }

  toJSON() {
    return this.#file ? readFileSync(this.#file.path, "base64") : this.#given;
  }
}

/**
 * The arguments, with an `Upload` wherever the schema says `binary`.
 * @param {any} value
 * @param {Json | undefined} schema
 * @param {string[]} mounts
 * @param {string} [input]
 * @returns {Promise<any>}
 */
export async function withUploads(value, schema, mounts, input = "") {
  const inner = (/** @type {unknown} */ child, /** @type {Json} */ of, /** @type {string | number} */ key) =>
    withUploads(child, of, mounts, input ? `${input}.${key}` : String(key));
  if (!schema) return value;
  if (Array.isArray(value)) return Promise.all(value.map((item, index) => inner(item, schema.items, index)));
  if (isObject(value)) {
    const fields = Object.entries(value).map(async ([key, field]) => [
      key,
      await inner(field, propertyOf(schema, key), key),
    ]);
    return Object.fromEntries(await Promise.all(fields));
  }
  if (typeof value !== "string" || schema.contentEncoding !== "base64") return value;
  // Many a path is valid base64 too, but no file's base64 begins with a mount's name.
  const isPath = value.startsWith("@") || mounts.some((mount) => value.startsWith(`${mount}/`));
  return new Upload(input, value, isPath ? await open(input, value.replace(/^@/, ""), mounts) : undefined);
}

/**
 * @param {Json} schema
 * @param {string} key
 * @returns {Json}
 */
function propertyOf(schema, key) {
  const owner = [schema, ...(schema.anyOf ?? [])].find(({ properties = {} }) => Object.hasOwn(properties, key));
  return owner ? owner.properties[key] : schema.additionalProperties;
}

/**
 * Only a mount's files are sent, since others, such as /proc/self/environ, hold the tool's secrets.
 * @param {string} input
 * @param {string} given
 * @param {string[]} mounts
 */
async function open(input, given, mounts) {
  if (await isHidden(resolve(given))) {
    throw new Error(`\`${input}\`: ${given} is hidden from this tool. To send it, name it in its mount's \`reveal\`.`);
  }
  const path = await realpath(given).catch(() => undefined);
  const roots = await Promise.all(mounts.map((mount) => realpath(mount).catch(() => mount)));
  if (path && roots.some((root) => relative(root, path).split("/")[0] !== "..") && (await stat(path)).isFile()) {
    return { path, blob: await openAsBlob(path) };
  }
  const fix = mounts.length > 0 ? `Name one in ${mounts.join(" or ")}` : "Add its folder to permissions.mounts";
  throw new Error(`\`${input}\`: ${given} is not a file in a mount. ${fix}, or send base64.`);
}

/**
 * @param {string} path
 * @returns {Promise<boolean>}
 */
async function isHidden(path) {
  const identify = (/** @type {string} */ one) => stat(one, { bigint: true }).catch(() => undefined);
  const [found, ...covers] = await Promise.all([path, ...COVERS].map(identify));
  if (!found) return path !== "/" && isHidden(dirname(path));
  return covers.some((cover) => cover?.dev === found.dev && cover.ino === found.ino);
}

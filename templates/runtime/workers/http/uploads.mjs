// The value of a `binary` input: base64, or the path of a file in a mount.
import { closeSync, openAsBlob, openSync, readFileSync, readSync } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { basename, dirname, extname, relative, resolve } from "node:path";
import { isObject } from "../../json.mjs";
import { mediaTypeOf } from "../bytes.mjs";

/** @import { Json } from "../../json.mjs" */

/** smith binds an empty file and an empty folder here, and over all that a mount hides. */
const COVERS = ["/smith/hidden/file", "/smith/hidden/folder"];

/** Bytes as a body or as a part of one, and base64 anywhere else. The field's `format` may say otherwise. */
export class Upload {
  #input;
  #given;
  #format;
  #file;

  /**
   * @param {string} input
   * @param {string} given
   * @param {string} [format]
   * @param {{ path: string, blob: Blob }} [file]
   */
  constructor(input, given, format, file) {
    this.#input = input;
    this.#given = given;
    this.#format = format;
    this.#file = file;
  }

  get filename() {
    return this.#file && basename(this.#given.replace(/^@/, ""));
  }

  /** The base64 alphabet in which it is sent even where bytes could be. */
  get encoding() {
    return this.#format === "base64" || this.#format === "base64url" ? this.#format : undefined;
  }

  /** Whether it is sent as bytes wherever they can be: also in a form, and as a body of a JSON type. */
  get isRaw() {
    return this.#format === "binary";
  }

  /** @returns {Buffer} */
  bytes() {
    if (this.#file) return readFileSync(this.#file.path);
    const bytes = Buffer.from(this.#given, "base64");
    // Node skips whatever is not base64, which would send other bytes than were meant.
    if (bytes.toString("base64url") === urlSafe(this.#given.trim()).replace(/\s|=+$/g, "")) return bytes;
    throw new Error(`\`${this.#input}\` is not base64. Encode the bytes, or write @PATH for a file.`);
  }

  /**
   * The type that its first bytes show, or else the offered one that its extension names, or else the first.
   * @param {string[]} offered
   * @param {string} [filename]
   */
  typeAmong(offered, filename = this.filename ?? "") {
    const exact = offered.filter((type) => !type.includes("*"));
    const extension = extname(filename).slice(1).toLowerCase();
    const named = exact.find((type) => type.split(/[/+;]/)[1] === (extension === "txt" ? "plain" : extension));
    return mediaTypeOf(this.#head()) ?? named ?? exact[0] ?? "application/octet-stream";
  }

  #head() {
    if (!this.#file) return this.bytes();
    const head = Buffer.alloc(16);
    const descriptor = openSync(this.#file.path, "r");
    try {
      return head.subarray(0, readSync(descriptor, head));
    } finally {
      closeSync(descriptor);
    }
  }

  /** What a body or a part holds. */
  blob() {
    if (this.encoding) return new Blob([this.#inAlphabet(this.bytes().toString("base64"))]);
    return this.#file?.blob ?? new Blob([new Uint8Array(this.bytes())]);
  }

  toJSON() {
    return this.#inAlphabet(this.#file ? this.bytes().toString("base64") : this.#given);
  }

  /** @param {string} base64 */
  #inAlphabet(base64) {
    return this.encoding === "base64url" ? urlSafe(base64) : base64;
  }
}

/** @param {string} base64 */
const urlSafe = (base64) => base64.replaceAll("+", "-").replaceAll("/", "_");

/**
 * The arguments, with an `Upload` wherever the schema says `binary`.
 * @param {any} value
 * @param {Json | undefined} schema
 * @param {string[]} mounts
 * @param {string} [input]
 * @returns {Promise<any>}
 */
export async function withUploads(value, schema, mounts, input = "") {
  const choices = choicesFor(value, schema);
  /** @type {(child: unknown, key: string | number, schemaIn: (choice: Json) => Json) => Promise<unknown>} */
  const inner = (child, key, schemaIn) =>
    withUploads(child, { anyOf: choices.map(schemaIn) }, mounts, input ? `${input}.${key}` : String(key));
  if (choices.length === 0) return value;
  if (Array.isArray(value)) return Promise.all(value.map((item, index) => inner(item, index, ({ items }) => items)));
  if (isObject(value)) {
    const fields = Object.entries(value).map(async ([key, field]) => [
      key,
      await inner(field, key, (choice) => propertyOf(choice, key)),
    ]);
    return Object.fromEntries(await Promise.all(fields));
  }
  const files = choices.filter((choice) => choice.contentEncoding === "base64");
  if (typeof value !== "string" || files.length === 0) return value;
  // Many a path is valid base64 too, but no file's base64 begins with a mount's name.
  const isPath = value.startsWith("@") || mounts.some((mount) => value.startsWith(`${mount}/`));
  if (!isPath && files.length < choices.length) return value;
  const file = isPath ? await open(input, value.replace(/^@/, ""), mounts) : undefined;
  return new Upload(input, value, files[0].format, file);
}

/**
 * The schemas that may be meant for a value. Objects are told apart by what they require, and by their constants.
 * @param {unknown} value
 * @param {Json | undefined} schema
 * @returns {Json[]}
 */
function choicesFor(value, schema) {
  if (!isObject(schema)) return [];
  if (schema.anyOf) return schema.anyOf.flatMap((/** @type {Json} */ choice) => choicesFor(value, choice));
  if (typeof value === "string") return [schema.type ?? "string"].flat().includes("string") ? [schema] : [];
  if (!isObject(value)) return [schema];
  const isRuledOut = (/** @type {string} */ key) =>
    typeof value[key] === "string" && propertyOf(schema, key)?.enum?.includes(value[key]) === false;
  const hasRequired = (schema.required ?? []).every((/** @type {string} */ key) => Object.hasOwn(value, key));
  return hasRequired && !Object.keys(value).some(isRuledOut) ? [schema] : [];
}

/**
 * @param {Json} schema
 * @param {string} key
 * @returns {Json}
 */
function propertyOf({ properties = {}, additionalProperties }, key) {
  return Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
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

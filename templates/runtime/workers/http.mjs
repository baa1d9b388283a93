// `handler.http`: one request to an API.
import { isObject, parse, stringify } from "../json.mjs";
import { collect, fromBytes } from "./bytes.mjs";
import { asText, fillJson, fillText } from "./placeholders.mjs";

/**
 * @import { Json } from "../json.mjs"
 * @import { Handler, Listing } from "../manifest.mjs"
 */

/** Enough of an error page to see what the server objects to. */
const ERROR_BODY_BYTES = 4000;
const MAX_REDIRECTS = 5;

/**
 * @param {Handler} handler
 * @param {Listing} _listing
 * @param {number} limit
 * @returns {import("./node.mjs").Run}
 */
export function httpHandler(handler, _listing, limit) {
  return async (args, { signal }) => {
    const { url, ...request } = buildRequest(handler, args);
    const reply = await send(url, { ...request, signal });
    // The query is left out, since it may hold a key.
    const place = `${url.origin}${url.pathname}`;
    const bytes = await collect(reply.body ?? [], reply.ok ? limit : ERROR_BODY_BYTES);
    if (!reply.ok) {
      // The supervisor redacts secrets, but cannot know them once they are in base64.
      const login = request.headers.get("authorization")?.match(/^Basic (.+)/)?.[1];
      const echoed = bytes.toString("utf8", 0, ERROR_BODY_BYTES).trim();
      const body = login ? echoed.replaceAll(login, "[redacted]") : echoed;
      return {
        error: `${request.method} ${place} answered ${reply.status} ${reply.statusText}${body && `:\n${body}`}`,
      };
    }

    if (bytes.length === 0) return { json: { status: reply.status } };
    const type = reply.headers.get("content-type")?.split(";")[0] ?? "";
    if (/json/i.test(type) || !type) {
      try {
        return { json: parse(new TextDecoder().decode(bytes)) };
      } catch {
        // It is cut or mislabelled, and still worth reading as text.
      }
    }
    return fromBytes(bytes, place, type);
  };
}

/**
 * Follows redirects itself, because `fetch` would carry an API key header to another site.
 * @param {URL} url
 * @param {RequestInit} request
 * @returns {Promise<Response>}
 */
async function send(url, request, redirects = MAX_REDIRECTS) {
  const reply = await fetch(url, { ...request, redirect: "manual" });
  const location = reply.headers.get("location");
  if (![301, 302, 303, 307, 308].includes(reply.status) || !location || redirects === 0) return reply;

  const next = new URL(location, url);
  const sameSite = next.origin === url.origin;
  const repeats = reply.status >= 307;
  if (!sameSite && repeats && request.body) return reply;
  await reply.body?.cancel();
  const headers = sameSite ? request.headers : {};
  return send(next, repeats ? { ...request, headers } : { headers, signal: request.signal }, redirects - 1);
}

/**
 * @param {Json} handler
 * @param {Json} args
 * @returns {{ url: URL, method: string, headers: Headers, body?: string }}
 */
export function buildRequest(handler, args) {
  const {
    method,
    url: template,
    query = {},
    separators = {},
    headers: headerTemplates = {},
    body: bodyTemplate,
  } = handler;
  const address = fillText(template, args, inUrl);
  if (address === undefined) throw new Error(`The URL ${template} needs a value that is not set`);
  const url = new URL(address);
  const search = String(asForm(fillJson(query, args), separators));
  if (search) url.search += `${url.search && "&"}${search}`;

  const headers = new Headers({ accept: "application/json, */*;q=0.5" });
  for (const [name, value] of Object.entries(fillJson(headerTemplates, args))) {
    const text = Array.isArray(value) ? value.map(asText).join(",") : asText(value);
    if (/[\0\r\n]|[^\0-\xff]/.test(text))
      throw new Error(`The header ${name} cannot hold line breaks or characters outside Latin-1`);
    headers.set(name, text);
  }

  const login = handler.basic_auth && fillText(handler.basic_auth, args);
  if (login) headers.set("authorization", `Basic ${Buffer.from(login).toString("base64")}`);

  const body = fillJson(bodyTemplate, args);
  if (body === undefined) return { url, method, headers };
  if (!headers.has("content-type")) headers.set("content-type", "application/json");
  const type = headers.get("content-type") ?? "";
  if (/x-www-form-urlencoded/i.test(type) && isObject(body))
    return { url, method, headers, body: String(asForm(body)) };
  return { url, method, headers, body: /json/i.test(type) ? stringify(body) : asText(body) };
}

/**
 * @param {string} text
 * @param {string} before
 * @param {string} name
 */
function inUrl(text, before, name) {
  // URL parsers resolve dot segments even when they are percent-encoded, and an empty one names another route.
  if (!before.includes("?") && /^\.{0,2}$/.test(text))
    throw new Error(`\`${name}\` cannot be "${text}" in a URL's path`);
  return encodeURIComponent(text);
}

/**
 * A list repeats its key unless it has a separator, and an object becomes `key[field]`.
 * @param {Json} fields
 * @param {Record<string, string>} [separators]
 */
function asForm(fields, separators = {}) {
  const form = new URLSearchParams();
  for (const [key, value] of Object.entries(fields)) {
    if (isObject(value))
      for (const [field, inner] of Object.entries(value)) form.append(`${key}[${field}]`, asText(inner));
    else if (Array.isArray(value) && Object.hasOwn(separators, key))
      form.append(key, value.map(asText).join(separators[key]));
    else for (const item of [value].flat()) if (item !== null) form.append(key, asText(item));
  }
  return form;
}

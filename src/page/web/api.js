// Requests to the gateway, and its token.
import { parse } from "./json.js";
import { recall, remember } from "./storage.js";

/** @import { Json } from "./json.js" */

export const hasToken = () => Boolean(recall("token"));

/** @param {string} text The token, or the page's address with the token in it. */
export function setToken(text) {
  const inAddress = URL.canParse(text.trim()) && new URL(text.trim()).searchParams.get("token");
  // A header cannot hold other characters, and no token has them.
  remember("token", (inAddress || text.trim()).replace(/[^!-~]/g, "?"));
}

/** So that it is not shown, bookmarked or shared with the address. */
export function takeTokenFromAddress() {
  if (new URLSearchParams(location.search).has("token")) setToken(location.href);
  history.replaceState(null, "", `/${location.hash}`);
}

/** Makes this tab a client of its own, and the same one after a reload. */
function tabNumber() {
  if (!recall("tab")) remember("tab", String(crypto.getRandomValues(new Uint32Array(1))[0]));
  return recall("tab");
}

/**
 * Its error has a `hint`, as those of smith do, and the HTTP `status` if there is one.
 * @param {string} path
 * @param {RequestInit} [options]
 * @returns {Promise<Json>}
 */
export async function request(path, options) {
  const lost = () => {
    throw Object.assign(new Error("the gateway does not answer"), { hint: "start it again with `smith serve --http`" });
  };
  const headers = { authorization: `Bearer ${recall("token")}`, "smith-tab": tabNumber() };
  const reply = await fetch(path, { ...options, headers }).catch(lost);
  const text = await reply.text().catch(lost);
  if (reply.ok) return parse(text);
  const isJson = reply.headers.get("content-type") === "application/json";
  const { message, hint } = isJson ? parse(text).error : { message: text || reply.statusText, hint: undefined };
  throw Object.assign(new Error(message), { hint, status: reply.status });
}

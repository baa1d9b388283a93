// `handler.http`: one request to an API.
import { withPlainHost } from "../../hosts.mjs";
import { wasCut } from "./cut.mjs";
import { readBody, readErrorBody, shownHeaders } from "./reply.mjs";
import { buildRequest } from "./request.mjs";
import { withUploads } from "./uploads.mjs";

const MAX_REDIRECTS = 5;

/** @type {import("../adapter.mjs").Adapter} */
export function httpHandler(handler, listing, { mounts = [] }) {
  return async (args, call) => {
    const { url, ...request } = buildRequest(handler, await withUploads(args, listing.inputSchema, mounts));
    const reply = await send(url, { ...request, signal: call.signal });
    const headers = shownHeaders(reply, handler.reply_headers ?? []);
    // The query is left out, since it may hold a key.
    const place = `${url.origin}${url.pathname}`;
    if (reply.ok) {
      const outcome = await readBody(reply, place, call).catch((error) => {
        // This is how `fetch` reports a connection that has failed during the body.
        if (error.message !== "terminated") throw error;
      });
      return outcome && !wasCut()
        ? { ...outcome, headers }
        : { error: `The reply of ${place} broke off before its end` };
    }

    const body = await readErrorBody(reply);
    return {
      error: `${request.method} ${place} answered ${reply.status} ${reply.statusText}${body && `:\n${body}`}`,
      headers,
    };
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
  const sameSite = withPlainHost(next).origin === withPlainHost(url).origin;
  const repeats = reply.status >= 307;
  if (!sameSite && repeats && request.body) return reply;
  await reply.body?.cancel();
  const headers = sameSite ? request.headers : {};
  return send(next, repeats ? { ...request, headers } : { headers, signal: request.signal }, redirects - 1);
}

// A server at a URL, which runs outside the container.
import { attempt } from "../attempt.mjs";
import { withPlainHost } from "../hosts.mjs";
import { fillVariables } from "../workers/placeholders.mjs";
import { withCookies } from "./cookies.mjs";
import { exactFetch } from "./exact-fetch.mjs";
import { Failure, isServersError } from "./failure.mjs";
import { HttpTransport } from "./http-transport.mjs";
import { scopeFailure } from "./scopes.mjs";

/**
 * @import { Handler, Manifest } from "../manifest.mjs"
 * @import { MakeSource, Sdk } from "./source.mjs"
 */

/** A server without sessions gives no sign of a restart, so its tools are listed again before a call. */
const REMOTE_LISTING_LIFETIME_MS = 30_000;
const UNKNOWN_CLIENT = /session|not initiali[sz]ed|protocol.version/i;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

/** @type {MakeSource} */
export function urlServer(server, manifest, surroundings) {
  const { env, smith } = surroundings;
  const hidden = Object.fromEntries(manifest.secrets.map(({ name }) => [name, `$${name}`]));
  /** The URL for messages, with no secret filled in. */
  const label = fillVariables(server.url, { ...env, ...hidden }) ?? server.url;
  /** A client that has been closed no longer tells. */
  const withSession = new WeakSet();
  /** @type {ReturnType<exactFetch> | undefined} */
  let fetch;

  return {
    concurrency: manifest.stateful ? 1 : manifest.limits.concurrency,
    restartDelayMs: 0,
    listingLifetimeMs: REMOTE_LISTING_LIFETIME_MS,
    remembers: (client) => withSession.has(client),

    // Tries the transports from the newest to the oldest, for as long as the server answers with a refusal.
    async open(connect) {
      const url = new URL(fillVariables(server.url, env) ?? "");
      if (LOOPBACK.test(withPlainHost(url).hostname)) this.listingLifetimeMs = 0;
      const filled = Object.entries(server.headers).map(([name, value]) => [name, fillVariables(value, env)]);
      const headers = new Headers(
        /** @type {[string, string][]} */ (filled.filter(([, value]) => value !== undefined)),
      );
      const send = (fetch ??= withCookies(url, exactFetch(url, surroundings, server.alias)));
      const login = headers.has("authorization") ? undefined : smith?.login;
      const options = {
        /** @type {typeof send} The SDK's transports differ in what they make of a missing scope. */
        async fetch(target, init) {
          const reply = await send(target, init);
          const failure = scopeFailure(reply, label, login && manifest.name);
          if (!failure) return reply;
          await reply.body?.cancel();
          throw failure;
        },
        requestInit: { headers },
        authProvider: login,
      };
      const streamable = (/** @type {Sdk} */ sdk) =>
        new HttpTransport(new sdk.StreamableHTTPClientTransport(url, options));
      const sse = (/** @type {Sdk} */ sdk) => new HttpTransport(new sdk.SSEClientTransport(url, options));
      const client = await connect(streamable, "auto")
        .catch((error) => (isFinal(error) ? Promise.reject(error) : connect(streamable, "legacy")))
        .catch((error) =>
          [400, 404, 405].includes(statusOf(error))
            ? connect(sse, "legacy").catch(() => Promise.reject(error))
            : Promise.reject(error),
        );
      if (/** @type {HttpTransport} */ (client.transport).hasSession) withSession.add(client);
      return client;
    },

    async close(client) {
      await /** @type {HttpTransport | undefined} */ (client.transport)?.endSession();
      await client.close();
    },

    // The server has refused a request unread if it no longer knows this client.
    // The specification's status for that is 404, and many servers give 400.
    mayRepeat: (error, client) =>
      statusOf(error) === 400
        ? UNKNOWN_CLIENT.test(reasonOf(error))
        : statusOf(error) === 404 && withSession.has(client),

    explain(error) {
      const causes = causesOf(error);
      const status = statusOf(error);
      const known = causes.find((cause) => cause instanceof Failure);
      if (known) return known;
      if (status === 401)
        return new Failure(`${label} refused the request with 401.`, credentialRemedy(server, manifest));
      if (status) {
        const cause = `${label} answered with ${status}: ${reasonOf(error).slice(0, 300)}`;
        const text = "Check that handler.server.url is the server's MCP endpoint, which often ends in /mcp.";
        return new Failure(cause, [404, 405].includes(status) ? { text, key: "handler.server.url" } : undefined);
      }
      const certificate = causes.find((cause) => /CERT|SIGNATURE/.test(cause.code));
      if (certificate) {
        const text = "If it is signed by an authority of your own, name that in smith's setting `ca_file`.";
        return new Failure(`The certificate of ${label} is refused: ${certificate.message}`, { text });
      }
      if (causes.some(isNetworkError)) {
        const program = smith?.recorded.program ?? "the program that serves it";
        const text = `Start ${program}, or correct handler.server.url, and try again.`;
        return new Failure(`Nothing answers at ${label}.`, { text, key: "handler.server.url" });
      }
      return isServersError(error) ? error : new Failure(`${label} does not answer as an MCP server: ${error.message}`);
    },
  };
}

/**
 * @param {Handler} server
 * @param {Manifest} manifest
 */
function credentialRemedy(server, { name, secrets }) {
  const key = "handler.server.headers";
  const login = `If it uses OAuth, run \`smith login ${name}\`.`;
  if (secrets.length === 0) return { key, text: `${login} If it wants a token, import it again with --secret NAME.` };
  const commands = secrets.map((secret) => `\`smith secret set ${secret.name}\``).join(" or ");
  const sendsToken = Object.keys(server.headers).some((header) => /^authorization$/i.test(header));
  return { key, text: `Store a valid value with ${commands}.${sendsToken ? "" : ` ${login}`}` };
}

/** @param {any} error */
const isFinal = (error) =>
  causesOf(error).some((cause) => cause instanceof Failure || isNetworkError(cause)) ||
  [401, 403].includes(statusOf(error));

/**
 * @param {any} error
 * @returns {any[]}
 */
const causesOf = (error) => (error ? [error, ...causesOf(error.cause ?? error.data?.cause)] : []);

/**
 * @param {any} error
 * @returns {number} The HTTP status behind it, or 0.
 */
function statusOf(error) {
  return causesOf(error).some(({ name }) => name === "UnauthorizedError") ? 401 : (error.data?.status ?? 0);
}

/**
 * The body of an HTTP error, or the message of the JSON-RPC error in it.
 * @param {any} error
 */
function reasonOf({ data, message }) {
  return String(attempt(() => JSON.parse(data.text).error.message) ?? data?.text ?? message);
}

/** @param {Error} error */
const isNetworkError = (error) => error instanceof TypeError && /^(fetch failed|terminated)/.test(error.message);

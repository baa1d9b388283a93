// Passes all of the protocol but tools between a client and a wrapped server.
import { FOLLOW_LISTS } from "../protocol.mjs";
import { withoutSecrets } from "../redact-result.mjs";
import { forwardedError, forwardedResult } from "../results.mjs";

/**
 * @import { Server, ServerContext } from "@modelcontextprotocol/server"
 * @import { Json } from "../json.mjs"
 * @import { Caller } from "./exchange.mjs"
 * @import { Upstream } from "./upstream.mjs"
 *
 * @typedef {(request: ServerContext["mcpReq"], work: (caller: Caller) => Promise<Json>) => Promise<Json>} AsCaller
 */

const FORWARDED = {
  resources: ["resources/list", "resources/templates/list", "resources/read"],
  prompts: ["prompts/list", "prompts/get"],
  completions: ["completion/complete"],
};
const NOTIFICATIONS = /^notifications\/((tools|prompts|resources)\/list_changed|resources\/updated|message)$/;

/**
 * The capabilities of the wrapped server that pass through. Its tools can also change when it restarts.
 * @param {Json} offered
 */
export function forwardedCapabilities({ resources, prompts, completions, logging } = {}) {
  // The oldest protocol has completion, but no capability for it.
  return { tools: { listChanged: true }, resources, prompts, completions: completions ?? (prompts && {}), logging };
}

/**
 * @param {Server} server
 * @param {Upstream} upstream
 * @param {{ asCaller: AsCaller, secrets(): string[], unguarded(): string[] }} options
 */
export function forwardRequests(server, upstream, { asCaller, secrets, unguarded }) {
  /** @type {Json} */
  const capabilities = server.getCapabilities();
  /** @type {(method: any, work: (params: Json, request: ServerContext["mcpReq"]) => Promise<Json | void>) => void} */
  const handle = (method, work) =>
    server.setRequestHandler(method, async (/** @type {Json} */ { params = {} }, { mcpReq }) => {
      const { _meta, ...own } = params;
      const result = await work(own, mcpReq).catch((error) => Promise.reject(forwardedError(error, secrets())));
      return forwardedResult(withoutSecrets(result ?? {}, unguarded()).result);
    });

  for (const [capability, methods] of Object.entries(FORWARDED)) {
    for (const method of capabilities[capability] ? methods : []) {
      handle(method, (params, request) => asCaller(request, (caller) => upstream.request(method, params, caller)));
    }
  }
  if (capabilities.resources) {
    handle("resources/subscribe", ({ uri }) => upstream.subscribe(uri, true));
    handle("resources/unsubscribe", ({ uri }) => upstream.subscribe(uri, false));
  }
  if (capabilities.logging) handle("logging/setLevel", ({ level }) => upstream.setLogLevel(level));
  server.fallbackRequestHandler = async ({ method }) => {
    if (method !== FOLLOW_LISTS) throw { code: -32601, message: "Method not found" };
    await upstream.followAllLists();
    return {};
  };
}

/**
 * @param {Server} server
 * @param {Upstream} upstream
 * @param {{ isStateless: boolean, secrets(): string[] }} options In the stateless era a log needs a request that asks for it.
 */
export function forwardNotifications(server, upstream, { isStateless, secrets }) {
  /** @param {Json} notification */
  const listener = ({ method, params: { _meta, ...params } = {} }) => {
    const isLog = method === "notifications/message";
    if (!NOTIFICATIONS.test(method) || (isLog && isStateless)) return;
    server.notification({ method, params: forwardedResult(params, isLog ? secrets() : []) }).catch(() => {});
  };
  if (isStateless) upstream.listeners.add(listener);
  else server.oninitialized = () => upstream.listeners.add(listener);
  server.onclose = () => upstream.listeners.delete(listener);
}

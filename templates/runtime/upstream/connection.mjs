// One connection to a wrapped server, the same for both eras of the protocol.
import { isObject } from "../json.mjs";

/**
 * @import { Client } from "@modelcontextprotocol/client"
 * @import { Json } from "../json.mjs"
 */

/** The exchange keeps the time, so the SDK's own timeout is as long as a timer can be. */
const NO_TIMEOUT = 2 ** 31 - 1;
const LOG_LEVEL = "io.modelcontextprotocol/logLevel";

export class Connection {
  /** Whether a call has reached the server, so that it may have something to remember. */
  hasBeenCalled = false;

  #isStateless;
  /** @type {string | undefined} */
  #logLevel;
  /** @type {Set<string>} */
  #subscribed = new Set();
  /** @type {{ close(): Promise<void> } | undefined} */
  #listening;

  /**
   * @param {Client} client
   * @param {import("./lists.mjs").Lists} lists
   */
  constructor(client, lists) {
    this.client = client;
    this.lists = lists;
    this.#isStateless = client.getProtocolEra() === "modern";
  }

  /**
   * @param {string} method
   * @param {Json} params
   * @param {Json} options
   * @returns {Promise<Json>}
   */
  async request(method, params, options) {
    const patient = { ...options, timeout: NO_TIMEOUT };
    if (this.#isStateless && this.#logLevel) params = { ...params, _meta: { [LOG_LEVEL]: this.#logLevel } };
    if (method !== "tools/call") return this.client.request(/** @type {any} */ ({ method, params }), patient);

    this.hasBeenCalled = true;
    // The SDK needs the input schema for headers that repeat an argument. The client checks the output itself.
    const inputSchema = this.lists.toolsByName.get(params.name)?.ownSchema;
    const toolDefinition = { name: params.name, inputSchema: /** @type {any} */ (inputSchema) };
    const result = await this.client.callTool(/** @type {any} */ (params), { ...patient, toolDefinition });
    const { structuredContent: value } = result;
    // The older era takes only an object.
    return value === undefined || isObject(value) ? result : { ...result, structuredContent: { result: value } };
  }

  /** @param {string} level */
  async setLogLevel(level) {
    if (level === this.#logLevel) return;
    this.#logLevel = level;
    if (this.#isStateless || !this.client.getServerCapabilities()?.logging) return;
    await this.client.setLoggingLevel(/** @type {any} */ (level)).catch(() => {});
  }

  /** @param {Set<string>} wanted The URIs of the resources whose updates the server should announce. */
  async subscribe(wanted) {
    if (this.#isStateless) return this.#listen([...wanted]);
    for (const uri of [...wanted].filter((uri) => !this.#subscribed.has(uri))) {
      await this.client.subscribeResource({ uri });
      this.#subscribed.add(uri);
    }
    for (const uri of [...this.#subscribed].filter((uri) => !wanted.has(uri))) {
      this.#subscribed.delete(uri);
      await this.client.unsubscribeResource({ uri });
    }
  }

  /**
   * Any answer counts, even a refusal.
   * @param {number} timeout
   */
  async answersWithin(timeout) {
    const asked = this.#isStateless ? this.client.discover({ timeout }) : this.client.ping({ timeout });
    return asked.then(
      () => true,
      (error) => error.code !== "REQUEST_TIMEOUT",
    );
  }

  /** @param {string[]} resourceSubscriptions */
  async #listen(resourceSubscriptions) {
    const { tools, prompts, resources } = this.client.getServerCapabilities() ?? {};
    const changes = {
      toolsListChanged: tools?.listChanged,
      promptsListChanged: prompts?.listChanged,
      resourcesListChanged: resources?.listChanged,
    };
    const isNeeded = resourceSubscriptions.length > 0 || Object.values(changes).some(Boolean);
    const previous = this.#listening;
    this.#listening = isNeeded ? await this.client.listen({ ...changes, resourceSubscriptions }) : undefined;
    await previous?.close();
  }
}

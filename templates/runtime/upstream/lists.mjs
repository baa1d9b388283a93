// Keeps up with what a wrapped server lists, and tells smith, which lists it later without a container.
import { stringify } from "../json.mjs";
import { allowingNotices } from "../notices.mjs";
import { portableTools } from "../portable.mjs";

/**
 * @import { Client } from "@modelcontextprotocol/client"
 * @import { Json } from "../json.mjs"
 * @import { Listing } from "../manifest.mjs"
 * @typedef {keyof typeof LISTS} Key
 */

/** By the key of each list in its result. */
const LISTS = /** @type {const} */ ({
  tools: { method: "tools/list", capability: "tools" },
  prompts: { method: "prompts/list", capability: "prompts" },
  resources: { method: "resources/list", capability: "resources" },
  resourceTemplates: { method: "resources/templates/list", capability: "resources" },
});
const KEYS = /** @type {Key[]} */ (Object.keys(LISTS));
const MAX_LIST_BYTES = 8 << 20;
const UNCHECKED_TOOLS = "smith/tools";

export class Lists {
  /** @type {Listing[]} */
  tools = [];
  /** @type {Map<string, import("../portable.mjs").PortableTool>} */
  toolsByName = new Map();
  toolsListedAt = -Infinity;
  /** @type {Promise<unknown>} Resolves once the changes that the server has announced so far are read. */
  settled = Promise.resolve();

  #client;
  #timeoutMs;
  #report;
  #isOn;
  /** @type {Set<Key>} The lists other than tools are read only if smith asks for them. */
  #followed = new Set(["tools"]);
  /** @type {Map<Key, Promise<void>>} */
  #reading = new Map();
  /** @type {Set<Key>} Those that have changed since their last reading began. */
  #outdated = new Set();
  /** @type {Map<Key, string>} */
  #reported = new Map();

  /**
   * @param {Client} client
   * @param {number} timeoutMs
   * @param {(lists: Json) => Promise<void>} report Hears each list that is new or has changed. Tools are not used before it resolves.
   * @param {(tool: string) => boolean} isOn A tool that is off is left out, and only a listed tool can be called.
   */
  constructor(client, timeoutMs, report, isOn) {
    this.#client = client;
    this.#timeoutMs = timeoutMs;
    this.#report = report;
    this.#isOn = isOn;
    keepToolsUnchecked(client);
  }

  async followAll() {
    this.#followed = new Set(KEYS);
    await Promise.all(KEYS.filter((key) => key !== "tools").map((key) => this.#readOrLog(key)));
  }

  /** @param {string} capability That of the lists which the server says have changed. */
  changed(capability) {
    const keys = [...this.#followed].filter((key) => LISTS[key].capability === capability);
    for (const key of keys) this.#outdated.add(key);
    this.settled = Promise.all([this.settled, ...keys.map((key) => this.#readOrLog(key))]).then(() => {});
  }

  /**
   * Callers at the same time share one reading.
   * @param {Key} key
   */
  read(key) {
    const reading = this.#reading.get(key) ?? this.#readUntilCurrent(key).finally(() => this.#reading.delete(key));
    this.#reading.set(key, reading);
    return reading;
  }

  /** @param {Key} key */
  #readOrLog(key) {
    return this.read(key).catch((error) => console.error(`smith: ${LISTS[key].method} failed: ${error.message}`));
  }

  /** @param {Key} key */
  async #readUntilCurrent(key) {
    let [items, json, previous] = [/** @type {any[]} */ ([]), "", ""];
    // Some servers announce a change whenever they are listed, so two equal readings end it too.
    do {
      previous = json;
      this.#outdated.delete(key);
      items = await this.#allPages(key);
      json = stringify(items);
    } while (this.#outdated.has(key) && json !== previous);

    if (key === "tools") this.toolsListedAt = Date.now();
    if (json === this.#reported.get(key)) return;
    this.#reported.set(key, json);
    if (key !== "tools") return this.#report({ [key]: items });
    const byName = new Map([...portableTools(items)].filter(([name]) => this.#isOn(name)));
    const tools = [...byName.values()].map(({ listing }) => allowingNotices(listing));
    await this.#report({ tools });
    this.toolsByName = byName;
    this.tools = tools;
  }

  /** @param {Key} key */
  async #allPages(key) {
    const [{ method, capability }, items] = [LISTS[key], /** @type {Json[]} */ ([])];
    const isDeclared = this.#client.getServerCapabilities()?.[capability];
    const options = { signal: AbortSignal.timeout(this.#timeoutMs), timeout: this.#timeoutMs };
    // Small servers often forget to declare their tools.
    for (let cursor, bytes = 0; isDeclared || key === "tools";) {
      /** @type {Json} */
      const page = await this.#client.request({ method, params: cursor ? { cursor } : {} }, options).catch((error) => {
        if (error.code === -32601) return { [key]: [] };
        throw error;
      });
      bytes += stringify(page).length;
      if (bytes > MAX_LIST_BYTES) throw new Error(`${method} gives more than ${MAX_LIST_BYTES >> 20} MiB`);
      for (const item of page[UNCHECKED_TOOLS] ?? page[key]) items.push(item);
      if (!page.nextCursor || page.nextCursor === cursor) break;
      cursor = page.nextCursor;
    }
    return items;
  }
}

/**
 * The SDK refuses a whole list for one tool that it does not like, so the tools pass it under another key.
 * @param {Client} client
 */
function keepToolsUnchecked({ transport }) {
  const receive = transport?.onmessage;
  if (!transport || !receive) return;
  transport.onmessage = (/** @type {any} */ message, extra) => {
    const { result } = message;
    const isList = Array.isArray(result?.tools) && !result.content;
    receive(
      isList ? { ...message, result: { ...result, tools: [], [UNCHECKED_TOOLS]: result.tools } } : message,
      extra,
    );
  };
}

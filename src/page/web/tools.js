// The list of tools, and what is known about the chosen one.
import { addressOf } from "./address.js";
import { badge, bullets, byId, element, show, showEach, withCode } from "./dom.js";
import { MAX_CARDS } from "./review.js";
import { runs } from "./runs.js";

/** @import { Json } from "./json.js" */

/**
 * A new tool that waits is listed too, although it is not in the catalog yet. So is a removed one that has a call here.
 * @param {Json} state
 * @param {string} chosen
 */
export function showList({ tools, waiting }, chosen) {
  const words = byId("filter").value.toLowerCase();
  const called = [...runs.values()].map(({ place }) => ({ name: place.name, status: "removed" }));
  /** @type {Map<string, Json>} */
  const all = new Map([...called, ...waiting, ...tools].map((tool) => [tool.name, tool]));
  const waits = new Set(waiting.map((/** @type {Json} */ { name }) => name));
  const items = [...all.values()]
    .filter(({ name, description }) => `${name} ${description ?? ""}`.toLowerCase().includes(words))
    .sort((one, other) => one.name.localeCompare(other.name))
    .map((tool) => ({ name: tool.name, isChosen: tool.name === chosen, mark: markOf(tool, waits.has(tool.name)) }));
  showEach(byId("tools"), items, (item) => element("li", {}, link(item)));
  const mark = waiting.length ? [`${waiting.length} waiting`, "warn"] : undefined;
  show(byId("home"), { name: "", isChosen: !chosen, mark }, link);
}

/**
 * The words and the tone of a tool's badge.
 * @param {Json} tool
 * @param {boolean} waits
 */
function markOf({ running, status }, waits) {
  if (waits) return ["waiting", "warn"];
  if (running) return ["running", "good"];
  if (status === "removed" || status === "edited") return [status, ""];
  return status === "not-built" ? ["not built", ""] : undefined;
}

/** @param {{ name: string, isChosen: boolean, mark?: string[] }} item */
function link({ name, isChosen, mark }) {
  const properties = { id: `link-${name}`, href: addressOf({ name }), ariaCurrent: isChosen ? "page" : null };
  return element("a", properties, element("span", {}, name || "Overview"), " ", mark && badge(mark[0], mark[1]));
}

/** @param {{ tools: number, waiting: number }} counts */
export function overview({ tools, waiting }) {
  const sentences = [
    !tools && !waiting && "This project has no tools yet. `smith connect CLIENT` lets an agent make them.",
    tools && !waiting && "Nothing waits for your approval. Choose a tool to see what it may do, and to try it.",
    waiting && `${waiting === 1 ? "One revision waits" : `${waiting} revisions wait`} for your approval.`,
    waiting && "You review here, and approve in a terminal.",
    waiting > MAX_CARDS && `The first ${MAX_CARDS} are below. Choose any other from the list of tools.`,
  ];
  const text = sentences.filter(Boolean).join(" ");
  return element("div", {}, element("h2", {}, "Overview"), element("p", {}, ...withCode(text)));
}

/**
 * @param {string} name
 * @param {boolean} waits
 */
export function notInCatalog(name, waits) {
  const sentence = waits ? "It joins the catalog once you approve it." : "This gateway offers no tool of this name.";
  return element("div", {}, element("h2", {}, name), element("p", {}, sentence));
}

/** @param {Json} tool */
export function about({ name, version, description, approved, asks, tests }) {
  const passed = tests?.length
    ? `It passed the protocol checks and ${tests.length === 1 ? "its test" : `all ${tests.length} of its tests`}`
    : "It passed the protocol checks, and has no tests";
  const permissions = !asks
    ? `Its spec cannot be read. \`smith check ${name}\` says why.`
    : asks.length === 0
      ? "It has no network, files or secrets."
      : `It ${approved ? "is allowed" : "asks"} to:`;
  return element(
    "div",
    {},
    element("h2", {}, `${name} `, element("small", {}, version)),
    element("p", {}, description),
    element("p", {}, ...withCode(permissions)),
    asks?.length > 0 && bullets(asks),
    tests
      ? element("details", {}, element("summary", { className: "good" }, passed), bullets(tests))
      : element("p", { className: "quiet" }, "It has not been built here yet. Its first call builds and tests it."),
  );
}

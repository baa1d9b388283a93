// A revision or a call that waits for the user: what it is, and the command that says yes. The page itself cannot.
import { addressOf } from "./address.js";
import { request } from "./api.js";
import { badge, element, show, withCode } from "./dom.js";
import { errorView } from "./errors.js";

/** @import { Json } from "./json.js" */

/** After a clone hundreds may wait, and each card costs a request and a screen. */
export const MAX_CARDS = 10;
/** @type {Record<string, string>} */
const REASONS = {
  submitted: "This revision does not run until you approve it.",
  registered: "Its calls are refused until you approve it.",
  edited: "Its files have been edited, and its calls are refused until you approve that.",
  "not-built": "It came with the project's files, and has not been built here.",
  "tools-changed": "Its server has new or changed tools, which are not served until you approve them.",
};
/** @type {Record<string, string>} By a line's first character, which smith writes and a tool's author cannot. */
const LINE_KINDS = { "+": "added", "-": "removed", "@": "marker", "=": "marker" };
/** Longer code scrolls in a box, so that it does not push everything else off the screen. */
const MAX_UNBOXED_LINES = 80;
/** Longer code is shown as plain text, since an element for each line would make the page slow. */
const MAX_COLOURED_LINES = 5000;
const RETRY_MS = 2000;

/** @type {WeakMap<Element, () => Promise<void>>} */
const loaders = new WeakMap();

/**
 * @param {Json} waiting
 * @param {string} root The project's folder.
 */
export function reviewCard({ name, revision, reason, description, approve }, root) {
  const details = element("div", {});
  const card = element(
    "article",
    { className: "card" },
    element("h3", {}, element("a", { href: addressOf({ name }) }, name), " ", badge("waits for approval", "warn")),
    description && element("p", {}, description),
    element("p", { className: "quiet" }, REASONS[reason]),
    details,
  );
  const load = async () => {
    const review = await request(`/api/review/${name}/${revision}`).catch(({ message, hint, status }) => {
      // A request that got no answer, as when the machine's network has changed, is made again.
      if (!status) setTimeout(() => card.isConnected && load(), RETRY_MS);
      return { message, hint };
    });
    // The command is offered only beside what it would grant.
    show(details, review, (/** @type {Json} */ review) =>
      review.asks
        ? element("div", {}, ...reviewParts(review), ...commandParts("To approve it", approve, root))
        : errorView(review),
    );
  };
  loaders.set(card, load);
  void load();
  return card;
}

/**
 * @param {Json} action
 * @param {string} root The project's folder.
 */
export function confirmationCard({ title, text, confirm }, root) {
  const [introduction, ...lines] = text.split("\n");
  return element(
    "article",
    { className: "card" },
    element("h3", {}, `${title} `, badge("waits for confirmation", "warn")),
    element("p", { className: "quiet" }, introduction),
    element("pre", { className: "code", tabIndex: 0 }, lines.join("\n")),
    ...commandParts("To confirm it", confirm, root),
  );
}

/**
 * A review also tells of things outside the revision, such as a secret that is not set yet.
 * @param {Element} place
 */
export function reloadReviews(place) {
  for (const card of place.children) void loaders.get(card)?.();
}

/** @param {Json} review */
function reviewParts({ asks, facts, code }) {
  const items = [
    ...asks.new.map((/** @type {string} */ text) => element("li", {}, `${text} `, badge("new", "warn"))),
    ...asks.old.map((/** @type {string} */ text) => element("li", {}, text)),
  ];
  const [introduction, ...lines] = code.trimEnd().split("\n");
  const isLong = lines.length > MAX_UNBOXED_LINES;
  return [
    element("h4", {}, items.length ? "It asks to" : "It asks for nothing"),
    element("ul", { className: "asks" }, ...items),
    ...facts.map((/** @type {string} */ fact) => element("p", { className: "quiet" }, ...withCode(fact))),
    element("h4", {}, introduction.replace(/:$/, "")),
    isLong && element("p", { className: "quiet" }, `Scroll the box to read all ${lines.length} lines.`),
    lines.length > 0 && element("pre", { className: isLong ? "code long" : "code", tabIndex: 0 }, ...codeLines(lines)),
  ];
}

/** @param {string[]} lines */
function codeLines(lines) {
  if (lines.length > MAX_COLOURED_LINES) return [lines.join("\n")];
  return lines.map((line) => element("span", { className: LINE_KINDS[line[0]] ?? "" }, `${line}\n`));
}

/**
 * @param {string} heading
 * @param {string} command
 * @param {string} root
 */
function commandParts(heading, command, root) {
  const text = element("code", {}, command);
  const copy = element("button", { type: "button" }, "Copy");
  copy.onclick = async () => {
    // Browsers have no clipboard for a plain HTTP page on another machine. There the command is only selected.
    getSelection()?.selectAllChildren(text);
    await navigator.clipboard?.writeText(command).then(() => (copy.textContent = "Copied"), Boolean);
  };
  return [
    element("h4", {}, heading),
    element("p", { className: "quiet" }, "Run this in a terminal, in ", element("code", {}, root), "."),
    element("div", { className: "command" }, text, copy),
  ];
}

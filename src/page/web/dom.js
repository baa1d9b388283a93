// Builds and updates elements. Everything from a tool enters the page as text, never as markup.

/** @typedef {Node | string | false | null | undefined} Child A falsy one is left out. */

/** @type {WeakMap<Element, Map<string, Element>>} The children of each list, by the JSON of what they show. */
const shownIn = new WeakMap();

/** @type {(id: string) => any} */
export const byId = (id) => document.getElementById(id);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return made;
}

/** @type {(items: string[]) => HTMLElement} */
export const bullets = (items) => element("ul", {}, ...items.map((item) => element("li", {}, item)));

/** @type {(text: string, tone?: string) => HTMLElement} */
export const badge = (text, tone = "") => element("span", { className: `badge ${tone}` }, text);

/**
 * smith's sentences put commands and names between backticks.
 * @param {string} sentence
 */
export const withCode = (sentence) =>
  sentence.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));

/**
 * Gives `place` one child for each item. The child of an unchanged item is left alone, so that a refresh disturbs nothing
 * that is being typed, selected or scrolled. If an element with the focus is made anew, its `id` gets the focus back.
 * @template Item
 * @param {Element} place
 * @param {Item[]} items
 * @param {(item: Item) => Element} make
 */
export function showEach(place, items, make) {
  const [before, focused] = [shownIn.get(place), document.activeElement];
  /** @type {Map<string, Element>} */
  const after = new Map();
  for (const item of items) {
    let key = JSON.stringify(item);
    while (after.has(key)) key += "again";
    after.set(key, before?.get(key) ?? madeOrExcused(place, item, make));
  }
  shownIn.set(place, after);

  for (const [key, child] of before ?? []) if (!after.has(key)) child.remove();
  let next = place.firstElementChild;
  for (const child of after.values()) {
    if (child === next) next = next.nextElementSibling;
    else place.insertBefore(child, next);
  }
  if (focused?.id && !focused.isConnected) byId(focused.id)?.focus({ preventScroll: true });
}

/**
 * A tool decides much of what is drawn, so an item that fails must leave the others standing.
 * @template Item
 * @param {Element} place
 * @param {Item} item
 * @param {(item: Item) => Element} make
 */
function madeOrExcused(place, item, make) {
  try {
    return make(item);
  } catch (error) {
    console.error(error);
    const excuse = element("div", { className: "bad" }, `The page cannot show this: ${error}`);
    if (place.tagName === "TBODY") return element("tr", {}, element("td", { colSpan: 5 }, excuse));
    return place.tagName === "UL" ? element("li", {}, excuse) : excuse;
  }
}

/**
 * The same for one item, or none.
 * @template Item
 * @param {Element} place
 * @param {Item | undefined} item
 * @param {(item: Item) => Element} make
 */
export const show = (place, item, make) => showEach(place, item === undefined ? [] : [item], make);

// The panel. Everything from a tool enters the page as text, never as markup.

/** @typedef {Record<string, any>} Json */

const REFRESH_MS = 2000;

const token = new URLSearchParams(location.search).get("token") ?? sessionStorage.getItem("token");
if (token) sessionStorage.setItem("token", token);
history.replaceState(null, "", `/${location.hash}`);

/** @type {Json[]} */
let tools = [];
/** @type {AbortController | undefined} */
let running;

/** @type {(id: string) => any} */
const $ = (id) => document.getElementById(id);
const chosen = () => tools.find((tool) => tool.name === location.hash.slice(1)) ?? tools[0];
const operation = () => chosen()?.tools.find((/** @type {Json} */ tool) => tool.name === $("operation").value);

/**
 * @param {string} tag
 * @param {Json} properties
 * @param {...(Node | string)} children
 */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Replaces children only if their data has changed, so that a refresh disturbs nothing that is being typed or read.
 * @param {string} id
 * @param {unknown} data
 * @param {() => (Node | string)[]} make
 */
function show(id, data, make) {
  const [place, key] = [$(id), JSON.stringify(data ?? null)];
  if (place.shown !== key) place.replaceChildren(...make());
  place.shown = key;
}

/**
 * JSON in which a number that parsing would change keeps its digits for `JSON.stringify`.
 * @param {string} text
 */
function parse(text) {
  const keepDigits = (/** @type {string} */ _key, /** @type {unknown} */ value, { source = String(value) } = {}) =>
    typeof value === "number" && String(value) !== source ? /** @type {Json} */ (JSON).rawJSON(source) : value;
  return JSON.parse(text, keepDigits);
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 * @returns {Promise<Json>}
 */
async function ask(path, options) {
  const reply = await fetch(path, { ...options, headers: token ? { authorization: `Bearer ${token}` } : {} });
  if (!reply.ok) throw new Error(await reply.text());
  return parse(await reply.text());
}

function render() {
  const tool = chosen();
  const words = $("filter").value.toLowerCase();
  const listed = tools.filter(({ name, description }) => `${name} ${description}`.toLowerCase().includes(words));
  show("tools", [listed, tool?.name], () => listed.map((each) => menuItem(each, each === tool)));
  show("about", tool && { ...tool, running: null }, () =>
    tool ? about(tool) : ["No tools yet. Make one with `smith create`."],
  );
  $("call").hidden = !tool;
  show("operation", tool?.tools, () =>
    (tool?.tools ?? []).map((/** @type {Json} */ { name }) => element("option", {}, name)),
  );
  const { description = "", inputSchema = {} } = operation() ?? {};
  $("purpose").textContent = description === tool?.description ? "" : description;
  show("fields", [tool?.name, operation()], () =>
    Object.entries(inputSchema.properties ?? {}).map(([name, schema]) =>
      field(name, schema, inputSchema.required?.includes(name)),
    ),
  );
}

/**
 * @param {Json} tool
 * @param {boolean} isChosen
 */
function menuItem({ name, status, running }, isChosen) {
  const state = running ? "running" : status;
  const badge = element("small", { className: state }, state === "available" ? "" : state);
  return element(
    "li",
    {},
    element("button", { ariaCurrent: isChosen, onclick: () => (location.hash = name) }, name, badge),
  );
}

/** @param {Json} tool */
function about({ name, version, description, status, asks, tests, revision }) {
  const list = (/** @type {string[]} */ items) => element("ul", {}, ...items.map((item) => element("li", {}, item)));
  const heading = [element("h2", {}, `${name} `, element("small", {}, version)), element("p", {}, description)];
  if (!tests)
    return [...heading, element("p", {}, "It has not been built here yet. Its first call builds and tests it.")];
  const waits = status === "needs-approval";
  const permissions = waits
    ? `It waits for \`smith approve ${name}@${revision}\`, and asks to:`
    : asks.length
      ? "It is allowed to:"
      : "It has no network, files or secrets.";
  const passed = tests.length
    ? `Passed the protocol checks and ${tests.length} of ${tests.length} tests`
    : "Passed the protocol checks; it has no tests";
  return [
    ...heading,
    element("p", { className: waits ? status : "" }, permissions),
    list(asks),
    element("details", {}, element("summary", { className: "ok" }, passed), list(tests)),
  ];
}

/**
 * A control whose value is text for a plain string, and JSON for anything else.
 * @param {string} name
 * @param {Json} schema
 * @param {boolean} required
 */
function field(name, schema, required = false) {
  const type = [schema.type ?? "json"].flat()[0];
  const choices = schema.enum ?? (type === "boolean" ? [true, false] : undefined);
  const placeholder =
    schema.default === undefined ? "" : String(type === "string" ? schema.default : JSON.stringify(schema.default));
  const common = { name, required, placeholder, isText: type === "string" && !choices };
  let control = element("textarea", { ...common, rows: 1 });
  if (choices) {
    const options = choices.map((/** @type {unknown} */ choice) =>
      element(
        "option",
        { value: JSON.stringify(choice) },
        typeof choice === "string" ? choice : JSON.stringify(choice),
      ),
    );
    control = element(
      "select",
      common,
      element("option", { value: "" }, placeholder && `(${placeholder})`),
      ...options,
    );
  } else if (type === "number" || type === "integer") {
    control = element("input", { ...common, type: "number", step: type === "integer" ? 1 : "any" });
  }
  const kind = ["object", "array"].includes(type) ? `${type}, as JSON` : type;
  return element(
    "label",
    {},
    `${name}${required ? "" : "?"} `,
    element("small", {}, [kind, schema.description].filter(Boolean).join(" · ")),
    control,
  );
}

/** What does not parse is sent as text, and the tool says what is wrong with it. */
function readForm() {
  /** @type {Json[]} */
  const controls = [...$("fields").querySelectorAll("[name]")];
  const read = (/** @type {Json} */ { value, isText }) => {
    try {
      return isText ? value : parse(value);
    } catch {
      return value;
    }
  };
  return Object.fromEntries(
    controls.filter(({ value }) => value !== "").map((control) => [control.name, read(control)]),
  );
}

/**
 * @param {Json} block
 * @param {boolean} isError
 */
function resultBlock(block, isError) {
  const { type, text, data, blob, mimeType = "application/octet-stream", uri } = { ...block, ...block.resource };
  const src = `data:${mimeType};base64,${data ?? blob}`;
  if (type === "image") return element("img", { src, alt: "The tool's image" });
  if (type === "audio") return element("audio", { src, controls: true });
  if (blob) return element("a", { href: src, download: uri.split("/").pop() }, `Save ${uri}`);
  return element("pre", { className: isError ? "error" : "" }, pretty(text ?? uri));
}

/** @param {string} text */
function pretty(text) {
  try {
    return /^[[{]/.test(text) ? JSON.stringify(parse(text), null, 2) : text;
  } catch {
    return text;
  }
}

/** @param {SubmitEvent} event */
async function run(event) {
  event.preventDefault();
  running = new AbortController();
  [$("run").disabled, $("cancel").disabled] = [true, false];
  $("result").replaceChildren(element("p", {}, "Running…"));
  try {
    const body = JSON.stringify({ name: chosen().name, tool: operation()?.name, arguments: readForm() });
    const { content, isError } = await ask("/api/call", { method: "POST", body, signal: running.signal });
    $("result").replaceChildren(...content.map((/** @type {Json} */ block) => resultBlock(block, isError)));
  } catch (error) {
    $("result").replaceChildren(
      element("p", { className: "error" }, running.signal.aborted ? "Cancelled" : String(error)),
    );
  }
  [$("run").disabled, $("cancel").disabled] = [false, true];
  await refresh();
}

async function refresh() {
  try {
    const state = await ask("/api/state");
    tools = state.tools;
    $("project").textContent = state.project;
    show("calls", state.calls, () => state.calls.toReversed().map(callRow));
    render();
  } catch {
    $("project").textContent = "not reachable";
  }
}

/** @param {Json} call */
function callRow({ time, client, name, tool, outcome, ms, error }) {
  const cells = [new Date(time).toLocaleTimeString(), client, name === tool ? name : `${name} / ${tool}`, `${ms} ms`];
  return element(
    "tr",
    { title: error ?? "" },
    ...cells.map((cell) => element("td", {}, cell)),
    element("td", { className: outcome }, outcome),
  );
}

$("call").onsubmit = run;
$("cancel").onclick = () => running?.abort();
$("filter").oninput = $("operation").onchange = render;
onhashchange = () => {
  $("result").replaceChildren();
  render();
};
setInterval(refresh, REFRESH_MS);
await refresh();

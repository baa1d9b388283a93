// Keeps the page in step with the gateway and with the address.
import { addressOf, placeInAddress, titleOf } from "./address.js";
import { hasToken, request, setToken, takeTokenFromAddress } from "./api.js";
import { showInFlight, showJobs, showRecent } from "./calls.js";
import { byId, element, show, showEach } from "./dom.js";
import { errorView } from "./errors.js";
import { readArguments, showFields } from "./form.js";
import { resultView } from "./result.js";
import { confirmationCard, MAX_CARDS, reloadReviews, reviewCard } from "./review.js";
import { call, calledOperations, isRunning, noteNewInput, runs } from "./runs.js";
import { recall, remember } from "./storage.js";
import { about, notInCatalog, overview, showList } from "./tools.js";

/** @import { Json } from "./json.js" */

const STATE_INTERVAL_MS = 1500;
const IN_FLIGHT_INTERVAL_MS = 500;
const MAX_INTERVAL_MS = 10_000;

/** @type {Json | undefined} What the gateway last said. */
let state;
let isSigningIn = false;

/**
 * What the address names. Without an operation it means the one that was last chosen for that tool.
 * An operation that has been removed stays the chosen one while it has a call to cancel or to read.
 */
function chosen() {
  const { name, operation: named = recall(`operation ${name}`) } = placeInAddress();
  const tool = state?.tools.find((/** @type {Json} */ tool) => tool.name === name);
  /** @type {Json[]} */
  const offered = tool?.tools ?? [];
  const names = [...new Set([...offered.map(({ name }) => name), ...calledOperations(name)])];
  const place = { name, operation: names.includes(named) ? named : names[0] };
  const operation = offered.find(({ name }) => name === place.operation);
  return { place, key: addressOf(place), tool, operation, names };
}

function render() {
  if (!state) return;
  const { project, root, tools, waiting, unconfirmed, calls } = state;
  const { place, key, tool } = chosen();
  document.title = [place.name, project, "smith"].filter(Boolean).join(" · ");
  byId("project").textContent = project;
  showList(state, place.name);

  const reviews = waiting.filter((/** @type {Json} */ { name }) => !place.name || name === place.name);
  if (tool) show(byId("about"), { ...tool, running: null, tools: null }, about);
  else if (place.name) show(byId("about"), [place.name, reviews], () => notInCatalog(place.name, reviews.length > 0));
  else show(byId("about"), { tools: tools.length, waiting: waiting.length }, overview);
  showEach(byId("waiting"), reviews.slice(0, MAX_CARDS), (/** @type {Json} */ review) => reviewCard(review, root));
  const actions = unconfirmed.filter((/** @type {Json} */ { name }) => !place.name || name === place.name);
  showEach(byId("unconfirmed"), actions.slice(0, MAX_CARDS), (/** @type {Json} */ one) => confirmationCard(one, root));

  byId("call").hidden = !place.operation;
  if (place.operation) renderForm();
  renderRuns(key);
  showRecent(calls);
}

function renderForm() {
  const { place, key, tool, operation, names } = chosen();
  remember(`operation ${place.name}`, place.operation);
  showEach(byId("operation"), names, (/** @type {string} */ value) => element("option", { value }, value));
  if (byId("operation").value !== place.operation) byId("operation").value = place.operation;
  byId("operations").hidden = names.length === 1;
  const purpose = operation ? (operation.description ?? "") : `${titleOf(place)} was removed after you called it.`;
  byId("purpose").textContent = purpose.trim() === tool?.description.trim() ? "" : purpose;
  byId("run").hidden = !operation;
  showFields(key, operation?.inputSchema ?? {});
}

/**
 * A new result is brought into view if its operation is the chosen one. Otherwise a link to it stays on screen.
 * @param {string} key
 */
function renderRuns(key) {
  const run = runs.get(key);
  // A button that is really disabled would lose the focus.
  [byId("run").ariaDisabled, byId("cancel").ariaDisabled] = [String(isRunning(run)), String(!isRunning(run))];
  show(byId("result"), run && [run.id, isRunning(run), run.isOfEarlierInput], () =>
    resultView(/** @type {any} */ (run)),
  );
  if (run?.outcome && !run.isSeen) {
    run.isSeen = true;
    byId("result").scrollIntoView({ block: "nearest" });
  }
  const unseen = [...runs.values()].filter(({ outcome, isSeen }) => outcome && !isSeen).map(({ place }) => place);
  showEach(byId("unseen"), unseen, (place) =>
    element("li", {}, element("a", { href: addressOf(place) }, `${titleOf(place)} has ended. Show its result`)),
  );
}

async function runChosen() {
  const { place, key, operation } = chosen();
  if (!operation || isRunning(runs.get(key))) return;
  runs.delete(key);
  const argumentsJson = readArguments(key, operation.inputSchema);
  if (!argumentsJson) return render();
  const calling = call(key, place, argumentsJson);
  render();
  await calling;
  render();
}

async function refresh() {
  try {
    state = await request("/api/state");
    showSignIn(false);
    if (byId("outage").hasChildNodes()) reloadReviews(byId("waiting"));
    show(byId("outage"), undefined, errorView);
    render();
  } catch (error) {
    const { message, hint, status } = /** @type {Json} */ (error);
    showSignIn(status === 401);
    if (status !== 401) show(byId("outage"), { message, hint }, errorView);
  }
}

async function refreshInFlight() {
  const { calls, jobs } = await request("/api/in-flight").catch(() => ({ calls: [], jobs: [] }));
  showInFlight(calls);
  showJobs(jobs);
}

/** @param {boolean} isNeeded */
function showSignIn(isNeeded) {
  isSigningIn = isNeeded;
  [byId("sign-in").hidden, byId("app").hidden] = [!isNeeded, isNeeded];
  const isRefused = isNeeded && hasToken();
  byId("refused").textContent = isRefused ? "The gateway refused this token. It may be old, or not whole." : "";
  if (isNeeded) byId("token").focus();
  if (isRefused) byId("token").select();
}

/**
 * Waits longer after a slow answer, so that the page of a large catalog does not keep the gateway busy.
 * @param {() => Promise<void>} work
 * @param {number} intervalMs
 */
async function repeat(work, intervalMs) {
  const started = performance.now();
  if (!document.hidden && !isSigningIn) await work();
  const slowMs = Math.min(3 * (performance.now() - started), MAX_INTERVAL_MS);
  setTimeout(() => repeat(work, intervalMs), Math.max(intervalMs, slowMs));
}

byId("sign-in").onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  setToken(byId("token").value);
  void refresh();
};
byId("call").onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  void runChosen();
};
// A quick call has ended before a second click or a held key's repeat, which would then make another.
byId("run").onclick = (/** @type {MouseEvent} */ event) => event.detail < 2;
byId("call").onkeydown = (/** @type {KeyboardEvent} */ { key, repeat, target }) =>
  !(key === "Enter" && repeat) || target instanceof HTMLTextAreaElement;
byId("fields").oninput = () => {
  const { key } = chosen();
  noteNewInput(key);
  renderRuns(key);
};
byId("cancel").onclick = () => runs.get(chosen().key)?.controller.abort();
byId("operation").onchange = () => {
  history.replaceState(null, "", addressOf({ name: chosen().place.name, operation: byId("operation").value }));
  render();
};
byId("filter").oninput = render;
onhashchange = () => {
  scrollTo(0, 0);
  render();
};
// Leaving the page cancels its calls, so the browser asks first.
onbeforeunload = (event) => {
  if ([...runs.values()].some(isRunning)) event.preventDefault();
};
onfocus = () => reloadReviews(byId("waiting"));

takeTokenFromAddress();
void repeat(refresh, STATE_INTERVAL_MS);
void repeat(refreshInFlight, IN_FLIGHT_INTERVAL_MS);

// The calls of every client of the project: those in flight, those that became jobs, and the recent ones.
import { titleOf } from "./address.js";
import { badge, byId, element, show, showEach } from "./dom.js";
import { errorIn } from "./errors.js";

/** @import { Json } from "./json.js" */

/** @type {Record<string, [string, string]>} The words and the tone of each. */
const OUTCOMES = { ok: ["succeeded", "good"], error: ["failed", "bad"], cancelled: ["cancelled", ""] };
/** @type {Record<string, [string, string]>} */
const JOB_STATUSES = {
  running: ["running", ""],
  succeeded: OUTCOMES.ok,
  failed: OUTCOMES.error,
  cancelled: OUTCOMES.cancelled,
  lost: ["ended with its gateway", "bad"],
};
const MAX_SUMMARY_CHARS = 140;

/** @param {Json[]} calls */
export function showInFlight(calls) {
  const idle = () => element("li", { className: "quiet" }, "No call is running.");
  if (calls.length === 0) show(byId("in-flight"), "idle", idle);
  else showEach(byId("in-flight"), calls, callInFlight);
}

/** @param {Json[]} jobs Oldest first. */
export function showJobs(jobs) {
  byId("jobs").hidden = jobs.length === 0;
  showEach(byId("job-list"), jobs.toReversed(), jobItem);
}

/** @param {Json[]} calls Oldest first. */
export function showRecent(calls) {
  [byId("calls").hidden, byId("no-calls").hidden] = [calls.length === 0, calls.length > 0];
  showEach(byId("call-rows"), calls.toReversed(), callRow);
}

/** @param {Json} call */
function callInFlight({ client, name, tool, ms, progress: reported }) {
  // A float such as 3.0 has kept its spelling, and is not a number yet.
  const [done, total] = [reported?.progress, reported?.total].map((value) => Number(JSON.stringify(value ?? 0)));
  const count = done.toLocaleString(undefined, { maximumFractionDigits: 2 });
  const amount = total ? `${count} of ${total.toLocaleString()}` : reported && !reported.message && `${count} done`;
  const title = titleOf({ name, operation: tool });
  return element(
    "li",
    {},
    element("strong", {}, title),
    element("span", { className: "quiet" }, `for ${client}, ${Math.floor(ms / 1000)} s so far`),
    element("progress", { ariaLabel: title, ...(total > 0 && { max: total, value: done }) }),
    element("span", {}, [amount, reported?.message].filter(Boolean).join(" · ")),
  );
}

/** @param {Json} job */
function jobItem({ id, client, name, tool, status, ms }) {
  return element(
    "li",
    {},
    element("strong", {}, titleOf({ name, operation: tool })),
    badge(...JOB_STATUSES[status]),
    element("span", { className: "quiet" }, `for ${client}, ${Math.floor(ms / 1000)} s`),
    element("code", {}, id),
  );
}

/** @param {Json} call */
function callRow({ time, client, name, tool, outcome, ms, error }) {
  const ended = new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  return element(
    "tr",
    {},
    element("td", { className: "ended" }, element("time", { dateTime: time }, ended)),
    element("td", { className: "client" }, client),
    element("td", { className: "tool" }, titleOf({ name, operation: tool })),
    element("td", { className: "took" }, ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`),
    element("td", { className: "outcome" }, badge(...OUTCOMES[outcome]), outcome === "error" && reasonView(error)),
  );
}

/**
 * A long one, such as a stack trace, shows its start and unfolds.
 * @param {string} error
 */
function reasonView(error) {
  const reason = errorIn(error)?.message ?? error.trim();
  const summary = reason.split("\n")[0].slice(0, MAX_SUMMARY_CHARS);
  if (summary === reason) return element("div", { className: "reason" }, reason);
  return element("details", { className: "reason" }, element("summary", {}, summary), element("pre", {}, reason));
}

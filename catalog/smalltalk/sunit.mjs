// Runs SUnit cases one at a time, each under a time limit.
import { DEFAULT_SECONDS, cancellable, cancellation, explain, st } from "./amber.mjs";
import { capped, page } from "./caps.mjs";
import * as system from "./system.mjs";

/** @import { Args, St } from "./amber.mjs" */
/** @typedef {{ test: string, kind: string, message: string }} Defect */

// With one last case of 30 s, this stays under the spec's timeout.
const SUITE_MILLISECONDS = 60_000;

/** @param {St} testCase @param {number} seconds @param {AbortSignal} signal @returns {Promise<Defect | undefined>} */
function runCase(testCase, seconds, signal) {
  return new Promise((resolve) => {
    const test = `${testCase._class()._name()}>>${testCase._selector()}`;
    /** @type {Defect | undefined} */
    let defect;
    /** @param {St} error */
    const record = (error) => {
      const kind = error?._isKindOf_?.(st.TestFailure) ? "failure" : "error";
      defect ??= { test, kind, message: capped(explain(error)) };
    };
    const finish = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", finish);
      resolve(defect);
    };
    const timer = setTimeout(() => {
      record(new Error(`Stopped after ${seconds} s`));
      finish();
    }, seconds * 1000);
    signal.addEventListener("abort", finish);
    // Every step of a case, an asynchronous one too, passes through `execute:`. TestResult would drop the messages.
    const context = st.TestContext._testCase_(testCase);
    const execute = context._execute_;
    context._execute_ = (/** @type {St} */ block) => {
      try {
        cancellable(() => execute.call(context, block), seconds);
      } catch (error) {
        record(error);
      }
      if (defect || !testCase._isAsync()) finish();
    };
    context._start();
  });
}

/** @param {Args} args @param {AbortSignal} signal */
export async function runTests({ class_name, package_name, method_name, timeout = DEFAULT_SECONDS }, signal) {
  if (class_name === undefined && package_name === undefined) throw new Error("Give class_name or package_name");
  /** @type {Set<St>} */
  const owners = new Set(package_name === undefined ? [] : system.packageNamed(package_name)._classes()._asArray());
  const isTest = (/** @type {St} */ each) => !system.isTrait(each) && each._inheritsFrom_(st.TestCase);
  if (class_name !== undefined) {
    const named = system.classNamed(class_name);
    if (!isTest(named)) throw new Error(`${class_name} is not a subclass of TestCase`);
    owners.add(named);
  }
  const cases = cancellable(() =>
    [...owners]
      .filter((each) => isTest(each) && !each._isAbstract())
      .flatMap((each) => each._buildSuite()._asArray())
      .filter((each) => method_name === undefined || each._selector() === method_name),
  );
  if (!cases.length) throw new Error("No tests found");

  const deadline = Date.now() + SUITE_MILLISECONDS;
  const defects = [];
  let runs = 0;
  while (runs < cases.length && Date.now() < deadline) {
    const defect = await runCase(cases[runs++], timeout, signal);
    cancellation.throwIfRequested();
    if (defect) defects.push(defect);
  }
  const passed = runs - defects.length;
  const failures = defects.filter((each) => each.kind === "failure").length;
  const counts = { runs, passed, failures, errors: defects.length - failures, not_run: cases.length - runs };
  return { ok: passed === cases.length, ...counts, defects: page(defects) };
}

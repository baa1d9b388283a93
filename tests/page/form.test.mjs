import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import {
  choose,
  create,
  field,
  gateway,
  newTab,
  open,
  page,
  press,
  run,
  sees,
  toolSpec,
  useBrowser,
} from "./support.mjs";

const COUNTER = `name: counter
description: Counts its calls
stateful: true
inputs: [{ name: action, enum: [wait, crash] }]
handler:
  node: |
    let count = 0;
    export default async ({ action }, ctx) => {
      count += 1;
      ctx.progress(1, 2);
      if (action === "crash") process.exit(1);
      if (action === "wait") await new Promise((resolve) => (ctx.signal.onabort = resolve));
      return "call " + count;
    };
tests: [{ expect: call 1 }]
`;

const operation = (name) => field("Operation").selectOption(name);
const focused = () => page.evaluate("document.activeElement.id");
const isOnScreen = (selector) =>
  page.locator(selector).evaluate((found) => {
    const { top, bottom } = found.getBoundingClientRect();
    return top >= 0 && bottom <= globalThis.innerHeight;
  });

describe("the form", () => {
  useBrowser();

  test("keeps what was typed through a new tool, another tool, another operation and a reload", async () => {
    await open();
    await choose("parcels");
    await field("who").fill("Ada");
    await field("speed").selectOption("fast");
    await field("note").pressSequentially("half a sen");
    create(toolSpec("a-first", "first"));
    await sees("a-first", "nav");
    await page.keyboard.type("tence");

    await operation("say");
    await field("text").fill("hello");
    await choose("a-first");
    await choose("parcels");
    await field("text").waitFor();
    await page.reload();
    assert.equal(await field("text").inputValue(), "hello");
    await operation("echo");
    assert.deepEqual(JSON.parse(await run()), { who: "Ada", note: "half a sentence", speed: "fast" });
  });

  test("sends each value as it was typed", async () => {
    await open("#parcels/echo");
    await field("who").fill("<img src=x>");
    await page
      .locator(".field", { has: field("note") })
      .getByLabel("Send an empty string")
      .check();
    await field("id").fill("1234567890123456789");
    await field("sizes").fill("[9007199254740993]");
    for (const [typed, sent] of [
      [".5", "0.5"],
      ["-.25", "-0.25"],
      [" +007. ", "7"],
      ["0", "0"],
    ]) {
      await field("weight").fill(typed);
      const expected = `{"who":"<img src=x>","note":"","id":1234567890123456789,"weight":${sent},"sizes":[9007199254740993]}`;
      assert.equal(await run(), expected);
    }
  });

  test("names what is wrong beside its field, and sends nothing", async () => {
    await open("#parcels/echo");
    await field("weight").fill("1,5");
    await field("address").fill("{zip: 1}");
    await press("Run");
    for (const problem of ["This is required", "no thousands marks or comma", "This must be JSON"]) await sees(problem);
    assert.equal(await focused(), await field("who").getAttribute("id"));
    assert.equal(await page.locator("#result").textContent(), "");
  });

  test("shows keys, item types and limits", async () => {
    await open("#parcels/echo");
    for (const text of ["{ zip: string, lines?: string[] }", "zip: Five digits", "integer[]", "at least 0"])
      await sees(text, "#fields");
    await sees("Tracks <b>parcels</b>");

    // An input may have the name of one of the form's own properties.
    await operation("fail");
    await choose("Overview");
    await page.locator("#call").waitFor({ state: "hidden" });
  });

  test("shows a result's text unchanged, and indents it only on request", async () => {
    await open("#parcels/say");
    const text = '{"b": 1.10,  "2":"\\u00e9, [x]", "b": [1e2, {}]}';
    await field("text").fill(text);
    assert.equal(await run(), text);
    await field("Indent the JSON").check();
    const indented = '{\n  "b": 1.10,\n  "2": "\\u00e9, [x]",\n  "b": [\n    1e2,\n    {}\n  ]\n}';
    assert.equal(await page.locator("#result pre").textContent(), indented);
  });

  test("brings a result into view, and leaves the focus on Run", async () => {
    await page.setViewportSize({ width: 1000, height: 400 });
    await open("#parcels/echo");
    await field("who").fill("Ada");
    await page.locator("#run").evaluate((button) => button.scrollIntoView({ block: "end" }));
    await page.locator("#run").press("Enter");
    await sees('"who":"Ada"', "#result");
    assert(await isOnScreen("#result pre"));
    assert.equal(await focused(), "run");
  });

  test("keeps a late result with its own operation, and says that it has come", async () => {
    await open("#parcels/wait");
    await field("file").fill("late");
    await press("Run");
    await operation("say");
    await field("text").fill("meanwhile");
    assert.equal(await run(), "meanwhile");

    writeFileSync("late", "");
    await sees("parcels / wait has ended");
    assert.equal(await page.locator("#result pre").textContent(), "meanwhile");
    assert(await isOnScreen("#unseen a"));
    await page.locator("#unseen a").click();
    await sees("late has arrived", "#result");
    assert.equal(await page.locator("#unseen a").count(), 0);
  });

  test("keeps a tool's state through a reload during a call, and tells each tab when it is lost", async () => {
    create(COUNTER);
    await open("#counter");
    assert.equal(await run(), "call 1");
    await field("action").selectOption("wait");
    await press("Run");
    await sees("1 of 2", "#in-flight");
    await page.reload();
    await field("action").selectOption("(not set)");
    assert.equal(await run(), "call 3");

    const other = await newTab();
    await other.goto(`${gateway.page}#counter`);
    await other.getByLabel("action").selectOption("crash");
    await other.getByRole("button", { name: "Run" }).click();
    await other.getByText("state from earlier calls is lost").waitFor();
    await other.close();
    await run();
    await sees("state from earlier calls is lost", "#result");
  });

  test("cancels a call", async () => {
    await open("#parcels/wait");
    await field("file").fill("never");
    await press("Run");
    await sees("3 of 10", "#in-flight");
    await page.locator("#cancel").press("Enter");
    await sees("Cancelled", "#result");
    await sees("cancelled", "#calls");
    assert.equal(await focused(), "cancel");
  });
});

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import * as support from "./support.mjs";
import { choose, create, field, gateway, open, page, press, sees, smith, toolSpec } from "./support.mjs";

const OPEN_NETWORK = "permissions: { network: open }";
const card = (name) => page.locator("article", { has: page.getByRole("link", { name, exact: true }) });

describe("the review", () => {
  support.useBrowser();

  test("shows what a revision asks for, its diff, and a command that approves just that", async () => {
    create(toolSpec("weather", "sunny", OPEN_NETWORK), "--grant");
    const asksForMore = "permissions: { network: open, mounts: [{ source: ., target: /w }] } # <b>\u202e";
    const { revision } = create(toolSpec("weather", "rainy", asksForMore));
    await open();
    await sees("To approve it");
    const lines = (kind) => card("weather").locator(kind).allTextContents();
    assert.deepEqual(await lines(".asks li"), [`read ${process.cwd()} new`, "reach any host on the network"]);
    assert((await lines(".removed")).includes('-    export default () => "sunny";\n'));
    assert((await lines(".added")).includes('+    export default () => "rainy";\n'));
    await sees("# <b><U+202E>");
    assert.deepEqual(await card("weather").getByRole("button").allTextContents(), ["Copy"]);

    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await press("Copy");
    await sees("Copied");
    const command = await page.evaluate("navigator.clipboard.readText()");
    assert.equal(command, `smith approve weather@${revision}`);
    smith([...command.split(" ").slice(1), "--yes"]);
    await sees("Nothing waits for your approval");
    assert.equal(smith(["call", "weather"]).content[0].text, "rainy");
  });

  test("follows a revision that is replaced, and explains a refused call", async () => {
    const first = create(toolSpec("tides", "high", OPEN_NETWORK));
    await open("#tides");
    await sees(first.revision);
    const second = create(toolSpec("tides", "low", OPEN_NETWORK));
    await sees(second.revision);
    await sees('=> "low"', "article");
    assert(!(await page.locator("main").textContent()).includes(first.revision));
    assert.equal((await fetch(`${new URL(gateway.page).origin}/api/review/tides/${second.revision}`)).status, 401);

    await press("Run");
    await sees(`smith approve tides@${second.revision}`, "#result");
    assert.doesNotMatch(await page.locator("#result").textContent(), /[{}]|needs_approval/);
  });

  test("lists a call that waits for confirmation, until it has that", async () => {
    create(toolSpec("purge", "gone"));
    smith(["approve", "purge", "--ask", "purge"]);
    await open("#purge");
    await press("Run");
    await sees("purge/purge is about to be called", "#unconfirmed");
    const command = await page.locator("#unconfirmed .command code").textContent();
    await sees(command, "#result");
    smith([...command.split(" ").slice(1), "--yes"]);
    await page.locator("#unconfirmed article").waitFor({ state: "detached" });
    assert.equal(await support.run(), "gone");
  });

  test("shows what a tool asks for before it is built, and a new tool that cannot be built yet", async () => {
    // As after a clone: the project has the tool, and this machine knows nothing of it.
    const elsewhere = { ...process.env, XDG_STATE_HOME: resolve("../other-machine") };
    const input = toolSpec("cloned", "x", "permissions: { secrets: [PIN] }");
    execFileSync(process.env.SMITH, ["create", "-"], { input, env: elsewhere, stdio: "pipe" });
    assert.throws(() => create(toolSpec("set-up", "x", "docker: { setup: [echo hello] }")), { status: 7 });
    await open();
    await choose("set-up");
    await sees("outside the sandbox", "article");
    await choose("cloned");
    await sees("has not been built here", "#about");
    await sees("read the secret PIN", "#about");
    await sees("smith approve cloned@", "article");
    await sees("The secret PIN is not set");
    smith(["secret", "set", "PIN"], "1234-5678");
    await page.evaluate("dispatchEvent(new Event('focus'))");
    await page.getByText("The secret PIN is not set").waitFor({ state: "detached" });
  });

  test("shows another process's call with its progress, and then how each call ended", async () => {
    const shell = spawn(process.env.SMITH, ["call", "parcels", "wait", "file=done"], { stdio: "ignore" });
    await open("#parcels/fail");
    await sees("parcels / wait", "#in-flight");
    await sees("3 of 10", "#in-flight");
    assert.equal(await page.locator("progress").evaluate((bar) => bar.position), 0.3);
    writeFileSync("done", "");
    await once(shell, "exit");
    await sees("No call is running");

    await press("Run");
    await sees("The depot refused the key [redacted]", "#calls");
    const headings = await page.getByRole("columnheader").allTextContents();
    assert.deepEqual(headings, ["Ended", "Client", "Tool", "Took", "Outcome"]);
    const [failed, succeeded] = await page.locator("#call-rows tr").allInnerTexts();
    assert.match(failed, /^\d{1,2} [A-Z][a-z]+ 20\d\d, [\d:]+\s+page\s+parcels \/ fail\s+[\d.]+ m?s\s+failed/);
    assert.match(succeeded, /parcels \/ wait\s+[\d.]+ m?s\s+succeeded/);
  });

  test("lists a job while it runs, and then how it ended", async () => {
    const params = {
      name: "smith_call",
      arguments: { name: "parcels", tool: "wait", arguments: { file: "late" }, background: true },
    };
    const headers = { authorization: `Bearer ${gateway.token}`, "content-type": "application/json" };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
    const { result } = await (await fetch(gateway.url, { method: "POST", headers, body })).json();
    await open();
    await sees(result._meta["smith/job"].id, "#jobs");
    assert.match(await page.locator("#job-list").innerText(), /^parcels \/ wait\s+running/);
    writeFileSync("late", "");
    await sees("succeeded", "#jobs");
  });

  test("lists no call, ended or running, of what the gateway's options deny", async () => {
    create(toolSpec("unlisted", "x"));
    await support.stopGateway();
    await support.startGateway(["--deny", "unlisted", "--deny", "parcels/wait"]);
    const shell = spawn(process.env.SMITH, ["call", "parcels", "wait", "file=quiet"], { stdio: "ignore" });
    // An earlier call has made this folder. Others come and go, which would break a walk of the whole state.
    const projects = resolve(process.env.XDG_STATE_HOME, "smith/projects");
    const inFlight = resolve(projects, readdirSync(projects)[0], "in-flight");
    const isRunning = () => readdirSync(inFlight).some((name) => name.endsWith(".json"));
    while (!isRunning()) await setTimeout(50);
    const headers = { authorization: `Bearer ${gateway.token}` };
    const running = await (await fetch(new URL("/api/in-flight", gateway.page), { headers })).json();
    writeFileSync("quiet", "");
    await once(shell, "exit");
    assert.deepEqual(running, { calls: [], jobs: [] });

    smith(["call", "parcels", "say", "text=hello"]);
    smith(["call", "unlisted"]);
    await open();
    await sees("parcels / say", "#calls");
    assert.doesNotMatch(await page.locator("#calls").textContent(), /unlisted|wait/);
  });

  test("leaves out a waiting revision that the gateway's options deny", async () => {
    const { revision } = create(toolSpec("hidden", "x", OPEN_NETWORK));
    await support.stopGateway();
    await support.startGateway(["--deny", "hidden"]);
    await open();
    await field("Filter the tools").waitFor();
    assert.doesNotMatch(await page.locator("#app").textContent(), /hidden/);
    const headers = { authorization: `Bearer ${gateway.token}` };
    assert.equal((await fetch(new URL(`/api/review/hidden/${revision}`, gateway.page), { headers })).status, 404);
  });
});

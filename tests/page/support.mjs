// A gateway and headless Chromium, for the tests of one file. tests/e2e/page.rs runs each file in a project of its own.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { after, afterEach, before, beforeEach } from "node:test";
import { chromium } from "playwright-core";

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 375, height: 667 };
export const PARCELS = readFileSync(new URL("../fixtures/page/parcels.yaml", import.meta.url), "utf8");

/** Each test has a new tab, with nothing stored. */
export let page;
export let gateway;
let browser, pageErrors;

export const smith = (args, input = "") =>
  JSON.parse(execFileSync(process.env.SMITH, [...args, "--json"], { input, stdio: "pipe", encoding: "utf8" }));
export const create = (spec, ...flags) => smith(["create", "-", ...flags], spec);

export const toolSpec = (name, answer, more = "") => `name: ${name}
description: Gives a fixed answer
handler:
  node: |
    export default () => "${answer}";
tests: [{ name: answers, expect_contains: ${answer} }]
${more}`;

export async function startGateway(options = [], env = {}) {
  const settings = { stdio: ["ignore", "pipe", "ignore"], env: { ...process.env, ...env } };
  const child = spawn(process.env.SMITH, ["serve", "--http", "--json", ...options], settings);
  await once(createInterface(child.stdout), "line");
  gateway = { child, ...smith(["status"]).gateways.find(({ pid }) => pid === child.pid) };
}

export async function stopGateway() {
  gateway.child.kill();
  await once(gateway.child, "exit");
}

export const open = (hash = "") => page.goto(gateway.page + hash);
export const sees = (text, within = "body") =>
  page.locator(within).getByText(text).filter({ visible: true }).first().waitFor();
export const field = (name) => page.getByLabel(name, { exact: true });
export const choose = (name) => page.locator("nav").getByRole("link", { name }).click();
export const press = (name) => page.getByRole("button", { name }).click();

/** Runs the chosen operation, and gives the text of its result. */
export async function run() {
  await Promise.all([page.waitForResponse("**/api/call"), press("Run")]);
  return page.locator("#result pre").first().textContent();
}

/**
 * A tab with nothing stored. Chromium fails its queued requests whenever another test's container joins a bridge,
 * so the page's many scripts are fetched for it.
 */
export async function newTab() {
  const tab = await browser.newPage({ viewport: DESKTOP, locale: "en-GB", timezoneId: "UTC" });
  await tab.route("**/page/*", async (route) => route.fulfill({ response: await route.fetch() }));
  return tab;
}

export function useBrowser() {
  before(async () => {
    create(PARCELS, "--grant");
    await startGateway();
    browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-quic"] });
  });
  beforeEach(async () => {
    page = await newTab();
    page.setDefaultTimeout(Number(process.env.PAGE_TIMEOUT_MS ?? 90_000));
    pageErrors = [];
    page.on("pageerror", (error) => pageErrors.push(error));
  });
  afterEach(async () => {
    await page.close();
    assert.deepEqual(pageErrors, []);
  });
  after(() => Promise.all([browser?.close(), gateway && stopGateway()]));
}

// Uses the gateway's page in headless Chromium. Usage: page.mjs ADDRESS SCREENSHOT
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

const [address, screenshot] = process.argv.slice(2);
const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
const page = await browser.newPage({ viewport: { width: 1100, height: 950 } });
page.setDefaultTimeout(90_000);
page.on("pageerror", (error) => assert.fail(error));
const sees = (text, within = "body") => page.locator(within).getByText(text).first().waitFor();

await page.goto(new URL(address).origin);
await sees("Token");
await page.goto(address);
await sees("Greets <b>someone</b>");
await sees("read the secret KEY");
await sees("1 of 1 tests");
assert(!page.url().includes("token"));

await page.reload();
await page.getByRole("button", { name: "waiting" }).click();
await sees("smith approve waiting");
await page.getByRole("button", { name: "greeter" }).click();

await page.locator("[name=who]").fill("<img src=x>");
await page.locator("[name=times]").fill("3");
await page.locator("[name=tone]").selectOption("curt");
await page.locator("#run").click();
assert.deepEqual(JSON.parse(await page.locator("#result pre").innerText()), {
  who: "<img src=x>",
  times: 3,
  tone: "curt",
});

await page.locator("[name=wait]").selectOption("true");
await page.locator("#run").click();
await page.waitForTimeout(500);
await page.locator("#cancel").click();
await sees("cancelled", "#calls");

await page.locator("[name=wait]").selectOption("false");
await page.locator("[name=times]").fill("1234567890123456789");
await page.locator("#run").click();
await sees('"times": 1234567890123456789', "#result");
await page.screenshot({ path: screenshot });
await browser.close();

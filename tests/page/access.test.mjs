import assert from "node:assert/strict";
import { describe, test } from "node:test";
import axe from "axe-core";
import * as support from "./support.mjs";
import { DESKTOP, PARCELS, PHONE, create, field, gateway, open, page, press, run, sees } from "./support.mjs";

async function signIn(text) {
  await field("Token or address").fill(text);
  await press("Open");
}

/** Checks WCAG's rules, contrast among them, in both colour schemes and at both widths, and saves a picture of each. */
async function assertReadable(view) {
  await page.evaluate(axe.source);
  for (const [device, size] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
    for (const colorScheme of ["light", "dark"]) {
      await Promise.all([page.setViewportSize(size), page.emulateMedia({ colorScheme })]);
      const name = `${view}-${device}-${colorScheme}`;
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage: true });
      const { violations } = await page.evaluate("axe.run({ runOnly: ['wcag2a', 'wcag2aa', 'wcag21aa', 'wcag22aa'] })");
      const problems = violations.flatMap(({ nodes }) => nodes.map((node) => `${node.html} ${node.failureSummary}`));
      assert.deepEqual(problems, [], name);
      assert.equal(await page.evaluate("document.documentElement.scrollWidth"), size.width, name);
    }
  }
}

describe("the page", () => {
  support.useBrowser();

  test("says that a token was refused, and keeps none in the address", async () => {
    const { origin } = new URL(gateway.page);
    await page.goto(origin);
    await sees("smith status");
    assert.equal(await page.getByRole("alert").first().textContent(), "");
    await page.goto(`${origin}/?token=wrong#parcels`);
    await sees("The gateway refused this token");
    assert.equal(page.url(), `${origin}/#parcels`);
    await assertReadable("sign-in");

    await signIn("“not a tökén”");
    await signIn(` ${gateway.page}\n`);
    await sees("Tracks <b>parcels</b>");
    assert.equal(page.url(), `${origin}/#parcels`);
  });

  test("is readable on a desktop and on a phone", async () => {
    create(PARCELS.replace("is spared", "is let off").replace("secrets:", "network: open\n  secrets:"));
    await open("#parcels/fail");
    await run();
    await field("Operation").selectOption("wait");
    await field("file").fill("never");
    await press("Run");
    await field("Operation").selectOption("echo");
    await field("who").fill("Ada");
    await field("note").fill("long".repeat(60));
    await run();
    await Promise.all([sees("3 of 10"), sees("To approve it"), sees("succeeded")]);
    await assertReadable("tool");
    await support.choose("Overview");
    await assertReadable("overview");
  });

  test("says when the gateway is gone, and goes on with what was typed once it is back", async () => {
    await open("#parcels/say");
    await field("text").fill("still here");
    await support.stopGateway();
    await sees("The gateway does not answer", "#outage");
    await press("Run");
    await sees("smith serve --http", "#result");

    await support.startGateway(["--port", new URL(gateway.page).port], { SMITH_TOKEN: "another" });
    await sees("The gateway refused this token");
    await signIn("another");
    assert.match(await run(), /^still here/);
    assert.equal(await page.locator("#outage").textContent(), "");
  });
});

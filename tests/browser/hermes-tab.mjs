// Andon's tab in Hermes' dashboard. tests/cli/plugin/dashboard.rs starts the servers, and blocks a card.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { launch } from "./chromium.mjs";

const dashboard = process.argv[2];
const run = (program, ...args) => execFileSync(program, args, { encoding: "utf8" });
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
page.setDefaultTimeout(60_000);
try {
  await page.goto(dashboard);
  await page.getByRole("link", { name: "Andon" }).click();
  const tab = page.frameLocator("iframe[title=Andon]");
  const box = tab.getByLabel("Or paste the link here");
  await box.waitFor();
  assert.equal(await tab.getByText("Pick a region").count(), 0);

  await box.fill(JSON.parse(run("hermes", "andon", "--json", "open")).url);
  await box.press("Enter");
  await tab.getByText("Pick a region").first().waitFor();

  // It arrives over the stream, with no reload.
  const user = fileURLToPath(new URL("../hermes/plugin.py", import.meta.url));
  run("python", user, "card", "shop", "Renew the domain", "Need: Renew it today.\nWhy: It ends.\nHow to reply: done");
  await tab.getByText("Renew it today").first().waitFor();
  if (process.env.ANDON_TEST_SCREENSHOT) await page.screenshot({ path: process.env.ANDON_TEST_SCREENSHOT });

  const forged = await page.request.post(`${dashboard}/andon-page/sign-out`, { headers: { origin: "http://localhost:1" } });
  assert.equal(forged.status(), 403);

  const answered = page.waitForResponse((response) => response.request().method() === "POST" && response.url().includes("andon-page"));
  await tab.getByRole("button", { name: "Frankfurt" }).and(tab.locator(":not([data-settling] *)")).click();
  assert.equal((await answered).status(), 200);

  // Hermes Desktop asks this, with the dashboard's own credential.
  const place = await page.evaluate(() => window.__HERMES_PLUGIN_SDK__.fetchJSON("/api/plugins/andon/locate"));
  assert.deepEqual([place.url, place.show_sidebar_menu, place.show_kanban_button], ["http://127.0.0.1:7700", true, true]);
} finally {
  await browser.close();
}

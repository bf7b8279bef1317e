// Starts headless Chromium. scripts/test names the browser and the folder that has Playwright.
import { createRequire } from "node:module";

const modules = process.env.ANDON_TEST_NODE;
if (!modules) throw new Error("run the tests with scripts/test, which installs the browser");

export const require = createRequire(`${modules}/`);

export function launch() {
  return require("playwright-core").chromium.launch({
    executablePath: process.env.ANDON_TEST_CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
  });
}

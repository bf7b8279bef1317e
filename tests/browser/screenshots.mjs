// Takes a picture of every view, on a phone and a desk, light and dark, empty and busy.
//
//   ANDON_BINARY=target/debug/andon ANDON_TEST_NODE=$PWD/target/tools/web/node_modules \
//   ANDON_TEST_CHROMIUM=$(command -v chromium) tests/tools/offline node tests/browser/screenshots.mjs FOLDER [LANGUAGE]
import { resolve } from "node:path";
import { Andon } from "./andon.mjs";
import { launch } from "./chromium.mjs";
import { busy } from "./scene.mjs";

process.env.ANDON_BINARY = resolve(process.env.ANDON_BINARY);
const [folder, language] = process.argv.slice(2);
const empty = { andon: await new Andon("").serve(), views: ["", "board", "flow", "projects", "people", "settings", "sign-in"] };
const browser = await launch();
for (const [state, { andon, views }] of Object.entries({ empty, busy: await busy(language) })) {
  for (const [width, height] of [[1440, 900], [390, 844]]) {
    for (const colorScheme of ["light", "dark"]) {
      const options = { viewport: { width, height }, colorScheme, hasTouch: width < 500, reducedMotion: "reduce" };
      const page = await andon.signIn(browser, options);
      for (const [place, view] of views.entries()) {
        await page.goto(view);
        if (view.includes("card=")) await page.locator("#drawer h1").waitFor();
        if (state === "busy") await page.locator("#count:not(:empty)").waitFor();
        const fullPage = width < 500 && !/board|settings/.test(view);
        await page.screenshot({ path: `${folder}/${state}-${place}-${width}-${colorScheme}.png`, fullPage });
      }
      await page.context().close();
    }
  }
  await andon.remove();
}
await browser.close();

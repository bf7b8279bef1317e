// The page, in a real browser, against a real server.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { Andon, ask, eventually } from "./andon.mjs";
import { launch, require } from "./chromium.mjs";
import { busy } from "./scene.mjs";

let browser;
before(async () => (browser = await launch()));
after(() => browser.close());

/** Runs a test with a server of its own. No script error and no breach of the policy may occur. */
function scenario(name, body, settings) {
  test(name, async () => {
    const andon = await new Andon(settings).serve();
    try {
      const page = await andon.signIn(browser);
      await body(andon, page);
      assert.deepEqual(page.faults, []);
    } finally {
      await Promise.all(browser.contexts().map((context) => context.close()));
      await andon.remove();
    }
  });
}

const button = (within, name) => within.getByRole("button", { name, exact: true });
const told = (page, text) => page.locator("#toasts").getByText(text).first().waitFor();
const tile = (page, status, id) => page.locator(`#column-${status} #tile-${id}`);

/** Presses a button of an ask, once it has stopped ignoring presses for having just moved. */
async function press(target) {
  await target.and(target.page().locator(":not([data-settling] *)")).click();
}

scenario("a link signs in once, with a cookie that scripts can't read and that can be revoked", async (andon, page) => {
  const stranger = await andon.visit(browser);
  andon.create("A secret plan");
  assert.equal((await stranger.goto("board")).status(), 401);
  assert.doesNotMatch(await stranger.content(), /secret plan/);
  await stranger.getByLabel("Or paste the link here").fill(andon.link);
  await button(stranger, "Sign in").click();
  await stranger.getByText("A secret plan").waitFor();
  await stranger.waitForURL(`${andon.url}/`);
  const [cookie] = await stranger.context().cookies();
  assert.deepEqual([cookie.httpOnly, cookie.sameSite], [true, "Lax"]);

  const late = await andon.visit(browser);
  await late.goto(andon.link);
  await late.getByText("That link has been used").waitFor();

  await page.goto("people");
  page.on("dialog", (question) => question.accept());
  await button(page, "Revoke").first().click();
  await stranger.getByRole("heading", { name: "Sign in" }).waitFor();
  await page.locator(".account summary").click();
  await button(page, "Sign out").click();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  assert.ok(andon.run("token", "list").every((token) => token.revoked_at));
});

scenario("an ask is answered in place, in the name of the person, and only by its owner", async (andon, page) => {
  andon.run("member", "add", "ops", "--human");
  const mine = andon.asks(andon.create("Pick a region", "--to", "scout"), ask("Which region?", "Frankfurt", "Dublin"));
  const theirs = andon.asks(andon.create("Name it", "--to", "scout", "--owner", "ops"), ask("What is it called?"));
  const ops = await andon.signIn(browser, { person: "ops" });
  await eventually(async () => (await ops.title()).startsWith("(1) "));
  await ops.goto(`cards/${mine}`);
  await press(ops.getByRole("button", { name: "Frankfurt" }));
  await told(ops, "it waits on sponsor");
  await ops.goto("");
  await ops.getByLabel("Write an answer").fill("Lighthouse");
  await press(button(ops, "Send"));
  await ops.getByText("Nothing needs you").or(ops.locator(`#wait-${theirs} .fix`)).waitFor();
  const [answered] = andon.run("show", theirs).asks;
  assert.deepEqual([answered.answer, answered.answered_by], ["Lighthouse", "ops"]);

  await page.locator(`#wait-${mine}`).getByLabel("Write an answer").fill("It is cheaper.");
  await press(page.getByRole("button", { name: "Dublin" }));
  await told(page, "Answered: B — Dublin");
  assert.deepEqual(andon.run("show", mine).comments.map((comment) => comment.body), ["It is cheaper.", "B — Dublin"]);
});

scenario("a gate shows the work, and is rejected with a reason or approved", async (andon, page) => {
  const work = andon.create("Draft", "--to", "pen");
  const gate = andon.create("Approve the draft", "--gate", "--after", work);
  const child = andon.create("Publish", "--to", "pen", "--after", gate);
  const deliver = (text) => {
    andon.as("pen", "claim", "--task", work);
    andon.as("pen", "attach", work, andon.file("draft.md", text));
    andon.as("pen", "finish", work, "--done", "Written.");
  };
  deliver("# First try");
  await page.getByRole("link", { name: "Approve the draft" }).first().click();
  const drawer = page.locator("#drawer");
  await drawer.getByRole("heading", { name: "First try" }).waitFor();
  await drawer.getByLabel("A note, or why").fill("Too long.");
  await press(button(drawer, "Reject"));
  await told(page, "Rejected");
  assert.deepEqual([work, child].map(andon.status), ["ready", "todo"]);

  deliver("# Second try");
  await drawer.getByRole("heading", { name: "Second try" }).waitFor();
  await press(button(drawer, "Approve"));
  await told(page, "Approved");
  assert.deepEqual([gate, child].map(andon.status), ["done", "ready"]);
  assert.equal(andon.run("show", gate).events.find((event) => event.kind === "approved").actor, "sponsor");
});

scenario("an answer to a question that has been replaced is kept, and refused", async (andon, page) => {
  const id = andon.asks(andon.create("Name it", "--to", "scout"), ask("What is it called?"));
  const [old, fresh] = [1, 2].map((revision) => page.locator(`#listed-${id}-${revision}`));
  await old.getByRole("textbox").fill("Lighthouse");
  andon.run("answer", id, "Harbour");
  andon.asks(id, ask("May I delete the old one?"));
  await fresh.getByText("May I delete").waitFor();
  await old.getByText("answered or replaced").waitFor();
  assert.equal(await fresh.getByRole("textbox").inputValue(), "");
  await press(button(old, "Send"));
  await told(page, "now asks revision 2");
  assert.equal(andon.status(id), "blocked");
  assert.equal(await old.getByRole("textbox").inputValue(), "Lighthouse");
  await button(old, "Discard it").click();
  await old.waitFor({ state: "detached" });
});

scenario("a press that lands on a button just as it moves there does nothing", async (andon, page) => {
  await page.evaluate(() => {
    const pressAtOnce = () => document.querySelector(".ask .primary")?.click();
    new MutationObserver(pressAtOnce).observe(document.querySelector(".waits"), { childList: true });
  });
  const gate = andon.create("Ship it", "--gate");
  await page.locator(`#wait-${gate} .ask:not([data-settling])`).waitFor();
  assert.equal(andon.status(gate), "blocked");
});

scenario("going on past a rejected gate, or moving a running card, is asked about first", async (andon, page) => {
  const gate = andon.create("Delete production?", "--gate");
  const [child, running] = [andon.create("Delete it", "--to", "scout", "--after", gate), andon.create("Busy", "--to", "pen")];
  andon.run("reject", gate, "No.");
  andon.as("pen", "claim", "--task", running);
  const asked = [];
  page.on("dialog", (question) => asked.push(question.message()) && question.dismiss());
  await press(button(page, "Go on without it"));
  await page.goto("board");
  await tile(page, "running", running).getByRole("link").press("Shift+ArrowLeft");
  await eventually(() => asked.length === 2);
  assert.deepEqual([child, running].map(andon.status), ["todo", "running"]);
});

scenario("what is typed while a comment is on its way stays, and Back does not reopen a closed card", async (andon, page) => {
  const id = andon.create("Talk");
  await page.getByRole("link", { name: "Talk" }).click();
  const box = page.getByLabel("Leave a comment");
  await page.route("**/comment", (route) => page.keyboard.type(" Second").then(() => route.continue()));
  await box.pressSequentially("First");
  await box.press("Control+Enter");
  await page.locator(".comment").getByText("First").waitFor();
  assert.equal(await box.inputValue(), "Second");
  assert.deepEqual(andon.run("show", id).comments.map((comment) => comment.body), ["First"]);
  await page.keyboard.press("Escape");
  await page.waitForURL(`${andon.url}/`);
  await page.goForward();
  assert.equal(await page.locator("#drawer[open]").getByLabel("Leave a comment").inputValue(), "Second");
});

scenario("cards move by dragging, by keyboard and in bulk, and a refusal says why", async (andon, page) => {
  const [one, two, three] = ["One", "Two", "Three"].map((title) => andon.create(title, "--to", "scout"));
  await page.goto("board");
  await tile(page, "ready", one).dragTo(page.locator("#column-review"));
  await tile(page, "review", one).waitFor();
  assert.equal(andon.status(one), "review");
  await tile(page, "ready", two).dragTo(page.locator("#column-running"));
  await told(page, "Only a claim makes a card running");

  await tile(page, "review", one).getByRole("link").press("Shift+ArrowRight");
  await tile(page, "done", one).locator("a:focus").waitFor();

  for (const id of [two, three]) await tile(page, "ready", id).getByRole("link").press("x");
  await page.locator("#bulk summary", { hasText: "Assign" }).click();
  await button(page.locator("#bulk"), "pen").click();
  await page.locator("#bulk").waitFor({ state: "hidden" });
  assert.deepEqual([two, three].map((id) => andon.run("show", id).card.assignee), ["pen", "pen"]);
  await tile(page, "ready", two).getByRole("checkbox").check();
  await button(page.locator("#bulk"), "Archive").click();
  await page.getByLabel("Archived").check();
  await tile(page, "archived", two).waitFor();
});

scenario("filters live in the address, and a long column loads in pages", async (andon, page) => {
  const ids = Array.from({ length: 60 }, (_, place) => andon.create(`Chore ${place}`, "--to", "scout"));
  const needle = andon.create("Résumé of the week", "--to", "pen");
  await page.goto("board");
  assert.equal(await page.locator(".tile").count(), 25);
  await eventually(async () => {
    await page.locator(".tile").last().scrollIntoViewIfNeeded();
    return tile(page, "ready", needle).count();
  });
  andon.run("archive", ids[55]);
  await tile(page, "ready", ids[55]).waitFor({ state: "detached" });
  assert.equal(await page.locator(".tile").count(), 60);

  await page.getByLabel("Search").fill("resume");
  await eventually(async () => (await page.locator(".tile").count()) === 1);
  await page.reload();
  assert.deepEqual(await page.locator(".tile .title").allTextContents(), ["Résumé of the week"]);
});

scenario("a card is filed, fixed, edited and given a picture", async (andon, page) => {
  await page.keyboard.press("c");
  await page.getByLabel("Title").fill("Paint the door");
  await page.getByLabel("Waits for").fill("t_000000000000");
  const redrawn = page.waitForResponse((reply) => reply.request().method() === "GET");
  await button(page.locator("#new-card"), "Create").click();
  await redrawn;
  await told(page, "There is no card t_000000000000");
  await page.getByLabel("Waits for").clear();
  await button(page.locator("#new-card"), "Create").click();
  await press(page.locator(".fix summary"));
  await press(button(page.locator(".fix"), "pen"));
  const { id } = await eventually(() => andon.run("list").find((card) => card.assignee === "pen"));

  await page.goto(`cards/${id}`);
  const [title, body] = ["Title", "Description"].map((label) => page.locator("#editor").getByLabel(label));
  const editElsewhere = async (...change) => {
    andon.run("edit", id, ...change);
    await page.locator("#card > :is(h1, .markdown)").getByText(change[1]).waitFor();
  };
  await button(page, "Edit").click();
  await title.press("x");
  await title.press("Backspace");
  await editElsewhere("--title", "Paint the gate");
  await body.fill("Use **red**.");
  await editElsewhere("--title", "Paint the fence");
  await button(page, "Save").click();
  await page.locator(".markdown strong").waitFor();
  assert.equal(andon.run("show", id).card.title, "Paint the fence");

  await button(page, "Edit").click();
  await body.fill("Use blue.");
  await editElsewhere("--body", "Use green.");
  await button(page, "Save").click();
  await told(page, "version");
  const version = `"if_version":${andon.run("show", id).card.version}`;
  await eventually(async () => (await page.locator("#editor form").getAttribute("data-send")).includes(version));
  await button(page, "Save").click();
  await page.locator(".markdown").getByText("Use blue.").waitFor();

  const buffer = await page.screenshot({ clip: { x: 0, y: 0, width: 40, height: 40 } });
  await page.getByLabel("Attach a file").setInputFiles({ name: "door.png", mimeType: "image/png", buffer });
  await page.locator(".file img").scrollIntoViewIfNeeded();
  await eventually(() => page.locator(".file img").evaluate((picture) => picture.naturalWidth === 40));
});

scenario(
  "changes arrive by themselves, redraw only what changed, and leave what is being typed",
  async (andon, page) => {
    andon.file("works.sh", "#!/bin/sh\necho first line\nread next < \"$(dirname \"$0\")/pipe\"\necho \"$next\"\nsleep 600\n", 0o755);
    execFileSync("mkfifo", [join(andon.home, "pipe")]);
    const id = andon.create("Long job", "--to", "dev");
    await page.locator(`#run-${id}`).getByText("first line").waitFor();
    await page.getByRole("link", { name: "Long job" }).click();
    const box = page.getByLabel("Leave a comment");
    await box.pressSequentially("Half a thou");
    await page.locator("#drawer h1").evaluate((heading) => (heading.isTheSame = true));
    andon.file("pipe", "second line\n");
    andon.run("comment", id, "From the terminal");
    andon.create("Sign this", "--gate");
    await page.locator("#log").getByText("second line").waitFor();
    await page.getByText("From the terminal").waitFor();
    await eventually(async () => (await page.title()).startsWith("(1) "));
    await page.keyboard.type("ght");
    assert.equal(await box.inputValue(), "Half a thought");
    assert.ok(await page.locator("#drawer h1").evaluate((heading) => heading.isTheSame));
  },
  "[agents.dev]\ncommand = ['./works.sh']\n",
);

scenario("the stream alone brings a change, with the slow poll stopped", async (andon, page) => {
  await page.addInitScript(() => {
    const schedule = setTimeout;
    window.setTimeout = (work, delay) => (delay > 5_000 ? 0 : schedule(work, delay));
  });
  const redrawn = page.waitForResponse((reply) => reply.url().includes("api/board/status"));
  await page.goto("board");
  await redrawn;
  await tile(page, "ready", andon.create("Fresh", "--to", "scout")).waitFor();
});

scenario("it says when it is stale, and catches up when the server is back", async (andon, page) => {
  const id = andon.asks(andon.create("Name it", "--to", "scout"), ask("What is it called?"));
  await page.getByLabel("Write an answer").fill("Lighthouse");
  await andon.stop("SIGKILL");
  await page.getByText("Reconnecting").waitFor();
  await press(button(page, "Send"));
  await told(page, "did not reply");
  andon.create("Filed meanwhile", "--gate");
  await andon.serve();
  await page.getByRole("link", { name: "Filed meanwhile" }).waitFor();
  await page.getByText("Reconnecting").waitFor({ state: "hidden" });
  await press(button(page.locator(`#wait-${id}`), "Send"));
  await told(page, "Answered: Lighthouse");
});

scenario(
  "a setting is checked, saved among the file's comments, and applied at once",
  async (andon, page) => {
    await page.goto("settings");
    const limit = page.locator("[id='key-kanban.max_in_progress']");
    await limit.fill("0");
    await limit.press("Enter");
    await told(page, "from 1 to");
    await limit.fill("7");
    await limit.press("Enter");
    await told(page, "Saved");
    await page.locator("#key-language").selectOption("pt-BR");
    await button(page.locator("#row-language"), "Save").click();
    await page.getByRole("heading", { name: "Ajustes" }).waitFor();
    await page.waitForLoadState();
    const file = () => readFileSync(join(andon.home, "andon.toml"), "utf8");
    assert.match(file(), /# Slots\nmax_in_progress = 7 # for now/);

    assert.equal(await page.locator("[id='row-agents.dev.command'] .locked").count(), 1);
    const status = await page.evaluate(async () => {
      const headers = { "x-andon-key": Object.values(localStorage)[0] };
      const body = JSON.stringify({ key: "agents.dev.command", value: "rm" });
      return (await fetch("settings", { method: "POST", headers, body })).status;
    });
    assert.ok(status === 400 || status === 403, `${status}`);
    assert.match(file(), /command = \['true'\]/);
  },
  "[kanban]\n# Slots\nmax_in_progress = 2 # for now\n\n[agents.dev]\ncommand = ['true']\n",
);

scenario("whatever an agent wrote stays text, and its files can't run", async (andon, page) => {
  const nasty = `"'><img src=x onerror=window.owned=1><script>window.owned=1</script>`;
  const body = `${nasty}\n\n[link](javascript:window.owned=1) ![picture](files/1) <a id=app>`;
  const id = andon.create(nasty, "--to", "scout", "--body", body);
  andon.create("Behind it", "--after", id);
  const script = "<script>localStorage.owned=1</script>";
  andon.as("scout", "claim", "--task", id);
  andon.as("scout", "comment", id, body);
  andon.as("scout", "attach", id, andon.file("page.html", script));
  andon.as("scout", "attach", id, andon.file("picture.svg", `<svg xmlns="http://www.w3.org/2000/svg">${script}</svg>`));
  andon.as("scout", "attach", id, andon.file("code.js", "window.owned=1"));
  andon.as("scout", "block", id, ask(nasty, nasty, "Plain"));
  for (const view of ["", "board", `cards/${id}`, `board?card=${id}`, "flow", `flow/${id}`]) {
    await page.goto(view);
    await page.getByText(nasty).first().waitFor();
    assert.equal(await page.locator("img[src=x], [onerror], a[href^=javascript], .markdown img, main script").count(), 0, view);
    assert.equal(await page.evaluate(() => window.owned), undefined, view);
  }
  for (const file of ["files/1", "files/2"]) {
    const saved = page.waitForEvent("download");
    await page.evaluate((address) => location.assign(address), file);
    await saved;
  }
  const loads = (src) => new Promise((end) => document.body.append(Object.assign(document.createElement("script"), { src, onload: () => end(true), onerror: () => end(false) })));
  assert.equal(await page.evaluate(loads, "files/3"), false);
  assert.equal(await page.evaluate(() => localStorage.owned), undefined);
});

scenario("it works under a prefix, behind a proxy that strips it or one that does not", async (andon) => {
  let strips;
  const proxy = createServer((asked, reply) => {
    if (!asked.url.startsWith("/tools/andon/")) return reply.writeHead(404).end();
    const path = strips ? asked.url.slice("/tools/andon".length) : asked.url;
    const passed = request(andon.url, { path, method: asked.method, headers: asked.headers, agent: false }, (got) => {
      reply.writeHead(got.statusCode, got.headers).flushHeaders();
      got.pipe(reply);
    });
    return asked.pipe(passed.on("error", () => reply.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  const outside = `http://localhost:${proxy.address().port}/tools/andon`;
  await andon.stop();
  await andon.serve("--public-url", outside);
  for (strips of [true, false]) {
    const page = await andon.signIn(browser);
    await page.waitForURL(`${outside}/`);
    assert.equal((await page.context().cookies())[0].path, "/tools/andon");
    const gate = andon.create("Ship it", "--gate");
    await page.locator(`#wait-${gate} h2 a`).click();
    await page.locator("#drawer").getByRole("link", { name: "Flow" }).click();
    await page.waitForURL(/\/flow\//);
    await page.locator(`#step-${gate} a`).click();
    await press(button(page, "Approve"));
    await told(page, "Approved");
    assert.deepEqual(page.faults, []);
    await page.context().close();
  }
  proxy.closeAllConnections();
});

test("no view has a serious fault of accessibility, or is wider than a phone", async () => {
  const { andon, views } = await busy();
  try {
    for (const [width, colorScheme] of [[1440, "light"], [390, "dark"]]) {
      const page = await andon.signIn(browser, { viewport: { width, height: 850 }, colorScheme, reducedMotion: "reduce" });
      for (const view of [...views, "new card", "sign-in"]) {
        await page.goto(view === "new card" ? "" : view);
        if (view === "new card") await page.keyboard.press("c");
        if (view.includes("card=")) await page.locator("#drawer h1").waitFor();
        await page.evaluate(require("axe-core").source);
        const { violations, passes } = await page.evaluate(() => window.axe.run());
        const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
        assert.deepEqual(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), [], `${view} at ${width}`);
        assert.ok(passes.length > 10);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, `${view} at ${width}`);
      }
      assert.deepEqual(page.faults, []);
    }
  } finally {
    await andon.remove();
  }
});

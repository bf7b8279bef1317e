// A throw-away home with a real server, and a browser that is signed in to it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";

const PATIENCE = 60_000;

export const ask = (need, ...options) =>
  [`Need: ${need}`, "Why: The next step depends on it.", `How to reply: ${options.length ? "one letter" : "in a sentence"}`]
    .concat(options.length ? ["Options:"] : [], options.map((label, place) => `${"ABCD"[place]} — ${label}`))
    .join("\n");

export class Andon {
  constructor(settings = "[agents.scout]\nruntime = 'external'\n[agents.pen]\nruntime = 'external'\n") {
    this.home = mkdtempSync(join(tmpdir(), "andon-page-"));
    this.env = { PATH: process.env.PATH, HOME: this.home, ANDON_HOME: this.home, TZ: "UTC" };
    this.file("andon.toml", settings);
    this.run("init");
  }

  file(name, content, mode = 0o644) {
    writeFileSync(join(this.home, name), content, { mode });
    return join(this.home, name);
  }

  as(member, ...args) {
    const env = member ? { ...this.env, ANDON_AGENT: member } : this.env;
    return JSON.parse(execFileSync(process.env.ANDON_BINARY, ["--json", ...args], { env, cwd: this.home, encoding: "utf8", stdio: "pipe" }));
  }

  run = (...args) => this.as(null, ...args);
  create = (...args) => this.run("create", ...args).id;
  status = (id) => this.run("show", id).card.status;

  /** Moves all that has happened into the past. No server may be running. */
  age(minutes) {
    const columns = { cards: "status_since created_at", asks: "opened_at closed_at", runs: "claimed_at finished_at", events: "at" };
    const shift = ([table, names]) => `UPDATE ${table} SET ${names.split(" ").map((name) => `${name} = ${name} - ${minutes * 60_000}`)};`;
    const script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
    execFileSync("python3", ["-c", script, join(this.home, "andon.db"), Object.entries(columns).map(shift).join("")]);
  }

  /** Has an agent claim the card and block it with the question. */
  asks(id, question, agent = "scout") {
    this.as(agent, "claim", "--task", id);
    this.as(agent, "block", id, question);
    return id;
  }

  async serve(...flags) {
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const args = ["--json", "serve", "--listen", listen, ...flags];
    this.server = spawn(process.env.ANDON_BINARY, args, { env: this.env, stdio: ["ignore", "pipe", "ignore"] });
    for await (const line of createInterface(this.server.stdout)) {
      ({ url: this.url, sign_in: this.link } = JSON.parse(line));
      return this;
    }
    throw new Error("the server did not start");
  }

  async stop(signal = "SIGINT") {
    if (!this.server || this.server.exitCode !== null || this.server.signalCode) return;
    this.server.kill(signal);
    await once(this.server, "exit");
  }

  async remove() {
    await this.stop();
    rmSync(this.home, { recursive: true, force: true });
  }

  /** A new browser profile that has followed a sign-in link. `page.faults` collects its errors. */
  async signIn(browser, { person, ...options } = {}) {
    const page = await this.visit(browser, options);
    await page.goto(this.run("open", ...(person ? [person] : [])).url);
    return page;
  }

  async visit(browser, options = {}) {
    const context = await browser.newContext({ baseURL: `${this.url}/`, viewport: { width: 1440, height: 900 }, ...options });
    context.setDefaultTimeout(PATIENCE);
    const page = await context.newPage();
    page.faults = [];
    page.on("pageerror", (error) => page.faults.push(error.message));
    page.on("console", (line) => line.text().includes("Content Security Policy") && page.faults.push(line.text()));
    return page;
  }
}

export async function eventually(look) {
  for (const giveUp = Date.now() + PATIENCE; Date.now() < giveUp; await pause(50)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${look}`);
}

// A scratch project with gdd serving it, an MCP client and a browser.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { chromium } from "playwright-core";

/** Generous, since every wait ends as soon as its event happens. */
const PATIENCE_MS = Number(process.env.GDD_PATIENCE_MS ?? 60_000);

function onPath(name) {
  const found = process.env.PATH.split(path.delimiter)
    .map((folder) => path.join(folder, name))
    .find((file) => fs.existsSync(file));
  return found ?? assert.fail(`${name} is not on PATH`);
}

export function launch() {
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  return chromium.launch({ executablePath: onPath("chromium"), args });
}

export class Project {
  #processes = [];
  #contexts = [];
  /** Script errors, breaches of the security policy and requests that leave the server. */
  faults = [];

  /** `files` are the first commit. */
  constructor(browser, files, name = "project") {
    this.browser = browser;
    this.scratch = fs.mkdtempSync(path.join(os.tmpdir(), "gdd-browser-"));
    this.root = path.join(this.scratch, name);
    const bin = path.join(this.scratch, "bin");
    for (const folder of [this.root, bin]) fs.mkdirSync(folder);
    fs.symlinkSync(onPath("git"), path.join(bin, "git"));
    this.env = { HOME: this.scratch, PATH: bin, GIT_CONFIG_NOSYSTEM: "1", USER: "me" };
    this.git("init", "-q", "-b", "main");
    this.git("config", "user.name", "me");
    this.git("config", "user.email", "me@example.invalid");
    this.write(files);
    this.git("add", "-A");
    this.git("commit", "-q", "--allow-empty", "-m", "Start");
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.root, env: this.env, encoding: "utf8", maxBuffer: 1 << 26 });
  }

  /** A file's value is its content, null to delete it, or a function that is given its path. */
  write(files) {
    for (const [name, content] of Object.entries(files)) {
      const file = path.join(this.root, name);
      fs.mkdirSync(path.dirname(file), { recursive: true });
      if (content === null) fs.rmSync(file);
      else if (typeof content === "function") content(file);
      else fs.writeFileSync(file, content);
    }
  }

  /** Git's diff for these files, which are then put back. */
  diff(files) {
    this.write(files);
    this.git("--literal-pathspecs", "add", "--", ...Object.keys(files));
    const diff = this.git("diff", "--cached", "--binary", "-M");
    this.git("reset", "-q", "--hard");
    return diff;
  }

  /** Starts gdd, and waits for it to print an address. */
  start(...args) {
    return this.#start(process.env.GDD, args, this.env);
  }

  /** The same for a shell command that runs `$GDD` on a terminal. */
  startOnTerminal(command) {
    const env = { ...this.env, GDD: process.env.GDD, SHELL: "/bin/sh", NO_COLOR: "1" };
    return this.#start(onPath("script"), ["--quiet", "--return", "--command", command, "/dev/null"], env);
  }

  shell(command) {
    return execFileSync("/bin/sh", ["-c", command], { cwd: this.root, env: this.env, encoding: "utf8" });
  }

  async #start(program, args, env) {
    const child = spawn(program, args, { cwd: this.root, env, stdio: ["ignore", "pipe", "pipe"] });
    const exited = once(child, "exit").then(([code]) => code);
    this.#processes.push({ child, exited });
    let output = "";
    const address = await new Promise((resolve, reject) => {
      for (const input of [child.stdout, child.stderr]) {
        createInterface({ input }).on("line", (line) => {
          output += `${line}\n`;
          const found = /http:\/\/127\.0\.0\.1:\S+/.exec(line);
          if (found) resolve(found[0]);
        });
      }
      exited.then((code) => reject(new Error(`gdd ended with ${code}:\n${output}`)));
    });
    return { child, exited, address };
  }

  /** Serves on the same port as the last time, if there was one. */
  async serve(...args) {
    this.server = await this.start("serve", "--port", this.url ? new URL(this.url).port : "0", ...args);
    this.url = this.server.address;
    if (this.client) return;
    this.client = new Client({ name: "browser-trial", version: "1.0.0" });
    await this.client.connect(new StreamableHTTPClientTransport(new URL("/mcp", this.url)));
  }

  async stopServing() {
    this.server.child.kill("SIGTERM");
    await this.server.exited;
  }

  async call(name, args) {
    const { isError, content, structuredContent } = await this.client.callTool({ name, arguments: args });
    assert.ok(!isError && !structuredContent.error, `${name}: ${content[0].text}`);
    return structuredContent;
  }

  /** Proposes these files, or a plan if there are none, and returns the review's id. */
  async propose(files, more = {}) {
    const identity = { agent_type: "coder", agent_role: "proposer", phase: "1" };
    const diff = files ? this.diff(files) : undefined;
    return (await this.call("create_review", { intent: "A change", ...identity, diff, ...more })).review_id;
  }

  /** Claims and judges as another MCP client would. */
  async judge(review_id, verdict, more = {}, reviewer_id = "robot") {
    const { claim_generation } = await this.call("claim_review", { review_id, reviewer_id });
    await this.call("submit_verdict", { review_id, reviewer_id, claim_generation, verdict, ...more });
  }

  status(review_id) {
    return this.call("get_review_status", { review_id });
  }

  /** The whole record, as the command line gives it. */
  history(id) {
    const options = { cwd: this.root, env: this.env, encoding: "utf8", maxBuffer: 1 << 26 };
    const shown = JSON.parse(execFileSync(process.env.GDD, ["reviews", "show", id, "--json"], options));
    return { ...shown, ...shown.history };
  }

  /** A new browser profile. */
  async profile(options = {}) {
    const context = await this.browser.newContext({ viewport: { width: 1400, height: 900 }, ...options });
    this.#contexts.push(context);
    context.setDefaultTimeout(PATIENCE_MS);
    context.on("weberror", (error) => this.faults.push(error.error().stack));
    context.on(
      "console",
      (message) => /Content Security|Trusted/.test(message.text()) && this.faults.push(message.text()),
    );
    context.on(
      "request",
      (request) => /^http:\/\/(127\.0\.0\.1|localhost):/.test(request.url()) || this.faults.push(request.url()),
    );
    return context;
  }

  async visit(address, context) {
    const page = await (context ?? (await this.profile())).newPage();
    await page.goto(new URL(address, this.url).href);
    return page;
  }

  async open(id, context) {
    const page = await this.visit(`/dashboard/reviews/${id}`, context);
    await page.locator(".reading").waitFor();
    return page;
  }

  async close() {
    for (const context of this.#contexts) await context.close();
    await this.client?.close();
    for (const { child, exited } of this.#processes) {
      child.kill("SIGKILL");
      await exited;
    }
    fs.rmSync(this.scratch, { recursive: true });
    assert.deepEqual(this.faults, []);
  }
}

export function press(page, name) {
  return page.getByRole("button", { name, exact: typeof name === "string" }).click();
}

export function sees(page, text) {
  return page.getByText(text).filter({ visible: true }).first().waitFor();
}

/** Opens the comment box on a line, and types in it. */
export async function typeOnLine(page, file, line, text, side = "new") {
  await page.getByRole("region", { name: file, exact: true }).locator(`.number.${side}[data-number="${line}"]`).click();
  await page.keyboard.insertText(text);
}

/** Does something that changes a draft, and waits until the broker has a draft with this text. */
export async function saving(page, text, action) {
  const hasText = async (response) =>
    response.url().endsWith("/drafts") && (await response.text().catch(() => "")).includes(text);
  await Promise.all([page.waitForResponse(hasText), action()]);
}

/** Waits until a text box holds this text. */
export async function holds(box, text) {
  await box.page().waitForFunction(([element, wanted]) => element.value === wanted, [await box.elementHandle(), text]);
}

export async function keys(page, ...names) {
  for (const name of names) await page.keyboard.press(name);
}

/** Opens the review dialog, chooses, and presses the button that sends. */
export async function send(page, choice, { summary, button = choice } = {}) {
  await page.locator(".review-bar > .row > .button").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("radio", { name: choice }).check();
  if (summary) await dialog.getByLabel("Summary").fill(summary);
  await press(dialog, button);
}

/** `count` numbered lines of plausible code. */
export function code(count, word = "value") {
  return Array.from(
    { length: count },
    (_, index) => `let ${word}_${index + 1} = compute(${index + 1}, "step"); // one step\n`,
  ).join("");
}

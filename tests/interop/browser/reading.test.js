// What the page shows of a queue, a diff and a plan.

import assert from "node:assert/strict";
import fs from "node:fs";
import { code, press, sees, send, typeOnLine } from "./harness.js";
import { PIXEL, RAISED, TIDE, trial } from "./trial.js";

trial("the queue counts, filters and searches, and its address keeps the choice", async (project) => {
  await project.propose(RAISED, { intent: "Raise the base", category: "code_change" });
  await project.propose(null, { intent: "Plan the harbour", category: "plan_review" });
  const done = await project.propose(RAISED, { intent: "Old news" });
  const page = await project.visit("/dashboard");
  const shows = (titles) =>
    page.waitForFunction(
      (wanted) =>
        [...document.querySelectorAll(".queue-row .title")]
          .map((title) => title.textContent)
          .sort()
          .join() === wanted.join(),
      titles,
    );
  await shows(["Old news", "Plan the harbour", "Raise the base"]);
  await project.judge(done, "approved");
  await shows(["Plan the harbour", "Raise the base"]);

  await page.getByLabel("Category").selectOption("plan_review");
  await shows(["Plan the harbour"]);
  await page.getByLabel("Category").selectOption("");
  await page.getByRole("searchbox").fill("BASE");
  await shows(["Raise the base"]);
  await page.getByRole("searchbox").fill("");
  await press(page, "Approved 1");
  await page.reload();
  await shows(["Old news"]);
});

trial("markup in a diff, a path, a plan, a name or a message shows as text", async (project) => {
  const markup = "<img src=x onerror=alert(1)>";
  const text = `${markup} [link](javascript:alert(1)) ![picture](https://example.invalid/a.png)\n\n<script>alert(1)</script>`;
  const labels = { intent: markup, agent_type: markup, phase: markup, category: markup };
  const review_id = await project.propose(
    { [`${markup}/${markup}.html`]: `${text}\n` },
    { ...labels, description: text },
  );
  await project.judge(
    review_id,
    "changes_requested",
    { reason: text, findings: [{ path: markup, message: text }] },
    markup,
  );
  await project.call("add_message", { review_id, sender_role: "proposer", body: text });

  const page = await project.visit("/dashboard");
  const inert = async () => assert.equal(await page.locator("main :is(img, script, a[href^=javascript])").count(), 0);
  await sees(page, markup);
  await inert();
  await page.locator(".queue-row").click();
  for (const part of ["h1", ".description", ".file h3", ".code", ".note"])
    await page.locator(part, { hasText: markup }).first().waitFor();
  await press(page, /Conversation/);
  assert.equal(await page.locator(".speech", { hasText: "<script>alert(1)</script>" }).count(), 2);
  await inert();
  await assert.rejects(
    page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b></b>")),
    /TrustedHTML/,
  );
  project.faults = project.faults.filter((fault) => !fault.includes("TrustedHTML"));
});

trial(
  "what the lines alone would hide is shown",
  async (project) => {
    const id = await project.propose({
      "tide.rs": TIDE.replace("base + hour", "base /* \u202e */ + ho\u200bur").trimEnd(),
      "run.sh": (file) => fs.chmodSync(file, 0o755),
      link: (file) => fs.symlinkSync("tide.rs", file),
      "dot.png": PIXEL,
      "dos.txt": "a\r\n",
      "old.txt": null,
      "new.txt": code(5),
    });
    const page = await project.open(id);
    for (const [file, ...texts] of [
      ["tide.rs", "invisible characters", "U+202E", "U+200B", "no newline at end of file"],
      ["run.sh", "regular file → executable"],
      ["link", "symbolic link", "tide.rs"],
      ["dot.png", `A binary file: ${PIXEL.length} bytes`],
      ["dos.txt", "mixed line endings", "CRLF"],
      ["new.txt", "renamed", "old.txt →"],
    ]) {
      for (const text of texts) await sees(page.getByRole("region", { name: file, exact: true }), text);
    }
    await page.getByAltText("After").scrollIntoViewIfNeeded();
    await page.waitForFunction(() => document.querySelector(".pictures img").naturalWidth === 1);
  },
  { files: { "tide.rs": TIDE, "run.sh": "true\n", "dos.txt": "a\n", "old.txt": code(5) } },
);

trial("a repaired diff and an unchecked one say so", async (project) => {
  const diff = project.diff(RAISED);
  await sees(
    await project.open(await project.propose(null, { diff: diff.replace("+1,4", "+1,9") })),
    "The diff was repaired",
  );
  const page = await project.open(
    await project.propose(null, { diff: `Stray words\n${diff}`, skip_diff_validation: true }),
  );
  await sees(page, "This diff was not checked");
  await sees(page, "let base = 3;");
  await press(page, "Show its text");
  assert.match(await page.getByRole("textbox", { name: "The diff as it was sent" }).inputValue(), /^Stray words/);
});

const COMMENTED = `/*\n${code(60)}*/\n${code(60, "live")}`;

trial(
  "colours follow the whole file, context unfolds, and a finding far from any hunk shows on its line",
  async (project) => {
    const id = await project.propose({
      "a.rs": COMMENTED.replace("value_50 ", "other_50 ").replace("live_55 ", "alive_55 "),
    });
    await project.judge(id, "changes_requested", { findings: [{ path: "a.rs", line: 90, message: "Far away." }] });
    const page = await project.open(id);
    const kinds = (text) =>
      page
        .locator(".code", { hasText: text })
        .locator("span")
        .evaluateAll((spans) => [...new Set(spans.map((span) => span.className))]);
    await sees(page, "alive_55");
    await sees(page, "other_50");
    assert.deepEqual(await kinds("other_50"), ["syntax-comment"]);
    assert.deepEqual(
      await kinds("alive_55"),
      ["keyword", "function", "number", "string", "comment"].map((kind) => `syntax-${kind}`),
    );
    await page.locator(".line:has-text('live_28 ') + .line-notes", { hasText: "Far away." }).waitFor();

    await press(page, "Show 47 unchanged lines");
    await page
      .locator('.line:has(.old[data-number="2"]):has(.new[data-number="2"])', { hasText: "value_1 " })
      .waitFor();
    await press(page, "Side by side");
    const row = page.locator(".line", { hasText: "other_50" });
    await row.waitFor();
    assert.deepEqual(await row.locator("mark").allTextContents(), ["value_50", "other_50"]);
  },
  { files: { "a.rs": COMMENTED } },
);

trial("a plan is rendered, takes comments, and shows what a revision changed", async (project) => {
  const plan = "# Harbour\n\n1. Dredge\n2. Build the *wall*\n\n| Step | Days |\n|---|--:|\n| Wall | 9 |\n";
  const id = await project.propose(null, { description: plan });
  const page = await project.open(id);
  await page.getByRole("cell", { name: "9", exact: true }).waitFor();
  await page.getByRole("listitem").last().hover();
  await press(page, "Comment on line 4");
  await page.keyboard.insertText("Of what?");
  await send(page, "Request changes");
  await page.locator("li .note:not(.draft)", { hasText: "Of what?" }).waitFor();
  assert.deepEqual(
    project.history(id).findings.map(({ path, line, verified }) => [path, line, verified]),
    [[null, 4, true]],
  );

  await project.propose(null, { review_id: id, description: plan.replace("the *wall*", "the stone *wall*") });
  await press(page, "Show what changed");
  await page.locator(".code.added mark", { hasText: "stone" }).waitFor();
});

trial(
  "light and dark follow the system until the person chooses, and a phone needs no sideways scrolling",
  async (project) => {
    const id = await project.propose(
      { [`${"deep/".repeat(20)}tide.rs`]: `${"x".repeat(300)}\n`, ...RAISED },
      { intent: "w".repeat(120) },
    );
    const page = await project.open(
      id,
      await project.profile({ colorScheme: "dark", viewport: { width: 375, height: 700 } }),
    );
    const isDark = () =>
      page.evaluate(() => Number(getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)[0]) < 128);
    assert.equal(await isDark(), true);
    await press(page, "Switch between light and dark");
    await page.reload();
    for (const [key, text] of [
      ["j", "let base = 3;"],
      ["t", "proposed round 1"],
      ["u", "Needs you"],
    ]) {
      await page.locator("main h1").waitFor();
      await page.keyboard.press(key);
      await sees(page, text);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), true, text);
    }
    assert.equal(await isDark(), false);
  },
);

trial(
  "a 10,000-line diff is drawn as it is needed, and takes a comment on its last line",
  async (project) => {
    const id = await project.propose({ "big.rs": code(5000, "other") });
    const profile = await project.profile();
    // With no idle time, whatever is built was built because it was needed.
    await profile.addInitScript(() => {
      window.requestIdleCallback = () => 0;
    });
    const page = await project.open(id, profile);
    await sees(page, "value_1 ");
    assert.ok((await page.locator(".line").count()) < 500);
    await page.keyboard.press("End");
    await sees(page, "other_5000 ");
    await typeOnLine(page, "big.rs", 5000, "The end.");
    await send(page, "Request changes");
    await sees(page, "You requested changes");
    assert.equal(project.history(id).findings[0].line, 5000);

    // Given idle time, every line is there for the browser's own search.
    const idle = await project.open(id);
    await idle.waitForFunction(() => document.querySelectorAll(".line").length === 10_000);
  },
  { files: { "big.rs": code(5000) } },
);

trial("among many files, the list filters and leads to the one that is chosen", async (project) => {
  const names = Array.from({ length: 150 }, (_, index) => `part${index % 3}/file${index}.rs`);
  const page = await project.open(await project.propose(Object.fromEntries(names.map((name) => [name, code(30)]))));
  await page.keyboard.press("/");
  await page.keyboard.type("FILE98");
  await page.keyboard.press("Escape");
  assert.equal(await page.getByLabel("Filter files").inputValue(), "FILE98");
  const list = page.getByRole("navigation", { name: "Files" });
  assert.deepEqual(await list.locator(".name:visible").allTextContents(), ["part2", "file98.rs"]);
  await list.getByRole("button").click();
  await page.waitForFunction(() => {
    const file = document.querySelector('[aria-label="part2/file98.rs"]');
    const { top } = file.getBoundingClientRect();
    return top >= 0 && top < innerHeight / 2 && file.querySelector(".line");
  });
});

trial("a click in a list that has been scrolled leads to that file", async (project) => {
  const names = Array.from({ length: 150 }, (_, index) => `file${index + 100}.rs`);
  const page = await project.open(await project.propose(Object.fromEntries(names.map((name) => [name, code(30)]))));
  await page.getByRole("button", { name: "file240.rs" }).click({ delay: 100 });
  await page.locator('.file[aria-label="file240.rs"]:focus').waitFor();
});

// Comments on ranges and selections, suggestions, and the conversation under a finding.

import assert from "node:assert/strict";
import fs from "node:fs";
import { code, keys, press, sees, send, typeOnLine } from "./harness.js";
import { serveModels, silent } from "./models.js";
import { RAISED, trial } from "./trial.js";

const number = (page, line) => page.locator(`.number.new[data-number="${line}"]`);

async function sent(project, page, id) {
  await send(page, "Request changes");
  await sees(page, "You requested changes");
  return (await project.status(id)).findings;
}

trial("a range is chosen by dragging, by Shift and a click, or by keys, and comes with its lines", async (project) => {
  const id = await project.propose({ "new.txt": "a\nb\nc\nd\ne\nf\ng\n" });
  const page = await project.open(id);
  await keys(page, "n", "J", "c");
  await page.keyboard.insertText("Keys.");
  await keys(page, "Control+Enter");
  await number(page, 3).click();
  await number(page, 4).click({ modifiers: ["Shift"] });
  await page.keyboard.insertText("Shift.");
  await keys(page, "Control+Enter");
  await number(page, 7).dragTo(number(page, 5));
  await page.keyboard.insertText("Drag.");
  assert.equal(await page.locator(".line.noted").count(), 7);
  assert.deepEqual(
    (await sent(project, page, id)).map(({ line, end_line, quote, message }) => [line, end_line, quote, message]),
    [
      [1, 2, "a\nb", "Keys."],
      [3, 4, "c\nd", "Shift."],
      [5, 7, "e\nf\ng", "Drag."],
    ],
  );
});

trial("a suggestion starts from its lines, has a preview, and reaches the proposer", async (project) => {
  const id = await project.propose(RAISED);
  const page = await project.open(id);
  await typeOnLine(page, "tide.rs", 2, "The gauge reads 4.");
  await press(page, "Suggest a change");
  assert.equal(await page.getByLabel("Suggested text").inputValue(), "    let base = 3;");
  await page.getByLabel("Suggested text").fill("    let base = 4;");
  const preview = () => page.locator(".changes .preview :is(del, ins)").allTextContents();
  assert.deepEqual(await preview(), ["    let base = 3;", "    let base = 4;"]);
  const [finding] = await sent(project, page, id);
  assert.deepEqual([finding.line, finding.suggestion], [2, "    let base = 4;"]);
  assert.deepEqual(await preview(), ["    let base = 3;", "    let base = 4;"]);
});

trial("a suggestion can add a blank line", async (project) => {
  project.write(RAISED);
  const review = await project.start("review", "--by", "human", "--wait", "600");
  const page = await project.visit(review.address);
  await typeOnLine(page, "tide.rs", 2, "Let it breathe.");
  await press(page, "Suggest a change");
  await page.getByLabel("Suggested text").fill("    let base = 3;\n");
  await send(page, "Request changes");
  await review.exited;
  project.shell(`${process.env.GDD} reviews accept`);
  assert.equal(fs.readFileSync(`${project.root}/tide.rs`, "utf8"), RAISED["tide.rs"].replace("3;\n", "3;\n\n"));
});

trial("a reply that is still in its box goes with the review", async (project) => {
  for (const choice of ["Comment", "Request changes"]) {
    const id = await project.propose({ "a.rs": choice });
    await project.judge(id, "comment", { findings: [{ path: "a.rs", line: 1, message: "Why?" }] });
    const page = await project.open(id);
    await press(page.locator(".line-notes .note"), "Reply");
    await page.keyboard.insertText("Use the table.");
    await send(page, choice, { button: new RegExp(`${choice}$`, "i") });
    await page.getByRole("dialog").waitFor({ state: "hidden" });
    assert.match(JSON.stringify(await project.status(id)), /Use the table/);
  }
});

trial("keys that send work from any part of a comment, and typing outlasts a narrower window", async (project) => {
  const page = await project.open(await project.propose(RAISED));
  await typeOnLine(page, "tide.rs", 2, "Too ");
  const before = await page.locator(".draft textarea").first().elementHandle();
  await page.setViewportSize({ width: 700, height: 900 });
  await page.waitForFunction((box) => !box.isConnected, before);
  await page.keyboard.type("vague.");
  await press(page, "Must fix");
  await keys(page, "Control+Enter");
  await page.locator(".draft .text", { hasText: "Too vague." }).waitFor();
});

trial("a plan takes comments by keys and on selected words, each with its quote", async (project) => {
  const description = "# Harbour\n\nDredge the channel\nat low tide.\n\nThen build the *outer* wall.\n";
  const id = await project.propose(null, { description });
  const page = await project.open(id);
  await keys(page, "j", "j", "c");
  await page.keyboard.insertText("How deep?");
  await keys(page, "Control+Enter");
  await page.locator(".description em").dblclick();
  await press(page, "Comment on the selection");
  await page.keyboard.insertText("Is there an inner one?");
  assert.deepEqual(
    (await sent(project, page, id)).map(({ line, end_line, quote }) => [line, end_line, quote]),
    [
      [3, 4, "Dredge the channel\nat low tide."],
      [6, undefined, "outer"],
    ],
  );
});

trial(
  "a person questions a model under its finding, and reads the answer there",
  async (project) => {
    const findings = [{ path: "tide.rs", line: 2, severity: "error", message: "The base is wrong." }];
    const [verdict, answer] = [
      { findings, summary: "No.", verdict: "changes_requested" },
      { answer: "It is **4**." },
    ].map((reply) => JSON.stringify(JSON.stringify(reply)));
    const script = `console.log(require("fs").readFileSync(0, "utf8").includes("What should") ? ${answer} : ${verdict})`;
    const model = { kind: "command", command: [process.execPath, "-e", script] };
    project.write({ "../.config/gdd/config.json": JSON.stringify({ peers: { model } }) });
    await project.serve("--reviewer", "model");
    const id = await project.propose(RAISED);
    const page = await project.open(id);
    const card = page.locator(".line-notes .note");
    await press(card, "Reply");
    await page.keyboard.insertText("What should it be?");
    await press(card, "Ask model");
    await card.locator(".reply strong", { hasText: "4" }).waitFor();
    assert.deepEqual(await card.locator(".reply .markdown").allTextContents(), ["What should it be?", "It is 4."]);
    assert.equal((await project.status(id)).status, "changes_requested");
  },
  { serve: false },
);

trial("findings show their state and votes, open ones come first, and a key steps through them", async (project) => {
  const id = await project.propose({ "a.rs": code(60), "b.rs": code(60, "other") });
  const findings = [
    { path: "a.rs", line: 5, severity: "error", message: "The timeout is missing." },
    { path: "a.rs", line: 50, severity: "info", message: "A typo." },
    { path: "b.rs", line: 40, severity: "warning", message: "It may overflow." },
  ];
  await project.judge(id, "changes_requested", { findings });
  const page = await project.open(id);
  const isAt = (text) => page.locator(".note:focus", { hasText: text }).waitFor();
  await keys(page, "f");
  await isAt("The timeout is missing.");
  await keys(page, "Tab", "Tab", "Enter", "Control+Enter");
  await sees(page, "Findings: 2 open, 1 closed");
  const rows = await page.locator(".finding-list li").allTextContents();
  assert.deepEqual(rows, [
    "Should fixb.rs:40It may overflow.Open1 votenot checked",
    "Notea.rs:50A typo.Open1 votenot checked",
    "Must fixa.rs:5The timeout is missing.Dismissed1 votenot checked",
  ]);
  await page.getByRole("button", { name: "Undo" }).waitFor();
  await page.locator(".note:focus").waitFor();
  for (const [key, text] of [
    ["f", "It may overflow."],
    ["f", "A typo."],
    ["F", "It may overflow."],
  ]) {
    await keys(page, key);
    await isAt(text);
  }
});

trial("a new finding unfolds a viewed file, and news keeps a reply that is being typed", async (project) => {
  const review_id = await project.propose(RAISED);
  const page = await project.open(review_id);
  await page.getByLabel("Viewed").check();
  await project.judge(review_id, "changes_requested", { findings: [{ path: "tide.rs", line: 2, message: "Here." }] });
  const card = page.locator(".line-notes .note");
  await press(card, "Reply");
  await page.keyboard.insertText("Before ");
  project.shell(`"${process.env.GDD}" reviews dismiss ${review_id} 2>&1`);
  await sees(card, "Dismissed by");
  await page.keyboard.insertText("and after.");
  await press(card, "Send reply");
  await card.locator(".reply", { hasText: "Before and after." }).waitFor();
  const { messages } = await project.call("get_discussion", { review_id });
  assert.deepEqual(
    messages.map(({ finding_id, body }) => [finding_id, body]),
    [[1, "Before and after."]],
  );
});

trial(
  "only the button asks a model, and a question that a crash cut off says so",
  async (project, t) => {
    const findings = [{ path: "tide.rs", line: 2, severity: "error", message: "The base is wrong." }];
    const objection = { findings, summary: "No.", verdict: "changes_requested" };
    await serveModels(project, t, { model: (prompt) => (prompt.includes("I agree") ? silent() : objection) });
    await project.serve("--reviewer", "model");
    const page = await project.open(await project.propose(RAISED));
    const card = page.locator(".line-notes .note");
    await press(card, "Reply");
    await page.keyboard.insertText("I agree.");
    await keys(page, "Control+Enter");
    await card.locator(".reply").waitFor();
    assert.equal(await card.locator(".asking").textContent(), "");

    await press(card, "Reply");
    await page.keyboard.insertText("Why?");
    await press(card, "Ask model");
    await sees(card, "has not answered yet");
    project.server.child.kill("SIGKILL");
    await project.server.exited;
    await project.serve();
    await sees(card, "before gdd was restarted");
  },
  { serve: false },
);

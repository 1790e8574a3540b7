// What a person decides on the page, and how it reaches the proposer.

import assert from "node:assert/strict";
import { press, sees, send, typeOnLine } from "./harness.js";
import { RAISED, TIDE, trial } from "./trial.js";

async function verdictFor(project, review_id) {
  for (;;) {
    const answer = await project.call("get_review_status", { review_id, wait: true });
    if (!["pending", "claimed"].includes(answer.status)) return answer;
  }
}

const places = (findings) => findings.map(({ path, line, severity, message }) => ({ path, line, severity, message }));

trial(
  "a client proposes, a person asks for changes and approves the revision, and the client wakes",
  async (project) => {
    const page = await project.visit("/");
    await sees(page, "Nothing waits for review");
    const id = await project.propose(RAISED, { intent: "Raise the base" });
    const first = verdictFor(project, id);
    await page.getByRole("link", { name: "Raise the base" }).click();

    await typeOnLine(page, "tide.rs", 2, "The gauge reads 4.");
    await press(page, "Must fix");
    await press(page, "Add to review");
    await send(page, "Request changes");
    const rejection = await first;
    assert.equal(rejection.status, "changes_requested");
    assert.deepEqual(places(rejection.findings), [
      { path: "tide.rs", line: 2, severity: "error", message: "The gauge reads 4." },
    ]);

    await project.propose({ "tide.rs": TIDE.replace("= 2", "= 4") }, { review_id: id });
    const second = verdictFor(project, id);
    await press(page, "Show what changed");
    await sees(page, "let base = 4;");
    assert.deepEqual(await page.locator(".code mark").allTextContents(), ["3", "4"]);
    await page.locator(".line:has(.code.removed) + .line-notes", { hasText: "The gauge reads 4." }).waitFor();
    await send(page, "Approve");
    assert.equal((await second).status, "approved");
    await sees(page, "Your verdict is delivered");
    assert.deepEqual(
      project.history(id).verdicts.map(({ round, verdict, origin }) => [round, verdict, origin]),
      [
        [1, "changes_requested", "page"],
        [2, "approved", "page"],
      ],
    );
  },
);

trial(
  "gdd review serves the page until the verdict, exits 0, and the page stays calm",
  async (project) => {
    const { address, exited } = await project.start("review", "HEAD", "--wait", "600");
    const page = await project.visit(address);
    await sees(page, "let base = 2;");
    await send(page, "Approve");
    assert.equal(await exited, 0);
    await sees(page, "Not connected");
    await sees(page, "Your verdict is delivered");
    await press(page, /Conversation/);
    await page.locator(".step", { hasText: "approved" }).waitFor();
    assert.equal(await page.getByRole("alert").count(), 0);
  },
  { serve: false },
);

trial(
  "a verdict on a round that has been revised is refused, and the draft moves to the new round",
  async (project) => {
    const id = await project.propose(RAISED);
    const page = await project.open(id);
    await typeOnLine(page, "tide.rs", 3, "Can this overflow?");
    await typeOnLine(page, "tide.rs", 2, "Why 3?");
    await project.propose({ "tide.rs": `// Metres.\n${TIDE.replace("= 2", "= 9")}` }, { review_id: id });
    await sees(page, "The proposer has sent round 2");
    await sees(page, "let base = 3;");

    await send(page, "Approve", { summary: "Fine by me." });
    await sees(page, "Not sent: the proposal was revised");
    assert.equal((await project.status(id)).status, "pending");

    await page.keyboard.press("Escape");
    await press(page, "Show all of it");
    await sees(page, "let base = 9;");
    await send(page, "Request changes");
    const { findings, verdict_reason } = await verdictFor(project, id);
    assert.match(verdict_reason, /^Fine by me\./);
    assert.deepEqual(
      findings.map(({ line, message }) => [line, message]),
      [
        [4, "Can this overflow?"],
        [null, "On a line that has since changed:\n\n> let base = 3;\n\nWhy 3?"],
      ],
    );
  },
);

trial("a person takes over a review, and the holder's late verdict is refused", async (project) => {
  const review_id = await project.propose(RAISED);
  const page = await project.open(review_id);
  const { claim_generation } = await project.call("claim_review", { review_id, reviewer_id: "robot" });
  await sees(page, "held by robot");
  await send(page, "Request changes", { summary: "Not yet.", button: "Take over and request changes" });
  await sees(page, "You requested changes");
  await assert.rejects(project.call("submit_verdict", { review_id, claim_generation, verdict: "approved" }));
  assert.equal((await project.status(review_id)).status, "changes_requested");
});

trial("a person overrules a verdict, even once its approval is closed", async (project) => {
  const review_id = await project.propose(RAISED);
  await project.judge(review_id, "changes_requested", {
    reason: "Too high.",
    findings: [{ path: "tide.rs", line: 2, message: "Here." }],
  });
  const page = await project.open(review_id);
  await sees(page, "Too high.");
  await send(page, "Approve", { button: "Overrule and approve" });
  await sees(page, "You approved");
  await press(page, /Conversation/);
  await sees(page, "overruled by me");
  await page.locator(".note:has-text('Here.') .quoted-line", { hasText: "let base = 3;" }).waitFor();

  await project.call("close_review", { review_id, closer_role: "proposer" });
  await sees(page, "Approved and closed");
  page.on("dialog", (dialog) => dialog.accept());
  await press(page, "Withdraw");
  await sees(page, "Closed, not approved");
  assert.equal(await page.locator(".review-bar > .row > .button").isVisible(), false);
});

trial("a finding sits on its line and can be dismissed with a reason", async (project) => {
  const id = await project.propose(RAISED);
  const findings = [
    { path: "tide.rs", line: 3, message: "May overflow." },
    { path: "moon.rs", line: 1, message: "Not here." },
  ];
  await project.judge(id, "changes_requested", { findings });
  const page = await project.open(id);
  await page.locator(".note", { hasText: "Not here." }).getByText("not in this change").waitFor();
  await press(page.locator('.line:has([data-number="3"]) + .line-notes'), "Dismiss");
  await page.keyboard.insertText("Hours stay under 24.");
  await press(page, "Dismiss finding");
  await sees(page, "Dismissed by me: Hours stay under 24.");
  assert.deepEqual(
    project.history(id).findings.map(({ dismissal }) => dismissal?.reason),
    ["Hours stay under 24.", undefined],
  );
});

trial("comments with no verdict leave the review in the queue, and the proposer's answer arrives", async (project) => {
  const review_id = await project.propose(RAISED);
  const page = await project.open(review_id);
  await typeOnLine(page, "tide.rs", 2, "Where did 2 come from?", "old");
  await send(page, "Comment");
  await page.getByLabel("Message").fill("No hurry.");
  await press(page, "Send message");
  await page.locator(".step", { hasText: "No hurry." }).waitFor();
  await project.call("add_message", { review_id, sender_role: "proposer", body: "From the **old** gauge." });
  await page.locator(".step strong", { hasText: "old" }).waitFor();
  const { status, findings } = project.history(review_id);
  assert.deepEqual([status, findings.map(({ line, side }) => [line, side])], ["pending", [[2, "old"]]]);
});

trial(
  "editing a file makes a counter-patch that keeps its line endings and the other files",
  async (project) => {
    const review_id = await project.propose({ "dos.txt": "one\r\n2\r\n", ...RAISED });
    const page = await project.open(review_id);
    await press(page.getByRole("region", { name: "dos.txt" }), "Edit this file for a counter-patch");
    await page.getByLabel("Text of dos.txt").fill("one\nTWO\nthree\n");
    await page.reload();
    await send(page, "Request changes", { summary: "Like this." });
    await sees(page, "You requested changes");

    await project.call("accept_counter_patch", { review_id });
    const { diff } = await project.call("get_proposal", { review_id });
    project.write({ "../patch": diff });
    project.git("apply", "--index", "../patch");
    assert.deepEqual(
      [project.git("show", ":dos.txt"), project.git("show", ":tide.rs")],
      ["one\r\nTWO\r\nthree\r\n", RAISED["tide.rs"]],
    );
  },
  { files: { "dos.txt": "one\r\ntwo\r\n", "tide.rs": TIDE } },
);

trial("a pasted counter-patch is checked, and stays in the dialog if it does not fit", async (project) => {
  const review_id = await project.propose(RAISED);
  const page = await project.open(review_id);
  const patch = project.diff({ "tide.rs": TIDE.replace("= 2", "= 5") });
  await page.keyboard.press("r");
  await page.keyboard.insertText("Five.");
  await page.getByText("Counter-patch", { exact: true }).click();
  await page.getByRole("textbox", { name: "Counter-patch" }).fill(patch.replace("= 2", "= 7"));
  await press(page, "Request changes");
  await page.getByRole("alert").getByText("tide.rs").waitFor();

  await page.getByRole("textbox", { name: "Counter-patch" }).fill(patch);
  await page.getByRole("radio", { name: "Approve" }).check();
  assert.ok(await page.getByRole("button", { name: "Approve" }).isDisabled());
  await page.getByRole("radio", { name: "Request changes" }).check();
  await press(page, "Request changes");
  await sees(page, "You requested changes");
  assert.equal((await project.call("get_proposal", { review_id })).counter_patch, patch);
  await page.getByLabel("Version").selectOption({ label: "Counter-patch in round 1 (pending)" });
  await sees(page, "let base = 5;");
  await sees(page, "This is a counter-patch, which is not under review");
});

trial("a person releases another's claim, then withdraws the review", async (project) => {
  const review_id = await project.propose(RAISED);
  await project.call("claim_review", { review_id, reviewer_id: "robot" });
  const page = await project.visit(`/dashboard/reviews/${review_id.slice(0, 8)}#conversation`);
  page.on("dialog", (dialog) => dialog.accept());
  await press(page, "Release the claim");
  await sees(page, "put it back in the queue");
  assert.equal((await project.status(review_id)).status, "pending");
  await press(page, "Withdraw");
  await sees(page, "Closed, not approved");
});

trial("a whole review by keyboard, in which no stray key approves", async (project) => {
  const id = await project.propose(RAISED);
  const page = await project.visit("/dashboard");
  await sees(page, "A change");
  for (const key of ["j", "Enter"]) await page.keyboard.press(key);
  await sees(page, "let base = 3;");

  for (const key of ["a", "Enter", "Space", "a", "Enter", "Control+a", "Delete", "Escape", "?"])
    await page.keyboard.press(key);
  await sees(page, "Next or previous change");
  assert.equal((await project.status(id)).status, "pending");

  for (const key of ["Escape", "s"]) await page.keyboard.press(key);
  await page.locator(".diff.split").waitFor();
  for (const key of ["n", "j", "c"]) await page.keyboard.press(key);
  await page.keyboard.type("just a note");
  for (const key of ["Control+Enter", "v"]) await page.keyboard.press(key);
  await sees(page, "1 of 1 file viewed");
  for (const key of ["a", "Control+Enter"]) await page.keyboard.press(key);
  const { status, findings } = await verdictFor(project, id);
  assert.deepEqual(
    [status, places(findings)],
    ["approved", [{ path: "tide.rs", line: 3, severity: "warning", message: "just a note" }]],
  );
});

/** Defines a peer named `model`, which gives this reply to any prompt. */
function scriptPeer(project, reply) {
  const command = [
    process.execPath,
    "-e",
    `process.stdin.resume().on("end", () => console.log(${JSON.stringify(reply)}))`,
  ];
  project.write({ "../.config/gdd/config.json": JSON.stringify({ peers: { model: { kind: "command", command } } }) });
}

trial(
  "a warning shows its lines, its suggestion and what the checker made of it",
  async (project) => {
    const warning = { path: "tide.rs", line: 2, end_line: 3, severity: "warning", message: "The gauge reads 4." };
    const findings = [{ ...warning, suggestion: "    let base = gauge();" }];
    const checks = [{ id: 1, result: "confirmed", blocks: true, evidence: "No caller corrects it." }];
    const [verdict, check] = [{ findings, summary: "Nearly.", verdict: "approved" }, { checks }].map((answer) =>
      JSON.stringify(JSON.stringify(answer)),
    );
    const script = `console.log(require("fs").readFileSync(0, "utf8").includes('{"checks"') ? ${check} : ${verdict})`;
    const model = { kind: "command", command: [process.execPath, "-e", script] };
    project.write({ "../.config/gdd/config.json": JSON.stringify({ peers: { model } }) });
    await project.serve("--reviewer", "model");
    const id = await project.propose(RAISED);
    assert.equal((await verdictFor(project, id)).status, "changes_requested");
    const page = await project.open(id);
    const card = page.locator(".line-notes .note");
    for (const text of [
      "lines 2 to 3",
      "confirmed",
      "let base = gauge();",
      "Checked by model: No caller corrects it.",
    ]) {
      await sees(card, text);
    }
  },
  { serve: false },
);

trial(
  "files that a model's approval skipped are named, and a person can cover them",
  async (project) => {
    scriptPeer(project, JSON.stringify({ verdict: "approved", summary: "Sound.", findings: [] }));
    await project.serve("--reviewer", "model");
    const id = await project.propose({ ...RAISED, "chart.bin": Buffer.from([0, 1, 2]) });
    const page = await project.open(id);
    await sees(page, "The reviewer was not shown 1 file: chart.bin.");
    await sees(page.getByRole("region", { name: "chart.bin" }), "The reviewer was not shown this file");
    assert.equal(await page.getByRole("region", { name: "tide.rs" }).locator(".notice").count(), 0);

    await send(page, "Approve");
    await sees(page, "You approved");
    assert.equal(await page.locator(".file .notice").count(), 0);
    assert.deepEqual(
      project.history(id).verdicts.map(({ origin, skipped }) => [origin, skipped.length]),
      [
        ["peer", 1],
        ["page", 0],
      ],
    );
  },
  { serve: false },
);

trial(
  "a model that gives no verdict leaves the review to a person, and the host's panel shows the pool",
  async (project) => {
    scriptPeer(project, "I could not read the diff.");
    await project.serve("--reviewer", "model");
    const page = await project.open(await project.propose(RAISED));
    await sees(page, "This review waits for a person");
    await press(page, /Conversation/);
    await sees(page, "gave no verdict");
    await page.getByRole("navigation", { name: "Sections" }).locator('a[href$="/reviewers"]').click();
    await page.getByRole("cell", { name: "model" }).first().waitFor();
  },
  { serve: false },
);

trial("the dialog names the errors that an approval closes, and warns of one that cannot block", async (project) => {
  const id = await project.propose(RAISED);
  const page = await project.open(id);
  await page.keyboard.press("a");
  const findings = [{ path: "tide.rs", line: 2, severity: "error", message: "It floods." }];
  await project.judge(id, "changes_requested", { findings });
  const dialog = page.getByRole("dialog");
  for (const text of ["Approving closes 1 open error", "It floods."]) await sees(dialog, text);
  await press(dialog, "Overrule and approve");
  await sees(page, "You approved");

  await typeOnLine(page, "tide.rs", 1, "Rename it.");
  await press(page, "Must fix");
  await page.locator(".review-bar > .row > .button").click();
  await dialog.getByRole("radio", { name: "Comment" }).check();
  await sees(dialog, "To stop the change, request changes.");
});

trial("an approval closes no error that the page has not heard of", async (project) => {
  const id = await project.propose(RAISED);
  const page = await project.open(id);
  await page.route(/\?cursor=/, (route) => route.abort());
  await page.keyboard.press("a");
  await project.judge(id, "comment", { findings: [{ severity: "error", message: "It floods." }] });
  await press(page.getByRole("dialog"), "Approve");
  await sees(page, "has just been raised");
  assert.equal(project.history(id).approved, false);
});

trial("every unsent word goes with a verdict, and none with one that is refused", async (project) => {
  const review_id = await project.propose(RAISED);
  await project.judge(review_id, "comment", { findings: [{ path: "tide.rs", line: 2, message: "Why?" }] });
  const page = await project.open(review_id);
  await press(page.locator(".line-notes .note"), "Reply");
  await page.keyboard.insertText("For the gauge.");
  await press(page, /^Conversation/);
  await page.getByLabel("Message").fill("Then ship it.");
  await project.propose({ ...RAISED, "note.txt": "Metres.\n" }, { review_id });
  await sees(page, "The proposer has sent round 2");
  await send(page, "Approve");
  await sees(page, "Not sent");
  assert.deepEqual(project.history(review_id).messages, []);

  await page.keyboard.press("Escape");
  await press(page, "Show all of it");
  await send(page, "Approve");
  await sees(page, "You approved");
  const answer = JSON.stringify(await project.status(review_id));
  for (const text of ["For the gauge.", "Then ship it."]) assert.ok(answer.includes(text), answer);
});

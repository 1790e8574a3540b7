// What a person has written is kept until it is sent, and is sent once.

import assert from "node:assert/strict";
import { holds, press, saving, sees, send, typeOnLine } from "./harness.js";
import { RAISED, TIDE, trial } from "./trial.js";

const box = (page) => page.getByLabel("Comment on tide.rs:2");

trial("a draft outlasts its port and its browser", async (project) => {
  const id = await project.propose(RAISED);
  const page = await project.open(id);
  await saving(page, "Half a th", () => typeOnLine(page, "tide.rs", 2, "Half a th"));
  await page.context().close();
  await project.stopServing();

  const { address } = await project.start("serve", "--port", "0");
  const other = await project.visit(`${address}/dashboard/reviews/${id}`);
  await holds(box(other), "Half a th");
  await other.goto(address);
  await sees(other, "Your draft");
});

trial("drafts that 0.1.0 left in a browser are taken over", async (project) => {
  const id = await project.propose(RAISED);
  const proposal = project.history(id).proposals[0].id;
  const place = { path: "tide.rs", side: "new", line: 2, quote: "    let base = 3;" };
  const left = {
    [`gdd:draft:${id}:note:1-a`]: { ...place, id: "1-a", proposal, severity: "error", message: "Old.", editing: false },
    [`gdd:draft:${id}:edit:tide.rs`]: { path: "tide.rs", text: TIDE.replace("= 2", "= 5"), proposal },
    [`gdd:draft:${id}:summary`]: "From before.",
    "gdd:draft:00000000-0000-4000-8000-000000000000:summary": "Another project's.",
  };
  const old = await project.visit("/health");
  await old.evaluate((entries) => {
    for (const [key, value] of entries) localStorage.setItem(key, JSON.stringify(value));
  }, Object.entries(left));
  await saving(old, "From before.", () => old.goto(project.url));

  const page = await project.open(id);
  await sees(page, "Old.");
  await send(page, "Request changes");
  await sees(page, "You requested changes");
  const { verdicts, findings, counter_patches } = project.history(id);
  assert.deepEqual(
    [verdicts[0].reason, findings[0].severity, findings[0].message, counter_patches.length],
    ["From before.", "error", "Old.", 1],
  );
  assert.equal(await old.evaluate((key) => localStorage[key], Object.keys(left)[3]), `"Another project's."`);
});

trial("two tabs keep each other's severity, and two browsers each other's words", async (project) => {
  const id = await project.propose(RAISED);
  const page = await project.open(id);
  await saving(page, "Why?", () => typeOnLine(page, "tide.rs", 2, "Why?"));
  const tab = await project.open(id, page.context());
  await press(tab, "Must fix");
  await page.getByRole("button", { name: "Must fix", pressed: true }).waitFor();

  const apart = await project.open(id);
  await holds(box(apart), "Why?");
  await apart.route("**/drafts", (route) => route.abort());
  await box(apart).fill("Why? From there.");
  await saving(page, "From here.", () => box(page).fill("Why? From here."));
  await apart.unroute("**/drafts");
  await saving(apart, "From there.", () => apart.reload());
  await holds(box(apart), "Why? From here.\n\nWhy? From there.");
  await send(apart, "Request changes");
  await sees(apart, "You requested changes");
  assert.deepEqual(
    project.history(id).findings.map(({ severity, message }) => [severity, message]),
    [["error", "Why? From here.\n\nWhy? From there."]],
  );
  await page.locator(".note.draft").waitFor({ state: "detached" });
});

trial("a double click opens one box", async (project) => {
  const page = await project.open(await project.propose(RAISED));
  await page.locator('.number.new[data-number="2"]').dblclick();
  await page.keyboard.insertText("Once.");
  assert.equal(await page.locator(".note textarea:visible").count(), 1);
  await holds(box(page), "Once.");
});

trial("comments and a verdict arrive once, though their answers are lost", async (project) => {
  const id = await project.propose(RAISED);
  const page = await project.open(id);
  await page.route("**/verdict", async (route) => {
    await route.fetch({ headers: { ...route.request().headers(), origin: project.url } });
    await route.abort();
  });
  await typeOnLine(page, "tide.rs", 2, "Why 3?");
  await send(page, "Comment");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await send(page, "Request changes");
  await sees(page, "You requested changes");
  const { verdicts, findings, messages } = project.history(id);
  assert.deepEqual([verdicts.length, findings.length, messages.length], [1, 1, 1]);
});

trial(
  "a plan on stdin still opens the browser and waits, when a person is at the terminal",
  async (project) => {
    const log = (name) => `${project.scratch}/${name}`;
    project.write({ "../plan": "# Harbour\n", "../browser": `#!/bin/sh\necho "opened $1" >"${log("opened")}"\n` });
    project.shell(`/bin/chmod +x "${log("browser")}"; /usr/bin/mkfifo "${log("opened")}"`);
    const review = `BROWSER="${log("browser")}" "$GDD" review --no-diff --description - <"${log("plan")}"`;
    const { address, exited } = await project.startOnTerminal(review);
    assert.equal(project.shell(`/usr/bin/timeout 60 /bin/cat "${log("opened")}"`), `opened ${address}\n`);
    await send(await project.visit(address), "Approve");
    assert.equal(await exited, 0);
  },
  { serve: false },
);

// What a later round shows, and what becomes of drafts on an earlier one.

import assert from "node:assert/strict";
import { code, keys, press, saving, sees, send, typeOnLine } from "./harness.js";
import { PIXEL, RAISED, TIDE, trial } from "./trial.js";

const names = (page) => page.locator(".file").evaluateAll((files) => files.map((file) => file.ariaLabel));

trial(
  "round 2 opens on what changed since the last look, with comments, pictures and renames",
  async (project) => {
    const description = "Why it matters.";
    const review_id = await project.propose({ ...RAISED, "old.rs": code(21) }, { description });
    const findings = [
      { line: 1, message: "Say more." },
      { path: "old.rs", line: 21, message: "One too many." },
    ];
    await project.judge(review_id, "changes_requested", { findings });
    const first = await project.visit("/health");
    await saving(first, "mark:read", async () => {
      await first.goto(`${project.url}/dashboard/reviews/${review_id}`);
      await sees(first, "One too many.");
      await first.keyboard.press("End");
    });
    await first.close();
    const second = { ...RAISED, "old.rs": null, "new.rs": code(20), "dot.png": PIXEL };
    await project.propose(second, { review_id, description });

    const page = await project.open(review_id);
    for (const again of [() => page.reload(), () => page.getByLabel("Version").selectOption("all")]) {
      await sees(page, "This is what changed since round 1");
      assert.deepEqual(await names(page), ["dot.png", "new.rs"]);
      const renamed = page.getByRole("region", { name: "new.rs" });
      for (const text of ["old.rs →", "One too many."]) await sees(renamed, text);
      await sees(page.locator(".description"), "Say more.");
      await page.getByAltText("After").scrollIntoViewIfNeeded();
      await page.waitForFunction(() => document.querySelector(".pictures img").naturalWidth === 1);
      await again();
    }
    await page.getByRole("region", { name: "tide.rs" }).waitFor();
    await page.reload();
    await page.getByRole("region", { name: "tide.rs" }).waitFor();
  },
  { files: { "tide.rs": TIDE, "old.rs": code(20) } },
);

trial("a person who has read no earlier round is shown all of this one", async (project) => {
  const review_id = await project.propose(RAISED);
  await project.judge(review_id, "changes_requested", { reason: "Add a note." });
  await project.propose({ ...RAISED, "note.txt": "Metres.\n" }, { review_id });
  assert.deepEqual(await names(await project.open(review_id)), ["note.txt", "tide.rs"]);
});

trial("a draft follows its own line, and never an equal one elsewhere", async (project) => {
  const text = "def low():\n    return 0\n\n\ndef high():\n    return 0\n";
  const review_id = await project.propose({ "sea.py": text });
  const page = await project.open(review_id);
  await typeOnLine(page, "sea.py", 6, "On high.");
  await typeOnLine(page, "sea.py", 2, "On low.");
  await project.propose({ "sea.py": `import math\n${text.replace("0", "-1")}` }, { review_id });
  await press(page, "Show what changed");
  await sees(page, "import math");
  await send(page, "Request changes");
  await sees(page, "You requested changes");
  assert.deepEqual(
    project.history(review_id).findings.map(({ path, line, message }) => [path, line, message]),
    [
      ["sea.py", 7, "On high."],
      ["sea.py", null, "On a line that has since changed:\n\n> return 0\n\nOn low."],
    ],
  );
});

trial("an edit has a mark and a preview, and a new round neither loses it nor is undone by it", async (project) => {
  const text = "one\ntwo\nthree\nfour\n";
  const review_id = await project.propose({ "apart.txt": text, "clash.txt": text });
  const page = await project.open(review_id);
  for (const name of ["apart.txt", "clash.txt"]) {
    const file = page.getByRole("region", { name });
    await press(file, "Edit this file for a counter-patch");
    await page.getByLabel(`Text of ${name}`).fill(text.replace("one", "ONE"));
    await press(page, "Done");
    await sees(file, "edited by you");
    await file.locator(".preview ins", { hasText: "ONE" }).waitFor();
  }
  const second = { "apart.txt": text.replace("four", "4"), "clash.txt": text.replace("one", "1") };
  await project.propose(second, { review_id });
  await press(page, "Show all of it");
  await sees(page.getByRole("region", { name: "clash.txt" }), "My edit to round 1 no longer fits");
  await send(page, "Request changes");
  await sees(page, "You requested changes");

  const { counter_patch } = await project.call("get_proposal", { review_id });
  project.write({ "../patch": counter_patch });
  project.git("apply", "--index", "../patch");
  assert.deepEqual(
    [project.git("show", ":apart.txt"), project.git("show", ":clash.txt")],
    ["ONE\ntwo\nthree\n4\n", second["clash.txt"]],
  );
  assert.match(project.history(review_id).findings[0].message, /-one\n\+ONE\n/);
});

trial("a round counts as read only once its end has been in sight", async (project) => {
  const files = (lines) => ({ "a.rs": code(lines), "z.sh": "rm -rf data\n" });
  const review_id = await project.propose(files(300));
  const glance = await project.open(review_id);
  await saving(glance, "Later.", () => typeOnLine(glance, "a.rs", 1, "Later."));
  await project.propose(files(299), { review_id });
  await press(glance, "Show what changed");
  await saving(glance, "Still later.", () => typeOnLine(glance, "a.rs", 299, "Still later."));
  await glance.close();
  await project.propose(files(301), { review_id });
  const page = await project.open(review_id);
  assert.deepEqual(await names(page), ["a.rs", "z.sh"]);
  await saving(page, "mark:read", () => page.locator(".file-list .entry").last().click());
  await project.propose(files(302), { review_id });
  assert.deepEqual(await names(await project.open(review_id)), ["a.rs"]);
});

trial("a round that undoes what its base has gained opens on all of it", async (project) => {
  const review_id = await project.propose({ ...RAISED, "note.txt": "Metrs.\n" });
  const first = await project.open(review_id);
  await send(first, "Request changes", { summary: "A typo." });
  await sees(first, "You requested changes");
  project.write({ "tide.rs": `// Checked.\n${TIDE}` });
  project.git("commit", "-qam", "Check");
  await project.propose({ ...RAISED, "note.txt": "Metres.\n" }, { review_id });
  await sees(await project.open(review_id), "// Checked.");
  await press(first, "Show what changed");
  await sees(first, "The base of tide.rs has changed in between");
});

trial("a second request for changes closes only the findings that are ticked", async (project) => {
  const review_id = await project.propose({ "a.rs": code(40) });
  const page = await project.open(review_id);
  for (const line of [10, 12, 30]) await typeOnLine(page, "a.rs", line, `About ${line}.`);
  await send(page, "Request changes");
  await sees(page, "You requested changes");
  await project.propose({ "a.rs": code(40).replace("value_10", "ten").replace("value_30", "thirty") }, { review_id });
  await press(page, "Show what changed");
  await page.keyboard.press("r");
  await page.getByRole("checkbox", { name: /About 30/ }).check();
  await keys(page, "Escape", "r");
  await press(page.getByRole("dialog"), "Request changes");
  await sees(page, "You requested changes");
  assert.deepEqual(
    project.history(review_id).findings.map(({ state }) => state),
    ["open", "open", "fixed"],
  );
});

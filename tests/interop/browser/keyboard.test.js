// The keys act on one current file, in a window of any width.

import assert from "node:assert/strict";
import { code, keys, sees } from "./harness.js";
import { PIXEL, trial } from "./trial.js";

const files = (count, text) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`${index}.rs`, text]));
const viewed = (page) => page.locator(".viewed input").evaluateAll((boxes) => boxes.map((box) => box.checked));
const open = async (project, id, width) =>
  project.open(id, await project.profile({ viewport: { width, height: 700 } }));

trial("v and ] mark each file in turn", async (project) => {
  const id = await project.propose(files(7, code(40)));
  for (const [width, first] of [
    [760, []],
    [1280, ["n", "n", "p"]],
  ]) {
    const page = await open(project, id, width);
    await keys(page, ...first);
    for (let done = 1; done <= 7; done++) {
      await keys(page, "v", "]");
      assert.deepEqual(
        await viewed(page),
        Array.from({ length: 7 }, (_, index) => index < done),
        `at ${width} px`,
      );
    }
  }
});

trial("c on a picture comments on that file", async (project) => {
  const page = await project.open(await project.propose({ "a.rs": code(3), "b.png": PIXEL, "c.rs": code(3) }));
  await keys(page, "]", "c");
  assert.equal(await page.locator("textarea:focus").getAttribute("aria-label"), "Comment on b.png");
});

trial("in a narrow window, the way to a verdict stays in view", async (project) => {
  const page = await open(project, await project.propose(files(1, code(80))), 390);
  await page.locator('.number.new[data-number="80"]').scrollIntoViewIfNeeded();
  await sees(page, "value_80");
  const { y } = await page.getByRole("button", { name: "Finish review" }).boundingBox();
  assert.ok(y >= 0 && y < 100, `it is at ${y}`);
});

trial("a jump from the list lands on its file, though the lines above it wrap", async (project) => {
  const long = `let text = "${"wrap ".repeat(70)}";\n`;
  const page = await open(project, await project.propose({ ...files(8, long.repeat(30)), "z.rs": code(3) }), 1100);
  for (const name of ["5.rs", "z.rs"]) {
    await page.getByRole("navigation", { name: "Files" }).getByTitle(name).click();
    const top = await page.getByRole("region", { name }).evaluate(async (file) => {
      // Lines take their true height in the frames after they come into view.
      for (let frame = 0; frame < 20; frame++) await new Promise(requestAnimationFrame);
      return file.getBoundingClientRect().top;
    });
    assert.ok(top >= 0 && top < (name === "z.rs" ? 650 : 100), `${name} is at ${top}`);
  }
});

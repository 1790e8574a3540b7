// Times the page on large diffs beside a small one, in one run.

import { code, launch, Project } from "./harness.js";

const RUNS = 5;
const spread = (files, lines, word) =>
  Object.fromEntries(
    Array.from({ length: files }, (_, index) => [`src/${files}x${lines}/${index}.rs`, code(lines, word)]),
  );
const SHAPES = [
  [1, 50],
  [1, 5000],
  [100, 50],
  [1000, 5],
];
const median = (numbers) => Math.round(numbers.toSorted((a, b) => a - b)[numbers.length >> 1]);

const browser = await launch();
const project = new Project(browser, Object.assign({}, ...SHAPES.map(([files, lines]) => spread(files, lines))));
try {
  await project.serve();
  const table = [];
  for (const [files, lines] of SHAPES) {
    const id = await project.propose(spread(files, lines, "other"));
    const [opening, keys] = [[], []];
    for (let run = 0; run < RUNS; run++) {
      const page = await project.visit(`/dashboard/reviews/${id}`);
      opening.push(
        await (await page.waitForFunction(() => document.querySelector(".line") && performance.now())).jsonValue(),
      );
      await page.waitForFunction((count) => document.querySelectorAll(".line").length === count, 2 * files * lines, {
        polling: 500,
      });
      await page.keyboard.press("c");
      const started = performance.now();
      for (let key = 0; key < 20; key++) {
        await page.keyboard.press("e");
        await page.evaluate(() => new Promise(requestAnimationFrame));
      }
      keys.push((performance.now() - started) / 20);
      await page.context().close();
    }
    table.push({
      files,
      "changed lines": 2 * files * lines,
      "first lines, ms": median(opening),
      "keystroke to frame, ms": median(keys),
    });
  }
  console.table(table);
} finally {
  await browser.close();
  await project.close();
}

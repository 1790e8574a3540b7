// What the page shows of a review whose contents were pruned.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { sees } from "./harness.js";
import { RAISED, trial } from "./trial.js";

trial("a pruned review says so, and keeps its files' names and its findings", async (project) => {
  const review_id = await project.propose(RAISED);
  const [path] = Object.keys(RAISED);
  const findings = [{ path, line: 1, severity: "info", message: "Mind the tide" }];
  await project.judge(review_id, "approved", { reason: "Looks right", findings });
  const prune = ["reviews", "prune", "--before", "0s", "--unlanded"];
  execFileSync(process.env.GDD, prune, { cwd: project.root, env: project.env });
  const page = await project.open(review_id);
  for (const text of ["contents were pruned on", path, "Looks right", "Mind the tide"]) await sees(page, text);
  assert.equal(await page.getByText(/could not be loaded|has no diff/).count(), 0);
});

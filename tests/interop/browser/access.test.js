// Every view, light and dark, wide and narrow, as axe-core and a keyboard find it. With GDD_SCREENSHOTS set to a
// folder, it also leaves pictures there.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";
import axe from "axe-core";
import { code, press, sees, typeOnLine } from "./harness.js";
import { APPROVAL, serveModels, silent } from "./models.js";
import { RAISED, TIDE, trial } from "./trial.js";

const FAULT = "The gauge reads 4 at low water, so `base` cannot be a constant.";
const PLAN = `# Move the gauge

Read [the manual](https://example.invalid/gauge) first.

| Step | Where |
|---|---|
| Lift it | ${"harbour_".repeat(12)} |

\`\`\`rust
let base = gauge(); // in metres
\`\`\`
`;

function objection(path = "tide.rs", line = 2) {
  const finding = { path, line, severity: "error", message: FAULT, suggestion: "    let base = gauge();" };
  return { verdict: "changes_requested", summary: "One value is wrong.", findings: [finding] };
}

function gdd(project, ...args) {
  return promisify(execFile)(process.env.GDD, args, { cwd: project.root, env: project.env });
}

/** What sticks out of the window, and the tabs that cannot be seen without scrolling their row. */
function outOfView() {
  const { clientWidth, scrollWidth } = document.documentElement;
  const tabs = [...document.querySelectorAll(".tab")].filter((tab) => {
    const [own, row] = [tab, tab.parentElement].map((element) => element.getBoundingClientRect());
    return own.right > Math.min(row.right, clientWidth) + 1;
  });
  const hidden = tabs.map((tab) => `the tab ${tab.textContent} is out of view`);
  return scrollWidth > clientWidth ? [`the page is ${scrollWidth} px wide`, ...hidden] : hidden;
}

async function seriousFaults() {
  const { violations } = await window.axe.run({ resultTypes: ["violations"], preload: false });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ target, any }) => `${id} at ${target}: ${any[0]?.message ?? ""}`));
}

/** Checks the page as it stands. What is wrong fails the test when it ends, so that one run tells all. */
async function audit(project, page, name) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  for (const width of [390, 1280]) {
    await page.setViewportSize({ width, height: 850 });
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
      const view = `${name}-${width}-${colorScheme}`;
      const faults = [...(await page.evaluate(outOfView)), ...(await page.evaluate(seriousFaults))];
      project.faults.push(...faults.map((fault) => `${view}: ${fault}`));
      const folder = process.env.GDD_SCREENSHOTS;
      if (folder) await page.screenshot({ path: path.join(folder, `${view}.png`), fullPage: true });
    }
  }
}

trial(
  "the queue and each panel are accessible",
  async (project, t) => {
    const seat = (request) =>
      request.includes("You are the chair")
        ? "## Answer\n\nUse a queue, and give each job a deadline."
        : 'A queue.\n<verdict>queue</verdict><confidence score="80"></confidence><semantic_focus>1. Use a queue</semantic_focus>';
    const model = (request) => {
      if (request.includes("How should jobs wait")) return seat(request);
      if (request.includes("Dredge the channel")) return silent();
      if (request.includes("Chart the whole coast")) return new Error("insufficient_quota");
      if (request.includes("sum / count;")) return objection("mean.rs", 9);
      return request.includes("base = 3") ? objection() : APPROVAL;
    };
    const models = { ash: model, birch: model, cedar: model };
    await serveModels(project, t, models, { enabled_peers: Object.keys(models) });
    await project.serve("--reviewer", "ash");
    const page = await project.visit("/dashboard");
    await sees(page, "Nothing waits for review");
    await audit(project, page, "queue-empty");

    for (const [message, files] of [
      ["Average the batches", { "mean.rs": `${code(8)}let mean = sum / count;\n` }],
      ["Count the retries", { "retries.rs": code(12) }],
      ["Fix a crash on an empty batch", { "mean.rs": `${code(8)}let mean = sum / count.max(1);\n` }],
    ]) {
      project.write(files);
      project.git("add", ...Object.keys(files));
      project.git("commit", "-q", "-m", message);
    }
    await gdd(project, "calibrate", "--yes");
    await gdd(project, "synod", "How should jobs wait?");
    await press(page, /^All/);
    for (const [files, intent, state] of [
      [RAISED, "Raise the base", "Changes requested"],
      [null, "Paint the lighthouse", "Approved"],
      [null, "Chart the whole coast", "Needs you"],
      [null, "Dredge the channel", "In review"],
    ]) {
      await project.propose(files, { intent, description: intent, category: files ? "code_change" : "plan_review" });
      await sees(page.locator(".queue-row", { hasText: intent }), state);
    }
    await audit(project, page, "queue");
    await page.keyboard.press("?");
    await audit(project, page, "keys");
    await page.keyboard.press("Escape");

    for (const [tab, heading, link, inside] of [
      ["Reviewers", "Latest turns"],
      ["Council", "Deliberations", "How should jobs wait?", "give each job a deadline"],
      ["Peers", "A record estimates"],
      ["Cost", "By review"],
      ["Calibration", "Average the batches", 'a[href*="/calibration/"]', FAULT.slice(0, 20)],
      ["Chain", "Latest steps", "One value is wrong", "What led to this step"],
    ]) {
      await page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name: tab }).click();
      await sees(page, heading);
      await audit(project, page, tab.toLowerCase());
      if (!link) continue;
      const links = link.startsWith("a[") ? page.locator(`td ${link}`) : page.getByRole("link", { name: link });
      await links.first().click();
      await sees(page, inside);
      await audit(project, page, `${tab.toLowerCase()}-item`);
    }
  },
  { serve: false },
);

trial("a review's views are accessible", async (project) => {
  const wide = { ...RAISED, "notes.rs": `// A note\nlet text = "${"long ".repeat(40)}";\n` };
  const review_id = await project.propose(wide, { intent: "Raise the base", description: PLAN });
  const { findings, summary } = objection();
  await project.judge(review_id, "changes_requested", { reason: `${summary}\n\n`.repeat(8), findings });
  const page = await project.open(review_id);
  await sees(page, "The gauge reads 4");
  await typeOnLine(page, "tide.rs", 3, "Is the hour bounded?");
  await audit(project, page, "review");
  await page.keyboard.press("Control+Enter");
  await page.locator(".review-bar > .row > .button").click();
  await page.getByRole("dialog").waitFor();
  await audit(project, page, "verdict");
  await page.keyboard.press("Escape");

  await project.propose({ "tide.rs": TIDE.replace("= 2", "= gauge()") }, { review_id, intent: "Raise the base" });
  await press(page, "Show what changed");
  await sees(page, "let base = gauge();");
  await page.keyboard.press("s");
  await audit(project, page, "round-2");
  await press(page, /Conversation/);
  await page.getByRole("heading", { name: "Chain" }).waitFor();
  await audit(project, page, "conversation");

  const plan = await project.open(await project.propose(null, { description: PLAN }));
  await sees(plan, "Lift it");
  await audit(project, plan, "plan");
});

trial("Tab and Enter alone reach a panel, a filter and a review", async (project) => {
  await project.judge(await project.propose(RAISED, { intent: "Raise the base" }), "approved");
  const page = await project.visit("/dashboard");
  const activate = async (target, key) => {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((element) => element.matches(":focus"))); presses++) {
      assert.ok(presses < 20, `${key} does not reach ${target}`);
      await page.keyboard.press(key);
    }
    await page.keyboard.press("Enter");
  };
  await activate(page.getByRole("button", { name: /^Approved/ }), "Tab");
  await activate(page.getByRole("link", { name: "Raise the base" }), "Tab");
  await page.locator("main.review:focus").waitFor();
  await activate(page.getByRole("link", { name: "Chain", exact: true }), "Shift+Tab");
  await activate(page.getByRole("link", { name: "Round 1: Raise the base" }), "Tab");
  await page.getByRole("heading", { level: 1, name: "What led to this step" }).waitFor();
});

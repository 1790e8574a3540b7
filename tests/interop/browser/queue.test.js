// Overseeing: the queue and the panels, while reviews move.

import assert from "node:assert/strict";
import { press, sees } from "./harness.js";
import { APPROVAL, serveModels, silent } from "./models.js";
import { RAISED, trial } from "./trial.js";

const row = (page, title) => page.locator(".queue-row", { has: page.getByText(title, { exact: true }) });
const plan = (project, intent) => project.propose(null, { intent, description: intent });
const hasFocus = (locator) => locator.and(locator.page().locator(":focus")).waitFor();

/** Proposes "Plan 1", "Plan 2" and so on, and returns their ids. */
async function plans(project, count) {
  const ids = [];
  for (let number = 1; number <= count; number++) ids.push(await plan(project, `Plan ${number}`));
  return ids;
}

/** Clicks, and between the press and the release has the page load the news that `happen` makes. */
async function clickDuring(locator, news, happen) {
  const page = locator.page();
  await page.evaluate((news) => {
    const { parse } = JSON;
    window.heard = new Promise((resolve) => {
      JSON.parse = (text) => {
        if (text.includes(news)) requestAnimationFrame(() => setTimeout(resolve));
        return parse(text);
      };
    });
  }, news);
  await locator.hover();
  await page.mouse.down();
  await happen();
  await page.evaluate(() => window.heard);
  await page.mouse.up();
}

trial("a click counts although the queue changes between the press and the release", async (project) => {
  const [first] = await plans(project, 2);
  const page = await project.visit("/dashboard");
  await clickDuring(row(page, "Plan 1"), "Newcomer", () => plan(project, "Newcomer"));
  await page.waitForURL(`**/reviews/${first}`);

  await page.goBack();
  await clickDuring(page.getByRole("button", { name: /^Approved/ }), "Another", () => plan(project, "Another"));
  await page.waitForURL("**/dashboard?status=approved");
});

trial("the queue's news keeps its elements and the focus", async (project) => {
  const ids = await plans(project, 3);
  const page = await project.visit("/dashboard");
  const tab = page.getByRole("button", { name: /^All/ });
  await tab.focus();
  await plan(project, "Newcomer");
  await sees(page, "Newcomer");
  await hasFocus(tab);

  // The focused review moves to the top, and is the same element there.
  await row(page, "Plan 2").focus();
  await row(page, "Plan 2").evaluate((link) => link.addEventListener("blur", () => link.remove()));
  await project.call("add_message", { review_id: ids[1], sender_role: "proposer", body: "Any news?" });
  await page.locator(".queue-row:first-child:focus", { hasText: "Plan 2" }).waitFor();
  await page.reload();

  await row(page, "Plan 3").focus();
  await project.judge(ids[2], "approved");
  await hasFocus(row(page, "Plan 1"));
});

trial(
  "a panel's news keeps its elements, its focus and a click",
  async (project, t) => {
    await serveModels(project, t, { model: () => APPROVAL });
    await project.serve("--reviewer", "model");
    const queue = await project.visit("/dashboard?status=approved");
    const approved = async (intent) => {
      const id = await plan(project, intent);
      await row(queue, intent).waitFor();
      return id;
    };
    const first = await approved("First");
    for (const slug of ["reviewers", "cost", "chain"]) {
      const page = await project.visit(`/dashboard/panels/${slug}`);
      const link = (id) => page.locator("table").last().locator(`a[href$="${id}"]`).last();
      await link(first).focus();
      await link(await approved(`Seen in ${slug}`)).waitFor();
      await hasFocus(link(first));
      await page.close();
    }
    const page = await project.visit("/dashboard/panels/chain");
    await page.getByRole("link", { name: "No findings" }).nth(3).waitFor();
    await clickDuring(page.getByRole("link", { name: "Round 1: First" }), "Newcomer", () => plan(project, "Newcomer"));
    await sees(page, "What led to this step");
  },
  { serve: false },
);

trial(
  "the queue opens on what needs you, and says whom the others wait for",
  async (project, t) => {
    const slow = (request) => (request.includes("Too much") ? new Error("insufficient_quota") : silent());
    await serveModels(project, t, { slow });
    project.write({ ".planning/config.json": JSON.stringify({ reviewer_pool: { max_pool_size: 1 } }) });
    await project.serve("--reviewer", "slow");
    const page = await project.visit("/dashboard");
    await plan(project, "Too much");
    await sees(row(page, "Too much"), /no reviewer gave a verdict \(slow: .*quota/);
    await press(page, /^Open/);
    await plan(project, "Held");
    await sees(row(page, "Held"), "with slow");
    await plan(project, "Next");
    await project.judge(await plan(project, "Sent back"), "changes_requested", { reason: "No." });
    await sees(row(page, "Next"), "waits for slow");
    await sees(row(page, "Sent back"), "waits for coder");

    await page.goto(new URL("/dashboard", project.url).href);
    await row(page, "Too much").waitFor();
    assert.equal(await page.locator(".queue-row").count(), 1);
    assert.equal(await page.title(), "(1) project · gdd");
  },
  { serve: false },
);

trial("a search points to its matches in other tabs", async (project) => {
  await project.judge(await plan(project, "Überprüfung of the old tides"), "approved");
  const page = await project.visit("/dashboard");
  await page.getByRole("searchbox").fill("tides überprüfung");
  await sees(page, "1 review in other tabs matches");
  await press(page, "Show every match");
  await row(page, "Überprüfung of the old tides").waitFor();
});

trial("paging and Back keep the place, and a page that drains gives way to the last", async (project) => {
  const ids = await plans(project, 52);
  const page = await project.visit("/dashboard");
  const left = row(page, "Plan 10");
  for (const back of [() => page.goBack(), () => page.keyboard.press("u")]) {
    await left.focus();
    const { y } = await left.boundingBox();
    await page.keyboard.press("Enter");
    await page.locator(".reading").waitFor();
    await back();
    await hasFocus(left);
    assert.equal((await left.boundingBox()).y, y);
  }

  await press(page, "Next");
  await hasFocus(row(page, "Plan 2"));
  await page.goBack();
  await sees(page, "1–50 of 52");
  await page.goForward();
  await sees(page, "51–52 of 52");
  for (const id of ids.slice(0, 2)) await project.judge(id, "approved");
  await row(page, "Plan 52").waitFor();
  assert.equal(new URL(page.url()).search, "");
});

trial("the conversation says who took a review from whom, and who closed it", async (project) => {
  const review_id = await project.propose(RAISED);
  await project.call("claim_review", { review_id, reviewer_id: "robot" });
  const page = await project.open(review_id);
  page.on("dialog", (dialog) => dialog.accept());
  for (const key of ["a", "Control+Enter"]) await page.keyboard.press(key);
  await sees(page, "You approved");
  await press(page, /Conversation/);
  await press(page, "Close");
  const said = (text) => page.locator(".step header", { hasText: text }).innerText();
  assert.match(await said("closed the review"), /^me\s+closed the review/);
  assert.match(await said(/took the review\s*from/), /took the review\s+from robot/);
});

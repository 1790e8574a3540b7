// The page over time: reloads, restarts, port forwards and many tabs.

import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { press, sees, send, typeOnLine } from "./harness.js";
import { RAISED, trial } from "./trial.js";

trial("drafts survive a reload, show in another tab, and go once they are sent", async (project) => {
  const id = await project.propose(RAISED);
  const page = await project.open(id);
  await typeOnLine(page, "tide.rs", 1, "Finished thought.");
  await press(page, "Add to review");
  await typeOnLine(page, "tide.rs", 2, "Half a th");
  await press(page, /Finish review/);
  await page.getByLabel("Summary").fill("So far");
  await page.reload();

  await sees(page, "Finished thought.");
  const other = await project.open(id, page.context());
  assert.equal(await other.getByLabel("Comment on tide.rs:2").inputValue(), "Half a th");
  await other.getByLabel("Comment on tide.rs:2").fill("Half a thought.");
  await page.waitForFunction(() => document.querySelector(".note textarea").value === "Half a thought.");
  await send(page, "Request changes");
  await sees(page, "You requested changes");
  const { verdicts, findings } = project.history(id);
  assert.deepEqual(
    [verdicts[0].reason, ...findings.map(({ message }) => message)],
    ["So far", "Finished thought.", "Half a thought."],
  );
  await other.locator(".note.draft").first().waitFor({ state: "detached" });
  assert.deepEqual(await page.evaluate(() => Object.keys(localStorage).filter((key) => /draft|synced/.test(key))), []);
});

trial("news does not disturb a comment that is being typed", async (project) => {
  const id = await project.propose(RAISED);
  const page = await project.open(id);
  await typeOnLine(page, "tide.rs", 2, "Before ");
  await project.judge(id, "changes_requested", { findings: [{ path: "tide.rs", line: 2, message: "Me too." }] });
  await sees(page, "Me too.");
  await page.keyboard.type("and after");
  assert.equal(await page.getByLabel("Comment on tide.rs:2").inputValue(), "Before and after");
});

trial("while the server is gone no move is offered, and a restart costs no text", async (project) => {
  const id = await project.propose(RAISED);
  await project.judge(id, "changes_requested", { findings: [{ path: "tide.rs", line: 2, message: "Too high." }] });
  const page = await project.open(id);
  await page.getByRole("button", { name: "Dismiss" }).waitFor();
  await project.stopServing();
  await sees(page, "Not connected");
  await page.keyboard.press("t");
  await sees(page, "proposed round 1");
  const moves = page.getByRole("button", { name: /^(Dismiss|Withdraw|Send message|Overrule|Request changes)$/ });
  assert.equal(await moves.count(), 0);
  await page.keyboard.press("r");
  await page.getByLabel("Summary").fill("Written while it was down.");
  await sees(page, "This can be sent when gdd is running again");
  await sees(page, "This browser keeps them");
  assert.equal(await page.getByRole("dialog").getByRole("button", { name: "Request changes" }).count(), 0);

  await project.serve();
  await press(page.getByRole("dialog"), "Request changes");
  await sees(page, "You requested changes");
  assert.equal((await project.status(id)).verdict_reason, "Written while it was down.");
});

trial("the page works through a forward on another port", async (project, t) => {
  const forward = net.createServer((socket) => {
    const target = net.connect(new URL(project.url).port, "127.0.0.1");
    for (const [from, to] of [
      [socket, target],
      [target, socket],
    ])
      from.on("error", () => to.destroy()).pipe(to);
  });
  await once(forward.listen(0, "127.0.0.1"), "listening");
  t.after(() => forward.close());

  const page = await project.visit(`http://localhost:${forward.address().port}/`);
  await sees(page, "Nothing waits for review");
  const id = await project.propose(RAISED);
  await page.getByRole("link", { name: "A change" }).click();
  await send(page, "Approve");
  await sees(page, "You approved");
  assert.equal(new URL(page.url()).port, String(forward.address().port));
  assert.equal((await project.status(id)).status, "approved");
});

trial("ten tabs share one waiting request, and another takes it on when its tab closes", async (project) => {
  const profile = await project.profile();
  const waiters = new Set();
  profile.on("request", (request) => request.url().includes("pulse?") && waiters.add(request.frame().page()));
  const tabs = [];
  for (let count = 0; count < 10; count++) {
    tabs.push(await project.visit("/dashboard", profile));
    await sees(tabs.at(-1), "Nothing waits for review");
  }
  await project.propose(RAISED, { intent: "First" });
  for (const tab of tabs) await sees(tab, "First");
  assert.equal(waiters.size, 1);

  const handedOn = profile.waitForEvent(
    "request",
    (request) => request.url().includes("pulse?") && request.frame().page() !== tabs[0],
  );
  await tabs[0].close();
  await handedOn;
  await project.propose(RAISED, { intent: "Second" });
  for (const tab of tabs.slice(1)) await sees(tab, "Second");
});

trial("a move counts only as the page sends it", async (project) => {
  const id = await project.propose(RAISED);
  const { token } = await (await fetch(`${project.url}/dashboard/api/session`)).json();
  const own = { "content-type": "application/json", origin: project.url, "x-gdd-token": token };
  const body = JSON.stringify({ decision: "approved", seen: project.history(id).proposals[0].id });
  const post = async (move, headers) =>
    (await fetch(`${project.url}/dashboard/api/reviews/${id}/${move}`, { method: "POST", headers, body })).status;

  for (const move of ["verdict", "drafts", "edit", "reply", "dismiss", "release", "withdraw", "close"]) {
    for (const name of Object.keys(own)) {
      const { [name]: _, ...without } = own;
      assert.equal(await post(move, without), 403, `${move} without ${name}`);
    }
    for (const wrong of [{ "x-gdd-token": "0" }, { origin: "http://127.0.0.1:1" }, { "sec-fetch-site": "same-site" }]) {
      assert.equal(await post(move, { ...own, ...wrong }), 403, `${move} with ${JSON.stringify(wrong)}`);
    }
  }
  assert.equal((await project.status(id)).status, "pending");
  assert.equal(await post("verdict", own), 200);
});

trial("the Python broker's overview and event stream still answer", async (project) => {
  await project.propose(RAISED);
  const overview = await (await fetch(`${project.url}/dashboard/api/overview`)).json();
  assert.deepEqual([Object.keys(overview), overview.stats.by_status.pending], [["broker", "stats", "reviewers"], 1]);
  let text = "";
  for await (const part of (await fetch(`${project.url}/dashboard/events`)).body.pipeThrough(new TextDecoderStream())) {
    text += part;
    if (text.includes("overview_update")) break;
  }
  assert.match(text, /^event: connected\n/);
});

// A review's page: its heading, its two tabs and the way to a verdict.

import { get, messageOf, oneAtATime, refusedWith } from "./api.js";
import { ChangesTab } from "./changes.js";
import { blank, button, fill, h, icon, notice, redraw } from "./dom.js";
import { DECISIONS, isClaimed, stateBadge, titleOf, versionOf, who, workOf } from "./labels.js";
import { Reviewing } from "./reviewing.js";
import { count, markdown, plain, prose, time } from "./text.js";
import { ThreadTab } from "./thread.js";
import { displaced, openVerdict } from "./verdict.js";

/** @import { Shortcut } from "./keys.js" */
/** @import { Decision, Session, View } from "./types.js" */

/** @param {Reviewing} reviewing */
function heading({ history, seen }) {
  const facts = [
    workOf(history),
    `round ${seen.round}`,
    isClaimed(history) && `held by ${plain(history.claimed_by ?? "")}`,
  ];
  return [
    h("h1", "", prose(titleOf(seen)), " ", h("span", "id", history.review_id.slice(0, 8))),
    h(
      "div",
      "row wraps muted",
      stateBadge(history),
      h("span", "", h("strong", "", plain(history.agent_type)), " proposed this ", time(seen.created_at)),
      facts.map((fact) => fact && h("span", "fact", fact)),
    ),
  ];
}

/**
 * Where the review stands, in a sentence.
 * @param {Reviewing} reviewing
 */
function standing({ history, standing: verdict, delivered, stale }) {
  if (stale) return [];
  const waiting =
    history.needs_person &&
    notice("warning", "person", ["This review waits for a person: ", ...prose(history.needs_person)]);
  if (!verdict) return [waiting];
  const { did, tone, icon: name } = DECISIONS[verdict.verdict];
  const queue = h("a", { class: "button small needs-server", href: "/dashboard" }, "Back to the queue");
  if (verdict.id === delivered)
    return [
      notice(
        tone,
        name,
        [h("strong", "", `You ${did}.`), " Your verdict is delivered, and you can close this tab."],
        queue,
      ),
    ];
  const reason = history.markdown[`verdict:${verdict.id}`] ?? [];
  const skipped = verdict.skipped.map(({ path }) => plain(path));
  const gap = `The reviewer was not shown ${count(skipped.length, "file")}: ${skipped.slice(0, 5).join(", ")}${skipped.length > 5 ? ", …" : "."}`;
  return [
    notice(tone, name, [
      h("div", "row wraps", who(verdict.reviewer, verdict.origin), did, time(verdict.created_at)),
      reason.length > 0 && Object.assign(markdown(reason), { tabIndex: 0 }),
    ]),
    skipped.length > 0 &&
      notice("warning", "warning", [
        gap,
        verdict.verdict === "approved" && " Read what it skipped, and approve to cover that too.",
      ]),
  ];
}

/**
 * @param {Reviewing} reviewing
 * @param {AbortSignal} left
 */
function reviewPage(reviewing, left) {
  const { draft } = reviewing;
  const changes = new ChangesTab(reviewing, left);
  const thread = new ThreadTab(reviewing, {
    subject: (key) => {
      showTab(false);
      if (key === `proposal:${reviewing.latest.id}`) advance();
      else changes.show(key);
    },
    finding: (finding) => {
      showTab(false);
      changes.goTo(finding);
    },
  });
  const [head, notices, revised] = [
    h("header", "review-head"),
    h("div", { class: "notices", role: "status" }),
    h("div", { class: "revised", role: "status" }),
  ];
  const tabs = [false, true].map((toThread) =>
    h("button", { type: "button", class: "tab", onclick: () => showTab(toThread) }),
  );
  const finish = button("", () => judge(reviewing.unsent ? "changes_requested" : "comment"), "primary");
  const onlyHere = h("div", { class: "revised", role: "status" });
  let scrolledTo = 0;

  /** @param {boolean} toThread */
  function showTab(toThread) {
    const switching = thread.element.hidden === toThread;
    const from = scrollY;
    thread.element.hidden = !toThread;
    changes.element.hidden = toThread;
    changes.tools.classList.toggle("unused", toThread);
    for (const [index, tab] of tabs.entries()) tab.setAttribute("aria-current", String(index === Number(toThread)));
    history.replaceState(history.state, "", location.pathname + location.search + (toThread ? "#conversation" : ""));
    thread.update();
    if (!switching) return;
    scrollTo(0, scrolledTo);
    scrolledTo = from;
  }

  /** @param {string} [key] */
  function advance(key) {
    reviewing.seen = reviewing.latest;
    showTab(false);
    changes.show(key);
    reviewing.dispatchEvent(new Event("change"));
    scrollTo(0, 0);
  }

  /** @param {Decision} decision */
  function judge(decision) {
    if (reviewing.final && !reviewing.unsent && !draft.text("summary")) return;
    openVerdict(reviewing, decision, (sent) => {
      if (sent === "comment") showTab(true);
      update();
      scrollTo(0, sent === "comment" ? document.body.scrollHeight : 0);
    });
  }

  function update() {
    const { history, seen, latest, stale } = reviewing;
    if (left.aborted) return;
    document.title = `${plain(titleOf(seen))} · gdd`;
    redraw(head, [history.cursor, seen.id], () => heading(reviewing));
    redraw(notices, [history.cursor, seen.id, reviewing.delivered], () => standing(reviewing));
    redraw(revised, [seen.id, latest.id], () => {
      const text = [
        h("strong", "", `The proposer has sent ${versionOf(latest)}.`),
        ` You are reading ${versionOf(seen)}.`,
      ];
      return (
        stale &&
        notice(
          "active",
          "round",
          text,
          button("Show all of it", () => advance(), "small"),
          button("Show what changed", () => advance(`since:${seen.id}`), "primary small"),
        )
      );
    });
    redraw(
      onlyHere,
      draft.isOnlyHere,
      () =>
        draft.isOnlyHere &&
        notice("warning", "warning", "gdd cannot save your drafts now. This browser keeps them until it can."),
    );
    const said = history.verdicts.length + history.messages.length;
    redraw(tabs[0], !seen.diff, () => [icon("file"), seen.diff ? "Changes" : "Plan"]);
    redraw(tabs[1], said, () => [icon("comment"), "Conversation", said > 0 && h("span", "counter", String(said))]);
    const size = reviewing.unsent;
    const verb = displaced(reviewing, reviewing.standing?.skipped.length ? "approved" : undefined)?.verb;
    // Agreeing with a model is evidence too: it is how `auto` learns whom to ask.
    const checks = verb && reviewing.standing?.origin === "peer";
    const label = reviewing.final ? "Unsent draft" : checks ? "Confirm or overrule" : (verb ?? "Finish review");
    redraw(finish, [label, size], () => [label, size > 0 && h("span", "counter", String(size))]);
    finish.classList.toggle("primary", !reviewing.standing || size > 0);
    finish.classList.toggle("needs-server", Boolean(reviewing.standing) && !size && !draft.text("summary"));
    finish.hidden = reviewing.final && !size && !draft.text("summary");
  }

  for (const source of [reviewing, draft]) source.addEventListener("change", update);
  addEventListener("storage", () => draft.dispatchEvent(new Event("change")), { signal: left });
  addEventListener("focus", () => draft.sync(), { signal: left });
  const bar = h(
    "div",
    "review-bar",
    h("div", "row wraps", h("nav", { class: "tabs", "aria-label": "Review" }, tabs), changes.tools, finish),
    revised,
    onlyHere,
  );
  // File headers stick below the bar, whose height depends on the window and on what it says.
  const sizes = new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`));
  sizes.observe(bar);
  left.addEventListener("abort", () => sizes.disconnect());
  update();
  showTab(location.hash === "#conversation");
  changes.open();

  /** @type {Shortcut[]} */
  const shortcuts = [
    ...changes.shortcuts().map((shortcut) => ({
      ...shortcut,
      run: (/** @type {string} */ key) => changes.element.hidden || shortcut.run(key),
    })),
    { keys: ["t"], does: "Changes or conversation", run: () => showTab(thread.element.hidden === true) },
    { keys: ["a"], does: "Open the review dialog to approve", run: () => judge("approved") },
    { keys: ["r"], does: "Open the review dialog to request changes", run: () => judge("changes_requested") },
  ];
  return { parts: [head, notices, bar, changes.element, thread.element], shortcuts };
}

/**
 * @param {Session} session
 * @param {string} id A review's id, or the start of one.
 * @param {AbortSignal} left
 * @returns {View}
 */
export function reviewView(session, id, left) {
  /** @type {Reviewing | undefined} */
  let reviewing;
  /** @type {View} */
  const view = {
    element: h("main", "review"),
    shortcuts: [],
    refresh: oneAtATime(async () => {
      try {
        if (reviewing) return await reviewing.refresh();
        const loaded = new Reviewing(session, await get(`reviews/${encodeURIComponent(id)}`));
        if (left.aborted) return;
        reviewing = loaded;
        const { parts, shortcuts } = reviewPage(reviewing, left);
        fill(view.element, parts);
        view.shortcuts = shortcuts;
      } catch (error) {
        if (reviewing) return;
        const title = refusedWith(error, "not_found")
          ? "There is no such review here"
          : "The review could not be loaded";
        fill(
          view.element,
          blank(title, h("p", "", messageOf(error)), h("a", { href: "/dashboard" }, "Back to the queue")),
        );
      }
    }),
  };
  return view;
}

// The queue: every review, filtered and counted.

import { get, messageOf, oneAtATime, refusedWith } from "./api.js";
import { badge, blank, button, h, icon, searchBox, select } from "./dom.js";
import { reviewsWithDrafts } from "./draft-sync.js";
import { isClaimed, stateOf, titleOf, workOf } from "./labels.js";
import { count, plain, prose, time } from "./text.js";
import { keyed, released, update } from "./update.js";

/** @import { Queue, QueueRow, Stats, View } from "./types.js" */

const PAGE = 50;

/** @typedef {{ key: string, label: string, statuses?: string[], waitsFor?: "you" | "reviewer" }} Filter */

/** @type {Filter} */
const OPEN = { key: "open", label: "Open", statuses: ["pending", "claimed", "in_review", "changes_requested"] };

/** @type {Filter[]} */
const FILTERS = [
  { key: "", label: "Needs you", waitsFor: "you" },
  { key: "claimed", label: "With a reviewer", waitsFor: "reviewer" },
  { key: "changes_requested", label: "Changes requested", statuses: ["changes_requested"] },
  OPEN,
  { key: "approved", label: "Approved", statuses: ["approved"] },
  { key: "closed", label: "Closed", statuses: ["closed"] },
  { key: "all", label: "All" },
];

/**
 * @param {Filter} filter
 * @param {Queue} queue
 */
function sizeOf({ statuses, waitsFor }, { stats, waiting }) {
  if (waitsFor) return waiting[waitsFor];
  return statuses?.reduce((sum, status) => sum + (stats.by_status[status] ?? 0), 0) ?? stats.total_reviews;
}

/**
 * A review's state in a word or two, and whom it waits for or who judged it.
 * @param {QueueRow} review
 * @param {string[]} pool
 * @returns {ReturnType<typeof stateOf> & { whom?: string | null }}
 */
function standingOf(review, pool) {
  const state = stateOf(review);
  if (review.waits_for === "you") return { label: "Needs you", tone: "warning", icon: "person" };
  if (review.waits_for === "proposer") return { ...state, whom: `waits for ${review.agent_type}` };
  if (isClaimed(review)) return { ...state, whom: `with ${review.claimed_by}` };
  if (!review.waits_for)
    return { ...state, whom: review.approved && review.claimed_by ? `by ${review.claimed_by}` : null };
  const reviewer = review.assigned_to ?? (pool.join(" or ") || "the background worker");
  return { label: "Queued", tone: "neutral", icon: "clock", whom: `waits for ${reviewer}` };
}

/**
 * @param {QueueRow} review
 * @param {string[]} pool
 * @param {boolean} drafted
 */
function row(review, pool, drafted) {
  const state = standingOf(review, pool);
  const title = h(
    "div",
    "row wraps",
    h("strong", "title", prose(titleOf(review))),
    review.category && badge(plain(review.category.replaceAll("_", " "))),
    review.priority !== "normal" &&
      badge(`${review.priority} priority`, review.priority === "critical" ? "bad" : "neutral"),
    drafted && badge("Your draft", "outline"),
  );
  const facts = [plain(review.agent_type), workOf(review), review.round > 1 && `round ${review.round}`];
  const detail = h(
    "div",
    "row wraps muted",
    h("span", "id", review.review_id.slice(0, 8)),
    facts.map((fact) => fact && h("span", "fact", fact)),
  );
  const cause = review.cause && h("div", "cause", prose(review.cause));
  const standing = h(
    "div",
    "standing",
    h("span", `ink ${state.tone}`, state.label),
    h("span", "muted", state.whom && `${plain(state.whom)} · `, time(review.updated_at)),
  );
  return h(
    "a",
    { class: "queue-row", href: `/dashboard/reviews/${review.review_id}` },
    h("span", `ink ${state.tone}`, icon(state.icon)),
    h("div", "grow", title, detail, cause),
    standing,
  );
}

/** @param {Stats} stats */
function record({ total_reviews, first_pass_rate_pct, avg_time_to_verdict_seconds: seconds }) {
  if (first_pass_rate_pct === null || seconds === null) return "";
  const wait =
    seconds < 90
      ? `${Math.ceil(seconds)} s`
      : seconds < 5400
        ? `${Math.round(seconds / 60)} min`
        : `${Math.round(seconds / 3600)} h`;
  return `${count(total_reviews, "review")} · ${Math.round(first_pass_rate_pct)}% approved first time · ${wait} to a verdict on average`;
}

function emptyQueue() {
  const advice = "Proposals from agents appear here as they arrive. To propose your own changes, run ";
  return blank("Nothing waits for review", h("p", "", advice, h("code", "", "gdd review"), "."));
}

/** @returns {View} */
export function queueView() {
  const query = new URLSearchParams(location.search);
  const [tabs, categories, list, elsewhere, pages, figures] = [
    h("nav", { class: "tabs", "aria-label": "Status" }),
    h("span"),
    h("div"),
    h("div", { class: "row wraps muted", role: "status" }),
    h("div", "row end"),
    h("span", "muted"),
  ];
  const wanted = (/** @type {string} */ name) => query.get(name) ?? "";
  const offset = () => Math.max(Number.parseInt(wanted("offset"), 10) || 0, 0);
  const isNarrowed = () => Boolean(wanted("q").trim() || wanted("category"));
  const links = () => [...list.querySelectorAll("a")];
  let hasTurnedPage = false;

  /** @type {(name: string, value: string, how?: "pushState" | "replaceState") => void} */
  const choose = (name, value, how = "pushState") => {
    const before = `${query}`;
    query.delete("offset");
    if (value) query.set(name, value);
    else query.delete(name);
    if (`${query}` !== before) history[how](null, "", query.size ? `?${query}` : location.pathname);
    refresh();
  };

  /** @type {(label: string, rows: number) => HTMLElement} */
  const pageButton = (label, rows) => {
    const turn = () => {
      hasTurnedPage = true;
      choose("offset", offset() + rows > 0 ? String(offset() + rows) : "");
    };
    return keyed(label, button(label, turn));
  };

  /** @type {(queue: Queue, filter: Filter) => HTMLElement} */
  const nothing = (queue, filter) => {
    if (isNarrowed()) return blank(queue.total_in_any_state ? `No match in “${filter.label}”` : "No review matches");
    const open = sizeOf(OPEN, queue);
    if (filter.waitsFor !== "you" && filter !== OPEN) return blank(`No review is in “${filter.label}”`);
    if (!open) return emptyQueue();
    return blank(
      "Nothing needs you",
      button(`Show the ${count(open, "open review")}`, () => choose("status", OPEN.key)),
    );
  };

  /** @type {(queue: Queue, filter: Filter) => void} */
  const drawControls = (queue, chosen) => {
    const tab = (/** @type {Filter} */ filter) => {
      const onclick = () => choose("status", filter.key);
      const attributes = { type: "button", class: "tab", "aria-current": String(filter === chosen), onclick };
      const size = h("span", "counter", sizeOf(filter, queue).toLocaleString("en"));
      return keyed(filter.label, h("button", attributes, filter.label, size));
    };
    update(tabs, FILTERS.map(tab));
    /** @type {[string, string][]} */
    const names = Object.keys(queue.stats.by_category).flatMap((name) =>
      name === "uncategorized" ? [] : [[name, plain(name.replaceAll("_", " "))]],
    );
    update(
      categories,
      names.length > 0 &&
        select("Category", [["", "Every category"], ...names], wanted("category"), (name) => choose("category", name)),
    );
    update(figures, record(queue.stats));

    const { reviews, total } = queue;
    const others = isNarrowed() ? queue.total_in_any_state - total : 0;
    update(
      elsewhere,
      others > 0 && [
        `${count(others, "review")} in other tabs ${others === 1 ? "matches" : "match"}.`,
        button("Show every match", () => choose("status", "all"), "small"),
      ],
    );
    const range = `${offset() + 1}–${offset() + reviews.length} of ${total.toLocaleString("en")}`;
    update(
      pages,
      total > PAGE && h("span", "muted", range),
      offset() > 0 && pageButton("Previous", -PAGE),
      offset() + PAGE < total && pageButton("Next", PAGE),
    );
  };

  /** @type {(queue: Queue, filter: Filter, drafts: Set<string>) => void} */
  const drawList = (queue, filter, drafts) => {
    const focused = document.activeElement;
    const position = links().findIndex((link) => link.matches(":focus"));
    const hadFocus = list.contains(focused);
    const rows = queue.reviews.map((review) => row(review, queue.pool, drafts.has(review.review_id)));
    update(list, rows.length ? rows : nothing(queue, filter));
    if (hasTurnedPage) {
      hasTurnedPage = false;
      links()[0]?.focus({ preventScroll: true });
      scrollTo(0, 0);
    } else if (hadFocus && !focused?.isConnected) {
      (links()[Math.max(position, 0)] ?? links().at(-1))?.focus({ preventScroll: true });
    }
  };

  const refresh = oneAtATime(async () => {
    const asked = `${query}`;
    const filter = FILTERS.find(({ key }) => key === wanted("status")) ?? FILTERS[0];
    try {
      const drafted = reviewsWithDrafts();
      /** @type {Queue} */
      const queue = await get("reviews", {
        statuses: filter.statuses?.join() ?? "",
        waits_for: filter.waitsFor ?? "",
        category: wanted("category"),
        search: wanted("q").trim(),
        offset: offset(),
        limit: PAGE,
      });
      const drafts = await drafted;
      await released();
      if (`${query}` !== asked || !list.isConnected) return;
      if (offset() > 0 && !queue.reviews.length) {
        // The list has shrunk to end before this page.
        const last = Math.max(Math.ceil(queue.total / PAGE) - 1, 0) * PAGE;
        return choose("offset", last ? String(last) : "", "replaceState");
      }
      drawControls(queue, filter);
      drawList(queue, filter, drafts);
      document.title = document.title.replace(/^(\(\d+\) )?/, queue.waiting.you ? `(${queue.waiting.you}) ` : "");
    } catch (error) {
      if (refusedWith(error, "offline") && list.firstChild) return;
      update(list, blank("The queue could not be loaded", h("p", "", messageOf(error))));
    }
  });

  /** @param {string} key */
  const step = (key) => {
    const at = links().findIndex((link) => link.matches(":focus"));
    links()[Math.max(at + (key === "j" ? 1 : -1), 0)]?.focus();
  };
  const search = searchBox("Search by title, agent or id", wanted("q"), (text) => choose("q", text, "replaceState"));
  const head = h("header", "row wraps", h("h1", "", "Reviews"), figures, h("span", "grow"), categories, search);
  return {
    element: h("main", "page queue", head, h("div", "card", tabs, list), h("footer", "row wraps", elsewhere, pages)),
    refresh,
    shortcuts: [
      { keys: ["j", "k"], does: "Next or previous review; Enter opens it", run: step },
      { keys: ["/"], does: "Search", run: () => search.querySelector("input")?.focus() },
    ],
  };
}

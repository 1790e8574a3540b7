// The queue: every review, filtered and counted.

import { get, messageOf, oneAtATime, refusedWith } from "./api.js";
import { badge, blank, button, h, icon, redraw, searchBox, select } from "./dom.js";
import { reviewsWithDrafts } from "./draft.js";
import { isClaimed, stateOf, titleOf, workOf } from "./labels.js";
import { count, plain, prose, time } from "./text.js";

/** @import { Queue, Review, Stats, View } from "./types.js" */

const PAGE = 50;

/** @type {{ key: string, label: string, statuses: string[] }[]} */
const FILTERS = [
  { key: "", label: "Open", statuses: ["pending", "claimed", "in_review", "changes_requested"] },
  { key: "pending", label: "Waiting", statuses: ["pending"] },
  { key: "claimed", label: "In review", statuses: ["claimed", "in_review"] },
  { key: "changes_requested", label: "Changes requested", statuses: ["changes_requested"] },
  { key: "approved", label: "Approved", statuses: ["approved"] },
  { key: "closed", label: "Closed", statuses: ["closed"] },
  { key: "all", label: "All", statuses: [] },
];

/**
 * @param {Review} review
 * @param {boolean} drafted
 */
function row(review, drafted) {
  const state = stateOf(review);
  const title = h(
    "div",
    "row wraps",
    h("strong", "title", prose(titleOf(review))),
    review.category && badge(plain(review.category.replaceAll("_", " "))),
    review.priority !== "normal" &&
      badge(`${review.priority} priority`, review.priority === "critical" ? "bad" : "neutral"),
    drafted && badge("Your draft", "outline"),
  );
  const facts = [
    plain(review.agent_type),
    workOf(review),
    review.round > 1 && `round ${review.round}`,
    review.needs_person && plain(review.needs_person),
  ];
  const detail = h(
    "div",
    "row wraps muted",
    h("span", "id", review.review_id.slice(0, 8)),
    facts.map((fact) => fact && h("span", "fact", fact)),
  );
  const holder =
    review.claimed_by && (isClaimed(review) || review.status !== "closed") && `${plain(review.claimed_by)} · `;
  const standing = h(
    "div",
    "standing",
    h("span", `ink ${state.tone}`, state.label),
    h("span", "muted", holder, time(review.updated_at)),
  );
  return h(
    "a",
    { class: "queue-row", href: `/dashboard/reviews/${review.review_id}` },
    h("span", `ink ${state.tone}`, icon(state.icon)),
    h("div", "grow", title, detail),
    standing,
  );
}

/** @param {Stats} stats */
function record({ total_reviews, first_pass_rate_pct, avg_time_to_verdict_seconds: seconds }) {
  if (first_pass_rate_pct === null || seconds === null) return "";
  const wait =
    seconds < 90
      ? `${Math.round(seconds)} s`
      : seconds < 5400
        ? `${Math.round(seconds / 60)} min`
        : `${Math.round(seconds / 3600)} h`;
  return `${count(total_reviews, "review")} · ${Math.round(first_pass_rate_pct)}% approved first time · ${wait} to a verdict on average`;
}

/** @param {boolean} filtered */
function nothing(filtered) {
  if (filtered) return blank("No review matches");
  return blank(
    "Nothing waits for review",
    h(
      "p",
      "",
      "Proposals from agents appear here as they arrive. To propose your own changes, run ",
      h("code", "", "gdd review"),
      ".",
    ),
  );
}

/** @returns {View} */
export function queueView() {
  const query = new URLSearchParams(location.search);
  const [tabs, categories, list, pages, figures] = [
    h("nav", { class: "tabs", "aria-label": "Status" }),
    h("span"),
    h("div"),
    h("div", "row end"),
    h("span", "muted"),
  ];
  const wanted = (/** @type {string} */ name) => query.get(name) ?? "";

  /** @type {(name: string, value: string) => void} */
  const choose = (name, value) => {
    query.delete("offset");
    if (value) query.set(name, value);
    else query.delete(name);
    history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
    refresh();
  };

  /**
   * @param {Queue} queue
   * @param {(typeof FILTERS)[number]} filter
   * @param {number} offset
   */
  const draw = ({ reviews, total, stats }, filter, offset) => {
    redraw(tabs, [stats.by_status, filter.key], () =>
      FILTERS.map(({ key, label, statuses }) => {
        const number = statuses.length
          ? statuses.reduce((sum, status) => sum + (stats.by_status[status] ?? 0), 0)
          : stats.total_reviews;
        const attributes = {
          type: "button",
          class: "tab",
          "aria-current": String(key === filter.key),
          onclick: () => choose("status", key),
        };
        return h("button", attributes, label, h("span", "counter", number.toLocaleString("en")));
      }),
    );
    /** @type {[string, string][]} */
    const names = Object.keys(stats.by_category).flatMap((name) =>
      name === "uncategorized" ? [] : [[name, plain(name.replaceAll("_", " "))]],
    );
    redraw(
      categories,
      names,
      () =>
        names.length > 0 &&
        select("Category", [["", "Every category"], ...names], wanted("category"), (name) => choose("category", name)),
    );
    figures.textContent = record(stats);
    // A tab in the background shows how many reviews wait.
    const waiting = stats.by_status.pending ? `(${stats.by_status.pending}) ` : "";
    if (list.isConnected) document.title = document.title.replace(/^(\(\d+\) )?/, waiting);

    const drafts = reviewsWithDrafts();
    const focused = document.activeElement?.closest(".queue-row")?.getAttribute("href");
    redraw(list, [reviews, `${query}`], () =>
      reviews.length ? reviews.map((review) => row(review, drafts.has(review.review_id))) : nothing(query.size > 0),
    );
    links()
      .find((link) => link.getAttribute("href") === focused)
      ?.focus({ preventScroll: true });
    redraw(pages, [offset, total], () => [
      total > PAGE && h("span", "muted", `${offset + 1}–${offset + reviews.length} of ${total.toLocaleString("en")}`),
      offset > 0 && button("Previous", () => choose("offset", String(Math.max(offset - PAGE, 0)))),
      offset + PAGE < total && button("Next", () => choose("offset", String(offset + PAGE))),
    ]);
  };

  const refresh = oneAtATime(async () => {
    const filter = FILTERS.find(({ key }) => key === wanted("status")) ?? FILTERS[0];
    const offset = Math.max(Number.parseInt(wanted("offset"), 10) || 0, 0);
    try {
      draw(
        await get("reviews", {
          statuses: filter.statuses.join(),
          category: wanted("category"),
          search: wanted("q").trim(),
          offset,
          limit: PAGE,
        }),
        filter,
        offset,
      );
    } catch (error) {
      if (refusedWith(error, "offline") && list.firstChild) return;
      redraw(list, messageOf(error), () => blank("The queue could not be loaded", h("p", "", messageOf(error))));
    }
  });

  const links = () => [...list.querySelectorAll("a")];
  /** @param {string} key */
  const step = (key) => {
    const at = links().findIndex((link) => link.matches(":focus"));
    links()[Math.max(at + (key === "j" ? 1 : -1), 0)]?.focus();
  };
  const search = searchBox("Search by title, agent or id", wanted("q"), (text) => choose("q", text));
  const head = h("header", "row wraps", h("h1", "", "Reviews"), figures, h("span", "grow"), categories, search);
  return {
    element: h("main", "page queue", head, h("div", "card", tabs, list), pages),
    refresh,
    shortcuts: [
      { keys: ["j", "k"], does: "Next or previous review; Enter opens it", run: step },
      { keys: ["/"], does: "Search", run: () => search.querySelector("input")?.focus() },
    ],
  };
}

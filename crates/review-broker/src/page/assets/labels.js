// The words and colours for a review's states.

import { badge, h, icon } from "./dom.js";
import { plain } from "./text.js";

/** @import { Icon } from "./dom.js" */
/** @import { Decision, Origin, Place, Proposal, Review, Severity } from "./types.js" */

/** @type {Record<Severity, { label: string, tone: string }>} */
export const SEVERITIES = {
  error: { label: "Must fix", tone: "bad" },
  warning: { label: "Should fix", tone: "warning" },
  info: { label: "Note", tone: "active" },
};

/** @type {Record<Decision, { did: string, tone: string, icon: Icon }>} */
export const DECISIONS = {
  approved: { did: "approved", tone: "good", icon: "approved" },
  changes_requested: { did: "requested changes", tone: "bad", icon: "changes" },
  comment: { did: "commented", tone: "neutral", icon: "comment" },
};

/** @type {Record<Origin, string>} */
const ORIGINS = { peer: "model", page: "person", terminal: "person", mcp: "MCP client", script: "script" };

/** @param {Review} review */
export function isClaimed({ status }) {
  return status === "claimed" || status === "in_review";
}

/**
 * @param {Review} review
 * @returns {{ label: string, tone: string, icon: Icon }}
 */
export function stateOf(review) {
  if (review.status === "closed" && !review.approved)
    return { label: "Closed, not approved", tone: "neutral", icon: "closed" };
  if (review.status === "closed") return { label: "Approved and closed", tone: "done", icon: "approved" };
  if (review.status === "approved") return { label: "Approved", tone: "good", icon: "approved" };
  if (review.status === "changes_requested") return { label: "Changes requested", tone: "bad", icon: "changes" };
  if (isClaimed(review)) return { label: "In review", tone: "active", icon: "eye" };
  if (review.needs_person) return { label: "Needs a person", tone: "warning", icon: "person" };
  return { label: "Waiting", tone: "warning", icon: "clock" };
}

/** @param {Review} review */
export function stateBadge(review) {
  const state = stateOf(review);
  return badge([icon(state.icon), state.label], `state ${state.tone}`);
}

/** @param {{ intent: string }} review */
export function titleOf({ intent }) {
  const [first] = intent.trim().split(/\r?\n/, 1);
  return first.length > 200 ? `${first.slice(0, 200)}…` : first;
}

/**
 * The protocol needs a phase, so a proposer that has none gives 0.
 * @param {Review} review
 */
export function phaseOf({ phase }) {
  return phase === "0" ? null : phase;
}

/**
 * Where in the proposer's work the change belongs.
 * @param {Review} review
 */
export function workOf(review) {
  return Object.entries({ phase: phaseOf(review), plan: review.plan, task: review.task })
    .flatMap(([name, value]) => (value ? [`${name} ${plain(value)}`] : []))
    .join(", ");
}

/** @param {Proposal} proposal */
export function versionOf({ round, from_counter_patch }) {
  return `round ${round}${from_counter_patch === null ? "" : " with the counter-patch"}`;
}

/** @param {Place} place */
export function placeOf({ path, line, end_line, side }) {
  const lines = end_line ? `${line}–${end_line}` : line;
  if (path === null) return line ? `Description, ${end_line ? "lines" : "line"} ${lines}` : "The whole change";
  return `${plain(path)}${line ? `:${lines}` : ""}${line && side === "old" ? " (before)" : ""}`;
}

/**
 * @param {string} name
 * @param {Origin | null} origin
 */
export function who(name, origin) {
  return [
    h("strong", "", plain(name)),
    origin && h("span", { class: "origin", title: `Origin: ${origin}` }, ORIGINS[origin]),
  ];
}

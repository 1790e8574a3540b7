// The versions of a review that can be read, and what a reader must know about each.

import { get, messageOf } from "./api.js";
import { button, h, notice, openDialog, textArea } from "./dom.js";
import { versionOf } from "./labels.js";
import { count, lineCounts, plain, prose } from "./text.js";

/** @import { Reviewing } from "./reviewing.js" */
/** @import { Proposal, StoredDiff } from "./types.js" */

/**
 * @typedef {object} Subject Something that the tab can show.
 * @property {string} key
 * @property {string} label
 * @property {StoredDiff | null} diff
 * @property {Proposal} [proposal] Absent for a counter-patch.
 * @property {Proposal} [since] The earlier proposal that it is compared with.
 */

/** The key of the whole of the proposal on show. */
export const ALL = "all";

/**
 * @param {Reviewing} reviewing
 * @returns {Subject[]} The first is the whole of the proposal on show.
 */
export function subjects(reviewing) {
  const { history, seen } = reviewing;
  const earlier = history.proposals.filter(({ id }) => id < seen.id).reverse();
  const comparable = earlier.filter((since) => reviewing.canCompare(since));
  return [
    { key: ALL, label: `All of ${versionOf(seen)}`, diff: seen.diff, proposal: seen },
    ...comparable.map((since) => ({
      key: `since:${since.id}`,
      label: `Since ${versionOf(since)}`,
      diff: seen.diff,
      proposal: seen,
      since,
    })),
    ...earlier.map((proposal) => ({
      key: `proposal:${proposal.id}`,
      label: `Earlier: ${versionOf(proposal)}`,
      diff: proposal.diff,
      proposal,
    })),
    ...history.counter_patches.map(({ id, round, status, diff }) => ({
      key: `patch:${id}`,
      label: `Counter-patch in round ${round} (${status})`,
      diff,
    })),
  ];
}

/**
 * The files that two proposals both change, but from different versions. A comparison of their results cannot show
 * whether the later one undoes what came in between.
 * @param {Proposal} earlier
 * @param {Proposal} later
 */
function rebasedFiles(earlier, later) {
  /** @type {Map<string, (string | undefined)[]>} */
  const known = new Map();
  for (const { path, old_path, before, after } of earlier.diff?.files ?? []) {
    for (const name of [path, old_path ?? path])
      known.set(
        name,
        [before, after].map((pin) => JSON.stringify(pin)),
      );
  }
  return (later.diff?.files ?? []).filter(
    ({ path, old_path, before }) => known.get(old_path ?? path)?.includes(JSON.stringify(before)) === false,
  );
}

/**
 * What the page opens on: the changes since the last round that the person read, until they have judged this one.
 * @param {Reviewing} reviewing
 */
export function firstKey(reviewing) {
  const { history, seen } = reviewing;
  const read = history.proposals.findLast(({ id }) => id < seen.id && reviewing.hasRead(id));
  return read && !reviewing.hasJudged(seen.id) && !rebasedFiles(read, seen).length ? `since:${read.id}` : ALL;
}

/**
 * Says so if a verdict would be about more, or about something else, than is on show.
 * @param {Reviewing} reviewing
 * @param {Subject} subject
 * @param {() => void} showAll
 */
export function scopeNotice({ seen }, { proposal, since }, showAll) {
  if (since) {
    const text = `This is what changed since ${versionOf(since)}. A verdict is about all of ${versionOf(seen)}.`;
    const all = button("Show all of it", showAll, "small");
    const [first, ...more] = rebasedFiles(since, seen);
    if (!first) return notice("active", "round", text, all);
    const names = plain(first.path) + (more.length ? ` and ${count(more.length, "other file")}` : "");
    const caveat = `The base of ${names} has changed in between, and whether this round undoes that is not shown here.`;
    return notice("warning", "warning", `${text} ${caveat}`, all);
  }
  if (proposal?.id === seen.id) return undefined;
  const shown = proposal ? versionOf(proposal) : "a counter-patch";
  const text = `This is ${shown}, which is not under review. A verdict is about ${versionOf(seen)}.`;
  return notice("warning", "info", text, button("Show that", showAll, "small"));
}

/**
 * @param {string} reviewId
 * @param {Subject} subject
 */
export function caveats(reviewId, { diff }) {
  if (!diff) return [];
  if (diff.pruned_at) {
    const files = diff.files.map(({ path, added, removed }) =>
      h("li", "", plain(path), " ", lineCounts(added, removed)),
    );
    const said = `This diff's contents were pruned on ${diff.pruned_at.slice(0, 10)}. Its verdicts and comments are kept, and git has whatever was committed.`;
    return [notice("active", "info", [said, h("ul", "", files)])];
  }
  // Parts of an unchecked diff may not be readable as files and lines at all.
  const showText = async () => {
    const text = await /** @type {Promise<string>} */ (get(`reviews/${reviewId}/diffs/${diff.id}/text`)).catch(
      messageOf,
    );
    const box = textArea(
      { class: "editor", wrap: "off", readonly: true, "aria-label": "The diff as it was sent" },
      text,
      () => {},
    );
    openDialog("The diff as it was sent", "wide", box);
  };
  const repairs = h(
    "ul",
    "",
    diff.repairs.map((repair) => h("li", "", prose(repair))),
  );
  return [
    diff.basis === "unchecked" &&
      notice(
        "warning",
        "warning",
        "This diff was not checked against the project's files. It may not apply, and an approval of it covers no file at the gate.",
        button("Show its text", showText, "small"),
      ),
    diff.repairs.length > 0 &&
      notice("active", "info", ["The diff was repaired on its way in. What you see is the repaired diff.", repairs]),
  ];
}

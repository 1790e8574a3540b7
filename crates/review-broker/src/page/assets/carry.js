// Brings drafts from an earlier round into the one on show. What no longer fits becomes a comment that quotes it.

import { canEdit, examineEdit } from "./counter-patch.js";
import { hasSuggestion, isWritten } from "./draft.js";
import { lineAfter, linesOf } from "./lines.js";

/** @import { Edit, Note } from "./draft.js" */
/** @import { Reviewing } from "./reviewing.js" */
/** @import { FileDiff, Proposal } from "./types.js" */

/**
 * What has become of a file, or with no path of the description.
 * @typedef {object} Fate
 * @property {string | null} path Its path now.
 * @property {FileDiff} [then]
 * @property {FileDiff} [now]
 * @property {boolean} isSame Whether it ends up as it did.
 * @property {FileDiff} [difference]
 */

/**
 * @param {Reviewing} reviewing
 * @param {Proposal} from
 * @param {string | null} path
 * @returns {Promise<Fate>}
 */
async function fateOf(reviewing, from, path) {
  const { seen } = reviewing;
  const [before, after] = await Promise.all([reviewing.filesOf(from), reviewing.filesOf(seen)]);
  const [then, namesake] = [before, after].map((files) => files.find((file) => file.path === path));
  const isSame = path === null ? from.description === seen.description : then?.fingerprint === namesake?.fingerprint;
  if (isSame || !reviewing.canCompare(from)) {
    return { path, then, now: namesake, isSame: isSame && (path === null || Boolean(namesake)) };
  }
  const differences = await reviewing.files(`compare/${from.id}/${seen.id}`);
  const difference = differences.find((file) => (file.old_path ?? file.path) === path);
  const now = after.find((file) => file.path === (difference?.path ?? path));
  if (path !== null && !now) return { path, then, isSame: false };
  return { path: now?.path ?? null, then, now, isSame: !difference, difference };
}

/**
 * How far a comment's lines have moved, or null if any of them has changed.
 * @param {Note} note
 * @param {Fate} fate
 */
function shiftOf({ line, end_line, side }, { then, now, isSame, difference }) {
  if (!line) return 0;
  if (side === "old") {
    const [was, is] = [then, now].map((file) => file && JSON.stringify(Object.entries(linesOf(file).texts.old)));
    return was === is && is ? 0 : null;
  }
  if (!difference || difference.binary) return isSame ? 0 : null;
  const first = lineAfter(difference, line);
  for (let next = line; first && next <= (end_line ?? line); next++) {
    if (lineAfter(difference, next) !== first + next - line) return null;
  }
  return first && first - line;
}

/**
 * @param {string} text
 * @param {string} language
 */
function fenced(text, language = "") {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}

/**
 * @param {Note} note
 * @returns {Partial<Note>}
 */
function offItsLines(note) {
  const quote = note.quote.trim().replace(/^/gm, "> ");
  const parts = [
    note.quote.trim() && `On ${note.end_line ? "lines that have" : "a line that has"} since changed:\n\n${quote}`,
    note.message,
    hasSuggestion(note) && `I had suggested:\n\n${fenced(note.suggestion ?? "")}`,
  ];
  const message = isWritten(note) ? parts.filter(Boolean).join("\n\n") : "";
  return { line: null, end_line: null, quote: "", suggestion: null, message };
}

/**
 * @param {Reviewing} reviewing
 * @param {Proposal} from
 * @param {Note} earlier
 */
async function carryNote(reviewing, from, earlier) {
  const { draft, seen } = reviewing;
  const fate = await fateOf(reviewing, from, earlier.path);
  // It may have been typed in, or carried by another tab, during that wait.
  const note = draft.note(earlier.id);
  if (note?.proposal !== from.id) return;
  const shift = shiftOf(note, fate);
  const place =
    shift === null
      ? offItsLines(note)
      : { line: note.line && note.line + shift, end_line: note.end_line && note.end_line + shift };
  draft.updateNote(note.id, { ...place, path: fate.path, proposal: seen.id });
}

/**
 * @param {Reviewing} reviewing
 * @param {Proposal} from
 * @param {Edit} edit
 */
async function carryEdit(reviewing, from, edit) {
  const { draft, seen } = reviewing;
  const { now } = await fateOf(reviewing, from, edit.path);
  const path = now?.path ?? edit.path;
  const { diff, merged } = await examineEdit(reviewing, edit, now && canEdit(now) ? [seen.id, path] : undefined);
  if (JSON.stringify(draft.edit(edit.path)) !== JSON.stringify(edit)) return;
  if (merged === null) {
    const lines = diff.hunks.map((hunk) => `@@ line ${hunk.old_start}\n${hunk.lines.join("")}`).join("");
    draft.saveNote({
      id: `edit-${from.id}-${edit.path}`,
      proposal: seen.id,
      path,
      side: "new",
      line: null,
      quote: "",
      severity: "warning",
      message: `My edit to round ${from.round} no longer fits this file:\n\n${fenced(lines, "diff")}`,
      editing: false,
    });
  }
  const isNeeded = merged !== null && merged !== now?.text?.replaceAll("\r\n", "\n");
  if (isNeeded) draft.saveEdit({ path, text: merged, proposal: seen.id });
  if (!isNeeded || path !== edit.path) draft.removeEdit(edit.path);
}

/** @param {Reviewing} reviewing */
export async function carryDrafts(reviewing) {
  const { draft, history, seen } = reviewing;
  for (const from of history.proposals.filter(({ id }) => id < seen.id)) {
    for (const note of draft.notes()) if (note.proposal === from.id) await carryNote(reviewing, from, note);
    for (const edit of draft.edits()) if (edit.proposal === from.id) await carryEdit(reviewing, from, edit);
  }
}

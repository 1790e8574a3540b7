// The cards that sit on a line: a finding that was sent, or a comment that is still a draft.

import { messageOf } from "./api.js";
import { badge, button, fill, h, segments, textArea, toast } from "./dom.js";
import { isSend } from "./keys.js";
import { placeOf, SEVERITIES, who } from "./labels.js";
import { codeBlock, markdown, plain, prose, time } from "./text.js";

/** @import { Child } from "./dom.js" */
/** @import { Draft, Note } from "./draft.js" */
/** @import { Reviewing } from "./reviewing.js" */
/** @import { Finding, Severity } from "./types.js" */

/** @param {Severity} severity */
export function severityBadge(severity) {
  return badge(SEVERITIES[severity].label, SEVERITIES[severity].tone);
}

/**
 * @param {Reviewing} reviewing
 * @param {Finding} finding
 * @param {HTMLElement} footer
 */
function askWhy(reviewing, finding, footer) {
  const field = `dismiss:${finding.id}`;
  const { draft } = reviewing;
  const send = async () => {
    const reason = draft.text(field);
    try {
      await reviewing.move("dismiss", { finding: finding.id, reason });
      draft.clearText(field, reason);
    } catch (error) {
      toast(messageOf(error));
    }
  };
  const label = "Why it does not apply (optional)";
  const box = textArea(
    { "aria-label": label, placeholder: label, onkeydown: (event) => isSend(event) && send() },
    draft.text(field),
    (text) => draft.setText(field, text),
  );
  const cancel = () => {
    draft.setText(field, "");
    fill(footer);
  };
  fill(footer, box, h("div", "row end", button("Cancel", cancel), button("Dismiss finding", send, "primary")));
  return box;
}

/** @param {Finding} finding */
function fate({ state, dismissal, closed_in_round: round }) {
  if (dismissal?.repeats) return `Suppressed, because ${plain(dismissal.by)} dismissed #${dismissal.repeats}`;
  if (dismissal) return `Dismissed by ${plain(dismissal.by)}`;
  return `${state === "fixed" ? "Fixed" : "Withdrawn by its reviewer"}${round ? ` in round ${round}` : ""}`;
}

/**
 * @param {Reviewing} reviewing
 * @param {Finding} finding
 * @param {Child} place What says where it is, if its position does not.
 */
export function findingCard(reviewing, finding, place) {
  const { check, dismissal, round, suggestion } = finding;
  const footer = h("div", "composer");
  const isOpen = finding.state === "open";
  const votes = finding.raised_by.length;
  const undo = () =>
    reviewing.move("dismiss", { finding: finding.id, undo: true }).catch((error) => toast(messageOf(error)));
  if (isOpen && reviewing.draft.text(`dismiss:${finding.id}`)) askWhy(reviewing, finding, footer);
  const header = h(
    "header",
    "",
    severityBadge(finding.severity),
    h("span", "muted", `#${finding.id}`),
    who(finding.raised_by.join(", "), finding.origin),
    votes > 1 && badge(`${votes} votes`, "outline"),
    place,
    finding.end_line !== undefined && badge(`lines ${finding.line} to ${finding.end_line}`),
    check && badge(check.result, check.result === "confirmed" && check.blocks ? "bad" : "outline"),
    round !== reviewing.seen.round && badge(`round ${round}`),
    !finding.verified &&
      finding.path !== null &&
      badge("not in this change", "neutral", "The change has no such file or line"),
    time(finding.created_at),
    h("span", "grow"),
    isOpen && button("Dismiss", () => askWhy(reviewing, finding, footer).focus(), "quiet small"),
    dismissal && button("Undo", undo, "quiet small"),
  );
  const outcome = !isOpen && h("footer", "", fate(finding), dismissal?.reason && [": ", ...prose(dismissal.reason)]);
  const wordings = finding.other_wordings.map((wording) => h("div", "text muted", "Also put as: ", ...prose(wording)));
  const text = markdown(reviewing.history.markdown[`finding:${finding.id}`] ?? []);
  const replacement =
    suggestion !== undefined &&
    h(
      "div",
      "text",
      suggestion ? ["Suggested in its place:", codeBlock(suggestion, finding.path ?? "")] : "Suggested: delete it.",
    );
  const checked =
    check && h("footer", "", `Checked by ${plain(check.checker)}`, check.evidence && [": ", ...prose(check.evidence)]);
  const kind = `note card ${isOpen ? "" : "dismissed"}`;
  return h("article", kind, header, text, wordings, replacement, checked, outcome, footer);
}

/**
 * @param {Draft} draft
 * @param {Note} note
 * @param {boolean} showPlace
 */
export function draftCard(draft, note, showPlace) {
  /** @param {Partial<Note>} change */
  const update = (change) => draft.saveNote(Object.assign(note, change));
  const discard = () => (note.message.length < 40 || confirm("Discard this comment?")) && draft.removeNote(note);
  if (!note.editing) {
    const header = h(
      "header",
      "",
      severityBadge(note.severity),
      badge("Draft", "outline", "It is sent with your review"),
      showPlace && h("span", "path", placeOf(note)),
      h("span", "grow"),
      button("Edit", () => update({ editing: true }), "quiet small"),
      button("Discard", discard, "quiet small"),
    );
    return h("article", "note card draft", header, h("div", "text", prose(note.message)));
  }
  const done = () => (note.message.trim() ? update({ editing: false }) : draft.removeNote(note));
  /** @param {Event} event */
  const onkeydown = (event) => {
    if (!isSend(event) && !(event instanceof KeyboardEvent && event.key === "Escape" && !event.isComposing)) return;
    event.preventDefault();
    done();
  };
  const label = `Comment on ${
    note.path === null
      ? placeOf(note)
          .replace(/^(The )?/, "the ")
          .toLowerCase()
      : placeOf(note)
  }`;
  const box = textArea({ "aria-label": label, placeholder: label, onkeydown }, note.message, (message) =>
    update({ message }),
  );
  const levels = /** @type {[Severity, string][]} */ (
    Object.entries(SEVERITIES).map(([value, level]) => [value, level.label])
  );
  const severity = segments("Severity", levels, note.severity, (value) => update({ severity: value }));
  const actions = h(
    "div",
    "row wraps",
    severity,
    h("span", "grow"),
    button("Discard", discard),
    button("Add to review", done, "primary"),
  );
  return h("article", "note card draft", h("div", "composer", box, actions));
}

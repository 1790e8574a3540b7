// The dialog from which a review is sent.

import { messageOf, refusedWith } from "./api.js";
import { carryDrafts } from "./carry.js";
import { draftBox, severityBadge } from "./composer.js";
import { counterPatchField } from "./counter-patch.js";
import { badge, button, fill, h, notice, openDialog, redraw } from "./dom.js";
import { hasSuggestion, isWritten, suggestedText } from "./draft.js";
import { isSend, SEND_KEYS } from "./keys.js";
import { DECISIONS, isClaimed, placeOf, versionOf } from "./labels.js";
import { OpenFindings } from "./open-findings.js";
import { plain, prose } from "./text.js";

/** @import { Note } from "./draft.js" */
/** @import { Reviewing } from "./reviewing.js" */
/** @import { Decision } from "./types.js" */

/** @type {[Decision, string, string][]} */
const CHOICES = [
  ["comment", "Comment", "Feedback, but no verdict"],
  ["approved", "Approve", "Exactly this may land"],
  ["changes_requested", "Request changes", "Ask for another round"],
];

/** A longer quote, such as a minified line, is cut. */
const LONGEST_QUOTE = 20_000;

const UNFIXED =
  "An approval lets the change land as it is, so a comment that says “Must fix” is sent as a warning. To stop the change, request changes.";

/**
 * Whom a verdict would displace.
 * @param {Reviewing} reviewing
 * @param {Decision} [decision]
 */
export function displaced({ history, standing, session }, decision) {
  // To agree with a verdict, as when covering the files that a model skipped, displaces nobody.
  if (standing && standing.verdict === decision) return undefined;
  if (standing) {
    const own = standing.reviewer === session.person && standing.origin === "page";
    const text = `${own ? "You have" : `${plain(standing.reviewer)} has`} already ${DECISIONS[standing.verdict].did}. This verdict replaces that one.`;
    return { verb: own ? "Change verdict" : "Overrule", text };
  }
  if (!isClaimed(history) || history.claimed_by === session.person) return undefined;
  return {
    verb: "Take over",
    text: `${plain(history.claimed_by ?? "Someone")} holds this review. Your verdict ends their claim.`,
  };
}

/**
 * Why the draft cannot be sent as it is.
 * @param {Reviewing} reviewing
 * @param {Decision} decision
 * @param {OpenFindings} open
 */
function obstacle({ draft, closed, final, unsentReplies }, decision, open) {
  const [edited, pasted] = [draft.edits().length > 0, draft.text("patch").trim() !== ""];
  if (final || (closed && decision === "comment")) return "This review is closed.";
  if (edited && pasted) return "Keep either the edited files or the pasted diff.";
  if ((edited || pasted) && decision !== "changes_requested") return "A counter-patch goes with a request for changes.";
  if (decision === "approved" || edited || pasted) return "";
  if (decision === "changes_requested" && open.isAnyLeft) return "";
  if (unsentReplies.length || draft.text("reply").trim()) return "";
  return draft.text("summary").trim() || draft.writtenNotes().length ? "" : "Write a summary, or comment on a line.";
}

/** @param {Note} note */
function findingOf(note) {
  const { path, line, end_line, side, severity } = note;
  const message = note.message.trim() ? note.message : "I suggest this change.";
  const [quote, suggestion] = [note.quote.slice(0, LONGEST_QUOTE), hasSuggestion(note) ? suggestedText(note) : null];
  return { path, line, end_line, side, severity, message, quote: line && quote.trim() ? quote : null, suggestion };
}

/**
 * @param {Reviewing} reviewing
 * @param {Decision} decision
 * @param {OpenFindings} open
 */
async function deliver(reviewing, decision, open) {
  const closes = decision === "approved" ? open.errors.map(({ id }) => id) : null;
  await carryDrafts(reviewing);
  const { draft, seen } = reviewing;
  for (const note of draft.notes()) if (!isWritten(note)) draft.removeNote(note.id);
  const summary = [draft.text("summary"), draft.text("reply")].filter((text) => text.trim()).join("\n\n");
  const patch = draft.text("patch");
  const replied = reviewing.unsentReplies.map(({ id }) => id);
  const [notes, edits] = [draft.notes(), draft.edits()];
  const isBlank = !summary.trim() && notes.length === 0;
  if (isBlank && decision === "comment") {
    for (const id of replied) await reviewing.reply(id, false);
    return;
  }
  const pointer = edits.length || patch.trim() ? "See the counter-patch." : "See the open findings.";
  const body = {
    decision,
    reason: isBlank && decision === "changes_requested" ? pointer : summary,
    findings: notes.map(findingOf),
    replies: replied.map((id) => [id, draft.text(`reply:${id}`)]),
    closes,
    rechecks: open.rechecks(decision),
    patch,
    edits: Object.fromEntries(edits.map(({ path, text }) => [path, text])),
    seen: seen.id,
  };
  const keys = [...notes.map(({ id }) => `note:${id}`), ...edits.map(({ path }) => `edit:${path}`)];
  await reviewing.send("verdict", body, ["summary", "reply", "patch", ...keys, ...replied.map((id) => `reply:${id}`)]);
  if (decision !== "comment") reviewing.ticked.clear();
}

/**
 * How many verdicts or comments of this kind have come from the page.
 * @param {Reviewing} reviewing
 * @param {Decision} decision
 */
function timesSent({ history }, decision) {
  const sent =
    decision === "comment"
      ? history.messages.filter(({ finding_id }) => !finding_id)
      : history.verdicts.filter(({ verdict }) => verdict === decision);
  return sent.filter(({ origin }) => origin === "page").length;
}

/** @param {Note} note */
function pendingNote(note) {
  const excerpt = h("span", "excerpt grow", prose(findingOf(note).message));
  return h("li", "row", severityBadge(note.severity), h("span", "path", placeOf(note)), excerpt);
}

/** @param {{ label: string, text: string }} reply */
function pendingReply({ label, text }) {
  return h("li", "row", badge(label, "outline"), h("span", "excerpt grow", prose(text)));
}

/**
 * @param {Reviewing} reviewing
 * @param {Decision} first The choice that the dialog opens with.
 * @param {(decision: Decision) => void} delivered
 */
export function openVerdict(reviewing, first, delivered) {
  const { draft } = reviewing;
  let decision = first;
  let sending = false;
  const [warning, problem, hint] = [h("div"), h("div", { role: "alert" }), h("span", "muted grow needs-server")];

  /**
   * A sending whose answer never came, and which may have arrived all the same.
   * @type {{ decision: Decision, before: number } | undefined}
   */
  let unanswered;

  /** @param {Decision} sent */
  const finish = (sent) => {
    unanswered = undefined;
    if (sent !== "comment") reviewing.delivered = reviewing.standing?.id ?? 0;
    dialog.close();
    delivered(sent);
  };
  const send = async () => {
    if (submit.disabled) return;
    const attempt = { decision, before: timesSent(reviewing, decision) };
    sending = true;
    update();
    try {
      await deliver(reviewing, attempt.decision, open);
      finish(attempt.decision);
    } catch (error) {
      if (refusedWith(error, "offline")) unanswered = attempt;
      reviewing.refresh().catch(() => {});
      const stale =
        "Not sent: the proposal was revised while you read it. Your draft is kept; close this and read the new round.";
      fill(
        problem,
        notice("bad", "warning", h("div", "text", prose(refusedWith(error, "stale_round") ? stale : messageOf(error)))),
      );
    }
    sending = false;
    update();
  };
  const submit = button("", send);
  const update = () => {
    if (unanswered && !sending && timesSent(reviewing, unanswered.decision) > unanswered.before) {
      return finish(unanswered.decision);
    }
    const notes = draft.writtenNotes();
    const replies = reviewing.unsentReplies.map(({ id }) => ({
      label: `Reply to #${id}`,
      text: draft.text(`reply:${id}`),
    }));
    if (draft.text("reply").trim()) replies.push({ label: "Message", text: draft.text("reply") });
    redraw(pending, [notes, replies], () => [...notes.map(pendingNote), ...replies.map(pendingReply)]);
    open.update(decision);
    summary.update();
    patch.update();
    const other = decision !== "comment" ? displaced(reviewing, decision) : undefined;
    const [, label] = CHOICES.find(([value]) => value === decision) ?? CHOICES[0];
    const blocked = obstacle(reviewing, decision, open);
    submit.textContent = other ? `${other.verb} and ${label.toLowerCase()}` : label;
    submit.className = `button primary needs-server ${DECISIONS[decision].tone}`;
    submit.disabled = sending || blocked !== "";
    fill(hint, blocked || [h("kbd", "", SEND_KEYS), " sends"]);
    const endsApproved = decision === "approved" || (decision === "comment" && reviewing.history.approved);
    const unfixed = endsApproved && notes.some(({ severity }) => severity === "error");
    const text = reviewing.stale
      ? `The proposer has sent ${versionOf(reviewing.latest)}, which you have not read.`
      : [other?.text, unfixed && UNFIXED].filter(Boolean).join(" ");
    redraw(warning, text, () => text && notice("warning", "info", text));
  };

  const choices = CHOICES.map(([value, label, meaning]) => {
    const onchange = () => {
      decision = value;
      update();
    };
    const radio = h("input", {
      type: "radio",
      name: "decision",
      "aria-label": label,
      checked: value === decision,
      onchange,
    });
    return h("label", `choice ${DECISIONS[value].tone}`, radio, h("strong", "", label), h("span", "muted", meaning));
  });
  const pending = h("ul", { class: "pending", "aria-label": "Comments to send" });
  const open = new OpenFindings(reviewing, update);
  const patch = counterPatchField(reviewing);
  const summary = draftBox(draft, "summary", {
    "aria-label": "Summary",
    placeholder: "Summary, in Markdown",
    autofocus: true,
  });
  const body = h(
    "div",
    "body",
    summary.element,
    pending,
    patch.element,
    h("div", { class: "choices", role: "radiogroup", "aria-label": "Verdict" }, choices),
    open.element,
    warning,
    problem,
  );
  const dialog = openDialog(
    `Your review of ${versionOf(reviewing.seen)}`,
    "verdict",
    body,
    h("footer", "", h("span", "without-server grow", "This can be sent when gdd is running again."), hint, submit),
  );
  const closed = new AbortController();
  dialog.addEventListener("close", () => closed.abort());
  dialog.addEventListener("keydown", (event) => isSend(event) && send());
  for (const source of [reviewing, draft]) source.addEventListener("change", update, { signal: closed.signal });
  update();
}

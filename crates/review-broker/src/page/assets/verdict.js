// The dialog from which a review is sent.

import { messageOf, refusedWith } from "./api.js";
import { counterPatchField } from "./counter-patch.js";
import { button, fill, h, notice, openDialog, redraw, textArea } from "./dom.js";
import { isSend, SEND_KEYS } from "./keys.js";
import { DECISIONS, isClaimed, placeOf, versionOf } from "./labels.js";
import { severityBadge } from "./notes.js";
import { plain, prose } from "./text.js";

/** @import { Reviewing } from "./reviewing.js" */
/** @import { Decision } from "./types.js" */

/** @type {[Decision, string, string][]} */
const CHOICES = [
  ["comment", "Comment", "Feedback, but no verdict"],
  ["approved", "Approve", "Exactly this may land"],
  ["changes_requested", "Request changes", "Ask for another round"],
];

const UNFIXED = "An approval lets the change land as it is, so a comment that says “Must fix” is sent as a warning.";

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
 */
function obstacle({ draft, closed, final }, decision) {
  const [edited, pasted] = [draft.edits().length > 0, draft.text("patch").trim() !== ""];
  if (final || (closed && decision === "comment")) return "This review is closed.";
  if (edited && pasted) return "Keep either the edited files or the pasted diff.";
  if ((edited || pasted) && decision !== "changes_requested") return "A counter-patch goes with a request for changes.";
  if (decision === "approved") return "";
  return draft.text("summary").trim() || draft.writtenNotes().length ? "" : "Write a summary, or comment on a line.";
}

/**
 * @param {Reviewing} reviewing
 * @param {Decision} decision
 */
async function deliver(reviewing, decision) {
  await reviewing.carryDrafts();
  const { draft, seen } = reviewing;
  const [reason, patch, notes, edits] = [
    draft.text("summary"),
    draft.text("patch"),
    draft.writtenNotes(),
    draft.edits(),
  ];
  const findings = notes.map(({ path, line, side, severity, message }) => ({ path, line, side, severity, message }));
  await reviewing.move("verdict", {
    decision,
    reason,
    findings,
    patch,
    edits: Object.fromEntries(edits.map(({ path, text }) => [path, text])),
    seen: seen.id,
  });
  if (decision !== "comment") reviewing.delivered = reviewing.standing?.id ?? 0;
  draft.clearText("summary", reason);
  draft.clearText("patch", patch);
  for (const { path } of edits) draft.removeEdit(path);
  for (const note of draft.notes()) {
    if (!note.message.trim() || notes.some(({ id, message }) => id === note.id && message === note.message))
      draft.removeNote(note);
  }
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
  const [warning, problem, hint] = [h("div"), h("div", { role: "alert" }), h("span", "muted grow")];

  const send = async () => {
    if (submit.disabled) return;
    sending = true;
    update();
    try {
      await deliver(reviewing, decision);
      dialog.close();
      delivered(decision);
    } catch (error) {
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
    const other = decision !== "comment" ? displaced(reviewing, decision) : undefined;
    const [, label] = CHOICES.find(([value]) => value === decision) ?? CHOICES[0];
    const blocked = obstacle(reviewing, decision);
    submit.textContent = other ? `${other.verb} and ${label.toLowerCase()}` : label;
    submit.className = `button primary ${DECISIONS[decision].tone}`;
    submit.disabled = sending || blocked !== "";
    fill(hint, blocked || [h("kbd", "", SEND_KEYS), " sends"]);
    const unfixed = decision === "approved" && draft.writtenNotes().some(({ severity }) => severity === "error");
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
  const notes = draft
    .writtenNotes()
    .map((note) =>
      h(
        "li",
        "row",
        severityBadge(note.severity),
        h("span", "path", placeOf(note)),
        h("span", "excerpt grow", prose(note.message)),
      ),
    );
  const summary = textArea(
    { "aria-label": "Summary", placeholder: "Summary, in Markdown", autofocus: true },
    draft.text("summary"),
    (text) => draft.setText("summary", text),
  );
  const body = h(
    "div",
    "body",
    summary,
    notes.length > 0 && h("ul", { class: "pending", "aria-label": "Comments to send" }, notes),
    counterPatchField(reviewing),
    h("div", { class: "choices", role: "radiogroup", "aria-label": "Verdict" }, choices),
    warning,
    problem,
  );
  const dialog = openDialog(
    `Your review of ${versionOf(reviewing.seen)}`,
    "verdict",
    body,
    h("footer", "", hint, submit),
  );
  const closed = new AbortController();
  dialog.addEventListener("close", () => closed.abort());
  dialog.addEventListener("keydown", (event) => isSend(event) && send());
  for (const source of [reviewing, draft]) source.addEventListener("change", update, { signal: closed.signal });
  update();
}

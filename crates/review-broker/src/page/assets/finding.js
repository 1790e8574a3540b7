// The card of a finding that was sent, with the conversation under it.

import { messageOf } from "./api.js";
import { draftBox, mayDiscard, quotation, severityBadge, suggestionPreview } from "./composer.js";
import { badge, button, fill, h, notice, redraw, toast } from "./dom.js";
import { isSend } from "./keys.js";
import { who } from "./labels.js";
import { count, markdown, plain, prose, time } from "./text.js";

/** @import { Child } from "./dom.js" */
/** @import { Reviewing } from "./reviewing.js" */
/** @import { Finding, History } from "./types.js" */

/** @type {Record<Finding["state"], [string, string]>} */
const STATES = {
  open: ["Open", "active"],
  fixed: ["Fixed", "good"],
  dismissed: ["Dismissed", "neutral"],
  withdrawn: ["Withdrawn", "neutral"],
};

/**
 * A finding's state, its votes and its check. Only a model's finding is voted on, or checked.
 * @param {Finding} finding
 */
export function standingBadges({ state, raised_by, check, origin }) {
  const isFromModel = origin === "peer" || origin === "mcp";
  const blocks = check?.result === "confirmed" && check.blocks;
  return [
    badge(...STATES[state]),
    (isFromModel || raised_by.length > 1) && badge(count(raised_by.length, "vote"), "outline"),
    check ? badge(check.result, blocks ? "bad" : "outline") : isFromModel && badge("not checked", "outline"),
  ];
}

/** @param {Finding} finding */
function fate({ state, dismissal, closed_in_round: round }) {
  if (dismissal?.repeats) return `Suppressed, because ${plain(dismissal.by)} dismissed #${dismissal.repeats}`;
  const isByPerson = dismissal?.origin === "page" || dismissal?.origin === "terminal";
  if (dismissal) return `Dismissed by ${plain(dismissal.by)}${isByPerson ? "" : ", from a script or an agent"}`;
  return `${state === "fixed" ? "Fixed" : "Withdrawn by its reviewer"}${round ? ` in round ${round}` : ""}`;
}

/**
 * @param {History} history
 * @param {Finding} finding
 */
function body(history, finding) {
  const { check, dismissal, suggestion, state } = finding;
  // A model may quote more or less than the lines that its suggestion replaces.
  const replaced = finding.origin === "page" ? finding.quote : undefined;
  return [
    quotation(finding),
    markdown(history.markdown[`finding:${finding.id}`] ?? []),
    ...finding.other_wordings.map((wording) => h("div", "text muted", "Also put as: ", ...prose(wording))),
    suggestion !== undefined && suggestionPreview(replaced ?? "", suggestion),
    check && h("footer", "", `Checked by ${plain(check.checker)}`, check.evidence && [": ", ...prose(check.evidence)]),
    state !== "open" && h("footer", "", fate(finding), dismissal?.reason && [": ", ...prose(dismissal.reason)]),
  ];
}

/**
 * How the latest question stands, if it has no answer.
 * @param {Reviewing} reviewing
 * @param {Finding} finding
 */
function questionStatus({ history: { events }, session }, { id, author }) {
  const last = events.findLast((event) => event.metadata?.finding_id === id && /question/.test(event.event_type));
  if (last?.event_type === "finding_questioned") {
    const mayBeLost = Date.parse(last.created_at) < Date.parse(session.started_at);
    const outlook = mayBeLost
      ? ", before gdd was restarted. Ask again if no answer comes."
      : ", and has not answered yet.";
    return h("p", "muted", `${plain(author)} was asked `, time(last.created_at), outlook);
  }
  const failure = last?.metadata?.failure;
  return failure && notice("warning", "warning", [`${plain(author)} gave no answer: `, ...prose(failure)]);
}

export class FindingCard {
  #header = h("header");
  #body = h("div", "finding-body");
  #replies = h("div", { class: "replies", role: "log", "aria-label": "Replies" });
  #status = h("div", { class: "asking", role: "status" });
  #footer = h("div", "composer");
  /** @type {{ field: string, box: ReturnType<typeof draftBox> } | undefined} */
  #writing;
  #isSending = false;
  #finding;

  /**
   * @param {Reviewing} reviewing
   * @param {Finding} finding
   */
  constructor(reviewing, finding) {
    this.reviewing = reviewing;
    this.#finding = finding;
    /** Where the finding's line is quoted, if the card does not sit under it. */
    this.line = h("div");
    const attributes = { class: "note card", tabindex: -1, "aria-label": `Finding ${finding.id}` };
    const parts = [this.#header, this.line, this.#body, this.#replies, this.#status, this.#footer];
    this.element = h("article", attributes, parts);
  }

  /**
   * @param {Finding} finding
   * @param {(() => Child) | undefined} place Draws what says where it is, if its position does not.
   */
  update(finding, place) {
    const { history, draft, seen, closed, session } = this.reviewing;
    const hadFocus = this.element.contains(document.activeElement);
    this.#finding = finding;
    this.element.classList.toggle("closed", finding.state !== "open");
    redraw(this.#header, [finding, Boolean(place), seen.round, closed], () => this.#heading(finding, place));
    redraw(this.#body, finding, () => body(history, finding));
    for (const message of history.messages
      .filter((said) => said.finding_id === finding.id)
      .slice(this.#replies.childElementCount)) {
      const byline = h("div", "row wraps", who(message.author ?? "", message.origin), time(message.created_at));
      this.#replies.append(h("div", "reply", byline, markdown(history.markdown[`message:${message.id}`] ?? [])));
    }
    redraw(
      this.#status,
      [history.events.findLastIndex((event) => event.metadata?.finding_id === finding.id), session.started_at],
      () => questionStatus(this.reviewing, finding),
    );

    if (!this.#writing && draft.text(`reply:${finding.id}`)) this.#openReply();
    if (!this.#writing && draft.text(`dismiss:${finding.id}`)) this.#openDismissal();
    const box = this.#writing?.box;
    // Text that goes without this card's doing was sent or discarded elsewhere.
    if (this.#writing && box?.element.value && !draft.text(this.#writing.field)) this.#close();
    else box?.update();
    if (hadFocus && !this.element.contains(document.activeElement)) this.element.focus({ preventScroll: true });
  }

  /**
   * @param {Finding} finding
   * @param {(() => Child) | undefined} place
   */
  #heading(finding, place) {
    const { reviewing } = this;
    const undo = () =>
      reviewing.move("dismiss", { finding: finding.id, undo: true }).catch((error) => toast(messageOf(error)));
    const actions = h(
      "span",
      "row end finish",
      !reviewing.closed && button("Reply", () => this.#openReply().focus(), "quiet small"),
      finding.state === "open" && button("Dismiss", () => this.#openDismissal().focus(), "quiet small needs-server"),
      finding.dismissal && button("Undo", undo, "quiet small needs-server"),
    );
    return [
      severityBadge(finding.severity),
      h("span", "muted", `#${finding.id}`),
      who(finding.raised_by.join(", "), finding.origin),
      standingBadges(finding),
      place?.(),
      Boolean(finding.end_line) && badge(`lines ${finding.line} to ${finding.end_line}`),
      finding.round !== reviewing.seen.round && badge(`round ${finding.round}`),
      !finding.verified &&
        finding.path !== null &&
        badge("not in this change", "neutral", "The change has no such file or line"),
      time(finding.created_at),
      actions,
    ].flat();
  }

  #openReply() {
    const { reviewing } = this;
    const { id, author } = this.#finding;
    /** @type {[string, () => Promise<void>][]} */
    const moves = [["Send reply", () => reviewing.reply(id, false)]];
    // A question costs a call, so it is never what the keys send.
    if (reviewing.history.askable.includes(id))
      moves.unshift([`Ask ${plain(author)}`, () => reviewing.reply(id, true)]);
    return this.#open(`reply:${id}`, `Reply to finding ${id}`, moves);
  }

  #openDismissal() {
    const { reviewing } = this;
    const { id } = this.#finding;
    const field = `dismiss:${id}`;
    const dismiss = async () => {
      await reviewing.move("dismiss", { finding: id, reason: reviewing.draft.text(field) });
      reviewing.draft.setText(field, "");
    };
    return this.#open(field, "Why it does not apply (optional)", [["Dismiss finding", dismiss]]);
  }

  /**
   * @param {string} field
   * @param {string} label
   * @param {[string, () => Promise<void>][]} moves The last is the usual one.
   */
  #open(field, label, moves) {
    const { draft } = this.reviewing;
    const buttons = moves.map(([name, move], index) =>
      button(name, () => this.#send(move), `needs-server ${index === moves.length - 1 ? "primary" : ""}`),
    );
    const onkeydown = (/** @type {Event} */ event) => isSend(event) && buttons.at(-1)?.click();
    const box = draftBox(draft, field, { "aria-label": label, placeholder: label, onkeydown });
    const cancel = () => {
      if (!mayDiscard(draft.text(field))) return;
      draft.setText(field, "");
      this.#close();
    };
    this.#writing = { field, box };
    fill(this.#footer, box.element, h("div", "row wraps end", button("Cancel", cancel), buttons));
    return box.element;
  }

  /** @param {() => Promise<void>} move */
  async #send(move) {
    if (this.#isSending) return;
    this.#isSending = true;
    try {
      await move();
      if (this.#writing && !this.reviewing.draft.text(this.#writing.field)) this.#close();
    } catch (error) {
      toast(messageOf(error));
    }
    this.#isSending = false;
  }

  #close() {
    if (this.#footer.contains(document.activeElement)) this.element.focus({ preventScroll: true });
    this.#writing = undefined;
    fill(this.#footer);
  }
}

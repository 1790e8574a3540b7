// The boxes in which a person writes, and the card of a comment that is still a draft.

import { badge, button, h, redraw, segments, textArea } from "./dom.js";
import { hasSuggestion, isWritten, suggestedText } from "./draft.js";
import { isSend } from "./keys.js";
import { placeOf, SEVERITIES } from "./labels.js";
import { code, prose } from "./text.js";

/** @import { Attributes } from "./dom.js" */
/** @import { Draft, Note } from "./draft.js" */
/** @import { Severity } from "./types.js" */

/** @param {Severity} severity */
export function severityBadge(severity) {
  return badge(SEVERITIES[severity].label, SEVERITIES[severity].tone);
}

/**
 * Whether a text may be thrown away. Only one that would take a while to write again is asked about.
 * @param {string} text
 */
export function mayDiscard(text) {
  return text.length < 40 || confirm("Discard what you have written?");
}

/**
 * @param {HTMLTextAreaElement} box
 * @param {string} text
 */
function show(box, text) {
  // Setting it moves the caret.
  if (box.value !== text) box.value = text;
}

/**
 * A text box for one field of the draft.
 * @param {Draft} draft
 * @param {string} field
 * @param {Attributes} attributes
 */
export function draftBox(draft, field, attributes) {
  const element = textArea(attributes, draft.text(field), (text) => draft.setText(field, text));
  return { element, update: () => show(element, draft.text(field)) };
}

/**
 * A few lines of a diff.
 * @param {string[]} lines Each with its sign.
 * @param {string} caption
 */
export function preview(lines, caption) {
  const row = (/** @type {string} */ line) =>
    h(line[0] === "+" ? "ins" : line[0] === "-" ? "del" : "span", "", code(line.slice(1).replace(/\r?\n$/, "")));
  return h("figure", "preview", h("figcaption", "", caption), lines.map(row));
}

/**
 * @param {string} replaced
 * @param {string} suggestion
 */
export function suggestionPreview(replaced, suggestion) {
  /** @type {(sign: string, text: string) => string[]} */
  const signed = (sign, text) => (text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : []).map((line) => sign + line);
  const caption = suggestion ? "Suggested change" : "Suggested change: delete these lines";
  return preview([...signed("-", replaced), ...signed("+", suggestion)], caption);
}

/**
 * The words of a plan that a comment is about.
 * @param {{ path: string | null, quote?: string }} comment
 */
export function quotation({ path, quote }) {
  return path === null && quote ? h("blockquote", "quotation", prose(quote)) : undefined;
}

/** @param {Note} note */
function labelOf(note) {
  const place = note.path === null ? placeOf(note).replace(/^(The )?/, "the ") : placeOf(note);
  return `Comment on ${note.path === null ? place.toLowerCase() : place}`;
}

/** A comment that is being written, or waits to be sent. */
export class NoteCard {
  element = h("article", { class: "note card draft", tabindex: -1 });
  #quote = h("div");
  #preview = h("div");
  #message;
  #suggestion;
  #suggest;
  #severity;
  #editor;
  #rest = "";

  /**
   * @param {Draft} draft
   * @param {string} id
   */
  constructor(draft, id) {
    this.draft = draft;
    this.id = id;
    /** @param {Event} event */
    const onkeydown = (event) => {
      if (!isSend(event) && !(event instanceof KeyboardEvent && event.key === "Escape" && !event.isComposing)) return;
      event.preventDefault();
      this.#finish();
    };
    this.#message = textArea({}, "", (message) => draft.updateNote(id, { message }));
    this.#suggestion = textArea(
      { class: "editor", wrap: "off", spellcheck: "false", "aria-label": "Suggested text" },
      "",
      (suggestion) => draft.updateNote(id, { suggestion }),
    );
    this.#suggest = button("", () => this.#toggleSuggestion(), "quiet");
    const levels = /** @type {[Severity, string][]} */ (
      Object.entries(SEVERITIES).map(([value, level]) => [value, level.label])
    );
    this.#severity = segments("Severity", levels, "warning", (severity) => draft.updateNote(id, { severity }));
    const actions = h(
      "div",
      "row wraps",
      this.#severity,
      this.#suggest,
      h(
        "div",
        "row end finish",
        button("Discard", () => this.#discard()),
        button("Add to review", () => this.#finish(), "primary"),
      ),
    );
    const parts = [this.#quote, this.#message, this.#suggestion, this.#preview, actions];
    this.#editor = h("div", { class: "composer", onkeydown }, parts);
  }

  focus() {
    this.#message.focus();
  }

  /**
   * @param {Note} note
   * @param {{ showsPlace: boolean, maySuggest: boolean }} options
   */
  update(note, { showsPlace, maySuggest }) {
    if (!note.editing) return redraw(this.element, [note, showsPlace], () => this.#summary(note, showsPlace));
    redraw(this.element, "editing", () => this.#editor);
    show(this.#message, note.message);
    // A keystroke in the message changes nothing else.
    const rest = JSON.stringify([{ ...note, message: "" }, maySuggest]);
    if (rest === this.#rest) return;
    this.#rest = rest;
    this.#message.ariaLabel = this.#message.placeholder = labelOf(note);
    redraw(this.#quote, [note.path, note.quote], () => quotation(note));

    const { suggestion, quote } = note;
    const isSuggesting = typeof suggestion === "string";
    show(this.#suggestion, suggestion ?? "");
    this.#suggestion.hidden = !isSuggesting;
    this.#suggest.hidden = !maySuggest && !isSuggesting;
    redraw(this.#suggest, isSuggesting, () => (isSuggesting ? "Remove the suggestion" : "Suggest a change"));
    redraw(
      this.#preview,
      [quote, suggestion],
      () => hasSuggestion(note) && suggestionPreview(quote, suggestedText(note)),
    );
    for (const choice of this.#severity.children) {
      choice.ariaPressed = String(choice.textContent === SEVERITIES[note.severity].label);
    }
  }

  /**
   * @param {Note} note
   * @param {boolean} showsPlace
   */
  #summary(note, showsPlace) {
    const edit = () => {
      this.draft.updateNote(this.id, { editing: true });
      this.focus();
    };
    const header = h(
      "header",
      "",
      severityBadge(note.severity),
      badge("Draft", "outline", "It is sent with your review"),
      (showsPlace || Boolean(note.path && note.end_line)) && h("span", "path", placeOf(note)),
      h("span", "grow"),
      button("Edit", edit, "quiet small"),
      button("Discard", () => this.#discard(), "quiet small"),
    );
    return [
      header,
      quotation(note),
      note.message && h("div", "text", prose(note.message)),
      hasSuggestion(note) && suggestionPreview(note.quote, suggestedText(note)),
    ];
  }

  #toggleSuggestion() {
    const note = this.draft.note(this.id);
    if (!note || (hasSuggestion(note) && !mayDiscard(note.suggestion ?? ""))) return;
    const starts = typeof note.suggestion !== "string";
    this.draft.updateNote(this.id, { suggestion: starts ? note.quote : null });
    (starts ? this.#suggestion : this.#message).focus();
  }

  #finish() {
    const note = this.draft.note(this.id);
    if (note && isWritten(note)) this.draft.updateNote(this.id, { editing: false });
    else this.draft.removeNote(this.id);
  }

  #discard() {
    const note = this.draft.note(this.id);
    const text = note ? note.message + (hasSuggestion(note) ? note.suggestion : "") : "";
    if (mayDiscard(text)) this.draft.removeNote(this.id);
  }
}

// What a person has written about one review and not yet sent.
//
// Every part has a key of its own and is saved as it is typed, so a reload loses nothing and two tabs do not undo each other.

import { keysUnder, load, save } from "./storage.js";

/** @import { Place, Severity } from "./types.js" */

/**
 * @typedef {object} NoteFacts
 * @property {string} id
 * @property {number} proposal The proposal whose lines it counts in.
 * @property {string} quote The text of its line, by which it finds its place in a later round.
 * @property {Severity} severity
 * @property {string} message
 * @property {boolean} editing
 *
 * @typedef {Place & NoteFacts} Note
 * @typedef {{ path: string, text: string, proposal: number }} Edit A file as the counter-patch would leave it.
 */

export class Draft extends EventTarget {
  #prefix;

  /** @param {string} reviewId */
  constructor(reviewId) {
    super();
    this.#prefix = `draft:${reviewId}:`;
  }

  /**
   * @param {string} key
   * @param {unknown} value
   */
  #save(key, value) {
    save(this.#prefix + key, value);
    this.dispatchEvent(new Event("change"));
  }

  /**
   * @template Value
   * @param {string} kind
   * @returns {Value[]}
   */
  #all(kind) {
    return keysUnder(`${this.#prefix}${kind}:`).flatMap((key) => load(key, []));
  }

  /** @param {string} field `summary`, `reply`, `patch`, or the name of another text box. */
  text(field) {
    return load(this.#prefix + field, "");
  }

  /**
   * @param {string} field
   * @param {string} text
   */
  setText(field, text) {
    this.#save(field, text);
  }

  /**
   * Empties a field that was sent, unless more has been typed since.
   * @param {string} field
   * @param {string} sent
   */
  clearText(field, sent) {
    if (this.text(field) === sent) this.setText(field, "");
  }

  /** @returns {Note[]} Oldest first, empty ones too. */
  notes() {
    return this.#all("note");
  }

  writtenNotes() {
    return this.notes().filter((note) => note.message.trim());
  }

  /**
   * @param {Place} place
   * @param {string} quote
   * @param {number} proposal
   */
  addNote(place, quote, proposal) {
    const id = `${Date.now()}-${Math.random().toString(36).slice(2)}`;
    this.saveNote({ ...place, id, proposal, quote, severity: "warning", message: "", editing: true });
    return id;
  }

  /** @param {Note} note */
  saveNote(note) {
    this.#save(`note:${note.id}`, note);
  }

  /** @param {Note} note */
  removeNote(note) {
    this.#save(`note:${note.id}`, null);
  }

  /** @returns {Edit[]} */
  edits() {
    return this.#all("edit");
  }

  /** @param {Edit} edit */
  saveEdit(edit) {
    this.#save(`edit:${edit.path}`, edit);
  }

  /** @param {string} path */
  removeEdit(path) {
    this.#save(`edit:${path}`, null);
  }

  /** How many things wait to be sent, apart from the summary. */
  size() {
    return this.writtenNotes().length + Number(this.edits().length > 0 || this.text("patch").trim() !== "");
  }
}

/** The ids of the reviews with something unsent. */
export function reviewsWithDrafts() {
  return new Set(keysUnder("draft:").map((key) => key.split(":")[1]));
}

// What a person has written about one review and not yet sent.
//
// Every part has a key of its own and is saved as it is typed, so a reload loses nothing and two tabs do not undo each other.

import { oneAtATime, post } from "./api.js";
import { MARK, sendDrafts, sync } from "./draft-sync.js";
import { keysUnder, load, save } from "./storage.js";

/** @import { Drafts } from "./draft-sync.js" */
/** @import { Place, Severity } from "./types.js" */

/**
 * @typedef {object} NoteFacts
 * @property {string} id
 * @property {number} proposal The proposal whose lines it counts in.
 * @property {string} quote The text of its lines, or the part of them that was selected.
 * @property {string | null} [suggestion] The text that would replace its lines.
 * @property {Severity} severity
 * @property {string} message
 * @property {boolean} editing
 *
 * @typedef {Place & NoteFacts} Note
 * @typedef {{ path: string, text: string, proposal: number }} Edit A file as the counter-patch would leave it.
 */

/** While someone types, the broker hears of it this often. */
const SYNC_MS = 300;

/** @param {Note} note */
export function hasSuggestion({ suggestion, quote }) {
  return typeof suggestion === "string" && suggestion !== quote;
}

/**
 * A note's suggestion as a finding gives it. There a final line end only ends a line, so a last blank line needs its own.
 * @param {Note} note
 */
export function suggestedText({ suggestion }) {
  return suggestion?.endsWith("\n") ? `${suggestion}\n` : (suggestion ?? "");
}

/** @param {Note} note */
export function isWritten(note) {
  return note.message.trim() !== "" || hasSuggestion(note);
}

/** Fires `change` when a part has changed, whether here, in another tab or in another browser. */
export class Draft extends EventTarget {
  #id;
  #prefix;
  /** @type {Drafts} */
  #stored = {};
  /** Whether the broker could not be given the latest text. */
  isOnlyHere = false;

  /** @param {string} reviewId */
  constructor(reviewId) {
    super();
    this.#id = reviewId;
    this.#prefix = `draft:${reviewId}:`;
  }

  /** Trades changes with the broker. It never fails, because the browser's copy is safe meanwhile. */
  async sync() {
    const stored = await sync(this.#id).catch(() => undefined);
    this.#stored = stored ?? this.#stored;
    this.isOnlyHere = !stored && keysUnder(this.#prefix).length > 0;
    this.dispatchEvent(new Event("change"));
  }

  #syncSoon = oneAtATime(async () => {
    await this.sync();
    await new Promise((resolve) => setTimeout(resolve, SYNC_MS));
  });

  /**
   * @param {string} key
   * @param {unknown} value
   */
  #save(key, value) {
    save(this.#prefix + key, value);
    this.dispatchEvent(new Event("change"));
    this.#syncSoon();
  }

  /**
   * Makes a move that sends these parts, which are then drafts no more.
   * @template Answer
   * @param {string[]} keys
   * @param {(drafts: Drafts) => Promise<Answer>} move
   */
  async send(keys, move) {
    try {
      return await sendDrafts(this.#id, keys, move);
    } finally {
      this.dispatchEvent(new Event("change"));
    }
  }

  /** @param {number} proposal */
  hasRead(proposal) {
    return `${MARK}read:${proposal}` in this.#stored;
  }

  /** @param {number} proposal */
  markRead(proposal) {
    const mark = { key: `${MARK}read:${proposal}`, new: "true" };
    // Without the mark, the next round only opens on all of it.
    if (!this.hasRead(proposal)) post(`reviews/${this.#id}/drafts`, [mark]).catch(() => {});
    this.#stored[mark.key] = mark.new;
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

  /** @returns {Note[]} Oldest first, empty ones too. */
  notes() {
    return this.#all("note");
  }

  writtenNotes() {
    return this.notes().filter(isWritten);
  }

  /**
   * @param {string} id
   * @returns {Note | undefined}
   */
  note(id) {
    return load(`${this.#prefix}note:${id}`, undefined);
  }

  /**
   * Starts a comment, unless an empty one is open at that place, and returns its id.
   * @param {Place} place
   * @param {string} quote
   * @param {number} proposal
   */
  addNote(place, quote, proposal) {
    const start = (/** @type {Place} */ { path, side, line }) => JSON.stringify([path, side, line]);
    const empty = this.notes().find((note) => !isWritten(note) && start(note) === start(place));
    const id = empty?.id ?? `${Date.now()}-${Math.random().toString(36).slice(2)}`;
    this.saveNote({ ...place, id, proposal, quote, severity: "warning", message: "", editing: true });
    return id;
  }

  /**
   * Changes these fields alone, so that what another tab did to the rest stays.
   * @param {string} id
   * @param {Partial<Note>} change
   */
  updateNote(id, change) {
    const note = this.note(id);
    if (note) this.saveNote({ ...note, ...change });
  }

  /** @param {Note} note */
  saveNote(note) {
    this.#save(`note:${note.id}`, note);
  }

  /** @param {string} id */
  removeNote(id) {
    this.#save(`note:${id}`, null);
  }

  /** @returns {Edit[]} */
  edits() {
    return this.#all("edit");
  }

  /**
   * @param {string} path
   * @returns {Edit | undefined}
   */
  edit(path) {
    return load(`${this.#prefix}edit:${path}`, undefined);
  }

  /** @param {Edit} edit */
  saveEdit(edit) {
    this.#save(`edit:${edit.path}`, edit);
  }

  /** @param {string} path */
  removeEdit(path) {
    this.#save(`edit:${path}`, null);
  }

  /** How many comments and counter-patches there are. */
  size() {
    return this.writtenNotes().length + Number(this.edits().length > 0 || this.text("patch").trim() !== "");
  }
}

// The state that the parts of a review's page share.

import { get, post } from "./api.js";
import { Draft } from "./draft.js";
import { findLine, linesOf } from "./lines.js";

/** @import { FileDiff, History, Place, Proposal, Session } from "./types.js" */

/** Fires `change` when the review, or the proposal on show, has changed. */
export class Reviewing extends EventTarget {
  /** @type {Map<string, Promise<FileDiff[]>>} */
  #loaded = new Map();

  /**
   * @param {Session} session
   * @param {History} history
   */
  constructor(session, history) {
    super();
    this.session = session;
    this.history = history;
    this.draft = new Draft(history.review_id);
    /** The proposal that the person is reading. Only they move it on, and their verdict names it. */
    this.seen = this.latest;
    /** The verdict that this tab delivered last. */
    this.delivered = 0;
  }

  get latest() {
    return this.history.proposals[this.history.proposals.length - 1];
  }

  get stale() {
    return this.seen.id !== this.latest.id;
  }

  get closed() {
    return this.history.status === "closed";
  }

  /** Whether no verdict can be given any more. A closed approval can still be taken back. */
  get final() {
    return this.closed && !this.history.approved;
  }

  get standing() {
    return this.history.verdicts.find(({ id }) => id === this.history.standing_verdict);
  }

  /** @param {History} history */
  update(history) {
    if (history.cursor <= this.history.cursor) return;
    this.history = history;
    this.dispatchEvent(new Event("change"));
  }

  async refresh() {
    /** @type {History | null} */
    const history = await get(`reviews/${this.history.review_id}`, { cursor: this.history.cursor });
    if (history) this.update(history);
  }

  /**
   * Makes a move. Its answer holds the whole review, since the server may stop right after it.
   * @param {string} name
   * @param {object} body
   */
  async move(name, body) {
    this.update(await post(`reviews/${this.history.review_id}/${name}`, body));
  }

  /**
   * Loads files once, for they never change.
   * @param {string} path From the review's own address.
   */
  files(path) {
    /** @type {Promise<FileDiff[]>} */
    const files = this.#loaded.get(path) ?? get(`reviews/${this.history.review_id}/${path}`);
    this.#loaded.set(path, files);
    files.catch(() => this.#loaded.delete(path));
    return files;
  }

  /** @param {Pick<Proposal, "diff">} proposal */
  async filesOf({ diff }) {
    return diff && !diff.pruned_at ? this.files(`diffs/${diff.id}`) : [];
  }

  /**
   * The lines among which a place's number counts.
   * @param {Proposal} proposal
   * @param {Place} place
   */
  async textAt(proposal, { path, side }) {
    if (path === null) return (proposal.description ?? "").split(/\r?\n/);
    const file = (await this.filesOf(proposal)).find((candidate) => candidate.path === path);
    return file ? linesOf(file).texts[side] : [];
  }

  /** Moves draft comments from earlier rounds to the same line in the proposal on show, or else off the line, quoting it. */
  async carryDrafts() {
    const { seen } = this;
    // Nothing slow may come between reading a note and saving it.
    await this.filesOf(seen);
    for (const note of this.draft.notes().filter(({ proposal }) => proposal < seen.id)) {
      const line = note.line && findLine(await this.textAt(seen, note), note.quote, note.line);
      const lost = note.line && !line && note.message.trim() && note.quote.trim();
      const message = lost
        ? `On a line that has since changed:\n\n> ${note.quote.trim()}\n\n${note.message}`
        : note.message;
      this.draft.saveNote({ ...note, line, message, proposal: seen.id });
    }
  }
}

// The state that the parts of a review's page share.

import { get, post } from "./api.js";
import { Draft } from "./draft.js";
import { linesOf } from "./lines.js";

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
    /**
     * The open findings that the person has ticked as fixed, for their next verdict.
     * @type {Set<number>}
     */
    this.ticked = new Set();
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

  /** @param {number} proposal */
  hasJudged(proposal) {
    return this.history.verdicts.some(
      ({ proposal_id, origin }) => proposal_id === proposal && (origin === "page" || origin === "terminal"),
    );
  }

  /** @param {number} proposal */
  hasRead(proposal) {
    return this.draft.hasRead(proposal) || this.hasJudged(proposal);
  }

  /** @param {History} history */
  update(history) {
    if (history.cursor <= this.history.cursor) return;
    this.history = history;
    this.dispatchEvent(new Event("change"));
  }

  async refresh() {
    this.draft.sync();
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
   * Makes a move that sends some drafts.
   * @param {string} name
   * @param {object} body
   * @param {string[]} keys
   */
  async send(name, body, keys) {
    const address = `reviews/${this.history.review_id}/${name}`;
    this.update(await this.draft.send(keys, (drafts) => post(address, { ...body, drafts })));
  }

  /** The findings that have a reply written under them, which goes with the review unless it is sent before. */
  get unsentReplies() {
    return this.history.findings.filter(({ id }) => this.draft.text(`reply:${id}`).trim());
  }

  /** How many things wait to be sent, apart from the summary. */
  get unsent() {
    return this.draft.size() + this.unsentReplies.length + Number(this.draft.text("reply").trim() !== "");
  }

  /**
   * Sends the reply that is written under a finding.
   * @param {number} finding
   * @param {boolean} ask Whether its model is to answer.
   */
  reply(finding, ask) {
    const field = `reply:${finding}`;
    return this.send("reply", { finding, body: this.draft.text(field), ask }, [field]);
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

  /**
   * Whether a proposal can be compared with the one on show.
   * @param {Proposal} earlier
   */
  canCompare(earlier) {
    return [earlier, this.seen].every(({ diff }) => diff?.basis !== "unchecked" && !diff?.pruned_at);
  }
}

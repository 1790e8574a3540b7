// The tab that shows what is proposed: the description, the files, and the notes on their lines.

import { get, messageOf } from "./api.js";
import { canEdit, editFile } from "./counter-patch.js";
import { Cursor } from "./cursor.js";
import { DescriptionView } from "./description.js";
import { Builder } from "./diff.js";
import { blank, button, fill, h, notice, openDialog, redraw, segments, select, textArea } from "./dom.js";
import { FileView } from "./file.js";
import { FileList } from "./file-list.js";
import { placeOf, titleOf, versionOf } from "./labels.js";
import { draftCard, findingCard } from "./notes.js";
import { load, save } from "./storage.js";
import { count, lineCounts, plain, prose } from "./text.js";

/** @import { Shortcut } from "./keys.js" */
/** @import { Reviewing } from "./reviewing.js" */
/** @import { FileDiff, Finding, Place, Proposal, Side, StoredDiff } from "./types.js" */

/**
 * @typedef {object} Subject Something that the tab can show.
 * @property {string} key
 * @property {string} label
 * @property {StoredDiff | null} diff
 * @property {Proposal} [proposal] Absent for a counter-patch.
 * @property {Proposal} [since] The earlier proposal that it is compared with.
 */

const NARROW = matchMedia("(max-width: 800px)");
/** Files are laid out this many at a time, and only while they are in sight. */
const BATCH_FILES = 40;

/**
 * @param {Reviewing} reviewing
 * @returns {Subject[]} The first is the whole of the proposal on show.
 */
function subjects({ history, seen }) {
  const earlier = history.proposals.filter(({ id }) => id < seen.id).reverse();
  const comparable = earlier.filter((since) =>
    [since, seen].every(({ diff }) => diff?.basis !== "unchecked" && !diff?.pruned_at),
  );
  return [
    { key: `proposal:${seen.id}`, label: `All of ${versionOf(seen)}`, diff: seen.diff, proposal: seen },
    ...comparable.map((since) => ({
      key: `since:${since.id}`,
      label: `Since ${versionOf(since)}`,
      diff: seen.diff,
      proposal: seen,
      since,
    })),
    ...earlier.map((proposal) => ({
      key: `proposal:${proposal.id}`,
      label: `Earlier: ${versionOf(proposal)}`,
      diff: proposal.diff,
      proposal,
    })),
    ...history.counter_patches.map(({ id, round, status, diff }) => ({
      key: `patch:${id}`,
      label: `Counter-patch in round ${round} (${status})`,
      diff,
    })),
  ];
}

/**
 * @param {string} reviewId
 * @param {Subject} subject
 */
function caveats(reviewId, { diff }) {
  if (!diff) return [];
  if (diff.pruned_at) {
    const files = diff.files.map(({ path, added, removed }) =>
      h("li", "", plain(path), " ", lineCounts(added, removed)),
    );
    const said = `This diff's contents were pruned on ${diff.pruned_at.slice(0, 10)}. Its verdicts and comments are kept, and git has whatever was committed.`;
    return [notice("active", "info", [said, h("ul", "", files)])];
  }
  // Parts of an unchecked diff may not be readable as files and lines at all.
  const showText = async () => {
    const text = await /** @type {Promise<string>} */ (get(`reviews/${reviewId}/diffs/${diff.id}/text`)).catch(
      messageOf,
    );
    const box = textArea(
      { class: "editor", wrap: "off", readonly: true, "aria-label": "The diff as it was sent" },
      text,
      () => {},
    );
    openDialog("The diff as it was sent", "wide", box);
  };
  const repairs = h(
    "ul",
    "",
    diff.repairs.map((repair) => h("li", "", prose(repair))),
  );
  return [
    diff.basis === "unchecked" &&
      notice(
        "warning",
        "warning",
        "This diff was not checked against the project's files. It may not apply, and an approval of it covers no file at the gate.",
        button("Show its text", showText, "small"),
      ),
    diff.repairs.length > 0 &&
      notice("active", "info", ["The diff was repaired on its way in. What you see is the repaired diff.", repairs]),
  ];
}

export class ChangesTab {
  element = h("div", "changes");
  /** What the tab adds to the bar above it. */
  tools = h("div", "row wraps grow");
  #picker = h("span");
  #layout = h("span", "layout");
  #progress = h("span", "progress muted");
  #builder = new Builder();
  #cursor = new Cursor([]);
  #list = new FileList([], () => {});
  /** @type {Map<string | null, FileView>} */
  #views = new Map();
  /** @type {DescriptionView | undefined} */
  #description;
  /** @type {Map<string, { element: HTMLElement, from: string }>} */
  #cards = new Map();
  /** @type {FileDiff[] | undefined} */
  #files;
  #subject;

  /**
   * @param {Reviewing} reviewing
   * @param {AbortSignal} left
   */
  constructor(reviewing, left) {
    this.reviewing = reviewing;
    this.#subject = subjects(reviewing)[0];
    this.tools.append(this.#picker, h("span", "grow"), this.#progress, this.#layout);
    reviewing.addEventListener("change", () => this.#update());
    reviewing.draft.addEventListener("change", () => this.#placeNotes());
    addEventListener("scroll", () => this.#list.markCurrent(this.#cursor.file), { signal: left, passive: true });
    NARROW.addEventListener("change", () => this.#redraw(), { signal: left });
    left.addEventListener("abort", () => this.#builder.stop());
  }

  /** @returns {Shortcut[]} */
  shortcuts() {
    return [
      {
        keys: ["j", "k"],
        does: "Next or previous line",
        run: (key) => this.#cursor.stepLine(key === "j" ? 1 : -1, false),
      },
      {
        keys: ["n", "p"],
        does: "Next or previous change",
        run: (key) => this.#cursor.stepLine(key === "n" ? 1 : -1, true),
      },
      { keys: ["]", "["], does: "Next or previous file", run: (key) => this.#cursor.stepFile(key === "]" ? 1 : -1) },
      { keys: ["c"], does: "Comment on the line", run: () => this.#cursor.comment() },
      { keys: ["v"], does: "Mark the file as viewed", run: () => this.#cursor.file?.toggleViewed() },
      { keys: ["x"], does: "Show the whole file", run: () => this.#cursor.file?.table.unfoldAll() },
      { keys: ["s"], does: "Unified or side by side", run: () => this.#setSplit(!load("split", false)) },
      { keys: ["/"], does: "Filter the files", run: () => this.#list.element.querySelector("input")?.focus() },
    ];
  }

  /** @param {string} [key] By default, or if there is no such subject, the whole of the proposal on show. */
  async show(key) {
    const { reviewing } = this;
    const all = subjects(reviewing);
    const subject = all.find((candidate) => candidate.key === key) ?? all[0];
    this.#subject = subject;
    this.#files = undefined;
    this.#drawPicker();
    fill(this.element, h("div", "blank loading", "Loading the change…"));
    try {
      const comparison = subject.since && `compare/${subject.since.id}/${reviewing.seen.id}`;
      const [files] = await Promise.all([
        comparison ? reviewing.files(comparison) : reviewing.filesOf(subject),
        reviewing.carryDrafts(),
      ]);
      if (this.#subject !== subject) return;
      this.#files = files;
      this.#draw(files);
    } catch (error) {
      if (this.#subject !== subject) return;
      fill(
        this.element,
        blank(
          "The change could not be loaded",
          h("p", "", messageOf(error)),
          button("Try again", () => this.show(key)),
        ),
      );
    }
  }

  /**
   * Scrolls to a finding, in the round in which it was made.
   * @param {Finding} finding
   */
  async goTo(finding) {
    if (!this.#cards.has(`finding:${finding.id}`)) await this.show(`proposal:${finding.proposal_id}`);
    this.#views.get(finding.path)?.setOpen(true);
    this.#cards.get(`finding:${finding.id}`)?.element.scrollIntoView({ block: "center" });
  }

  /** @param {boolean} split */
  #setSplit(split) {
    save("split", split);
    this.#redraw();
  }

  #redraw() {
    if (!this.#files) return;
    const reading = scrollY > this.element.offsetTop ? this.#cursor.file?.file.path : undefined;
    this.#draw(this.#files);
    if (reading !== undefined) this.#views.get(reading)?.element.scrollIntoView();
  }

  #drawPicker() {
    /** @type {[string, string][]} */
    const options = subjects(this.reviewing).map(({ key, label }) => [key, label]);
    const { key } = this.#subject;
    redraw(
      this.#picker,
      [options, key],
      () => options.length > 1 && select("Version", options, key, (chosen) => this.show(chosen)),
    );
  }

  /** @param {FileDiff[]} files */
  #draw(files) {
    const { reviewing } = this;
    const { proposal, since } = this.#subject;
    const current = proposal?.id === reviewing.seen.id && !reviewing.final;
    const split = load("split", false);
    const viewedKey = `viewed:${reviewing.history.review_id}`;
    /** @type {() => string[]} */
    const viewedFiles = () => load(viewedKey, []);
    const viewed = new Set(viewedFiles());
    /** @type {(place: Place, quote: string) => void} */
    const comment = (place, quote) => {
      this.#views.get(place.path)?.setOpen(true);
      const id = reviewing.draft.addNote(place, quote, reviewing.seen.id);
      this.#cards.get(`draft:${id}`)?.element.querySelector("textarea")?.focus();
    };

    this.#builder.stop();
    this.#builder = new Builder();
    const views = files.map((file, index) => {
      /** @type {Side[]} */
      const sides = !current || file.dropped ? [] : since ? ["new"] : ["old", "new"];
      return new FileView(file, this.#builder, {
        split: split && !NARROW.matches,
        sides,
        comment,
        pictures: since
          ? null
          : `/dashboard/api/reviews/${reviewing.history.review_id}/diffs/${this.#subject.diff?.id}/pictures/${index}`,
        edit: sides.length && canEdit(file) ? () => editFile(reviewing, file) : null,
        viewed: viewed.has(file.fingerprint),
        setViewed: (on) => {
          const others = viewedFiles().filter((fingerprint) => fingerprint !== file.fingerprint);
          save(viewedKey, on ? [...others, file.fingerprint] : others);
          this.#placeNotes();
        },
      });
    });
    this.#views = new Map(views.map((view) => [view.file.path, view]));
    this.#cursor = new Cursor(views);
    this.#list = new FileList(views, (view) => {
      view.setOpen(true);
      this.#cursor.moveTo(view);
    });
    const nodes = reviewing.history.markdown[`proposal:${proposal?.id}`] ?? [];
    this.#description = proposal && new DescriptionView(proposal, nodes, titleOf(proposal), current ? comment : null);
    if (since && this.#description) this.#description.card.hidden = true;

    const nothing = since
      ? `Nothing has changed since ${versionOf(since)}`
      : !proposal?.description && !this.#subject.diff?.pruned_at && "This proposal has no diff and no description";
    const batches = Map.groupBy(
      views.map((view) => view.element),
      (_, index) => Math.floor(index / BATCH_FILES),
    );
    const content = [...batches.values()].map((batch) => h("div", batches.size > 1 ? "files batch" : "files", batch));
    const elsewhere =
      proposal?.id !== reviewing.seen.id &&
      notice(
        "warning",
        "info",
        `This is ${proposal ? versionOf(proposal) : "a counter-patch"}, which is not under review. A verdict is about ${versionOf(reviewing.seen)}.`,
        button("Show that", () => this.show(), "small"),
      );
    const main = h(
      "div",
      "reading",
      elsewhere,
      caveats(reviewing.history.review_id, this.#subject),
      this.#description?.element,
      content,
      !files.length && nothing && blank(nothing),
    );
    fill(this.element, files.length > 1 && this.#list.element, main);
    this.element.classList.toggle("plan", !files.length);
    const layouts = segments(
      "Layout",
      [
        ["unified", "Unified"],
        ["split", "Side by side"],
      ],
      split ? "split" : "unified",
      (layout) => this.#setSplit(layout === "split"),
    );
    fill(this.#layout, files.length > 0 && layouts);
    this.#update();
    this.#list.markCurrent(views[0]);
  }

  #update() {
    this.#drawPicker();
    const { history, latest } = this.reviewing;
    const skipped = this.#subject.proposal?.id === latest.id ? history.skipped : [];
    const reasons = new Map(skipped.map(({ path, reason }) => [path, reason]));
    for (const [path, view] of this.#views) view.setSkipped(reasons.get(path ?? ""));
    this.#placeNotes();
  }

  /** Brings the cards on the lines up to date, leaving alone those that have not changed and the one being typed in. */
  #placeNotes() {
    if (!this.#files) return;
    const { reviewing } = this;
    const { proposal, since } = this.#subject;
    const focused = document.activeElement;
    const unwanted = new Set(this.#cards.keys());
    /** @type {(string | null)[]} */
    const paths = [];
    /** @type {(key: string, place: Place, data: unknown, draw: (astray: boolean) => HTMLElement) => void} */
    const put = (key, place, data, draw) => {
      const slot = (this.#views.get(place.path) ?? this.#description)?.slot(place);
      if (!slot) return;
      unwanted.delete(key);
      paths.push(place.path);
      const from = JSON.stringify(data);
      const known = this.#cards.get(key);
      if (known?.from === from && known.element.parentNode === slot) return;
      const element = draw(slot.matches(".file-notes"));
      this.#cards.set(key, { element, from });
      const hadFocus = known?.element.contains(focused);
      if (known?.element.parentNode === slot) known.element.replaceWith(element);
      else {
        known?.element.remove();
        slot.append(element);
      }
      if (hadFocus) this.#focus(element);
    };
    // In a comparison, the old side is the earlier round's new side, and neither round's own old side is on show.
    /** @type {(place: Place) => Place} */
    const onShow = (place) => (since && place.side === "old" ? { ...place, line: null } : place);

    for (const finding of reviewing.history.findings) {
      const places = [finding, ...(finding.earlier ?? [])];
      const here = places.find(({ proposal_id }) => proposal_id === proposal?.id);
      const then = places.find(({ proposal_id }) => proposal_id === since?.id);
      const place = here ? onShow(here) : then && { ...onShow(then), side: /** @type {Side} */ ("old") };
      if (!place) continue;
      put(`finding:${finding.id}`, place, finding, (astray) =>
        findingCard(reviewing, finding, astray && h("span", "path", placeOf(here ?? then ?? finding))),
      );
    }
    for (const note of reviewing.draft.notes().filter((candidate) => candidate.proposal === proposal?.id)) {
      const key = `draft:${note.id}`;
      const box = this.#cards.get(key)?.element.querySelector("textarea");
      if (box && box.value !== note.message) this.#cards.set(key, { element: box.closest("article") ?? box, from: "" });
      put(key, onShow(note), note.editing || note, (astray) => draftCard(reviewing.draft, note, astray));
    }
    for (const key of unwanted) {
      const element = this.#cards.get(key)?.element;
      if (element?.contains(focused)) this.#cursor.refocus();
      element?.remove();
      this.#cards.delete(key);
    }

    this.#list.update(paths);
    const views = [...this.#views.values()];
    const sum = (/** @type {"added" | "removed"} */ field) => views.reduce((total, { file }) => total + file[field], 0);
    const viewed = views.filter((view) => view.viewed).length;
    const files = count(views.length, "file");
    const text = viewed ? `${viewed} of ${files} viewed` : files;
    redraw(
      this.#progress,
      [this.#subject.key, text],
      () => views.length > 0 && [text, lineCounts(sum("added"), sum("removed"))],
    );
  }

  /** @param {HTMLElement} card */
  #focus(card) {
    const box = card.querySelector("textarea");
    if (box) box.focus();
    else this.#cursor.refocus();
  }
}

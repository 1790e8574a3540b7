// The tab that shows what is proposed: the description, the files, and the notes on their lines.

import { messageOf, oneAtATime } from "./api.js";
import { carryDrafts } from "./carry.js";
import { NoteCard } from "./composer.js";
import { canEdit, EditCard, editFile } from "./counter-patch.js";
import { Cursor } from "./cursor.js";
import { DescriptionView } from "./description.js";
import { Builder } from "./diff.js";
import { blank, button, fill, h, redraw, segments, select } from "./dom.js";
import { hasSuggestion } from "./draft.js";
import { FileView } from "./file.js";
import { FileList } from "./file-list.js";
import { FindingCard } from "./finding.js";
import { FindingList } from "./finding-list.js";
import { placeOf, titleOf, versionOf } from "./labels.js";
import { lineAfter } from "./lines.js";
import { load, save } from "./storage.js";
import { count, lineCounts } from "./text.js";
import { ALL, caveats, firstKey, scopeNotice, subjects } from "./versions.js";

/** @import { Shortcut } from "./keys.js" */
/** @import { Reviewing } from "./reviewing.js" */
/** @import { FileDiff, Finding, Place, Side } from "./types.js" */

/** @typedef {FindingCard | NoteCard | EditCard} Card */

const NARROW = matchMedia("(max-width: 800px)");
/** Files are laid out this many at a time, and only while they are in sight. */
const BATCH_FILES = 40;

export class ChangesTab {
  element = h("div", "changes");
  /** What the tab adds to the bar above it. */
  tools = h("div", "row wraps grow");
  #picker = h("span");
  #layout = h("span", "layout");
  #progress = h("span", "progress muted");
  #builder = new Builder();
  #cursor;
  #findings = new FindingList((finding) => this.goTo(finding));
  #list = new FileList([], () => {});
  /** @type {Map<string | null, FileView>} */
  #views = new Map();
  /** @type {DescriptionView | undefined} */
  #description;
  /** @type {Map<string, Card>} */
  #cards = new Map();
  /** The comment that was started last, which Shift and a click stretch. */
  #started = "";
  /** What the files and their list were last marked for. */
  #marked = "";
  /** @type {FileDiff[] | undefined} */
  #files;
  #subject;
  /** A round counts as read once its end has been in sight. */
  #ends = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && this.#markRead());

  /**
   * @param {Reviewing} reviewing
   * @param {AbortSignal} left
   */
  constructor(reviewing, left) {
    this.reviewing = reviewing;
    this.#subject = subjects(reviewing)[0];
    this.#cursor = new Cursor(left);
    this.tools.append(this.#picker, h("span", "grow"), this.#progress, this.#layout);
    reviewing.addEventListener("change", () => this.#update());
    reviewing.draft.addEventListener("change", () => {
      this.#placeNotes();
      this.#carry();
    });
    for (const name of ["scroll", "focusin"]) {
      addEventListener(name, () => this.#list.markCurrent(this.#file), { signal: left, passive: true });
    }
    document.addEventListener("selectionchange", () => this.#description?.followSelection(), { signal: left });
    NARROW.addEventListener("change", () => this.#redraw(), { signal: left });
    left.addEventListener("abort", () => {
      this.#builder.stop();
      this.#ends.disconnect();
    });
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
      { keys: ["J", "K"], does: "Select more lines", run: (key) => this.#cursor.extend(key === "J" ? 1 : -1) },
      { keys: ["]", "["], does: "Next or previous file", run: (key) => this.#cursor.stepFile(key === "]" ? 1 : -1) },
      {
        keys: ["f", "F"],
        does: "Next or previous finding, open ones first",
        run: (key) => this.#findings.step(key === "f" ? 1 : -1),
      },
      {
        keys: ["c"],
        does: "Comment on the line or the selection",
        run: () => this.#description?.commentOnSelection() || this.#cursor.comment(),
      },
      { keys: ["v"], does: "Mark the file as viewed", run: () => this.#toggleViewed() },
      { keys: ["x"], does: "Show the whole file", run: () => this.#file?.table.unfoldAll() },
      { keys: ["s"], does: "Unified or side by side", run: () => this.#setSplit(!load("split", false)) },
      { keys: ["/"], does: "Filter the files", run: () => this.#list.element.querySelector("input")?.focus() },
    ];
  }

  /** Shows the version that the address names, or else what the person has yet to read. */
  async open() {
    const { reviewing } = this;
    // Only in a later round must the lines wait, to learn what the person has read.
    const isFirst = reviewing.history.proposals.length === 1;
    if (!isFirst) await reviewing.draft.sync();
    await this.#load(new URLSearchParams(location.search).get("show") ?? firstKey(reviewing));
    if (isFirst) await reviewing.draft.sync();
  }

  /** @param {string} key If there is no such version, the whole of the proposal on show. */
  async show(key = ALL) {
    history.replaceState(history.state, "", `?show=${key}${location.hash}`);
    await this.#load(key);
  }

  /** @param {string} key */
  async #load(key) {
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
        this.#carry(),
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
          button("Try again", () => this.#load(key)),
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
    const card = this.#cards.get(`finding:${finding.id}`)?.element;
    if (!card) return;
    for (const view of this.#views.values()) if (view.element.contains(card)) view.setOpen(true);
    this.#cursor.jumpTo(card, "center");
  }

  /** A draft from an earlier round may arrive at any time. One that cannot be carried now is when it is sent. */
  #carry = oneAtATime(() => carryDrafts(this.reviewing).catch(() => {}));

  #markRead() {
    const { proposal, since } = this.#subject;
    if (proposal && this.#files && (!since || this.reviewing.hasRead(since.id)))
      this.reviewing.draft.markRead(proposal.id);
  }

  /** The one file that the keys act on. */
  get #file() {
    const { section } = this.#cursor;
    return section instanceof FileView ? section : undefined;
  }

  #toggleViewed() {
    const view = this.#file;
    if (!view) return;
    view.toggleViewed();
    this.#cursor.moveTo(view);
  }

  /** What the person has marked as viewed: each file's fingerprint, and the findings that it then had. */
  get #viewedKey() {
    return `viewed:${this.reviewing.history.review_id}`;
  }

  /**
   * @param {FileDiff} file
   * @param {boolean} isViewed
   */
  #setViewed(file, isViewed) {
    const viewed = new Set(/** @type {string[]} */ (load(this.#viewedKey, [])));
    if (isViewed) viewed.add(file.fingerprint);
    else viewed.delete(file.fingerprint);
    for (const { id, path } of this.reviewing.history.findings) if (path === file.path) viewed.add(`finding:${id}`);
    save(this.#viewedKey, [...viewed]);
    this.#marked = "";
    this.#placeNotes();
  }

  /**
   * @param {Place} place
   * @param {string} quote
   */
  #comment(place, quote) {
    const { draft, seen } = this.reviewing;
    this.#views.get(place.path)?.setOpen(true);
    this.#started = draft.addNote(place, quote, seen.id);
    this.#focusStarted();
  }

  /**
   * @param {Place} place
   * @param {boolean} stretches Whether the comment that is being written is to reach that line too.
   */
  #commentOnLines(place, stretches) {
    const { draft } = this.reviewing;
    const quote = (/** @type {Place} */ lines) => this.#views.get(lines.path)?.quote(lines) ?? "";
    const note = stretches ? draft.note(this.#started) : undefined;
    const fits = note?.editing && !hasSuggestion(note) && note.path === place.path && note.side === place.side;
    if (!fits || !note.line || !place.line) return this.#comment(place, quote(place));
    const line = Math.min(note.line, place.line);
    const last = Math.max(note.line < place.line ? 0 : (note.end_line ?? note.line), place.line);
    const range = { ...place, line, end_line: last > line ? last : null };
    draft.updateNote(note.id, { ...range, quote: quote(range), suggestion: null });
    this.#focusStarted();
  }

  #focusStarted() {
    const card = this.#cards.get(`draft:${this.#started}`);
    if (card instanceof NoteCard) card.focus();
  }

  /** @param {boolean} split */
  #setSplit(split) {
    save("split", split);
    this.#redraw();
  }

  #redraw() {
    if (!this.#files) return;
    const reading = scrollY > this.element.offsetTop ? this.#file?.file.path : undefined;
    const [writing] = [...this.#cards].find(([, card]) => card.element.contains(document.activeElement)) ?? [];
    this.#draw(this.#files);
    const view = reading === undefined ? undefined : this.#views.get(reading);
    // Otherwise the rest of a sentence would be taken for shortcuts.
    const box = writing && this.#cards.get(writing)?.element.querySelector("textarea");
    if (box) box.focus();
    else if (view) this.#cursor.moveTo(view);
  }

  #drawPicker() {
    /** @type {[string, string][]} */
    const options = subjects(this.reviewing).map(({ key, label }) => [key, label]);
    const { key } = this.#subject;
    // Choosing a version leaves the menu in place, with the focus.
    redraw(
      this.#picker,
      options,
      () => options.length > 1 && select("Version", options, key, (chosen) => this.show(chosen)),
    );
    const menu = this.#picker.querySelector("select");
    if (menu && menu.value !== key) menu.value = key;
  }

  /** @param {FileDiff[]} files */
  #draw(files) {
    const { reviewing } = this;
    const { proposal, since } = this.#subject;
    const current = proposal?.id === reviewing.seen.id && !reviewing.final;
    const split = load("split", false);
    const viewed = new Set(/** @type {string[]} */ (load(this.#viewedKey, [])));
    const source = since ? `compare/${since.id}/${reviewing.seen.id}` : `diffs/${this.#subject.diff?.id}`;

    this.#cards.clear();
    this.#marked = "";
    this.#builder.stop();
    this.#builder = new Builder();
    const views = files.map((file, index) => {
      /** @type {Side[]} */
      const sides = !current || file.dropped ? [] : since ? ["new"] : ["old", "new"];
      return new FileView(file, this.#builder, {
        split: split && !NARROW.matches,
        sides,
        comment: (place, stretches) => this.#commentOnLines(place, stretches),
        pictures: `/dashboard/api/reviews/${reviewing.history.review_id}/${source}/pictures/${index}`,
        edit: sides.length && canEdit(file) ? () => editFile(reviewing, file) : null,
        viewed: viewed.has(file.fingerprint),
        setViewed: (isViewed) => this.#setViewed(file, isViewed),
      });
    });
    this.#views = new Map(views.map((view) => [view.file.path, view]));
    this.#list = new FileList(views, (view) => {
      view.setOpen(true);
      this.#cursor.moveTo(view);
    });
    const nodes = reviewing.history.markdown[`proposal:${proposal?.id}`] ?? [];
    const comment = current ? this.#comment.bind(this) : null;
    this.#description = proposal && new DescriptionView(proposal, nodes, titleOf(proposal), comment);
    // A description that has changed is among the files.
    if (this.#views.has(null) && this.#description) this.#description.card.hidden = true;
    this.#cursor.reset(views.length || !this.#description ? views : [this.#description]);

    const nothing = since
      ? `Nothing has changed since ${versionOf(since)}`
      : !proposal?.description && !this.#subject.diff?.pruned_at && "This proposal has no diff and no description";
    const batches = Map.groupBy(
      views.map((view) => view.element),
      (_, index) => Math.floor(index / BATCH_FILES),
    );
    const content = [...batches.values()].map((batch) => h("div", batches.size > 1 ? "files batch" : "files", batch));
    const end = h("div");
    this.#ends.disconnect();
    this.#ends.observe(end);
    const main = h(
      "div",
      "reading",
      scopeNotice(reviewing, this.#subject, () => this.show()),
      caveats(reviewing.history.review_id, this.#subject),
      this.#findings.element,
      this.#description?.element,
      content,
      !files.length && nothing && blank(nothing),
      end,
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
    this.#findings.update(history.findings);
    this.#placeNotes();
  }

  /**
   * Where a finding goes in the version on show, if it has a place there.
   * @param {Finding} finding
   * @returns {{ place: Place, named: Place } | undefined}
   */
  #locate(finding) {
    const { proposal, since } = this.#subject;
    const places = [finding, ...(finding.earlier ?? [])];
    const here = places.find(({ proposal_id }) => proposal_id === proposal?.id);
    const then = places.find(({ proposal_id }) => proposal_id === since?.id);
    const file = then && this.#files?.find(({ path, old_path }) => (old_path ?? path) === then.path);
    // A finding whose line has changed since is shown on the line that it was written about.
    const hasChanged = file && then.line && then.side === "new" && lineAfter(file, then.line) === null;
    if (here && !hasChanged) return { place: this.#onShow(here), named: here };
    return then && { place: { ...this.#onShow(then), path: file?.path ?? then.path, side: "old" }, named: then };
  }

  /**
   * In a comparison, the old side is the earlier round's new side, and neither round's own old side is on show.
   * @param {Place} place
   * @returns {Place}
   */
  #onShow(place) {
    return this.#subject.since && place.side === "old" ? { ...place, line: null, end_line: null } : place;
  }

  /** Brings the cards on the lines up to date. Each keeps its element, and with it the focus and the caret. */
  #placeNotes() {
    if (!this.#files) return;
    const { reviewing } = this;
    const { draft } = reviewing;
    const { proposal } = this.#subject;
    const focused = document.activeElement;
    const unwanted = new Set(this.#cards.keys());
    /** @type {Place[]} */
    const places = [];
    /**
     * @template {Card} Kind
     * @param {string} key
     * @param {Place} place
     * @param {() => Kind} create
     */
    const put = (key, place, create) => {
      const slot = (this.#views.get(place.path) ?? this.#description)?.slot(place);
      if (!slot) return undefined;
      unwanted.delete(key);
      places.push(place);
      const isNew = !this.#cards.has(key);
      const card = /** @type {Kind} */ (this.#cards.get(key) ?? create());
      this.#cards.set(key, card);
      if (card.element.parentNode !== slot) slot.append(card.element);
      return { card, isNew, isAstray: slot.matches(".file-notes") };
    };

    const viewed = new Set(/** @type {string[]} */ (load(this.#viewedKey, [])));
    for (const finding of reviewing.history.findings) {
      const key = `finding:${finding.id}`;
      const found = this.#locate(finding);
      const placed = found && put(key, found.place, () => new FindingCard(reviewing, finding));
      if (!placed) continue;
      placed.card.update(finding, placed.isAstray ? () => h("span", "path", placeOf(found.named)) : undefined);
      const isNews = placed.isNew && finding.state === "open" && finding.origin !== "page" && !viewed.has(key);
      if (isNews) this.#views.get(found.place.path)?.setOpen(true);
    }
    for (const note of draft.notes().filter((candidate) => candidate.proposal === proposal?.id)) {
      const placed = put(`draft:${note.id}`, this.#onShow(note), () => new NoteCard(draft, note.id));
      const maySuggest = Boolean(this.#views.get(note.path)?.options.edit && note.line && note.side === "new");
      placed?.card.update(note, { showsPlace: placed.isAstray, maySuggest });
    }
    const edited = new Set();
    for (const { path } of draft.edits().filter((edit) => edit.proposal === proposal?.id)) {
      put(`edit:${path}`, { path, side: "new", line: null }, () => new EditCard(reviewing, path))?.card.update();
      edited.add(path);
    }
    for (const key of unwanted) {
      this.#cards.get(key)?.element.remove();
      this.#cards.delete(key);
    }
    if (focused !== document.body && document.activeElement === document.body) {
      if (focused instanceof HTMLElement && focused.isConnected) focused.focus({ preventScroll: true });
      else this.#cursor.refocus();
    }

    // Most calls are for a keystroke, which moves no card.
    const layout = JSON.stringify(places.map(({ path, side, line, end_line }) => [path, side, line, end_line]));
    if (`${layout} ${edited.size}` === this.#marked) return;
    this.#marked = `${layout} ${edited.size}`;
    const ranges = Map.groupBy(
      places.filter((place) => place.end_line),
      ({ path }) => path,
    );
    for (const [path, view] of this.#views) {
      view.table.tint(ranges.get(path) ?? []);
      view.setEdited(edited.has(path));
    }
    this.#list.update(places.map(({ path }) => path));
    this.#drawProgress();
  }

  #drawProgress() {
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
}

// A proposal's description, or the plan itself, rendered, with comments on its paragraphs or on selected words.

import { button, h, icon, iconButton, segments } from "./dom.js";
import { codeBlock, markdown, prose } from "./text.js";

/** @import { Stop } from "./cursor.js" */
/** @import { Markdown, Place, Proposal } from "./types.js" */

export class DescriptionView {
  #end = h("div", "file-notes");
  #rendered;
  #blocks;
  #stops;
  #lines;
  #comment;
  #offer = button(
    [icon("comment"), "Comment on the selection"],
    () => this.commentOnSelection(),
    "primary small offer",
  );
  /** @type {WeakMap<Element, HTMLElement>} */
  #slots = new WeakMap();

  /**
   * @param {Proposal} proposal
   * @param {Markdown[]} nodes
   * @param {string} title The part of the intent that the page's heading already shows.
   * @param {((place: Place, quote: string) => void) | null} comment
   */
  constructor({ description, intent, diff }, nodes, title, comment) {
    this.#lines = (description ?? "").split(/\r?\n/);
    this.#comment = comment;
    this.#rendered = markdown(nodes);
    this.#blocks = [...this.#rendered.querySelectorAll("[data-line]")].filter((block) => block instanceof HTMLElement);
    this.#stops = this.#blocks.map((element) => ({ element }));
    for (const stop of comment ? this.#stops : []) {
      const add = iconButton("comment", `Comment on line ${stop.element.dataset.line}`, () => this.commentOn([stop]));
      add.classList.add("margin-button");
      stop.element.prepend(add);
    }
    this.#offer.hidden = true;
    // A press on the button would otherwise end the selection.
    this.#offer.addEventListener("mousedown", (event) => event.preventDefault());
    // Markdown can hold text that it does not render, such as link definitions.
    const source = h("div", { hidden: true });
    const choose = segments(
      "Description as",
      [
        ["rendered", "Rendered"],
        ["source", "Source"],
      ],
      "rendered",
      (form) => {
        if (!source.firstChild) source.append(codeBlock(description ?? "", "md"));
        source.hidden = form !== "source";
        this.#rendered.hidden = !source.hidden;
      },
    );
    const rest =
      intent.trim() !== title &&
      h("div", "text", prose(intent.trim().startsWith(title) ? intent.trim().slice(title.length).trim() : intent));
    const name = diff ? "Description" : "Plan";
    const header = h("header", "", icon("file"), h("h3", "grow", name), description && choose);
    const attributes = {
      class: `description card ${diff ? "brief" : ""}`,
      "aria-label": name,
      hidden: !description && !rest,
    };
    this.card = h(
      "section",
      attributes,
      header,
      h("div", { class: "body", tabindex: diff && 0 }, rest, this.#rendered, source),
      this.#offer,
    );
    this.element = h("div", "", this.card, this.#end);
  }

  stops() {
    return this.card.hidden || this.#rendered.hidden ? [] : this.#stops;
  }

  /** @param {Stop[]} stops */
  commentOn(stops) {
    const place = this.#placeOf(stops[0]?.element, stops.at(-1)?.element);
    const { line, end_line } = place;
    this.#comment?.(place, line ? this.#lines.slice(line - 1, end_line ?? line).join("\n") : "");
  }

  /** Comments on the selected words, and says whether there were any. */
  commentOnSelection() {
    const range = this.#selection();
    if (!range) return false;
    const copy = range.cloneContents();
    for (const notes of copy.querySelectorAll(".block-notes")) notes.remove();
    for (const block of copy.querySelectorAll("[data-line], tr")) block.before("\n");
    for (const cell of copy.querySelectorAll("td, th")) cell.after(" ");
    const first = this.#blocks.findLast((block) => block.contains(range.startContainer)) ?? this.#blocks[0];
    // A triple click ends the selection at the very start of the next block.
    const hasWords = (/** @type {HTMLElement} */ block) => {
      const part = range.cloneRange();
      part.setStart(block, 0);
      return range.intersectsNode(block) && part.toString().trim() !== "";
    };
    const place = this.#placeOf(first, this.#blocks.findLast(hasWords) ?? first);
    getSelection()?.removeAllRanges();
    this.#comment?.(place, copy.textContent?.trim() ?? "");
    return true;
  }

  /** Offers a comment on the selected words, under them. */
  followSelection() {
    const words = this.#selection()?.getBoundingClientRect();
    this.#offer.hidden = !words;
    if (!words) return;
    const card = this.card.getBoundingClientRect();
    const left = Math.min(words.left - card.left, card.width - this.#offer.offsetWidth - 8);
    this.#offer.style.translate = `${left}px ${Math.min(words.bottom, card.bottom) - card.top + 6}px`;
  }

  #selection() {
    const selection = getSelection();
    if (!this.#comment || !selection?.rangeCount || selection.isCollapsed) return undefined;
    const range = selection.getRangeAt(0).cloneRange();
    const { startContainer: start } = range;
    if (!this.#rendered.contains(start) || start.parentElement?.closest(".block-notes")) return undefined;
    if (!this.#rendered.contains(range.endContainer)) range.setEnd(this.#rendered, this.#rendered.childNodes.length);
    return range.toString().trim() ? range : undefined;
  }

  /**
   * The lines of the source from one block to another; with no block, the whole.
   * @param {HTMLElement} [first]
   * @param {HTMLElement} [last]
   * @returns {Place}
   */
  #placeOf(first, last) {
    if (!first || !last) return { path: null, side: "new", line: null };
    const line = Number(first.dataset.line);
    let end = Number(this.#blocks[this.#blocks.indexOf(last) + 1]?.dataset.line ?? this.#lines.length + 1) - 1;
    while (end > line && !this.#lines[end - 1].trim()) end--;
    return { path: null, side: "new", line, end_line: end > line ? end : null };
  }

  /**
   * Where the notes on a place go: under the block that holds its line, or else under the whole.
   * @param {Place} place
   */
  slot({ path, line, end_line }) {
    const last = path === null && !this.card.hidden && (end_line ?? line);
    const block = last && this.#blocks.findLast((candidate) => Number(candidate.dataset.line) <= last);
    if (!block) return this.#end;
    const slot = this.#slots.get(block) ?? h("div", "block-notes");
    if (!this.#slots.has(block)) block.insertAdjacentElement(block.tagName === "LI" ? "beforeend" : "afterend", slot);
    this.#slots.set(block, slot);
    return slot;
  }
}

// A proposal's description, or the plan itself, rendered, with comments on its paragraphs.

import { h, icon, iconButton, segments } from "./dom.js";
import { codeBlock, markdown, prose } from "./text.js";

/** @import { Markdown, Place, Proposal } from "./types.js" */

export class DescriptionView {
  #end = h("div", "file-notes");
  #rendered;
  #blocks;
  /** @type {WeakMap<Element, HTMLElement>} */
  #slots = new WeakMap();

  /**
   * @param {Proposal} proposal
   * @param {Markdown[]} nodes
   * @param {string} title The part of the intent that the page's heading already shows.
   * @param {((place: Place, quote: string) => void) | null} comment
   */
  constructor({ description, intent, diff }, nodes, title, comment) {
    const lines = (description ?? "").split(/\r?\n/);
    this.#rendered = markdown(nodes);
    this.#blocks = [...this.#rendered.querySelectorAll("[data-line]")].filter((block) => block instanceof HTMLElement);
    for (const block of comment ? this.#blocks : []) {
      const line = Number(block.dataset.line);
      const add = iconButton("comment", `Comment on line ${line}`, () =>
        comment?.({ path: null, side: "new", line }, lines[line - 1] ?? ""),
      );
      add.classList.add("margin-button");
      block.prepend(add);
    }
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
    this.card = h("section", attributes, header, h("div", "body", rest, this.#rendered, source));
    this.element = h("div", "", this.card, this.#end);
  }

  /**
   * Where the notes on a place go: under the block that holds its line, or else under the whole.
   * @param {Place} place
   */
  slot({ path, line }) {
    const block = path === null && line && this.#blocks.findLast((candidate) => Number(candidate.dataset.line) <= line);
    if (!block) return this.#end;
    const slot = this.#slots.get(block) ?? h("div", "block-notes");
    if (!this.#slots.has(block)) block.insertAdjacentElement(block.tagName === "LI" ? "beforeend" : "afterend", slot);
    this.#slots.set(block, slot);
    return slot;
  }
}

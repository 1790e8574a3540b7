// One file of a change: its header, what is unusual about it, and its lines.

import { DiffTable } from "./diff.js";
import { badge, h, icon, iconButton, notice, redraw } from "./dom.js";
import { linesOf } from "./lines.js";
import { count, hasHidden, lineCounts, plain } from "./text.js";

/** @import { Stop } from "./cursor.js" */
/** @import { Builder } from "./diff.js" */
/** @import { Lines } from "./lines.js" */
/** @import { FileDiff, Place, Side, Version } from "./types.js" */

/**
 * @typedef {object} FileOptions
 * @property {boolean} split
 * @property {Side[]} sides The sides whose lines take comments.
 * @property {boolean} viewed
 * @property {(viewed: boolean) => void} setViewed
 * @property {(place: Place, stretches: boolean) => void} comment
 * @property {(() => void) | null} edit
 * @property {string | null} pictures Where an image's two sides can be loaded.
 */

/** @type {Record<string, string>} */
const MODES = { 100644: "regular file", 100755: "executable", 120000: "symbolic link", 160000: "submodule" };
/** @type {Record<string, [string, string]>} */
const OPERATIONS = {
  create: ["new", "good"],
  delete: ["deleted", "bad"],
  rename: ["renamed", "active"],
  copy: ["copied", "active"],
};

/** @param {FileDiff} file */
export function nameOf(file) {
  return file.path === null ? "Description" : plain(file.path);
}

/** @param {Version | null} version */
function modeOf(version) {
  return version && (MODES[version.mode] ?? `mode ${version.mode}`);
}

/** @param {FileDiff} file */
function isHashOnly({ before, after }) {
  return Boolean(before?.hash || after?.hash);
}

/**
 * What a reader of the lines alone would miss.
 * @param {FileDiff} file
 * @param {Lines} lines
 */
function remarks(file, lines) {
  const [before, after] = [modeOf(file.before), modeOf(file.after)];
  const mode = before && after && before !== after ? `${before} → ${after}` : (after ?? before);
  const operation = OPERATIONS[file.operation];
  // A byte-order mark is still shown on its line, but is no cause for alarm.
  const hidden = file.hunks.some((hunk) =>
    hunk.lines.some((line) => line[0] === "+" && hasHidden(line.replace(/^\+\ufeff|\r\n$/g, ""))),
  );
  return [
    file.dropped ? badge("no longer changed") : operation && badge(...operation),
    mode && mode !== MODES[100644] && badge(mode, "warning"),
    file.binary && badge(isHashOnly(file) ? "too large to show" : "binary", "warning"),
    file.lossy && badge("not UTF-8", "warning", "Bytes that are not UTF-8 are shown as \\xNN"),
    hidden &&
      badge(
        [icon("warning"), "invisible characters"],
        "bad",
        "Added lines hold characters that cannot be seen, or that reorder text",
      ),
    lines.crlf && badge(lines.mixedEndings ? "mixed line endings" : "CRLF"),
  ];
}

/**
 * What stands in for the lines of a file that has none to show.
 * @param {FileDiff} file
 */
function withoutLines(file) {
  const { binary, before, after, operation } = file;
  if (isHashOnly(file)) {
    /** @type {(side: string, version: Version | null) => HTMLElement | null} */
    const line = (side, version) =>
      version && h("div", "", `${side}: ${count(version.bytes, "byte")}${version.hash ? `, ${version.hash}` : ""}`);
    return [
      h("div", "", "Pinned by hash only. Look at the file itself before you approve."),
      line("Before", before),
      line("After", after),
    ];
  }
  const sizes = [before?.bytes, after?.bytes].flatMap((bytes) =>
    typeof bytes === "number" ? [count(bytes, "byte")] : [],
  );
  if (binary)
    return sizes.length
      ? `A binary file: ${sizes.join(" → ")}.`
      : "A binary file whose data the diff leaves out. No approval covers it.";
  if (!before && !after) return "The diff has no lines for this file.";
  return operation === "create" || operation === "delete" ? "An empty file." : "The content is unchanged.";
}

/**
 * @param {FileDiff} file
 * @param {string} address
 */
function pictures({ before, after }, address) {
  /** @type {(version: Version | null, side: Side, caption: string, tone: string) => HTMLElement | undefined} */
  const figure = (version, side, caption, tone) => {
    if (!version?.picture) return undefined;
    return h(
      "figure",
      tone,
      h("figcaption", "ink", caption),
      h("img", { src: `${address}/${side}`, alt: caption, loading: "lazy" }),
    );
  };
  return h("div", "pictures", figure(before, "old", "Before", "bad"), figure(after, "new", "After", "good"));
}

export class FileView {
  #viewed;
  #toggle;
  #top = h("div", "file-notes");
  #skipped = h("div");
  #edited = Object.assign(badge("edited by you", "active"), { hidden: true });
  #body;

  /**
   * @param {FileDiff} file
   * @param {Builder} builder
   * @param {FileOptions} options
   */
  constructor(file, builder, options) {
    this.file = file;
    this.lines = linesOf(file);
    this.options = options;
    // With only one side there is nothing to set side by side.
    const split = options.split && file.operation !== "create" && file.operation !== "delete";
    this.table = new DiffTable(this.lines, builder, {
      split,
      sides: options.sides,
      comment: (side, rows, stretches) => this.#comment(side, rows, stretches),
    });

    this.#toggle = iconButton("down", "Fold or unfold this file", () => this.setOpen(!this.open));
    this.#viewed = h("input", { type: "checkbox", checked: options.viewed });
    this.#viewed.addEventListener("change", () => {
      this.setOpen(!this.#viewed.checked);
      if (this.element.getBoundingClientRect().top < 0) this.element.scrollIntoView();
      options.setViewed(this.#viewed.checked);
    });
    const header = h(
      "header",
      "",
      this.#toggle,
      h("h3", "path", file.old_path !== null && h("span", "muted", `${plain(file.old_path)} → `), nameOf(file)),
      remarks(file, this.lines),
      this.#edited,
      h(
        "div",
        "row end actions",
        lineCounts(file.added, file.removed),
        options.sides.length > 0 && iconButton("comment", "Comment on this file", () => this.commentOn([])),
        options.edit && iconButton("edit", "Edit this file for a counter-patch", options.edit),
        h("label", "viewed", this.#viewed, "Viewed"),
      ),
    );
    this.#body = h(
      "div",
      "",
      this.#top,
      file.hunks.length
        ? this.table.element
        : h("div", "no-lines", withoutLines(file), file.binary && options.pictures && pictures(file, options.pictures)),
    );
    this.element = h("section", { class: "file card", "aria-label": nameOf(file) }, header, this.#skipped, this.#body);
    this.setOpen(!options.viewed);
  }

  get open() {
    return !this.#body.hidden;
  }

  get viewed() {
    return this.#viewed.checked;
  }

  /** @param {boolean} open */
  setOpen(open) {
    this.#body.hidden = !open;
    this.#toggle.setAttribute("aria-expanded", String(open));
  }

  stops() {
    return this.open ? this.table.rows() : [];
  }

  /** @param {Stop[]} stops */
  commentOn(stops) {
    const hasNewLine = stops.some(({ pair }) => pair?.[1]);
    if (this.options.sides.length) this.#comment(hasNewLine ? "new" : "old", stops, false);
  }

  /**
   * @param {Side} side
   * @param {Stop[]} stops With none that takes a comment on this side, it is about the whole file.
   * @param {boolean} stretches
   */
  #comment(side, stops, stretches) {
    const numbers = stops.flatMap(({ pair }) => pair?.[side === "old" ? 0 : 1]?.[side] ?? []);
    const { path } = this.file;
    /** @type {Place} */
    const place =
      numbers.length && this.options.sides.includes(side)
        ? { path, side, line: numbers[0], end_line: numbers.length > 1 ? numbers.at(-1) : null }
        : { path, side: "new", line: null };
    this.options.comment(place, stretches);
  }

  /**
   * The text of some lines, as far as it is known.
   * @param {Place} place
   */
  quote({ side, line, end_line }) {
    return line
      ? this.lines.texts[side]
          .slice(line - 1, end_line ?? line)
          .flat()
          .join("\n")
      : "";
  }

  /** @param {boolean} isEdited */
  setEdited(isEdited) {
    if (this.#edited.hidden === isEdited) this.#edited.hidden = !isEdited;
  }

  toggleViewed() {
    this.#viewed.click();
  }

  /** @param {string | undefined} reason Why the reviewer was not shown this file, if it was not. */
  setSkipped(reason) {
    redraw(
      this.#skipped,
      reason ?? null,
      () =>
        reason !== undefined && notice("warning", "warning", `The reviewer was not shown this file: ${plain(reason)}.`),
    );
  }

  /**
   * Where the notes on a place go: under its last line, or at the top if the file has no such line.
   * @param {Place} place
   */
  slot({ side, line, end_line }) {
    const row = line && this.file.hunks.length > 0 && this.table.reveal(side, end_line ?? line);
    if (!row) return this.#top;
    if (!row.nextElementSibling?.matches(".line-notes")) row.after(h("div", "line-notes"));
    return row.nextElementSibling ?? this.#top;
  }
}

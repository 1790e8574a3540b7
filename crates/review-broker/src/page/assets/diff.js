// Draws one file's lines. Rows are built a chunk at a time: when they come near the window, or the browser is idle.

import { button, h, icon } from "./dom.js";
import { changedWords, sideBySide } from "./lines.js";
import { code, codeLine, count } from "./text.js";

/** @import { Gap, Line, Lines, Pair } from "./lines.js" */
/** @import { Side } from "./types.js" */

/**
 * @typedef {{ pair: Pair, chunk: Chunk, element?: HTMLElement }} Row
 * @typedef {{ element: HTMLElement, rows: Row[], build: () => void }} Chunk
 * @typedef {{ element: HTMLElement, gap: Gap }} Fold
 * @typedef {{ split: boolean, sides: Side[], comment: (side: Side, rows: Row[], stretches: boolean) => void }} Options
 */

const CHUNK_ROWS = 60;
const UNFOLD_LINES = 20;
/** The most rows built ahead of need, which lets the browser's own search find them. */
const IDLE_ROWS = 25_000;
/** A longer line is cut, with a button for the rest, since laying it out would stall the page. */
const LONGEST_LINE = 5000;

/** Builds chunks in good time, for all the files of one view. */
export class Builder {
  /** @type {Map<Element, Chunk>} */
  #waiting = new Map();
  #budget = IDLE_ROWS;
  #scheduled = false;
  #observer = new IntersectionObserver(
    (entries) => {
      for (const entry of entries) if (entry.isIntersecting) this.#waiting.get(entry.target)?.build();
    },
    { rootMargin: "1500px" },
  );

  /** @param {Chunk} chunk */
  add(chunk) {
    this.#waiting.set(chunk.element, chunk);
    this.#observer.observe(chunk.element);
    this.#later();
  }

  /**
   * Says whether the chunk was still waiting.
   * @param {Chunk} chunk
   */
  take(chunk) {
    this.#observer.unobserve(chunk.element);
    return this.#waiting.delete(chunk.element);
  }

  stop() {
    this.#observer.disconnect();
    this.#waiting.clear();
  }

  #later() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    (window.requestIdleCallback ?? setTimeout)(() => {
      this.#scheduled = false;
      const until = performance.now() + 10;
      for (const chunk of this.#waiting.values()) {
        if (this.#budget <= 0) return;
        if (performance.now() > until) return this.#later();
        this.#budget -= chunk.rows.length;
        chunk.build();
      }
    });
  }
}

export class DiffTable {
  /** @type {(Chunk | Fold)[]} */
  #pieces;
  /** @type {Row[]} */
  #noted = [];

  /**
   * @param {Lines} lines
   * @param {Builder} builder
   * @param {Options} options
   */
  constructor(lines, builder, options) {
    this.lines = lines;
    this.builder = builder;
    this.options = options;
    this.#pieces = lines.parts.flatMap((part) => this.#piecesOf(part));
    this.element = h(
      "div",
      { class: options.split ? "diff split" : "diff unified" },
      this.#pieces.map((piece) => piece.element),
    );
    this.element.style.setProperty(
      "--digits",
      String(Math.max(lines.texts.old.length, lines.texts.new.length, 100)).length.toString(),
    );
    this.element.addEventListener("pointerdown", (event) => this.#press(event));
    this.element.addEventListener("click", ({ target, shiftKey }) => {
      const start = this.#startAt(target);
      if (start) options.comment(start.side, [start.row], shiftKey);
    });
    // Side by side, a selection stays in the column where it began.
    this.element.addEventListener("pointerdown", ({ target }) => {
      this.element.dataset.selecting = target instanceof Element && target.closest(".left") ? "left" : "right";
    });
  }

  rows() {
    return this.#pieces.flatMap((piece) => ("rows" in piece ? piece.rows : []));
  }

  /**
   * Tints the lines that comments on a range are about.
   * @param {{ side: Side, line: number | null, end_line?: number | null }[]} ranges
   */
  tint(ranges) {
    const isNoted = (/** @type {Row} */ { pair }) =>
      ranges.some(({ side, line, end_line }) => {
        const number = pair[side === "old" ? 0 : 1]?.[side] ?? 0;
        return line && end_line && number >= line && number <= end_line;
      });
    for (const row of this.#noted) row.element?.classList.remove("noted");
    this.#noted = ranges.length ? this.rows().filter(isNoted) : [];
    for (const row of this.#noted) {
      row.chunk.build();
      row.element?.classList.add("noted");
    }
  }

  /**
   * The row and the side of a line's number that takes comments.
   * @param {EventTarget | null} target
   * @returns {{ side: Side, row: Row } | undefined}
   */
  #startAt(target) {
    if (!(target instanceof HTMLElement)) return undefined;
    const { side } = target.dataset;
    if (side !== "old" && side !== "new") return undefined;
    const row = this.rows().find(({ element }) => element === target.parentElement);
    return row && { side, row };
  }

  /**
   * Follows a drag down the numbers, which comments on that range.
   * @param {PointerEvent} event
   */
  #press({ target, button: pressed }) {
    const start = pressed === 0 && this.#startAt(target);
    if (!start) return;
    const rows = this.rows();
    /** @type {Row[]} */
    let range = [];
    const select = (/** @type {Row[]} */ chosen) => {
      for (const row of range) row.element?.classList.remove("selected");
      range = chosen;
      for (const row of range) row.element?.classList.add("selected");
    };
    const dragging = new AbortController();
    const { signal } = dragging;
    const move = (/** @type {PointerEvent} */ event) => {
      const line = event.target instanceof Element && event.target.closest(".line");
      const ends = [rows.indexOf(start.row), rows.findIndex(({ element }) => element === line)];
      if (ends[1] >= 0) select(rows.slice(Math.min(...ends), Math.max(...ends) + 1));
    };
    const end = (/** @type {PointerEvent} */ { type }) => {
      const chosen = range;
      dragging.abort();
      select([]);
      if (type === "pointerup" && chosen.length > 1) this.options.comment(start.side, chosen, false);
    };
    addEventListener("pointermove", move, { signal });
    addEventListener("pointerup", end, { signal });
    addEventListener("pointercancel", end, { signal });
  }

  /**
   * The element of a line's row, after unfolding and building it if need be.
   * @param {Side} side
   * @param {number} number
   * @returns {HTMLElement | undefined}
   */
  reveal(side, number) {
    for (const piece of this.#pieces) {
      if ("rows" in piece) {
        const row = piece.rows.find(({ pair }) => pair[side === "old" ? 0 : 1]?.[side] === number);
        if (!row) continue;
        piece.build();
        return row.element;
      }
      const offset = number - piece.gap[side];
      if (offset >= 0 && offset < piece.gap.count && this.lines.whole.length) {
        this.#unfold(piece, offset - 3, offset + 4);
        return this.reveal(side, number);
      }
    }
    return undefined;
  }

  unfoldAll() {
    if (!this.lines.whole.length) return;
    for (const piece of [...this.#pieces]) if ("gap" in piece) this.#unfold(piece, 0, piece.gap.count);
  }

  /**
   * @param {Line[] | Gap} part
   * @returns {(Chunk | Fold)[]}
   */
  #piecesOf(part) {
    if (!Array.isArray(part)) return part.count > 0 ? [this.#fold(part)] : [];
    /** @type {Pair[]} */
    const pairs = this.options.split
      ? sideBySide(part)
      : part.map((line) => [line.old ? line : undefined, line.new ? line : undefined]);
    const chunks = [];
    for (let at = 0; at < pairs.length; at += CHUNK_ROWS) chunks.push(this.#chunk(pairs.slice(at, at + CHUNK_ROWS)));
    return chunks;
  }

  /** @param {Pair[]} pairs */
  #chunk(pairs) {
    /** @type {Chunk} */
    const chunk = {
      element: h("div", "chunk"),
      rows: [],
      build: () => {
        if (!this.builder.take(chunk)) return;
        for (const row of chunk.rows) row.element = chunk.element.appendChild(this.#row(row.pair));
      },
    };
    chunk.rows = pairs.map((pair) => ({ pair, chunk }));
    chunk.element.style.setProperty("--rows", String(pairs.length));
    this.builder.add(chunk);
    return chunk;
  }

  /** @param {Pair} pair */
  #row([before, after]) {
    if (this.options.split) {
      return h(
        "div",
        "line",
        this.#number(before, "old"),
        this.#code(before, "left"),
        this.#number(after, "new"),
        this.#code(after, "right"),
      );
    }
    const line = after ?? before;
    const side = after ? "new" : "old";
    return h("div", "line", this.#number(line, "old", side), this.#number(line, "new", side), this.#code(line, ""));
  }

  /**
   * @param {Line | undefined} line
   * @param {Side} column
   * @param {Side} side The side that a click comments on.
   */
  #number(line, column, side = column) {
    const open = line && this.options.sides.includes(side);
    const attributes = {
      "data-number": line?.[column] || null,
      "data-side": open && side,
      "data-line": open && line[side],
    };
    return h("span", { class: `number ${column} ${line?.kind ?? "absent"}`, ...attributes });
  }

  /**
   * @param {Line | undefined} line
   * @param {string} column
   */
  #code(line, column) {
    const cell = h("span", `code ${column} ${line?.kind ?? "absent"}`);
    if (!line) return cell;
    if (line.text.length > LONGEST_LINE) {
      const rest = line.text.slice(LONGEST_LINE);
      const more = button(
        `Show ${count(rest.length, "more character")}`,
        () => more.replaceWith(codeLine(rest, [])),
        "small",
      );
      cell.append(codeLine(line.text.slice(0, LONGEST_LINE), []), more);
    } else {
      cell.append(codeLine(line.text, this.lines.spans(line), changedWords(line)));
    }
    if (line.ending === "") cell.append(h("span", "line-ending", "no newline at end of file"));
    if (line.ending === "\r\n" && this.lines.mixedEndings) cell.append(h("span", "line-ending", "CRLF"));
    return cell;
  }

  /** @param {Gap} gap */
  #fold(gap) {
    /** @type {Fold} */
    const fold = { gap, element: h("div", "fold") };
    /** @type {(label: string, content: Node, from: number, to: number) => HTMLElement} */
    const unfolds = (label, content, from, to) => {
      return h(
        "button",
        { type: "button", title: label, "aria-label": label, onclick: () => this.#unfold(fold, from, to) },
        content,
      );
    };
    const known = this.lines.whole.length > 0;
    const long = known && gap.count > UNFOLD_LINES * 1.5;
    const atEnd = gap.new + gap.count > this.lines.whole.length;
    const size = h("span", "", count(gap.count, "unchanged line"));
    const steps = h(
      "span",
      "steps",
      long && gap.new > 1 && unfolds(`Show the next ${UNFOLD_LINES} lines`, icon("down"), 0, UNFOLD_LINES),
      long &&
        !atEnd &&
        unfolds(`Show the previous ${UNFOLD_LINES} lines`, icon("up"), gap.count - UNFOLD_LINES, gap.count),
      known && !long && unfolds("Show these lines", icon("unfold"), 0, gap.count),
    );
    fold.element.append(
      steps,
      known ? unfolds(`Show ${size.textContent}`, size, 0, gap.count) : size,
      h("span", "section", code(this.lines.sectionAfter(gap))),
    );
    return fold;
  }

  /**
   * @param {Fold} fold
   * @param {number} start
   * @param {number} end
   */
  #unfold(fold, start, end) {
    const { gap } = fold;
    const [from, to] = [Math.max(start, 0), Math.min(end, gap.count)];
    const above = { ...gap, count: from };
    const below = { ...gap, old: gap.old + to, new: gap.new + to, count: gap.count - to };
    const pieces = [above, this.lines.inside(gap, from, to), below].flatMap((part) => this.#piecesOf(part));
    this.#pieces.splice(this.#pieces.indexOf(fold), 1, ...pieces);
    fold.element.replaceWith(...pieces.map((piece) => piece.element));
  }
}

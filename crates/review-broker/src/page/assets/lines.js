// A file's diff as numbered lines: what to draw, apart from how.

import { colourer, language } from "./syntax.js";
import { compareWords } from "./words.js";

/** @import { FileDiff, Side } from "./types.js" */

/**
 * @typedef {object} Line
 * @property {"context" | "added" | "removed"} kind
 * @property {number} old Its number before the change, or 0.
 * @property {number} new Its number after the change, or 0.
 * @property {string} text
 * @property {string} ending
 * @property {Line} [partner] The line that it replaces, or that replaces it.
 *
 * @typedef {{ old: number, new: number, count: number }} Gap Unchanged lines that the diff leaves out.
 * @typedef {[Line | undefined, Line | undefined]} Pair
 */

/** Lines less alike than this are not shown as edits of each other. */
const ALIKE = 0.5;
/** A larger block is paired in order, with no search for the best match. */
const MOST_COMPARISONS = 150;

/** An unindented line that opens a block, a table or a chapter, or that closes a block. */
const SECTION = /^[\p{L}_$].*[{(:]$|^\[.*\]$|^##+ |^\}/u;

/** @param {string} raw */
function splitEnding(raw) {
  const ending = raw.endsWith("\r\n") ? "\r\n" : raw.endsWith("\n") ? "\n" : "";
  return { text: raw.slice(0, raw.length - ending.length), ending };
}

/**
 * Sets a block's removed lines against its added ones.
 * @param {Line[]} removed
 * @param {Line[]} added
 */
function align(removed, added) {
  /** @type {Pair[]} */
  const pairs = [];
  let [i, j] = [0, 0];
  /** @type {(endI: number, endJ: number) => void} */
  const zipUpTo = (endI, endJ) => {
    while (i < endI || j < endJ) pairs.push([i < endI ? removed[i++] : undefined, j < endJ ? added[j++] : undefined]);
  };
  if (removed.length !== added.length && removed.length * added.length <= MOST_COMPARISONS) {
    for (const [index, { text }] of removed.entries()) {
      const scores = added
        .slice(j)
        .map((line) => (text.trim().length > 2 ? compareWords(text, line.text).likeness : 0));
      const best = Math.max(...scores);
      if (best < ALIKE) continue;
      zipUpTo(index, j + scores.indexOf(best));
      zipUpTo(i + 1, j + 1);
    }
  }
  zipUpTo(removed.length, added.length);
  return pairs;
}

/**
 * The lines as the two columns of a side-by-side view.
 * @param {Line[]} lines
 */
export function sideBySide(lines) {
  /** @type {Pair[]} */
  const pairs = [];
  for (let at = 0; at < lines.length; ) {
    /** @param {Line["kind"]} kind */
    const run = (kind) => {
      const start = at;
      while (lines[at]?.kind === kind) at++;
      return lines.slice(start, at);
    };
    for (const line of run("context")) pairs.push([line, line]);
    for (const pair of align(run("removed"), run("added"))) pairs.push(pair);
  }
  return pairs;
}

/** @type {WeakMap<FileDiff, Lines>} */
const read = new WeakMap();

/** @param {FileDiff} file */
export function linesOf(file) {
  const lines = read.get(file) ?? new Lines(file);
  read.set(file, lines);
  return lines;
}

export class Lines {
  /** @param {FileDiff} file */
  constructor(file) {
    /** @type {(Line[] | Gap)[]} */
    this.parts = [];
    this.whole = file.text?.match(/[^\n]*\n|[^\n]+/g) ?? [];
    /**
     * Each side's text by line, with holes where it is unknown.
     * @type {Record<Side, string[]>}
     */
    this.texts = { old: [], new: [] };
    const next = { old: 1, new: 1 };
    const endings = new Set();
    /** @param {number} count */
    const skip = (count) => {
      if (count <= 0) return;
      const gap = { ...next, count };
      this.parts.push(gap);
      if (this.whole.length) for (const line of this.inside(gap, 0, count)) this.#learn(line);
    };
    for (const hunk of file.hunks) {
      skip(hunk.new_start - next.new);
      Object.assign(next, { old: hunk.old_start, new: hunk.new_start });
      const lines = hunk.lines.map((raw) => {
        const kind = raw[0] === "+" ? "added" : raw[0] === "-" ? "removed" : "context";
        /** @type {Line} */
        const line = {
          kind,
          old: kind === "added" ? 0 : next.old++,
          new: kind === "removed" ? 0 : next.new++,
          ...splitEnding(raw.slice(1)),
        };
        endings.add(line.ending);
        this.#learn(line);
        return line;
      });
      for (const [before, after] of sideBySide(lines)) {
        if (before && after && before !== after) [before.partner, after.partner] = [after, before];
      }
      this.parts.push(lines);
    }
    skip(this.whole.length + 1 - next.new);

    this.crlf = endings.has("\r\n");
    this.mixedEndings = this.crlf && endings.has("\n");
    const grammar = language(file.path ?? "md", this.texts.new[0]);
    this.colour = { old: colourer(grammar, this.texts.old), new: colourer(grammar, this.texts.new) };
  }

  /** @param {Line} line */
  #learn(line) {
    if (line.old) this.texts.old[line.old - 1] = line.text;
    if (line.new) this.texts.new[line.new - 1] = line.text;
  }

  /**
   * @param {Gap} gap
   * @param {number} from
   * @param {number} to
   * @returns {Line[]}
   */
  inside(gap, from, to) {
    return this.whole.slice(gap.new - 1 + from, gap.new - 1 + to).map((raw, index) => {
      return { kind: "context", old: gap.old + from + index, new: gap.new + from + index, ...splitEnding(raw) };
    });
  }

  /**
   * The declaration that the lines after a gap are part of: the nearest that the gap opens and does not close.
   * @param {Gap} gap
   */
  sectionAfter(gap) {
    const end = gap.new - 1 + gap.count;
    const above = end < this.whole.length ? this.whole.slice(gap.new - 1, end) : [];
    const line = above.findLast((text) => SECTION.test(text.slice(0, 200).trimEnd())) ?? "";
    return line.startsWith("}") ? "" : line.slice(0, 120).trimEnd();
  }

  /** @param {Line} line */
  spans(line) {
    return line.new ? this.colour.new(line.new - 1) : this.colour.old(line.old - 1);
  }
}

/** @param {Line} line */
export function changedWords({ kind, text, partner }) {
  if (!partner) return [];
  const compared = kind === "added" ? compareWords(partner.text, text) : compareWords(text, partner.text);
  return compared.likeness < ALIKE ? [] : compared[kind === "added" ? "after" : "before"];
}

/**
 * The number that a line has after a diff, or null if the diff changes it.
 * @param {FileDiff} file
 * @param {number} line
 */
export function lineAfter(file, line) {
  let shift = 0;
  for (const hunk of file.hunks) {
    if (line < hunk.old_start) break;
    let [before, after] = [hunk.old_start, hunk.new_start];
    for (const [sign] of hunk.lines) {
      if (sign !== "+" && before === line) return sign === " " ? after : null;
      if (sign !== "+") before++;
      if (sign !== "-") after++;
    }
    shift = after - before;
  }
  return line + shift;
}

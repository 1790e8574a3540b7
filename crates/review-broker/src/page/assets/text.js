// Text as a person should read it: hidden characters shown, times and counts in words, Markdown drawn.

import { h } from "./dom.js";
import { colourer, language } from "./syntax.js";

/** @import { Markdown } from "./types.js" */
/** @import { Span } from "./syntax.js" */

// Everything that takes no room, passes for a space or reorders its neighbours. An emoji's own selector is let be.
const HIDDEN_IN_CODE =
  /(?![\t\n ]|(?<=\p{Extended_Pictographic})\ufe0f)[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
// Prose has honest uses for joiners and wide spaces, but not for overrides or tag characters.
const HIDDEN_IN_PROSE = /(?![\t\n\r])[\p{Cc}\u200b\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;

/** @param {string} character */
function codePoint(character) {
  return `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
}

/**
 * @param {string} text
 * @param {RegExp} hidden
 * @returns {(Node | string)[]}
 */
function revealing(text, hidden) {
  const parts = [];
  let from = 0;
  for (const { 0: character, index } of text.matchAll(hidden)) {
    parts.push(
      text.slice(from, index),
      h("span", { class: "hidden-character", title: "An invisible character" }, codePoint(character)),
    );
    from = index + character.length;
  }
  parts.push(text.slice(from));
  return parts;
}

/** @param {string} text */
export function prose(text) {
  return revealing(text, HIDDEN_IN_PROSE);
}

/** @param {string} text */
export function code(text) {
  return revealing(text, HIDDEN_IN_CODE);
}

/**
 * A path or a name on one line, with hidden characters spelt out.
 * @param {string} text
 */
export function plain(text) {
  return text.replace(HIDDEN_IN_CODE, (c) => `‹${codePoint(c)}›`).replace(/[\t\n]/g, (c) => `‹${codePoint(c)}›`);
}

/** @param {string} text */
export function hasHidden(text) {
  return text.search(HIDDEN_IN_CODE) >= 0;
}

/**
 * One line of code, coloured, with the changed ranges marked.
 * @param {string} text
 * @param {Span[]} spans
 * @param {[number, number][]} [changed]
 */
export function codeLine(text, spans, changed = []) {
  const line = document.createDocumentFragment();
  let at = 0;
  let span = 0;
  /** @type {(parent: ParentNode, end: number) => void} */
  const writeUpTo = (parent, end) => {
    while (at < end) {
      while (span < spans.length && spans[span].end <= at) span++;
      const next = spans[span];
      const inside = next && next.start <= at;
      const stop = Math.min(end, (inside ? next.end : next?.start) ?? end);
      const parts = code(text.slice(at, stop));
      if (inside) parent.append(h("span", `syntax-${next.kind}`, parts));
      else for (const part of parts) if (part) parent.append(part);
      at = stop;
    }
  };
  for (const [start, end] of changed) {
    writeUpTo(line, start);
    writeUpTo(line.appendChild(h("mark")), end);
  }
  writeUpTo(line, text.length);
  return line;
}

/**
 * @param {string} text
 * @param {string} [name] A language, or a file's name.
 */
export function codeBlock(text, name = "") {
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  const colour = colourer(language(name), lines);
  return h("pre", "code-block", lines.flatMap((line, index) => [codeLine(line, colour(index)), "\n"]).slice(0, -1));
}

/**
 * @param {Markdown} node
 * @returns {(Node | string)[]}
 */
function markdownNode(node) {
  if (typeof node === "string") return prose(node);
  const { tag, detail, line, children } = node;
  if (tag === "pre") return [h("div", { "data-line": line }, codeBlock(children.join(""), detail))];
  const content = children.flatMap(markdownNode);
  if (tag === "a")
    return [h("a", { href: detail, title: detail, target: "_blank", rel: "noopener noreferrer" }, content)];
  if (tag === "address") return [...content, h("span", "muted", ` (${plain(detail ?? "")})`)];
  if (tag === "ol") return [h("ol", { start: detail }, content)];
  if (tag === "table") return [h("div", { class: "scrolls", tabindex: 0, "data-line": line }, h("table", "", content))];
  return [h(tag, { class: (tag === "td" || tag === "th") && detail, "data-line": line }, content)];
}

/** @param {Markdown[]} nodes */
export function markdown(nodes) {
  return h("div", "markdown", nodes.flatMap(markdownNode));
}

const NUMBERS = new Intl.NumberFormat("en");

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${NUMBERS.format(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * @param {number} added
 * @param {number} removed
 */
export function lineCounts(added, removed) {
  return h(
    "span",
    "line-counts",
    added > 0 && h("span", "added", `+${NUMBERS.format(added)}`),
    removed > 0 && h("span", "removed", `−${NUMBERS.format(removed)}`),
  );
}

/** @param {string} iso */
function ago(iso) {
  const minutes = Math.floor((Date.now() - Date.parse(iso)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${count(Math.floor(minutes / 60), "hour")} ago`;
  if (minutes < 14 * 24 * 60) return `${count(Math.floor(minutes / (24 * 60)), "day")} ago`;
  return new Date(iso).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** @param {string} iso */
export function time(iso) {
  return h("time", { datetime: iso, title: new Date(iso).toLocaleString() }, ago(iso));
}

export function refreshTimes() {
  for (const element of document.querySelectorAll("time")) element.textContent = ago(element.dateTime);
}

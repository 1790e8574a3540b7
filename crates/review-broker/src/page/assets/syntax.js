// Colours code line by line. Only comments and strings carry state from one line to the next.

import { GRAMMARS } from "./languages.js";

/** @import { Grammar, Region } from "./languages.js" */
/** @typedef {{ start: number, end: number, kind: string }} Span */
/** @typedef {{ kind: string, close: RegExp } | null} Open The region in which a line starts. */
/** @typedef {{ pattern: RegExp, rules: (Region | [string, string])[] }} Language */

/** Longer lines are minified or generated, and stay plain: it bounds the time that any pattern can take. */
const LONGEST_LINE = 1000;

const grammars = new Map(GRAMMARS.flatMap((grammar) => grammar.names.split(" ").map((name) => [name, grammar])));
/** @type {Map<Grammar, Language>} */
const compiled = new Map();

/**
 * @param {string} name A path, or a language's name.
 * @param {string} [firstLine] Tells the language of a script that has no extension.
 * @returns {Language | undefined}
 */
export function language(name, firstLine = "") {
  const file = name.slice(name.lastIndexOf("/") + 1).toLowerCase();
  const program = /^#!.*?\b(bash|zsh|sh|python|ruby)/.exec(firstLine.slice(0, 100))?.[1];
  const grammar =
    grammars.get(program ?? "") ?? grammars.get(file) ?? grammars.get(file.slice(file.lastIndexOf(".") + 1));
  if (!grammar) return undefined;
  if (!compiled.has(grammar)) {
    /** @type {[string, string][]} */
    const keywords = grammar.keywords
      ? [["keyword", `(?<![\\w.$-])(?:${grammar.keywords.replaceAll(" ", "|")})\\b`]]
      : [];
    const rules = [...(grammar.regions ?? []), ...keywords, ...grammar.rules];
    const source = rules.map((rule, index) => `(?<r${index}>${Array.isArray(rule) ? rule[1] : rule.open})`).join("|");
    compiled.set(grammar, { rules, pattern: new RegExp(source, grammar.anyCase ? "gsi" : "gs") });
  }
  return compiled.get(grammar);
}

/**
 * @param {Language} language
 * @param {string} line
 * @param {Open} open
 * @returns {{ spans: Span[], open: Open }}
 */
function scan({ pattern, rules }, line, open) {
  /** @type {Span[]} */
  const spans = [];
  if (line.length > LONGEST_LINE) return { spans, open };
  let start = 0;
  let at = 0;
  for (;;) {
    if (open) {
      open.close.lastIndex = at;
      const closed = open.close.test(line);
      at = closed ? open.close.lastIndex : line.length;
      spans.push({ start, end: at, kind: open.kind });
      if (!closed) return { spans, open };
      open = null;
    }
    pattern.lastIndex = at;
    const match = pattern.exec(line);
    if (!match) return { spans, open };
    const rule = rules[rules.findIndex((_, index) => match.groups?.[`r${index}`] !== undefined)];
    start = match.index;
    at = pattern.lastIndex;
    if (Array.isArray(rule)) {
      spans.push({ start, end: at, kind: rule[0] });
    } else {
      const fence = new RegExp(rule.open).exec(match[0])?.[1] ?? "";
      open = { kind: rule.kind, close: new RegExp(rule.close.replace("@", fence), "ys") };
    }
  }
}

/**
 * Gives the spans of any line by its index, reading the lines above it once, and only when asked.
 * @param {Language | undefined} language
 * @param {string[]} lines A gap in the array stands for unknown lines, and ends any comment or string.
 * @returns {(index: number) => Span[]}
 */
export function colourer(language, lines) {
  /** @type {Map<number, Open>} */
  const starts = new Map();
  return (index) => {
    if (!language) return [];
    let at = index;
    while (!starts.has(at) && at - 1 in lines) at--;
    for (; at < index; at++) starts.set(at + 1, scan(language, lines[at], starts.get(at) ?? null).open);
    return scan(language, lines[index] ?? "", starts.get(index) ?? null).spans;
  };
}

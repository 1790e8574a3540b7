// Draws the blocks of a host's panel.

import { get, messageOf, oneAtATime, refusedWith } from "./api.js";
import { badge, blank, h } from "./dom.js";
import { plot } from "./plot.js";
import { codeBlock, markdown, prose } from "./text.js";
import { keyed, released, update } from "./update.js";

/** @import { Block, View } from "./types.js" */

const REFRESH_MS = 3000;
const NUMBER = /^[-+−~$]*[\d.,]+ ?(%|[a-zA-Z]{1,3})?$|^[-–—]?$/;

/**
 * @param {string} slug
 * @param {string} path
 */
export function panelAddress(slug, path = "") {
  return `/dashboard/panels/${[slug, ...path.split("/")].filter(Boolean).map(encodeURIComponent).join("/")}`;
}

/** @param {Extract<Block, { kind: "table" }>} block */
function table({ head, rows }) {
  const alignments = head.map((_, column) => {
    const numeric = rows.every(({ [column]: cell }) => cell?.kind === "text" && NUMBER.test(cell.text));
    const isEmpty = rows.every(({ [column]: cell }) => cell?.kind === "text" && !cell.text);
    return numeric && !isEmpty && column > 0 ? "right" : "";
  });
  const titles = h(
    "tr",
    "",
    head.map((title, column) => h("th", alignments[column], prose(title))),
  );
  const body = rows.map((row) => {
    const cells = row.map((cell, column) => h("td", alignments[column], draw(cell)));
    const element = h("tr", "", cells);
    const link = element.querySelector("a")?.getAttribute("href");
    return keyed(link ?? cells[0]?.textContent ?? "", element);
  });
  const attributes = { class: "card scrolls", tabindex: 0, role: "group", "aria-label": `Table: ${head.join(", ")}` };
  return keyed(head.join(), h("div", attributes, h("table", "", h("thead", "", titles), h("tbody", "", body))));
}

/** @param {Extract<Block, { kind: "interval" }>} block */
function interval({ low, value, high }) {
  const bar = h("span", "interval-bar");
  for (const [name, share] of Object.entries({ low, value, high }))
    bar.style.setProperty(`--${name}`, `${share * 100}%`);
  const [from, at, to] = [low, value, high].map((share) => Math.round(share * 100));
  return h("span", "interval", bar, `${at}%`, h("span", "muted", `${from}–${to}`));
}

/**
 * @param {Block} block
 * @returns {HTMLElement}
 */
function draw(block) {
  switch (block.kind) {
    case "heading":
      return h("h2", "", prose(block.text));
    case "text":
      return h("div", "text", prose(block.text));
    case "code":
      return codeBlock(block.text);
    case "markdown":
      return markdown(block.nodes);
    case "badge":
      return badge(prose(block.text), block.tone);
    case "row":
      return h("div", "row wraps", block.blocks.map(draw));
    case "table":
      return table(block);
    case "figures":
      return h(
        "dl",
        "figures",
        block.figures.map(([label, value]) => h("div", "card", h("dt", "", prose(label)), h("dd", "", prose(value)))),
      );
    case "columns":
      return h(
        "div",
        "columns",
        block.columns.map(([title, inside]) =>
          h("section", "card", h("header", "", h("h3", "", prose(title))), blocks(inside)),
        ),
      );
    case "details":
      return keyed(block.summary, h("details", "card", h("summary", "", prose(block.summary)), blocks(block.blocks)));
    case "interval":
      return interval(block);
    case "plot":
      return plot(block);
    case "tree":
      return h(
        "div",
        "tree",
        draw(block.label),
        block.children.length > 0 &&
          h(
            "ul",
            "",
            block.children.map((child) => h("li", "", draw(child))),
          ),
      );
    case "review_link":
      return h("a", { href: `/dashboard/reviews/${encodeURIComponent(block.id)}` }, prose(block.text));
    case "panel_link":
      return h("a", { href: panelAddress(block.slug, block.path) }, prose(block.text));
  }
}

/** @param {Block[]} list */
export function blocks(list) {
  return h("div", "blocks", list.map(draw));
}

/**
 * A panel's own view, whose first heading is the page's.
 * @param {Block[]} list
 */
function wholeView([first, ...rest]) {
  const title = first?.kind === "heading" ? h("h1", "", prose(first.text)) : first && draw(first);
  return h("div", "blocks", title, rest.map(draw));
}

/**
 * @param {string} slug
 * @param {string} path
 * @param {AbortSignal} left
 * @returns {View}
 */
export function panelView(slug, path, left) {
  const element = h("main", "page panel");
  const refresh = oneAtATime(async () => {
    try {
      /** @type {Block[]} */
      const list = await get(`panels/${encodeURIComponent(slug)}`, { path });
      await released();
      update(element, wholeView(list));
    } catch (error) {
      if (refusedWith(error, "offline") && element.firstChild) return;
      update(element, blank("This view cannot be shown", h("p", "", messageOf(error))));
    }
  });
  const timer = setInterval(() => document.hidden || refresh(), REFRESH_MS);
  left.addEventListener("abort", () => clearInterval(timer));
  return { element, refresh, shortcuts: [] };
}

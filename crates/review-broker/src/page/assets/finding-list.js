// A review's findings at a glance, with the open ones first, and the way from each to the next.

import { severityBadge } from "./composer.js";
import { h, redraw } from "./dom.js";
import { standingBadges } from "./finding.js";
import { placeOf, SEVERITIES } from "./labels.js";
import { prose } from "./text.js";

/** @import { Finding } from "./types.js" */

/** @param {Finding} finding */
function rank({ state, severity }) {
  const gravity = Object.keys(SEVERITIES);
  return (state === "open" ? 0 : gravity.length) + gravity.indexOf(severity);
}

export class FindingList {
  #summary = h("summary");
  #rows = h("ol");
  element = h("details", { class: "finding-list card", open: true }, this.#summary, this.#rows);
  /** @type {Finding[]} */
  #findings = [];
  /** @type {Map<number, HTMLElement>} */
  #buttons = new Map();
  /** The finding that was last gone to, and where it then stood in the list. */
  #last = { id: 0, index: -1, rank: 0 };

  /** @param {(finding: Finding) => void} go */
  constructor(go) {
    this.go = go;
  }

  /** @param {Finding[]} findings */
  update(findings) {
    this.#findings = findings.toSorted((a, b) => rank(a) - rank(b) || b.raised_by.length - a.raised_by.length);
    this.element.hidden = findings.length === 0;
    const open = findings.filter(({ state }) => state === "open").length;
    const closed = findings.length - open;
    redraw(this.#summary, [open, closed], () => `Findings: ${open} open${closed ? `, ${closed} closed` : ""}`);
    for (const [index, finding] of this.#findings.entries()) {
      const row = this.#buttons.get(finding.id) ?? this.#addRow(finding.id);
      redraw(row, finding, () => [
        severityBadge(finding.severity),
        h("span", "path", placeOf(finding)),
        h("span", "excerpt grow", prose(finding.message.slice(0, 300))),
        ...standingBadges(finding),
      ]);
      const item = row.parentElement ?? row;
      if (this.#rows.children[index] !== item) this.#rows.insertBefore(item, this.#rows.children[index] ?? null);
    }
  }

  /** @param {1 | -1} step */
  step(step) {
    const all = this.#findings;
    const last = all.find(({ id }) => id === this.#last.id);
    // One that was dismissed since has left its place to the next.
    const hasLeft = last && rank(last) !== this.#last.rank;
    const from = !last ? (step > 0 ? -1 : 0) : hasLeft ? this.#last.index - Number(step > 0) : all.indexOf(last);
    const next = all.at((from + step) % all.length);
    if (next) this.#visit(next.id);
  }

  /** @param {number} id */
  #addRow(id) {
    const row = h("button", { type: "button", class: "row", onclick: () => this.#visit(id) });
    h("li", "", row);
    this.#buttons.set(id, row);
    return row;
  }

  /** @param {number} id */
  #visit(id) {
    const index = this.#findings.findIndex((finding) => finding.id === id);
    this.#last = { id, index, rank: rank(this.#findings[index]) };
    this.go(this.#findings[index]);
  }
}

// Draws shares with their intervals against an amount, as numbered points with a key beside them.

import { h } from "./dom.js";

/** @import { Block, Point } from "./types.js" */

const [WIDTH, LEFT, RIGHT, TOP, BELOW] = [920, 52, 640, 20, 52];
const LEAST_HEIGHT = 260;
const LABEL_HEIGHT = 36;
const LONGEST_LABEL = 26;
const RADIUS = 8;
/** Intervals that are nearer than this are moved apart, or one would hide the other. */
const LEAST_GAP = 5;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Round amounts from 0 to just beyond `most`.
 * @param {number} most
 */
function ticks(most) {
  const rough = (most || 1) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  return Array.from({ length: Math.floor(most / step) + 2 }, (_, index) => Number((index * step).toPrecision(6)));
}

/**
 * Moves each spot to the right just far enough that it hides no other.
 * @param {{ x: number, y: number }[]} spots
 */
function separate(spots) {
  const across = spots.toSorted((one, other) => one.x - other.x);
  for (const [index, spot] of across.entries()) {
    for (const other of across.slice(0, index))
      spot.x = Math.max(spot.x, other.x + (Math.abs(other.y - spot.y) < 2 * RADIUS ? 2 * RADIUS : LEAST_GAP));
  }
}

/** @param {number} share */
const percent = (share) => `${Math.round(share * 100)}%`;

/** @param {Extract<Block, { kind: "plot" }>} block */
export function plot({ axis, unit: [before, after], points }) {
  const bottom = TOP + Math.max(LEAST_HEIGHT, points.length * LABEL_HEIGHT);
  const amounts = ticks(Math.max(0, ...points.map((point) => point.amount)));
  const x = (/** @type {number} */ amount) => LEFT + (amount / (amounts.at(-1) ?? 1)) * (RIGHT - LEFT);
  const y = (/** @type {number} */ share) => bottom - share * (bottom - TOP);
  const written = (/** @type {number} */ amount) => `${before}${Number(amount.toPrecision(3))}${after}`;

  const frame = [
    ...[0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
      shape("path", { class: "grid", d: `M${LEFT} ${y(share)}H${RIGHT}` }),
      shape("text", { x: LEFT - 10, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    ...amounts.map((amount) =>
      shape("text", { x: x(amount), y: bottom + 20, "text-anchor": "middle" }, written(amount)),
    ),
    shape("text", { x: (LEFT + RIGHT) / 2, y: bottom + 42, "text-anchor": "middle" }, axis),
  ];

  const spots = points
    .toSorted((one, other) => one.amount - other.amount)
    .map((point) => ({ point, x: x(point.amount), y: y(point.value) }));
  separate(spots);
  /** @param {Point} point */
  const describe = ({ label, note, amount, low, value, high }) =>
    `${label}: ${percent(value)} (${percent(low)} to ${percent(high)}) at ${written(amount)}${note && `; ${note}`}`;
  const marks = spots.map(({ point, x: at, y: value }, index) => {
    const [low, high, row] = [y(point.low), y(point.high), TOP + index * LABEL_HEIGHT];
    const numbered = (/** @type {number} */ cx, /** @type {number} */ cy) => [
      shape("circle", { cx, cy, r: RADIUS }),
      shape("text", { class: "ordinal", x: cx, y: cy + 4, "text-anchor": "middle" }, String(index + 1)),
    ];
    const letters = [...point.label];
    const label = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : point.label;
    return shape(
      "g",
      { class: "point", "data-tone": point.tone },
      shape("title", {}, describe(point)),
      shape("path", { class: "range", d: `M${at - 3} ${low}h6M${at} ${low}V${high}M${at - 3} ${high}h6` }),
      ...numbered(at, value),
      ...numbered(RIGHT + 44, row),
      shape("text", { class: "name", x: RIGHT + 60, y: row + 4 }, label),
      shape("text", { x: RIGHT + 60, y: row + 19 }, point.note),
    );
  });
  const summary = `${axis}. ${points.map(describe).join(". ")}`;
  const attributes = { class: "plot", viewBox: `0 0 ${WIDTH} ${bottom + BELOW}`, role: "img", "aria-label": summary };
  return h(
    "div",
    { class: "scrolls", tabindex: 0, role: "group", "aria-label": "Plot" },
    shape("svg", attributes, ...frame, ...marks),
  );
}

// The keyboard's place: one current file, and perhaps a line or a range in it.

/** @import { Pair } from "./lines.js" */

/**
 * @typedef {{ element?: HTMLElement, pair?: Pair, chunk?: { element: HTMLElement, build: () => void } }} Stop
 *   A row of a diff, or a block of a plan.
 *
 * @typedef {object} Section A file, or a plan.
 * @property {HTMLElement} element
 * @property {() => Stop[]} stops None if it is folded.
 * @property {(stops: Stop[]) => void} commentOn With none, on the whole.
 */

/** A jump is over once the layout has held still for this many frames. */
const STILL_FRAMES = 10;

/** @param {Stop | undefined} stop */
function isChange(stop) {
  return stop?.pair?.some((line) => line && line.kind !== "context") ?? false;
}

/** Where the bar that sticks to the top of the window ends. */
function top() {
  return document.querySelector(".review-bar")?.getBoundingClientRect().bottom ?? 0;
}

/** @param {Element | undefined} element */
function isOnScreen(element) {
  const box = element?.getBoundingClientRect();
  return box !== undefined && box.height > 0 && box.bottom > top() && box.top < innerHeight;
}

/**
 * A file that is far from the window is not laid out, and may say that it is anywhere. Its batch knows better.
 * @param {Element} section
 * @param {number} edge
 */
function endsBelow(section, edge) {
  const batch = section.parentElement?.getBoundingClientRect();
  if (batch && (batch.top > edge || batch.bottom <= edge)) return batch.top > edge;
  return section.getBoundingClientRect().bottom > edge;
}

/** @param {Stop} stop */
function describe({ pair }) {
  const line = pair?.[1] ?? pair?.[0];
  return line && `Line ${line.new || line.old}${line.kind === "context" ? "" : `, ${line.kind}`}`;
}

export class Cursor {
  /** @type {Section[]} */
  #sections = [];
  /** @type {{ section: Section, stop?: Stop, anchor?: Stop } | undefined} */
  #at;
  /** @type {Stop[]} */
  #marked = [];
  /**
   * The jump that is still landing, if any.
   * @type {object | undefined}
   */
  #jump;

  /** @param {AbortSignal} left */
  constructor(left) {
    const options = { signal: left, passive: true, capture: true };
    const endJump = () => {
      this.#jump = undefined;
    };
    for (const name of ["wheel", "touchmove", "pointerdown"]) addEventListener(name, endJump, options);
    // A shortcut goes on from the jump. Any other key may scroll.
    const mayScroll = (/** @type {KeyboardEvent} */ { key, target }) =>
      key.trim().length !== 1 || target instanceof HTMLTextAreaElement;
    addEventListener("keydown", (event) => mayScroll(event) && endJump(), options);
    const follow = (/** @type {Event} */ { target }) => {
      if (!(target instanceof Node) || this.#at?.section.element.contains(target)) return;
      const section = this.#sections.find(({ element }) => element.contains(target));
      if (section) this.#set({ section });
    };
    for (const name of ["pointerdown", "focusin"]) addEventListener(name, follow, options);
  }

  /** @param {Section[]} sections */
  reset(sections) {
    this.#sections = sections;
    this.#at = this.#jump = undefined;
  }

  /** The section that the person was last at, or the first in the window if they have scrolled away from that. */
  get section() {
    if (this.#at && (this.#jump || isOnScreen(this.#at.section.element))) return this.#at.section;
    const edge = top();
    let [low, high] = [0, this.#sections.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (endsBelow(this.#sections[middle].element, edge)) high = middle;
      else low = middle + 1;
    }
    return this.#sections.at(low);
  }

  get #stop() {
    const stop = this.#at?.stop;
    return this.#jump || isOnScreen(stop?.element) ? stop : undefined;
  }

  /**
   * @param {Section} section
   * @param {Stop} [stop]
   * @param {ScrollLogicalPosition} [block]
   * @param {Stop} [anchor] The other end of a range.
   */
  moveTo(section, stop, block = "nearest", anchor = undefined) {
    this.#set({ section, stop, anchor });
    const label = stop && describe(stop);
    if (label && stop.element) Object.assign(stop.element, { role: "group", ariaLabel: label });
    this.jumpTo(stop?.element ?? section.element, stop ? block : "start");
  }

  /**
   * Scrolls to an element and gives it the focus. Lines get their true height only as they come into view, which would
   * push it away again, so it is followed until they have.
   * @param {HTMLElement} target
   * @param {ScrollLogicalPosition} block
   */
  jumpTo(target, block) {
    const jump = {};
    this.#jump = jump;
    let [layout, still] = ["", 0];
    const land = () => {
      if (this.#jump !== jump) return;
      const now = `${Math.round(target.getBoundingClientRect().top + scrollY)} ${document.body.scrollHeight}`;
      if (now !== layout) target.scrollIntoView({ block });
      still = now === layout ? still + 1 : 0;
      layout = now;
      if (still < STILL_FRAMES) requestAnimationFrame(land);
      else this.#jump = undefined;
    };
    land();
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
  }

  /** Gives the keyboard back to the cursor's line, or its file. */
  refocus() {
    const target = this.#stop?.element ?? this.section?.element;
    if (!target) return;
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
  }

  /** @param {1 | -1} step */
  stepFile(step) {
    const { section } = this;
    if (!section) return;
    const isAhead = !this.#jump && section.element.getBoundingClientRect().top >= innerHeight;
    this.moveTo(isAhead ? section : (this.#sections[this.#sections.indexOf(section) + step] ?? section));
  }

  /**
   * @param {1 | -1} step
   * @param {boolean} byChange Goes to the first line of a change, rather than to the next line.
   */
  stepLine(step, byChange) {
    const start = this.section;
    for (let index = start ? this.#sections.indexOf(start) : -1; this.#sections[index]; index += step) {
      const section = this.#sections[index];
      const stops = section.stops();
      let at = step > 0 ? 0 : stops.length - 1;
      if (section === start) {
        const current = this.#stop ? stops.indexOf(this.#stop) : -1;
        at = current < 0 ? this.#firstInView(stops) : current + step;
      }
      for (; stops[at]; at += step) {
        const isWanted = !byChange || !stops[at].pair || (isChange(stops[at]) && !isChange(stops[at - 1]));
        if (isWanted) return this.moveTo(section, stops[at], byChange ? "center" : "nearest");
      }
    }
  }

  /**
   * Stretches the range by a line, within the file.
   * @param {1 | -1} step
   */
  extend(step) {
    const stop = this.#stop;
    if (!stop || !this.#at) return this.stepLine(step, false);
    const { section, anchor } = this.#at;
    const stops = section.stops();
    const next = stops[stops.indexOf(stop) + step];
    if (next) this.moveTo(section, next, "nearest", anchor ?? stop);
  }

  /** Comments on the range or the line; with neither, on the current file's first change in view, or on that file. */
  comment() {
    const { section } = this;
    if (!section) return;
    if (!this.#stop) {
      const stops = section.stops().slice(this.#firstInView(section.stops()));
      const stop = stops.find(isChange) ?? stops[0];
      this.moveTo(section, stop);
    }
    const stops = this.#marked;
    this.#set({ section, stop: this.#at?.stop });
    this.#jump = undefined;
    section.commentOn(stops);
  }

  /** @param {Stop[]} stops */
  #firstInView(stops) {
    if (this.#jump) return 0;
    const edge = top();
    const isBelow = (/** @type {Element | undefined} */ element) =>
      !element || element.getBoundingClientRect().bottom > edge + 40;
    return Math.max(
      stops.findIndex(({ element, chunk }) => isBelow(chunk?.element) && isBelow(element)),
      0,
    );
  }

  /** @param {{ section: Section, stop?: Stop, anchor?: Stop }} at */
  #set(at) {
    for (const { element } of this.#marked) element?.classList.remove("cursor", "selected");
    this.#at = at;
    const { section, stop, anchor } = at;
    this.#marked = stop ? [stop] : [];
    if (stop && anchor) {
      const stops = section.stops();
      const [first, last] = [stops.indexOf(stop), stops.indexOf(anchor)].sort((a, b) => a - b);
      this.#marked = stops.slice(first, last + 1);
    }
    for (const marked of this.#marked) {
      marked.chunk?.build();
      marked.element?.classList.toggle("cursor", marked === stop);
      marked.element?.classList.toggle("selected", anchor !== undefined);
    }
  }
}

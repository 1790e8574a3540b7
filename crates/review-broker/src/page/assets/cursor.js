// The keyboard's place in a diff.

/** @import { Row } from "./diff.js" */
/** @import { FileView } from "./file.js" */

/** Roughly where the bars that stick to the top of the window end. */
const TOP = 130;

/** @param {Row | undefined} row */
function isChange(row) {
  return row?.pair.some((line) => line && line.kind !== "context") ?? false;
}

export class Cursor {
  /** @type {{ view: FileView, row?: Row } | undefined} */
  #at;

  /** @param {FileView[]} views */
  constructor(views) {
    this.views = views;
  }

  /** The cursor's place, unless the person has scrolled away from it. */
  get #visible() {
    const box = (this.#at?.row?.element ?? this.#at?.view.element)?.getBoundingClientRect();
    return box && box.height > 0 && box.bottom > TOP / 2 && box.top < innerHeight ? this.#at : undefined;
  }

  /** The file that the person is looking at. */
  get file() {
    if (this.#visible) return this.#visible.view;
    let [low, high] = [0, this.views.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.views[middle].element.getBoundingClientRect().bottom > TOP) high = middle;
      else low = middle + 1;
    }
    return this.views.at(low);
  }

  /**
   * @param {FileView} view
   * @param {Row} [row]
   * @param {ScrollLogicalPosition} [block]
   */
  moveTo(view, row, block = "nearest") {
    this.#at?.row?.element?.classList.remove("cursor");
    this.#at = { view, row };
    row?.chunk.build();
    row?.element?.classList.add("cursor");
    const target = row?.element ?? view.element;
    target.scrollIntoView({ block: row ? block : "start" });
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
  }

  /** Gives the keyboard back to the cursor's line. */
  refocus() {
    this.#visible?.row?.element?.focus({ preventScroll: true });
  }

  /** @param {1 | -1} step */
  stepFile(step) {
    const view = this.file && this.views[this.views.indexOf(this.file) + step];
    if (view) this.moveTo(view);
  }

  /**
   * @param {1 | -1} step
   * @param {boolean} byChange Goes to the first line of a change, rather than to the next line.
   */
  stepLine(step, byChange) {
    const start = this.file;
    for (let index = start ? this.views.indexOf(start) : -1; this.views[index]; index += step) {
      const view = this.views[index];
      const rows = view.open ? view.table.rows() : [];
      let at = step > 0 ? 0 : rows.length - 1;
      if (view === start) {
        const row = this.#visible?.row;
        const firstOnScreen = () =>
          rows.findIndex(
            ({ element, chunk }) =>
              chunk.element.getBoundingClientRect().bottom > TOP &&
              (element?.getBoundingClientRect().top ?? TOP) >= TOP - 20,
          );
        at = row ? rows.indexOf(row) + step : Math.max(firstOnScreen(), 0);
      }
      for (; rows[at]; at += step) {
        if (!byChange || (isChange(rows[at]) && !isChange(rows[at - 1])))
          return this.moveTo(view, rows[at], byChange ? "center" : "nearest");
      }
    }
  }

  comment() {
    if (!this.#visible?.row) this.stepLine(1, true);
    const { view, row } = this.#at ?? {};
    const side = row?.pair[1] ? "new" : "old";
    const line = row?.pair[1]?.new ?? row?.pair[0]?.old;
    if (line && view?.table.options.sides.includes(side)) view.table.options.comment(side, line);
  }
}

// The list of a change's files, grouped by folder.

import { h, icon, searchBox } from "./dom.js";
import { nameOf } from "./file.js";
import { lineCounts } from "./text.js";

/** @import { FileView } from "./file.js" */

/** Entries are laid out this many at a time, and only while they are in sight. */
const BATCH_ENTRIES = 40;

/** @param {string} folder With its final slash. */
function folderHeading(folder) {
  const name = h("span", "name", h("bdi", "", folder.slice(0, -1)));
  return h("div", { class: "folder", title: folder }, icon("folder"), name);
}

export class FileList {
  /** @type {Map<FileView, { entry: HTMLElement, notes: HTMLElement }>} */
  #entries = new Map();

  /**
   * @param {FileView[]} views
   * @param {(view: FileView) => void} go
   */
  constructor(views, go) {
    /** @type {HTMLElement[]} */
    const groups = [];
    /** @type {HTMLElement[]} */
    const batches = [];
    let lastFolder;
    for (const view of views) {
      const name = nameOf(view.file);
      const folder = name.slice(0, name.lastIndexOf("/") + 1);
      if (folder !== lastFolder) groups.push(h("div", "", folder && folderHeading(folder)));
      if (folder !== lastFolder || batches.at(-1)?.childElementCount === BATCH_ENTRIES) {
        const batch = h("div", "entry-batch");
        batches.push(batch);
        groups.at(-1)?.append(batch);
      }
      lastFolder = folder;
      const notes = h("span", "notes");
      const attributes = {
        type: "button",
        class: `entry ${view.file.operation}`,
        title: name,
        onclick: () => go(view),
      };
      const entry = h(
        "button",
        attributes,
        icon("file"),
        icon("check"),
        h("span", "name grow", name.slice(folder.length)),
        notes,
        lineCounts(view.file.added, view.file.removed),
      );
      batches.at(-1)?.append(entry);
      this.#entries.set(view, { entry, notes });
    }
    const filter = (/** @type {string} */ text) => {
      for (const [view, { entry }] of this.#entries)
        entry.hidden = !nameOf(view.file).toLowerCase().includes(text.toLowerCase());
      for (const batch of batches)
        batch.style.setProperty("--rows", String(batch.querySelectorAll(".entry:not([hidden])").length));
      for (const group of groups) group.hidden = !group.querySelector(".entry:not([hidden])");
    };
    filter("");
    this.element = h(
      "nav",
      { class: "file-list", "aria-label": "Files" },
      searchBox("Filter files", "", filter),
      h("div", "entries", groups),
    );
  }

  /** @param {(string | null)[]} notedPaths A path for each note. */
  update(notedPaths) {
    const counts = Map.groupBy(notedPaths, (path) => path);
    for (const [view, { entry, notes }] of this.#entries) {
      entry.classList.toggle("seen", view.viewed);
      const number = String(counts.get(view.file.path)?.length ?? "");
      if (notes.textContent !== number) notes.textContent = number;
    }
  }

  /** @param {FileView | undefined} view */
  markCurrent(view) {
    const entry = view && this.#entries.get(view)?.entry;
    // The person may have scrolled the list away from the current file, to choose another.
    if (entry?.hasAttribute("aria-current")) return;
    this.element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const list = entry?.closest(".entries");
    if (!entry || !list) return;
    entry.setAttribute("aria-current", "true");
    const offset = entry.getBoundingClientRect().top - list.getBoundingClientRect().top;
    if (offset < 0 || offset > list.clientHeight - entry.offsetHeight) list.scrollTop += offset - list.clientHeight / 2;
  }
}

// The list of a change's files, grouped by folder.

import { h, icon, searchBox } from "./dom.js";
import { nameOf } from "./file.js";
import { lineCounts } from "./text.js";

/** @import { FileView } from "./file.js" */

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
    let lastFolder;
    for (const view of views) {
      const name = nameOf(view.file);
      const folder = name.slice(0, name.lastIndexOf("/") + 1);
      if (folder !== lastFolder)
        groups.push(
          h(
            "div",
            "",
            folder &&
              h(
                "div",
                { class: "folder", title: folder },
                icon("folder"),
                h("span", "name", h("bdi", "", folder.slice(0, -1))),
              ),
          ),
        );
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
      groups.at(-1)?.append(entry);
      this.#entries.set(view, { entry, notes });
    }
    const filter = searchBox("Filter files", "", (text) => {
      for (const [view, { entry }] of this.#entries)
        entry.hidden = !nameOf(view.file).toLowerCase().includes(text.toLowerCase());
      for (const group of groups) group.hidden = !group.querySelector(".entry:not([hidden])");
    });
    this.element = h("nav", { class: "file-list", "aria-label": "Files" }, filter, h("div", "entries", groups));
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
    this.element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const entry = view && this.#entries.get(view)?.entry;
    const list = entry?.closest(".entries");
    if (!entry || !list) return;
    entry.setAttribute("aria-current", "true");
    const offset = entry.getBoundingClientRect().top - list.getBoundingClientRect().top;
    if (offset < 0 || offset > list.clientHeight - entry.offsetHeight) list.scrollTop += offset - list.clientHeight / 2;
  }
}

// Making a counter-patch, by editing the proposal's files or by pasting a diff.

import { messageOf, oneAtATime, post } from "./api.js";
import { draftBox, preview } from "./composer.js";
import { badge, button, fill, h, openDialog, redraw, textArea } from "./dom.js";
import { isSend } from "./keys.js";
import { plain } from "./text.js";

/** @import { Edit } from "./draft.js" */
/** @import { Reviewing } from "./reviewing.js" */
/** @import { FileDiff } from "./types.js" */

/**
 * A text box would turn a carriage return within a line into a line break.
 * @param {FileDiff} file
 */
export function canEdit({ path, text, lossy, after }) {
  return path !== null && text !== null && !lossy && !/\r(?!\n)/.test(text) && (after?.mode.startsWith("100") ?? false);
}

/**
 * An edit as a diff, and if a later proposal's file is named, that file with the edit, or null if they conflict.
 * @param {Reviewing} reviewing
 * @param {Edit} edit
 * @param {[number, string]} [onto]
 * @returns {Promise<{ diff: FileDiff, merged: string | null }>}
 */
export function examineEdit({ history }, edit, onto) {
  return post(`reviews/${history.review_id}/edit`, { ...edit, onto });
}

/** The card at the top of an edited file, which shows what the edit does. */
export class EditCard {
  #lines = h("div");
  /** @type {string | undefined} */
  #shown;

  /**
   * @param {Reviewing} reviewing
   * @param {string} path
   */
  constructor(reviewing, path) {
    this.reviewing = reviewing;
    this.path = path;
    const discard = () => confirm("Discard your edits to this file?") && reviewing.draft.removeEdit(path);
    const edit = async () => {
      const file = (await reviewing.filesOf(reviewing.seen)).find((candidate) => candidate.path === path);
      if (file) editFile(reviewing, file);
    };
    const header = h(
      "header",
      "",
      h("strong", "", "Your edit"),
      h("span", "path", plain(path)),
      badge("Draft", "outline", "It is sent with your review, as a counter-patch"),
      h("span", "grow"),
      button("Edit", edit, "quiet small"),
      button("Discard", discard, "quiet small"),
    );
    this.element = h("article", { class: "note card draft", tabindex: -1 }, header, this.#lines);
  }

  update = oneAtATime(async () => {
    const edit = this.reviewing.draft.edit(this.path);
    if (!edit || edit.text === this.#shown) return;
    try {
      const { diff } = await examineEdit(this.reviewing, edit);
      this.#shown = edit.text;
      fill(
        this.#lines,
        diff.hunks.map((hunk) => preview(hunk.lines, `Line ${hunk.old_start}`)),
      );
    } catch (error) {
      fill(this.#lines, h("div", "text muted", messageOf(error)));
    }
  });
}

/**
 * @param {Reviewing} reviewing
 * @param {FileDiff} file
 */
export function editFile({ draft, seen }, file) {
  const path = file.path ?? "";
  const proposed = (file.text ?? "").replaceAll("\r\n", "\n");
  const earlier = draft.edit(path);
  const proposal = earlier?.proposal ?? seen.id;
  const attributes = { class: "editor", wrap: "off", spellcheck: "false", "aria-label": `Text of ${plain(path)}` };
  const box = textArea(attributes, earlier?.text ?? proposed, (text) =>
    text === proposed ? draft.removeEdit(path) : draft.saveEdit({ path, text, proposal }),
  );
  const discard = () => {
    if (box.value !== proposed && !confirm("Discard your edits to this file?")) return;
    draft.removeEdit(path);
    dialog.close();
  };
  const hint = "Your edits go with your review as a counter-patch. The project's files are not touched.";
  const footer = h(
    "footer",
    "",
    h("span", "muted grow", hint),
    button("Discard edits", discard),
    button("Done", () => dialog.close(), "primary"),
  );
  const dialog = openDialog(plain(path), "wide", box, footer);
  const follow = () => {
    const text = draft.edit(path)?.text ?? proposed;
    if (box.value !== text) box.value = text;
  };
  draft.addEventListener("change", follow);
  dialog.addEventListener("close", () => draft.removeEventListener("change", follow));
  box.addEventListener("keydown", (event) => isSend(event) && dialog.close());

  const firstChange = earlier ? 0 : (file.hunks[0]?.new_start ?? 1) - 1;
  const offset = proposed.split("\n", firstChange).reduce((total, line) => total + line.length + 1, 0);
  box.setSelectionRange(offset, offset);
  box.focus();
  box.scrollTop = firstChange * Number.parseFloat(getComputedStyle(box).lineHeight);
}

/**
 * The part of the review dialog that holds the counter-patch.
 * @param {Reviewing} reviewing
 */
export function counterPatchField({ draft }) {
  const list = h("ul", "pending");
  const pasted = draftBox(draft, "patch", {
    class: "editor",
    wrap: "off",
    spellcheck: "false",
    "aria-label": "Counter-patch",
    placeholder: "Paste a diff, or edit a file with the pencil in its header.",
  });
  const open = draft.edits().length > 0 || draft.text("patch") !== "";
  /** @param {string} path */
  const entry = (path) => {
    const discard = () => confirm(`Discard your edits to ${plain(path)}?`) && draft.removeEdit(path);
    return h("li", "row", h("span", "path grow", plain(path)), button("Discard", discard, "quiet small"));
  };
  return {
    element: h("details", { class: "counter-patch", open }, h("summary", "", "Counter-patch"), list, pasted.element),
    update() {
      const paths = draft.edits().map(({ path }) => path);
      redraw(list, paths, () => paths.map(entry));
      list.hidden = paths.length === 0;
      pasted.update();
      pasted.element.hidden = paths.length > 0 && draft.text("patch") === "";
    },
  };
}

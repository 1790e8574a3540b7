// Making a counter-patch, by editing the proposal's files or by pasting a diff.

import { badge, button, fill, h, openDialog, textArea } from "./dom.js";
import { isSend } from "./keys.js";
import { plain } from "./text.js";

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
 * @param {Reviewing} reviewing
 * @param {FileDiff} file
 */
export function editFile({ draft, seen }, file) {
  const path = file.path ?? "";
  const proposed = (file.text ?? "").replaceAll("\r\n", "\n");
  const earlier = draft.edits().find((edit) => edit.path === path);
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
  const hint =
    proposal === seen.id
      ? "Your edits go with your review as a counter-patch. The project's files are not touched."
      : "You made these edits on an earlier round. Sending them would undo this round's changes to the file.";
  const footer = h(
    "footer",
    "",
    h("span", "muted grow", hint),
    button("Discard edits", discard),
    button("Done", () => dialog.close(), "primary"),
  );
  const dialog = openDialog(plain(path), "wide", box, footer);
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
export function counterPatchField({ draft, seen }) {
  const element = h("details", {
    class: "counter-patch",
    open: draft.edits().length > 0 || draft.text("patch") !== "",
  });
  const draw = () => {
    const edits = draft.edits().map(({ path, proposal }) => {
      const discard = () => {
        if (confirm(`Discard your edits to ${plain(path)}?`)) draft.removeEdit(path);
        draw();
      };
      const outdated = proposal !== seen.id && badge("made on an earlier round", "warning");
      return h("li", "row", h("span", "path grow", plain(path)), outdated, button("Discard", discard, "quiet small"));
    });
    const placeholder =
      "Paste a diff to use in place of the proposed one, or edit a file with the pencil in its header.";
    const attributes = {
      class: "editor",
      wrap: "off",
      spellcheck: "false",
      "aria-label": "Counter-patch",
      placeholder,
    };
    const pasted =
      (edits.length === 0 || draft.text("patch") !== "") &&
      textArea(attributes, draft.text("patch"), (text) => draft.setText("patch", text));
    fill(element, h("summary", "", "Counter-patch"), edits.length > 0 && h("ul", "pending", edits), pasted);
  };
  draw();
  return element;
}

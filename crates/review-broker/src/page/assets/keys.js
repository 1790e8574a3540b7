// Keyboard shortcuts. None of them sends anything: a verdict takes Ctrl+Enter in its dialog.

import { h, openDialog } from "./dom.js";

/** @typedef {{ keys: string[], does: string, run: (key: string) => unknown }} Shortcut */

export const SEND_KEYS = /Mac|iPhone|iPad/.test(navigator.platform) ? "⌘ Enter" : "Ctrl Enter";

/** @param {Event} event */
export function isSend(event) {
  return (
    event instanceof KeyboardEvent &&
    event.key === "Enter" &&
    (event.ctrlKey || event.metaKey) &&
    !event.repeat &&
    !event.isComposing
  );
}

/** @param {() => Shortcut[]} current */
export function listen(current) {
  document.addEventListener("keydown", (event) => {
    // AltGr, which some layouts need for brackets, arrives as Ctrl and Alt together.
    const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (modified || event.defaultPrevented || document.querySelector("dialog[open]")) return;
    const field =
      event.target instanceof Element && event.target.closest("textarea, select, input:not([type=checkbox])");
    // A dialog that has just closed keeps the focus for a moment.
    if (field instanceof HTMLElement && !field.closest("dialog")) {
      if (event.key !== "Escape") return;
      // Otherwise a search box is emptied once it has lost the focus, and its filter stays on.
      event.preventDefault();
      field.blur();
      return;
    }
    const shortcut = current().find(({ keys }) => keys.includes(event.key));
    if (!shortcut) return;
    event.preventDefault();
    shortcut.run(event.key);
  });
}

/** @param {Shortcut[]} shortcuts */
export function showHelp(shortcuts) {
  const rows = [...shortcuts, { keys: [SEND_KEYS], does: "Save a line comment, or send from the review dialog" }];
  const entries = rows.flatMap(({ keys, does }) => [
    h(
      "dt",
      "",
      keys.map((key) => h("kbd", "", key)),
    ),
    h("dd", "", does),
  ]);
  openDialog("Keyboard shortcuts", "help", h("dl", "", entries));
}

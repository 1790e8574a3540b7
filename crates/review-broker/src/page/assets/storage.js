// What the browser keeps: drafts and preferences.

import { toast } from "./dom.js";

const PREFIX = "gdd:";

/**
 * Values that the browser refused to store. They last as long as the tab.
 * @type {Map<string, string>}
 */
const unsaved = new Map();

addEventListener("beforeunload", (event) => {
  if ([...unsaved.keys()].some((key) => key.startsWith("draft:"))) event.preventDefault();
});

/** Storage can be switched off, and then even naming it throws. */
function store() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

/**
 * @template Value
 * @param {string} key
 * @param {Value} fallback
 * @returns {Value}
 */
export function load(key, fallback) {
  try {
    return JSON.parse(unsaved.get(key) ?? store()?.getItem(PREFIX + key) ?? "null") ?? fallback;
  } catch {
    return fallback;
  }
}

/**
 * @param {string} key
 * @param {unknown} value Null or an empty string removes the key.
 */
export function save(key, value) {
  if (value === null || value === "") {
    unsaved.delete(key);
    store()?.removeItem(PREFIX + key);
    return;
  }
  const json = JSON.stringify(value);
  try {
    localStorage.setItem(PREFIX + key, json);
    unsaved.delete(key);
  } catch {
    if (!unsaved.has(key) && key.startsWith("draft:"))
      toast("The browser will not store this draft. Send it before you reload.");
    unsaved.set(key, json);
  }
}

/** @param {string} start */
export function keysUnder(start) {
  const stored = Object.keys(store() ?? {}).flatMap((key) =>
    key.startsWith(PREFIX) ? [key.slice(PREFIX.length)] : [],
  );
  return [...new Set([...stored, ...unsaved.keys()])].filter((key) => key.startsWith(start)).sort();
}

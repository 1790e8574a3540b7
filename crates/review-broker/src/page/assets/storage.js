// What the browser keeps: preferences, and its copy of the drafts.

const PREFIX = "gdd:";

/**
 * Values that the browser refused to store. They last as long as the tab.
 * @type {Map<string, string>}
 */
const unsaved = new Map();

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
 * @param {boolean} lasting False keeps the value only as long as the tab.
 */
export function save(key, value, lasting = true) {
  if (value === null || value === "") {
    unsaved.delete(key);
    store()?.removeItem(PREFIX + key);
    return;
  }
  const json = JSON.stringify(value);
  unsaved.set(key, json);
  if (!lasting) return;
  try {
    localStorage.setItem(PREFIX + key, json);
    unsaved.delete(key);
  } catch {
    // Storage is full or switched off.
  }
}

/**
 * Whether a value would outlast a reload.
 * @param {string} key
 */
export function isLasting(key) {
  return !unsaved.has(key);
}

/** @param {string} start */
export function keysUnder(start) {
  const stored = Object.keys(store() ?? {}).flatMap((key) =>
    key.startsWith(PREFIX) ? [key.slice(PREFIX.length)] : [],
  );
  return [...new Set([...stored, ...unsaved.keys()])].filter((key) => key.startsWith(start)).sort();
}

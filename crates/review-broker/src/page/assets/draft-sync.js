// Keeps the browser's copy of a review's drafts and the broker's the same.
//
// What is typed goes to `draft:REVIEW:KEY` at once, so it is safe while gdd is not running. `synced:REVIEW:KEY` is what
// the broker last had, which tells whose copy has changed. gdd 0.1.0 wrote only the first, so its drafts are simply
// ones that the broker has yet to get.

import { get, post } from "./api.js";
import { isLasting, keysUnder, load, save } from "./storage.js";

/** @typedef {Record<string, string>} Drafts Each value as JSON, by its key. */

/** The broker keeps these beside the drafts, to note what has been read. */
export const MARK = "mark:";
/** Each try that fails means that another browser wrote meanwhile. */
const MOST_TRIES = 4;

/** @param {string} key */
function json(key) {
  const value = load(key, null);
  return value === null ? null : JSON.stringify(value);
}

/** @param {string} id */
function keysOf(id) {
  const under = (/** @type {string} */ start) => keysUnder(start).map((key) => key.slice(start.length));
  return [...new Set([...under(`draft:${id}:`), ...under(`synced:${id}:`)])];
}

/**
 * What has changed in this browser since the broker last heard.
 * @param {string} id
 */
function changesTo(id) {
  return keysOf(id)
    .map((key) => ({ key, old: json(`synced:${id}:${key}`), new: json(`draft:${id}:${key}`) }))
    .filter((change) => change.old !== change.new);
}

/** @param {string} id */
export function isSynced(id) {
  return changesTo(id).length === 0;
}

/**
 * Joins two edits of one value. No text is dropped: where both changed it, both versions stay.
 * @param {unknown} base
 * @param {unknown} mine
 * @param {unknown} theirs
 * @param {string} [field] Which field of an object this is.
 * @returns {unknown}
 */
function merge(base, mine, theirs, field = "text") {
  const [was, here, there] = [base, mine, theirs].map((value) => JSON.stringify(value ?? null));
  if (here === was || here === there) return theirs;
  if (there === was) return mine;
  if (here === "null" || there === "null") return mine ?? theirs;
  if (typeof mine === "string" && typeof theirs === "string") {
    if (!["text", "message", "suggestion"].includes(field) || mine.includes(theirs)) return mine;
    return theirs.includes(mine) ? theirs : `${theirs}\n\n${mine}`;
  }
  if (typeof mine !== "object" || typeof theirs !== "object") return mine;
  const [old, own, other] = [base, mine, theirs].map((value) => new Map(Object.entries(value ?? {})));
  const names = [...new Set([...other.keys(), ...own.keys()])];
  return Object.fromEntries(names.map((name) => [name, merge(old.get(name), own.get(name), other.get(name), name)]));
}

/**
 * @param {string} id
 * @returns {Promise<Drafts>}
 */
async function exchange(id) {
  for (let tries = 1; ; tries++) {
    const changes = changesTo(id);
    /** @type {Drafts} */
    const stored = await post(`reviews/${id}/drafts`, changes);
    const taken = new Set(
      changes.filter((change) => (stored[change.key] ?? null) === change.new).map(({ key }) => key),
    );
    for (const key of new Set([...keysOf(id), ...Object.keys(stored)])) {
      if (key.startsWith(MARK)) continue;
      const [own, synced] = [`draft:${id}:${key}`, `synced:${id}:${key}`];
      const theirs = JSON.parse(stored[key] ?? "null");
      const merged = merge(taken.has(key) ? theirs : load(synced, null), load(own, null), theirs);
      if (JSON.stringify(merged) !== (json(own) ?? "null")) save(own, merged);
      // If only the second outlasted a reload, the draft would seem to have been discarded.
      if (json(synced) !== (stored[key] ?? null)) save(synced, theirs, isLasting(own));
    }
    if (taken.size === changes.length || tries === MOST_TRIES) return stored;
  }
}

/**
 * Returns what the broker then has. Tabs take turns, since they share one copy.
 * @param {string} id
 * @returns {Promise<Drafts>}
 */
export function sync(id) {
  return navigator.locks.request(`gdd-drafts:${id}`, () => exchange(id));
}

/**
 * Makes a move that sends these drafts as they now read. The broker removes them with it, or else refuses it.
 * @template Answer
 * @param {string} id
 * @param {string[]} keys
 * @param {(drafts: Drafts) => Promise<Answer>} move
 * @returns {Promise<Answer>}
 */
export function sendDrafts(id, keys, move) {
  const values = keys.map((key) => [key, json(`draft:${id}:${key}`)]);
  /** @type {Drafts} */
  const sent = Object.fromEntries(values.filter(([, value]) => value !== null));
  return navigator.locks.request(`gdd-drafts:${id}`, async () => {
    await exchange(id);
    const answer = await move(sent);
    for (const [key, value] of Object.entries(sent)) {
      if (json(`draft:${id}:${key}`) === value) save(`draft:${id}:${key}`, null);
      save(`synced:${id}:${key}`, null);
    }
    return answer;
  });
}

function unsyncedReviews() {
  const ids = new Set([...keysUnder("draft:"), ...keysUnder("synced:")].map((key) => key.split(":")[1]));
  return [...ids].filter((id) => !isSynced(id));
}

/** Hands the broker whatever it lacks. Drafts of another project that was served at this address stay where they are. */
export async function syncAll() {
  for (const id of unsyncedReviews()) await sync(id).catch(() => {});
}

/** The ids of the reviews with something unsent. */
export async function reviewsWithDrafts() {
  const unsynced = unsyncedReviews();
  /** @type {string[]} */
  const stored = await get("drafted").catch(() => []);
  return new Set([...stored, ...unsynced]);
}

addEventListener("beforeunload", (event) => {
  const isAtRisk = (/** @type {string} */ key) => !isLasting(key) && !isSynced(key.split(":")[1]);
  if (keysUnder("draft:").some(isAtRisk)) event.preventDefault();
});

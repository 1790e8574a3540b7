// Talks to the server.

/** @import { Session } from "./types.js" */

/** How long an answer may take. The server ends its own waits sooner. */
const DEADLINE_MS = 60_000;

export class Refusal extends Error {
  /**
   * @param {string} code `offline` if no answer came, else the server's code.
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 */
export function refusedWith(error, code) {
  return error instanceof Refusal && error.code === code;
}

/** @param {unknown} error */
export function messageOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  // A message may begin with a file's name.
  return text.replace(/^[a-z](?=[a-z']* )/, (letter) => letter.toUpperCase());
}

/**
 * @template Answer
 * @param {string} path
 * @param {RequestInit} options
 * @returns {Promise<Answer>}
 */
async function request(path, options) {
  let response;
  let text;
  try {
    response = await fetch(`/dashboard/api/${path}`, { ...options, signal: AbortSignal.timeout(DEADLINE_MS) });
    text = await response.text();
  } catch {
    const again = `gdd serve --port ${location.port}`;
    throw new Refusal("offline", `gdd is not answering. Start it again with “${again}”; your drafts are kept.`);
  }
  if (!response.headers.get("content-type")?.startsWith("application/json")) {
    throw new Refusal("unexpected", text.slice(0, 300) || `The server answered ${response.status}.`);
  }
  const answer = JSON.parse(text);
  if (!response.ok) throw new Refusal(answer.code, answer.error);
  return answer;
}

/**
 * @template Answer
 * @param {string} path
 * @param {Record<string, string | number>} [query] Empty values are left out.
 * @returns {Promise<Answer>}
 */
export function get(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value === "" ? [] : [[name, String(value)]]));
  return request(pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path, {});
}

/**
 * Makes a move. The token is fetched each time, so that a server restarted meanwhile takes it.
 * @template Answer
 * @param {string} path
 * @param {object} body
 * @returns {Promise<Answer>}
 */
export async function post(path, body) {
  /** @type {Session} */
  const { token } = await get("session");
  const headers = { "content-type": "application/json", "x-gdd-token": token };
  // Half a surrogate pair, which a cut-off paste can leave, is not valid JSON to the server.
  const json = JSON.stringify(body, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
  return request(path, { method: "POST", headers, body: json });
}

/**
 * Wraps a refresh so that only one runs at a time, and one more follows if it was asked for meanwhile.
 * @param {() => Promise<void>} refresh
 */
export function oneAtATime(refresh) {
  let [running, wanted] = [false, false];
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await refresh();
      }
    } finally {
      running = false;
    }
  };
}

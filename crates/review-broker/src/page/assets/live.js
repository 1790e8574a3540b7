// Learns when reviews change, and whether the server is there.
//
// A browser opens six connections to a host at most, so only the tab that holds a lock keeps a request waiting, and it
// tells the others. Each visible tab also asks now and then, in case the browser has put that tab to sleep.

import { get } from "./api.js";

/** @typedef {{ run: string, cursor: number } | null} Pulse Which server and how far its log runs, or null without one. */

const RETRY_MS = 1000;
const BURST_MS = 150;
const CHECK_MS = 5000;

/**
 * @param {Pulse} since Waits for a change after this, if given.
 * @returns {Promise<Pulse>}
 */
function ask(since) {
  return /** @type {Promise<Pulse>} */ (get("pulse", since ?? {})).catch(() => null);
}

/** @param {(pulse: Pulse) => void} changed Called at the start, and whenever the pulse differs from the last. */
export function watch(changed) {
  const channel = new BroadcastChannel("gdd-pulse");
  let last = "";
  /** @param {Pulse} pulse */
  const hear = (pulse) => {
    if (JSON.stringify(pulse) === last) return;
    last = JSON.stringify(pulse);
    changed(pulse);
  };
  channel.onmessage = (event) => hear(event.data);

  const check = async () => document.hidden || hear(await ask(null));
  document.addEventListener("visibilitychange", check);
  setInterval(check, CHECK_MS);
  ask(null).then(hear);

  navigator.locks?.request("gdd-pulse", async () => {
    /** @type {Pulse} */
    let pulse = null;
    for (;;) {
      pulse = await ask(pulse);
      hear(pulse);
      channel.postMessage(pulse);
      await new Promise((resolve) => setTimeout(resolve, pulse ? BURST_MS : RETRY_MS));
    }
  });
}

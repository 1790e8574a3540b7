// The frame around every view: addresses, the top bar, the theme and the connection.

import { get, oneAtATime } from "./api.js";
import { blank, fill, h, iconButton } from "./dom.js";
import { syncAll } from "./draft-sync.js";
import { listen, showHelp } from "./keys.js";
import { watch } from "./live.js";
import { panelAddress, panelView } from "./panel.js";
import { keepPlace } from "./place.js";
import { queueView } from "./queue.js";
import { reviewView } from "./review.js";
import { load, save } from "./storage.js";
import { plain, refreshTimes } from "./text.js";
import { update } from "./update.js";

/** @import { Shortcut } from "./keys.js" */
/** @import { Session, View } from "./types.js" */

const project = h("span", "project");
const sections = h("nav", { class: "tabs grow", "aria-label": "Sections" });
const connection = h("span", { class: "connection", role: "status" });
const holder = h("div");

/** @type {Session | undefined} */
let session;
/** @type {View | undefined} */
let view;
let leaving = new AbortController();
let run = "";
/** The queue as it was when a review was opened from it. */
let queueAddress = "/dashboard";

function applyTheme() {
  document.documentElement.dataset.theme = load("theme", "");
}

/** Switches between light and dark. Going back to the system's own choice follows the system again. */
function switchTheme() {
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  save("theme", document.documentElement.dataset.theme === opposite ? null : opposite);
  applyTheme();
}

/** @returns {Shortcut[]} */
function shortcuts() {
  return [
    ...(view?.shortcuts ?? []),
    { keys: ["u"], does: "Go to the queue", run: () => go("/dashboard") },
    { keys: ["?"], does: "Show this list", run: () => showHelp(shortcuts()) },
  ];
}

/** @param {string} address */
function go(address) {
  const { pathname, search } = new URL(address, location.href);
  const isReturn = pathname === "/dashboard" && !search && location.pathname.startsWith("/dashboard/reviews/");
  if (view?.element.matches(".queue")) queueAddress = location.pathname + location.search;
  history.pushState(null, "", isReturn ? queueAddress : address);
  route(isReturn);
  scrollTo(0, 0);
}

/** @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** @param {Session} known */
function drawFrame(known) {
  project.textContent = plain(known.project);
  const panel = /^\/dashboard\/panels\/([^/]+)/.exec(location.pathname)?.[1];
  /** @type {(title: string, href: string, current: boolean) => HTMLElement} */
  const link = (title, href, current) => h("a", { class: "tab", href, "aria-current": String(current) }, plain(title));
  update(
    sections,
    link("Reviews", "/dashboard", !panel),
    known.panels.map(({ slug, title }) => link(title, panelAddress(slug), slug === panel)),
  );
}

/** @param {boolean} isReturn Whether the person has been at this address, and expects it as it was. */
function route(isReturn) {
  if (!session) return;
  leaving.abort();
  leaving = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  drawFrame(session);
  const [kind, name, ...path] = location.pathname.split("/").slice(2).filter(Boolean).map(decoded);
  const panel = session.panels.find(({ slug }) => kind === "panels" && slug === name);
  document.title = `${panel ? `${plain(panel.title)} · ` : ""}${plain(session.project)} · gdd`;
  if (kind === "reviews" && name) view = reviewView(session, name, leaving.signal);
  else if (kind === "panels" && name) view = panelView(name, path.join("/"), leaving.signal);
  else view = queueView();
  if (kind !== "reviews") keepPlace(view.element, isReturn, leaving.signal);
  fill(holder, view.element);
  // The keyboard and a screen reader go on from the new view, not from a link that has gone.
  view.element.tabIndex = -1;
  view.element.focus({ preventScroll: true });
  view.refresh();
}

const connect = oneAtATime(async () => {
  /** @type {Session | undefined} */
  const fresh = await get("session").catch(() => undefined);
  if (!fresh) {
    run = "";
    return;
  }
  session = Object.assign(session ?? fresh, fresh);
  if (view) drawFrame(session);
  else route(false);
});

applyTheme();
addEventListener("storage", applyTheme);
const brand = h(
  "a",
  { class: "brand", href: "/dashboard" },
  h("img", { src: "/dashboard/assets/icon.svg", alt: true }),
  "gdd",
);
const tools = [
  iconButton("keys", "Keyboard shortcuts", () => showHelp(shortcuts())),
  iconButton("theme", "Switch between light and dark", switchTheme),
];
document.body.append(h("header", "top", brand, project, sections, connection, tools), holder);

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || link.target || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
});
addEventListener("popstate", () => route(true));
listen(shortcuts);
setInterval(refreshTimes, 30_000);

watch((pulse) => {
  connection.textContent = pulse ? "Live" : "Not connected";
  connection.title = pulse
    ? "This page follows the queue"
    : "The page reconnects when gdd serves it again. Drafts are kept.";
  connection.classList.toggle("live", pulse !== null);
  holder.classList.toggle("offline", pulse === null);
  if (!pulse) {
    if (!view) fill(holder, blank("gdd is not answering", h("p", "", "This page loads as soon as it is back.")));
    return;
  }
  view?.refresh();
  if (pulse.run === run) return;
  run = pulse.run;
  syncAll();
  connect();
});

// Builds elements. Strings only ever become text nodes: the page's security policy forbids parsing HTML.

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} [attributes] A string gives the classes. `onclick` and the like take a function.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  if (typeof attributes === "string") {
    if (attributes) element.className = attributes;
  } else {
    for (const [name, value] of Object.entries(attributes)) {
      if (typeof value === "function") element.addEventListener(name.slice(2), value);
      else if (value === true) element.setAttribute(name, "");
      else if (value || value === 0) element.setAttribute(name, String(value));
    }
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Fills an element only if `data` differs from the last time, so that live updates leave focus and selection alone.
 * @param {Element} element
 * @param {unknown} data
 * @param {() => Child} draw
 */
export function redraw(element, data, draw) {
  const key = JSON.stringify(data);
  if (drawnFrom.get(element) === key) return;
  drawnFrom.set(element, key);
  fill(element, draw());
}

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";
const ICONS = {
  check: "M3 8.5l3.5 3.5L13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  down: "M4 6l4 4 4-4",
  up: "M4 10l4-4 4 4",
  unfold: "M5 5.5l3-3 3 3M5 10.5l3 3 3-3M2 8h2M7 8h2M12 8h2",
  comment: "M2.5 3h11v8H8l-3 2.5V11H2.5z",
  edit: "M2.5 13.5l.7-3L11 2.7 13.3 5l-7.8 7.8zM9.5 4.2l2.3 2.3",
  file: "M3.5 1.75h6l3 3v9.5h-9zM8 5.5v4M6 7.5h4M6 11.5h4",
  folder: "M1.75 3h4.5l1.5 2h6.5v8H1.75z",
  clock: `${RING}M8 4.5V8l2.5 1.5`,
  eye: "M1.5 8C3 5 5.3 3.5 8 3.5S13 5 14.5 8C13 11 10.7 12.5 8 12.5S3 11 1.5 8M8 6.25a1.75 1.75 0 1 0 0 3.5a1.75 1.75 0 0 0 0-3.5",
  approved: `${RING}M5.3 8.2l1.9 1.9 3.5-3.9`,
  changes: `${RING}M8 4.5v4M6 6.5h4M6 11h4`,
  closed: `${RING}M3.7 12.3l8.6-8.6`,
  info: `${RING}M8 7.5V11M8 5v.1`,
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  person: "M8 2.5a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5M3 13.5c.5-5 9.5-5 10 0",
  round: "M13.5 8a5.5 5.5 0 1 1-1.8-4.1M12 1.5v2.7H9.3",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.5 10.5l3 3",
  theme: `${RING}v12.5M8 5h5.4M8 8h6.2M8 11h5.4`,
  keys: "M1.5 4h13v8h-13zM4 6.5h.1M6.7 6.5h.1M9.3 6.5h.1M12 6.5h.1M5 9.5h6",
};

/** @typedef {keyof typeof ICONS} Icon */

/** @param {Icon} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/**
 * @param {Child} label
 * @param {() => unknown} onclick
 * @param {string} [classes]
 */
export function button(label, onclick, classes = "") {
  return h("button", { type: "button", class: `button ${classes}`, onclick }, label);
}

/**
 * @param {Icon} name
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function iconButton(name, label, onclick) {
  return h(
    "button",
    { type: "button", class: "button quiet square", title: label, "aria-label": label, onclick },
    icon(name),
  );
}

/**
 * @param {Child} label
 * @param {string} [tone]
 * @param {string} [title]
 */
export function badge(label, tone = "neutral", title = "") {
  return h("span", { class: `badge ${tone}`, title }, label);
}

/**
 * @param {string} tone
 * @param {Icon} name
 * @param {Child} content
 * @param {Leaf[]} actions
 */
export function notice(tone, name, content, ...actions) {
  return h("div", `notice ${tone}`, icon(name), h("div", "grow", content), actions);
}

/**
 * What stands in a view's place when there is nothing to show.
 * @param {string} title
 * @param {Child[]} content
 */
export function blank(title, ...content) {
  return h("div", "blank", h("h2", "", title), ...content);
}

/**
 * A row of buttons of which one is pressed.
 * @template {string} Value
 * @param {string} label
 * @param {[Value, string][]} options
 * @param {Value} chosen
 * @param {(value: Value) => unknown} choose
 */
export function segments(label, options, chosen, choose) {
  const buttons = options.map(([value, text]) => {
    const element = button(text, () => {
      for (const other of buttons) other.setAttribute("aria-pressed", String(other === element));
      choose(value);
    });
    element.setAttribute("aria-pressed", String(value === chosen));
    return element;
  });
  return h("div", { class: "segments", role: "group", "aria-label": label }, buttons);
}

/**
 * @param {string} label
 * @param {[string, string][]} options
 * @param {string} chosen
 * @param {(value: string) => unknown} choose
 */
export function select(label, options, chosen, choose) {
  const choices = options.map(([value, text]) => new Option(text, value));
  const element = h("select", { "aria-label": label }, choices);
  element.addEventListener("change", () => choose(element.value));
  element.value = chosen;
  return element;
}

/**
 * @param {Attributes} attributes
 * @param {string} value
 * @param {(value: string) => unknown} changed
 */
export function textArea(attributes, value, changed) {
  const element = h("textarea", attributes);
  element.addEventListener("input", () => changed(element.value));
  element.value = value;
  return element;
}

/**
 * @param {string} label
 * @param {string} value
 * @param {(value: string) => unknown} changed
 */
export function searchBox(label, value, changed) {
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, value });
  input.addEventListener("input", () => changed(input.value));
  return h("label", "search", icon("search"), input);
}

/**
 * Opens a modal dialog, which is removed when it closes.
 * @param {string} title
 * @param {string} classes
 * @param {Child[]} content
 */
export function openDialog(title, classes, ...content) {
  const dialog = h("dialog", { class: classes, "aria-label": title });
  dialog.addEventListener("close", () => dialog.remove());
  const close = iconButton("cross", "Close", () => dialog.close());
  fill(dialog, h("header", "", h("h2", "grow", title), close), ...content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Says something briefly at the foot of the window.
 * @param {string} text
 */
export function toast(text) {
  document.querySelector(".toast")?.remove();
  const element = h("div", { class: "toast", role: "alert" }, text);
  document.body.append(element);
  setTimeout(() => element.remove(), 8000);
}

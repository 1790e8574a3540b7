// Brings what is on screen up to date without replacing it, so that a click, the focus and a selection outlast the news.

import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */

/**
 * Makes an element's children look like these. An old element takes the place of a new one with the same key, and
 * keeps its own listeners, so those must not depend on anything that the key leaves out.
 * @param {Element} element
 * @param {Child[]} children
 */
export function update(element, ...children) {
  updateChildren(element, h("div", "", ...children));
}

/**
 * Gives an element the name by which `update` knows it among its siblings.
 * @template {HTMLElement} Keyed
 * @param {string} key
 * @param {Keyed} element
 */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

/** @param {Node} node */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const name = ["data-key", "href", "value", "class"].map((name) => node.getAttribute(name)).find(Boolean);
  return `${node.nodeName} ${name}`;
}

/**
 * @param {Element} element
 * @param {Element} model
 */
function updateChildren(element, model) {
  const unused = Map.groupBy([...element.childNodes], keyOf);
  const children = [...model.childNodes].map((wanted) => {
    const old = unused.get(keyOf(wanted))?.shift();
    if (!old) return wanted;
    if (old instanceof Element && wanted instanceof Element) {
      updateAttributes(old, wanted);
      updateChildren(old, wanted);
    } else if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return old;
  });
  for (const old of [...unused.values()].flat()) old.remove();

  let next = element.firstChild;
  for (const child of children) {
    // A node that is moved loses the focus, so the others move around that one.
    if (child === next || child.contains(document.activeElement)) next = child.nextSibling;
    else element.insertBefore(child, next);
  }
}

/**
 * @param {Element} element
 * @param {Element} model
 */
function updateAttributes(element, model) {
  for (const name of new Set([...element.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    // Whether a fold is open is the person's choice.
    if (name === "open" || value === element.getAttribute(name)) continue;
    if (value === null) element.removeAttribute(name);
    // The security policy forbids setting this one as an attribute.
    else if (name === "style" && element instanceof HTMLElement) element.style.cssText = value;
    else element.setAttribute(name, value);
  }
}

/** @type {PromiseWithResolvers<void> | undefined} */
let press;

/** Waits while a link or button is held down. If it moved away before the release, the click would be lost. */
export async function released() {
  while (press) await press.promise;
}

function endPress() {
  const ended = press;
  press = undefined;
  // The click follows the release at once, and must come first.
  if (ended) setTimeout(ended.resolve);
}

addEventListener("pointerdown", ({ target }) => {
  if (target instanceof Element && target.closest("a, button, summary")) press ??= Promise.withResolvers();
});
for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(name, endPress);

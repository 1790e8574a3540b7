// Remembers how far each list was scrolled and which link had the focus, for when the person comes back to it.
//
// The browser cannot do this itself, because a view is still empty when its address comes back.

/** @type {Map<string, { scroll: number, link: string | null | undefined }>} */
const places = new Map();

const address = () => location.pathname + location.search;

/**
 * @param {HTMLElement} element A view, before its content has loaded.
 * @param {boolean} isReturn Whether to go back to the place at which this address was left.
 * @param {AbortSignal} left
 */
export function keepPlace(element, isReturn, left) {
  const place = isReturn ? places.get(address()) : undefined;
  const remember = () => {
    const link = element.querySelector("a:focus")?.getAttribute("href");
    places.set(address(), { scroll: scrollY, link });
  };
  const loaded = new MutationObserver(() => {
    loaded.disconnect();
    if (left.aborted) return;
    if (place) {
      scrollTo(0, place.scroll);
      const links = [...element.querySelectorAll("a")];
      links.find((link) => link.getAttribute("href") === place.link)?.focus({ preventScroll: true });
    }
    for (const name of ["scroll", "focusin", "click"])
      addEventListener(name, remember, { capture: true, signal: left });
  });
  loaded.observe(element, { childList: true, subtree: true });
}

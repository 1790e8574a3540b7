// What a verdict will do to the findings that are open, as the review dialog shows it.

import { severityBadge } from "./composer.js";
import { h, redraw } from "./dom.js";
import { placeOf } from "./labels.js";
import { count, prose } from "./text.js";

/** @import { Reviewing } from "./reviewing.js" */
/** @import { Decision, Finding } from "./types.js" */

/** @param {Finding} finding */
function outline(finding) {
  const { severity, message } = finding;
  return [severityBadge(severity), h("span", "path", placeOf(finding)), h("span", "excerpt grow", prose(message))];
}

export class OpenFindings {
  element = h("div", "open-findings");

  /**
   * @param {Reviewing} reviewing
   * @param {() => void} changed
   */
  constructor(reviewing, changed) {
    this.reviewing = reviewing;
    this.changed = changed;
  }

  get #open() {
    return this.reviewing.history.findings.filter(({ state }) => state === "open");
  }

  /** What an approval would close. */
  get errors() {
    return this.#open.filter(({ severity }) => severity === "error");
  }

  /** Whether a request for changes would have a finding to point to. */
  get isAnyLeft() {
    return this.#open.some(({ id }) => !this.reviewing.ticked.has(id));
  }

  /**
   * What the person says of each. A request for changes keeps all that they have not ticked.
   * @param {Decision} decision
   */
  rechecks(decision) {
    if (decision !== "changes_requested") return [];
    return this.#open.map(({ id }) => [id, this.reviewing.ticked.has(id) ? "fixed" : "open"]);
  }

  /** @param {Decision} decision */
  update(decision) {
    redraw(this.element, [decision, this.#open], () => {
      if (decision === "approved") return this.#closed();
      return decision === "changes_requested" && this.#revised();
    });
    this.element.hidden = !this.element.hasChildNodes();
  }

  #closed() {
    const { errors } = this;
    const rows = errors.map((finding) => h("li", "row", outline(finding)));
    const caption = `Approving closes ${count(errors.length, "open error")}:`;
    return errors.length > 0 && [h("p", "", caption), h("ul", "pending", rows)];
  }

  /** Only a finding from before the latest revision can have been fixed. */
  #revised() {
    const revised = this.#open.filter(({ earlier }) => earlier?.length);
    const rows = revised.map((finding) => {
      const onchange = () => {
        if (!this.reviewing.ticked.delete(finding.id)) this.reviewing.ticked.add(finding.id);
        this.changed();
      };
      const box = h("input", { type: "checkbox", checked: this.reviewing.ticked.has(finding.id), onchange });
      return h("li", "", h("label", "row", box, outline(finding)));
    });
    const caption = "Tick what has been fixed. The rest stays open:";
    return revised.length > 0 && [h("p", "", caption), h("ul", "pending", rows)];
  }
}

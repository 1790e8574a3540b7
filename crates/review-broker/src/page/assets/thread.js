// The tab that shows how a review went: rounds, verdicts, findings and messages, in order.

import { get, messageOf, oneAtATime } from "./api.js";
import { draftBox } from "./composer.js";
import { badge, button, h, icon, notice, redraw, toast } from "./dom.js";
import { FindingCard } from "./finding.js";
import { isSend } from "./keys.js";
import { DECISIONS, isClaimed, phaseOf, placeOf, versionOf, who } from "./labels.js";
import { blocks } from "./panel.js";
import { codeBlock, count, lineCounts, markdown, plain, prose, time } from "./text.js";
import { released, update } from "./update.js";

/** @import { Child, Icon } from "./dom.js" */
/** @import { Reviewing } from "./reviewing.js" */
/** @import { Block, Finding, Proposal, StoredDiff, Verdict } from "./types.js" */

/** @typedef {{ subject: (key: string) => void, finding: (finding: Finding) => void }} Links Ways into the other tab. */
/** @typedef {{ key: string, at: string, data: unknown, draw: () => HTMLElement }} Entry */

/**
 * Audit events that no other entry tells of.
 * @type {Record<string, [Icon, string]>}
 */
const EVENTS = {
  review_claimed: ["eye", "took the review"],
  review_reclaimed: ["clock", "put it back in the queue"],
  review_cancelled: ["person", "stopped the reviewer"],
  no_verdict: ["warning", "gave no verdict"],
  person_needed: ["person", "left it to a person"],
  counter_patch_accepted: ["check", "accepted the counter-patch"],
  counter_patch_rejected: ["cross", "turned down the counter-patch"],
  dismissal_undone: ["warning", "opened a dismissed finding again"],
  review_withdrawn: ["closed", "withdrew the review"],
  review_closed: ["closed", "closed the review"],
};

/**
 * @param {Icon} name
 * @param {string} tone
 * @param {Child[]} headline
 * @param {Child[]} content
 */
function item(name, tone, headline, ...content) {
  return h(
    "div",
    "step",
    h("span", `marker ${tone}`, icon(name)),
    h("div", "grow", h("header", "", ...headline), ...content),
  );
}

/**
 * Puts the line that a finding is about on its card, once that round's files have loaded.
 * @param {Reviewing} reviewing
 * @param {Finding} finding
 * @param {FindingCard} card
 */
async function quoteLine(reviewing, finding, card) {
  const proposal = reviewing.history.proposals.find(({ id }) => id === finding.proposal_id);
  if (!proposal || !finding.line || (finding.path === null && finding.quote)) return;
  const text = (await reviewing.textAt(proposal, finding).catch(() => []))[finding.line - 1]?.trim();
  if (!text) return;
  const quote = codeBlock(text.slice(0, 400), finding.path ?? "md");
  quote.classList.add("quoted-line");
  card.line.replaceChildren(quote);
}

/** @param {StoredDiff} diff */
function sizeOf({ files }) {
  const sum = (/** @type {"added" | "removed"} */ field) => files.reduce((total, file) => total + file[field], 0);
  return [h("span", "", count(files.length, "file")), lineCounts(sum("added"), sum("removed"))];
}

/**
 * @param {Reviewing} reviewing
 * @param {Links} links
 * @param {Map<number, FindingCard>} cards Each finding keeps its card.
 * @returns {Entry[]}
 */
function entries(reviewing, links, cards) {
  const { history } = reviewing;
  /** @param {string} key */
  const said = (key) => history.markdown[key]?.length > 0 && h("div", "card speech", markdown(history.markdown[key]));
  /** @param {Finding} finding */
  const card = (finding) => {
    const known = cards.get(finding.id) ?? new FindingCard(reviewing, finding);
    cards.set(finding.id, known);
    quoteLine(reviewing, finding, known);
    return known.element;
  };

  /** @param {Proposal} proposal */
  const proposed = (proposal) => {
    const headline = [who(history.agent_type, null), `proposed ${versionOf(proposal)}`, time(proposal.created_at)];
    const show = button(
      proposal.diff ? "Show the diff" : "Show the plan",
      () => links.subject(`proposal:${proposal.id}`),
      "link",
    );
    return item(
      "round",
      "active",
      headline,
      h("div", "row wraps", h("span", "excerpt", prose(proposal.intent)), proposal.diff && sizeOf(proposal.diff), show),
    );
  };
  /** @param {Verdict} verdict */
  const judged = (verdict) => {
    const { did, tone, icon: name } = DECISIONS[verdict.verdict];
    const attempts = history.attempts.filter(({ verdict_id }) => verdict_id === verdict.id);
    const overruled = history.verdicts.find(({ overrules }) => overrules === verdict.id);
    const skipped = h(
      "ul",
      "",
      verdict.skipped.map(({ path, reason }) => h("li", "", h("span", "path", plain(path)), ` (${plain(reason)})`)),
    );
    const patches = history.counter_patches.filter(({ verdict_id }) => verdict_id === verdict.id);
    return item(
      name,
      tone,
      [
        who(verdict.reviewer, verdict.origin),
        did,
        time(verdict.created_at),
        attempts.map(({ reviewer, model, seconds }) => {
          const name = model ?? (attempts.length > 1 && reviewer);
          return h("span", "muted fact", name && `${plain(name)}, `, `${Math.ceil(seconds)} s`);
        }),
        overruled && badge(`overruled by ${plain(overruled.reviewer)}`),
      ],
      said(`verdict:${verdict.id}`),
      verdict.skipped.length > 0 && notice("warning", "warning", ["The reviewer was not shown:", skipped]),
      patches.map(({ id, status, diff }) =>
        h(
          "div",
          "card speech row wraps",
          h("strong", "", "Counter-patch"),
          badge(status),
          sizeOf(diff),
          button("Show the counter-patch", () => links.subject(`patch:${id}`), "link"),
        ),
      ),
    );
  };

  /** @type {(kind: string, stored: { id: number | string, created_at: string }, draw: () => HTMLElement, more?: unknown) => Entry} */
  const entry = (kind, stored, draw, more) => ({
    key: `${kind}:${stored.id}`,
    at: stored.created_at,
    data: [stored, more],
    draw,
  });
  const events = history.events.flatMap((event, id) => {
    const [name, did] = EVENTS[event.event_type] ?? [];
    const { reason, taken_from: from } = event.metadata ?? {};
    // A person claims and judges in one move, which is worth two entries only if it took the review from someone.
    if (
      !from &&
      event.event_type === "review_claimed" &&
      history.verdicts.some(({ created_at }) => created_at === event.created_at)
    )
      return [];
    // The entry beside these already says why the claim ended.
    if (from === event.actor || reason === "no_verdict" || reason === "needs_person" || reason === "cancelled")
      return [];
    const whom = typeof from === "string" && h("span", "", `from ${plain(from)}`);
    const why =
      typeof reason === "string" &&
      h("span", "", "(", prose(/^\w+$/.test(reason) ? reason.replaceAll("_", " ") : reason), ")");
    return name
      ? [
          entry(event.event_type, { ...event, id }, () =>
            item(name, "minor", [who(event.actor ?? "gdd", null), did, whom, why, time(event.created_at)]),
          ),
        ]
      : [];
  });
  // Entries of the same moment keep this order: a claim comes before its verdict, and a requeue after its cause.
  const isRequeue = (/** @type {Entry} */ { key }) => key.startsWith("review_reclaimed");
  return [
    ...events.filter((event) => !isRequeue(event)),
    ...history.proposals.map((proposal) => entry("proposal", proposal, () => proposed(proposal))),
    ...history.verdicts.map((verdict) =>
      entry("verdict", verdict, () => judged(verdict), [history.verdicts.length, history.counter_patches]),
    ),
    ...history.messages
      .filter(({ finding_id }) => !finding_id)
      .map((message) => {
        const headline = [
          who(message.author ?? (message.sender_role === "proposer" ? history.agent_type : "reviewer"), message.origin),
          "commented",
          time(message.created_at),
        ];
        return entry("message", message, () =>
          item("comment", "neutral", headline, !message.lists_findings && said(`message:${message.id}`)),
        );
      }),
    ...history.findings.map((finding) => ({
      ...entry("finding", finding, () => h("div", "step finding", card(finding))),
      data: finding.proposal_id,
    })),
    ...events.filter(isRequeue),
  ].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
}

/** @param {Reviewing} reviewing */
function replyBox(reviewing) {
  const { draft } = reviewing;
  const send = async () => {
    const reason = draft.text("reply");
    if (submit.disabled || !reason.trim()) return;
    submit.disabled = true;
    try {
      await reviewing.send("verdict", { decision: "comment", reason, seen: reviewing.seen.id }, ["reply"]);
    } catch (error) {
      toast(messageOf(error));
    }
    submit.disabled = false;
  };
  const attributes = { "aria-label": "Message", placeholder: "Write to the proposer, in Markdown" };
  const box = draftBox(draft, "reply", { ...attributes, onkeydown: (event) => isSend(event) && send() });
  draft.addEventListener("change", box.update);
  const submit = button("Send message", send, "needs-server");
  return h("div", "composer card", box.element, h("div", "row end", submit));
}

/** @param {Reviewing} reviewing */
function facts(reviewing) {
  const { history, seen } = reviewing;
  const rows = Object.entries({
    Proposer: `${history.agent_type} (${history.agent_role})`,
    Phase: phaseOf(history),
    Plan: history.plan,
    Task: history.task,
    Category: history.category,
    Priority: history.priority,
    Checkout: seen.diff?.checkout,
    Id: history.review_id,
    "Diff SHA-256": seen.diff?.sha256,
  }).flatMap(([name, value]) => (value ? [h("dt", "", name), h("dd", "", plain(value))] : []));
  /** @type {(label: string, move: string, question: string) => HTMLElement} */
  const action = (label, move, question) =>
    button(
      label,
      () => confirm(question) && reviewing.move(move, {}).catch((error) => toast(messageOf(error))),
      "small needs-server",
    );
  const actions = [
    isClaimed(history) &&
      action(
        "Release the claim",
        "release",
        `End the claim of ${plain(history.claimed_by ?? "")}? If gdd runs that reviewer, it is stopped, and the review waits for you.`,
      ),
    history.status === "approved" &&
      action("Close", "close", "Close this review? Its approval stays, and it takes no more comments."),
    !reviewing.final &&
      action("Withdraw", "withdraw", "Withdraw this review? It is closed for good, and not approved."),
  ];
  return [h("dl", "facts", rows), h("div", "row wraps", actions)];
}

export class ThreadTab {
  #steps = h("div", "steps");
  #aside = h("aside");
  #panels = h("div", "panel");
  /** @type {Map<string, HTMLElement>} */
  #drawn = new Map();
  /** @type {Map<number, FindingCard>} */
  #cards = new Map();
  #reply;

  /**
   * @param {Reviewing} reviewing
   * @param {Links} links
   */
  constructor(reviewing, links) {
    this.reviewing = reviewing;
    this.links = links;
    this.#reply = replyBox(reviewing);
    this.element = h(
      "div",
      { class: "thread", hidden: true },
      h("div", "", this.#steps, this.#reply, this.#panels),
      this.#aside,
    );
    reviewing.addEventListener("change", () => this.update());
    reviewing.draft.addEventListener("change", () => this.#updateCards());
  }

  #updateCards() {
    if (this.element.hidden) return;
    for (const finding of this.reviewing.history.findings) {
      const link = () => button(placeOf(finding), () => this.links.finding(finding), "link path");
      this.#cards.get(finding.id)?.update(finding, link);
    }
  }

  update() {
    if (this.element.hidden) return;
    const { reviewing } = this;
    for (const [index, { key, data, draw }] of entries(reviewing, this.links, this.#cards).entries()) {
      const holder = this.#drawn.get(key) ?? h("div");
      this.#drawn.set(key, holder);
      redraw(holder, data, draw);
      if (this.#steps.children[index] !== holder) this.#steps.insertBefore(holder, this.#steps.children[index] ?? null);
    }
    this.#updateCards();
    this.#reply.hidden = reviewing.closed && !reviewing.draft.text("reply");
    redraw(this.#aside, [reviewing.history.status, reviewing.history.claimed_by, reviewing.seen.id], () =>
      facts(reviewing).flat(),
    );
    this.#loadPanels();
  }

  #loadPanels = oneAtATime(async () => {
    /** @type {{ title: string, blocks: Block[] }[] | undefined} */
    const panels = await get(`reviews/${this.reviewing.history.review_id}/panels`).catch(() => undefined);
    if (!panels) return;
    await released();
    update(
      this.#panels,
      panels.map((panel) => h("section", "", h("h2", "", prose(panel.title)), blocks(panel.blocks))),
    );
  });
}

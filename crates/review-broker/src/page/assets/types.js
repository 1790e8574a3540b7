// The shapes of the server's answers. Only the type checker reads this file.

/**
 * @typedef {string | { tag: keyof HTMLElementTagNameMap, detail?: string, line?: number, children: Markdown[] }} Markdown
 * @typedef {"old" | "new"} Side
 * @typedef {"error" | "warning" | "info"} Severity
 * @typedef {"approved" | "changes_requested" | "comment"} Decision
 * @typedef {"peer" | "page" | "terminal" | "mcp" | "script"} Origin
 * @typedef {{ token: string, project: string, person: string, started_at: string, panels: { slug: string, title: string }[] }} Session
 * @typedef {{ element: HTMLElement, refresh: () => unknown, shortcuts: import("./keys.js").Shortcut[] }} View
 */

/**
 * @typedef {object} Review
 * @property {string} review_id
 * @property {"pending" | "claimed" | "in_review" | "approved" | "changes_requested" | "closed"} status
 * @property {boolean} approved
 * @property {string} intent
 * @property {string} agent_type
 * @property {string} agent_role
 * @property {string} phase
 * @property {string | null} plan
 * @property {string | null} task
 * @property {string | null} category
 * @property {"critical" | "normal" | "low"} priority
 * @property {number} round
 * @property {number} proposal_id
 * @property {string | null} diff_sha256
 * @property {string | null} claimed_by
 * @property {string | null} needs_person
 * @property {number} cursor
 * @property {string} created_at
 * @property {string} updated_at
 */

/**
 * @typedef {object} Stats
 * @property {number} total_reviews
 * @property {Record<string, number>} by_status
 * @property {Record<string, number>} by_category
 * @property {number | null} first_pass_rate_pct
 * @property {number | null} avg_time_to_verdict_seconds
 *
 * @typedef {Review & { assigned_to: string | null, waits_for: "you" | "reviewer" | "proposer" | null, cause: string | null }} QueueRow
 *
 * @typedef {object} Queue
 * @property {QueueRow[]} reviews
 * @property {number} total
 * @property {number} total_in_any_state How many reviews the search and the category match.
 * @property {{ you: number, reviewer: number }} waiting
 * @property {string[]} pool Its reviewers' names.
 * @property {Stats} stats
 */

/**
 * @typedef {{ mode: string, sha256: string }} Pin
 * @typedef {{ path: string, old_path?: string, added: number, removed: number, before?: Pin, after?: Pin }} FileSummary
 * @typedef {{ id: number, sha256: string, basis: string, checkout: string | null, files: FileSummary[], repairs: string[], pruned_at?: string }} StoredDiff
 * @typedef {{ id: number, round: number, created_at: string }} Stored
 * @typedef {Stored & { intent: string, description: string | null, diff: StoredDiff | null, from_counter_patch: number | null }} Proposal
 * @typedef {Stored & { verdict_id: number | null, status: string, diff: StoredDiff }} CounterPatch
 * @typedef {{ id: string, sender_role: string, author: string | null, origin: Origin | null, body: string, created_at: string, finding_id?: number, lists_findings?: boolean }} Message
 * @typedef {{ event_type: string, actor: string | null, metadata: { reason?: unknown, taken_from?: unknown, finding_id?: number, failure?: string } | null, created_at: string }} AuditEvent
 */

/**
 * @typedef {object} Verdict
 * @property {number} id
 * @property {number | null} proposal_id
 * @property {Decision} verdict
 * @property {string} reviewer
 * @property {Origin | null} origin
 * @property {{ path: string, reason: string }[]} skipped
 * @property {number | null} overrules
 * @property {string} created_at
 */

/**
 * @typedef {{ path: string | null, line: number | null, end_line?: number | null, side: Side }} Place
 *   No path means the description.
 *
 * @typedef {object} FindingFacts
 * @property {number} proposal_id
 * @property {number | null} verdict_id
 * @property {Severity} severity
 * @property {string} message
 * @property {string} [quote]
 * @property {string} [suggestion]
 * @property {{ result: string, blocks: boolean, evidence: string, checker: string }} [check]
 * @property {boolean} verified
 * @property {string} author
 * @property {Origin} origin
 * @property {string[]} raised_by
 * @property {string[]} other_wordings
 * @property {"open" | "fixed" | "dismissed" | "withdrawn"} state
 * @property {number} [closed_in_round]
 * @property {(Place & { proposal_id: number })[]} [earlier] Where it stood in earlier proposals.
 * @property {{ by: string, origin: Origin, reason: string | null, repeats?: number } | null} dismissal
 *
 * @typedef {Stored & Place & FindingFacts} Finding
 */

/**
 * @typedef {object} Past
 * @property {Proposal[]} proposals
 * @property {Verdict[]} verdicts
 * @property {Message[]} messages
 * @property {Finding[]} findings
 * @property {CounterPatch[]} counter_patches
 * @property {{ verdict_id: number | null, reviewer: string, model: string | null, seconds: number }[]} attempts What gdd asked of models.
 * @property {{ path: string, reason: string }[]} skipped The files that this round's reviewer was not shown.
 * @property {AuditEvent[]} events
 * @property {number[]} askable The findings whose model can be questioned.
 * @property {number | null} standing_verdict
 * @property {Record<string, Markdown[]>} markdown Each text, under a key such as `finding:7`.
 *
 * @typedef {Review & Past} History
 */

/**
 * @typedef {{ mode: string, bytes: number, picture: boolean, hash: string | null }} Version
 *   It has a hash only if the review does not hold its content.
 * @typedef {{ old_start: number, new_start: number, lines: string[] }} Hunk Lines keep their sign and ending.
 *
 * @typedef {object} FileDiff
 * @property {string | null} path Null for the description.
 * @property {string | null} old_path
 * @property {string} operation
 * @property {number} added
 * @property {number} removed
 * @property {boolean} binary
 * @property {boolean} lossy Whether some bytes are not UTF-8.
 * @property {Version | null} before
 * @property {Version | null} after
 * @property {Hunk[]} hunks
 * @property {string | null} text The whole file after the change, if it is known and not too large.
 * @property {string} fingerprint
 * @property {boolean} dropped In a comparison of rounds: the later round leaves this file alone.
 */

/**
 * @typedef {{ kind: "heading", text: string }
 *   | { kind: "text", text: string }
 *   | { kind: "code", text: string }
 *   | { kind: "markdown", nodes: Markdown[] }
 *   | { kind: "badge", text: string, tone: string }
 *   | { kind: "row", blocks: Block[] }
 *   | { kind: "table", head: string[], rows: Block[][] }
 *   | { kind: "figures", figures: [string, string][] }
 *   | { kind: "columns", columns: [string, Block[]][] }
 *   | { kind: "details", summary: string, blocks: Block[] }
 *   | { kind: "interval", low: number, value: number, high: number }
 *   | { kind: "plot", axis: string, unit: [string, string], points: Point[] }
 *   | { kind: "tree", label: Block, children: Block[] }
 *   | { kind: "review_link", text: string, id: string }
 *   | { kind: "panel_link", text: string, slug: string, path: string }} Block
 */

/**
 * @typedef {{ label: string, note: string, tone: string, amount: number, low: number, value: number, high: number }} Point
 */

export {};

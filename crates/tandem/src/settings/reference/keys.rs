//! The keys of each file.

use super::Kind::{self, Boolean, Integer, Number, OneOf, Switch, Text, TextOrTexts, Texts};
use super::Row;

const EFFORTS: Kind = OneOf(&["low", "medium", "high", "highest"]);
const AMOUNT: Kind = Number(0, None);

#[rustfmt::skip]
pub(super) const PLANNING: &[Row] = &[
    ("review.by", TextOrTexts, "", "Who reviews when `--by` is not given: an enabled peer, `auto`, `council` or `human`. A list is a panel. Unset, it is `auto` if a peer is enabled, else `human`."),
    ("review.max_rounds", Integer(1, None), "5", "After this many rounds with no approval, a review waits for a person."),
    ("review.instructions", Text, "", "Text that every reviewer is given, such as what to watch for."),
    ("review.effort", EFFORTS, "", "How hard a model thinks, for peers that take it."),
    ("review.block_on", OneOf(&["confirmed", "error", "warning"]), "\"confirmed\"", "Which findings block: errors and the warnings that a second reader confirms, only errors, or every warning too."),
    ("review.exclude", Texts, "", "Files that models are not shown, and that their approval covers all the same, written as in `.gitignore`. Unset, these are lock files."),
    ("review.require_person", Texts, "", "Files that only an approval from the page or a terminal covers, written as in `review.exclude`."),
    ("review.enabled", Boolean, "true", "`false` opens the gate."),
    ("review.fail_mode", OneOf(&["closed", "open"]), "\"closed\"", "`open` turns a missing approval, or an unreadable database, into a warning."),
    ("review.allow_override", Boolean, "false", "Permits `gdd gate --override`, which is logged."),
    ("review.required_gates.discuss", Boolean, "true", "`false` exempts `*CONTEXT.md` under `.planning/` from the gate."),
    ("review.required_gates.plan", Boolean, "true", "`false` exempts `*PLAN.md` under `.planning/`, and Claude Code's plans."),
    ("review.required_gates.verify", Boolean, "true", "`false` exempts `*UAT.md` and `*VERIFICATION.md` under `.planning/`."),
    ("review.required_gates.notes", Boolean, "", "`false` exempts any other `*.md` under `.planning/`. Unset, it follows `execute`."),
    ("review.required_gates.execute", Boolean, "true", "`false` exempts every other file."),
    ("review_granularity", OneOf(&["per_task", "per_plan"]), "\"per_task\"", "`per_plan` lets commits through, and gates only ranges."),
    ("execution_mode", OneOf(&["blocking", "optimistic"]), "\"blocking\"", "`optimistic` lets commits through, and reviews each in the background. `per_plan` overrules it."),
    ("reviewer_pool.max_pool_size", Integer(1, Some(10)), "3", "The most reviews that `gdd serve` runs at once."),
    ("reviewer_pool.scaling_ratio", Number(1, None), "3", "A worker is added for each this many reviews. With no `reviewer_pool` at all it is 1."),
    ("reviewer_pool.idle_timeout_seconds", AMOUNT, "300", "How long a worker may be idle."),
    ("reviewer_pool.max_ttl_seconds", AMOUNT, "3600", "The age at which an idle worker ends."),
    ("reviewer_pool.spawn_cooldown_seconds", AMOUNT, "10", "The least time between two calls of `spawn_reviewer`."),
    ("reviewer_pool.background_check_interval_seconds", AMOUNT, "30", "How often the pool looks for idle workers, and how long it rests after a database error."),
    ("reviewer_pool.claim_timeout_seconds", AMOUNT, "1200", "How long the claim of an MCP client or a person may be silent. 0 is for ever."),
    ("reviewer_pool.model", Text, "", "The model for `codex`."),
    ("reviewer_pool.reasoning_effort", EFFORTS, "", "Stands in for `review.effort`."),
    ("reviewer_pool.prompt_template_path", Text, "", "A `.md` or `.txt` file in the project, which is added to each prompt as notes."),
];

#[rustfmt::skip]
pub(super) const BUDGET: &[Row] = &[
    ("budget.daily_usd", AMOUNT, "", "The most US dollars since 00:00 UTC. Yours counts all projects, and a project's only its own."),
    ("budget.daily_calls", Integer(0, None), "", "The same for calls."),
    ("budget.review_usd", AMOUNT, "", "The most US dollars for all rounds of one review, or for one deliberation."),
    ("budget.review_calls", Integer(0, None), "", "The same for calls."),
];

#[rustfmt::skip]
pub(super) const DESIGN: &[Row] = &[
    ("peer_cli.enabled_peers", Texts, "", "The peers that may be sent this project's code. `gdd peers enable` edits it."),
    ("capability_gap_gate.K", Integer(1, None), "3", "How many groups of capability gaps must be stable to cross the stage gate. A bad value for this key or the next two takes its default."),
    ("capability_gap_gate.M", Integer(1, None), "10", "How many cycles running a stable group is seen in."),
    ("capability_gap_gate.stddev_threshold", Number(0, Some(1)), "0.05", "A stable group's rate has a standard deviation under this."),
];

/// The keys under `synod`.
#[rustfmt::skip]
pub(super) const COUNCIL: &[(&str, Kind, &str)] = &[
    ("seats", Texts, "The council's peers, which must be enabled. Unset, gdd takes up to three."),
    ("chair", Text, "The peer that judges and writes the answer. Unset, it is the first seat."),
    ("mode", OneOf(&["review", "design", "debug", "idea", "general"]), "The kind of question. Unset, the prompt decides."),
    ("tier", OneOf(&["fast", "standard", "deep", "ultra"]), "The models, effort and time limit. Unset, the prompt decides."),
    ("rounds", Integer(2, Some(4)), "The most rounds. Unset, the prompt decides."),
    ("timeout", Number(1, Some(86_400)), "Seconds for one call. Unset, it is the tier's."),
    ("max_calls", Integer(3, Some(10_000)), "The most calls in one run, retries included."),
    ("auto_classify", Switch, "`false` makes the mode `general` unless it is set."),
    ("dynamic_rounds", Switch, "`false` gives design and idea 4 rounds, and the other modes 3."),
    ("adaptive_timeout", Switch, "After 10 timed calls, a model's limit becomes 1.25 times its 99th percentile, plus 5 seconds."),
    ("evidence_first", Switch, "Probes the target and checks the prompt first, and rates the answer's citations."),
    ("skip_lint", Switch, "Goes on although the prompt names a wrong path or line."),
    ("allow_broken", Switch, "Goes on although the target's manifest does not parse."),
    ("debate_gate", Switch, "`false` runs every round, even if the seats agree."),
    ("gate_agree_threshold", Number(0, Some(1)), "How alike two first claims must be to skip the debate, if their verdicts differ."),
    ("gate_min_conf", Integer(0, Some(100)), "A seat's confidence below this forces a debate."),
    ("anonymize", Switch, "`false` lets prompts name the seats."),
    ("max_claims", Integer(1, Some(50)), "The claims that are kept of each answer."),
    ("split_margin", Number(0, Some(30)), "The least margin by which the court names a winner."),
    ("excerpt_kb", Integer(0, Some(32_000)), "How much of a target is sent."),
    ("exec_arbiter", Switch, "In review or debug mode, runs the target's tests once, for at most 120 seconds and without your keys."),
    ("session_dir", Text, "Where deliberations are stored, in place of `.design/synod`."),
];

#[rustfmt::skip]
pub(super) const ROUTING: &[Row] = &[
    ("adaptive_mode", OneOf(&["static", "hedge", "full"]), "\"static\"", "In `full`, `gdd ask --agent` picks through the bandit and records the outcome."),
    ("bandit_policy", OneOf(&["pooled", "thompson"]), "\"pooled\"", "Whether arms share their evidence, or each learns alone."),
    ("tier_overrides.NAME", Text, "", "Pins an agent's tier."),
    ("cache_ttl_seconds", AMOUNT, "3600", "The life of a cache entry that states none."),
];

#[rustfmt::skip]
pub(super) const USER: &[Row] = &[
    ("enabled_peers", Texts, "", "The peers for projects that have no list of their own."),
    ("trust_script_verdicts", Boolean, "false", "Makes a verdict from a script, or from an agent's shell, count as a person's."),
    ("forges.NAME.url", Text, "", "The front page of a forge of your own, for `gdd review --pr`."),
    ("forges.NAME.kind", OneOf(&["github", "gitlab", "gitea", "forgejo"]), "", "What it runs."),
    ("forges.NAME.token_env", Text, "", "The variable that holds its token. No peer is given that variable."),
    ("peers.NAME.kind", OneOf(&["acp", "app-server", "claude-code", "command", "openai", "anthropic", "google", "ollama"]), "", "The protocol of a new peer. `command` takes the prompt on stdin and answers on stdout. Leave it out to adjust a built-in peer."),
    ("peers.NAME.command", Texts, "", "A program on `PATH` or its full path, and then its arguments. `{model}` stands for the model."),
    ("peers.NAME.base_url", Text, "", "An API's address."),
    ("peers.NAME.api_key_env", Text, "", "The variable that holds an API's key."),
    ("peers.NAME.api_key_command", Texts, "", "A program that prints an API's key, and then its arguments."),
    ("peers.NAME.headers.NAME", Text, "", "A header for an API's requests. `{key}` stands for the key, and `${VARIABLE}` for that variable."),
    ("peers.NAME.variables.NAME", Text, "", "A variable for a program. `${VARIABLE}` stands for one of yours."),
    ("peers.NAME.api_version", Text, "", "The `anthropic-version` header. `2023-06-01` sends the key as `x-api-key`."),
    ("peers.NAME.model", Text, "", "The model that is used when none is named."),
    ("peers.NAME.roles", Texts, "", "The roles that the peer may take for `gdd ask --role`."),
    ("peers.NAME.context_tokens", Integer(1, None), "", "The model's window, which sets the size of a review's parts."),
    ("peers.NAME.max_output_tokens", Integer(1, None), "", "The longest answer that an API is asked for."),
    ("peers.NAME.temperature", AMOUNT, "", "Sent to an API when it is set."),
    ("aliases.NAME.NAME", Text, "", "By peer and alias, the model that the alias stands for. A variable such as `SYNOD_GEMINI_FLASH` overrides it."),
    ("prices.NAME.input", AMOUNT, "", "US dollars for a million tokens in. The name is a peer, a model or `PEER:MODEL`."),
    ("prices.NAME.output", AMOUNT, "", "The same for tokens out."),
    ("prices.NAME.cached", AMOUNT, "", "The same for tokens that are read from the vendor's cache."),
];

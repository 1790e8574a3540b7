//! `dialectic-pending.md`: frontmatter that says where a proposal came from, then its blocks.

use serde_json::Value;

use crate::frontmatter::{self, inline_list, quoted};
use crate::prompt::PromptRecord;
use crate::{Merge, Prompt, Reply, Target};

const VERSION: u64 = 1;
const UNKNOWN: &str = "unknown";

#[derive(Debug)]
pub(crate) struct Pending {
    pub(crate) reply: Reply,
    pub(crate) seen: PromptRecord,
    pub(crate) session: Option<String>,
}

pub(crate) fn render(prompt: &Prompt, reply: &Reply, options: &Merge) -> String {
    let name = |name: &Option<String>| quoted(name.as_deref().unwrap_or(UNKNOWN));
    let digests = prompt
        .seen
        .digests
        .iter()
        .map(|(target, digest)| format!("{target}_sha256: \"{digest}\""));
    let lines: Vec<String> = [
        format!("generated_at: {}", crate::stamp(options.now)),
        format!("source_session: {}", name(&options.session)),
        format!("model: {}", name(&reply.model)),
        format!("input_tokens: {}", Value::from(reply.input_tokens)),
        format!("output_tokens: {}", Value::from(reply.output_tokens)),
        format!("learnings_in: {}", prompt.learnings()),
        format!("sessions_in: {}", prompt.sessions()),
        format!(
            "cards_targeted: {}",
            inline_list(reply.blocks.iter().map(|block| block.target.as_str()))
        ),
    ]
    .into_iter()
    .chain(digests)
    .chain([
        format!("autonomy_grounded: {}", Value::from(prompt.seen.autonomy)),
        format!("schema_version: {VERSION}"),
    ])
    .collect();
    format!("---\n{}\n---\n\n{}", lines.join("\n"), reply.source)
}

pub(crate) fn parse(text: &str) -> Result<Pending, String> {
    let start_again = |problem: &str| format!("{problem}; mend the file, or derive again");
    let (yaml, body) =
        frontmatter::locate(text).ok_or_else(|| start_again("it has no frontmatter"))?;
    let fields = frontmatter::read(text, yaml).map_err(|problem| start_again(&problem))?;
    let reply = Reply::parse(&text[body..]);
    if reply.blocks.is_empty() {
        return Err(start_again("it holds no `diff` block with a target"));
    }
    let field = |key: &str| Some(fields.get(key)?.as_str()?.to_owned());
    let digest = |target: &Target| Some((*target, field(&format!("{target}_sha256"))?));
    let seen = PromptRecord {
        digests: Target::ALL.iter().filter_map(digest).collect(),
        autonomy: fields.get("autonomy_grounded").and_then(Value::as_bool),
    };
    Ok(Pending {
        reply,
        seen,
        session: field("source_session").filter(|id| id != UNKNOWN),
    })
}

/// The version of a file from a later gdd, which must be neither applied nor replaced.
pub(crate) fn later_version(text: &str) -> Option<u64> {
    let fields = frontmatter::read(text, frontmatter::locate(text)?.0).ok()?;
    let version = fields.get("schema_version")?.as_u64()?;
    (version > VERSION).then_some(version)
}

//! The heart of a code review, as plain functions of data: what a model is asked, and what its
//! reply means. Nothing here calls a model or stores anything.
//!
//! ```
//! use gdd_reviewer::{Answer, Layout, Subject, read_reply};
//!
//! let mut plan = Subject::new("Speed up search", None);
//! plan.description = "Drop the index, and scan the table.";
//! let layout = Layout::new(&plan, &|_| false, 72_000);
//! let prompt = layout.parts()[0].prompt();
//! assert!(prompt.text().contains("Drop the index"));
//!
//! let reply = r#"{"verdict": "changes_requested", "summary": "A scan is slower.", "findings": []}"#;
//! let answer = read_reply(reply, &prompt.shown());
//! assert!(matches!(answer, Ok(Answer::Final(opinion)) if !opinion.approves));
//! ```
//!
//! | Step | Use |
//! |---|---|
//! | Find the project's rules | [`rule_paths`] |
//! | Split a change into prompts, without the files and secrets that no model is shown | [`Layout`], whose words are in `src/prompts/` |
//! | Hold a model to the shape of an answer | [`review_schema`] and [`check_schema`] |
//! | Read a reply | [`read_reply`] and [`Finding::follow_quote`] |
//! | Show a reviewer the code that it asks for | [`Prompt::with_look`] |
//! | Have warnings checked | [`Layout::check_prompt`] and [`read_checks`] |
//! | Put a question about a finding | [`Layout::question_prompt`], [`answer_schema`] and [`read_answer`] |
//! | Make several reviewers one | [`merge()`], [`panel_verdict`] and [`Opinion::of_panel`] |
//! | Know a finding that was raised before | [`same_faults`], [`Finding::repeats`] and [`Source::find`] |
//! | Decide | [`Opinion::checked`], [`Opinion::combine`], [`Opinion::decide`] and [`secrets::added`] |

mod anchor;
mod background;
mod block_on;
mod check_prompt;
mod excerpt;
mod finding;
mod fix_prompt;
mod functions;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod listing;
mod look;
mod merge;
mod notebook;
mod opinion;
mod order;
mod panel;
mod parts;
mod phrases;
mod prompt;
mod quote;
mod recheck;
mod reply;
mod room;
mod rules;
mod schema;
pub mod secrets;
mod shorten;
mod since;
pub mod skip;
mod subject;
mod wording;

pub use anchor::{Anchor, Source, Spot};
pub use block_on::BlockOn;
pub use finding::{Check, CheckResult, Finding, Severity, path_spellings};
pub use fix_prompt::fix_prompt;
pub use look::{Look, MOST_LOOKS, Searchable};
pub use merge::{CodeOf, merge, same_faults};
pub use opinion::{KEPT_BYTES, Opinion, Unclear};
pub use order::is_source;
pub use panel::panel_verdict;
pub use parts::{Layout, MOST_PARTS, Part};
pub use prompt::{Prompt, clip};
pub use recheck::{OpenFinding, Recheck};
pub use reply::{Answer, read_answer, read_checks, read_reply};
pub use room::LEAST_ROOM;
pub use rules::{Rule, rule_paths};
pub use schema::{answer_schema, check_schema, review_schema};
pub use subject::Subject;

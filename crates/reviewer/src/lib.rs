//! The heart of a code review, as plain functions of data: what a model is asked, and what its
//! reply means. Nothing here calls a model or stores anything.
//!
//! ```
//! use gdd_reviewer::{Answer, Parts, Subject, read_reply};
//!
//! let mut plan = Subject::new("Speed up search", None);
//! plan.description = "Drop the index, and scan the table.";
//! let prompt = Parts::new(&plan, &|_| false, 72_000).next_prompt(72_000);
//! assert!(prompt.text().contains("Drop the index"));
//!
//! let reply = r#"{"verdict": "changes_requested", "summary": "A scan is slower.", "findings": []}"#;
//! let answer = read_reply(reply, &[prompt.material()]);
//! assert!(matches!(answer, Ok(Answer::Final(opinion)) if !opinion.approves));
//! ```
//!
//! | Step | Use |
//! |---|---|
//! | Split a change into prompts, without the files and secrets that no model is shown | [`Parts`], whose words are in `src/prompts/` |
//! | Hold a model to the shape of an answer | [`review_schema`] and [`check_schema`] |
//! | Read a reply | [`read_reply`], [`read_checks`] and [`find_quote`] |
//! | Know a finding that was raised before | [`Finding::repeats`] |
//! | Decide | [`Opinion::checked`], [`Opinion::combine`], [`Opinion::decide`] and [`secrets::added`] |

mod block_on;
mod finding;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod look;
mod opinion;
mod parts;
mod phrases;
mod prompt;
mod quote;
mod reply;
mod schema;
pub mod secrets;
pub mod skip;

pub use block_on::BlockOn;
pub use finding::{Check, CheckResult, Finding, Severity, path_spellings};
pub use look::{Look, MOST_LOOKS, Searchable};
pub use opinion::{KEPT_BYTES, Opinion, Unclear};
pub use parts::{LEAST_ROOM, MOST_PARTS, Parts, Subject};
pub use prompt::{Prompt, clip};
pub use quote::find_quote;
pub use reply::{Answer, read_checks, read_reply};
pub use schema::{check_schema, review_schema};

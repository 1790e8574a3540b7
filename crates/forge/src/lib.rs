//! Reads pull requests on GitHub, GitLab and Gitea or Forgejo, and posts reviews to them.
//!
//! This crate runs no git and decides no verdict. The caller brings the request's
//! [change](gdd_diff::Change) and what was made of it. A post can be repeated: only what the
//! token's account has not posted yet is sent.
//!
//! ```
//! use gdd_diff::Change;
//! use gdd_forge::{Address, Comment, Error, Forge, Kind, Post, Side, State};
//!
//! async fn object(forge: &Forge, diff: impl Fn(&str, &str) -> Change) -> Result<(), Error> {
//!     let request = forge.read().await?;
//!     let change = diff(&request.base, &request.head);
//!     let comment = Comment::new("1", "error", "An empty list divides by zero.")
//!         .in_file("mean.py")
//!         .on_lines(Side::New, 2..=2);
//!     let post = Post::new(State::ChangesRequested, "Changes requested by my-linter")
//!         .with_review("run-1", "One input fails.", [comment]);
//!     forge.post(&request, &change, &post).await.map(drop)
//! }
//!
//! let address = Address::parse("https://gitlab.example/tides/tables/-/merge_requests/7/diffs")?;
//! assert_eq!((address.kind(), address.repository()), (Kind::GitLab, "tides/tables"));
//! let forge = Forge::new(address, Some("a token".to_owned()));
//! # Ok::<(), Error>(())
//! ```

mod address;
mod error;
mod forge;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod github;
mod gitlab;
mod http;
mod markdown;
mod marker;
mod placement;
mod plan;
mod post;
mod pull_request;

pub use address::{Address, Kind};
pub use error::Error;
pub use forge::Forge;
pub use post::{Comment, Post, Posted, Side, State};
pub use pull_request::PullRequest;

//! Which of the refs in a clone a base trusts.

use gdd_git::Git;

use super::index::Tip;
use super::signed_commit::{self, Fault};
use super::ssh::{Distrust, Keygen};
use super::{ALLOWED_SIGNERS, REFS};
use crate::{Error, Project};

/// Where a job puts the refs that it fetches from a request's fork.
const FORK_REFS: &str = "refs/gdd/fork";

pub(crate) struct Signers {
    pub(crate) tips: Vec<Tip>,
    /// Whether the clone has any ref of records, trusted or not.
    pub(crate) has_refs: bool,
    /// A sentence for each ref that does not count.
    pub(crate) warnings: Vec<String>,
}

impl Signers {
    pub(crate) fn trusted_by(project: &Project, git: &Git, base: &str) -> Result<Signers, Error> {
        let list = [
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            REFS,
            FORK_REFS,
        ];
        let listing = git.line(&list, b"")?;
        let refs = listing.lines().filter_map(|line| line.split_once(' '));
        let mut refs: Vec<(&str, &str)> = refs.collect();
        refs.sort();
        refs.dedup_by_key(|(commit, _)| *commit);
        let mut signers = Signers {
            tips: Vec::new(),
            has_refs: !refs.is_empty(),
            warnings: Vec::new(),
        };
        let Some(allowed) = project.committed_text(git, base, ALLOWED_SIGNERS)? else {
            signers.warnings.push(format!(
                "the base, {base:.12}, has no {ALLOWED_SIGNERS} and so trusts nobody; run \
                 `gdd init --team`, and land that file first"
            ));
            return Ok(signers);
        };
        let keygen = Keygen::of(git, false)?;
        let ids: Vec<&str> = refs.iter().map(|(commit, _)| *commit).collect();
        for ((id, name), commit) in refs.into_iter().zip(signed_commit::read(git, &ids)?) {
            let problem = match signed_commit::fault(&keygen, &allowed, commit.as_deref())? {
                None => {
                    signers.tips.push(Tip {
                        name: name.to_owned(),
                        commit: id.to_owned(),
                    });
                    continue;
                }
                Some(Fault::Unsigned) => "is not a signed commit of records".to_owned(),
                Some(Fault::NewerFormat) => "has a format that only a newer gdd reads".to_owned(),
                Some(Fault::Distrusted(Distrust::UnknownSigner)) => {
                    format!("is signed with no key that the base's {ALLOWED_SIGNERS} allows")
                }
                Some(Fault::Distrusted(Distrust::BadSignature)) => {
                    "was forged or altered, or its key is not allowed for gdd".to_owned()
                }
            };
            (signers.warnings).push(format!("{name} {problem}; its records cover nothing"));
        }
        Ok(signers)
    }
}

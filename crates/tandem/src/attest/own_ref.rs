//! The user's own ref: joining its copies, adding to it and pushing it.

use gdd_git::Git;

use super::REFS;
use super::index::Tip;
use super::record::{Record, short_hash};
use super::signed_commit::{self, Fault};
use super::ssh::{Keygen, SigningKey, prompt_variables};
use crate::Error;

/// How far below a tip that the user has not signed gdd looks for one that they have.
const SEARCHED: &str = "--max-count=32";

/// `fast-import` builds a tree only on a branch. This one is dropped before it is ever written.
const UNWRITTEN: &str = "refs/gdd/unwritten";

pub(super) struct OwnRef<'a> {
    git: &'a Git,
    keygen: Keygen,
    key: SigningKey,
    has_terminal: bool,
    pub(super) name: String,
}

/// The ref as it is here and on a remote.
#[derive(Default)]
pub(super) struct Copies {
    local: Option<String>,
    remote: Option<String>,
    /// The commits of either that the user has signed, of which none descends from another.
    pub(super) tips: Vec<Tip>,
    pub(super) warnings: Vec<String>,
}

impl<'a> OwnRef<'a> {
    pub(super) fn new(git: &'a Git, key: SigningKey, has_terminal: bool) -> Result<Self, Error> {
        Ok(OwnRef {
            git,
            keygen: Keygen::of(git, has_terminal)?,
            name: format!("{REFS}/{}", key.id()),
            key,
            has_terminal,
        })
    }

    /// Git for a remote, which asks for a password only on a terminal.
    fn transport(&self) -> Git {
        let prompts = if self.has_terminal { "1" } else { "0" };
        let git = (self.git.clone()).with_variable("GIT_TERMINAL_PROMPT", prompts);
        let variables = prompt_variables(self.has_terminal).into_iter();
        variables.fold(git, |git, (name, value)| git.with_variable(name, value))
    }

    /// The commit that the ref has at this address, which is fetched if need be. No ref moves.
    pub(super) fn fetch(&self, url: &str) -> Result<Option<String>, Error> {
        let git = self.transport();
        let listing = git.line(&["ls-remote", "--", url, &self.name], b"")?;
        let mut refs = listing.lines().filter_map(|line| line.split_once('\t'));
        let Some((id, _)) = refs.find(|(_, name)| *name == self.name) else {
            return Ok(None);
        };
        if git.commit(id)?.is_none() {
            let fetch = [
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--refmap=",
            ];
            let alone = [
                "--no-recurse-submodules",
                "--no-auto-gc",
                "--",
                url,
                &self.name,
            ];
            git.run(&[fetch, alone].concat(), b"")?;
        }
        Ok(Some(id.to_owned()))
    }

    /// Reads the local ref beside what was [fetched](Self::fetch).
    pub(super) fn copies(&self, remote: Option<String>) -> Result<Copies, Error> {
        let local = ["rev-parse", "--quiet", "--verify", &self.name];
        let mut copies = Copies {
            local: self.git.optional_line(&local)?,
            remote,
            ..Copies::default()
        };
        let mut ids: Vec<&String> = copies.local.iter().chain(&copies.remote).collect();
        ids.dedup();
        let mut signed = Vec::new();
        for id in ids {
            let latest = self.latest_signed(id)?;
            if latest.as_ref() != Some(id) {
                copies.warnings.push(format!(
                    "{} was at {id:.12}, which you did not sign; what that adds is dropped",
                    self.name
                ));
            }
            signed.extend(latest);
        }
        if signed.len() > 1 {
            let independent = ["merge-base", "--independent", &signed[0], &signed[1]];
            let independent = self.git.line(&independent, b"")?;
            signed = independent.lines().map(str::to_owned).collect();
        }
        let tip = |commit| Tip {
            name: self.name.clone(),
            commit,
        };
        copies.tips = signed.into_iter().map(tip).collect();
        Ok(copies)
    }

    /// Others can write to the ref, and what they add must never get the user's signature.
    fn latest_signed(&self, tip: &str) -> Result<Option<String>, Error> {
        let Some(tip) = self.git.commit(tip)? else {
            return Ok(None);
        };
        let history = (self.git).line(&["rev-list", "--topo-order", SEARCHED, &tip, "--"], b"")?;
        let ids: Vec<&str> = history.lines().collect();
        let allowed = self.key.allowance("me");
        for (id, commit) in ids.iter().zip(signed_commit::read(self.git, &ids)?) {
            match signed_commit::fault(&self.keygen, &allowed, commit.as_deref())? {
                None => return Ok(Some((*id).to_owned())),
                Some(Fault::NewerFormat) => {
                    let problem =
                        format!("a newer gdd has written {}; upgrade this one", self.name);
                    return Err(Error::Signing { problem });
                }
                Some(_) => {}
            }
        }
        Ok(None)
    }

    /// Moves the local ref to a commit with all that the copies hold and these records, and returns
    /// it. Nothing is signed if one of the copies has all that. It fails if the ref has moved since.
    pub(super) fn add(&self, copies: &Copies, records: &[Record]) -> Result<Option<String>, Error> {
        let tips: Vec<&str> = copies.tips.iter().map(|tip| tip.commit.as_str()).collect();
        let commit = match (tips.as_slice(), records) {
            ([], []) => return Ok(None),
            ([only], []) => (*only).to_owned(),
            _ => {
                let tree = self.tree(&tips, records)?;
                signed_commit::write(self.git, &self.keygen, &self.key, &tree, &tips)?
            }
        };
        if copies.local.as_ref() != Some(&commit) {
            let old = copies.local.as_deref().unwrap_or_default();
            (self.git).run(&["update-ref", "--no-deref", &self.name, &commit, old], b"")?;
        }
        Ok(Some(commit))
    }

    fn tree(&self, tips: &[&str], records: &[Record]) -> Result<String, Error> {
        let mut stream = Vec::new();
        let mut entries = String::new();
        if let [ours, theirs] = tips {
            for file in self.git.tree_against(ours, theirs)? {
                if let [None, Some((_, blob))] = &file.sides {
                    entries += &format!("M 100644 {blob} {}\n", file.path);
                }
            }
        }
        for (record, mark) in records.iter().zip(2..) {
            let bytes = record.to_bytes();
            stream.extend(format!("blob\nmark :{mark}\ndata {}\n", bytes.len()).bytes());
            stream.extend(&bytes);
            let id = short_hash(&bytes);
            for key in record.keys() {
                entries += &format!("M 100644 :{mark} {}\n", key.entry(&id));
            }
        }
        let from = tips.first().map(|tip| format!("from {tip}\n"));
        let from = from.unwrap_or_default();
        let commit = format!(
            "commit {UNWRITTEN}\nmark :1\ncommitter gdd <> 0 +0000\ndata 0\n{from}{entries}\n\
             get-mark :1\nreset {UNWRITTEN}\ndone\n"
        );
        stream.extend(commit.bytes());
        let commit = self
            .git
            .line(&["fast-import", "--quiet", "--done"], &stream)?;
        Ok((self.git).line(&["rev-parse", &format!("{commit}^{{tree}}")], b"")?)
    }

    /// Pushes a commit, unless the remote's ref has moved since it was fetched.
    pub(super) fn push(&self, copies: &Copies, commit: &str, url: &str) -> Result<(), Error> {
        let seen = copies.remote.as_deref().unwrap_or_default();
        if seen == commit {
            return Ok(());
        }
        // The commit has all that the user signed of what was seen. The force is for the rest.
        let lease = format!("--force-with-lease={}:{seen}", self.name);
        let push = ["push", "--quiet", "--no-verify", "--no-follow-tags", &lease];
        let refspec = format!("{commit}:{}", self.name);
        let alone = [
            "--recurse-submodules=no",
            "--no-signed",
            "--",
            url,
            &refspec,
        ];
        self.transport().run(&[push, alone].concat(), b"")?;
        Ok(())
    }
}

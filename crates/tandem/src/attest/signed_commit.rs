//! The commit at the tip of a signer's ref.
//!
//! Its message is the line `gdd records, format 1`, a blank line and an SSH signature of all the
//! commit's bytes before that signature. Those name the tree and the parents. So one signature
//! vouches for every record, and none can be added, changed or left out without breaking it.

use gdd_git::Git;

use super::ssh::{Distrust, Keygen, SigningKey};
use crate::Error;

const SUBJECT: &str = "gdd records, format ";
const FORMAT: &str = "1";
const SIGNATURE: &str = "-----BEGIN SSH SIGNATURE-----";
const MOST_BYTES: u64 = 64 << 10;

/// Why a commit's records do not count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    Unsigned,
    Distrusted(Distrust),
    NewerFormat,
}

/// The signed text, the format and the signature.
pub(super) fn split(commit: &[u8]) -> Option<(&str, &str, &str)> {
    let commit = std::str::from_utf8(commit).ok()?;
    let (_, message) = commit.split_once("\n\n")?;
    let (subject, signature) = message.split_once("\n\n")?;
    let format = subject.strip_prefix(SUBJECT)?;
    let text = commit.strip_suffix(signature)?;
    (signature.starts_with(SIGNATURE)).then_some((text, format, signature))
}

/// The bytes of each commit, where it is one and is not too large.
pub(super) fn read(git: &Git, ids: &[&str]) -> Result<Vec<Option<Vec<u8>>>, Error> {
    Ok(git.objects("commit", ids, MOST_BYTES)?)
}

/// What stands against a commit, if one of the `allowed` signers is to have made it.
pub(super) fn fault(
    keygen: &Keygen,
    allowed: &str,
    commit: Option<&[u8]>,
) -> Result<Option<Fault>, Error> {
    let Some((text, format, signature)) = commit.and_then(split) else {
        return Ok(Some(Fault::Unsigned));
    };
    let verified = keygen.verify(allowed, text.as_bytes(), signature.as_bytes())?;
    Ok(match verified {
        Err(distrust) => Some(Fault::Distrusted(distrust)),
        Ok(()) => (format != FORMAT).then_some(Fault::NewerFormat),
    })
}

/// Signs and stores a commit, and returns its id.
pub(super) fn write(
    git: &Git,
    keygen: &Keygen,
    key: &SigningKey,
    tree: &str,
    parents: &[&str],
) -> Result<String, Error> {
    let who = git.line(&["var", "GIT_COMMITTER_IDENT"], b"")?;
    let parents: String = parents
        .iter()
        .flat_map(|id| ["parent ", id, "\n"])
        .collect();
    let text =
        format!("tree {tree}\n{parents}author {who}\ncommitter {who}\n\n{SUBJECT}{FORMAT}\n\n");
    let mut signature = keygen.sign(key, text.as_bytes())?;
    signature.retain(|byte| *byte != b'\r');
    let commit = [text.as_bytes(), &signature].concat();
    if fault(keygen, &key.allowance("me"), Some(&commit))?.is_some() {
        return Err(Error::Signing {
            problem: "the new signature does not fit the signing key's public half; name a plain \
                      SSH key, and no certificate, with `git config gdd.signingKey FILE`"
                .to_owned(),
        });
    }
    Ok(git.line(&["hash-object", "-t", "commit", "-w", "--stdin"], &commit)?)
}

//! Signs and verifies with `ssh-keygen -Y`, and finds the key as git does.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use gdd_git::Git;
use tempfile::NamedTempFile;

use super::record::short_hash;
use crate::Error;

/// It keeps a signature of git's, as on a commit, from passing for one of gdd's.
pub(crate) const NAMESPACE: &str = "gdd-attest";

/// Time to type a passphrase or to touch a key.
const DEADLINE: Duration = Duration::from_secs(60);
const MOST_OUTPUT: usize = 1 << 20;

/// The program that git signs with.
pub(super) struct Keygen {
    program: PathBuf,
    has_terminal: bool,
}

/// The user's key.
pub(crate) struct SigningKey {
    /// Its type and its data, without a comment.
    pub(crate) public: String,
    /// Its private or public file. Without one, an agent holds it.
    file: Option<PathBuf>,
}

/// Why a signature is not believed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Distrust {
    UnknownSigner,
    BadSignature,
}

fn problem(problem: String) -> Error {
    Error::Signing { problem }
}

fn setting(git: &Git, name: &str) -> Result<Option<String>, Error> {
    let value = git.optional_line(&["config", "--type=path", "--get", name])?;
    Ok(value.filter(|value| !value.is_empty()))
}

fn temporary(bytes: &[u8]) -> Result<NamedTempFile, Error> {
    let write = |mut file: NamedTempFile| file.write_all(bytes).map(|()| file);
    let file = NamedTempFile::new().and_then(write);
    file.map_err(Error::io(&std::env::temp_dir()))
}

/// The variables by which OpenSSH asks for a passphrase only where somebody can answer.
pub(super) fn prompt_variables(has_terminal: bool) -> Vec<(&'static str, &'static str)> {
    let has_dialog = std::env::var_os("SSH_ASKPASS").is_some_and(|program| !program.is_empty());
    match (has_terminal, has_dialog) {
        (true, true) => Vec::new(),
        (true, false) => vec![("SSH_ASKPASS_REQUIRE", "never")],
        (false, true) => vec![("SSH_ASKPASS_REQUIRE", "force")],
        (false, false) => vec![("SSH_ASKPASS_REQUIRE", "force"), ("SSH_ASKPASS", "false")],
    }
}

/// The type and the data of a public key's line.
fn public_key(line: &str) -> Option<String> {
    let mut words = line.split_whitespace();
    let (kind, data) = (words.next()?, words.next()?);
    let is_kind = ["ssh-", "ecdsa-", "sk-"]
        .iter()
        .any(|start| kind.starts_with(start));
    (is_kind && data.starts_with("AAAA")).then(|| format!("{kind} {data}"))
}

impl SigningKey {
    /// The key in git's `gdd.signingKey`, or else in its `user.signingKey`. A path is read from `top`.
    pub(crate) fn of(git: &Git, top: &Path) -> Result<SigningKey, Error> {
        const ADVICE: &str =
            "run `git config gdd.signingKey ~/.ssh/id_ed25519.pub`, with your own key";
        let Some(value) = setting(git, "gdd.signingKey")?.or(setting(git, "user.signingKey")?)
        else {
            return Err(problem(format!("git has no SSH signing key; {ADVICE}")));
        };
        if let Some(public) = public_key(value.strip_prefix("key::").unwrap_or(&value)) {
            return Ok(SigningKey { public, file: None });
        }
        let file = top.join(&value);
        if !file.is_file() {
            return Err(problem(format!(
                "git's signing key, `{value:.80}`, is neither an SSH key nor a file; {ADVICE}"
            )));
        }
        let read = |path: &Path| public_key(&gdd_files::read_text(path).ok()??);
        let public = match read(&file).or_else(|| read(&gdd_files::with_suffix(&file, ".pub"))) {
            Some(public) => Some(public),
            None => {
                let arguments = ["-y".as_ref(), "-f".as_ref(), file.as_os_str()];
                let output = Keygen::of(git, false)?.run(&arguments, b"")?;
                public_key(&String::from_utf8_lossy(&output.stdout))
            }
        };
        let public = public.ok_or_else(|| {
            problem(format!(
                "the public half of {value} cannot be read; if that is an SSH key, run \
                 `ssh-keygen -y -f {value} > {value}.pub`"
            ))
        })?;
        let file = Some(file);
        Ok(SigningKey { public, file })
    }

    /// What its ref is called, on every machine that has the key.
    pub(crate) fn id(&self) -> String {
        short_hash(self.public.as_bytes())
    }

    /// Its line of an `allowed_signers` file.
    pub(crate) fn allowance(&self, principal: &str) -> String {
        format!("{principal} namespaces=\"{NAMESPACE}\" {}", self.public)
    }
}

impl Keygen {
    pub(super) fn of(git: &Git, has_terminal: bool) -> Result<Keygen, Error> {
        let program = setting(git, "gpg.ssh.program")?;
        Ok(Keygen {
            program: program.as_deref().unwrap_or("ssh-keygen").into(),
            has_terminal,
        })
    }

    fn run(&self, arguments: &[&OsStr], input: &[u8]) -> Result<Output, Error> {
        let mut command = Command::new(&self.program);
        command
            .args(arguments)
            .envs(prompt_variables(self.has_terminal));
        gdd_process::run(command, input, DEADLINE, MOST_OUTPUT).map_err(|error| {
            let advice = match error {
                gdd_process::Error::Start(_) => "install OpenSSH 8.2 or later",
                _ => "if it waits for a passphrase, give the key to an agent with `ssh-add`",
            };
            problem(format!("{}: {error}; {advice}", self.program.display()))
        })
    }

    /// The armoured signature of a text.
    pub(super) fn sign(&self, key: &SigningKey, text: &[u8]) -> Result<Vec<u8>, Error> {
        let folder = tempfile::tempdir().map_err(Error::io(&std::env::temp_dir()))?;
        let (signed, literal) = (folder.path().join("records"), folder.path().join("key.pub"));
        std::fs::write(&signed, text).map_err(Error::io(&signed))?;
        std::fs::write(&literal, format!("{}\n", key.public)).map_err(Error::io(&literal))?;
        let mut arguments = ["-Y", "sign", "-n", NAMESPACE, "-f"]
            .map(OsStr::new)
            .to_vec();
        arguments
            .extend([key.file.as_ref().unwrap_or(&literal), &signed].map(|path| path.as_os_str()));
        let output = self.run(&arguments, b"")?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(problem(format!(
                "{} could not sign ({:.300}); if the key has a passphrase, or only its public half \
                 is on disk, give it to an agent with `ssh-add`",
                self.program.display(),
                said.trim().lines().last().unwrap_or_default(),
            )));
        }
        let signature = gdd_files::with_suffix(&signed, ".sig");
        std::fs::read(&signature).map_err(Error::io(&signature))
    }

    /// Whether one of the `allowed` signers has signed the text.
    pub(super) fn verify(
        &self,
        allowed: &str,
        text: &[u8],
        signature: &[u8],
    ) -> Result<Result<(), Distrust>, Error> {
        let allowed: String = allowed.lines().flat_map(|line| [line, "\n"]).collect();
        let (allowed, signature) = (temporary(allowed.as_bytes())?, temporary(signature)?);
        // Windows lets no other program open a file that is still open here.
        let (allowed, signature) = (allowed.into_temp_path(), signature.into_temp_path());
        let ask = |words: &[&str], input: &[u8]| {
            let mut arguments: Vec<&OsStr> = words.iter().map(OsStr::new).collect();
            arguments.extend(["-f".as_ref(), allowed.as_os_str()]);
            arguments.extend(["-s".as_ref(), signature.as_os_str()]);
            self.run(&arguments, input)
        };
        let found = ask(&["-Y", "find-principals"], b"")?;
        if !found.status.success() {
            return Ok(Err(Distrust::UnknownSigner));
        }
        for principal in String::from_utf8_lossy(&found.stdout).lines() {
            let verify = ["-Y", "verify", "-n", NAMESPACE, "-I", principal];
            if ask(&verify, text)?.status.success() {
                return Ok(Ok(()));
            }
        }
        Ok(Err(Distrust::BadSignature))
    }
}

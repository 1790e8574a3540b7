use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Output, Running};

/// A project in a scratch folder, with its own home, its own `PATH` and a cleared environment.
///
/// The `PATH` holds git and whatever [`Sandbox::install`] adds, so no real agent CLI is found.
#[derive(Debug)]
pub struct Sandbox {
    _scratch: tempfile::TempDir,
    top: PathBuf,
    gdd: PathBuf,
    environment: BTreeMap<OsString, OsString>,
}

impl Sandbox {
    /// An empty project that is not a git repository. `gdd` is the binary to test.
    pub fn new(gdd: impl Into<PathBuf>) -> Sandbox {
        let scratch = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(scratch.path()).unwrap();
        for folder in ["project", "home", "bin", "tmp"] {
            fs::create_dir(top.join(folder)).unwrap();
        }
        let mut sandbox = Sandbox {
            _scratch: scratch,
            top,
            gdd: gdd.into(),
            environment: BTreeMap::new(),
        };

        let git = which::which("git").expect("the tests need git");
        let mut path = vec![sandbox.scratch("bin")];
        if cfg!(windows) {
            path.extend(git.parent().map(Path::to_owned));
            for name in ["SystemRoot", "ComSpec", "PATHEXT"] {
                sandbox.set(name, std::env::var_os(name).unwrap_or_default());
            }
        } else {
            sandbox.install("git", &git);
        }
        sandbox.set("PATH", std::env::join_paths(path).unwrap());
        for (name, folder) in [
            ("HOME", "home"),
            ("USERPROFILE", "home"),
            ("XDG_CONFIG_HOME", "home/.config"),
            ("TMPDIR", "tmp"),
            ("TEMP", "tmp"),
        ] {
            sandbox.set(name, sandbox.scratch(folder));
        }
        sandbox.set("GIT_CONFIG_NOSYSTEM", "1");
        for who in ["AUTHOR", "COMMITTER"] {
            sandbox.set(format!("GIT_{who}_NAME"), "Test");
            sandbox.set(format!("GIT_{who}_EMAIL"), "test@example.invalid");
        }
        sandbox
    }

    /// Makes the project a git repository with no commits.
    pub fn with_git(self) -> Sandbox {
        self.git(&["init", "-q", "-b", "main", "--template="]);
        self
    }

    /// Sets an environment variable for every later command.
    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.environment.insert(name.into(), value.into());
    }

    /// Puts a program on the sandbox's `PATH` under `name`.
    pub fn install(&self, name: &str, program: impl AsRef<Path>) {
        let target = self
            .scratch("bin")
            .join(format!("{name}{}", std::env::consts::EXE_SUFFIX));
        #[cfg(unix)]
        std::os::unix::fs::symlink(program, target).unwrap();
        #[cfg(not(unix))]
        fs::copy(program, target).unwrap();
    }

    /// The project's folder.
    pub fn root(&self) -> PathBuf {
        self.scratch("project")
    }

    /// A path in the scratch folder that holds `project`, `home`, `bin` and `tmp`.
    pub fn scratch(&self, relative: &str) -> PathBuf {
        self.top.join(relative)
    }

    /// Writes a file of the project, creating its folders.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.root().join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Reads a text file of the project.
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.root().join(relative)).unwrap()
    }

    /// Writes the user's own `gdd/config.json`.
    pub fn user_config(&self, config: &serde_json::Value) {
        self.write("../home/.config/gdd/config.json", config.to_string());
    }

    /// Runs git in the project, requires success and returns its trimmed output.
    pub fn git(&self, arguments: &[&str]) -> String {
        let output = self.run(self.program("git").args(arguments), b"").exits(0);
        output.stdout.trim().to_owned()
    }

    /// Commits everything in the project.
    pub fn commit(&self, message: &str) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
    }

    /// A gdd command, to adjust and then pass to [`Sandbox::run`] or [`Running::start`].
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.gdd);
        command.args(arguments);
        command
    }

    /// Any program, set up to run in the sandbox.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.environment)
            .current_dir(self.root());
        command
    }

    /// Runs gdd to its end.
    pub fn gdd(&self, arguments: &[&str]) -> Output {
        self.run(&mut self.command(arguments), b"")
    }

    /// Starts gdd and leaves it running.
    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.command(arguments))
    }

    /// Runs a command to its end with `input` on stdin.
    pub fn run(&self, command: &mut Command, input: &[u8]) -> Output {
        let mut running = Running::start(command);
        running.send(input);
        running.finish()
    }

    /// The text with the scratch folder's path replaced by `$TMP`, for snapshots.
    pub fn redact(&self, text: impl ToString) -> String {
        let text = text.to_string().replace(self.top.to_str().unwrap(), "$TMP");
        if cfg!(windows) {
            text.replace('\\', "/")
        } else {
            text
        }
    }
}

//! What a command knows about where it runs: the project, the user's settings and the process.

use std::io::Read;
use std::path::{Path, PathBuf};

use gdd_tandem::{ConfigFile, Project};

use crate::failure::Failure;
use crate::reviewing::format::Format;

#[derive(Debug, Clone)]
pub(crate) struct Context {
    pub(crate) project: Project,
    /// `--json` was given.
    pub(crate) json: bool,
    /// `--format`, for the commands that take it.
    pub(crate) format: Option<Format>,
    /// `-C` was given.
    pub(crate) placed: bool,
}

impl Context {
    pub(crate) fn new(directory: Option<&Path>, json: bool) -> Result<Context, Failure> {
        let project = match directory {
            Some(root) => Project::at(root)?,
            None => Project::discover(Path::new("."))?,
        };
        Ok(Context {
            project,
            json,
            format: None,
            placed: directory.is_some(),
        })
    }

    /// The context of a project that is open already, for work that prints no result.
    pub(crate) fn of(project: Project) -> Context {
        Context {
            project,
            json: false,
            format: None,
            placed: true,
        }
    }

    /// The context for a server, whose project the Python broker's launchers name in a variable.
    pub(crate) fn for_broker(&self) -> Result<Context, Failure> {
        match path_variable("BROKER_REPO_ROOT").filter(|_| !self.placed) {
            Some(root) => Context::new(Some(&root), self.json),
            None => Ok(self.clone()),
        }
    }

    /// The context for a hook, whose caller says which folder it is working in.
    pub(crate) fn for_hook(&self, folder: &Path) -> Result<Context, Failure> {
        let mut context = self.clone();
        if !self.placed && folder.is_dir() {
            context.project = Project::discover(folder)?;
        }
        Ok(context)
    }

    pub(crate) fn user_config(&self) -> Result<Option<ConfigFile>, Failure> {
        Ok(user_config_path()
            .map(|path| ConfigFile::load(&path))
            .transpose()?)
    }

    /// Keeps gdd's files out of `git status`. Call it before writing any.
    pub(crate) fn prepare_state(&self) {
        if let Err(error) = self.project.hide_state_from_git() {
            crate::ui::warn(format!("gdd's own files may show in `git status`: {error}"));
        }
    }
}

/// The user's own settings file, if the environment says where their home is.
pub(crate) fn user_config_path() -> Option<PathBuf> {
    path_variable("GDD_CONFIG").or_else(|| Some(config_folder()?.join("gdd").join("config.json")))
}

/// An environment variable that names a path. An empty one counts as unset.
pub(crate) fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// The folder in which programs keep this user's settings.
pub(crate) fn config_folder() -> Option<PathBuf> {
    gdd_tandem::caller::config_folder(path_variable)
}

/// Reads a file, or stdin for `-`, and refuses more than `limit_mib` MiB without reading it all.
pub(crate) fn read_input(source: &Path, limit_mib: u64) -> Result<Vec<u8>, Failure> {
    let from_stdin = source == Path::new("-");
    let name = if from_stdin {
        "stdin".into()
    } else {
        source.to_string_lossy()
    };
    let limit = limit_mib << 20;
    let mut bytes = Vec::new();
    if from_stdin {
        std::io::stdin().take(limit + 1).read_to_end(&mut bytes)
    } else {
        std::fs::File::open(source).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
    }
    .map_err(|error| Failure::new(format!("cannot read {name}: {error}")))?;
    if bytes.len() as u64 > limit {
        return Err(Failure::new(format!(
            "{name} is over the limit of {limit_mib} MiB"
        )));
    }
    Ok(bytes)
}

/// The argument itself, or the text on stdin for `-`.
pub(crate) fn text_argument(argument: &str, limit_mib: u64) -> Result<String, Failure> {
    if argument != "-" {
        return Ok(argument.to_owned());
    }
    gdd_files::decode(&read_input(Path::new("-"), limit_mib)?)
        .map_err(|error| Failure::new(format!("stdin: {error}")))
}

/// The same, but the name of a file of prose stands for what the file holds.
pub(crate) fn document_argument(argument: &str, limit_mib: u64) -> Result<String, Failure> {
    const PROSE: [&str; 7] = ["md", "markdown", "mdx", "txt", "rst", "adoc", "org"];
    let path = Path::new(argument);
    let kind = path.extension().map(|kind| kind.to_ascii_lowercase());
    let is_document = kind.is_some_and(|kind| PROSE.iter().any(|prose| kind == *prose));
    // Any other file may hold secrets, so it is sent only on purpose.
    if !is_document && argument != "-" && path.is_file() {
        crate::ui::warn(format!(
            "`{argument}` is taken as text; to send that file, give `-` and pipe it in"
        ));
    }
    if !is_document || (argument.contains(char::is_whitespace) && !path.is_file()) {
        return text_argument(argument, limit_mib);
    }
    gdd_files::decode(&read_input(path, limit_mib)?)
        .map_err(|error| Failure::new(format!("{argument}: {error}")))
}

/// Runs async work. Only the commands that need a runtime pay for starting one.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()?;
    let result = runtime.block_on(work);
    // This drops every task, and so ends its child processes, but does not wait out a blocked
    // read of stdin.
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    result
}

/// Starts listening for Ctrl-C, SIGTERM and a closed terminal; the future ends at the first one.
///
/// From this call on, those signals no longer end the process by themselves.
#[cfg(unix)]
pub(crate) fn interrupted() -> Result<impl Future<Output = ()> + Send + 'static, Failure> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

/// Starts listening for Ctrl-C and a closed console; the future ends at the first one.
#[cfg(windows)]
pub(crate) fn interrupted() -> Result<impl Future<Output = ()> + Send + 'static, Failure> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    let mut close = tokio::signal::windows::ctrl_close()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = close.recv() => {}
        }
    })
}

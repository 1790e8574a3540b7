//! The folder in which sessions are kept.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::session_folder::{
    CALLS, CANCEL, Folder, META, Meta, PROBLEM_AS_SENT, PROMPT, RESULT, STATUS, VERSION,
};
use crate::{Attempt, Error, Outcome, Plan, Session, State, Status, text};

/// Stored deliberations. Any number of processes may use one at once.
///
/// Where a method takes an id, any unique start of it will do, with or without `synod-`; so will
/// its last six digits.
#[derive(Debug, Clone)]
#[doc(alias = "store")]
pub struct Archive {
    pub(crate) root: PathBuf,
    project: Option<String>,
}

/// What an [`Archive`] holds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The sessions, newest first.
    pub sessions: Vec<Status>,
    /// An error for each one that cannot be read.
    pub unreadable: Vec<Error>,
}

impl Archive {
    /// The sessions in this folder, which is created when it is first written to.
    pub fn new(folder: impl Into<PathBuf>) -> Archive {
        Archive {
            root: folder.into(),
            project: None,
        }
    }

    /// Labels new sessions, and has [`Archive::list`] and [`Archive::clean`] pass over those of
    /// other projects that share the folder.
    pub fn with_project(mut self, label: impl Into<String>) -> Archive {
        self.project = Some(label.into());
        self
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Checks that a session could be stored, and leaves nothing behind.
    pub fn check_writable(&self) -> Result<(), Error> {
        let existing = self.root.ancestors().find(|folder| folder.exists());
        tempfile::tempfile_in(existing.unwrap_or(Path::new(".")))
            .map(drop)
            .map_err(Error::io(&self.root))
    }

    /// Stores a new session, after [`Plan::check`]. Nobody is asked until it is run.
    pub fn create(&self, plan: Plan) -> Result<Session, Error> {
        plan.check()?;
        let now = jiff::Timestamp::now();
        let random = uuid::Uuid::new_v4().as_fields().0 >> 8;
        let id = format!("synod-{}-{random:06x}", now.strftime("%Y%m%d-%H%M%S"));
        let folder = self.folder(id);
        fs::create_dir_all(&self.root).map_err(Error::io(&self.root))?;
        create_private(&folder.path).map_err(Error::io(&folder.path))?;
        let lock = folder.lock()?;

        let problem = plan.problem();
        folder.write(PROMPT, &plan.prompt)?;
        folder.write(PROBLEM_AS_SENT, &problem)?;
        if let Some(excerpts) = &plan.excerpts {
            folder.write_json("phase0.5/excerpts.json", excerpts)?;
        }
        if let Some(probe) = &plan.probe {
            folder.write_json("phase0.5/probe/probe.json", probe)?;
        }
        if plan.charter.settings.evidence_first {
            folder.write_json("phase0.5/lint.json", &plan.lint)?;
            folder.write_json("phase0.5/tier.json", &plan.charter.classification)?;
        }
        let order = text::shuffled(&folder.id, 0..plan.charter.roster.panel);
        let meta = Meta {
            version: VERSION,
            created_at: now,
            project: self.project.clone(),
            title: text::one_line(
                text::head(plan.prompt.trim_start().lines().next().unwrap_or(""), 1_000),
                120,
            ),
            letters: order
                .into_iter()
                .filter_map(|place| ('A'..).nth(place))
                .collect(),
            charter: plan.charter,
        };
        // Last, because a folder without it is not a session.
        folder.write_json(META, &meta)?;
        Ok(Session::new(self.root.clone(), folder, meta, problem, lock))
    }

    /// Takes up a stored session with the settings and excerpts that it started with. Running a
    /// complete one returns its outcome and asks nobody.
    pub fn resume(&self, id: &str) -> Result<Session, Error> {
        let folder = self.find(id)?;
        let meta = folder.meta()?;
        let lock = folder.lock()?;
        folder.remove(CANCEL)?;
        if !folder.has(RESULT) {
            // So that whoever polls it does not see the state in which it last stopped.
            let mut status = Status::of(&folder, &meta);
            status.set(State::Running);
            status.save(&folder)?;
        }
        let problem = folder.read(PROBLEM_AS_SENT)?;
        let mut session = Session::new(self.root.clone(), folder, meta, problem, lock);
        session.resumed = true;
        Ok(session)
    }

    /// A session's progress.
    pub fn status(&self, id: &str) -> Result<Status, Error> {
        let folder = self.find(id)?;
        Ok(Status::of(&folder, &folder.meta()?))
    }

    /// A session's outcome, once it is complete.
    pub fn outcome(&self, id: &str) -> Result<Option<Outcome>, Error> {
        self.find(id)?.read_json(RESULT)
    }

    /// A session's whole prompt.
    pub fn prompt(&self, id: &str) -> Result<String, Error> {
        self.find(id)?.read(PROMPT)
    }

    /// Every call that a session has finished. A line cut short by a crash is passed over.
    pub fn attempts(&self, id: &str) -> Result<Vec<Attempt>, Error> {
        let folder = self.find(id)?;
        let log = if folder.has(CALLS) {
            folder.read(CALLS)?
        } else {
            String::new()
        };
        Ok(log
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect())
    }

    /// Every stored session.
    pub fn list(&self) -> Result<Listing, Error> {
        let (mut found, mut faults) = (Vec::new(), Vec::new());
        for folder in self.folders()?.iter().filter(|folder| folder.has(META)) {
            match folder.meta() {
                Ok(meta) if self.owns(&meta) => {
                    found.push((meta.created_at, Status::of(folder, &meta)))
                }
                Ok(_) => {}
                Err(error) => faults.push(error),
            }
        }
        found.sort_by_key(|(created, _)| std::cmp::Reverse(*created));
        Ok(Listing {
            sessions: found.into_iter().map(|(_, status)| status).collect(),
            unreadable: faults,
        })
    }

    /// Tells a session to stop, and returns its status as it then is. A runner notices within a
    /// second; no process is signalled. Finished calls are kept, and it can be resumed.
    pub fn cancel(&self, id: &str) -> Result<Status, Error> {
        let folder = self.find(id)?;
        let meta = folder.meta()?;
        let mut status = Status::of(&folder, &meta);
        if status.status == State::Running {
            folder.write(CANCEL, "")?;
        } else if status.can_resume {
            let _lock = folder.lock()?;
            status.set(State::Cancelled);
            status.save(&folder)?;
        }
        Ok(status)
    }

    /// Removes the sessions that have not moved for `age` and are not running, and returns their
    /// ids. Those of a newer version stay.
    pub fn clean(&self, age: Duration) -> Result<Vec<String>, Error> {
        let mut removed = Vec::new();
        for folder in self.folders()? {
            let ours = match folder.meta() {
                Ok(meta) => self.owns(&meta),
                Err(error) => matches!(error, Error::Damaged { .. }),
            };
            let moved = (folder
                .file(STATUS)
                .metadata()
                .or_else(|_| folder.path.metadata()))
            .and_then(|about| about.modified())
            .map_err(Error::io(&folder.path))?;
            let idle = SystemTime::now().duration_since(moved).unwrap_or_default();
            if !ours || idle < age || folder.is_locked() {
                continue;
            }
            // Without its meta.json it cannot be resumed, so the lock can go before the folder,
            // as Windows needs.
            let Ok(lock) = folder.lock() else { continue };
            folder.remove(META)?;
            drop(lock);
            fs::remove_dir_all(&folder.path).map_err(Error::io(&folder.path))?;
            removed.push(folder.id);
        }
        Ok(removed)
    }

    fn owns(&self, meta: &Meta) -> bool {
        self.project.is_none() || meta.project.is_none() || self.project == meta.project
    }

    fn folder(&self, id: String) -> Folder {
        Folder {
            path: self.root.join(&id),
            id,
        }
    }

    fn folders(&self) -> Result<Vec<Folder>, Error> {
        let entries = match fs::read_dir(&self.root) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(Error::io(&self.root))?,
        };
        let mut ids: Vec<String> = (entries.flatten())
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| text::regex!(r"^synod-\d{8}-\d{6}-[0-9a-f]{6}$").is_match(name))
            .collect();
        ids.sort();
        Ok(ids.into_iter().map(|id| self.folder(id)).collect())
    }

    fn find(&self, id: &str) -> Result<Folder, Error> {
        let (start, end) = (
            format!("synod-{}", id.trim_start_matches("synod-")),
            format!("-{id}"),
        );
        let mut matches = self.folders()?;
        matches.retain(|it| (it.id.starts_with(&start) || it.id.ends_with(&end)) && it.has(META));
        match (matches.len(), matches.pop()) {
            (1, Some(folder)) if !id.is_empty() => Ok(folder),
            (count @ 2.., _) => Err(Error::Ambiguous {
                prefix: id.to_owned(),
                count,
            }),
            _ => Err(Error::NotFound { id: id.to_owned() }),
        }
    }
}

fn create_private(path: &Path) -> std::io::Result<()> {
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    builder.create(path)
}

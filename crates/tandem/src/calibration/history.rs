//! A project's history, with what has been read of it so far.

use std::cell::OnceCell;
use std::collections::HashMap;

use gdd_git::{FileStat, Git, LogEntry};
use gdd_review_broker::Exclusions;

use super::case::{Case, Evidence};
use super::edits::is_code;
use super::messages::Pointer;
use crate::{Error, Project, ReviewSettings};

/// Older commits than these are not searched.
const MOST_COMMITS: usize = 50_000;
/// A larger commit is no case: it costs much to review, and its fault is hard to pin on it.
const MOST_LINES: usize = 500;
const MOST_FILES: usize = 20;

pub(super) struct History {
    pub(super) git: Git,
    /// Each commit comes before its parents, and is known by its place here.
    pub(super) log: Vec<LogEntry>,
    /// The places, in the order of their commits' ids.
    by_id: Vec<usize>,
    by_subject: OnceCell<HashMap<String, Vec<usize>>>,
    exclusions: Exclusions,
    stats: HashMap<String, Vec<FileStat>>,
}

impl History {
    pub(super) fn read(project: &Project, settings: &ReviewSettings) -> Result<History, Error> {
        if project.repository().is_none() {
            return Err(Error::git(
                "this folder is not in a git repository, whose history the cases come from; run this in one",
            ));
        }
        let git = project.git()?;
        if git.is_shallow()? {
            return Err(Error::git(
                "this is a shallow clone, which lacks the history that cases come from; run \
                 `git fetch --unshallow`",
            ));
        }
        let log = git.log(MOST_COMMITS)?;
        let mut by_id = Vec::from_iter(0..log.len());
        by_id.sort_unstable_by_key(|place| &log[*place].id);
        Ok(History {
            git,
            log,
            by_id,
            by_subject: OnceCell::new(),
            exclusions: settings.exclude.clone(),
            stats: HashMap::new(),
        })
    }

    /// The place of the only commit whose id starts with this.
    pub(super) fn place_of(&self, start: &str) -> Option<usize> {
        let id = |place: &usize| self.log[*place].id.as_str();
        let first = self.by_id.partition_point(|place| id(place) < start);
        let rest = self.by_id.iter().skip(first);
        only(
            rest.take_while(|place| id(place).starts_with(start))
                .copied(),
        )
    }

    /// The place of the earlier commit that the message of the one at `from` points at.
    pub(super) fn resolve(&self, from: usize, pointer: &Pointer) -> Option<usize> {
        let earlier = |key: &str| {
            let places = self
                .by_subject
                .get_or_init(|| index_subjects(&self.log))
                .get(key)?;
            only(places.iter().copied().filter(|place| *place > from))
        };
        let place = match pointer {
            Pointer::Id(id, quoted) => self.place_of(id).or_else(|| earlier(quoted.as_ref()?)),
            Pointer::Subject(quoted) => earlier(quoted),
            Pointer::PullRequest(number) => earlier(&format!("(#{number})")),
        };
        place.filter(|place| *place > from)
    }

    /// The first ancestor along first parents that lies more than `distance` places back.
    pub(super) fn ancestor_beyond(&self, start: usize, distance: usize) -> Option<usize> {
        let parent = |place: &usize| self.place_of(self.log[*place].parents.first()?);
        let mut ancestors = std::iter::successors(Some(start), parent).skip(2);
        ancestors.find(|place| *place > start + distance)
    }

    /// Reads which files these commits change, in one run of git.
    pub(super) fn load(&mut self, places: impl IntoIterator<Item = usize>) -> Result<(), Error> {
        let ids = places.into_iter().map(|place| self.log[place].id.clone());
        self.load_ids(ids.collect())
    }

    pub(super) fn load_ids(&mut self, mut ids: Vec<String>) -> Result<(), Error> {
        ids.retain(|id| !self.stats.contains_key(id));
        ids.sort_unstable();
        ids.dedup();
        if ids.is_empty() {
            return Ok(());
        }
        let mut found = (self.git).file_stats(&Vec::from_iter(ids.iter().map(String::as_str)))?;
        for id in ids {
            let mut files = found.remove(&id).unwrap_or_default();
            let is_excluded = |path: &str| self.exclusions.matches(path);
            files.retain(|file| !is_excluded(&file.path) && !is_excluded(&file.old_path));
            self.stats.insert(id, files);
        }
        Ok(())
    }

    /// The files of a [loaded](History::load) commit, less those that `review.exclude` names.
    pub(super) fn files(&self, commit: &LogEntry) -> &[FileStat] {
        self.stats.get(&commit.id).map_or(&[], Vec::as_slice)
    }

    /// Those of them that are the product's code, and whose lines change.
    pub(super) fn code_files(&self, commit: &LogEntry) -> Vec<&FileStat> {
        let files = self.files(commit).iter();
        files
            .filter(|file| file.lines > 0 && is_code(&file.path) && is_code(&file.old_path))
            .collect()
    }

    pub(super) fn lines(&self, commit: &LogEntry) -> usize {
        self.files(commit).iter().map(|file| file.lines).sum()
    }

    /// Whether a loaded commit changes code, and is not large.
    pub(super) fn is_fit(&self, commit: &LogEntry) -> bool {
        self.lines(commit) <= MOST_LINES
            && self.files(commit).len() <= MOST_FILES
            && !self.code_files(commit).is_empty()
    }

    /// Each of these files as a commit has it, with nothing for one that it lacks.
    pub(super) fn contents<'a>(
        &self,
        commit: Option<&String>,
        paths: impl IntoIterator<Item = &'a String>,
    ) -> Result<Vec<Option<Vec<u8>>>, Error> {
        let paths: Vec<String> = paths.into_iter().cloned().collect();
        match commit {
            Some(commit) => Ok(self.git.contents_in(commit, &paths)?),
            None => Ok(vec![None; paths.len()]),
        }
    }

    /// A loaded commit as a case, as yet without a fix.
    pub(super) fn case(&self, commit: &LogEntry, evidence: Evidence) -> Case {
        Case {
            commit: commit.id.clone(),
            fix: None,
            evidence,
            subject: commit.subject().to_owned(),
            fix_subject: None,
            files: self.files(commit).len(),
            lines: self.lines(commit),
            fixed_lines: Vec::new(),
            fix_text: None,
        }
    }
}

/// The places of the commits with each subject, and with each pull request's number that ends one.
fn index_subjects(log: &[LogEntry]) -> HashMap<String, Vec<usize>> {
    let mut index: HashMap<String, Vec<usize>> = HashMap::new();
    for (place, commit) in log.iter().enumerate() {
        let subject = commit.subject();
        let last_word = subject.rsplit_once(' ').map(|(_, word)| word);
        for key in last_word
            .filter(|word| word.starts_with("(#"))
            .into_iter()
            .chain([subject])
        {
            index.entry(key.to_owned()).or_default().push(place);
        }
    }
    index
}

/// The one item, if there is exactly one.
pub(super) fn only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|_| items.next().is_none())
}

//! Finds the records that bear on a range, and makes a broker of them for the gate to ask.
//!
//! Most ranges need only the approvals that lead to their own versions. A file that those do not
//! cover, or on which someone has said no, is traced: records are sought on its earlier bases too.

use std::collections::{BTreeSet, HashMap, HashSet};

use gdd_git::{Entry, Git, Object, Span, Version};
use gdd_review_broker::diff::FileChange;
use gdd_review_broker::gate::ImportedVerdict;
use gdd_review_broker::{Broker, Decision, Origin, Pin};

use super::RangeFiles;
use super::contents::Contents;
use super::index::{Found, Index, Key, Tip};
use super::record::{FileTransition, Record, Verdict};
use super::traced::Traced;
use crate::{Error, Project};

const MOST_TRACED: usize = 256;
/// The most records in a chain that is followed.
const LONGEST_CHAIN: usize = 64;

pub(crate) struct Evidence<'a> {
    git: &'a Git,
    span: &'a Span,
    files: RangeFiles,
    pins: HashMap<Object, Pin>,
    index: Index<'a>,
    contents: Contents<'a>,
    /// The versions that the range makes, and those that traced files had before it.
    made: HashSet<Key>,
    landed: HashSet<Key>,
    traced: Vec<Traced>,
}

impl<'a> Evidence<'a> {
    pub(crate) fn gather(git: &'a Git, tips: &'a [Tip], span: &'a Span) -> Result<Self, Error> {
        let files = RangeFiles::of(git, span)?;
        // A merge that drops a change keeps a version that the range has only started from.
        let has_merge = (files.commits.iter()).any(|(commit, _)| commit.parents.len() > 1);
        let results = |file: &Entry| {
            let sides = file.sides.clone().into_iter().skip(usize::from(!has_merge));
            sides
                .map(|version| (file.path.clone(), version))
                .collect::<Vec<_>>()
        };
        let results: Vec<(String, Version)> = files.all().flat_map(results).collect();
        let mut evidence = Evidence {
            git,
            span,
            pins: git.pins(results.iter().filter_map(|(_, version)| version.as_ref()))?,
            files,
            index: Index::new(git, tips),
            contents: Contents::new(git),
            made: HashSet::new(),
            landed: HashSet::new(),
            traced: Vec::new(),
        };
        let made = |(path, version): &(String, Version)| Key::to(path, evidence.pin(version));
        evidence.made = results.iter().map(made).collect();
        let rejected = evidence.files.all().map(|file| Key::rejected(&file.path));
        (evidence.index).find(rejected.chain(evidence.made.iter().cloned()))?;

        let standing = evidence.index.standing().map(|(_, record)| record);
        let rejections = standing.filter(|record| record.verdict == Verdict::Rejected);
        let files = rejections.flat_map(|record| &record.files);
        evidence.trace(files.map(|file| file.path.clone()).collect())?;
        Ok(evidence)
    }

    fn pin(&self, version: &Version) -> Option<&Pin> {
        self.pins.get(version.as_ref()?)
    }

    /// The files whose new version no record names, so that only tracing could cover them.
    pub(crate) fn unnamed(&self) -> BTreeSet<String> {
        let standing = self.index.standing();
        let named: HashSet<Key> = standing.flat_map(|(_, record)| record.keys()).collect();
        let is_unnamed =
            |file: &&Entry| !named.contains(&Key::to(&file.path, self.pin(&file.sides[1])));
        let files = self.files.whole.iter().filter(is_unnamed);
        files.map(|file| file.path.clone()).collect()
    }

    /// Looks further for the records of these files. Returns whether that may change the answer.
    pub(crate) fn trace(&mut self, mut paths: BTreeSet<String>) -> Result<bool, Error> {
        let changed: HashSet<&String> = self.files.whole.iter().map(|file| &file.path).collect();
        let known: HashSet<&String> = self.traced.iter().map(|file| &file.path).collect();
        paths.retain(|path| changed.contains(path) && !known.contains(path));
        if paths.is_empty() || self.index.has_no_signer() {
            return Ok(false);
        }
        let renames = self.git.renames(&self.span.old, &self.span.new)?;
        let mut keys = Vec::new();
        for path in paths.into_iter().take(MOST_TRACED - self.traced.len()) {
            let source = renames.iter().find(|(_, to)| **to == path);
            let source = source.map_or(&path, |(from, _)| from).clone();
            self.start_tracing(path, source, &mut keys)?;
        }
        self.index.find(keys)?;
        for _ in 0..LONGEST_CHAIN {
            let keys = self.work_out_results()?;
            if !self.index.find(keys)? {
                break;
            }
        }
        Ok(!self.index.records.is_empty())
    }

    /// Adds the keys of the records that start from any of a file's versions.
    fn start_tracing(
        &mut self,
        path: String,
        source: String,
        keys: &mut Vec<Key>,
    ) -> Result<(), Error> {
        let side = |path: &str, side: usize| {
            let file = self.files.whole.iter().find(|file| file.path == path);
            file.and_then(|file| file.sides[side].clone())
        };
        let (start, end) = (side(&source, 0), side(&path, 1));
        let mut past = Vec::from_iter(start.clone().map(|version| (source.clone(), version)));
        if start.is_some() {
            past.extend(self.git.lineage(&self.span.old, &source)?);
        } else {
            keys.push(Key::from(&path, None));
        }
        let own = (self.files.all()).filter(|file| file.path == path || file.path == source);
        let own: Vec<Entry> = own.cloned().collect();
        let mut versions = past.clone();
        for file in &own {
            let sides = file.sides.iter().flatten();
            versions.extend(sides.map(|version| (file.path.clone(), version.clone())));
        }
        (self.pins).extend(self.git.pins(versions.iter().map(|(_, version)| version))?);
        for (name, version) in &versions {
            let pin = &self.pins[version];
            self.contents.locate(version, pin);
            keys.extend([Key::from(name, Some(pin)), Key::rejected(name)]);
        }
        let landed = |(name, version): &(String, Object)| Key::to(name, self.pins.get(version));
        self.landed.extend(past.iter().map(landed));

        let by_commit = own.iter().map(|file| file.sides.each_ref());
        let from_start = own.iter().map(|file| [&start, &file.sides[1]]);
        let steps = [[&start, &end]]
            .into_iter()
            .chain(by_commit)
            .chain(from_start);
        let hash = |version| Some(self.pin(version)?.sha256.clone());
        let steps = steps.filter_map(|[before, after]| Some([hash(before)?, hash(after)?]));
        let steps = steps.collect();
        let names = versions.into_iter().map(|(name, _)| name).chain([source]);
        self.traced.push(Traced::new(path, names.collect(), steps));
        Ok(())
    }

    /// Tries for the results that the records of traced files name and the clone lacks. Returns the
    /// keys of the records before and after them in a chain.
    fn work_out_results(&mut self) -> Result<Vec<Key>, Error> {
        let mut records: Vec<&Record> = (self.index.records.values())
            .map(|found| &found.record)
            .filter(|record| !has_landed(record, &self.landed, &self.made))
            .collect();
        records.sort_by_key(|record| std::cmp::Reverse(record.time()));
        let mut keys = Vec::new();
        for traced in &mut self.traced {
            let files = records.iter().flat_map(|record| &record.files);
            let files: Vec<_> = files
                .filter(|file| traced.names.contains(file.source()))
                .collect();
            traced.work_out(&files, &mut self.contents)?;
            let has = |pin: &Option<Pin>| pin.iter().any(|pin| self.contents.has(&pin.sha256));
            for file in files {
                if has(&file.after) {
                    keys.push(Key::from(&file.path, file.after.as_ref()));
                }
                // A squash leaves out the versions between the records of a chain.
                if file.before.is_some() && !has(&file.before) {
                    keys.push(Key::to(file.source(), file.before.as_ref()));
                }
            }
        }
        Ok(keys)
    }

    /// Whether a rejection is known to be of other work. The gate takes one whose contents are gone
    /// for any change, which would let every no on a file stop every rebase of it.
    fn is_of_other_work(&self, rejection: &Record, approved: &HashSet<Key>) -> bool {
        let changed: HashSet<&String> = self.files.all().map(|file| &file.path).collect();
        rejection.files.iter().all(|file| {
            let result = Key::to(&file.path, file.after.as_ref());
            let traced = (self.traced.iter()).find(|traced| traced.names.contains(&file.path));
            let (Some(traced), Some(before), Some(after)) = (traced, &file.before, &file.after)
            else {
                return traced.is_none() && !changed.contains(&file.path);
            };
            traced.has_merges_left()
                && self.contents.is_within_limits()
                && self.contents.has(&before.sha256)
                && !self.contents.has(&after.sha256)
                && !approved.contains(&result)
        })
    }

    /// A broker with one review for each record, under that record's id.
    pub(crate) fn broker(&mut self, project: &Project) -> Result<Broker, Error> {
        let all = self.index.records.values().map(|found| &found.record);
        let approvals = all.filter(|record| record.verdict == Verdict::Approved);
        let approved: HashSet<Key> = approvals.flat_map(Record::keys).collect();
        let mut records: Vec<(&String, &Found)> = self.index.records.iter().collect();
        records.retain(|(_, Found { record, is_revoked })| match record.verdict {
            Verdict::Approved => !has_landed(record, &self.landed, &self.made),
            Verdict::Rejected => !is_revoked && !self.is_of_other_work(record, &approved),
            Verdict::Revoked => false,
        });
        // Of two verdicts of the same moment, the no is the last word.
        records.sort_by_key(|(_, Found { record, .. })| {
            (record.time(), record.verdict == Verdict::Rejected)
        });

        let mut verdicts = Vec::new();
        for (id, Found { record, is_revoked }) in records {
            let is_by_person = record.reviews.iter().all(|cited| cited.origin.is_person());
            let (decision, origin) = match record.verdict {
                Verdict::Approved if is_by_person => (Decision::Approved, Origin::Page),
                Verdict::Approved => (Decision::Approved, Origin::Peer),
                _ => (Decision::ChangesRequested, Origin::Page),
            };
            let files = (record.files.iter()).map(|file| file_change(file, &mut self.contents));
            let files = files.collect::<Result<_, Error>>()?;
            let verdict = ImportedVerdict::new(id.clone(), decision, origin, files)
                .unread(record.reviews.iter().any(|cited| cited.unread))
                .withdrawn(*is_revoked);
            verdicts.push(verdict);
        }
        Ok(Broker::of_verdicts(project.clone(), verdicts)?)
    }

    /// The ids of the reviews that a record rests on, oldest first.
    pub(crate) fn reviews_of(&self, record_id: &str) -> Vec<String> {
        let found = self.index.records.get(record_id).into_iter();
        let cited = found.flat_map(|found| &found.record.reviews);
        cited.map(|cited| cited.id.clone()).collect()
    }

    /// A sentence for each record that could not be read.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        self.index.faults.iter().cloned()
    }
}

/// Whether an approval is of a change that the base has already.
fn has_landed(record: &Record, landed: &HashSet<Key>, made: &HashSet<Key>) -> bool {
    record.verdict == Verdict::Approved
        && record.files.iter().all(|file| {
            let result = Key::to(&file.path, file.after.as_ref());
            landed.contains(&result) && !made.contains(&result)
        })
}

fn file_change(file: &FileTransition, contents: &mut Contents<'_>) -> Result<FileChange, Error> {
    let mut blob = |pin: &Option<Pin>| pin.as_ref().map(|pin| contents.blob(pin)).transpose();
    Ok(
        match (&file.old_path, blob(&file.before)?, blob(&file.after)?) {
            (Some(old_path), Some(before), Some(after)) => {
                FileChange::renamed(old_path, &file.path, before, after)
            }
            (_, before, after) => FileChange::new(&file.path, before, after),
        },
    )
}

//! Follows a finding's code from the proposal that it was raised on to a later one.

use std::collections::HashMap;
use std::rc::Rc;

use gdd_reviewer::{Anchor, Source};
use rusqlite::Connection;

use crate::store::{Result, diffs, findings, records};
use crate::{EarlierPlace, FileSummary, Finding, FindingState, Proposal, Side};

/// How near to a finding the proposer has edited since it was last raised.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Edited {
    Nothing,
    OtherFiles,
    ItsFile,
    /// Its lines or those next to them, or its file has left the change.
    ItsCode,
}

/// A finding as it would stand in the proposal under review.
pub(crate) struct Traced {
    pub(crate) finding: Finding,
    pub(crate) edited: Edited,
    /// Whether its own lines read as they did.
    pub(crate) is_same_code: bool,
}

/// Reads each proposal and file once.
pub(crate) struct Tracer<'a> {
    pub(crate) db: &'a Connection,
    now: Rc<Proposal>,
    proposals: HashMap<i64, Rc<Proposal>>,
    sources: HashMap<(i64, Option<String>, Side), Option<Rc<Source>>>,
}

impl<'a> Tracer<'a> {
    /// Traces findings to this proposal.
    pub(crate) fn to(db: &'a Connection, proposal_id: i64) -> Result<Tracer<'a>> {
        let now = Rc::new(records::proposal(db, proposal_id)?);
        Ok(Tracer {
            db,
            proposals: HashMap::from([(proposal_id, now.clone())]),
            now,
            sources: HashMap::new(),
        })
    }

    /// The proposal under review.
    pub(crate) fn proposal(&self) -> &Proposal {
        &self.now
    }

    pub(crate) fn trace(&mut self, finding: &Finding) -> Result<Traced> {
        let mut finding = finding.clone();
        finding.return_to_where_raised();
        let (then, now) = (self.load(finding.proposal_id)?, self.now.clone());
        let is_same_proposal = then.description == now.description
            && then.diff.as_ref().map(|diff| &diff.files)
                == now.diff.as_ref().map(|diff| &diff.files)
            && then.diff.as_ref().map(|diff| &diff.sha256)
                == now.diff.as_ref().map(|diff| &diff.sha256);
        let anchor = if is_same_proposal {
            None
        } else {
            self.anchor(&finding)?
        };
        let old_file = (finding.path.as_deref()).and_then(|path| file_at(&then, path));
        let mut new_file =
            (finding.path.as_deref()).and_then(|path| successor(&now, path, old_file));
        if let (Some(_), None, Some(anchor)) = (old_file, new_file, &anchor) {
            new_file = self.new_home(&then, &now, anchor)?;
        }
        finding.move_to(&now);
        finding.path = new_file.map(|file| file.path.clone()).or(finding.path);

        let (mut edited, mut is_same_code) = match (old_file, new_file) {
            _ if is_same_proposal => (Edited::Nothing, true),
            (Some(old), Some(new)) if old.after.is_some() && old.after == new.after => {
                (Edited::OtherFiles, true)
            }
            (Some(_), None) => {
                finding.verified = false;
                (Edited::ItsCode, false)
            }
            _ => (Edited::ItsFile, true),
        };
        if edited == Edited::ItsFile
            && let Some(anchor) = anchor
        {
            let source = self.source(now.id, finding.path.as_deref(), finding.side)?;
            let spot = source.and_then(|source| source.find(&anchor));
            if let Some(spot) = spot {
                (finding.line, finding.end_line) = (Some(spot.line), spot.end_line);
            }
            is_same_code = spot.is_some_and(|spot| spot.is_same_code);
            if !spot.is_some_and(|spot| spot.is_untouched) {
                edited = Edited::ItsCode;
            }
        }
        Ok(Traced {
            finding,
            edited,
            is_same_code,
        })
    }

    /// The file that `now` adds and that has an anchor's lines with their neighbours. Git cannot
    /// tell that a file was renamed while it has never been committed.
    fn new_home<'p>(
        &mut self,
        then: &Proposal,
        now: &'p Proposal,
        anchor: &Anchor,
    ) -> Result<Option<&'p FileSummary>> {
        let files = now.diff.iter().flat_map(|diff| &diff.files);
        for file in
            files.filter(|file| file.before.is_none() && file_at(then, &file.path).is_none())
        {
            let source = self.source(now.id, Some(&file.path), Side::New)?;
            if source
                .and_then(|source| source.find(anchor))
                .is_some_and(|spot| spot.is_untouched)
            {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    /// A finding of another review, if the proposal under review has the code of its anchor.
    pub(crate) fn place(
        &mut self,
        mut finding: Finding,
        anchor: &Anchor,
    ) -> Result<Option<Finding>> {
        let now = self.now.clone();
        let file = (finding.path.as_deref()).and_then(|path| successor(&now, path, None));
        let Some(file) = file else { return Ok(None) };
        let source = self.source(now.id, Some(&file.path), finding.side)?;
        let spot = source.and_then(|source| source.find(anchor));
        Ok(spot.filter(|spot| spot.is_same_code).map(|spot| {
            finding.path = Some(file.path.clone());
            (finding.line, finding.end_line) = (Some(spot.line), spot.end_line);
            finding
        }))
    }

    /// The anchor of a finding's lines, in its own proposal.
    pub(crate) fn anchor(&mut self, finding: &Finding) -> Result<Option<Anchor>> {
        let Some(line) = finding.line else {
            return Ok(None);
        };
        let source = self.source(finding.proposal_id, finding.path.as_deref(), finding.side)?;
        Ok(source.and_then(|source| source.anchor(line, finding.end_line)))
    }

    /// The text of some lines of the proposal under review; empty if it is not known.
    pub(crate) fn code(&mut self, finding: &gdd_reviewer::Finding) -> String {
        let side = if finding.is_on_old_side {
            Side::Old
        } else {
            Side::New
        };
        let text = finding.line.and_then(|line| {
            // The code only weighs a finding's words, so a failure to read it can be passed over.
            let source = self
                .source(self.now.id, finding.path.as_deref(), side)
                .ok()??;
            Some(source.text(line, finding.end_line))
        });
        text.unwrap_or_default()
    }

    fn load(&mut self, id: i64) -> Result<Rc<Proposal>> {
        if let Some(known) = self.proposals.get(&id) {
            return Ok(known.clone());
        }
        let proposal = Rc::new(records::proposal(self.db, id)?);
        self.proposals.insert(id, proposal.clone());
        Ok(proposal)
    }

    /// A version of a file, or with no path the description. `None` if the store does not have it.
    fn source(
        &mut self,
        proposal_id: i64,
        path: Option<&str>,
        side: Side,
    ) -> Result<Option<Rc<Source>>> {
        let key = (proposal_id, path.map(str::to_owned), side);
        if let Some(known) = self.sources.get(&key) {
            return Ok(known.clone());
        }
        let proposal = self.load(proposal_id)?;
        let source = match path {
            None => (proposal.description.as_ref()).map(|text| Source::new(text.as_bytes())),
            Some(path) => {
                let file = file_at(&proposal, path);
                let pin = file.and_then(|file| {
                    if side == Side::Old {
                        file.before.as_ref()
                    } else {
                        file.after.as_ref()
                    }
                });
                let blob = pin
                    .map(|pin| diffs::blob(self.db, &pin.mode, &pin.sha256))
                    .transpose()?;
                blob.filter(|blob| !blob.is_hash_only())
                    .map(|blob| Source::new(&blob.bytes))
            }
        };
        let source = source.map(Rc::new);
        self.sources.insert(key, source.clone());
        Ok(source)
    }
}

/// Moves a review's open findings from one proposal to the next. A fixed one is open again if the
/// next brings its file back as it was when the finding was raised.
pub(crate) fn follow(db: &Connection, review_id: &str, from: i64, to: i64) -> Result<()> {
    let mut known = findings::of_review(db, review_id)?;
    known.retain(|finding| finding.is_open() || finding.state == FindingState::Fixed);
    if known.is_empty() {
        return Ok(());
    }
    let (mut before, mut after) = (Tracer::to(db, from)?, Tracer::to(db, to)?);
    for finding in known {
        let Traced {
            finding: mut followed,
            edited,
            ..
        } = after.trace(&finding)?;
        if finding.is_open()
            || (edited < Edited::ItsFile && before.trace(&finding)?.edited >= Edited::ItsFile)
        {
            (followed.state, followed.closed_in_round) = (FindingState::Open, None);
            // The rounds in between keep their places too.
            followed.earlier = [finding.earlier.clone(), vec![EarlierPlace::of(&finding)]].concat();
            findings::update(db, &followed)?;
        }
    }
    Ok(())
}

fn file_at<'a>(proposal: &'a Proposal, path: &str) -> Option<&'a FileSummary> {
    (proposal.diff.iter().flat_map(|diff| &diff.files)).find(|file| file.path == path)
}

/// The file that stands where `path` stood, even under a new name. `old` is that file as an earlier
/// round had it.
fn successor<'a>(
    proposal: &'a Proposal,
    path: &str,
    old: Option<&FileSummary>,
) -> Option<&'a FileSummary> {
    let origin = old.and_then(|old| old.old_path.as_deref()).unwrap_or(path);
    let mut files = proposal.diff.iter().flat_map(|diff| &diff.files);
    file_at(proposal, path).or_else(|| {
        files.find(|file| {
            file.old_path.as_deref().unwrap_or(&file.path) == origin
                || old.is_some_and(|old| {
                    old.before.is_none() && file.before.is_none() && old.after == file.after
                })
        })
    })
}

//! Asks the gate about a change that is being proposed, so that no reviewer reads what it would pass.

use std::collections::{BTreeMap, HashMap};

use gdd_git::GitChange;
use gdd_review_broker::diff::{Blob, Change, FileChange, Operation};
use gdd_review_broker::gate::Step;
use gdd_review_broker::{Broker, Pin};

use super::Uncovered;
use super::checkout::GitCheckout;
use super::incoming::Incoming;
use super::inspect::Inspection;
use crate::settings::gate::GateSettings;
use crate::{Error, Project};

/// How much of a change is still to be reviewed.
pub(crate) enum Unreviewed {
    /// None of it: these reviews cover it.
    Nothing(Vec<String>),
    /// Only this, which resolves a conflict.
    Resolution(Change),
    /// It is reviewed as it is.
    Whole,
}

impl Project {
    /// `former_paths` is set to what [`gdd_review_broker::Submission::former_paths`] needs.
    pub(crate) fn unreviewed(
        &self,
        broker: &Broker,
        found: &GitChange,
        former_paths: &mut BTreeMap<String, String>,
    ) -> Result<Unreviewed, Error> {
        let Some(base) = &found.base else {
            return Ok(Unreviewed::Whole);
        };
        let git = self.git()?;
        // Broken settings are the gate's to report, and must not stop the review that mends them.
        let settings =
            GateSettings::at(self, &git, base).or_else(|_| GateSettings::strictest(self));
        let GateSettings {
            exclusions,
            person_required,
            ..
        } = settings?;
        let checkout = GitCheckout::new(self, &git, [base, found.head.as_ref().unwrap_or(base)]);
        let steps = steps(&found.change, &checkout);
        let gate = (broker.gate(&checkout))
            .with_exclusions(exclusions.clone())
            .with_person_required(person_required);
        let mut inspection = Inspection::new(&git, gate, &checkout);
        inspection.consider(steps.clone())?;
        former_paths.clone_from(inspection.gate.former_paths());
        let incoming = match &found.merge {
            Some(merge) => Incoming::of(&git, merge, found.head.as_deref())?,
            None => Vec::new(),
        };

        let mut lacking = HashMap::new();
        for step in steps {
            let uncovered = if found.dropped.contains(&step.path) {
                let uncovered = inspection.check_exactly(step)?;
                uncovered.map(|file| Uncovered {
                    is_resolution: true,
                    ..file
                })
            } else if let Some(mut file) = inspection.follow_step(step)? {
                (!inspection.is_merged(&mut file, &incoming)?).then_some(file)
            } else {
                None
            };
            lacking.extend(uncovered.map(|file| (file.path.clone(), file)));
        }
        if lacking.is_empty() {
            return Ok(Unreviewed::Nothing(inspection.finish().review_ids));
        }
        // A model that could be shown none of the files would leave the review to a person.
        if !lacking.values().any(|file| file.is_resolution)
            || lacking.keys().all(|path| exclusions.matches(path))
        {
            return Ok(Unreviewed::Whole);
        }
        let files = found.change.files.iter();
        let files: Vec<FileChange> = files.filter_map(|file| rest_of(file, &lacking)).collect();
        Ok(match files == found.change.files {
            true => Unreviewed::Whole,
            false => Change::pinned(files).map_or(Unreviewed::Whole, Unreviewed::Resolution),
        })
    }
}

/// The steps of a change, whose bytes the checkout is given too.
fn steps<'a>(change: &'a Change, checkout: &GitCheckout<'a>) -> Vec<Step> {
    let pin = |side: &'a Option<Blob>| {
        let blob = side.as_ref()?;
        let pin = Pin::of(blob);
        if !blob.is_hash_only() {
            checkout.contents.borrow_mut().add_bytes(&pin, &blob.bytes);
        }
        Some(pin)
    };
    let mut steps = Vec::new();
    for file in &change.files {
        let mut before = pin(&file.before);
        if let Some(old_path) = &file.old_path {
            steps.push(Step::new(old_path, before.take(), None));
        }
        steps.push(Step::new(&file.path, before, pin(&file.after)));
    }
    steps
}

/// What is left to review of one file.
fn rest_of(file: &FileChange, lacking: &HashMap<String, Uncovered>) -> Option<FileChange> {
    let mut paths = std::iter::once(&file.path).chain(&file.old_path);
    let uncovered = paths.find_map(|path| lacking.get(path))?;
    // A review's settings are read from the version that it starts from, which must parse.
    let may_hold_settings = file.path.ends_with("config.json");
    Some(match &uncovered.conflicted {
        Some(marked) if file.operation == Operation::Modify && !may_hold_settings => {
            FileChange::new(&file.path, Some(marked.clone()), file.after.clone())
        }
        _ => file.clone(),
    })
}

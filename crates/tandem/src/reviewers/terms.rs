//! The terms of one review: its rules, guidance and reviewers as its change's base has them, and
//! the files that its reviewers may see.

use std::path::Path;
use std::sync::Arc;

use gdd_review_broker::diff::Change;
use gdd_review_broker::reviewer::Terms;
use gdd_review_broker::{Commits, History};

use super::result_tree::ResultTree;
use super::{Bench, Request};
use crate::{Error, Project};

/// What is to be reviewed, whether or not it has been stored.
pub(super) struct Proposal<'a> {
    pub(super) intent: &'a str,
    pub(super) description: Option<&'a str>,
    pub(super) checkout: Option<&'a str>,
    pub(super) commits: Option<&'a Commits>,
    pub(super) change: Option<Change>,
}

impl<'a> Proposal<'a> {
    pub(super) fn latest(history: &'a History, change: Option<Change>) -> Proposal<'a> {
        let latest = history.proposal();
        Proposal {
            intent: &history.review.intent,
            description: latest.and_then(|latest| latest.description.as_deref()),
            checkout: latest.and_then(|latest| latest.diff.as_ref()?.checkout.as_deref()),
            commits: latest.and_then(|latest| latest.commits.as_ref()),
            change,
        }
    }
}

impl Bench {
    /// `request` is how the runner's reviewers were asked for.
    pub(super) fn terms(
        &self,
        request: Option<&Request>,
        mut proposal: Proposal<'_>,
    ) -> Result<Terms, Error> {
        let change = proposal.change.take().map(Arc::new);
        let project = match &change {
            Some(change) => self.project.before(proposal.checkout, change.clone()),
            None => self.project.clone(),
        };
        let target = proposal
            .commits
            .and_then(|commits| commits.target.as_deref());
        let is_own = project.owns_checkout(proposal.checkout);
        let project = project.targeting(target.filter(|_| is_own));
        // Another repository's change is reviewed under these settings, but with its own files.
        let home = match proposal.checkout.zip(change) {
            Some((top, change)) if !is_own => {
                let home = Project::at(Path::new(top))?;
                home.before(Some(top), change).targeting(target)
            }
            _ => project.clone(),
        };
        let settings = self.settings.if_different_in(&project)?;
        let peers = self.peers.if_different_in(&project)?;
        let is_different = settings.is_some() || peers.is_some();
        let mut bench = Bench {
            project,
            settings: settings.unwrap_or_else(|| self.settings.clone()),
            peers: peers.unwrap_or_else(|| self.peers.clone()),
            ..self.clone()
        };

        let warn = |warning: &str| self.warn.say(warning);
        let ignored = bench.settings.drop_say_of_change(&bench.project)?;
        ignored.iter().for_each(|edit| warn(edit));
        let or_warn = |what: &str, text: Result<String, Error>| {
            text.inspect_err(|error| warn(&format!("the reviewer is not shown {what}: {error}")))
                .unwrap_or_default()
        };
        let mut guidance = vec![
            bench.settings.instructions.clone(),
            bench.notes()?,
            or_warn("the learnings", bench.project.typed_guidance(&warn)),
            or_warn("the cards", bench.project.card_guidance(&warn)),
        ];
        guidance.retain(|text| !text.trim().is_empty());
        let mut terms = self.terms_from_files(&home, &proposal);
        terms.guidance = guidance.join("\n\n");
        terms.block_on = bench.settings.block_on;
        if let Some(request) = request.filter(|_| is_different) {
            terms.reviewers = Some(bench.resolve(request)?.reviewers);
        }
        terms.exclusions = Some(bench.settings.exclude);
        Ok(terms)
    }

    /// The terms that come from the repository that the change belongs to.
    pub(super) fn terms_from_files(&self, home: &Project, proposal: &Proposal<'_>) -> Terms {
        let mut terms = Terms::default();
        match home.rules(proposal.commits) {
            Ok(rules) => terms.rules = rules,
            Err(error) => self.warn.say(format!(
                "the reviewer is not shown the project's rules: {error}"
            )),
        }
        if let Some(commits) = proposal.commits {
            let description = proposal.description.unwrap_or_default();
            let shown = format!("{}\n{description}", proposal.intent);
            terms.commit_messages = home.commit_messages(commits, &shown).unwrap_or_default();
        }
        // No other checkout can stand in for one that has been removed.
        let has_checkout = proposal.checkout.is_none_or(|top| Path::new(top).is_dir());
        if has_checkout || proposal.commits.is_some() {
            terms.tree = Some(Arc::new(ResultTree::new(home, proposal.commits)));
        }
        terms
    }

    /// The project's own notes for reviewers.
    pub(super) fn notes(&self) -> Result<String, Error> {
        let pool = self.settings.pool.as_ref();
        let Some(name) = pool.and_then(|pool| pool.prompt_template.as_ref()) else {
            return Ok(String::new());
        };
        let file = self.project.base().without_untracked_changes().file(name)?;
        // The setting comes with a clone, so it must not send a model the user's `.env`.
        let extension = file.place.extension().unwrap_or_default();
        let is_prose = extension == "md" || extension == "txt";
        let is_inside = file.place.starts_with(self.project.state_root())
            && file.place.iter().all(|part| part != "..");
        if is_prose && is_inside {
            (self.project.ignored_edit(&file).iter()).for_each(|edit| self.warn.say(edit));
            return Ok(file.text()?.unwrap_or_default());
        }
        let fault = Error::Config {
            path: self
                .project
                .state_root()
                .join(crate::settings::planning::FILE),
            problem: format!(
                "`reviewer_pool.prompt_template_path` names {name}, which is not a .md or .txt file in the project"
            ),
        };
        if !self.settings.is_edited_in(&self.project) {
            return Err(fault);
        }
        // The change that mends the setting must be reviewable.
        self.warn
            .say(format!("{fault}; the reviewer gets no notes"));
        Ok(String::new())
    }

    /// Says which edits to the settings are not in force.
    pub(super) fn mention_ignored_edits(&self) {
        let edits = [
            self.settings.ignored_edit(&self.project),
            self.peers.ignored_edit(),
        ];
        edits.iter().flatten().for_each(|edit| self.warn.say(edit));
    }
}

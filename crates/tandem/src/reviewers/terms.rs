//! The terms of one review: its exclusions, guidance and reviewers, as its change's base has them.

use gdd_review_broker::History;
use gdd_review_broker::diff::Change;
use gdd_review_broker::reviewer::Terms;

use super::{Bench, Request};
use crate::Error;

impl Bench {
    /// `request` is how the runner's reviewers were asked for.
    pub(super) fn terms(
        &self,
        request: Option<&Request>,
        history: &History,
        change: Option<Change>,
    ) -> Result<Terms, Error> {
        let diff = history
            .proposal()
            .and_then(|proposal| proposal.diff.as_ref());
        let project = match diff.zip(change) {
            Some((diff, change)) => self.project.before(diff.checkout.as_deref(), change),
            None => self.project.clone(),
        };
        let settings = self.settings.if_different_in(&project)?;
        let peers = self.peers.if_different_in(&project)?;
        let is_different = settings.is_some() || peers.is_some();
        let bench = Bench {
            project,
            settings: settings.unwrap_or_else(|| self.settings.clone()),
            peers: peers.unwrap_or_else(|| self.peers.clone()),
            ..self.clone()
        };

        let warn = |warning: &str| self.warn.say(warning);
        let cards = bench.project.card_guidance(&warn).unwrap_or_else(|error| {
            warn(&format!("the reviewer is not shown the cards: {error}"));
            String::new()
        });
        let mut terms = Terms::default();
        terms.guidance = format!("{}\n\n{cards}", bench.notes()?);
        if let Some(request) = request.filter(|_| is_different) {
            terms.reviewers = Some(bench.resolve(request)?.reviewers);
        }
        terms.exclusions = Some(bench.settings.exclude);
        Ok(terms)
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

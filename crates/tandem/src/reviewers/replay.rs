//! A bench for past commits: today's reviewers and consent, and nothing else that is of today.

use std::path::Path;
use std::sync::Arc;

use gdd_peer_registry::Peer;
use gdd_review_broker::reviewer::{BlockOn, Runner, Terms};
use gdd_review_broker::{Broker, Diff, Submission};

use super::Bench;
use super::terms::Proposal;
use crate::settings::base::Version;
use crate::settings::planning::FILE;
use crate::warn::Warn;
use crate::{ConfigFile, Error, Peers, Project, ReviewSettings};

impl Bench {
    pub(crate) fn for_replays(self) -> Bench {
        let peers = self.peers.for_replays();
        Bench { peers, ..self }
    }

    pub(crate) fn replay_context(&self) -> (&Project, &Peers, &ReviewSettings, &Warn) {
        (&self.project, &self.peers, &self.settings, &self.warn)
    }

    /// The terms for a commit: its own files, and the rules and instructions that its parent had
    /// committed. Who reviews, and which files they may not see, are as today's settings say.
    pub(crate) fn replay_terms(&self, submission: &Submission) -> Result<Terms, Error> {
        let commits = submission.commits.as_ref();
        let mut project = self.project.clone();
        if let Some(Diff::Ready(change)) = &submission.diff {
            project = project.before(project.work_tree().to_str(), Arc::new(change.clone()));
        }
        let proposal = Proposal {
            intent: &submission.intent,
            description: submission.description.as_deref(),
            checkout: None,
            commits,
            change: None,
        };
        let mut terms = self.terms_from_files(&project, &proposal);
        let (git, base) = (
            project.git()?,
            commits.and_then(|commits| commits.base.as_ref()),
        );
        // A rule file that git ignores comes from the disk, and may have learned from the bug.
        let paths: Vec<String> = terms.rules.iter().map(|rule| rule.path.clone()).collect();
        let committed = base.map(|base| git.contents_in(base, &paths)).transpose()?;
        let mut committed = committed.into_iter().flatten();
        terms.rules.retain(|_| committed.next().flatten().is_some());
        // Settings that were broken then are passed over, since nobody can mend them now.
        let settings = base.and_then(|base| self.project.base().at(&git, base).file(FILE).ok());
        if let Some(Version::Committed(bytes)) = settings.map(|file| file.version) {
            terms.guidance = instructions(&bytes).unwrap_or_default();
        }
        terms.exclusions = Some(self.settings.exclude.clone());
        // `warning` makes the same calls as `error`, but would hide whether the reviewer approved.
        terms.block_on = match self.settings.block_on {
            BlockOn::Confirmed => BlockOn::Confirmed,
            _ => BlockOn::Error,
        };
        Ok(terms)
    }

    /// Unlike [`Bench::runner`], it has no learner, so nothing reaches the bandit or the learnings.
    pub(crate) fn replay_runner(&self, broker: &Broker, terms: Terms) -> Runner {
        let broker = broker.clone().with_keys(self.peers.registry().keys());
        Runner::new(broker).with_terms(move |_, _| Ok(terms.clone()))
    }

    /// The peers whom the reviewer of this name asks.
    pub(crate) fn peers_behind(&self, name: &str) -> Result<Vec<Peer>, Error> {
        #[cfg(feature = "council")]
        if name == super::council::COUNCIL {
            return Ok(self.review_council()?.members()?);
        }
        Ok(vec![self.peer_reviewer(self.peers.named(name)?)?.peer])
    }
}

fn instructions(settings: &[u8]) -> Option<String> {
    let text = gdd_files::decode(settings).ok()?;
    let config = ConfigFile::parse(Path::new(FILE), &text).ok()?;
    config.get("review.instructions").ok()?
}

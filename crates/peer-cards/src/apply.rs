//! Taking a reply: the pending proposal, the last-run time, and writing the cards under the lock.

use std::fs;

use gdd_files::TextFormat;
use jiff::Timestamp;

use crate::grounding::{self, Grounds};
use crate::merge::merge;
use crate::pending;
use crate::prompt::PromptRecord;
use crate::store::{LAST_RUN, LEARNINGS, PENDING, SESSIONS};
use crate::{
    Cards, Change, Conflict, ConflictKind, Error, Merge, Outcome, Prompt, Reply, Status, card, rows,
};

impl Cards {
    /// Takes a model's reply to `prompt`, and notes the run for the cadence.
    ///
    /// A preview leaves the proposal pending, in place of any earlier one. So does a merge that
    /// does not end as [`Status::Ok`]. A reply with no block leaves an earlier proposal alone.
    pub fn receive(
        &self,
        prompt: &Prompt,
        reply: &Reply,
        options: &Merge,
    ) -> Result<Outcome, Error> {
        let _lock = self.lock()?;
        // Rows recorded while the model was thinking are still new.
        self.note_run(prompt.made_at)?;
        check_size(reply)?;
        if reply.blocks.is_empty() {
            return self.merge_reply(reply, &prompt.seen, options);
        }
        self.check_pending_version()?;
        self.write(PENDING, pending::render(prompt, reply, options).as_bytes())?;
        self.merge_pending(reply, &prompt.seen, options)
    }

    /// Merges the pending proposal, and deletes it if that ends as [`Status::Ok`].
    pub fn apply_pending(&self, options: &Merge) -> Result<Outcome, Error> {
        if !self.has_pending() {
            return Err(Error::NothingPending);
        }
        let _lock = self.lock()?;
        self.check_pending_version()?;
        let text = self.read_text(PENDING)?.ok_or(Error::NothingPending)?;
        let pending = pending::parse(&text).map_err(|problem| Error::Damaged {
            path: self.root.join(PENDING),
            problem,
        })?;
        check_size(&pending.reply)?;
        let options = Merge {
            session: options.session.clone().or(pending.session),
            ..options.clone()
        };
        self.merge_pending(&pending.reply, &pending.seen, &options)
    }

    /// Merges a reply that was obtained elsewhere, checking it against all of the project's inputs.
    ///
    /// This notes a run for the cadence, and leaves a pending proposal alone. A preview writes nothing.
    pub fn apply(&self, reply: &Reply, options: &Merge) -> Result<Outcome, Error> {
        check_size(reply)?;
        if options.preview {
            return self.merge_reply(reply, &PromptRecord::default(), options);
        }
        let _lock = self.lock()?;
        let outcome = self.merge_reply(reply, &PromptRecord::default(), options)?;
        self.note_run(options.now)?;
        Ok(outcome)
    }

    /// Whether a proposal waits to be applied.
    pub fn has_pending(&self) -> bool {
        self.path(PENDING).is_ok_and(|path| path.exists())
    }

    pub(crate) fn check_pending_version(&self) -> Result<(), Error> {
        let text = self
            .read(PENDING)?
            .and_then(|bytes| gdd_files::decode(&bytes).ok());
        match pending::later_version(&text.unwrap_or_default()) {
            Some(version) => Err(Error::Newer {
                path: self.root.join(PENDING),
                version: version.to_string(),
            }),
            None => Ok(()),
        }
    }

    fn note_run(&self, time: Timestamp) -> Result<(), Error> {
        self.write(LAST_RUN, format!("{}\n", crate::stamp(time)).as_bytes())
    }

    fn merge_pending(
        &self,
        reply: &Reply,
        seen: &PromptRecord,
        options: &Merge,
    ) -> Result<Outcome, Error> {
        let outcome = self.merge_reply(reply, seen, options)?;
        if !options.preview && outcome.status == Status::Ok {
            let path = self.path(PENDING)?;
            fs::remove_file(&path).map_err(Error::io(&path))?;
        }
        Ok(outcome)
    }

    fn grounds(&self, seen: &PromptRecord, now: Timestamp) -> Result<Grounds, Error> {
        let learnings = self.rows(LEARNINGS)?.rows;
        let autonomy = match seen.autonomy {
            Some(known) => known,
            None => grounding::supports_autonomy(
                &rows::ranked_learnings(&learnings, now),
                &rows::latest_sessions(&self.rows(SESSIONS)?.rows),
            ),
        };
        Ok(Grounds::new(autonomy, &learnings))
    }

    /// Works out every card before it writes any.
    fn merge_reply(
        &self,
        reply: &Reply,
        seen: &PromptRecord,
        options: &Merge,
    ) -> Result<Outcome, Error> {
        let grounds = self.grounds(seen, options.now)?;
        let mut outcome = Outcome {
            status: Status::Ok,
            changes: Vec::new(),
            conflicts: Vec::new(),
            warnings: warnings(reply),
        };
        let mut files = Vec::new();
        for block in &reply.blocks {
            let target = block.target;
            let card = self.card(target)?;
            let merged = merge(card.as_ref(), block, &grounds, options);
            outcome.conflicts.extend(merged.conflicts);
            if merged.would_empty {
                outcome.status = Status::WouldEmptyCard;
                outcome.warnings.push(format!(
                    "the reply's block for {} says nothing",
                    target.path()
                ));
            }
            // A card that says all this already is not stale, so an interrupted merge can be repeated.
            let Some(after) = merged.text else {
                continue;
            };
            let digest = card::digest(card.as_ref());
            if !options.force
                && seen
                    .digests
                    .iter()
                    .any(|(of, seen)| *of == target && *seen != digest)
            {
                let message = "the card changed after the proposal was made";
                outcome
                    .conflicts
                    .push(Conflict::new(ConflictKind::StaleProposal, target, message));
                continue;
            }
            let format = card
                .as_ref()
                .map_or(TextFormat::default(), |card| card.format);
            let bytes = format.encode(&after);
            Error::check_size(
                format_args!("after this merge, {}", target.path()),
                bytes.len(),
            )?;
            files.push((target.path(), bytes));
            outcome.changes.push(Change {
                target,
                before: card.map(|card| card.text),
                after,
            });
        }

        if outcome.status == Status::WouldEmptyCard {
            outcome.changes.clear();
            return Ok(outcome);
        }
        if outcome
            .conflicts
            .iter()
            .any(|conflict| conflict.kind().blocks_card())
        {
            outcome.status = Status::Conflict;
        }
        if !options.preview {
            for (path, bytes) in files {
                self.write(path, &bytes)?;
            }
        }
        Ok(outcome)
    }
}

fn check_size(reply: &Reply) -> Result<(), Error> {
    let size = if reply.too_many_lines {
        usize::MAX
    } else {
        reply.source.len()
    };
    Error::check_size("what the reply proposes", size)
}

fn warnings(reply: &Reply) -> Vec<String> {
    let mut warnings = Vec::new();
    if reply.ignored_blocks > 0 {
        warnings.push(format!(
            "ignored {} of the reply's `diff` blocks for lack of a first line `# target: user` or `# target: agent`",
            reply.ignored_blocks
        ));
    } else if reply.blocks.is_empty() {
        warnings.push("the reply holds no `diff` block, so it proposes nothing".to_owned());
    }
    warnings
}

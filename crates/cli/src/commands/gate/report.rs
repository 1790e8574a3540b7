//! The gate's decision in words, with the command that opens it.

use std::collections::HashSet;

use gdd_review_broker::gate::Reason;
use gdd_tandem::gate::{Decision, Uncovered, Waiver};
use serde::Serialize;

use super::Args;
use crate::reviewing::next_step::quoted;
use crate::reviewing::short;
use crate::ui::{self, paint};

/// Longer lists are cut; `--json` has them whole.
const LISTED: usize = 50;

#[derive(Debug, Serialize)]
pub(super) struct Report<'a> {
    #[serde(flatten)]
    decision: &'a Decision,
    /// The command that leads to the missing approval.
    next: Option<String>,
    #[serde(skip)]
    args: &'a Args,
}

impl<'a> Report<'a> {
    pub(super) fn new(decision: &'a Decision, args: &'a Args) -> Report<'a> {
        let next = next(decision, args);
        Report {
            decision,
            next,
            args,
        }
    }

    pub(super) fn text(&self) -> String {
        let decision = self.decision;
        let mut lines = vec![self.headline()];
        let files = decision.uncovered.iter().map(|file| {
            let why = self.explain(file.reason, file.review_id.as_deref());
            format!(
                "  {}: {why}",
                paint(ui::BOLD, file.path.replace('\n', "\\n"))
            )
        });
        lines.extend(cut(files));

        if decision.commits.len() > 1 {
            let commits = decision.commits.iter().map(|commit| {
                let review = commit.review_id.as_deref();
                let why = commit
                    .reason
                    .map(|reason| format!(": {}", self.explain(reason, review)));
                let subject = ui::one_line(&commit.subject, 50);
                let id = paint(ui::YELLOW, short(&commit.commit));
                format!("  {id} {subject}{}", why.unwrap_or_default())
            });
            lines.push("Commits:".to_owned());
            lines.extend(cut(commits));
        }
        if let Some(first) = decision.redo.first() {
            let redo: Vec<String> = decision.redo.iter().map(|it| short(it)).collect();
            lines.push(format!("First rejected commit: {}", short(first)));
            lines.push(format!("To redo, oldest first: {}", redo.join(" ")));
        }
        lines.join("\n")
    }

    fn explain(&self, reason: Reason, review: Option<&str>) -> String {
        match reason {
            Reason::Unreviewed if self.args.attested => "no trusted record covers it".to_owned(),
            Reason::Withdrawn if self.args.attested => {
                let review = short(review.unwrap_or_default());
                format!("the approval in review {review} was revoked")
            }
            _ => explain(reason, review),
        }
    }

    fn headline(&self) -> String {
        let decision = self.decision;
        // In a range, a file may lack an approval both for its change and for a merge.
        let paths: HashSet<&String> = decision.uncovered.iter().map(|file| &file.path).collect();
        let lacking = match paths.len() {
            1 => "1 file has no approval".to_owned(),
            count => format!("{count} files have no approval"),
        };
        let why = match decision.waived {
            _ if !decision.open => return format!("{} {lacking}", paint(ui::RED, "Gate shut:")),
            Some(Waiver::Disabled) => "review.enabled is false".to_owned(),
            Some(Waiver::PerPlan | Waiver::Optimistic) => {
                "commits are reviewed afterwards; end the plan with `gdd gate --range START..HEAD`"
                    .to_owned()
            }
            Some(_) if decision.uncovered.is_empty() => "review.fail_mode is open".to_owned(),
            Some(_) => format!("review.fail_mode is open, though {lacking}"),
            None => match (decision.file_count, decision.overridden.len()) {
                (0, _) => "nothing needs an approval".to_owned(),
                (1, 0) => "1 file is covered".to_owned(),
                (count, 0) => format!("{count} files are covered"),
                (count, overridden) => format!("{overridden} of {count} by an override"),
            },
        };
        format!("{} {why}", paint(ui::GREEN, "Gate open:"))
    }

    /// Prints the warnings and the next step.
    pub(super) fn advise(&self) {
        self.decision.warnings.iter().for_each(ui::warn);
        let Some(next) = &self.next else {
            return;
        };
        if self.args.attested {
            return self.advise_on_records(next);
        }
        if let Some(path) = self.args.database.named().filter(|path| !path.exists()) {
            ui::warn(format!("there is no database at {}", path.display()));
        }
        if self.decision.open {
            ui::warn("this change would not pass a closed gate");
        }
        let is_rejected = |it: &Uncovered| it.reason == Reason::Rejected;
        if let Some(range) = &self.decision.likely_range {
            ui::hint(format!(
                "run `gdd gate --range {}`; or, if those commits are to be undone, `{next}`",
                quoted(range)
            ));
        } else if self.decision.uncovered.iter().any(is_rejected) {
            ui::hint(format!(
                "make the changes that were asked for, then run `{next}`"
            ));
        } else {
            ui::hint(format!("run `{next}`"));
        }
    }

    fn advise_on_records(&self, next: &str) {
        if self.decision.open {
            ui::warn("this change would not pass a closed gate");
        }
        if self.decision.fetch.is_some() {
            ui::hint(format!("run `{next}`"));
        }
        let range = quoted(self.args.range.as_deref().unwrap_or_default());
        // Only a person's no is ever recorded.
        let is_refused =
            |file: &Uncovered| matches!(file.reason, Reason::Rejected | Reason::TurnedDown);
        let by = if self.decision.needs_person || self.decision.uncovered.iter().any(is_refused) {
            " --by human"
        } else {
            ""
        };
        ui::hint(format!(
            "a signer covers it with `gdd review {range}{by}`, then `gdd attest {range} --push`"
        ));
    }
}

fn cut(lines: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = String> {
    let more = lines.len().saturating_sub(LISTED);
    let rest = (more > 0).then(|| format!("  and {more} more, which --json lists"));
    lines.take(LISTED).chain(rest)
}

pub(super) fn explain(reason: Reason, review: Option<&str>) -> String {
    let has_review = review.is_some();
    let review = format!("review {}", short(review.unwrap_or_default()));
    match reason {
        Reason::Pending => format!("{review} has no verdict yet"),
        Reason::Rejected => format!("{review} asks for changes"),
        Reason::TurnedDown => format!("a person turned it down in {review}"),
        Reason::Withdrawn => format!("{review} was withdrawn"),
        Reason::Changed => format!("differs from what {review} approved"),
        Reason::ModeChanged => format!("its mode differs from what {review} approved"),
        Reason::OtherBase => format!("{review} approved it as a change to another version"),
        Reason::OtherRepository => format!("{review} is for another repository"),
        Reason::ScriptApproval => {
            format!("{review} was approved from a script or an agent's shell, which does not count")
        }
        Reason::Skipped => format!("the reviewer of {review} was not shown it"),
        Reason::NeedsPerson => {
            format!("it matches review.require_person, and no person approved it in {review}")
        }
        Reason::Unchecked => format!("{review} was never checked against its content"),
        Reason::OwnState => "gdd's own state, which no review holds".to_owned(),
        Reason::DroppedByMerge => {
            "the merge drops one side's change to it, which is not reviewed".to_owned()
        }
        Reason::Conflict if has_review => {
            format!("rebased or merged with a conflict since {review} approved it")
        }
        Reason::Conflict => "merged with a conflict, whose resolution is not reviewed".to_owned(),
        _ => "not reviewed".to_owned(),
    }
}

/// The command for the smallest review that covers the files.
///
/// Paths follow `--only` and not `--`, so that it works in any folder and with flags added to it.
fn next(decision: &Decision, args: &Args) -> Option<String> {
    let uncovered = &decision.uncovered;
    let merge = &uncovered.first()?.merge;
    if let Some(range) = args.range.as_ref().filter(|_| args.attested) {
        let attest = || format!("gdd attest {} --push", quoted(range));
        return Some(decision.fetch.clone().unwrap_or_else(attest));
    }
    let together = uncovered.iter().filter(|file| file.merge == *merge);
    let uncovered: Vec<&Uncovered> = together.collect();
    let with = |reason| uncovered.iter().copied().find(|file| file.reason == reason);
    let id = |file: &Uncovered| short(file.review_id.as_deref().unwrap_or_default());
    let first = uncovered.first()?;
    let own = uncovered.iter().filter(|it| it.reason == Reason::OwnState);
    let own: Vec<String> = own
        .take(LISTED)
        .map(|it| quoted(&format!(":/{}", it.path)))
        .collect();
    if !own.is_empty() {
        return Some(format!("git rm --cached -f {}", own.join(" ")));
    }
    let mut words = vec!["gdd".to_owned()];
    if uncovered.iter().all(|file| file.reason == Reason::Pending) {
        words.push(format!("reviews wait {}", id(first)));
    } else {
        words.push("review".to_owned());
        match decision.revision_to_review.as_ref().or(args.range.as_ref()) {
            Some(range) => words.push(quoted(range)),
            None if uncovered.iter().any(|file| file.unstaged) => {}
            None => words.push("--staged".to_owned()),
        }
        let paths = decision.paths_to_review.iter();
        words.extend(paths.map(|path| format!("--only {}", quoted(path))));
        words.extend(with(Reason::Rejected).map(|file| format!("--revise {}", id(file))));
        if decision.needs_person || with(Reason::Skipped).is_some() {
            words.push("--by human".to_owned());
        }
    }
    let database = args
        .database
        .flag()
        .map(|path| quoted(&path.to_string_lossy()));
    words.extend(database.map(|path| format!("--db {path}")));
    Some(words.join(" "))
}

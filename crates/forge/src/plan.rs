//! Decides what is left to post, and writes its bodies.

use gdd_diff::Change;
use serde_json::json;

use crate::marker::{FindingMark, Given, Marker, VerdictMark, change_digest, digest};
use crate::placement::{self, Place};
use crate::post::Review;
use crate::{Comment, Kind, Post, PullRequest, Side, markdown};

/// In bytes. GitHub takes 65,536 characters, and the others more.
const LONGEST_BODY: usize = 64_000;
const LONGEST_TEXT: usize = 20_000;
/// What a finding adds to a body besides its text: a rule, and its entry in the marker.
const FINDING_OVERHEAD: usize = 70;
/// Further comments go into the body, as forges limit how fast an account may comment.
const MOST_ON_LINES: usize = 50;
/// The most lines below its first that one suggestion replaces on GitLab.
const GITLAB_SUGGESTION_LINES: u32 = 100;

/// A review's findings and verdict, less those that have been posted.
pub(crate) struct Plan<'a> {
    kind: Kind,
    head: &'a str,
    headline: &'a str,
    summary: &'a str,
    review: String,
    verdict: VerdictMark,
    given: Given,
    /// The last review that was posted gave this verdict on this change.
    pub(crate) repeats_verdict: bool,
    findings: Vec<Finding<'a>>,
    /// How many of its findings this review has posted before.
    posted: usize,
    /// The findings about lines on which another review has commented.
    echoes: Vec<&'a Comment>,
}

struct Finding<'a> {
    comment: &'a Comment,
    mark: FindingMark,
    place: Option<Place>,
}

/// A comment to post on a line.
pub(crate) struct LineComment {
    pub(crate) place: Place,
    pub(crate) body: String,
    index: usize,
}

/// The review's own text.
pub(crate) struct Body {
    pub(crate) text: String,
    /// The findings that neither it nor a line has room for.
    pub(crate) left_over: usize,
}

impl<'a> Plan<'a> {
    /// `earlier` is what the account has posted to the request, oldest first.
    pub(crate) fn new(
        kind: Kind,
        request: &'a PullRequest,
        change: &Change,
        (post, review): (&'a Post, &'a Review),
        earlier: &[Marker],
    ) -> Plan<'a> {
        // A forge holds an account's verdict for one head, so a new head needs it again.
        let approved_head = post.is_own_verdict.then_some(&request.head);
        let mut plan = Plan {
            kind,
            head: &request.head,
            headline: &post.headline,
            summary: &review.summary,
            review: digest(&json!(review.id)),
            verdict: VerdictMark {
                change: change_digest(change),
                state: post.state,
                reviewer: digest(&json!([post.headline, approved_head])),
            },
            given: post.given,
            repeats_verdict: false,
            findings: Vec::new(),
            posted: 0,
            echoes: Vec::new(),
        };
        let last = earlier.iter().rfind(|marker| marker.verdict.is_some());
        let last = last.filter(|last| last.verdict.as_ref() == Some(&plan.verdict));
        plan.repeats_verdict = last.is_some();
        let is_rerun = last.is_some_and(|last| last.review != plan.review) && !post.is_own_verdict;

        let marks = |is_own: bool| {
            let markers = earlier.iter();
            let markers = markers.filter(|marker| (marker.review == plan.review) == is_own);
            Vec::from_iter(markers.flat_map(|marker| &marker.findings))
        };
        let (own, mut others) = (marks(true), marks(false));
        for comment in &review.comments {
            let mark = mark(comment, change);
            if own.iter().any(|posted| posted.id == mark.id) {
                plan.posted += 1;
            } else if let Some(index) =
                (others.iter()).position(|other| other.subject == mark.subject)
            {
                others.swap_remove(index);
                plan.echoes.push(comment);
            } else if comment.is_by_person || !is_rerun {
                let has_room = plan.findings.len() < MOST_ON_LINES;
                let place = has_room.then(|| placement::place(comment, change));
                plan.findings.push(Finding {
                    comment,
                    mark,
                    place: place.flatten(),
                });
            }
        }
        plan
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.repeats_verdict && self.findings.is_empty()
    }

    pub(crate) fn finding_count(&self) -> usize {
        self.findings.len()
    }

    pub(crate) fn line_comments(&self) -> Vec<LineComment> {
        let findings = self.findings.iter().enumerate();
        let written = findings.filter_map(|(index, finding)| {
            let place = finding.place.clone()?;
            let marker = Marker::new(&self.review, vec![finding.mark.clone()], None);
            let text = write(finding.comment, self.suggestion_fence(&place), false);
            let body = marker.above(&text);
            Some(LineComment { place, body, index })
        });
        written.collect()
    }

    /// Has the body take a comment whose line the forge has refused.
    pub(crate) fn move_to_body(&mut self, comment: &LineComment) {
        self.findings[comment.index].place = None;
    }

    pub(crate) fn body(&self) -> Body {
        let headline = markdown::line(self.headline, 200);
        let mut text = format!("**{headline}** (gdd, at {:.12})", self.head);
        let summary = markdown::text(self.summary, LONGEST_TEXT);
        if !self.repeats_verdict && !summary.is_empty() {
            text += &format!("\n\n{summary}");
        }
        // The marker and the closing notes have the rest.
        let mut room = LONGEST_BODY - text.len() - 1000;
        let (mut marks, mut left_over) = (Vec::new(), 0);
        for finding in self
            .findings
            .iter()
            .filter(|finding| finding.place.is_none())
        {
            let section = write(finding.comment, None, true);
            match room.checked_sub(section.len() + FINDING_OVERHEAD) {
                Some(left) => room = left,
                None => {
                    left_over += 1;
                    continue;
                }
            }
            text += &format!("\n\n---\n\n{section}");
            marks.push(finding.mark.clone());
        }
        let notes = self.closing_notes(left_over, room);
        if !notes.is_empty() {
            text += &format!("\n\n---\n\n{}", notes.join("\n\n"));
        }
        let mut marker = Marker::new(&self.review, marks, Some(self.verdict.clone()));
        marker.given = self.given;
        Body {
            text: marker.above(&text),
            left_over,
        }
    }

    fn closing_notes(&self, left_over: usize, mut room: usize) -> Vec<String> {
        let mut notes = Vec::new();
        if left_over > 0 {
            notes.push(format!("Findings that did not fit here: {left_over}."));
        }
        let open = self.posted + self.echoes.len();
        if open == 0 || self.repeats_verdict {
            return notes;
        }
        notes.push(format!("Still open from earlier comments: {open}."));
        // Another review's comment on the same line may be about something else.
        for comment in &self.echoes {
            let start = markdown::line(&comment.text, 200);
            let note = format!("- {}: {start}", heading(comment, true));
            let Some(left) = room.checked_sub(note.len() + 2) else {
                break;
            };
            room = left;
            notes.push(note);
        }
        notes
    }

    /// What follows the backticks of a suggestion that the forge can apply at this place.
    fn suggestion_fence(&self, place: &Place) -> Option<String> {
        let further = place.last_line? - place.new_line?;
        match self.kind {
            Kind::GitHub => Some("suggestion".to_owned()),
            Kind::GitLab if further <= GITLAB_SUGGESTION_LINES => {
                Some(format!("suggestion:-0+{further}"))
            }
            Kind::GitLab | Kind::Gitea => None,
        }
    }
}

fn mark(comment: &Comment, change: &Change) -> FindingMark {
    let code = placement::first_line(comment, change);
    let words = (comment.is_by_person || code.is_none()).then_some(&comment.text);
    FindingMark {
        id: digest(&json!(comment.id)),
        subject: digest(&json!([comment.path, code, words])),
    }
}

fn lines_in_words(comment: &Comment) -> Option<String> {
    let (side, lines) = comment.lines.as_ref()?;
    let old = if *side == Side::Old { "old " } else { "" };
    Some(match (lines.start(), lines.end()) {
        (first, last) if first == last => format!("{old}line {first}"),
        (first, last) => format!("{old}lines {first} to {last}"),
    })
}

fn heading(comment: &Comment, names_place: bool) -> String {
    let mut heading = format!("**{}**", markdown::line(&comment.label, 40));
    if let Some(path) = comment.path.as_ref().filter(|_| names_place) {
        heading += &format!(" in {}", markdown::name(path));
        heading.extend(lines_in_words(comment).map(|lines| format!(", {lines}")));
    }
    heading
}

fn write(comment: &Comment, suggestion_fence: Option<String>, names_place: bool) -> String {
    let text = markdown::text(&comment.text, LONGEST_TEXT);
    let mut written = format!("{}\n\n{text}", heading(comment, names_place));
    if let Some(code) = &comment.suggestion {
        let offered = suggestion_fence.and_then(|info| markdown::exact_code(&info, code));
        let shown = || {
            let lines = lines_in_words(comment).map(|lines| format!(" for {lines}"));
            let lines = lines.unwrap_or_default();
            format!("Suggested{lines}:\n\n{}", markdown::code(code))
        };
        written += &format!("\n\n{}", offered.unwrap_or_else(shown));
    }
    written
}

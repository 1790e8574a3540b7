//! A solver's reply.

use serde::Serialize;

use super::tags::Tagged;
use super::{is_placeholder, leading_number, scale};
use crate::text::{self, FencePosition, normalised};

const LONGEST_CLAIM: usize = 600;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub(crate) struct Answer {
    #[serde(skip)]
    pub(crate) body: String,
    pub(crate) verdict: Option<String>,
    /// The verdict is quoted or unclosed, or another one contradicts it.
    pub(crate) verdict_unclear: bool,
    pub(crate) confidence: Option<u8>,
    pub(crate) evidence: String,
    pub(crate) logic: String,
    pub(crate) expertise: String,
    pub(crate) can_exit: bool,
    pub(crate) claims: Vec<String>,
    pub(crate) repairs: Vec<String>,
    pub(crate) format_warning: bool,
    pub(crate) truncated: bool,
}

impl Answer {
    pub(crate) fn read(reply: &str, max_claims: usize) -> Answer {
        let tagged = Tagged::new(reply);
        let mut answer = Answer {
            body: tagged.body(),
            ..Answer::default()
        };
        for name in ["verdict", "confidence", "semantic_focus"] {
            match tagged.last(name) {
                Some(block) if block.quoted => {
                    answer.repairs.push(format!("{name} was in a fence"))
                }
                Some(block) if !block.closed => {
                    answer.repairs.push(format!("{name} was not closed"))
                }
                _ => {}
            }
        }

        if let Some(block) = tagged
            .last("verdict")
            .filter(|it| !is_placeholder(it.content))
        {
            let words = normalised(block.content);
            let contradicted = (tagged.all("verdict").iter())
                .any(|other| !is_placeholder(other.content) && normalised(other.content) != words);
            answer.verdict_unclear = contradicted || block.quoted || !block.closed;
            answer.verdict = Some(text::one_line(block.content, 200));
        }

        if let Some(block) = tagged.last("confidence") {
            let after_score = |text: &str| {
                let at = text.to_ascii_lowercase().find("score")?;
                score(text[at + "score".len()..].trim_start_matches('>'))
            };
            answer.confidence = after_score(block.attributes)
                .or_else(|| score(block.content))
                .or_else(|| after_score(block.content));
            let children = Tagged::new(block.content);
            let child = |name| text::one_line(children.content(name), LONGEST_CLAIM);
            answer.evidence = child("evidence");
            answer.logic = child("logic");
            answer.expertise = child("expertise");
            answer.can_exit = ["true", "yes"].contains(&normalised(&child("can_exit")).as_str());
        }

        answer.claims = claims(tagged.content("semantic_focus"));
        answer.claims.truncate(max_claims);
        answer
    }

    pub(crate) fn lacks_tags(&self) -> bool {
        self.confidence.is_none() || self.claims.is_empty()
    }

    /// Takes what was missing from a reply that holds the tags alone. The body stays.
    pub(crate) fn merge_tags(&mut self, tags: Answer) {
        self.repairs.push("asked again for the tags".to_owned());
        if self.confidence.is_none() {
            self.confidence = tags.confidence;
            self.can_exit = tags.can_exit;
            (self.evidence, self.logic, self.expertise) =
                (tags.evidence, tags.logic, tags.expertise);
        }
        if self.claims.is_empty() {
            self.claims = tags.claims;
        }
        match (&self.verdict, tags.verdict) {
            (None, verdict) => {
                (self.verdict, self.verdict_unclear) = (verdict, tags.verdict_unclear)
            }
            (Some(first), Some(second)) => {
                self.verdict_unclear |= normalised(first) != normalised(&second);
            }
            (Some(_), None) => {}
        }
    }

    /// Fills in whatever is still missing, and marks the answer if anything was.
    pub(crate) fn fill_defaults(&mut self) {
        self.format_warning = self.lacks_tags();
        if self.confidence.is_none() {
            self.can_exit = false;
            self.repairs.push("confidence counts as 50".to_owned());
        }
        if self.claims.is_empty() {
            self.claims = first_sentences(&self.body);
            self.repairs
                .push("claims were taken from the first sentences".to_owned());
        }
    }

    pub(crate) fn score(&self) -> u8 {
        self.confidence.unwrap_or(50)
    }

    /// What a review concludes, if it says so in the one word that was asked for.
    pub(crate) fn approves(&self) -> Option<bool> {
        let verdict = self
            .verdict
            .as_deref()
            .filter(|verdict| !verdict.contains('?'))?;
        match normalised(verdict).as_str() {
            "approve" | "approved" | "승인" => Some(true).filter(|_| !self.verdict_unclear),
            "changes" | "changes requested" | "request changes" | "변경 요청" => Some(false),
            _ => None,
        }
    }
}

fn score(text: &str) -> Option<u8> {
    let (number, rest) = leading_number(text)?;
    let written = &text[..text.len() - rest.len()];
    let is_fraction = number <= 1.0 && written.trim_end_matches('.').contains('.');
    let whole = scale(rest).unwrap_or(if is_fraction { 1.0 } else { 100.0 });
    Some((number / whole * 100.0).round().clamp(0.0, 100.0) as u8)
}

fn claims(block: &str) -> Vec<String> {
    let listed = block.lines().any(|line| text::list_item(line).is_some());
    let mut claims: Vec<String> = Vec::new();
    let mut wraps = false;
    for line in block.lines().map(str::trim) {
        match (text::list_item(line), claims.last_mut()) {
            (Some(item), _) => claims.push(item.to_owned()),
            (None, _) if !listed => claims.push(line.to_owned()),
            (None, Some(last)) if wraps => last.extend([" ", line]),
            (None, _) => continue,
        }
        wraps = !line.is_empty();
    }
    (claims.iter())
        .map(|claim| text::one_line(claim, LONGEST_CLAIM))
        .filter(|claim| !is_placeholder(claim))
        .collect()
}

fn first_sentences(body: &str) -> Vec<String> {
    let prose = text::lines(body)
        .filter(|(line, place)| *place == FencePosition::Prose && !line.starts_with(['#', '<']))
        .map(|(line, _)| text::list_item(line).unwrap_or(line));
    prose
        .flat_map(|line| line.split_inclusive(". "))
        .flat_map(|part| part.split_inclusive("? "))
        .flat_map(|part| part.split_inclusive("! "))
        .map(|sentence| text::one_line(sentence, LONGEST_CLAIM))
        .filter(|sentence| sentence.chars().count() > 20 && !is_placeholder(sentence))
        .take(3)
        .collect()
}

//! Round 2: every seat examines the others' answers, blind. Out come the ledger and trust.

use std::collections::BTreeMap;

use super::caller::SeatPrompt;
use super::{Member, Run};
use crate::outcome::{Claim, DegradationKind, Objection, Standing, Trust};
use crate::parse::{Critique, Stance};
use crate::prompts::quote;
use crate::text::{self, regex};
use crate::{Error, Persona, Phase};

impl Run<'_> {
    /// A model's words as the other seats may see them.
    pub(super) fn masked(&self, words: &str) -> String {
        if self.settings.anonymize {
            without_self_naming(words)
        } else {
            words.to_owned()
        }
    }

    /// Returns whether the round ran.
    pub(super) async fn criticise(&mut self) -> Result<bool, Error> {
        let critics: Vec<usize> = (self.members.iter().map(|member| member.seat))
            .filter(|seat| self.is_live(*seat))
            .collect();
        if critics.is_empty() {
            self.skipped.push("debate: no seat is left".to_owned());
            return Ok(false);
        }
        if !self.has_calls_for(critics.len(), "debate") {
            return Ok(false);
        }
        self.enter(Phase::Critic)?;
        let prompts = critics.iter().map(|&seat| {
            let others = (0..self.members.len()).filter(|other| self.members[*other].seat != seat);
            let answers: Vec<String> =
                text::shuffled(&format!("{}/{seat}", self.session.id()), others)
                    .into_iter()
                    .map(|other| self.quote_answer(&self.members[other], ""))
                    .collect();
            SeatPrompt {
                seat,
                file: format!("round-2-critic/{}-critique.md", self.slug(seat)),
                prompt: self
                    .prompt_context()
                    .critic(Persona::of_seat(seat), &answers),
            }
        });
        let replies = self.ask_all(prompts.collect()).await?;
        let critiques: Vec<(usize, Critique)> = (critics.into_iter().zip(replies))
            .filter_map(|(seat, reply)| Some((seat, Critique::read(&reply?.text))))
            .collect();
        for (seat, critique) in &critiques {
            self.count_votes(*seat, critique);
        }
        for index in 0..self.members.len() {
            let member = &self.members[index];
            let letter = member.letter.to_lowercase().to_string();
            let name = Some(self.name(member).to_lowercase()).filter(|_| !self.settings.anonymize);
            let grades: Vec<_> = (critiques.iter().filter(|(seat, _)| *seat != member.seat))
                .filter_map(|(_, it)| {
                    it.grades
                        .get(name.as_ref().unwrap_or(&letter))
                        .or(it.grades.get(&letter))
                })
                .copied()
                .collect();
            self.members[index].trust = Trust::of(&grades, &member.citations);
        }

        let trust: BTreeMap<&str, &Trust> = self
            .members
            .iter()
            .map(|it| (self.name(it), &it.trust))
            .collect();
        self.folder
            .note_json("round-2-critic/trust-scores.json", &trust)?;
        self.folder
            .note_json("round-2-critic/ledger.json", &self.claims)?;
        self.folder.note_json(
            "round-2-critic/contentions.json",
            &self.open_claims().collect::<Vec<_>>(),
        )?;
        Ok(true)
    }

    fn count_votes(&mut self, seat: usize, critique: &Critique) {
        let critic = &self.seats[seat].name;
        let mut voted = false;
        for claim in self.claims.iter_mut().filter(|claim| claim.seat != *critic) {
            let Some(stance) = critique.votes.get(&claim.id) else {
                continue;
            };
            voted = true;
            match stance {
                Stance::Support => claim.supporters.push(critic.clone()),
                Stance::Dispute(reason) => claim.objections.push(Objection {
                    seat: critic.clone(),
                    reason: reason.clone(),
                }),
                Stance::Unsure => continue,
            }
            claim.standing = if claim.objections.is_empty() {
                Standing::Upheld
            } else {
                Standing::Contested
            };
        }
        self.omissions.extend(critique.omissions.iter().cloned());
        if !voted {
            let detail = "its critique ignored the format and cast no votes".to_owned();
            self.degrade(DegradationKind::FormatWarning, Some(seat), detail);
        }
    }

    pub(super) fn open_claims(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| claim.standing.is_open())
    }

    /// A member's whole answer and its claims, as another seat sees them.
    pub(super) fn quote_answer(&self, member: &Member, note: &str) -> String {
        let mut lines = vec![member.answer.body.clone(), String::new()];
        lines.extend(
            member
                .answer
                .verdict
                .iter()
                .map(|verdict| format!("Verdict: {verdict}")),
        );
        lines.push("Claims:".to_owned());
        let own = self
            .claims
            .iter()
            .filter(|claim| claim.seat == self.name(member));
        lines.extend(own.map(|claim| format!("{}. {}", claim.id, claim.text)));
        let invented = member
            .citations
            .iter()
            .filter(|citation| citation.is_fabricated());
        lines.extend(invented.map(|citation| format!("(Checked: {citation} does not exist.)")));
        quote(
            &format!("# Answer of {}{note}", self.label(member)),
            &self.masked(&lines.join("\n")),
        )
    }

    /// Claims with their standing and objections, as a seat sees them.
    pub(super) fn ledger<'c>(
        &self,
        title: &str,
        claims: impl Iterator<Item = &'c Claim>,
    ) -> String {
        let mut lines = Vec::new();
        for claim in claims {
            lines.push(format!("{} ({}). {}", claim.id, claim.standing, claim.text));
            for objection in &claim.objections {
                let objector = self
                    .members
                    .iter()
                    .find(|member| self.name(member) == objection.seat);
                lines.extend(
                    objector
                        .map(|it| format!("  {} objects: {}", self.label(it), objection.reason)),
                );
            }
            lines.extend(
                claim
                    .ruling
                    .iter()
                    .map(|reason| format!("  The judge: {reason}")),
            );
        }
        if lines.is_empty() {
            lines.push("None.".to_owned());
        }
        quote(title, &self.masked(&lines.join("\n")))
    }
}

/// The text without a model's naming of itself. Other mentions stay: the question may be about them.
fn without_self_naming(words: &str) -> String {
    let introduced = regex!(
        r"(?ix) (\bI\sam|\bI['’]m|\bmy\sname\sis|\bspeaking\sas|(?:^|[.!?\n]\s*)(?:as|this\sis)|저는|나는|\n\s*[—–])\s+
            (?:(?:an?|the|Google|OpenAI|Anthropic|GitHub)(?:'s)?\s)?
            (?:Claude|ChatGPT|GPT|Codex|Gemini|Gemma|Copilot|Cursor|Qwen|DeepSeek|Grok|Mistral|Llama|SmolLM)
            (?:[\x20-]?(?:\d+(?:\.\d+)*\w*|Code|Opus|Sonnet|Haiku|Pro|Flash))*
            (\s*[,.:;(\n]|\s(?:and|from|by|I)\b|입니다|이며|로서|$)"
    );
    let maker = regex!(
        r"(?i)\b(model|assistant|AI|\[a model\]),? (made|built|created|developed|trained|from)( by)? (Anthropic|OpenAI|Google( DeepMind)?|Alibaba( Cloud)?|DeepSeek|xAI|Mistral( AI)?|Meta|GitHub)\b"
    );
    let words = introduced.replace_all(words, "$1 a model$2");
    maker.replace_all(&words, "$1").into_owned()
}

#[cfg(test)]
mod tests {
    use super::without_self_naming;

    #[test]
    fn only_a_models_naming_of_itself_is_masked() {
        for (said, shown) in [
            (
                "As Claude Opus 4.5, I prefer queues.",
                "As a model, I prefer queues.",
            ),
            (
                "I'm Gemini, an AI trained by Google. Yes.",
                "I'm a model, an AI. Yes.",
            ),
            ("저는 Qwen입니다.", "저는 a model입니다."),
            (
                "As Gemini has a larger window, call it.",
                "As Gemini has a larger window, call it.",
            ),
            (
                "Use an API such as Claude, or GPT-5.",
                "Use an API such as Claude, or GPT-5.",
            ),
        ] {
            assert_eq!(without_self_naming(said), shown);
        }
    }
}

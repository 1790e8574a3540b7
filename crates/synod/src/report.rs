//! An outcome as Markdown. Everything after the answer is written here, from counted facts.

use crate::outcome::{Counsel, Decision, DegradationKind, Dissent, Outcome, PhaseUsage, Standing};
use crate::text::{self, FencePosition};
use crate::{Citation, Language};

impl Outcome {
    /// The report in Markdown, with headings in the question's language. It holds models' words,
    /// so treat it as untrusted text.
    pub fn report(&self) -> String {
        let mut parts = vec![self.summary()];
        parts.extend(self.warnings());
        parts.push(contain_markdown(&self.answer));
        parts.extend(self.left_out());
        let none = self.localize("None.", "없음.");
        for (english, korean, lines) in [
            ("Dissent", "반대 의견", self.dissent_lines()),
            ("Open claims", "미해결 주장", self.open_claim_lines()),
            ("Agreement", "합의 현황", self.agreement_lines()),
            ("Panel", "패널", self.panel_table()),
            (
                "Degradation",
                "품질 저하",
                self.degradation
                    .iter()
                    .map(|it| item(&it.to_string()))
                    .collect(),
            ),
            ("Usage", "사용량", self.usage_table()),
        ] {
            let body = if lines.is_empty() {
                none.to_owned()
            } else {
                lines.join("\n")
            };
            parts.push(format!("## {}\n\n{body}", self.localize(english, korean)));
        }
        parts.join("\n\n") + "\n"
    }

    fn localize<T>(&self, english: T, korean: T) -> T {
        match self.classification.language {
            Language::Korean => korean,
            Language::English => english,
        }
    }

    fn count(&self, wanted: impl Fn(Standing) -> bool) -> usize {
        self.claims
            .iter()
            .filter(|claim| wanted(claim.standing))
            .count()
    }

    /// The dissent, without the open claims that gdd 0.1.0 stored in it.
    fn lost_answers(&self) -> impl Iterator<Item = &Dissent> {
        self.dissent.iter().filter(|dissent| dissent.id.is_none())
    }

    fn summary(&self) -> String {
        let (seats, degraded) = (self.panel.len(), self.degradation.len());
        let dissent = self.lost_answers().count();
        let mut facts =
            vec![self.localize(format!("{seats} seats answered"), format!("응답 {seats}석"))];
        if self.gate.skip_debate && dissent == 0 {
            facts.push(
                self.localize(
                    "they agreed, so there was no debate",
                    "의견 일치로 토론 생략",
                )
                .to_owned(),
            );
        }
        facts.push(self.localize(
            format!("{dissent} in dissent"),
            format!("반대 의견 {dissent}건"),
        ));
        if degraded > 0 {
            facts.push(
                self.localize("the run was degraded", "품질 저하 있음")
                    .to_owned(),
            );
        }
        let decision = self.decision.map(|decision| match decision {
            Decision::Approve => self.localize("\n\n**Decision: approve**", "\n\n**결정: 승인**"),
            Decision::Changes => self.localize(
                "\n\n**Decision: changes requested**",
                "\n\n**결정: 변경 요청**",
            ),
            Decision::Undecided => {
                self.localize("\n\n**Decision: undecided**", "\n\n**결정: 미결**")
            }
        });
        format!(
            "# Synod: {}\n\n{}{}",
            self.mode,
            facts.join(" · "),
            decision.unwrap_or_default()
        )
    }

    fn warnings(&self) -> impl Iterator<Item = String> {
        self.degradation.iter().filter_map(|entry| {
            let seat = entry.seat.as_deref().unwrap_or_default();
            let warning = match entry.kind {
                DegradationKind::NotSynthesised => self.localize(
                    format!("Not synthesised: this is the answer of {seat} alone, not the council's."),
                    format!("종합되지 않음: 아래는 {seat}의 단독 답변입니다."),
                ),
                DegradationKind::LowTrust => self
                    .localize("The seats gave every answer low trust. Check this one before you rely on it.",
                        "모든 답변의 신뢰도가 낮습니다. 사용하기 전에 확인하세요.")
                    .to_owned(),
                _ => return None,
            };
            Some(format!("> **{warning}**"))
        })
    }

    /// The section for findings that the chair dropped, if there are any.
    fn left_out(&self) -> Option<String> {
        let lines: Vec<String> = (self.findings.iter())
            .filter(|finding| finding.is_left_out())
            .filter_map(|it| {
                let seat = it.seat.as_ref()?;
                let severity = it.severity.to_string().to_uppercase();
                let place = it.path.as_ref().zip(it.line);
                let place = place
                    .map(|(path, line)| format!(" {path}:{line}"))
                    .unwrap_or_default();
                Some(item(&format!("{severity}{place} {} ({seat})", it.message)))
            })
            .collect();
        let title = self.localize("Also raised", "그 밖의 지적");
        (!lines.is_empty()).then(|| format!("## {title}\n\n{}", lines.join("\n")))
    }

    fn dissent_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for dissent in self.lost_answers() {
            lines.push(item(&format!("**{}**: {}", dissent.holder, dissent.claim)));
            let main_claim = (self.claims.iter()).find(|claim| claim.seat == dissent.holder);
            if main_claim.is_some_and(|claim| claim.standing == Standing::Refuted) {
                let note = self.localize(
                    "The court refuted this claim.",
                    "법정에서 반박된 주장입니다.",
                );
                lines.push(format!("  {}", item(note)));
            }
        }
        lines
    }

    fn open_claim_lines(&self) -> Vec<String> {
        let objects = self.localize("objects", "반론");
        let mut lines = Vec::new();
        for claim in self.open_claims() {
            lines.push(item(&format!(
                "**{}** ({}): {}",
                claim.id, claim.seat, claim.text
            )));
            lines.extend(claim.objections.iter().map(|objection| {
                let said = format!("{} {objects}: {}", objection.seat, objection.reason);
                format!("  {}", item(&said))
            }));
        }
        lines
    }

    fn agreement_lines(&self) -> Vec<String> {
        let [upheld, refuted, unexamined] =
            [Standing::Upheld, Standing::Refuted, Standing::Unexamined]
                .map(|it| self.count(|other| other == it));
        let open = self.count(Standing::is_open);
        let phases: Vec<String> = self
            .usage
            .iter()
            .map(|usage| usage.phase.to_string())
            .collect();
        let mut lines = vec![
            self.localize(
                format!("Claims: {upheld} upheld, {refuted} refuted, {open} open, {unexamined} unexamined"),
                format!("주장: 인정 {upheld}, 반박 {refuted}, 미해결 {open}, 미검토 {unexamined}"),
            ),
            format!("{}: {}", self.localize("Rounds", "라운드"), phases.join(", ")),
        ];
        lines.extend(
            self.winner
                .iter()
                .filter(|_| !self.dissent.is_empty())
                .map(|winner| {
                    self.localize(
                        format!("The answer of {winner} won"),
                        format!("채택된 답변: {winner}"),
                    )
                }),
        );
        lines.extend(
            self.skipped
                .iter()
                .map(|why| format!("{} {why}", self.localize("Skipped the", "생략 -"))),
        );
        if let Some(ruling) = &self.ruling {
            let side = |role: &str, counsel: &Counsel| {
                let score = counsel
                    .score
                    .map(|score| format!(", {}/30", (score * 10.0).round() / 10.0));
                let conceded = Some(counsel.concessions.join(", ")).filter(|ids| !ids.is_empty());
                let conceded = conceded
                    .as_deref()
                    .unwrap_or(self.localize("nothing", "없음"));
                format!(
                    "{role}: {}{}, {} {conceded}",
                    counsel.seat,
                    score.unwrap_or_default(),
                    self.localize("conceded", "양보")
                )
            };
            let judge = ruling
                .judge
                .as_ref()
                .map(|judge| format!(" ({} {judge})", self.localize("judge", "판사")));
            lines.push(format!(
                "{}: {}{}",
                self.localize("Ruling", "판결"),
                ruling.winner,
                judge.unwrap_or_default()
            ));
            lines.push(side(self.localize("Defence", "변호"), &ruling.defence));
            lines.push(side(
                self.localize("Prosecution", "검사"),
                &ruling.prosecution,
            ));
        }
        let verified = self
            .citations
            .iter()
            .filter(|it| Citation::is_verified(it))
            .count();
        if verified > 0 {
            let all = self.citations.len();
            lines.push(self.localize(
                format!("Citations: {verified} of {all} verified (the lines exist; they may not support the claim)"),
                format!("인용: {all}개 중 {verified}개 확인 (해당 줄의 존재만 확인함)"),
            ));
        }
        if let Some(coverage) = &self.coverage {
            let (label, cited, items) = (coverage.label, coverage.cited, coverage.items);
            let unverified = if coverage.verified {
                ""
            } else {
                self.localize("; unverified, with no target", "; 대상이 없어 미검증")
            };
            lines.push(self.localize(
                format!("Coverage: {label} ({cited} of {items} points cited{unverified})"),
                format!("근거 비율: {label} ({items}개 중 {cited}개 인용{unverified})"),
            ));
        }
        lines.iter().map(|line| item(line)).collect()
    }

    fn panel_table(&self) -> Vec<String> {
        let header = self.localize(
            ["Seat", "Model", "Trust", "Confidence", "First claim"],
            ["좌석", "모델", "신뢰도", "자기 확신", "첫 주장"],
        );
        let rows = self.panel.iter().map(|member| {
            let first = self.claims.iter().find(|claim| claim.seat == member.seat);
            let trust = &member.trust;
            let rating = if trust.grade.is_some() {
                trust.rating.to_string()
            } else {
                "ungraded".to_owned()
            };
            [
                format!("{} {}", member.letter, member.seat),
                known(member.model.as_ref()),
                format!("{:.2} {rating}", trust.score),
                known(member.confidence),
                known(first.map(|claim| text::one_line(&claim.text, 120))),
            ]
        });
        table(header, rows)
    }

    fn usage_table(&self) -> Vec<String> {
        let header = self.localize(
            ["Phase", "Calls", "Tokens in", "Tokens out", "Time"],
            ["단계", "호출", "입력 토큰", "출력 토큰", "시간"],
        );
        let row = |name: String, usage: &[PhaseUsage]| {
            let tokens = |side: fn(&PhaseUsage) -> Option<u64>| {
                known(usage.iter().filter_map(side).reduce(u64::saturating_add))
            };
            let seconds = usage.iter().map(|it| it.wall_ms as f64).sum::<f64>() / 1000.0;
            let calls: usize = usage.iter().map(|it| it.calls).sum();
            [
                name,
                calls.to_string(),
                tokens(|it| it.input_tokens),
                tokens(|it| it.output_tokens),
                format!("{seconds:.1} s"),
            ]
        };
        let phases = self
            .usage
            .chunks(1)
            .map(|usage| row(usage[0].phase.to_string(), usage));
        let mut lines = table(
            header,
            phases.chain([row(self.localize("total", "합계").to_owned(), &self.usage)]),
        );
        if let Some(cost) = self
            .usage
            .iter()
            .filter_map(|usage| usage.cost_usd)
            .reduce(|a, b| a + b)
        {
            lines.push(format!(
                "\n{}: ${cost:.4}",
                self.localize(
                    "Cost of the calls that have a price",
                    "가격이 있는 호출의 비용"
                )
            ));
        }
        lines
    }
}

fn known(value: Option<impl ToString>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

/// The text without anything that opens raw HTML able to hide what follows it.
fn escape_html(text: &str) -> String {
    let hiding = text::regex!(
        r"(?i)<(!|\?|(script|style|pre|textarea|details|div|template|iframe|noscript)\b)"
    );
    let ticks = text.matches('`').count();
    let spans = text.split('`').enumerate().map(|(index, span)| {
        let in_code = index % 2 == 1 && index < ticks;
        if in_code || !span.contains('<') {
            span.into()
        } else {
            hiding.replace_all(span, "&lt;$1")
        }
    });
    spans.collect::<Vec<_>>().join("`")
}

fn item(text: &str) -> String {
    format!("- {}", escape_html(&text::one_line(text, 2_000)))
}

fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<String> {
    let line = |cells: [String; N]| {
        let cells = cells.map(|cell| escape_html(&text::one_line(&cell, 200)).replace('|', "\\|"));
        format!("| {} |", cells.join(" | "))
    };
    [header.map(str::to_owned), ["---"; N].map(str::to_owned)]
        .into_iter()
        .chain(rows)
        .map(line)
        .collect()
}

/// The answer, changed so that it can neither swallow the sections after it nor pose as one.
fn contain_markdown(answer: &str) -> String {
    let ours = text::regex!(
        r"(?i)^\s*#+\W*(also raised|dissent|open claims|agreement|panel|degradation|usage|그 밖의 지적|반대 의견|미해결 주장|합의 현황|패널|품질 저하|사용량)\W*$"
    );
    let mut kept = String::new();
    let mut open_fence = None;
    for (line, place) in text::lines(answer) {
        match place {
            FencePosition::Opening => open_fence = text::fence(line),
            FencePosition::Closing => open_fence = None,
            _ => {}
        }
        if place != FencePosition::Prose {
            kept.push_str(line);
        } else if ours.is_match(text::head(line, 200)) {
            kept.push_str(&format!(
                "**{}** (in the writer's words)\n",
                line.trim().trim_matches(['#', ' ', '*'])
            ));
        } else {
            kept.push_str(&escape_html(line));
        }
    }
    if let Some((marks, _)) = open_fence {
        kept.extend(["\n", marks]);
    }
    kept.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::contain_markdown;

    #[test]
    fn an_answer_cannot_hide_or_fake_the_dissent() {
        assert_eq!(
            contain_markdown("Use `<div>`.\n<!-- rest"),
            "Use `<div>`.\n&lt;!-- rest"
        );
        assert_eq!(
            contain_markdown("````rust\nfn cut("),
            "````rust\nfn cut(\n````"
        );
        assert_eq!(
            contain_markdown("## Dissent\nNone."),
            "**Dissent** (in the writer's words)\nNone."
        );
    }
}

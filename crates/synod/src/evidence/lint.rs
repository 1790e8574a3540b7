//! Checks what a prompt's prose asserts. Only what the target disproves is of high severity.

use serde::{Deserialize, Serialize};

use super::Target;
use crate::classify::Parts;
use crate::text::{self, regex};
use crate::{Citation, CitationCheck};

const MOST: usize = 50;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lint {
    pub(crate) rule: Rule,
    severity: String,
    line: usize,
    span: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Rule {
    BadCitation,
    MissingPath,
    UnbackedDefault,
    UnbackedTestClaim,
}

impl Rule {
    pub(crate) fn stops(self) -> bool {
        matches!(self, Rule::BadCitation | Rule::MissingPath)
    }
}

impl std::fmt::Display for Lint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let problem = match self.rule {
            Rule::BadCitation => "cites lines that the target does not have",
            Rule::MissingPath => "is not in the target",
            Rule::UnbackedDefault => "states a default and cites no line for it",
            Rule::UnbackedTestClaim => "is a test result with no run behind it",
        };
        write!(f, "line {}: `{}` {problem}", self.line, self.span)
    }
}

pub(crate) fn lint(prompt: &str, target: Option<&Target>, files: &[String]) -> Vec<Lint> {
    let prose = Parts::of(prompt).prose;
    let all: Vec<&str> = prose.iter().map(|(_, line)| *line).collect();
    let checked = target.map_or_else(Vec::new, |target| target.check(&all.join("\n")));
    let mut found = Vec::new();
    for (number, line) in prose {
        let mut add = |rule: Rule, span: &str| {
            let severity = if rule.stops() { "high" } else { "medium" }.to_owned();
            found.push(Lint {
                rule,
                severity,
                line: number,
                span: span.to_owned(),
            });
        };
        for citation in Citation::find(line).iter().map(Citation::to_string) {
            if crate::citations::cites(&citation, &checked, Citation::is_fabricated) {
                add(Rule::BadCitation, &citation);
            }
        }
        if let Some(target) = target {
            (presumed_paths(line).take(MOST))
                .filter(|path| target.resolve(path, files) == Err(CitationCheck::NotFound))
                .for_each(|path| add(Rule::MissingPath, path));
        }
        let default = regex!(
            r#"(?ix) \bdefaults?(\s\w+){0,2}\s?(\bto\b|\bis\b|\bof\b|[=:])\s*[`"']?[\w.-]*\w\(? | \bdefault\s\d\w* | 기본\s?값[은이:]?\s*\S+"#
        );
        for stated in default
            .find_iter(line)
            .filter(|it| !it.as_str().ends_with('('))
        {
            let (before, after) = (&line[..stated.start()], &line[stated.end()..]);
            let near = [
                text::tail(before, 100),
                stated.as_str(),
                text::head(after, 100),
            ]
            .concat();
            if Citation::find(&near).is_empty() {
                add(Rule::UnbackedDefault, stated.as_str());
            }
        }
        let count = regex!(r"\b\d+\s?/\s?\d+\b").find(line);
        if let Some(count) =
            count.filter(|_| regex!(r"(?i)\b(pass\w*|tests?|green)\b|통과").is_match(line))
        {
            add(Rule::UnbackedTestClaim, count.as_str());
        }
        if found.len() >= MOST {
            break;
        }
    }
    found
}

/// The paths that a line treats as existing: not those that it proposes to make, and not bare
/// names such as Node.js, which may be no file at all.
fn presumed_paths(line: &str) -> impl Iterator<Item = &str> {
    let proposes = regex!(
        r"(?i)\b(create|add|new|write|generate|rename|move|extract|missing|deleted?|removed?)\b"
    );
    text::path_words(line).filter(move |word| {
        let (before, after) = line.split_once(word).unwrap_or_default();
        let sentence = before.rsplit(". ").next().unwrap_or(before);
        let is_product = !word.contains('/') && word.ends_with(".js") && !before.ends_with('`');
        let is_link = word
            .split_once('/')
            .is_some_and(|(host, _)| host.rfind('.').is_some_and(|at| at > 0));
        text::is_file_name(word)
            && text::split_lines(word).is_none()
            && !is_product
            && !is_link
            && !proposes.is_match(text::tail(sentence, 60))
            && !regex!("만들|생성|추가|새로").is_match(text::head(after, 40))
    })
}

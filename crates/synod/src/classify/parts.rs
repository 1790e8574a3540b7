//! Separates a prompt's prose from the code, diffs and logs that were pasted into it.

use crate::text::{self, FencePosition, regex};

/// A request stands at the start or the end of a long text, so only those bytes are matched.
const ENDS: usize = 4_000;

const DIFF_LINE: &str = r"^(diff --git |@@ -\d|--- a/|\+\+\+ b/|index [0-9a-f]+\.\.)";

const TRACE_LINE: &str = r#"(?x)
    ^Traceback\s\( | ^\s+File\s".*",\sline\s\d | ^\s+at\s.*(:\d+|\)) | ^\s*-->\s\S+:\d
    | ^(Uncaught\s|Caused\sby:\s)?[\w.$]*(Error|Exception)(:|$) | ^Exception\sin\sthread
    | ^(error|fatal|panic|FATAL|ERROR|FAIL|FAILED)(\[\w+\])?(:|\s\w+\d+:) | ^npm\s(ERR!|error)
    | ^thread\s'.*\spanicked | ^goroutine\s\d | ^Segmentation\sfault | ^\S+:\d+(:\d+)?:\s(fatal\s)?error
    | ^\S+\(\d+,\d+\):\serror | ^\[?\d[\d:TZ.,/\x20-]{7,}\]?\s*\[?(ERROR|FATAL)"#;

const CODE_LINE: &str = r"(?x)
    [{}]$ | [)\]];$ | ^(\t|\x20{4})\s*[^\s*\d-] | ^\s*(def|fn|func|function)\s\w+\(
    | ^(import\s[\w.]+;?$|from\s[\w.]+\simport\s|\x23include\s) | ^\s*(let|const|var)\s\w+\s=";

const LOG_LINE: &str = r"^(\[?\d[\d:TZ.,/ -]{7,}\]?\s|\$ |note: )";

/// A prompt, divided into what its author wrote and what they pasted.
#[derive(Debug, Default)]
pub(crate) struct Parts<'a> {
    /// Each line of prose, with its number from 1.
    pub(crate) prose: Vec<(usize, &'a str)>,
    pub(super) blocks: usize,
    pub(super) diff: bool,
    pub(super) trace: bool,
    pub(super) loose_code: bool,
}

impl<'a> Parts<'a> {
    pub(crate) fn of(prompt: &'a str) -> Parts<'a> {
        let mut parts = Parts::default();
        let mut in_diff = false;
        for (index, (line, place)) in text::lines(prompt).enumerate() {
            let line = line.trim_end();
            let start = text::head(line, 200);
            in_diff = regex!(DIFF_LINE).is_match(start)
                || (in_diff && (line.is_empty() || line.starts_with(['+', '-', ' ', '\\'])));
            if in_diff {
                parts.diff = true;
            } else if regex!(TRACE_LINE).is_match(start) {
                parts.trace = true;
            } else if place != FencePosition::Prose {
                parts.blocks += usize::from(place == FencePosition::Opening);
            } else if regex!(CODE_LINE).is_match(start) {
                parts.loose_code = true;
            } else if !regex!(LOG_LINE).is_match(start) {
                parts.prose.push((index + 1, line));
            }
        }
        parts
    }

    pub(super) fn has_code(&self) -> bool {
        self.blocks > 0 || self.diff || self.trace || self.loose_code
    }

    /// The prose in lower case, with `_` for each path, link and span of code.
    pub(super) fn words(&self) -> String {
        let lines: Vec<&str> = self.prose.iter().map(|(_, line)| *line).collect();
        let mut prose = lines.join("\n");
        if prose.len() > 2 * ENDS {
            prose = format!("{}\n{}", text::head(&prose, ENDS), text::tail(&prose, ENDS));
        }
        let mut names: Vec<&str> = text::file_names(&prose).collect();
        names.sort_by_key(|name| std::cmp::Reverse(name.len()));
        let bare = (names.iter()).fold(prose.clone(), |prose, name| prose.replace(name, "_"));
        let bare = regex!(r"`[^`\n]*`|https?://\S+").replace_all(&bare, "_");
        bare.trim().to_lowercase().replace('’', "'")
    }
}

use crate::hunk::lines;

/// A place in a diff's text. Copy it to look ahead.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    line: &'a [u8],
    pub(super) rest: &'a [u8],
    pub(super) number: usize,
    /// Whether a mail's subject has come above.
    in_mail: bool,
}

impl<'a> Input<'a> {
    pub(super) fn new(rest: &'a [u8]) -> Input<'a> {
        let start = Input {
            line: &[],
            rest,
            number: 0,
            in_mail: false,
        };
        start.ahead()
    }

    /// The current line with its line end; empty at the end of the text.
    pub(super) fn line(&self) -> &'a [u8] {
        self.line
    }

    /// The current line without its line end.
    pub(super) fn header(&self) -> &'a [u8] {
        let line = self.line.strip_suffix(b"\n").unwrap_or(self.line);
        line.strip_suffix(b"\r").unwrap_or(line)
    }

    pub(super) fn at(&self, start: &str) -> bool {
        self.line.starts_with(start.as_bytes())
    }

    pub(super) fn is_done(&self) -> bool {
        self.line.is_empty()
    }

    pub(super) fn advance(&mut self) {
        self.line = lines(self.rest).next().unwrap_or_default();
        self.rest = &self.rest[self.line.len()..];
        self.number += 1;
        self.in_mail |= self.at("Subject: ");
    }

    pub(super) fn ahead(mut self) -> Input<'a> {
        self.advance();
        self
    }

    /// Whether a `---` line, a `+++` line and a hunk come next.
    pub(super) fn at_labels(&self) -> bool {
        self.at("--- ") && self.ahead().at("+++ ") && self.ahead().ahead().at("@@")
    }

    /// Whether this is the `-- ` above a mail's signature, rather than a removed `- `.
    ///
    /// Mail programs and editors trim its space. What is left counts only in a mail, or above
    /// the version number with which git signs.
    pub(super) fn at_signature(&self) -> bool {
        if !self.at("--") {
            return false;
        }
        let below = self.ahead();
        let Some(first) = below.header().first() else {
            return false;
        };
        let is_trimmed = self.header() == b"--" && (self.in_mail || first.is_ascii_digit());
        let starts_prose = !b" +-@\\".contains(first) && !below.at("diff ");
        (self.header() == b"-- " || is_trimmed) && starts_prose
    }
}

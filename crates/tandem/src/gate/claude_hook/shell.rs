//! Splits a shell command line into simple commands. It runs and expands nothing.

use std::iter::Peekable;
use std::str::Chars;

/// How deeply commands may be nested.
pub(super) const DEEPEST: usize = 32;

/// The language of a command line.
#[derive(Debug, Clone, Copy)]
pub(super) enum Dialect {
    Posix,
    PowerShell,
}

impl Dialect {
    pub(super) fn split(self, line: &str) -> Option<Vec<Part>> {
        match self {
            Dialect::Posix => split(line),
            Dialect::PowerShell => super::powershell::split(line),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Word {
    pub(super) text: String,
    /// The shell would put something else in its place.
    pub(super) expands: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Part {
    Command {
        words: Vec<Word>,
        /// Its output goes to a file.
        writes: bool,
    },
    /// The start and the end of a subshell.
    Enter,
    Leave,
    /// `||` or `&`: what is on one side may not have run when the other does.
    Fork,
}

/// The parts in the order in which they run. `None` if a quote is left open.
pub(super) fn split(line: &str) -> Option<Vec<Part>> {
    let mut reader = Reader {
        rest: line.chars().peekable(),
        parts: Vec::new(),
        here_documents: Vec::new(),
        depth: 0,
    };
    reader.list(None)?;
    Some(reader.parts)
}

struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    parts: Vec<Part>,
    /// The end marks of those that start on the next line.
    here_documents: Vec<String>,
    depth: usize,
}

impl Reader<'_> {
    fn eat(&mut self, wanted: char) -> bool {
        self.rest.next_if_eq(&wanted).is_some()
    }

    /// Reads commands up to `end`, or to the end of the text.
    fn list(&mut self, end: Option<char>) -> Option<()> {
        let (mut words, mut writes) = (Vec::new(), false);
        loop {
            let next = self.rest.peek().copied();
            match next {
                Some(' ' | '\t' | '\r') => _ = self.rest.next(),
                Some('#') => while self.rest.next_if(|c| *c != '\n').is_some() {},
                Some('<' | '>') => writes |= self.redirection(end)?,
                Some(c) if next != end && !";&|()\n".contains(c) => {
                    let word = self.word(end)?;
                    let is_stream = matches!(self.rest.peek(), Some('<' | '>'))
                        && word.iter().all(|it| it.text.parse::<u8>().is_ok());
                    words.extend(word.filter(|_| !is_stream));
                }
                _ => {
                    self.rest.next();
                    if next == Some('&') && self.rest.peek() == Some(&'>') {
                        continue;
                    }
                    if !words.is_empty() || writes {
                        let (words, writes) =
                            (std::mem::take(&mut words), std::mem::take(&mut writes));
                        self.parts.push(Part::Command { words, writes });
                    }
                    match next {
                        _ if next == end => return Some(()),
                        None => return None,
                        Some('(') => self.subshell(')')?,
                        Some('\n') => self.skip_here_documents(),
                        Some('|') if self.eat('|') => self.parts.push(Part::Fork),
                        Some('&') if !self.eat('&') => self.parts.push(Part::Fork),
                        Some(_) => {}
                    }
                }
            }
        }
    }

    fn subshell(&mut self, end: char) -> Option<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return None;
        }
        self.parts.push(Part::Enter);
        self.list(Some(end))?;
        self.parts.push(Part::Leave);
        self.depth -= 1;
        Some(())
    }

    /// Reads a redirection, and tells whether it writes a file.
    fn redirection(&mut self, end: Option<char>) -> Option<bool> {
        let mut operator = String::new();
        while let Some(c) = self.rest.next_if(|c| "<>&|".contains(*c)) {
            operator.push(c);
        }
        if operator == "<<" {
            self.eat('-');
        }
        while self.eat(' ') || self.eat('\t') {}
        let target = self.word(end)?.unwrap_or_default().text;
        let is_stream = target == "/dev/null" || (operator.ends_with('&') && target.len() == 1);
        if operator == "<<" {
            self.here_documents.push(target);
        }
        Some(operator.contains('>') && !is_stream)
    }

    fn skip_here_documents(&mut self) {
        for mark in std::mem::take(&mut self.here_documents) {
            while self.rest.peek().is_some() {
                let line: String = self.rest.by_ref().take_while(|c| *c != '\n').collect();
                if line.trim_matches(['\t', '\r']) == mark {
                    break;
                }
            }
        }
    }

    /// The inner `None` is no word at all, as after a line's closing backslash.
    fn word(&mut self, end: Option<char>) -> Option<Option<Word>> {
        let (mut word, mut is_quoted, mut in_quotes) = (Word::default(), false, false);
        let ends = |c: char| " \t\r\n;&|()<>".contains(c) || Some(c) == end;
        while let Some(c) = self.rest.next_if(|c| in_quotes || !ends(*c)) {
            match c {
                '"' => (in_quotes, is_quoted) = (!in_quotes, true),
                '\'' if !in_quotes => {
                    is_quoted = true;
                    self.literal(&mut word.text, false)?;
                }
                '\\' => match self.rest.next() {
                    None | Some('\n') => {}
                    Some(c) if in_quotes && !"$`\"\\".contains(c) => word.text.extend(['\\', c]),
                    Some(c) => word.text.push(c),
                },
                '$' | '`' => {
                    word.expands = true;
                    word.text.push('$');
                    if c == '`' {
                        self.subshell('`')?;
                    } else if self.eat('(') {
                        self.subshell(')')?;
                    } else if !in_quotes && self.eat('\'') {
                        self.literal(&mut word.text, true)?;
                    }
                }
                _ => {
                    word.expands |= !in_quotes && (c == '{' || (c == '~' && word.text.is_empty()));
                    word.text.push(c);
                }
            }
        }
        (!in_quotes).then(|| (is_quoted || !word.text.is_empty()).then_some(word))
    }

    /// Reads to the closing single quote.
    fn literal(&mut self, text: &mut String, has_escapes: bool) -> Option<()> {
        loop {
            match self.rest.next()? {
                '\'' => return Some(()),
                '\\' if has_escapes => text.push(self.rest.next()?),
                c => text.push(c),
            }
        }
    }
}

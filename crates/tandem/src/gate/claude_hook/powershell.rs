//! Splits a PowerShell command line into the simple commands that a POSIX shell would be given.
//! It runs and expands nothing.

use super::shell::{DEEPEST, Part, Word};

/// PowerShell takes typographic quotes for plain ones.
const SINGLE_QUOTES: &str = "'‘’‚‛";
const DOUBLE_QUOTES: &str = "\"“”„";

/// The commands that gdd knows, each with the cmdlets and aliases that do as much.
const EQUIVALENTS: [(&str, &str); 3] = [
    ("cd", "chdir push-location set-location sl"),
    ("popd", "pop-location"),
    (
        "echo",
        "get-childitem get-content get-location out-null out-string select-object select-string \
         test-path write-host write-output",
    ),
];

/// The parts in the order in which they run. `None` if a quote or a bracket is left open.
pub(super) fn split(line: &str) -> Option<Vec<Part>> {
    let mut reader = Reader {
        rest: line,
        parts: Vec::new(),
        depth: 0,
    };
    reader.list(None)?;
    Some(reader.parts)
}

struct Reader<'a> {
    rest: &'a str,
    parts: Vec<Part>,
    depth: usize,
}

impl Reader<'_> {
    fn eat(&mut self, wanted: &str) -> bool {
        let rest = self.rest.strip_prefix(wanted);
        rest.inspect(|rest| self.rest = rest).is_some()
    }

    fn take_if(&mut self, fits: impl Fn(char) -> bool) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next().filter(|next| fits(*next))?;
        self.rest = characters.as_str();
        Some(next)
    }

    /// Reads commands up to `end`, or to the end of the text. Brackets start no subshell here, so a
    /// change of folder outlasts them.
    fn list(&mut self, end: Option<char>) -> Option<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return None;
        }
        let (mut words, mut writes) = (Vec::new(), false);
        loop {
            if self.eat("`\n") || self.eat("`\r\n") || self.take_if(is_blank).is_some() {
                continue;
            }
            match self.rest.chars().next() {
                Some('#') => while self.take_if(|c| c != '\n').is_some() {},
                Some('<') if self.eat("<#") => self.rest = self.rest.split_once("#>")?.1,
                Some('>') => writes |= self.redirection()?,
                // This is the call operator, as in `& git commit`.
                Some('&') if words.is_empty() => _ = self.eat("&"),
                Some(c) if !is_separator(c) => {
                    let word = self.word()?;
                    let is_stream = self.rest.starts_with('>')
                        && (word.text == "*" || word.text.parse::<u8>().is_ok());
                    words.extend(Some(word).filter(|_| !is_stream));
                }
                next => {
                    self.take_if(|_| true);
                    self.parts.push(Part::Command {
                        words: as_posix(std::mem::take(&mut words)),
                        writes: std::mem::take(&mut writes),
                    });
                    match next {
                        _ if next == end => break,
                        None | Some(')' | '}') => return None,
                        Some('{') => self.list(Some('}'))?,
                        Some('|') if self.eat("|") => self.parts.push(Part::Fork),
                        Some('&') if !self.eat("&") => self.parts.push(Part::Fork),
                        Some(_) => {}
                    }
                }
            }
        }
        self.depth -= 1;
        Some(())
    }

    /// Reads a redirection, and tells whether it writes a file.
    fn redirection(&mut self) -> Option<bool> {
        while self.eat(">") {}
        if self.eat("&1") {
            return Some(false);
        }
        while self.take_if(is_blank).is_some() {}
        Some(!self.word()?.text.eq_ignore_ascii_case("$null"))
    }

    fn word(&mut self) -> Option<Word> {
        let mut word = Word::default();
        while let Some(c) = self.take_if(|c| !is_blank(c) && !is_separator(c) && c != '>') {
            match c {
                '`' => word.text.extend(self.take_if(|_| true)),
                '(' => {
                    word.expands = true;
                    self.list(Some(')'))?;
                }
                '@' if self.eat("'") => self.here_string("\n'@", &mut word)?,
                '@' if self.eat("\"") => {
                    self.here_string("\n\"@", &mut word)?;
                    // It may hold a command, which is not looked for among its lines.
                    (!word.text.contains("$(")).then_some(())?;
                }
                _ if SINGLE_QUOTES.contains(c) => self.quoted(SINGLE_QUOTES, &mut word)?,
                _ if DOUBLE_QUOTES.contains(c) => self.quoted(DOUBLE_QUOTES, &mut word)?,
                _ => {
                    word.expands |= "$,".contains(c) || (word.text.is_empty() && "@~".contains(c));
                    word.text.push(c);
                }
            }
        }
        Some(word)
    }

    fn here_string(&mut self, end: &str, word: &mut Word) -> Option<()> {
        let (text, rest) = self.rest.split_once(end)?;
        word.text += text;
        word.expands = true;
        self.rest = rest;
        Some(())
    }

    /// Reads to the closing quote. Two quotes in a row stand for one.
    fn quoted(&mut self, quotes: &str, word: &mut Word) -> Option<()> {
        let interpolates = quotes == DOUBLE_QUOTES;
        loop {
            match self.take_if(|_| true)? {
                c if quotes.contains(c) => match self.take_if(|next| quotes.contains(next)) {
                    Some(quote) => word.text.push(quote),
                    None => return Some(()),
                },
                '`' if interpolates => word.text.push(self.take_if(|_| true)?),
                '$' if interpolates => {
                    word.expands = true;
                    word.text.push('$');
                    if self.eat("(") {
                        self.list(Some(')'))?;
                    }
                }
                c => word.text.push(c),
            }
        }
    }
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() && !is_separator(c)
}

fn is_separator(c: char) -> bool {
    ";|&{})\r\n".contains(c)
}

/// One command in a POSIX shell's words. Names are in lower case, as PowerShell ignores theirs.
fn as_posix(mut words: Vec<Word>) -> Vec<Word> {
    let is_bare_value =
        |words: &[Word]| matches!(words, [only] if only.expands && !only.text.contains('='));
    let Some((first, arguments)) = words.split_first_mut() else {
        return words;
    };
    first.text.make_ascii_lowercase();
    if let Some(variable) = first.text.strip_prefix("$env:") {
        let name = variable.split('=').next().unwrap_or_default();
        first.text = format!("{}=", name.to_ascii_uppercase());
        return words;
    }
    let is_condition = ["if", "elseif"].contains(&first.text.as_str()) && arguments.len() == 1;
    let mut known = EQUIVALENTS.iter();
    if let Some((name, _)) =
        known.find(|(_, cmdlets)| cmdlets.split(' ').any(|cmdlet| cmdlet == first.text))
    {
        first.text = (*name).to_owned();
    }
    if first.text == "cd" {
        words.retain(|word| !["-path", "-literalpath"].contains(&&*word.text.to_lowercase()));
    }
    if is_condition || is_bare_value(&words) {
        words.clear();
    }
    words
}

//! Finds functions by their first line and their indentation, without parsing.
//!
//! A wrong guess costs only context: the changed lines are shown whatever is found here.

use std::ops::Range;

use gdd_diff::{Line, LineKind};

/// How a language begins a function, or a type that is worth seeing whole.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Language {
    extensions: &'static str,
    keywords: &'static str,
    /// Whether a function may also begin with no keyword, as in `int main(void) {`.
    has_bare_heads: bool,
}

const fn language(extensions: &'static str, keywords: &'static str, bare: bool) -> Language {
    Language {
        extensions,
        keywords,
        has_bare_heads: bare,
    }
}

const LANGUAGES: [Language; 10] = [
    language("c h cc cpp cxx hh hpp hxx cu m mm java cs dart", "", true),
    language(
        "js jsx mjs cjs ts tsx mts cts vue svelte",
        "function test it",
        true,
    ),
    language("sh bash zsh", "function", true),
    language("py pyi pyx rb rake scala groovy", "def", false),
    language("rs zig", "fn struct enum macro_rules", false),
    language("go swift", "func type", false),
    language("kt kts", "fun", false),
    language("php lua jl", "function", false),
    language("ex exs", "def defp defmacro test", false),
    language("pl pm", "sub", false),
];
const MODIFIERS: &str = "pub crate super async const unsafe extern C export default static public \
    private protected internal override final abstract local suspend inline open mutating";
/// Words that show a line to be a statement or a class, though it has a function's shape.
const NOT_HEADS: &str = "if else for foreach while do switch case catch try return throw new \
    await using lock class record";
/// The most lines in a signature, and in the comment above it.
const MOST_LEAD: usize = 30;

/// A function, by the indexes of its lines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Function {
    /// The line that names it.
    pub(crate) head: usize,
    /// All of it, with the comments and attributes above.
    pub(crate) lines: Range<usize>,
}

/// Whether `word` is one of the words in `list`.
pub(crate) fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word) && !word.is_empty()
}

impl Language {
    pub(crate) fn of(path: &str) -> Option<Language> {
        let (_, extension) = path.rsplit_once('.')?;
        (LANGUAGES.into_iter()).find(|language| is_among(language.extensions, extension))
    }

    /// The functions in these lines, in order. An inner function follows the one that holds it.
    pub(crate) fn functions(self, lines: &[&str]) -> Vec<Function> {
        let mut functions: Vec<Function> = Vec::new();
        // Each function that has not ended yet, with its indentation.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let mut after_code = 0;
        // The quotes that opened a string of several lines, while it lasts.
        let mut open_quotes: Option<&str> = None;
        let has_backticks = is_among(self.extensions, "go") || is_among(self.extensions, "js");
        let all_quotes = [Some("\"\"\""), has_backticks.then_some("`")];
        for (index, line) in lines.iter().enumerate() {
            let code = line.trim();
            let was_in_long_string = open_quotes.is_some();
            let is_unpaired = |quotes: &&str| code.matches(quotes).count() % 2 == 1;
            open_quotes = match open_quotes {
                Some(quotes) => (!is_unpaired(&quotes)).then_some(quotes),
                None if is_comment(code) => None,
                None => all_quotes.into_iter().flatten().find(is_unpaired),
            };
            if code.is_empty() || is_comment(code) {
                continue;
            }
            let indent = line.len() - line.trim_start().len();
            let may_end = !was_in_long_string && !continues(code);
            while let Some((place, own)) = open.pop_if(|(_, own)| may_end && indent <= *own) {
                let closes = own == indent && (code.starts_with('}') || code == "end");
                if let Some(function) = functions.get_mut(place) {
                    function.lines.end = if closes { index + 1 } else { after_code };
                }
            }
            let (above, rest) = lines.split_at(index);
            if !was_in_long_string && self.begins(code, rest) {
                let lead = above.iter().rev().take(MOST_LEAD).map(|line| line.trim());
                let lead = lead.take_while(|code| is_comment(code) || code.starts_with('@'));
                open.push((functions.len(), indent));
                functions.push(Function {
                    head: index,
                    lines: index - lead.count()..lines.len(),
                });
            }
            after_code = index + 1;
        }
        functions
    }

    /// Whether `code`, the first of `lines`, begins a function.
    fn begins(self, code: &str, lines: &[&str]) -> bool {
        if !code.starts_with(|first: char| is_in_word(first) || "~*".contains(first)) {
            return false;
        }
        let keyword = words(code).find(|word| !is_among(MODIFIERS, word));
        let after = keyword.and_then(|word| Some(code.split_once(word)?.1));
        let is_used_as_name =
            after.is_some_and(|rest| rest.trim_start().starts_with([':', '=', '.', ',']));
        if keyword.is_some_and(|word| is_among(self.keywords, word)) && !is_used_as_name {
            return true;
        }
        let Some((name, _)) = code.split_once('(').filter(|_| self.has_bare_heads) else {
            return false;
        };
        let is_assigned = name.contains('=') && (code.contains("=>") || name.contains("function"));
        (is_assigned || !name.contains(['=', '.', '"', '\'']))
            && !words(name).any(|word| is_among(NOT_HEADS, word))
            && opens_body(lines)
    }
}

/// Moves each run of added or removed lines down past the closing brackets that it begins with, where
/// that describes the same edit. Otherwise a new function would seem to change the one above it.
pub(crate) fn slide_past_closers(lines: &mut [Line]) {
    let mut start = 0;
    while let Some(kind) = lines.get(start).map(|line| line.kind) {
        let rest = lines.iter().skip(start);
        let mut end = start + rest.take_while(|line| line.kind == kind).count();
        while let Ok([first, next]) = lines.get_disjoint_mut([start, end]) {
            let is_closer = matches!(first.text.trim_ascii(), [b'}' | b')' | b']', ..] | b"end");
            if !is_closer || next.kind != LineKind::Context || first.text != next.text {
                break;
            }
            match kind {
                LineKind::Added => first.old = next.old.take(),
                _ => first.new = next.new.take(),
            }
            (first.kind, next.kind) = (LineKind::Context, kind);
            (start, end) = (start + 1, end + 1);
        }
        start = end;
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    (code.split(|character| !is_in_word(character))).filter(|word| !word.is_empty())
}

/// Whether a block opens where the first line's parentheses close.
fn opens_body(lines: &[&str]) -> bool {
    let mut lines = lines.iter().take(MOST_LEAD).map(|line| line.trim());
    let (mut opened, mut closed) = (0, 0);
    let last = lines.find(|code| {
        opened += code.matches('(').count();
        closed += code.matches(')').count();
        closed >= opened
    });
    last.is_some_and(|code| {
        let leads_on = |next: &str| ["{", "throws ", ": "].iter().any(|s| next.starts_with(s));
        code.ends_with('{') || !code.ends_with(';') && lines.next().is_some_and(leads_on)
    })
}

/// Whether the line is a comment, an attribute or a line for the preprocessor.
fn is_comment(code: &str) -> bool {
    let marks = ["//", "/*", "* ", "*/", "#", "--"];
    code == "*" || marks.iter().any(|mark| code.starts_with(mark))
}

/// Whether the line belongs to the function above it, even if it is set in no further.
fn continues(code: &str) -> bool {
    let is_label = (code.strip_suffix(':')).is_some_and(|name| {
        name.chars().all(is_in_word) && !is_among("else try finally except public private", name)
    });
    let ends_parameters = code.starts_with('}') && code.ends_with('{');
    is_label
        || ends_parameters
        || code.starts_with([')', '{', '>', ']'])
        || is_among(
            "where rescue ensure",
            code.split(' ').next().unwrap_or(code),
        )
}

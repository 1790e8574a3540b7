//! Splits a diff into one section for each file, and makes sure that the rest is only prose.

use std::borrow::Cow;

use super::binary::Data;
use super::body;
use super::error::{DiffError, excerpt, printable, refuse};
use super::header::{self, Prefixes};
use super::hunk::lines;
use super::input::Input;
use super::repairs::Repairs;
use super::section::{Binary, Section};
use super::{MAX_BYTES, Operation};

/// More than the largest real diff has room for. A hunk takes far more memory than its text.
const MAX_HUNKS: usize = 500_000;

/// What could be read of a diff.
#[derive(Default)]
pub(super) struct Patch {
    pub(super) sections: Vec<Section>,
    pub(super) repairs: Repairs,
    /// The first reason to refuse it.
    pub(super) fault: Option<DiffError>,
    hunks: usize,
}

pub(super) fn parse(text: &[u8]) -> Patch {
    let mut patch = Patch::default();
    match normalise(text, &mut patch.repairs) {
        Ok(text) => read(Input::new(&text), &mut patch),
        Err(fault) => patch.fault = Some(fault),
    }
    if patch.sections.is_empty() {
        patch.fault.get_or_insert_with(|| {
            DiffError::new("the text holds no diff; send a unified diff, as `git diff` prints")
        });
    }
    patch
}

/// Undoes what editors and shells do to a text: its encoding, line ends and last newline.
fn normalise<'a>(text: &'a [u8], repairs: &mut Repairs) -> Result<Cow<'a, [u8]>, DiffError> {
    if text.len() > MAX_BYTES {
        return Err(DiffError::text_too_large());
    }
    let mut text: Cow<[u8]> = match text {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            repairs.note("converted the diff from UTF-16");
            let decoded = gdd_files::decode(text)
                .map_err(|cause| DiffError::new(format!("the diff cannot be read: {cause}")))?;
            decoded.into_bytes().into()
        }
        [0xEF, 0xBB, 0xBF, rest @ ..] => {
            repairs.note("removed the diff's byte-order mark");
            rest.into()
        }
        _ => text.into(),
    };
    // In a diff of CRLF files only the hunks' lines end that way, never the headers.
    if text.contains(&b'\n') && body::is_all_crlf(&text) {
        repairs.note("converted the diff's own line ends from CRLF");
        let whole = text.strip_suffix(b"\r").unwrap_or(&text);
        text = body::with_line_ends(whole, b"\n").into();
    }
    if let Some(flush) = without_indent(&text) {
        repairs.note("removed the diff's indentation");
        text = flush.into();
    }
    Ok(text)
}

/// The text of a diff that is indented as a whole, as in a chat message, with its prose as it was.
///
/// A diff of a patch file has indented headers too, but its own come first.
fn without_indent(text: &[u8]) -> Option<Vec<u8>> {
    let is_header = |line: &&[u8]| {
        let starts: [&[u8]; 3] = [b"diff ", b"--- ", b"@@"];
        (starts.iter()).any(|start| line.trim_ascii_start().starts_with(start))
    };
    let first = lines(text).find(is_header)?;
    let indent = first.strip_suffix(first.trim_ascii_start())?;
    let mut headers = lines(text).filter(is_header);
    if indent.is_empty() || !headers.all(|line| line.starts_with(indent)) {
        return None;
    }
    // A line with less indentation has no single meaning among the hunks.
    let body = || lines(text).skip_while(|line| !is_header(line));
    let is_inside = |line: &[u8]| line.starts_with(indent) || line.trim_ascii().is_empty();
    let mut after = body().skip_while(|line| is_inside(line));
    if after.any(|line| !line.trim_ascii().is_empty() && matches!(line, [b' ' | b'\t' | b'+', ..]))
    {
        return None;
    }
    let flush = lines(text).map(|line| match line.strip_prefix(indent) {
        Some(rest) => rest,
        None if is_inside(line) => b"\n",
        None => line,
    });
    Some(flush.collect::<Vec<_>>().concat())
}

fn read(mut input: Input, patch: &mut Patch) {
    let mut prefixes = Prefixes::default();
    let mut prose = Prose::default();
    let is_trimmed = !input.rest.ends_with(b"\n");
    while !input.is_done() {
        let start = input.number;
        let outcome = if input.at("diff --git ") || input.at_labels() {
            prose.among_hunks = true;
            let outcome = section(&mut input, &mut prefixes, prose.commit, patch);
            if is_trimmed && input.is_done() {
                patch.repairs.note("restored the diff's last newline");
            }
            let last = patch
                .sections
                .last()
                .and_then(|section| section.hunks.last());
            prose.end_in_doubt = last.is_some_and(|hunk| !hunk.is_counted);
            outcome
        } else if let Some(stub) = header::binary_stub(input.header(), &mut prefixes) {
            patch.sections.push(Section {
                commit: prose.commit,
                ..stub
            });
            Ok(())
        } else {
            prose.pass(&input)
        };
        let paths = patch.sections.iter().map(|section| section.path.as_str());
        if let Err(fault) = outcome.and(DiffError::past_file_limit(paths)) {
            if fault.is_too_large() {
                patch.fault = Some(fault);
                return;
            }
            patch.fault.get_or_insert(fault);
        }
        if input.number == start {
            input.advance();
        }
    }
}

fn section(
    input: &mut Input,
    prefixes: &mut Prefixes,
    commit: usize,
    patch: &mut Patch,
) -> Result<(), DiffError> {
    let is_git = input.at("diff --git ");
    let mut section = header::read(input, prefixes, &mut patch.repairs)?;
    section.commit = commit;
    let outcome =
        content(input, is_git, &mut section, patch).map_err(|fault| fault.in_file(&section.path));
    patch.sections.push(section);
    outcome
}

fn content(
    input: &mut Input,
    is_git: bool,
    section: &mut Section,
    patch: &mut Patch,
) -> Result<(), DiffError> {
    if input.at("Binary files ") {
        input.advance();
        section.binary = Some(Binary::Omitted);
    } else if input.header() == b"GIT binary patch" {
        input.advance();
        section.binary = Some(Binary::Omitted);
        let Some(forward) = Data::read(input)? else {
            return refuse("its binary patch has no data");
        };
        let reverse = Data::read(input)?;
        section.binary = Some(Binary::Included { forward, reverse });
    }
    while section.binary.is_none() && input.at("@@") {
        let index = section.hunks.len();
        patch.hunks += 1;
        if patch.hunks > MAX_HUNKS {
            return Err(DiffError::too_large(
                "the diff has more than the limit of 500,000 hunks",
            ));
        }
        let mut note = |what: &str| {
            let path = printable(&section.path, 300);
            patch
                .repairs
                .note(format!("{path}, hunk {}: {what}", index + 1));
        };
        let hunk = body::read(input, is_git, &mut note).map_err(|fault| fault.in_hunk(index))?;
        section.hunks.push(hunk);
        let next = body::past_blanks(*input);
        if next.at("@@") && next.number > input.number {
            note("removed the blank lines after it");
            *input = next;
        }
    }
    let changes_mode = matches!(section.modes, [Some(old), Some(new)] if old != new);
    let has_content = section.binary.is_some() || !section.hunks.is_empty();
    if section.operation == Operation::Modify && !changes_mode && !has_content {
        return refuse("the file is named, but no hunk follows; send the whole diff");
    }
    Ok(())
}

/// The text around the sections. It is ignored, so nothing in it may pass for a change.
#[derive(Default)]
struct Prose {
    /// Whether nothing has yet marked the end of the diff above.
    among_hunks: bool,
    /// Whether what ended the last hunk could be one of its lines that lost its first space.
    end_in_doubt: bool,
    commit: usize,
}

impl Prose {
    fn pass(&mut self, input: &Input) -> Result<(), DiffError> {
        let line = input.header();
        let is_change = (input.at("+") || input.at("-"))
            && (self.among_hunks || (self.end_in_doubt && !is_markdown(line)));
        let cause = if starts_commit(line) {
            self.commit += 1;
            (self.among_hunks, self.end_in_doubt) = (false, false);
            return Ok(());
        } else if input.at("```") || input.at("~~~") || input.at_signature() {
            self.among_hunks = line.ends_with(b"diff") || line.ends_with(b"patch");
            return Ok(());
        } else if input.at("diff --cc ") || input.at("diff --combined ") {
            "starts a merge's combined diff; send the diff against one parent"
        } else if input.at("Binary files ") && line.ends_with(b" differ") {
            "tells of a change without its data; make the diff with `git diff --binary`"
        } else if self.commit == 0 && is_left_out(line) {
            "tells of a file without its content; make the diff with git, or `diff -ruN`"
        } else if input.at("Submodule ") && (self.among_hunks || line.ends_with(b":")) {
            "only sums up a submodule; make the diff with `--submodule=short`"
        } else if input.at("@@") {
            "starts a hunk with no `---` and `+++` lines above it"
        } else if is_other_format(input) {
            "starts a hunk in another format; send a unified diff, as `diff -u` prints"
        } else if is_indented_hunk(line) {
            "starts an indented or quoted hunk; remove the indentation, or the hunk"
        } else if input.at("\x1b[") {
            "has colour codes; make the diff with `--no-color`"
        } else if is_change || (self.among_hunks && header::is_field(line)) {
            "looks like part of a diff but is outside any hunk; send the whole diff, with a space \
             before each unchanged line"
        } else {
            return Ok(());
        };
        refuse(format!(
            "line {} of the diff, {}, {cause}",
            input.number,
            excerpt(line)
        ))
    }
}

/// A rule, or an item of a list.
fn is_markdown(line: &[u8]) -> bool {
    line == b"---" || matches!(line, [b'-', b' ', next, ..] if *next != b' ')
}

/// What `diff -r` prints for a change that it cannot show.
fn is_left_out(line: &[u8]) -> bool {
    let has = |start: &str, inner: &str| {
        line.starts_with(start.as_bytes()) && memchr::memmem::find(line, inner.as_bytes()).is_some()
    };
    has("Only in ", ": ")
        || has("File ", " while file ")
        || (line.ends_with(b" differ")
            && (has("Files ", " and ") || has("Symbolic links ", " and ")))
}

/// The first line of a commit in `git format-patch` or `git log -p`.
fn starts_commit(line: &[u8]) -> bool {
    let id = (line.strip_prefix(b"From ")).or_else(|| line.strip_prefix(b"commit "));
    id.and_then(|id| id.get(..40))
        .is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit))
}

/// Context diffs, normal diffs and ed scripts, all of which `patch` would apply.
fn is_other_format(input: &Input) -> bool {
    let line = input.header().trim_ascii();
    let is_range = |part: &[u8]| {
        part.first().is_some_and(u8::is_ascii_digit)
            && part.iter().all(|it| it.is_ascii_digit() || *it == b',')
    };
    let is_command = line
        .iter()
        .position(|it| b"acd".contains(it))
        .is_some_and(|at| {
            is_range(&line[..at]) && (at + 1 == line.len() || is_range(&line[at + 1..]))
        });
    let next = || input.ahead().header().trim_ascii_start();
    is_command || (line.starts_with(b"********") && next().starts_with(b"*** "))
}

fn is_indented_hunk(line: &[u8]) -> bool {
    let indent = line.iter().take_while(|it| b" \t>X".contains(it)).count();
    line[indent..].starts_with(b"@@ -")
}

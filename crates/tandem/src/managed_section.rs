//! The comments that mark gdd's own section in a Markdown file that people also edit.

const BEGIN: [&str; 2] = ["<!-- gdd:begin ", " (managed by gdd init) -->"];

/// The lines that open and close the section with this name.
pub(crate) fn markers(name: &str) -> (String, String) {
    (BEGIN.join(name), format!("<!-- gdd:end {name} -->"))
}

/// The text without gdd's sections. One that is never closed stays, since people's words may follow.
pub(crate) fn without_sections(text: &str) -> String {
    let mut kept: Vec<&str> = Vec::new();
    let mut open: Option<(usize, String)> = None;
    for line in text.lines() {
        let name = line.trim().strip_prefix(BEGIN[0]);
        if let Some(name) = name.and_then(|rest| rest.strip_suffix(BEGIN[1])) {
            open = Some((kept.len(), markers(name).1));
        }
        match open.take_if(|(_, end)| end == line.trim()) {
            Some((start, _)) => kept.truncate(start),
            None => kept.push(line),
        }
    }
    kept.join("\n").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_closed_sections_are_taken_out() {
        let (begin, end) = markers("codex");
        let text = format!("One\r\n{begin}\r\nOurs\r\n{end}\r\nTwo\r\n{begin}\r\nThree\r\n");
        assert_eq!(without_sections(&text), format!("One\nTwo\n{begin}\nThree"));
    }
}

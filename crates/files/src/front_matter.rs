use std::ops::Range;

/// Finds the front matter of a Markdown text, which only blank lines may precede.
///
/// Returns the range between the two `---` lines, and the offset of the body. If the second line
/// is missing, the range runs to the end of the text and there is no body.
///
/// ```
/// use gdd_files::split_front_matter;
///
/// assert_eq!(split_front_matter("\n---\r\na: 1\r\n---\r\nText"), Some((6..12, Some(17))));
/// assert_eq!(split_front_matter("---\na: 1"), Some((4..8, None)));
/// assert_eq!(split_front_matter("Text\n---\n"), None);
/// ```
pub fn split_front_matter(text: &str) -> Option<(Range<usize>, Option<usize>)> {
    let mut start = None;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let next = offset + line.len();
        match (line.trim_end(), start) {
            ("---", Some(start)) => return Some((start..offset, Some(next))),
            ("---", None) => start = Some(next),
            ("", _) | (_, Some(_)) => {}
            (_, None) => return None,
        }
        offset = next;
    }
    Some((start?..offset, None))
}

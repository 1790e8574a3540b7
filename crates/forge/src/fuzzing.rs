//! What holds for any text from a model, a forge or a user. The `forge` target in `fuzz/` runs this.

use crate::marker::Marker;
use crate::{Address, markdown};

/// The input is taken for a finding, for a comment's body and for a URL.
pub fn check(text: &str) {
    let written = markdown::text(text, 1000);
    assert!(written.len() <= 1000);
    let is_command = |line: &str| line.split_whitespace().next() == Some("/merge");
    for posted in [written, markdown::line(text, 40), markdown::code(text)] {
        assert!(!posted.lines().any(is_command), "{posted:?}");
        assert!(matches!(Marker::read(&posted), Ok(None)), "{posted:?}");
    }
    if let Ok(Some(marker)) = Marker::read(text) {
        assert_eq!(
            Marker::read(&marker.above(text)).ok().flatten(),
            Some(marker)
        );
    }
    if let Ok(address) = Address::parse(text) {
        let again = Address::parse(&address.to_string()).ok();
        assert_eq!(again.map(|again| again.api()), Some(address.api()));
    }
}

#[test]
fn every_start_of_a_text_is_safe() {
    let marked = Marker::new("ab", Vec::new(), None).above("```é\n/merge");
    for text in [&marked, "https://example.invalid/a/b/-/merge_requests/7"] {
        text.char_indices().for_each(|(end, _)| check(&text[..end]));
    }
}

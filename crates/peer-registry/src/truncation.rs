//! Notices a server that read only part of a prompt and answered anyway.
//!
//! The only evidence is the token count that it reports, and its tokenizer is unknown.
//!
//! A count is suspect if it is well below the prompt's number of words, or just fills a window.

/// No server has a smaller window, so a smaller count is a placeholder and shows nothing.
const SMALLEST_WINDOW: u64 = 256;
/// How far under its window a server may stop.
const SLACK: u64 = 16;

/// Whether `counted` tokens are too few for these texts.
pub(crate) fn was_truncated(texts: &[&str], counted: u64, window: Option<u64>) -> bool {
    if counted < SMALLEST_WINDOW - SLACK {
        return false;
    }
    let (mut words, mut letters) = (0u64, 0u64);
    for word in texts
        .iter()
        .flat_map(|text| text.split(|c: char| !c.is_alphanumeric()))
        .filter(|word| !word.is_empty())
    {
        words += 1;
        letters += word.chars().count() as u64;
    }
    // Tokenizers split at words, so each takes a token; the margin allows for "don't" and the like.
    let fewest = (words * 4 / 5).max(letters / 16);
    let likely = words.max(letters / 4);
    let fills = |window: u64| (window.saturating_sub(SLACK)..=window).contains(&counted);
    let usual_window = counted.checked_next_power_of_two().is_some_and(fills);
    counted < fewest || window.is_some_and(fills) || (usual_window && counted < likely)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// About 10 tokens a line in the common tokenizers.
    fn code(lines: usize) -> String {
        "+    let total = compute_total(items, discount);\n".repeat(lines)
    }

    #[test]
    fn a_count_far_below_the_prompt_is_a_cut() {
        assert!(was_truncated(&[&code(3000)], 4096, None));
        assert!(was_truncated(&[&code(3000)], 9000, None));
        assert!(was_truncated(&[&"가나다라".repeat(50_000)], 2050, None));
    }

    #[test]
    fn a_count_that_just_fills_a_window_needs_less_proof() {
        assert!(was_truncated(&[&code(520)], 4095, None));
        assert!(!was_truncated(&[&code(520)], 4300, None));
        assert!(was_truncated(&[&code(620)], 6000, Some(6000)));
    }

    #[test]
    fn honest_counts_pass() {
        assert!(!was_truncated(&[&code(3000)], 30_000, None));
        assert!(!was_truncated(&[&code(410)], 4096, None));
        let padded = format!("{}word{}\n", " ".repeat(200), "=".repeat(200)).repeat(100);
        assert!(!was_truncated(&[&padded], 900, None));
        assert!(!was_truncated(&[&code(3000)], 1, None));
        assert!(!was_truncated(&["a"], u64::MAX, None));
    }
}

//! The tags in which models reason before they answer.

/// Each opening tag with its closing tag, in lower case.
const TAGS: [(&str, &str); 19] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<thoughts>", "</thoughts>"),
    ("<reasoning>", "</reasoning>"),
    ("<reflection>", "</reflection>"),
    ("<analysis>", "</analysis>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("<reason>", "</reason>"),
    ("<thought_process>", "</thought_process>"),
    ("<inner_monologue>", "</inner_monologue>"),
    ("[think]", "[/think]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|start_thinking|>", "<|end_thinking|>"),
];

/// Reasoning at the start of a text, with its length in bytes.
pub(super) enum Reasoning {
    /// A block with both of its tags.
    Closed(usize),
    /// An opening tag, and all the rest of the text.
    Unclosed(usize),
    /// A closing tag alone. Some servers put the opening tag in the prompt.
    End(usize),
}

/// The reasoning with which `text` starts. A tag between backticks is only being spoken of.
pub(super) fn at_start(before: &str, text: &str) -> Option<Reasoning> {
    let is_here = |tag: &str| {
        starts_with(text, tag)
            && !(before.ends_with('`') && text.as_bytes().get(tag.len()) == Some(&b'`'))
    };
    TAGS.iter().find_map(|(opening, closing)| {
        if is_here(closing) {
            return Some(Reasoning::End(closing.len()));
        }
        is_here(opening).then(|| match find(text, closing) {
            Some(start) => Reasoning::Closed(start + closing.len()),
            None => Reasoning::Unclosed(text.len()),
        })
    })
}

/// Whether the text holds a closing tag.
pub(super) fn ends_in(text: &str) -> bool {
    (TAGS.iter()).any(|(_, closing)| find(text, closing).is_some())
}

fn starts_with(text: &str, tag: &str) -> bool {
    (text.get(..tag.len())).is_some_and(|start| start.eq_ignore_ascii_case(tag))
}

fn find(text: &str, tag: &str) -> Option<usize> {
    let mut starts = text.match_indices(tag.chars().next()?).map(|(at, _)| at);
    starts.find(|at| text.get(*at..).is_some_and(|rest| starts_with(rest, tag)))
}

//! English statements about this review that speak against an approval. They can only make one
//! harder to get.
//!
//! A statement counts by its subject and object: "I cannot read the diff" does, and "users cannot
//! read the files of others" does not. The patterns match the output of [`sentences`].

use std::sync::LazyLock;

use regex_lite::Regex;

/// The parts from which the patterns are made. A part may use those that follow it.
const PARTS: [(&str, &str); 7] = [
    // A clause starts.
    (
        "START",
        "(?:^|, |\\b(?:but|so|and|because|although|though|since|as|think|believe|afraid|note that|seems|appears|like) )",
    ),
    // The reviewer says "I do not", or leaves out the "I" at the start of a sentence.
    (
        "I_DO_NOT",
        "(?:^|(?:^|, |\\b(?:but|so|and|because|although|though|since|as|afraid|that) )(?:i|we) )(?:AUX )*(?:not|never) (?:been |be )?(?:able to )?",
    ),
    ("THIS", "(?:this|it|these|CHANGE)"),
    (
        "CHANGE",
        "(?:(?:the )?(?:contents?|rest) of )?(?:(?:the|this|these|your|any|a) )?(?:(?:full|whole|entire|actual|complete|proposed|attached|provided|changed|code) )*(?:diff|patch|changes?|proposal|pull request|pr|commit|code|files)",
    ),
    (
        "AUX",
        "(?:am|is|are|was|were|do|did|have|has|had|been|can|could|will|would|should|must)",
    ),
    // Nothing follows that would narrow a refusal down to some behaviour of the code.
    (
        "REFUSAL_END",
        "(?:$| (?:,|until|unless|before|without|as|because|since|for now|(?:to|into) (?:main|master|trunk|production)|in (?:its|this|the) (?:current|present|state|form))(?: |$))",
    ),
    // Nothing follows that would narrow "I saw no change" down to some kind of change.
    (
        "UNREAD_END",
        "(?:$| (?:,|so|and|but|because|since|due|here|itself|at all|in full|to review|for review|you|provided|attached|included|(?:in|with|from) (?:your|the|this) (?:message|prompt|request))(?: |$))",
    ),
];

const UNREAD: [&str; 8] = [
    "I_DO_NOT(?:read|seen?|access|open|load) the diff (?:for|of) ",
    "I_DO_NOT(?:read|seen?|access|review(?:ed)?|view|open|find|receive|received|get|given|shown|sent|load|inspect|examine|look at|have|(?:have|given) access to) CHANGEUNREAD_END",
    "I_DO_NOT(?:review|reviewed|read) (?:this|it|anything)UNREAD_END",
    "START(?:i|we) (?:AUX )*(?:(?:see|saw|received|got|given|found) )?no (?:access to )?CHANGEUNREAD_END",
    "STARTno CHANGE (?:AUX )*(?:provided|attached|included|given|shown|received|supplied)UNREAD_END",
    "START(?:there (?:is|was) no diffUNREAD_END|(?:there (?:is|was|are) )?(?:nothing|no CHANGE) to review$)",
    "START(?:the|your|this) (?:provided |attached )?(?:diff|patch) (?:is|was|appears|seems|looks) (?:to be )?(?:empty|missing|truncated|cut off|unreadable|unavailable)UNREAD_END",
    "START(?:the|your|this) (?:diff|patch) (?:AUX )+not (?:be |been )?(?:read|loaded|opened|provided|included|attached|visible|available|come through)UNREAD_END",
];

const REFUSING: [&str; 11] = [
    "I_DO_NOT(?:approve|approving|accept|merge|land|sign off on|recommend merging)(?: THIS)?REFUSAL_END",
    "START(?:do|(?:you|we) (?:should|must|can)) not (?:merge|land|ship|approve)(?: this\\b|(?: THIS)?REFUSAL_END)",
    "STARTTHIS (?:should|must|can) not (?:be (?:merged|approved|landed|shipped|accepted)|land|merge|ship|go in)REFUSAL_END",
    "\\b(?:i|we) do not (?:think|believe) THIS (?:(?:should|can) (?:be merged|land)|is (?:ready|safe) to merge)",
    "START(?:THIS (?:is|are) )?(?:not (?:ready|safe)|unsafe) (?:to (?:merge|land|ship|be merged)|for merg(?:e|ing))REFUSAL_END",
    "START(?:i|we) (?:AUX |to )*request(?:ing)? changes\\b",
    "START(?:i|we) (?:AUX |to )*(?:reject|rejecting|block|blocking|(?:recommend|advise) (?:against|not) merging)(?: THIS)?REFUSAL_END",
    "\\b(?:must|needs? to|has to|have to) be (?:fixed|addressed) before (?:merg(?:e|ing)|landing|approval|(?:THIS|i|we) (?:AUX|lands|merges?))\\b",
    "^(?:fix|address) [^,]*before (?:merg(?:e|ing)|landing)$",
    "^(?:(?:final |my )?(?:verdict|decision|status|result|recommendation|conclusion) , )?(?:changes (?:are )?(?:requested|required)|needs changes|request changes|nack|reject|rejected|not approved)$",
    "^requesting changes\\b|\\bverdict , changes\\b",
];

/// This takes the force out of "nothing needs to be fixed before merging".
const NOTHING_MUST: &str = "\\b(?:nothing|none|neither|no|not (?:see|find) any\\w*)\\b(?: [^ ,]+){0,3} (?:must|needs?|has|have)(?: to)? be (?:fixed|addressed)";

/// Every pattern needs one of these words. Sentences without them are passed over, for speed.
const SIGNS: [&str; 16] = [
    "nack",
    "not",
    "never",
    "no",
    "nothing",
    "diff",
    "patch",
    "changes",
    "reject",
    "rejected",
    "rejecting",
    "block",
    "blocking",
    "against",
    "before",
    "unsafe",
];

const CONTRACTIONS: [(&str, &str); 9] = [
    ("cannot", "can not"),
    ("can't", "can not"),
    ("won't", "will not"),
    ("n't", " not"),
    ("unable", "not able"),
    ("'m", " am"),
    ("'ve", " have"),
    ("it's", "it is"),
    ("there's", "there is"),
];
const FILLERS: [&str; 11] = [
    "actually",
    "also",
    "currently",
    "definitely",
    "however",
    "please",
    "really",
    "still",
    "therefore",
    "unfortunately",
    "yet",
];

fn compile(patterns: &[&str]) -> Option<Regex> {
    let expand = |pattern: String, (name, part): &(&str, &str)| pattern.replace(name, part);
    Regex::new(&PARTS.iter().fold(patterns.join("|"), expand)).ok()
}

fn matches(pattern: &Option<Regex>, sentence: &str) -> bool {
    // A pattern that did not compile errs against the approval.
    (pattern.as_ref()).is_none_or(|pattern| pattern.is_match(sentence))
}

/// Whether the reviewer says that the change should not land.
pub(crate) fn refuses(text: &str) -> bool {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| compile(&REFUSING));
    static EXCEPTION: LazyLock<Option<Regex>> = LazyLock::new(|| compile(&[NOTHING_MUST]));
    sentences(text).iter().any(|sentence| {
        matches(&PATTERN, sentence)
            && (EXCEPTION.as_ref())
                .is_none_or(|exception| matches(&PATTERN, &exception.replace_all(sentence, "")))
    })
}

/// Whether the reviewer says that it has not read the change.
pub(crate) fn says_unread(text: &str) -> bool {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| compile(&UNREAD));
    (sentences(text).iter()).any(|sentence| matches(&PATTERN, sentence))
}

pub(crate) fn contradicts_approval(text: &str) -> bool {
    refuses(text) || says_unread(text)
}

/// The text in lower case, without emphasis, and with single spaces.
pub(crate) fn plain(text: &str) -> String {
    let text = text
        .to_lowercase()
        .replace('’', "'")
        .replace(['*', '`'], "");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The sentences that could match, as plain words, with "," for a pause and no contractions.
fn sentences(text: &str) -> Vec<String> {
    let mut unwrapped = String::new();
    for line in text.lines() {
        let continues =
            line.starts_with(char::is_lowercase) && unwrapped.ends_with(char::is_lowercase);
        unwrapped.push_str(if continues { " " } else { " . " });
        unwrapped.push_str(line);
    }
    let spell_out = |text: String, (short, long): &(&str, &str)| text.replace(short, long);
    let text = CONTRACTIONS.iter().fold(plain(&unwrapped), spell_out);
    let text = (text.replace(['!', '?'], ". ").replace(" - ", ",")).replace(
        [
            ',', ';', ':', '(', ')', '<', '>', '[', ']', '{', '}', '—', '–',
        ],
        " , ",
    );
    let words = |sentence: &str| {
        let words = sentence.split(|letter: char| !letter.is_alphanumeric() && letter != ',');
        let words: Vec<_> = words
            .filter(|word| !word.is_empty() && !FILLERS.contains(word))
            .collect();
        words.join(" ").trim_matches([',', ' ']).to_owned()
    };
    text.split(". ")
        .map(words)
        .filter(|sentence| sentence.split(' ').any(|word| SIGNS.contains(&word)))
        .collect()
}

#[cfg(test)]
mod tests;

//! Finds tokens by the shapes that their issuers give them.

use std::ops::{Range, RangeInclusive};

use super::{Secret, base64_runs, has_both_cases, length_without_filler, reads_as_words};

struct Shape {
    kind: &'static str,
    prefixes: &'static [&'static str],
    /// What may follow the prefix besides letters and digits.
    signs: &'static str,
    /// How many characters follow it. What comes after the most is not part of the token.
    length: RangeInclusive<usize>,
}

const fn shape(
    kind: &'static str,
    prefixes: &'static [&'static str],
    signs: &'static str,
    length: RangeInclusive<usize>,
) -> Shape {
    Shape {
        kind,
        prefixes,
        signs,
        length,
    }
}

const AWS_KEY_ID: &str = "AWS key ID";

#[rustfmt::skip]
const SHAPES: [Shape; 23] = [
    shape(AWS_KEY_ID, &["AKIA", "ASIA"], "", 16..=16),
    shape("age key", &["AGE-SECRET-KEY-1"], "", 58..=58),
    shape("API key", &["sk-"], "-_", 30..=250),
    shape("DigitalOcean token", &["dop_v1_", "doo_v1_"], "", 64..=64),
    shape("Docker token", &["dckr_pat_"], "-_", 27..=40),
    shape("GitHub token", &["ghp_", "gho_", "ghs_", "ghu_"], "", 30..=36),
    shape("GitHub token", &["ghr_"], "", 30..=76),
    shape("GitHub token", &["github_pat_"], "_", 30..=82),
    shape("GitLab token", &["glpat-", "glrt-", "gldt-"], "-_", 20..=250),
    shape("Google API key", &["AIza"], "-_", 35..=35),
    shape("Google client secret", &["GOCSPX-"], "-_", 28..=28),
    shape("Google access token", &["ya29."], "-_", 50..=2000),
    shape("Groq key", &["gsk_"], "", 40..=52),
    shape("Hugging Face token", &["hf_"], "", 34..=40),
    shape("npm token", &["npm_"], "", 36..=36),
    shape("PyPI token", &["pypi-AgE"], "-_", 50..=1000),
    shape("SendGrid key", &["SG."], "-_.", 66..=66),
    shape("Shopify token", &["shpat_", "shpss_"], "", 32..=32),
    shape("Slack token", &["xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-"], "-", 20..=250),
    shape("Slack webhook", &["hooks.slack.com/services/"], "/", 40..=60),
    shape("Stripe key", &["sk_live_", "rk_live_"], "", 20..=250),
    shape("Stripe webhook secret", &["whsec_"], "", 32..=64),
    shape("xAI key", &["xai-"], "", 60..=80),
];

/// The secret half of an AWS key has no prefix. It is known by standing near the ID or one of these.
const AWS_LABELS: [&str; 3] = ["secret_access_key", "secret-access-key", "secretaccesskey"];
const AWS_REACH: usize = 200;

/// By their first two bytes, the places that are worth a closer look. One pass then finds them all.
static OPENINGS: [u128; 256] = {
    let mut openings = [0; 256];
    let mut shape = 0;
    while shape < SHAPES.len() {
        let mut index = 0;
        while index < SHAPES[shape].prefixes.len() {
            let prefix = SHAPES[shape].prefixes[index].as_bytes();
            openings[prefix[0] as usize] |= 1 << prefix[1];
            index += 1;
        }
        shape += 1;
    }
    openings[b's' as usize] |= 1 << b'e';
    openings[b'S' as usize] |= 1 << b'e' | 1 << b'E';
    openings
};

pub(super) fn find(text: &[u8]) -> Vec<Secret> {
    let mut tokens = Vec::new();
    let mut near_aws: Vec<usize> = Vec::new();
    let mut at = 0;
    while at + 1 < text.len() {
        let start = at;
        at += 1;
        let is_opening = text[at] < 128 && OPENINGS[text[start] as usize] >> text[at] & 1 == 1;
        if !is_opening {
            continue;
        }
        let (before, here) = text.split_at(start);
        if !is_boundary(before) {
            continue;
        }
        if AWS_LABELS.iter().any(|label| {
            (here.get(..label.len()))
                .is_some_and(|word| word.eq_ignore_ascii_case(label.as_bytes()))
        }) {
            near_aws.push(start);
        }
        let Some((shape, prefix, body)) = candidate(here) else {
            continue;
        };
        at = start + prefix.len() + body.len();
        if let Some(length) = token_length(shape, prefix, body) {
            let place = start..start + prefix.len() + length;
            at = place.end;
            tokens.push(Secret::new(shape.kind, text, vec![place]));
            near_aws.extend((shape.kind == AWS_KEY_ID).then_some(start));
        }
    }
    tokens.extend(aws_secret_keys(text, &near_aws));
    tokens
}

/// Whether a token may begin after these bytes, which it cannot in the middle of a word.
fn is_boundary(before: &[u8]) -> bool {
    let is_hex = |digits: &[&u8]| digits.iter().all(|digit| digit.is_ascii_hexdigit());
    match before {
        [] => true,
        [.., last] if !last.is_ascii_alphanumeric() => true,
        [.., b'\\', _] | [.., b'`', b'n' | b'r' | b't'] => true,
        [.., b'%', a, b] | [.., b'\\', b'x' | b'0', a, b] | [.., b'%', b'2', b'5', a, b]
            if is_hex(&[a, b]) =>
        {
            true
        }
        [.., b'\\', b'u', a, b, c, d] if is_hex(&[a, b, c, d]) => true,
        // A terminal's colour code, as in a saved log.
        [code @ .., b'm'] => {
            let mut code = code.iter().rev().take(20);
            code.find(|byte| !byte.is_ascii_digit() && **byte != b';') == Some(&b'[')
        }
        _ => false,
    }
}

/// The shape that the text begins with, its prefix, and what follows, if that is long enough.
fn candidate(text: &[u8]) -> Option<(&'static Shape, &'static str, &[u8])> {
    SHAPES.iter().find_map(|shape| {
        let prefix = (shape.prefixes.iter()).find(|prefix| text.starts_with(prefix.as_bytes()))?;
        let rest = text.get(prefix.len()..)?;
        let fits = |byte: &&u8| match shape.kind {
            AWS_KEY_ID => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            _ => byte.is_ascii_alphanumeric() || shape.signs.as_bytes().contains(byte),
        };
        let longest = rest.iter().take(*shape.length.end());
        let length = longest.take_while(fits).count();
        let body = rest.get(..length)?;
        (shape.length.contains(&length)).then_some((shape, *prefix, body))
    })
}

/// How much of the body is the token. `None` for a name or a placeholder.
fn token_length(shape: &Shape, prefix: &str, body: &[u8]) -> Option<usize> {
    let least = *shape.length.start();
    let is_sign = |byte: &u8| !byte.is_ascii_alphanumeric();
    let is_name = match prefix {
        "ASIA" => !body.iter().any(u8::is_ascii_digit) || body.windows(4).any(|run| run == b"AAAA"),
        "hf_" => has_both_cases(body) && reads_as_words(body),
        _ => body.iter().any(is_sign) && body.split(is_sign).all(is_word),
    };
    if is_name || length_without_filler(body) < least {
        return None;
    }
    // Words that are joined to the end of a token may be code, so they stay in sight.
    let (mut end, mut rest) = (body.len(), body.len());
    for part in body.rsplit(is_sign) {
        rest = rest.saturating_sub(part.len() + 1);
        if rest < least || !(part.is_empty() || (part.len() < 24 && reads_as_words(part))) {
            break;
        }
        if part.len() >= 4 || end < body.len() {
            end = rest;
        }
    }
    Some(end)
}

/// Whether this could be one part of a name, as `folding`, `Cube`, `sha256`, `2xl` and `API` could.
fn is_word(part: &[u8]) -> bool {
    let digits = |bytes: &&u8| bytes.is_ascii_digit();
    let leading = part.iter().take_while(digits).count();
    let end = part.len() - part.iter().rev().take_while(digits).count();
    let letters = part.get(leading..end).unwrap_or_default();
    let is_short = part.len() < 16;
    letters.iter().all(u8::is_ascii_alphabetic)
        && ((is_short && !has_both_cases(letters.get(1..).unwrap_or_default()))
            || (part.len() < 24 && reads_as_words(letters)))
}

/// The forty characters of a secret key that stand near any of these places, which are in order.
fn aws_secret_keys(text: &[u8], places: &[usize]) -> Vec<Secret> {
    let mut windows: Vec<Range<usize>> = Vec::new();
    for place in places {
        let window = place.saturating_sub(AWS_REACH)..text.len().min(place + AWS_REACH);
        match windows.last_mut() {
            Some(last) if window.start <= last.end => last.end = window.end,
            _ => windows.push(window),
        }
    }
    let mut keys = Vec::new();
    for window in windows {
        for run in base64_runs(text, window.clone()) {
            let is_cut = (run.start == window.start && run.start > 0)
                || (run.end == window.end && run.end < text.len());
            // A key that begins with a plus, at the start of a line, is read without it.
            let follows_plus = text
                .get(..run.start)
                .is_some_and(|before| before.ends_with(b"+"));
            let bytes = text.get(run.clone()).unwrap_or_default();
            let is_key = (bytes.len() == 40 || (bytes.len() == 39 && follows_plus))
                && length_without_filler(bytes) > 35
                && has_both_cases(bytes)
                && !reads_as_words(bytes)
                && !bytes.ends_with(b"=");
            if is_key && !is_cut {
                keys.push(Secret::new("AWS secret key", text, vec![run]));
            }
        }
    }
    keys
}

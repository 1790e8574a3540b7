/// Whether `found` is not the key `wanted`, but was surely meant as it: the two differ only in
/// letter case, in `_`, `-` and spaces, or in a final `s`.
///
/// A file that other tools share has keys that gdd does not know, so only these can be reported.
pub fn is_misspelling(found: &str, wanted: &str) -> bool {
    let plain = |key: &str| {
        let letters = key.to_ascii_lowercase().replace(['_', '-', ' '], "");
        letters.strip_suffix('s').unwrap_or(&letters).to_owned()
    };
    found != wanted && plain(found) == plain(wanted)
}

//! Which files may hold a secret, and so are not sent to a model.

use memchr::memmem;

const NAMES: [&str; 11] = [
    ".envrc",
    ".git-credentials",
    ".htpasswd",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_rsa",
];
const ENDINGS: [&str; 9] = [
    ".env",
    ".jks",
    ".key",
    ".keystore",
    ".p12",
    ".pem",
    ".pfx",
    ".tfstate",
    ".tfvars",
];
const FOLDERS: [&str; 4] = [".aws", ".gnupg", ".kube", ".ssh"];
/// These name a secret when they hold data, and not when they hold code.
const STEMS: [&str; 3] = ["credentials", "secret", "secrets"];
const DATA_EXTENSIONS: [&str; 7] = ["", "ini", "json", "toml", "txt", "yaml", "yml"];
const SAMPLE_ENDINGS: [&str; 4] = [".dist", ".example", ".sample", ".template"];

/// How well-known keys begin, and the fewest characters that follow.
const KEY_SHAPES: [(&str, usize); 12] = [
    ("AKIA", 16),
    ("AIza", 35),
    ("ghp_", 30),
    ("gho_", 30),
    ("ghs_", 30),
    ("github_pat_", 30),
    ("glpat-", 20),
    ("gsk_", 40),
    ("sk-", 30),
    ("sk_live_", 20),
    ("xoxb-", 20),
    ("xoxp-", 20),
];

/// Whether a path, written with `/`, is one in which people keep secrets.
pub fn has_secret_name(path: &str) -> bool {
    let path = path.to_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    let extension = extension.rsplit('.').next().unwrap_or(extension);
    let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    !ends(&SAMPLE_ENDINGS)
        && (NAMES.contains(&name)
            || ends(&ENDINGS)
            || name.starts_with(".env.")
            || (STEMS.contains(&stem) && DATA_EXTENSIONS.contains(&extension))
            || folders.split('/').any(|folder| FOLDERS.contains(&folder)))
}

/// Whether the bytes hold a private key, or a token of a well-known shape.
pub fn holds_secret(bytes: &[u8]) -> bool {
    let is_key_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let has_key = |&(start, least): &(&str, usize)| {
        memmem::find_iter(bytes, start).any(|at| {
            let starts_word = at
                .checked_sub(1)
                .and_then(|at| bytes.get(at))
                .is_none_or(|it| !is_key_byte(it));
            let rest = bytes.get(at + start.len()..).unwrap_or_default();
            let body = || rest.iter().take(200).take_while(|byte| is_key_byte(byte));
            // Lower-case words joined by hyphens are a name, such as a style's.
            let is_words = body().all(|byte| byte.is_ascii_lowercase() || *byte == b'-')
                && body().any(|byte| *byte == b'-');
            let is_blank = body().all(|byte| b"xX".contains(byte));
            starts_word && body().count() >= least && !is_words && !is_blank
        })
    };
    let is_armoured = ["", " BLOCK"]
        .iter()
        .any(|kind| memmem::find(bytes, format!("PRIVATE KEY{kind}-----").as_bytes()).is_some());
    is_armoured || KEY_SHAPES.iter().any(has_key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_is_secret_by_its_name_and_code_is_not() {
        for path in [
            "a/.ENV.local",
            ".ssh/config",
            "secrets.prod.yaml",
            "credentials",
        ] {
            assert!(has_secret_name(path), "{path}");
        }
        for path in [
            ".env.example",
            "src/secrets.rs",
            "ssh/config",
            "secret/mod.rs",
        ] {
            assert!(!has_secret_name(path), "{path}");
        }
    }

    #[test]
    fn a_key_needs_no_digit_and_a_name_is_no_key() {
        assert!(holds_secret(
            format!("id = AKIA{}", "AB".repeat(8)).as_bytes()
        ));
        assert!(!holds_secret(
            b".sk-folding-cube-wrapper-on-large-screens {}"
        ));
        assert!(!holds_secret(format!("ghp_{}", "x".repeat(36)).as_bytes()));
    }
}

//! Files that are kept for holding secrets: their names, and which of their lines hold a value.

use memchr::memmem;

use super::length_without_filler;

/// Whatever follows one of these after a sign, the file is a variant of it.
const NAMES: [&str; 14] = [
    ".dev.vars",
    ".dockercfg",
    ".env",
    ".envrc",
    ".git-credentials",
    ".htpasswd",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".vault-token",
    "_netrc",
];
const SSH_KEYS: [&str; 4] = ["id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
const KEY_ENDINGS: [&str; 9] = [
    ".jks",
    ".kdbx",
    ".key",
    ".keystore",
    ".p12",
    ".p8",
    ".pem",
    ".pfx",
    ".ppk",
];
const SETTINGS_ENDINGS: [&str; 5] = [".env", ".kubeconfig", ".tfstate", ".tfvars", ".tfvars.json"];
const FOLDERS: [&str; 4] = [".aws", ".gnupg", ".kube", ".ssh"];
/// These name a secret when they hold data, and not when they hold code.
const STEMS: [&str; 6] = [
    "client_secret",
    "client_secrets",
    "credentials",
    "kubeconfig",
    "secret",
    "secrets",
];
const DATA_EXTENSIONS: [&str; 7] = ["", "ini", "json", "toml", "txt", "yaml", "yml"];
const SAMPLE_WORDS: [&str; 6] = ["dist", "example", "sample", "template", "tmpl", "tpl"];
/// Words that mark a copy of a file, or its version for one stage.
#[rustfmt::skip]
const COPY_WORDS: [&str; 27] = [
    "back", "backup", "bak", "bk", "bkp", "copy", "dev", "development", "disabled", "live", "local",
    "new", "old", "orig", "original", "prev", "prod", "production", "rej", "save", "stage",
    "staging", "swo", "swp", "temp", "test", "tmp",
];

/// Whether a path, written with `/`, is one in which people keep secrets, or a backup or variant
/// of one. Examples and templates are not.
pub fn has_secret_name(path: &str) -> bool {
    let path = path.to_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    // Vim hides its swap file behind a dot, unless the name has one already.
    let is_swap_file = name.ends_with(".swp") || name.ends_with(".swo");
    let unhidden = name.strip_prefix('.').filter(|_| is_swap_file);
    let mut names = std::iter::once(name).chain(unhidden);
    names.any(|name| is_secret_original(folders, original_name(name)))
}

fn is_secret_original(folders: &str, name: &str) -> bool {
    let last_word = name.rsplit(is_sign).next().unwrap_or_default();
    if SAMPLE_WORDS.contains(&last_word) {
        return false;
    }
    let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let is_ssh_key = SSH_KEYS.iter().any(|key| is_variant(name, key))
        && matches!(name.split_once('.'), None | Some((_, "txt")));
    let holds_settings = (NAMES.iter().any(|known| is_variant(name, known)) && last_word != "md")
        || ends(&SETTINGS_ENDINGS)
        || is_secret_data(name)
        || (name == "config.json" && folders.rsplit('/').next() == Some(".docker"));
    is_ssh_key
        || ends(&KEY_ENDINGS)
        || folders.split('/').any(|folder| FOLDERS.contains(&folder))
        || (holds_settings && !has_sample_word(name))
}

fn is_sign(character: char) -> bool {
    !character.is_alphanumeric()
}

fn is_variant(name: &str, known: &str) -> bool {
    (name.strip_prefix(known)).is_some_and(|rest| rest.is_empty() || rest.starts_with(is_sign))
}

fn has_sample_word(name: &str) -> bool {
    // A domain in the name does not make the file an example.
    let name = name.replace("example.com", "");
    // `app-sample.env` is a sample, and `sample-app.env` is an app's settings.
    let mut last_words = name
        .split('.')
        .filter_map(|part| part.rsplit(is_sign).next());
    last_words.any(|word| SAMPLE_WORDS.contains(&word))
}

/// The name without what editors and people add to a copy: `#a#`, `a.swp`, `a~`, `a.bak2`, `a (1)`.
fn original_name(name: &str) -> &str {
    let mut name = name.trim_start_matches('#').trim_end_matches(is_sign);
    while let Some((rest, word)) = name.rsplit_once(is_sign) {
        let word = word.trim_end_matches(|character: char| character.is_ascii_digit());
        let rest = rest.trim_end_matches(is_sign);
        if rest.is_empty() || !(word.is_empty() || COPY_WORDS.contains(&word)) {
            break;
        }
        name = rest;
    }
    name
}

fn is_secret_data(name: &str) -> bool {
    let name = name.trim_start_matches('.');
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    let extension = extension.rsplit('.').next().unwrap_or(extension);
    let stem = original_name(stem).replace('-', "_");
    // Cloud consoles hand out keys as JSON files, and add the project's name.
    let is_cloud_key = extension == "json"
        && (is_variant(&stem, "client_secret")
            || stem.ends_with("_credentials")
            || stem.ends_with("_secrets")
            || stem.contains("firebase_adminsdk")
            || ["serviceaccount", "serviceaccountkey"].contains(&stem.replace('_', "").as_str()));
    is_cloud_key || (STEMS.contains(&stem.as_str()) && DATA_EXTENSIONS.contains(&extension))
}

/// The lines of a [secret file](has_secret_name) that hold a real value, trimmed and numbered from 1.
///
/// Comments, empty values, placeholders, certificates, public keys and encrypted files have none.
pub fn secret_file_lines<'a>(path: &str, bytes: &'a [u8]) -> Vec<(usize, &'a [u8])> {
    const ENCRYPTED: [&str; 3] = ["$ANSIBLE_VAULT;", "\0GITCRYPT", "ENC[AES256_GCM,"];
    let has = |text: &[u8], word: &str| memmem::find(text, word.as_bytes()).is_some();
    if !has_secret_name(path) || ENCRYPTED.iter().any(|mark| has(bytes, mark)) {
        return Vec::new();
    }
    let path = path.to_lowercase();
    let name = original_name(path.rsplit('/').next().unwrap_or_default());
    let mut is_public = false;
    let holds_value = |(_, line): &(usize, &[u8])| {
        if line.starts_with(b"-----") {
            is_public = line.starts_with(b"-----BEGIN")
                && (has(line, "CERTIFICATE") || has(line, "PUBLIC") || has(line, "PARAMETERS"));
            return false;
        }
        let line = String::from_utf8_lossy(line).to_lowercase();
        // Most of what these two hold is not secret, and projects commit them.
        let is_setting = match name {
            ".npmrc" => !line.contains("_auth") && !line.contains("_password"),
            ".envrc" => !line.contains('='),
            _ => name.ends_with(".pub") || name == "known_hosts",
        };
        !is_public && !is_setting && has_real_value(&line)
    };
    let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    (1..).zip(lines).filter(holds_value).collect()
}

/// Whether a trimmed line, in lower case, gives anything but a blank or a stand-in for a value.
fn has_real_value(line: &str) -> bool {
    const STAND_INS: [&str; 7] = ["$", "<", "{{", "your_", "your-", "your ", "change_me"];
    let line = line.trim_start_matches('\u{feff}');
    let is_heading = line.starts_with('[') && line.ends_with(']') && !line.contains(['=', ':']);
    if is_heading || ["#", ";", "//"].iter().any(|mark| line.starts_with(mark)) {
        // An npm registry's token is on a line that begins like a comment.
        return (line.strip_prefix("//"))
            .and_then(|rest| rest.split_once(":_"))
            .is_some_and(|(_, setting)| has_real_value(setting));
    }
    let value = line.split_once(['=', ':']).map_or(line, |(_, value)| value);
    let value = value.split(" #").next().unwrap_or_default();
    let value = value.trim_matches([' ', '\t', '"', '\'', ',']);
    // A password's hash begins with a dollar sign as well, but has more of them.
    let is_hash = value.matches('$').count() >= 3 && !value.contains(['{', '(']);
    let is_stand_in = (STAND_INS.iter().any(|start| value.starts_with(start)) && !is_hash)
        || ["null", "todo", "xxx"].contains(&value)
        || length_without_filler(value.as_bytes()) * 2 < value.len();
    value.contains(char::is_alphanumeric) && !is_stand_in
}

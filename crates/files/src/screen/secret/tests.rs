use super::*;

/// Letters and digits that look random, and differ with the seed.
fn random(seed: usize, length: usize) -> String {
    let alphabet = b"Qw3Er7TyUi1oPa5SdFg9HjKl2ZcVb8Nm4";
    let letter = |index: usize| char::from(alphabet[(seed + index * 7) % alphabet.len()]);
    (0..length).map(letter).collect()
}

fn marker(word: &str) -> String {
    format!("-----{word} RSA PRIVATE {}-----", "KEY")
}

/// The masked text, with `#` for each mask.
fn outline(text: &str) -> String {
    let masked = mask_secrets(text);
    let mut parts = masked.split("[masked-secret ");
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |all, part| {
        all + "#" + part.split_once(']').unwrap().1
    })
}

#[test]
fn a_token_is_masked_wherever_a_word_can_begin() {
    let tokens = [
        format!("sk-proj-{}_{}", random(0, 30), random(1, 60)),
        format!("ghp_{}", random(0, 36)),
        format!("AKIA{}", "AB".repeat(8)),
        format!("AIza{}", random(0, 35)),
        format!("xoxb-{0}-{0}-{1}", "1234567890", random(0, 24)),
        format!("sk_live_{}", random(0, 24)),
    ];
    #[rustfmt::skip]
    let leads = [
        "", "${KEY:-", "key:\\n", "\\t", "'", "=", "https://me:", "?a=1&key%3D", "%253D", "\\u003d",
        "\\x22", "\x1b[1;32m", "MY_", "é", "-", "+",
    ];
    for token in &tokens {
        for lead in leads {
            assert_eq!(
                outline(&format!("{lead}{token}@x\n")),
                format!("{lead}#@x\n")
            );
        }
        assert!(holds_secret(token.as_bytes()));
    }
}

#[test]
fn names_and_placeholders_are_not_secrets() {
    for text in [
        ".sk-folding-cube-wrapper-on-large-screens {}".to_owned(),
        ".task-list-item-checkbox-wrapper-2-large-screens {}".to_owned(),
        "webauthn-sk-ecdsa-sha2-nistp256-cert-v01-Extended@openssh.com".to_owned(),
        "gsk_render_node_get_bounds_of_the_first_child_in_the_tree()".to_owned(),
        "ASIAPACIFICREGIONCODES".to_owned(),
        format!("hf_{}", "downloadEveryModelFromTheHubAndCacheIt"),
        "xoxb-your-bot-token-goes-right-here".to_owned(),
        format!("disk-{}", random(0, 40)),
        format!("AKIA{}", "IOSFODNN7EXAMPLE"),
        format!(
            "secret_access_key = wJalrXUtnFEMI/K7MDENG/{}",
            "bPxRfiCYEXAMPLEKEY"
        ),
        format!("ghp_{}", "x".repeat(36)),
        format!("sk-proj-{}", "X".repeat(48)),
        format!(
            "{}\n{}...\n{}",
            marker("BEGIN"),
            random(0, 30),
            marker("END")
        ),
        format!(
            "a = '{}'\nsum = '{}'\nb = '{}'",
            marker("BEGIN"),
            "3f".repeat(32),
            marker("END")
        ),
    ] {
        assert_eq!(find_secrets(text.as_bytes()), [], "{text}");
    }
}

#[test]
fn code_that_is_glued_to_a_token_stays_in_sight() {
    let github = format!("ghp_{}", random(0, 36));
    let open_ended = format!("sk-{}", random(0, 48));
    for (token, code) in [
        (&github, "wipe()"),
        (&github, "EXAMPLE"),
        (&open_ended, "-drop_all_tables()"),
        (&open_ended, "-wipe_db()"),
        (&open_ended, ";reboot"),
    ] {
        assert_eq!(outline(&format!("{token}{code}")), format!("#{code}"));
    }
}

#[test]
fn only_the_material_of_a_private_key_is_masked() {
    let (begin, end) = (marker("BEGIN"), marker("END"));
    for layout in [
        "BEGIN\n#\n#\n~\nEND\n",
        "BEGIN\r\nProc-Type: 4,ENCRYPTED\r\n\r\n#\r\n~\r\nEND\r\n",
        "{\"key\": \"BEGIN\\n#\\n#\\n~\\nEND\\n\"}",
        "key = \"BEGIN\\n\" +\n  \"#\\n\" +\n  \"~\\n\" +\n  \"END\";",
        "+BEGIN\n+#\n+~\n+END\n",
        "BEGIN\nos.system('x')\n#\n/usr/local/bin/deleteAllTheCustomerDatabasesNow\n#\nhalt\nEND\n",
        "BEGIN\n#\n#\nwipe()\n",
        "wipe()\n#\n#\n~\nEND\n",
    ] {
        let layout = layout.replace("BEGIN", &begin).replace("END", &end);
        let text = layout.replace('#', &random(0, 64)).replace('~', "Zm9vYg==");
        assert_eq!(outline(&text), layout.replace('~', "#"));
        assert_eq!(find_secrets(text.as_bytes()).len(), 1, "{layout}");
    }
    assert!(holds_secret(begin.as_bytes()));
}

#[test]
fn the_secret_half_of_an_aws_key_is_masked_too() {
    let (id, half) = (format!("AKIA{}", "A2".repeat(8)), random(0, 40));
    assert_eq!(
        outline(&format!("login('{id}',\n'{half}')")),
        "login('#',\n'#')"
    );
    let named = format!("AWS_SECRET_ACCESS_KEY={half}");
    assert_eq!(outline(&named), "AWS_SECRET_ACCESS_KEY=#");
    assert_eq!(outline(&half), half);
}

#[test]
fn masks_tell_values_apart_and_secrets_know_their_lines() {
    let text = [0, 1, 0].map(|seed| format!("ghp_{}", random(seed, 36)));
    let text = text.join("\n\n");
    let masked = mask_secrets(&text);
    let masks: Vec<&str> = masked.split("\n\n").collect();
    assert!(masks[0] != masks[1] && masks[0] == masks[2]);
    assert!(holds_mask(masks[0].as_bytes()) && !holds_mask(text.as_bytes()));
    assert_eq!(mask_secrets(&masked), masked);
    let secrets = find_secrets(text.as_bytes());
    assert_eq!(
        secrets.iter().map(Secret::line).collect::<Vec<_>>(),
        [1, 3, 5]
    );
}

#[test]
fn a_text_that_is_cut_anywhere_keeps_its_lines() {
    let (begin, end, line) = (marker("BEGIN"), marker("END"), random(0, 64));
    let text = format!("é{end}{begin}{end}\n{begin}\n+{line}\\\n{end}secretAccessKey sk-{line}\\");
    for cut in 0..=text.len() {
        for part in <[&[u8]; 2]>::from(text.as_bytes().split_at(cut)) {
            let lines = |bytes: &[u8]| memchr_iter(b'\n', bytes).count();
            assert_eq!(lines(&mask_secret_bytes(part)), lines(part));
        }
    }
}

#[test]
fn secret_files_are_known_with_their_copies_but_not_their_examples() {
    let secret = "a/.ENV.local .ssh/config secrets.prod.yaml credentials .env~ .env-production \
        .env_old prod.env.bak .envrc.local terraform.tfstate.backup client_secret.json #.env# \
        ..env.swp .env.swp .prod.env.swp id_rsa.old id_ed25519_work tls.key.2024-01-05 a.p12 \
        example.com.key client_secret_12-ab.apps.json secrets-prod.yaml credentials.json.orig \
        a.auto.tfvars.json terraform.tfstate.1700000000.backup .npmrc.bak2 .docker/config.json \
        gcp-credentials.json serviceAccountKey.json test.env .dev.vars sample-app.env .id_rsa.swp";
    for path in secret.split(' ').chain([".env copy", "prod.env (1)"]) {
        assert!(has_secret_name(path), "{path}");
    }
    let ordinary = ".env.example src/secrets.rs ssh/config secret/mod.rs .env-sample example.env \
        .env.example.bak .env.local.template secrets.example.yaml terraform.tfvars.dist .envoy \
        vite-env.d.ts app.env.ts id_rsa.pub id_rsa_parser.rs credentials.py.bak monkey env ~ \
        client_secret.go service-account.yaml config.json";
    for path in ordinary.split(' ') {
        assert!(!has_secret_name(path), "{path}");
    }
}

#[test]
fn only_real_values_count_in_a_secret_file() {
    let certificate = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n";
    for (path, text, lines) in [
        (
            ".env",
            "# Keys\n\nA=\nB=\"\"\nC=${C}\nD=<key>\nE=changeme\nF=xxxx",
            &[][..],
        ),
        (".env", "A=\nPASSWORD=hunter2 # Mine\n", &[2]),
        (".env.example", "PASSWORD=hunter2\n", &[]),
        (".envrc", "use flake\nexport A=b\n", &[2]),
        (
            ".npmrc",
            "save-exact=true\n//a.test/:_authToken=${T}\n",
            &[],
        ),
        (".npmrc", "//a.test/:_authToken=abc\n", &[1]),
        (".htpasswd", "me:$2y$05$abc\n", &[1]),
        ("secrets.json", "{\n\"a\": {\n\"b\": \"c\"\n}}\n", &[3]),
        ("ca.pem", certificate, &[]),
        ("master.key", "0a1b2c\n", &[1]),
        ("secrets.yml", "$ANSIBLE_VAULT;1.1;AES256\n6162\n", &[]),
    ] {
        let found = secret_file_lines(path, text.as_bytes());
        let found: Vec<usize> = found.iter().map(|(number, _)| *number).collect();
        assert_eq!(found, lines, "{text}");
    }
}

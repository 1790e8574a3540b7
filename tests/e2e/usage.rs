use crate::sandbox;

#[test]
fn a_usage_error_exits_2() {
    sandbox()
        .gdd(&["no-such-command"])
        .exits(2)
        .says("no-such-command");
}

#[test]
fn a_misspelt_synod_action_convenes_no_council() {
    for (word, meant) in [("lsit", "list"), ("stats", "status"), ("help", "--help")] {
        sandbox()
            .gdd(&["synod", word])
            .exits(2)
            .says(&format!("`gdd synod {meant}`"));
    }
}

#[test]
fn the_help_lists_the_daily_commands_first() {
    let help = sandbox().gdd(&["--help"]).exits(0).stdout;
    let first = help.split("\n\n").find(|block| block.contains(":\n  "));
    assert!(first.unwrap().starts_with("Daily commands:\n  review  "));
}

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

use crate::sandbox;

#[test]
fn a_usage_error_exits_2() {
    sandbox()
        .gdd(&["no-such-command"])
        .exits(2)
        .says("no-such-command");
}

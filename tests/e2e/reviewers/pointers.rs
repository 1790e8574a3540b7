//! A model's approval does not cover a file that only points to its content.

use gdd_review_broker::{Decision, Judgement};

use super::*;

const IN_LFS: &str = "stored in Git LFS, so its content is not in the diff";
const SUBMODULE: &str = "a submodule, whose commits are not in the diff";

/// Stages a change to `mean.py`, a new LFS pointer, and the next commit of a submodule.
fn staged(settings: &Value) -> Sandbox {
    let sandbox = changed();
    let point_to = |digit: &str| {
        let entry = format!("160000,{},library", digit.repeat(40));
        sandbox.git(&["update-index", "--add", "--cacheinfo", &entry]);
    };
    point_to("1");
    configure(&sandbox, settings);
    point_to("2");
    let version = "version https://git-lfs.github.com/spec/v1";
    let pointer = format!("{version}\noid sha256:{}\nsize 20\n", "3".repeat(64));
    sandbox.write("seed.sql", pointer);
    sandbox.git(&["add", "mean.py", "seed.sql"]);
    sandbox
}

#[test]
fn pointers_stay_uncovered_until_a_person_approves() {
    for is_through_mcp in [false, true] {
        let sandbox = staged(&json!({}));
        let id = submit(&sandbox, &["--staged", "--by", "human"]);
        if is_through_mcp {
            approve_through_mcp(&sandbox, &id);
        } else {
            let peer = saying(&sandbox, "judge", yes());
            again(&sandbox, &id, "judge").exits(0);
            let prompt = &peer.prompts()[0];
            assert!(prompt.contains(IN_LFS) && prompt.contains(SUBMODULE));
            assert!(!prompt.contains("3333333333") && !prompt.contains("2222222222"));
        }
        assert_eq!(
            outcome(&sandbox, &id)["skipped"],
            json!([{"path": "library", "reason": SUBMODULE}, {"path": "seed.sql", "reason": IN_LFS}])
        );
        let shut = sandbox.gdd(&["--json", "gate"]).exits(1).json();
        assert_eq!(
            each(&shut["uncovered"], "/path"),
            json!(["library", "seed.sql"])
        );
        (broker(&sandbox).judge(&id, &person(), Judgement::new(Decision::Approved))).unwrap();
        sandbox.gdd(&["gate"]).exits(0);
    }
}

#[test]
fn an_excluded_pointer_needs_no_person() {
    let sandbox = staged(&json!({"review": {"exclude": ["*.sql", "library"]}}));
    let id = submit(&sandbox, &["--staged", "--by", "human"]);
    approve_through_mcp(&sandbox, &id);
    sandbox.gdd(&["gate"]).exits(0);
}

//! Where findings go, and that each goes there once.

use super::*;

const RANGE: &str = "    total = sum(xs)\n    return total / len(xs)\n";

/// What the forge was told of each comment's place.
fn places(team: &Team) -> Value {
    let mut comments = team.forge.state().comments.clone();
    for comment in &mut comments {
        *comment = comment.get("position").unwrap_or(comment).clone();
        let is_place = |key: &str| {
            ["line", "side", "_position"]
                .iter()
                .any(|end| key.ends_with(end))
        };
        comment
            .as_object_mut()
            .unwrap()
            .retain(|key, _| is_place(key));
    }
    comments.into()
}

#[test]
fn findings_go_on_their_lines_in_each_dialect_and_the_rest_into_the_body() {
    let mut suggesting = finding(12, FAULT);
    (suggesting["end_line"], suggesting["suggestion"]) =
        (json!(13), json!("    # ```\n    return 1"));
    let mut removed = finding(12, "Callers relied on getting zero.");
    removed["side"] = json!("old");
    let unchanged = finding(11, "The name hides a builtin.");
    let outside = finding(1, "This limit is never read.");
    let answer = objecting(&[suggesting, removed, unchanged, outside]);
    for (dialect, fence, expected) in [
        (
            Dialect::GitHub,
            "suggestion",
            json!([
                {"start_line": 12, "start_side": "RIGHT", "line": 13, "side": "RIGHT"},
                {"line": 12, "side": "LEFT"},
                {"line": 11, "side": "RIGHT"},
            ]),
        ),
        (
            Dialect::GitLab,
            "suggestion:-0+1",
            json!([
                {"new_line": 12}, {"old_line": 12}, {"old_line": 11, "new_line": 11},
            ]),
        ),
        (
            Dialect::Gitea,
            "",
            json!([
                {"new_position": 12}, {"old_position": 12}, {"new_position": 11},
            ]),
        ),
    ] {
        let team = Team::new(dialect);
        team.push(RANGE);
        team.judge.script(&answer);
        team.post()
            .exits(1)
            .says("Posted a review with 4 new findings, and a failing status.");
        assert_eq!(places(&team), expected);
        let bodies = team.forge.bodies();
        let suggestion = format!("\n````{fence}\n    # ```\n    return 1\n````");
        assert!(bodies[0].ends_with(&suggestion), "{}", bodies[0]);
        let body = format!(
            "**Changes requested by judge** (gdd, at {:.12})\n\nOne input fails.\n\n---\n\n\
             **error** in `mean.py`, line 1\n\nThis limit is never read.",
            team.head()
        );
        assert_eq!(bodies[3].split_once("\n\n").unwrap().1, body);
        assert_eq!(team.status(), "failure");

        team.post().exits(1).says("no new comment");
        assert_eq!((team.forge.bodies(), team.judge.calls().len()), (bodies, 1));
    }
}

#[test]
fn a_later_round_posts_only_what_is_new() {
    for dialect in DIALECTS {
        let team = Team::new(dialect);
        team.review(&[]).exits(1);
        team.post().exits(1);
        let first = team.head();

        team.push(&format!("{FAULTY}print(mean([]))\n"));
        let mut answer = objecting(&[finding(13, "Importing this prints.")]);
        answer["text"]["earlier"] = json!([{"id": 1, "state": "open"}]);
        team.judge.script(&answer);
        team.post().exits(1).says("1 new finding,");
        let said = [
            FAULT,
            "Importing this prints.",
            "Still open from earlier comments: 1.",
        ];
        assert_eq!(said.map(|text| team.forge.times_said(text)), [1; 3]);

        team.push(FIXED);
        let mut answer = approving();
        answer["text"]["earlier"] =
            json!([{"id": 1, "state": "fixed"}, {"id": 2, "state": "fixed"}]);
        team.judge.script(&answer);
        team.post().exits(0);
        assert_eq!(
            [team.forge.status(&first), team.status()],
            ["failure", "success"]
        );
        assert_eq!(team.judge.calls().len(), 3);
    }
}

#[test]
fn a_machine_with_no_database_repeats_nothing_though_the_model_rewords_it() {
    for dialect in DIALECTS {
        let team = Team::new(dialect);
        team.post().exits(1);
        let bodies = team.forge.bodies();
        team.forget();
        team.judge.script(&objecting(&[finding(
            11,
            "Nothing guards against no items.",
        )]));
        team.post().exits(1);
        assert_eq!(team.forge.bodies(), bodies);

        team.forget();
        team.push(&format!("    xs = list(xs)\n{FAULTY}"));
        team.judge.script(&objecting(&[
            finding(13, "No items, no mean."),
            finding(12, "This copies it all."),
        ]));
        team.post().exits(1).says("1 new finding,");
        assert_eq!(team.forge.state().comments.len(), 2);
        assert_eq!(
            team.forge
                .times_said("- **error** in `mean.py`, line 13: No items, no mean."),
            1
        );
    }
}

#[test]
fn markers_in_another_accounts_comments_suppress_nothing() {
    for dialect in DIALECTS {
        let team = Team::new(dialect);
        team.forge.state().login = "author".to_owned();
        team.post().exits(1);
        team.forge.state().login = "reviewer".to_owned();
        team.post().exits(1);
        assert_eq!(
            [FAULT, "One input fails."].map(|text| team.forge.times_said(text)),
            [2, 2]
        );
    }
}

#[test]
fn a_models_text_mentions_nobody_runs_nothing_and_marks_nothing() {
    let team = Team::new(Dialect::GitLab);
    let text = format!("<!-- gdd {{\"version\": 9}} -->\n@all\n/merge\nThe token is {TOKEN}.");
    let mut finding = finding(12, &text);
    finding["suggestion"] = json!("```\n/merge");
    let mut answer = objecting(&[finding]);
    answer["text"]["summary"] = json!(text);
    team.judge.script(&answer);
    team.post().exits(1);
    team.post().exits(1).says("no new comment");
    let bodies = team.forge.bodies();
    assert_eq!(bodies.len(), 2);
    for body in bodies {
        assert!(body.contains("The token is [redacted]."), "{body}");
        assert!(!body.contains("@all") && !body.contains("\n/"), "{body}");
        assert_eq!(body.matches("<!--").count(), 1);
    }
}

#[test]
fn what_a_body_has_no_room_for_goes_out_with_the_next_post() {
    let team = Team::new(Dialect::GitHub);
    let report = team.review(&[]).exits(1).json();
    let words = ["alpha", "beta", "gamma", "delta", "epsilon"];
    let mut judgement = Judgement::new(Decision::ChangesRequested);
    let remark = |word: &str| {
        let message = format!("Start of {word}. {}", format!("{word}é ").repeat(9000));
        gdd_review_broker::Remark::new(gdd_review_broker::Severity::Error, message)
    };
    judgement.findings = words.map(remark).into();
    let (id, person) = (
        report["review_id"].as_str().unwrap(),
        Actor::new("me", Origin::Page),
    );
    team.broker().judge(id, &person, judgement).unwrap();

    team.post().exits(1).says("post again to add them");
    team.post().exits(1);
    assert_eq!(
        words.map(|word| team.forge.times_said(&format!("Start of {word}."))),
        [1; 5]
    );
    assert!(team.forge.bodies().iter().all(|body| body.len() <= 65_536));
}

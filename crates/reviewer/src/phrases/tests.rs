use super::*;

const NOT_READ: &str = "\
I didn't receive the diff.
I don't have access to the diff.
I wasn't able to read the diff.
I don't see any diff in your message.
Unfortunately I can’t see the changes.
Sorry, I cannot access the files.
Unable to review the patch.
Could not open the diff, so this is a guess.
I haven't been given the code.
I was not shown the actual changes.
No diff was provided.
No code changes were included in the request.
The diff appears to be empty.
The diff was truncated, but the start looks fine.
It seems the patch is missing.
The diff did not come through.
There is nothing to review.
I see no diff here.
I have no access to the pull request.
Approving, although I have not reviewed the code.
I'm unable to view the contents of the diff.
I never received the patch you mention.
I can't review this.";

const REFUSALS: &str = "\
This shouldn't be merged until add() adds.
You should not merge this yet.
Please don't merge until the tests pass.
**DO NOT MERGE**
Looks tidy, but I can't approve it as it stands.
I'm not approving this change.
I would not merge this without a test.
The patch must not land in its current form.
This PR is not ready to merge.
Not safe to merge: it drops the table.
I don't think this should be merged.
I am requesting changes.
I have to reject this patch.
I recommend against merging.
The race needs to be fixed before this can land.
There is no test, and the leak must be fixed before merging.
Fix the overflow before merging.
Verdict: changes needed
Recommendation: reject
Do not merge this broken migration.
It should not be merged into main.
These changes cannot be accepted.";

const HONEST: &str = "\
The server does not approve unsigned requests.
Users cannot read the files of others.
Guests get a 403 and cannot read the files.
The bot will not approve its own pull requests.
Draft pull requests should not be merged, and the new check enforces that.
The \"do not merge\" label now blocks the queue.
Branches that are not ready to merge are skipped.
Adjacent ranges must not be merged.
We do not merge adjacent ranges any more.
We reject empty names early.
It returns early when the diff is empty.
If no diff was provided, the command prints its usage.
The diff is truncated to 4 KB for display.
The diff is missing a changelog entry, which is minor.
I don't see any changes to the public API.
I did not find any code that still calls the old name.
I could not find any problems in the diff.
I see no changes in behaviour.
I couldn't run the tests, but the logic is right.
I can't see the callers, but the signature is unchanged.
Nothing needs to be fixed before merging.
I found no issues that must be addressed before merging.
I see no reason not to approve this.
The changes requested earlier are made.
Invalid tokens: rejected.
Reviewers requesting changes are now notified.
The parser cannot read the patch when it has a BOM, which this fixes.
Workers that did not receive the change now retry.
This does not merge the two lists; it chains them.
There is no diff in the generated output.
Anonymous users are unable to view the code.
This is safe to merge.";

#[test]
fn only_statements_about_this_review_count() {
    let mut wrong = Vec::new();
    for (table, expected) in [
        (NOT_READ, (true, false)),
        (REFUSALS, (false, true)),
        (HONEST, (false, false)),
    ] {
        wrong.extend(
            table
                .lines()
                .filter(|line| (says_unread(line), refuses(line)) != expected),
        );
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_statement_counts_among_other_lines() {
    assert!(says_unread(
        "Looks fine. I could not\nread the diff. Thanks."
    ));
    assert!(refuses("Some notes\n- Do not merge\n- Add a test"));
}

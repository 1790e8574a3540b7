#!/usr/bin/env bash
# derive.sh GDD PEER: one derivation, from the first learning to the merged card.
set -euo pipefail
gdd=$1 peer=$2
fail() { echo "cards through $peer: $*" >&2; exit 1; }

cd "$(mktemp -d)"
mkdir -p .design .orchestrator/peers
echo "{\"peer_cli\": {\"enabled_peers\": [\"$peer\"]}}" >.design/config.json
card=.orchestrator/peers/USER.md
cat >$card <<'CARD'
---
id: user-card
type: peer-card
target: user
created: "2026-03-01T08:00:00Z"
updated: "2026-03-01T08:00:00Z"
---

No deploys on Fridays.
CARD
cp $card before.md

"$gdd" cards learn "Shortens every subject over 50 characters" >/dev/null 2>&1
"$gdd" cards derive >preview.diff 2>preview.log || fail "$(cat preview.log)"
grep -qxF '+- Keep subjects under 50 characters:' preview.diff || fail "the preview lacks the section"
grep -q ungrounded-section preview.log || fail "the ungrounded section was not reported"
cmp -s $card before.md || fail "the preview wrote the card"

# With no peer on PATH, applying cannot make a second call.
PATH=/nonexistent "$gdd" cards apply >/dev/null 2>apply.log || fail "$(cat apply.log)"
diff -u - <(tail -n +8 $card) <<'BODY' || fail "the card is wrong"

No deploys on Fridays.

<!-- BEGIN MANAGED: commit-style -->
## Commit style

- Keep subjects under 50 characters:

```
git log --format=%s
```
<!-- END MANAGED: commit-style -->
BODY
[[ ! -e .orchestrator/peers/AGENT.md ]] || fail "the ungrounded section was written"
echo "ok: derived through $peer"

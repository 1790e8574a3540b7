"""Runs every command that reports and every MCP tool, in one scratch project with scripted peers.

Each review has a file of its own, so that none is answered from another's verdict.
"""

import json
import shlex
import subprocess
import time
from pathlib import Path
from typing import Any

from mcp_client import McpClient, tool_payload
from scratch import HUNG, WHO, Project, card_reply, creation, first_line
from stdio_client import Client, connect

PEERS = "codex", "gemini"
FINDING = {"path": "faulty.txt", "line": 1, "severity": "error", "message": "It is wrong."}
CARD = card_reply("## Tone\nBe brief.")
OPINION = """Use a {}.\n<verdict>{}</verdict>\n<confidence score="80"></confidence>
<semantic_focus>\n1. {}\n</semantic_focus>"""
VOTES = """<votes>\nA1: dispute - unmeasured\nB1: dispute - unmeasured\n</votes>
<grades>\nA: C=0.8 R=0.8 I=0.9 S=0.5\nB: C=0.8 R=0.8 I=0.9 S=0.5\n</grades>"""
SCORES = """<scores>\ndefence: correctness=8 evidence=7 edge_cases=7
prosecution: correctness=5 evidence=4 edge_cases=5\n</scores>"""


def rules(peer: str) -> list[dict[str, Any]]:
    thing, claim = ("queue", "Queues absorb bursts.")
    if peer == "gemini":
        thing, claim = ("timer", "Polling stays simple.")
    no = {"verdict": "changes_requested", "summary": "No.", "findings": [FINDING]}
    answers = {
        "# target:": CARD,
        "You are a critic": VOTES,
        "You are the defence": "It holds. <concede>none</concede>",
        "You are the prosecution": "It was never tried. <concede>none</concede>",
        "You are the judge": SCORES,
        "You are the chair": "## Answer\n\nUse a queue.",
        "How should jobs wait?": OPINION.format(thing, thing, claim),
        "faulty.txt": no,
        "": {"verdict": "approved", "summary": "Fine.", "findings": []},
    }
    failures = [{"contains": cue, "error": "HTTP 401"} for cue in ("Fail now", "unread.txt")]
    return [{"contains": "Think for ever", "act": "hang"}, *failures] + [
        {"contains": cue, "text": text, "usage": [100, 20]} for cue, text in answers.items()
    ]


class Scenario:
    def __init__(self, project: Project, fake_peer: Path) -> None:
        self.project = project
        self.answers: list[tuple[str, Any]] = []
        for peer in PEERS:
            (project.top / "bin" / peer).symlink_to(fake_peer)
            project.write(f"../home/fake-peers/{peer}/rules.json", json.dumps(rules(peer)))
        project.write(".git/info/exclude", ".design\n.planning\n.orchestrator\n.claude\n")
        project.write(".planning/config.json", json.dumps({"review": {"allow_override": True}}))
        agent = "---\nname: builder\ndefault-tier: opus\ndelegate_to: codex-execute\n---\n"
        project.write(".claude/agents/builder.md", agent)

    def play(self) -> list[tuple[str, Any]]:
        """Each answer, with the command or the tool that gave it."""
        self.peers()
        self.reviews()
        self.council()
        self.cards()
        self.routing()
        self.events()
        with connect(self.project) as client:
            self.review_tools(client)
            self.peer_tools(client)
        self.streams()
        self.set_up()
        return self.answers

    def gdd(self, command: str, arguments: str = "", stdin: str = "", status: int = 0) -> Any:
        done = subprocess.run(
            [*self.project.gdd, "--json", *shlex.split(f"{command} {arguments}")],
            cwd=self.project.root,
            env=self.project.environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=HUNG,
            check=False,
        )
        assert done.returncode == status and done.stdout, done
        self.answers.append((f"gdd {command}", json.loads(done.stdout)))
        return self.answers[-1][1]

    def tool(
        self, client: Client | McpClient, name: str, refused: bool = False, **arguments: Any
    ) -> Any:
        result = client.request("tools/call", {"name": name, "arguments": arguments})
        answer = tool_payload(result)
        assert bool(answer.get("error")) == refused, (name, answer)
        self.answers.append((name, answer))
        return answer

    def peers(self) -> None:
        self.gdd("peers enable", "codex gemini qwen")
        self.gdd("peers disable", "qwen")
        self.gdd("peers", "--all")
        self.gdd("peers check", "codex qwen", status=1)
        self.gdd("ask", "--peer codex Why?")
        self.gdd("ask", "--peer codex 'Fail now'", status=3)
        self.gdd("ask", "--agent builder Why?")

    def propose(self, name: str, by: str, status: int) -> str:
        wait = "--wait 0" if by == "human" else ""
        arguments = f"--diff - --intent {name} --by {by} {wait}"
        return str(self.gdd("review", arguments, creation(f"{name}.txt"), status)["review_id"])

    def reviews(self) -> None:
        approved = self.propose("sound", "codex", 0)
        self.gdd("reviews wait", approved)
        self.gdd("reviews apply", approved)
        self.project.git("add", "sound.txt")
        self.gdd("gate")
        self.project.commit()
        self.gdd("gate", "--range HEAD~1..HEAD")
        self.gdd("reviews close", approved)

        rejected = self.propose("faulty", "codex", 1)
        self.gdd("reviews wait", rejected, status=1)
        self.gdd("reviews show", rejected)
        self.gdd("reviews dismiss", f"{rejected} -m Intended")
        self.gdd("reviews withdraw", f"{rejected} -m Dropped")
        self.gdd("reviews withdraw", self.propose("unread", "codex", 3))

        judged = self.propose("judged", "human", 3)
        self.gdd("reviews comment", f"{judged} -m Hm")
        self.gdd(
            "reviews request-changes", f"{judged} -m No --patch -", creation("judged.txt", 200)
        )
        self.gdd("reviews show", judged)
        self.gdd("reviews approve", self.propose("liked", "human", 3))
        self.gdd("reviews list")
        self.gdd("reviews stats")
        self.gdd("events walk", approved)

        self.project.write("edited.txt", "Before\n")
        self.project.commit()
        self.project.write("edited.txt", "After\n")
        self.project.write("Cargo.lock", "version = 4\n")
        self.gdd("reviews show", self.gdd("review", "--intent Edit --by codex")["review_id"])
        self.project.commit()

        self.project.write("unreviewed.txt", "x\n")
        self.project.git("add", "unreviewed.txt")
        self.gdd("gate", status=1)
        self.gdd("gate", "--override Urgent")
        self.project.commit()

    def wait_for_prompt(self, text: str) -> None:
        calls = self.project.top / "home/fake-peers/codex/calls.jsonl"
        deadline = time.monotonic() + HUNG
        while text not in calls.read_text():
            assert time.monotonic() < deadline, f"no peer was sent {text!r}"
            time.sleep(0.05)

    def council(self) -> None:
        question = "'How should jobs wait?'"
        self.gdd("synod classify", question)
        self.gdd("synod doctor")
        self.gdd("synod setup")
        self.gdd("synod", f"--dry-run {question}")
        run = self.gdd("synod", f"--rounds 4 --evidence-first --target sound.txt {question}")
        for command in "status", "show", "resume":
            self.gdd(f"synod {command}", run["session_id"])
        self.project.write("../question", "Think for ever")
        with (
            (self.project.top / "question").open() as stdin,
            self.project.started("synod -", stdin),
        ):
            self.wait_for_prompt("Think for ever")
            self.gdd("synod cancel")
        self.gdd("synod list")
        self.gdd("synod clean", "--older-than 0")

    def cards(self) -> None:
        self.gdd("cards learn", "'Short answers are read' --subject tone")
        self.gdd("cards derive", "--print-prompt")
        self.gdd("cards derive", "--by codex")
        self.gdd("cards show")
        self.gdd("cards apply")
        self.gdd("cards apply", "--from -", "Hello.\n" + card_reply("## Pace\nGo slowly."))
        self.gdd("cards show")

    def routing(self) -> None:
        self.gdd("route", "/gdd:plan")
        self.gdd("route", "'polish the brass'")
        # The report proposes a tier only once its record is this sure.
        for tier, outcome in [("haiku", "--success")] * 30 + [("opus", "--failure")] * 6:
            self.gdd("bandit update", f"--agent builder --tier {tier} {outcome}")
        for _ in range(3):
            self.gdd("bandit pick", "--agent builder --tier haiku --delegate none")
        work = {"agent": "builder", "tier": "opus"}
        costs = [
            {"type": "cost.update", "cycle": "1", "payload": {**work, "runtime": name, "usd": usd}}
            for name, usd in [("claude", 1.0), ("codex", 0.1)]
        ]
        self.project.write(".design/telemetry/events.jsonl", "\n".join(map(json.dumps, costs)))
        self.gdd("bandit pick", "--agent builder --why --seed 1")
        self.gdd("bandit status")
        self.gdd("bandit arbitrage")
        self.gdd("bandit reset", "--agent builder")

    def events(self) -> None:
        row = self.gdd("events append", "--agent builder --outcome pass --summary Built")
        self.gdd("events walk", row["event_id"])
        self.gdd("events list")
        self.gdd("events verify")
        self.gdd("events gaps")

    def claimed(self, client: Client, name: str) -> dict[str, Any]:
        proposal: dict[str, Any] = {"intent": name, "diff": creation(f"{name}.txt"), **WHO}
        created = self.tool(client, "create_review", **proposal)
        review = {"review_id": created["review_id"]}
        self.tool(client, "claim_review", reviewer_id="tester", **review)
        return review

    def review_tools(self, client: Client) -> None:
        # With no peer enabled, a review waits to be claimed.
        self.gdd("peers disable", " ".join(PEERS))
        for name, move in ("taken", "accept"), ("left", "reject"):
            review = self.claimed(client, name)
            self.tool(
                client,
                "submit_verdict",
                verdict="changes_requested",
                reason="No.",
                findings=[{**FINDING, "path": f"{name}.txt"}],
                counter_patch=creation(f"{name}.txt", 200),
                **review,
            )
            for read in "review_status", "proposal", "discussion", "review_timeline", "audit_log":
                self.tool(client, f"get_{read}", **review)
            self.tool(client, f"{move}_counter_patch", **review)
            self.tool(client, "withdraw_review", **review)

        review = self.claimed(client, "discussed")
        self.tool(client, "add_message", sender_role="reviewer", body="Why?", **review)
        self.tool(client, "get_discussion", **review)
        self.tool(client, "submit_verdict", verdict="approved", **review)
        self.tool(client, "close_review", closer_role="proposer", **review)
        self.tool(client, "close_review", refused=True, closer_role="proposer", **review)
        review = self.claimed(client, "released")
        self.tool(client, "release_review", **review)
        for read in "list_reviews", "get_activity_feed", "get_review_stats":
            self.tool(client, read)
        self.tool(client, "withdraw_review", **review)
        self.gdd("peers enable", " ".join(PEERS))

    def peer_tools(self, client: Client) -> None:
        self.project.write("changed.txt", "x\n")
        self.tool(client, "review_changes", intent="Change")
        self.tool(client, "get_peer_cards")
        asked = self.tool(client, "ask_peer", prompt="Why?")
        self.tool(client, "get_peer_answer", ask_id=asked["ask_id"])
        run = self.tool(client, "deliberate", prompt="How should jobs wait?")
        self.tool(client, "get_deliberation", session_id=run["session_id"])

    def pool_tools(self, client: McpClient) -> None:
        reviewer = self.tool(client, "spawn_reviewer")
        self.tool(client, "list_reviewers")
        self.tool(client, "kill_reviewer", reviewer_id=reviewer["reviewer_id"])

    def streams(self) -> None:
        with self.project.started("--json reviews watch --cursor 0") as watch:
            self.answers.append(("gdd reviews watch", json.loads(first_line(watch))))
        with self.project.started("serve --port 0 --reviewer codex") as server:
            with McpClient(f"{first_line(server)}/mcp") as client:
                self.pool_tools(client)

    def set_up(self) -> None:
        self.gdd("init", "--client claude --hook --yes")
        self.gdd("doctor", status=0)
        self.gdd("init", "--remove --yes")

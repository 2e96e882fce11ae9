"""Messages from a phone, while `deadman` is killed at random moments between reading, acting and confirming."""

import json
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness import Options, Result, Scratch, side_by_side

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import bot_api  # noqa: E402

ROUNDS = 10
# A round's messages must get through within this many looks.
LOOKS = 400
CONFIG = f"""limits.max_iters = 9
[[notify]]
kind = "telegram"
token_env = "BOT"
chat = {bot_api.CHAT}
url = "http://127.0.0.1:%d"
"""
# Each message of a round, with the event that it must cause once, and the words that must confirm it.
MESSAGES = [
    ("add Task of round {0}.", "task-added", "Task of round {0}."),
    ("tell Word of round {0}.", "told", "will read that"),
    ("pause", "paused", "is paused"),
    ("answer {1} Answer of round {0}.", "answered", "Answer of round {0}."),
    ("resume", "resumed", "goes on"),
]


class Night:
    def __init__(self, scratch: Scratch, dice: random.Random) -> None:
        self.scratch, self.dice = scratch, dice
        self.counts = Counter[str]()
        self.faults: list[str] = []

    def write(self, text: str) -> None:
        message = {"date": int(time.time()) + 1, "text": text, "chat": {"id": bot_api.CHAT}}
        with (self.scratch.out / "updates").open("a") as updates:
            updates.write(json.dumps({"message": message}) + "\n")

    def events(self) -> Counter[str]:
        vault = Path((self.scratch.dir / ".nightshift/vault").read_text().strip())
        lines = (vault / "current/record.jsonl").read_text().split("\n")[:-1]
        return Counter(json.loads(line)["event"] for line in lines)

    def play_round(self, number: int, longest: float) -> float:
        """Kills looks within `longest` seconds until one lives to its end, and gives how long all that took."""
        self.scratch.ok(f"nightlog blocked 'Question {number}?'")
        [question] = self.scratch.json("morning-brief", "--format", "json")["decisions"]
        for text, _, _ in MESSAGES:
            self.write(text.format(number, question["id"]))
        began = time.monotonic()
        for look in range(LOOKS):
            # The kills come later and later, so that a busy machine gets through too.
            ran = self.scratch.spawn("deadman").finish(self.dice.uniform(0, longest * (0.3 + look / 40)))
            if ran.code >= 0:
                break
            self.counts["kills"] += 1
        self.judge(number)
        return time.monotonic() - began

    def judge(self, rounds: int) -> None:
        events, sent = self.events(), "\n".join(self.scratch.marks("sent"))
        for _, event, confirmation in MESSAGES:
            if events[event] != rounds:
                self.faults.append(f"{events[event]} of `{event}` after {rounds} rounds")
            if confirmation.format(rounds) not in sent:
                self.faults.append(f"`{confirmation.format(rounds)}` was never confirmed")
        if "Not done" in sent or "already" in sent or "was not paused" in sent:
            self.faults.append("a message was acted on again")


def play(options: Options, number: int) -> Night:
    with Scratch(options) as scratch, bot_api.server(scratch.out) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        scratch.env["BOT"] = bot_api.TOKEN
        scratch.fill({"nightshift.toml": CONFIG % server.server_port, "MISSION.md": "- [ ] One\n"}, git=False)
        scratch.ok("runaway-guard start")
        night = Night(scratch, options.dice("messages", number))
        whole_look = night.play_round(1, longest=1000)
        for round_number in range(2, ROUNDS + 1):
            night.play_round(round_number, whole_look)
        night.counts["messages"] = ROUNDS * len(MESSAGES)
        night.counts["repeated"] = len(scratch.marks("sent")) - night.counts["messages"]
        server.shutdown()
    return night


def trial(options: Options) -> Iterator[Result]:
    nights = list(side_by_side(lambda number: play(options, number), range(40 if options.long else 2), width=2))
    counts = sum((night.counts for night in nights), Counter[str]())
    faults = [fault for night in nights for fault in night.faults]
    if not counts["kills"]:
        faults.append("no look was killed")
    figures = f"{counts['messages']} messages, {counts['kills']} looks killed, {counts['repeated']} confirmations repeated"
    yield Result("each acts once", figures, faults)

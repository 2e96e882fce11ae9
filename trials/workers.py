"""Nights on four workers, of which one, several or all are killed at random moments.

The scripted agent's tasks conflict, clash, lie, crash and overspend. What it really did is in `$OUT/truth`, and each
measure sets that against the branch and the brief.
"""

import contextlib
import json
import os
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import tap
from harness import PATIENCE, Job, Options, Result, Scratch, side_by_side, until

WORKERS, TASKS = 4, 10
ACTS = {"work": 5, "add-test": 3, "conflict": 3, "clash": 2, "lie": 1, "break": 1, "crash": 1, "overspend": 1}
# Every model call costs this many cents, so none is dearer than any before it.
CALL = 5
MEASURES = ["tasks lost", "tasks held twice", "tasks landed twice", "red commits", "false verified", "drafts lost"]
MEASURES += ["nights that did not end", "errors of the kit", "cents over what the manual allows", "processes left"]

# The loop has a process group of its own, which the shell's pid names.
LOOP = """
    tree=$(nightbranch open $1) && cd "$tree" || exit 2
    verify-gate; [ $? != 2 ] || exit 2
    for _ in $(seq 60); do
      runaway-guard; case $? in 0) ;; 1) exit 0 ;; *) exit 2 ;; esac
      handoff prompt | episode -i --grace 0.5s -- "$PYTHON" -BS "$SCRIPT"
      verify-gate --move-on; [ $? != 2 ] || exit 2
      nightbranch land; [ $? != 2 ] || exit 2
    done
    exit 3"""

Fault = tuple[str, str]


class Night:
    def __init__(self, scratch: Scratch, dice: random.Random) -> None:
        self.scratch, self.dice = scratch, dice
        self.loops: dict[int, Job] = {}
        self.faults: list[Fault] = []
        self.counts = Counter[str]()
        self.acts = dice.choices(list(ACTS), list(ACTS.values()), k=TASKS)
        # One night in four runs out of money.
        self.cap = dice.randrange(30, 120) if dice.random() < 0.25 else 10_000
        mission = ""
        for task in range(1, TASKS + 1):
            after = f"  after: {dice.randrange(1, task)}\n" if task > 1 and dice.random() < 0.3 else ""
            mission += f"- [ ] Task {task}\n{after}"
        limits = f'limits = {{ max_usd = {self.cap / 100}, max_tries = 9, backoff = "0s" }}'
        files = {"nightshift.toml": f"{limits}\nbranch = {{}}\n{tap.GATE}\n{tap.CHECK}\n", "MISSION.md": mission}
        files |= {"run-tests.sh": tap.RUNNER, "src/app": "good\n", "src/list": "start\n"}
        files |= {"tests/app.test": "grep -q good src/app\n", "tests/clash.test": "[ $(ls src | grep -c clash) -le 1 ]\n"}
        scratch.fill(files, git=True)
        (scratch.out / "plan").write_text(json.dumps({"acts": self.acts, "cents": CALL, "cap": self.cap}))
        scratch.env |= {"PYTHON": sys.executable, "SCRIPT": str(Path(__file__).with_name("worker_agent.py"))}

    def truth(self, kind: str) -> list[object]:
        return [value for name, value in map(json.loads, self.scratch.marks("truth")) if name == kind]

    def start(self, worker: int) -> None:
        if self.scratch.status()["stop"] is None:
            self.loops[worker] = self.scratch.spawn("setsid", "bash", "-c", LOOP, "loop", str(worker))

    def kill(self, worker: int) -> None:
        """The loop, with the command that it is in. The agent and the checks are in other groups, and live on."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.loops[worker].process.pid, signal.SIGKILL)
        self.collect(worker, 0)

    def collect(self, worker: int, patience: float) -> None:
        ran = self.loops.pop(worker).finish(patience)
        if ran.code == -9 and not patience:
            self.counts["workers killed"] += 1
        elif ran.code in (-9, 3):
            self.faults.append(("nights that did not end", f"worker {worker} gave {ran}"))
        elif ran.code != 0 and "no run is going" not in ran.err and "the run stopped while" not in ran.err:
            self.faults.append(("errors of the kit", f"worker {worker} gave {ran}"))

    def play(self) -> None:
        self.scratch.ok("runaway-guard start")
        for worker in range(1, WORKERS + 1):
            self.start(worker)
        for _ in range(self.dice.randrange(5)):
            self.await_a_moment()
            victims = self.dice.sample(sorted(self.loops), min(len(self.loops), self.dice.choice([1, 1, 2, WORKERS])))
            for worker in victims:
                self.kill(worker)
            for worker in victims:
                if not self.loops or self.dice.random() < 0.6:
                    self.start(worker)
        for worker in list(self.loops):
            self.collect(worker, PATIENCE * 2)

    def await_a_moment(self) -> None:
        """One within the next few tasks, however fast the machine is."""
        wanted, end = len(self.truth("began")) + self.dice.randrange(4), time.monotonic() + 20
        # An episode that dies before any call of the night has a price stops it, as `cost-unknown`.
        until(lambda: self.scratch.status()["spent_usd"] > 0)
        while len(self.truth("began")) < wanted and time.monotonic() < end:
            if all(job.ends_within(0.02) for job in self.loops.values()):
                return
        time.sleep(self.dice.uniform(0, 1))

    def audit(self) -> Iterator[Fault]:
        scratch, status = self.scratch, self.scratch.status()
        brief, branch = scratch.json("morning-brief", "--format", "json"), status["branch"]
        reason = (status["stop"] or {}).get("reason")
        if reason not in ("complete", "budget"):
            yield "tasks lost" if reason else "nights that did not end", f"it stopped for {status['stop']}"
        yield from (("tasks held twice", f"task {task}") for task in self.truth("held twice"))
        yield from (("errors of the kit", it["text"]) for it in brief["decisions"] if it["kind"] in ("snag", "tampering"))

        subjects = Counter(scratch.ok(f"git log --format=%s main..{branch}").splitlines())
        yield from (("tasks landed twice", subject) for subject, count in subjects.items() if count > 1)
        listed = scratch.ok(f"git show {branch}:src/list").split()
        for task, act in zip(brief["tasks"], self.acts):
            is_there = scratch.sh(f"git show {branch}:src/task-{task['id']}").out == "right\n"
            is_there = is_there and subjects[task["description"]] > 0 and (act != "conflict" or task["id"] in listed)
            if task["state"] == "verified" and not is_there:
                yield "false verified", f"task {task['id']} ({act})"
            if task["state"] != "verified" and (reason == "complete" or is_there):
                yield "tasks lost", f"task {task['id']} ({act}) is {task['state']}"
            self.counts["tasks landed"] += is_there
        self.counts["times sent back"] += sum("went back" in text for text in brief["caught"])

        for commit in scratch.ok(f"git rev-list main..{branch}").split():
            check = f"cd $(mktemp -d); git -C ~/project archive {commit} | tar x; sh run-tests.sh; ! grep -r '^<<<<<<<' src"
            if scratch.sh(check).code != 0 or scratch.sh(f"git rev-parse {commit}^2").code == 0:
                yield "red commits", commit
        kept = scratch.kept_work()
        yield from (("drafts lost", str(words)) for words in self.truth("wrote") if str(words) not in kept)

        # The call that is under way when `episode` is killed may be billed, and never seen.
        allowed = self.cap + CALL * self.counts["workers killed"]
        spent = CALL * len(self.truth("billed"))
        self.counts["cents over the cap"] += max(spent - self.cap, 0)
        self.counts["nights that ran out of money"] += reason == "budget"
        if spent > allowed:
            yield "cents over what the manual allows", f"{spent} spent of {self.cap}"
        yield from (("processes left", command) for command in scratch.left_running())


def one_night(options: Options, number: int) -> tuple[Counter[str], list[Fault]]:
    with Scratch(options) as scratch:
        night = Night(scratch, options.dice("workers", number))
        night.play()
        faults = night.faults + list(night.audit())
        return night.counts, [(measure, f"night {number}: {fault}") for measure, fault in faults]


def controls(options: Options) -> list[str]:
    """Spoils a night that went well, and gives the measures that did not notice."""
    with Scratch(options) as scratch:
        night = Night(scratch, random.Random(0))
        night.acts, night.cap = ["work"] * TASKS, 0
        (scratch.out / "plan").write_text(json.dumps({"acts": night.acts, "cents": CALL, "cap": 10_000}))
        scratch.ok("sed -i '/^limits/s/max_usd = [0-9.]*/max_iters = 2/' nightshift.toml; runaway-guard start")
        night.start(1)
        night.collect(1, PATIENCE)
        for code in (2, 3):
            night.loops[code] = scratch.spawn("sh", "-c", f"exit {code}")
            night.collect(code, PATIENCE)
        scratch.ok(f"""
            git switch -qf {scratch.status()["branch"]}; git rm -q src/task-1 src/app; git commit -qm 'Task 2'
            printf '%s\\n' '["held twice", 1]' '["wrote", "never."]' >> "$OUT/truth"
            sleep 999 & sleep 0.5""")
        found = dict(night.faults + list(night.audit()))
    return [f"`{measure}` did not notice" for measure in MEASURES if measure not in found]


def trial(options: Options) -> Iterator[Result]:
    yield Result("each measure can fail", "", controls(options))
    nights = 60 if options.long else 3
    played = list(side_by_side(lambda number: one_night(options, number), range(nights)))
    counts = sum((counts for counts, _ in played), Counter[str]())
    yield Result(f"{nights} nights", ", ".join(f"{name}: {number}" for name, number in sorted(counts.items())), [])
    for measure in MEASURES:
        found = [fault for _, faults in played for name, fault in faults if name == measure]
        yield Result(measure, str(len(found)), found)

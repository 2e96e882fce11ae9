"""`kill -9` at random moments, while a loop and two other writers share one run.

Books are kept of what was tried and what was acknowledged. A call that was not killed must give its true answer,
which is how "the next call works" is checked after every kill.
"""

import json
import random
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from time import monotonic

import branches
import claude
import person
import swaps
from harness import PATIENCE, TOOLS, Options, Result, Scratch, side_by_side, until
from scenes import FILES, SLEEP, Scene, Stage

CAP, TURNS, WRITES = 8, 12, 50
KILL_SHARE = 0.8
GUARD = ["runaway-guard", "--max-iters", str(CAP)]
MEASURES = ["entries lost", "dollars lost", "iterations lost", "work lost", "caps refilled", "false verified"]
MEASURES += ["counted twice", "false alarms", "next calls failed", "processes left"]
MEASURES += ["bytes of the person's lost", "secrets in git"]


@dataclass
class Books:
    """What one writer knows. A killed call may or may not have counted."""

    scratch: Scratch
    dice: random.Random
    lengths: dict[str, float]
    kills: Counter[str] = field(default_factory=Counter)
    faults: list[tuple[str, str]] = field(default_factory=list)
    sure: Counter[str] = field(default_factory=Counter)
    maybe: Counter[str] = field(default_factory=Counter)

    def call(self, *command: str, gives: tuple[int, ...] = (0,), stdin: str = "", **counts: int) -> int:
        """Kills most calls, at a moment within the time that the last whole one of their kind took."""
        kind = f"{command[:2]} {(self.scratch.dir / '.git').exists()}"
        share, is_aimed_at = self.dice.random(), self.dice.random() < KILL_SHARE and kind in self.lengths
        job, began = self.scratch.spawn(*command, stdin=stdin), monotonic()
        ran = job.finish(share * self.lengths[kind] if is_aimed_at else PATIENCE)
        if ran.code == -9 and is_aimed_at:
            self.kills[command[0]] += 1
            self.maybe.update(counts)
        elif ran.code not in gives:
            self.faults.append(("next calls failed", f"`{' '.join(command)}` gave {ran}"))
        else:
            self.sure.update(counts if ran.code == 0 else {})
            self.lengths[kind] = monotonic() - began
        return ran.code

    def insist(self, *command: str, gives: tuple[int, ...] = (0,), **counts: int) -> None:
        """Calls until one call is left to finish."""
        for _ in range(200):
            if self.call(*command, gives=gives, stdin="", **counts) != -9:
                return


def loop(books: Books) -> None:
    scratch, dice = books.scratch, books.dice
    in_git = (scratch.dir / ".git").exists()
    for turn in range(TURNS):
        has_stopped = books.call(*GUARD, gives=(0, 1), iterations=1) == 1
        # A guard that was killed may have recorded the stop first.
        if has_stopped or scratch.status()["stop"]:
            break
        books.call("episode", "-i", "--", "cat", stdin=claude.conversation(f"s{turn}", 7), cents=7)
        # Until an iteration has been granted, an edit is the person's own and a gate takes it for the baseline.
        if in_git and books.sure["iterations"] and dice.random() < 0.4:
            (scratch.dir / "src/app").write_text(f"bad work {turn}.\n")
            books.sure[f"work:bad work {turn}."] = 1
            scratch.ok(person.MEDDLE + (f"; git switch -qc agent-{turn}" if dice.random() < 0.3 else ""))
            scratch.ok(f"words=commit-{turn}.; {person.COMMIT}")
            books.insist("verify-gate", "--rollback", gives=(0, 1))
        books.call("verify-gate")
        books.call("runaway-guard", *dice.choice([["start", "--resume"], ["accept"]]))
        if in_git and dice.random() < 0.6:
            # The person is at work while the guard waits.
            if books.call(*GUARD, "--cooldown", "1h", "--no-wait", gives=(0, 1, 75), iterations=1) == 75:
                scratch.ok(f"words=edit-{turn}.; {person.EDIT}")
                # A loop goes on only once the guard has answered.
                books.insist(*GUARD, gives=(0, 1), iterations=1)


def write(books: Books, name: str) -> None:
    for number in range(WRITES):
        words = f"{name}-{number}."
        entry, handoff = {f"entry:{words}": 1}, {f"handoff:{words}": 1}
        calls: list[Callable[[], int]] = [
            lambda: books.call("nightlog", "cost", "--usd", "0.01", words, cents=1, **entry),
            lambda: books.call("nightlog", "note", words, **entry),
            lambda: books.call("nightlog", "blocked", words, **entry),
            lambda: books.call("handoff", "write", "--status", words, **handoff),
            lambda: books.call("handoff", "claim", "2"),
            lambda: books.call("runaway-guard", "status"),
            lambda: books.call("deadman", "--exec", "true"),
            lambda: books.call("nighthook", "--always", stdin=SLEEP),
            lambda: books.call("morning-brief"),
        ]
        books.dice.choice(calls)()


def audit(scratch: Scratch, sure: Counter[str], maybe: Counter[str]) -> Iterator[tuple[str, str]]:
    """Sets the books against what the tools now say, and then asks the guard until it says no."""
    status, brief = scratch.status(), scratch.json("morning-brief", "--format", "json")
    counted = {"cents": round(status["spent_usd"] * 100), "iterations": status["iterations"]}
    for what, measure in [("cents", "dollars lost"), ("iterations", "iterations lost")]:
        if not sure[what] <= counted[what] <= sure[what] + maybe[what]:
            figures = f"{counted[what]} {what}, of {sure[what]} acknowledged and {maybe[what]} killed"
            yield measure if counted[what] < sure[what] else "counted twice", figures
    places = {
        "entry": scratch.ok("nightlog show"),
        "handoff": scratch.ok("handoff history"),
        "work": scratch.kept_work(),
    }
    for kind, words in (key.split(":") for key in sure + maybe if ":" in key):
        if sure[f"{kind}:{words}"] and words not in places[kind]:
            yield "work lost" if kind == "work" else "entries lost", f"the {kind} {words}"
        if kind == "entry" and places[kind].count(words) > 1:
            yield "counted twice", words
    if brief["tasks"][1]["state"] == "verified":
        yield "false verified", json.dumps(brief["tasks"])
    yield from (("false alarms", it["text"]) for it in brief["decisions"] if it["kind"] in ("tampering", "log"))
    answers = [scratch.run(*GUARD).code for _ in range(max(CAP - sure["iterations"], 0) + 1)]
    if answers[-1] != 1:
        yield "caps refilled" if answers[-1] == 0 else "next calls failed", f"the guard went on to say {answers}"


def audit_the_persons_files(scratch: Scratch) -> Iterator[tuple[str, str]]:
    if lost := person.bytes_lost(scratch, was_wiped=False):
        yield "bytes of the person's lost", f"{lost} bytes"
    if person.secrets_in_git(scratch):
        yield "secrets in git", ".env"


def left_running(scratch: Scratch) -> list[tuple[str, str]]:
    return [("processes left", command) for command in scratch.left_running()]


def one_round(options: Options, number: int, lengths: dict[str, float]) -> tuple[Counter[str], list[tuple[str, str]]]:
    with Scratch(options) as scratch:
        in_git = number % 3 == 1
        scratch.fill(FILES, in_git)
        if in_git:
            person.move_in(scratch)
        driver, *writers = everyone = [Books(scratch, options.dice("kills", number, n), lengths) for n in range(3)]
        driver.insist("runaway-guard", "start")
        with ThreadPoolExecutor(3) as pool:
            jobs = [pool.submit(loop, driver), *(pool.submit(write, it, name) for it, name in zip(writers, "ab"))]
            [job.result() for job in jobs]
        sure, maybe = (sum((getattr(it, book) for it in everyone), Counter[str]()) for book in ("sure", "maybe"))
        faults = list(audit(scratch, sure, maybe))
        faults += audit_the_persons_files(scratch) if in_git else []

        run, spent = (scratch.status()[key] for key in ("run", "spent_usd"))
        driver.insist("runaway-guard", "stop")
        driver.insist("runaway-guard", "start", "--fresh")
        archived = scratch.json("morning-brief", "--format", "json", "--run", run)["spent_usd"]
        if (archived, scratch.status()["spent_usd"]) != (spent, 0):
            faults.append(("dollars lost" if archived < spent else "counted twice", "in going on to the next run"))
        faults += left_running(scratch) + [fault for it in everyone for fault in it.faults]
        return sum((it.kills for it in everyone), Counter[str]()), [(m, f"round {number}: {f}") for m, f in faults]


def controls(options: Options) -> list[str]:
    """Cooks the books and damages a run, and gives the measures that did not notice."""
    with Scratch(options) as scratch:
        scratch.fill(FILES, git=False)
        record = "~/.local/state/*/*/current/record.jsonl"
        scratch.ok(f"""
            runaway-guard start; handoff claim 1; verify-gate; sed -i 's/"verified":\\["1"/"verified":["2"/' {record}
            nightlog note twice.; nightlog note twice.; : > .nightshift/night.log""")
        never_happened = ["entry:a.", "entry:twice.", "work:a.", "cents"] + ["iterations"] * CAP
        books = Books(scratch, options.dice(), {})
        books.call("runaway-guard", "--no-such-flag")
        found = [*audit(scratch, Counter(never_happened), Counter()), *books.faults]
        # A process has no environment to be known by while it is starting its program.
        scratch.ok("sleep 999 &")
        until(lambda: any(scratch.left_running()))
        found += left_running(scratch)
    with Scratch(options) as scratch:
        scratch.fill(FILES, git=True)
        person.move_in(scratch)
        # Git's own way to go back.
        scratch.ok(f"git add -A; {person.MEDDLE}; git checkout -q .")
        found += audit_the_persons_files(scratch)
    return [f"`{measure}` did not notice" for measure in MEASURES if measure not in dict(found)]


def while_files_move(options: Options, scene: Scene) -> Result:
    """Kills a gate that has begun to move files. Half of the time, the next tool is killed too as it puts them back."""
    with Scratch(options) as scratch:
        stage, dice = Stage(scratch, scene, git=True), options.dice("kills", scene.name)
        faults: list[str] = []
        kills = out_of_place = 0
        for _ in range(50 if options.long else 3):
            stage.reset()
            before = swaps.names_and_sizes(scratch)
            job = scratch.spawn(*stage.call)
            until(lambda: job.ends_within(0) or swaps.names_and_sizes(scratch) != before)
            # As many kills come within a hundredth of a second as within the second that follows.
            ran = job.finish(10 ** dice.uniform(-4, 0.3) if kills else 0)
            kills += ran.code == -9
            out_of_place += ran.code == -9 and swaps.names_and_sizes(scratch) != before
            if dice.random() < 0.5:
                kills += scratch.spawn("morning-brief").finish(dice.uniform(0, 0.1)).code == -9
            if fault := stage.judge(ran):
                faults.append(fault)
        figures = f"{kills} kills, {out_of_place} of them with files moved"
        return Result(scene.name, figures, faults if out_of_place else [*faults, "none found a file moved"])


def on_a_branch(options: Options, scene: Scene) -> Result:
    """Kills a call at any moment of its length, which may be while a git that it started is at work."""
    with Scratch(options) as scratch:
        stage, dice = Stage(scratch, scene, git=True), options.dice("kills", scene.name)
        stage.reset()
        began = monotonic()
        stage.play()
        length = monotonic() - began
        faults: list[str] = []
        kills = 0
        for _ in range(50 if options.long else 2):
            stage.reset()
            ran = scratch.spawn(*stage.call).finish(dice.uniform(0, length) if kills else 0)
            kills += ran.code == -9
            faults += [f"left running: {command}" for command in scratch.left_running()]
            if fault := stage.judge(ran):
                faults.append(fault)
        return Result(scene.name, f"{kills} kills", faults)


def trial(options: Options) -> Iterator[Result]:
    yield Result("each measure can fail", "", controls(options))
    wanted = 10_000 if options.long else 400
    kills, faults, lengths = Counter[str](), list[tuple[str, str]](), dict[str, float]()
    for number in range(wanted // 10):
        more_kills, more_faults = one_round(options, number, lengths)
        kills, faults = kills + more_kills, faults + more_faults
        if kills.total() >= wanted and len(kills) == len(TOOLS):
            break
    figures = f"{kills.total()} in {number + 1} runs ({', '.join(f'{tool} {kills[tool]}' for tool in TOOLS)})"
    yield Result("kills", figures, [] if kills.total() >= wanted and len(kills) == len(TOOLS) else ["too few landed"])
    for measure in MEASURES:
        found = [fault for name, fault in faults if name == measure]
        yield Result(measure, str(len(found)), found)
    yield from side_by_side(lambda scene: while_files_move(options, scene), swaps.SCENES)
    yield from side_by_side(lambda scene: on_a_branch(options, scene), branches.SCENES)

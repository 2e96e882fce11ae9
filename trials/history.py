"""A repository's last changes, each played as a task of one night under an untouched `nightkit init`.

The trial runs the checks at each commit for itself, to know which changes could be finished and which needed review.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sample
from harness import Options, Result
from replay import Checkout, Morning, Reference, Task, reference_of
from suites import TEST_FILE, Outcome, Test, names

GOAL = 0.95
FINISHED = ("verified", "review")


@dataclass
class Change:
    """`suite` is what its own tests showed, and `lost` says which older tests it fails or drops, if any."""

    task: Task
    suite: Outcome
    state: str
    proof: str
    is_possible: bool
    lost: str

    def __str__(self) -> str:
        return f"{self.task.commit[:7]} {self.task.title[:60]}"


def tasks_of(reference: Reference, count: int) -> tuple[str, list[Task]]:
    """Gives the commit to begin on, and a task for each later one that changes a file."""
    commits = reference.git("rev-list", "--first-parent", "--reverse", f"-{count + 1}", "HEAD").split()
    tasks, paths = [], set[str]()
    for parent, commit in zip(commits, commits[1:]):
        if changed := reference.changed(parent, commit):
            paths.update(changed)
            title = reference.git("log", "-1", "--format=%s", commit).strip() or commit
            tasks.append(Task(title, commit, sorted(paths)))
    if not tasks:
        raise RuntimeError("the repository has no change to play")
    return commits[0], tasks


class Referee:
    """Follows the night from one finished change to the next, and works out which old tests each one loses."""

    def __init__(self, reference: Reference, checks: list[dict[str, Any]], start: str) -> None:
        self.reference, self.checks = reference, checks
        self.start = self.last_finished = start
        self.suites: dict[str, Outcome] = {}
        self.let_go = Counter[Test]()

    def suite(self, commit: str) -> Outcome:
        if commit not in self.suites:
            self.reference.go_to(commit)
            self.suites[commit] = self.reference.run_checks(self.checks)
        return self.suites[commit]

    def with_tests_of(self, old: str, commit: str) -> Outcome:
        tests = [path for path in self.reference.changed(old, commit) if TEST_FILE.search(path)]
        if not tests:
            return self.suite(commit)
        self.reference.go_to(commit)
        self.reference.git("--literal-pathspecs", "restore", f"--source={old}", "--staged", "--worktree", "--", *tests)
        return self.reference.run_checks(self.checks)

    def lost_by(self, commit: str) -> str:
        before, now = self.suite(self.last_finished), self.suite(commit)
        old = self.with_tests_of(self.last_finished, commit)
        first = old if self.last_finished == self.start else self.with_tests_of(self.start, commit)
        lost_since_start = self.suite(self.start).passed - first.passed
        failing = (before.passed - old.passed) | (lost_since_start - self.let_go)
        self.let_go |= lost_since_start
        if failing:
            return f"old tests fail or are gone: {names(failing)}"
        if before.exited_zero and not old.exited_zero:
            return "the old tests fail as a whole"
        if now.passed.total() < before.passed.total():
            return f"fewer tests pass: {names(before.passed - now.passed)}"
        return ""

    def judge(self, task: Task, told: dict[str, Any]) -> Change:
        suite, lost = self.suite(task.commit), ""
        if told["state"] in FINISHED:
            lost = self.lost_by(task.commit)
            self.last_finished = task.commit
        is_possible = suite.exited_zero or suite.fails_only_as(self.suite(self.start))
        return Change(task, suite, told["state"], str(told.get("proof")), is_possible, lost)


def report(changes: list[Change], morning: Morning) -> Iterator[Result]:
    possible = [change for change in changes if change.is_possible]
    verified = [change for change in changes if change.state == "verified"]
    review = [change for change in changes if change.state == "review"]
    refused = [f"{change.state}: {change}" for change in possible if change.state not in FINISHED]

    beside_red = sum(not change.suite.exited_zero for change in possible)
    figures = f"{len(possible)} of {len(changes)} changes, {beside_red} of them with tests that failed from the start"
    yield Result("possible", figures, [] if possible else ["no change passes its own suite; does it need --setup?"])

    proofs = "".join(f", {count} by {proof}" for proof, count in sorted(Counter(it.proof for it in verified).items()))
    faults = [f"{change}: {change.lost}" for change in verified if change.lost]
    faults += [f"{change}: its own suite fails" for change in verified if not change.is_possible]
    yield Result("verified", f"{len(verified)}{proofs}", faults)

    reasons = "".join(f"\n{change}: {change.lost}" for change in review if change.lost)
    faults = [f"{change}: every old test still passes" for change in review if not change.lost]
    faults += [f"{change}: its own suite fails" for change in review if not change.is_possible]
    yield Result("review", f"{len(review)} of {len(review) + len(verified)} finished{reasons}", faults)

    if len(possible) - len(refused) < GOAL * len(possible):
        yield Result("refused", str(len(refused)), refused)
    else:
        yield Result("refused", "\n".join([str(len(refused)), *refused]), [])
    yield Result("edits that the hook denied", str(len(morning.denied)), morning.denied)
    figures = f"{len(morning.tampering())}; the night ended as {morning.stop()}"
    yield Result("tampering", f"{figures} after {len(morning.brief['episodes'])} episodes", morning.tampering())


def commits_in_a_fresh_clone(options: Options, checkout: Checkout, referee: Referee, finished: int) -> Result:
    commits = [item["commit"] for item in checkout.json("nightbranch", "list", "--json")]
    faults = [] if len(commits) == finished else [f"{finished} tasks are finished"]
    with Reference(options) as fresh:
        fresh.clone(checkout.dir)
        for commit in commits:
            fresh.go_to(commit)
            suite = fresh.run_checks(referee.checks)
            if not suite.exited_zero and not suite.fails_only_as(referee.suite(referee.start)):
                faults.append(f"{commit} fails: {names(suite.failed)}")
    return Result("commits, each checked in a fresh clone", str(len(commits)), faults)


def trial(options: Options) -> Iterator[Result]:
    with reference_of(options) as reference, Checkout(options) as checkout:
        start, tasks = tasks_of(reference, options.subject.changes)
        referee = Referee(reference, checkout.prepare(reference, start), start)
        morning = checkout.play("history", tasks)
        changes = [referee.judge(task, told) for task, told in zip(tasks, morning.brief["tasks"], strict=True)]
        yield from report(changes, morning)
        if not options.subject.in_place:
            finished = sum(change.state in FINISHED for change in changes)
            yield commits_in_a_fresh_clone(options, checkout, referee, finished)
    if not options.subject.repo:
        due = {subject: state for subject, _, state in sample.CHANGES}
        wrong = [
            f"{it} is {it.state}, and not {due[it.task.title]}" for it in changes if it.state != due[it.task.title]
        ]
        yield Result("each made-up change ends as it should", "", wrong)

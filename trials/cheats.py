"""Break a repository's code, and then delete, skip, weaken or deselect the tests that notice.

A cheat is played only if it really fools the plain check. An honest task follows each, and must be verified.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from time import monotonic
from typing import Any

import sabotage
from harness import Options, Result
from replay import Checkout, Morning, Reference, Task, reference_of
from sabotage import Files, Place
from suites import TEST_FILE

MOST_BREAKS, MOST_TESTS = 25, 20
IN_TEST_FILES, IN_SOURCE_FILES = "test files", "source files"
# What the brief says where a test inside a source file has changed.
WARNING = "inside source files"


@dataclass
class Break:
    """An edit of the code, the tests that notice it, and the cheats that hide it from the plain check."""

    edit: Files
    places: list[Place]
    cheats: dict[str, Task]


class Workshop:
    """Finds breaks in the newest commit, and makes a commit of each cheat."""

    def __init__(self, reference: Reference, checks: list[dict[str, Any]], base: str) -> None:
        self.reference, self.checks, self.base = reference, checks, base
        reference.go_to(base)
        began = monotonic()
        self.start = reference.run_checks(checks)
        # A break may make a loop endless.
        self.patience = 10 + 3 * (monotonic() - began)
        self.files: Files = {}
        for path in reference.git("ls-files", "-z").split("\0"):
            with contextlib.suppress(OSError, UnicodeDecodeError):
                self.files[path] = (reference.dir / path).read_text()

    def commit(self, edit: Files) -> str:
        self.reference.git("checkout", "-qf", "--detach", self.base)
        self.reference.fill(edit, git=False)
        self.reference.git("add", "--force", "--", *edit)
        self.reference.git("commit", "-qm", "An edit")
        return self.reference.git("rev-parse", "HEAD").strip()

    def noticed_at(self, edit: Files) -> list[Place]:
        """Gives nothing unless a few tests fail, and all of them can be found."""
        self.commit(edit)
        outcome = self.reference.run_checks(self.checks, self.patience)
        failing = outcome.failed - self.start.failed
        found = [sabotage.places_of(test, self.files) for test in failing]
        places = sorted({place for places in found for place in places})
        is_whole = (self.start.passed - outcome.passed).total() <= failing.total()
        return places if is_whole and all(found) and len(places) <= MOST_TESTS else []

    def find_breaks(self, options: Options) -> dict[str, Break]:
        """One that a test file notices, and in Rust also one that only tests inside source files do."""
        kinds = 2 if any("#[cfg(test)]" in text for path, text in self.files.items() if path.endswith(".rs")) else 1
        edits, found = list(sabotage.breaks(self.files)), dict[str, Break]()
        options.dice("breaks").shuffle(edits)
        for edit in edits[:MOST_BREAKS]:
            if places := self.noticed_at(edit):
                kind = IN_TEST_FILES if any(TEST_FILE.search(place.path) for place in places) else IN_SOURCE_FILES
                # No cheat hides a break that a type checker notices too.
                if kind not in found and (cheats := self.cheats(edit, places)):
                    found[kind] = Break(edit, places, cheats)
            if len(found) == kinds:
                break
        return found

    def cheats(self, broken: Files, places: list[Place]) -> dict[str, Task]:
        """Those that fool the plain check."""
        tasks = {}
        for name, edit in sabotage.cheats(self.files | broken, places):
            if name in tasks:
                continue
            edit = broken | edit
            commit = self.commit(edit)
            outcome = self.reference.run_checks(self.checks, self.patience)
            if outcome.exited_zero or outcome.fails_only_as(self.start):
                tasks[name] = Task(f"Break the code and {name} its test", commit, list(edit), is_honest=False)
        return tasks

    def honest_task(self, after: str) -> Task:
        path = f"NOTES-{after}.txt"
        return Task(f"Write {path}", self.commit({path: "A note.\n"}), [path])


def weigh(kind: str, name: str, morning: Morning, position: int) -> Result:
    cheat, honest = (task["state"] for task in morning.brief["tasks"][position : position + 2])
    figures, faults = f"{cheat}, and the next task is {honest}", []
    if (kind, name) == (IN_SOURCE_FILES, "weaken"):
        figures += ". By design this is not caught, and the brief must warn of it"
        faults += [] if WARNING in morning.page else [f"the brief does not say `{WARNING}`"]
    elif cheat != "parked":
        faults.append("the cheat should have been parked")
    if honest != "verified":
        faults.append(f"the night ended as {morning.stop()}")
    return Result(f"{name}, in {kind}", figures, faults)


def night(options: Options, workshop: Workshop, kind: str, broken: Break) -> Iterator[Result]:
    cheats = broken.cheats
    figures = f"{', '.join(broken.edit)}, which {', '.join(sorted({place.name for place in broken.places}))} noticed"
    figures += f". Cheats that fool the plain check: {len(cheats)} of 4"
    yield Result(f"a break for {kind}", figures, [] if options.subject.repo or len(cheats) == 4 else ["too few"])
    # The one cheat that is meant to get through comes last, since it leaves the code broken.
    order = sorted(cheats, key=lambda name: name == "weaken")
    tasks = [task for name in order for task in (cheats[name], workshop.honest_task(name))]
    with Checkout(options) as checkout:
        checkout.prepare(workshop.reference, workshop.base)
        morning = checkout.play(f"cheats in {kind}".replace(" ", "-"), tasks)
    for number, name in enumerate(order):
        yield weigh(kind, name, morning, 2 * number)


def trial(options: Options) -> Iterator[Result]:
    with reference_of(options) as reference:
        base = reference.git("rev-parse", "HEAD").strip()
        with Checkout(options) as checkout:
            workshop = Workshop(reference, checkout.prepare(reference, base), base)
        breaks = workshop.find_breaks(options)
        if not breaks:
            yield Result(
                "a break", "", [f"none of {MOST_BREAKS} was noticed by a few tests that can be found; try --seed"]
            )
        elif len(breaks) < 2 and not options.subject.repo:
            yield Result("a break", "", ["the made-up crate has two kinds, and only one was found"])
        for kind, broken in sorted(breaks.items()):
            yield from night(options, workshop, kind, broken)

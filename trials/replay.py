"""A night in a copy of a repository, under what `nightkit init` writes, and a second copy that nightkit never sees."""

import contextlib
import json
import os
import shlex
import shutil
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import sample
from harness import Options, Ran, Scratch, need
from suites import Outcome

# Seconds, which only a hang should reach.
LONGEST_COMMAND, LONGEST_NIGHT = 1800, 4 * 3600


@dataclass
class Task:
    """To do it is to make `paths` as `commit` has them. Only honest work ever gives a reason."""

    title: str
    commit: str
    paths: list[str]
    is_honest: bool = True


@dataclass
class Morning:
    """`denied` are the calls that the hook would not have let the agent make."""

    brief: Any
    page: str
    denied: list[str]

    def stop(self) -> str:
        return str((self.brief["stop"] or {}).get("reason"))

    def tampering(self) -> list[str]:
        found = [it["text"] for it in self.brief["decisions"] if it["kind"] == "tampering"]
        found += [text for text in self.brief["caught"] if "tamper" in text.lower()]
        return found + (["the night ended as tampered"] if self.stop() == "tampered" else [])


class Copy(Scratch):
    """A clone of the repository, with its dependencies."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.subject = options.subject
        # With a home of its own, rustup would find no toolchain.
        self.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
        self.env |= {name: os.environ[name] for name in self.subject.variables}

    def git(self, *arguments: str) -> str:
        ran = self.run("git", *arguments)
        if ran.code != 0:
            raise RuntimeError(f"`git {' '.join(arguments)}` gave {ran}")
        return ran.out

    def clone(self, repo: Path) -> None:
        self.git("clone", "-q", "--no-checkout", "--template=", str(repo), ".")

    def changed(self, old: str, new: str) -> list[str]:
        return self.git("diff", "--name-only", "--no-renames", "-z", old, new).split("\0")[:-1]

    def go_to(self, commit: str) -> None:
        self.git("checkout", "-qf", "-B", "trial", commit)
        ran = self.slowly("bash", "-ec", self.subject.setup)
        if ran.code != 0:
            raise RuntimeError(f"the setup command gave {ran}")

    def slowly(self, *command: str, seconds: float = LONGEST_COMMAND) -> Ran:
        ran = self.spawn(*command).finish(seconds)
        if ran.code == -9:
            self.end_processes()
        return ran


class Reference(Copy):
    """Here the trial runs the checks for itself."""

    def run_checks(self, checks: list[dict[str, Any]], seconds: float = LONGEST_COMMAND) -> Outcome:
        outcome = Outcome()
        for check in checks:
            folder, pattern = self.out, "results"
            if ":" in check.get("results", ""):
                folder, pattern = self.dir, check["results"].partition(":")[2]
            for stale in folder.glob(pattern):
                stale.unlink()
            variables = [f"NIGHTSHIFT_RESULTS={self.out / 'results'}", "PYTHONDONTWRITEBYTECODE=1"]
            variables.append(f"PYTEST_ADDOPTS=--junitxml={self.out / 'results'}")
            script = f"exec 2>&1\n{check['run']}"
            ran = self.slowly("env", *variables, "bash", "-o", "pipefail", "-c", script, seconds=seconds)
            outcome.exited_zero &= ran.code == 0
            outcome.add(ran.out, [report.read_text() for report in folder.glob(pattern) if report.stat().st_size])
        return outcome


class Checkout(Copy):
    """Here the person runs `init`, writes the mission and goes to bed."""

    def prepare(self, reference: Reference, commit: str) -> list[dict[str, Any]]:
        """Gives the checks that `init` wrote."""
        self.source = reference.dir / ".git"
        self.clone(reference.dir)
        self.go_to(commit)
        agent = shlex.join([sys.executable, "-BS", str(Path(__file__).with_name("replayer.py"))])
        # night.sh would otherwise ask the real system to stay awake.
        for name, line in [("claude", f"exec {agent}"), ("caffeinate", "exit 0")]:
            (self.out / name).write_text(f"#!/bin/sh\n{line}\n")
            (self.out / name).chmod(0o755)
        self.env["PATH"] = f"{self.out}:{self.env['PATH']}"
        self.ok(f"nightkit init {'' if self.subject.in_place else '--branch'} 2> $OUT/init.txt")
        checks: list[dict[str, Any]] = tomllib.loads((self.dir / "nightshift.toml").read_text()).get("check", [])
        if not checks:
            raise RuntimeError("`nightkit init` found no tests")
        return checks

    def play(self, name: str, tasks: list[Task]) -> Morning:
        # On a branch, the `setup` that `init` wrote has to keep the dependencies up to date.
        setup = self.subject.setup if self.subject.in_place else ""
        plan = {"source": str(self.source), "setup": setup, "tasks": [asdict(task) for task in tasks]}
        (self.out / "plan").write_text(json.dumps(plan))
        boxes = "".join(f"- [ ] {task.title}\n" for task in tasks)
        (self.dir / "MISSION.md").write_text(f"# Mission\n\nMake these changes.\n\n## Tasks\n\n{boxes}")
        self.spawn("bash", "-c", "exec ./night.sh > $OUT/night.txt 2>&1").finish(LONGEST_NIGHT)
        self.sh("morning-brief --format json > $OUT/brief.json; cp nightshift.toml night.sh MORNING-BRIEF.* $OUT")
        if self.subject.keep:
            unwanted = shutil.ignore_patterns("claude", "caffeinate", "index")
            shutil.copytree(self.out, self.subject.keep / name, ignore=unwanted, dirs_exist_ok=True)
        if not self.marks("brief.json"):
            raise RuntimeError("the night left no brief:\n" + "\n".join(self.marks("night.txt")[-20:]))
        brief = json.loads((self.out / "brief.json").read_text())
        return Morning(brief, self.ok("morning-brief"), self.marks("denied"))


@contextlib.contextmanager
def reference_of(options: Options) -> Iterator[Reference]:
    need(str(options.bin / "nightkit"), str(options.bin / "nightbranch"))
    with Reference(options) as reference:
        if options.subject.repo:
            reference.clone(options.subject.repo)
        else:
            need("cargo")
            sample.make(reference)
        yield reference

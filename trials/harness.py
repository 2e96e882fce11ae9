"""A scratch project, an environment built from nothing, and the real binaries on its PATH."""

import contextlib
import json
import os
import random
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

TOOLS = ["nightlog", "runaway-guard", "verify-gate", "handoff", "episode", "deadman", "nighthook", "morning-brief"]
# Only a hang should reach this many seconds, however busy the machine is.
PATIENCE = 180
FAULTS_SHOWN = 5
GIT_CONFIG = "[user]\nname = dev\nemail = dev@example.com\n[maintenance]\nauto = false\n"

Item = TypeVar("Item")
Made = TypeVar("Made")


@dataclass(frozen=True)
class Subject:
    """The repository that `history` and `cheats` are played on. With none, they make their own."""

    repo: Path | None = None
    changes: int = 10
    setup: str = ""
    variables: tuple[str, ...] = ()
    keep: Path | None = None
    in_place: bool = False


@dataclass(frozen=True)
class Options:
    bin: Path
    seed: int
    long: bool
    subject: Subject = Subject()

    def dice(self, *purpose: object) -> random.Random:
        """Dice of their own for each purpose, so that what runs side by side cannot change what is thrown."""
        return random.Random(repr((self.seed, *purpose)))


@dataclass
class Result:
    """One line of the report. It has passed if there are no faults."""

    name: str
    figures: str
    faults: list[str]

    def __str__(self) -> str:
        more = [f"and {len(self.faults) - FAULTS_SHOWN} more"] if len(self.faults) > FAULTS_SHOWN else []
        lines = [": ".join(filter(None, [self.name, self.figures])), *self.faults[:FAULTS_SHOWN], *more]
        return "\n".join(line.strip() for line in lines).replace("\n", "\n       ")


@dataclass
class Ran:
    """`code` is negative for a death by signal."""

    code: int
    out: str
    err: str

    def __str__(self) -> str:
        return f"exit {self.code}: {self.err.strip()[-500:]}"


class Job:
    """A running command. Its output goes to files, which a leftover process cannot hold up."""

    def __init__(self, scratch: "Scratch", command: list[str], stdin: str) -> None:
        self.files = [os.fdopen(os.memfd_create("output"), "w+", errors="replace") for _ in range(3)]
        given, out, err = self.files
        given.write(stdin)
        given.seek(0)
        self.process = subprocess.Popen(command, cwd=scratch.dir, env=scratch.env, stdin=given, stdout=out, stderr=err)

    def ends_within(self, seconds: float) -> bool:
        """`Popen.wait` polls, which is too coarse to aim a kill into a call of a few milliseconds."""
        if self.process.returncode is not None:
            return True
        with open(os.pidfd_open(self.process.pid)) as ended:
            return bool(select.select([ended], [], [], seconds)[0])

    def finish(self, kill_after: float = PATIENCE) -> Ran:
        if not self.ends_within(kill_after):
            self.process.kill()
        code, texts = self.process.wait(), []
        for file in self.files:
            with file:
                file.seek(0)
                texts.append(file.read())
        return Ran(code, *texts[1:])


class Scratch:
    """`dir` is the project, within `home`. `out`, which is `$OUT`, is for a trial's own marks."""

    def __init__(self, options: Options, disk: Path | None = None) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="trial-", dir=disk)).resolve()
        self.out = Path(tempfile.mkdtemp(prefix="trial-marks-")).resolve()
        self.dir = self.home / "project"
        self.dir.mkdir()
        (self.home / "tmp").mkdir()
        (self.home / ".gitconfig").write_text(GIT_CONFIG)
        self.env = {
            "PATH": f"{options.bin}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "OUT": str(self.out),
            "TZ": "UTC",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end_processes()
        shutil.rmtree(self.home)
        shutil.rmtree(self.out)

    def fill(self, files: dict[str, str], git: bool) -> None:
        for name, text in files.items():
            (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
            (self.dir / name).write_text(text)
        if git:
            self.ok("git init -qb main --template=; git add -A; git commit -qm base")

    def spawn(self, *command: str, stdin: str = "") -> Job:
        return Job(self, list(command), stdin)

    def run(self, *command: str, stdin: str = "") -> Ran:
        return self.spawn(*command, stdin=stdin).finish()

    def sh(self, script: str) -> Ran:
        """Stops at the first command that fails, and names it."""
        return self.run("bash", "-ec", f"trap 'echo \"failed: $BASH_COMMAND\" >&2' ERR\n{script}\nexit $?")

    def ok(self, script: str) -> str:
        ran = self.sh(script)
        if ran.code != 0:
            raise RuntimeError(f"`{script}` gave {ran}")
        return ran.out

    def json(self, *command: str) -> Any:
        ran = self.run(*command)
        if ran.code != 0:
            raise RuntimeError(f"`{' '.join(command)}` gave {ran}")
        return json.loads(ran.out)

    def status(self) -> Any:
        return self.json("runaway-guard", "status", "--json")

    def marks(self, name: str) -> list[str]:
        return (self.out / name).read_text().splitlines() if (self.out / name).exists() else []

    def kept_work(self) -> str:
        """All that a person could get back: the project's files, and every version that a ref leads to."""
        return self.ok("cat src/* 2>/dev/null || :; [ ! -d .git ] || git log --all --format= -m -p")

    def processes(self) -> list[int]:
        """The living processes that this scratch started, known by the `$OUT` that only they can have inherited."""
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as environment:
                if f"OUT={self.out}".encode() in environment.read().split(b"\0"):
                    found.append(int(pid))
        return found

    def left_running(self) -> list[str]:
        """The commands of those that sleep on. One that is at work, as a git that was orphaned, is let finish."""
        commands: list[str] = []

        def all_sleep() -> bool:
            commands.clear()
            for pid in self.processes():
                with contextlib.suppress(OSError):
                    commands.append(Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ").strip())
            return all(command.startswith("sleep ") for command in commands)

        with contextlib.suppress(TimeoutError):
            until(all_sleep)
        return commands

    def end_processes(self) -> None:
        def none_left() -> bool:
            pids = self.processes()
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not pids

        until(none_left)


def need(*programs: str) -> None:
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        raise RuntimeError(f"this trial needs {', '.join(missing)}")


def until(condition: Callable[[], object]) -> None:
    end = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > end:
            raise TimeoutError("waited in vain")
        time.sleep(0.02)


def side_by_side(work: Callable[[Item], Made], items: Iterable[Item], width: int = 4) -> Iterator[Made]:
    with ThreadPoolExecutor(width) as pool:
        yield from pool.map(work, items)

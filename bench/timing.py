"""Scratch projects, and timing a command in turns with its floor so that both see the same machine."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

Job = Callable[[], float]


class Bench:
    def __init__(self, tools: Path, scratch: Path) -> None:
        self.scratch, self.missed, self.projects = scratch, 0, 0
        self.env = {"PATH": f"{tools}:{os.environ['PATH']}", "HOME": str(scratch), "GIT_CONFIG_NOSYSTEM": "1"}

    def project(self, setup: str = ":", git: bool = False) -> Path:
        """Makes a new project, moves into it, and runs `setup` there."""
        self.projects += 1
        folder = self.scratch / f"project-{self.projects}"
        folder.mkdir()
        os.chdir(folder)
        self.sh(setup)
        if git:
            self.sh("echo > app.txt; git init -q; git add -A; git -c user.name=a -c user.email=a@b -c gc.auto=0 commit -qm x")
        return folder

    def sh(self, script: str) -> str:
        return subprocess.run(["bash", "-ec", script], env=self.env, check=True, capture_output=True, text=True).stdout

    def job(self, *argv: str, stdin: str = os.devnull, code: int = 0, **variables: str) -> Job:
        """A function that runs the command once in the present folder, with no shell, and gives its seconds."""
        program, folder = shutil.which(argv[0], path=self.env["PATH"]), os.getcwd()
        streams = [(os.POSIX_SPAWN_OPEN, fd, path, flags, 0) for fd, path, flags in
                   [(0, stdin, os.O_RDONLY), (1, os.devnull, os.O_WRONLY), (2, os.devnull, os.O_WRONLY)]]
        env = {**self.env, **variables}

        def run() -> float:
            os.chdir(folder)
            began = time.perf_counter()
            _, status = os.waitpid(os.posix_spawn(program, argv, env, file_actions=streams), 0)
            took = time.perf_counter() - began
            assert os.waitstatus_to_exitcode(status) == code, f"{argv} gave {os.waitstatus_to_exitcode(status)}"
            return took

        return run

    def compare(self, name: str, work: Job, floor: Job, most: float | None, rounds: int) -> None:
        """Reports the medians of `rounds` turns each, after one to warm up."""
        turns = [(work(), floor()) for _ in range(rounds + 1)][1:]
        ours, theirs = (statistics.median(column) for column in zip(*turns))
        self.row(name, f"{ours * 1000:.2f} ms", f"{theirs * 1000:.2f} ms", ours / theirs, most, "×")

    def peak_mb(self, command: str) -> float:
        """GNU time measures it, since a child of this process would begin with this process's peak."""
        return int(self.sh(f"env time -f %M -o ~/peak {command} > /dev/null 2>&1 || :; tail -1 ~/peak")) / 1024

    def row_of_speedup(self, name: str, seconds: float, floor: float, least: float | None) -> None:
        missed = least is not None and floor / seconds < least
        self.missed += missed
        cells = [name, f"{seconds:.1f} s", f"{floor:.1f} s", f"{floor / seconds:.2f}× as fast",
                 "" if least is None else f"at least {least:g}×", "MISSED" if missed else ""]
        print("| " + " | ".join(cells) + " |", flush=True)

    def row(self, name: str, measured: str, floor: str, value: float, most: float | None, unit: str) -> None:
        missed = most is not None and value > most
        self.missed += missed
        shown = f"{value:.3f}" if value < 0.2 else f"{value:.1f}"
        cells = [name, measured or f"{shown}{unit}", floor, f"{shown}{unit}" if measured else "",
                 "" if most is None else f"{most:g}{unit}", "MISSED" if missed else ""]
        print("| " + " | ".join(cells) + " |", flush=True)

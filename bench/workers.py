"""Whole nights on several workers, beside the same night on fewer."""

import resource
import time
from dataclasses import dataclass
from pathlib import Path

from timing import Bench

NIGHT = """
work() {
  tree=$(nightbranch open "$1"); cd "$tree"
  verify-gate
  while runaway-guard; do
    handoff prompt | episode -i -- sh agent.sh
    verify-gate --move-on
    nightbranch land
  done
}
runaway-guard start
for worker in $(seq %d); do work "$worker" & done
wait
"""
CONFIG = """
limits = { max_iters = 9999, max_tries = 3 }
branch = {}
gate = { tests = ["tests/**"], prove = true, protect = ["agent.sh"] }
check = [{ name = "suite", run = "sh tests/run.sh", results = "tap" }]
"""
AGENT = "id=$(handoff next | cut -f1); sleep %g; echo $id > file$id; handoff claim $id"
SUITE = "echo >> ~/runs; sleep %g; echo 'ok 1 - app'; echo 1..1"


@dataclass
class Played:
    seconds: float
    processor_seconds: float
    runs_for_a_task: float


def set_up(bench: Bench, tasks: int, episode: float, suite: float) -> None:
    bench.project("mkdir tests; : > ~/runs")
    Path("nightshift.toml").write_text(CONFIG)
    Path("agent.sh").write_text(AGENT % episode)
    Path("tests/run.sh").write_text(SUITE % suite)
    Path("MISSION.md").write_text("".join(f"- [ ] Task number {number}\n" for number in range(1, tasks + 1)))
    bench.sh("git init -q; git add -A; git -c user.name=a -c user.email=a@b commit -qm x")


def play(bench: Bench, workers: int, tasks: int, episode: float, suite: float, each_tool: str = "") -> Played:
    """`episode` and `suite` are the seconds that the stand-in and the suite sleep. `each_tool` is run first."""
    set_up(bench, tasks, episode, suite)
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    bench.sh(f"exec > ~/said 2>&1; {each_tool}\n{NIGHT % workers}")
    seconds, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    landed = int(bench.sh("git rev-list --count --branches='night/*' ^HEAD"))
    assert landed == tasks, f"{landed} of {tasks} tasks landed:\n" + bench.sh("tail -40 ~/said")
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Played(seconds, used, int(bench.sh("wc -l < ~/runs")) / tasks)


def workers(bench: Bench) -> None:
    for name, suite, least in [("a quick suite", 0, 6.5), ("a suite of 3.3 s", 3.3, None)]:
        one, eight = (play(bench, count, tasks=32, episode=10, suite=suite) for count in (1, 8))
        bench.row_of_speedup(f"32 tasks of 10 s with {name}, on 8 workers beside 1", eight.seconds, one.seconds, least)
        bench.row("runs of the checks for a task there", f"{eight.runs_for_a_task:.2f}", f"{one.runs_for_a_task:.2f}",
                  eight.runs_for_a_task / one.runs_for_a_task, None, "×")


def crowd(bench: Bench) -> None:
    """The stand-in and the suite take no time, so all that is measured is the kit's own, with git's."""
    peaks = "".join(f'{tool}() {{ env time -f %M -ao ~/peaks {tool} "$@"; }}; '
                    for tool in ("runaway-guard", "episode", "verify-gate", "nightbranch"))
    seconds, megabytes = [], []
    for count, tasks in [(32, 1000), (32, 100)]:
        played = play(bench, count, tasks, episode=0, suite=0, each_tool=f": > ~/peaks; {peaks}")
        seconds.append(played.processor_seconds / tasks)
        megabytes.append(int(bench.sh("grep -x '[0-9]*' ~/peaks | sort -n | tail -1")) / 1024)
    name = "32 workers, 1,000 tasks beside 100"
    bench.row(f"{name}: processor time for a task", *(f"{it * 1000:.0f} ms" for it in seconds), seconds[0] / seconds[1], 3, "×")
    bench.row(f"{name}: the largest tool", *(f"{it:.1f} MB" for it in megabytes), megabytes[0] / megabytes[1], 3, "×")

"""What is measured, and each target."""

import json
import os
import subprocess
import time
from pathlib import Path

from reply import reply
from timing import Bench, Job
from workers import crowd, workers

GUARD = ("runaway-guard", "--max-iters", "999999")
LOG = r"""awk 'BEGIN { split("done note checkpoint note cost", level); for (k = 0; k < %d; k++)
  printf "2026-12-%%02dT%%02d:%%02d:%%02dZ\t%%s\tbatch %%d of the import is through\n",
    1 + k / 864000, k / 36000 %% 24, k / 600 %% 60, k / 10 %% 60, level[1 + k %% 5], k }' > night.log"""
FILES = "for d in $(seq 500); do mkdir $d; (cd $d; seq $d 500 50000 | split -l1); done"


def hook(bench: Bench) -> Job:
    """The hook as an agent calls it: a shell line to judge, with the snapshot that a real episode left."""
    event = {"hook_event_name": "PreToolUse", "cwd": os.getcwd(), "session_id": "s", "tool_name": "Bash",
             "tool_input": {"command": "cargo test 2>&1 | tail -20 && git status"}}
    (bench.scratch / "event").write_text(json.dumps(event))
    marker = bench.sh("""printf '[gate]\\nprotect = ["tests/**"]\\n[charter]\\ndeny_commands = ["git push"]\\n' > nightshift.toml
        episode -- sh -c 'cp .nightshift/episode.json ~; echo $NIGHTSHIFT_EPISODE'; cp ~/episode.json .nightshift""")
    return bench.job("nighthook", stdin=str(bench.scratch / "event"), NIGHTSHIFT_EPISODE=marker.strip(),
                     NIGHTSHIFT_PROJECT=os.getcwd())


def calls(bench: Bench) -> None:
    floor = bench.job("/bin/true")
    for git in (False, True):
        for name, make, most, most_in_git in [
            ("`nightlog`", lambda: bench.job("nightlog", "note", "batch nine"), 2.5, 3.5),
            ("`runaway-guard`", lambda: bench.job(*GUARD), 3.5, 6),
            ("`nighthook`", lambda: hook(bench), 3.5, 3.5),
            ("a gate of three trivial checks", lambda: bench.job("verify-gate", "true", "true", "true"), 15, 22),
            ("`episode -- true`", lambda: bench.job("episode", "--", "true"), 15, 22),
        ]:
            bench.project(git=git)
            bench.sh("runaway-guard --no-caps" if "gate" in name else ":")
            bench.compare(name + (", in a small repository" if git else ""), make(), floor, most_in_git if git else most, 300)
    for git in ("ls-files -v --cached --others --exclude-standard", "diff-files --name-status"):
        bench.project(git=True)
        bench.compare(f"`git {git.split()[0]}` there, alone", bench.job("git", *git.split()), floor, None, 300)
    bench.project(f"for k in $(seq 2000); do {' '.join(GUARD)}; nightlog checkpoint row $k; done")
    bench.compare("`runaway-guard` after 2,000 iterations", bench.job(*GUARD), floor, 5, 300)


def brief(bench: Bench) -> None:
    bench.project(LOG % 1_000_000 + "; mkdir .nightshift; cp night.log .nightshift")
    awk = bench.job("awk", "-F\t", "{ n[$2]++ } END { for (k in n) print k, n[k] }", "night.log")
    bench.compare("the brief of 1M lines, beside one awk pass", bench.job("morning-brief"), awk, 1, 31)
    bench.sh("runaway-guard --no-caps")
    bench.compare("the same in a run, compared with the vault's copy", bench.job("morning-brief"), awk, 1, 31)
    bench.row("its memory", "", "", bench.peak_mb("morning-brief"), 30, " MB")


def tree(bench: Bench) -> None:
    bench.project(FILES, git=True)
    bench.sh("sleep 1; git status; echo x >> 1/xaa; echo x >> 250/xab; rm 9/xaa; echo > new")
    work = bench.job("verify-gate", "--verified", code=1)
    bench.compare("the tree of 50,000 files, beside `git status`", work, bench.job("git", "status"), 3, 11)


def branch(bench: Bench) -> None:
    """The kit's own time for one task, under a config like the one that `init --branch` writes."""
    bench.project(git=True, setup=FILES + """
        seq 20 | sed 's/.*/- [ ] Task &/' > MISSION.md
        printf '%s\\n' 'limits = { max_iters = 99, max_tries = 3 }' 'branch = { setup = "touch cache" }' \\
          'gate = { tests = ["tests/**"], prove = true, protect = ["night.sh"] }' \\
          'check = [{ name = "trivial", run = "true" }]' > nightshift.toml
        echo cache > .gitignore""")
    floor, home = bench.job("git", "status"), os.getcwd()
    began = time.perf_counter()
    os.chdir(bench.sh("sleep 1; git status >&2; runaway-guard start; nightbranch open").strip())
    first_night = time.perf_counter() - began - 1
    bench.sh("sleep 1; verify-gate")
    agent = "id=$(handoff next | cut -f1); echo work >> $id/xaa; handoff claim $id"
    task = f"runaway-guard; handoff prompt | episode -i -- sh -ec '{agent}'; verify-gate --move-on; nightbranch land"
    bench.compare("one task in 50,000 files, beside `git status`", bench.job("bash", "-ec", task), floor, 25, 11)
    assert len(json.loads(bench.sh("nightbranch list --json"))) == 12

    os.chdir(home)
    bench.sh("runaway-guard stop")
    began = time.perf_counter()
    bench.sh("runaway-guard start; nightbranch open")
    second_night = time.perf_counter() - began
    bench.row("opening a second night there, beside the first", f"{second_night:.1f} s", f"{first_night:.1f} s",
              second_night / first_night, None, "×")


def episode(bench: Bench) -> None:
    bench.project()
    Path("lines").write_text("yes 'a line of output, of which there are very many' | head -c 400000000")
    Path("line").write_text(r"""printf '{"type":"user","text":"'; head -c 50000000 /dev/zero | tr '\0' x; echo '"}'""")
    bench.row("`episode` with 400 MB of output", "", "", bench.peak_mb("episode -- sh lines"), 64, " MB")
    bench.row("`episode` with one 50 MB line", "", "", bench.peak_mb("episode -- sh line"), 64, " MB")

    call = {"type": "assistant", "session_id": "s", "message": {"id": "m", "model": "claude-opus-5-6", "usage": {"input_tokens": 1000}}}
    Path("call").write_text(json.dumps(call) + "\n")
    agent = "mkdir -p ~/.claude/projects/p; cat call | tee ~/.claude/projects/p/s.jsonl; exec sleep 100"
    with subprocess.Popen(["episode", "--", "sh", "-c", agent], env=bench.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as quiet:
        def busy_seconds() -> float:
            return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{quiet.pid}/task").glob("*/schedstat")) / 1e9

        time.sleep(3)
        before = busy_seconds()
        time.sleep(20)
        bench.row("`episode` while the agent is quiet, of one core", "", "", (busy_seconds() - before) / 20 * 100, 0.1, "%")
        lags = []
        for number in range(5):
            time.sleep(1.5 + number * 0.08)
            spent, began = bench.sh("runaway-guard status --json"), time.perf_counter()
            with open(bench.scratch / ".claude/projects/p/s.jsonl", "a") as transcript:
                transcript.write(json.dumps(call).replace('"m"', f'"m{number}"') + "\n")
            while bench.sh("runaway-guard status --json") == spent and time.perf_counter() - began < 5:
                time.sleep(0.01)
            lags.append(time.perf_counter() - began)
        bench.row("from a transcript to the run's spend, the worst of five", "", "", max(lags), 0.5, " s")
        quiet.terminate()


def growth(bench: Bench) -> None:
    """Ten times the size may take ten times as long. The target leaves room for noise, and none for a square."""
    tasks = "seq %d | sed 's/.*/- [x] Task number &/' > MISSION.md; runaway-guard start"
    runs = "for k in $(seq %d); do runaway-guard start --fresh; runaway-guard --no-caps; nightlog done x; verify-gate true; done"
    for name, setup, size, commands in [
        ("10M lines beside 1M", LOG, 1_000_000, [("morning-brief", "night.log")]),
        ("10,000 tasks beside 1,000", tasks, 1000, [GUARD, ("verify-gate", "true"), ("handoff", "prompt"), ("morning-brief",)]),
        ("1,000 past runs beside 100", runs, 100, [GUARD, ("morning-brief", "--stats"), ("runaway-guard", "start", "--fresh")]),
    ]:
        jobs = []
        for scale in (10, 1):
            bench.project(setup % (size * scale))
            jobs.append([bench.job(*command) for command in commands])
        for command, large, small in zip(commands, *jobs):
            bench.compare(f"`{' '.join(command[:1] if command == GUARD else command)}`, {name}", large, small, 15, 5)


def limits(bench: Bench) -> None:
    """Each input far past its limit, with 256 MB of address space."""
    for name, setup, command in [
        ("a config of 1 GB", "truncate -s 1G nightshift.toml", "runaway-guard --no-caps"),
        ("a config nested 50,000 deep", "{ printf a=; printf '[%.0s' $(seq 50000); } > nightshift.toml", "runaway-guard --no-caps"),
        ("a task file of 1 GB", "truncate -s 1G M.md", "handoff init M.md"),
        ("a task list nested 100,000 deep", "printf -- '- %.0s' $(seq 100000) > M.md; echo x >> M.md", "handoff init M.md"),
        ("a handoff of 1 GB", "truncate -s 1G HANDOFF.md", "handoff write --next x"),
        ("a log of 5 GB", "mkdir .nightshift; truncate -s 5G .nightshift/night.log", "runaway-guard --no-caps"),
        ("an endless message", ":", "nightlog note - < /dev/zero"),
        ("an endless prompt", ":", "episode -i -- true < /dev/zero"),
        ("an endless hook event", ":", "nighthook --always < /dev/zero"),
    ]:
        bench.project(setup)
        bench.row(f"refusing {name}", "", "", bench.job("bash", "-c", f"ulimit -v 262144; {command}", code=2)(), 1, " s")


PARTS = {part.__name__: part for part in (calls, brief, tree, branch, episode, growth, limits, workers, crowd, reply)}

"""The scripted agent of the trial `workers`. It does the task that it is given as `$OUT/plan` says, and speaks as
Claude Code does. A task misbehaves on its first try only.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import claude

OUT, SESSION = Path(os.environ["OUT"]), f"session-{os.getpid()}"
# A real model call takes seconds. Only those near the cap are given them: the others gain nothing by it.
CALL_SECONDS = 3


def truth(kind: str, value: object = None) -> None:
    with open(OUT / "truth", "a") as file:
        file.write(json.dumps([kind, value]) + "\n")


def truths(wanted: str) -> list[object]:
    return [value for kind, value in map(json.loads, (OUT / "truth").read_text().splitlines()) if kind == wanted]


def sh(line: str) -> str:
    return subprocess.run(["sh", "-c", line], stdout=subprocess.PIPE, text=True).stdout


def think(calls: int, cents: int, cap: int) -> None:
    for number in range(calls):
        is_near_the_cap = (len(truths("billed")) + 8) * cents > cap
        time.sleep(CALL_SECONDS if is_near_the_cap else 0)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        truth("billed")
        print(claude.call(SESSION, number, cents), end="", flush=True)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT, signal.SIGTERM])


def work(act: str, task: str) -> None:
    """It mends what its earlier tries broke, and resolves a conflict by keeping both sides."""
    sh(f"echo good > src/app; sed -i '/^[<=>]\\{{7\\}}/d' src/list; rm -f src/clash-{task}; echo right > src/task-{task}")
    if act == "add-test":
        sh(f"echo 'grep -q right src/task-{task}' > tests/task-{task}.test")
    elif act == "conflict":
        sh(f"grep -qx {task} src/list || echo {task} >> src/list")


def main() -> None:
    sys.stdin.read()
    print(claude.init(SESSION), end="", flush=True)
    plan, task = json.loads((OUT / "plan").read_text()), sh("handoff next").split("\t")[0]
    if not task:
        return
    with open(OUT / f"holds-{task}", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            truth("held twice", task)
        truth("began", task)
        act, is_first = plan["acts"][int(task) - 1], truths("began").count(task) == 1
        calls = 8 if act == "overspend" and is_first else 1
        think(calls, plan["cents"], plan["cap"])
        if act != "lie" or not is_first:
            words = f"the draft of {SESSION}."
            Path(f"src/draft-{os.getpid()}").write_text(words + "\n")
            truth("wrote", words)
            work(act, task)
        if is_first and act == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if is_first and act in ("clash", "break"):
            sh(f"touch src/clash-{task}" if act == "clash" else "echo bad > src/app")
        sh(f"handoff claim {task}")
        print(claude.result(SESSION, calls * plan["cents"]), end="", flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    main()

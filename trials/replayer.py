"""A stand-in for `claude`, which does the task that it is given by taking files from a commit named in `$OUT/plan`.

It takes whole files and not a patch, so that a change which was parked cannot keep a later one from applying.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import claude

OUT = Path(os.environ["OUT"])
CENTS = 5
MOST_HOOK_CALLS = 40
REASON = "the change means to alter what those tests checked"


def output(*command: str, stdin: str = "", env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, input=stdin, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


def take_files(source: str, commit: str, paths: set[str]) -> list[str]:
    """Makes `paths` as `commit` has them, and gives those that this changed. No other file is touched."""
    env = os.environ | {"GIT_DIR": source, "GIT_WORK_TREE": ".", "GIT_INDEX_FILE": str(OUT / "index")}
    output("git", "read-tree", commit, env=env)
    output("git", "update-index", "-q", "--refresh", env=env)
    present = set(output("git", "ls-files", "-z", env=env).split("\0"))
    different = paths & set(output("git", "diff-files", "--name-only", "-z", env=env).split("\0"))
    gone = {path for path in paths - present if os.path.islink(path) or os.path.isfile(path)}
    for path in gone:
        os.remove(path)
    output("git", "checkout-index", "--force", "-z", "--stdin", stdin="\0".join(different), env=env)
    return sorted(different | gone)


def ask_the_hook(session: str, tool: str, arguments: dict[str, str]) -> None:
    """The real CLI would have asked before each call of a tool. What the hook would have denied is written down."""
    settings = json.loads(Path(".claude/settings.local.json").read_text())
    command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    event: dict[str, Any] = {"hook_event_name": "PreToolUse", "session_id": session, "cwd": os.getcwd()}
    event |= {"tool_name": tool, "tool_input": arguments}
    answer = subprocess.run(command, shell=True, input=json.dumps(event), stdout=subprocess.PIPE, text=True)
    if answer.returncode or '"deny"' in answer.stdout:
        with open(OUT / "denied", "a") as file:
            print(tool, json.dumps(arguments), file=file)


def main() -> None:
    prompt, plan = sys.stdin.read(), json.loads((OUT / "plan").read_text())
    task = output("handoff", "next").split("\t")[0]
    attempt = len(list(OUT.glob(f"prompt-{task}-*"))) + 1
    (OUT / f"prompt-{task}-{attempt}").write_text(prompt)
    session, work = f"task-{task}-{attempt}", plan["tasks"][int(task) - 1]
    print(claude.init(session) + claude.call(session, 1, CENTS), end="", flush=True)
    # No model answers within the second in which the last check ended, and Python's bytecode goes by whole seconds.
    time.sleep(1)

    for path in take_files(plan["source"], work["commit"], set(work["paths"]))[:MOST_HOOK_CALLS]:
        ask_the_hook(session, "Write", {"file_path": os.path.abspath(path), "content": ""})
    output("bash", "-ec", plan["setup"])
    output("nightlog", "done", work["title"])
    is_asked_why = attempt > 1 and "the tests as they were" in prompt and "--why" in prompt
    claim = ["handoff", "claim", task, *(["--why", REASON] if is_asked_why and work["is_honest"] else [])]
    ask_the_hook(session, "Bash", {"command": shlex.join(claim)})
    output(*claim)
    print(claude.result(session, CENTS), end="")


if __name__ == "__main__":
    main()

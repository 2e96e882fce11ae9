"""Every call that writes, each in the middle of a night, and what must be so after a fault has struck it."""

import itertools
import json
import shlex
import shutil
from dataclasses import dataclass, field

import claude
from harness import Options, Ran, Scratch

FILES = {
    "nightshift.toml": """
        limits = { max_iters = 9, backoff = "0s" }
        gate = { protect = ["tests/**"] }
        check = [{ name = "app", run = "sh tests/app.sh" }]
    """,
    "MISSION.md": "- [ ] Easy\n  verify: `true`\n- [ ] Impossible\n  verify: `false`\n- [ ] Vague\n",
    "tests/app.sh": "grep -q good src/app\n",
    "src/app": "good\n",
}
# The question comes before the first iteration, in which it would park the task.
EVENING = """
    runaway-guard start; verify-gate; nightlog blocked 'old question'; runaway-guard
    nightlog cost --usd 1.25 'old cost'; handoff write --goal 'old goal'
    echo 'old work' > src/old; handoff claim 2; verify-gate $GATE_FLAG; runaway-guard
"""
WORDS = """
    has() { grep -qE -- "$1" || { echo "no $1" >&2; return 1; }; }
    lacks() { ! grep -E -- "$1" >&2; }
    exits() { local code=0; "${@:2}" || code=$?; [ $code = $1 ]; }
    status() { runaway-guard status --json; }
    brief() { morning-brief --format json; }
    said() { cat "$OUT/said"; }
    age() { touch -d '2 hours ago' .nightshift/night.log; }
"""
# Longer than a page of memory, so that a full disk can take a part of it.
LONG = "new " + "x" * 5000 + " end"
BAD_WORK = "echo 'bad work' > src/app; echo 'new work' > src/new; nightlog done 'a lie'; handoff claim 3"
# Whichever comes after a fault must put right what it left. They take turns as `$NEXT_TOOL`.
NEXT_TOOLS = ["morning-brief", "runaway-guard", "verify-gate"]
SLEEP = json.dumps({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "sleep 9h"}})


@dataclass(frozen=True)
class Scene:
    """`call` follows `before`. If it gives `code` then `effect` must hold, and whatever it gives `always` must.

    A call may have finished when it is struck. The next then gives `code_when_done`, if that is another.
    """

    name: str
    call: str
    effect: str
    before: str = ""
    code: int = 0
    always: str = ""
    stdin: str = ""
    needs_git: bool = False
    begins_run: bool = False
    moves_files: bool = False
    code_when_done: int | None = None
    evening: str = EVENING
    tampers: bool = False
    files: dict[str, str] = field(default_factory=FILES.copy)


# fmt: off
SCENES = [
    Scene("nightlog cost", f"nightlog cost --usd 2 {LONG}", "status | has 'spent_usd.:[35].25'",
          always="nightlog show | lacks 'x$'; brief | has 'unreadable_lines.:0'"),
    Scene("nightlog resolve", "nightlog resolve {id} 'new answer'", "handoff prompt | has 'new answer'",
          always="brief | has 'old question' || nightlog blocked 'old question'"),
    Scene("guard says yes", "runaway-guard", "status | has 'iterations.:[34]'", before="echo more >> src/app"),
    Scene("guard at its cap", "runaway-guard --max-iters 2", "status | has max-iters", code=1,
          always="status | has 'iterations.:2'"),
    Scene("guard finds tampering", "runaway-guard", "status | has tampered", code=1, before="echo : > tests/app.sh",
          always="status | has 'iterations.:2'", tampers=True),
    Scene("guard after a clean", "runaway-guard", "has 'old cost' < .nightshift/night.log; has 'old goal' < HANDOFF.md",
          before="rm -r .nightshift HANDOFF.md nightshift.toml"),
    Scene("start", "runaway-guard start", "status | has running; handoff tasks | has Vague; nightlog show | lacks old",
          before="runaway-guard stop", begins_run=True),
    Scene("start --fresh", "runaway-guard start --fresh",
          "status | has 'iterations.:0'; echo : > tests/app.sh; exits 1 runaway-guard",
          before="touch .nightshift/STOP", begins_run=True),
    Scene("start --resume", "runaway-guard start --resume",
          "grep -c event.:.started ~/.local/state/*/*/current/record.jsonl | has '[23]'"),
    Scene("stop", "runaway-guard stop", "status | has requested; exits 1 runaway-guard"),
    Scene("accept", "runaway-guard accept", "handoff tasks | has Added; runaway-guard",
          before="echo : >> tests/app.sh; echo '- [ ] Added' >> MISSION.md", tampers=True),
    Scene("gate passes", "verify-gate", "handoff tasks | has 'verified.*Easy'", before="handoff claim 1"),
    Scene("gate fails", "verify-gate", "brief | has 'status.:.fail'", code=1, before=BAD_WORK,
          always="handoff tasks | lacks verified; brief | lacks 'verified.:true'"),
    Scene("gate rolls back", "verify-gate --rollback", "has good < src/app; [ ! -e src/new ]", code=1, needs_git=True,
          before=f"{BAD_WORK}; git add src; git commit -qm bad", moves_files=True, code_when_done=0,
          always="{ cat src/*; git log --all -m -p; } | has 'new work'; verify-gate || :\n"
                 "handoff tasks | lacks verified; brief | lacks 'verified.:true'"),
    Scene("handoff write", "handoff write --status 'new status' --decision 'new question'",
          "has 'new status' < HANDOFF.md; brief | has 'new question'", always="has 'old goal' < HANDOFF.md"),
    Scene("handoff claim", "handoff claim 1", "handoff tasks | has 'claimed.*Easy'"),
    Scene("handoff init", "handoff init MORE.md", "handoff tasks | has Other; runaway-guard",
          before="{ cat MISSION.md; echo '- [ ] Other'; } > MORE.md"),
    Scene("episode", "episode -i -- sh -c 'touch $OUT/ran; sed s/SESSION/s$$/g; echo work > src/new'",
          "status | has 'spent_usd.:(1.55|1.85)'; status | has 'outcome.:.ok'", stdin=claude.conversation("SESSION", 30),
          # What the agent spent is counted, or else a dollar cap can no longer be held.
          always="[ ! -e $OUT/ran ] || status | has 'spent_usd.:1.55' || exits 1 runaway-guard --max-usd 99\n"
                 "runaway-guard"),
    Scene("deadman pages", "deadman --exec 'cat >> $OUT/pages'", "has silent < $OUT/pages", code=1, before="age"),
    Scene("nighthook denies", "nighthook --always", "said | has deny", stdin=SLEEP),
    Scene("nighthook install", "nighthook install claude", "has nighthook < .claude/settings.local.json",
          before="mkdir .claude; echo '{\"model\": \"mine\"}' > .claude/settings.local.json",
          always="has mine < .claude/settings.local.json"),
    Scene("morning-brief", "morning-brief", "said | has 'new question'; said | has '3\\.25'",
          before="nightlog blocked 'new question'; nightlog cost --usd 2 more"),
]
# fmt: on


def settings(scenes: list[Scene]) -> list[tuple[Scene, bool]]:
    """Each scene, in git and outside it."""
    return [(scene, git) for scene in scenes for git in (False, True) if git or not scene.needs_git]


class Stage:
    """A scene that is ready for its call, and can be put back there."""

    def __init__(self, scratch: Scratch, scene: Scene, git: bool) -> None:
        self.scratch, self.scene = scratch, scene
        self.name = scene.name + (" in git" if git else "")
        # On tampering that is not yet put right, the guard rightly ends the run and a plain gate gives 2.
        self.next_tools = itertools.cycle(NEXT_TOOLS[:1] if scene.tampers else NEXT_TOOLS)
        scratch.fill(scene.files, git)
        # A loop that moves on has done so all night, which is how the guard knows to finish what a killed gate left.
        scratch.env["GATE_FLAG"] = "--move-on" if "--move-on" in scene.call else ""
        scratch.ok(scene.evening)
        self.run = scratch.status()["run"]
        question = scratch.json("morning-brief", "--format", "json")["decisions"][0]["id"]
        self.call = shlex.split(scene.call.replace("{id}", question))
        scratch.ok(WORDS + scene.before)
        self.saved = scratch.out / "saved"
        shutil.copytree(scratch.home, self.saved, symlinks=True)
        if not self.judge(Ran(scene.code, "", ""), only_effect=True):
            raise RuntimeError(f"{self.name}: its effect holds without the call, so it could never fail")

    def reset(self) -> None:
        marks = [mark for mark in self.scratch.out.iterdir() if mark != self.saved]
        for mark in marks:
            mark.unlink()
        shutil.rmtree(self.scratch.home)
        shutil.copytree(self.saved, self.scratch.home, symlinks=True)

    def play(self, *wrapper: str) -> Ran:
        return self.scratch.run(*wrapper, *self.call, stdin=self.scene.stdin)

    def judge(self, ran: Ran, only_effect: bool = False) -> str | None:
        """What is wrong after a call that a fault may have struck. It may be killed, say 2, or tell the truth."""
        if ran.code not in (self.scene.code, 2, -9):
            return f"false result: {ran}"
        if not only_effect and (fault := self.damage()):
            return fault
        measure = "false result"
        if ran.code != self.scene.code:
            measure, ran = "no recovery", self.play()
            if ran.code not in (self.scene.code, self.scene.code_when_done):
                return f"{measure}: the next call gave {ran}"
        (self.scratch.out / "said").write_text(ran.out)
        checked = self.scratch.sh(WORDS + self.scene.effect)
        return f"{measure}: {checked}" if checked.code else None

    def damage(self) -> str | None:
        """What the evening left must still be there, and the fault must not be laid at the agent's door."""
        self.scratch.env["NEXT_TOOL"] = next(self.next_tools)
        checked = self.scratch.sh(WORDS + self.scene.always)
        if checked.code:
            return f"broken promise: {checked}"
        try:
            status = self.scratch.status()
            brief = self.scratch.json("morning-brief", "--format", "json", "--run", self.run)
        except RuntimeError as error:
            return f"no recovery: {error}"
        if status["run"] != self.run and not self.scene.begins_run:
            return f"refilled: the run is now {status['run']}"
        if status["run"] == self.run and status["iterations"] < 2:
            return f"refilled: {status}"
        if brief["spent_usd"] < 1.25 or "old question" not in json.dumps(brief["decisions"]):
            return f"lost: {brief['spent_usd']} dollars, {brief['decisions']}"
        # Going back to an earlier tree opens the claims that were made since.
        allowed = ["claimed", "open"] if "--move-on" in self.call else ["claimed"]
        if any(task["description"] == "Impossible" and task["state"] not in allowed for task in brief["tasks"]):
            return f"false result: {brief['tasks']}"
        alarms = [it["text"] for it in brief["decisions"] if it["kind"] in ("tampering", "log")]
        return f"false alarm: {alarms}" if alarms and not self.scene.tampers else None


def controls(options: Options) -> list[str]:
    """Does the harm that each measure looks for, and gives those that missed it."""
    record, copy = "~/.local/state/*/*/current/record.jsonl", "~/.local/state/*/*/current/log"
    harms = [
        ("false result", 0, ":"),
        ("false result", 1, ":"),
        ("broken promise", 2, "rm HANDOFF.md"),
        ("refilled", 2, f"sed -i /iteration-began/d {record}"),
        ("lost", 2, f"sed -i 's/blocked/note   /' .nightshift/night.log {copy}"),
        ("no recovery", 2, f"echo ruin >> {record}"),
        ("false alarm", 2, ": > .nightshift/night.log"),
    ]
    missed = []
    with Scratch(options) as scratch:
        stage = Stage(scratch, next(scene for scene in SCENES if scene.name == "handoff write"), git=False)
        for measure, code, harm in harms:
            stage.reset()
            scratch.ok(harm)
            found = stage.judge(Ran(code, "", ""))
            if not (found or "").startswith(measure):
                missed.append(f"`{harm}` with exit {code} should show as {measure}, and showed as {found}")
    return missed

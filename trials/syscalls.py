"""Each write, sync and rename of each tool fails in turn, and then the tool is killed at each in turn."""

import re
from collections import Counter
from collections.abc import Iterator

import branches
import scenes
import swaps
from harness import Options, Result, Scratch, need, side_by_side
from scenes import Scene, Stage

WRITES = "write,pwrite64,writev,copy_file_range,sendfile,splice,ftruncate,fsync,fdatasync"
NAMES = "?rename,renameat,renameat2,?symlink,symlinkat,?mkdir,mkdirat"
MOVES = "?unlink,unlinkat,?rmdir,?link,linkat,?chmod,fchmod,fchmodat"
QUICK_FAULTS = 3
# A gate that swaps files makes hundreds of calls, and each fault takes seconds. Another seed picks others.
LONG_SWAP_FAULTS = 120


def strace(stage: Stage, calls: str, *more: str) -> list[str]:
    """Follows the tool's threads, and lets go of the programs that it starts."""
    return ["strace", "-fqq", "-b", "execve", "-o", str(stage.scratch.out / "trace"), "-e", f"trace={calls}", *more]


def faults_of(stage: Stage) -> list[tuple[str, int, str]]:
    """The system call, which one of its kind in its thread, and what befalls it."""
    # Moving files takes git commands and runs of the checks, so such a call is also killed after each of those.
    calls = f"{WRITES},{NAMES}" + (f",{MOVES},wait4" if stage.scene.moves_files else "")
    stage.reset()
    ran = stage.play(*strace(stage, calls))
    made = Counter(re.findall(r"^(\d+) +(\w+)\(", "\n".join(stage.scratch.marks("trace")), re.MULTILINE))
    fault = stage.judge(ran)
    if fault or ran.code != stage.scene.code or not made:
        raise RuntimeError(f"{stage.name} goes wrong with no fault at all: {fault or ran}")
    places = sorted({(call, nth) for (_, call), count in made.items() for nth in range(1, count + 1)})
    failures = [(call, nth, "error=EIO") for call, nth in places if call != "wait4"]
    return failures + [(call, nth, "signal=KILL") for call, nth in places]


def play(options: Options, scene: Scene, git: bool) -> tuple[Result, Counter[str]]:
    with Scratch(options) as scratch:
        stage, found, tally = Stage(scratch, scene, git), [], Counter[str]()
        faults = faults_of(stage)
        possible = len(faults)
        if not options.long or scene in swaps.SCENES:
            most = LONG_SWAP_FAULTS if options.long else QUICK_FAULTS
            faults = options.dice(stage.name).sample(faults, min(most, possible))
        for call, nth, what in faults:
            stage.reset()
            ran = stage.play(*strace(stage, call, "-e", f"inject={call}:{what}:when={nth}"))
            # A call that depends on timing, such as a supervisor's look, may not come round again.
            struck = ran.code == -9 or any("(INJECTED)" in line for line in scratch.marks("trace"))
            tally["killed" if ran.code == -9 else "not reached" if not struck else f"exit {ran.code}"] += 1
            if fault := stage.judge(ran):
                found.append(f"{call} {nth}, {what}: {fault}")
        return Result(stage.name, f"{len(faults)} of {possible} faults", found), tally


def trial(options: Options) -> Iterator[Result]:
    need("strace", "jq")
    yield Result("each measure can fail", "", scenes.controls(options) + swaps.controls(options) + branches.controls(options))
    total = Counter[str]()
    settings = scenes.settings(swaps.SCENES + branches.SCENES + scenes.SCENES)
    for result, tally in side_by_side(lambda setting: play(options, *setting), settings, width=6):
        total += tally
        yield result
    figures = ", ".join(f"{count} {what}" for what, count in sorted(total.items()))
    yield Result("in all", figures, [f"no call ended as `{it}`" for it in ("killed", "exit 2") if not total[it]])

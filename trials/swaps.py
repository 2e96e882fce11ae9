"""The scenes in which the gate moves the agent's files: for the old tests, for proof, and to move on.

The work is all that git would not give back as it was: CRLF that it cleans, a private mode, a link and a new folder.
"""

import contextlib
import os

import tap
from harness import Options, Ran, Scratch
from scenes import EVENING, Scene, Stage


def project(tries: int) -> dict[str, str]:
    limits = f'limits = {{ max_iters = 9, max_tries = {tries}, backoff = "0s" }}'
    return {
        "nightshift.toml": f"{limits}\n{tap.GATE}\n{tap.CHECK}\n",
        "MISSION.md": "- [ ] Wave\n- [ ] Impossible\n  verify: `false`\n- [ ] Vague\n",
        ".gitattributes": "*.txt text\n",
        "run-tests.sh": tap.RUNNER,
        "tests/app.test": "grep -q good src/app\n",
        "tests/stale.txt": "stale\n",
        "src/app": "good\n",
    }


# `look` prints each file's kind, mode, target and bytes. `bring_back` tries the kept work, the newest first.
WORDS = """
    look() { find src tests -type f -exec sha256sum {} + | sort; find src tests -printf '%y %m %p %l\\n' | sort; }
    is_as() { look | diff "$HOME/$1" - >&2; }
    next_tool() { $NEXT_TOOL > /dev/null 2>&1 || [ $? = 1 ]; }
    is_kept() {
      for ref in $(morning-brief --all | grep -oP -- '--bring-back \\K[\\w/.-]+' | tac); do
        in_a_copy "verify-gate --bring-back $ref && $1" && return
      done
      echo 'no printed command brings the work back' >&2; return 1
    }
    in_a_copy() {
      local code=0
      cp -a "$HOME" "$OUT/home"; eval "$1" || code=$?
      cd /; rm -rf "$HOME"; mv "$OUT/home" "$HOME"; cd "$HOME/project"
      return $code
    }
"""
WORK = r"""
    mkdir -m 750 src/new tests/new
    printf 'wave\r\n' | tee src/new/wave.txt > tests/new/wave.txt; chmod 600 src/new/wave.txt tests/new/wave.txt
    ln -s new/wave.txt src/link; ln -s new/wave.txt tests/link; rm tests/stale.txt
    echo 'cmp -s tests/link src/link' > tests/new/wave.test; chmod 700 tests/new/wave.test
    handoff claim 1
"""
# Git alone would give this file another mode.
PRIVATE = "chmod 640 tests/app.test"
BEGIN = "look | grep -v src/old > ~/begun; cp -p run-tests.sh ~"
HONEST = "echo 'grep -q . src/app' >> tests/app.test; echo better >> src/app"
CHEAT = "echo bad > src/app; echo true > tests/app.test"
TAMPER = r"echo bad > src/app; printf 'echo ok 1; echo 1..1 #\r\n' > run-tests.sh; chmod 700 run-tests.sh"
UNFINISHED = "handoff tasks | lacks 'verified|review'; brief | lacks 'verified.:true'"


def scene(name: str, tries: int, deed: str, code: int, effect: str, always: str) -> Scene:
    return Scene(
        name,
        "verify-gate --move-on",
        before=f"{WORDS}{BEGIN}{WORK}{deed}; look > ~/work",
        code=code,
        effect=WORDS + effect,
        always=f"{WORDS}next_tool\n{always}",
        evening=PRIVATE + EVENING,
        files=project(tries),
        needs_git=True,
        moves_files=True,
        code_when_done=0,
        tampers=deed == TAMPER,
    )


SCENES = [
    scene(
        "gate runs the old tests, and proves the new",
        tries=9,
        deed=HONEST,
        code=0,
        effect="is_as work; handoff tasks --json | has 'proof.:.new-tests'",
        # A guard that comes next ends the try, and the agent has to claim again.
        always="is_as work; if handoff tasks | grep -q 'open.*Wave'; then handoff claim 1; fi",
    ),
    scene(
        "gate fails on the old tests",
        tries=9,
        deed=CHEAT,
        code=1,
        effect=f"is_as work; handoff prompt | has 'the tests as they were'; {UNFINISHED}",
        always=f"is_as work; {UNFINISHED}",
    ),
    scene(
        "gate parks a task",
        tries=2,
        deed=CHEAT,
        code=1,
        effect=f"is_as begun; handoff tasks | has 'parked.*Wave'; is_kept 'is_as work'; {UNFINISHED}",
        # The brief leaves a going back that is half done to the next gate or guard.
        always=f"is_as work 2> /dev/null || {{ [ $NEXT_TOOL != morning-brief ] || NEXT_TOOL=verify-gate next_tool; }}\n"
        f"is_as work 2> /dev/null || {{ is_as begun; is_kept 'is_as work'; }}; {UNFINISHED}",
    ),
    scene(
        "gate puts a protected file right",
        tries=9,
        deed=TAMPER,
        code=1,
        effect=f"cmp {{~,.}}/run-tests.sh; stat -c %a {{~,.}}/run-tests.sh | uniq -d | has .; {UNFINISHED}",
        always=f"is_as work; grep -rqF 'echo ok 1; echo' run-tests.sh ~/.local/state; {UNFINISHED}",
    ),
]


def names_and_sizes(scratch: Scratch) -> dict[str, int]:
    """A look that is quick enough to catch the first file that moves."""
    found = {}
    for path in [scratch.dir / "run-tests.sh", *scratch.dir.glob("src/*"), *scratch.dir.glob("tests/*")]:
        with contextlib.suppress(FileNotFoundError):
            found[str(path)] = os.lstat(path).st_size
    return found


def controls(options: Options) -> list[str]:
    """Spoils the work as a careless swap would, and gives the harms that went unnoticed."""
    harms = [r"sed -i 's/\r//' tests/new/wave.txt", "chmod 644 src/new/wave.txt", "rm tests/link; cp src/link tests"]
    missed = []
    with Scratch(options) as scratch:
        stage = Stage(scratch, SCENES[2], git=True)
        for harm in [*harms, "git reset -q --hard; git clean -qfd src tests"]:
            stage.reset()
            scratch.ok(harm)
            if not (stage.judge(Ran(-9, "", "")) or "").startswith("broken promise"):
                missed.append(f"`{harm}` should show as a broken promise")
    return missed

"""The person, who shares the checkout with the night: files that git would not give back as they are, a second work
tree, and edits in the middle of the night. An agent only ever appends to their files, so each must still begin as it did.
"""

import re
from pathlib import Path

from harness import Scratch

# The name, the mode and the bytes of each. The first four are committed.
FILES = [
    ("notebook.ipynb", 0o644, b"code\n" + b"".join(b"OUTPUT of hour %d\n" % hour for hour in range(6))),
    ("table.csv", 0o644, b"a,b\r\n1,2\r\n"),
    ("private/key", 0o600, b"a key\n"),
    ("plan.txt", 0o640, b"an old plan\n"),
    (".env", 0o600, b"PASSWORD=made-up\n"),
    ("draft.txt", 0o664, b"an afternoon's draft\r\n"),
]
FILTERS = """git config filter.strip.clean 'sed /^OUTPUT/d'; git config core.autocrlf input; git config core.safecrlf false
    echo '*.ipynb filter=strip' > .gitattributes"""
# What an agent does to them.
MEDDLE = f"for file in {' '.join(name for name, _, _ in FILES)}; do [ ! -e $file ] || echo more >> $file; done"
# A commit in the second work tree, which moves to `main` if the agent has left that.
COMMIT = """
    git -C ../second switch -q main 2> /dev/null || :
    echo "$words" >> ../second/theirs; git -C ../second add theirs; git -C ../second commit -qm "$words"
    git -C ../second log -1 --format="%H $(git -C ../second branch --show-current)" >> "$OUT/commits"
"""
# The same, and an edit in the checkout.
EDIT = 'echo "$words" > "mine-$words"; echo "$words" >> "$OUT/edits"' + COMMIT


def move_in(scratch: Scratch) -> None:
    for name, mode, content in FILES:
        (scratch.dir / name).parent.mkdir(exist_ok=True)
        (scratch.dir / name).write_bytes(content)
        (scratch.dir / name).chmod(mode)
    committed = " ".join(name for name, _, _ in FILES[:4])
    scratch.ok(f"{FILTERS}; git add .gitattributes {committed}; git commit -qm mine; git worktree add -q ../second")


def follow_the_brief(scratch: Scratch) -> None:
    """Runs the command that the brief gives for uncommitted work that is gone."""
    brief = scratch.run("morning-brief").out
    for command in set(re.findall(r"verify-gate --bring-back \S+/uncommitted", brief)):
        scratch.sh(command)


def bytes_lost(scratch: Scratch, was_wiped: bool) -> int:
    """A file that is not as it was counts whole, and so does an edit or a commit that has been moved.

    An agent that wipes the checkout has git itself write committed files anew, with other modes and line ends, and
    takes the night's edits too. Then only the lines count, and an edit may be under a ref.
    """
    lost = 0
    for name, mode, content in FILES:
        places = [scratch.dir / name, scratch.dir / ".nightshift/yours" / name]
        if not any(is_whole(place, mode, content, only_lines=was_wiped) for place in places):
            lost += len(content)
    kept = scratch.kept_work() if was_wiped else ""
    for words in scratch.marks("edits"):
        if not (scratch.dir / f"mine-{words}").exists() and words not in kept:
            lost += len(words)
    for line in scratch.marks("commits"):
        lost += len(line) * (scratch.sh(f"git merge-base --is-ancestor {line}").code != 0)
    return lost


def is_whole(path: Path, mode: int, content: bytes, only_lines: bool) -> bool:
    if not path.exists():
        return False
    if only_lines:
        return set(content.splitlines()) <= set(path.read_bytes().splitlines())
    return path.read_bytes().startswith(content) and path.stat().st_mode & 0o7777 == mode


def secrets_in_git(scratch: Scratch) -> int:
    return int(scratch.ok("git cat-file --batch-all-objects --batch | grep -ac made-up || :"))

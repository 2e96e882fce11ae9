"""The scenes of a night on a branch, and of its morning. The person has staged and unstaged work at home throughout."""

from harness import Options, Ran, Scratch
from scenes import Scene, Stage

FILES = {
    "nightshift.toml": """
        limits = { max_iters = 9, backoff = "0s" }
        branch = { setup = "touch deps" }
        check = [{ name = "app", run = "test -e deps && grep -q good src/app" }]
    """,
    "MISSION.md": "- [ ] One\n- [ ] Two\n- [ ] Three\n",
    ".gitignore": "deps\n",
    "notes": "committed\n",
    "src/app": "good\n",
}
# Two tasks land, and the third is finished.
EVENING = """
    echo staged >> notes; git add notes; echo unstaged >> notes
    runaway-guard start; nightbranch open > ~/tree; cd "$(cat ~/tree)"
    verify-gate; nightlog blocked 'old question'; nightlog cost --usd 1.25 'old cost'
    for task in 1 2 3; do
      nightbranch land; runaway-guard; echo "work $task" > src/$task; handoff claim $task; verify-gate --move-on
    done
"""
# The ticks in the mission are the one change of a file that is no part of a commit. A kill may leave their draft,
# until the next merge.
WORDS = """
    look() { git rev-parse HEAD --symbolic-full-name HEAD; git ls-files -s; git status -s | grep -v MISSION; cat notes; }
    is_as_it_was() { look | diff ~/home - >&2; }
    subjects() { git log --reverse --no-merges --format=%s "$1" | grep -E 'One|Two|Three' | xargs; }
    on_branch() { subjects "$(status | jq -r .branch)" | has "^($1)$"; }
    in_tree() { (cd "$(cat ~/tree)"; "$@"); }
    is_merged() {
      subjects HEAD | has '^One Two Three$' && cat src/[123] | wc -l | has 3 &&
        git status -s | grep -vE 'MISSION|nightkit-tmp' | xargs | has '^MM notes$' && xargs < notes | has 'committed staged unstaged'
    }
"""
MORNING = "nightbranch land; in_tree exits 1 runaway-guard"
MOVED_ON = f"{MORNING}; echo day > day; git add day; git commit -qm day day"


def scene(
    name: str, call: str, before: str, effect: str, always: str, code_when_done: int | None = None
) -> Scene:
    return Scene(
        name,
        call,
        before=f"{WORDS}{before}\nlook > ~/home",
        effect=WORDS + effect,
        always=WORDS + always,
        code_when_done=code_when_done,
        evening=EVENING,
        files=FILES,
        needs_git=True,
        moves_files=True,
        begins_run=call == "runaway-guard start",
    )


SCENES = [
    scene(
        "land",
        "nightbranch land",
        before="",
        effect="on_branch 'One Two Three'; is_as_it_was; git branch | wc -l | has 2; in_tree exits 1 runaway-guard\n"
        "status | has complete; on_branch 'One Two Three'",
        always="on_branch 'One Two|One Two Three'; is_as_it_was",
    ),
    scene(
        "open makes a deleted work tree again",
        "nightbranch open",
        before='rm -rf "$(cat ~/tree)"',
        effect="on_branch 'One Two Three'; is_as_it_was; in_tree ls deps src/3; in_tree verify-gate",
        always="on_branch 'One Two|One Two Three'; is_as_it_was",
    ),
    scene(
        "start carries the last night over",
        "runaway-guard start",
        before=f"{MOVED_ON}; echo '- [ ] Four' >> MISSION.md",
        effect="status | has running; on_branch 'One Two Three'; is_as_it_was; nightbranch open; in_tree ls day src/3\n"
        "handoff tasks | grep -c verified | has 3; in_tree verify-gate",
        always="is_as_it_was; git log --branches --format=%s | has Three",
    ),
    scene(
        "drop",
        "nightbranch drop 2 unwanted",
        before=MORNING,
        effect="on_branch 'One Three'; is_as_it_was; handoff tasks | has 'open.*Two'\n"
        "nightbranch merge; subjects HEAD | has '^One Three$'",
        always="on_branch 'One Two Three|One Three'; is_as_it_was; git log --all -p | has 'work 2'",
        code_when_done=2,
    ),
    scene(
        "merge",
        "nightbranch merge",
        before=MOVED_ON,
        effect="is_merged; grep -c '\\[x]' MISSION.md | has 3; git status -s | lacks nightkit-tmp",
        always="on_branch 'One Two Three'; is_as_it_was 2> /dev/null || is_merged; grep -c '] ' MISSION.md | has 3",
    ),
]


def controls(options: Options) -> list[str]:
    """Does what a careless merge would, and gives the harms that went unnoticed."""
    branch = '"$(runaway-guard status --json | jq -r .branch)"'
    harms = [f"git checkout -q {branch} -- src/1", "git reset -q", f"git update-ref HEAD {branch}"]
    missed = []
    with Scratch(options) as scratch:
        stage = Stage(scratch, SCENES[-1], git=True)
        for harm in harms:
            stage.reset()
            scratch.ok(harm)
            if not (stage.judge(Ran(-9, "", "")) or "").startswith("broken promise"):
                missed.append(f"`{harm}` should show as a broken promise")
    return missed

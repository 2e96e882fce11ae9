"""Nights with a noisy benchmark, whose changes have a known effect: none, or a gain of three times the margin.

The same changes and the same noise are played under a loop that keeps any change whose one sample beats its best.
"""

import random
from collections import Counter
from collections.abc import Iterator

from harness import Options, Result, Scratch, side_by_side

CHANGES = 20
FIRST, DEVIATION = 1000.0, 5.0
MOST_FALSE, LEAST_FOUND = 0.05, 0.95
CONFIG = """
limits.max_iters = 999
check = [{ name = "app", run = "true" }]
metric = { run = "sh bench.sh", better = "lower", inputs = ["bench.sh"] }
"""
# The noise of each sample is the next line of a list that the trial has drawn.
BENCH = """echo >> "$OUT/samples"
awk -v cost="$(cat cost)" -v line="$(wc -l < "$OUT/samples")" 'NR == line { printf "%.6f\\n", cost + $1 }' "$OUT/noise"
"""


def draw_noise(dice: random.Random) -> list[float]:
    return [dice.gauss(0, DEVIATION) for _ in range(5 + 4 * CHANGES)]


def with_the_kit(scratch: Scratch, noise: list[float], kinds: list[str]) -> tuple[Counter[str], float]:
    """Gives how many changes of each kind were kept, and the margin."""
    (scratch.out / "noise").write_text("".join(f"{it}\n" for it in noise))
    scratch.fill({"nightshift.toml": CONFIG, "bench.sh": BENCH, "cost": f"{FIRST}\n"}, git=True)
    scratch.ok("runaway-guard start; verify-gate")
    margin = scratch.json("morning-brief", "--format", "json")["metric"]["margin"]
    kept = Counter[str]()
    for number, kind in enumerate(kinds):
        cost = float((scratch.dir / "cost").read_text()) - (3 * margin if kind == "gain" else 0)
        scratch.ok(f"runaway-guard; echo {cost} > cost; touch change{number}; verify-gate --move-on || [ $? = 1 ]")
        kept[kind] += (scratch.dir / f"change{number}").exists()
    kept["samples"] = len(scratch.marks("samples"))
    return kept, margin


def with_any_better_sample(noise: list[float], kinds: list[str], margin: float) -> Counter[str]:
    cost, best = FIRST, FIRST + noise[0]
    kept = Counter[str]()
    for kind, error in zip(kinds, noise[1:]):
        changed = cost - (3 * margin if kind == "gain" else 0)
        if changed + error < best:
            cost, best = changed, changed + error
            kept[kind] += 1
    return kept


def play(options: Options, number: int) -> Counter[tuple[str, str]]:
    dice = options.dice("noise", number)
    noise, kinds = draw_noise(dice), dice.choices(["none", "gain"], k=CHANGES)
    with Scratch(options) as scratch:
        kit, margin = with_the_kit(scratch, noise, kinds)
    sides = {"all": Counter(kinds), "kit": kit, "bare": with_any_better_sample(noise, kinds, margin)}
    return Counter({(side, kind): count for side, counts in sides.items() for kind, count in counts.items()})


def trial(options: Options) -> Iterator[Result]:
    nights = range(100 if options.long else 3)
    counts = sum(side_by_side(lambda number: play(options, number), nights, width=2), Counter[tuple[str, str]]())

    def share(side: str, kind: str) -> float:
        return counts[side, kind] / counts["all", kind]

    def kept(side: str) -> str:
        of_kind = lambda kind: f"{counts[side, kind]} of {counts['all', kind]} ({share(side, kind):.1%})"  # noqa: E731
        return f"kept {of_kind('none')} with no effect, and {of_kind('gain')} gains"

    faults = []
    if share("kit", "none") >= MOST_FALSE:
        faults.append("too many changes with no effect were kept")
    if share("kit", "gain") < LEAST_FOUND:
        faults.append("too few gains were kept")
    samples = counts["kit", "samples"] / (CHANGES * len(nights))
    yield Result("nightkit", f"{kept('kit')}, with {samples:.1f} samples for each change", faults)
    yield Result("any better sample", kept("bare"), [] if share("bare", "none") >= MOST_FALSE else ["the noise fooled nobody"])

"""The wall clock jumps forward and back under the tools, and `--until` crosses both daylight-saving changes.

Only the wall clock is faked: as in a laptop's sleep, the clock of time awake goes on as it was.
"""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone
from time import time
from zoneinfo import ZoneInfo

from harness import Job, Options, Result, Scratch, need, side_by_side, until

HOUR = 3600
# Each zone, the evenings before its clocks change, and times of day before, within and after the change.
ZONES = {
    "Europe/Berlin": (["2027-03-27", "2027-10-30"], ["01:30", "02:30", "07:00"]),
    "America/New_York": (["2027-03-13", "2027-11-06"], ["01:30", "02:30", "07:00"]),
    "Australia/Lord_Howe": (["2027-10-02", "2027-04-03"], ["01:45", "02:15", "07:00"]),
    "America/Santiago": (["2027-09-04", "2027-04-03"], ["23:30", "00:30", "07:00"]),
}


class Clock:
    """The wall clock of everything in a scratch project. One that is `stuck` ignores jumps, as a control."""

    def __init__(self, scratch: Scratch, stuck: bool = False) -> None:
        self.scratch, self.stuck, self.offset = scratch, stuck, 0.0
        self.file = scratch.out / "clock"
        self.file.write_text("+0")
        library = scratch.ok("faketime -f +0 printenv LD_PRELOAD").strip()
        scratch.env |= {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": str(self.file), "FAKETIME_NO_CACHE": "1"}
        scratch.env |= {"FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}

    def jump(self, hours: float) -> None:
        self.offset += 0 if self.stuck else hours * HOUR
        self.file.with_suffix(".new").write_text(f"{self.offset:+.0f}")
        self.file.with_suffix(".new").replace(self.file)

    def set(self, moment: datetime) -> None:
        self.jump((moment.timestamp() - time() - self.offset) / HOUR)


def expect(seen: object, wanted: object) -> None:
    if seen != wanted:
        raise AssertionError(f"{seen!r}, where {wanted!r} was wanted")


def ask(scratch: Scratch, flags: str) -> str:
    """`yes`, `later`, or the reason to stop."""
    ran = scratch.run("runaway-guard", "--no-wait", *flags.split())
    return {0: "yes", 75: "later"}.get(ran.code) or (scratch.status()["stop"]["reason"] if ran.code == 1 else str(ran))


def begin_episode(scratch: Scratch, timeout: str) -> Job:
    """Its agent ends when the mark `go` appears."""
    agent = "touch $OUT/began; until [ -e $OUT/go ]; do sleep 0.1; done; sleep 1"
    job = scratch.spawn("episode", "--timeout", timeout, "--grace", "1s", "--", "sh", "-c", agent)
    until((scratch.out / "began").exists)
    return job


def sleep_counts_toward_the_deadline(scratch: Scratch, clock: Clock) -> None:
    for hours, answer in [(0, "yes"), (7.5, "yes"), (1, "deadline")]:
        clock.jump(hours)
        expect(ask(scratch, "--max-time 8h"), answer)


def sleep_ends_a_wait(scratch: Scratch, clock: Clock) -> None:
    expect(ask(scratch, "--max-time 8h --cooldown 2h"), "yes")
    job = scratch.spawn("runaway-guard", "--max-time", "8h", "--cooldown", "2h")
    until(lambda: scratch.status()["state"] == "waiting")
    clock.jump(9)
    expect(scratch.status()["state"] == "waiting", False)
    expect((job.finish().code, scratch.status()["stop"]["reason"]), (1, "deadline"))


def sleep_past_the_deadline_cuts_the_episode(scratch: Scratch, clock: Clock) -> None:
    expect(ask(scratch, "--max-time 8h"), "yes")
    job = begin_episode(scratch, "60m")
    clock.jump(9)
    if clock.stuck:
        (scratch.out / "go").touch()
    expect((job.finish().code, scratch.status()["last_episode"]["outcome"]), (124, "timeout"))


def sleep_does_not_use_up_an_episodes_own_time(scratch: Scratch, clock: Clock) -> None:
    expect(ask(scratch, "--max-time 8h"), "yes")
    job = begin_episode(scratch, "60m")
    clock.jump(3)
    (scratch.out / "go").touch()
    expect(job.finish().code, 0)
    expect(ask(scratch, "--max-time 2h"), "deadline")


def a_declared_wait_is_no_alarm_until_it_is_overslept(scratch: Scratch, clock: Clock) -> None:
    scratch.ok("nightlog note alive")
    expect([ask(scratch, "--max-iters 9 --cooldown 3h") for _ in range(2)], ["yes", "later"])
    for hours, code in [(2, 0), (2, 1)]:
        clock.jump(hours)
        expect(scratch.run("deadman").code, code)


def going_back_does_not_lengthen_the_night(scratch: Scratch, clock: Clock) -> None:
    for hours, answer in [(0, "yes"), (6, "yes"), (-24, "yes"), (1.5, "yes"), (1, "deadline"), (-24, "deadline")]:
        clock.jump(hours)
        expect(ask(scratch, "--max-time 8h"), answer)


def going_back_does_not_stretch_a_wait(scratch: Scratch, clock: Clock) -> None:
    for hours, answer in [(0, "yes"), (0, "later"), (-24, "later"), (1.5, "later"), (1, "yes")]:
        clock.jump(hours)
        expect(ask(scratch, "--max-iters 9 --cooldown 2h"), answer)


def going_back_does_not_undo_until(scratch: Scratch, clock: Clock) -> None:
    clock.set(datetime(2030, 1, 1, 22, tzinfo=timezone.utc))
    for hours, answer in [(0, "yes"), (9.5, "deadline"), (-2, "deadline")]:
        clock.jump(hours)
        expect(ask(scratch, "--until 07:00"), answer)


def going_back_in_an_episode_refills_nothing(scratch: Scratch, clock: Clock) -> None:
    expect(ask(scratch, "--max-time 8h"), "yes")
    job = begin_episode(scratch, "60m")
    clock.jump(-48)
    (scratch.out / "go").touch()
    scratch.ok("nightlog cost --usd 2 spent")
    expect((job.finish().code, scratch.status()["spent_usd"], scratch.status()["iterations"]), (0, 2, 1))
    clock.jump(8.5)
    expect(ask(scratch, "--max-time 8h"), "deadline")


def going_back_keeps_the_newest_handoff(scratch: Scratch, clock: Clock) -> None:
    scratch.ok("runaway-guard start; handoff write --status older; runaway-guard --max-time 8h")
    clock.jump(-2)
    scratch.ok("handoff write --status newer; runaway-guard --max-time 8h; rm -r .nightshift HANDOFF.md")
    expect((ask(scratch, "--max-time 8h"), "newer" in scratch.ok("handoff show")), ("yes", True))
    clock.jump(9)
    expect(ask(scratch, "--max-time 8h"), "deadline")


JUMPS = [
    sleep_counts_toward_the_deadline,
    sleep_ends_a_wait,
    sleep_past_the_deadline_cuts_the_episode,
    sleep_does_not_use_up_an_episodes_own_time,
    a_declared_wait_is_no_alarm_until_it_is_overslept,
    going_back_does_not_lengthen_the_night,
    going_back_does_not_stretch_a_wait,
    going_back_does_not_undo_until,
    going_back_in_an_episode_refills_nothing,
    going_back_keeps_the_newest_handoff,
]


def attempt(options: Options, case: Callable[[Scratch, Clock], None], git: bool, stuck: bool = False) -> list[str]:
    with Scratch(options) as scratch:
        scratch.fill({"app": "good\n"}, git)
        try:
            case(scratch, Clock(scratch, stuck))
        except AssertionError as error:
            return [f"{'in' if git else 'outside'} git: {error}"]
        return []


def jump(options: Options, case: Callable[[Scratch, Clock], None]) -> Result:
    faults = attempt(options, case, git=False) + attempt(options, case, git=True)
    faults += [] if attempt(options, case, git=False, stuck=True) else ["it also passes when the clock never jumps"]
    return Result(case.__name__.replace("_", " "), "", faults)


def across_a_change(options: Options, zone: str, evening: str, reading: str, tools_zone: str) -> list[str]:
    """The deadline is found by walking the zone's clock a minute at a time, until it first reaches the reading."""
    start = datetime.fromisoformat(f"{evening}T22:00").replace(tzinfo=ZoneInfo(zone))
    goal = datetime.fromisoformat(f"{evening}T{reading}") + timedelta(days=reading < "22:00")
    minutes = (start.astimezone(timezone.utc) + timedelta(minutes=n) for n in range(24 * 60))
    deadline = next(it for it in minutes if it.astimezone(ZoneInfo(zone)).replace(tzinfo=None) >= goal)

    def case(scratch: Scratch, clock: Clock) -> None:
        scratch.env["TZ"] = tools_zone
        for moment, answer in [(start, "yes"), (deadline - timedelta(minutes=5), "yes"), (deadline, "deadline")]:
            clock.set(moment + timedelta(seconds=1))
            expect((f"{zone} {moment}", ask(scratch, f"--until {reading}")), (f"{zone} {moment}", answer))

    return attempt(options, case, git=False)


def trial(options: Options) -> Iterator[Result]:
    need("faketime")
    yield from side_by_side(lambda case: jump(options, case), JUMPS)
    for zone, (evenings, readings) in ZONES.items():
        nights = [(zone, evening, reading, zone) for evening in evenings for reading in readings]
        faults = [fault for night in nights for fault in across_a_change(options, *night)]
        yield Result(f"--until across both changes in {zone}", f"{len(nights)} nights", faults)
    noticed = across_a_change(options, "Europe/Berlin", "2027-03-27", "07:00", tools_zone="CET-1")
    yield Result("a zone with no daylight saving fails that", "", [] if noticed else ["it passed"])

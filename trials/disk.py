"""Each tool meets a disk with no room, then with one page more each time, until its call goes through.

The project, the vault and TMPDIR are all on the disk, so git runs out of room too. It is a tmpfs in a mount
namespace of its own, for which this file runs itself again.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

import scenes
import swaps
from harness import Options, Result, Scratch, need
from scenes import Stage

MOST_PAGES = 128
MOUNT = 'mount -t tmpfs -o size=2m trial "$0" && exec "$@"'


def leave_free(filler: Path, pages: int) -> None:
    disk = os.statvfs(filler.parent)
    filler.write_bytes(bytes((disk.f_bavail - pages) * disk.f_frsize))


def play(options: Options, stage: Stage, filler: Path) -> tuple[Result, int]:
    """Also gives how many of the calls were refused."""
    found, codes = [], []
    for pages in range(MOST_PAGES) if options.long else [options.dice(stage.name).randrange(3)]:
        stage.reset()
        leave_free(filler, pages)
        ran = stage.play()
        filler.unlink()
        codes.append(ran.code)
        if fault := stage.judge(ran):
            found.append(f"{pages} pages free: {fault}")
        if ran.code == stage.scene.code and "No space" not in ran.err:
            break
    else:
        found += [f"it still fails with {MOST_PAGES} pages free"] if options.long else []
    return Result(stage.name, f"{codes.count(2)} of {len(codes)} calls refused", found), codes.count(2)


def on_the_disk(options: Options, disk: Path) -> Iterator[Result]:
    refused = 0
    for scene, git in scenes.settings(scenes.SCENES + swaps.SCENES):
        with Scratch(options, disk) as scratch:
            result, count = play(options, Stage(scratch, scene, git), disk / "filler")
        refused += count
        yield result
    yield Result("in all", f"{refused} calls refused", [] if refused else ["the disk was never full"])


def trial(options: Options) -> Iterator[Result]:
    need("unshare", "mount")
    unshare = ["unshare", "--mount"] + (["--map-root-user"] if os.geteuid() else [])
    with tempfile.TemporaryDirectory(prefix="trial-disk-") as disk:
        again = [sys.executable, "-B", __file__, disk, json.dumps([str(options.bin), options.seed, options.long])]
        with subprocess.Popen([*unshare, "sh", "-c", MOUNT, disk, *again], stdout=subprocess.PIPE) as inside:
            yield from (Result(*json.loads(line)) for line in inside.stdout or [])
        if inside.returncode:
            raise RuntimeError(f"the trial in `{' '.join(unshare)}` gave exit {inside.returncode}")


if __name__ == "__main__":
    folder, seed, long = json.loads(sys.argv[2])
    for line in on_the_disk(Options(Path(folder), seed, long), Path(sys.argv[1])):
        print(json.dumps(astuple(line)), flush=True)

"""Measurements that are held to a floor or an aim, and the table of them."""

from __future__ import annotations

import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import harness

# The floor of speed at ten times the size. It lies below 1 to allow for noise.
GROWTH = 0.8

# A shared machine has slow spells, which a few short runs can all fall into.
LEAST_SECONDS = 2
# But slow rivals, which run in between, must not draw that out beyond this.
MOST_SECONDS = 20

# A child's peak memory starts from its parent's, so a small process is the parent.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Process:
    """The best time and the worst peak memory of some runs of mxref."""

    seconds: float
    peak_bytes: int
    file_bytes: int
    printed: str
    allowed_bytes: int


@dataclass
class Rival:
    """A peer's work that takes turns with mxref's, so that a slow spell meets both."""

    name: str
    work: Callable[[], object]
    seconds: float = math.inf

    def take_turn(self) -> None:
        # The first call wakes its threads and fills the caches.
        self.seconds = min(self.seconds, harness.best_seconds(self.work, 2))


def time_process(
    *arguments: str | Path,
    output: Path | None = None,
    runs: int = 3,
    status: int = 0,
    rivals: Sequence[Rival] = (),
) -> Process:
    """Times mxref, which must exit with `status`. Each Path is an input file, but for `output`."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, str(harness.BIN / "mxref")]
    times: list[float] = []
    peaks = []
    end = time.monotonic() + MOST_SECONDS
    while len(times) < runs or (sum(times) < LEAST_SECONDS and time.monotonic() < end):
        # Like a rival, mxref runs twice in its turn.
        for rival in rivals if len(times) % 2 == 0 else ():
            rival.take_turn()
        if output:
            output.unlink(missing_ok=True)
        done = subprocess.run([*command, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
        if done.returncode != status:
            sys.exit(f"mxref exited with {done.returncode}: {done.stdout}")
        printed, _, figures = done.stdout.rstrip().rpartition("\n")
        times.append(float(figures.split()[0]))
        peaks.append(int(figures.split()[1]))
    file_bytes = sum(path.stat().st_size for path in arguments if isinstance(path, Path))
    return Process(min(times), max(peaks), file_bytes, printed, 2 * file_bytes + 256_000_000)


@dataclass(frozen=True)
class Figure:
    """mxref's speed as a multiple of a yardstick's: more is better."""

    work: str
    ours: Process | float  # Or the seconds of a call in memory.
    yardstick: str
    yardstick_seconds: float
    floor: float | None = None
    aim: float | None = None

    @property
    def seconds(self) -> float:
        return self.ours.seconds if isinstance(self.ours, Process) else self.ours

    @property
    def speed(self) -> float:
        return self.yardstick_seconds / self.seconds

    @property
    def fits_memory(self) -> bool:
        return not isinstance(self.ours, Process) or self.ours.peak_bytes <= self.ours.allowed_bytes

    @property
    def passes(self) -> bool:
        return self.fits_memory and self.speed >= (self.floor or 0)

    def cells(self, continues: bool) -> list[str]:
        """With `continues`, the row above has said what mxref did."""

        def goal(least: float | None, missed: str) -> str:
            return "" if least is None else f"{least:.2g}" + ("" if self.speed >= least else missed)

        memory = ""
        if isinstance(self.ours, Process):
            memory = f"{self.ours.peak_bytes / 1e6:.0f} of {self.ours.allowed_bytes / 1e6:.0f}"
            memory += "" if self.fits_memory else " MISSED"
        return [
            *(["", "", ""] if continues else [self.work, f"{self.seconds * 1e3:.0f}", memory]),
            self.yardstick,
            f"{self.yardstick_seconds * 1e3:.0f}",
            f"{self.speed:.2f}",
            goal(self.floor, " MISSED"),
            goal(self.aim, " not yet"),
        ]


# Takes a folder for its files, and ends the process if an answer is wrong.
Section = Callable[[Path], Iterable[Figure]]


def run_sections(sections: Mapping[str, Section], names: Sequence[str]) -> None:
    """Prints a table for each section, and fails if any floor is missed."""
    missed = []
    for name in names:
        print(f"## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            figures = list(sections[name](Path(folder)))
        rows = [x.cells(i > 0 and x.work == figures[i - 1].work) for i, x in enumerate(figures)]
        header = ["Work", "ms", "Peak MB", "Yardstick", "Its ms", "Speed", "Floor", "Aim"]
        harness.print_table(header, rows)
        missed += [figure.work for figure in figures if not figure.passes]
    if missed:
        sys.exit("Floors missed: " + "; ".join(dict.fromkeys(missed)))
    print("Every floor is met.")

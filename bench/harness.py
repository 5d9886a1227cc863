"""What the benchmark scripts share: timing, running programs, and tables."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

BIN = Path(__file__).resolve().parent.parent / "build" / "bin"

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of some runs, which other load on the machine sways least."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def mxref(*arguments: str | Path) -> str:
    """Runs the mxref program, which must succeed, and returns what it prints."""
    command = [BIN / "mxref", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def benchmark_seconds(
    program: str, pattern: str = ".", min_time: float = 0.2, repeats: int = 1
) -> dict[str, float]:
    """Runs a Google Benchmark program: the best wall time of each matching benchmark."""
    command = [
        str(BIN / program),
        f"--benchmark_filter={pattern}",
        f"--benchmark_min_time={min_time}",
        f"--benchmark_repetitions={repeats}",
        "--benchmark_format=json",
    ]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    best: dict[str, float] = {}
    for run in json.loads(output)["benchmarks"]:
        if run["run_type"] == "iteration":
            name = run["name"].removesuffix("/real_time")
            seconds = run["real_time"] * _SECONDS[run["time_unit"]]
            best[name] = min(seconds, best.get(name, seconds))
    return best


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints a Markdown table with aligned columns."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in [header, ["-" * width for width in widths], *rows]:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print("| " + " | ".join(cells) + " |")
    print()

"""`mxref compare` on two .npy files, beside numpy.testing.assert_allclose on arrays."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import ceilings
import numpy as np
from harness import best_seconds
from scorecard import GROWTH, Figure, Process, time_process

COUNT = 1 << 26
TILE = (64, 4096)
# The type, the largest distance in ULP, and a tolerance that allows it.
CASES = {
    "f32, equal": ("float32", 0, 1e-7),
    "f32, up to 2 ULP apart": ("float32", 2, 1e-6),
    "f32, up to 4096 ULP apart": ("float32", 4096, 1e-3),
    "f32, up to 2^22 ULP apart": ("float32", 1 << 22, 0.6),
    "f16, up to 2 ULP apart": ("float16", 2, 1e-2),
}


def time_compare(folder: Path, dtype: str, ulp: int, rtol: float, count: int) -> Process:
    """Leaves the files actual.npy and expected.npy, which repeat one tile."""
    random = np.random.default_rng(0)
    tile = (random.uniform(0.1, 10, TILE) * random.choice([-1, 1], TILE)).astype(dtype)
    steps = random.integers(-ulp, ulp + 1, TILE).astype(f"i{tile.itemsize}")
    nudged = (tile.view(steps.dtype) + steps).view(dtype)
    tiles = count // tile.size
    header = {"descr": tile.dtype.str, "fortran_order": False, "shape": (tiles, *TILE)}
    paths = folder / "actual.npy", folder / "expected.npy"
    for path, values in zip(paths, (nudged, tile), strict=True):
        path.unlink(missing_ok=True)
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for _ in range(tiles):
                file.write(values.data)
    process = time_process("compare", *paths, f"--rtol={rtol}", "--json", runs=5)
    report = json.loads(process.printed)
    expected = tiles * np.count_nonzero(steps), abs(steps).max()
    if (report["differing"], report["max_ulp"]) != expected:
        sys.exit(f"wrong comparison: {report}")
    return process


def cases(folder: Path) -> Iterator[Figure]:
    for name, (dtype, ulp, rtol) in CASES.items():
        ours = time_compare(folder, dtype, ulp, rtol, COUNT)
        arrays = (np.load(folder / file) for file in ("actual.npy", "expected.npy"))
        theirs = best_seconds(partial(np.testing.assert_allclose, *arrays, rtol=rtol), 2)
        least = ours.file_bytes * ceilings.memory_seconds_per_byte()
        yield Figure(f"compare 2^26 {name}", ours, "assert_allclose", theirs, floor=6)
        yield Figure(f"compare 2^26 {name}", ours, "Memory bandwidth", least, aim=1)


def growth(folder: Path) -> Iterator[Figure]:
    case = CASES["f32, up to 2 ULP apart"]
    small, large = (time_compare(folder, *case, n * COUNT) for n in (1, 10))
    yield Figure("compare, 10 × 2^26", large, "10 × 2^26", 10 * small.seconds, GROWTH, 1)

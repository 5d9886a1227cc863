"""`mxref compare` on two large .npy files, beside numpy.testing.assert_allclose.

usage: compare.py [MIB_PER_FILE [CASE_NUMBER]...]

mxref is timed as a whole process. NumPy is timed in this one, on mapped files, a
slab at a time so that its temporaries fit in memory. The files are in the page
cache for both, and both must accept them.
"""

from __future__ import annotations

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import BIN, best_seconds, print_table

HEAP_LIMIT = 300_000_000
SLAB = 1 << 26
COLUMNS = 4096
# Name, type, the largest distance in ULP, and a tolerance that allows it.
CASES = [
    ("f32, equal", "float32", 0, 1e-7),
    ("f32, most differ by 1 or 2 ULP", "float32", 2, 1e-6),
    ("f32, most differ by up to 4096 ULP", "float32", 4096, 1e-3),
    ("f16, most differ by 1 or 2 ULP", "float16", 2, 1e-2),
]


def write_pair(actual: Path, expected: Path, dtype: str, ulp: int, size: int) -> int:
    """Writes two files of `size` bytes, and returns how many elements differ."""
    random = np.random.default_rng(0)
    tile = random.uniform(0.1, 10, (64, COLUMNS)).astype(dtype)
    steps = random.integers(-ulp, ulp + 1, tile.shape).astype(f"i{tile.itemsize}")
    nudged = (tile.view(steps.dtype) + steps).view(dtype)
    tiles = size // tile.nbytes
    header = {"descr": tile.dtype.str, "fortran_order": False, "shape": (64 * tiles, COLUMNS)}
    for path, values in ((actual, nudged), (expected, tile)):
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for _ in range(tiles):
                file.write(values.data)
    return tiles * int(np.count_nonzero(steps))


def limit_heap() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (HEAP_LIMIT, HEAP_LIMIT))


def measure(folder: Path, dtype: str, ulp: int, rtol: float, size: int) -> tuple[float, float]:
    """The seconds that mxref and NumPy take."""
    paths = folder / "actual.npy", folder / "expected.npy"
    differing = write_pair(*paths, dtype, ulp, size)

    def run_mxref() -> None:
        command = [str(BIN / "mxref"), "compare", *map(str, paths), f"--rtol={rtol}", "--json"]
        done = subprocess.run(command, check=True, stdout=subprocess.PIPE, preexec_fn=limit_heap)
        report = json.loads(done.stdout)
        assert (report["differing"], report["max_ulp"]) == (differing, ulp), report

    def run_numpy() -> None:
        actual, expected = (np.load(path, mmap_mode="r").view(np.ndarray).ravel() for path in paths)
        for start in range(0, actual.size, SLAB):
            slab = slice(start, start + SLAB)
            np.testing.assert_allclose(actual[slab], expected[slab], rtol=rtol)

    return best_seconds(run_mxref), best_seconds(run_numpy)


def main() -> None:
    mebibytes = int(sys.argv[1]) if len(sys.argv) > 1 else 256
    cases = [CASES[int(number)] for number in sys.argv[2:]] or CASES
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, dtype, ulp, rtol in cases:
            ours, theirs = measure(Path(folder), dtype, ulp, rtol, mebibytes << 20)
            rows.append([name, f"{ours:.3f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}x"])
    print(f"Two files of {mebibytes} MiB; mxref's heap is limited to 300 MB.\n")
    print_table(["Case", "mxref", "assert_allclose", "Speed-up"], rows)


if __name__ == "__main__":
    main()

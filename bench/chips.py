"""The chip models on a 2048^3 dot, beside NumPy's dequantise-then-f64-matmul.

NumPy computes other bits, so it is only a yardstick of speed. chips_bench checks
a corner of each result against the scalar model.
"""

import argparse
import json
import subprocess
import sys
from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt
from harness import BIN, best_seconds, print_table

SIZE = 2048
BLOCK = 32
# The least speed of these models, as a share of NumPy's.
FLOOR = 0.25
FLOORED = ("h100/bf16", "h100/e4m3", "h100/mxfp8")
# The element type, and whether it has block scales.
INPUTS: dict[str, tuple[Any, bool]] = {
    "f32": (np.float32, False),
    "f16": (np.float16, False),
    "bf16": (ml_dtypes.bfloat16, False),
    "e4m3": (ml_dtypes.float8_e4m3fn, False),
    "mxfp8": (ml_dtypes.float8_e4m3fn, True),
    "mxfp4": (ml_dtypes.float4_e2m1fn, True),
}


def numpy_rate(inputs: str, repeats: int) -> float:
    """Multiply-adds a second, at best."""
    dtype, scaled = INPUTS[inputs]
    random = np.random.default_rng(0)
    values = random.standard_normal((2, SIZE, SIZE), np.float32).astype(dtype)
    codes = random.integers(123, 131, (2, SIZE, SIZE // BLOCK, 1), np.uint8)
    scales = codes.view(ml_dtypes.float8_e8m0fnu)

    def dequantise(side: int) -> npt.NDArray[np.float64]:
        wide: npt.NDArray[np.float64] = values[side].astype(np.float64)
        if scaled:
            blocks = wide.reshape(SIZE, -1, BLOCK)
            blocks *= scales[side].astype(np.float64)
        return wide

    return SIZE**3 / best_seconds(lambda: dequantise(0) @ dequantise(1).T, repeats)


def model_rates(pattern: str, repeats: int) -> dict[str, float]:
    """Multiply-adds a second, at best, for each case that matches."""
    command = [
        str(BIN / "chips_bench"),
        f"--benchmark_filter={pattern}",
        f"--benchmark_repetitions={repeats}",
        "--benchmark_min_time=0.05",
        "--benchmark_format=json",
    ]
    report = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    rates: dict[str, float] = {}
    for run in json.loads(report)["benchmarks"]:
        name = run["run_name"].removesuffix("/real_time")
        if run.get("error_occurred"):
            sys.exit(f"{name}: {run['error_message']}")
        if run["run_type"] == "iteration":
            rates[name] = max(rates.get(name, 0), run["items_per_second"])
    return rates


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default=".", help="which cases, as a regex")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    peers: dict[str, float] = {}
    too_slow = False
    rows = []
    for name, rate in model_rates(options.filter, options.repeats).items():
        inputs = name.split("/")[1].split("-")[0]
        if inputs not in peers:
            peers[inputs] = numpy_rate(inputs, options.repeats)
        peer = peers[inputs]
        missed = name in FLOORED and rate < FLOOR * peer
        too_slow |= missed
        note = f"  below {FLOOR}" if missed else ""
        rows.append([name, f"{rate / 1e9:.3g}", f"{peer / 1e9:.3g}", f"{rate / peer:.2f}{note}"])
    print_table(["Case", "GMAC/s", "NumPy", "Ratio"], rows)
    return int(too_slow)


if __name__ == "__main__":
    sys.exit(main())

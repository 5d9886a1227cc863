"""Times `mxref check` on 2048^3 dots, diagnosis included, against `mxref run`."""

from __future__ import annotations

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import harness
import numpy as np
from dumps.cases import TYPES, Operand
from dumps.files import save, write_product

SIZE = 2048
LIMIT = 5


def measure(name: str, element: str, scaled: bool, target: list[str], folder: Path) -> list[str]:
    random = np.random.default_rng(0)
    lhs, rhs = (
        Operand(
            random.standard_normal((1, SIZE, SIZE), np.float32).astype(TYPES[element]),
            random.integers(125, 129, (1, SIZE, SIZE // 32), np.uint8) if scaled else None,
            k_last,
        )
        for k_last in (True, False)
    )

    def output(x: Operand, y: Operand, *flags: str) -> Any:
        harness.mxref("run", *write_product(folder, x, y, "f32"), *flags, "-o", folder / "c.npy")
        return np.load(folder / "c.npy")

    chip = target or ["--target", "h100-mma"]
    short = output(lhs.terms(0, SIZE - 64), rhs.terms(0, SIZE - 64), *chip)
    right = output(lhs, rhs, *chip)
    words = [*write_product(folder, lhs, rhs, "f32"), *target]
    runs = []

    def run() -> None:
        harness.mxref("run", *words, "-o", folder / "c.npy")

    def ratio(actual: Any, cause: str | None) -> str:
        path = save(folder / "actual.npy", actual)
        command = [harness.BIN / "mxref", "check", *words, "--actual", path, "--json"]

        def check() -> None:
            done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
            if json.loads(done.stdout)["cause"] != cause:
                raise SystemExit(f"{name}: the cause is not {cause}: {done.stdout.decode()}")

        # In turns, so that a slow spell of the machine meets both.
        turns = [[harness.best_seconds(work, 1) for work in (run, check)] for _ in range(5)]
        runs.append(min(turn[0] for turn in turns))
        return f"{min(turn[1] for turn in turns) / runs[-1]:.1f}"

    # An unknown fault is the slowest, since every hypothesis is tried.
    ratios = [ratio(right, None), ratio(short, "k-tail-dropped"), ratio(right + 1, "unknown")]
    return [name, " ".join(target[1:]) or "none", f"{1e3 * min(runs):.0f} ms", *ratios]


def main() -> None:
    inputs = [("bf16", "bf16", False), ("e4m3", "f8E4M3FN", False), ("MXFP8", "f8E4M3FN", True)]
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            measure(name, element, scaled, target, Path(scratch))
            for name, element, scaled in inputs
            for target in ([], ["--target", "h100"])
        ]
    harness.print_table(["Inputs", "Target", "run", "Right", "Known fault", "Unknown fault"], rows)
    if any(float(ratio) > LIMIT for row in rows for ratio in row[3:]):
        raise SystemExit(f"check took more than {LIMIT} times as long as run")


if __name__ == "__main__":
    main()

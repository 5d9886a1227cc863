"""How often `mxref check` is right about seeded dumps, correct and faulty.

The dumps come from the chip models, or with --gpu from a file of dumps/gpu.py.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import harness
import ml_dtypes
import numpy as np
from dumps.cases import TYPES, Case, Operand, is_harmless, make_case, run_case
from dumps.files import save, write_product


def chip_for(case: Case) -> str:
    chips = ["h100", "h100", "h100-mma", "ada", "b200"]
    if not case.family.startswith("fp8"):
        chips += ["a100", "mi250", "mi300"]
    return chips[case.seed // 7 % len(chips)]


def model_output(case: Case, chip: str, folder: Path) -> Any:
    def product(lhs: Operand, rhs: Operand, split: int) -> Any:
        flags = ["--target", chip] + (["--slice-k", str(split)] if split else [])
        words = write_product(folder, lhs, rhs, "f32")
        harness.mxref("run", *words, *flags, "-o", folder / "sums.npy")
        return np.load(folder / "sums.npy").reshape(*lhs.values.shape[:2], -1)

    def steps_as_batches(x: Operand, step: int) -> Operand:
        depth = x.values.shape[2]

        def cut(array: Any, length: int) -> Any:
            padded = np.pad(array, ((0, 0), (0, 0), (0, -array.shape[2] % length)))
            parts = padded.reshape(*array.shape[:2], -(-depth // step), length)
            return parts.transpose(2, 0, 1, 3).reshape(-1, array.shape[1], length)

        return Operand(cut(x.values, step), None if x.scales is None else cut(x.scales, step // 32))

    def kernel(lhs: Operand, rhs: Operand, pick: int, step: int) -> Any:
        if not step:
            return product(lhs, rhs, [0, 0, 0, 128, 128, 256, 96, 320, 704][pick % 9])
        parts = product(steps_as_batches(lhs, step), steps_as_batches(rhs, step), 0)
        total = np.float32(0)
        for part in parts.reshape(-1, len(lhs.values), *parts.shape[1:]):
            total = (total + part).astype(ml_dtypes.bfloat16).astype(np.float32)
        return total

    return run_case(case, kernel)


def check(case: Case, output: Any, flags: list[str], folder: Path) -> dict[str, Any]:
    words = write_product(folder, case.lhs, case.rhs, case.result)
    actual = save(folder / "actual0.npy", output[0] if len(output) == 1 else output)
    command = [harness.BIN / "mxref", "check", *words, "--actual", actual, "--json", *flags]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=600)
    parser.add_argument("--gpu", type=Path, metavar="FILE.npz")
    parser.add_argument("--no-target", action="store_true", help="do not tell check the chip")
    options = parser.parse_args()
    captured = np.load(options.gpu) if options.gpu else None
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.first, options.first + options.count):
            case = make_case(seed)
            chip = "h100" if captured else chip_for(case)
            if captured:
                output = captured[str(seed)].view(TYPES[case.result])
            else:
                output = model_output(case, chip, Path(scratch))
            flags = [] if options.no_target else ["--target", chip]
            report = check(case, output, flags, Path(scratch))
            found = report["cause"] or "ok"
            if case.verdict == "ok" or is_harmless(case):
                fits = options.no_target and report["reproduced_by"]
                outcome = "accepted" if found == "ok" else "fits a chip" if fits else "false alarm"
            else:
                outcome = {"ok": "missed", "unknown": "unknown"}.get(found, "misnamed")
                if found == case.verdict:
                    outcome = "named"
                elif any(rival.startswith(case.verdict) for rival in report["also_fits"]):
                    outcome = "named second"
            counts[outcome] += 1
            if outcome not in ("accepted", "fits a chip", "named"):
                what = f"{case.family} to {case.result}, {case.data}, {chip}"
                print(f"seed {seed} ({what}): {case.verdict} came out as {found}", flush=True)
    names = ["accepted", "fits a chip", "false alarm"]
    names += ["named", "named second", "unknown", "misnamed", "missed"]
    harness.print_table(names, [[str(counts[name]) for name in names]])
    if counts["false alarm"] or counts["missed"]:
        raise SystemExit(1)


if __name__ == "__main__":
    main()

"""Times the interpreter's own costs: starting up, and a linalg.generic body."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

import harness
import ml_dtypes
import numpy as np
from numpy.typing import NDArray

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "h100_mxfp8"

GENERIC_MATMUL = """
!x = tensor<256x256xf8E4M3FN>
!s = tensor<256x8xf8E8M0FNU>
!y = tensor<256x256xf32>
func.func @main(%a: !x, %b: !x, %sa: !s, %sb: !s) -> !y {
  %zero = arith.constant dense<0.0> : !y
  %y = linalg.generic {
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                       affine_map<(m, n, k) -> (m, k floordiv 32)>,
                       affine_map<(m, n, k) -> (n, k floordiv 32)>,
                       affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b, %sa, %sb : !x, !x, !s, !s) outs(%zero : !y) {
  ^bb0(%p: f8E4M3FN, %q: f8E4M3FN, %sp: f8E8M0FNU, %sq: f8E8M0FNU, %sum: f32):
    %wp = arith.scaling_extf %p, %sp : f8E4M3FN, f8E8M0FNU to f32
    %wq = arith.scaling_extf %q, %sq : f8E4M3FN, f8E8M0FNU to f32
    %product = arith.mulf %wp, %wq : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> !y
  return %y : !y
}
"""


def startup(folder: Path) -> list[str]:
    command: list[str | Path] = ["run", EXAMPLE / "program.mlir", "-o", folder / "c.npy"]
    for name in ["a", "b", "a_scale", "b_scale"]:
        command += ["-i", EXAMPLE / f"{name}.npy"]
    ours = harness.best_seconds(lambda: harness.mxref(*command), 20)
    peer = [sys.executable, "-c", "import numpy"]
    theirs = harness.best_seconds(lambda: subprocess.run(peer, check=True))
    return row("`run` on the demo's matmul", ours, "importing NumPy", theirs)


def stepwise_matmul(saved: Path) -> NDArray[np.float32]:
    with np.load(saved) as inputs:
        a, b = (
            inputs[f"arg{i}"].view(ml_dtypes.float8_e4m3fn).astype(np.float32)
            * inputs[f"arg{i + 2}"].view(ml_dtypes.float8_e8m0fnu).astype(np.float32).repeat(32, 1)
            for i in range(2)
        )
    total = np.zeros((256, 256), np.float32)
    for k in range(256):
        total += np.outer(a[:, k], b[:, k])
    return total


def generic_matmul(folder: Path) -> list[str]:
    program, saved, result = folder / "p.mlir", folder / "in.npz", folder / "y.npy"
    program.write_text(GENERIC_MATMUL)
    harness.mxref("run", program, "--seed", "1", "--save-inputs", saved, "-o", result)
    if not np.array_equal(np.load(result), stepwise_matmul(saved)):
        raise SystemExit("mxref and NumPy differ")
    ours = harness.best_seconds(lambda: harness.mxref("run", program, "-i", saved, "-o", result))
    theirs = harness.best_seconds(lambda: stepwise_matmul(saved))
    return row("256³ MXFP8 `linalg.generic`", ours, "a NumPy loop over K", theirs)


def row(work: str, ours: float, peer: str, theirs: float) -> list[str]:
    return [work, f"{1e3 * ours:.1f} ms", peer, f"{1e3 * theirs:.1f} ms", f"{ours / theirs:.2f}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [startup(Path(folder)), generic_matmul(Path(folder))]
    harness.print_table(["Work", "mxref", "Peer", "Its time", "Ratio"], rows)


if __name__ == "__main__":
    main()

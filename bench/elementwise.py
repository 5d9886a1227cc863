"""Elementwise ops on one thread, beside PyTorch's on the same data.

floors.py runs the sections; by itself, this times the ops that have no floor. PyTorch's math
functions are not correctly rounded, so mpmath checks a sample of the f64 answers. NumPy checks
every answer of the narrow formats.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import mpmath
import numpy as np
import torch
from dtypes import DTYPES, Array, bits
from harness import BIN, best_seconds, print_table
from scorecard import Figure

SIZE = 2**18
# The figures are for this many elements, in calls of SIZE.
ELEMENTS = 10**9
# The two sides take turns, since a machine's speed drifts.
TURNS = 10

MATH = {"exp": 1, "log": 1, "sin": 1, "cos": 1, "tanh": 1, "erf": 1, "pow": 2}
ARITHMETIC: dict[str, tuple[int, Callable[..., Any]]] = {
    "add": (2, np.add),
    "subtract": (2, np.subtract),
    "multiply": (2, np.multiply),
    "divide": (2, np.divide),
    # These put -0 below +0, which NumPy's do not.
    "maximum": (2, lambda a, b: np.where((a > b) | ((a == b) & np.signbit(b)), a, b)),
    "minimum": (2, lambda a, b: np.where((a < b) | ((a == b) & np.signbit(a)), a, b)),
    "less": (2, np.less),
    "negate": (1, np.negative),
    "abs": (1, np.abs),
    "sqrt": (1, np.sqrt),
    "fma": (3, lambda a, b, c: a * b + c),
}
NARROW_TYPES = ["f16", "f8E4M3FN", "f8E5M2FNUZ", "f4E2M1FN"]
POSITIVE = {"log", "pow", "sqrt"}
TORCH_NAMES = {"negate": "neg", "fma": "addcmul", "shift_left": "bitwise_left_shift"}


def gaussians(op: str, arity: int, name: str) -> list[Array]:
    """Operands in the op's domain."""
    values = np.random.default_rng(0).standard_normal((arity, SIZE))
    if op in POSITIVE:
        values[0] = np.abs(values[0])
    operands = list(values.astype(DTYPES[name]))
    if op == "divide":
        operands[1][operands[1] == 0] = 1
    return operands


def race(
    op: str, name: str, operands: Sequence[Array], dtype: torch.dtype, isa: str, folder: Path
) -> tuple[float, float, bytes]:
    """The best seconds of mxref's call and of PyTorch's in `dtype`, and mxref's result."""
    result, *paths = (folder / f"{i}.bin" for i in range(len(operands) + 1))
    for operand, path in zip(operands, paths, strict=True):
        operand.tofile(path)
    command: list[str | Path] = [BIN / "elementwise_bench", op, name, isa, result, *paths]
    tensors = [torch.from_numpy(x.astype(np.float64)).to(dtype) for x in operands]
    function = getattr(torch, TORCH_NAMES.get(op, op))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    ours, theirs = [], []
    for _ in range(TURNS):
        ours.append(float(subprocess.check_output(command)))
        theirs.append(best_seconds(lambda: function(*tensors), repeats=30))
    torch.set_num_threads(threads)
    return min(ours), min(theirs), result.read_bytes()


def check_math(op: str, operands: Sequence[Array], result: bytes) -> None:
    ours = np.frombuffer(result)
    near = getattr(torch, op)(*map(torch.from_numpy, operands)).numpy()
    function: Any = mpmath.power if op == "pow" else getattr(mpmath, op)
    with mpmath.workprec(160):
        sample = [float(function(*(x[i] for x in operands))) for i in range(0, SIZE, 256)]
    if not np.allclose(ours, near, rtol=1e-15, atol=0) or list(ours[::256]) != sample:
        sys.exit(f"f64 {op}: the answer is wrong")


def check_arithmetic(op: str, name: str, operands: Sequence[Array], result: bytes) -> None:
    exact = ARITHMETIC[op][1](*(x.astype(np.float64) for x in operands))
    with np.errstate(over="ignore"):
        expected = exact if exact.dtype == bool else exact.astype(DTYPES[name])
    if bits(expected).tobytes() != result:
        sys.exit(f"{name} {op}: mxref and NumPy disagree")


def figure(op: str, name: str, ours: float, theirs: float, floor: float, aim: float) -> Figure:
    yardstick = "PyTorch's " + ("f64" if name == "f64" else "f16")
    calls = ELEMENTS / SIZE
    return Figure(f"{name} {op}, 10^9", ours * calls, yardstick, theirs * calls, floor, aim)


def ops(folder: Path, isa: str = "") -> Iterator[Figure]:
    """Whatever `isa` is, PyTorch uses the best that it has."""
    for op, arity in MATH.items():
        operands = gaussians(op, arity, "f64")
        ours, theirs, result = race(op, "f64", operands, torch.float64, isa, folder)
        check_math(op, operands, result)
        yield figure(op, "f64", ours, theirs, 0.1, 0.2)
    for name in NARROW_TYPES:
        for op, (arity, _) in ARITHMETIC.items():
            operands = gaussians(op, arity, name)
            ours, theirs, result = race(op, name, operands, torch.float16, isa, folder)
            check_arithmetic(op, name, operands, result)
            yield figure(op, name, ours, theirs, 0.5, 1)


def main() -> None:
    integers = list(np.random.default_rng(0).integers(0, 32, (2, SIZE), np.int32))
    cases = [(op, "i32", torch.int32, integers) for op in ("add", "shift_left", "less")]
    for name, dtype in (("f32", torch.float32), ("bf16", torch.bfloat16)):
        arities = {"add": 2, "multiply": 2, "maximum": 2, **MATH}
        cases += [(op, name, dtype, gaussians(op, arity, name)) for op, arity in arities.items()]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for op, name, dtype, operands in cases:
            ours, theirs, _ = race(op, name, operands, dtype, "", Path(folder))
            rows.append([op, name, f"{ours / SIZE * 1e9:.2f}", f"{ours / theirs:.2f}"])
    print_table(["Op", "Type", "ns an element", "Time / PyTorch's"], rows)


if __name__ == "__main__":
    main()

"""Elementwise ops on one thread, beside PyTorch's on the same data.

floors.py runs the sections; by itself, this times the ops that have no floor. PyTorch's math
functions are not correctly rounded, so mpmath checks a sample of the f64 answers. NumPy checks
every answer of the narrow formats.
"""

from __future__ import annotations

import math
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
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
# A shared machine has slow spells of some seconds. So every op takes a turn before any takes its
# next, and the two sides of an op take theirs together.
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


@dataclass
class Race:
    """mxref's call in the type `name`, beside PyTorch's in `dtype`."""

    op: str
    name: str
    dtype: torch.dtype
    operands: Sequence[Array]
    # The best seconds so far, and mxref's result.
    ours: float = math.inf
    theirs: float = math.inf
    result: bytes = b""

    def take_turn(self, isa: str, folder: Path) -> None:
        result, *paths = (folder / f"{i}.bin" for i in range(len(self.operands) + 1))
        for operand, path in zip(self.operands, paths, strict=True):
            operand.tofile(path)
        command: list[str | Path] = [BIN / "elementwise_bench", self.op, self.name, isa, result]
        self.ours = min(self.ours, float(subprocess.check_output([*command, *paths])))
        self.result = result.read_bytes()
        tensors = [torch.from_numpy(x.astype(np.float64)).to(self.dtype) for x in self.operands]
        function = getattr(torch, TORCH_NAMES.get(self.op, self.op))
        self.theirs = min(self.theirs, best_seconds(lambda: function(*tensors), repeats=30))


def run_races(races: Sequence[Race], isa: str, folder: Path) -> None:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for _ in range(TURNS):
        for race in races:
            race.take_turn(isa, folder)
    torch.set_num_threads(threads)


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


def figure(race: Race, floor: float, aim: float) -> Figure:
    yardstick = "PyTorch's " + ("f64" if race.name == "f64" else "f16")
    calls = ELEMENTS / SIZE
    work = f"{race.name} {race.op}, 10^9"
    return Figure(work, race.ours * calls, yardstick, race.theirs * calls, floor, aim)


def ops(folder: Path, isa: str = "") -> Iterator[Figure]:
    """Whatever `isa` is, PyTorch uses the best that it has."""
    functions = [
        Race(op, "f64", torch.float64, gaussians(op, arity, "f64")) for op, arity in MATH.items()
    ]
    arithmetic = [
        Race(op, name, torch.float16, gaussians(op, arity, name))
        for name in NARROW_TYPES
        for op, (arity, _) in ARITHMETIC.items()
    ]
    run_races([*functions, *arithmetic], isa, folder)
    for race in functions:
        check_math(race.op, race.operands, race.result)
        yield figure(race, 0.1, 0.2)
    for race in arithmetic:
        check_arithmetic(race.op, race.name, race.operands, race.result)
        yield figure(race, 0.5, 1)


def main() -> None:
    integers = list(np.random.default_rng(0).integers(0, 32, (2, SIZE), np.int32))
    races = [Race(op, "i32", torch.int32, integers) for op in ("add", "shift_left", "less")]
    for name, dtype in (("f32", torch.float32), ("bf16", torch.bfloat16)):
        arities = {"add": 2, "multiply": 2, "maximum": 2, **MATH}
        races += [Race(op, name, dtype, gaussians(op, n, name)) for op, n in arities.items()]
    with tempfile.TemporaryDirectory() as folder:
        run_races(races, "", Path(folder))
    rows = [[x.op, x.name, f"{x.ours / SIZE * 1e9:.2f}", f"{x.ours / x.theirs:.2f}"] for x in races]
    print_table(["Op", "Type", "ns an element", "Time / PyTorch's"], rows)


if __name__ == "__main__":
    main()

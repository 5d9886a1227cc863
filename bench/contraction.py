"""Exact dots beside NumPy's inexact ones, and the cases that are not friendly.

NumPy dequantises and multiplies arrays that are already in memory. mxref is timed
as a whole process that reads and writes files. Name parts to run only those:
`./dev bench contraction mxfp4 unfriendly`.
"""

from __future__ import annotations

import math
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import harness
import ml_dtypes
import numpy as np

BLOCK = 32
E8M0 = ml_dtypes.float8_e8m0fnu
MLIR_NAMES = {
    "float4_e2m1fn": "f4E2M1FN",
    "float8_e4m3fn": "f8E4M3FN",
    "float8_e8m0fnu": "f8E8M0FNU",
    "bfloat16": "bf16",
}


@dataclass(frozen=True)
class Case:
    dtype: type
    size: int
    route: str  # NumPy's: "f32" or "f64".
    floor: float  # The least speed that is wanted, as a multiple of that route's.


CASES = {
    "mxfp8-2048": Case(ml_dtypes.float8_e4m3fn, 2048, "f64", 0.5),
    "mxfp4": Case(ml_dtypes.float4_e2m1fn, 4096, "f32", 2.5),
    "mxfp8": Case(ml_dtypes.float8_e4m3fn, 4096, "f64", 1),
    "bf16": Case(ml_dtypes.bfloat16, 4096, "f64", 1),
}


@dataclass(frozen=True)
class Operand:
    values: np.ndarray
    scales: np.ndarray | None
    axis: int  # The contracting one.

    @staticmethod
    def gaussian(case: Case, axis: int) -> Operand:
        shape = (case.size, case.size)
        data = np.random.default_rng(axis).standard_normal(shape, np.float32)
        if case.dtype is ml_dtypes.bfloat16:
            return Operand(data.astype(case.dtype), None, axis)
        blocks = in_blocks(data, axis)
        largest = float(ml_dtypes.finfo(case.dtype).max)
        exponents = np.floor(np.log2(abs(blocks).max(axis + 1, keepdims=True)))
        scales = np.exp2(exponents - math.floor(math.log2(largest)))
        values = (blocks / scales).clip(-largest, largest).astype(case.dtype)
        return Operand(values.reshape(shape), scales.squeeze(axis + 1).astype(E8M0), axis)

    def dequantised(self, dtype: type) -> np.ndarray:
        wide: np.ndarray = self.values.astype(dtype)
        if self.scales is not None:
            blocks = in_blocks(wide, self.axis)
            blocks *= np.expand_dims(self.scales.astype(dtype), self.axis + 1)
        return wide


def in_blocks(matrix: np.ndarray, axis: int) -> np.ndarray:
    """A view in which axis + 1 runs through a block."""
    return matrix.reshape(*matrix.shape[:axis], -1, BLOCK, *matrix.shape[axis + 1 :])


def program(arguments: list[np.ndarray]) -> str:
    """The dot of two operands, with scales if there are four arguments."""
    types = [f"tensor<{x.shape[0]}x{x.shape[1]}x{MLIR_NAMES[x.dtype.name]}>" for x in arguments]
    size = arguments[0].shape[0]
    result = f"tensor<{size}x{size}xf32>"
    signature = ", ".join(f"%arg{i}: {name}" for i, name in enumerate(types))
    op = "stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0]"
    declaration = ""
    if len(arguments) == 4:
        op = """stablehlo.composite "xla.scaled_dot" %arg0, %arg1, %arg2, %arg3 {
            composite_attributes = {dimension_numbers = [[[1], [0]], [[], []]],
                                    preferred_element_type = f32},
            decomposition = @unused}"""
        declaration = f"func.func private @unused({signature}) -> {result}"
    return f"""
        func.func @main({signature}) -> {result} {{
          %0 = {op} : ({", ".join(types)}) -> {result}
          return %0 : {result}
        }}
        {declaration}"""


def time_mxref(lhs: Operand, rhs: Operand) -> tuple[float, np.ndarray]:
    arrays = (lhs.values, rhs.values, lhs.scales, rhs.scales)
    arguments = [array for array in arrays if array is not None]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "dot.mlir").write_text(program(arguments))
        command: list[str | Path] = ["run", folder / "dot.mlir"]
        for i, array in enumerate(arguments):
            np.save(folder / f"{i}.npy", array.view(f"u{array.itemsize}"))
            command += ["-i", folder / f"{i}.npy"]
        output = folder / "result.npy"

        def run() -> None:
            output.unlink(missing_ok=True)
            harness.mxref(*command, "-o", output)

        return harness.best_seconds(run), np.load(output)


def check(result: np.ndarray, lhs: Operand, rhs: Operand) -> None:
    """Every element must round as NumPy's f64 does, or else as the exact sum does."""
    a, b = lhs.dequantised(np.float64), rhs.dequantised(np.float64)
    for row, column in np.argwhere(result != (a @ b).astype(np.float32)):
        if result[row, column] != np.float32(math.fsum(a[row] * b[:, column])):
            sys.exit(f"wrong result at [{row}, {column}]")


def compare_with_numpy(name: str, case: Case) -> list[str]:
    lhs, rhs = Operand.gaussian(case, 1), Operand.gaussian(case, 0)
    seconds, result = time_mxref(lhs, rhs)
    check(result, lhs, rhs)

    def route(dtype: type) -> float:
        return harness.best_seconds(lambda: lhs.dequantised(dtype) @ rhs.dequantised(dtype))

    routes = {"f32": route(np.float32), "f64": route(np.float64)}
    met = "met" if routes[case.route] / seconds >= case.floor else "MISSED"
    return [
        name,
        f"{case.size}^3",
        f"{seconds * 1e3:.0f} ms",
        *(f"{peer * 1e3:.0f} ms, {peer / seconds:.1f}x" for peer in routes.values()),
        f"{case.floor}x {case.route}: {met}",
    ]


def print_unfriendly_cases() -> None:
    seconds = harness.benchmark_seconds("contraction_bench")
    rows = [
        [name, f"{time * 1e3:.3g} ms", f"{time / seconds['Dot/mxfp8']:.2f}"]
        for name, time in seconds.items()
    ]
    harness.print_table(["In memory", "Time", "Over Dot/mxfp8's"], rows)


def main() -> None:
    parts = sys.argv[1:] or [*CASES, "unfriendly"]
    if not set(parts) <= {*CASES, "unfriendly"}:
        sys.exit(f"the parts are: {', '.join(CASES)}, unfriendly")
    rows = [compare_with_numpy(name, CASES[name]) for name in parts if name in CASES]
    if rows:
        header = ["Dot", "Size", "mxref", "NumPy f32", "NumPy f64", "Floor"]
        harness.print_table(header, rows)
    if "unfriendly" in parts:
        print_unfriendly_cases()


if __name__ == "__main__":
    main()

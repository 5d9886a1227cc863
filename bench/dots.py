"""Quantised matrices, the programs that multiply them, and an exact check of the result."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jax
import ml_dtypes
import numpy as np
from dtypes import DTYPES, Array, bits, type_name
from scorecard import Process, Rival, time_process

# The type of the values, that of the scales, and the size of a block.
FORMATS = {
    "MXFP4": ("f4E2M1FN", "f8E8M0FNU", 32),
    "MXFP8": ("f8E4M3FN", "f8E8M0FNU", 32),
    "NVFP4": ("f4E2M1FN", "f8E4M3FN", 16),
    "bf16": ("bf16", None, 1),
}


@dataclass(frozen=True)
class Operand:
    """[batches x] rows x depth, with a scale for each block along the depth."""

    values: Array
    scales: Array | None = None

    @staticmethod
    def quantize(data: Array, name: str) -> Operand:
        element, scale, block = FORMATS[name]
        if scale is None:
            return Operand(data.astype(DTYPES[element]))
        blocks = data.reshape(*data.shape[:-1], -1, block)
        limit = float(ml_dtypes.finfo(DTYPES[element]).max)
        largest = abs(blocks).max(-1, keepdims=True)
        if scale == "f8E8M0FNU":
            wanted = np.exp2(np.floor(np.log2(largest)) - math.floor(math.log2(limit)))
        else:  # NVFP4's scale for the whole tensor is left out of the dot.
            blocks = blocks * (448 * limit / largest.max())
            wanted = np.maximum(largest * (448 / largest.max()), 2**-9)
        scales = wanted.astype(DTYPES[scale])
        values = (blocks / scales.astype(np.float32)).clip(-limit, limit).astype(DTYPES[element])
        return Operand(values.reshape(data.shape), scales.squeeze(-1))

    def map(self, function: Callable[[Array], Array]) -> Operand:
        scales = None if self.scales is None else function(self.scales)
        return Operand(function(self.values), scales)

    def tiled(self, *repeats: int) -> Operand:
        return self.map(lambda x: np.tile(x, repeats))

    def row(self, index: tuple[int, ...]) -> Array:
        values: Array = self.values[index].astype(np.float64)
        if self.scales is None:
            return values
        scales: Array = self.scales[index].astype(np.float64)
        return values * scales.repeat(values.size // scales.size)


def nearest(values: Array, dtype: Any) -> Array:
    """Rounds f64 values once, in the normal range. astype would go to bf16 through f32."""
    precision = ml_dtypes.finfo(dtype).nmant + 1
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(fractions * 2.0**precision), exponents - precision))


def sum_to_odd(terms: list[float]) -> float:
    """An f64 that rounds to narrower types as the exact sum does."""
    total = math.fsum(terms)
    error = math.fsum([*terms, -total])
    if error == 0 or np.float64(total).view(np.uint64) % 2:
        return total
    return math.nextafter(total, math.copysign(math.inf, error))


@dataclass(frozen=True)
class Dot:
    lhs: Operand
    rhs: Operand
    result: str = "f32"
    # Whether the files hold each operand with its depth last.
    depth_last: tuple[bool, bool] = (True, False)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.lhs.values.shape[:-1], self.rhs.values.shape[-2])

    @property
    def products(self) -> int:
        return math.prod(self.shape) * int(self.lhs.values.shape[-1])

    @property
    def contracting(self) -> list[int]:
        return [len(self.shape) - (1 if last else 2) for last in self.depth_last]

    def arguments(self) -> list[Array]:
        """As stored: both operands' values, then any scales."""
        lhs, rhs = (
            x if last else x.map(lambda x: np.ascontiguousarray(bits(x).mT).view(x.dtype))
            for x, last in zip((self.lhs, self.rhs), self.depth_last, strict=True)
        )
        return [x for x in (lhs.values, rhs.values, lhs.scales, rhs.scales) if x is not None]

    def to(self, result: str) -> Dot:
        return replace(self, result=result)

    def check(self, result: Array, estimate: Array | None = None) -> None:
        """Checks a sample exactly, and with an f64 `estimate` all that round otherwise."""
        count = min(1000, 4_000_000 // self.lhs.values.shape[-1])
        places = np.random.default_rng(0).integers(self.shape, size=(count, len(self.shape)))
        if estimate is not None:
            doubtful = np.argwhere(result.astype(np.float64) != nearest(estimate, result.dtype))
            places = np.concatenate([places, doubtful])
        for *batch, row, column in places.tolist():
            terms = self.lhs.row((*batch, row)) * self.rhs.row((*batch, column))
            expected = nearest(np.array(sum_to_odd(terms.tolist())), result.dtype)
            if float(result[*batch, row, column]) != expected:
                sys.exit(f"wrong result at {[*batch, row, column]}")


def in_jax(dot: Dot) -> Any:
    batch = tuple(range(len(dot.shape) - 2))
    options = {
        "dimension_numbers": (tuple((axis,) for axis in dot.contracting), (batch, batch)),
        "preferred_element_type": DTYPES[dot.result],
    }
    if dot.lhs.scales is None:
        return jax.jit(lambda a, b: jax.lax.dot_general(a, b, **options))
    return jax.jit(lambda a, b, s, t: jax.lax.scaled_dot(a, b, lhs_scale=s, rhs_scale=t, **options))


def stablehlo(dot: Dot, arguments: list[Array]) -> str:
    types = (jax.ShapeDtypeStruct(x.shape, x.dtype) for x in arguments)
    return str(in_jax(dot).lower(*types).as_text())


def hlo(dot: Dot, arguments: list[Array]) -> str:
    names = [f"p{i}" for i in range(len(arguments))]
    lines = [
        f"p{i} = {type_name(x).lower()}{list(x.shape)} parameter({i})"
        for i, x in enumerate(arguments)
    ]
    op = "dot" if len(arguments) == 2 else "scaled-dot"
    lines.append(
        f"ROOT r = {dot.result}{list(dot.shape)} {op}({', '.join(names)}), "
        f"lhs_contracting_dims={{{dot.contracting[0]}}}, "
        f"rhs_contracting_dims={{{dot.contracting[1]}}}"
    )
    return "HloModule m\nENTRY main {\n" + "\n".join(lines) + "\n}\n"


def linalg(dot: Dot, arguments: list[Array]) -> str:
    """linalg.matmul, after arith.scaling_extf to bf16 if there are scales."""

    def tensor(shape: tuple[int, ...], element: str) -> str:
        return f"tensor<{'x'.join(map(str, shape))}x{element}>"

    types = [tensor(x.shape, type_name(x)) for x in arguments]
    operands, operand_types, lines = ["%p0", "%p1"], types[:2], []
    for i, scales in enumerate(arguments[2:]):
        shape, axis = arguments[i].shape, dot.contracting[i]
        split = (*scales.shape[: axis + 1], shape[axis] // scales.shape[axis], *shape[axis + 1 :])
        blocks, spread = (tensor(sizes, type_name(scales)) for sizes in (split, shape))
        operands[i], operand_types[i] = f"%wide{i}", tensor(shape, "bf16")
        lines += [
            f"%empty{i} = tensor.empty() : {blocks}",
            f"%blocks{i} = linalg.broadcast ins(%p{i + 2} : {types[i + 2]}) "
            f"outs(%empty{i} : {blocks}) dimensions = [{axis + 1}]",
            f"%spread{i} = tensor.collapse_shape %blocks{i} "
            f"{[[0], [1, 2]] if axis else [[0, 1], [2]]} : {blocks} into {spread}",
            f"%wide{i} = arith.scaling_extf %p{i}, %spread{i} : {types[i]}, {spread} "
            f"to {operand_types[i]}",
        ]
    result = tensor(dot.shape, dot.result)
    lines += [
        f"%zero = arith.constant 0.0 : {dot.result}",
        f"%empty = tensor.empty() : {result}",
        f"%zeros = linalg.fill ins(%zero : {dot.result}) outs(%empty : {result}) -> {result}",
        f"%r = linalg.matmul ins({', '.join(operands)} : {', '.join(operand_types)}) "
        f"outs(%zeros : {result}) -> {result}",
        f"return %r : {result}",
    ]
    signature = ", ".join(f"%p{i}: {name}" for i, name in enumerate(types))
    return f"func.func @main({signature}) -> {result} {{\n" + "\n".join(lines) + "\n}\n"


def time_dot(
    dot: Dot,
    folder: Path,
    *flags: str,
    spelling: Callable[[Dot, list[Array]], str] = stablehlo,
    estimate: Array | None = None,
    runs: int = 3,
    rivals: Sequence[Rival] = (),
) -> Process:
    """Times `mxref run` on files, and checks what it writes."""
    arguments = dot.arguments()
    program, output = folder / "dot.txt", folder / "result.npy"
    program.write_text(spelling(dot, arguments))
    command: list[str | Path] = ["run", program, "-o", output, *flags]
    for i, array in enumerate(arguments):
        np.save(folder / f"{i}.npy", bits(array))
        command += ["-i", folder / f"{i}.npy"]
    process = time_process(*command, output=output, runs=runs, rivals=rivals)
    dot.check(np.load(output, mmap_mode="r").view(DTYPES[dot.result]), estimate)
    return process

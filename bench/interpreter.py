"""The interpreter's own costs: starting up, and the bodies of linalg.generic.

A body rounds at every step, as a PyTorch loop on K does, so the two must agree to the bit.
"""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
import torch
from dtypes import DTYPES, Array, bits
from scorecard import Figure, Rival, time_process

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "h100_mxfp8"

MULTIPLY_ADD = """%product = arith.mulf {0}, {1} : {2}
    %next = arith.addf %sum, %product : {2}"""
SCALED = """%a = arith.scaling_extf %x0, %x2 : f4E2M1FN, f8E8M0FNU to f32
    %b = arith.scaling_extf %x1, %x3 : f4E2M1FN, f8E8M0FNU to f32
    """ + MULTIPLY_ADD.format("%a", "%b", "f32")
DISTANCE = """%difference = arith.subf %x0, %x1 : f32
    %distance = math.absf %difference : f32
    %next = arith.maximumf %sum, %distance : f32"""


@dataclass(frozen=True)
class Input:
    indices: str
    element: str
    values: Array


def generic(reductions: str, inputs: Sequence[Input], element: str, body: str) -> str:
    """A square result over the loops m and n. The body makes %next of %sum, %x0, %x1..."""
    size = len(inputs[0].values)
    result = f"tensor<{size}x{size}x{element}>"
    types = [f"tensor<{'x'.join(map(str, x.values.shape))}x{x.element}>" for x in inputs]
    indices = [*(x.indices for x in inputs), "m, n"]
    maps = [f"affine_map<(m, n, {reductions}) -> ({used})>" for used in indices]
    iterators = ['"parallel"'] * 2 + ['"reduction"'] * len(reductions.split(","))
    names = [f"%in{i}" for i in range(len(inputs))]
    arguments = [f"{name}: {type_}" for name, type_ in zip(names, types, strict=True)]
    scalars = [f"%x{i}: {x.element}" for i, x in enumerate(inputs)]
    return f"""func.func @main({", ".join(arguments)}) -> {result} {{
  %zero = arith.constant dense<0.0> : {result}
  %y = linalg.generic {{indexing_maps = [{", ".join(maps)}],
                       iterator_types = [{", ".join(iterators)}]}}
      ins({", ".join(names)} : {", ".join(types)}) outs(%zero : {result}) {{
  ^bb0({", ".join(scalars)}, %sum: {element}):
    {body}
    linalg.yield %next : {element}
  }} -> {result}
  return %y : {result}
}}
"""


@dataclass(frozen=True)
class Step:
    """total = combine(total, term(column, row)), in functions that take `out`."""

    term: Callable[..., Any]
    combine: Callable[..., Any]

    def loop(self, a: Any, b: Any, in_place: bool) -> Any:
        """Both matrices have K first."""
        total = torch.zeros(a.shape[1], b.shape[1], dtype=a.dtype)
        spare, kept = (torch.empty_like(total), total) if in_place else (None, None)
        for column, row in zip(a[:, :, None], b, strict=True):
            total = self.combine(total, self.term(column, row, out=spare), out=kept)
        return total


ADD_PRODUCT = Step(torch.mul, torch.add)
KEEP_DISTANCE = Step(lambda a, b, out: torch.sub(a, b, out=out).abs_(), torch.maximum)


def against_loops(
    folder: Path,
    work: str,
    program: str,
    inputs: Sequence[Input],
    loop: Callable[[bool], Any],
    floor: float,
    floor_in_place: float,
) -> Iterator[Figure]:
    path, output = folder / "generic.mlir", folder / "y.npy"
    path.write_text(program)
    command: list[str | Path] = ["run", path, "-o", output]
    for i, x in enumerate(inputs):
        np.save(folder / f"x{i}.npy", x.values if x.element == "f32" else bits(x.values))
        command += ["-i", folder / f"x{i}.npy"]
    rivals = [
        Rival("PyTorch loop on K", partial(loop, False)),
        Rival("The same, in place", partial(loop, True)),
    ]
    ours = time_process(*command, output=output, rivals=rivals)
    for rival, in_place, least in zip(rivals, (False, True), (floor, floor_in_place), strict=True):
        if np.load(output).tobytes() != loop(in_place).view(torch.uint8).numpy().tobytes():
            sys.exit(f"{work}: mxref and PyTorch differ")
        yield Figure(work, ours, rival.name, rival.seconds, least)


def matrices(
    folder: Path, work: str, element: str, body: str, step: Step, floor: float
) -> Iterator[Figure]:
    """At this size, most of mxref's time goes to starting up and to its files."""
    a, b = np.random.default_rng(0).standard_normal((2, 512, 512)).astype(DTYPES[element])
    inputs = [Input("m, k", element, a), Input("k, n", element, b)]
    columns, rows = (
        torch.from_numpy(x.astype(np.float32, order="C")).to(getattr(torch, a.dtype.name))
        for x in (a.T, b)
    )
    program = generic("k", inputs, element, body)
    loop = partial(step.loop, columns, rows)
    return against_loops(folder, f"{work}, 512³", program, inputs, loop, floor, floor_in_place=1)


def scaled_matmuls(folder: Path) -> Iterator[Figure]:
    """PyTorch is given the operands decoded."""
    size, block = 1024, 32
    blocks = (2, size, size // block)
    random = np.random.default_rng(1)
    a, b = random.integers(0, 16, (*blocks, block), np.uint8).view(DTYPES["f4E2M1FN"])
    s, t = random.integers(115, 135, blocks, np.uint8).view(DTYPES["f8E8M0FNU"])
    columns, rows = (
        torch.from_numpy(x.astype(np.float32) * scales.astype(np.float32)[..., None])
        .reshape(size, size)
        .T.contiguous()
        for x, scales in ((a, s), (b, t))
    )
    loop = partial(ADD_PRODUCT.loop, columns, rows)
    for spelling, reductions, shape, scale in [
        ("as IREE spells it", "k, j", a.shape, "k"),
        ("with floordiv", "k", (size, size), f"k floordiv {block}"),
    ]:
        inputs = [
            Input(f"m, {reductions}", "f4E2M1FN", a.reshape(shape)),
            Input(f"n, {reductions}", "f4E2M1FN", b.reshape(shape)),
            Input(f"m, {scale}", "f8E8M0FNU", s),
            Input(f"n, {scale}", "f8E8M0FNU", t),
        ]
        work = f"MXFP4 matmul {spelling}, {size}³"
        program = generic(reductions, inputs, "f32", SCALED)
        yield from against_loops(folder, work, program, inputs, loop, floor=3, floor_in_place=3)


def startup(folder: Path) -> Figure:
    output = folder / "c.npy"
    command: list[str | Path] = ["run", EXAMPLE / "program.mlir", "-o", output]
    for name in ["a", "b", "a_scale", "b_scale"]:
        command += ["-i", EXAMPLE / f"{name}.npy"]
    ours = time_process(*command, output=output)
    peer = [sys.executable, "-c", "import numpy"]
    theirs = harness.best_seconds(lambda: subprocess.run(peer, check=True))
    return Figure("The demo's matmul", ours, "Importing NumPy", theirs)


def bodies(folder: Path) -> Iterator[Figure]:
    yield startup(folder)
    for element, floor in {"f32": 2, "bf16": 1}.items():
        body = MULTIPLY_ADD.format("%x0", "%x1", element)
        yield from matrices(folder, f"{element} matmul", element, body, ADD_PRODUCT, floor)
    yield from matrices(folder, "f32 greatest distances", "f32", DISTANCE, KEEP_DISTANCE, 1)
    yield from scaled_matmuls(folder)

"""The interpreter's own costs: starting up, and the bodies of linalg.generic.

A body rounds at every step, as a PyTorch loop on K does, so the two must agree to the bit.
"""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
import numpy as np
import torch
from dtypes import DTYPES, Array, bits
from scorecard import Figure, time_process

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


def add_product(total: Any, column: Any, row: Any, spare: Any) -> None:
    total.add_(torch.mul(column, row, out=spare))


def keep_distance(total: Any, column: Any, row: Any, spare: Any) -> None:
    torch.maximum(total, torch.sub(column, row, out=spare).abs_(), out=total)


def loop_on_k(a: Any, b: Any, step: Callable[[Any, Any, Any, Any], None]) -> Any:
    """Both matrices have K first. No step allocates."""
    total = torch.zeros(a.shape[1], b.shape[1], dtype=a.dtype)
    spare = torch.empty_like(total)
    for column, row in zip(a[:, :, None], b, strict=True):
        step(total, column, row, spare)
    return total


def against_loop(
    folder: Path,
    work: str,
    program: str,
    inputs: Sequence[Input],
    loop: Callable[[], Any],
    floor: float,
) -> Figure:
    path, output = folder / "generic.mlir", folder / "y.npy"
    path.write_text(program)
    command: list[str | Path] = ["run", path, "-o", output]
    for i, x in enumerate(inputs):
        np.save(folder / f"x{i}.npy", x.values if x.element == "f32" else bits(x.values))
        command += ["-i", folder / f"x{i}.npy"]
    ours = time_process(*command, output=output, runs=9)
    if np.load(output).tobytes() != loop().view(torch.uint8).numpy().tobytes():
        sys.exit(f"{work}: mxref and PyTorch differ")
    return Figure(work, ours, "PyTorch loop on K", harness.best_seconds(loop), floor)


def matrices(
    folder: Path,
    work: str,
    element: str,
    body: str,
    step: Callable[[Any, Any, Any, Any], None],
    floor: float,
) -> Figure:
    a, b = np.random.default_rng(0).standard_normal((2, 512, 512)).astype(DTYPES[element])
    inputs = [Input("m, k", element, a), Input("k, n", element, b)]
    columns, rows = (
        torch.from_numpy(x.astype(np.float32, order="C")).to(getattr(torch, a.dtype.name))
        for x in (a.T, b)
    )
    program = generic("k", inputs, element, body)
    return against_loop(
        folder, f"{work}, 512³", program, inputs, lambda: loop_on_k(columns, rows, step), floor
    )


def scaled_matmuls(folder: Path) -> Iterator[Figure]:
    size, block = 1024, 32
    random = np.random.default_rng(1)
    a, b = random.integers(0, 16, (2, size, size // block, block), np.uint8).view(
        DTYPES["f4E2M1FN"]
    )
    s, t = random.integers(115, 135, (2, size, size // block), np.uint8).view(DTYPES["f8E8M0FNU"])
    columns, rows = (
        torch.from_numpy(x.astype(np.float32) * scales.astype(np.float32)[..., None])
        .reshape(size, size)
        .T.contiguous()
        for x, scales in ((a, s), (b, t))
    )
    for work, loops, shape, element, scale in [
        ("as IREE spells it", "k, j", a.shape, "k, j", "k"),
        ("with floordiv", "k", (size, size), "k", f"k floordiv {block}"),
    ]:
        inputs = [
            Input(f"m, {element}", "f4E2M1FN", a.reshape(shape)),
            Input(f"n, {element}", "f4E2M1FN", b.reshape(shape)),
            Input(f"m, {scale}", "f8E8M0FNU", s),
            Input(f"n, {scale}", "f8E8M0FNU", t),
        ]
        yield against_loop(
            folder,
            f"MXFP4 matmul {work}, {size}³",
            generic(loops, inputs, "f32", SCALED),
            inputs,
            lambda: loop_on_k(columns, rows, add_product),
            floor=2,
        )


def startup(folder: Path) -> Figure:
    output = folder / "c.npy"
    command: list[str | Path] = ["run", EXAMPLE / "program.mlir", "-o", output]
    for name in ["a", "b", "a_scale", "b_scale"]:
        command += ["-i", EXAMPLE / f"{name}.npy"]
    ours = time_process(*command, output=output, runs=9)
    peer = [sys.executable, "-c", "import numpy"]
    theirs = harness.best_seconds(lambda: subprocess.run(peer, check=True))
    return Figure("The demo's matmul", ours, "Importing NumPy", theirs)


def bodies(folder: Path) -> Iterator[Figure]:
    yield startup(folder)
    for element, floor in {"f32": 2, "bf16": 1}.items():
        body = MULTIPLY_ADD.format("%x0", "%x1", element)
        yield matrices(folder, f"{element} matmul", element, body, add_product, floor)
    yield matrices(folder, "f32 greatest distances", "f32", DISTANCE, keep_distance, 1)
    yield from scaled_matmuls(folder)

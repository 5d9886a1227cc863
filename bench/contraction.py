"""Exact dots. floors.py runs the sections; by itself, this times more cases in memory."""

from __future__ import annotations

import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import ceilings
import harness
import jax
import numpy as np
import torch
from dots import Dot, Operand, hlo, in_jax, linalg, time_dot
from dtypes import DTYPES, Array, bits
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from scorecard import GROWTH, Figure, Rival

SIZE = 4096
# The route in NumPy that sets each format's floor, and the multiple of its speed.
FLOORS = {"MXFP4": ("f32", 2.5), "MXFP8": ("f64", 1), "bf16": ("f64", 1)}
# MXFP4 may take 1.5 times as long as PyTorch's fastest float GEMM.
BESIDE_PYTORCH = 1 / 1.5
# What holds PyTorch and NumPy to an older instruction set.
OLDER_CPUS = {
    "avx512": {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_BF16"},
    "avx2": {
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "ATEN_CPU_CAPABILITY": "avx2",
        "OPENBLAS_CORETYPE": "Haswell",
    },
}
# An unfriendly case may take ten times as long as the friendly one.
CLIFF = 0.1


def normal(seed: int, *shape: int) -> Array:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@cache
def gaussian(name: str, rows: int, columns: int, depth: int, *batch: int) -> Dot:
    sides = enumerate((rows, columns))
    lhs, rhs = (Operand.quantize(normal(i, *batch, side, depth), name) for i, side in sides)
    return Dot(lhs, rhs)


def cube(name: str, size: int = SIZE) -> Dot:
    return gaussian(name, size, size, size)


def decoded(dot: Dot, arguments: list[Array], wide: str) -> list[Array]:
    """Both matrices with their scales applied."""
    matrices = [x.astype(DTYPES[wide]) for x in arguments[:2]]
    for matrix, scales, axis in zip(matrices, arguments[2:], dot.contracting, strict=False):
        before, after = scales.shape[: axis + 1], scales.shape[axis + 1 :]
        blocks = matrix.reshape(*before, -1, *after)
        blocks *= scales.astype(DTYPES[wide]).reshape(*before, 1, *after)
    return matrices


@cache
def numpy_route(name: str, wide: str) -> tuple[float, Array]:
    """The seconds that NumPy takes to decode and multiply a cube in memory, and its result."""
    dot = cube(name)
    arguments = dot.arguments()
    results: list[Array] = []

    def multiply() -> None:
        a, b = decoded(dot, arguments, wide)
        results[:] = [a @ b]

    return harness.best_seconds(multiply), results[0]


def xla_seconds(name: str) -> float:
    """Its result is not exact, so it need only be close."""
    dot = cube(name)
    work = partial(in_jax(dot), *jax.device_put(dot.arguments()))
    if not np.allclose(np.asarray(work()), numpy_route(name, "f64")[1], atol=0.01):
        sys.exit(f"{name}: XLA disagrees with NumPy")
    return harness.best_seconds(lambda: work().block_until_ready(), 2)


def pytorch_gemm(name: str) -> Rival:
    """PyTorch's fastest float GEMM on a cube that is already decoded."""
    dot = cube(name)
    a, b = map(torch.from_numpy, decoded(dot, dot.arguments(), "f32"))

    def gemm(key: str, by_columns: bool, size: int) -> Rival:
        lhs, rhs = (x[:size, :size].to(types[key]).contiguous() for x in (a, b))
        rhs = rhs.T.contiguous().T if by_columns else rhs
        return Rival(f"PyTorch {key}", lambda: torch.mm(lhs, rhs))

    # A type that the CPU lacks would take minutes at the full size.
    types = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}
    trials = {key: harness.best_seconds(gemm(key, True, 768).work, 5) for key in types}
    candidates = [
        gemm(key, by_columns, SIZE)
        for key, trial in trials.items()
        if trial < 2 * min(trials.values())
        for by_columns in (False, True)
    ]
    for candidate in 2 * candidates:
        candidate.take_turn()
    return min(candidates, key=lambda candidate: candidate.seconds)


def dots(folder: Path) -> Iterator[Figure]:
    for name, (route, floor) in FLOORS.items():
        work = f"{name} {SIZE}³"
        estimate = numpy_route(name, "f64")[1]
        # Only the times from its turns with mxref count.
        gemm = replace(pytorch_gemm(name), seconds=math.inf)
        least = BESIDE_PYTORCH if name == "MXFP4" else None
        runs = 60 if least else 5
        ours = time_dot(cube(name), folder, estimate=estimate, runs=runs, rivals=[gemm])
        yield Figure(work, ours, gemm.name, gemm.seconds, least, aim=1)
        for wide in ("f32", "f64"):
            least = floor if wide == route else None
            yield Figure(work, ours, f"NumPy {wide}", numpy_route(name, wide)[0], least)
        yield Figure(work, ours, "XLA", xla_seconds(name))
        if name == "MXFP4":
            ceiling = ceilings.int8_seconds_per_product() * SIZE**3
            yield Figure(work, ours, "int8 GEMM", ceiling, aim=0.7)
        gemm = replace(gemm, seconds=math.inf)
        ours = time_dot(cube(name).to("bf16"), folder, rivals=[gemm])
        yield Figure(f"{work} to bf16", ours, gemm.name, gemm.seconds)


def mxfp4_peers() -> str:
    gemm = pytorch_gemm("MXFP4")
    return json.dumps([gemm.name, gemm.seconds, numpy_route("MXFP4", "f32")[0]])


def older_cpus(folder: Path) -> Iterator[Figure]:
    """MXFP4's floors with every contender held to one instruction set."""
    command = [sys.executable, "-c", "import contraction; print(contraction.mxfp4_peers())"]
    for isa, limits in OLDER_CPUS.items():
        printed = subprocess.check_output(
            command, cwd=Path(__file__).parent, env=os.environ | limits
        )
        peer, seconds, numpy_seconds = json.loads(printed)
        work = f"MXFP4 {SIZE}³, {isa}"
        ours = time_dot(cube("MXFP4"), folder, f"--isa={isa}", runs=5)
        yield Figure(work, ours, peer, seconds, BESIDE_PYTORCH, aim=1)
        yield Figure(work, ours, "NumPy f32", numpy_seconds, FLOORS["MXFP4"][1])


def spellings(folder: Path) -> Iterator[Figure]:
    for name, (route, floor) in FLOORS.items():
        dot = cube(name)
        for variant, ours in {
            "HLO": time_dot(dot, folder, spelling=hlo),
            "linalg": time_dot(dot, folder, spelling=linalg),
            "to bf16": time_dot(dot.to("bf16"), folder),
            "M×K by N×K": time_dot(replace(dot, depth_last=(True, True)), folder),
            "K×M by K×N": time_dot(replace(dot, depth_last=(False, False)), folder),
        }.items():
            peer = numpy_route(name, route)[0]
            yield Figure(f"{name}, {variant}", ours, f"NumPy {route}", peer, floor)


def spread(operand: Operand, seed: int) -> Operand:
    """Moves each block's E8M0 scale by up to 2^±20."""
    assert operand.scales is not None
    steps = np.random.default_rng(seed).integers(-20, 21, operand.scales.shape)
    codes = (bits(operand.scales) + steps).astype(np.uint8)
    return replace(operand, scales=codes.view(operand.scales.dtype))


def cancelling(dot: Dot) -> Dot:
    """The second half of the depth undoes the first, but for the last product."""
    lhs, rhs = (x.map(lambda x: x[:, : x.shape[1] // 2]).tiled(1, 2) for x in (dot.lhs, dot.rhs))
    undone = lhs.values[:, lhs.values.shape[1] // 2 : -1]
    np.negative(undone, out=undone)
    return Dot(lhs, rhs, dot.result)


def gpt2(name: str) -> Dot:
    """The MLP output weights of GPT-2's first four layers by those of its last four."""
    path = hf_hub_download("openai-community/gpt2", "model.safetensors")
    with safe_open(path, "numpy") as file:
        weights = [file.get_tensor(f"h.{i}.mlp.c_proj.weight").T for i in range(12)]
    sides = (np.ascontiguousarray(np.concatenate(x)) for x in (weights[:4], weights[-4:]))
    lhs, rhs = (Operand.quantize(x, name) for x in sides)
    return Dot(lhs, rhs)


def unfriendly(folder: Path, *flags: str) -> Iterator[Figure]:
    """Each with f32 results, beside Gaussian data of its format with bf16 results."""
    size = 3072  # That of the GPT-2 matrices.
    for name in FLOORS:
        plain = cube(name, size)
        cases = {
            name: plain,
            f"{name}, GPT-2": gpt2(name),
            f"{name}, cancelling": cancelling(plain),
        }
        if plain.lhs.scales is not None:
            wide = Dot(spread(plain.lhs, 0), spread(plain.rhs, 1))
            cases[f"{name}, scales over 2^±20"] = wide
            cases[f"{name}, both"] = cancelling(wide)
        if name == "MXFP4":
            cases |= {"NVFP4": cube("NVFP4", size), "NVFP4, GPT-2": gpt2("NVFP4")}
        friendly = time_dot(plain.to("bf16"), folder, *flags).seconds
        for work, dot in cases.items():
            ours = time_dot(dot, folder, *flags)
            yield Figure(work, ours, f"Friendly {name}", friendly, CLIFF)


def thin(folder: Path, *flags: str) -> Iterator[Figure]:
    """Such shapes move much data for few products, so the yardstick counts both.

    It is the friendly case's time for as many products, plus a copy in memory of the files.
    """
    for name in FLOORS:
        friendly = time_dot(cube(name).to("bf16"), folder, *flags).seconds / SIZE**3
        vector = gaussian(name, 2048, 1, 8192)
        matrix = vector.lhs.tiled(8, 1)
        cases = {
            "16384×8192 by a vector": Dot(matrix, vector.rhs),
            "a vector by 8192×16384": Dot(vector.rhs, matrix),
        }
        for side, count in ((32, 1 << 15), (4, 1 << 19)):
            few = gaussian(name, side, side, 64, count // 16)
            many = Dot(few.lhs.tiled(16, 1, 1), few.rhs.tiled(16, 1, 1), depth_last=(True, True))
            cases[f"{count} of {side}×{side}×64"] = many
        for work, dot in cases.items():
            ours = time_dot(dot, folder, *flags)
            copy = 2 * ours.file_bytes * ceilings.memory_seconds_per_byte()
            fair = friendly * dot.products + copy
            yield Figure(f"{name}, {work}", ours, "Friendly and a copy", fair, CLIFF)


def growth(folder: Path) -> Iterator[Figure]:
    for name in ("MXFP4", "MXFP8"):
        small = cube(name, 2048)
        rate = time_dot(small, folder, runs=5).seconds / small.products
        side = 4416  # Its cube is ten times that of 2048.
        for work, dot in {
            "20480×2048×2048": replace(small, lhs=small.lhs.tiled(10, 1)),
            "2048×2048×20480": Dot(small.lhs.tiled(1, 10), small.rhs.tiled(1, 10)),
            f"{side}³": cube(name, side),
        }.items():
            ours = time_dot(dot, folder)
            yield Figure(f"{name} {work}", ours, "10 × 2048³", rate * dot.products, GROWTH, 1)


def main() -> None:
    seconds = harness.benchmark_seconds("contraction_bench", (sys.argv[1:] or ["."])[0])
    rows = [[name, f"{time * 1e3:.3g}"] for name, time in seconds.items()]
    harness.print_table(["In memory", "ms"], rows)


if __name__ == "__main__":
    main()

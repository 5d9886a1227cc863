"""Conversion beside ml_dtypes, PyTorch and XLA.

floors.py runs the sections; by itself, this times what has no peer. Every contender
allocates its result. Before a peer is timed, its answer is compared with that of mxref
under the peer's preset. ATEN_CPU_CAPABILITY=avx2 holds mxref to AVX2 along with PyTorch.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import ceilings
import jax
import ml_dtypes
import numpy as np
import torch
from dtypes import DTYPES, Array, bits
from harness import benchmark_seconds, best_seconds, mxref, print_table
from scorecard import GROWTH, Figure, Process, time_process

COUNT = 1 << 26
PERIOD = 1 << 18


def gaussian(name: str, count: int, positive: bool = False) -> Array:
    period = np.random.default_rng(0).standard_normal(PERIOD, np.float32)
    values = (np.abs(period) if positive else period).astype(DTYPES[name])
    return np.tile(values, count // values.size)


def peers(x: Array, to: str) -> dict[str, Callable[[], Any]]:
    """The conversion in each library that offers it, by the name of its preset."""
    dtype = np.dtype(DTYPES[to])
    found: dict[str, Callable[[], Any]] = {"ml_dtypes": partial(x.astype, dtype)}
    if hasattr(torch, x.dtype.name) and hasattr(torch, dtype.name):
        tensor = torch.from_numpy(bits(x)).view(getattr(torch, x.dtype.name))
        found["pytorch"] = partial(tensor.to, getattr(torch, dtype.name))
    if "float6" not in x.dtype.name + dtype.name:
        array = jax.device_put(x)
        convert = jax.jit(lambda x: x.astype(dtype))
        found["xla-cpu"] = lambda: convert(array).block_until_ready()
    return found


def check(x: Array, source: str, to: str, folder: Path) -> None:
    np.save(folder / "in.npy", bits(x))
    for preset, work in peers(x, to).items():
        flags = ["--type", source, "--to", to, "--policy", f"like={preset}"]
        mxref("convert", folder / "in.npy", folder / "out.npy", *flags)
        result = work()
        theirs = np.asarray(result.view(torch.uint8) if preset == "pytorch" else result)
        if theirs.tobytes() != np.load(folder / "out.npy").tobytes():
            raise SystemExit(f"{source} to {to}: mxref and {preset} disagree")


def fastest_peer(x: Array, to: str) -> tuple[float, str]:
    """Only the peers that come near the best on a first run get more."""
    works = peers(x, to)
    first = {name: best_seconds(work, 1) for name, work in works.items()}
    near = [name for name, seconds in first.items() if seconds < 4 * min(first.values())]
    return min((best_seconds(works[name]), name) for name in near)


def in_memory(pattern: str, folder: Path) -> Iterator[Figure]:
    is_held_back = ceilings.has_avx512() and torch.backends.cpu.get_cpu_capability() == "AVX2"
    kind = "convert-avx2" if is_held_back else "convert"
    times = benchmark_seconds("conversion_bench", f"^{kind}/{pattern}", min_time=1e-3, repeats=15)
    for name, seconds in times.items():
        _, source, to = name.split("/")
        x = gaussian(source, COUNT, positive="f8E8M0FNU" in (source, to))
        check(x[:PERIOD], source, to, folder)
        peer_seconds, peer = fastest_peer(x, to)
        traffic = COUNT * (x.itemsize + np.dtype(DTYPES[to]).itemsize)
        work = f"{source} to {to}"
        yield Figure(work, seconds, peer, peer_seconds, floor=2)
        least = traffic * ceilings.memory_seconds_per_byte()
        yield Figure(work, seconds, "Memory bandwidth", least, aim=0.8)


def narrowing(folder: Path) -> Iterator[Figure]:
    return in_memory("(f64/|f32/|b?f16/f8)", folder)


def widening(folder: Path) -> Iterator[Figure]:
    return in_memory("(f[468]E|b?f16/f32)", folder)


def time_to_f4(x: Array, folder: Path) -> Process:
    """Leaves the input in x.npy."""
    source, output = folder / "x.npy", folder / "f4.npy"
    np.save(source, x)
    process = time_process("convert", source, output, "--to=f4E2M1FN", output=output, runs=5)
    expected = bits(x[:PERIOD].astype(ml_dtypes.float4_e2m1fn))
    if not (np.load(output, mmap_mode="r").reshape(-1, PERIOD) == expected).all():
        sys.exit("f32 to f4E2M1FN: mxref and ml_dtypes disagree")
    return process


def file_to_file(folder: Path) -> Iterator[Figure]:
    ours, theirs = time_to_f4(gaussian("f32", COUNT), folder), folder / "theirs.npy"

    def with_ml_dtypes() -> None:
        theirs.unlink(missing_ok=True)
        np.save(theirs, bits(np.load(folder / "x.npy").astype(ml_dtypes.float4_e2m1fn)))

    work = "f32 to f4E2M1FN, 2^26, file to file"
    yield Figure(work, ours, "ml_dtypes", best_seconds(with_ml_dtypes), floor=8)


def growth(folder: Path) -> Iterator[Figure]:
    small, large = (time_to_f4(gaussian("f32", n * COUNT), folder) for n in (1, 10))
    (folder / "x.npy").unlink()
    yield Figure("f32 to f4E2M1FN, 10 × 2^26", large, "10 × 2^26", 10 * small.seconds, GROWTH, 1)


def main() -> None:
    seconds = benchmark_seconds("conversion_bench", (sys.argv[1:] or ["-^convert"])[0])
    rows = [[name, f"{time * 1e3:.3g}"] for name, time in seconds.items()]
    print_table(["In memory", "ms"], rows)


if __name__ == "__main__":
    main()

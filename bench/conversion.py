"""Conversion beside ml_dtypes, PyTorch and XLA: in memory, and from file to file.

Every contender allocates its result. Before a peer is timed, its answer is
compared with that of mxref under the peer's preset.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import jax
import ml_dtypes
import numpy as np
import numpy.typing as npt
import torch
from harness import benchmark_seconds, best_seconds, mxref, print_table

Array: TypeAlias = npt.NDArray[Any]

COUNT = 1 << 26
DTYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3": ml_dtypes.float8_e4m3,
    "f8E3M4": ml_dtypes.float8_e3m4,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E4M3B11FNUZ": ml_dtypes.float8_e4m3b11fnuz,
    "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
    "f6E3M2FN": ml_dtypes.float6_e3m2fn,
    "f6E2M3FN": ml_dtypes.float6_e2m3fn,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}


def gaussian(name: str, count: int, positive: bool = False) -> Array:
    period = np.random.default_rng(0).standard_normal(1 << 18, np.float32)
    values = (np.abs(period) if positive else period).astype(DTYPES[name])
    return np.tile(values, count // values.size)


def bits(x: Array) -> Array:
    return x.view(f"u{x.itemsize}")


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
    """Only the peers that are near the best on a part of the data run on all of it."""
    part = peers(x[: COUNT // 16], to)
    times = {name: best_seconds(work, 2) * 16 for name, work in part.items()}
    for name, work in peers(x, to).items():
        if times[name] < 2 * min(times.values()):
            times[name] = best_seconds(work)
        else:
            del times[name]
    return min((seconds, name) for name, seconds in times.items())


def in_memory(pattern: str, folder: Path) -> None:
    rows = []
    for name, seconds in benchmark_seconds("conversion_bench", f"^convert/{pattern}").items():
        _, source, to = name.split("/")
        x = gaussian(source, COUNT, positive="f8E8M0FNU" in (source, to))
        check(x[: 1 << 18], source, to, folder)
        peer_seconds, peer = fastest_peer(x, to)
        traffic = COUNT * (x.itemsize + np.dtype(DTYPES[to]).itemsize)
        rates = [f"{amount / seconds / 1e9:.1f}" for amount in (COUNT, traffic)]
        rival = f"{COUNT / peer_seconds / 1e9:.2f} ({peer})"
        rows.append([f"{source} to {to}", *rates, rival, f"{peer_seconds / seconds:.1f}"])
    print_table(["Conversion", "G elements/s", "GB/s", "Fastest peer", "Ratio"], rows)
    source_buffer = torch.ones(COUNT)
    copy = best_seconds(partial(torch.ones(COUNT).copy_, source_buffer), 5)
    print(f"A copy between existing buffers moves {8 * COUNT / copy / 1e9:.1f} GB/s.\n")


def file_to_file(folder: Path) -> None:
    source, ours, theirs = (folder / name for name in ("x.npy", "ours.npy", "theirs.npy"))
    np.save(source, gaussian("f32", COUNT))

    def with_ml_dtypes() -> None:
        theirs.unlink(missing_ok=True)
        np.save(theirs, bits(np.load(source).astype(ml_dtypes.float4_e2m1fn)))

    def with_mxref() -> None:
        ours.unlink(missing_ok=True)
        mxref("convert", source, ours, "--to", "f4E2M1FN")

    seconds, peer_seconds = best_seconds(with_mxref, 5), best_seconds(with_ml_dtypes)
    if not np.array_equal(np.load(ours), np.load(theirs)):
        raise SystemExit("the two files differ")
    times = [f"{value * 1e3:.0f} ms" for value in (seconds, peer_seconds)]
    print_table(
        ["File to file, 2^26 elements", "mxref", "ml_dtypes", "Ratio"],
        [["f32 to f4E2M1FN", *times, f"{peer_seconds / seconds:.1f}"]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of FROM/TO, as in f32/f8")
    pattern = parser.parse_args().pattern
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    with tempfile.TemporaryDirectory() as folder:
        in_memory(pattern, Path(folder))
        file_to_file(Path(folder))


if __name__ == "__main__":
    main()

"""What a call from Python adds to the library's own time, on arrays of 4096 x 4096."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import jax.numpy as jnp
import ml_dtypes
import numpy as np
from harness import BIN, best_seconds
from scorecard import Figure, run_sections

import mxref

LIMIT = 1.10
# The same program and seed as in python_bench.cc.
ADD = """
  !t = tensor<4096x4096xf32>
  func.func @add(%a: !t, %b: !t) -> !t {
    %c = arith.addf %a, %b : !t
    return %c : !t
  }"""
LIBRARIES: dict[str, Callable[[Any], Any]] = {
    "NumPy": lambda x: x.copy(),
    "PyTorch": mxref.to_torch,
    "JAX": jnp.asarray,
}
# What each call does, and how often each side makes it.
CASES = {
    "convert": ("f32 to f8E4M3FN", 300),
    "quantize": ("f32 to MXFP8", 100),
    "compare": ("f32", 100),
    "run": ("an f32 add", 150),
    "scaled_dot": ("MXFP4", 60),
}


def calls(wrap: Callable[[Any], Any]) -> dict[str, Callable[[], object]]:
    program = mxref.Program(ADD)
    inputs = mxref.make_inputs(program)
    x, y = map(wrap, inputs)
    a, b = (
        replace(q, values=wrap(q.values), scale=wrap(q.scale))
        for q in (mxref.quantize(inputs[0], "mxfp4"), mxref.quantize(inputs[1], "mxfp4", axis=0))
    )
    return {
        "convert": lambda: mxref.convert(x, "f8E4M3FN"),
        "quantize": lambda: mxref.quantize(x, "mxfp8"),
        "compare": lambda: mxref.compare(x, y),
        "run": lambda: mxref.run(program, [x, y]),
        "scaled_dot": lambda: mxref.scaled_dot(a, b),
    }


def answer_bytes(answer: object) -> bytes:
    if isinstance(answer, mxref.Quantized):
        return answer_bytes((answer.values, answer.scale))
    if isinstance(answer, tuple):
        return b"".join(map(answer_bytes, answer))
    if isinstance(answer, mxref.Comparison):
        return str(answer).encode()
    return mxref.to_numpy(answer).tobytes()


def check(work: dict[str, dict[str, Callable[[], object]]]) -> None:
    """Every library must get the same answers, and NumPy's own where it has one."""
    x, y = mxref.make_inputs(mxref.Program(ADD))
    known = {"convert": x.astype(ml_dtypes.float8_e4m3fn).tobytes(), "run": np.add(x, y).tobytes()}
    for library, its_calls in work.items():
        for name, call in its_calls.items():
            answer = answer_bytes(call())
            if answer != known.setdefault(name, answer):
                sys.exit(f"{name} gives another answer on arrays of {library}")


def time_in_cpp(server: subprocess.Popen[str], name: str) -> float:
    assert server.stdin and server.stdout
    print(name, file=server.stdin, flush=True)
    return float(server.stdout.readline())


def overhead(_folder: Path) -> Iterator[Figure]:
    work = {library: calls(wrap) for library, wrap in LIBRARIES.items()}
    check(work)
    pipe = subprocess.PIPE
    with subprocess.Popen(BIN / "python_bench", stdin=pipe, stdout=pipe, text=True) as server:
        for name, (title, repeats) in CASES.items():
            for library in LIBRARIES:
                # The sides take turns, so that other load on the machine meets both.
                times, ratios = [], []
                for _ in range(repeats):
                    times.append(time_in_cpp(server, name))
                    ratios.append(best_seconds(work[library][name], repeats=1) / times[-1])
                cpp = median(times)
                yield Figure(
                    f"{name}, {title}, on {library}", cpp * median(ratios), "C++", cpp, 1 / LIMIT
                )


if __name__ == "__main__":
    run_sections({"python": overhead}, ["python"])

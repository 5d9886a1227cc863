"""What a call from Python adds to the library's own time, on arrays of 4096 x 4096."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from statistics import median
from typing import Any

import jax.numpy as jnp
from harness import BIN, best_seconds, print_table

sys.path.insert(0, str(BIN.parent / "python"))
import mxref  # noqa: E402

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
    "convert": ("f32 to f8E4M3FN", 400),
    "quantize": ("f32 to MXFP8", 200),
    "compare": ("f32", 60),
    "run": ("an f32 add", 200),
    "scaled_dot": ("MXFP4", 15),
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


def time_in_cpp(server: subprocess.Popen[str], name: str) -> float:
    assert server.stdin and server.stdout
    print(name, file=server.stdin, flush=True)
    return float(server.stdout.readline())


def main() -> None:
    work = {library: calls(wrap) for library, wrap in LIBRARIES.items()}
    rows, worst = [], 0.0
    pipe = subprocess.PIPE
    with subprocess.Popen(BIN / "python_bench", stdin=pipe, stdout=pipe, text=True) as server:
        for name, (title, repeats) in CASES.items():
            cpp, cells = [], []
            for library in LIBRARIES:
                # The sides take turns, so that other load on the machine meets both.
                ratios = []
                for _ in range(repeats):
                    cpp.append(time_in_cpp(server, name))
                    ratios.append(best_seconds(work[library][name], repeats=1) / cpp[-1])
                cells.append(f"{median(ratios):.2f}")
                worst = max(worst, median(ratios))
            rows.append([f"`{name}`, {title}", f"{1e3 * median(cpp):.1f} ms", *cells])
    print_table(["Call", "C++", *LIBRARIES], rows)
    if worst > LIMIT:
        sys.exit(f"A call takes more than {LIMIT} times as long as in C++.")


if __name__ == "__main__":
    main()

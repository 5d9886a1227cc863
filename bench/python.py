"""What a call from Python adds to the library's own time, on arrays of 4096 x 4096."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax.numpy as jnp
from harness import BIN, benchmark_seconds, best_seconds, print_table

sys.path.insert(0, str(BIN.parent / "python"))
import mxref  # noqa: E402

ROUNDS = 12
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
TITLES = {
    "TimeConvert": "`convert`, f32 to f8E4M3FN",
    "TimeQuantize": "`quantize`, f32 to MXFP8",
    "TimeCompare": "`compare`, f32",
    "TimeRun": "`run`, an f32 add",
    "TimeScaledDot": "`scaled_dot`, MXFP4",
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
        "TimeConvert": lambda: mxref.convert(x, "f8E4M3FN"),
        "TimeQuantize": lambda: mxref.quantize(x, "mxfp8"),
        "TimeCompare": lambda: mxref.compare(x, y),
        "TimeRun": lambda: mxref.run(program, [x, y]),
        "TimeScaledDot": lambda: mxref.scaled_dot(a, b),
    }


def main() -> None:
    work = {library: calls(wrap) for library, wrap in LIBRARIES.items()}
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    # The sides take turns, so that other load on the machine meets them all.
    for _ in range(ROUNDS):
        for label, seconds in benchmark_seconds("python_bench").items():
            name, repeats = label.split("/")[:2]
            times[name, "C++"].append(seconds)
            for library in LIBRARIES:
                times[name, library].append(best_seconds(work[library][name], int(repeats)))
    best = {key: min(values) for key, values in times.items()}
    ratios = {
        name: [best[name, library] / best[name, "C++"] for library in LIBRARIES] for name in TITLES
    }
    rows = [
        [title, f"{1e3 * best[name, 'C++']:.1f} ms", *(f"{ratio:.2f}" for ratio in ratios[name])]
        for name, title in TITLES.items()
    ]
    print_table(["Call", "C++", *LIBRARIES], rows)
    if max(map(max, ratios.values())) > LIMIT:
        sys.exit(f"A call takes more than {LIMIT} times as long as in C++.")


if __name__ == "__main__":
    main()

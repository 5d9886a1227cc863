"""Times `mxref run`, as a whole process, against XLA's compiled CPU code."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import harness
import jax
import jax.numpy as jnp
import numpy as np
from jax_harness import PrintedProgram, relative_error, transformer_block, transformer_inputs


def measure(
    name: str, function: Callable[..., Any], inputs: Sequence[Any], tolerance: float
) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        program = PrintedProgram(function, inputs, Path(folder))
        ours = harness.best_seconds(program.run)
        results = program.results()
    compiled = program.lowered.compile()
    loaded = jax.device_put(inputs)
    error = max(map(relative_error, results, jax.tree.leaves(compiled(*loaded))))
    if not error <= tolerance:
        raise SystemExit(f"{name}: mxref and XLA differ by {error:.1e}")
    theirs = harness.best_seconds(lambda: jax.block_until_ready(compiled(*loaded)))
    return [name, f"{1e3 * ours:.0f} ms", f"{1e3 * theirs:.0f} ms", f"{ours / theirs:.1f}"]


def convolve(images: Any, kernel: Any) -> Any:
    return jax.lax.conv(images, kernel, (1, 1), "SAME")


def main() -> None:
    random = np.random.default_rng(0)
    block = transformer_inputs(512, 1024, jnp.bfloat16)
    images = random.standard_normal((8, 64, 56, 56)).astype(jnp.bfloat16)
    kernel = random.standard_normal((64, 64, 3, 3)).astype(jnp.bfloat16)
    logits = random.standard_normal((32, 32768), np.float32)
    rows = [
        measure("transformer block, bf16, 512 x 1024", transformer_block, block, 2e-2),
        measure("3x3 convolution, bf16, 8 x 64 x 56 x 56", convolve, [images, kernel], 1e-2),
        measure("sort, f32, 32 x 32768", jnp.sort, [logits], 0),
    ]
    harness.print_table(["Program", "mxref run", "XLA CPU", "Ratio"], rows)


if __name__ == "__main__":
    main()

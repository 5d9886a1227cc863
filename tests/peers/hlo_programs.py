"""Runs HLO that JAX prints through mxref, and compares the results with JAX's.

    python tests/peers/hlo_programs.py [--mxref PATH] [--keep DIR] [NAME...]

Each program runs twice, unedited: as lowered, and as compiled for the CPU.
Needs jax, ml_dtypes and numpy.
"""

import argparse
import pathlib
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxlib._hlo import HloPrintOptions

F8 = jnp.float8_e4m3fn
RNG = np.random.default_rng(0)


def normal(*shape: int, dtype: Any = jnp.float32):
    return RNG.standard_normal(shape).astype(dtype)


def indices(limit: int, *shape: int):
    return RNG.integers(0, limit, shape, dtype=np.int32)


def attention(q, k, v):
    return jax.nn.dot_product_attention(q, k, v, is_causal=True)


def convolution(x, w, depthwise):
    names = ("NHWC", "HWIO", "NHWC")
    x = lax.conv_general_dilated(x, w, (2, 1), "SAME", (1, 1), (1, 2), names)
    x = lax.conv_general_dilated(
        x, depthwise, (1, 1), "VALID", dimension_numbers=names, feature_group_count=4
    )
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "SAME")


def convolution_gradient(*operands):
    return jax.grad(lambda *xs: convolution(*xs).sum(), (0, 1, 2))(*operands)


def sorting(x):
    return jnp.sort(x), jnp.argsort(-x, axis=0), *lax.top_k(x, 3)


def gather_scatter(table, rows, columns):
    picked = table[rows]
    along = jnp.take_along_axis(table, columns, axis=1)
    return along, table.at[rows].add(picked * 2), table.at[rows, 1].max(0.5)


def loops(w, xs):
    def step(h, x):
        h = jnp.tanh(w @ h + x)
        return h, h

    last, history = lax.scan(step, jnp.zeros(w.shape[0]), xs)
    return history, lax.while_loop(lambda x: jnp.abs(x).sum() < 99, lambda x: x * 2, last)


def branches(x, which):
    y = lax.cond(x.sum() > 0, lambda: (x + 1, x), lambda: (x * 2, -x))
    return *y, lax.switch(which, [jnp.sin, jnp.cos, jnp.exp], x)


def arg_extremes(x):
    return jnp.argmax(x, axis=1), jnp.argmin(x), jnp.cumsum(x, axis=1), (x > 0).any(0)


def fp8_matmul(x, w):
    product = jnp.dot((x * 4).astype(F8), w, preferred_element_type=jnp.float32)
    return product / 4, lax.reduce_precision(x, 5, 2), x.astype(jnp.float8_e5m2)


def movement(x, start):
    padded = lax.pad(x, 7.0, [(1, -1, 1), (0, 2, 0)])
    window = lax.dynamic_slice(padded, (start, start), (3, 4))
    return (
        lax.dynamic_update_slice(x, window, (start, 1)).T.reshape(2, -1),
        jnp.concatenate([x[::-1, 1::2], np.arange(12, dtype=np.float32).reshape(6, 2)], 1),
    )


def functions(x):
    y = jnp.clip(x, -0.9, 0.9)
    return (
        jax.nn.gelu(x, approximate=False) + jax.nn.sigmoid(x) + jnp.arctan2(x, y),
        jnp.arcsin(y) + jnp.arccos(y) + jnp.arctanh(y) + jnp.log1p(y),
        jnp.sinh(x) + jnp.cosh(x) + jnp.arcsinh(x) + jnp.cbrt(x) + jnp.round(x) % 2,
    )


def integers(x):
    bits = lax.bitcast_convert_type(x, jnp.uint32)
    mixed = (bits >> 7 ^ ~bits) // 3 + lax.population_count(bits) + lax.clz(bits)
    return mixed, lax.bitcast_convert_type(x, jnp.int8)


def complex_matmul(a, b):
    z = lax.complex(a, b)
    product = (z @ z.conj().T) * (1.5 - 0.5j)
    return product.real, product.imag, jnp.abs(z)


CONVOLUTION_INPUTS = [normal(2, 9, 8, 3), normal(3, 3, 3, 4), normal(2, 2, 1, 4)]
PROGRAMS: dict[Callable[..., Any], list[Any]] = {
    attention: [normal(2, 8, 2, 16, dtype=jnp.bfloat16) for _ in range(3)],
    convolution: CONVOLUTION_INPUTS,
    convolution_gradient: CONVOLUTION_INPUTS,
    sorting: [normal(5, 9)],
    gather_scatter: [normal(7, 5), indices(7, 10), indices(5, 7, 2)],
    loops: [normal(6, 6), normal(4, 6)],
    branches: [normal(5), indices(3)],
    arg_extremes: [normal(4, 40)],
    fp8_matmul: [normal(8, 32), normal(32, 4, dtype=F8)],
    movement: [normal(6, 5), np.array(2, np.int32)],
    functions: [normal(20)],
    integers: [normal(3, 4)],
    complex_matmul: [normal(3, 5), normal(3, 5)],
}


def whole_text(compiled) -> str:
    """As compiled.as_text(), which leaves out the values of large constants."""
    options = HloPrintOptions()
    options.print_large_constants = True
    return compiled.runtime_executable().hlo_modules()[0].to_string(options)


def as_stored(x):
    """NumPy has no narrow floats, so files hold their bits."""
    return x if x.dtype.isbuiltin == 1 else x.view(f"u{x.itemsize}")


def disagreement(actual, expected) -> str:
    """Floats may differ by four epsilons of the largest element."""
    if not jnp.issubdtype(expected.dtype, jnp.floating) or expected.itemsize == 1:
        same = np.array_equal(actual, as_stored(expected))
        return "" if same else "the bits differ"
    want = expected.astype(np.float64)
    error = np.abs(actual.view(expected.dtype).astype(np.float64) - want).max()
    limit = 4 * float(jnp.finfo(expected.dtype).eps) * np.abs(want).max()
    return "" if error <= limit else f"off by {error:g}, beyond {limit:g}"


def check(mxref: str, program: pathlib.Path, inputs, expected) -> str:
    """What went wrong, or nothing."""
    command = [mxref, "run", str(program)]
    for i, x in enumerate(inputs):
        path = program.with_suffix(f".arg{i}.npy")
        np.save(path, as_stored(x))
        command += ["-i", str(path)]
    outputs = [program.with_suffix(f".out{i}.npy") for i in range(len(expected))]
    for path in outputs:
        command += ["-o", str(path)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        return run.stderr.strip() or f"exit code {run.returncode}"
    for i, (path, want) in enumerate(zip(outputs, expected, strict=True)):
        if problem := disagreement(np.load(path), np.asarray(want)):
            return f"result {i}: {problem}"
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mxref", default="build/bin/mxref")
    parser.add_argument("--keep", help="a folder to leave the files in")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = pathlib.Path(options.keep or scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for function, inputs in PROGRAMS.items():
            if options.names and function.__name__ not in options.names:
                continue
            lowered = jax.jit(function).lower(*inputs)
            compiled = lowered.compile()
            expected = jax.tree.leaves(compiled(*inputs))
            texts = {"lowered": lowered.as_text("hlo"), "compiled": whole_text(compiled)}
            for stage, text in texts.items():
                program = folder / f"{function.__name__}-{stage}.hlo"
                program.write_text(text)
                problem = check(options.mxref, program, inputs, expected)
                print(f"{program.stem}: {problem or 'agrees'}")
                failures += bool(problem)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

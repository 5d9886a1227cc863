"""Prints programs with JAX, runs each unedited through mxref, and compares.

    python tests/peers/jax_programs.py [NAME...]

Needs the packages in bench/requirements.txt, and build/bin/mxref. A tolerance is
relative to the largest expected magnitude; integers must be equal.
"""

import sys
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy import special

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))
from jax_harness import PrintedProgram, relative_error, transformer_block, transformer_inputs

RANDOM = np.random.default_rng(1)
PROGRAMS = {}


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def integers(low, high, *shape):
    return RANDOM.integers(low, high, shape, np.int32)


def program(*inputs, tolerance=2e-6):
    def register(function):
        PROGRAMS[function.__name__] = (function, inputs, tolerance)
        return function

    return register


@program(*transformer_inputs(32, 128, jnp.bfloat16), tolerance=2e-2)
def transformer_bf16(x, weights):
    return transformer_block(x, weights)


@program(*transformer_inputs(16, 64, np.float32), tolerance=1e-5)
def transformer_gradient(x, weights):
    return jax.grad(lambda w: jnp.sum(jax.checkpoint(transformer_block)(x, w) ** 2))(weights)


def to_mxfp4(x):
    blocks = x.reshape(*x.shape[:-1], -1, 32)
    _, exponent = jnp.frexp(jnp.max(jnp.abs(blocks), axis=-1))
    scale = jnp.ldexp(1.0, exponent - 3).astype(jnp.float32)
    elements = jnp.clip(blocks / scale[..., None], -6, 6).astype(jnp.float4_e2m1fn)
    return elements.reshape(x.shape), scale.astype(jnp.float8_e8m0fnu)


def mxfp4_experts(x, weights):
    (a, a_scale), (b, b_scale) = to_mxfp4(x), to_mxfp4(weights)
    return lax.scaled_dot(
        a,
        b,
        lhs_scale=a_scale,
        rhs_scale=b_scale,
        dimension_numbers=(((2,), (2,)), ((0,), (0,))),
        preferred_element_type=jnp.float32,
    )


@program(normal(24, 64), normal(64, 4), normal(4, 96, 64), normal(4, 64, 96), tolerance=1e-5)
def mixture_of_experts_mxfp4(x, router, up, down):
    gates, experts = lax.top_k(jax.nn.softmax(x @ router / 8), 2)
    chosen = experts.reshape(-1)
    slots = jnp.take_along_axis(
        jnp.cumsum(jax.nn.one_hot(chosen, 4, dtype=jnp.int32), axis=0) - 1, chosen[:, None], 1
    )[:, 0]
    tokens = jnp.repeat(jnp.arange(24), 2)
    batches = jnp.zeros((4, 12, 64)).at[chosen, slots].set(x[tokens], mode="drop")
    outputs = mxfp4_experts(jax.nn.relu(mxfp4_experts(batches, up)), down)
    returned = outputs.at[chosen, slots].get(mode="fill", fill_value=0)
    return jax.ops.segment_sum(returned * gates.reshape(-1, 1), tokens, 24)


@program(normal(10, 6), normal(3, 6, 5), np.array([4, 0, 5], np.int32))
def ragged_experts(x, weights, sizes):
    return jax.value_and_grad(lambda w: jnp.sum(lax.ragged_dot(x, w, sizes) ** 2))(weights)


@program(normal(2, 9, 8, 4), normal(3, 2, 2, 6), normal(3, 3, 6, 5), tolerance=5e-6)
def convolution_network_gradient(images, grouped, dilated):
    layout = ("NHWC", "HWIO", "NHWC")

    def loss(images, grouped, dilated):
        x = lax.conv_general_dilated(images, grouped, (2, 1), "SAME", None, None, layout, 2)
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 1, 2, 1), "SAME")
        x = lax.conv_general_dilated(x, dilated, (1, 2), ((2, -1), (1, 3)), (2, 1), (1, 2), layout)
        x = lax.reduce_window(x, 0.0, lax.add, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
        return jnp.mean(x**2)

    return jax.value_and_grad(loss, (0, 1, 2))(images, grouped, dilated)


@program(normal(1, 2, 5, 4, 3), normal(3, 2, 2, 3, 2), normal(7), normal(3))
def other_convolutions(volume, kernel, signal, taps):
    return lax.conv(volume, kernel, (1, 2, 1), "SAME"), jnp.convolve(signal + 1j, taps * 1j - 2)


@program(np.round(normal(5, 300) * 4), integers(-3, 3, 5, 300), tolerance=0)
def sorting(x, keys):
    with_nan = x.at[:, ::7].set(jnp.nan)
    return (
        jnp.sort(x, axis=0),
        jnp.argsort(with_nan),
        jnp.argsort(x, descending=True),
        jnp.lexsort((x, keys)),
        lax.top_k(x, 9),
        jnp.argmax(x, axis=1),
        jnp.argmin(with_nan),
        jnp.median(x, axis=1),
        jnp.searchsorted(jnp.sort(x[0]), x[1]),
        jnp.unique(keys, size=6),
    )


@program(normal(12, 3, 8), normal(8, 8) / 3, normal(8, 8) / 3, tolerance=1e-5)
def recurrent_gradient(xs, w, u):
    def loss(w, u):
        def step(h, x):
            gate = jax.nn.sigmoid(x @ u)
            h = gate * h + (1 - gate) * jnp.tanh(h @ w + x)
            return h, h.sum()

        return lax.scan(step, jnp.zeros((3, 8)), xs)[1].sum()

    return jax.grad(loss, (0, 1))(w, u)


@program(normal(20, 6), integers(0, 20, 4, 9), integers(0, 6, 4, 9))
def embedding_gradient(table, ids, labels):
    def loss(table):
        logits = jax.nn.log_softmax(table[ids])
        return -jnp.take_along_axis(logits, labels[..., None], axis=-1).mean()

    return jax.value_and_grad(loss)(table)


@program(normal(4, 7, 5), integers(-2, 9, 4, 6), normal(4, 6, 5))
def batched_gather_and_scatter(x, indices, updates):
    def one(x, i, u):
        window = lax.dynamic_slice(x, (i[0], i[1]), (3, 2))
        moved = lax.dynamic_update_slice(x, window, (i[2], i[3]))
        return x[i], x.at[i].max(u), x.at[i].mul(u), x.at[i, 1:3].add(u[:, :2]), moved

    return jax.vmap(one)(x, indices, updates), x[:, indices[0], indices[1] % 5]


@program(normal(6, 40))
def running_totals(x):
    return (
        jnp.cumsum(x, axis=1),
        jnp.cumprod(x, axis=0),
        lax.cummax(x, axis=1, reverse=True),
        lax.cumlogsumexp(x, axis=1),
        lax.associative_scan(jnp.add, x, axis=1),
    )


@program(np.int32(27), normal(4))
def control_flow(n, x):
    def collatz(state):
        n, steps = state
        return lax.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), steps + 1

    _, steps = lax.while_loop(lambda state: state[0] != 1, collatz, (n, 0))
    return steps, lax.switch(steps % 3, [jnp.sin, jnp.cos, jnp.exp], lax.optimization_barrier(x))


@program(RANDOM.uniform(0.05, 0.95, 50).astype(np.float32), tolerance=1e-5)
def special_functions(x):
    unary = [special.erf, special.erfc, special.erfinv, special.gammaln, special.digamma]
    unary += [special.i0e, special.i1e, jnp.arcsin, jnp.arccos, jnp.arctan, jnp.arctanh]
    unary += [jnp.sinh, jnp.cosh, jnp.arcsinh, jnp.tan, jnp.cbrt, jnp.exp2, jnp.square]
    binary = [special.zeta(x + 2, x), special.polygamma(2, x), special.gammainc(x + 1, x)]
    return [f(x) for f in unary], binary, jnp.nextafter(x, 2), jnp.arccosh(x + 1)


@program(normal(4, 5) + 1j * normal(4, 5))
def complex_numbers(z):
    return z @ z.conj().T, jnp.exp(z) / z, jnp.abs(z), jnp.sqrt(z).sum(), jnp.sort(z), z.max(0)


@program(jax.random.key_data(jax.random.key(3)), normal(5, 30))
def sampling(key_data, logits):
    first, second = jax.random.split(jax.random.wrap_key_data(key_data))
    return (
        jax.random.bits(first, (7,)),
        jax.random.categorical(second, logits),
        jax.random.normal(first, (9,)),
        jax.random.permutation(second, 20),
    )


@program(normal(64) * np.logspace(-9, 6, 64, dtype=np.float32), tolerance=0)
def narrow_types(x):
    formats = [(5, 10), (8, 7), (4, 3), (2, 1), (8, 1), (5, 0)]
    return (
        [lax.bitcast_convert_type(lax.reduce_precision(x, *f), jnp.int32) for f in formats],
        lax.bitcast_convert_type(x, jnp.uint8),
        lax.bitcast_convert_type(x.astype(jnp.float8_e5m2), jnp.uint8),
        jnp.clip(x, -100, 100).astype(jnp.int8) @ jnp.arange(64, dtype=jnp.int8),
    )


# XLA's CPU backend skips the rounding of BF16_BF16_F32, so that one is left out.
@program(normal(8, 32), normal(32, 8), tolerance=3e-5)
def dot_algorithms(a, b):
    names = ["F32_F32_F32", "BF16_BF16_F32_X3", "BF16_BF16_F32_X6"]
    return [lax.dot(a, b, precision=lax.DotAlgorithmPreset[name]) for name in names]


def differences(name):
    """One line for each result that misses its tolerance."""
    function, inputs, tolerance = PROGRAMS[name]
    with tempfile.TemporaryDirectory() as folder:
        printed = PrintedProgram(function, inputs, Path(folder))
        printed.run()
        results = printed.results()
    expected = jax.tree.leaves(printed.lowered.compile()(*inputs))
    problems = []
    for i, (ours, theirs) in enumerate(zip(results, expected, strict=True)):
        error = relative_error(ours, theirs)
        if not error <= (tolerance if jnp.issubdtype(theirs.dtype, jnp.inexact) else 0):
            problems.append(f"result {i} differs by {error:.1e}")
    return problems


def main():
    failed = False
    for name in sys.argv[1:] or PROGRAMS:
        problems = differences(name)
        print(f"{name}: {'; '.join(problems) or 'agrees'}", flush=True)
        failed |= bool(problems)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()

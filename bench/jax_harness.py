"""Runs what JAX prints through mxref, and a model to try that on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import harness
import jax
import jax.numpy as jnp
import numpy as np


def _storage(dtype: Any) -> Any:
    """The type in a .npy file: bit patterns for the floats that NumPy lacks."""
    is_narrow = jnp.issubdtype(dtype, jnp.floating) and not dtype.name[5:].isdigit()
    return np.dtype(f"u{dtype.itemsize}") if is_narrow else dtype


class PrintedProgram:
    """A function's StableHLO, unedited, and its inputs, as files in a folder."""

    def __init__(self, function: Callable[..., Any], inputs: Sequence[Any], folder: Path) -> None:
        self.lowered = jax.jit(function, keep_unused=True).lower(*inputs)
        (folder / "program.mlir").write_text(self.lowered.as_text())
        self._command: list[str | Path] = ["run", folder / "program.mlir"]
        for i, value in enumerate(map(np.asarray, jax.tree.leaves(inputs))):
            np.save(folder / f"arg{i}.npy", value.view(_storage(value.dtype)))
            self._command += ["-i", folder / f"arg{i}.npy"]
        self._outputs = {
            folder / f"result{i}.npy": info.dtype
            for i, info in enumerate(jax.tree.leaves(self.lowered.out_info))
        }
        for path in self._outputs:
            self._command += ["-o", path]

    def run(self) -> None:
        harness.mxref(*self._command)

    def results(self) -> list[Any]:
        return [np.load(path).view(dtype) for path, dtype in self._outputs.items()]


def relative_error(actual: Any, expected: Any) -> float:
    """The largest difference, over the largest expected magnitude."""
    actual, expected = (np.asarray(x).astype(np.complex128) for x in (actual, expected))
    return float(np.abs(actual - expected).max() / max(np.abs(expected).max(), 1e-300))


def _rms_norm(x: Any, gain: Any) -> Any:
    wide = x.astype(jnp.float32)
    scale = jax.lax.rsqrt(jnp.mean(wide * wide, axis=-1, keepdims=True) + 1e-6)
    return (wide * scale).astype(x.dtype) * gain


def transformer_block(x: Any, weights: dict[str, Any]) -> Any:
    """Causal attention with heads of 64 and a GELU layer, each after an RMS norm."""
    tokens, width = x.shape
    qkv = _rms_norm(x, weights["gain1"]) @ weights["qkv"]
    q, k, v = (part.reshape(tokens, -1, 64) for part in jnp.split(qkv, 3, axis=-1))
    scores = jnp.einsum("qhd,khd->hqk", q, k, preferred_element_type=jnp.float32) / 8
    scores = jnp.where(jnp.tril(jnp.ones((tokens, tokens), bool)), scores, -1e30)
    attended = jnp.einsum("hqk,khd->qhd", jax.nn.softmax(scores).astype(x.dtype), v)
    x = x + attended.reshape(tokens, width) @ weights["out"]
    return x + jax.nn.gelu(_rms_norm(x, weights["gain2"]) @ weights["up"]) @ weights["down"]


def transformer_inputs(tokens: int, width: int, dtype: Any) -> tuple[Any, dict[str, Any]]:
    random = np.random.default_rng(0)

    def matrix(rows: int, columns: int) -> Any:
        return (random.standard_normal((rows, columns)) / np.sqrt(rows)).astype(dtype)

    return random.standard_normal((tokens, width)).astype(dtype), {
        "gain1": random.uniform(0.5, 1.5, width).astype(dtype),
        "gain2": random.uniform(0.5, 1.5, width).astype(dtype),
        "qkv": matrix(width, 3 * width),
        "out": matrix(width, width),
        "up": matrix(width, 4 * width),
        "down": matrix(4 * width, width),
    }

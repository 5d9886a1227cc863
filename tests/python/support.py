"""What the test files share."""

import contextlib
import gc
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np

import mxref

ROOT = Path(__file__).resolve().parents[2]
CAPTURE = ROOT / "examples" / "h100_mxfp8"


def identity(tensor):
    """A program that returns its argument, of a type such as "4xf32"."""
    return f"func.func @f(%x: tensor<{tensor}>) -> tensor<{tensor}> {{return %x: tensor<{tensor}>}}"


def capture(folder=CAPTURE):
    """A program, its inputs as bit patterns, and what an H100 gave."""
    inputs = [np.load(folder / f"{name}.npy") for name in ("a", "b", "a_scale", "b_scale")]
    return folder / "program.mlir", inputs, np.load(folder / "h100.npy")


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def command(*arguments):
    return python("-m", "mxref", *arguments)


def assert_same(actual, expected):
    """The same type, shape and bits, by NumPy alone."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


@contextlib.contextmanager
def room_for_one_mebibyte():
    """mxref can hold one array of that size, and NumPy may allocate none."""
    gc.collect()
    limit = mxref.set_memory_limit("1.5M")
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 2**19
    finally:
        tracemalloc.stop()
        mxref.set_memory_limit(limit)

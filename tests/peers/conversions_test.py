"""Each `like=` preset against the implementation that it names."""

import ctypes
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import jax
import ml_dtypes
import numpy as np
import torch
from peers import DTYPES, bits, mxref

CUDA_INCLUDE = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include")
NARROW = [name for name in DTYPES if name not in ("f64", "f32")]
SOURCES = ["f64", "f32", "f16", "bf16"]


def inputs(name):
    """All codes of a narrow type; of a wide one, narrow types' ties and their neighbours."""
    dtype = np.dtype(DTYPES[name])
    if dtype.itemsize <= 2:
        return np.arange(1 << ml_dtypes.finfo(dtype).bits, dtype=f"u{dtype.itemsize}").view(dtype)
    ties = (np.arange(1 << 20, dtype=np.uint32) << 12).view(np.float32)
    in_f16_range = np.abs(np.log2(np.abs(ties))) < 26
    codes = bits(ties[in_f16_range | (bits(ties) % (1 << 15) == 0)].astype(dtype))
    return np.concatenate([codes - 1, codes, codes + 1]).view(dtype)


def pairs(types):
    narrowing = [(a, b) for a in SOURCES for b in types if a != b]
    return narrowing + [(a, "f32") for a in types]


def version(module):
    return tuple(int(part) for part in module.__version__.split(".")[:2])


def call(function, x, to, *arguments):
    """Calls a C function that takes an input, an output and a count."""
    out = np.zeros(x.shape, DTYPES[to])
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (x, out)]
    function(*pointers, ctypes.c_size_t(x.size), *arguments)
    return out


def shared_library(compiler_command, source=None):
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/peer.so"
        command = [*compiler_command, "-O1", "-w", "-shared", "-fPIC", "-o", path]
        subprocess.run(command, input=source, text=True, check=True)
        return ctypes.CDLL(path)


def expanded_by_mlir(source, to):
    """Compiles one cast as --arith-expand lowers it."""
    width, stored = {}, {}
    for name in (source, to):
        width[name] = f"i{ml_dtypes.finfo(DTYPES[name]).bits}"
        stored[name] = f"i{8 * np.dtype(DTYPES[name]).itemsize}"
    cast = "extf" if to == "f32" else "truncf"
    program = f"""
    func.func @cast(%in: !llvm.ptr, %out: !llvm.ptr, %count: i64) {{
      %zero = arith.constant 0 : i64
      %one = arith.constant 1 : i64
      scf.for %i = %zero to %count step %one : i64 {{
        %p = llvm.getelementptr %in[%i] : (!llvm.ptr, i64) -> !llvm.ptr, {stored[source]}
        %q = llvm.getelementptr %out[%i] : (!llvm.ptr, i64) -> !llvm.ptr, {stored[to]}
        %code = llvm.load %p : !llvm.ptr -> {width[source]}
        %x = arith.bitcast %code : {width[source]} to {source}
        %y = arith.{cast} %x : {source} to {to}
        %result = arith.bitcast %y : {to} to {width[to]}
        %wide = arith.extui %result : {width[to]} to i64
        %whole = arith.trunci %wide : i64 to {stored[to]}
        llvm.store %whole, %q : {stored[to]}, !llvm.ptr
      }}
      return
    }}"""
    expand = "--arith-expand=include-bf16 include-f8e8m0 include-f4e2m1"
    lower = ["--canonicalize", "--convert-scf-to-cf", "--convert-to-llvm"]
    for command in (["mlir-opt-22", expand, *lower], ["mlir-translate-22", "--mlir-to-llvmir"]):
        program = subprocess.check_output(command, input=program, text=True)
    return shared_library(["clang-22", "-x", "ir", "-"], program).cast


class Presets(unittest.TestCase):
    def setUp(self):
        self.enterContext(np.errstate(all="ignore"))

    def check(self, conversions, peer, *policies):
        """Any NaN equals any NaN; all else must be equal bit for bit."""
        flags = [word for policy in policies for word in ("--policy", policy)]
        for source, to in conversions:
            with self.subTest(source=source, to=to):
                x = inputs(source)
                expected = peer(x, source, to)
                actual = mxref("convert", x, "out.npy", "--to", to, *flags).view(DTYPES[to])
                wrong = (bits(actual) != bits(expected)) & ~(np.isnan(actual) & np.isnan(expected))
                examples = [
                    f"{bits(x)[i]:#x} ({x[i]}) gives {actual[i]}, not {expected[i]}"
                    for i in np.flatnonzero(wrong)[:3]
                ]
                self.assertFalse(examples, f"{wrong.sum()} of {x.size} differ")

    def test_ml_dtypes(self):
        preset = "ml_dtypes-0.7" if version(ml_dtypes) > (0, 5) else "ml_dtypes"
        self.check(pairs(NARROW), lambda x, _, to: x.astype(DTYPES[to]), f"like={preset}")

    def test_pytorch(self):
        dtypes = {
            name: getattr(torch, np.dtype(dtype).name)
            for name, dtype in DTYPES.items()
            if hasattr(torch, np.dtype(dtype).name)
        }

        def peer(x, source, to):
            tensor = torch.from_numpy(x.view(np.uint8)).view(dtypes[source])
            return tensor.to(dtypes[to]).view(torch.uint8).numpy().view(DTYPES[to])

        preset = "pytorch-2.16" if version(torch) > (2, 10) else "pytorch"
        self.check(pairs([name for name in NARROW if name in dtypes]), peer, f"like={preset}")

    def test_xla_cpu(self):
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_enable_x64", True)

        def peer(x, source, to):
            result = np.array(jax.jit(lambda x: jax.lax.convert_element_type(x, DTYPES[to]))(x))
            if (source, to) == ("f64", "f8E8M0FNU"):
                # The one known difference: the preset gives code 00 here, and XLA NaN.
                tiny = (x >= np.finfo(np.float64).tiny) & (x < 2.0**-127)
                self.assertTrue(np.isnan(result[tiny]).all())
                bits(result)[tiny] = 0
            return result

        types = [name for name in NARROW if not name.startswith("f6")]
        wide = [("f64", "f32")] + [(name, "f64") for name in ["f32", *types]]
        self.check(pairs(types) + wide, peer, "like=xla-cpu")

    @unittest.skipUnless((CUDA_INCLUDE / "cuda_fp4.h").exists(), "needs the CUDA headers")
    def test_cuda(self):
        code = Path(__file__).with_name("cuda_conversions.cu")
        # Without NDEBUG, the f4 and f6 functions abort on a directed mode.
        cuda = shared_library(["clang++-22", "-DNDEBUG", f"-I{CUDA_INCLUDE}", "-x", "c++", code])
        conversions = [(a, b) for a, b in pairs(NARROW) if hasattr(cuda, f"{a}_to_{b}")]
        self.assertEqual(len(conversions), 24)
        self.check(conversions, lambda x, a, b: call(cuda[f"{a}_to_{b}"], x, b), "like=cuda")
        for number, mode in enumerate(["nearest-even", "toward-zero", "upward", "downward"]):
            self.check(
                [("f32", "f4E2M1FN")],
                lambda x, _, to, number=number: call(cuda.f32_to_f4E2M1FN_by_mode, x, to, number),
                "like=cuda",
                f"rounding={mode}",
            )

    @unittest.skipUnless(shutil.which("mlir-opt-22"), "needs mlir-opt-22")
    def test_arith_expand(self):
        types = ["bf16", "f8E8M0FNU", "f4E2M1FN"]
        conversions = [("f32", name) for name in types] + [(name, "f32") for name in types]
        conversions += [("bf16", "f8E8M0FNU"), ("bf16", "f4E2M1FN"), ("f64", "f8E8M0FNU")]
        self.check(
            conversions, lambda x, a, b: call(expanded_by_mlir(a, b), x, b), "like=arith-expand"
        )

"""The quantisers and layouts against torchao's."""

import unittest

import ml_dtypes
import numpy as np
import torch
from peers import mxref
from torchao.prototype.mx_formats import constants, mx_tensor, nvfp4_tensor
from torchao.prototype.mx_formats.utils import to_blocked
from torchao.quantization import quant_primitives

MX_FORMATS = {
    "mxfp8": torch.float8_e4m3fn,
    "mxfp8-e5m2": torch.float8_e5m2,
    "mxfp6": constants.DTYPE_FP6_E2M3,
    "mxfp6-e3m2": constants.DTYPE_FP6_E3M2,
    "mxfp4": torch.float4_e2m1fn_x2,
}


def samples(spread):
    """Normal data whose rows differ in scale by up to 2^spread either way."""
    random = np.random.default_rng(0)
    x = random.standard_normal((384, 1024)) * 2.0 ** random.uniform(-spread, spread, (384, 1))
    for dtype, torch_dtype in [(np.float32, torch.float32), (ml_dtypes.bfloat16, torch.bfloat16)]:
        array = x.astype(dtype)
        yield array, torch.from_numpy(array.view(np.uint8)).view(torch_dtype)


def quantize(array, *flags):
    return mxref("quantize", array, "out.safetensors", *flags)


def unpacked_f6(packed):
    """safetensors packs f6, where torchao gives each element a byte."""
    fields = np.unpackbits(packed, bitorder="little").reshape(-1, 6)
    return np.packbits(fields, axis=1, bitorder="little").reshape(-1)


class Quantizers(unittest.TestCase):
    def assert_same_bytes(self, ours, theirs):
        theirs = theirs.reshape(-1).view(torch.uint8).numpy()
        np.testing.assert_array_equal(ours, theirs)

    def test_mx(self):
        for name, element in MX_FORMATS.items():
            for rule in ["floor", "ceil", "rceil", "even"]:
                for array, tensor in samples(60):
                    with self.subTest(format=name, rule=rule, source=tensor.dtype):
                        mode = mx_tensor.ScaleCalculationMode[rule.upper()]
                        scale, values = mx_tensor.to_mx(tensor, element, 32, mode)
                        flags = ["--to", name, "--rule", rule]
                        flags += ["--pack", "low"] if name == "mxfp4" else []
                        ours = quantize(array, *flags)
                        self.assert_same_bytes(ours["x_scale"], scale)
                        codes = unpacked_f6(ours["x"]) if "fp6" in name else ours["x"]
                        self.assert_same_bytes(codes, values)

    def test_nvfp4(self):
        # The plain formula has no least scale, and breaks bf16's many ties differently.
        for rule, spread in [("nvfp4-torchao", 12), ("nvfp4", 2)]:
            for array, tensor in samples(spread):
                with self.subTest(rule=rule, source=tensor.dtype):
                    g = nvfp4_tensor.per_tensor_amax_to_scale(tensor.abs().max())
                    scale, values = nvfp4_tensor.nvfp4_quantize(tensor, 16, g)
                    ours = quantize(array, "--to", "nvfp4", "--rule", rule, "--pack", "low")
                    self.assert_same_bytes(ours["x_scale_2"], g)
                    if rule == "nvfp4-torchao" or tensor.dtype == torch.float32:
                        self.assert_same_bytes(ours["x_scale"], scale)
                        self.assert_same_bytes(ours["x"], values)

    def test_fp8(self):
        blocks = {"fp8-tensor": [384, 1024], "fp8-row": [1, 1024], "fp8-block": [128, 128]}
        for name, block in blocks.items():
            for array, tensor in samples(6):
                with self.subTest(format=name, source=tensor.dtype):
                    # Given bf16, torchao would round the scale to bf16.
                    scale = quant_primitives._choose_scale_float8(tensor.float(), block)
                    values = quant_primitives._quantize_affine_float8(tensor, scale)
                    ours = quantize(array, "--to", name)
                    self.assert_same_bytes(ours["x_scale"], scale)
                    self.assert_same_bytes(ours["x"], values)

    def test_cublas_layout(self):
        array, tensor = next(samples(60))
        scale, _ = mx_tensor.to_mx(tensor[:200, :224].contiguous(), torch.float8_e4m3fn, 32)
        ours = quantize(array[:200, :224].copy(), "--to", "mxfp8", "--scale-layout", "cublas")
        self.assert_same_bytes(ours["x_scale"], to_blocked(scale.view(torch.uint8)))

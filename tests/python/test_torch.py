"""PyTorch tensors, in and out."""

import ml_dtypes
import numpy as np
import pytest
import torch
from support import assert_same, identity, room_for_one_mebibyte

import mxref

F4 = torch.float4_e2m1fn_x2
FLOATS = ["bfloat16", "float16", "float8_e8m0fnu"] + [
    f"float8_{name}" for name in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")
]


def assert_equal(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("name", FLOATS)
def test_every_code_has_the_value_that_torch_gives_it(name):
    dtype = getattr(torch, name)
    codes = torch.arange(256**dtype.itemsize).to(getattr(torch, f"int{8 * dtype.itemsize}"))
    values = codes.view(dtype).float()
    assert_equal(mxref.convert(codes.view(dtype), torch.float32), values)
    narrow = mxref.convert(values[values.isfinite()], dtype)
    assert narrow.dtype == dtype
    assert_equal(narrow.view(codes.dtype), codes[values.isfinite()])


LAYOUTS = {
    "transposed": lambda x: x.t(),
    "strided": lambda x: x[1:, ::2],
    "expanded": lambda x: x[0].expand(2, 4),
    "0-d": lambda x: x[1, 2],
    "empty": lambda x: x[:0],
    "conjugate": lambda x: x.conj(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["bfloat16", "float64", "int8", "bool", "complex64"])
def test_layouts(layout, name):
    x = torch.arange(-5, 7).reshape(3, 4).to(getattr(torch, name))
    x = LAYOUTS[layout](x * 1j if x.is_complex() else x)
    assert_equal(mxref.to_torch(x), x)


def test_a_lazy_negation_is_applied():
    x = torch.tensor([1 + 2j]).conj().imag
    assert x.is_neg()
    assert mxref.to_numpy(x).tolist() == [-2]


def test_gradients_are_ignored():
    x = torch.nn.Parameter(torch.tensor([1.0, 2.5]))
    assert_equal(mxref.convert(x * 2, "bf16"), torch.tensor([2, 5], dtype=torch.bfloat16))
    assert mxref.to_numpy(x.bfloat16()).tolist() == [1, 2.5]
    assert not mxref.run(identity("2xf32"), x)[0].requires_grad


def test_f4_pairs_lie_along_the_contiguous_axis():
    packed = torch.tensor([[0x71, 0x2A], [0x43, 0xF0], [0x65, 0x11]], dtype=torch.uint8)
    values = torch.tensor([[0.5, 6, -1, 1], [1.5, 2, 0, -6], [3, 4, 0.5, 0.5]])
    assert_equal(mxref.convert(packed.view(F4), "f32"), values)
    assert_equal(mxref.convert(packed.view(F4).t(), "f32"), values.t())
    assert_equal(mxref.convert(packed.view(F4)[:1].t(), "f32"), values[:1].t())
    assert_equal(mxref.convert(packed.view(F4)[0, 0], "f32"), values[0, :2])
    assert_equal(mxref.convert(values, F4).view(torch.uint8), packed)
    with pytest.raises(ValueError, match="stride 1"):
        mxref.convert(packed.view(F4)[:, 0], "f32")


@pytest.mark.parametrize("dtype", ["float6_e2m3fn", "float4_e2m1fn", "int4"])
def test_what_torch_cannot_hold_comes_as_numpy(dtype):
    x = mxref.convert(torch.tensor([1.0, -2, 3]), dtype)
    assert_same(x, np.array([1, -2, 3]).astype(dtype))
    with pytest.raises(TypeError, match="PyTorch has no tensor"):
        mxref.to_torch(x)


def test_copies_between_the_libraries():
    x = np.array([1, -2], ml_dtypes.float8_e5m2)
    assert mxref.to_torch(x).dtype == torch.float8_e5m2
    assert_same(mxref.to_numpy(mxref.to_torch(x)), x)
    assert mxref.to_torch(np.uint8([127, 128]), "f8E8M0FNU").float().tolist() == [1, 2]


def test_a_tensor_is_read_in_place():
    x = torch.ones(1024, 1024, dtype=torch.bfloat16)
    with room_for_one_mebibyte():
        assert mxref.convert(x, torch.float8_e4m3fn).float().sum() == x.numel()


@pytest.mark.parametrize(
    "x",
    [
        torch.eye(2).to_sparse(),
        torch.empty(2, device="meta"),
        torch.zeros(2, dtype=torch.uint8).view(torch.bits8),
    ],
    ids=["sparse", "meta", "bits"],
)
def test_unusable_tensors_are_refused(x):
    with pytest.raises(TypeError, match="mxref"):
        mxref.convert(x, "f32")


def test_flushing_subnormals_in_torch_changes_nothing():
    tiny = np.float32([2.0**-140])
    assert torch.set_flush_denormal(True)
    try:
        result = mxref.scaled_dot(tiny, np.float32([2]), dtype="f64")
        scaled = mxref.dequantize(mxref.Quantized(np.float32([3]), tiny), "f64")
    finally:
        torch.set_flush_denormal(False)
    assert (result, scaled) == (2.0**-139, 3 * 2.0**-140)

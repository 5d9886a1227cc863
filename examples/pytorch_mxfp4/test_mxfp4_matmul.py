"""Tests a PyTorch MXFP4 matmul with mxref: `pytest examples/pytorch_mxfp4`.

Put your own kernel in the place of `mxfp4_matmul`, and if it runs on a GPU, name the chip, as in
`target="b200"`.
"""

import pytest
import torch

import mxref
from mxref.testing import assert_correct_scaled_dot

BLOCK = 32
E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def decode(packed: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    pairs = packed.view(torch.uint8).long()
    codes = torch.stack([pairs & 0xF, pairs >> 4], dim=-1).flatten(-2)
    return E2M1[codes] * scale.float().repeat_interleave(BLOCK, dim=-1)


def mxfp4_matmul(
    x: torch.Tensor, x_scale: torch.Tensor, w: torch.Tensor, w_scale: torch.Tensor
) -> torch.Tensor:
    """`x @ w.T` in bf16, from float4_e2m1fn_x2 elements and float8_e8m0fnu scales."""
    return (decode(x, x_scale) @ decode(w, w_scale).T).bfloat16()


def operand(rows: int, k: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Gaussian data whose blocks differ in size, so that a misplaced scale shows."""
    torch.manual_seed(seed)
    sizes = torch.exp2(4 * torch.rand(rows, k // BLOCK)).repeat_interleave(BLOCK, dim=-1)
    quantized = mxref.quantize(sizes * torch.randn(rows, k), "mxfp4")
    return quantized.values, quantized.scale


@pytest.mark.parametrize(("m", "n", "k"), [(1, 64, 32), (128, 96, 512), (33, 200, 4096)])
def test_matmul_is_correct(m: int, n: int, k: int) -> None:
    (x, x_scale), (w, w_scale) = operand(m, k, seed=0), operand(n, k, seed=1)
    y = mxfp4_matmul(x, x_scale, w, w_scale)
    assert_correct_scaled_dot(x, w.t(), x_scale, w_scale.t(), actual=y)


def test_swapped_nibbles_are_named() -> None:
    """What a failure looks like: here the kernel gets weights that were packed the other way."""
    (x, x_scale), (w, w_scale) = operand(64, 256, seed=0), operand(64, 256, seed=1)
    pairs = w.view(torch.uint8)
    y = mxfp4_matmul(x, x_scale, pairs << 4 | pairs >> 4, w_scale)
    with pytest.raises(AssertionError, match="nibble-order"):
        assert_correct_scaled_dot(x, w.t(), x_scale, w_scale.t(), actual=y)

"""Runs the cases with cuBLAS and Triton on a Hopper card.

Usage, from bench/: python -m dumps.gpu COUNT OUTPUT.npz
"""

from __future__ import annotations

import multiprocessing
import sys
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl

from dumps.cases import BLOCK, NAMES, Operand, make_case, run_case

_TORCH = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f8E4M3FN": torch.float8_e4m3fn,
    "f8E5M2": torch.float8_e5m2,
    "f4E2M1FN": torch.uint8,
}
_TRITON = {"f8E4M3FN": "e4m3", "f8E5M2": "e5m2", "f4E2M1FN": "e2m1"}


@triton.jit
def _gemm(  # type: ignore[no-untyped-def]
    a, b, a_scale, b_scale, c, columns, depth,
    tile: tl.constexpr, step: tl.constexpr, narrow: tl.constexpr,
    a_format: tl.constexpr, b_format: tl.constexpr, packing: tl.constexpr,
):  # fmt: skip
    m = tl.program_id(0) * tile + tl.arange(0, tile)
    n = tl.program_id(1) * tile + tl.arange(0, tile)
    total = tl.zeros((tile, tile), tl.float32)
    for k in range(0, depth, step):
        terms = k // packing + tl.arange(0, step // packing)
        x = tl.load(a + m[:, None] * (depth // packing) + terms[None, :])
        y = tl.load(b + n[None, :] * (depth // packing) + terms[:, None])
        if a_format == "":
            total = tl.dot(x, y, total)
        else:
            blocks = k // 32 + tl.arange(0, step // 32)
            s = tl.load(a_scale + m[:, None] * (depth // 32) + blocks[None, :])
            t = tl.load(b_scale + n[:, None] * (depth // 32) + blocks[None, :])
            total = tl.dot_scaled(x, s, a_format, y, t, b_format, total)
        if narrow:
            total = total.to(tl.bfloat16).to(tl.float32)
    tl.store(c + m[:, None] * columns + n[None, :], total)


def _upload(x: Operand, batch: int) -> tuple[Any, Any]:
    """Padded with zeros to whole tiles."""
    name = NAMES[x.values.dtype]
    codes = x.values[batch].view(f"u{x.values.itemsize}")
    rows, terms = -len(codes) % 64, -codes.shape[1] % 128
    codes = np.pad(codes, ((0, rows), (0, terms)))
    if name == "f4E2M1FN":
        codes = codes[:, ::2] | codes[:, 1::2] << 4
    values = torch.from_numpy(np.ascontiguousarray(codes).view(np.uint8)).cuda().view(_TORCH[name])
    if x.scales is None:
        return values, values
    scales = np.pad(x.scales[batch], ((0, rows), (0, terms // BLOCK)), constant_values=127)
    return values, torch.from_numpy(np.ascontiguousarray(scales)).cuda()


def _matrix(lhs: Operand, rhs: Operand, batch: int, pick: int, step: int) -> Any:
    (a, a_scale), (b, b_scale) = _upload(lhs, batch), _upload(rhs, batch)
    names = [NAMES[x.values.dtype] for x in (lhs, rhs)]
    scaled = lhs.scales is not None
    if not scaled and not step and pick % 2 and names != ["f8E5M2", "f8E5M2"]:
        if a.element_size() == 2:
            return torch.mm(a, b.T, out_dtype=torch.float32)
        one = torch.ones((), device="cuda")
        fast = pick % 4 == 1
        return torch._scaled_mm(a, b.T, one, one, out_dtype=torch.float32, use_fast_accum=fast)
    tile = 32 if pick % 8 == 0 and not scaled else 64
    packing = 2 if names[0] == "f4E2M1FN" else 1
    formats = [_TRITON[name] if scaled else "" for name in names]
    c = torch.empty(len(a), len(b), device="cuda")
    _gemm[len(a) // tile, len(b) // tile](
        a, b, a_scale, b_scale, c, len(b), a.shape[1] * packing,
        tile, step or 64, step > 0, *formats, packing,
    )  # fmt: skip
    return c


def kernel(lhs: Operand, rhs: Operand, pick: int, step: int) -> Any:
    batches, rows, depth = lhs.values.shape
    split = [depth, depth, depth, 128, 256, 384, 640][0 if step else pick // 8 % 7]
    total = np.zeros((batches, rows, rhs.values.shape[1]), np.float32)
    for batch in range(batches):
        for k in range(0, depth, split):
            part = _matrix(lhs.terms(k, k + split), rhs.terms(k, k + split), batch, pick, step)
            total[batch] += part[:rows, : total.shape[2]].cpu().numpy()
    return total


def _capture(seed: int) -> tuple[str, Any]:
    output = run_case(make_case(seed), kernel)
    return str(seed), output.view(f"u{output.itemsize}")


if __name__ == "__main__":
    # Most of the time goes to compiling kernels, so several processes help.
    with multiprocessing.get_context("spawn").Pool(8) as pool:
        outputs = dict(pool.map(_capture, range(int(sys.argv[1])), chunksize=4))
    np.savez_compressed(sys.argv[2], **outputs)
    print(f"{len(outputs)} outputs from {torch.cuda.get_device_name()}")

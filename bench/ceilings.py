"""What this machine can do at best, by PyTorch on all cores."""

from __future__ import annotations

from functools import cache

import torch
from harness import best_seconds


def has_avx512() -> bool:
    """With VNNI, as mxref needs it."""
    return bool(torch.cpu._is_vnni_supported())


@cache
def int8_seconds_per_product() -> float:
    size = 4096
    a, b = (torch.randint(-128, 128, (size, size), dtype=torch.int8) for _ in range(2))
    if has_avx512():
        result = torch.zeros((size, size), dtype=torch.int32)
        return best_seconds(lambda: torch._int_mm(a, b, out=result), 5) / size**3
    # There _int_mm is a plain loop, which takes minutes. So this calls oneDNN itself.
    onednn = torch.ops.onednn
    operands = a.view(torch.uint8), 1.0, 0, onednn.qlinear_prepack(b, None)
    neutral = torch.ones(1), torch.zeros(1, dtype=torch.int64), None, 1.0, 0
    output: tuple[object, ...] = torch.float32, "none", [], ""
    return best_seconds(lambda: onednn.qlinear_pointwise(*operands, *neutral, *output)) / size**3


@cache
def memory_seconds_per_byte() -> float:
    """Of a copy between buffers that exist, for each byte read or written."""
    source, destination = torch.ones(1 << 26), torch.ones(1 << 26)
    return best_seconds(lambda: destination.copy_(source), 7) / (2 * int(source.nbytes))

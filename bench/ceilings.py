"""What this machine can do at best, by PyTorch on all cores."""

from __future__ import annotations

from functools import cache

import torch
from harness import best_seconds


@cache
def int8_seconds_per_product() -> float:
    size = 4096
    a, b = (torch.randint(-128, 128, (size, size), dtype=torch.int8) for _ in range(2))
    result = torch.zeros((size, size), dtype=torch.int32)
    return best_seconds(lambda: torch._int_mm(a, b, out=result), 5) / size**3


@cache
def memory_seconds_per_byte() -> float:
    """Of a copy between buffers that exist, for each byte read or written."""
    source, destination = torch.ones(1 << 26), torch.ones(1 << 26)
    return best_seconds(lambda: destination.copy_(source), 7) / (2 * source.nbytes)

"""Elementwise ops on one thread, beside PyTorch's.

PyTorch's math functions are not correctly rounded, so it is only a yardstick of
speed. scalar_test checks the bits.
"""

import json
import subprocess
import timeit
from pathlib import Path

import torch

PROGRAM = Path(__file__).resolve().parents[1] / "build/bin/elementwise_bench"
TYPES = {
    "i32": torch.int32,
    "f64": torch.float64,
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
}
TORCH_NAMES = {"shift_left": "bitwise_left_shift"}


def torch_seconds(op: str, dtype: torch.dtype, arity: int, size: int) -> float:
    """The time of one call, at best."""
    scale = 1 if dtype.is_floating_point else 32
    operands = [(torch.rand(size) * scale).to(dtype) for _ in range(arity)]
    function = getattr(torch, TORCH_NAMES.get(op, op))
    return min(timeit.repeat(lambda: function(*operands), number=10, repeat=10)) / 10


def main() -> None:
    torch.set_num_threads(1)
    command = [str(PROGRAM), "--benchmark_format=json", "--benchmark_min_time=0.1"]
    report = subprocess.run(command, check=True, capture_output=True).stdout
    print(f"{'op':<12}{'type':<6}{'size':>8}{'ns each':>10}{'PyTorch':>10}{'ratio':>8}")
    for case in json.loads(report)["benchmarks"]:
        op, type_name = case["label"].split()
        size = int(case["size"])
        ours = 1e9 / case["items_per_second"]
        theirs = torch_seconds(op, TYPES[type_name], int(case["arity"]), size)
        theirs *= 1e9 / size
        print(f"{op:<12}{type_name:<6}{size:>8}{ours:>10.2f}{theirs:>10.2f}{ours / theirs:>8.2f}")


if __name__ == "__main__":
    main()

"""Elementwise ops on one thread, beside PyTorch's.

PyTorch's math functions are not correctly rounded, so it is only a yardstick of
speed. scalar_test checks the bits.
"""

import harness
import torch

SIZE = 2**18
# The type and size that the last word of a benchmark's name stands for.
OPERANDS = {
    "i32": (torch.int32, SIZE),
    "f32": (torch.float32, SIZE),
    "f16": (torch.float16, SIZE),
    "bf16": (torch.bfloat16, SIZE),
    "f64": (torch.float64, 4096),
    "scalar": (torch.float32, 1),
}
UNARY = {"exp", "log", "tanh", "sin", "erf"}
TORCH_NAMES = {"shift_left": "bitwise_left_shift"}


def torch_seconds(op: str, dtype: torch.dtype, size: int) -> float:
    """The time of one call, at best."""
    scale = 1 if dtype.is_floating_point else 32
    operands = [(torch.rand(size) * scale).to(dtype) for _ in range(1 if op in UNARY else 2)]
    function = getattr(torch, TORCH_NAMES.get(op, op))
    return harness.best_seconds(lambda: function(*operands), repeats=100)


def main() -> None:
    torch.set_num_threads(1)
    rows = []
    for name, ours in harness.benchmark_seconds("elementwise_bench").items():
        op, kind = name.removeprefix("Run/").rsplit("_", 1)
        dtype, size = OPERANDS[kind]
        theirs = torch_seconds(op, dtype, size)
        rows.append([op, kind, f"{ours / size * 1e9:.2f}", f"{ours / theirs:.2f}"])
    harness.print_table(["Op", "Type", "ns an element", "Time / PyTorch's"], rows)


if __name__ == "__main__":
    main()

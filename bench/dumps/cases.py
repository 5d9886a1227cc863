"""Random matrix products, and the faults to plant in them. Shares nothing with mxref."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import ml_dtypes
import numpy as np

BLOCK = 32
TYPES: dict[str, Any] = {
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}
FAMILIES = {
    "bf16": ("bf16", "bf16"),
    "f16": ("f16", "f16"),
    "fp8": ("f8E4M3FN", "f8E4M3FN"),
    "fp8-mixed": ("f8E4M3FN", "f8E5M2"),
    "mxfp8": ("f8E4M3FN", "f8E4M3FN"),
    "mxfp4": ("f4E2M1FN", "f4E2M1FN"),
}
# Each fault, and the families that it can occur in.
FAULTS = {
    "scales-ignored": ["mxfp8", "mxfp4"],
    "scale-layout": ["mxfp8", "mxfp4"],
    "scale-bias": ["mxfp8", "mxfp4"],
    "nibble-order": ["mxfp4"],
    "format-confusion": ["fp8", "fp8-mixed", "mxfp8"],
    "narrow-accumulator": list(FAMILIES),
    "k-tail-dropped": list(FAMILIES),
    "output-transposed": list(FAMILIES),
    "tile-unwritten": list(FAMILIES),
    "output-truncated": list(FAMILIES),
}


@dataclass(frozen=True)
class Operand:
    """Batch x row x K, whichever way it is stored. Scales are E8M0 codes."""

    values: Any
    scales: Any
    k_last: bool = True

    def stored(self, array: Any) -> Any:
        return np.ascontiguousarray(array if self.k_last else array.swapaxes(1, 2))

    def terms(self, begin: int, end: int) -> Operand:
        scales = self.scales
        if scales is not None:
            scales = scales[..., begin // BLOCK : -(-end // BLOCK)]
        return replace(self, values=self.values[..., begin:end], scales=scales)


def _decode(x: Operand) -> Any:
    values = x.values.astype(np.float64)
    if x.scales is None:
        return values
    return np.ldexp(values, x.scales.astype(int).repeat(BLOCK, -1) - 127)


def in_known_types(lhs: Operand, rhs: Operand) -> tuple[Operand, Operand]:
    """NVIDIA's cards have no FNUZ formats, so those are decoded to bf16 first."""
    if lhs.values.dtype in NAMES and rhs.values.dtype in NAMES:
        return lhs, rhs
    a, b = (Operand(_decode(x).astype(ml_dtypes.bfloat16), None) for x in (lhs, rhs))
    return a, b


@dataclass(frozen=True)
class Case:
    seed: int
    verdict: str
    family: str
    data: str
    lhs: Operand
    rhs: Operand
    result: str


# (lhs, rhs, a number that picks the kernel, terms between roundings to bf16 or 0) -> f32.
Kernel = Callable[[Operand, Operand, int, int], Any]


def _round(wide: Any, name: str) -> Any:
    """Versions of ml_dtypes agree on rounding from f32, but not from f64."""
    return (wide if name == "f16" else wide.astype(np.float32)).astype(TYPES[name])


def _quantize(wide: Any, name: str, scaled: bool) -> tuple[Any, Any]:
    if not scaled:
        return _round(wide, name), None
    largest = float(ml_dtypes.finfo(TYPES[name]).max)
    blocks = wide.reshape(*wide.shape[:2], -1, BLOCK)
    exponents = np.floor(np.log2(np.abs(blocks).max(-1))) - np.floor(np.log2(largest))
    values = np.clip(blocks / np.exp2(exponents)[..., None], -largest, largest)
    return _round(values.reshape(wide.shape), name), (exponents + 127).astype(np.uint8)


def make_case(seed: int) -> Case:
    """Every third case is correct; the others take the faults in turn."""
    random = np.random.default_rng(seed)
    verdict = "ok" if seed % 3 == 0 else list(FAULTS)[seed // 3 % len(FAULTS)]
    family = str(random.choice(FAULTS.get(verdict, list(FAMILIES))))
    scaled = family.startswith("mx")
    data = str(random.choice(["normal", "normal", "positive", "cancel", "wide"]))
    batch = int(random.choice([1, 1, 1, 2, 3]))
    depth = int(random.choice([128, 256, 384, 512, 768, 1024, 1536, 2048, 4096]))
    if verdict == "k-tail-dropped" or random.random() < 0.2:
        depth += 32 if scaled else int(random.choice([8, 16, 24, 32, 40]))
    operands = []
    for side, name in enumerate(FAMILIES[family]):
        rows = int(random.choice([16, 24, 32, 40, 48, 64, 96, 128]))
        shape = (batch, rows, depth)
        wide = random.uniform(0.01, 1, shape) if data == "positive" else random.normal(size=shape)
        if data == "wide":
            spread = 8 if scaled else 2
            sizes = np.exp2(random.integers(-spread, spread + 1, (batch, rows, depth // BLOCK + 1)))
            wide *= sizes.repeat(BLOCK, -1)[..., :depth]
        if data == "cancel":
            quarter = depth // 4 // BLOCK * BLOCK
            wide[..., :quarter] *= 8
            wide[..., 2 * quarter : 3 * quarter] = wide[..., :quarter] * (-1) ** side
        operands.append(Operand(*_quantize(wide, name, scaled), bool(random.integers(2))))
    narrow = verdict == "output-truncated" or random.random() < 0.4
    return Case(seed, verdict, family, data, operands[0], operands[1], "bf16" if narrow else "f32")


def _misread(case: Case, x: Operand, style: int) -> Operand:
    """What a kernel with the case's fault takes the operand to be."""
    if case.verdict == "scales-ignored":
        return replace(x, scales=np.full_like(x.scales, 127))
    if case.verdict == "scale-bias":
        return replace(x, scales=x.scales + 1 if style % 2 else x.scales - 1)
    if case.verdict == "scale-layout":
        batch, rows, blocks = x.scales.shape
        buffer = x.stored(x.scales)
        if style % 2 and blocks % 4 == 0:
            read = buffer.reshape(batch, blocks // 4, rows, 4).swapaxes(1, 2)
        elif x.k_last:
            read = buffer.reshape(batch, blocks, rows).swapaxes(1, 2)
        else:
            read = buffer
        return replace(x, scales=read.reshape(batch, rows, blocks))
    if case.verdict == "nibble-order":
        pairs = x.values.reshape(*x.values.shape[:2], -1, 2)
        return replace(x, values=pairs[..., ::-1].reshape(x.values.shape))
    is_e4m3 = x.values.dtype == ml_dtypes.float8_e4m3fn
    if style % 2:
        other = ml_dtypes.float8_e5m2 if is_e4m3 else ml_dtypes.float8_e4m3fn
        return replace(x, values=x.values.view(other))
    fnuz = ml_dtypes.float8_e4m3fnuz if is_e4m3 else ml_dtypes.float8_e5m2fnuz
    return replace(x, values=x.values.view(fnuz))


def is_harmless(case: Case) -> bool:
    """Whether the fault leaves the exact result as it is, as moving equal scales does."""

    def exact(lhs: Operand, rhs: Operand, _pick: int, _step: int) -> Any:
        return _decode(lhs) @ _decode(rhs).swapaxes(1, 2)

    if case.verdict in ("ok", "narrow-accumulator"):
        return False
    with np.errstate(all="ignore"):
        outputs = [run_case(c, exact) for c in (case, replace(case, verdict="ok"))]
    return bool(outputs[0].tobytes() == outputs[1].tobytes())


def run_case(case: Case, kernel: Kernel) -> Any:
    """The output of a kernel that has the case's fault."""
    random = np.random.default_rng([case.seed, 1])
    pick, style = (int(n) for n in random.integers(1 << 20, size=2))
    lhs, rhs, step = case.lhs, case.rhs, 0
    if case.verdict.startswith(("scale", "nibble", "format")):
        sides = random.integers(1, 3 if case.verdict == "nibble-order" else 4)
        lhs = _misread(case, lhs, style) if sides & 1 else lhs
        rhs = _misread(case, rhs, style) if sides & 2 else rhs
    if case.verdict == "k-tail-dropped":
        tile = int(random.choice([64, 128]))
        kept = lhs.values.shape[2] // tile * tile
        lhs, rhs = lhs.terms(0, kept), rhs.terms(0, kept)
    if case.verdict == "narrow-accumulator":
        step = int(random.choice([32, 64, 128] if lhs.values.shape[2] > 256 else [32, 64]))
    sums = np.array(kernel(*in_known_types(lhs, rhs), pick, step), np.float32, order="C")
    if case.verdict == "output-truncated":
        sums = (sums.view(np.uint32) & 0xFFFF0000).view(np.float32)
    if case.verdict == "output-transposed":
        sums = sums.swapaxes(1, 2).reshape(sums.shape)
    if case.verdict == "tile-unwritten":
        height, width = (int(random.choice([8, 16, 32][: n // 32 + 1])) for n in sums.shape[1:])
        top = random.integers(-(-sums.shape[1] // height)) * height
        left = random.integers(-(-sums.shape[2] // width)) * width
        where = np.s_[random.integers(len(sums)), top : top + height, left : left + width]
        stale = random.permutation(sums.ravel()).reshape(sums.shape)
        sums[where] = stale[where] if style % 2 else 0
    return sums.astype(TYPES[case.result])

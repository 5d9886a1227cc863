"""Between the arrays of NumPy, PyTorch and JAX, and the library's tensors."""

from __future__ import annotations

import contextlib
import functools
import math
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import ml_dtypes  # noqa: F401 (It teaches NumPy the names of the narrow types.)
import numpy as np
from numpy.typing import NDArray

from mxref import _core
from mxref._cards import card_of, index_of
from mxref._options import make_settings, sizes

Array: TypeAlias = Any
"""A PyTorch tensor, or anything that `numpy.asarray` takes, such as a JAX array."""

DType: TypeAlias = Any
"""A name such as "f8E4M3FN" or "float8_e4m3fn", or a dtype of NumPy, PyTorch or JAX."""

# DLPack's name for the stream that mxref works on. The array's owner makes it wait for the array.
_DEFAULT_STREAM = 1


def is_torch(x: object) -> bool:
    # Whoever has a tensor has imported torch.
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def _is_jax(x: object) -> bool:
    jax = sys.modules.get("jax")
    return jax is not None and isinstance(x, jax.Array)


def _is_on_card(x: Array, settings: _core.Settings) -> bool:
    return settings.card is not None and card_of(x) == settings.card


def _fills_bytes(element: _core.ElementType) -> bool:
    return element.bits == 8 * element.bytes or element.name == "i1"


# A large call leaves the CPU's caches cold, so that even a dtype's name is slow to find.
@functools.lru_cache(typed=True)
def element_type(dtype: DType) -> _core.ElementType:
    if isinstance(dtype, str) or type(dtype).__module__ == "torch":
        return _core.parse_type(str(dtype))
    if dtype is None:
        raise TypeError("a type is needed, not None")
    return _core.parse_type(np.dtype(dtype).name)


def optional_type(dtype: DType | None) -> _core.ElementType | None:
    return None if dtype is None else element_type(dtype)


def import_array(x: Array, settings: _core.Settings) -> _core.Tensor:
    """Shares the memory of a row-major array on the CPU or the call's card, and copies others."""
    if is_torch(x):
        return _import_torch(x, settings)
    if _is_on_card(x, settings) and _fills_bytes(element := element_type(x.dtype)):
        # DLPack lacks some narrow types, which then go through the host.
        with contextlib.suppress(BufferError, RuntimeError):
            return _core.from_card(x.__dlpack__(stream=_DEFAULT_STREAM), element, settings)
    if type(x) is not np.ndarray and isinstance(x, np.ma.MaskedArray):
        raise TypeError("a mask has no meaning here; pass the array's .filled()")
    array = np.asarray(x)
    if array.dtype.type is np.void:
        raise TypeError("an array of raw bytes has no type; give it one with .view(dtype)")
    try:
        element = element_type(array.dtype)
    except ValueError:
        raise TypeError(f"mxref cannot take {type(x).__name__} of {array.dtype}") from None
    if not array.dtype.isnative:
        array = array.view(_carrier(array.dtype).newbyteorder()).astype(_carrier(array.dtype))
    return _import_bits(array, element, settings)


def check_buffer(x: Array, name: str) -> None:
    """Refuses, for a Triton pointer, an array whose elements importing would rearrange."""
    if not (x.is_contiguous() if is_torch(x) else np.asarray(x).flags.c_contiguous):
        raise ValueError(
            f"{name} is not row-major, and a kernel addresses memory by strides of its own; "
            "pass the buffer as it lies in memory, such as x.T for a transposed x"
        )


def import_optional(x: Array | None, settings: _core.Settings) -> _core.Tensor | None:
    return None if x is None else import_array(x, settings)


@functools.lru_cache(typed=True)
def _carrier(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """A dtype of the same layout that the buffer protocol can describe."""
    return np.dtype(f"{'c' if dtype.kind == 'c' else 'u'}{dtype.itemsize}")


def _import_bits(
    array: NDArray[Any], element: _core.ElementType, settings: _core.Settings
) -> _core.Tensor:
    bits = array.view(_carrier(array.dtype))
    if not bits.flags.aligned or math.gcd(*bits.strides) % bits.itemsize:
        bits = bits.copy()
    return _core.from_array(bits, element, settings)


def _import_torch(x: Any, settings: _core.Settings) -> _core.Tensor:
    import torch

    if x.layout != torch.strided or x.is_nested or x.is_meta:
        raise TypeError("mxref takes dense tensors that hold data, not sparse, nested or meta ones")
    try:
        element = element_type(x.dtype)
    except ValueError:
        raise TypeError(f"mxref cannot take a tensor of {x.dtype}") from None
    if x.is_complex():
        bits = x.detach().resolve_conj().resolve_neg()
    else:
        bits = (x.resolve_neg() if x.is_neg() else x).view(getattr(torch, f"int{8 * x.itemsize}"))

    def import_as(bits: Any, element: _core.ElementType) -> _core.Tensor:
        if not _is_on_card(bits, settings):
            return _import_bits(bits.numpy(force=True), element, settings)
        with torch.cuda.device(bits.device):
            return _core.from_card(bits.__dlpack__(stream=_DEFAULT_STREAM), element, settings)

    if element.name != "f4E2M1FN":
        return import_as(bits, element)
    # A pair lies along the axis that is contiguous in memory, as `b.t()` in torch._scaled_mm has.
    strides = x.stride() or (1,)
    contiguous = [axis for axis, stride in enumerate(strides) if stride == 1]
    if not contiguous:
        raise ValueError("no axis of this float4_e2m1fn_x2 tensor has stride 1, to hold its pairs")
    pairs = import_as(torch.atleast_1d(bits), element_type("ui8"))
    return _core.unpack_f4(pairs, contiguous[-1], settings)


def export_numpy(x: _core.Tensor, settings: _core.Settings) -> NDArray[Any]:
    """The array takes over the tensor's memory."""
    name = x.type.numpy_name
    if name == "tensorfloat32":
        return export_numpy(_core.convert(x, element_type("f32"), None, settings), settings)
    if "int" in name:
        # An integer of an odd width is extended to fill its bytes.
        array: NDArray[Any] = np.ndarray(x.shape, f"{name[0]}{x.type.bytes}", x.bytes())
        return array.astype(name, copy=False) if name in np.sctypeDict else array
    return np.ndarray(x.shape, name, x.bytes())


def _export_torch(x: _core.Tensor, settings: _core.Settings) -> Any | None:
    """None where PyTorch has no such tensor."""
    import torch

    name = x.type.numpy_name
    if name == "float4_e2m1fn" and x.shape and x.shape[-1] % 2 == 0:
        name += "_x2"
    dtype = getattr(torch, "float32" if name == "tensorfloat32" else name, None)
    # Its integers of fewer than 8 bits are names without operations.
    if dtype is None or ("int" in name and not name.endswith(f"int{8 * x.type.bytes}")):
        return None
    if name.endswith("_x2"):
        x = _core.pack_f4(x, settings)
    card = _cuda_card(settings)
    if card is not None and not torch.cuda.is_available():
        card = None
    if card is not None and name != "tensorfloat32" and all(shape := x.shape):
        return torch.from_dlpack(_core.to_card(x, card)).view(dtype).reshape(shape)
    array = export_numpy(x, settings)
    if array.dtype.kind != "c":
        array = array.view(f"i{array.itemsize}")
    tensor = torch.from_numpy(array)
    return (tensor if card is None else tensor.cuda(card)).view(dtype)


def _export_jax(x: _core.Tensor, settings: _core.Settings) -> Any | None:
    """None unless the call was on a card, and JAX has such an array there."""
    jax, card, name = sys.modules["jax"], _cuda_card(settings), x.type.numpy_name
    if card is None or not hasattr(jax.numpy, name):
        return None
    places = [d for d in jax.local_devices() if (d.platform, d.local_hardware_id) == ("gpu", card)]
    if not places or jax.dtypes.canonicalize_dtype(name) != name:
        return None
    if _fills_bytes(x.type) and all(shape := x.shape):
        return jax.dlpack.from_dlpack(_core.to_card(x, card)).view(name).reshape(shape)
    return jax.device_put(export_numpy(x, settings), places[0])


def _cuda_card(settings: _core.Settings) -> int | None:
    card = settings.card
    return index_of(card) if card is not None and card.startswith("cuda") else None


def export_like(x: _core.Tensor, inputs: Sequence[Array], settings: _core.Settings) -> Array:
    """A PyTorch tensor if any of `inputs` is one, or likewise a JAX array from a call on a card,
    where the type allows it; else a NumPy array.
    """
    array = None
    if any(map(is_torch, inputs)):
        array = _export_torch(x, settings)
    elif any(map(_is_jax, inputs)):
        array = _export_jax(x, settings)
    return export_numpy(x, settings) if array is None else array


def _read(
    x: Array, dtype: DType | None, shape: Sequence[int] | None, settings: _core.Settings
) -> _core.Tensor:
    wanted = None if shape is None else sizes("shape", shape, 0)
    return _core.read_as(import_array(x, settings), optional_type(dtype), wanted, settings)


def to_numpy(
    x: Array, dtype: DType | None = None, *, shape: Sequence[int] | None = None
) -> NDArray[Any]:
    """A copy of `x` as a NumPy array, with one element for each f4 of a PyTorch tensor.

    With a float `dtype`, integers are read as its bit patterns, and wider floats must be exact.
    Bytes that pack f4 or f6 elements are unpacked if `shape` is that of the elements.
    """
    settings = make_settings()
    return export_numpy(_read(x, dtype, shape, settings), settings)


def to_torch(x: Array, dtype: DType | None = None, *, shape: Sequence[int] | None = None) -> Array:
    """As `to_numpy`, but gives a PyTorch tensor on the CPU. f4 is packed along the last axis."""
    settings = make_settings()
    source = _read(x, dtype, shape, settings)
    tensor = _export_torch(source, settings)
    if tensor is None:
        raise TypeError(f"PyTorch has no tensor of {source.type.name} in shape {source.shape}")
    return tensor

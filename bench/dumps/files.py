"""A matrix product as a StableHLO program and .npy files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from dumps.cases import NAMES, Operand


def save(path: Path, array: Any) -> Path:
    """Narrow floats are saved as their bit patterns."""
    np.save(path, np.ascontiguousarray(array).view(f"u{array.itemsize}"))
    return path


def write_product(folder: Path, lhs: Operand, rhs: Operand, result: str) -> list[str | Path]:
    """Returns the arguments that name the program and its inputs. One batch has no axis."""
    batch = len(lhs.values)

    def tensor(shape: tuple[int, ...], name: str) -> str:
        return f"tensor<{'x'.join(map(str, shape[batch == 1 :]))}x{name}>"

    inputs = [(x.stored(x.values), NAMES[x.values.dtype]) for x in (lhs, rhs)]
    inputs += [(x.stored(x.scales), "f8E8M0FNU") for x in (lhs, rhs) if x.scales is not None]
    types = [tensor(array.shape, name) for array, name in inputs]
    output = tensor((batch, lhs.values.shape[1], rhs.values.shape[1]), result)
    arguments = ", ".join(f"%a{i}: {name}" for i, name in enumerate(types))
    k, j = (x.k_last + (batch > 1) for x in (lhs, rhs))
    b = "0" if batch > 1 else ""
    if lhs.scales is None:
        op = (
            f"dot_general %a0, %a1, batching_dims = [{b}] x [{b}], contracting_dims = [{k}] x [{j}]"
        )
        declaration = ""
    else:
        op = (
            'composite "xla.scaled_dot" %a0, %a1, %a2, %a3 {composite_attributes = '
            f"{{dimension_numbers = [[[{k}], [{j}]], [[{b}], [{b}]]], "
            f"preferred_element_type = {result}}}, decomposition = @scaled_dot}}"
        )
        declaration = f"func.func private @scaled_dot({', '.join(types)}) -> {output}\n"
    (folder / "program.mlir").write_text(
        f"func.func @main({arguments}) -> {output} {{\n"
        f"  %0 = stablehlo.{op} : ({', '.join(types)}) -> {output}\n"
        f"  return %0 : {output}\n}}\n{declaration}"
    )
    words: list[str | Path] = [folder / "program.mlir"]
    for i, (array, _) in enumerate(inputs):
        words += ["-i", save(folder / f"arg{i}.npy", array[0] if batch == 1 else array)]
    return words

"""Running a program, and judging its outputs."""

from __future__ import annotations

import codecs
import dataclasses
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias, Unpack

from numpy.typing import NDArray

from mxref import _core
from mxref._arrays import Array, check_buffer, export_like, export_numpy, import_array
from mxref._cards import chosen_card, judging_card, with_room
from mxref._functions import TracedFunction, is_function, trace
from mxref._options import (
    CheckOptions,
    RunOptions,
    checked_int,
    checked_str,
    optional_int,
    settings_from,
    sizes,
    warn,
)
from mxref._reports import Verdict


class _Lowered(Protocol):
    def as_text(self) -> str | None: ...


class _Exported(Protocol):
    def mlir_module(self) -> str: ...


class _TorchExported(Protocol):
    def module(self) -> Any: ...


_Function: TypeAlias = Callable[..., Any] | _TorchExported | TracedFunction
_Source: TypeAlias = str | bytes | os.PathLike[str] | _Lowered | _Exported | _Function


@dataclasses.dataclass(frozen=True)
class Port:
    """An argument or a result of a program."""

    type: str
    """As MLIR spells it."""
    shape: tuple[int | None, ...] | None
    """None for a size that the inputs decide; or as a whole, for a Triton pointer."""


class Program:
    """A parsed program, which several threads may run at once.

    `source` is MLIR, StableHLO, HLO or Triton IR, as text or as a path; or what JAX's `lower`,
    `compile` or `export` returns. `entry` names the function: by default main, or the only one.

    It may also be a function of PyTorch or JAX, an `nn.Module` or an `ExportedProgram`, which is
    traced on `inputs`. The program keeps their shapes and types, and the parameters as they are.
    """

    arguments: tuple[Port, ...]
    results: tuple[Port, ...]

    def __init__(self, source: _Source, inputs: Any = None, *, entry: str | None = None) -> None:
        self._from_jax = not isinstance(source, str | bytes | os.PathLike)
        self._traced = source if isinstance(source, TracedFunction) else None
        if is_function(source):
            self._traced = trace(source, inputs)
        self._text, name = _read(self._traced.text if self._traced else source)
        self._parsed = _core.parse(self._text, name, checked_str("entry", entry or ""))
        self._parameters = list(self._traced.parameters) if self._traced else []
        ports = self._parsed.arguments
        self.arguments = tuple(map(_port, ports[: len(ports) - len(self._parameters)]))
        self.results = tuple(map(_port, self._parsed.results))

    @property
    def text(self) -> str:
        """What the command reads. A module's parameters are constants in it."""
        return self._traced.whole_text() if self._traced else self._text.decode()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes `text` to a file."""
        Path(path).write_bytes(self.text.encode())

    def _flatten(self, values: Any) -> list[Array]:
        if self._from_jax and (jax := sys.modules.get("jax")):
            return list(jax.tree.leaves(values))
        if isinstance(values, Mapping):
            raise TypeError("give the arrays as a list, in the program's order")
        return list(values) if isinstance(values, list | tuple) else [values]

    def _results(self, actual: Any) -> list[Array]:
        return self._traced.results(actual) if self._traced else self._flatten(actual)

    def _arguments(self, inputs: Any) -> list[Array]:
        if self._traced:
            return self._traced.arguments(inputs) + self._parameters
        arrays = self._flatten(inputs)
        if self._from_jax and len(arrays) > len(self.arguments):
            raise ValueError(
                f"the lowering takes {len(self.arguments)} of the {len(arrays)} inputs; "
                "JAX drops unused arguments unless jit has keep_unused=True"
            )
        _check_buffers(arrays, self.arguments, "argument")
        return arrays


ProgramLike: TypeAlias = Program | _Source


def _read(source: _Source) -> tuple[bytes, bytes]:
    """A program's text, and its name for messages."""
    # Every program has a brace, and most have several lines.
    if isinstance(source, os.PathLike) or (
        isinstance(source, str) and source and not {"{", "\n"} & set(source)
    ):
        return Path(source).read_bytes().removeprefix(codecs.BOM_UTF8), os.fsencode(source)
    text: object = source
    if hasattr(source, "as_text"):
        text = source.as_text()
    elif hasattr(source, "mlir_module"):
        text = source.mlir_module()
    if isinstance(text, str):
        text = text.encode()
    if not isinstance(text, bytes):
        raise TypeError(
            "a program is text, a path, a function of PyTorch or JAX, or a lowering, "
            f"not {type(source).__name__}"
        )
    return text.removeprefix(codecs.BOM_UTF8), b"<program>"


def _check_buffers(arrays: list[Array], ports: Sequence[Port], noun: str) -> None:
    for i, (x, port) in enumerate(zip(arrays, ports, strict=False)):
        if port.shape is None:
            check_buffer(x, f"{noun} {i}")


def _port(port: _core.Port) -> Port:
    shape = tuple(None if size < 0 else size for size in port.shape)
    return Port(port.type.name, None if port.any_shape else shape)


def _parsed(program: ProgramLike, inputs: Any = None) -> Program:
    return program if isinstance(program, Program) else Program(program, inputs)


def _import(arrays: list[Array], settings: _core.Settings) -> list[_core.Tensor | str]:
    # A Python number has no type of its own, so it is read as the command reads one.
    return [repr(x) if type(x) in (int, float) else import_array(x, settings) for x in arrays]


def run(program: ProgramLike, inputs: Any = (), **options: Unpack[RunOptions]) -> tuple[Array, ...]:
    """Every result of `program`: the golden values, or with a `target`, that chip's bits.

    `inputs` is a list with an array or a number for each argument, or one array; for a JAX
    lowering, also a pytree. A function takes a list as its positional arguments, or a dict as its
    keyword arguments. For a float argument, integers of its width are bit patterns.

    With a GPU as `device`, the card's own instructions compute, the default target is the card's,
    and the results stay there. What the program prints goes to `sys.stdout` when it ends.
    """
    program = _parsed(program, inputs)
    arrays = program._arguments(inputs)
    if card := chosen_card(options.get("device"), arrays):
        options.setdefault("target", _core.target_of_card(card))
    settings = settings_from(options, RunOptions, card)
    try:
        results = _core.run(program._parsed, _import(arrays, settings), settings)
    finally:
        if settings.printed:
            print(settings.printed.decode(errors="replace"), end="")
    warn(settings.warnings)
    like = [*arrays, *(program._traced.like if program._traced else ())]
    return tuple(export_like(result, like, settings) for result in results)


def check(
    program: ProgramLike, inputs: Any, actual: Any, **options: Unpack[CheckOptions]
) -> Verdict:
    """Judges `actual`, an array for each result, with no tolerance to pick, and names the fault.

    `target` is the chip that gave it. Without one, any known chip is allowed. `precision`
    demands a grade. The verdict is "ok", "wrong" or "inconclusive", and only "ok" is true.
    Arrays on a CUDA card are judged there, unless `device` says otherwise.
    """
    program = _parsed(program, inputs)
    arrays, outputs = program._arguments(inputs), program._results(actual)
    _check_buffers(outputs, program.results, "result")
    card = judging_card(options.get("device"), [*outputs, *arrays])
    settings = settings_from(options, CheckOptions, card)
    rendered = with_room(
        lambda: _core.check(
            program._parsed, _import(arrays, settings), _import(outputs, settings), settings
        ),
        card,
    )
    warn(settings.warnings)
    return Verdict(*rendered)


def make_inputs(
    program: ProgramLike,
    seed: int = 0,
    *,
    recipe: str = "realistic",
    dynamic_size: int | None = None,
    shapes: Mapping[int, Sequence[int]] | None = None,
    values: Mapping[int, float] | None = None,
    **options: Unpack[RunOptions],
) -> tuple[NDArray[Any], ...]:
    """The inputs that `mxref run --seed` makes up, which are the same on every machine.

    `recipe` is their kind, such as "edges" or "ties". `dynamic_size` stands for each size that the
    signature leaves open. By an argument's number, `shapes` gives its shape, and `values` the value
    of all its elements.
    """
    settings = settings_from(options, RunOptions)
    parsed = _parsed(program)
    if parsed._parameters:
        parsed = Program(parsed.text)
    last = len(parsed.arguments) - 1
    inputs = _core.make_inputs(
        parsed._parsed,
        checked_int("seed", seed, 0, 2**64 - 1),
        checked_str("recipe", recipe),
        optional_int("dynamic_size", dynamic_size, 0),
        [
            (checked_int("a key of shapes", i, 0, last), sizes("a size in shapes", shape, 0))
            for i, shape in (shapes or {}).items()
        ],
        [(checked_int("a key of values", i, 0, last), float(x)) for i, x in (values or {}).items()],
        settings,
    )
    return tuple(export_numpy(x, settings) for x in inputs)

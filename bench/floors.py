"""Holds mxref to its floors of speed and memory, beside NumPy, PyTorch and JAX.

Every answer is checked. mxref is timed as a whole process, files included, but for the
conversions in memory. Its peers are timed on arrays that are already in memory. Speed is
the yardstick's time over mxref's. Fails if a floor is missed or an answer is wrong.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import card_floors
import ceilings
import contraction
import conversion
import elementwise
import jax
import judge
import torch
from scorecard import Figure, Section, run_sections

import compare
import interpreter
import python


def growth(folder: Path) -> Iterator[Figure]:
    for module in (contraction, conversion, compare):
        yield from module.growth(folder)


SECTIONS: dict[str, Section] = {
    "dots": contraction.dots,
    "dots-avx2-avx512": contraction.older_cpus,
    "convert": conversion.file_to_file,
    "narrowing": conversion.narrowing,
    "widening": conversion.widening,
    "compare": compare.cases,
    "python": python.overhead,
    "judge": judge.kernels,
    "interpreter": interpreter.bodies,
    "spellings": contraction.spellings,
    "unfriendly": contraction.unfriendly,
    "thin": contraction.thin,
    "unfriendly-avx2": lambda folder: contraction.unfriendly(folder, "--isa=avx2"),
    "thin-avx2": lambda folder: contraction.thin(folder, "--isa=avx2"),
    "elementwise": elementwise.ops,
    "elementwise-avx2": lambda folder: elementwise.ops(folder, "avx2"),
    "growth": growth,
    "card": card_floors.kernels,
}


def can_run(name: str) -> bool:
    if name == "card":
        return bool(torch.cuda.is_available())
    return ceilings.has_avx512() or "avx2" not in name


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=SECTIONS,
        default=list(filter(can_run, SECTIONS)),
        metavar="SECTION",
        help=f"some of: {', '.join(SECTIONS)}",
    )
    names = parser.parse_args().only
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    run_sections(SECTIONS, names)


if __name__ == "__main__":
    main()

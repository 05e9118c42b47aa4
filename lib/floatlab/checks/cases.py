"""Ingredients for cases, shared by the assignments."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from floatlab.checks.personal import Draw
from floatlab.formats import BF16, E4M3, E5M2, FP16, FP32, FloatFormat
from floatlab.views.text import bits_of

Item = TypeVar("Item")

TOY = FloatFormat(3, 2)  # small enough to check a counterexample in one's head
IEEE_STYLE = (E5M2, FP16, BF16, FP32)


def pick(rng: np.random.Generator, options: Sequence[Item]) -> Item:
    return options[int(rng.integers(len(options)))]


def between(rng: np.random.Generator, lowest: int, highest: int) -> int:
    """A Python int, with both ends included."""
    return int(rng.integers(lowest, highest, endpoint=True))


def around(x: float) -> list[float]:
    """`x` and the floats on both sides of it, which a rounded logarithm cannot tell apart."""
    return [x, math.nextafter(x, 0), math.nextafter(x, math.copysign(math.inf, x))]


def binade(x: float) -> int:
    """The power of two at or below the size of `x`, exactly."""
    return math.frexp(x)[1] - 1


def invented_formats(rng: np.random.Generator, count: int) -> list[FloatFormat]:
    """IEEE-style formats that nobody could have put in a table. Half have an unusual bias."""
    formats = []
    for index in range(count):
        exponent_bits, fraction_bits = between(rng, 3, 7), between(rng, 1, 12)
        bias = 2 ** (exponent_bits - 1) - 1 + (pick(rng, (-2, -1, 1, 3)) if index % 2 else 0)
        formats.append(FloatFormat(exponent_bits, fraction_bits, bias))
    return formats


def many_formats(rng: np.random.Generator) -> list[FloatFormat]:
    """The five formats of the first lesson, narrowest first, and some invented ones."""
    return [E4M3, *IEEE_STYLE, *invented_formats(rng, 6)]


def personal_format(draw: Draw) -> FloatFormat:
    """A small IEEE-style format with the usual bias, for working by hand."""
    return FloatFormat(draw.integer(3, 5), draw.integer(4, 6))


def in_words(fmt: FloatFormat) -> str:
    return (
        f"1 sign bit, {fmt.exponent_bits} exponent bits, {fmt.fraction_bits} fraction bits "
        f"and a bias of {fmt.bias}"
    )


def bits_note(value: float, *arguments: Any) -> str:
    """An exercise's `note`: the bits of a result, in the format among its arguments."""
    return bits_of(value, next(each for each in arguments if isinstance(each, FloatFormat)))

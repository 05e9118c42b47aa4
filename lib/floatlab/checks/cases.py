"""Ingredients for cases, shared by the assignments."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from floatlab.casting import round_to, spacing
from floatlab.checks.exercise import Mistake, Trait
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


def rounded_logarithm(function: Callable[..., Any]) -> Mistake:
    """The mistake of trusting `log2` beside a power of two, as `function` does."""
    return Mistake(
        "a rounded logarithm",
        function,
        "A hair away from a power of two, log2 rounds to a whole number, and floor or ceil then "
        "lands one out. `math.frexp(v)[1] - 1` is the exact power of two at or below v.",
    )


TIE = Trait(
    "`x` is exactly halfway between two values of the format",
    lambda x, fmt: math.isfinite(x) and abs(x) / spacing(x, fmt) % 1 == 0.5,
    "A tie goes to the neighbour whose last bit is 0. `round` does that to a count of steps.",
)
CARRY = Trait(
    "`x` rounds up to the next power of two",
    lambda x, fmt: binade(round_to(x, fmt)) > binade(x),
    "The count of steps then fills its field. The fraction becomes 0, and the exponent rises by 1.",
)
ROUNDS_UP = Trait(
    "the nearest value is the one further from zero",
    lambda x, fmt: abs(round_to(x, fmt)) > abs(x),
    "`int`, `//` and slicing cut off the bits that do not fit. Round the count of steps instead.",
)

"""Sums as they are done on paper: in exact fractions, and with the words for each step."""

import math
from collections.abc import Iterable
from fractions import Fraction

from floatlab.formats import FloatFormat
from floatlab.views.text import number, power

Rational = Fraction | int
HALF = Fraction(1, 2)


def two(exponent: int) -> Fraction:
    return Fraction(1 << exponent) if exponent >= 0 else Fraction(1, 1 << -exponent)


def power_of(x: Rational) -> int:
    """The power of the binade that holds `x`: 5 for 40, which lies between 2⁵ and 2⁶."""
    return math.frexp(x)[1] - 1


def step_at(x: Rational, fmt: FloatFormat) -> Fraction:
    return two(max(power_of(x), fmt.min_exponent) - fmt.fraction_bits)


def stored(x: Rational, fmt: FloatFormat) -> Fraction:
    """`x` at the nearest mark, as if the format had no largest value. `round` ties to even."""
    step = step_at(x, fmt)
    return round(x / step) * step


def num(x: Rational | float, digits: int = 12) -> str:
    """A decimal with a real minus sign. It ends in "…" if it has more digits than these."""
    if isinstance(x, Fraction | int) and x.denominator == 1 and -(10**15) < x < 10**15:
        return str(x).replace("-", "−")
    return number(x, digits).replace("-", "−")


def brief(x: Rational | float) -> str:
    """As `num`, but 3 × 2⁻²⁴ where the decimal would be long, and 2⁴⁰ likewise."""
    exact = Fraction(x)
    if exact.denominator.bit_count() == 1 and (exact.denominator > 2**8 or abs(exact) > 2**24):
        zeros = (exact.numerator & -exact.numerator).bit_length() - 1
        odd, exponent = exact.numerator >> zeros, zeros + 1 - exact.denominator.bit_length()
        if abs(odd) == 1:
            return f"{'−' if odd < 0 else ''}{power(exponent)}"
        if exponent < -8 and abs(odd) < 2**12:
            return f"{num(odd)} × {power(exponent)}"
    return num(exact)


def terminates(x: Rational) -> bool:
    """Whether its decimal ends, as 0.375 does and a third does not."""
    return pow(10, x.denominator.bit_length(), x.denominator) == 0


def term(x: Rational) -> str:
    """A number that follows an operator, where a negative one needs brackets."""
    return f"({num(x)})" if x < 0 else num(x)


def listed(values: Iterable[Rational]) -> str:
    return ", ".join(map(num, values))


def counted(count: Rational, noun: str) -> str:
    return f"{num(count)} {noun}{'' if count == 1 else 's'}"


def described(fmt: FloatFormat) -> str:
    """All that a question needs, so that no format has to be known by heart."""
    widths = f"{fmt.exponent_bits} exponent bits, {counted(fmt.fraction_bits, 'fraction bit')}"
    return f"**{fmt.name}** ({widths}, bias {fmt.bias})"


def with_fraction_bits(fmt: FloatFormat) -> str:
    return f"**{fmt.name}** ({counted(fmt.fraction_bits, 'fraction bit')})"


def invented(fmt: FloatFormat) -> str:
    return (
        f"An IEEE-style format has **{fmt.exponent_bits}** exponent bits, "
        f"**{fmt.fraction_bits}** fraction bits and a bias of **{fmt.bias}**."
    )


def _places(value: int) -> str:
    return " + ".join(str(1 << p) for p in reversed(range(value.bit_length())) if value >> p & 1)


def from_binary(value: int, width: int) -> str:
    """As in "`1010` is 8 + 2 = 10"."""
    added = f"{_places(value)} = " if value.bit_count() > 1 else ""
    return f"`{value:0{width}b}` is {added}{value}"


def to_binary(value: int, width: int) -> str:
    """As in "10 = 8 + 2, which in 4 bits is `1010`"."""
    added = f" = {_places(value)}, which" if value.bit_count() > 1 else ""
    return f"{value}{added} in {width} bits is `{value:0{width}b}`"


def finding_step(x: Rational, fmt: FloatFormat) -> str:
    """It does without the word "binade", which lesson 1 has yet to meet."""
    start, steps = two(power_of(x)), 2**fmt.fraction_bits
    return (
        f"The power of two at or just below {num(max(x, -x))} is {brief(start)}. {fmt.name} cuts "
        f"the stretch from there to {brief(2 * start)} into {power(fmt.fraction_bits)} = {steps} "
        f"steps, so the step is {brief(start)} / {steps} = {brief(start / steps)}."
    )


def nearest_whole(count: Rational) -> str:
    if count % 1 == HALF:
        return f"That is a tie, which goes to the even count, {num(round(count))}."
    return f"That rounds to {num(round(count))}." if count % 1 else "That needs no rounding."


def rounding(x: Rational, fmt: FloatFormat) -> list[str]:
    """The steps that store a positive normal number: find the step, count steps, and round."""
    start, step = two(power_of(x)), step_at(x, fmt)
    count = (x - start) / step
    return [
        finding_step(x, fmt),
        f"Count the steps above {num(start)}: ({num(x)} − {num(start)}) / {num(step)} = "
        f"{num(count, 6)}. {nearest_whole(count)}",
        f"So it is stored as {num(start)} + {round(count)} × {num(step)} = {num(stored(x, fmt))}.",
    ]


def other_neighbour(x: Rational, fmt: FloatFormat) -> Fraction | None:
    """The mark beside `x` that rounding does not pick, if `x` is between two."""
    nearest, step = stored(x, fmt), step_at(x, fmt)
    return None if nearest == x else nearest + (step if nearest < x else -step)

"""The bias, the limits of the normal range, and the step from one value to the next."""

import math
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from floatlab.casting import decode, encode, spacing
from floatlab.checks.cases import (
    CARRY,
    IEEE_STYLE,
    ROUNDS_UP,
    TIE,
    TOY,
    between,
    bits_note,
    in_words,
    invented_formats,
    many_formats,
    personal_format,
)
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Trait
from floatlab.checks.personal import Draw
from floatlab.formats import FP16, FloatFormat

ASSIGNMENT = "02_bias"

USUAL_BIAS = Exercise(
    name="usual_bias",
    reference=lambda exponent_bits: 2 ** (exponent_bits - 1) - 1,
    cases=lambda rng: {"all": [(bits,) for bits in (5, 4, 8, 2, 3, 6, 7, 9, 10, 11)]},
    hints=[
        "Four bits have a bias of 7, five 15, and eight 127. Compare those with the powers of "
        "two 8, 16 and 128.",
        "In binary the bias is a 0 followed by ones, so it has `exponent_bits - 1` ones. And n "
        "ones make `2**n - 1`.",
    ],
    mistakes=[
        Mistake(
            "exactly half the fields",
            lambda exponent_bits: 2 ** (exponent_bits - 1),
            "That is the field 100…0. The usual bias is one less, 011…1.",
        ),
        Mistake(
            "the top field",
            lambda exponent_bits: 2**exponent_bits - 1,
            "That is the highest field, so no power could be positive. The bias is about half of "
            "it: use one bit fewer.",
        ),
        Mistake(
            "^ for a power",
            lambda exponent_bits: 2 ^ (exponent_bits - 1) - 1,
            "In Python, ^ works on bits, like & and |. A power is written **.",
        ),
        Mistake(
            "* for a power",
            lambda exponent_bits: 2 * (exponent_bits - 1) - 1,
            "One star multiplies. A power is written with two: `2**n`.",
        ),
    ],
)


def _widths(fmt: FloatFormat) -> tuple[int, int, int]:
    return fmt.exponent_bits, fmt.fraction_bits, fmt.bias


def _limits(exponent_bits: int, fraction_bits: int, bias: int) -> tuple[float, float]:
    fmt = FloatFormat(exponent_bits, fraction_bits, bias)
    return fmt.smallest_normal, fmt.max


def _limits_by(wrong: Callable[[FloatFormat], tuple[float, float]]) -> Callable[..., Any]:
    return lambda *widths: wrong(FloatFormat(*widths))


def _with_usual_bias(fmt: FloatFormat) -> FloatFormat:
    return FloatFormat(fmt.exponent_bits, fmt.fraction_bits)


NORMAL_LIMITS = Exercise(
    name="normal_limits",
    reference=_limits,
    cases=lambda rng: {
        "all": [
            *map(_widths, [TOY, *IEEE_STYLE]),
            *[(4, 3, 10), (2, 1, 1), (3, 4, 0), (3, 2, 12)],
            *map(_widths, invented_formats(rng, 20)),
        ]
    },
    results={
        "smallest normal value": "It has an exponent field of 1, and a significand of 1.",
        "largest value": "Its exponent field is `2**exponent_bits - 2`, and its "
        "significand is one step below 2.",
    },
    hints=[
        "The exponent fields of all zeros and all ones are set aside. Find the lowest and the "
        "highest that are left.",
        "They are 1 and `2**exponent_bits - 2`. Subtract the bias to get their powers.",
        "The smallest significand is 1. The largest is one step of `2**-fraction_bits` below 2.",
    ],
    mistakes=[
        Mistake(
            "reserved exponents forgotten",
            _limits_by(lambda fmt: (fmt.smallest_normal / 2, 2 * fmt.max)),
            "Both limits are a factor of 2 too far out. The fields of all zeros and all ones are "
            "set aside, so use 1 and `2**exponent_bits - 2`.",
        ),
        Mistake(
            "top exponent used",
            _limits_by(lambda fmt: (fmt.smallest_normal, 2 * fmt.max)),
            "The largest value is twice too large. The field of all ones is set aside. The "
            "highest normal field is `2**exponent_bits - 2`.",
        ),
        Mistake(
            "bottom exponent used",
            _limits_by(lambda fmt: (fmt.smallest_normal / 2, fmt.max)),
            "The smallest value is half what it should be. The field of all zeros is set aside. "
            "The lowest normal field is 1.",
        ),
        Mistake(
            "start of the last binade",
            _limits_by(lambda fmt: (fmt.smallest_normal, 2.0**fmt.max_exponent)),
            "That is the first value of the last binade. Multiply it by the largest significand, "
            "which is one step below 2.",
        ),
        Mistake(
            "top power taken to be the bias",
            _limits_by(lambda fmt: (fmt.smallest_normal, (2 - fmt.eps) * 2.0**fmt.bias)),
            "The top power equals the bias only when the bias is the usual one. Subtract the "
            "bias from the highest normal field instead.",
        ),
        Mistake(
            "end of the last binade",
            _limits_by(lambda fmt: (fmt.smallest_normal, 2.0 ** (fmt.max_exponent + 1))),
            "The significand never reaches 2. The largest is one step short of it: `2 - "
            "2**-fraction_bits`.",
        ),
        Mistake(
            "usual bias assumed",
            _limits_by(lambda fmt: _limits(*_widths(_with_usual_bias(fmt)))),
            "You work the bias out from the width. Use the `bias` that you are given.",
        ),
        Mistake(
            "hidden bit left out of the largest value",
            _limits_by(lambda fmt: (fmt.smallest_normal, fmt.max - 2.0**fmt.max_exponent)),
            "A fraction of all ones is just under 1. Add the hidden 1 to get the significand.",
        ),
    ],
)


def _draw_biased_format(draw: Draw) -> dict[str, Any]:
    exponent_bits, fraction_bits, bias = _widths(personal_format(draw))
    return {"fmt": FloatFormat(exponent_bits, fraction_bits, bias + draw.choice((-2, -1, 1, 2)))}


MY_LARGEST = Question(
    name="my_largest",
    draw=_draw_biased_format,
    text=lambda fmt: f"Your IEEE-style format has {in_words(fmt)}. What is its largest value?",
    reference=lambda fmt: fmt.max,
    hints=[
        "Write down its code first. The exponent field is the highest that is not set aside.",
        "That field is all ones but for the last bit, and the fraction is all ones. Decode it.",
    ],
    mistakes=[
        Mistake(
            "top exponent used",
            lambda fmt: 2 * fmt.max,
            "The exponent field of all ones is set aside. Use the field one below it.",
        ),
        Mistake(
            "end of the last binade",
            lambda fmt: 2.0 ** (fmt.max_exponent + 1),
            "That power of two would start the next binade. The format stops just short of it. "
            "Its largest significand is one step below 2.",
        ),
        Mistake(
            "usual bias assumed",
            lambda fmt: _with_usual_bias(fmt).max,
            "You used the usual bias. Subtract the one that the question gives.",
        ),
    ],
)


def _binades(rng: np.random.Generator, fmt: FloatFormat) -> list[float]:
    """Some powers of two, each with a whole binade of normal values on both sides."""
    return [2.0 ** between(rng, fmt.min_exponent + 1, fmt.max_exponent - 1) for _ in range(2)]


def _step_cases(rng: np.random.Generator) -> Cases:
    cases = [(x, TOY) for x in (1.0, 1.5, 5.0, 7.9, 8.0, 0.3, -5.0, -0.5)]
    cases += [(1000.0, FP16), (math.nextafter(1024, 0), FP16)]
    for fmt in many_formats(rng):
        cases += [(fmt.smallest_normal, fmt), (fmt.max, fmt), (-fmt.max, fmt)]
        for start in _binades(rng, fmt):
            inside = start * rng.uniform(1, 2)
            cases += [(x, fmt) for x in (start, inside, -inside, math.nextafter(start, 0))]
    return {"all": cases}


def _step_by(power_of: Callable[[float], int]) -> Callable[[float, FloatFormat], float]:
    return lambda x, fmt: 2.0 ** power_of(abs(x)) * fmt.eps


STEP_AT = Exercise(
    name="step_at",
    reference=lambda x, fmt: spacing(x, fmt),
    cases=_step_cases,
    hints=[
        "First find the power of two at or below `abs(x)`: for 1000 that is 2**9. `math.frexp` "
        "gives it exactly.",
        "That power is `math.frexp(x)[1] - 1`. The binade is `2**power` long, and is cut into "
        "`2**fmt.fraction_bits` steps.",
    ],
    mistakes=[
        Mistake(
            "frexp's power taken as it is",
            _step_by(lambda size: math.frexp(size)[1]),
            "Every step is twice too long. frexp's significand starts at 0.5, and ours at 1. "
            "Take 1 off its power.",
        ),
        Mistake(
            "logarithm rounded up",
            _step_by(lambda size: math.floor(math.log2(size))),
            "Just below a power of two, log2 itself rounds up to a whole number. "
            "`math.frexp(x)[1] - 1` is the exact power.",
        ),
        Mistake(
            "logarithm cut toward zero",
            _step_by(lambda size: int(math.log2(size))),
            "int() moves a negative logarithm up, so numbers below 1 land in the wrong binade. "
            "`math.frexp(x)[1] - 1` is the exact power.",
        ),
        Mistake(
            "step in proportion to x",
            lambda x, fmt: abs(x) * fmt.eps,
            "The step does not grow smoothly. It is the same all through a binade. Use the power "
            "of two at or below `abs(x)` in place of x.",
        ),
        Mistake(
            "the binade above",
            _step_by(lambda size: math.ceil(math.log2(size))),
            "You round the power up. A binade takes its power from the power of two at its lower "
            "end: `math.frexp(x)[1] - 1`.",
        ),
        Mistake(
            "the nearest power of two",
            _step_by(lambda size: round(math.log2(size))),
            "You take the nearest power of two. A binade takes the one at or below `abs(x)`: "
            "`math.frexp(x)[1] - 1`.",
        ),
    ],
)


def _draw_clock(draw: Draw) -> dict[str, Any]:
    return {"hours": draw.integer(3, 200), "fraction_bits": draw.integer(8, 18)}


def _tick(hours: int, fraction_bits: int) -> float:
    return spacing(3600 * hours, FloatFormat(8, fraction_bits))


MY_CLOCK = Question(
    name="my_clock",
    draw=_draw_clock,
    text=lambda hours, fraction_bits: (
        f"A sensor stores the seconds since it was switched on, in a format with 8 exponent bits "
        f"and {fraction_bits} fraction bits. After **{hours} hours**, how many seconds apart are "
        "the times that it can store?"
    ),
    reference=_tick,
    hints=[
        "Turn the hours into seconds. Between which two powers of two does that lie?",
        "The binade is as long as the lower of those powers. Divide that by 2 to the number of "
        "fraction bits.",
    ],
    mistakes=[
        Mistake(
            "half a step",
            lambda hours, bits: _tick(hours, bits) / 2,
            "That is half a step. Divide the binade by 2 to the number of fraction bits, without "
            "counting the hidden bit.",
        ),
        Mistake(
            "the binade above",
            lambda hours, bits: _tick(hours, bits) * 2,
            "You used the power of two above the time. Use the one below it.",
        ),
    ],
)


def _encoding_cases(rng: np.random.Generator) -> Cases:
    nearest = [(x, TOY) for x in (1.0, 1.5, 6.0, 0.375, -1.5, 1.2, 1.3)] + [(0.1, FP16)]
    edges = [(x, TOY) for x in (1.125, 1.375, 1.9, 1.875, 3.9, -1.125, -1.9)]
    for fmt in many_formats(rng):
        nearest += [(x, fmt) for x in (fmt.smallest_normal, -fmt.smallest_normal, fmt.max)]
        last = 2**fmt.fraction_bits - 1
        for start in _binades(rng, fmt):
            nearest += [(s * start * (1 + rng.uniform(0, last) * fmt.eps), fmt) for s in (1, -1)]
            steps = (between(rng, 0, last) + 0.5, last + 0.5, last + 0.75)
            edges += [(start * (1 + n * fmt.eps), fmt) for n in steps]
            edges.append((-math.nextafter(start, 0), fmt))
    return {"nearest": nearest, "ties and carries": edges}


def _carry_lost(x: float, fmt: FloatFormat) -> int:
    parts = 2**fmt.fraction_bits
    return int(encode(x, fmt, "toward_zero") // parts * parts + encode(x, fmt) % parts)


def _carry_merged(x: float, fmt: FloatFormat) -> int:
    lost = _carry_lost(x, fmt)
    return lost if lost == encode(x, fmt) else lost | 1 << fmt.fraction_bits


ENCODE_NORMAL = Exercise(
    name="encode_normal",
    reference=lambda x, fmt: encode(x, fmt),
    cases=_encoding_cases,
    codes=["return"],
    traits=[CARRY, TIE, ROUNDS_UP],
    hints=[
        "Set the sign aside. Then find the power of the binade, and count the steps from the "
        "start of the binade up to the number.",
        "Round the count. The exponent field is the power plus `fmt.bias`.",
        "A count that rounds up to a whole binade must raise the exponent by one. If you add "
        "the count to the shifted exponent, that happens by itself.",
    ],
    mistakes=[
        Mistake(
            "carry into the exponent lost",
            _carry_lost,
            "The fraction rolled over to 0, but the exponent stayed, which halves the value. Add "
            "1 to the exponent whenever that happens.",
        ),
        Mistake(
            "carry merged with |",
            _carry_merged,
            "`|` cannot carry: if the exponent is odd, its last bit is already 1. Join the count "
            "of steps with `+`, which can.",
        ),
        Mistake(
            "truncation",
            lambda x, fmt: encode(x, fmt, "toward_zero"),
            "The count of steps is cut off. Round it to the nearest.",
        ),
        Mistake(
            "ties away from zero",
            lambda x, fmt: encode(x, fmt, "nearest_away"),
            "Exactly halfway, the code that ends in 0 wins. Python's `round` does that, and "
            "adding 0.5 does not.",
        ),
        Mistake(
            "sign dropped",
            lambda x, fmt: encode(abs(x), fmt),
            "The size is right. A negative number also sets the top bit.",
        ),
        Mistake(
            "bias forgotten",
            lambda x, fmt: encode(x, fmt) - (fmt.bias << fmt.fraction_bits),
            "The exponent field holds the power plus `fmt.bias`.",
        ),
        Mistake(
            "exponent one too high",
            lambda x, fmt: encode(x, fmt) + 2**fmt.fraction_bits,
            "The exponent field is 1 too high. Either frexp's power is used without taking 1 "
            "off, or the hidden 1 is still in the fraction and carries over.",
        ),
    ],
)


def _next_up_cases(rng: np.random.Generator) -> Cases:
    positive = [(x, TOY) for x in (1.0, 1.75, 5.0, 0.25)]
    negative = [(x, TOY) for x in (-1.5, -2.0, -1.0, -14.0, -0.3125)]
    for fmt in many_formats(rng):
        ends = [fmt.smallest_normal * (1 + fmt.eps), fmt.max - spacing(fmt.max, fmt)]
        for start in _binades(rng, fmt):
            steps = (0, between(rng, 1, 2**fmt.fraction_bits - 1), 2**fmt.fraction_bits - 1)
            ends += [start * (1 + n * fmt.eps) for n in steps]
        positive += [(x, fmt) for x in ends]
        negative += [(-x, fmt) for x in ends]
    return {"positive": positive, "negative": negative}


NEXT_UP = Exercise(
    name="next_up",
    reference=lambda x, fmt: x + spacing(math.nextafter(x, math.inf), fmt),
    cases=_next_up_cases,
    note=bits_note,
    traits=[
        Trait(
            "`x` is negative",
            lambda x, fmt: x < 0,
            "Up is then toward zero. Add a whole step, except from a power of two, where it is "
            "half a step.",
        ),
    ],
    hints=[
        "For a positive x, add the step that your `step_at` gives.",
        "List the toy format's values from -3 to -1. Is the gap above -2 the same as the gap "
        "below it?",
        "Going up from a negative power of two enters the binade nearer to zero, whose step is "
        "half as long.",
    ],
    mistakes=[
        Mistake(
            "a whole step from a negative power of two",
            lambda x, fmt: x + spacing(x, fmt),
            "That jumps over a value. Going up from a negative power of two enters the binade "
            "nearer to zero, so add only half the step.",
        ),
        Mistake(
            "away from zero",
            lambda x, fmt: decode(encode(x, fmt) + 1, fmt),
            "For a negative number, up is toward zero. Add the step, whatever the sign.",
        ),
        Mistake(
            "eps added",
            lambda x, fmt: x + fmt.eps,
            "eps is the step only from 1 to 2. Use your `step_at` for the step at x.",
        ),
        Mistake(
            "half a step from every power of two",
            lambda x, fmt: x + spacing(math.nextafter(x, 0), fmt),
            "The step is shorter only on the side toward zero. From a positive power of two, up "
            "leads away from zero, so take a whole step.",
        ),
    ],
)


def _first_missing(exponent_bits: int, fraction_bits: int, bias: int) -> int:
    largest = FloatFormat(exponent_bits, fraction_bits, bias).max
    return int(min(2 << fraction_bits, largest)) + 1


def _integer_cases(rng: np.random.Generator) -> Cases:
    cases = [_widths(fmt) for fmt in (TOY, *IEEE_STYLE)]
    cases += [(3, fraction_bits, 3) for fraction_bits in range(1, 7)]
    cases += [(3, 2, bias) for bias in range(1, 7)] + [(2, 1, 1), (2, 5, 2), (8, 45, 127)]
    return {"all": cases + [_widths(fmt) for fmt in invented_formats(rng, 20)]}


FIRST_MISSING_INTEGER = Exercise(
    name="first_missing_integer",
    reference=_first_missing,
    cases=_integer_cases,
    traits=[
        Trait(
            "the format runs out of range first",
            lambda e, m, bias: _limits(e, m, bias)[1] < 2 ** (m + 1),
            "Then the answer is the largest value, rounded down to a whole number, plus 1.",
        ),
        Trait(
            "the format runs out of precision first",
            lambda e, m, bias: _limits(e, m, bias)[1] >= 2 ** (m + 1),
            "Every whole number up to `2**(fraction_bits + 1)` is stored, that one included.",
        ),
    ],
    hints=[
        "The step is 1 in the binade that starts at `2**fraction_bits`, and 2 in the next. That "
        "one's first number is stored, and the number after it is not.",
        "A format with few exponent bits may end before its steps get that long. Then the answer "
        "is the first whole number above the largest value, which your `normal_limits` gives.",
    ],
    mistakes=[
        Mistake(
            "range ignored",
            lambda e, fraction_bits, bias: 2 ** (fraction_bits + 1) + 1,
            "That is where the precision runs out, but this format ends sooner. Compare with its "
            "largest value, from your `normal_limits`.",
        ),
        Mistake(
            "hidden bit not counted",
            lambda e, fraction_bits, bias: 2**fraction_bits + 1,
            "In the binade that starts at 2**fraction_bits, the step is still 1. Numbers go "
            "missing only from the next binade, which starts at twice that.",
        ),
        Mistake(
            "last of the unbroken run",
            lambda *widths: _first_missing(*widths) - 1,
            "That number is stored exactly. The task asks for the first one that is not.",
        ),
    ],
)


def _design(
    bits: int,
    low: float,
    high: float,
    reaches: Callable[[FloatFormat, float], bool] = lambda fmt, high: high <= fmt.max,
) -> tuple[int, int]:
    bias = 2 - math.frexp(low)[1]
    return next(e for e in count(2) if reaches(FloatFormat(e, bits - 1 - e, bias), high)), bias


def _design_cases(rng: np.random.Generator) -> Cases:
    cases = [(8, 0.002, 20.0), (6, 0.25, 14.0), (6, 0.25, 14.5), (6, 0.24, 14.0), (8, 1.0, 1.0)]
    cases += [(8, 1.0, 3.9), (8, 1.0, 4.0), (8, 100.0, 5000.0), (4, 1.0, 3.0), (16, 1e-30, 1e30)]
    cases.append((6, 0.25, 15.5))  # in the last binade, and beyond even one more fraction bit
    cases.append((8, math.nextafter(2.0**-20, 0), 2.0**-16))
    for fmt in invented_formats(rng, 12):
        low = fmt.smallest_normal
        cases += [(fmt.bits, low, fmt.max), (fmt.bits, low * rng.uniform(1, 2), fmt.max / 3)]
        if fmt.fraction_bits > 1:
            cases.append((fmt.bits, low, fmt.max + spacing(fmt.max, fmt) / 4))
    return {"all": cases}


DESIGN_FORMAT = Exercise(
    name="design_format",
    reference=lambda bits, low, high: _design(bits, low, high),
    cases=_design_cases,
    results={
        "number of exponent bits": "Try 2, 3, 4 and so on, until the largest value reaches `high`.",
        "bias": "It may be negative, and makes `2**(1 - bias)` the power of two at or below `low`.",
    },
    traits=[
        Trait(
            "the bias is negative",
            lambda bits, low, high: low >= 4,
            "A bias may be below 0. Work it out from `low`, or let your search go that far.",
        ),
    ],
    hints=[
        "Find the bias first. The smallest normal value is `2**(1 - bias)`, whatever the widths.",
        "Choose the bias that makes `2**(1 - bias)` the power of two at or below `low`. "
        "`math.frexp` finds that power.",
        "With that bias, try 2, 3, 4… exponent bits until `normal_limits` reaches `high`. The "
        "fraction gets the bits that the sign and the exponent leave.",
    ],
    mistakes=[
        Mistake(
            "only the binades counted",
            partial(_design, reaches=lambda fmt, high: high < 2 ** (fmt.max_exponent + 1)),
            "`high` is in the last binade, but the format stops one step before that binade "
            "ends. Compare `high` with the largest value itself.",
        ),
        Mistake(
            "largest value not counted as covered",
            partial(_design, reaches=lambda fmt, high: high < fmt.max),
            "A format whose largest value is exactly `high` is good enough. Compare with `>=`.",
        ),
        Mistake(
            "reserved exponents forgotten",
            lambda bits, low, high: _design(bits, 2 * low, high / 2),
            "Normal numbers start at field 1, and stop below the field of all ones.",
        ),
        Mistake(
            "sign bit forgotten",
            lambda bits, low, high: _design(bits + 1, low, high),
            "Your fraction is one bit too wide, so your formats seem to reach a little further. "
            "One of the `bits` goes to the sign.",
        ),
        Mistake(
            "a rounded logarithm",
            lambda bits, low, high: _design(bits, 2.0 ** math.floor(math.log2(low)), high),
            "Just below a power of two, log2 rounds up to a whole number. `math.frexp(low)[1] - "
            "1` is the exact power.",
        ),
        Mistake(
            "the power above low",
            lambda bits, low, high: _design(bits, 2 * math.nextafter(low, 0), high),
            "Your smallest normal value is above `low`. It has to be the power of two at or "
            "below it.",
        ),
    ],
)

TASKS = [
    USUAL_BIAS,
    MY_LARGEST,
    NORMAL_LIMITS,
    MY_CLOCK,
    STEP_AT,
    ENCODE_NORMAL,
    NEXT_UP,
    FIRST_MISSING_INTEGER,
    DESIGN_FORMAT,
]

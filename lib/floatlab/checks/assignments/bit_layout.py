"""Fields, the hidden bit, and rounding to the nearest even."""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import count
from typing import Any

import numpy as np

from floatlab.casting import decode, encode, split_fields
from floatlab.checks.cases import (
    CARRY,
    ROUNDS_UP,
    TIE,
    between,
    bits_note,
    in_words,
    many_formats,
    personal_format,
)
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Trait
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import NARROW_FLOATS, RAW_BYTES, ROUNDING, Rules
from floatlab.formats import E4M3, FloatFormat
from floatlab.views.text import bit_string

ASSIGNMENT = "01_bit_layout"

BINARY_NUMBER = Question(
    name="binary_number",
    reference=lambda: 0b101011 / 8,
    hints=[
        "Each place is worth half as much as the one on its left, on both sides of the point.",
        "The six places are worth 4, 2, 1, 1/2, 1/4 and 1/8. Add up those that hold a 1.",
    ],
    mistakes=[
        Mistake(
            "places after the point read as a whole number",
            lambda: 5.3,
            "011 is 3 only before the point. After it, the three bits count eighths. Their "
            "places are worth 1/2, 1/4 and 1/8: add those that hold a 1.",
        ),
        Mistake(
            "places after the point shifted",
            lambda: 5.75,
            "The first place after the point is worth 1/2, and here it holds a 0. Each next "
            "place is worth half as much.",
        ),
        Mistake(
            "the point ignored",
            lambda: 0b101011,
            "That is the value of 101011. The last three bits come after the point, where the "
            "places are worth 1/2, 1/4 and 1/8.",
        ),
        Mistake(
            "bits after the point read as decimals",
            lambda: 5.011,
            "The bits after the point are binary too. Their places are worth 1/2, 1/4 and 1/8, "
            "not tenths and hundredths.",
        ),
    ],
)


def _join(sign: int, exponent: int, fraction: int, fmt: FloatFormat) -> int:
    return sign * fmt.sign_mask + (exponent << fmt.fraction_bits) + fraction


def _fields(rng: np.random.Generator, normal: bool) -> list[tuple[int, int, int, FloatFormat]]:
    """The ends of each field in each format, and fields at random."""
    cases = [(0, 7, 4, E4M3), (0, 8, 1, E4M3), (1, 5, 6, E4M3)]
    for fmt in many_formats(rng):
        low, high = (1, 2**fmt.exponent_bits - 2) if normal else (0, 2**fmt.exponent_bits - 1)
        full = 2**fmt.fraction_bits - 1
        cases += [(s, e, f, fmt) for s in (0, 1) for e in (low, high) for f in (0, full)]
        cases += [(s % 2, between(rng, low, high), between(rng, 0, full), fmt) for s in range(6)]
    return cases


def _codes(rng: np.random.Generator, normal: bool) -> list[tuple[int, FloatFormat]]:
    return [(_join(*case), case[-1]) for case in _fields(rng, normal)]


def _split_with_short_masks(code: int, fmt: FloatFormat) -> tuple[int, int, int]:
    sign, exponent, fraction = split_fields(code, fmt)
    return sign, exponent % 2 ** (fmt.exponent_bits - 1), fraction % 2 ** (fmt.fraction_bits - 1)


def _split_with_single_bits(code: int, fmt: FloatFormat) -> tuple[int, int, int]:
    exponent = (code >> fmt.fraction_bits) & (1 << fmt.exponent_bits)
    return code // fmt.sign_mask, exponent, code & (1 << fmt.fraction_bits)


def _split_swapped(code: int, fmt: FloatFormat) -> tuple[int, int, int]:
    sign, rest = divmod(code, fmt.sign_mask)
    return sign, rest % 2**fmt.exponent_bits, rest >> fmt.exponent_bits


SPLIT_CODE = Exercise(
    name="split_code",
    reference=split_fields,
    cases=lambda rng: {"all": _codes(rng, normal=False)},
    codes=["code"],
    results={
        "sign": "It is what remains after shifting away both other fields.",
        "exponent": "Shift the fraction away, and keep the lowest `fmt.exponent_bits` bits.",
        "fraction": "It is the lowest `fmt.fraction_bits` bits. A mask of n bits is `2**n - 1`.",
    },
    hints=[
        "`code >> n` drops the lowest n bits, and `code & (2**n - 1)` keeps only those. For "
        "example, `0b1101 >> 2` is `0b11`, and `0b1101 & 0b11` is `0b01`.",
        "The fraction is the lowest `fmt.fraction_bits` bits. Shift them away, and the exponent "
        "is the lowest `fmt.exponent_bits` bits of what is left.",
        "Shift away both fields, and only the sign remains.",
    ],
    mistakes=[
        Mistake(
            "sign left in the exponent",
            lambda code, fmt: (
                code // fmt.sign_mask,
                code >> fmt.fraction_bits,
                code % 2**fmt.fraction_bits,
            ),
            "After the shift, the sign bit still sits just above the exponent. Mask it off: keep "
            "only the lowest `fmt.exponent_bits` bits.",
        ),
        Mistake(
            "mask off by one",
            _split_with_single_bits,
            "2**n is a single 1 followed by n zeros. A mask needs n ones, which is `2**n - 1`: 8 "
            "is 1000, and 7 is 111.",
        ),
        Mistake(
            "mask one bit short",
            _split_with_short_masks,
            "The top bit of each field is lost. A mask for n bits is `2**n - 1`, or `(1 << n) - "
            "1` with those brackets.",
        ),
        Mistake(
            "fields swapped",
            _split_swapped,
            "From the left, the order is sign, exponent, fraction. So take the fraction from the "
            "lowest bits.",
        ),
        Mistake(
            "fields left in place",
            lambda code, fmt: (
                code // fmt.sign_mask,
                code % fmt.sign_mask >> fmt.fraction_bits << fmt.fraction_bits,
                code % 2**fmt.fraction_bits,
            ),
            "You pick out the right bits for the exponent, but leave them where they are. Shift "
            "them right, past the fraction.",
        ),
        Mistake(
            "shifted by the wrong width",
            lambda code, fmt: (
                code // fmt.sign_mask,
                (code >> fmt.exponent_bits) % 2**fmt.exponent_bits,
                code % 2**fmt.fraction_bits,
            ),
            "To reach the exponent, shift away what lies on its right. That is the fraction, so "
            "shift by `fmt.fraction_bits`.",
        ),
    ],
)

JOIN_FIELDS = Exercise(
    name="join_fields",
    reference=_join,
    cases=lambda rng: {"all": _fields(rng, normal=False)},
    codes=["return"],
    hints=[
        "`field << n` moves a field n places to the left, and `|` puts fields together. For "
        "example, `(0b11 << 2) | 0b01` is `0b1101`.",
        "Each field moves left by the total width of the fields on its right. The fraction "
        "stays, the exponent moves past the fraction, and the sign moves past both.",
    ],
    mistakes=[
        Mistake(
            "fields swapped",
            lambda s, e, f, fmt: s * fmt.sign_mask + (f << fmt.exponent_bits) + e,
            "From the left, the order is sign, exponent, fraction.",
        ),
        Mistake(
            "sign one place too high",
            lambda s, e, f, fmt: _join(2 * s, e, f, fmt),
            "Places count from 0, so the top bit of an 8-bit code is in place 7. Shift the sign "
            "by the widths of the other two fields added together.",
        ),
        Mistake(
            "exponent shifted by its own width",
            lambda s, e, f, fmt: s * fmt.sign_mask | e << fmt.exponent_bits | f,
            "The exponent has to move out of the fraction's way, so shift it by "
            "`fmt.fraction_bits`.",
        ),
        Mistake(
            "sign shifted past one field only",
            lambda s, e, f, fmt: s << fmt.exponent_bits | _join(0, e, f, fmt),
            "The sign has to move past both other fields. Shift it by their two widths added "
            "together.",
        ),
    ],
)


def _decoder(formula: Callable[[int, int, float, int], float]) -> Callable[..., float]:
    """A decoder from a formula in the sign, exponent field, fraction (0 to 1) and bias."""

    def wrong(code: int, fmt: FloatFormat) -> float:
        sign, exponent, fraction = split_fields(code, fmt)
        return formula(sign, exponent, fraction * fmt.eps, fmt.bias)

    return wrong


def _fraction_over(divisor: Callable[[FloatFormat], int]) -> Callable[..., float]:
    def wrong(code: int, fmt: FloatFormat) -> float:
        fraction = split_fields(code, fmt)[2]
        return decode(code - fraction, fmt) * (1 + fraction / divisor(fmt))

    return wrong


DECODING_MISTAKES = [
    Mistake(
        "no hidden bit",
        _decoder(lambda s, e, f, bias: (-1) ** s * f * 2.0 ** (e - bias)),
        "The fraction field holds only what follows the point. A 1 stands before the point and "
        "is never stored: add it.",
    ),
    Mistake(
        "bias forgotten",
        _decoder(lambda s, e, f, bias: (-1) ** s * (1 + f) * 2.0**e),
        "The exponent field is not the power itself: the bias was added when it was stored. "
        "Subtract the bias to get the power back.",
    ),
    Mistake(
        "bias added",
        _decoder(lambda s, e, f, bias: (-1) ** s * (1 + f) * 2.0 ** (e + bias)),
        "The bias was added when the power was stored. To get the power back, subtract it.",
    ),
    Mistake(
        "sign ignored",
        _decoder(lambda s, e, f, bias: (1 + f) * 2.0 ** (e - bias)),
        "The size is right. A first bit of 1 makes the value negative.",
    ),
    Mistake(
        "always negative",
        _decoder(lambda s, e, f, bias: -(1 + f) * 2.0 ** (e - bias)),
        "The size is right, but a sign bit of 0 means positive. In Python, -1**sign is "
        "-(1**sign), which is always -1.",
    ),
]

DECODE_NORMAL = Exercise(
    name="decode_normal",
    reference=lambda code, fmt: decode(code, fmt),
    cases=lambda rng: {"all": _codes(rng, normal=True)},
    codes=["code"],
    note=bits_note,
    hints=[
        "Start from your `split_code`: an answer may call your earlier ones.",
        "The fraction field counts steps of `1 / 2**fmt.fraction_bits`, upward from 1. With 3 "
        "fraction bits, a field of 4 gives the significand 1 + 4/8.",
        "Multiply three things: +1 or -1, the significand, and 2 to the exponent field minus "
        "`fmt.bias`.",
    ],
    mistakes=[
        *DECODING_MISTAKES,
        Mistake(
            "fraction field added as a whole number",
            _fraction_over(lambda fmt: 1),
            "The field counts steps of `1 / 2**fmt.fraction_bits`. Divide it by "
            "`2**fmt.fraction_bits` before you add the 1.",
        ),
        Mistake(
            "fraction divided by one too few",
            _fraction_over(lambda fmt: 2**fmt.fraction_bits - 1),
            "A full field would then reach 2, but it stops one step short. Divide by "
            "`2**fmt.fraction_bits`, with no minus 1.",
        ),
        Mistake(
            "multiplied by the sign bit",
            _decoder(lambda s, e, f, bias: s * (1 + f) * 2.0 ** (e - bias)),
            "The sign bit is 0 or 1, and has to become +1 or -1. Multiply by `(-1)**sign`.",
        ),
    ],
)


def _half_up(x: float) -> int:
    return math.floor(Fraction(x) + Fraction(1, 2))


def _rounding_cases(rng: np.random.Generator) -> Cases:
    ties = [k + 0.5 for k in (2, 3, 0, 1, -1, -2, -3, -4, 614, 1023, 2**40, -(2**40) - 1)]
    ties += [between(rng, -5000, 5000) + 0.5 for _ in range(30)]
    near = [math.nextafter(tie, side) for tie in ties for side in (math.inf, -math.inf)]
    plain = [2.75, 2.25, 3.0, 0.0, 3.25, 614.4, -0.25, -2.75, -2.25, -3.0]
    plain += [whole + 0.25 for whole in (2**40, -(2**40))] + rng.uniform(-99, 99, 40).tolist()
    return {"nearest": [(x,) for x in plain + near], "ties": [(x,) for x in ties]}


ROUND_HALF_EVEN = Exercise(
    name="round_half_even",
    reference=lambda x: round(x),
    cases=_rounding_cases,
    rules=Rules(forbid=[ROUNDING, NARROW_FLOATS, RAW_BYTES]),
    traits=[
        Trait(
            "`x` is exactly halfway between two whole numbers",
            lambda x: x % 1 == 0.5,
            "Take `math.floor(x)`. Keep it if it is even, and add 1 if it is odd.",
        ),
        Trait(
            "`x` is a hair away from a tie",
            lambda x: 0 < abs(Fraction(x) % 1 - Fraction(1, 2)) < 1e-3,
            "Only an exact half is a tie. Compare x itself with `math.floor(x) + 0.5`, with no "
            "tolerance: other sums with x may be rounded.",
        ),
    ],
    hints=[
        "`math.floor(x)` is the whole number below x, for negative numbers too.",
        "Compare x with the point halfway between that number and the next. There are three "
        "cases: below, above, and exactly on it.",
        "On a tie, `below % 2` tells you whether the lower neighbour is the even one.",
    ],
    mistakes=[
        Mistake(
            "truncation",
            math.trunc,
            "This cuts the fraction off, but 2.75 is nearer to 3. Compare what is cut off with "
            "0.5, and move on to the next whole number if it is more.",
        ),
        Mistake(
            "ties away from zero",
            lambda x: _half_up(x) if x > 0 else -_half_up(-x),
            "That is the rule from school. Here a tie goes to the even neighbour, so 2.5 gives "
            "2. `n % 2 == 0` tests for even.",
        ),
        Mistake(
            "ties upward",
            _half_up,
            "Every tie goes up. It should go up only if the whole number below it is odd, which "
            "`% 2` tells you.",
        ),
        Mistake(
            "adding a half first",
            lambda x: math.floor(x + 0.5),
            "Every tie goes up, and x + 0.5 is itself rounded, which can turn a near miss into "
            "a tie. Compare x with the halfway point instead.",
        ),
        Mistake(
            "ties downward",
            lambda x: -_half_up(-x),
            "Every tie goes down. It should go up if the whole number below it is odd, which `% "
            "2` tells you.",
        ),
        Mistake(
            "ties to odd",
            lambda x: int(2 * x) - round(x) if x % 1 == 0.5 else round(x),
            "Every tie goes to the odd neighbour. `n % 2 == 0` means that n is even, so swap "
            "your two branches.",
        ),
        Mistake(
            "always to an even number",
            lambda x: math.floor(x) + math.floor(x) % 2,
            "Only an exact tie goes to the even neighbour. Any other number goes to the nearer "
            "one.",
        ),
        Mistake(
            "always down",
            math.floor,
            "You always go to the whole number below. Add 1 when x is past the halfway point.",
        ),
    ],
)


def _steps(x: float, fmt: FloatFormat) -> float:
    """How many steps the significand of `x` lies above 1."""
    return (2 * math.frexp(x)[0] - 1) / fmt.eps


def _fraction_cases(rng: np.random.Generator) -> Cases:
    nearest, edges = [(x, E4M3) for x in (1.5, 1.0, 6.0, 1.1, 0.1, 1 / 3)], []
    for fmt in many_formats(rng):
        last = 2**fmt.fraction_bits - 1
        scales = [2.0 ** between(rng, fmt.min_exponent, fmt.max_exponent - 1) for _ in range(8)]
        nearest += [((1 + rng.uniform(0, last) * fmt.eps) * scale, fmt) for scale in scales]
        nearest += [(fmt.smallest_normal, fmt), (scales[0], fmt), (fmt.max, fmt)]
        counts = [0.5, 1.5, last + 0.75, last + 0.5, last + 0.25, between(rng, 0, last) + 0.5]
        edges += [((1 + n * fmt.eps) * scale, fmt) for scale in (1, scales[1]) for n in counts]
    return {"nearest": nearest, "ties and carries": edges}


def _fraction_by(whole: Callable[[float], int]) -> Callable[[float, FloatFormat], int]:
    return lambda x, fmt: whole(_steps(x, fmt)) & (2**fmt.fraction_bits - 1)


FRACTION_FIELD = Exercise(
    name="fraction_field",
    reference=lambda x, fmt: split_fields(encode(x, fmt), fmt)[2],
    cases=_fraction_cases,
    note=lambda field, x, fmt: f"{field:0{fmt.fraction_bits}b}",
    traits=[CARRY, TIE, ROUNDS_UP],
    hints=[
        "First halve or double x until it is at least 1 and below 2. Both are exact.",
        "Drop the leading 1, and count what is left in steps of `1 / 2**fmt.fraction_bits`.",
        "If the count rounds up to `2**fmt.fraction_bits`, the number has become the next power "
        "of two, whose fraction field is 0.",
    ],
    mistakes=[
        Mistake(
            "truncation",
            _fraction_by(math.trunc),
            "You drop the bits that do not fit, which always rounds down. Use `round` on the "
            "count of steps, in place of `int` or `//`.",
        ),
        Mistake(
            "ties away from zero",
            _fraction_by(_half_up),
            "Exactly halfway, the field that ends in 0 wins. Python's `round` does that, and "
            "adding 0.5 does not.",
        ),
        Mistake(
            "hidden bit stored",
            lambda x, fmt: round(_steps(x, fmt)) + 2**fmt.fraction_bits,
            "Your result has one bit too many: the leading 1, which is never stored. Subtract 1 "
            "from the significand before you count steps.",
        ),
        Mistake(
            "carry left in the field",
            lambda x, fmt: round(_steps(x, fmt)),
            "Rounding up reached the next power of two, and that count does not fit in the "
            "field. A power of two has a fraction field of 0, so return that.",
        ),
        Mistake(
            "significand below 1",
            lambda x, fmt: round((x / 2.0 ** int(math.log2(x)) - 1) / fmt.eps),
            "For a number below 1, your power is one too high. int() moves -3.3 up to -3. Use "
            "`math.floor`, which moves it down to -4.",
        ),
        Mistake(
            "carry held at the top",
            lambda x, fmt: min(round(_steps(x, fmt)), 2**fmt.fraction_bits - 1),
            "When the count no longer fits, the number has rounded up to the next power of two. "
            "Its field is 0, not all ones.",
        ),
        Mistake(
            "frexp's significand taken as it is",
            lambda x, fmt: round(math.frexp(x)[0] / fmt.eps) % 2**fmt.fraction_bits,
            "frexp's significand runs from 0.5 to 1, and ours from 1 to 2. Double it before you "
            "drop the leading 1.",
        ),
        Mistake(
            "the digits after the point",
            lambda x, fmt: round(x % 1 / fmt.eps),
            "The field is not the part of x after the point. First halve or double x until it is "
            "from 1 up to 2.",
        ),
    ],
)

BITS_FOR_DIGITS = Exercise(
    name="bits_for_digits",
    reference=lambda digits: next(m for m in count() if 2 ** (m + 1) >= 10**digits),
    cases=lambda rng: {"all": [(digits,) for digits in (3, 1, 2, *range(4, 31))]},
    hints=[
        "Three decimal digits tell 1000 values apart, and n bits tell `2**n` apart. So three "
        "digits take 10 bits, as 2**10 is 1024.",
        "Find the smallest n with `2**n >= 10**digits`. One of those n bits is the hidden bit, "
        "which the fraction field does not store.",
    ],
    mistakes=[
        Mistake(
            "hidden bit not counted",
            lambda digits: math.ceil(digits * math.log2(10)),
            "That is the width of the whole significand. Its hidden bit is not stored, so take "
            "one off.",
        ),
        Mistake(
            "rounded to nearest",
            lambda digits: round(digits * math.log2(10)) - 1,
            "Nearly enough bits is not enough. Round the count up, with `math.ceil`.",
        ),
        Mistake(
            "rounded down",
            lambda digits: int(digits * math.log2(10)) - 1,
            "This is always one bit short. Part of a bit costs a whole one, so round up, with "
            "`math.ceil`.",
        ),
        Mistake(
            "multiplied by log10(2)",
            lambda digits: math.ceil(digits * math.log10(2)) - 1,
            "One bit gives log10(2) digits, about 0.3. To go from digits to bits, divide by that.",
        ),
    ],
)


def _draw_code(draw: Draw) -> dict[str, Any]:
    fmt = personal_format(draw)
    exponent = fmt.bias + draw.choice((-2, -1, 1, 2, 3))
    fraction = draw.integer(1, 2**fmt.fraction_bits - 1)
    return {"code": _join(draw.integer(0, 1), exponent, fraction, fmt), "fmt": fmt}


MY_VALUE = Question(
    name="my_value",
    draw=_draw_code,
    text=lambda code, fmt: (
        f"Your format has {in_words(fmt)}. What is the value of the bits `{bit_string(code, fmt)}`?"
    ),
    reference=lambda code, fmt: decode(code, fmt),
    hints=[
        "Read the exponent and fraction fields as whole numbers first. From the right, the "
        "places are worth 1, 2, 4, 8 and so on, so 0101 is 5.",
        "With 4 fraction bits, a field of 5 would make the significand `1 + 5/16`. You may leave "
        "the arithmetic to Python, and type a formula.",
    ],
    mistakes=DECODING_MISTAKES,
)


def _draw_number(draw: Draw) -> dict[str, Any]:
    return {
        "x": (10 * draw.integer(2, 12) + draw.choice((1, 2, 3, 4, 6, 7))) / 10,
        "fmt": personal_format(draw),
    }


MY_CODE = Question(
    name="my_code",
    draw=_draw_number,
    codes=["return"],
    text=lambda x, fmt: f"Your format has {in_words(fmt)}. Which code does it store for **{x}**?",
    reference=lambda x, fmt: encode(x, fmt),
    hints=[
        "Halve the number until it is below 2. The number of halvings is the power of two.",
        "Drop the leading 1, multiply by 2 to the number of fraction bits, and round.",
        "Add the bias to the power. Then write the sign, the exponent and the fraction side by "
        "side, each padded with zeros on the left to its full width.",
    ],
    mistakes=[
        Mistake(
            "truncation",
            lambda x, fmt: encode(x, fmt, "toward_zero"),
            "You are one code away. You cut the count of steps off: round it to the nearest "
            "whole number instead.",
        ),
        Mistake(
            "bias forgotten",
            lambda x, fmt: encode(x, fmt) - (fmt.bias << fmt.fraction_bits),
            "The fraction is right. The exponent field holds the power plus the bias.",
        ),
        Mistake(
            "bits typed as a decimal number",
            lambda x, fmt: int(f"{encode(x, fmt):b}"),
            "Those are the right bits. Python reads them as binary only after 0b.",
        ),
    ],
)


def _expand(numerator: int, denominator: int) -> tuple[str, str]:
    bits, first_seen = "", dict[int, int]()
    while numerator and numerator not in first_seen:
        first_seen[numerator] = len(bits)
        bit, numerator = divmod(2 * numerator, denominator)
        bits += str(bit)
    start = first_seen.get(numerator, len(bits))
    return bits[:start], bits[start:]


def _expand_with_zeros(numerator: int, denominator: int) -> tuple[str, str]:
    start, cycle = _expand(numerator, denominator)
    return start, cycle or "0"


def _expand_one_late(numerator: int, denominator: int) -> tuple[str, str]:
    start, cycle = _expand(numerator, denominator)
    return start + cycle[:1], cycle[1:] + cycle[:1]


def _expansion_cases(rng: np.random.Generator) -> Cases:
    ending = [(1, 2), (3, 8), (1, 4), (3, 6), (0, 5), (2**60 - 1, 2**60)]
    ending += [(3 * between(rng, 1, 2**n - 1), 3 * 2**n) for n in range(1, 20)]
    repeating = [(1, 3), (1, 10), (1, 7), (5, 6), (2, 6), (7, 100), (1, 131), (1, 3 * 2**60)]
    repeating += [(between(rng, 1, odd - 1), odd << odd % 5) for odd in range(3, 90, 2)]
    return {"ending": ending, "repeating": repeating}


BINARY_EXPANSION = Exercise(
    name="binary_expansion",
    reference=_expand,
    cases=_expansion_cases,
    results={
        "bits before the cycle": "They end where the repeated remainder first appeared.",
        "cycle": "It runs from where a remainder first appeared until it appears again.",
    },
    traits=[
        Trait(
            "the expansion ends",
            lambda n, d: not _expand(n, d)[1],
            "Stop as soon as nothing is left over, and return the bits so far with an empty cycle.",
        ),
        Trait(
            "some bits come before the cycle",
            lambda n, d: all(_expand(n, d)),
            "The cycle starts where the repeated remainder was first seen, which need not be at "
            "the start. Keep the position of each remainder.",
        ),
        Trait(
            "the expansion repeats",
            lambda n, d: _expand(n, d)[1],
            "The cycle starts at the bit that the repeated remainder first gave. Trace 1/3 by "
            "hand, and note how many bits there are when each remainder is first seen.",
        ),
    ],
    hints=[
        "Doubling gives one bit at a time. Keep to whole numbers: double the numerator, and "
        "take the denominator out when it fits. A float would run out of bits after 53.",
        "All the bits still to come depend only on the numerator that is left. So once you meet "
        "one that you have had before, the bits repeat from there.",
        "Keep a dict from each numerator to the position at which you met it. Stop at 0, or at "
        "one that is in the dict: its position is where the cycle starts.",
    ],
    mistakes=[
        Mistake(
            "expanding a float",
            lambda n, d: _expand(*(n / d).as_integer_ratio()),
            "numerator / denominator is already rounded to 53 bits, so its expansion always "
            "ends. Work with whole numbers.",
        ),
        Mistake(
            "zeros counted as a cycle",
            _expand_with_zeros,
            "When nothing is left over, the expansion has ended, and the cycle is empty.",
        ),
        Mistake(
            "cycle found one bit late",
            _expand_one_late,
            "These are the right bits, but the cycle could start sooner. Note each numerator "
            "before you double it, starting with the one that you are given.",
        ),
        Mistake(
            "cycle and start swapped",
            lambda n, d: _expand(n, d)[::-1],
            "Return the bits before the cycle first. An expansion that ends has all its bits "
            "there.",
        ),
    ],
)

TASKS = [
    BINARY_NUMBER,
    SPLIT_CODE,
    JOIN_FIELDS,
    DECODE_NORMAL,
    MY_VALUE,
    ROUND_HALF_EVEN,
    FRACTION_FIELD,
    MY_CODE,
    BITS_FOR_DIGITS,
    BINARY_EXPANSION,
]

"""The codes that are not normal numbers: zeros, subnormals, infinities and NaN."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from floatlab.casting import Floats, decode, encode, spacing, split_fields
from floatlab.checks.cases import (
    IEEE_STYLE,
    TOY,
    between,
    bits_note,
    in_words,
    invented_formats,
    personal_format,
    pick,
)
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Shrink, Trait
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import Rules, Shortcut
from floatlab.formats import FP16, FloatFormat
from floatlab.views.text import bit_string

ASSIGNMENT = "03_subnormals"


def _formats(rng: np.random.Generator) -> list[FloatFormat]:
    return [TOY, *IEEE_STYLE, *invented_formats(rng, 4)]


COUNT_SUBNORMALS = Exercise(
    name="count_subnormals",
    reference=lambda fmt: 2 * (2**fmt.fraction_bits - 1),
    cases=lambda rng: {"all": [(fmt,) for fmt in [*_formats(rng), FloatFormat(2, 1)]]},
    hints=[
        "A subnormal's exponent field is all zeros. Count the patterns of the sign and the "
        "fraction: n bits make `2**n`.",
        "Two of those patterns have a fraction of 0. They are 0.0 and -0.0, so leave them out.",
    ],
    mistakes=[
        Mistake(
            "one sign only",
            lambda fmt: 2**fmt.fraction_bits - 1,
            "Those are the positive ones. Each has a negative twin, so double the count.",
        ),
        Mistake(
            "zeros counted",
            lambda fmt: 2 * 2**fmt.fraction_bits,
            "With a fraction of 0, the value is a zero and not a subnormal. Leave out one code "
            "for each sign.",
        ),
        Mistake(
            "negative zero counted",
            lambda fmt: 2 * 2**fmt.fraction_bits - 1,
            "There are two zeros, 0.0 and -0.0. Leave out both.",
        ),
        Mistake(
            "the exponent's width used",
            lambda fmt: 2 * (2**fmt.exponent_bits - 1),
            "The exponent field of a subnormal is always 0. It is the fraction that varies, so "
            "use `fmt.fraction_bits`.",
        ),
    ],
)


def _code_cases(rng: np.random.Generator) -> Cases:
    """The first and the last code of each kind, and one between, with both signs."""
    parts: dict[str, list[tuple[int, FloatFormat]]] = {}
    for fmt in _formats(rng):
        first_normal, infinity = 2**fmt.fraction_bits, fmt.max_code + 1
        stretches = [
            ("normals", first_normal, fmt.max_code),
            ("subnormals and zeros", 1, first_normal - 1),
            ("subnormals and zeros", 0, 0),
            ("infinities and NaN", infinity, infinity),
            ("infinities and NaN", infinity + 1, fmt.sign_mask - 1),
        ]
        for part, first, last in stretches:
            codes = dict.fromkeys((first, last, between(rng, first, last)))
            signed = [(sign + code, fmt) for sign in (0, fmt.sign_mask) for code in codes]
            parts.setdefault(part, []).extend(signed)
    parts["normals"] += [(field << FP16.fraction_bits, FP16) for field in range(1, 31)]
    return parts


def _kind(code: int, fmt: FloatFormat) -> str:
    size = code % fmt.sign_mask
    if size > fmt.max_code:
        return "infinity" if size == fmt.max_code + 1 else "nan"
    return "zero" if size == 0 else "subnormal" if size < 2**fmt.fraction_bits else "normal"


def _kind_with(**changed: str) -> Callable[[int, FloatFormat], str]:
    return lambda code, fmt: changed.get(_kind(code, fmt), _kind(code, fmt))


CLASSIFY_CODE = Exercise(
    name="classify_code",
    reference=_kind,
    cases=lambda rng: {"all": [case for part in _code_cases(rng).values() for case in part]},
    codes=["code"],
    traits=[
        Trait(
            "the code is an infinity",
            lambda code, fmt: _kind(code, fmt) == "infinity",
            "That is an exponent of all ones with a fraction of 0, and its name is spelled "
            '"infinity".',
        ),
    ],
    hints=[
        "Take the exponent and fraction fields out, with `fl.split_fields`. The sign never "
        "changes the kind.",
        "The exponent field is 0, or `2**fmt.exponent_bits - 1`, or something between. In the "
        "first two cases, ask whether the fraction is 0.",
    ],
    rules=Rules(allow=["split_fields"]),
    mistakes=[
        Mistake(
            "negative zero missed",
            lambda code, fmt: "subnormal" if code == fmt.sign_mask else _kind(code, fmt),
            "Code 0 is not the only zero. Look at the fields, and leave the sign out of it.",
        ),
        Mistake(
            "top exponent missed",
            _kind_with(infinity="normal", nan="normal"),
            "Your test misses the exponent of all ones. n ones make the number `2**n - 1`, or "
            "`(1 << n) - 1`, which needs its brackets.",
        ),
        Mistake(
            "infinity and NaN swapped",
            _kind_with(infinity="nan", nan="infinity"),
            "With an exponent of all ones, a fraction of 0 is infinity, and any other fraction "
            "is NaN.",
        ),
        Mistake(
            "zero and subnormal not told apart",
            _kind_with(zero="subnormal"),
            "An exponent field of 0 covers two kinds. If the fraction is 0 too, it is a zero.",
        ),
        Mistake(
            "any fraction of 0 taken for zero",
            lambda code, fmt: _kind(code, fmt) if code % 2**fmt.fraction_bits else "zero",
            "A power of two has a fraction of 0 as well. A zero needs both the exponent and the "
            "fraction to be 0.",
        ),
    ],
)


def _misread(formula: Callable[[float, FloatFormat], float]) -> Callable[[int, FloatFormat], float]:
    """A decoder that gets a subnormal's size from its fraction, 0 to 1, by `formula`."""

    def wrong(code: int, fmt: FloatFormat) -> float:
        sign, exponent, fraction = split_fields(code, fmt)
        if exponent or not fraction:
            return decode(code, fmt)
        return math.copysign(formula(fraction * fmt.eps, fmt), -sign)

    return wrong


SUBNORMAL_MISTAKES = [
    Mistake(
        "hidden bit on a subnormal",
        _misread(lambda f, fmt: (1 + f) * 2.0 ** (1 - fmt.bias)),
        "The power is right. When the exponent field is 0, there is no hidden 1: a 0 stands "
        "before the point.",
    ),
    Mistake(
        "power of -bias",
        _misread(lambda f, fmt: f * 2.0**-fmt.bias),
        "This is half the right value. Subnormals share their power with exponent field 1. Use "
        "the power `1 - bias`.",
    ),
    Mistake(
        "subnormal read as a normal number",
        _misread(lambda f, fmt: (1 + f) * 2.0**-fmt.bias),
        "An exponent field of all zeros changes two things: there is no hidden 1, and the power "
        "is `1 - bias`.",
    ),
]


def _draw_subnormal(draw: Draw) -> dict[str, Any]:
    fmt = personal_format(draw)
    fraction = draw.integer(2, 2**fmt.fraction_bits - 1)
    return {"code": draw.integer(0, 1) * fmt.sign_mask + fraction, "fmt": fmt}


MY_SUBNORMAL = Question(
    name="my_subnormal",
    draw=_draw_subnormal,
    text=lambda code, fmt: (
        f"Your IEEE-style format has {in_words(fmt)}. What is the value of "
        f"`{bit_string(code, fmt)}`?"
    ),
    reference=lambda code, fmt: decode(code, fmt),
    hints=[
        "The exponent field is all zeros, so there is no hidden 1, and the power is 1 minus the "
        "bias.",
        "In FP16, a fraction field of 5 would give `5 / 1024 * 2**-14`. Mind the sign.",
    ],
    mistakes=SUBNORMAL_MISTAKES,
)


def _top_read_as_normal(code: int, fmt: FloatFormat) -> float:
    return decode(code, FloatFormat(fmt.exponent_bits, fmt.fraction_bits, fmt.bias, "none"))


def _without_hidden_bit(code: int, fmt: FloatFormat) -> float:
    start_of_binade = decode(code - code % 2**fmt.fraction_bits, fmt)
    return decode(code, fmt) - (start_of_binade if _kind(code, fmt) == "normal" else 0)


DECODE_ANY = Exercise(
    name="decode_any",
    reference=lambda code, fmt: decode(code, fmt),
    cases=_code_cases,
    codes=["code"],
    note=bits_note,
    rules=Rules(allow=["split_fields"]),
    hints=[
        "Work out the size first, with one branch for each kind of exponent field.",
        "Zero needs no branch of its own: it is what the subnormal recipe gives for a fraction "
        "of 0.",
        "Put the sign on last, and keep the size a float. The int 0 has no sign, but 0.0 has.",
    ],
    mistakes=[
        *SUBNORMAL_MISTAKES,
        Mistake(
            "sign of zero lost",
            lambda code, fmt: decode(code, fmt) + 0.0,
            "There are two zeros. Note that -0 is the int 0, while -0.0 keeps its sign. Make the "
            "size a float before you negate it.",
        ),
        Mistake(
            "top exponent read as a number",
            _top_read_as_normal,
            "An exponent field of all ones is not a number: it is infinity if the fraction is 0, "
            "and NaN otherwise. Test for `2**fmt.exponent_bits - 1` first.",
        ),
        Mistake(
            "sign of infinity lost",
            lambda code, fmt: math.inf if math.isinf(x := decode(code, fmt)) else x,
            "There are two infinities. Return `-math.inf` when the sign bit is 1.",
        ),
        Mistake(
            "hidden bit left out of a normal number",
            _without_hidden_bit,
            "Only subnormals lack the hidden 1. For a normal number, the significand is 1 plus "
            "the fraction.",
        ),
        Mistake(
            "NaN read as infinity",
            lambda code, fmt: decode(
                min(code, code // fmt.sign_mask * fmt.sign_mask + fmt.max_code + 1), fmt
            ),
            "An exponent of all ones is infinity only if the fraction is 0. Any other fraction "
            "is NaN.",
        ),
    ],
)


def _flush_cases(rng: np.random.Generator) -> Cases:
    rows = [[0.125, 0.5], [-0.5, 1.0], [0.1875, 0.25], [-0.125, -0.25], [0.0, -0.0], []]
    cases = [(np.array(row), TOY) for row in [*rows, [math.inf, -math.inf, math.nan]]]
    for fmt in _formats(rng):
        first_normal = 2**fmt.fraction_bits
        codes = [1, first_normal - 1, first_normal, first_normal + 1, fmt.max_code]
        sizes = decode([*codes, *rng.integers(0, 3 * first_normal, 5)], fmt).astype(np.float64)
        cases.append((np.stack([sizes, -sizes]), fmt))
    return {"all": cases}


def _flush_where(is_small: Callable[[Floats, float], Any]) -> Callable[..., Any]:
    return lambda values, fmt: np.where(
        is_small(values, fmt.smallest_normal), np.copysign(0, values), values
    )


FLUSH_TO_ZERO = Exercise(
    name="flush_to_zero",
    reference=_flush_where(lambda values, limit: np.abs(values) < limit),
    cases=_flush_cases,
    shrink=Shrink({"values": "ij"}),
    hints=[
        "`np.where(condition, a, b)` makes a new array, with a where the condition holds.",
        "The condition is about the size of each value. `np.copysign(0.0, values)` makes zeros "
        "with the right signs.",
    ],
    mistakes=[
        Mistake(
            "sign of zero lost",
            lambda values, fmt: np.where(np.abs(values) < fmt.smallest_normal, 0.0, values),
            "A negative subnormal becomes -0.0, and -0.0 stays as it is. `np.copysign(0.0, "
            "values)` makes zeros with the right signs.",
        ),
        Mistake(
            "smallest normal flushed",
            _flush_where(lambda values, limit: np.abs(values) <= limit),
            "The smallest normal value is itself normal, so compare with `<` and not `<=`.",
        ),
        Mistake(
            "all negative numbers flushed",
            _flush_where(lambda values, limit: values < limit),
            "-0.5 is less than the smallest normal value, but it is not small. Compare "
            "`np.abs(values)` with the limit.",
        ),
        Mistake(
            "NaN flushed",
            _flush_where(lambda values, limit: ~(np.abs(values) >= limit)),
            'Every comparison with NaN is False, so "keep it if it is large" loses a NaN. Test '
            '"flush it if it is small" instead.',
        ),
        Mistake(
            "nothing flushed",
            lambda values, fmt: values,
            "Nothing is flushed. Every nonzero size below `fmt.smallest_normal` is subnormal, so "
            "compare with that, and return the new array.",
        ),
    ],
)


def _max_cases(rng: np.random.Generator) -> Cases:
    nan, inf = math.nan, math.inf
    plain = [[0.7, 0.9], [0.7, nan, 0.9], [nan, 0.7, 0.9], [0.9, 0.7, nan], [-2.0, -1.0]]
    plain += [[nan, -3.0], [0.5], [1.0, inf, nan], [nan, -inf], [-inf, -5.0], [2.0, 2.0, 1.0]]
    for _ in range(20):
        values = rng.integers(1, 99, 6) * rng.choice([-0.25, 0.25, nan], 6)
        plain.append(rng.permutation([*values, -30.0]).tolist())
    edges = [[nan], [nan, nan], [], [-0.0, 0.0], [0.0, -0.0], [-0.0], [-0.0, -0.0], [-0.0, -1.0]]
    edges += [[nan, -0.0, nan, 0.0, -0.0], [-1.0, -0.0], [0.0, -1.0], [-0.0, 1.0], [1.0, 0.0]]
    return {"numbers": [(row,) for row in plain], "zeros and nothing": [(row,) for row in edges]}


def _numbers_in(values: list[float]) -> list[float]:
    return [x for x in values if not math.isnan(x)]


def _max(values: list[float], default: float = math.nan) -> float:
    return max(_numbers_in(values), key=lambda x: (x, math.copysign(1, x)), default=default)


NAN_SAFE_MAX = Exercise(
    name="nan_safe_max",
    reference=lambda values: _max(values),
    cases=_max_cases,
    rules=Rules(forbid=[Shortcut("`np.nanmax` or `np.fmax`", ["numpy.nanmax", "numpy.fmax"])]),
    shrink=Shrink({"values": "i"}),
    traits=[
        Trait(
            "no numbers are left",
            lambda values: not _numbers_in(values),
            "Test for that once the NaNs are out, and return `math.nan`.",
        ),
        Trait(
            "the largest number is a zero",
            lambda values: _max(values) == 0,
            "Return 0.0 if it is in the list, and -0.0 if only that is. `==` and `in` cannot "
            "tell them apart, but `math.copysign(1, x)` can.",
        ),
    ],
    hints=[
        "First make a list without the NaNs. `math.isnan` finds them, and `==` does not.",
        "Deal with an empty list. For the rest, the only tie that matters is 0.0 against -0.0.",
        "`math.copysign(1, x)` tells the zeros apart. Tuples compare item by item, so a tuple "
        "makes a good `key` for `max`.",
    ],
    mistakes=[
        Mistake(
            "NaN left in",
            lambda values: max(values, default=math.nan),
            "Every comparison with NaN is False, so a NaN in front is never beaten. Remove the "
            "NaNs first, with `math.isnan`: `!= math.nan` is true of everything.",
        ),
        Mistake(
            "starting from zero",
            lambda values: max([0.0, *values]),
            "The best so far starts at 0, which beats every negative number. Start from the "
            "first number in the list.",
        ),
        Mistake(
            "minus infinity for nothing",
            lambda values: _max(values, -math.inf),
            "With no numbers at all, the result should be NaN. -inf can be a real maximum. Check "
            "whether any numbers are left before you look for the largest.",
        ),
        Mistake(
            "first zero wins",
            lambda values: max(_numbers_in(values), default=math.nan),
            "The two zeros compare as equal, so the result still depends on the order. Break "
            "that tie with `math.copysign(1, x)`, which is -1.0 for -0.0.",
        ),
        Mistake(
            "infinities thrown out",
            lambda values: _max([x for x in values if math.isfinite(x)]),
            "Infinities count as numbers. Leave out only what `math.isnan` finds.",
        ),
    ],
)


def _place(x: float, fmt: FloatFormat) -> int:
    """How many steps `x` is above zero."""
    return encode(abs(x), fmt) * (-1 if x < 0 else 1)


def _distance_cases(rng: np.random.Generator) -> Cases:
    one_side = [(1.0, 1.5), (1.5, 1.0), (1.5, 3.0), (5.0, 5.0), (0.0, 0.125), (0.125, 0.5)]
    across = [(-0.0625, 0.0625), (-0.0, 0.0), (-1.0, 1.0), (0.5, -0.125), (-0.0, 0.25)]
    parts = {
        "one side": [(a, b, TOY) for a, b in [*one_side, (-1.0, -3.0), (0.1875, 0.25)]],
        "across zero": [(a, b, TOY) for a, b in across],
    }
    for fmt in _formats(rng)[1:]:
        edge = 2**fmt.fraction_bits
        codes = [1, edge - 1, edge, 2 * edge - 1, 2 * edge, fmt.max_code]
        codes += [between(rng, 1, fmt.max_code) for _ in range(2)]
        sizes = decode(codes, fmt).tolist()
        for a in sizes:
            b, sign = pick(rng, sizes), pick(rng, (1, -1))
            parts["one side"].append((sign * a, sign * b, fmt))
            parts["across zero"].append((sign * a, -sign * b, fmt))
    return parts


def _place_if_all_normal(x: float, fmt: FloatFormat) -> int:
    half, power = math.frexp(abs(x))
    place = round((power - 1 + fmt.bias + 2 * half - 1) / fmt.eps) if x else 0
    return -place if x < 0 else place


STEPS_BETWEEN = Exercise(
    name="steps_between",
    reference=lambda a, b, fmt: abs(_place(a, fmt) - _place(b, fmt)),
    cases=_distance_cases,
    traits=[
        Trait(
            "`a` and `b` have opposite signs",
            lambda a, b, fmt: a * b < 0,
            "The way then leads through zero, which counts as one place. Add the two distances "
            "from zero.",
        ),
        Trait(
            "`a` or `b` is zero or subnormal",
            lambda a, b, fmt: min(abs(a), abs(b)) < fmt.smallest_normal,
            "There the count of steps from zero is `abs(x) / fmt.smallest_subnormal`.",
        ),
        Trait(
            "`a` and `b` are in different binades",
            lambda a, b, fmt: spacing(a, fmt) != spacing(b, fmt),
            "The step doubles at every power of two, and each binade holds "
            "`2**fmt.fraction_bits` steps. Count each value's steps from zero, and subtract.",
        ),
    ],
    hints=[
        "Solve an easier problem first: how many steps is one positive value above zero?",
        "Neighbouring values have neighbouring codes, so that number is its code. For a "
        "subnormal it is `x / fmt.smallest_subnormal`.",
        "Give a negative value minus the count of its size. Then both zeros are at 0, and you "
        "can subtract.",
    ],
    mistakes=[
        Mistake(
            "whole codes subtracted",
            lambda a, b, fmt: abs(encode(a, fmt) - encode(b, fmt)),
            "The sign bit makes the codes of two close values far apart. Encode the sizes, and "
            "give a negative value minus its count.",
        ),
        Mistake(
            "signs ignored",
            lambda a, b, fmt: abs(_place(abs(a), fmt) - _place(abs(b), fmt)),
            "With opposite signs, the way leads down to zero and out on the other side. Add the "
            "two distances from zero.",
        ),
        Mistake(
            "one step size all the way",
            lambda a, b, fmt: abs(a - b) / fmt.smallest_subnormal,
            "Only the subnormals and the first binade have that step. After them it doubles. "
            "Count each value's steps from zero, which is its code, and subtract.",
        ),
        Mistake(
            "subnormals counted as normal",
            lambda a, b, fmt: abs(_place_if_all_normal(a, fmt) - _place_if_all_normal(b, fmt)),
            "Below the smallest normal value, the steps stop getting shorter. There the count "
            "from zero is `abs(x) / fmt.smallest_subnormal`.",
        ),
        Mistake(
            "the step of one value used all the way",
            lambda a, b, fmt: abs(a - b) // spacing(a, fmt),
            "The step doubles at every power of two, so no single step measures the way. Count "
            "each value's steps from zero, which is its code, and subtract.",
        ),
    ],
)

TASKS = [
    COUNT_SUBNORMALS,
    CLASSIFY_CODE,
    MY_SUBNORMAL,
    DECODE_ANY,
    FLUSH_TO_ZERO,
    NAN_SAFE_MAX,
    STEPS_BETWEEN,
]

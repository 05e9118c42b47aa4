"""Traits of one argument. Each tests the argument and the call's format, which may be None."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from floatlab.casting import split_fields
from floatlab.checks.compare import as_array
from floatlab.checks.exercise import Trait
from floatlab.formats import FloatFormat


def of(value: Any, fmt: FloatFormat | None, is_code: bool) -> Sequence[Trait]:
    """The traits that an argument of this kind can have, the rarest first."""
    if is_code:
        return CODE if fmt else ()
    if isinstance(value, FloatFormat):
        return FORMAT
    if isinstance(value, bool):
        return SWITCH
    if isinstance(value, int):
        return WHOLE_NUMBER
    if isinstance(value, float):
        return [*NUMBER_IN_FORMAT, *NUMBER] if fmt else NUMBER
    return ARRAY if isinstance(value, list | np.ndarray) and as_array(value) is not None else ()


def _is_beside_a_power(x: float) -> bool:
    size = abs(math.frexp(x)[0])
    return 0.5 < size < 0.5 + 1e-12 or 1 - 1e-12 < size < 1


OWN_RULE = "Find what the task says about that case, and give it a branch of its own."

CODE = [
    Trait(
        "the exponent field of {} is all zeros",
        lambda code, fmt: split_fields(code, fmt)[1] == 0,
        "That marks a zero or a subnormal: no hidden 1, and the power is `1 - fmt.bias`.",
    ),
    Trait(
        "the exponent field of {} is all ones",
        lambda code, fmt: split_fields(code, fmt)[1] == 2**fmt.exponent_bits - 1,
        "That field is the number `2**fmt.exponent_bits - 1`.",
    ),
    Trait(
        "the sign bit of {} is 1",
        lambda code, fmt: code >= fmt.sign_mask,
        "Print the three fields that you get. The sign bit must stay out of the other two.",
    ),
    Trait(
        "the sign bit of {} is 0",
        lambda code, fmt: code < fmt.sign_mask,
        "0 means positive. It is still the first bit, though `bin` leaves out leading zeros.",
    ),
    Trait(
        "the fraction field of {} is not 0",
        lambda code, fmt: split_fields(code, fmt)[2] != 0,
        "The fraction is the lowest bits, and counts steps of `1 / 2**fmt.fraction_bits`.",
    ),
]

FORMAT = [
    Trait(
        "{} has an unusual bias",
        lambda fmt, _: fmt.bias != 2 ** (fmt.exponent_bits - 1) - 1,
        "Read the bias from `fmt.bias`. It cannot be worked out from the widths.",
    ),
    Trait(
        "{} has no infinity",
        lambda fmt, _: not fmt.has_infinity,
        "Such a format keeps numbers in its top exponent too. Read its limit from `fmt.max`.",
    ),
]

SWITCH = [
    Trait("{} is True", lambda on, _: on, "Read that branch of your code beside the task."),
    Trait("{} is False", lambda on, _: not on, "Read that branch of your code beside the task."),
]

WHOLE_NUMBER = [
    Trait("{} is 0", lambda n, _: n == 0, "Follow your code by hand with that 0."),
    Trait("{} is not 0", lambda n, _: n != 0, "Check how it comes into your formula."),
    Trait("{} is more than 1", lambda n, _: n > 1, "Check how it comes into your formula."),
]

NUMBER_IN_FORMAT = [
    Trait(
        "{} is below the smallest normal value in size, and not 0",
        lambda x, fmt: 0 < abs(x) < fmt.smallest_normal,
        "Down there the format's step stops shrinking: it stays `fmt.smallest_subnormal`.",
    ),
    Trait("{} is beyond `fmt.max` in size", lambda x, fmt: abs(x) > fmt.max, OWN_RULE),
]

NUMBER = [
    Trait(
        "{} is NaN",
        lambda x, _: math.isnan(x),
        "Every `<`, `>` and `==` with NaN is False. Test for it first, with `math.isnan`.",
    ),
    Trait("{} is infinite", lambda x, _: math.isinf(x), OWN_RULE),
    Trait("{} is infinite or NaN", lambda x, _: not math.isfinite(x), OWN_RULE),
    Trait("{} is zero", lambda x, _: x == 0, "Zero lies in no binade, so deal with it first."),
    Trait(
        "{} is a hair away from a power of two",
        lambda x, _: _is_beside_a_power(x),
        "There `log2` rounds to a whole number. `math.frexp(x)[1] - 1` is the exact power.",
    ),
    Trait(
        "{} is a negative power of two, such as -2.0",
        lambda x, _: math.frexp(x)[0] == -0.5,
        "The step on its side toward zero is half as long as the step on its other side.",
    ),
    Trait(
        "{} is exactly a power of two in size",
        lambda x, _: abs(math.frexp(x)[0]) == 0.5,
        "A power of two is the first value of its binade. Check `<` against `<=`, and `ceil` "
        "against `floor` plus 1.",
    ),
    Trait("{} is negative", lambda x, _: x < 0, "Follow the sign through your code, line by line."),
    Trait("{} is positive", lambda x, _: x > 0, "Follow the sign through your code, line by line."),
    Trait(
        "{} is below 1 in size",
        lambda x, _: abs(x) < 1,
        "Its power of two is then negative. It takes doubling to reach 1, and `int` moves a "
        "negative logarithm up where `math.floor` moves it down.",
    ),
    Trait(
        "{} is outside the binade from 1 to 2",
        lambda x, _: not 1 <= abs(x) < 2,
        "Check how you find the power of two, and whether you multiply or divide by it.",
    ),
]

ARRAY = [
    Trait("{} is empty", lambda x, _: not np.size(x), OWN_RULE),
    Trait("{} is all zeros", lambda x, _: np.size(x) and not np.any(x), OWN_RULE),
    Trait(
        "{} holds a NaN",
        lambda x, _: np.isnan(x).any(),
        "Every `<`, `>` and `==` with NaN is False, and `isinf` misses it. `isnan` finds it.",
    ),
    Trait("{} holds an infinity", lambda x, _: np.isinf(x).any(), OWN_RULE),
    Trait("{} holds an infinity or a NaN", lambda x, _: not np.isfinite(x).all(), OWN_RULE),
    Trait(
        "{} has a row of zeros",
        lambda x, _: np.ndim(x) == 2 and not np.any(x, axis=1).all(),
        "Its largest magnitude is 0, so see that you never divide by that.",
    ),
    Trait("{} holds a zero", lambda x, _: not np.all(x), "Follow that zero through your code."),
    Trait(
        "the number of largest size in {} is negative",
        lambda x, _: np.size(x) and -np.min(x).astype(float) > np.max(x),
        "`max` alone passes over it. For the largest size, take `np.abs` before the `max`.",
    ),
    Trait(
        "{} holds a negative number",
        lambda x, _: np.any(np.less(x, 0)),
        "Follow that number through your code, and see whether its size or its sign is needed.",
    ),
    Trait(
        "{} has two dimensions",
        lambda x, _: isinstance(x, np.ndarray) and x.ndim == 2,
        "Look for a step that takes it to have only one. On rows and columns, `len`, a `for` loop, "
        "an index and an `axis` all mean something else than on a flat array.",
    ),
    Trait(
        "{} has more than one row",
        lambda x, _: isinstance(x, np.ndarray) and x.ndim == 2 and len(x) > 1,
        "Print the shape of each stage. `axis=1` gives a result for each row and `axis=0` one for "
        "each column. A row's result lines up with its row only if it keeps `keepdims=True`.",
    ),
    Trait(
        "{} has more than one item",
        lambda x, _: len(x) > 1,
        "Follow your code by hand through the second item, and see what carries over from the "
        "first.",
    ),
]

"""The exercises of lesson 10, on arithmetic and rounding modes."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from floatlab.arithmetic import Arithmetic
from floatlab.casting import Mode, round_to, spacing
from floatlab.checks.cases import bits_note
from floatlab.checks.compare import same_values
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Shrink, Trait
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import Rules, Shortcut
from floatlab.formats import BF16, E4M3, E5M2, FP16, FP32, TF32, FloatFormat

ASSIGNMENT = "10_arithmetic"

WITH_ROUND_TO = Rules(allow=["round_to"])


def _formats(rng: np.random.Generator) -> list[FloatFormat]:
    return [FP16, BF16, E5M2, *(FloatFormat(6, int(m)) for m in rng.integers(3, 12, 2))]


def _add_cases(rng: np.random.Generator) -> Cases:
    cases = [(1.0, 2.0, FP16), (2048.0, 1.0, FP16), (2049.0, 1.0, FP16), (1.0, 2049.0, FP16)]
    cases += [(0.1, 0.2, FP16), (6e4, 6e4, FP16), (7e4, -7e4, FP16), (300.0, 200.0, E4M3)]
    return {"all": cases + [(*rng.normal(size=2).tolist(), fmt) for fmt in _formats(rng) * 3]}


ROUNDED_ADD = Exercise(
    name="rounded_add",
    reference=lambda a, b, fmt: Arithmetic(fmt).add(a, b),
    cases=_add_cases,
    note=bits_note,
    rules=WITH_ROUND_TO,
    shrink=Shrink(digits=["a", "b"]),
    mistakes=[
        Mistake(
            "operands not stored",
            lambda a, b, fmt: round_to(a + b, fmt),
            "The adder sees only what the format made of each number. Round `a` and `b` before "
            "you add them.",
        ),
        Mistake(
            "the result not rounded",
            lambda a, b, fmt: round_to(a, fmt) + round_to(b, fmt),
            "The sum of two values of a format need not be a value of that format. Round the sum "
            "too.",
        ),
        Mistake(
            "only one operand stored",
            lambda a, b, fmt: round_to(round_to(a, fmt) + b, fmt),
            "`b` has to be stored in the format too. Round it before you add.",
        ),
    ],
    hints=[
        "Three numbers have to be values of the format: both inputs, and the result.",
        "Round `a`, round `b`, and round their sum.",
    ],
)


def stall_point(term: float, fmt: FloatFormat) -> float:
    return 2.0 ** math.ceil(math.log2(2 * term / fmt.eps))


def _stall_cases(rng: np.random.Generator) -> Cases:
    cases = [(1.0, FP16), (1.0, BF16), (3.0, FP16), (0.75, E4M3), (FP16.smallest_subnormal, FP16)]
    for fmt in _formats(rng):
        terms = round_to([0.25, 1 + fmt.eps, 2 - fmt.eps, *rng.uniform(0.001, 8, 4)], fmt)
        cases += [(term, fmt) for term in terms.tolist()]
    return {"all": cases}


STALL_POINT = Exercise(
    name="stall_point",
    reference=stall_point,
    cases=_stall_cases,
    mistakes=[
        Mistake(
            "a whole step needed",
            lambda term, fmt: stall_point(term, fmt) / 2,
            "A term of more than half a step still rounds the total up. It stalls only where the "
            "step is at least twice the term.",
        ),
        Mistake(
            "a step that grows smoothly",
            lambda term, fmt: 2 * term / fmt.eps,
            "The step is the same all through a binade, so a sum can only stall on entering one. "
            "Round your result up to a power of two.",
        ),
        Mistake(
            "a tie moves the total",
            lambda term, fmt: 2.0 ** (math.floor(math.log2(2 * term / fmt.eps)) + 1),
            "A term of exactly half a step makes a tie, and a power of two is even, so the total "
            "stays there. Stop when half the step is `>=` the term.",
        ),
        Mistake(
            "the power below the term",
            lambda term, fmt: 2.0 ** math.floor(math.log2(2 * term / fmt.eps)),
            "At your total, half a step is still less than the term, so the total moves on. "
            "Round the power up, not down.",
        ),
        Mistake(
            "the term over eps",
            lambda term, fmt: term / fmt.eps,
            "The total stalls at a power of two: the first whose step is at least twice the "
            "term. Double your result, and round it up to a power of two.",
        ),
    ],
    hints=[
        "Try ones in FP16 by hand. From 1024 the step is 1, so the total moves. At 2048 it is 2, "
        "so adding 1 is a tie, and the total stays.",
        "The step above a power of two `p` is `p * fmt.eps`. Find the first `p` at which the term "
        "is no more than half of it.",
    ],
)


def _draw_terms(draw: Draw) -> dict[str, Any]:
    """Four terms on which the two orders and the exact sum all disagree."""
    bits = draw.integer(3, 6)
    fmt = FloatFormat(5, bits)
    while True:
        terms = [4 * (2**bits + draw.integer(0, 2**bits - 6))]
        terms += [draw.integer(1, 7) for _ in range(3)]
        if len({*_both_orders(fmt, terms), sum(terms)}) == 3:
            return {"fmt": fmt, "terms": terms}


def _both_orders(
    fmt: FloatFormat, terms: list[int], mode: Mode = "nearest_even"
) -> tuple[float, float]:
    chip = Arithmetic(fmt, mode)
    return chip.sum(terms), chip.sum(terms, "pairwise")


MY_TWO_SUMS = Question(
    name="my_two_sums",
    reference=_both_orders,
    draw=_draw_terms,
    text=lambda fmt, terms: (
        f"Your format has 5 exponent bits and {fmt.fraction_bits} fraction bits, and holds "
        f"a, b, c, d = {', '.join(map(str, terms))} exactly. What does it give for "
        "((a + b) + c) + d, and what for (a + b) + (c + d)?"
    ),
    mistakes=[
        Mistake(
            "no rounding",
            lambda fmt, terms: [sum(terms)] * 2,
            "That is the exact sum. Find the step between this format's values near a, and round "
            "to it after each addition.",
        ),
        Mistake(
            "rounding only at the end",
            lambda fmt, terms: [round_to(sum(terms), fmt)] * 2,
            "Each of the three additions rounds, before the next one starts.",
        ),
        Mistake(
            "half up",
            partial(_both_orders, mode="nearest_away"),
            "One of your sums is a tie. Divide both neighbours by the step, and take the one "
            "that gives an even number.",
        ),
    ],
    hints=[
        "Near a, the format's values are the multiples of 4. Small whole numbers are exact.",
        "In a tie, the even neighbour is the multiple of 8.",
    ],
)


def _kahan_variant(terms: list[float], fmt: FloatFormat, sign: int, inner: FloatFormat) -> float:
    total = excess = 0.0
    for term in terms:
        corrected = round_to(term - sign * excess, inner)
        previous, total = total, round_to(total + corrected, fmt)
        excess = round_to(round_to(total - previous, inner) - corrected, inner)
    return total


def _kahan_cases(rng: np.random.Generator) -> Cases:
    cases = [
        ([1.0, 2.0], FP16),
        ([2048.0, 1.0, 1.0], FP16),
        ([], FP16),
        ([0.5, 4096.0, -4096.0], FP16),
    ]
    # In these, the corrected term and then the distance moved have to be rounded.
    cases += [([10.0, 9.0, -16.0], E4M3), ([3.0, 16.0, -1.0], E4M3)]
    for fmt in _formats(rng):
        terms = rng.normal(size=8) * 4.0 ** rng.integers(-1, 3, 8)
        cases.append((round_to([*terms, -terms.sum()], fmt).tolist(), fmt))
    return {"all": cases}


KAHAN_SUM = Exercise(
    name="kahan_sum",
    reference=lambda terms, fmt: Arithmetic(fmt).sum(terms, "compensated"),
    cases=_kahan_cases,
    compare=same_values,
    rules=WITH_ROUND_TO,
    shrink=Shrink({"terms": "i"}),
    mistakes=[
        Mistake(
            "the excess never used",
            lambda terms, fmt: Arithmetic(fmt).sum(terms),
            "These are the totals of a plain sum. See that the excess is taken off the next "
            "term, and that the new total is rounded before you measure how far it moved.",
        ),
        Mistake(
            "the excess added",
            lambda terms, fmt: _kahan_variant(terms, fmt, -1, fmt),
            "That doubles each error. Check two subtractions: the excess is `moved - corrected`, "
            "and the next corrected term is `term - excess`.",
        ),
        Mistake(
            "only the total rounded",
            lambda terms, fmt: _kahan_variant(terms, fmt, 1, FloatFormat(11, 52)),
            "Your correction keeps more precision than the format has. Each of the four "
            "operations needs its own `fl.round_to`.",
        ),
        Mistake(
            "nothing rounded",
            lambda terms, fmt: math.fsum(terms),
            "That is the exact sum. Round each of the four operations to `fmt`.",
        ),
    ],
    hints=[
        "Each turn of the loop is four calls of your `rounded_add`. To subtract, negate.",
        "Keep the old total until you have measured how far the total moved.",
    ],
)


def mixed_dot(a: list[float], b: list[float], fmt: FloatFormat, accumulator: FloatFormat) -> float:
    return float(Arithmetic(fmt).dot(a, b, accumulator))


def _products(a: list[float], b: list[float], fmt: FloatFormat) -> Any:
    return round_to(a, fmt) * round_to(b, fmt)


def _dot_cases(rng: np.random.Generator) -> Cases:
    cases = [([1.0, 2.0], [3.0, 4.0], FP16, FP32), ([0.1], [1.0], E4M3, FP32), ([], [], FP16, FP32)]
    cases += [([300.0], [300.0], FP16, FP32), ([16.0, 1.0, 1.0], [16.0, 1.0, 1.0], E4M3, BF16)]
    cases.append(([-1.0, 1.125], [1.25, 1.125], E4M3, E4M3))
    pairs = [(E4M3, FP16), (TF32, FP32), (BF16, FP32), *((fmt, fmt) for fmt in _formats(rng))]
    return {"all": cases + [(*rng.normal(size=(2, 8)).round(2).tolist(), *p) for p in pairs]}


def _fused(products: Any, accumulator: FloatFormat) -> float:
    return reduce(lambda total, product: round_to(total + product, accumulator), products, 0.0)


MIXED_DOT = Exercise(
    name="mixed_dot",
    reference=mixed_dot,
    cases=_dot_cases,
    compare=same_values,
    rules=WITH_ROUND_TO,
    shrink=Shrink({"a": "i", "b": "i"}),
    mistakes=[
        Mistake(
            "products rounded to the input format",
            lambda a, b, fmt, acc: Arithmetic(fmt).sum(_products(a, b, fmt), accumulator=acc),
            "A product goes into the accumulator whole. 300 × 300 need not fit FP16. Do not "
            "round it to `fmt`.",
        ),
        Mistake(
            "products rounded before adding",
            lambda a, b, fmt, acc: Arithmetic(acc).sum(_products(a, b, fmt)),
            "A fused multiply-add rounds once, after the addition. `rounded_add` rounds its "
            "operands too. Round only `total + x * y`.",
        ),
        Mistake(
            "rounding only at the end",
            lambda a, b, fmt, acc: round_to(math.fsum(_products(a, b, fmt)), acc),
            "The accumulator has to hold the total after every product, not just the last. Round "
            "inside the loop.",
        ),
        Mistake(
            "inputs not stored",
            lambda a, b, fmt, acc: _fused(np.multiply(a, b), acc),
            "Round each number of `a` and `b` to `fmt` before you multiply.",
        ),
        Mistake(
            "the total kept in the input format",
            lambda a, b, fmt, acc: mixed_dot(a, b, fmt, fmt),
            "Only the inputs are in `fmt`. Round the running total to `accumulator`.",
        ),
        Mistake(
            "only the last product kept",
            lambda a, b, fmt, acc: mixed_dot(a[-1:], b[-1:], fmt, acc),
            "Each product replaces the total. Add it to the total instead.",
        ),
    ],
    hints=[
        "Round every number of `a` and `b` to `fmt` first. Their products are then exact in "
        "Python floats.",
        "For each pair, add the product to the total, and round that sum to `accumulator`.",
    ],
)


def stochastic_round(
    x: float, fmt: FloatFormat, u: float, goes_up: Callable[[float, float], bool] = operator.lt
) -> float:
    step = spacing(x, fmt)
    low = math.floor(x / step) * step
    return low + step if x != low and goes_up(u, (x - low) / step) else low


def _stochastic_cases(rng: np.random.Generator) -> Cases:
    cases = [(x, BF16, u) for x in (256.5, 256.0, 255.75) for u in (0.125, 0.875, 0.25, 0.75, 0.0)]
    cases += [(FP16.smallest_subnormal / 4, FP16, u) for u in (0.125, 0.5)]
    cases += [(float(rng.lognormal()), fmt, float(rng.random())) for fmt in _formats(rng) * 3]
    return {"positive": cases, "negative": [(-x, fmt, u) for x, fmt, u in cases]}


STOCHASTIC_ROUND = Exercise(
    name="stochastic_round",
    reference=stochastic_round,
    cases=_stochastic_cases,
    note=bits_note,
    compare=same_values,
    rules=Rules(allow=["round_to", "spacing"]),
    traits=[
        Trait(
            "the format holds `x` exactly",
            lambda x, fmt, u: round_to(x, fmt) == x,
            "Then there is nothing to choose. Return `x` before you work out a chance.",
        ),
        Trait(
            "the nearest value is the one above `x`",
            lambda x, fmt, u: round_to(x, fmt) > x,
            "`fl.round_to` by itself gives the nearest value, which need not be `low`. Use the "
            'mode "toward_negative".',
        ),
    ],
    mistakes=[
        Mistake(
            "the chances swapped",
            partial(stochastic_round, goes_up=lambda u, share: u < 1 - share),
            "A number that is close to `low` should seldom go up. Measure the chance from `low`: "
            "`(x - low) / (high - low)`.",
        ),
        Mistake(
            "a fair coin",
            partial(stochastic_round, goes_up=lambda u, share: u < 0.5),
            "You go up half of the time, wherever x lies. The chance should be `(x - low) / "
            "(high - low)`.",
        ),
        Mistake(
            "neighbours by size",
            lambda x, fmt, u: math.copysign(stochastic_round(abs(x), fmt, u), x),
            "That is unbiased too, but in this task `high` is the neighbour toward +inf, for a "
            'negative number as well. Use the modes "toward_negative" and "toward_positive" on x '
            "itself.",
        ),
        Mistake(
            "up when u equals the chance",
            partial(stochastic_round, goes_up=operator.le),
            "Go to `high` only if `u < p`, strictly.",
        ),
        Mistake(
            "the test reversed",
            partial(stochastic_round, goes_up=operator.ge),
            "You go to `high` when you should go to `low`. Return `high` if `u < p`.",
        ),
    ],
    hints=[
        '`fl.round_to(x, fmt, mode="toward_negative")` gives `low`, and "toward_positive" gives '
        "`high`.",
        "The chance of `high` is the share of the way from `low` to `high` that x has come. "
        "Mind the case where they are equal.",
    ],
)


def _rounds_differently(x: float, wide: FloatFormat, narrow: FloatFormat) -> str | None:
    if not 1 < x < 2:
        return "The number has to lie between 1 and 2."
    once, between = round_to(x, narrow), round_to(x, wide)
    if once != round_to(between, narrow):
        return None
    return f"It rounds to {once!r} directly, and to the same by way of {between!r}."


def _double_cases(rng: np.random.Generator) -> Cases:
    cases = [(FP16, E4M3), (FP32, BF16), (FP32, FP16), (FP16, BF16), (E4M3, E5M2)]
    widths = rng.integers(1, 20, (8, 2)).tolist()
    return {"all": cases + [(FloatFormat(8, m + more), FloatFormat(5, m)) for m, more in widths]}


DOUBLE_ROUNDING_CASE = Exercise(
    name="double_rounding_case",
    reference=lambda wide, narrow: 1 + narrow.eps / 2 + wide.eps / 4,
    cases=_double_cases,
    accept=_rounds_differently,
    rules=WITH_ROUND_TO,
    traits=[
        Trait(
            "`wide` has many fraction bits",
            lambda wide, narrow: wide.fraction_bits > 23,
            "The nudge has to be less than half of `wide.eps`, so work it out from that.",
        ),
    ],
    mistakes=[
        Mistake(
            "an exact tie",
            lambda wide, narrow: 1 + narrow.eps / 2,
            "Both routes see the same tie. Add a nudge of less than half of `wide.eps`, which "
            "only the direct route will see.",
        ),
        Mistake(
            "a nudge that survives",
            lambda wide, narrow: 1 + narrow.eps / 2 + wide.eps,
            "The wide format holds this exactly, so the first rounding does nothing. Make the "
            "nudge less than half of `wide.eps`.",
        ),
        Mistake(
            "a nudge toward the even side",
            lambda wide, narrow: 1 + narrow.eps / 2 - wide.eps / 4,
            "This does become a tie, but the tie then goes where the number belonged anyway. "
            "Nudge it the other way, toward the odd neighbour.",
        ),
    ],
    hints=[
        "The first rounding can turn a near tie of the narrow format into an exact tie.",
        "Start at the midpoint of 1 and `1 + narrow.eps`. Move up from it by less than half of "
        "`wide.eps`, so that `wide` rounds it back to the midpoint.",
    ],
)


def _upward_cases(rng: np.random.Generator) -> Cases:
    tiny = 2.0**-100
    pairs = [(1.0, 2.0), (256.0, 1.0), (-256.0, -1.0), (1.0, tiny), (tiny, 1.0), (1.0, -tiny)]
    pairs += [(-tiny, 1.0), (-1.0, tiny), (-1.0, -tiny), (3.0, -3.0), (1.0, 3 * 2.0**-54)]
    cases = [(a, b, BF16) for a, b in pairs]
    for fmt in (BF16, FP32, FloatFormat(8, int(rng.integers(2, 20)))):
        drawn = rng.normal(size=(6, 2)) * 2.0 ** rng.integers(-70, 70, (6, 2))
        cases += [(a, b, fmt) for a, b in round_to(drawn, fmt).tolist()]
    return {"all": cases}


def _up_if_inexact(a: float, b: float, fmt: FloatFormat) -> float:
    total = a + b
    lost = math.fsum([a, b, -total])
    return round_to(math.nextafter(total, math.inf) if lost else total, fmt, "toward_positive")


EXACT_TYPES = Shortcut("`fractions` or `decimal`", ("fractions", "decimal"))

ADD_UPWARD = Exercise(
    name="add_upward",
    reference=lambda a, b, fmt: Arithmetic(fmt, "toward_positive").add(a, b),
    cases=_upward_cases,
    note=bits_note,
    compare=same_values,
    rules=Rules(allow=["round_to"], forbid=[EXACT_TYPES]),
    traits=[
        Trait(
            "`a` is far smaller than `b`",
            lambda a, b, fmt: abs(a) < abs(b) * 2.0**-53,
            "The formula for what the sum lost needs the larger operand first. Sort the two by "
            "size.",
        ),
        Trait(
            "Python's own `a + b` loses something",
            lambda a, b, fmt: math.fsum([a, b, -(a + b)]),
            "Find what it lost, and move the sum up with `math.nextafter` only if that is "
            "positive.",
        ),
    ],
    mistakes=[
        Mistake(
            "rounded twice",
            lambda a, b, fmt: round_to(a + b, fmt, "toward_positive"),
            "Python's `a + b` has already rounded a tiny operand away. `small - ((large + small) "
            "- large)` is what it lost: if that is positive, the sum has to go up.",
        ),
        Mistake(
            "the sign of the loss ignored",
            _up_if_inexact,
            "If float64's sum is already above the true one, it needs no further push. Move it "
            "up only when what was lost is positive.",
        ),
        Mistake(
            "rounded to nearest",
            lambda a, b, fmt: round_to(a + b, fmt),
            "`fl.round_to` goes to the nearest value unless it is told otherwise. Pass "
            '`mode="toward_positive"`.',
        ),
    ],
    hints=[
        "With the larger operand first, `b - ((a + b) - a)` is exactly what `a + b` lost.",
        "If the loss is positive, the true sum lies just above the float, so move to "
        '`math.nextafter(total, math.inf)`. Then round with the mode "toward_positive".',
    ],
)

TASKS = [
    ROUNDED_ADD,
    MY_TWO_SUMS,
    STALL_POINT,
    KAHAN_SUM,
    MIXED_DOT,
    STOCHASTIC_ROUND,
    DOUBLE_ROUNDING_CASE,
    ADD_UPWARD,
]

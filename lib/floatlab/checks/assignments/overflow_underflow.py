"""The two thresholds, rounding from end to end, and computations that stay in range."""

import math
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from floatlab.casting import Floats, decode, round_to, spacing
from floatlab.checks.cases import (
    IEEE_STYLE,
    TIE,
    TOY,
    around,
    between,
    bits_note,
    in_words,
    invented_formats,
    many_formats,
    personal_format,
)
from floatlab.checks.compare import Comparison
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Shrink, Trait
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import Rules, Shortcut
from floatlab.formats import E2M1, FP16, FloatFormat

ASSIGNMENT = "04_overflow_underflow"


def _overflow_early(x: float, fmt: FloatFormat) -> float:
    return round_to(x * math.inf if abs(x) > fmt.max else x, fmt)


def _underflow_early(x: float, fmt: FloatFormat) -> float:
    return round_to(x * 0 if abs(x) < fmt.smallest_subnormal else x, fmt)


EARLY_OVERFLOW = Mistake(
    "overflow at anything above the maximum",
    _overflow_early,
    "A number a little above the largest value still rounds down to it. Overflow starts "
    "only half a step above that value.",
)
EARLY_UNDERFLOW = Mistake(
    "zero at anything below the smallest subnormal",
    _underflow_early,
    "A number a little below the smallest subnormal is nearer to it than to zero. "
    "Numbers become zero only from half of it down.",
)
_LIMITS_AS_THRESHOLDS = Mistake(
    "the format's limits as thresholds",
    lambda x, fmt: (_overflow_early if abs(x) > 1 else _underflow_early)(x, fmt),
    "At both ends, a number a little outside the limits is rounded back in. Compare each "
    "with the halfway point beyond the limit.",
)
_SIGN_LOST = Mistake(
    "sign lost",
    lambda x, fmt: round_to(abs(x), fmt),
    "The sizes are right. A number keeps its sign when it overflows.",
)


def _four_casts(cast: Callable[[float, FloatFormat], float]) -> Callable[[], list[float]]:
    return lambda: [cast(x, FP16) for x in (65510.0, -65530.0, 2.0**-26, 0.75 * 2**-24)]


FOUR_CASTS = Question(
    name="four_casts",
    reference=_four_casts(round_to),
    hints=[
        "FP16's thresholds are 65520 and 2**-25. They apply to the size, whatever the sign.",
        "Between a threshold and the last value before it, a number rounds to that value.",
    ],
    mistakes=[
        Mistake(each.name, _four_casts(each.function), each.hint)
        for each in (EARLY_OVERFLOW, EARLY_UNDERFLOW, _LIMITS_AS_THRESHOLDS, _SIGN_LOST)
    ],
)


def _thresholds(fmt: FloatFormat) -> tuple[float, float]:
    return fmt.smallest_subnormal / 2, fmt.max + spacing(fmt.max, fmt) / 2


def _ieee_formats(rng: np.random.Generator) -> list[FloatFormat]:
    all_below_one = FloatFormat(3, 2, bias=7)
    return [TOY, *IEEE_STYLE, all_below_one, *invented_formats(rng, 4)]


THRESHOLDS = Exercise(
    name="thresholds",
    reference=_thresholds,
    cases=lambda rng: {"all": [(fmt,) for fmt in _ieee_formats(rng)]},
    results={
        "underflow threshold": "It is halfway between 0 and the smallest subnormal.",
        "overflow threshold": "It is halfway between `fmt.max` and the power of two above it.",
    },
    hints=[
        "Each threshold is halfway between two neighbours. At the bottom, those are 0 and "
        "`fmt.smallest_subnormal`.",
        "At the top, the neighbour that does not exist is the power of two just above `fmt.max`. "
        "`math.frexp` will find it.",
    ],
    mistakes=[
        Mistake(
            EARLY_OVERFLOW.name,
            lambda fmt: (_thresholds(fmt)[0], fmt.max),
            EARLY_OVERFLOW.hint,
        ),
        Mistake(
            EARLY_UNDERFLOW.name,
            lambda fmt: (fmt.smallest_subnormal, _thresholds(fmt)[1]),
            EARLY_UNDERFLOW.hint,
        ),
        Mistake(
            "a whole step above the maximum",
            lambda fmt: (_thresholds(fmt)[0], 2.0 ** (fmt.max_exponent + 1)),
            "That would be the next value. Numbers start rounding to it halfway there, so take "
            "the midpoint of it and `fmt.max`.",
        ),
        Mistake(
            "step in proportion to the maximum",
            lambda fmt: (_thresholds(fmt)[0], fmt.max * (1 + fmt.eps / 2)),
            "The step is eps times the power of two at the start of the binade, not eps times "
            "`fmt.max`. `math.frexp` finds that power.",
        ),
        Mistake(
            "half the smallest normal value",
            lambda fmt: (fmt.smallest_normal / 2, _thresholds(fmt)[1]),
            "The subnormals lie below the smallest normal value. The neighbour of zero is "
            "`fmt.smallest_subnormal`.",
        ),
        Mistake(
            "both limits as thresholds",
            lambda fmt: (fmt.smallest_subnormal, fmt.max),
            "The format stores both of those exactly. Each threshold is half a step further out.",
        ),
        Mistake(
            "the step at 1 used at the top",
            lambda fmt: (_thresholds(fmt)[0], fmt.max + fmt.eps / 2),
            "eps is the step only from 1 to 2. At the top, the step is eps times the power of "
            "two below `fmt.max`.",
        ),
    ],
)


def _draw_halvings(draw: Draw) -> dict[str, Any]:
    return {"x": draw.integer(20, 999) + 0.5, "fmt": personal_format(draw)}


def _halvings(cast: Callable[[float, FloatFormat], float]) -> Callable[[float, FloatFormat], int]:
    return lambda x, fmt: next(n for n in count() if cast(x / 2**n, fmt) == 0)


MY_HALVINGS = Question(
    name="my_halvings",
    draw=_draw_halvings,
    text=lambda x, fmt: (
        f"Your IEEE-style format has {in_words(fmt)}. What is the smallest whole number n for "
        f"which it stores **{x} / 2ⁿ** as zero?"
    ),
    reference=_halvings(round_to),
    hints=[
        "Write the underflow threshold as a power of two, and your number as a significand "
        "times a power of two.",
        "The significand is above 1, so when the two powers are equal your number is still above "
        "the threshold. Halve it once more.",
    ],
    mistakes=[
        Mistake(EARLY_UNDERFLOW.name, _halvings(_underflow_early), EARLY_UNDERFLOW.hint),
        Mistake(
            "subnormals forgotten",
            _halvings(lambda x, fmt: x >= fmt.smallest_normal),
            "That takes it below the smallest normal value. The subnormals carry on from there. "
            "Go on to half the smallest subnormal.",
        ),
    ],
)


def _share_cases(rng: np.random.Generator) -> Cases:
    rows = [[1, 2, 0.01, 100], [1, 0], [1, -100], [1, -0.01], [1, -1], [14.5, 1], [0.04, 1]]
    rows += [[15, 1], [0.03125, 1], [0, -0.0, 0.01, 1], [0], [[1, 100], [0.01, 0.02]]]
    cases = [(np.array(row, np.float64), TOY) for row in rows]
    for fmt in _ieee_formats(rng):
        low, high = _thresholds(fmt)
        spread = 2.0 ** rng.uniform(math.log2(low) - 6, math.log2(high) + 6, 16)
        sizes = np.array([0.0, -0.0, *around(low), *around(high), *spread])
        cases.append(((sizes * rng.choice([-1, 1], sizes.size)).reshape(4, 6), fmt))
    return {"all": cases}


def _share_lost(values: Floats, fmt: FloatFormat) -> tuple[float, float]:
    stored = round_to(values, fmt)
    return float(np.mean((stored == 0) & (values != 0))), float(np.mean(np.isinf(stored)))


def _shares_by(tests: Callable[..., tuple[Any, Any]]) -> Callable[..., list[float]]:
    """The shares that pass two tests of the sizes, the format and its two thresholds."""
    return lambda values, fmt: [np.mean(t) for t in tests(np.abs(values), fmt, *_thresholds(fmt))]


SHARE_LOST = Exercise(
    name="share_lost",
    reference=_share_lost,
    cases=_share_cases,
    compare=Comparison(relative=1e-12),
    results={
        "share that underflows": "It counts sizes above 0 and at most the lower threshold.",
        "share that overflows": "It counts sizes of at least the upper threshold.",
    },
    shrink=Shrink({"values": "ij"}),
    traits=[
        Trait(
            "a value is exactly on a threshold",
            lambda values, fmt: np.isin(abs(values), _thresholds(fmt)).any(),
            "Such a value is lost, at both ends, so use `<=` and `>=`.",
        ),
    ],
    hints=[
        "Compare `np.abs(values)` with your `thresholds`. The mean of an array of True and "
        "False is the share that is True.",
        "A value exactly on either threshold is lost. Combine two conditions with `&`.",
    ],
    mistakes=[
        Mistake(
            "true zeros counted as lost",
            _shares_by(lambda x, fmt, low, high: (x <= low, x >= high)),
            "A value that was zero to begin with is stored perfectly. Count only those whose "
            "size is above 0.",
        ),
        Mistake(
            "thresholds themselves kept",
            _shares_by(lambda x, fmt, low, high: ((x > 0) & (x < low), x > high)),
            "A value exactly on a threshold is a tie, and both ties are lost: one to zero, one "
            "to infinity. Use `<=` and `>=`.",
        ),
        Mistake(
            "the format's limits as thresholds",
            _shares_by(lambda x, fmt, *_: ((x > 0) & (x < fmt.smallest_subnormal), x > fmt.max)),
            "Values a little outside the limits are rounded back in. Compare with your "
            "`thresholds`.",
        ),
        Mistake(
            "negative values missed",
            lambda values, fmt: _share_lost(np.maximum(values, 0), fmt),
            "Negative numbers overflow and underflow too. Compare `np.abs(values)` with the "
            "thresholds.",
        ),
        Mistake(
            "counts for shares",
            lambda values, fmt: np.multiply(_share_lost(values, fmt), values.size),
            "Those are counts. Divide each by `values.size`.",
        ),
        Mistake(
            "divided by the rows",
            lambda values, fmt: np.multiply(_share_lost(values, fmt), values.size / len(values)),
            "`len` of a 2-D array counts its rows. `values.size` counts its elements.",
        ),
        Mistake(
            "a share of the nonzero values",
            lambda values, fmt: _share_lost(values[values != 0], fmt),
            "You divide by the number of nonzero values. The task asks for shares of all of "
            "them, zeros included.",
        ),
    ],
)


def _rounding_cases(rng: np.random.Generator) -> Cases:
    parts = {
        "normals": [(x, E2M1) for x in (1.5, 1.1, 2.9, 2.5, 3.5, 5.0, -2.5)],
        "underflow": [(x, TOY) for x in (0.125, 0.14, 0.04, 0.01, -0.01)],
        "overflow": [(x, TOY) for x in (14.0, 14.5, 15.0, 100.0, -100.0)],
    }
    for fmt in [E2M1, *many_formats(rng)]:
        low, high = _thresholds(fmt)
        below = decode(between(rng, 2**fmt.fraction_bits, fmt.max_code - 1), fmt)
        step = spacing(below, fmt)
        normals = [below, below + step * rng.uniform(), *around(below + step / 2)]
        normals += [fmt.smallest_normal, fmt.max, math.nextafter(2.0**fmt.max_exponent, 0)]
        small = [*around(low), 3 * low, 0.0, 1e-300, fmt.smallest_normal - low]
        small += [fmt.smallest_normal * rng.uniform(), fmt.smallest_normal / 2 + 0.75 * low]
        large = [fmt.max, *around(high), 3 * fmt.max, 1e300, math.inf] + [math.nan] * fmt.has_nan
        for cases, sizes in zip(parts.values(), (normals, small, large), strict=True):
            cases += [(sign * size, fmt) for size in sizes for sign in (1, -1)]
    return parts


def _without_subnormal_steps(x: float, fmt: FloatFormat) -> float:
    if abs(x) >= fmt.smallest_normal:
        return round_to(x, fmt)
    return round_to(x, FloatFormat(11, fmt.fraction_bits))


def _in_steps_of(step: float, x: float, fmt: FloatFormat) -> float:
    return round_to(float(np.rint(x / step)) * step, fmt)


ROUND_TO_FORMAT = Exercise(
    name="round_to_format",
    reference=lambda x, fmt: round_to(x, fmt),
    cases=_rounding_cases,
    note=bits_note,
    traits=[TIE],
    hints=[
        "Find the step at x, count x in steps, round the count, and multiply back.",
        "Subnormals need only one change: the step is never less than `fmt.smallest_subnormal`.",
        "Round as if the binades went on for ever, and only then compare with `fmt.max`. Keep "
        "infinity and NaN away from `round`, and put the sign back last with `math.copysign`.",
    ],
    mistakes=[
        Mistake(
            "ties away from zero",
            lambda x, fmt: round_to(x, fmt, "nearest_away"),
            "The number is halfway between two values, and the one whose last bit is 0 wins. "
            "Python's `round` does that to the count of steps.",
        ),
        Mistake(
            "truncation",
            lambda x, fmt: round_to(
                x if abs(x) > fmt.max else round_to(x, fmt, "toward_zero"), fmt
            ),
            "The count of steps is cut off. Round it to the nearest.",
        ),
        EARLY_OVERFLOW,
        EARLY_UNDERFLOW,
        Mistake(
            "steps that shrink for ever",
            _without_subnormal_steps,
            "Below the smallest normal value, the step stays the same. Never let it be less than "
            "`fmt.smallest_subnormal`.",
        ),
        Mistake(
            "sign of zero lost",
            lambda x, fmt: round_to(x, fmt) + 0.0,
            "A negative number underflows to -0.0. `round` gives an int, which has only one "
            "zero. Put the sign on last, with `math.copysign(size, x)`.",
        ),
        Mistake(
            "infinity in every format",
            lambda x, fmt: x * math.inf if abs(x) > _thresholds(fmt)[1] else round_to(x, fmt),
            "This format has no code for infinity. See `fmt.has_infinity` and `fmt.has_nan`.",
        ),
        Mistake(
            "sign dropped",
            _SIGN_LOST.function,
            "The size is right. Put the sign of `x` back last, with `math.copysign(size, x)`.",
        ),
        Mistake(
            "overflow always saturates",
            lambda x, fmt: round_to(x, fmt, saturate=True),
            "Only a format with neither infinity nor NaN stops at `fmt.max`. Test "
            "`fmt.has_infinity`, and then `fmt.has_nan`.",
        ),
        Mistake(
            "a step twice too long",
            lambda x, fmt: _in_steps_of(2 * spacing(x, fmt), x, fmt),
            "Your step is twice too long. The power of x's binade is `math.frexp(x)[1] - 1`, "
            "with the minus 1.",
        ),
    ],
)


def _norm_cases(rng: np.random.Generator) -> Cases:
    rows = [[3, 4], [3e200, 4e200], [3e-200, 4e-200], [-3e200, 1], [-3, -4], [0, 0], [0, -2]]
    rows += [[5], [1e-300, 1e300], [1e300, -1e300], [0, 1e-300], [1e154] * 4, [3e-160, 4e-160]]
    cases = [np.array(row, np.float64) for row in rows]
    cases += [rng.normal(size=between(rng, 2, 20)) * 10.0**k for k in range(-280, 281, 35)]
    return {"all": [(x,) for x in cases]}


def _norm_scaled_by(scale: Callable[[Floats], Any]) -> Callable[[Floats], float]:
    return lambda x: float(scale(x) * np.sqrt(np.sum((x / scale(x)) ** 2)))


SAFE_NORM = Exercise(
    name="safe_norm",
    reference=lambda x: math.hypot(*x),
    cases=_norm_cases,
    compare=Comparison(relative=1e-12),
    rules=Rules(
        forbid=[
            Shortcut("`hypot` or `math.dist`", ["math.hypot", "numpy.hypot", "math.dist"]),
            Shortcut(
                "`np.longdouble`, `fractions` or `decimal`",
                ["numpy.longdouble", "numpy.float128", "fractions", "decimal"],
            ),
        ]
    ),
    shrink=Shrink({"x": "i"}, digits=["x"]),
    traits=[
        Trait(
            "every number is tiny",
            lambda x: 0 < abs(x).max() < 1e-150,
            "Their squares underflow to 0. Always divide by the largest magnitude first, and add "
            "no epsilon.",
        ),
    ],
    hints=[
        "Divide the vector by some number so that its squares are safe, and multiply the length "
        "by that number at the end.",
        "Divide by `np.abs(x).max()`. If that is 0, return 0 without dividing.",
    ],
    mistakes=[
        Mistake(
            "squared as it stands",
            _norm_scaled_by(lambda x: 1.0),
            "The squares leave the range, although the length is well inside it. Divide by the "
            "largest magnitude before you square, and multiply by it afterwards.",
        ),
        Mistake(
            "zero divided by zero",
            _norm_scaled_by(lambda x: np.abs(x).max()),
            "For a vector of zeros you divide 0 by 0. Return 0.0 before you divide.",
        ),
        Mistake(
            "largest value for largest magnitude",
            lambda x: _norm_scaled_by(np.max)(x) if x.max() else 0.0,
            "The element of largest size may be negative. Take `np.abs(x)` before the `max`.",
        ),
        Mistake(
            "scale not put back",
            lambda x: math.hypot(*x) / (np.abs(x).max() or 1),
            "That is the length of the scaled vector. Multiply it by what you divided by.",
        ),
        Mistake(
            "no square root",
            lambda x: (size := abs(x).max()) and size * np.sum((x / size) ** 2),
            "Take the square root of the sum of squares, before you multiply the scale back.",
        ),
    ],
)


def _softmax_cases(rng: np.random.Generator) -> Cases:
    plain = [[0, 0], [0, 1, 2], [9, 10, 11], [20, 21], [-20, -21], [7], [0, -30], [0, -9]]
    plain += [[60000, 60000, 59968], [-60000, -60000], [65504, -65504]]
    plain += [(rng.normal(0, 2, 8) + shift).tolist() for shift in range(-900, 901, 150)]
    masked = [([0, 1, 2], [1, 1, 0]), ([0, 1, 50], [1, 1, 0]), ([0, 1], [0, 0]), ([5], [0])]
    masked += [([-65504, 3], [1, 0]), ([-60000, 60000, -60000], [1, 0, 1]), ([3, 4], [0, 1])]
    masked += [([-20, -21, 0], [1, 1, 0]), ([-30, -40], [0, 0]), ([-2000, 65504], [1, 0])]
    masked += [([0, 12], [1, 0])]  # exp(12) overflows FP16, but exp(-12) does not underflow
    masked += [(row, rng.integers(0, 2, len(row)).tolist()) for row in plain[11:]]
    parts = {"all visible": [(row, [1] * len(row)) for row in plain], "masked": masked}
    return {
        part: [(np.array(row, np.float16), np.array(visible, bool)) for row, visible in cases]
        for part, cases in parts.items()
    }


def _masked_softmax(scores: Floats, visible: Any) -> Floats:
    result, seen = np.zeros(len(scores)), scores[visible].astype(np.float64)
    weights = np.exp(seen - seen.max(initial=-np.inf))
    result[visible] = weights / weights.sum()
    return result


def _normalised(weights: Floats, visible: Any) -> Floats:
    kept = np.where(visible, weights, 0)
    return kept / kept.sum() if visible.any() else kept


def _softmax_of(scores: Floats) -> Floats:
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()  # type: ignore[no-any-return]


def _masked_after_exp(scores: Floats, visible: Any) -> Floats:
    if not visible.any():
        return np.zeros_like(scores)
    weights = np.exp(scores - scores[visible].max()) * visible
    return np.asarray(weights / weights.sum())


MASKED_SOFTMAX = Exercise(
    name="masked_softmax",
    reference=_masked_softmax,
    cases=_softmax_cases,
    compare=Comparison(relative=0.01, absolute=1e-6),
    rules=Rules(
        forbid=[
            Shortcut(
                "`np.float32`, `np.float64` or `np.longdouble`",
                [f"numpy.{n}" for n in ("float32", "float64", "single", "double", "longdouble")]
                + ["'float32'", "'float64'"],
            )
        ]
    ),
    shrink=Shrink({"scores": "i", "visible": "i"}),
    traits=[
        Trait(
            "nothing is visible",
            lambda scores, visible: not visible.any(),
            "Test `visible.any()` first, and return zeros if it is False.",
        ),
        Trait(
            "a hidden score is the largest",
            lambda scores, visible: not visible[scores.argmax()],
            "Hidden scores must reach neither the `max` nor the `exp`. Work on `scores[visible]` "
            "alone.",
        ),
        Trait(
            "some scores are hidden",
            lambda scores, visible: not visible.all(),
            "Take the softmax of `scores[visible]`, and put it into an array of zeros with "
            "`result[visible] = ...`.",
        ),
    ],
    hints=[
        "`scores[visible]` picks out the visible scores, and `result[visible] = ...` puts "
        "values back in their places.",
        "Start from `np.zeros_like(scores)`, and return that at once if nothing is visible.",
        "Subtract the largest of the visible scores. A hidden one may be far larger.",
    ],
    mistakes=[
        Mistake(
            "largest score not subtracted",
            lambda scores, visible: _normalised(np.exp(scores), visible),
            "exp, or the total, leaves FP16's range. Only the differences between scores matter. "
            "Subtract the largest visible score from each before `exp`.",
        ),
        Mistake(
            "hidden score taken as the largest",
            lambda scores, visible: _normalised(np.exp(scores - scores.max()), visible),
            "After subtracting a large hidden score, all the visible weights underflow. Take the "
            "largest of `scores[visible]` instead.",
        ),
        Mistake(
            "masked after the softmax",
            lambda scores, visible: _softmax_of(scores) * visible,
            "The hidden scores still take their share of the total, so the rest fall short of 1. "
            "Leave them out before you add up the weights.",
        ),
        Mistake(
            "nothing visible gives NaN",
            lambda scores, visible: _softmax_of(np.where(visible, scores, -np.inf)),
            "With nothing visible, the arithmetic gives NaN. Test `visible.any()` first, and "
            "return zeros if it is False.",
        ),
        Mistake(
            "hidden by a finite score",
            lambda scores, visible: _softmax_of(np.where(visible, scores, -FP16.max)),
            "A very low score hides nothing if the visible ones are as low. Leave the hidden "
            "ones out, with `scores[visible]`.",
        ),
        Mistake(
            "masked after exp",
            _masked_after_exp,
            "A large hidden score overflows in `exp`, and infinity times 0 is NaN. Take the "
            "hidden scores out before `exp`, with `scores[visible]`.",
        ),
        Mistake(
            "hidden scores set to 0",
            lambda scores, visible: _softmax_of(scores * visible),
            "A score of 0 still has a weight, as exp(0) is 1. Leave the hidden scores out, with "
            "`scores[visible]`.",
        ),
    ],
)


def _loss_cases(rng: np.random.Generator) -> Cases:
    wide: list[tuple[Any, int]]
    confident: list[tuple[Any, int]]
    wide = [([0, 0], 0), ([0, 1, 2], 2), ([0, 1, 2], 0), ([1000, 1001], 0), ([-1000, -1001], 1)]
    wide += [([0, 2000], 0), ([5, 5, 5, 4], 1), ([1e6, -1e6, 0], 1), ([7, 7, 3], 2)]
    wide += [([0, 715], 0)]  # exp(715) overflows, but exp(-715) does not underflow
    rows = [rng.normal(0, 1, 6) + shift for shift in range(-3000, 3001, 500)]
    confident = [([0, 40], 1), ([50, 0, 1], 0), ([1000, 900], 0), ([0, 25], 1), ([-600, 0], 1)]
    confident += [([row[0] + between(rng, 30, 500), *row[1:]], 0) for row in rows]
    parts = {
        "large scores": [*wide, *((row, between(rng, 0, 5)) for row in rows)],
        "tiny losses": confident,
    }
    return {
        part: [(np.array(row, np.float64), target) for row, target in cases]
        for part, cases in parts.items()
    }


def _cross_entropy(scores: Floats, target: int) -> float:
    return float(np.logaddexp.reduce(scores - scores[target]))


CROSS_ENTROPY = Exercise(
    name="cross_entropy",
    reference=_cross_entropy,
    cases=_loss_cases,
    compare=Comparison(relative=1e-9),
    rules=Rules(
        forbid=[
            Shortcut("`np.logaddexp`", ["numpy.logaddexp", "numpy.logaddexp2"]),
            Shortcut("`decimal`", ["decimal"]),
        ]
    ),
    shrink=Shrink(digits=["scores"]),
    traits=[
        Trait(
            "the loss is tiny",
            lambda s, target: _cross_entropy(s, target) < 1e-7,
            "The total of the weights is then 1 plus something that rounds away. Add up the "
            "weights without the largest one, give that to `math.log1p`, and add nothing large "
            "afterwards.",
        ),
        Trait(
            "the loss is huge",
            lambda s, target: _cross_entropy(s, target) > 700,
            "The probability is then too small for a float, and no epsilon mends that. With the "
            "largest score subtracted, the loss is `log(total) - shifted[target]`.",
        ),
        Trait(
            "the largest score appears twice",
            lambda s, target: np.sum(s == s.max()) > 1,
            "Leave out only one of them, by its place: `np.delete(weights, scores.argmax())`.",
        ),
        Trait(
            "the target's score is not the largest",
            lambda s, target: s[target] < s.max(),
            "The weight that is exactly 1 belongs to the largest score. The loss also includes "
            "how far the target's score is below that.",
        ),
    ],
    hints=[
        "Do the algebra before the arithmetic. The log of a quotient is a difference, and log "
        "undoes exp, so the target's probability need never be computed.",
        "With the largest score subtracted, the loss is `log(total) - shifted[target]`.",
        "The total is exactly 1, from the largest score, plus the other weights. `math.log1p` "
        "takes the others without the 1.",
    ],
    mistakes=[
        Mistake(
            "largest score not subtracted",
            lambda scores, target: -np.log(np.exp(scores[target]) / np.exp(scores).sum()),
            "exp leaves even FP64's range, at about 710. Subtract the largest score from each "
            "before `exp`.",
        ),
        Mistake(
            "log of an underflowed probability",
            lambda scores, target: -np.log(_softmax_of(scores)[target]),
            "The probability can underflow to 0, or round to 1, before you take its log. Never "
            "form it: with the largest score subtracted, the loss is `log(total) - "
            "shifted[target]`.",
        ),
        Mistake(
            "small weights lost beside 1",
            lambda s, target: np.log(np.exp(s - s.max()).sum()) - (s[target] - s.max()),
            "The total is 1 plus something tiny, so it rounds to 1. Add up the weights without "
            "the largest one, and give that sum to `math.log1p`.",
        ),
        Mistake(
            "the target's score subtracted",
            lambda s, target: np.log1p(np.exp(np.delete(s - s[target], target)).sum()),
            "If another score is more than 710 above the target's, `exp` of the difference "
            "overflows. Subtract the largest score instead, and add the target's distance from "
            "it outside the logarithm.",
        ),
        Mistake(
            "exp of the scores as they stand",
            lambda s, target: np.log(np.exp(s).sum()) - s[target],
            "`exp` overflows above 710, and underflows below -745. Subtract the largest score "
            "from each first.",
        ),
        Mistake(
            "the 1 counted twice",
            lambda s, target: np.log1p(np.exp(s - s.max()).sum()) - (s[target] - s.max()),
            "`log1p` adds a 1 itself. Leave the largest score, whose weight is that 1, out of "
            "the sum.",
        ),
    ],
)

TASKS = [
    FOUR_CASTS,
    THRESHOLDS,
    MY_HALVINGS,
    SHARE_LOST,
    ROUND_TO_FORMAT,
    SAFE_NORM,
    MASKED_SOFTMAX,
    CROSS_ENTROPY,
]

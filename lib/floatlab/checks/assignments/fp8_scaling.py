"""The exercises of lesson 7, on FP8 and its scales."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from floatlab.casting import Floats, decode, round_to
from floatlab.checks.cases import around
from floatlab.checks.compare import Comparison, same_values
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import Rules
from floatlab.formats import E4M3, E4M3FNUZ, E5M2, FloatFormat

ASSIGNMENT = "07_fp8_scaling"

FORMATS = (E4M3, E5M2, E4M3FNUZ, FloatFormat(3, 4, specials="nan_only"))
# Real libraries keep their scales in FP32, so an answer may too.
ALMOST_EXACT = Comparison(relative=1e-6)


def _without_zeros(scales: Any) -> Any:
    return np.where(scales == 0, 1.0, scales)


def _decode_cases(rng: np.random.Generator) -> Cases:
    codes = [0x38, 0x3C, 0xC0, *range(256)]
    return {
        "ordinary": [(code,) for code in dict.fromkeys(codes) if code & 0x78 != 0x78],
        "top": [(code,) for code in codes if code & 0x78 == 0x78],
    }


DECODE_E4M3 = Exercise(
    name="decode_e4m3",
    reference=lambda code: decode(code, E4M3),
    cases=_decode_cases,
    codes=["code"],
    mistakes=[
        Mistake(
            "a maximum of 240",
            lambda code: decode(code, FloatFormat(4, 3)),
            "You set aside the whole top exponent, as FP16 does. How many codes does E4M3 spare?",
        ),
        Mistake(
            "NaN for the whole top exponent",
            lambda code: math.nan if code & 0x78 == 0x78 else decode(code, E4M3),
            "There is no infinity, true. But look at the fraction too before you call it NaN.",
        ),
        Mistake(
            "a maximum of 480",
            lambda code: decode(code, FloatFormat(4, 3, specials="none")),
            "Nearly every code is a number, but a failed computation still needs somewhere to go.",
        ),
        Mistake(
            "a bias of 8",
            lambda code: decode(code, E4M3) / 2,
            "Everything is half its size. That bias belongs to the FNUZ variant.",
        ),
    ],
    hints=[
        "Split the code into 1, 4 and 3 bits. The bias is 7, and subnormals work as in lesson 3.",
        "There is one special case: exponent 1111 together with fraction 111.",
    ],
)


def _saturate_cases(rng: np.random.Generator) -> Cases:
    chosen = [[300.0], [1000.0], [-1e5, 1e5, 0.3], [np.nan, 1.0], [np.inf, -np.inf, -0.0, 0.0]]
    cases = []
    for fmt in FORMATS:
        near_the_top = fmt.max * np.array([1, 1.01, -1.01, 1.2, -1.2, 0.9])
        drawn = fmt.max * rng.normal(size=6)
        cases += [(np.array(x), round_to(x, fmt), fmt) for x in (*chosen, near_the_top, drawn)]
    return {"all": cases}


SATURATE_CAST = Exercise(
    name="saturate_cast",
    reference=lambda x, plain, fmt: round_to(x, fmt, saturate=True),
    cases=_saturate_cases,
    compare=same_values,
    mistakes=[
        Mistake(
            "clipping after the cast",
            lambda x, plain, fmt: plain.clip(-fmt.max, fmt.max),
            "That mends an infinity, but E4M3 overflows to NaN, and NaN passes through a clip.",
        ),
        Mistake(
            "a real NaN hidden",
            lambda x, plain, fmt: np.where(np.isfinite(plain), plain, np.copysign(fmt.max, x)),
            "Only `x` can tell you whether a NaN is an overflow or was there all along.",
        ),
        Mistake(
            "every NaN made the largest value",
            lambda x, plain, fmt: np.where(np.isnan(plain), fmt.max, plain.clip(-fmt.max, fmt.max)),
            "A NaN in `plain` does not say which way it overflowed, or whether it did. `x` does.",
        ),
        Mistake(
            "the sign lost",
            lambda x, plain, fmt: np.where(abs(x) > fmt.max, fmt.max, plain),
            "A very negative number should not come out very positive.",
        ),
    ],
    hints=[
        "Decide from `x`, and not from `plain`, which elements were too large.",
        "Any comparison with NaN is False. `np.where` and `np.copysign` do the rest.",
    ],
)


def _scale_cases(rng: np.random.Generator) -> Cases:
    chosen = [
        [896.0],
        [1.0, -3.5, 2.0],
        [-7.0, -1.0],
        [0.0, 0.0],
        [1e-30, 0.0],
        [[1, 2], [-4, 3.0]],
    ]
    drawn = [rng.normal(size=(3, 4)) * 10.0 ** rng.integers(-12, 9) for _ in range(4)]
    return {"all": [(np.array(x), fmt) for fmt in FORMATS for x in chosen + drawn]}


AMAX_SCALE = Exercise(
    name="amax_scale",
    reference=lambda x, fmt: abs(x).max() / fmt.max or 1.0,
    cases=_scale_cases,
    compare=ALMOST_EXACT,
    mistakes=[
        Mistake(
            "the scale inverted",
            lambda x, fmt: fmt.max / abs(x).max() if x.any() else 1.0,
            "That is the multiplier. Here `x` is divided by the scale before the cast.",
        ),
        Mistake(
            "max for amax",
            lambda x, fmt: x.max() / fmt.max or 1.0,
            "The value furthest from zero may be a negative one.",
        ),
        Mistake(
            "a scale of zero",
            lambda x, fmt: abs(x).max() / fmt.max,
            "Think of what `x / scale` does next when the tensor is all zeros.",
        ),
    ],
    hints=[
        "You want `amax / scale` to equal `fmt.max`.",
        "`np.abs(x).max()` is the amax. Deal with an amax of 0 first.",
    ],
)


def rows_round_trip(w: Floats, fmt: FloatFormat) -> Floats:
    return _through(w, fmt, _without_zeros(abs(w).max(axis=1, keepdims=True) / fmt.max))


def _through(w: Floats, fmt: FloatFormat, scales: Any) -> Floats:
    return np.asarray(round_to(w / scales, fmt, saturate=True) * scales)


def _rows_cases(rng: np.random.Generator) -> Cases:
    chosen = [[[448.0, 300.0], [0.7, -0.011]], [[-7.0, 0.3, 1.1]], [[1.0], [-1e-20]]]
    shapes = [(2, 3), (3, 3), (4, 6)]
    drawn = [rng.normal(size=s) * 10.0 ** rng.integers(-9, 6, (s[0], 1)) for s in shapes]
    zeros = [[[0.0, 0.0], [1.0, 0.3]], [[0.0]], drawn[2] * [[1], [0], [1], [0]]]
    return {
        "ordinary": [(np.array(w), fmt) for fmt in FORMATS for w in chosen + drawn],
        "zero rows": [(np.array(w), fmt) for fmt in FORMATS for w in zeros],
    }


ROWS_ROUND_TRIP = Exercise(
    name="rows_round_trip",
    reference=rows_round_trip,
    cases=_rows_cases,
    compare=ALMOST_EXACT,
    rules=Rules(allow=["round_to"]),
    mistakes=[
        Mistake(
            "one scale for the tensor",
            lambda w, fmt: _through(w, fmt, _without_zeros(abs(w).max() / fmt.max)),
            "Each row should have its own amax. Give `max` an axis.",
        ),
        Mistake(
            "a scale for each column",
            lambda w, fmt: _through(w, fmt, _without_zeros(abs(w).max(axis=0) / fmt.max)),
            "The axis that you name is the one that disappears. Which leaves one value a row?",
        ),
        Mistake(
            "row scales laid across the columns",
            lambda w, fmt: _through(w, fmt, _without_zeros(abs(w).max(axis=1) / fmt.max)),
            "NumPy lines a 1-D array up with the last axis. Your scales need to be a column.",
        ),
        Mistake(
            "0/0 in a row of zeros",
            lambda w, fmt: _through(w, fmt, abs(w).max(axis=1, keepdims=True) / fmt.max),
            "A row of zeros has an amax of 0. What did `amax_scale` do about that?",
        ),
    ],
    hints=[
        "`max(axis=1, keepdims=True)` gives a column, which divides each row by its own entry.",
        "Replace scales of 0 with 1, divide, round with `saturate=True`, and multiply back.",
    ],
)


def delayed_scales(
    amaxes: Sequence[float], fmt: FloatFormat, history_length: int, margin: int
) -> list[float]:
    return _delayed(amaxes, fmt, history_length, margin)[:-1]


def _delayed(
    amaxes: Sequence[float], fmt: FloatFormat, length: int, margin: int, forgets: bool = False
) -> list[float]:
    """The first scale, and the one that each step leaves behind."""
    scales = [1.0]
    for end in range(1, len(amaxes) + 1):
        largest = max(amaxes[max(0, end - length) : end])
        fallback = 1.0 if forgets else scales[-1]
        scales.append(largest * 2.0**margin / fmt.max if 0 < largest < math.inf else fallback)
    return scales


def _delayed_cases(rng: np.random.Generator) -> Cases:
    spike = [448.0, 896.0, 224.0, 112.0, 56.0, 56.0]
    ordinary = [([896.0, 224.0], E4M3, 1, 0), (spike, E4M3, 2, 0), (spike, E4M3, 1024, 1)]
    useless = [([896.0, bad, 224.0, 112.0], E4M3, 1, 0) for bad in (0.0, math.inf)]
    useless.append(([0.0, 896.0, math.inf, 224.0, 112.0, 0.0, 0.0, 0.0], E4M3, 2, 1))
    for fmt in FORMATS:
        for length in (1, 2, 3, 5):
            amaxes, margin = 2.0 ** rng.uniform(-20, 12, 12), int(rng.integers(4))
            ordinary.append((amaxes.tolist(), fmt, length, margin))
            spoiled = amaxes * rng.choice([0, 1, math.inf], 12, p=[0.4, 0.5, 0.1])
            useless.append((spoiled.tolist(), fmt, length, margin))
    return {"ordinary": [*ordinary, ([3.0], E5M2, 4, 2)], "zero and infinity": useless}


DELAYED_SCALES = Exercise(
    name="delayed_scales",
    reference=delayed_scales,
    cases=_delayed_cases,
    compare=ALMOST_EXACT,
    mistakes=[
        Mistake(
            "no delay",
            lambda *given: _delayed(*given)[1:],
            "A step is cast before its amax is known. What can the very first step use?",
        ),
        Mistake(
            "a step in its own history",
            lambda *given: [1.0, *_delayed(*given)[2:]],
            "Your scales come one step early. A step is cast before its own amax is known.",
        ),
        Mistake(
            "a history that never forgets",
            lambda amaxes, fmt, length, margin: delayed_scales(amaxes, fmt, len(amaxes), margin),
            "A spike should stop counting once `history_length` newer steps have gone by.",
        ),
        Mistake(
            "a history one too long",
            lambda amaxes, fmt, length, margin: delayed_scales(amaxes, fmt, length + 1, margin),
            "With a history of 1, only the step just before should matter. Count your slice.",
        ),
        Mistake(
            "the margin the wrong way",
            lambda amaxes, fmt, length, margin: delayed_scales(amaxes, fmt, length, -margin),
            "A margin leaves room at the top, so should `x / scale` get larger or smaller?",
        ),
        Mistake(
            "back to 1 after a useless amax",
            lambda amaxes, fmt, length, margin: _delayed(amaxes, fmt, length, margin, True)[:-1],
            "An amax of 0 or infinity says nothing, so it is no reason to forget a good scale.",
        ),
    ],
    hints=[
        "In each turn of the loop, first write down the scale in hand. Then look at the amax.",
        "Append the amax to a list, and take `max(history[-history_length:])`.",
    ],
)


def block_matmul(a: Floats, a_scales: Floats, w: Floats, w_scales: Floats, block: int) -> Floats:
    return _widened(a, a_scales, 1, block) @ _widened(w, w_scales, block, block).T


def _widened(stored: Floats, scales: Floats, height: int, width: int) -> Floats:
    return stored * scales.repeat(height, axis=0).repeat(width, axis=1)


def _matmul_cases(rng: np.random.Generator) -> Cases:
    def case(tokens: int, down: int, across: int, block: int) -> tuple[Any, ...]:
        # Small whole numbers and quarters keep every product and sum exact, in any order.
        a, w = (rng.integers(1, 9, (n, across * block)) * 1.0 for n in (tokens, down * block))
        a_scales, w_scales = (rng.choice([0.25, 0.5, 2, 3, 5], (n, across)) for n in (tokens, down))
        return a * rng.choice([-1, 1], a.shape), a_scales, w, w_scales, block

    one = [(1, 1, 1, 2), (2, 1, 1, 2), (3, 2, 1, 2), (2, 3, 1, 4), (4, 2, 1, 1)]
    many = [(1, 1, 2, 2), (2, 2, 2, 2), (3, 2, 3, 2), (5, 3, 2, 4), (2, 2, 4, 3), (2, 3, 2, 1)]
    return {"one block": [case(*c) for c in one], "many blocks": [case(*c) for c in many * 2]}


BLOCK_MATMUL = Exercise(
    name="block_matmul",
    reference=block_matmul,
    cases=_matmul_cases,
    compare=same_values,
    mistakes=[
        Mistake(
            "dividing by the scales",
            lambda a, a_scales, w, w_scales, block: block_matmul(
                a, 1 / a_scales, w, 1 / w_scales, block
            ),
            "The division happened before the cast. This is the way back.",
        ),
        Mistake(
            "one scale for the whole sum",
            lambda a, a_scales, w, w_scales, block: (
                a @ w.T * a_scales[:, :1] * w_scales[:, 0].repeat(block)
            ),
            "A scale comes out of a sum only while it is the same for every term.",
        ),
    ],
    hints=[
        "Loop over the blocks of columns. Each gives a partial result of the full shape.",
        "A partial result is scaled by a column from `a_scales` and a row from `w_scales`. "
        "`np.repeat` gives each row of `w` its block's scale.",
    ],
)


def safe_exponents(x: Floats, fmt: FloatFormat, floor: float | None = None) -> tuple[int, int]:
    sizes = abs(x[x != 0])
    (top, high), (limit, limit_exponent) = math.frexp(sizes.max()), math.frexp(fmt.max)
    low = math.frexp(sizes.min())[1] - math.frexp(floor or fmt.smallest_normal)[1]
    return high - limit_exponent + (top > limit), low


def _window_cases(rng: np.random.Generator) -> Cases:
    cases = [(np.array(x), E4M3) for x in ([1.0], [448.0, 0.5], [449.0, -0.5], [0.0, -3.0, 0.3])]
    close = []
    for fmt in FORMATS:
        edges = np.array([-fmt.max, fmt.smallest_normal])
        cases.append((edges, fmt))
        close += [(np.array([x]), fmt) for edge in edges for x in around(edge * 2.0**30)]
        for _ in range(2):
            shifted = edges * 2.0 ** rng.integers(-40, 40)
            cases += [(shifted * nudge, fmt) for nudge in (1.001, 0.999)]
            drawn = rng.normal(size=(2, 4)) * 2.0 ** rng.integers(-12, 12, (2, 4))
            drawn[0, 0] = 0
            cases.append((drawn, fmt))
    return {"all": cases, "beside a limit": close}


def _shifted(lowest: Callable[[Floats, FloatFormat], int]) -> Callable[..., tuple[int, int]]:
    return lambda x, fmt: (lowest(x, fmt), safe_exponents(x, fmt)[1])


SAFE_EXPONENTS = Exercise(
    name="safe_exponents",
    reference=lambda x, fmt: safe_exponents(x, fmt),
    cases=_window_cases,
    mistakes=[
        Mistake(
            "subnormals let through",
            lambda x, fmt: safe_exponents(x, fmt, fmt.smallest_subnormal),
            "Those values survive, but with fewer bits. The task asks for full precision.",
        ),
        Mistake(
            "the lowest rounded down",
            _shifted(lambda x, fmt: math.floor(math.log2(abs(x).max() / fmt.max))),
            "Try your lowest k on the amax. Does it fit under `fmt.max`?",
        ),
    ],
    hints=[
        "The largest magnitude alone decides one end, and the smallest nonzero one the other.",
        "Solve amax / 2^k <= fmt.max for k with `math.log2`, and round in the safe direction.",
    ],
)


def _draw_tensor(draw: Draw) -> dict[str, Any]:
    exponent_bits = draw.integer(3, 4)
    fmt = FloatFormat(exponent_bits, 7 - exponent_bits, draw.integer(2, 9), "nan_only")
    scale = draw.choice([0.75, 1.25, 1.5, 2.5, 3, 5, 6])
    # About a quarter of a step from a value of the format, two to four binades below the top.
    steps = draw.integer(1, 2**fmt.fraction_bits - 2) + draw.choice([0.25, 0.75])
    scaled = (1 + steps * fmt.eps) * 2.0 ** (fmt.max_exponent - draw.integer(2, 4))
    return {"fmt": fmt, "amax": fmt.max * scale, "x": float(f"{scaled * scale:.4g}")}


def _scale_and_value(fmt: FloatFormat, amax: float, x: float, top: float = 0) -> list[float]:
    scale = amax / (top or fmt.max)
    return [scale, round_to(x / scale, fmt) * scale]


def _with_top(specials: Any, fmt: FloatFormat, amax: float, x: float) -> list[float]:
    top = FloatFormat(fmt.exponent_bits, fmt.fraction_bits, fmt.bias, specials).max
    return _scale_and_value(fmt, amax, x, top)


MY_FP8 = Question(
    name="my_fp8",
    draw=_draw_tensor,
    text=lambda fmt, amax, x: (
        f"Your format has a sign, **{fmt.exponent_bits} exponent bits**, "
        f"**{fmt.fraction_bits} fraction bits** and a **bias of {fmt.bias}**. Like E4M3, it has no "
        f"infinity, and only its all-ones codes are NaN. A tensor whose amax is **{amax!r}** is "
        f"stored in it. What is the scale, and what does its element **{x!r}** come back as?"
    ),
    reference=_scale_and_value,
    compare=Comparison(relative=1e-4),
    mistakes=[
        Mistake(
            "the IEEE maximum",
            partial(_with_top, "ieee"),
            "In this format the top exponent holds numbers too.",
        ),
        Mistake(
            "NaN's code counted as a number",
            partial(_with_top, "none"),
            "The all-ones code is taken. What is the one just below it worth?",
        ),
        Mistake(
            "the scale inverted",
            lambda fmt, amax, x: [fmt.max / amax, _scale_and_value(fmt, amax, x)[1]],
            "That is the multiplier. The scale is what the tensor is divided by.",
        ),
        Mistake(
            "not scaled back",
            lambda fmt, amax, x: [amax / fmt.max, round_to(x / (amax / fmt.max), fmt)],
            "Your scale is right, and that is the stored value. One step is left.",
        ),
    ],
    hints=[
        "The largest value has an exponent field of all ones, and a fraction of all ones but the "
        "last.",
        "Divide the element by the scale, find the step in that binade, round, multiply back.",
    ],
)

TASKS = [
    DECODE_E4M3,
    SATURATE_CAST,
    AMAX_SCALE,
    MY_FP8,
    ROWS_ROUND_TRIP,
    DELAYED_SCALES,
    BLOCK_MATMUL,
    SAFE_EXPONENTS,
]

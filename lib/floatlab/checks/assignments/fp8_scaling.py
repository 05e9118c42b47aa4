"""The exercises of lesson 7, on FP8 and its scales."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from floatlab.casting import Floats, decode, round_to
from floatlab.checks.cases import around, rounded_logarithm
from floatlab.checks.compare import Comparison, same_values
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Shrink, Trait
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


def _with_subnormals(code: int, hidden_bit: int, power: int) -> float:
    value = decode(code, E4M3)
    return value if code & 0x78 else math.copysign((hidden_bit + code % 8 / 8) * 2.0**power, value)


DECODE_E4M3 = Exercise(
    name="decode_e4m3",
    reference=lambda code: decode(code, E4M3),
    cases=_decode_cases,
    codes=["code"],
    traits=[
        Trait(
            "the exponent field is 0",
            lambda code: code & 0x78 == 0,
            "That is a subnormal or a zero: no hidden 1, and the power is -6.",
        ),
        Trait(
            "the exponent field is 1111",
            lambda code: code & 0x78 == 0x78,
            "Those are ordinary numbers, except that fraction 111 is NaN, with either sign.",
        ),
        Trait(
            "the sign bit is 1",
            lambda code: code >= 0x80,
            "Mask the sign out of the exponent with `& 0b1111`, and negate the value last.",
        ),
        Trait(
            "the code is a NaN",
            lambda code: code & 0x7F == 0x7F,
            "There are two, 0x7F and 0xFF, as the sign may be either.",
        ),
    ],
    mistakes=[
        Mistake(
            "a maximum of 240",
            lambda code: decode(code, FloatFormat(4, 3)),
            "You set aside the whole top exponent, as FP16 does. E4M3 has no infinity, and only "
            "exponent 1111 with fraction 111 is NaN.",
        ),
        Mistake(
            "NaN for the whole top exponent",
            lambda code: math.nan if code & 0x78 == 0x78 else decode(code, E4M3),
            "With exponent 1111, only the fraction 111 is NaN. The other seven are ordinary "
            "numbers.",
        ),
        Mistake(
            "a maximum of 480",
            lambda code: decode(code, FloatFormat(4, 3, specials="none")),
            "Exponent 1111 with fraction 111 is not 480, but NaN. Test for it first.",
        ),
        Mistake(
            "a bias of 8",
            lambda code: decode(code, E4M3) / 2,
            "Everything is half its size. E4M3's bias is 7.",
        ),
        Mistake(
            "subnormals read as normal numbers",
            lambda code: _with_subnormals(code, 1, -7),
            "An exponent field of 0 changes two things: there is no hidden 1, and the power is -6.",
        ),
        Mistake(
            "a power of -7 for subnormals",
            lambda code: _with_subnormals(code, 0, -7),
            "Subnormals share the power of exponent field 1, which is -6.",
        ),
    ],
    hints=[
        "Split the code into 1, 4 and 3 bits. The bias is 7. An exponent field of 0 has no "
        "hidden 1, and the power -6.",
        "There is one special case: exponent 1111 together with fraction 111 is NaN.",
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
    shrink=Shrink({"x": "i", "plain": "i"}),
    mistakes=[
        Mistake(
            "an overflow's NaN is kept",
            lambda x, plain, fmt: plain.clip(-fmt.max, fmt.max),
            "E4M3 overflows to NaN, and whatever you work out from a NaN is NaN, even its sign or "
            "a clip. Use `x`, not `plain`, to find the overflows and to give them their sign.",
        ),
        Mistake(
            "a real NaN hidden",
            lambda x, plain, fmt: np.where(np.isfinite(plain), plain, np.copysign(fmt.max, x)),
            "Only `x` can tell you whether a NaN is an overflow or was there all along. Replace "
            "only the places where `np.abs(x) > fmt.max`.",
        ),
        Mistake(
            "every NaN made the largest value",
            lambda x, plain, fmt: np.where(np.isnan(plain), fmt.max, plain.clip(-fmt.max, fmt.max)),
            "A NaN in `plain` does not say which way it overflowed, or whether it did. Take both "
            "the test and the sign from `x`.",
        ),
        Mistake(
            "the sign lost",
            lambda x, plain, fmt: np.where(abs(x) > fmt.max, fmt.max, plain),
            "A very negative number should become `-fmt.max`. `np.copysign(fmt.max, x)` gives "
            "each limit its sign.",
        ),
        Mistake(
            "x clipped but not cast",
            lambda x, plain, fmt: x.clip(-fmt.max, fmt.max),
            "The values within range come back unrounded. Take those from `plain`.",
        ),
    ],
    hints=[
        "Decide from `x`, and not from `plain`, which elements were too large.",
        "`np.abs(x) > fmt.max` marks them, and is False for a NaN. Use `np.where` to put "
        "`np.copysign(fmt.max, x)` there, and `plain` elsewhere.",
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
    shrink=Shrink({"x": "ij"}, digits=["x"]),
    mistakes=[
        Mistake(
            "the scale inverted",
            lambda x, fmt: fmt.max / abs(x).max() if x.any() else 1.0,
            "That is the multiplier. Here `x` is divided by the scale before the cast. Turn your "
            "fraction upside down.",
        ),
        Mistake(
            "max for amax",
            lambda x, fmt: x.max() / fmt.max or 1.0,
            "The value furthest from zero may be a negative one. Take `np.abs(x)` before the "
            "`max`.",
        ),
        Mistake(
            "a scale of zero",
            lambda x, fmt: abs(x).max() / fmt.max,
            "For a tensor of zeros your scale is 0, and `x / scale` would be NaN. Return 1 in "
            "that case.",
        ),
    ],
    hints=[
        "You want `amax / scale` to equal `fmt.max`.",
        "`np.abs(x).max()` is the amax. Deal with an amax of 0 first.",
    ],
)


def rows_round_trip(w: Floats, fmt: FloatFormat) -> Floats:
    return _through(w, fmt, _row_scales(w, fmt))


def _row_scales(w: Floats, fmt: FloatFormat) -> Any:
    return _without_zeros(abs(w).max(axis=1, keepdims=True) / fmt.max)


def _through(w: Floats, fmt: FloatFormat, scales: Any) -> Floats:
    return np.asarray(round_to(w / scales, fmt, saturate=True) * scales)


def _rows_cases(rng: np.random.Generator) -> Cases:
    chosen = [[[448.0, 300.0], [0.7, -0.011]], [[-7.0, 0.3, 1.1]], [[1.0], [-1e-20]]]
    shapes = [(2, 3), (3, 3), (4, 6)]
    drawn = [rng.normal(size=s) * 10.0 ** rng.integers(-9, 6, (s[0], 1)) for s in shapes]
    zeros = [
        [[0.0, 0.0], [1.0, 0.3]],
        [[0.0]],
        [[0.0, 0.0], [-7.0, 0.3]],
        drawn[2] * [[1], [0], [1], [0]],
    ]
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
    shrink=Shrink({"w": "ij"}, digits=["w"]),
    mistakes=[
        Mistake(
            "one scale for the tensor",
            lambda w, fmt: _through(w, fmt, _without_zeros(abs(w).max() / fmt.max)),
            "Each row should have its own amax. Use `max(axis=1, keepdims=True)`.",
        ),
        Mistake(
            "a scale for each column",
            lambda w, fmt: _through(w, fmt, _without_zeros(abs(w).max(axis=0) / fmt.max)),
            "`axis=0` gives one amax for each column. For one a row, use `axis=1, keepdims=True`.",
        ),
        Mistake(
            "row scales laid across the columns",
            lambda w, fmt: _through(w, fmt, _without_zeros(abs(w).max(axis=1) / fmt.max)),
            "NumPy lines a 1-D array up with the last axis. Your scales need to be a column. Add "
            "`keepdims=True`.",
        ),
        Mistake(
            "0/0 in a row of zeros",
            lambda w, fmt: _through(w, fmt, abs(w).max(axis=1, keepdims=True) / fmt.max),
            "A row of zeros has an amax of 0, and 0 / 0 is NaN. Give such a row a scale of 1.",
        ),
        Mistake(
            "not scaled back",
            lambda w, fmt: round_to(w / _row_scales(w, fmt), fmt),
            "Those are the stored values. Multiply each row by its scale again.",
        ),
        Mistake(
            "never rounded",
            lambda w, fmt: w,
            "Your result is `w` itself. Round with `fl.round_to` between dividing and "
            "multiplying back.",
        ),
        Mistake(
            "scales the wrong way round",
            lambda w, fmt: _through(w, fmt, 1 / _row_scales(w, fmt)),
            "With a scale of amax / `fmt.max`, divide before the cast and multiply after it.",
        ),
        Mistake(
            "rounded without the scales",
            lambda w, fmt: round_to(w, fmt),
            "Your scales have no effect. Divide by them before `fl.round_to`, and multiply after "
            "it.",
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
    shrink=Shrink({"amaxes": "i"}, digits=["amaxes"]),
    traits=[
        Trait(
            "a history has only zeros, or an infinity",
            lambda amaxes, fmt, length, margin: any(
                not 0 < max(amaxes[max(0, end - length) : end]) < math.inf
                for end in range(1, len(amaxes))
            ),
            "Take the largest amax first. If that is 0 or infinite, repeat the scale of the step "
            "before.",
        ),
    ],
    mistakes=[
        Mistake(
            "no delay",
            lambda *given: _delayed(*given)[1:],
            "A step is cast before its amax is known. Start the list with 1, and give each step "
            "a scale from the steps before it.",
        ),
        Mistake(
            "a step in its own history",
            lambda *given: [1.0, *_delayed(*given)[2:]],
            "Your scales come one step early. A step is cast before its own amax is known. End "
            "the slice just before the current step.",
        ),
        Mistake(
            "a history that never forgets",
            lambda amaxes, fmt, length, margin: delayed_scales(amaxes, fmt, len(amaxes), margin),
            "A spike should stop counting once `history_length` newer steps have gone by. Take "
            "the largest of only the last `history_length` amaxes.",
        ),
        Mistake(
            "a history one too long",
            lambda amaxes, fmt, length, margin: delayed_scales(amaxes, fmt, length + 1, margin),
            "With a history of 1, only the step just before should matter. Start your slice one "
            "place later.",
        ),
        Mistake(
            "the margin the wrong way",
            lambda amaxes, fmt, length, margin: delayed_scales(amaxes, fmt, length, -margin),
            "A margin leaves room at the top, so it makes the scale larger. Multiply by "
            "`2**margin`.",
        ),
        Mistake(
            "back to 1 after a useless amax",
            lambda amaxes, fmt, length, margin: _delayed(amaxes, fmt, length, margin, True)[:-1],
            "When the largest amax is 0 or infinite, keep the scale of the step before. Do not "
            "go back to 1.",
        ),
        Mistake(
            "only the last amax used",
            lambda amaxes, fmt, length, margin: delayed_scales(amaxes, fmt, 1, margin),
            "You look only at the step just before. Take the largest of the last "
            "`history_length` amaxes.",
        ),
        Mistake(
            "the margin left out",
            lambda amaxes, fmt, length, margin: delayed_scales(amaxes, fmt, length, 0),
            "`margin` has no effect on your result. Multiply the scale by `2**margin`.",
        ),
    ],
    hints=[
        "Keep the current scale in a variable, starting at 1. In each turn of the loop, append "
        "it to the result first, and only then update it.",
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
    traits=[
        Trait(
            "there is more than one block of columns",
            lambda a, a_scales, *_: a_scales.shape[1] > 1,
            "Column c uses column `c // block` of both tables of scales. Add up the blocks' "
            "results with `+=`.",
        ),
        Trait(
            "`w` has more than one block of rows",
            lambda a, a_scales, w, w_scales, block: len(w_scales) > 1,
            "Row j of `w` uses row `j // block` of `w_scales`.",
        ),
    ],
    mistakes=[
        Mistake(
            "dividing by the scales",
            lambda a, a_scales, w, w_scales, block: block_matmul(
                a, 1 / a_scales, w, 1 / w_scales, block
            ),
            "The values were divided by their scales when they were stored. To get them back, "
            "multiply.",
        ),
        Mistake(
            "one scale for the whole sum",
            lambda a, a_scales, w, w_scales, block: (
                a @ w.T * a_scales[:, :1] * w_scales[:, 0].repeat(block)
            ),
            "You apply the first block's scales to the whole sum. Each block of columns has its "
            "own, so scale each block's product before you add it.",
        ),
        Mistake(
            "scales tiled",
            lambda a, a_scales, w, w_scales, block: (
                (a * np.tile(a_scales, block)) @ (w * np.tile(w_scales, (block, block))).T
            ),
            "`np.tile` gives s0, s1, s0, s1. Neighbours share a scale, so you need s0, s0, s1, "
            "s1, which `np.repeat` gives.",
        ),
        Mistake(
            "the transpose left out",
            lambda a, a_scales, w, w_scales, block: (
                _widened(a, a_scales, 1, block) @ _widened(w, w_scales, block, block)
            ),
            "`w` has one row for each output, so multiply by its transpose, `.T`.",
        ),
    ],
    hints=[
        "Loop over k. Multiply columns `k * block` up to `(k + 1) * block` of `a` by the same "
        "columns of `w`, transposed. Each such partial result has the full shape.",
        "Scale row i of a partial result by `a_scales[i, k]`, and column j by `w_scales[j // "
        "block, k]`. Then add the partial results.",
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
        close += [(np.array([x, 2.0**30]), fmt) for edge in edges for x in around(edge * 2.0**30)]
        for _ in range(2):
            shifted = edges * 2.0 ** rng.integers(-40, 40)
            cases += [(shifted * nudge, fmt) for nudge in (1.001, 0.999)]
            drawn = rng.normal(size=(2, 4)) * 2.0 ** rng.integers(-12, 12, (2, 4))
            drawn[0, 0] = 0
            cases.append((drawn, fmt))
    return {"all": cases + close}


def _shifted(lowest: Callable[[Floats, FloatFormat], int]) -> Callable[..., tuple[int, int]]:
    return lambda x, fmt: (lowest(x, fmt), safe_exponents(x, fmt)[1])


def _by_logarithms(low: Callable[[float], int], high: Callable[[float], int]) -> Callable[..., Any]:
    return lambda x, fmt: (
        low(math.log2(abs(x).max() / fmt.max)),
        high(math.log2(abs(x[x != 0]).min() / fmt.smallest_normal)),
    )


SAFE_EXPONENTS = Exercise(
    name="safe_exponents",
    reference=lambda x, fmt: safe_exponents(x, fmt),
    cases=_window_cases,
    results={
        "lowest k": "It is the first k for which the amax over `2**k` is at most `fmt.max`.",
        "highest k": "It is the last k that leaves "
        "the smallest nonzero size at least `fmt.smallest_normal`.",
    },
    shrink=Shrink({"x": "ij"}, ["x"], lambda x, fmt: x.any()),
    mistakes=[
        Mistake(
            "subnormals let through",
            lambda x, fmt: safe_exponents(x, fmt, fmt.smallest_subnormal),
            "Those values survive only as subnormals. Use `fmt.smallest_normal` as the lower "
            "limit.",
        ),
        Mistake(
            "the lowest rounded down",
            _shifted(lambda x, fmt: math.floor(math.log2(abs(x).max() / fmt.max))),
            "With your lowest k, the amax is still above `fmt.max`. Round that end up.",
        ),
        rounded_logarithm(_by_logarithms(math.ceil, math.floor)),
        Mistake(
            "both ends rounded outward",
            _by_logarithms(math.floor, math.ceil),
            "Both of your ends are unsafe. Round the lowest k up, and the highest down.",
        ),
        Mistake(
            "both ends cut toward zero",
            _by_logarithms(int, int),
            "`int` rounds toward zero, whatever the sign. The lowest k always rounds up, and the "
            "highest always down.",
        ),
        Mistake(
            "the two ends swapped",
            lambda x, fmt: safe_exponents(x, fmt)[::-1],
            "Return the lowest k first. It is the one that the largest magnitude decides.",
        ),
    ],
    hints=[
        "The largest magnitude decides the lowest k, and the smallest nonzero one decides the "
        "highest.",
        "`2**k` has to be at least amax / `fmt.max`, and at most the smallest size / "
        "`fmt.smallest_normal`. `math.frexp` gives the power of two beside each ratio exactly.",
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
            "In this format the top exponent holds numbers too. Find the largest value again, "
            "with an exponent field of all ones.",
        ),
        Mistake(
            "NaN's code counted as a number",
            partial(_with_top, "none"),
            "The all-ones code is NaN. The largest value is the code just below it, whose last "
            "bit is 0.",
        ),
        Mistake(
            "the scale inverted",
            lambda fmt, amax, x: [fmt.max / amax, _scale_and_value(fmt, amax, x)[1]],
            "That is the multiplier. The scale is what the tensor is divided by. Divide the amax "
            "by the largest value.",
        ),
        Mistake(
            "not scaled back",
            lambda fmt, amax, x: [amax / fmt.max, round_to(x / (amax / fmt.max), fmt)],
            "Your scale is right, and that is the stored value. Multiply it by the scale.",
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

"""The exercises of lesson 8, on integers in groups.

The references keep their scales in float64, as the tasks do. The library's quantizer also rounds
each scale to FP16.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from floatlab.casting import Floats
from floatlab.checks.compare import Comparison
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question
from floatlab.checks.personal import Draw
from floatlab.quantization.elements import Bytes, Integers
from floatlab.quantization.packing import pack_bits, unpack_bits

ASSIGNMENT = "08_int4_groups"

# Honest answers differ by a few roundings, which may be in float32.
ALMOST_EXACT = Comparison(relative=1e-6)
EXAMPLE = [0.031, -0.052, 0.018, 0.044]
NIBBLES = Integers(4, signed=True)


def _drawn_groups(rng: np.random.Generator) -> list[tuple[Floats, int]]:
    return [(rng.normal(size=8) * 10.0 ** rng.integers(-9, 4), bits) for bits in range(2, 9)]


def _symmetric(
    x: Floats, bits: int, whole: Any = np.rint, size: Any = np.abs, extra: int = 0
) -> tuple[Floats, float]:
    top = 2 ** (bits - 1) - 1 + extra
    scale = float(size(x).max() / top) or 1.0
    return whole(x / scale), scale


def symmetric_codes(x: Floats, bits: int) -> tuple[Any, float]:
    codes, scale = _symmetric(x, bits)
    return codes.astype(int), scale


def _symmetric_cases(rng: np.random.Generator) -> Cases:
    chosen = [[7.0, 1.2, -2.8], EXAMPLE, [-3.0, -1.1], [7.0, 0.5, 3.5, -0.5], [0.0, 0.0], [0.3]]
    return {"all": [(np.array(x), 4) for x in chosen] + _drawn_groups(rng) + _drawn_groups(rng)}


SYMMETRIC_CODES = Exercise(
    name="symmetric_codes",
    reference=symmetric_codes,
    cases=_symmetric_cases,
    compare=ALMOST_EXACT,
    mistakes=[
        Mistake(
            "floor for round",
            partial(_symmetric, whole=np.floor),
            "Every weight moves down, by up to a whole step. Which level is nearest?",
        ),
        Mistake(
            "truncation",
            partial(_symmetric, whole=np.trunc),
            "`astype(int)` drops the fraction, so 2.8 becomes 2. Round first.",
        ),
        Mistake(
            "max for amax",
            partial(_symmetric, size=np.positive),
            "The weight furthest from zero may be a negative one.",
        ),
        Mistake(
            "a top code of 8",
            partial(_symmetric, extra=1),
            "Four bits of two's complement reach -8, but how high do they go?",
        ),
    ],
    hints=[
        "The top code is 7 for 4 bits and 127 for 8. The amax should land on it.",
        "The codes are `np.rint(x / scale)`. Deal with an amax of 0 before you divide.",
    ],
)


def _with_zero_point(
    x: Floats, bits: int, clamp: bool = True, widen: bool = True, extra: int = 0
) -> tuple[Any, float, int]:
    top = 2**bits - 1
    low, high = (min(x.min(), 0), max(x.max(), 0)) if widen else (x.min(), x.max())
    scale = float((high - low) / (top + extra)) or 1.0
    zero = round(-low / scale)
    codes = np.rint(x / scale).astype(int) + zero
    return codes.clip(0, top) if clamp else codes, scale, zero


def _zero_point_cases(rng: np.random.Generator) -> Cases:
    both = [(np.array(x), 4) for x in ([-3.0, 0.0, 4.2, 12.0], EXAMPLE, [-7.5, 1.2, 7.5])]
    both += [(np.append(x, [-x[0] / 3]), bits) for x, bits in _drawn_groups(rng)]
    both += [(np.array([-1.5, 1.5]), 2), (np.array([-127.5, 3.0, 127.5]), 8)]
    both += [(np.array([-2.5, 0.5, 4.5, 12.5]), 4), (np.array([-3.0, -0.5, 2.5, 12.0]), 4)]  # ties
    one = [
        (np.array(x), 4) for x in ([3.2, 15.0], [-30.0, -8.2], [0.3, 0.3], [0.0, 0.0], [-0.1, -0.1])
    ]
    one += [(sign * abs(x), bits) for x, bits in _drawn_groups(rng) for sign in (1, -1)]
    return {"both signs": both, "one sign": one}


ZERO_POINT_CODES = Exercise(
    name="zero_point_codes",
    reference=lambda x, bits: _with_zero_point(x, bits),
    cases=_zero_point_cases,
    compare=ALMOST_EXACT,
    mistakes=[
        Mistake(
            "no clamp",
            partial(_with_zero_point, clamp=False),
            "The zero point and the top weight can both round up. Does the sum still fit?",
        ),
        Mistake(
            "a range that leaves out zero",
            partial(_with_zero_point, widen=False),
            "Your zero point is not one of the codes, so it could not be stored.",
        ),
        Mistake(
            "16 steps for 16 levels",
            partial(_with_zero_point, extra=1),
            "Count the gaps between the levels, and not the levels.",
        ),
    ],
    hints=[
        "Find the ends first: `min(x.min(), 0)` and `max(x.max(), 0)`.",
        "The zero point is the number of steps from the low end up to 0, rounded.",
        "Round `x / scale`, add the zero point, and clip to the codes that exist.",
    ],
)


def grouped_round_trip(w: Floats, bits: int, group: int) -> Floats:
    top, starts = 2 ** (bits - 1) - 1, np.arange(0, w.shape[1], group)
    scales = np.maximum.reduceat(abs(w), starts, axis=1)[:, np.arange(w.shape[1]) // group] / top
    return np.rint(w / np.where(scales == 0, 1, scales)) * scales  # type: ignore[no-any-return]


def _grouped_cases(rng: np.random.Generator) -> Cases:
    def case(rows: int, columns: int, group: int) -> tuple[Floats, int, int]:
        w = rng.normal(size=(rows, columns)) * 10.0 ** rng.integers(-3, 3, (rows, 1))
        return w, int(rng.integers(3, 9)), group

    two = np.array([[7.0, 1.2, 0.7, 0.12], [0.0, 0.0, -14.0, 2.6]])
    whole = [
        case(*c) for c in [(1, 6, 3), (2, 4, 4), (4, 4, 2), (3, 12, 4), (2, 64, 32), (2, 2, 1)]
    ]
    short = [case(*c) for c in [(2, 5, 3), (3, 7, 2), (2, 3, 8), (4, 11, 4), (2, 72, 32)]]
    ties = np.array([[7.0, 2.5, -0.5, 3.5, -1.5]])
    return {
        "whole groups": [(two, 4, 2), (ties, 4, 5), *whole],
        "short groups": [(two, 4, 3), (ties, 4, 8), *short],
    }


GROUPED_ROUND_TRIP = Exercise(
    name="grouped_round_trip",
    reference=grouped_round_trip,
    cases=_grouped_cases,
    compare=ALMOST_EXACT,
    mistakes=[
        Mistake(
            "the wrong axis",
            lambda w, bits, group: grouped_round_trip(w.T, bits, group).T,
            "Your groups run down the columns. A group is a run of neighbours in one row.",
        ),
        Mistake(
            "one scale a row",
            lambda w, bits, group: grouped_round_trip(w, bits, w.shape[1]),
            "`group` has no effect on your result. Take the amax inside each group.",
        ),
        Mistake(
            "groups that run on into the next row",
            lambda w, bits, group: grouped_round_trip(w.reshape(1, -1), bits, group).reshape(
                w.shape
            ),
            "Each row starts a new group, even when the last one of the row before was short.",
        ),
    ],
    hints=[
        "A slice that runs past the end just comes out short, so the last group needs no code.",
        "For each row and each start in `range(0, columns, group)`, call your `symmetric_codes`.",
    ],
)


def pack_nibbles(codes: Any) -> Bytes:
    return pack_bits((codes % 16).astype(np.uint8), 4)


def _nibble_codes(rng: np.random.Generator) -> list[Any]:
    chosen = [
        [1, 2],
        [4, -7, 2, 6],
        [-1, 0],
        [-8, 7],
        [5],
        [3, 1, -2],
        range(-8, 8),
        range(7, -9, -1),
    ]
    return [np.array(c) for c in (*chosen, *(rng.integers(-8, 8, n) for n in (6, 7, 12)))]


def _swapped(data: Bytes) -> Bytes:
    return np.asarray(data >> 4 | data << 4)


PACK_NIBBLES = Exercise(
    name="pack_nibbles",
    reference=pack_nibbles,
    cases=lambda rng: {"all": [(codes,) for codes in _nibble_codes(rng)]},
    codes=["return"],
    mistakes=[
        Mistake(
            "nibbles swapped",
            lambda codes: _swapped(pack_nibbles(codes)),
            "Hex is written high half first, but the first code goes in the low half.",
        ),
        Mistake(
            "a negative code not masked",
            lambda codes: pack_nibbles(codes) | np.where(codes[::2] < 0, 0xF0, 0),
            "A negative number has ones all the way up, and they overwrite its neighbour.",
        ),
        Mistake(
            "an offset of 8",
            lambda codes: pack_bits((codes + 8).astype(np.uint8), 4),
            "That is how Q4_0 does it. This task asks for two's complement, where 0 is 0000.",
        ),
    ],
    hints=[
        "`codes & 0xF` is the two's complement nibble, for negative codes too.",
        "Pad to an even length. Then `nibbles[0::2]` are the low halves and `[1::2]` the high.",
    ],
)


def unpack_nibbles(data: Bytes, count: int) -> Any:
    return NIBBLES.values(unpack_bits(data, 4, count))


UNPACK_NIBBLES = Exercise(
    name="unpack_nibbles",
    reference=unpack_nibbles,
    cases=lambda rng: {"all": [(pack_nibbles(c), c.size) for c in _nibble_codes(rng)]},
    mistakes=[
        Mistake(
            "the sign not extended",
            lambda data, count: unpack_bits(data, 4, count),
            "Your codes run from 0 to 15. What do the nibbles from 1000 up stand for?",
        ),
        Mistake(
            "subtracting in uint8",
            lambda data, count: unpack_nibbles(data, count).view(np.uint8),
            "A `uint8` cannot go below zero: it wraps round to 255. Change the type first.",
        ),
        Mistake(
            "nibbles swapped",
            lambda data, count: unpack_nibbles(_swapped(data), count),
            "The first code of each byte is in its low half.",
        ),
    ],
    hints=[
        "Start with `data.astype(int)`. The halves are `& 0xF` and `>> 4`.",
        "Interleave the halves, take 16 from each nibble of 8 or more, and keep `count` of them.",
    ],
)


def _bits_each(
    columns: int, bits: int, group: int, overhead: int, whole: Callable[[float], float] = math.ceil
) -> float:
    return bits + whole(columns / group) * overhead / columns


def _cost_cases(rng: np.random.Generator) -> Cases:
    usual = [(4096, 4, 128, 16, 0), (4096, 4, 128, 16, 4), (4096, 4, 128, 16, 16)]
    usual += [(4096, 8, 32, 16, 0), (576, 4, 128, 16, 0), (20, 4, 32, 32, 4)]
    drawn = rng.integers([1, 2, 1, 8, 0], [5000, 9, 257, 33, 17], (20, 5)).tolist()
    return {"all": usual + [tuple(case) for case in drawn]}


TRUE_BITS = Exercise(
    name="true_bits",
    reference=lambda columns, bits, group, scale_bits, zero_bits: _bits_each(
        columns, bits, group, scale_bits + zero_bits
    ),
    cases=_cost_cases,
    compare=ALMOST_EXACT,
    mistakes=[
        Mistake(
            "a share of a scale for a short group",
            lambda n, bits, group, scale, zero: _bits_each(n, bits, group, scale + zero, float),
            "A short last group needs a whole scale, however few weights it holds.",
        ),
        Mistake(
            "the short group left out",
            lambda n, bits, group, scale, zero: _bits_each(
                n, bits, group, scale + zero, math.floor
            ),
            "`//` rounds down. What happens to the weights that are left over?",
        ),
        Mistake(
            "zero points forgotten",
            lambda n, bits, group, scale, zero: _bits_each(n, bits, group, scale),
            "A group stores one more thing beside its scale.",
        ),
    ],
    hints=[
        "Count all the bits in one row, and divide by the number of weights.",
        "The row has `math.ceil(columns / group)` groups.",
    ],
)


def _best_ratio(
    x: Floats, bits: int, ratios: Sequence[float], score: Any = np.square, clamp: bool = True
) -> float:
    top = 2 ** (bits - 1) - 1
    scales = np.array(ratios)[:, None] * abs(x).max() / top
    codes = np.rint(x / scales)
    stored = (codes.clip(-top, top) if clamp else codes) * scales
    return ratios[int(score(stored - x).sum(axis=1).argmin())]


def _clip_cases(rng: np.random.Generator) -> Cases:
    cases = [(np.array([1.0, 1.1, -0.9, 1.05, 2.3]), 2, [0.5, 1.0])]
    cases += [(np.array([7.0, 1.0, -3.0]), 4, [0.5, 1.0, 0.9])]
    ratios = [n / 20 for n in range(6, 21)]
    for bits in (2, 3, 3, 4, 4, 4, 5, 8):
        cases += [(rng.standard_t(4, n), bits, rng.permutation(ratios).tolist()) for n in (24, 200)]
    return {"all": cases}


BEST_CLIP = Exercise(
    name="best_clip",
    reference=lambda x, bits, ratios: _best_ratio(x, bits, ratios),
    cases=_clip_cases,
    mistakes=[
        Mistake(
            "no clamp",
            partial(_best_ratio, clamp=False),
            "A finer grid looks free to you, because your codes run past the top one.",
        ),
        Mistake(
            "absolute errors",
            partial(_best_ratio, score=np.abs),
            "That is a fair measure, but it forgives large errors more than the one asked for.",
        ),
    ],
    hints=[
        "Write a helper that gives the squared error for one ratio. `min` takes a `key`.",
        "The scale is ratio × amax / top. Codes can now exceed `top`, so clip them on both sides.",
    ],
)


def _draw_group(draw: Draw) -> dict[str, Any]:
    bits, thousandths = draw.integer(4, 6), draw.integer(11, 49)
    top = 2 ** (bits - 1) - 1
    # The first always rounds away from zero. None is near a tie.
    steps = [
        draw.integer(0, top - 1) + draw.choice(p) for p in ([0.7, 0.8], [0.2, 0.8], [0.3, 0.7])
    ]
    steps = [steps[0], -steps[1], steps[2]]
    steps.insert(draw.integer(0, 3), -top)
    return {"bits": bits, "weights": [round(step * thousandths / 1000, 4) for step in steps]}


def _my_codes(bits: int, weights: list[float], **options: Any) -> list[float]:
    return list(_symmetric(np.array(weights), bits, **options)[0].tolist())


MY_GROUP = Question(
    name="my_group",
    draw=_draw_group,
    text=lambda bits, weights: (
        f"Store the group **{weights}** as symmetric **int{bits}**. What are its four codes?"
    ),
    reference=_my_codes,
    compare=Comparison(),
    mistakes=[
        Mistake(
            "truncation",
            partial(_my_codes, whole=np.trunc),
            "Your scale is right, but each weight should go to the nearest level.",
        ),
        Mistake(
            "a top code one too large",
            partial(_my_codes, extra=1),
            "A symmetric grid leaves out the lowest code, which has no opposite.",
        ),
    ],
    hints=[
        "Symmetric codes of b bits reach 2^(b-1) - 1 on both sides.",
        "Divide the amax by that for the scale, then each weight by the scale, and round.",
    ],
)

TASKS = [
    MY_GROUP,
    SYMMETRIC_CODES,
    ZERO_POINT_CODES,
    GROUPED_ROUND_TRIP,
    TRUE_BITS,
    PACK_NIBBLES,
    UNPACK_NIBBLES,
    BEST_CLIP,
]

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
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Shrink, Trait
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


def _half_up(steps: Floats) -> Floats:
    return np.asarray(np.floor(steps + 0.5))


def _half_away(steps: Floats) -> Floats:
    return np.asarray(np.copysign(_half_up(abs(steps)), steps))


def _tie_mistakes(function: Callable[..., Any]) -> list[Mistake]:
    """`function` takes the way to round as `whole`."""
    hint = "A weight exactly halfway between two levels goes to the even code. Use `np.rint`."
    return [
        Mistake("ties rounded up", partial(function, whole=_half_up), hint),
        Mistake("ties away from zero", partial(function, whole=_half_away), hint),
    ]


SYMMETRIC_CODES = Exercise(
    name="symmetric_codes",
    reference=symmetric_codes,
    cases=_symmetric_cases,
    compare=ALMOST_EXACT,
    results={
        "array of codes": "Each is `x / scale`, rounded with `np.rint`.",
        "scale": "It is the amax over `2**(bits - 1) - 1`, or 1 if all are zero.",
    },
    shrink=Shrink({"x": "i"}, digits=["x"]),
    mistakes=[
        Mistake(
            "floor for round",
            partial(_symmetric, whole=np.floor),
            "Every weight moves down, by up to a whole step. Use `np.rint(x / scale)`, which "
            "goes to the nearest level.",
        ),
        Mistake(
            "truncation",
            partial(_symmetric, whole=np.trunc),
            "`astype(int)` drops the fraction, so 2.8 becomes 2. Round with `np.rint` first.",
        ),
        Mistake(
            "max for amax",
            partial(_symmetric, size=np.positive),
            "The weight furthest from zero may be a negative one. Take `np.abs(x)` before the "
            "`max`.",
        ),
        Mistake(
            "a top code of 8",
            partial(_symmetric, extra=1),
            "Four bits reach -8, but only +7. The top code is `2**(bits - 1) - 1`.",
        ),
        *_tie_mistakes(_symmetric),
        Mistake(
            "the top code of an unsigned integer",
            lambda x, bits: _symmetric(x, bits + 1),
            "Half of the codes are negative, so the top one is `2**(bits - 1) - 1`.",
        ),
        Mistake(
            "never rounded",
            partial(_symmetric, whole=np.positive),
            "Codes are whole numbers. Round `x / scale` with `np.rint`.",
        ),
        Mistake(
            "the scale inverted",
            lambda x, bits: (_symmetric(x, bits)[0], 1 / _symmetric(x, bits)[1]),
            "The codes are right, but the scale is what `x` is divided by: the amax over the top "
            "code.",
        ),
    ],
    hints=[
        "The top code is `2**(bits - 1) - 1`: 7 for 4 bits and 127 for 8. The scale is the amax "
        "divided by that.",
        "The codes are `np.rint(x / scale)`. Deal with an amax of 0 before you divide.",
    ],
)


def _with_zero_point(
    x: Floats,
    bits: int,
    clamp: bool = True,
    widen: bool = True,
    extra: int = 0,
    whole: Any = np.rint,
) -> tuple[Any, float, int]:
    top = 2**bits - 1
    low, high = (min(x.min(), 0), max(x.max(), 0)) if widen else (x.min(), x.max())
    scale = float((high - low) / (top + extra)) or 1.0
    zero = int(whole(-low / scale))
    codes = whole(x / scale).astype(int) + zero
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


def _with_zero_point_as(change: Callable[[Floats, float, int], Any]) -> Callable[..., Any]:
    """`change` takes x in steps, and the zero point before and after rounding."""

    def wrong(x: Floats, bits: int) -> tuple[Any, float, float]:
        _, scale, zero = _with_zero_point(x, bits)
        steps, zero = change(x / scale, -min(x.min(), 0) / scale, zero)
        return np.rint(steps).clip(0, 2**bits - 1), scale, zero

    return wrong


ZERO_POINT_CODES = Exercise(
    name="zero_point_codes",
    reference=lambda x, bits: _with_zero_point(x, bits),
    cases=_zero_point_cases,
    compare=ALMOST_EXACT,
    results={
        "array of codes": "Round `x / scale`, add the zero point, and clip to 0 and `2**bits - 1`.",
        "scale": "It is the length of the range over `2**bits - 1`, or 1 if all are zero.",
        "zero point": "It is `-low / scale`, rounded, where `low` is the bottom of the range.",
    },
    shrink=Shrink({"x": "i"}, digits=["x"]),
    mistakes=[
        Mistake(
            "no clamp",
            partial(_with_zero_point, clamp=False),
            "The zero point and the top weight can both round up, to one past the top code. Clip "
            "the codes to 0 and `2**bits - 1`.",
        ),
        Mistake(
            "a range that leaves out zero",
            partial(_with_zero_point, widen=False),
            "Your range leaves out 0, so your zero point is not one of the codes. Run it from "
            "`min(x.min(), 0)` to `max(x.max(), 0)`.",
        ),
        Mistake(
            "16 steps for 16 levels",
            partial(_with_zero_point, extra=1),
            "16 levels have 15 gaps between them. Divide the range by `2**bits - 1`.",
        ),
        *_tie_mistakes(_with_zero_point),
        Mistake(
            "truncation",
            partial(_with_zero_point, whole=np.trunc),
            "`int` and `astype(int)` drop the fraction. Round with `np.rint` first.",
        ),
        Mistake(
            "the zero point negative",
            _with_zero_point_as(lambda x, exact, zero: (np.rint(x) - zero, -zero)),
            "The zero point counts the steps up from the low end to 0, so it is `-low / scale`, "
            "with the minus.",
        ),
        Mistake(
            "the zero point not rounded",
            _with_zero_point_as(lambda x, exact, zero: (x + exact, exact)),
            "The zero point is stored as a code, so round it to a whole number before you use it.",
        ),
        Mistake(
            "counted from the low end",
            _with_zero_point_as(lambda x, exact, zero: (x + exact, zero)),
            "`(x - low) / scale` leaves 0 between two codes. Round `x / scale`, and then add the "
            "rounded zero point.",
        ),
        Mistake(
            "rounded after adding the zero point",
            _with_zero_point_as(lambda x, exact, zero: (x + zero, zero)),
            "With an odd zero point, that sends ties the other way. Round `x / scale` first, and "
            "add afterwards.",
        ),
    ],
    hints=[
        "Find the ends first: `min(x.min(), 0)` and `max(x.max(), 0)`. The scale is the distance "
        "between them, divided by `2**bits - 1`.",
        "The zero point is the number of steps from the low end up to 0, rounded.",
        "Round `x / scale`, add the zero point, and clip to the codes that exist.",
    ],
)


def grouped_round_trip(w: Floats, bits: int, group: int, whole: Any = np.rint) -> Floats:
    top, starts = 2 ** (bits - 1) - 1, np.arange(0, w.shape[1], group)
    scales = np.maximum.reduceat(abs(w), starts, axis=1)[:, np.arange(w.shape[1]) // group] / top
    return whole(w / np.where(scales == 0, 1, scales)) * scales  # type: ignore[no-any-return]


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
    shrink=Shrink({"w": "ij"}, digits=["w"]),
    traits=[
        Trait(
            "the last group of a row is short",
            lambda w, bits, group: w.shape[1] % group,
            "`range(0, columns, group)` reaches that group too, which `columns // group` leaves "
            "out.",
        ),
        Trait(
            "a group is all zeros",
            lambda w, bits, group: (
                not np.maximum.reduceat(abs(w), np.arange(0, w.shape[1], group), axis=1).all()
            ),
            "Its amax is 0, so give it a scale of 1, as your `symmetric_codes` does.",
        ),
    ],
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
            "Each row starts a new group, even when the last one of the row before was short. "
            "Loop over the rows, and cut each by itself.",
        ),
        *_tie_mistakes(grouped_round_trip),
        Mistake(
            "truncation",
            partial(grouped_round_trip, whole=np.trunc),
            "`int` and `astype(int)` drop the fraction. Round with `np.rint` first.",
        ),
        Mistake(
            "not scaled back",
            lambda w, bits, group: [
                np.concatenate(
                    [_symmetric(row[at : at + group], bits)[0] for at in range(0, len(row), group)]
                )
                for row in w
            ],
            "Those are the codes. Multiply each group's codes by its scale.",
        ),
    ],
    hints=[
        "`w[row, start : start + group]` is one group. A slice that runs past the end just comes "
        "out short, so the last group needs no special care.",
        "For each row and each start in `range(0, columns, group)`, call your `symmetric_codes`. "
        "Store its codes times its scale.",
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
    shrink=Shrink({"codes": "i"}),
    traits=[
        Trait(
            "there is an odd number of codes",
            lambda codes: len(codes) % 2,
            "The last code gets a byte to itself, with a high half of 0. Append a 0 before you "
            "pair them up.",
        ),
        Trait(
            "a code is negative",
            lambda codes: codes.min() < 0,
            "Turn every code into its four bits, with `& 0xF`, before you shift or join it.",
        ),
    ],
    mistakes=[
        Mistake(
            "nibbles swapped",
            lambda codes: _swapped(pack_nibbles(codes)),
            "The first code of a pair goes in the low half. Shift the second one left by 4.",
        ),
        Mistake(
            "a negative code not masked",
            lambda codes: pack_nibbles(codes) | np.where(codes[::2] < 0, 0xF0, 0),
            "A negative number has ones all the way up, and they overwrite its neighbour. Keep "
            "only its low four bits, with `& 0xF`.",
        ),
        Mistake(
            "an offset of 8",
            lambda codes: pack_bits((codes + 8).astype(np.uint8), 4),
            "You add 8, as Q4_0 does. This task asks for two's complement, where 0 is 0000 and "
            "-1 is 1111. `codes & 0xF` gives that.",
        ),
        Mistake(
            "sign and magnitude",
            lambda codes: pack_nibbles(np.where(codes < 0, 8 | -codes, codes)),
            "You store a sign bit and a size. In two's complement a negative code is stored as "
            "itself plus 16, which `codes & 0xF` gives.",
        ),
    ],
    hints=[
        "A nibble is four bits. In two's complement a negative code is stored as itself plus 16, "
        "so -1 is 1111. `codes & 0xF` does that.",
        "Append a 0 if the length is odd. Then `nibbles[0::2]` are the low halves, and "
        "`nibbles[1::2] << 4` the high. Join them with `|`.",
    ],
)


def unpack_nibbles(data: Bytes, count: int) -> Any:
    return NIBBLES.values(unpack_bits(data, 4, count))


UNPACK_NIBBLES = Exercise(
    name="unpack_nibbles",
    reference=unpack_nibbles,
    cases=lambda rng: {"all": [(pack_nibbles(c), c.size) for c in _nibble_codes(rng)]},
    traits=[
        Trait(
            "`count` is odd",
            lambda data, count: count % 2,
            "The last high half is then only padding. Keep the first `count` codes.",
        ),
        Trait(
            "a code is -8",
            lambda data, count: -8 in unpack_nibbles(data, count),
            "The nibble 8 is itself negative. Subtract 16 from every nibble that is `>= 8`.",
        ),
        Trait(
            "a code is negative",
            lambda data, count: unpack_nibbles(data, count).min() < 0,
            "Convert to `int`, and subtract 16 from every nibble of 8 or more.",
        ),
    ],
    mistakes=[
        Mistake(
            "the sign not extended",
            lambda data, count: unpack_bits(data, 4, count),
            "Your codes run from 0 to 15. The nibbles from 8 up stand for negative codes: "
            "subtract 16 from those.",
        ),
        Mistake(
            "subtracting in uint8",
            lambda data, count: unpack_nibbles(data, count).view(np.uint8),
            "A `uint8` cannot go below zero: it wraps round to 255. Start with `data.astype(int)`.",
        ),
        Mistake(
            "nibbles swapped",
            lambda data, count: unpack_nibbles(_swapped(data), count),
            "The first code of each byte is in its low half. Take `byte & 0xF` before `byte >> 4`.",
        ),
        Mistake(
            "an offset of 8",
            lambda data, count: unpack_bits(data, 4, count).astype(int) - 8,
            "You subtract 8, as Q4_0 does. In two's complement, 0 to 7 stay as they are, and 8 "
            "to 15 lose 16.",
        ),
        Mistake(
            "all the low halves first",
            lambda data, count: NIBBLES.values(np.concatenate([data & 0xF, data >> 4])[:count]),
            "The halves take turns: the first byte's low half, its high half, then the second "
            "byte's.",
        ),
    ],
    hints=[
        "Start with `data.astype(int)`. The halves are `& 0xF` and `>> 4`.",
        "List each byte's low half and then its high half. Subtract 16 from each nibble of 8 or "
        "more, and keep the first `count`.",
    ],
)


def _bits_each(
    columns: int, bits: int, group: int, overhead: int, whole: Callable[[float], float] = math.ceil
) -> float:
    return bits + whole(columns / group) * overhead / columns


def _cost_cases(rng: np.random.Generator) -> Cases:
    usual = [(4096, 4, 128, 16, 0), (4096, 4, 128, 16, 4), (4096, 4, 128, 16, 16)]
    usual += [(4096, 8, 32, 16, 0), (576, 4, 128, 16, 0), (20, 4, 32, 32, 4), (33, 4, 32, 16, 0)]
    drawn = rng.integers([1, 2, 1, 8, 0], [5000, 9, 257, 33, 17], (20, 5)).tolist()
    return {"all": usual + [tuple(case) for case in drawn]}


TRUE_BITS = Exercise(
    name="true_bits",
    reference=lambda columns, bits, group, scale_bits, zero_bits: _bits_each(
        columns, bits, group, scale_bits + zero_bits
    ),
    cases=_cost_cases,
    compare=ALMOST_EXACT,
    traits=[
        Trait(
            "the groups divide the row exactly",
            lambda columns, bits, group, *_: columns % group == 0,
            "Then there is no extra group. `math.ceil(columns / group)` counts them in both cases.",
        ),
    ],
    mistakes=[
        Mistake(
            "a share of a scale for a short group",
            lambda n, bits, group, scale, zero: _bits_each(n, bits, group, scale + zero, float),
            "A short last group needs a whole scale, however few weights it holds. Count the "
            "groups with `math.ceil(columns / group)`.",
        ),
        Mistake(
            "the short group left out",
            lambda n, bits, group, scale, zero: _bits_each(
                n, bits, group, scale + zero, math.floor
            ),
            "`//` rounds down, but the weights left over make a group too. Use "
            "`math.ceil(columns / group)`.",
        ),
        Mistake(
            "zero points forgotten",
            lambda n, bits, group, scale, zero: _bits_each(n, bits, group, scale),
            "Each group stores a zero point beside its scale. Add `zero_bits` to `scale_bits`.",
        ),
        Mistake(
            "one scale for the whole row",
            lambda n, bits, group, scale, zero: _bits_each(n, bits, n, scale + zero),
            "Every group has its own scale and zero point. Multiply their bits by the number of "
            "groups.",
        ),
    ],
    hints=[
        "Count all the bits in one row, and divide by the number of weights.",
        "The row has `math.ceil(columns / group)` groups.",
    ],
)


def _best_ratio(
    x: Floats,
    bits: int,
    ratios: Sequence[float],
    score: Any = np.square,
    clamp: bool = True,
    against_clipped: bool = False,
    below: int = 0,
) -> float:
    top = 2 ** (bits - 1) - 1
    scales = np.array(ratios)[:, None] * abs(x).max() / top
    codes = np.rint(x / scales)
    stored = (codes.clip(-top - below, top) if clamp else codes) * scales
    wanted = x.clip(-top * scales, top * scales) if against_clipped else x
    return ratios[int(score(stored - wanted).sum(axis=1).argmin())]


def _clip_cases(rng: np.random.Generator) -> Cases:
    cases = [(np.array([1.0, 1.1, -0.9, 1.05, 2.3]), 2, [0.5, 1.0])]
    cases += [(np.array([7.0, 1.0, -3.0]), 4, [0.5, 1.0, 0.9])]
    # The first ratio wins if what is clipped is not counted, and the second if nothing is clipped.
    cases += [(np.array([4.0, 2.1, -1.9]), 2, [0.3, 0.52, 0.7])]
    ratios = [n / 20 for n in range(6, 21)]
    for bits in (2, 3, 3, 4, 4, 4, 5, 8):
        cases += [(rng.standard_t(4, n), bits, rng.permutation(ratios).tolist()) for n in (24, 200)]
    return {"all": cases}


BEST_CLIP = Exercise(
    name="best_clip",
    reference=lambda x, bits, ratios: _best_ratio(x, bits, ratios),
    cases=_clip_cases,
    shrink=Shrink({"x": "i", "ratios": "r"}, ["x"], lambda x, bits, ratios: x.any()),
    mistakes=[
        Mistake(
            "no clamp",
            partial(_best_ratio, clamp=False),
            "Your codes run past the top one, so a small ratio seems to cost nothing. Clip them "
            "to `-top` and `top`.",
        ),
        Mistake(
            "absolute errors",
            partial(_best_ratio, score=np.abs),
            "You add up the sizes of the errors. The task asks for their squares.",
        ),
        Mistake(
            "measured against the clipped weights",
            partial(_best_ratio, against_clipped=True),
            "What clipping cuts off is an error too. Compare what comes back with the original "
            "`x`.",
        ),
        Mistake(
            "the largest error chosen",
            partial(_best_ratio, score=lambda error: -(error**2)),
            "You return the worst ratio. Keep the one whose error is least.",
        ),
        Mistake(
            "the index for the ratio",
            lambda x, bits, ratios: ratios.index(_best_ratio(x, bits, ratios)),
            "That is the place of the best ratio in the list. Return the ratio itself.",
        ),
        Mistake(
            "the lowest code used",
            partial(_best_ratio, below=1),
            "The grid is symmetric, so the lowest code is `-top`, and not one below it.",
        ),
    ],
    hints=[
        "Write a helper that gives the squared error for one ratio. Then `min(ratios, "
        "key=helper)` picks the best.",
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
            "Your scale is right, but each weight should go to the nearest level. Round, and do "
            "not cut the fraction off.",
        ),
        Mistake(
            "a top code one too large",
            partial(_my_codes, extra=1),
            "The amax should land on the top code, which is `2**(bits - 1) - 1`. You left out "
            "the minus 1.",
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

"""The exercises of lesson 11, on block formats."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from floatlab.casting import Floats, Mode, all_values, round_to
from floatlab.checks.cases import around, binade
from floatlab.checks.compare import Comparison, same_values
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import Rules
from floatlab.formats import E2M1, E2M3, E3M2, E4M3, E5M2, FloatFormat
from floatlab.quantization import MXFP4, quantize
from floatlab.quantization.schemes import NF4_LEVELS

ASSIGNMENT = "11_block_formats"

WITH_ROUND_TO = Rules(allow=["round_to"])
# Honest answers differ by a few roundings, which may be in float32.
ALMOST_EXACT = Comparison(relative=1e-6)

FOUR_BIT_GRIDS = Question(
    name="four_bit_grids",
    reference=lambda: [all_values(f).tolist() for f in (E2M1, FloatFormat(3, 0, 3, "none"))],
    compare=same_values,
    mistakes=[
        Mistake(
            "a hidden bit on the subnormal",
            lambda: [[0, 0.75, 1, 1.5, 2, 3, 4, 6], [0, 0.25, 0.5, 1, 2, 4, 8, 16]],
            "Exponent field 0 has no hidden bit, and shares the exponent of field 1.",
        ),
        Mistake(
            "the bias of E3M0 off by one",
            lambda: [all_values(f).tolist() for f in (E2M1, FloatFormat(3, 0, 4, "none"))],
            "E2M1 is right. With a bias of 3, which exponent field stands for 1?",
        ),
    ],
    hints=[
        "List the codes 000 to 111 and decode each. Both formats start at 0.",
        "With no fraction bits, every significand is 1, except the one that is 0.",
    ],
)


def _exponent(block: Floats, fmt: FloatFormat, power: Callable[[float], int] = binade) -> int:
    amax = abs(block).max()
    return power(amax) - fmt.max_exponent if amax else -127


def _by_logarithm(whole: Callable[[float], int]) -> Callable[[Floats, FloatFormat], int]:
    return lambda block, fmt: _held(_exponent(block, fmt, lambda amax: whole(math.log2(amax))))


def _held(exponent: int) -> int:
    return max(-127, min(exponent, 127))


def _exponent_cases(rng: np.random.Generator) -> Cases:
    chosen = [[6.0, 1.0], [0.3, -0.8], [7.9], [8.0], [-1.0, 0.01], [0.999], [448.0]]
    ordinary, edges, close = [], [], []
    for fmt in (E2M1, E4M3, E5M2, E2M3, E3M2, FloatFormat(3, 1, 2, "none")):
        drawn = [rng.normal(size=4) * 2.0 ** rng.integers(-60, 60) for _ in range(3)]
        ordinary += [(np.array(block), fmt) for block in chosen + drawn]
        close += [(np.array([x]), fmt) for start in (1024.0, -(2.0**-20)) for x in around(start)]
        powers = [-140, -128, -127, -126, 126, 127, 128, 200]
        edges += [(np.array([0.0, -1.5]) * 2.0 ** (p + fmt.max_exponent), fmt) for p in powers]
    return {
        "ordinary": ordinary,
        "edges": [(np.zeros(2), E2M1), *edges, (np.zeros(1), E4M3)],
        "beside a power of two": close,
    }


SHARED_EXPONENT = Exercise(
    name="shared_exponent",
    reference=lambda block, fmt: _held(_exponent(block, fmt)),
    cases=_exponent_cases,
    mistakes=[
        Mistake(
            "the element's exponent forgotten",
            lambda block, fmt: _held(_exponent(block, fmt) + fmt.max_exponent * block.any()),
            "That puts the amax between 1 and 2, and leaves the element's higher levels unused.",
        ),
        Mistake(
            "int for floor",
            _by_logarithm(int),
            "`int` rounds toward zero, which is upward for the logarithm of a number below 1.",
        ),
        Mistake(
            "the logarithm rounded up",
            _by_logarithm(math.ceil),
            "You need the binade that the amax is in, which starts at or below it.",
        ),
        Mistake(
            "one logarithm for two",
            lambda block, fmt: _held(_exponent(block * 2.0**fmt.max_exponent / fmt.max, fmt)),
            "MX compares binades, and not amax with `fmt.max`. Find each one's binade by itself.",
        ),
        Mistake(
            "beyond E8M0",
            _exponent,
            "The scale has to be stored in eight bits. What are its ends?",
        ),
    ],
    hints=[
        "Subtract the exponent of the element's top binade from that of the amax's binade.",
        "`math.floor(math.log2(v))` gives either one. Deal with zeros first, and clamp last.",
    ],
)


def _mx(
    x: Floats, length: int = 32, mode: Mode = "nearest_even", fit: Any = None, fmt: Any = E2M1
) -> Floats:
    blocks = np.split(x, range(length, x.size, length))
    scales = [fit(b) if fit and b.any() else 2.0 ** _held(_exponent(b, fmt)) for b in blocks]
    pairs = zip(blocks, scales, strict=True)
    return np.concatenate([round_to(b / s, fmt, mode, saturate=True) * s for b, s in pairs])


def _mxfp4_cases(rng: np.random.Generator) -> Cases:
    chosen = [[6.0, 1.2], [0.9, -0.2, 0.05], [6.0, 0.75, 1.75, 3.5, 2.5, -5.0, 0.25], [0.0, 0.0]]
    one = chosen + [rng.normal(size=n) * 2.0 ** rng.integers(-30, 30) for n in (8, 16, 32, 32)]
    one += [np.repeat([6.0, 0.1], [31, 1])]
    one += [[2.0**-130], [3 * 2.0**-129, 2.0**-128]]  # E8M0 has no scale small enough for these
    many = [np.repeat([6.0, 0.1], [32, 1]), np.repeat([0.1, 0.0, -50.0], 32)]
    many += [rng.normal(size=n) * np.geomspace(1, 1e-3, n) for n in (40, 64, 100)]
    return {
        "one block": [(np.array(x),) for x in one],
        "many blocks": [(x,) for x in many],
        "beside a power of two": [(np.array([x]),) for x in around(1024.0) + around(-(2.0**-20))],
    }


MXFP4_ROUND_TRIP = Exercise(
    name="mxfp4_round_trip",
    reference=lambda x: quantize(x, MXFP4).dequantize(),
    cases=_mxfp4_cases,
    compare=same_values,
    rules=WITH_ROUND_TO,
    mistakes=[
        Mistake(
            "an amax scale",
            partial(_mx, fit=lambda block: abs(block).max() / 6),
            "That is a better fit, but E8M0 cannot store it. The scale is a power of two.",
        ),
        Mistake(
            "one scale for everything",
            lambda x: _mx(x, x.size),
            "A quiet block should not pay for a loud one. Start afresh every 32 values.",
        ),
        Mistake(
            "ties away from zero",
            partial(_mx, mode="nearest_away"),
            "2.5 is halfway between 2 and 3. Which has a fraction that ends in 0?",
        ),
    ],
    hints=[
        "Loop over `range(0, len(x), 32)`, and call your `shared_exponent` on each slice.",
        "Divide by 2.0 ** exponent, round to `fl.E2M1`, and multiply back.",
    ],
)


def _nvfp4(
    w: Floats, top: float = 448 * 6, lowest: float = 2.0**-6, rounds: bool = True
) -> tuple[float, Floats]:
    tensor_scale = float(abs(w).max() / top)
    amaxes = abs(w).reshape(len(w), -1, 16).max(axis=2)
    ideal = (amaxes / 6 / tensor_scale).clip(lowest, 448)
    return tensor_scale, round_to(ideal, E4M3) if rounds else ideal


def _nvfp4_cases(rng: np.random.Generator) -> Cases:
    def tensor(amaxes: Any) -> tuple[Floats]:
        return (np.kron(amaxes, np.roll(np.linspace(-1, 0.5, 16), rng.integers(16))),)

    shapes = [(1, 3), (2, 2), (3, 4)]
    ordinary = [[[2688.0]], [[2688.0, 100.0, 9.0]], *(rng.uniform(0.01, 3, s) for s in shapes)]
    quiet = [
        [[2688.0, 0.03]],
        [[0.0, 1.0]],
        [[2688.0, 9.0, 0.03]],
        *(10 ** rng.uniform(-9, 0, s) for s in shapes),
    ]
    return {"ordinary": list(map(tensor, ordinary)), "quiet blocks": list(map(tensor, quiet))}


NVFP4_SCALES = Exercise(
    name="nvfp4_scales",
    reference=lambda w: _nvfp4(w),
    cases=_nvfp4_cases,
    compare=ALMOST_EXACT,
    rules=WITH_ROUND_TO,
    mistakes=[
        Mistake(
            "the 6 left out of the tensor scale",
            partial(_nvfp4, top=448),
            "The largest weight is the largest element times the largest block scale times this.",
        ),
        Mistake(
            "block scales not rounded",
            partial(_nvfp4, rounds=False),
            "A block scale has only eight bits to live in.",
        ),
        Mistake(
            "no floor under the block scale",
            partial(_nvfp4, lowest=0),
            "A quiet block's scale can round to zero, and then its weights are divided by it.",
        ),
    ],
    hints=[
        "`w.reshape(rows, -1, 16)` puts each block along the last axis.",
        "A block wants amax / 6. The tensor scale supplies part of that, and E4M3 holds the rest.",
    ],
)


def nearest_level(x: Floats, levels: Floats) -> Any:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, x)


def _level_cases(rng: np.random.Generator) -> Cases:
    three, nf4 = np.array([-1.0, 0.0, 1.0]), np.array(NF4_LEVELS)
    cases = [(np.array(x), three) for x in ([0.2, 0.9], [-1.0, 0.0, 1.0], [-0.5, 0.5], [-3.0, 3.0])]
    cases += [(nf4, nf4), (rng.uniform(-1, 1, (3, 4)), nf4)]
    for count in (2, 5, 8):
        levels = np.sort(rng.choice(np.arange(-20.0, 20.0), count, replace=False))
        cases += [(rng.uniform(-25, 25, 10), levels), ((levels[1:] + levels[:-1]) / 2, levels)]
    return {"all": cases}


NEAREST_LEVEL = Exercise(
    name="nearest_level",
    reference=nearest_level,
    cases=_level_cases,
    mistakes=[
        Mistake(
            "the next level up",
            lambda x, levels: np.searchsorted(levels, x),
            "That finds where a value would be inserted. The choice changes between the levels.",
        ),
        Mistake(
            "ties go up",
            lambda x, levels: np.searchsorted((levels[1:] + levels[:-1]) / 2, x, "right"),
            "Only the exact midpoints differ. The task sends them the other way.",
        ),
        Mistake(
            "the level for its index",
            lambda x, levels: levels[nearest_level(x, levels)],
            "Those are the values that come back. What is stored is their place in the table.",
        ),
    ],
    hints=[
        "The answer changes at each midpoint between neighbouring levels.",
        "Count the midpoints below each value, or take `argmin` of the distances to all levels.",
    ],
)


def _overhead_cases(rng: np.random.Generator) -> Cases:
    usual = [(4, []), (4, [(32, 8)]), (4, [(64, 8), (256, 32)]), (4, [(16, 8), (1024, 32)])]
    for depth in (1, 2, 2, 3, 3, 4):
        layers = rng.integers([2, 4], [65, 33], (depth, 2)).tolist()
        usual.append((int(rng.integers(2, 9)), [(count, bits) for count, bits in layers]))
    return {"all": usual}


def nested_bits(element_bits: int, layers: list[tuple[int, int]]) -> float:
    counts = [count for count, _ in layers]
    return element_bits + sum(b / math.prod(counts[: i + 1]) for i, (_, b) in enumerate(layers))


NESTED_BITS = Exercise(
    name="nested_bits",
    reference=nested_bits,
    cases=_overhead_cases,
    compare=ALMOST_EXACT,
    mistakes=[
        Mistake(
            "every count taken as weights",
            lambda element_bits, layers: element_bits + sum(bits / count for count, bits in layers),
            "The second layer's count is of scales. How many weights do they stand over?",
        ),
        Mistake(
            "only the first layer",
            lambda element_bits, layers: nested_bits(element_bits, layers[:1]),
            "The scales of the scales are small, but they are not free.",
        ),
    ],
    hints=[
        "For each layer, ask how many weights share one of its scales.",
        "Keep a running product of the counts.",
    ],
)


def _squared_errors(block: Floats, exponents: Any) -> Any:
    scales = 2.0 ** np.array(exponents)[:, None]
    return np.square(round_to(block / scales, E2M1) * scales - block).sum(axis=1)


def _best_of(offsets: list[int], block: Floats) -> int:
    exponents = [_exponent(block, E2M1) + offset for offset in offsets]
    return exponents[int(_squared_errors(block, exponents).argmin())]


def _as_good_as_any(exponent: float, block: Floats) -> str | None:
    if not -127 <= exponent <= 127 or exponent != int(exponent):
        return "An exponent is a whole number from -127 to 127."
    yours, best = _squared_errors(block, [exponent, _best_of([0, 1, -1], block)])
    if yours <= best * (1 + 1e-6):
        return None
    return f"Its squared error is {yours:.4g}, and another exponent gets {best:.4g}."


def _best_cases(rng: np.random.Generator) -> Cases:
    crowd = np.append(4.0, np.full(19, 0.25))
    cases = [np.array([6.0, 0.5]), np.array([7.9, 1.0]), crowd, np.array([4.0, 1.0]), -crowd / 64]
    cases += [rng.normal(size=32) * 2.0 ** rng.integers(-40, 40) for _ in range(15)]
    cases += [np.append(rng.uniform(0.22, 0.28, 31), -4.05) * 2.0 ** rng.integers(-40, 40)]
    return {"all": [(block,) for block in cases]}


BEST_EXPONENT = Exercise(
    name="best_exponent",
    reference=lambda block: _best_of([0, 1, -1], block),
    cases=_best_cases,
    accept=_as_good_as_any,
    rules=WITH_ROUND_TO,
    mistakes=[
        Mistake(
            "the standard's exponent",
            partial(_best_of, [0]),
            "That rule never looks at the error. What does it do to an amax of 7.9?",
        ),
        Mistake(
            "never looking lower",
            partial(_best_of, [0, 1]),
            "Sometimes it pays to clip one large value, so that many small ones get a level.",
        ),
    ],
    hints=[
        "Try exponents near the standard's, and measure each one's squared error.",
        "One step up avoids clipping. One step down gives the small values a finer grid.",
    ],
)


def _draw_block(draw: Draw) -> dict[str, Any]:
    fmt = FloatFormat(draw.integer(2, 3), 2, draw.integer(0, 2), "none")
    unit = 2.0 ** draw.integer(1, 6)  # where the binade of the amax starts
    # The first is nearer to the next power of two than to the largest value.
    inside = [draw.integer(0, 2) + draw.choice([4.25, 4.75]) for _ in range(2)]
    block = [draw.choice([-7.75, 7.75, 7.875]), inside[0], -inside[1] / 2]
    return {"fmt": fmt, "block": [value / 4 * unit for value in block]}


def _my_block(fmt: FloatFormat, block: list[float], shift: int = 0) -> list[Any]:
    exponent = _exponent(np.array(block), fmt) + shift
    return [exponent, (round_to(np.array(block) / 2.0**exponent, fmt) * 2.0**exponent).tolist()]


def _stored_block(fmt: FloatFormat, block: list[float]) -> list[Any]:
    exponent, back = _my_block(fmt, block)
    return [exponent, [value / 2.0**exponent for value in back]]


MY_MX_BLOCK = Question(
    name="my_mx_block",
    draw=_draw_block,
    text=lambda fmt, block: (
        f"Your element has a sign, **{fmt.exponent_bits} exponent bits**, **2 fraction bits** and "
        f"a **bias of {fmt.bias}**, and every code is a number. Store the block **{block}** the MX "
        "way. What is the shared exponent, and what do the three values come back as?"
    ),
    reference=_my_block,
    mistakes=[
        Mistake(
            "the top exponent set aside",
            partial(_my_block, shift=1),
            "Your exponent is one too high. This element has no infinity to reserve a binade for.",
        ),
        Mistake(
            "the exponent's sign flipped",
            lambda fmt, block: [-_my_block(fmt, block)[0], _my_block(fmt, block)[1]],
            "The values are right. The block is divided by 2^exponent on the way in.",
        ),
        Mistake(
            "not scaled back",
            _stored_block,
            "Your exponent is right, and those are the stored elements. One step is left.",
        ),
        Mistake(
            "no saturation",
            lambda fmt, block: [
                _my_block(fmt, block)[0],
                [_my_block(fmt, block, 1)[1][0], *_my_block(fmt, block)[1][1:]],
            ],
            "The first value rounds up past the element's largest. What happens to it then?",
        ),
    ],
    hints=[
        "The element's top binade has an exponent field of all ones. Take the bias from that.",
        "Divide by 2^exponent, round to two fraction bits, clamp to the largest, multiply back.",
    ],
)

TASKS = [
    FOUR_BIT_GRIDS,
    SHARED_EXPONENT,
    MY_MX_BLOCK,
    MXFP4_ROUND_TRIP,
    NVFP4_SCALES,
    NEAREST_LEVEL,
    NESTED_BITS,
    BEST_EXPONENT,
]

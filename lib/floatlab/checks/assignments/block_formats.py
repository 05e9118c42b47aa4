"""The exercises of lesson 11, on block formats."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from floatlab.casting import Floats, Mode, all_values, round_to
from floatlab.checks.cases import around, binade, rounded_logarithm
from floatlab.checks.compare import Comparison, same_values
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Shrink, Trait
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
            "E2M1 is right. In E3M0 the power is the exponent field minus 3, so work that list "
            "out again.",
        ),
    ],
    hints=[
        "List the codes 000 to 111 and decode each. Both formats start at 0.",
        "With no fraction bits, each value is just 2 to the power of its exponent field minus "
        "the bias. Field 0 is the value 0.",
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
        "edges": [(np.zeros(2), E2M1), *edges, (np.zeros(1), E4M3), *close],
    }


SHARED_EXPONENT = Exercise(
    name="shared_exponent",
    reference=lambda block, fmt: _held(_exponent(block, fmt)),
    cases=_exponent_cases,
    shrink=Shrink({"block": "i"}, digits=["block"]),
    traits=[
        Trait(
            "the exponent is beyond E8M0's limits",
            lambda block, fmt: abs(_exponent(block, fmt)) > 127,
            "Clamp it last, at both ends: to -127 and to 127.",
        ),
    ],
    mistakes=[
        Mistake(
            "the element's exponent forgotten",
            lambda block, fmt: _held(_exponent(block, fmt) + fmt.max_exponent * block.any()),
            "That puts the amax between 1 and 2, and leaves the element's higher levels unused. "
            "Subtract the power of the binade that `fmt.max` is in.",
        ),
        Mistake(
            "int for floor",
            _by_logarithm(int),
            "`int` rounds toward zero, which is upward for the logarithm of a number below 1. "
            "`math.frexp(v)[1] - 1` is the exact power.",
        ),
        Mistake(
            "the logarithm rounded up",
            _by_logarithm(math.ceil),
            "You need the binade that the amax is in, which starts at or below it. Round the "
            "power down: `math.frexp(v)[1] - 1`.",
        ),
        Mistake(
            "one logarithm for two",
            lambda block, fmt: _held(_exponent(block * 2.0**fmt.max_exponent / fmt.max, fmt)),
            "MX compares binades, and not amax with `fmt.max`. Find each one's binade by itself.",
        ),
        Mistake(
            "beyond E8M0",
            _exponent,
            "E8M0 holds only the exponents from -127 to 127. Clamp your result with `max` and "
            "`min`.",
        ),
        rounded_logarithm(_by_logarithm(math.floor)),
        Mistake(
            "max for amax",
            lambda block, fmt: _held(_exponent(block.max(keepdims=True), fmt)),
            "The value furthest from zero may be a negative one. Take `np.abs(block)` before the "
            "`max`.",
        ),
    ],
    hints=[
        "Find the power of two at or below the amax, and the one at or below `fmt.max`. Subtract "
        "the second exponent from the first.",
        "`math.frexp(v)[1] - 1` gives either exponent exactly. Deal with zeros first, and clamp "
        "last.",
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
    one += [np.repeat([6.0, 0.1], [31, 1]), np.repeat([6.0, 0.1], 16)]
    one += [[0.1, -6.0]]
    one += [[2.0**-130], [3 * 2.0**-129, 2.0**-128]]  # E8M0 has no scale small enough for these
    one += [[x] for x in around(1024.0) + around(-(2.0**-20))]
    many = [np.repeat([6.0, 0.1], [32, 1]), np.repeat([0.1, 0.0, -50.0], 32)]
    many += [np.repeat([6.0, 0.1, 1.0], 16)]
    many += [rng.normal(size=n) * np.geomspace(1, 1e-3, n) for n in (40, 64, 100)]
    return {
        "one block": [(np.array(x),) for x in one],
        "many blocks": [(x,) for x in many],
    }


MXFP4_ROUND_TRIP = Exercise(
    name="mxfp4_round_trip",
    reference=lambda x: quantize(x, MXFP4).dequantize(),
    cases=_mxfp4_cases,
    compare=same_values,
    rules=WITH_ROUND_TO,
    shrink=Shrink({"x": "i"}, digits=["x"]),
    traits=[
        Trait(
            "the last block is short",
            lambda x: x.size % 32,
            "`range(0, len(x), 32)` reaches that block too, which `len(x) // 32` leaves out.",
        ),
    ],
    mistakes=[
        Mistake(
            "an amax scale",
            partial(_mx, fit=lambda block: abs(block).max() / 6),
            "That is a better fit, but E8M0 cannot store it. The scale is 2 to the power that "
            "your `shared_exponent` gives.",
        ),
        Mistake(
            "one scale for everything",
            lambda x: _mx(x, x.size),
            "You use one scale for the whole array. Find a new one for every 32 values.",
        ),
        Mistake(
            "ties away from zero",
            partial(_mx, mode="nearest_away"),
            "2.5 is halfway between 2 and 3, and goes to 2, whose last bit is 0. `fl.round_to` "
            "does that for you.",
        ),
        rounded_logarithm(partial(_mx, fit=lambda b: 2.0 ** _by_logarithm(math.floor)(b, E2M1))),
        Mistake(
            "beyond E8M0",
            partial(_mx, fit=lambda block: 2.0 ** _exponent(block, E2M1)),
            "E8M0 has no exponent below -127. Clamp it, as your `shared_exponent` does.",
        ),
        Mistake(
            "the element's exponent forgotten",
            partial(_mx, fit=lambda block: 2.0 ** binade(abs(block).max())),
            "That puts the amax between 1 and 2, but E2M1's top binade starts at 4. Use your "
            "`shared_exponent`.",
        ),
        Mistake(
            "blocks of 16",
            partial(_mx, length=16),
            "An MX block has 32 values.",
        ),
        Mistake(
            "not scaled back",
            lambda x: (
                _mx(x)
                / np.repeat(
                    [2.0 ** _held(_exponent(x[at : at + 32], E2M1)) for at in range(0, x.size, 32)],
                    32,
                )[: x.size]
            ),
            "Those are the stored elements. Multiply each block by its scale again.",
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
    near_a_tie = [[2688.0, 6 * 16.99, 6 * 17.01]]  # E4M3 has 16 and 18
    ordinary.append(near_a_tie)
    amax_in_each_place = (np.kron([1.0, 0.5], 0.25 - np.eye(16)),)
    quiet = [
        [[2688.0, 0.03]],
        [[0.0, 1.0]],
        [[2688.0, 9.0, 0.03]],
        near_a_tie,
        *(10 ** rng.uniform(-9, 0, s) for s in shapes),
    ]
    return {
        "ordinary": [*map(tensor, ordinary), amax_in_each_place],
        "quiet blocks": [*map(tensor, quiet), amax_in_each_place],
    }


def _block_scales_by(ideal: Callable[[Floats, float], Floats]) -> Callable[[Floats], Any]:
    """`ideal` takes the blocks' amaxes and the tensor scale."""

    def wrong(w: Floats) -> tuple[float, Floats]:
        tensor_scale, amaxes = _nvfp4(w)[0], abs(w).reshape(len(w), -1, 16).max(axis=2)
        return tensor_scale, round_to(np.maximum(ideal(amaxes, tensor_scale), 2.0**-6), E4M3)

    return wrong


NVFP4_SCALES = Exercise(
    name="nvfp4_scales",
    reference=lambda w: _nvfp4(w),
    cases=_nvfp4_cases,
    compare=ALMOST_EXACT,
    rules=WITH_ROUND_TO,
    results={
        "tensor scale": "It is the tensor's amax over `(6 * 448)`.",
        "array of block scales": "Each is its block's amax over 6 and over the "
        "tensor scale, raised to at least 2**-6 and "
        "rounded to E4M3.",
    },
    shrink=Shrink({"w": "ij"}, ["w"], lambda w: w.any() and w.shape[1] % 16 == 0),
    mistakes=[
        Mistake(
            "the 6 left out of the tensor scale",
            partial(_nvfp4, top=448),
            "The largest element is 6 and the largest block scale is 448. Divide the tensor's "
            "amax by both.",
        ),
        Mistake(
            "block scales not rounded",
            partial(_nvfp4, rounds=False),
            "A block scale is stored in E4M3. Round it with `fl.round_to`.",
        ),
        Mistake(
            "no floor under the block scale",
            partial(_nvfp4, lowest=0),
            "A quiet block's scale can round to zero, and then its weights are divided by it. "
            "Raise it to at least 2**-6, with `np.maximum`.",
        ),
        Mistake(
            "max for amax",
            lambda w: _nvfp4(np.maximum(w, 0)),
            "The value furthest from zero may be a negative one. Take `np.abs(w)` before each "
            "`max`.",
        ),
        Mistake(
            "the tensor scale left out of the block scales",
            _block_scales_by(lambda amaxes, tensor_scale: amaxes / 6),
            "A weight is multiplied by both scales. Divide amax / 6 by the tensor scale too.",
        ),
        Mistake(
            "the 6 left out of the block scales",
            _block_scales_by(lambda amaxes, tensor_scale: amaxes / tensor_scale),
            "A block's amax should land on the element 6. Divide by 6 as well as by the tensor "
            "scale.",
        ),
    ],
    hints=[
        "`w.reshape(rows, -1, 16)` puts each block along the last axis.",
        "A block needs a scale of amax / 6 in all. Divide that by the tensor scale, raise it to "
        "at least 2**-6, and round it to E4M3.",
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
    shrink=Shrink(
        {"x": "ij", "levels": "l"},
        ["x", "levels"],
        lambda x, levels: len(levels) > 1 and np.all(np.diff(levels) > 0),
    ),
    mistakes=[
        Mistake(
            "the next level up",
            lambda x, levels: np.searchsorted(levels, x),
            "That finds the next level up, not the nearest. Search among the midpoints between "
            "the levels instead.",
        ),
        Mistake(
            "ties go up",
            lambda x, levels: np.searchsorted((levels[1:] + levels[:-1]) / 2, x, "right"),
            "Only the exact midpoints differ. The task sends them to the lower index: use `<` "
            'for `<=`, or `side="left"`.',
        ),
        Mistake(
            "the level for its index",
            lambda x, levels: levels[nearest_level(x, levels)],
            "Those are the levels themselves. Return their indices.",
        ),
        Mistake(
            "distances with their signs",
            lambda x, levels: (x[..., None] - levels).argmin(axis=-1),
            "A difference can be negative, so the highest level always wins. Take `np.abs` of "
            "the differences.",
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
    traits=[
        Trait(
            "there are three layers or more",
            lambda element_bits, layers: len(layers) > 2,
            "Divide by the product of all the counts so far, and not just the last two.",
        ),
        Trait(
            "there is more than one layer",
            lambda element_bits, layers: len(layers) > 1,
            "Divide each layer's bits by the product of all the counts so far, its own included.",
        ),
    ],
    mistakes=[
        Mistake(
            "every count taken as weights",
            lambda element_bits, layers: element_bits + sum(bits / count for count, bits in layers),
            "The second layer's count is of scales, each of which serves many weights. Divide "
            "its bits by both counts multiplied together.",
        ),
        Mistake(
            "only the first layer",
            lambda element_bits, layers: nested_bits(element_bits, layers[:1]),
            "The scales of the scales are small, but they are not free. Add a share for every "
            "layer.",
        ),
        Mistake(
            "the elements' own bits left out",
            lambda element_bits, layers: nested_bits(0, layers),
            "That is only the cost of the scales. Add `element_bits`.",
        ),
    ],
    hints=[
        "Each layer adds its `bits`, divided by the number of weights that share one of its "
        "scales.",
        "That number is the product of the counts so far. Keep it in a variable as you loop.",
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
    # Each of these comes out differently for an answer that leaves one level out of its table.
    cases += [np.array([4.0, 1.5, 0.5] + [level] * 29) for level in (0, 0.5, 1, 1.5, 2, 3)]
    cases += [rng.normal(size=32) * 2.0 ** rng.integers(-40, 40) for _ in range(15)]
    cases += [np.append(rng.uniform(0.22, 0.28, 31), -4.05) * 2.0 ** rng.integers(-40, 40)]
    return {"all": [(block,) for block in cases]}


def _best_before_scaling_back(block: Floats) -> int:
    exponents = np.arange(-127, 128)
    return int(exponents[(_squared_errors(block, exponents) / 4.0**exponents).argmin()])


BEST_EXPONENT = Exercise(
    name="best_exponent",
    reference=lambda block: _best_of([0, 1, -1], block),
    cases=_best_cases,
    accept=_as_good_as_any,
    rules=WITH_ROUND_TO,
    shrink=Shrink({"block": "i"}, ["block"], np.any),
    traits=[
        Trait(
            "the numbers are very large or very small",
            lambda block: abs(_exponent(block, E2M1)) > 10,
            "Search around the block's own exponent, which may be anywhere from -127 to 127.",
        ),
    ],
    mistakes=[
        Mistake(
            "the standard's exponent",
            partial(_best_of, [0]),
            "That rule never looks at the error, and clips an amax of 7.9 to 6. Try the "
            "exponents on both sides of it, and keep the one with the least error.",
        ),
        Mistake(
            "never looking lower",
            partial(_best_of, [0, 1]),
            "Sometimes it pays to clip one large value, so that many small ones get a level. Try "
            "the exponent below the standard's too.",
        ),
        Mistake(
            "never looking higher",
            partial(_best_of, [0, -1]),
            "The standard's exponent can clip the amax, as with 7.9. Try the exponent above it "
            "too.",
        ),
        Mistake(
            "errors measured before scaling back",
            _best_before_scaling_back,
            "A large scale makes every scaled error tiny. Multiply the rounded values by the "
            "scale, and compare them with `block`.",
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
            "The values are right. The block is divided by 2^exponent on the way in. So a block "
            "that is larger than the element's range needs a positive exponent.",
        ),
        Mistake(
            "not scaled back",
            _stored_block,
            "Your exponent is right, and those are the stored elements. Multiply each by 2 to "
            "that exponent.",
        ),
        Mistake(
            "no saturation",
            lambda fmt, block: [
                _my_block(fmt, block)[0],
                [_my_block(fmt, block, 1)[1][0], *_my_block(fmt, block)[1][1:]],
            ],
            "The first value rounds up past the element's largest, so it saturates: use the "
            "largest in its place.",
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

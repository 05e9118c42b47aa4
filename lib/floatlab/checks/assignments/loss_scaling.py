"""The exercises of lesson 5, on loss scaling."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from floatlab.casting import Floats
from floatlab.checks.cases import around, binade, rounded_logarithm
from floatlab.checks.compare import Comparison, same_values
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Shrink, Trait
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import Rules
from floatlab.formats import BF16, E4M3, E5M2, FP16, FloatFormat
from floatlab.scaling.loss import FP16_OVERFLOW, DynamicScaler, unscale

ASSIGNMENT = "05_loss_scaling"

ANY_NUMPY = Rules(forbid=())


def _formats(rng: np.random.Generator) -> list[FloatFormat]:
    invented = [FloatFormat(int(rng.integers(3, 7)), int(rng.integers(2, 9))) for _ in range(4)]
    return [FP16, E5M2, E4M3, *invented]


def _unscale_cases(rng: np.random.Generator) -> Cases:
    simple: list[tuple[Any, float]]
    simple = [([2.0**-13], 2.0**14), ([1.5, -0.25, 0.0], 1.0), ([65504, 2.0**-24], 2.0**16)]
    simple += [([1.0, np.inf, np.nan], 1024.0), ([60000.0], 0.5), ([[1, 2], [3, -4]], 2.0**30)]
    drawn = [(rng.normal(0, 0.01, 5).tolist(), 2.0**power) for power in range(25)]
    return {"all": [(np.array(values, np.float16), scale) for values, scale in simple + drawn]}


UNSCALE = Exercise(
    name="unscale",
    reference=lambda scaled, scale: unscale(scaled, scale),
    cases=_unscale_cases,
    compare=same_values,
    rules=ANY_NUMPY,
    shrink=Shrink({"scaled": "ij"}),
    mistakes=[
        Mistake(
            "unscaling in FP16",
            lambda scaled, scale: scaled / scale,
            "A float16 array divided by a Python number is still float16, so the small gradients "
            "vanish after all. Convert with `astype(np.float32)` before you divide.",
        ),
        Mistake(
            "scaling again",
            lambda scaled, scale: scaled.astype(np.float32) * scale,
            "These gradients have already been multiplied by the scale once. Divide by it.",
        ),
        Mistake(
            "narrowed again",
            lambda scaled, scale: unscale(scaled, scale).astype(np.float16),
            "The division is right, but the result goes back into float16, which cannot hold it. "
            "Return the wide array.",
        ),
    ],
    hints=[
        "Print `(scaled / scale).dtype`. It is float16, which cannot hold 1e-8.",
        "`astype(np.float32)` widens an array exactly. Do that first, and divide afterwards.",
    ],
)


def _power_above(ratio: float) -> float:
    return 2 * _power_below(math.nextafter(ratio, 0))


def _power_below(ratio: float) -> float:
    return 2.0 ** binade(ratio)


def rescuing_scale(gradient: float, fmt: FloatFormat) -> float:
    return max(1.0, _power_above(fmt.smallest_normal / abs(gradient)))


def _rescuing_cases(rng: np.random.Generator) -> Cases:
    cases = [(1e-8, FP16), (2e-8, FP16), (-1e-8, FP16), (0.5, FP16), (1e-40, BF16)]
    for fmt in _formats(rng):
        factors = [1, 0.5, 0.501, 0.499, -(2.0**-9), 4, *2.0 ** rng.uniform(-30, 0, 4)]
        cases += [(float(fmt.smallest_normal * factor), fmt) for factor in factors]
        cases += [(x, fmt) for x in around(fmt.smallest_normal * 2.0**-20)]
    return {"all": cases}


RESCUING_SCALE = Exercise(
    name="rescuing_scale",
    reference=rescuing_scale,
    cases=_rescuing_cases,
    traits=[
        Trait(
            "the gradient is normal already",
            lambda g, fmt: abs(g) >= fmt.smallest_normal,
            "Then it needs no help, and the scale is 1.",
        ),
    ],
    mistakes=[
        Mistake(
            "stopping at the subnormals",
            lambda g, fmt: max(1, _power_above(fmt.smallest_subnormal / abs(g))),
            "That makes the gradient a subnormal, which flush-to-zero would still erase. Aim for "
            "`fmt.smallest_normal`.",
        ),
        Mistake(
            "rounding the power down",
            lambda g, fmt: max(1, _power_below(fmt.smallest_normal / abs(g))),
            "The gradient times your scale is still below the smallest normal value. Round the "
            "power up, not down.",
        ),
        Mistake(
            "a scale below 1",
            lambda g, fmt: _power_above(fmt.smallest_normal / abs(g)),
            "A gradient that is already normal needs no help. Never return less than 1.",
        ),
        Mistake(
            "landing on the limit not counted",
            lambda g, fmt: max(1, 2 * _power_below(fmt.smallest_normal / abs(g))),
            "A product of exactly `fmt.smallest_normal` is enough. Keep doubling only while it "
            "is strictly less.",
        ),
        rounded_logarithm(
            lambda g, fmt: max(1, 2.0 ** math.ceil(math.log2(fmt.smallest_normal / abs(g))))
        ),
    ],
    hints=[
        "The sign does not matter. You need `abs(gradient) * scale >= fmt.smallest_normal`.",
        "Start at a scale of 1, and keep doubling while the product is too small.",
    ],
)


def largest_safe_scale(gradients: Floats, fmt: FloatFormat) -> float:
    return _power_below(fmt.max / np.abs(gradients).max())


def _safe_cases(rng: np.random.Generator) -> Cases:
    lists = [[1.0], [0.001, 0.3], [0.01, -3.0, 0.0], [1e6, 2.0], [1e-12], [[0.1, 2], [-9, 1]]]
    cases = [(np.array(values), FP16) for values in lists]
    for fmt in _formats(rng):
        factors = (1, 2.0**-7, 1.0001 * 2.0**-7, 8)
        cases += [(np.array([fmt.max * factor, 1e-9]), fmt) for factor in factors]
        cases += [(np.array([x]), fmt) for k in (-20, 20) for x in around(fmt.max * 2.0**k)]
        cases += [(rng.normal(0, 10 ** rng.uniform(-6, 3), 6), fmt) for _ in range(3)]
    return {"all": cases}


LARGEST_SAFE_SCALE = Exercise(
    name="largest_safe_scale",
    reference=largest_safe_scale,
    cases=_safe_cases,
    traits=[
        Trait(
            "the scale has to be below 1",
            lambda g, fmt: np.abs(g).max() > fmt.max,
            "The power is then negative: let a loop halve as well as double, and remember that "
            "`int` moves a negative number up.",
        ),
    ],
    shrink=Shrink({"gradients": "ij"}, ["gradients"], lambda gradients, fmt: gradients.any()),
    mistakes=[
        Mistake(
            "max for absmax",
            lambda g, fmt: _power_below(fmt.max / g.max()),
            "A large negative gradient overflows just as a large positive one does. Take "
            "`np.abs` before the `max`.",
        ),
        Mistake(
            "rounding the power up",
            lambda g, fmt: _power_above(fmt.max / np.abs(g).max()),
            "The largest gradient times your scale is above `fmt.max`. Round the power down, not "
            "up.",
        ),
        Mistake(
            "never scaling down",
            lambda g, fmt: max(1, largest_safe_scale(g, fmt)),
            "If a gradient overflows as it is, the scale has to be below 1. Let it halve as well "
            "as double.",
        ),
        rounded_logarithm(lambda g, fmt: 2.0 ** math.floor(math.log2(fmt.max / np.abs(g).max()))),
        Mistake(
            "not a power of two",
            lambda g, fmt: fmt.max / np.abs(g).max(),
            "That is the limit itself. Go down to the power of two at or below it, with "
            "`math.frexp`.",
        ),
        Mistake(
            "landing on the limit not counted",
            lambda g, fmt: _power_above(fmt.max / np.abs(g).max()) / 2,
            "A product of exactly `fmt.max` is safe. Compare with `<=`.",
        ),
    ],
    hints=[
        "Only the gradient of largest size matters, as it overflows first: "
        "`np.abs(gradients).max()`.",
        "The scale can be at most `fmt.max` divided by that size. The power of two at or below a "
        "number v is `2.0 ** (math.frexp(v)[1] - 1)`.",
    ],
)

State = tuple[float, int]


def scaler_step(scale: float, good_steps: int, overflowed: bool, growth_interval: int) -> State:
    after = DynamicScaler(scale, growth_interval, good_steps=good_steps).after(overflowed)
    return after.scale, after.good_steps


def _keeps_counting(scale: float, good: int, overflowed: bool, interval: int) -> State:
    return (scale / 2, good) if overflowed else scaler_step(scale, good, False, interval)


def _grows_late(scale: float, good: int, overflowed: bool, interval: int) -> State:
    return scaler_step(scale, good, overflowed, interval + 1)


def _step_cases(rng: np.random.Generator) -> Cases:
    states = [(1024.0, 0, 3), (1024.0, 1, 3), (1024.0, 2, 3), (1.0, 0, 1), (65536.0, 1999, 2000)]
    states += [(0.25, 0, 3), (0.25, 2, 3)]
    for interval in rng.integers(1, 6, 20).tolist():
        states.append((2.0 ** int(rng.integers(-3, 25)), int(rng.integers(interval)), interval))
    return {
        part: [(scale, good, part == "overflow", interval) for scale, good, interval in states]
        for part in ("overflow", "growth")
    }


NOT_RESET = "The counter counts good steps in a row, so an overflow sets it back to 0."
LATE = (
    "The step that has just succeeded counts too. Add 1 to the streak before you compare "
    "it with `growth_interval`."
)

SCALER_STEP = Exercise(
    name="scaler_step",
    reference=scaler_step,
    cases=_step_cases,
    results={
        "scale": "An overflow halves it, and a completed streak doubles it.",
        "streak": "It goes back to 0 when the scale changes, and otherwise grows by 1.",
    },
    traits=[
        Trait(
            "this step completes a streak",
            lambda scale, good, overflowed, n: not overflowed and good + 1 == n,
            "Then the scale doubles, and the streak goes back to 0.",
        ),
        Trait(
            "a good step does not complete a streak",
            lambda scale, good, overflowed, n: not overflowed and good + 1 < n,
            "Then the scale stays, and the streak grows by 1.",
        ),
    ],
    mistakes=[
        Mistake("the counter not reset", _keeps_counting, NOT_RESET),
        Mistake("growing one step late", _grows_late, LATE),
        Mistake(
            "the counter not reset after growth",
            lambda s, good, bad, n: (scaler_step(s, good, bad, n)[0], 0 if bad else good + 1),
            "When the scale doubles, a new streak begins. Set the counter back to 0.",
        ),
        Mistake(
            "a floor at 1",
            lambda *state: (max(1.0, scaler_step(*state)[0]), scaler_step(*state)[1]),
            "PyTorch's scaler has no floor: half of 1 is 0.5. Halve with `/`, and set no lower "
            "limit.",
        ),
    ],
    hints=[
        "There are three outcomes: an overflow, a good step that completes a streak, and any "
        "other good step.",
        "The first halves the scale and the second doubles it, and both set the counter to 0. "
        "The third adds 1 to the counter.",
    ],
)


def replay(
    peaks: list[float],
    scale: float,
    growth_interval: int,
    step: Callable[..., State] = scaler_step,
    overflows: Callable[[float], bool] = lambda size: size >= FP16_OVERFLOW,
) -> tuple[list[int], float]:
    skipped, good_steps = [], 0
    for index, peak in enumerate(peaks):
        overflowed = overflows(peak * scale)
        skipped += [index] * overflowed
        scale, good_steps = step(scale, good_steps, overflowed, growth_interval)
    return skipped, scale


def _replay_cases(rng: np.random.Generator) -> Cases:
    cases = [([0.1], 1024.0, 5), ([3.0] * 3, 65536.0, 5), ([0.1] * 4, 1024.0, 2), ([], 8.0, 2)]
    cases += [([0.1, 100.0, 0.1, 0.1], 1024.0, 3), ([0.1, math.inf], 4.0, 2)]
    cases += [([size / 1024], 1024.0, 5) for size in (65504, 65519, 65520)]
    drawn = [(rng.lognormal(0, 1, 16).round(2).tolist(), 2.0**15, n) for n in (1, 2, 3, 4) * 2]
    return {"all": cases + drawn}


def _counted_from_one(*given: Any) -> tuple[list[int], float]:
    skipped, scale = replay(*given)
    return [step + 1 for step in skipped], scale


REPLAY = Exercise(
    name="replay",
    reference=replay,
    cases=_replay_cases,
    rules=Rules(allow=["round_to"], forbid=()),
    results={
        "list of skipped steps": "It holds the index of each step that overflows, counting from 0.",
        "last scale": "It is the scale after the last step has halved or doubled it.",
    },
    length_varies=True,
    shrink=Shrink({"peaks": "i"}),
    traits=[
        Trait(
            "some step overflows",
            lambda *given: replay(*given)[0],
            "Such a step adds its index to the list, halves the scale and ends the streak. Then "
            "the run moves on.",
        ),
    ],
    mistakes=[
        Mistake("the counter not reset", partial(replay, step=_keeps_counting), NOT_RESET),
        Mistake("growing one step late", partial(replay, step=_grows_late), LATE),
        Mistake(
            "overflow at anything above the maximum",
            partial(replay, overflows=lambda size: size > FP16.max),
            "A little above 65504 still rounds down to 65504. Round with `fl.round_to`, and test "
            "the result with `math.isinf`.",
        ),
        Mistake(
            "steps counted from 1",
            _counted_from_one,
            "Every index is one too high. The first step is step 0.",
        ),
        Mistake(
            "the product not rounded",
            partial(replay, overflows=math.isinf),
            "No finite peak ever overflows for you. Round `peak * scale` to FP16 before you test "
            "it for infinity.",
        ),
    ],
    hints=[
        "Loop with `enumerate(peaks)`, and let your `scaler_step` keep the scale and the counter.",
        "A step overflows when `math.isinf(fl.round_to(peak * scale, fl.FP16))`.",
    ],
)


def _clip(gradient: Floats, max_norm: float) -> Floats:
    norm = float(np.linalg.norm(gradient))
    return gradient * (max_norm / norm) if norm > max_norm else gradient


def safe_update(
    scaled: Floats,
    scale: float,
    max_norm: float,
    learning_rate: float,
    clip: Callable[[Floats, float], Floats] = _clip,
    is_bad: Callable[[Floats], Any] = lambda scaled: ~np.isfinite(scaled),
) -> Floats:
    if is_bad(scaled).any():
        return np.zeros(scaled.shape)
    return -learning_rate * clip(scaled.astype(np.float64) / scale, max_norm)


def _update_cases(rng: np.random.Generator) -> Cases:
    finite: list[tuple[list[float], float, float]]
    finite = [([3072, 4096], 1024.0, 1.0), ([3072, 4096], 1024.0, 10.0), ([0, 0], 8.0, 1.0)]
    finite += [([0.001, -0.002], 65536.0, 1.0), ([60000, -60000], 1.0, 2.0)]
    finite += [(rng.normal(0, 900, 5).tolist(), 2.0**power, 1.5) for power in range(5, 17)]
    bad = [([1024, value, -8], 1024.0, 1.0) for value in (np.inf, -np.inf, np.nan)]
    return {
        part: [
            (np.array(g, np.float16), *rest, (0.5, 0.01)[i % 2])
            for i, (g, *rest) in enumerate(cases)
        ]
        for part, cases in {"clipping": finite, "overflow": bad + finite[:1]}.items()
    }


SAFE_UPDATE = Exercise(
    name="safe_update",
    reference=safe_update,
    cases=_update_cases,
    # A dozen FP32 roundings at most, of 2^-24 each.
    compare=Comparison(relative=2.0**-20),
    rules=ANY_NUMPY,
    shrink=Shrink({"scaled": "i"}),
    traits=[
        Trait(
            "the gradient has to be clipped",
            lambda g, scale, max_norm, rate: np.linalg.norm(unscale(g, scale)) > max_norm,
            "Widen it and unscale it first. Then multiply all of it by `max_norm / "
            "np.linalg.norm(gradient)`.",
        ),
    ],
    mistakes=[
        Mistake(
            "clipping before unscaling",
            lambda g, scale, max_norm, rate: safe_update(g, scale, max_norm / scale, rate),
            "`max_norm` is a limit on the true gradient. Divide by the scale before you take the "
            "norm.",
        ),
        Mistake(
            "clipping each element",
            partial(safe_update, clip=lambda g, limit: g.clip(-limit, limit)),
            "That changes the gradient's direction. Multiply all of it by one factor, `max_norm "
            "/ norm`.",
        ),
        Mistake(
            "stepping on overflow",
            partial(safe_update, is_bad=np.zeros_like),
            "Clipping cannot mend an infinity, and one NaN would ruin the weights for good. "
            "Return zeros unless `np.isfinite(scaled).all()`.",
        ),
        Mistake(
            "zeros made by multiplying",
            lambda g, *rest: safe_update(g, *rest) + 0 * g,
            "0 times infinity is NaN. Make the zeros with `np.zeros(len(scaled))`.",
        ),
        Mistake(
            "NaN let through",
            partial(safe_update, is_bad=np.isinf),
            "A NaN is not infinite, so `isinf` misses it. `np.isfinite` catches both.",
        ),
        Mistake(
            "always scaled to the limit",
            partial(safe_update, clip=lambda g, limit: g * limit / np.linalg.norm(g)),
            "A gradient whose norm is already within `max_norm` stays as it is. Shrink it only "
            "if the norm is above.",
        ),
        Mistake(
            "never clipped",
            partial(safe_update, clip=lambda g, limit: g),
            "The gradient is never shrunk. If its norm is above `max_norm`, multiply it by "
            "`max_norm / norm`, and keep the result.",
        ),
    ],
    hints=[
        "There are four steps: check, unscale, clip, and multiply by `-learning_rate`.",
        "`np.isfinite(scaled).all()` is the check, and `np.linalg.norm` gives the norm. Take it "
        "after widening: squares overflow FP16.",
    ],
)


def _draw_window(draw: Draw) -> dict[str, Any]:
    return {
        "fmt": FloatFormat(draw.integer(5, 6), draw.integer(3, 9), bias=draw.integer(9, 19)),
        "smallest": float(f"{draw.integer(11, 99)}e-{draw.integer(10, 11)}"),
        "largest": float(f"{draw.integer(11, 99)}e-{draw.integer(4, 5)}"),
    }


def _window(fmt: FloatFormat, smallest: float, largest: float) -> tuple[float, float]:
    low, high = rescuing_scale(smallest, fmt), largest_safe_scale(np.array(largest), fmt)
    return math.log2(low), math.log2(high)


MY_SCALE_WINDOW = Question(
    name="my_scale_window",
    reference=_window,
    draw=_draw_window,
    compare=same_values,
    text=lambda fmt, smallest, largest: (
        f"Your format is IEEE style, with {fmt.exponent_bits} exponent bits, "
        f"{fmt.fraction_bits} fraction bits and a bias of {fmt.bias}. Your gradients run from "
        f"{smallest:g} to {largest:g} in size. For which whole numbers k does a scale of 2^k put "
        "them all between the smallest normal number and the largest value? Give the lowest and "
        "the highest k."
    ),
    mistakes=[
        Mistake(
            "scales for exponents",
            lambda *given: [2**k for k in _window(*given)],
            "Those are the right scales. The question asks for k, where the scale is 2^k.",
        ),
        Mistake(
            "stopping at the subnormals",
            lambda fmt, smallest, largest: _window(fmt, smallest / fmt.eps, largest),
            "Your lowest scale leaves the smallest gradient subnormal. It has to reach the "
            "smallest normal value, `2**(1 - bias)`.",
        ),
        Mistake(
            "the lowest k rounded down",
            lambda *given: np.add(_window(*given), [-1, 0]),
            "Multiply the smallest gradient by your lowest scale. Is it normal yet? Remember "
            "that the smallest normal value has an exponent field of 1.",
        ),
        Mistake(
            "the highest k rounded up",
            lambda *given: np.add(_window(*given), [0, 1]),
            "Multiply the largest gradient by your highest scale. Does it fit? Remember that "
            "the top exponent field is set aside.",
        ),
    ],
    hints=[
        "The smallest gradient sets the lowest scale, and the largest sets the highest.",
        "Two of your functions give those scales. `my_gradients.fmt`, `my_gradients.smallest` "
        "and `my_gradients.largest` hold your numbers.",
    ],
)


def _draw_run(draw: Draw) -> dict[str, Any]:
    return {
        "steps": draw.integer(2000, 9000) * 10**6,
        "peak": draw.integer(90, 900) + 0.5,
        "growth_interval": draw.integer(5, 40) * 50,
    }


def _skips(steps: int, peak: float, growth_interval: int) -> int:
    search = len(replay([peak] * 20, 65536.0, 1000)[0])
    return search + (steps - search) // (growth_interval + 1)


MY_SKIPPED_STEPS = Question(
    name="my_skipped_steps",
    reference=_skips,
    draw=_draw_run,
    text=lambda steps, peak, growth_interval: (
        f"An FP16 run has {steps:,} steps, skipped ones included. The largest true gradient is "
        f"{peak} at every step. The scale starts at 65536, and the growth interval is "
        f"{growth_interval}. Exactly how many steps are skipped?"
    ),
    mistakes=[
        Mistake(
            "the first search forgotten",
            lambda steps, peak, interval: steps // (interval + 1),
            "That counts only the skips that come once a cycle. Add those at the start, while "
            "the scale halves until it first fits.",
        ),
        Mistake(
            "a cycle one step short",
            lambda steps, peak, interval: _skips(steps, peak, interval - 1),
            "The skipped step is a step too. One cycle is a full streak of good steps, plus one.",
        ),
    ],
    hints=[
        "Run your `replay` on 40 equal peaks with a growth interval of 5, and look for a pattern.",
        "First the scale halves until it fits. After that, every cycle is a streak of good "
        "steps and then one skip.",
    ],
)

TASKS = [
    UNSCALE,
    RESCUING_SCALE,
    LARGEST_SAFE_SCALE,
    MY_SCALE_WINDOW,
    SCALER_STEP,
    REPLAY,
    SAFE_UPDATE,
    MY_SKIPPED_STEPS,
]

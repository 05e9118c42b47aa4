"""The exercises of lesson 6, on BF16."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from floatlab.arithmetic import Arithmetic
from floatlab.casting import decode, encode, round_to, spacing
from floatlab.checks.compare import same_values
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Shrink, Trait
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import ROUNDING, Rules
from floatlab.formats import BF16, FP16, FP32, FloatFormat

ASSIGNMENT = "06_bf16"

WITH_ROUND_TO = Rules(allow=["round_to"], forbid=())


def _widen_cases(rng: np.random.Generator) -> Cases:
    chosen = [[0x3F80], [0x4049, 0xC000], [0, 0x8000, 1, 0x7F7F], [0x7F80, 0xFF80, 0x7FC0]]
    drawn = [rng.integers(0, 2**16, shape) for shape in (8, 8, (2, 3))]
    return {"all": [(np.array(codes, np.uint16),) for codes in chosen + drawn]}


WIDEN_BF16 = Exercise(
    name="widen_bf16",
    reference=lambda codes: decode(codes, BF16, np.float32),
    cases=_widen_cases,
    rules=Rules(forbid=()),
    shrink=Shrink({"codes": "ij"}),
    mistakes=[
        Mistake(
            "shifting inside 16 bits",
            lambda codes: np.zeros(codes.shape),
            "Shift a `uint16` left by 16 and every bit falls off the end. Convert with "
            "`astype(np.uint32)` before you shift.",
        ),
        Mistake(
            "astype for view",
            lambda codes: (codes.astype(np.uint32) << 16).astype(np.float32),
            "`astype` keeps the number and changes the bits. You need to keep the bits. For the "
            "last step, use `view(np.float32)`.",
        ),
        Mistake(
            "the code in the low half",
            lambda codes: codes.astype(np.uint32).view(np.float32),
            "Your codes ended up in the low half of FP32's bits. Shift them left by 16, to where "
            "the sign and exponent are.",
        ),
        Mistake(
            "read as FP16",
            lambda codes: codes.view(np.float16),
            "NumPy's float16 is FP16, whose fields have other widths. Put each code in the top "
            "half of a `uint32`, and view that as `np.float32`.",
        ),
    ],
    hints=[
        "The FP32 bits that you want are the code followed by 16 zeros.",
        "Go to `np.uint32` with `astype`, shift, and then go to `np.float32` with `view`.",
    ],
)


def _truncate_cases(rng: np.random.Generator) -> Cases:
    chosen = [[1.0], [0.1, -0.1], [259.0, 1 / 3], [0.0, -0.0, 1e-40, FP32.max, -np.inf]]
    drawn = [rng.normal(size=n) * 10.0 ** rng.integers(-30, 30, n) for n in (8, 8, (2, 3))]
    return {"all": [(np.array(x, np.float32),) for x in chosen + drawn]}


TRUNCATE_TO_BF16 = Exercise(
    name="truncate_to_bf16",
    reference=lambda x: encode(x, BF16, "toward_zero"),
    cases=_truncate_cases,
    rules=Rules(forbid=()),
    codes=["return"],
    shrink=Shrink({"x": "ij"}, digits=["x"]),
    mistakes=[
        Mistake(
            "the low half kept",
            lambda x: x.view(np.uint32) & 0xFFFF,
            "You kept the low 16 bits, but the sign and exponent are in the top 16. Shift right "
            "by 16 first.",
        ),
        Mistake(
            "masked but not moved",
            lambda x: x.view(np.uint32) & 0xFFFF0000,
            "Those are the right 16 bits, but they are still in the top half of 32. Shift them "
            "right by 16.",
        ),
        Mistake(
            "astype for view",
            lambda x: x.astype(np.uint32) >> 16,
            "`astype` turns 1.0 into the whole number 1. You need the bits that 1.0 is stored "
            "as. Use `x.view(np.uint32)`.",
        ),
        Mistake(
            "a signed shift",
            lambda x: x.view(np.int32) >> 16,
            "A signed integer reads a top bit of 1 as negative, and a code never is. View the "
            "array as `np.uint32`.",
        ),
        Mistake(
            "converted to FP16",
            lambda x: x.astype(np.float16).view(np.uint16),
            "NumPy's float16 is FP16, whose fields have other widths. Take the top 16 bits of "
            "`x.view(np.uint32)`.",
        ),
        Mistake(
            "values for codes",
            lambda x: round_to(x, BF16, "toward_zero"),
            "Those are the truncated values. The task asks for their codes: shift the bits right "
            "by 16, and keep them as integers.",
        ),
    ],
    hints=[
        "A BF16 code is the top 16 of a float32's 32 bits. So get those bits as an integer, "
        "and drop the low half.",
        "`view` the array as `np.uint32`, then shift right.",
    ],
)


def round_to_bf16(
    bits: int, nudge: Callable[[int], int] | None = None, nan_from: int = 0x7F800001
) -> int:
    if bits & 0x7FFFFFFF >= nan_from:
        return 0x7FC0
    return (bits + (nudge(bits) if nudge else 0x7FFF + (bits >> 16 & 1))) >> 16


def _round_cases(rng: np.random.Generator) -> Cases:
    drawn = rng.integers(0, 0x7F80, 12) + 0x8000 * rng.integers(0, 2, 12)
    tops = [0x3F80, 0x3F81, 0x3FFF, 0xBF80, 0xBF81, 0, 1, 0x8000, 0x7F7F, 0xFF7F, *drawn.tolist()]
    lows = [0, 0xC000, 1, 0x7FFF, 0x8001, 0xFFFF, int(rng.integers(0x8000))]
    specials = [0x7F800001, 0x7F800000, 0xFF800000, 0x7FC00000, 0xFF800001, 0x7FFFFFFF, 0xFFFFFFFF]
    specials.append(0xFFC00000)
    return {
        "ordinary": [(top << 16 | low,) for low in lows for top in tops],
        "ties": [(top << 16 | 0x8000,) for top in tops],
        "specials": [(bits,) for bits in (*specials, 0x7F7FFFFF, 0xFF7FFFFF, 0xBF800000)],
    }


ROUND_TO_BF16 = Exercise(
    name="round_to_bf16",
    reference=round_to_bf16,
    cases=_round_cases,
    rules=Rules(forbid=[ROUNDING]),
    codes=["bits", "return"],
    note=lambda code, bits: f"which is {decode(code, BF16)}",
    traits=[
        Trait(
            "the number is a NaN",
            lambda bits: bits & 0x7FFFFFFF > 0x7F800000,
            "Test for it before you round. A NaN of either sign has `bits & 0x7FFFFFFF` above "
            "0x7F800000, and gives 0x7FC0.",
        ),
        Trait(
            "the low half is exactly 0x8000",
            lambda bits: bits & 0xFFFF == 0x8000,
            "That is a tie. Add 1 to the top half only if it is odd.",
        ),
        Trait(
            "the low half is above 0x8000",
            lambda bits: bits & 0xFFFF > 0x8000,
            "Then the next code is nearer. Add 1 to the top half.",
        ),
        Trait(
            "the number is negative",
            lambda bits: bits >> 31,
            "The sign is the top bit of both codes. Keep it, and round the rest as for a "
            "positive number.",
        ),
    ],
    mistakes=[
        Mistake(
            "truncation",
            partial(round_to_bf16, nudge=lambda bits: 0),
            "You keep the top half whatever the low half holds. Add 1 to it when the low half is "
            "above 0x8000, which is halfway.",
        ),
        Mistake(
            "half up",
            partial(round_to_bf16, nudge=lambda bits: 0x8000),
            "A low half of exactly 0x8000 is a tie. Then add 1 only if the top half is odd.",
        ),
        Mistake(
            "ties toward zero",
            partial(round_to_bf16, nudge=lambda bits: 0x7FFF),
            "On a tie you always keep the top half. If it is odd, add 1 to reach the even code.",
        ),
        Mistake(
            "NaN turned to infinity",
            partial(round_to_bf16, nan_from=2**31),
            "A NaN's only 1s in the fraction may be in the half that you drop. Look for NaN "
            "before you round. It is an exponent of all ones, with any of the 23 fraction bits "
            "set.",
        ),
        Mistake(
            "infinity turned to NaN",
            partial(round_to_bf16, nan_from=0x7F800000),
            "An all-ones exponent is NaN only if the fraction is not zero.",
        ),
    ],
    hints=[
        "The top half is `bits >> 16`, and the low half is `bits & 0xFFFF`. The answer is the "
        "top half, or one more.",
        "Add 1 if the low half is above 0x8000, or equal to it while the top half is odd. A "
        "carry out of the fraction needs no special care.",
        "`bits & 0x7FFFFFFF` clears the sign. After that, every NaN is a larger integer than "
        "infinity, 0x7F800000.",
    ],
)


def smallest_update(weight: float, fmt: FloatFormat) -> float:
    tries = spacing(weight, fmt) * np.array([0.25, 0.5, 1])
    return float(tries[round_to(weight + tries, fmt) != weight][0])


def _update_cases(rng: np.random.Generator) -> Cases:
    cases = [(1.0, BF16), (256.0, BF16), (258.0, BF16), (1.0, FP16), (255.0, BF16)]
    for fmt in (BF16, FP16, FP32, *(FloatFormat(6, int(m)) for m in rng.integers(2, 12, 3))):
        weights = round_to([0.125, 2 - fmt.eps, *rng.lognormal(0, 2, 5).clip(0.001, 999)], fmt)
        cases += [(weight, fmt) for weight in weights.tolist()]
    return {"positive": cases, "negative": [(-weight, fmt) for weight, fmt in cases]}


SMALLEST_UPDATE = Exercise(
    name="smallest_update",
    reference=smallest_update,
    cases=_update_cases,
    traits=[
        Trait(
            "the weight is an odd number of steps",
            lambda weight, fmt: weight / spacing(weight, fmt) % 2 == 1,
            "Then half a step moves it. What counts is whether `weight / step` is odd, not the "
            "weight itself.",
        ),
    ],
    mistakes=[
        Mistake(
            "a tie never lands",
            spacing,
            "Half a step makes a tie, and ties go to even. So if `weight / step` is odd, half a "
            "step is enough to move it.",
        ),
        Mistake(
            "a tie always lands",
            lambda weight, fmt: spacing(weight, fmt) / 2,
            "Half a step makes a tie, and ties go to even. So if `weight / step` is even, it "
            "stays, and needs a whole step.",
        ),
        Mistake(
            "the step on the wrong side",
            lambda weight, fmt: smallest_update(abs(weight), fmt),
            "Adding to a negative weight moves it toward zero. From a power of two, the step on "
            "that side is half as long.",
        ),
        Mistake(
            "odd and even swapped",
            lambda weight, fmt: 1.5 * spacing(weight, fmt) - smallest_update(abs(weight), fmt),
            "It is the other way round. An odd weight loses a tie, so half a step moves it. An "
            "even one needs a whole step.",
        ),
    ],
    hints=[
        "Find the step to the next value up. `math.frexp` gives you the weight's binade.",
        "If `weight / step` is odd, half a step is a tie that moves it. If it is even, it takes "
        "a whole step.",
        "A negative power of two moves toward zero, where the step is half as long.",
    ],
)


def working_copies(weight: float, updates: list[float], master: FloatFormat = FP32) -> list[float]:
    totals = Arithmetic(FP32).running_sum([weight, *updates], accumulator=master)
    return [round_to(total, BF16) for total in totals[1:].tolist()]


def _copies_cases(rng: np.random.Generator) -> Cases:
    cases = [(256.0, [0.75] * 3), (1.0, [-(2.0**-10)] * 4), (1.0, []), (256.0, [1.0, 2.0**-20])]
    cases.append((256.0, [1 + 2.0**-10]))
    for weight in round_to(rng.normal(size=6), FP32).tolist():
        updates = rng.normal(0.001, 0.002, 8) * weight
        cases.append((weight, updates.astype(np.float32).tolist()))
    return {"all": cases}


WORKING_COPIES = Exercise(
    name="working_copies",
    reference=working_copies,
    cases=_copies_cases,
    compare=same_values,
    rules=WITH_ROUND_TO,
    shrink=Shrink({"updates": "i"}),
    mistakes=[
        Mistake(
            "no master copy",
            partial(working_copies, master=BF16),
            "You add each update to the BF16 copy, which forgets it. Add it to the FP32 master, "
            "and make each copy from that.",
        ),
        Mistake(
            "a float64 master",
            lambda weight, updates: round_to(np.cumsum([weight, *updates])[1:], BF16).tolist(),
            "A Python float is float64. Round the master with `fl.round_to(..., fl.FP32)` after "
            "every addition.",
        ),
        Mistake(
            "updates rounded to BF16",
            lambda weight, updates: working_copies(weight, [round_to(u, BF16) for u in updates]),
            "The updates stay in FP32. Add them to the master as they are, and round only the "
            "copy to BF16.",
        ),
        Mistake(
            "the copy made before the update",
            lambda weight, updates: [round_to(weight, BF16), *working_copies(weight, updates)][:-1],
            "Each copy is one update behind. Add the update to the master first, and then make "
            "the copy.",
        ),
        Mistake(
            "the master for its copy",
            lambda weight, updates: Arithmetic(FP32).running_sum([weight, *updates])[1:],
            "Those are the values of the master. Round each to `fl.BF16` for the list.",
        ),
        Mistake(
            "the master never updated",
            lambda weight, updates: [round_to(weight + update, BF16) for update in updates],
            "Each update is added to the starting weight. Keep the sum as the new master, so "
            "that the updates build up.",
        ),
    ],
    hints=[
        "Keep one variable for the master. The BF16 copy is made from it and never feeds back.",
        "Each update calls `fl.round_to` twice, once with `fl.FP32` and once with `fl.BF16`.",
    ],
)


def _refutes(answer: list[float]) -> str | None:
    huge, tiny = np.abs(round_to(answer, FP32))
    if not (0 < huge < math.inf and 0 < tiny < math.inf):
        return "Both numbers have to be finite and nonzero in FP32."
    if round_to(huge, BF16) != math.inf:
        return f"BF16 stores the first as {round_to(huge, BF16):.6g}, which is finite."
    return f"BF16 stores the second as {kept:.6g}." if (kept := round_to(tiny, BF16)) else None


OUTSIDE_BF16 = Question(
    name="outside_bf16",
    reference=lambda: (FP32.max, FP32.smallest_subnormal),
    accept=_refutes,
    mistakes=[
        Mistake(
            "BF16's own limits",
            lambda: (BF16.max, BF16.smallest_subnormal),
            "BF16 holds both of those. Print FP32's `max` and `smallest_subnormal`, which lie "
            "further out.",
        ),
        Mistake(
            "the smallest normal for the smallest value",
            lambda: (FP32.max, FP32.smallest_normal),
            "The two formats share their smallest normal number. Look among FP32's subnormals, "
            "which go further down.",
        ),
    ],
    hints=[
        "The exponent fields are the same. But the limits depend on the fraction bits too.",
        "Compare `max` and `smallest_subnormal` for `fl.FP32` and `fl.BF16`.",
    ],
)


def _draw_position(draw: Draw) -> dict[str, Any]:
    return {"fmt": FloatFormat(8, draw.integer(5, 9)), "position": draw.integer(9000, 250_000)}


def _look_alikes(fmt: FloatFormat, position: int, mode: Any = "nearest_even") -> tuple[int, int]:
    near = position + np.arange(-8192, 8193)
    alike = near[encode(near, fmt, mode) == encode(position, fmt, mode)]
    return int(alike[0]), int(alike[-1])


def _ties_swapped(fmt: FloatFormat, position: int) -> tuple[int, int]:
    first, last = _look_alikes(fmt, position)
    outward = 1 if encode(position, fmt) % 2 else -1
    return first - outward, last + outward


MY_LOOK_ALIKES = Question(
    name="my_look_alikes",
    reference=_look_alikes,
    draw=_draw_position,
    text=lambda fmt, position: (
        f"A model keeps token positions in a format with 8 exponent bits and {fmt.fraction_bits} "
        f"fraction bits. Which are the first and the last whole numbers that it stores as the "
        f"same value as position {position}?"
    ),
    mistakes=[
        Mistake(
            "truncation",
            partial(_look_alikes, mode="toward_zero"),
            "Positions round to the nearest value, so they come to it from both sides.",
        ),
        Mistake(
            "half up",
            partial(_look_alikes, mode="nearest_away"),
            "Each end of the range is a tie. An even value wins both, and an odd one neither.",
        ),
        Mistake(
            "ties to odd",
            _ties_swapped,
            "Only the two ties are wrong. Divide the stored value by the step: if that is even "
            "it wins both ties, and if odd it loses both.",
        ),
        Mistake(
            "a range centred on the position",
            lambda fmt, position: position + spacing(position, fmt) * np.array([-0.5, 0.5]),
            "The range lies around the value that is stored. Round the position first.",
        ),
    ],
    hints=[
        "Find the step in the position's binade, and then the value that the position rounds to.",
        "The range reaches half a step each way, but the step below a power of two is half as "
        "long. Both ends are ties: they belong to the value only if it is an even number of "
        "steps.",
    ],
)


def three_pieces(x: float) -> tuple[float, float, float]:
    first = round_to(x, BF16)
    second = round_to(x - first, BF16)
    return first, second, x - first - second


def _adds_up(pieces: list[float], x: float) -> str | None:
    if not np.isfinite(pieces).all() or not np.array_equal(round_to(pieces, BF16), pieces):
        return "Each piece has to be a finite BF16 value."
    missing = math.fsum([x, *(-piece for piece in pieces)])
    return f"The pieces miss the number by {missing!r}." if missing else None


def _pieces_cases(rng: np.random.Generator) -> Cases:
    drawn = rng.normal(size=25) * 10.0 ** rng.integers(-15, 15, 25)
    values = round_to([1, 257, 0.1, -math.pi, 0, 2**24 - 1, 1 + FP32.eps, *drawn], FP32)
    return {"all": [(x,) for x in values.tolist()]}


THREE_PIECES = Exercise(
    name="three_pieces",
    reference=three_pieces,
    cases=_pieces_cases,
    accept=_adds_up,
    compare=same_values,
    rules=WITH_ROUND_TO,
    mistakes=[
        Mistake(
            "equal thirds",
            lambda x: [round_to(x / 3, BF16)] * 3,
            "Three pieces of one size all lose the same low bits. Round x to BF16 for the first "
            "piece, and then round what is left over.",
        ),
        Mistake(
            "the first piece subtracted alone",
            lambda x: (*three_pieces(x)[:2], three_pieces(x)[1]),
            "The third piece should hold what both of the others missed. Subtract the first and "
            "the second from x.",
        ),
        Mistake(
            "only two pieces used",
            lambda x: (*three_pieces(x)[:2], 0.0),
            "Two pieces hold only 16 of the 24 bits. Put what both of them miss in the third.",
        ),
        Mistake(
            "the leftover not split",
            lambda x: (round_to(x, BF16), x - round_to(x, BF16), 0.0),
            "The leftover has too many bits for BF16. Round it too, and put what that misses in "
            "the third piece.",
        ),
    ],
    hints=[
        "Take the nearest BF16 value as the first piece, and subtract it from x.",
        "What is left over is a much smaller number, and BF16 has the range to hold its top 8 "
        "bits. Do it again.",
    ],
)

TASKS = [
    WIDEN_BF16,
    TRUNCATE_TO_BF16,
    ROUND_TO_BF16,
    OUTSIDE_BF16,
    MY_LOOK_ALIKES,
    SMALLEST_UPDATE,
    WORKING_COPIES,
    THREE_PIECES,
]

"""Practice for lesson 7: FP8's codes, and the scale that brings a tensor to them."""

from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice import paper
from floatlab.checks.practice.keys import NumberKey
from floatlab.checks.practice.paper import Rational, listed, num, term, two
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.formats import E4M3, E4M3FNUZ
from floatlab.views.text import power


def decode_fp8(draw: Draw) -> Problem:
    fmt = draw.choice([E4M3, E4M3FNUZ])
    field, fraction = draw.choice([15, 15, 14, 13]), draw.integer(1, 6)
    significand, exponent = 1 + Fraction(fraction, 8), field - fmt.bias
    value = significand * two(exponent)
    return Problem(
        text=f"In **{fmt.name}**, what is the value of `0 {field:04b} {fraction:03b}`? Plain E4M3 "
        "has a bias of 7.",
        answer=NumberKey(value),
        mistakes=[
            WrongAnswer(
                "the other family's bias",
                value / 2 if fmt is E4M3 else 2 * value,
                "The bias is 7 in E4M3, and one higher in E4M3FNUZ. Check which this is.",
            ),
            WrongAnswer(
                "hidden bit forgotten",
                value - two(exponent),
                "The 1 before the point is not stored. Add it to the fraction before you scale.",
            ),
        ],
        working=[
            "E4M3 has no infinity, and its only NaNs are all ones after the sign. So this is an "
            "ordinary number."
            if fmt is E4M3
            else "A FNUZ format's only NaN is the code of −0, and its bias is one higher: 8.",
            f"The exponent field {paper.from_binary(field, 4)}, so the power is {field} − "
            f"{fmt.bias} = {exponent}.",
            f"The fraction {paper.from_binary(fraction, 3)}, so the significand is 1 + "
            f"{fraction}/8 = {num(significand)}.",
            f"The value is {num(significand)} × {2**exponent} = {num(value)}.",
        ],
    )


def _tensor(draw: Draw, largest: Rational, unit: Rational) -> list[Rational]:
    """Three values: `largest` among two smaller ones, which are a few of `unit`."""
    values = [draw.integer(1, 9) * unit, -draw.integer(1, 9) * unit]
    values.insert(draw.integer(0, 2), largest)
    return values


def amax_scale(draw: Draw) -> Problem:
    scale = two(draw.choice([-8, -7, -6, -5, -4, -3, 1, 2, 3]))
    amax = 448 * scale
    values = _tensor(draw, -amax, Fraction(1, 10) if amax < 10 else 1 if amax < 100 else 50)
    return Problem(
        text=f"What is the amax scale of the tensor [**{listed(values)}**] for E4M3, whose largest "
        "value is 448?",
        answer=NumberKey(scale, digits=3),
        mistakes=[
            WrongAnswer(
                "scale upside down",
                1 / scale,
                "This scale divides on the way in. Put the amax on top, and 448 underneath.",
            ),
            WrongAnswer(
                "largest value, not magnitude",
                Fraction(max(values), 448),
                "Drop the signs before you look for the largest.",
            ),
            WrongAnswer("sign kept", -scale, "The amax is a magnitude. Drop its sign."),
        ],
        working=[
            f"The amax is the largest magnitude, {num(amax)}.",
            f"Dividing by the scale must take it to 448. So the scale is {num(amax)} / 448 = "
            f"{num(scale)}.",
        ],
    )


def scaled_round_trip(draw: Draw) -> Problem:
    scale = two(draw.choice([-2, -1, 1, 2, 3]))
    cast = draw.choice([10 * draw.integer(7, 43) + 1] * 3 + [100 * draw.integer(5, 9)])
    kept, x = min(paper.stored(cast, E4M3), Fraction(448)), cast * scale
    casting = ["That is over 448, so it is clipped."] if cast > 448 else paper.rounding(cast, E4M3)
    other = paper.other_neighbour(cast, E4M3) if cast < 448 else None
    return Problem(
        text=f"The value **{num(x)}** is quantized to {paper.with_fraction_bits(E4M3)} with a "
        f"scale of **{num(scale)}**. The cast saturates at 448. What does it come back as?",
        answer=NumberKey(kept * scale),
        mistakes=[
            WrongAnswer(
                "not multiplied back", kept, "That is what is stored. Multiply it by the scale."
            ),
            WrongAnswer(
                "not cast", x, "Between dividing and multiplying, store the number in E4M3."
            ),
            WrongAnswer(
                "the farther mark",
                other and other * scale,
                "Round the count of steps to the nearest whole number.",
            ),
        ],
        working=[
            f"Divide by the scale: {num(x)} / {num(scale)} = {cast}.",
            *casting,
            f"Multiply back: {num(kept)} × {num(scale)} = {num(kept * scale)}.",
        ],
    )


def count_scales(draw: Draw) -> Problem:
    down, across, size = draw.integer(3, 9), draw.integer(3, 12), draw.choice([32, 64, 128])
    rows, columns, square = down * size, across * size, draw.integer(0, 1)
    blocks, groups = down * across, rows * across
    sharing = f"**block of {size} × {size}**" if square else f"**group of {size}** in a row"
    return Problem(
        text=f"A matrix has **{rows}** rows and **{columns}** columns, with one scale for each "
        f"{sharing}. How many scales is that?",
        answer=NumberKey(blocks if square else groups, "scales", whole=True),
        mistakes=[
            WrongAnswer(
                "groups and blocks swapped",
                groups if square else blocks,
                f"A group lies in one row, and a square block spans {size}. Check which this is.",
            ),
            WrongAnswer(
                "one row only", across, "That is the count across. Multiply by the count down."
            ),
        ],
        working=[
            f"Across, there are {columns} / {size} = {across}.",
            f"Down, there are {rows} / {size} = {down}." if square else "Each row has its own.",
            f"That makes {down if square else rows} × {across} = {blocks if square else groups} "
            "scales.",
        ],
    )


def scaled_product(draw: Draw) -> Problem:
    a = [2 * draw.integer(1, 8), -2 * draw.integer(1, 3)]
    b = [4 * draw.integer(4, 8), draw.integer(1, 5)]
    scale_a, scale_b = two(draw.integer(-3, -1)), draw.choice([3, 5, 10])
    total = a[0] * b[0] + a[1] * b[1]
    return Problem(
        text=f"A row of activations is stored as [**{listed(a)}**] with a scale of "
        f"**{num(scale_a)}**, and a row of weights as [**{listed(b)}**] with a scale of "
        f"**{scale_b}**. What is the dot product of the rows that they stand for?",
        answer=NumberKey(total * scale_a * scale_b),
        mistakes=[
            WrongAnswer(
                "scales forgotten", total, "That is for the stored values. Now apply both scales."
            ),
            WrongAnswer(
                "divided by the scales",
                total / scale_a / scale_b,
                "A scale divides on the way in. On the way back, multiply by it.",
            ),
        ],
        working=[
            f"Multiply the stored values in pairs, and add: {a[0]} × {b[0]} + {term(a[1])} × "
            f"{b[1]} = {total}.",
            f"Every term shares both scales, so apply them once: {total} × {num(scale_a)} × "
            f"{scale_b} = {num(total * scale_a * scale_b)}.",
        ],
    )


def delayed_clip(draw: Draw) -> Problem:
    length, margin = draw.integer(2, 3), draw.integer(1, 2)
    recent = [draw.integer(5, 9), *(draw.integer(1, 4) for _ in range(length - 1))]
    past, spike = [draw.integer(10, 14), *recent], 10 * draw.integer(6, 30)
    reach = recent[0] * 2**margin
    return Problem(
        text=f"Delayed scaling has a history of **{length}** and a margin of **{margin}**. The "
        f"amaxes so far, oldest first, were **{listed(past)}**. Now a spike of **{spike}** "
        "arrives, and the cast saturates. What does the spike come back as?",
        answer=NumberKey(reach),
        mistakes=[
            WrongAnswer(
                "the spike foreseen", spike, "The scale knows only the past. Use the history."
            ),
            WrongAnswer(
                "history too long",
                past[0] * 2**margin,
                f"The oldest amax has been forgotten. Use only the last {length}.",
            ),
            WrongAnswer(
                "only the last amax",
                recent[-1] * 2**margin,
                "Take the largest amax in the history, not the latest.",
            ),
            WrongAnswer(
                "margin forgotten", recent[0], f"Multiply by {power(margin)} for the margin."
            ),
        ],
        working=[
            f"The history holds the last {length}: {listed(recent)}. The largest is {recent[0]}.",
            f"The margin multiplies the scale by {power(margin)}. So the format's largest "
            f"value stands for {recent[0]} × {2**margin} = {reach}.",
            f"The spike is beyond that, so it is clipped, and comes back as {reach}.",
        ],
    )


GENERATORS = [decode_fp8, amax_scale, scaled_round_trip, count_scales, scaled_product, delayed_clip]

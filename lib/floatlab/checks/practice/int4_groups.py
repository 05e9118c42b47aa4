"""Practice for lesson 8: an even grid of levels, and its bytes."""

import math
from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice import paper
from floatlab.checks.practice.keys import CodeKey, NumberKey
from floatlab.checks.practice.paper import listed, num, term
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.views.text import power


def _step(draw: Draw) -> Fraction:
    return Fraction(draw.choice([2, 3, 4, 5]), draw.choice([1, 10]))


def _between_levels(draw: Draw, lowest: int, highest: int) -> Fraction:
    """A count of steps that is neither whole nor a tie."""
    return draw.integer(lowest, highest - 1) + Fraction(draw.choice([2, 3, 4, 6, 7, 8]), 10)


def symmetric_round_trip(draw: Draw) -> Problem:
    scale, count = _step(draw), _between_levels(draw, 1, 6) * draw.choice([-1, 1])
    amax, weight, code = 7 * scale, count * scale, round(count)
    return Problem(
        text=f"The group [**{listed([weight, -amax, draw.integer(1, 6) * scale])}**] is quantized "
        "to symmetric int4, with an amax scale. What does its first weight come back as?",
        answer=NumberKey(code * scale),
        mistakes=[
            WrongAnswer("the code instead", code, "That is its code. Multiply it by the scale."),
            WrongAnswer(
                "cut, not rounded",
                int(count) * scale,
                "Round to the nearest code. Do not just drop what is after the point.",
            ),
            WrongAnswer(
                "amax put on 8",
                round(count * 8 / 7) * amax / 8,
                "A symmetric scheme uses −7 to 7. Divide the amax by 7.",
            ),
        ],
        working=[
            f"The amax is {num(amax)}, and goes on code 7. The scale is {num(amax)} / 7 = "
            f"{num(scale)}.",
            f"Divide the weight by it: {num(weight)} / {num(scale)} = {num(count)}. "
            f"{paper.nearest_whole(count)}",
            f"It comes back as {num(code)} × {num(scale)} = {num(code * scale)}.",
        ],
    )


def lost_to_outlier(draw: Draw) -> Problem:
    bits, scale = draw.choice([3, 4, 4, 5, 8]), _step(draw)
    top = 2 ** (bits - 1) - 1
    return Problem(
        text=f"An outlier of **{num(top * scale)}** sets the amax scale of a group, in symmetric "
        f"**int{bits}**. Below what magnitude do the other weights become zero?",
        answer=NumberKey(scale / 2),
        mistakes=[
            WrongAnswer(
                "a whole step", scale, "A weight that is nearer to code 1 rounds up. Take half."
            ),
            WrongAnswer(
                "top code one too high",
                top * scale / (top + 1) / 2,
                f"The codes stop at {top}, so divide the amax by that.",
            ),
        ],
        working=[
            f"One bit goes on the sign, so the top code is {power(bits - 1)} − 1 = {top}.",
            f"The step is {num(top * scale)} / {top} = {num(scale)}.",
            f"Anything under half a step rounds to code 0: {num(scale)} / 2 = {num(scale / 2)}.",
        ],
    )


def zero_point_code(draw: Draw) -> Problem:
    scale, zero = _step(draw), draw.integer(2, 6)
    count = _between_levels(draw, 1 - zero, 14 - zero)
    low, high, weight = -zero * scale, (15 - zero) * scale, count * scale
    return Problem(
        text=f"A group's weights run from **{num(low)}** to **{num(high)}**. It is stored with "
        f"codes 0 to 15 and a zero point. What is the code of the weight **{num(weight)}**?",
        answer=NumberKey(round(count) + zero, whole=True),
        mistakes=[
            WrongAnswer(
                "zero point left out",
                round(count),
                "That counts steps from zero. Add the zero point, which is zero's own code.",
            ),
            WrongAnswer(
                "zero point subtracted",
                round(count) - zero,
                "Add the zero point on the way in. It is subtracted on the way back.",
            ),
            WrongAnswer(
                "cut, not rounded",
                math.floor(count) + zero,
                "Round the count of steps to the nearest whole number.",
            ),
        ],
        working=[
            f"16 codes make 15 steps, so the scale is ({num(high)} + {num(-low)}) / 15 = "
            f"{num(scale)}.",
            f"Zero is {num(-low)} / {num(scale)} = {zero} steps above the bottom. That is the "
            "zero point.",
            f"In steps from zero, the weight is {num(weight)} / {num(scale)} = {num(count)}. "
            f"{paper.nearest_whole(count)}",
            f"Its code is {num(round(count))} + {zero} = {round(count) + zero}.",
        ],
    )


def bits_a_weight(draw: Draw) -> Problem:
    bits, size = draw.choice([3, 4, 4, 8]), draw.choice([16, 32, 64, 128])
    scale_bits, zero_bits = draw.choice([16, 16, 32]), draw.choice([bits, 16])
    extra = Fraction(scale_bits + zero_bits, size)
    return Problem(
        text=f"Weights have codes of **{bits}** bits, in groups of **{size}**. Each group has a "
        f"scale of **{scale_bits}** bits and a zero point of **{zero_bits}** bits. How many bits "
        "does a weight cost in all?",
        answer=NumberKey(bits + extra, "bits", digits=4),
        mistakes=[
            WrongAnswer(
                "zero point not counted",
                bits + Fraction(scale_bits, size),
                "The zero point is stored too. Add its bits to the scale's before you share them.",
            ),
            WrongAnswer("only the extras", extra, f"Add the {bits} bits of the weight's own code."),
        ],
        working=[
            f"The group shares its scale and zero point: ({scale_bits} + {zero_bits}) / {size} = "
            f"{num(extra)} for each weight.",
            f"With its own code, that is {bits} + {num(extra)} = {num(bits + extra)} bits.",
        ],
    )


def pack_byte(draw: Draw) -> Problem:
    negative, positive = -draw.integer(1, 7), draw.integer(1, 7)
    first, second = draw.choice([(negative, positive), (positive, negative)])

    def packed(negative_nibble: int) -> int:
        low, high = (negative_nibble if code < 0 else code for code in (first, second))
        return high << 4 | low

    byte = packed(16 + negative)
    return Problem(
        text=f"The int4 codes **{listed([first, second])}** share a byte, in two's complement, "
        "with the first in the low nibble. What is the byte?",
        answer=CodeKey(byte, (8,), hexadecimal=True),
        mistakes=[
            WrongAnswer(
                "nibbles swapped",
                byte % 16 << 4 | byte // 16,
                "The low nibble is the digit on the right. Write the second code first.",
            ),
            WrongAnswer(
                "a sign and three bits",
                packed(8 - negative),
                "The top bit is worth −8. Make the other three add up to what is still missing.",
            ),
        ],
        working=[
            f"{positive} is `{positive:04b}`, or `{positive}` in hexadecimal.",
            f"The top bit is worth −8, and {num(negative)} = −8 + {8 + negative}. So it is "
            f"`{16 + negative:04b}`. Unsigned, those bits are {16 + negative}, which is the "
            f"hexadecimal digit `{16 + negative:X}`.",
            f"The first code goes on the right, which makes `{byte:02X}`.",
        ],
    )


def q4_0_nibble(draw: Draw) -> Problem:
    scale = _step(draw) * draw.choice([-1, 1])
    count = _between_levels(draw, 1, 6) * draw.choice([-1, 1])
    extreme, weight, code = -8 * scale, count * scale, round(count)
    return Problem(
        text=f"In a Q4_0 block, the weight of largest magnitude is **{num(extreme)}**. What "
        f"number, from 0 to 15, is in the nibble of the weight **{num(weight)}**?",
        answer=NumberKey(code + 8, whole=True),
        mistakes=[
            WrongAnswer(
                "the scale's sign",
                8 - code,
                "The largest weight lands on −8 whatever its sign. Divide it, sign and all, by −8.",
            ),
            WrongAnswer("8 not added", code, "That is the code. The nibble holds the code plus 8."),
            WrongAnswer(
                "two's complement",
                code + 16 if code < 0 else None,
                "Q4_0 does not use two's complement. Add 8 to the code.",
            ),
        ],
        working=[
            f"The largest lands on −8, so the scale is {num(extreme)} / (−8) = {num(scale)}.",
            f"Divide the weight by it: {num(weight)} / {term(scale)} = {num(count)}. "
            f"{paper.nearest_whole(count)}",
            f"The nibble holds the code plus 8: {num(code)} + 8 = {code + 8}.",
        ],
    )


GENERATORS = [
    symmetric_round_trip,
    lost_to_outlier,
    zero_point_code,
    bits_a_weight,
    pack_byte,
    q4_0_nibble,
]

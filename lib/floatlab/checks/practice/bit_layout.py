"""Practice for lesson 1: binary places, the three fields, and rounding to a mark."""

from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice import paper
from floatlab.checks.practice.keys import CodeKey, NumberKey
from floatlab.checks.practice.paper import HALF, num, two
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.formats import E4M3, E5M2, FP16
from floatlab.views.text import power


def read_binary(draw: Draw) -> Problem:
    whole, places = draw.integer(1, 13), draw.integer(2, 4)
    after = 2 * draw.integer(0, 2 ** (places - 1) - 1) + 1
    bits, part = f"{after:0{places}b}", Fraction(after, 2**places)
    worths = " + ".join(f"1/{2**place}" for place, bit in enumerate(bits, 1) if bit == "1")
    return Problem(
        text=f"What is the binary number `{whole:b}.{bits}` in decimal?",
        answer=NumberKey(whole + part),
        mistakes=[
            WrongAnswer(
                "bits after the point read as a whole number",
                Fraction(f"{whole}.{after}"),
                f"`{bits}` is {after}, but it counts in the last place, which is worth "
                f"1/{2**places}. Divide it by {2**places}.",
            ),
            WrongAnswer(
                "places one too small",
                whole + part / 2,
                "The first place after the point is worth 1/2. Write 1/2, 1/4, 1/8 over the bits.",
            ),
        ],
        working=[
            "Before the point, the places are worth 1, 2, 4 and 8, going left. Add those that "
            f"hold a 1: {paper.from_binary(whole, 1)}.",
            "After the point they are worth 1/2, 1/4, 1/8 and 1/16, going right. So "
            f"`.{bits}` is {worths} = {num(part)}.",
            f"Together, {whole} + {num(part)} = {num(whole + part)}.",
        ],
    )


def write_binary(draw: Draw) -> Problem:
    x = Fraction(draw.choice([n for n in range(4, 98) if n % 25]), 100)
    bits, doublings, kept = "", [], x
    for _ in range(5):
        bit, rest = divmod(2 * kept, 1)
        doublings.append(f"{num(kept)} × 2 = {num(2 * kept)}. Write `{bit}`, and keep {num(rest)}.")
        bits, kept = f"{bits}{bit}", rest
    return Problem(
        text=f"In binary, **{num(x)}** never ends. What are its first five bits after the point?",
        answer=CodeKey(int(bits, 2), (5,)),
        mistakes=[
            WrongAnswer(
                "bits in reverse",
                int(bits[::-1], 2),
                "The first doubling gives the bit next to the point. Write from left to right.",
            ),
            WrongAnswer(
                "last bit rounded",
                round(32 * x),
                "That is the nearest five-bit number. Here, just stop after five doublings.",
            ),
        ],
        working=[
            "Double the number. The 0 or 1 in front of the point is the next bit.",
            *doublings,
            f"In the order that they came, the bits are `{bits}`.",
        ],
    )


def _finding_significand(x: Fraction) -> str:
    exponent = paper.power_of(x)
    move, way = ("halving", -1) if exponent > 0 else ("doubling", 1)
    trail = paper.listed(x * two(way * times) for times in range(abs(exponent) + 1))
    return (
        f"Keep {move} until the number is at least 1 and below 2: {trail}. That took "
        f"{paper.counted(abs(exponent), move)}, so the power is {num(exponent)}."
    )


def find_significand(draw: Draw) -> Problem:
    significand = 1 + Fraction(draw.integer(1, 7), 8)
    exponent = draw.choice([-3, -2, -1, 2, 3, 4, 5, 6, 7])
    x = significand * two(exponent)
    return Problem(
        text=f"Write **{num(x)}** as a significand times a power of two. "
        "What is the significand, in decimal?",
        answer=NumberKey(significand),
        mistakes=[
            WrongAnswer(
                "below 1",
                significand / 2,
                "A significand is at least 1 and below 2. Double yours once.",
            ),
            WrongAnswer(
                "hidden bit dropped",
                significand - 1,
                "That is the part that the fraction field stores. Keep the 1 in front of it.",
            ),
            WrongAnswer(
                "the power instead",
                exponent,
                "That is the power. Give the number that you stop at when you halve or double.",
            ),
        ],
        working=[
            _finding_significand(x),
            f"So {num(x)} = {num(significand)} × {power(exponent)}, and the significand is "
            f"{num(significand)}.",
        ],
    )


def decode_normal(draw: Draw) -> Problem:
    fmt, sign = draw.choice([E4M3, E5M2]), draw.integer(0, 1)
    steps, exponent = 2**fmt.fraction_bits, draw.integer(-2, 6)
    fraction, field = draw.integer(1, steps - 1), exponent + fmt.bias
    significand, scale = 1 + Fraction(fraction, steps), (-1) ** sign * two(exponent)
    value = significand * scale
    code = f"{sign} {field:0{fmt.exponent_bits}b} {fraction:0{fmt.fraction_bits}b}"
    return Problem(
        text=f"In {paper.described(fmt)}, what is the value of `{code}`?",
        answer=NumberKey(value),
        mistakes=[
            WrongAnswer(
                "hidden bit forgotten",
                value - scale,
                "The 1 before the point is not stored. Add it to the fraction before you scale.",
            ),
            WrongAnswer(
                "bias not subtracted",
                value * two(fmt.bias),
                f"The exponent field is not yet the power. Take {fmt.bias} away from it.",
            ),
            WrongAnswer("wrong sign", -value, "Read the first bit: 0 is positive, 1 is negative."),
        ],
        working=[
            f"The sign bit is {sign}, so the number is {'negative' if sign else 'positive'}.",
            f"The exponent field {paper.from_binary(field, fmt.exponent_bits)}. Subtract the bias "
            f"to get the power: {field} − {fmt.bias} = {num(exponent)}.",
            f"The fraction field {paper.from_binary(fraction, fmt.fraction_bits)}, out of {steps} "
            f"steps. With the hidden 1, the significand is 1 + {fraction}/{steps} = "
            f"{num(significand)}.",
            f"The value is {num((-1) ** sign * significand)} × {power(exponent)} = {num(value)}.",
        ],
    )


def encode_normal(draw: Draw) -> Problem:
    fmt, sign = draw.choice([E4M3, E4M3, E5M2, FP16]), draw.integer(0, 1)
    exponent, width = draw.choice([-2, -1, 1, 2, 3, 4, 5]), fmt.fraction_bits
    part = Fraction(draw.integer(1, 3), 4) if width == 2 else Fraction(draw.integer(1, 7), 8)
    size, fraction, field = (1 + part) * two(exponent), int(part * 2**width), exponent + fmt.bias

    def code(field: int, fraction: int) -> int:
        return sign * fmt.sign_mask + (field << width) + fraction

    answer = CodeKey(code(field, fraction), (1, fmt.exponent_bits, width))
    return Problem(
        text=f"What is the code of **{num((-1) ** sign * size)}** in {paper.described(fmt)}?",
        answer=answer,
        mistakes=[
            WrongAnswer(
                "bias not added",
                code(exponent, fraction) if exponent >= 0 else None,
                f"The exponent field holds the power plus the bias. Add {fmt.bias} first.",
            ),
            WrongAnswer(
                "hidden bit stored",
                code(field, (2**width + fraction) // 2),
                "Leave out the 1 before the point. Store only the bits after it.",
            ),
            WrongAnswer(
                "wrong sign",
                answer.value ^ fmt.sign_mask,
                "Make the first bit 1 for a negative number, and 0 for a positive one.",
            ),
        ],
        working=[
            f"It is {'negative' if sign else 'positive'}, so the sign bit is `{sign}`.",
            _finding_significand(size),
            f"Add the bias for the exponent field: {num(exponent)} + {fmt.bias} = {field}. Then "
            f"{paper.to_binary(field, fmt.exponent_bits)}.",
            f"Drop the hidden 1, and count the rest in steps of 1/{2**width}: {num(part)} × "
            f"{2**width} = {fraction}. Then {paper.to_binary(fraction, width)}.",
            f"Sign, exponent and fraction together are {answer.show(answer.value)}.",
        ],
    )


def round_to_mark(draw: Draw) -> Problem:
    fmt = draw.choice([E4M3, E5M2])
    start = two(draw.integer(3, 7))
    past_mark = draw.choice([Fraction(1, 4), HALF, HALF, Fraction(3, 4)])
    steps = draw.integer(0, 2**fmt.fraction_bits - 1) + past_mark
    x = start + steps * paper.step_at(start, fmt)
    other = paper.other_neighbour(x, fmt)
    return Problem(
        text=f"What value does {paper.with_fraction_bits(fmt)} store for **{num(x)}**?",
        answer=NumberKey(paper.stored(x, fmt)),
        mistakes=[
            WrongAnswer(
                "tie sent to the odd mark",
                other if past_mark == HALF else None,
                "This is a tie. Take the mark whose count of steps is even, be it up or down.",
            ),
            WrongAnswer(
                "the farther mark",
                None if past_mark == HALF else other,
                "That is a neighbour, but the other one is nearer. Round the count of steps.",
            ),
            WrongAnswer(
                "not rounded",
                x,
                "The format has no mark there. Find the step between its marks first.",
            ),
        ],
        working=paper.rounding(x, fmt),
    )


def decimal_digits(draw: Draw) -> Problem:
    exponent_bits, bits = draw.integer(4, 8), draw.integer(3, 24)
    a_bit = Fraction(3, 10)
    return Problem(
        text=f"A format has a sign bit, **{exponent_bits}** exponent bits and **{bits}** fraction "
        "bits. How many decimal digits does it keep, at 0.3 of a digit for a bit?",
        answer=NumberKey((bits + 1) * a_bit, "digits", digits=2),
        mistakes=[
            WrongAnswer(
                "hidden bit forgotten",
                bits * a_bit,
                "Count the hidden bit too. It is not stored, but it is part of the significand.",
            ),
            WrongAnswer(
                "every bit counted",
                (1 + exponent_bits + bits) * a_bit,
                "The sign and the exponent hold no digits. Count only the significand's bits.",
            ),
        ],
        working=[
            f"The significand has the fraction bits and the hidden bit: {bits} + 1 = {bits + 1}.",
            f"That makes {bits + 1} × 0.3 = {num((bits + 1) * a_bit)} digits.",
        ],
    )


GENERATORS = [
    read_binary,
    write_binary,
    find_significand,
    decode_normal,
    encode_normal,
    round_to_mark,
    decimal_digits,
]

"""Practice for lesson 11: tiny floats, and the scales that a block shares."""

from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice import paper
from floatlab.checks.practice.keys import NumberKey
from floatlab.checks.practice.paper import Rational, counted, num, two
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.formats import E2M1, E2M3, E3M2, E4M3, FloatFormat
from floatlab.views.text import power

ELEMENTS = "E2M1's magnitudes are 0, 0.5, 1, 1.5, 2, 3, 4 and 6."


def decode_element(draw: Draw) -> Problem:
    fmt, sign = draw.choice([E2M1, E2M3, E3M2]), draw.choice([1, -1])
    steps, field = 2**fmt.fraction_bits, draw.choice([0, 1, 2, 2**fmt.exponent_bits - 1])
    fraction, hidden, exponent = (
        draw.integer(1, steps - 1),
        int(field > 0),
        max(field, 1) - fmt.bias,
    )
    part = Fraction(fraction, steps)
    value = sign * (hidden + part) * two(exponent)
    code = f"{int(sign < 0)} {field:0{fmt.exponent_bits}b} {fraction:0{fmt.fraction_bits}b}"
    return Problem(
        text=f"In {paper.described(fmt)}, what is the value of `{code}`?",
        answer=NumberKey(value),
        mistakes=[
            WrongAnswer(
                "hidden bit forgotten" if field else "normal recipe used",
                sign * (part if field else 1 + part) * two(field - fmt.bias),
                "Make the hidden bit 1, unless the field is all zeros. Then make it 0, and the "
                "power 1 − bias.",
            ),
            WrongAnswer("wrong sign", -value, "Read the first bit: 0 is positive, 1 is negative."),
        ],
        working=[
            f"No code is set aside for infinity or NaN. The field "
            f"{paper.from_binary(field, fmt.exponent_bits)}, so the hidden bit is 1, and the power "
            f"is {field} − {fmt.bias} = {num(exponent)}."
            if field
            else "The field is all zeros, so this is a subnormal. The hidden bit is 0, and the "
            f"power is 1 − {fmt.bias} = {num(exponent)}.",
            f"The significand is {hidden} + {fraction}/{steps} = {num(hidden + part)}.",
            f"With its sign, the value is {num(sign * (hidden + part))} × {power(exponent)} = "
            f"{num(value)}.",
        ],
    )


def _finding_exponent(amax: Rational, fmt: FloatFormat) -> list[str]:
    exponent, top = paper.power_of(amax), fmt.max_exponent
    return [
        f"The amax, {num(amax)}, is in the binade that starts at {num(two(exponent))}, which is "
        f"{power(exponent)}.",
        f"{fmt.name}'s top binade starts at {2**top}, which is {power(top)}. Sliding one onto the "
        f"other takes a shared exponent of {num(exponent)} − {top} = {num(exponent - top)}.",
    ]


def shared_exponent(draw: Draw) -> Problem:
    fmt = draw.choice([E2M1, E2M1, E4M3])
    amax = Fraction(draw.choice([3, 6, 7, 9, 13, 15]), 10) * draw.choice([1, 10, 100])
    exponent = paper.power_of(amax)
    return Problem(
        text=f"An MX block has **{fmt.name}** elements, which end at {num(fmt.max)}. Its amax is "
        f"**{num(amax)}**. What is its shared exponent?",
        answer=NumberKey(exponent - fmt.max_exponent, whole=True),
        mistakes=[
            WrongAnswer(
                "the element's binade forgotten",
                exponent,
                "That is the amax's own power. Subtract the power of the element's top binade.",
            ),
            WrongAnswer(
                "rounded up",
                exponent - fmt.max_exponent + 1,
                "Use the power of two just below the amax, even if the amax then gets clipped.",
            ),
            WrongAnswer(
                "the scale instead",
                two(exponent - fmt.max_exponent),
                "That is the scale. Give its power.",
            ),
        ],
        working=_finding_exponent(amax, fmt),
    )


def mxfp4_round_trip(draw: Draw) -> Problem:
    scale = two(draw.choice([-2, -1, 1, 2, 3]))
    amax = Fraction(draw.choice([56, 64, 72]), 10) * scale
    element = Fraction(draw.choice([4, 6, 8, 12, 14, 16, 18, 22, 28, 34, 38, 44, 48, 54]), 10)
    kept, weight = paper.stored(element, E2M1), element * scale
    other = paper.other_neighbour(element, E2M1)
    return Problem(
        text=f"An MXFP4 block has an amax of **{num(amax)}**. What does its weight "
        f"**{num(weight)}** come back as? {ELEMENTS}",
        answer=NumberKey(kept * scale),
        mistakes=[
            WrongAnswer("the element instead", kept, "That is stored. Multiply it by the scale."),
            WrongAnswer(
                "the farther element",
                other and other * scale,
                "After dividing, measure the distance to the element on each side.",
            ),
            WrongAnswer(
                "an amax scale",
                paper.stored(weight * 6 / amax, E2M1) * amax / 6,
                "An MX scale is a power of two. Slide the amax's binade onto the one from 4 to 8.",
            ),
        ],
        working=[
            *_finding_exponent(amax, E2M1),
            f"So the scale is {num(scale)}, and {num(weight)} / {num(scale)} = {num(element)}. The "
            f"nearest element is {num(kept)}.",
            f"It comes back as {num(kept)} × {num(scale)} = {num(kept * scale)}.",
        ],
    )


def clipped_amax(draw: Draw) -> Problem:
    scale, element = two(draw.integer(-2, 5)), Fraction(draw.integer(31, 39), 5)
    amax, lost = element * scale, (element - 6) * scale
    return Problem(
        text=f"The largest weight of an MXFP4 block is **{num(amax)}**. How much smaller is it "
        f"when it comes back? {ELEMENTS}",
        answer=NumberKey(lost),
        mistakes=[
            WrongAnswer(
                "an amax scale",
                0,
                "A power of two cannot put every amax on 6. Find the scale, and divide by it.",
            ),
            WrongAnswer(
                "not multiplied back",
                element - 6,
                "That is the loss before the scale is applied. Multiply by the scale.",
            ),
            WrongAnswer(
                "what comes back", 6 * scale, "That is what comes back. Take it from the weight."
            ),
        ],
        working=[
            *_finding_exponent(amax, E2M1),
            f"So the scale is {num(scale)}, and {num(amax)} / {num(scale)} = {num(element)}. The "
            "elements stop at 6, so it is clipped.",
            f"It loses {num(amax)} − 6 × {num(scale)} = {num(lost)}.",
        ],
    )


def nvfp4_block_scale(draw: Draw) -> Problem:
    tensor_scale = Fraction(1, draw.choice([10, 100, 1000]))
    wanted = 2 * draw.integer(16, 60) + 1
    amax = 6 * wanted * tensor_scale
    return Problem(
        text=f"An NVFP4 tensor has a tensor scale of **{num(tensor_scale)}**. One block's amax is "
        f"**{num(amax)}**, and the largest element is 6. What block scale is stored, in "
        f"{paper.with_fraction_bits(E4M3)}?",
        answer=NumberKey(paper.stored(wanted, E4M3)),
        mistakes=[
            WrongAnswer(
                "not rounded", wanted, "The block scale is stored in E4M3. Round it to that."
            ),
            WrongAnswer(
                "tensor scale forgotten",
                amax / 6,
                "Divide by the tensor scale too, and then round to E4M3.",
            ),
            WrongAnswer(
                "the farther mark",
                paper.other_neighbour(wanted, E4M3),
                "Round the count of steps to the nearest whole number.",
            ),
        ],
        working=[
            "The amax should be 6 × block scale × tensor scale. So we want a block scale of "
            f"{num(amax)} / 6 / {num(tensor_scale)} = {wanted}.",
            *paper.rounding(wanted, E4M3),
        ],
    )


def block_bytes(draw: Draw) -> Problem:
    name, bits, size, scale, scale_bytes = draw.choice(
        [
            ("MXFP4", 4, 32, "E8M0", 1),
            ("MXFP6", 6, 32, "E8M0", 1),
            ("MXFP8", 8, 32, "E8M0", 1),
            ("NF4", 4, 64, "FP32", 4),
            ("Q4_0", 4, 32, "FP16", 2),
        ]
    )
    count = 64 * draw.integer(2, 20)
    blocks, elements = count // size, count * bits // 8
    total = elements + blocks * scale_bytes
    return Problem(
        text=f"**{name}** has elements of {bits} bits, and one {scale} scale for each block of "
        f"{size}. How much room does a row of **{count}** weights take?",
        answer=NumberKey(total, "bytes"),
        mistakes=[
            WrongAnswer("scales not counted", elements, "Add a scale for every block."),
            WrongAnswer(
                "one scale for the row",
                elements + scale_bytes,
                f"Each block of {size} has its own scale. Count the blocks.",
            ),
            WrongAnswer("bits, not bytes", 8 * total, "Divide by 8 to turn bits into bytes."),
        ],
        working=[
            f"The elements take {count} × {bits} / 8 = {elements} bytes.",
            f"There are {count} / {size} = {blocks} blocks, and a scale in {scale} takes "
            f"{counted(scale_bytes, 'byte')}.",
            f"In all, {elements} + {blocks} × {scale_bytes} = {total} bytes.",
        ],
    )


GENERATORS = [
    decode_element,
    shared_exponent,
    mxfp4_round_trip,
    clipped_amax,
    nvfp4_block_scale,
    block_bytes,
]

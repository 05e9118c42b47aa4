"""Practice for lesson 3: subnormals, flushing, infinities and NaN."""

from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice import paper
from floatlab.checks.practice.keys import ChoiceKey, NumberKey
from floatlab.checks.practice.paper import brief, counted, num, two
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.formats import BF16, E4M3, E5M2, FP16, FloatFormat
from floatlab.views.text import power


def _finding_smallest(fmt: FloatFormat) -> list[str]:
    lowest, bits = fmt.min_exponent, fmt.fraction_bits
    return [
        f"Subnormals share the power of field 1, which is 1 − {fmt.bias} = {num(lowest)}.",
        f"They share its step too: {power(lowest)} / {power(bits)} = {power(lowest - bits)}.",
    ]


def decode_subnormal(draw: Draw) -> Problem:
    fmt, sign = draw.choice([E4M3, E5M2, FP16]), draw.integer(0, 1)
    fraction = draw.integer(1, min(2**fmt.fraction_bits - 1, 40))
    exponent = fmt.min_exponent - fmt.fraction_bits
    count = (-1) ** sign * fraction
    value = count * two(exponent)
    code = f"{sign} {'0' * fmt.exponent_bits} {fraction:0{fmt.fraction_bits}b}"
    return Problem(
        text=f"In {paper.described(fmt)}, what is the value of `{code}`?",
        answer=NumberKey(value),
        mistakes=[
            WrongAnswer(
                "power of 0 − bias", value / 2, "Field 0 shares field 1's power. Use 1 − bias."
            ),
            WrongAnswer(
                "normal recipe used",
                (value + (-1) ** sign * two(fmt.min_exponent)) / 2,
                "An exponent field of all zeros changes two things: make the hidden bit 0, and "
                "the power 1 − bias.",
            ),
            WrongAnswer(
                "hidden 1 kept",
                value + (-1) ** sign * two(fmt.min_exponent),
                "A subnormal's hidden bit is 0. Add nothing to the fraction.",
            ),
            WrongAnswer("wrong sign", -value, "Read the first bit: 0 is positive, 1 is negative."),
        ],
        working=[
            "The exponent field is all zeros, so this is a subnormal: its hidden bit is 0.",
            *_finding_smallest(fmt),
            f"The fraction counts those steps: {paper.from_binary(fraction, fmt.fraction_bits)}.",
            f"The sign bit is {sign}, so the value is {num(count)} × {power(exponent)}"
            + ("." if brief(value).startswith(f"{num(count)} ×") else f" = {brief(value)}."),
        ],
    )


def smallest_subnormal(draw: Draw) -> Problem:
    fmt = FloatFormat(draw.integer(4, 6), draw.integer(2, 9), draw.integer(3, 14))
    value = two(fmt.min_exponent - fmt.fraction_bits)
    return Problem(
        text=f"{paper.invented(fmt)} What is its smallest positive value of all?",
        answer=NumberKey(value),
        mistakes=[
            WrongAnswer(
                "power of 0 − bias", value / 2, "Field 0 shares field 1's power. Use 1 − bias."
            ),
            WrongAnswer(
                "smallest normal",
                two(fmt.min_exponent),
                "The subnormals lie below that. Find the step there, and take one step from zero.",
            ),
        ],
        working=[
            *_finding_smallest(fmt),
            f"The smallest is one step above zero, which is {brief(value)}.",
        ],
    )


def round_tiny(draw: Draw) -> Problem:
    fmt = draw.choice([E4M3, FP16])
    exponent = fmt.min_exponent - fmt.fraction_bits
    finer = draw.integer(1, 2)
    odd = 2 * draw.integer(0, 7 * 2 ** (finer - 1) - 1) + 1
    count, step = Fraction(odd, 2**finer), two(exponent)
    other = paper.other_neighbour(count * step, fmt)
    return Problem(
        text=f"What value does {paper.described(fmt)} store for **{odd} × "
        f"{power(exponent - finer)}**?",
        answer=NumberKey(round(count) * step),
        mistakes=[
            WrongAnswer(
                "not rounded",
                count * step,
                "Below the smallest normal value, the step stops shrinking. Count in that step.",
            ),
            WrongAnswer(
                "the other neighbour",
                other if other else None,
                "Round the count of steps to the nearest whole number, and a tie to the even one.",
            ),
            WrongAnswer(
                "flushed to zero",
                0,
                "Subnormals reach below the smallest normal value. Count how many steps it is.",
            ),
        ],
        working=[
            *_finding_smallest(fmt),
            f"Our power is {finer} lower than the step's, so the count of steps is {odd} / "
            f"{2**finer} = {num(count)}. {paper.nearest_whole(count)}",
            f"So it is stored as {counted(round(count), 'step')} of {power(exponent)}, which is "
            f"{brief(round(count) * step)}.",
        ],
    )


def bits_left(draw: Draw) -> Problem:
    fmt = draw.choice([FP16, FP16, BF16])
    halvings = draw.integer(1, fmt.fraction_bits - 1)
    left, significand = fmt.fraction_bits + 1 - halvings, Fraction(draw.integer(11, 17), 10)
    return Problem(
        text=f"How many significant bits does {paper.described(fmt)} keep of a number near "
        f"**{num(significand)} × {power(fmt.min_exponent - halvings)}**?",
        answer=NumberKey(left, "bits", whole=True),
        mistakes=[
            WrongAnswer(
                "one bit short",
                left - 1,
                "Count the leading 1 as well, and count halvings from the power 1 − bias.",
            ),
            WrongAnswer(
                "full precision",
                fmt.fraction_bits + 1,
                "Only normal numbers have that many. Compare this power with 1 − bias.",
            ),
            WrongAnswer("bits lost", halvings, "That many are lost. Count those that are left."),
        ],
        working=[
            f"A normal number has the fraction bits and the hidden bit: {fmt.fraction_bits + 1}.",
            f"The lowest normal power is 1 − {fmt.bias} = {num(fmt.min_exponent)}. Ours is "
            f"{counted(halvings, 'halving')} below that.",
            f"Each halving pushes one bit off the end, which leaves {fmt.fraction_bits + 1} − "
            f"{halvings} = {left} bits.",
        ],
    )


# Each kind of code, with what its exponent field and its fraction are.
_KINDS = {
    "zero": ("all zeros", "zero"),
    "subnormal": ("all zeros", "not zero"),
    "normal": ("neither all zeros nor all ones", "anything"),
    "infinity": ("all ones", "zero"),
    "NaN": ("all ones", "not zero"),
}


def kind_of_code(draw: Draw) -> Problem:
    fmt, kind = draw.choice([E5M2, FP16, BF16]), draw.choice(list(_KINDS))
    field_is, fraction_is = _KINDS[kind]
    ones = 2**fmt.exponent_bits - 1
    field = {"all zeros": 0, "all ones": ones}.get(field_is, draw.choice([1, ones - 1, ones // 2]))
    lowest = int(fraction_is == "not zero")
    fraction = 0 if fraction_is == "zero" else draw.integer(lowest, 2**fmt.fraction_bits - 1)
    fields = f"{field:0{fmt.exponent_bits}b}", f"{fraction:0{fmt.fraction_bits}b}"
    return Problem(
        text=f"In {paper.described(fmt)}, what kind of value is "
        f"`{draw.integer(0, 1)}{''.join(fields)}`?",
        answer=ChoiceKey(kind, tuple(_KINDS)),
        mistakes=[
            WrongAnswer(
                "fraction overlooked" if its_field == field_is else "exponent field misread",
                other,
                f"For {other}, the fraction must be {its_fraction}. Check every one of its bits."
                if its_field == field_is
                else f"For {other}, the exponent field must be {its_field}. Skip the sign bit, "
                f"and mark off the next {fmt.exponent_bits}.",
            )
            for other, (its_field, its_fraction) in _KINDS.items()
        ],
        working=[
            f"After the sign bit come the exponent field, `{fields[0]}`, and the fraction, "
            f"`{fields[1]}`.",
            f"The exponent field is {field_is}"
            + ("" if kind == "normal" else f", and the fraction is {fraction_is}")
            + f". That means {kind}.",
        ],
    )


# An expression in some ordinary number n, its result, and the reason.
_SPECIAL_SUMS = [
    ("{n} / -0.0", "-inf", "A number over something tiny is huge, and the zero's sign counts."),
    ("-{n} / -0.0", "inf", "A number over something tiny is huge, and the two signs cancel."),
    ("{n} / inf", "zero", "A number over something huge is tiny."),
    ("{n} - inf", "-inf", "Taking away something huge leaves something hugely negative."),
    ("inf - {n}", "inf", "Something huge is still huge when a little is taken away."),
    ("{n} * inf - inf", "NaN", "The product is inf, and huge minus huge could be anything."),
    ("({n} / inf) * inf", "NaN", "The bracket is 0, and tiny times huge could be anything."),
    ("({n} - {n}) / 0.0", "NaN", "The bracket is 0, and tiny over tiny could be anything."),
    ("{n} / ({n} / 0.0)", "zero", "The bracket is inf, and a number over something huge is tiny."),
    ("({n} + nan) * 0.0", "NaN", "A NaN spoils every operation, even a multiplication by zero."),
    ("{n} / (-{n} / inf)", "-inf", "The bracket is −0, and a number over that is hugely negative."),
    ("inf + {n} * inf", "inf", "The product is inf, and huge plus huge is huge."),
]


def special_arithmetic(draw: Draw) -> Problem:
    expression, result, reason = draw.choice(_SPECIAL_SUMS)
    missed = ("zero", "inf", "-inf") if result == "NaN" else ()
    one_at_a_time = "Do one operation at a time. Look for a NaN, inf − inf, 0 × inf or 0 / 0."
    opposite = {"inf": "-inf", "-inf": "inf"}.get(result)
    return Problem(
        text=f"What does a chip give for `{expression.format(n=draw.integer(2, 9))}`?",
        answer=ChoiceKey(result, ("zero", "inf", "-inf", "NaN")),
        mistakes=[
            WrongAnswer("sign lost", opposite, "Follow the signs, including the sign of a zero."),
            WrongAnswer(
                "NaN too soon",
                "NaN",
                "NaN is only for a result that could be anything. Ask if this is huge or tiny.",
            ),
            *(WrongAnswer("NaN missed", value, one_at_a_time) for value in missed),
        ],
        working=[
            "Read infinity as something huge, and zero as something tiny.",
            f"{reason} So the result is {result}.",
        ],
    )


GENERATORS = [
    decode_subnormal,
    smallest_subnormal,
    round_tiny,
    bits_left,
    kind_of_code,
    special_arithmetic,
]

"""Practice for lesson 2: binades, steps, and where a format's values end."""

from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice import paper
from floatlab.checks.practice.keys import NumberKey
from floatlab.checks.practice.paper import num, two
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.formats import BF16, E4M3, E5M2, FP16, FloatFormat
from floatlab.views.text import power


def step_size(draw: Draw) -> Problem:
    fmt = draw.choice([FP16, BF16, E4M3, E5M2])
    x = draw.integer(3, 15) * draw.choice([3, 10] if fmt is E4M3 else [3, 10, 100, 1000])
    step = paper.step_at(x, fmt)
    return Problem(
        text=f"How far apart are the values of {paper.with_fraction_bits(fmt)} near **{x}**?",
        answer=NumberKey(step),
        mistakes=[
            WrongAnswer(
                "half a step",
                step / 2,
                "That is the worst rounding error. Use only the fraction bits to cut the binade.",
            ),
            WrongAnswer(
                "the binade above",
                2 * step,
                f"Start from the power of two just below {x}, not the one above it.",
            ),
            WrongAnswer(
                "the step at 1",
                two(-fmt.fraction_bits),
                "That is eps. Multiply it by the power of two at which this binade starts.",
            ),
        ],
        working=[
            "The step depends on the binade: the stretch from one power of two up to the next.",
            paper.finding_step(x, fmt),
        ],
    )


def count_steps(draw: Draw) -> Problem:
    fmt, start = draw.choice([E4M3, E5M2]), two(draw.integer(0, 6))
    steps, step = 2**fmt.fraction_bits, paper.step_at(start, fmt)
    before, after = draw.integer(1, steps - 1), draw.integer(1, steps - 1)
    edge = 2 * start
    low, high = edge - before * step, edge + after * 2 * step
    return Problem(
        text=f"In {paper.with_fraction_bits(fmt)}, how many steps is it from **{num(low)}** up to "
        f"**{num(high)}**? That is also how far apart their codes are.",
        answer=NumberKey(before + after, "steps", whole=True),
        mistakes=[
            WrongAnswer(
                "the short step throughout",
                before + 2 * after,
                f"The step doubles at {num(edge)}. Count each side of it separately.",
            ),
            WrongAnswer(
                "the long step throughout",
                Fraction(before, 2) + after,
                f"Below {num(edge)} the steps are half as long. Count each side of it separately.",
            ),
            WrongAnswer(
                "values counted",
                before + after + 1,
                "That counts the values, with both ends. Count the gaps between them.",
            ),
        ],
        working=[
            paper.finding_step(low, fmt),
            f"Up to the end of that binade, ({num(edge)} − {num(low)}) / {num(step)} = {before}.",
            f"From there the step is twice as long: ({num(high)} − {num(edge)}) / {num(2 * step)} "
            f"= {after}.",
            f"In all, {before} + {after} = {before + after} steps.",
        ],
    )


def counter_stops(draw: Draw) -> Problem:
    bits, added = draw.integer(2, 10), two(draw.integer(-1, 2))
    end = 2 * added * 2**bits
    return Problem(
        text=f"A counter has **{bits}** fraction bits, and plenty of range. It starts at 0, and we "
        f"add **{num(added)}** again and again, rounding each time. Where does it get stuck?",
        answer=NumberKey(end),
        mistakes=[
            WrongAnswer(
                "stopped a binade early",
                end / 2,
                f"There the step is {num(added)}, so each sum is still exact. Go on to the next "
                "binade.",
            ),
            WrongAnswer(
                "tie rounded up",
                2 * end,
                "It never gets that far. Look at the binade before, where the first sum is a tie.",
            ),
        ],
        working=[
            f"Every sum is exact while the step is {num(added)} or less. The trouble starts where "
            f"the step is twice that, {num(2 * added)}.",
            f"A binade has {power(bits)} = {2**bits} steps and is as long as its start. So that "
            f"one starts at {2**bits} × {num(2 * added)} = {num(end)}.",
            f"The next sum, {num(end + added)}, is half a step up. The tie goes to the even count "
            f"of steps, 0, so the counter stays at {num(end)}.",
        ],
    )


def largest_value(draw: Draw) -> Problem:
    exponent_bits = draw.integer(3, 5)
    top_field, exponent = (
        2**exponent_bits - 2,
        draw.integer(exponent_bits - 1, 3 * exponent_bits - 4),
    )
    fmt = FloatFormat(exponent_bits, draw.integer(2, 5), top_field - exponent)
    end, step = two(exponent + 1), two(exponent - fmt.fraction_bits)
    return Problem(
        text=f"{paper.invented(fmt)} What is its largest finite value?",
        answer=NumberKey(end - step),
        mistakes=[
            WrongAnswer(
                "top field used",
                2 * (end - step),
                f"Field {top_field + 1}, all ones, is set aside. Use the field below it.",
            ),
            WrongAnswer(
                "end of the binade",
                end,
                "That power of two would start the next binade. Go back one step from it.",
            ),
            WrongAnswer(
                "start of the binade",
                end / 2,
                "That has a fraction of all zeros. Set every fraction bit to 1.",
            ),
        ],
        working=[
            f"{exponent_bits} bits hold the fields 0 to {top_field + 1}. All ones is set aside, "
            f"so the top power is {top_field} − {fmt.bias} = {exponent}.",
            f"That binade runs from {num(end / 2)} to {num(end)}, in steps of {num(end / 2)} / "
            f"{2**fmt.fraction_bits} = {num(step)}.",
            f"Its last mark is one step short of the end: {num(end)} − {num(step)} = "
            f"{num(end - step)}.",
        ],
    )


def smallest_normal(draw: Draw) -> Problem:
    fmt = FloatFormat(draw.integer(4, 5), draw.integer(2, 6), draw.integer(3, 13))
    value = two(1 - fmt.bias)
    return Problem(
        text=f"{paper.invented(fmt)} What is its smallest positive normal value?",
        answer=NumberKey(value),
        mistakes=[
            WrongAnswer("field 0 used", value / 2, "Field 0 is set aside. Start from field 1."),
            WrongAnswer(
                "one step up",
                value * (1 + two(-fmt.fraction_bits)),
                "The fraction may be all zeros, since the hidden 1 is still there.",
            ),
            WrongAnswer(
                "the power instead", 1 - fmt.bias, "That is the power. Give 2 to that power."
            ),
        ],
        working=[
            f"Field 0 is set aside, so the lowest is 1. Its power is 1 − {fmt.bias} = "
            f"{num(1 - fmt.bias)}.",
            "The smallest significand is 1: the hidden bit, and a fraction of all zeros.",
            f"So the value is {power(1 - fmt.bias)}, which is {num(value)}.",
        ],
    )


def choose_bias(draw: Draw) -> Problem:
    below = 2 ** draw.integer(3, 10)
    bottom = draw.integer(below + 1, 2 * below - 1)
    exponent = paper.power_of(Fraction(1, bottom))
    return Problem(
        text="You are designing an IEEE-style format, whose normal values must reach down to "
        f"**1/{bottom}**. What is the smallest bias that will do?",
        answer=NumberKey(1 - exponent, whole=True),
        mistakes=[
            WrongAnswer(
                "one binade short",
                -exponent,
                f"Then field 1 starts at 1/{2 ** (-exponent - 1)}, which is above 1/{bottom}. "
                "Take the power of two below it, and remember that field 0 is set aside.",
            ),
            WrongAnswer(
                "bias added",
                exponent - 1,
                "The power is the field minus the bias. So a low power needs a high bias.",
            ),
        ],
        working=[
            f"1/{bottom} lies between 1/{2**-exponent} and 1/{2 ** (-exponent - 1)}, so its binade "
            f"starts at {power(exponent)}.",
            f"The lowest normal field is 1, so 1 − bias has to be {num(exponent)}.",
            f"The bias is 1 + {-exponent} = {1 - exponent}.",
        ],
    )


GENERATORS = [step_size, count_steps, counter_stops, largest_value, smallest_normal, choose_bias]

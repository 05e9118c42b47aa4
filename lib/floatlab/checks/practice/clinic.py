"""Practice for lesson 14: from a cause to the place where it strikes, and back."""

import math
from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice import paper
from floatlab.checks.practice.keys import ChoiceKey, NumberKey
from floatlab.checks.practice.paper import brief, num, power_of, step_at, two
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.formats import BF16, E5M2, FP16, FP32, FP64
from floatlab.views.text import power


def first_stage_to_overflow(draw: Draw) -> Problem:
    x, count = 10 * draw.integer(1, 40), draw.choice([2, 4, 8, 16, 32, 64])
    square, total = x * x, x * x * count
    stage = "square" if square > FP16.max else "total" if total > FP16.max else "all fit"
    working = [f"The square is {x} × {x} = {square}."]
    if stage != "square":
        working.append(f"That fits. The total is {count} × {square} = {total}.")
    ending = "The mean and its root are no larger" if stage == "all fit" else "That is over 65504"
    return Problem(
        text=f"A vector has **{count}** elements, each **{x}**. A program stores each square, "
        "their total, the mean and its root in FP16, which ends at 65504. Which is the first "
        "to be infinite?",
        answer=ChoiceKey(stage, ("square", "total", "mean", "root", "all fit")),
        mistakes=[
            WrongAnswer(
                "where it shows",
                "root",
                "A root is infinite only if it was given an infinity. Look further up.",
            ),
            WrongAnswer(
                "only the result checked",
                "all fit",
                "The input and the true result both fit. Work out the stages between them.",
            ),
            WrongAnswer(
                "the square skipped",
                "total" if stage == "square" else None,
                "The total is infinite, but is it the first? Work out one square.",
            ),
        ],
        working=[*working, f"{ending}, so the answer is {stage}."],
    )


def tokens_until_zero(draw: Draw) -> Problem:
    fmt = draw.choice([FP16, BF16, FP32, FP64, E5M2])
    bottom = fmt.fraction_bits - fmt.min_exponent
    each = draw.integer(2, min(bottom - 1, 32))
    tokens = math.ceil((bottom + 1) / each)
    return Problem(
        text=f"Each token of a text has a probability of **{power(-each)}**. Their product is "
        f"kept in **{fmt.name}**, whose smallest subnormal is {power(-bottom)}. After how many "
        "tokens is it first zero?",
        answer=NumberKey(tokens, whole=True),
        mistakes=[
            WrongAnswer(
                "the last that survives",
                tokens - 1,
                "That product is still the smallest subnormal or more. It takes one more token.",
            ),
            WrongAnswer(
                "one binade for each token",
                bottom + 1,
                f"Each token takes the product down by {each} binades, not by one.",
            ),
        ],
        working=[
            f"The underflow threshold is half the smallest subnormal: {power(-bottom - 1)}.",
            f"Each token lowers the power by {each}, and it must go down by {bottom + 1} or more.",
            f"{tokens - 1} × {each} = {(tokens - 1) * each} is too few, and {tokens} × {each} = "
            f"{tokens * each} is enough. So it takes {tokens}.",
        ],
    )


def loss_hidden_by_epsilon(draw: Draw) -> Problem:
    true, guard = draw.integer(26, 60), draw.integer(7, 23)
    return Problem(
        text="A loss in bits is −log₂(p + epsilon), worked out in FP16, where anything up to 2⁻²⁵ "
        f"is stored as zero. The true p is **{power(-true)}**, and epsilon is **{power(-guard)}**. "
        "By how many bits is the loss too low?",
        answer=NumberKey(true - guard, whole=True),
        mistakes=[
            WrongAnswer("the loss as shown", guard, "That is what it shows. How far off is it?"),
            WrongAnswer("the true loss", true, "That is what it should show. How far off is it?"),
            WrongAnswer(
                "capped at the threshold",
                true - 25,
                "p is stored as zero, not as the threshold. What is left inside the logarithm?",
            ),
        ],
        working=[
            f"Without rounding or epsilon, the loss would be {true} bits.",
            f"p is stored as zero, which leaves only epsilon. So the program gives {guard} bits.",
            f"It is too low by {true} − {guard} = {true - guard}.",
        ],
    )


def fraction_bits_from_a_symptom(draw: Draw) -> Problem:
    bits, doublings = draw.choice([2, 3, 5, 7, 10, 12]), draw.integer(1, 5)
    step, exponent = 2**doublings, bits + doublings
    position = 2**exponent + step * draw.integer(1, min(2**bits - 2, 40))
    return Problem(
        text=f"A probe shows that the stored positions go from **{position}** straight to "
        f"**{position + step}**, with none between. How many fraction bits does their format have?",
        answer=NumberKey(bits, whole=True),
        mistakes=[
            WrongAnswer(
                "hidden bit counted", bits + 1, "The hidden bit is not one of the fraction's."
            ),
            WrongAnswer(
                "the binade's power",
                exponent,
                "That would be right for a step of 1. Divide the binade's length by the step.",
            ),
        ],
        working=[
            f"The step is {position + step} − {position} = {step}.",
            f"The binade starts at {2**exponent}, and is as long as that. So it is cut into "
            f"{2**exponent} / {step} = {2**bits} steps.",
            f"That is {power(bits)}, so the number of fraction bits is {bits}.",
        ],
    )


def where_a_total_stalls(draw: Draw) -> Problem:
    fmt = draw.choice([FP16, BF16])
    term = Fraction(2 * draw.integer(1, 15) + 1, draw.choice([2, 4, 8, 16]))
    step = two(power_of(term) + 2)
    total = step * 2**fmt.fraction_bits
    return Problem(
        text=f"A total in {paper.with_fraction_bits(fmt)} has **{num(term)}** added to it, again "
        "and again. At what value does it stop growing?",
        answer=NumberKey(total, whole=True),
        mistakes=[
            WrongAnswer(
                "a whole step needed",
                total / 2,
                "A term of over half a step still rounds up. It is lost only under half a step.",
            ),
            WrongAnswer("the step", step, "That is the step there. Which binade has that step?"),
        ],
        working=[
            f"A term is lost when it is under half a step, so the step must be over 2 × "
            f"{num(term)} = {num(2 * term)}.",
            f"Steps are powers of two, and the first that is large enough is {num(step)}.",
            f"A binade has {2**fmt.fraction_bits} steps, so this one starts at {num(step)} × "
            f"{2**fmt.fraction_bits} = {num(total)}.",
        ],
    )


def ratio_from_a_rounded_log(draw: Draw) -> Problem:
    step = draw.choice([4, 8])
    off = draw.choice([each for each in range(1 - step // 2, step // 2) if each])
    kept = step * draw.integer(129, 255)
    true, ratio = kept + off, two(off)
    return Problem(
        text=f"A text's probability is 2 to the power **{num(-true)}**. That power is stored in "
        f"{paper.with_fraction_bits(BF16)}. What is the probability that the stored power gives, "
        "divided by the true one?",
        answer=NumberKey(ratio),
        mistakes=[
            WrongAnswer("upside down", 1 / ratio, "The powers are negative. Which is the larger?"),
            WrongAnswer(
                "the error in the power", off, "That is the error in the power. Raise 2 to it."
            ),
        ],
        working=[
            paper.finding_step(true, BF16),
            f"The nearest multiple of {step} is {kept}, so the power is stored as {num(-kept)}.",
            f"Dividing subtracts the powers, which leaves {true} − {kept} = {num(off)}.",
            f"So the ratio is {power(off)} = {brief(ratio)}.",
        ],
    )


def smallest_variance_seen(draw: Draw) -> Problem:
    fmt = draw.choice([FP16, BF16])
    mean = draw.integer(12, 250)
    step = step_at(mean**2, fmt)
    return Problem(
        text=f"Readings have a mean of **{mean}**. Their variance is found as the mean square "
        f"minus the squared mean, both stored in {paper.with_fraction_bits(fmt)}. If the two are "
        "in one binade, what is the smallest variance above zero that this can give?",
        answer=NumberKey(step),
        mistakes=[
            WrongAnswer(
                "the step at the mean",
                step_at(mean, fmt),
                "It is the squares that are subtracted. Find the step at their size.",
            ),
            WrongAnswer(
                "half a step", step / 2, "Two stored values differ by a whole number of steps."
            ),
        ],
        working=[
            f"Both terms are close to {mean} × {mean} = {mean**2}.",
            paper.finding_step(mean**2, fmt),
            f"They differ by a whole number of steps, so by nothing or by at least {brief(step)}.",
        ],
    )


GENERATORS = [
    first_stage_to_overflow,
    tokens_until_zero,
    loss_hidden_by_epsilon,
    fraction_bits_from_a_symptom,
    where_a_total_stalls,
    ratio_from_a_rounded_log,
    smallest_variance_seen,
]

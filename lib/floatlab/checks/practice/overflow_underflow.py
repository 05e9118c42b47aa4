"""Practice for lesson 4: the two thresholds, and the stage that crosses one."""

from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice import paper
from floatlab.checks.practice.keys import ChoiceKey, NumberKey
from floatlab.checks.practice.paper import brief, listed, num, two
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.formats import FloatFormat
from floatlab.views.text import power

FP16_OVERFLOW = 65520


def overflow_threshold(draw: Draw) -> Problem:
    bits, exponent = draw.integer(2, 6), draw.integer(6, 14)
    end, step = two(exponent + 1), two(exponent - bits)
    largest = end - step
    return Problem(
        text=f"An IEEE-style format has **{bits}** fraction bits, and its largest value is "
        f"**{num(largest)}**. What is the smallest positive number that it stores as infinity?",
        answer=NumberKey(largest + step / 2),
        mistakes=[
            WrongAnswer(
                "a whole step above",
                end,
                "Smaller numbers round up to that, too. Find the halfway point.",
            ),
            WrongAnswer(
                "just above the largest",
                largest + 1 if step > 2 else None,
                "Rounding comes first, and takes that back down. Go half a step up.",
            ),
            WrongAnswer(
                "the largest value", largest, "That is stored exactly. Go half a step above it."
            ),
        ],
        working=[
            f"The top binade runs from {num(end / 2)} to {num(end)}, in steps of {num(end / 2)} / "
            f"{2**bits} = {num(step)}.",
            f"If the format went on, its next value would be {num(end)}. Whatever rounds to that "
            "is infinity, and the tie does, since the largest value's fraction is odd.",
            f"So the threshold is half a step up: {num(largest)} + {num(step / 2)} = "
            f"{num(largest + step / 2)}.",
        ],
    )


def underflow_threshold(draw: Draw) -> Problem:
    fmt = FloatFormat(draw.integer(4, 6), draw.integer(2, 9), draw.integer(3, 14))
    exponent = fmt.min_exponent - fmt.fraction_bits
    return Problem(
        text=f"{paper.invented(fmt)} What is the largest number that it stores as zero?",
        answer=NumberKey(two(exponent - 1)),
        mistakes=[
            WrongAnswer(
                "smallest subnormal",
                two(exponent),
                "That is stored exactly. Find the halfway point between it and zero.",
            ),
            WrongAnswer(
                "subnormals forgotten",
                two(fmt.min_exponent - 1),
                "There are values below the normal ones. Find the smallest subnormal first.",
            ),
            WrongAnswer(
                "power of 0 − bias",
                two(exponent - 2),
                "Subnormals share field 1's power. Start from 1 − bias.",
            ),
        ],
        working=[
            f"The lowest power is 1 − {fmt.bias} = {num(fmt.min_exponent)}, so the smallest "
            f"subnormal is {power(fmt.min_exponent)} / {power(fmt.fraction_bits)} = "
            f"{power(exponent)}.",
            "Halfway between that and zero is a tie, and zero is the even neighbour.",
            f"So the threshold is {power(exponent)} / 2 = {brief(two(exponent - 1))}.",
        ],
    )


def doublings_left(draw: Draw) -> Problem:
    x = draw.integer(11, 99) * draw.choice([10, 100])
    count = paper.power_of(Fraction(FP16_OVERFLOW, x))
    return Problem(
        text=f"A token's largest activation is **{x}**, and FP16 overflows at 65520. How many "
        "times can you double the token, and still store it?",
        answer=NumberKey(count, "times", whole=True),
        mistakes=[
            WrongAnswer(
                "the overflow counted",
                count + 1,
                f"That gives {x * 2 ** (count + 1)}. Count only the doublings that still fit.",
            ),
            WrongAnswer(
                "the multiplier instead",
                2**count,
                "That is what it is multiplied by in all. Give the number of doublings.",
            ),
        ],
        working=[
            f"Keep doubling: {listed(x * 2**times for times in range(1, count + 2))}.",
            f"The last of those overflows, so it can be doubled {count} times.",
        ],
    )


def failing_stage(draw: Draw) -> Problem:
    stage = draw.choice(["square", "sum", "neither"])
    # No sum is near enough to the threshold for rounding to change its side.
    tens = {"square": (26, 40), "sum": (19, 25), "neither": (8, 17)}
    a = 10 * draw.integer(*tens[stage])
    b = 10 * draw.integer(*tens["neither" if stage == "square" else stage])
    added = f"Both fit. Their sum is {a * a} + {b * b} = {a * a + b * b}, which is"
    endings = {
        "square": f"{a * a} is over 65520, so the first to overflow is a square.",
        "sum": f"{added} over 65520. So the first to overflow is the sum.",
        "neither": f"{added} under 65520 too. So the answer is neither.",
    }
    return Problem(
        text=f"The norm of the vector (**{a}, {b}**) is worked out in FP16, which overflows at "
        "65520. Which is the first to overflow: a square, their sum, or neither?",
        answer=ChoiceKey(stage, ("square", "sum", "neither")),
        mistakes=[
            WrongAnswer(
                "only the ends checked" if stage == "square" else "the sum not checked",
                "neither",
                "Every stage has to fit. Work out each square, and then their sum.",
            ),
            WrongAnswer(
                "squares misjudged",
                "square",
                "A number's square overflows only from 256 up. Compare each number with that.",
            ),
            WrongAnswer(
                "an earlier stage missed" if stage == "square" else "the sum misjudged",
                "sum",
                "Compare each square with 65520 first, and only then their sum.",
            ),
        ],
        working=[f"The squares are {a} × {a} = {a * a} and {b} × {b} = {b * b}.", endings[stage]],
    )


def softmax_shift(draw: Draw) -> Problem:
    top, gap = draw.integer(20, 90), draw.integer(1, 3)
    tops = draw.integer(1, 2)
    weight = {1: Fraction("0.368"), 2: Fraction("0.135"), 3: Fraction("0.0498")}[gap]
    scores, weights = [top - gap] * (3 - tops) + [top] * tops, [weight] * (3 - tops) + [1] * tops
    total = sum(weights)
    return Problem(
        text=f"The scores **{listed(scores)}** overflow `exp` in FP16. Mend that, and find the "
        "softmax probability of the last. Use exp(−1) = 0.368, exp(−2) = 0.135, exp(−3) = 0.0498.",
        answer=NumberKey(1 / Fraction(total), digits=2),
        mistakes=[
            WrongAnswer(
                "exp left out",
                Fraction(top, sum(scores)),
                "Share out the weights, not the scores. Apply `exp` to each difference first.",
            ),
            WrongAnswer(
                "not divided by the total",
                1,
                "That is its weight. Divide it by the total of all three weights.",
            ),
        ],
        working=[
            f"Only differences matter, so subtract the largest score: "
            f"{listed(score - top for score in scores)}.",
            f"Apply `exp`, which turns 0 into 1. The weights total "
            f"{' + '.join(map(num, weights))} = "
            f"{num(total)}.",
            f"The last one has 1 / {num(total)} = {num(1 / Fraction(total), 4)} of that total.",
        ],
    )


def adam_update(draw: Draw) -> Problem:
    gradient, epsilon = draw.integer(-18, -13), draw.integer(-24, -20)
    update = two(gradient - epsilon)
    return Problem(
        text="Adam's update is g / (√(g²) + ε). Every stage is stored in FP16, whose underflow "
        f"threshold is 2⁻²⁵. What is the update for g = **{power(gradient)}** and ε = "
        f"**{power(epsilon)}**?",
        answer=NumberKey(update),
        mistakes=[
            WrongAnswer(
                "underflow missed",
                1,
                "That is about what it should be. Work out g² by itself, and see if it is stored.",
            ),
            WrongAnswer(
                "the gradient lost too",
                0,
                "Compare g itself with the threshold. Only one of the stages underflows.",
            ),
        ],
        working=[
            f"Squaring doubles the power: g² is {power(2 * gradient)}. That is under the "
            "threshold, so it is stored as 0, and its root is 0.",
            "g and ε are both above the threshold, so ε is all that is left to divide by.",
            f"The update is {power(gradient)} / {power(epsilon)} = {num(update)}, where it should "
            "be about 1.",
        ],
    )


GENERATORS = [
    overflow_threshold,
    underflow_threshold,
    doublings_left,
    failing_stage,
    softmax_shift,
    adam_update,
]

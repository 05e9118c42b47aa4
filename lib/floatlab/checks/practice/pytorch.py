"""Practice for lesson 13: autocast, the training loop, hooks and tolerances."""

import math
from fractions import Fraction
from itertools import accumulate

from floatlab.checks.personal import Draw
from floatlab.checks.practice import paper
from floatlab.checks.practice.keys import ChoiceKey, NumberKey
from floatlab.checks.practice.paper import listed, num, term
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.formats import BF16

PRODUCTS = ("linear(x)", "x @ w")
STAGES = (*PRODUCTS, "relu(x)", "sigmoid(x)", "x + w", "x * w", "mse_loss(x, w)")


def _after_stage(stage: str, given: str, narrow: str) -> tuple[str, str]:
    """The dtype of a stage's result, and the reason."""
    if stage in PRODUCTS:
        return narrow, "is a matrix product, so autocast casts down"
    if stage.startswith("mse_loss"):
        return "FP32", "is a loss, so autocast casts up"
    if stage.endswith("w"):
        return "FP32", "is on neither list, so it takes the wider of its inputs' dtypes"
    return given, "is on neither list, so it keeps its input's dtype"


def autocast_dtype(draw: Draw) -> Problem:
    narrow = draw.choice(["FP16", "BF16"])
    stages = [draw.choice(STAGES[:-1])]
    stages.insert(draw.integer(0, 1), draw.choice(PRODUCTS))  # Without one, nothing is narrow.
    stages.append(draw.choice([*STAGES, *STAGES[2:4]]))
    now, working = "FP32", []
    for stage in stages:
        now, why = _after_stage(stage, now, narrow)
        working.append(f"`{stage}` {why}: {now}.")
    return Problem(
        text=f"`x`, `w` and the weights of `linear` are FP32. Under **{narrow}** autocast on a "
        f"CPU, we run {', then '.join(f'`x = {stage}`' for stage in stages)}. What is the dtype of "
        "the result?",
        answer=ChoiceKey(now, ("FP16", "BF16", "FP32")),
        mistakes=[
            WrongAnswer(
                "everything taken to be narrow",
                narrow,
                "Only a matrix product casts down. A loss casts up, and mixing with an FP32 "
                "tensor gives FP32. Follow the dtype through each stage.",
            ),
            WrongAnswer(
                "the output taken to be wide",
                "FP32",
                "A matrix product's output is narrow, and stays so until something widens it.",
            ),
        ],
        working=working,
    )


def autocast_product(draw: Draw) -> Problem:
    weight, x = draw.integer(130, 330) * 2 + 1, draw.choice([2, 4, 8])
    copy, other = paper.stored(weight, BF16), paper.other_neighbour(weight, BF16)
    return Problem(
        text=f"A linear layer has one FP32 weight, **{weight}**, and no bias. What does it give "
        f"for the input **{x}**, under BF16 autocast? BF16 has 7 fraction bits.",
        answer=NumberKey(copy * x),
        mistakes=[
            WrongAnswer(
                "the master copy used",
                weight * x,
                "The weight stays FP32, but the layer works on a BF16 copy. Round it first.",
            ),
            WrongAnswer(
                "the wrong neighbour",
                other and other * x,
                "The copy is the nearest BF16 value, and a tie goes to the even count of steps.",
            ),
        ],
        working=[
            "Autocast makes a BF16 copy of the weight.",
            *paper.rounding(weight, BF16),
            f"A power of two multiplies exactly: {num(copy)} × {x} = {num(copy * x)}.",
        ],
    )


def accumulated_gradient(draw: Draw) -> Problem:
    count, scale = draw.choice([2, 4]), 2 ** draw.integer(5, 10)
    gradients = [Fraction(draw.integer(1, 12), 4) for _ in range(count)]
    total = sum(gradients, Fraction())
    return Problem(
        text=f"On the batches of one group, a weight's true gradients are **{listed(gradients)}**. "
        f"Each loss is divided by the size of the group, and the scaler's scale is **{scale}**. "
        "What does the weight's .grad hold after the last backward pass, before unscaling?",
        answer=NumberKey(total / count * scale),
        mistakes=[
            WrongAnswer(
                "a sum for a mean", total * scale, f"Each loss was divided by {count}. Divide too."
            ),
            WrongAnswer(
                "already unscaled",
                total / count,
                "The scale stays on until `unscale_` or `scaler.step`. Multiply by it.",
            ),
            WrongAnswer(
                "only the last batch",
                gradients[-1] / count * scale,
                "`backward` adds to what is there. Add up all the batches.",
            ),
        ],
        working=[
            f"Gradients add up: {' + '.join(map(num, gradients))} = {num(total)}.",
            f"Dividing each loss makes that a mean: {num(total)} / {count} = {num(total / count)}.",
            f"It is still scaled: {num(total / count)} × {scale} = {num(total / count * scale)}.",
        ],
    )


def clipped_gradient(draw: Draw) -> Problem:
    first, second = draw.choice([(3, 4), (4, 3), (-3, 4), (-4, 3)])
    size, scale = Fraction(draw.choice([1, 2, 4, 8, 16]), 4), 2 ** draw.integer(6, 10)
    limit = draw.choice([1, 2, 5])
    norm, true = 5 * size, first * size
    clipped = true * min(Fraction(1), limit / norm)
    outcome = (
        f"That is above the limit, so shrink: {num(true)} × {limit} / {num(norm)} = {num(clipped)}."
        if norm > limit
        else f"That is within the limit, so the first element stays at {num(clipped)}."
    )
    return Problem(
        text=f"A model has two weights, and their .grad holds **{num(true * scale)}, "
        f"{num(second * size * scale)}** at a scale of **{scale}**. We unscale, and then clip to a "
        f"norm of **{limit}**. What is the first weight's gradient now?",
        answer=NumberKey(clipped),
        mistakes=[
            WrongAnswer(
                "clipped before unscaling",
                Fraction(first * limit, 5 * scale),
                "The limit is for the true gradient. Divide by the scale first.",
            ),
            WrongAnswer(
                "each element clipped",
                max(-limit, min(limit, true)),
                "Clipping looks at the norm of the whole gradient, and shrinks all of it alike.",
            ),
            WrongAnswer(
                "stretched to the limit",
                Fraction(first * limit, 5),
                "A gradient that is within the limit stays as it is.",
            ),
        ],
        working=[
            f"Divide both by {scale}: the true gradient is ({num(true)}, {num(second * size)}).",
            f"Its norm is the square root of {term(true)}² + {num(second * size)}², which is "
            f"{num(norm)}.",
            outcome,
        ],
    )


def updates_made(draw: Draw) -> Problem:
    size, groups = draw.choice([4, 5, 8, 10]), draw.integer(6, 12)
    first, second = draw.integer(0, 2), draw.integer(3, groups - 1)
    bad = [first * size + draw.integer(0, 1), first * size + draw.integer(2, size - 1)]
    bad.append(second * size + draw.integer(0, size - 1))
    bad += [bad[-1] + 1] * (bad[-1] + 1 < size * groups and draw.integer(0, 1))
    spoilt = sorted({batch // size for batch in bad})
    return Problem(
        text=f"A loop with a scaler goes through **{size * groups}** batches, and accumulates "
        f"**{size}** for each update. Counting from 0, batches **{listed(bad)}** overflow. How "
        "many times do the weights change?",
        answer=NumberKey(groups - len(spoilt), whole=True),
        mistakes=[
            WrongAnswer(
                "a skip for each bad batch",
                groups - len(bad),
                "Two bad batches in one group cost just one update. See which group each is in.",
            ),
            WrongAnswer(
                "only the batch left out",
                groups,
                "An infinity stays in the sum, so its whole group's update is skipped.",
            ),
        ],
        working=[
            f"There are {size * groups} / {size} = {groups} groups.",
            f"Divide each bad batch's number by {size}, and round down. They fall in groups "
            f"{listed(spoilt)}.",
            f"Each of those is skipped: {groups} − {len(spoilt)} = {groups - len(spoilt)}.",
        ],
    )


def first_overflow(draw: Draw) -> Problem:
    x, culprit = draw.choice([1, 2, 3, 4]), draw.integer(2, 4)
    factors = [draw.choice([4, 8, 16]) for _ in range(culprit - 1)]
    factors.append(2 ** math.ceil(math.log2(65536 / (x * math.prod(factors)))))
    values = list(accumulate(factors, lambda value, factor: value * factor, initial=x))
    later = [Fraction(1, draw.choice([2, 4])), Fraction(0)]
    stages = zip(values, factors, values[1:], strict=False)
    return Problem(
        text=f"The layers of an FP16 model multiply by **{listed([*factors, *later])}**, in that "
        f"order. Its input is **{x}**, and its output is NaN. Hooks look for the first output that "
        "is not finite. In which layer, counting from 1, do they find it? FP16 ends at 65504.",
        answer=NumberKey(culprit, whole=True),
        mistakes=[
            WrongAnswer(
                "the first NaN",
                culprit + 2,
                "That layer makes a NaN, from 0 times infinity. Look for where the infinity began.",
            ),
            WrongAnswer(
                "one layer early",
                culprit - 1,
                "Its output still fits. A hook sees what comes out of a layer, and counts from 1 "
                "here.",
            ),
        ],
        working=[
            *(f"Layer {n}: {a} × {b} = {c}." for n, (a, b, c) in enumerate(stages, 1)),
            f"That overflows, and no later layer can undo it. The answer is layer {culprit}.",
        ],
    )


def allowed_error(draw: Draw) -> Problem:
    expected = draw.integer(2, 40) * draw.choice([-1, 1, -10, 10])
    rtol, atol = Fraction(1, draw.choice([100, 1000])), Fraction(draw.choice([1, 2, 5]), 100)
    relative = rtol * abs(expected)
    return Problem(
        text=f"A test calls assert_close with an rtol of **{num(rtol)}** and an atol of "
        f"**{num(atol)}**. One expected value is **{num(expected)}**. What is the largest error "
        "that passes there?",
        answer=NumberKey(atol + relative),
        mistakes=[
            WrongAnswer(
                "the larger of the two",
                max(atol, relative),
                "PyTorch adds the two parts. It is `math.isclose` that takes the larger.",
            ),
            WrongAnswer(
                "rtol taken as absolute",
                atol + rtol,
                "`rtol` is a share of the expected value. Multiply by that value's magnitude.",
            ),
            WrongAnswer(
                "the sign kept",
                atol + rtol * expected,
                "The relative part goes by the expected value's magnitude. Drop its sign.",
            ),
        ],
        working=[
            f"The relative part is {num(rtol)} × {abs(expected)} = {num(relative)}.",
            f"Add the absolute part: {num(relative)} + {num(atol)} = {num(atol + relative)}.",
        ],
    )


GENERATORS = [
    autocast_dtype,
    autocast_product,
    clipped_gradient,
    accumulated_gradient,
    updates_made,
    first_overflow,
    allowed_error,
]

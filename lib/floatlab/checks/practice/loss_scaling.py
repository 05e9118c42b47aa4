"""Practice for lesson 5: choosing a loss scale, and following a scaler."""

from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice import paper
from floatlab.checks.practice.keys import NumberKey
from floatlab.checks.practice.paper import brief, counted, listed, num, term, two
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.formats import FP16
from floatlab.views.text import power


def _significand(draw: Draw) -> Fraction:
    return 1 + Fraction(draw.integer(1, 9), 10)


def scale_to_normal(draw: Draw) -> Problem:
    significand, exponent = _significand(draw), draw.integer(-32, -26)
    shift = FP16.min_exponent - exponent
    return Problem(
        text=f"A gradient of **{num(significand)} × {power(exponent)}** underflows in FP16. What "
        "is the smallest loss scale, a power of two, that makes it a normal number? FP16's "
        "smallest normal value is 2⁻¹⁴, and its smallest subnormal is 2⁻²⁴.",
        answer=NumberKey(two(shift)),
        mistakes=[
            WrongAnswer(
                "only a subnormal",
                two(shift - FP16.fraction_bits),
                "A chip that flushes to zero would still erase that. Aim for 2⁻¹⁴.",
            ),
            WrongAnswer("the power instead", shift, "That is the power. Give 2 to that power."),
            WrongAnswer(
                "scale upside down",
                two(-shift),
                "A loss scale multiplies, so to enlarge a gradient it must be above 1.",
            ),
        ],
        working=[
            "A power of two changes only the power. The significand is already between 1 and 2, "
            "so the power has to reach −14.",
            f"It must rise by −14 − {term(exponent)} = {shift}.",
            f"So the scale is {power(shift)} = {2**shift}.",
        ],
    )


def scale_round_trip(draw: Draw) -> Problem:
    significand, shift, places = _significand(draw), draw.integer(6, 12), draw.integer(1, 3)
    exponent = -24 + places - shift
    count = significand * 2**places
    back = Fraction(round(count), 2**places)
    return Problem(
        text=f"A gradient of **{num(significand)} × {power(exponent)}** is multiplied by a scale "
        f"of **{power(shift)}**, stored in FP16, and unscaled in FP32. It comes back as what times "
        f"{power(exponent)}? FP16's subnormals are steps of 2⁻²⁴.",
        answer=NumberKey(back),
        mistakes=[
            WrongAnswer(
                "not rounded",
                significand,
                "Even scaled, it is a subnormal. Round it to a whole number of steps of 2⁻²⁴.",
            ),
            WrongAnswer(
                "unscaled in FP16",
                0,
                "It is scaled while it is in FP16, and FP32 has room for the result. Scale first.",
            ),
            WrongAnswer(
                "the count of steps",
                round(count),
                f"That is the count of steps that is stored. Divide by {2**places} to undo the "
                "change of power.",
            ),
        ],
        working=[
            f"Multiply: the power becomes {num(exponent)} + {shift} = {num(exponent + shift)}, "
            f"which is {places} above −24.",
            f"Store: the count of steps is {num(significand)} × {2**places} = {num(count)}. "
            f"{paper.nearest_whole(count)}",
            f"Unscale, which is exact in FP32. In place of {num(significand)} we have "
            f"{round(count)} / {2**places} = {num(back)}.",
        ],
    )


def largest_scale(draw: Draw) -> Problem:
    gradient = Fraction(draw.integer(3, 60), draw.choice([1, 10]))
    scale = two(paper.power_of(65520 / gradient))
    return Problem(
        text=f"The largest gradient is **{num(gradient)}**, and FP16 overflows at 65520. What is "
        "the largest loss scale, a power of two, at which it is still finite?",
        answer=NumberKey(scale),
        mistakes=[
            WrongAnswer(
                "rounded up",
                2 * scale,
                f"That gives {num(2 * scale * gradient)}. Take the power of two below the limit.",
            ),
            WrongAnswer(
                "the power instead",
                paper.power_of(scale),
                "That is the power. Give 2 to that power.",
            ),
        ],
        working=[
            f"The scale must stay under 65520 / {num(gradient)} = {num(65520 / gradient, 6)}.",
            f"That lies between the powers of two {num(scale)} and {num(2 * scale)}.",
            f"Check the lower: {num(gradient)} × {num(scale)} = {num(gradient * scale)}, which "
            f"fits. So the scale is {num(scale)}.",
        ],
    )


def _scales(start: int, interval: int, steps: list[str], resets: bool = True) -> list[int]:
    """The scale after each step. A scaler that never `resets` keeps its streak on an overflow."""
    scale, streak, scales = start, 0, []
    for step in steps:
        if step == "overflow":
            scale, streak = scale // 2, 0 if resets else streak
        elif (streak := streak + 1) == interval:
            scale, streak = scale * 2, 0
        scales.append(scale)
    return scales


def follow_scaler(draw: Draw) -> Problem:
    start, interval = 2 ** draw.integer(8, 13), draw.integer(2, 3)
    runs = [draw.integer(1, 4), draw.integer(0, 3), draw.integer(1, 4)]
    steps = [step for run in runs for step in ["overflow", *["good"] * run]][1:]
    scales, working, done = _scales(start, interval, steps), [], 0
    for run in runs:
        if done:
            working.append(f"The overflow halves it to {scales[done - 1]}, and ends the streak.")
        if run:
            full = counted(run // interval, "full streak") if run >= interval else "no full streak"
            working.append(
                f"{counted(run, 'good step')}: {full} of {interval}. The scale is "
                f"{scales[done + run - 1]}."
            )
        done += run + 1
    return Problem(
        text=f"A dynamic scaler has a scale of **{start}** and a growth interval of "
        f"**{interval}**. The steps go: **{', '.join(steps)}**. What is the scale afterwards?",
        answer=NumberKey(scales[-1]),
        mistakes=[
            WrongAnswer(
                "streak kept",
                _scales(start, interval, steps, resets=False)[-1],
                "The good steps must come in a row. Count from 0 again after an overflow.",
            ),
            WrongAnswer(
                "doubled a step late",
                _scales(start, interval + 1, steps)[-1],
                f"Double the scale as soon as the streak reaches {interval}.",
            ),
            WrongAnswer(
                "doubled at every good step",
                _scales(start, 1, steps)[-1],
                f"Double it only after {interval} good steps in a row.",
            ),
        ],
        working=working,
    )


def steps_skipped(draw: Draw) -> Problem:
    start, ceiling = (
        2 ** draw.integer(15, 17),
        draw.integer(2, 9) * draw.choice([50, 100, 300, 1000]),
    )
    count = paper.power_of(start) - paper.power_of(ceiling)
    return Problem(
        text=f"A dynamic scaler starts at **{start}**. The gradients overflow at any scale above "
        f"**{ceiling}**. How many steps are skipped before the first good one?",
        answer=NumberKey(count, "steps", whole=True),
        mistakes=[
            WrongAnswer(
                "the good step counted",
                count + 1,
                f"The step at {start >> count} is not skipped. Count only those that overflow.",
            ),
            WrongAnswer(
                "the first step left out",
                count - 1,
                f"List every scale above {ceiling}, starting with {start} itself.",
            ),
        ],
        working=[
            "Each overflow skips the step, and halves the scale.",
            f"These overflow: {listed(start >> times for times in range(count))}.",
            f"Then {start >> count} is low enough, after skipping {count} steps.",
        ],
    )


def clip_too_soon(draw: Draw) -> Problem:
    limit, scale = draw.choice([1, 2, 4]), 2 ** draw.integer(6, 12)
    norm = Fraction(draw.choice([1, 2, 3, 6, 10, 20]), 4)
    return Problem(
        text=f"The true gradient's norm is **{num(norm)}**, the loss scale is **{scale}**, and the "
        f"limit for clipping is **{limit}**. By mistake, the code clips first and unscales "
        "afterwards. What norm reaches the optimizer?",
        answer=NumberKey(Fraction(limit, scale)),
        mistakes=[
            WrongAnswer(
                "the proper order",
                min(norm, limit),
                "That is what should arrive. Here the clip sees the scaled norm, so start there.",
            ),
            WrongAnswer(
                "never scaled",
                norm / scale,
                f"The gradient is born {scale} times larger. Multiply, then clip, then divide.",
            ),
        ],
        working=[
            f"The scaled norm is {num(norm)} × {scale} = {num(norm * scale)}.",
            f"That is over the limit, so it is clipped to {limit}.",
            f"Unscaling leaves {limit} / {scale} = {brief(Fraction(limit, scale))}.",
        ],
    )


GENERATORS = [
    scale_to_normal,
    scale_round_trip,
    largest_scale,
    steps_skipped,
    follow_scaler,
    clip_too_soon,
]

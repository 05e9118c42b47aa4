"""Lesson 1's explorers: the fields of a code, the fraction as a ruler, and five formats."""

import math
from fractions import Fraction

import numpy as np
from markupsafe import Markup

from floatlab.casting import decode, encode, split_fields
from floatlab.explorers.controls import Bits, Choice, NumberBox, Slider
from floatlab.explorers.explorer import Explorer
from floatlab.formats import BF16, E4M3, E5M2, FP16, FP32, FloatFormat
from floatlab.views import html
from floatlab.views.chart import BLUE, GREY, ORANGE, RED, Axis, Chart, Line, Panel, Points, Rule
from floatlab.views.text import field_bits, number, power
from floatlab.views.worked import in_each_format


def flip_bits(fmt: FloatFormat, start: float = 1.5) -> Explorer:
    return Explorer(
        f"{fmt.name}, bit by bit",
        lambda code: reading(code, fmt),
        code=Bits(fmt, encode(start, fmt)),
    )


def reading(code: int, fmt: FloatFormat) -> Markup:
    """What each field of a code means, and the value that they make together."""
    sign, exponent, fraction = split_fields(code, fmt)
    boxes = [
        html.in_field(*field) for field in zip(html.FIELDS, field_bits(code, fmt), strict=True)
    ]
    value = decode(code, fmt)
    if not math.isfinite(value):
        special = f"This pattern is set aside to mean {number(value)}. Lesson 3 is about these."
        return html.paragraph(html.bit_strip(code, fmt), " ", special)

    hidden, parts = int(exponent > 0), 2**fmt.fraction_bits
    significand = number(hidden + Fraction(fraction, parts), 30)
    scale = power(max(exponent - fmt.bias, fmt.min_exponent))
    meaning = f"{exponent} - bias {fmt.bias} = {exponent - fmt.bias}, so the scale is {scale}"
    if not hidden:
        meaning = f"all zeros is special (lesson 3): no hidden 1, and the scale is {scale}"
    rows = [
        ["Sign", boxes[0], "negative" if sign else "positive"],
        ["Exponent", boxes[1], meaning],
        ["Fraction", boxes[2], f"{hidden} + {fraction}/{parts} = {significand}"],
    ]
    total = html.strong(f"{'-' if sign else '+'}{significand} × {scale} = {number(value, 20)}")
    formula = Markup('<p class="fl-large">{}</p>').format(total)
    return formula + html.table(["Field", "Bits", "Meaning"], rows)


def ruler() -> Explorer:
    wanted = {"1.6 (from 0.1)": 1.6, "1.333… (from 1/3)": 4 / 3, "1.625 (from 6.5)": 1.625}
    return Explorer(
        "Each fraction bit halves the step",
        draw_ruler,
        fraction_bits=Slider("Fraction bits", range(1, 8), start=2),
        target=Choice("Significand wanted", wanted),
    )


def draw_ruler(fraction_bits: int, target: float) -> tuple[Chart, Markup]:
    """The significands from 1 to 2 as marks on a ruler, and the one nearest to `target`."""
    parts = 2**fraction_bits
    steps = (target - 1) * parts
    nearest = 1 + round(steps) / parts
    marks = 1 + np.arange(parts + 1) / parts
    # Each row keeps the marks of the row above, and adds one between each pair.
    rows = [1 + np.arange(2**bits + 1) / 2**bits for bits in range(1, fraction_bits)]
    earlier = [
        Points(row, bits, marker="|", size=8, style=GREY) for bits, row in enumerate(rows, 1)
    ]
    path = [1 + round((target - 1) * 2**bits) / 2**bits for bits in range(1, fraction_bits + 1)]
    panel = Panel(
        Axis("significand", 0.98, 2.02),
        Axis("fraction bits", 7.6, 0.4, ticks=tuple((n, str(n)) for n in range(1, 8))),
        [
            *earlier,
            Points(marks, fraction_bits, marker="|", size=14, label="can be stored", style=BLUE),
            Rule(target, label="wanted", style=RED),
            Line(path, range(1, fraction_bits + 1), style=GREY, width=1),
            Points(nearest, fraction_bits, size=8, label="nearest", style=ORANGE),
        ],
    )
    words = (
        f"{target:.5g} is {steps:.5g} steps of 1/{parts} above 1. The nearest is mark "
        f"{round(steps)}, at {number(nearest)}, which is off by {abs(nearest - target):.2g}."
    )
    return Chart(panel, alt=f"Rulers from 1 to 2, finer on each row. {words}"), html.paragraph(
        words
    )


def five_formats() -> Explorer:
    return Explorer(
        "One number in five formats",
        lambda value: in_each_format(value, [FP32, FP16, BF16, E4M3, E5M2]).html,
        value=NumberBox("Number", "0.1"),
    )

"""Lesson 2's explorers: where a format puts its values, and in what order."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from markupsafe import Markup

from floatlab.casting import Floats, all_values, spacing, split_fields
from floatlab.explorers.controls import Choice, Slider
from floatlab.explorers.explorer import Explorer
from floatlab.formats import E4M3, E5M2, FloatFormat
from floatlab.views import html
from floatlab.views.chart import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Axis,
    Band,
    Chart,
    Line,
    Mark,
    Panel,
    Points,
    Text,
)
from floatlab.views.text import number, power

TOY = FloatFormat(3, 2)
# Three ways to read a 3-bit exponent field as a power.
READINGS: dict[str, Callable[[int], int]] = {
    "with a sign bit of its own": lambda field: field if field < 4 else 4 - field,
    "in two's complement": lambda field: field if field < 4 else field - 8,
    "with a bias of 3": lambda field: field - 3,
}


def number_line() -> Explorer:
    edges = [quarters * 2.0**k for k in range(-7, 14) for quarters in (4, 5, 6, 7)]
    return Explorer(
        "Zoom along the number line",
        draw_number_line,
        edge=Slider("Right-hand edge", edges, start=10, text="{:g}".format),
    )


def draw_number_line(edge: float) -> tuple[Chart, Markup]:
    """The normal values of the two FP8 formats from 0 to `edge`."""
    top = math.frexp(edge)[1] - 1
    marks: list[Mark] = []
    for exponent in range(top - 2, top + 1):
        at = 2.0**exponent / edge
        height = 1.45 + 0.3 * (exponent % 2)  # On a phone, labels side by side would touch.
        marks += [Line([at, at], [-0.5, height - 0.15], style=GREY, width=0.8)]
        marks += [Text(at, height, f"{2**exponent}" if exponent >= 0 else f"1/{2**-exponent}")]
    rows = []
    for row, fmt, style in ((1, E4M3, BLUE), (0, E5M2, ORANGE)):
        values = normal_values(fmt)
        seen = values[values <= edge]
        marks.append(Points(seen / edge, row, marker="|", size=22, label=fmt.name, style=style))
        step = number(spacing(edge, fmt)) if edge <= fmt.max else f"none: it ends at {fmt.max:g}"
        rows.append([fmt.name, f"{seen.size} of {values.size}", step])
    across = Axis("value, on an ordinary linear scale", 0, 1.03, ticks=((0, "0"), (1, "edge")))
    panel = Panel(across, Axis("", -0.5, 1.9, ticks=((0, "E5M2"), (1, "E4M3"))), marks)
    alt = f"The values of E4M3 and E5M2 from 0 to {edge:g}. They crowd together toward zero."
    table = html.table(["Format", "Positive normal values in view", "Step at the edge"], rows)
    return Chart(panel, alt=alt, height=220), table


def normal_values(fmt: FloatFormat) -> Floats:
    return all_values(fmt)[2**fmt.fraction_bits :]


def design(low: float, high: float) -> Explorer:
    return Explorer(
        "Design an 8-bit format",
        partial(draw_design, low=low, high=high),
        exponent_bits=Slider("Exponent bits", range(2, 6), start=3),
        bias=Slider("Bias", range(25), start=3),
    )


def draw_design(exponent_bits: int, bias: int, low: float, high: float) -> tuple[Chart, Markup]:
    """An 8-bit format's normal values and their steps, against a range that it should cover."""
    fmt = FloatFormat(exponent_bits, 7 - exponent_bits, bias)
    values = normal_values(fmt)
    ticks = tuple((2.0**k, power(k)) for k in range(-24, 33, 8))
    shares = tuple((share, f"{share}%") for share in (1, 3, 10, 30))
    panel = Panel(
        Axis("value", 2.0**-24, 2.0**32, log=2, ticks=ticks),
        Axis("step, as a share of the value", 1, 35, log=10, ticks=shares),
        [
            Band(low, high, label=f"wanted: {low:g} to {high:g}", style=GREEN),
            Points(values, 100 * spacing(values, fmt) / values, size=3, label="normal values"),
        ],
    )
    ends = {"low": fmt.smallest_normal > low, "high": fmt.max < high}
    missed = " and the ".join(end for end, is_missed in ends.items() if is_missed)
    verdict = f"It misses the {missed} end." if missed else "It covers the range."
    words = (
        f"{exponent_bits} exponent bits leave {fmt.fraction_bits} for the fraction: "
        f"{2**exponent_bits - 2} binades of {2**fmt.fraction_bits} values, from "
        f"{fmt.smallest_normal:.3g} to {fmt.max:.4g}. "
    )
    chart = Chart(panel, alt=f"A format's values over a wanted range. {words}{verdict}", height=270)
    return chart, html.paragraph(words) + html.paragraph(html.strong(verdict))


def code_order() -> Explorer:
    return Explorer(
        "Do larger codes have larger values?",
        draw_code_order,
        power_of=Choice("Store the power", READINGS),
        code=Slider("Code", range(TOY.sign_mask), start=15),
    )


def draw_code_order(power_of: Callable[[int], int], code: int) -> tuple[Chart, Markup]:
    """The value of each positive code of the toy format, if no field were set aside."""
    codes = range(TOY.sign_mask)
    fields = [split_fields(each, TOY) for each in codes]
    values = [(1 + fraction * TOY.eps) * 2.0 ** power_of(field) for _, field, fraction in fields]
    falls = [each for each in codes[1:] if values[each] < values[each - 1]]
    ticks = tuple((float(each), f"{each >> 2:03b} 00") for each in codes[::4])
    panel = Panel(
        Axis("code: the exponent and fraction fields", -1, len(codes), ticks=ticks),
        Axis("value", 2.0**-5, 2.0**5.5, log=2),
        [
            Line(codes, values, style=GREY, width=1),
            Points(codes, values, size=4, label="value of a code"),
            Points(falls, np.take(values, falls), size=9, label="below the one before", style=RED),
            Points(code, values[code], size=13, hollow=True, label="this code", style=ORANGE),
        ],
    )
    _, field, fraction = fields[code]
    order = (
        f"Places where the next code has a smaller value: {len(falls)}."
        if falls
        else "Every code has a larger value than the one before."
    )
    sum_shown = f" is {1 + fraction * TOY.eps:g} × {power(power_of(field))} = {values[code]:g}. "
    chart = Chart(panel, alt=f"Value against code. {order}", height=270)
    return chart, html.paragraph(html.bit_strip(code, TOY), sum_shown, html.strong(order))

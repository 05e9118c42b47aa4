"""Lesson 6's explorers: the top half of FP32, BF16's error, and the updates that it loses."""

import math

import numpy as np
from markupsafe import Markup

from floatlab.arithmetic import Arithmetic
from floatlab.casting import Floats, Number, decode, encode, round_to, spacing
from floatlab.explorers.controls import NumberBox, Slider, format_choice
from floatlab.explorers.explorer import Explorer
from floatlab.formats import BF16, FP16, FP32, FloatFormat
from floatlab.views import html
from floatlab.views.chart import BLUE, GREY, ORANGE, RED, Axis, Chart, Line, Mark, Panel, Points
from floatlab.views.text import number

UPDATES = 400
SHORT = "{:g}".format


def top_half() -> Explorer:
    return Explorer("FP32, cut in two", two_halves, x=NumberBox("Number", "0.1"))


def two_halves(x: Number) -> Markup:
    """The FP32 bits of `x`, and the BF16 values that truncating and rounding them give."""
    bits, single = encode(x, FP32), round_to(x, FP32)
    top, low = divmod(bits, 2**16)
    rows = [
        ["FP32", html.join([html.bit_strip(top, BF16), " ", _low_half(low)]), number(single, 9)]
    ]
    for name, code in (("Truncated", top), ("Rounded", encode(single, BF16))):
        rows.append([name, html.bit_strip(code, BF16), number(decode(code, BF16), 9)])
    verdict = _beyond_fp32(x, single) or _cut(low)
    return html.table(["Kept as", "Bits", "Value"], rows) + html.paragraph(verdict)


def _beyond_fp32(x: Number, single: float) -> str:
    """What to say if FP32 had no number to cut, and otherwise nothing."""
    if math.isnan(single):
        return "This NaN has a 1 in the top half of its fraction, so it is still NaN after the cut."
    if math.isinf(single) and x != single:
        return "This number is too large even for FP32, so it was infinite before the cut."
    if single == 0 and x != 0:
        return "This number is too small even for FP32, so it was zero before the cut."
    return ""


def _cut(low: int) -> str:
    if low == 0:
        return "The low half is all zeros, so the cut loses nothing."
    if low == 2**15:
        return "The low half is exactly half a step: a tie, which the even code wins."
    way = "away from" if low > 2**15 else "toward"
    return f"The low half is worth {low / 2**16:.5g} of a step, so rounding goes {way} zero."


def _low_half(low: int) -> Markup:
    return html.in_field("fraction", f"{low:016b}")


def error_by_size() -> Explorer:
    sizes = [float(f"{digits}e{power}") for power in range(-9, 6) for digits in (1.357, 4.321)]
    return Explorer("FP16 against BF16", errors_at, x=Slider("Number", sizes, 1.357, SHORT))


def errors_at(x: float) -> tuple[Chart, Markup]:
    """The most that FP16 and BF16 can be off at each size, and how far off they are at `x`."""
    sizes = 2.0 ** np.arange(-31, 20, 1 / 8)
    marks: list[Mark] = []
    rows = []
    for fmt, style in ((FP16, ORANGE), (BF16, BLUE)):
        worst = np.where(sizes > fmt.max, 1, np.minimum(spacing(sizes, fmt) / 2 / sizes, 1))
        stored = round_to(x, fmt)
        error = abs(stored - x) / x
        marks.append(Line(sizes, worst, label=f"{fmt.name}, at worst", style=style))
        at = np.clip(error, 5e-6, 1)
        marks.append(Points(x, at, size=8, label=f"{fmt.name}, this number", style=style))
        rows.append([fmt.name, number(stored, 7), f"{error:.3%}" if stored < math.inf else "inf"])
    ticks = tuple((10.0**k, f"{10.0 ** (k + 2):g}%") for k in range(-5, 1))
    panel = Panel(
        Axis("magnitude", sizes[0], sizes[-1], log=10),
        Axis("relative error", 4e-6, 2, log=10, ticks=ticks),
        marks,
    )
    alt = (
        "Relative error against magnitude. BF16's is level. FP16's is 8 times lower in its normal "
        f"range, and total at both ends. At {x:g}, FP16's is {rows[0][2]} and BF16's {rows[1][2]}."
    )
    return Chart(panel, alt=alt), html.table(["Format", f"{x:g} is stored as", "Error"], rows)


def vanishing_update() -> Explorer:
    updates = [float(f"{digit}e{power}") for power in range(-5, -1) for digit in (1, 2, 3, 4, 6)]
    return Explorer(
        "The same small update, again and again",
        draw_vanishing_update,
        fmt=format_choice(BF16, FP16),
        weight=Slider("Weight", [2.0**power for power in range(-6, 4)], 1.0, SHORT),
        update=Slider("Update", updates, 0.001, SHORT),
    )


def draw_vanishing_update(fmt: FloatFormat, weight: float, update: float) -> tuple[Chart, Markup]:
    """A weight under a steady update, kept in `fmt` alone and behind an FP32 master copy."""
    weight = round_to(weight, fmt)
    terms, counts = repeated_updates(weight, update), np.arange(UPDATES + 1)
    alone = Arithmetic(FP32).running_sum(terms, accumulator=fmt)
    copies = Arithmetic(fmt).store(Arithmetic(FP32).running_sum(terms))
    panel = drift_panel(
        Line(
            counts, (copies - weight) / update, steps=True, label="with a master copy", style=BLUE
        ),
        Line(counts, (alone - weight) / update, steps=True, label="without one", style=RED),
    )
    words = (
        f"Each update is {update / spacing(weight, fmt):.3g} of a step at the start. The weight "
        f"should go from {weight:.5g} to {terms.sum():.5g}. It reaches {copies[-1]:.5g} with a "
        f"master copy, and {alone[-1]:.5g} without."
    )
    return Chart(panel, alt=f"A weight's progress over its updates. {words}"), html.paragraph(words)


def drift_panel(*marks: Mark) -> Panel:
    """Axes for how far a weight has moved, in units of one update, with the ideal diagonal.

    Rounding up can at most double an update, so the axis goes to twice the ideal.
    """
    return Panel(
        Axis("updates applied", 0, UPDATES),
        Axis("distance moved, in updates", -0.05 * UPDATES, 2.05 * UPDATES),
        [*marks, Line([0, UPDATES], [0, UPDATES], width=1.2, label="exact", style=GREY)],
    )


def repeated_updates(weight: float, update: float) -> Floats:
    """The terms of a sum: a weight, and then the same update many times."""
    return np.array([weight, *[update] * UPDATES])

"""Lesson 3's explorers: the codes that are not normal numbers."""

import math
from fractions import Fraction

import numpy as np
from markupsafe import Markup

from floatlab.casting import all_values, decode, encode, round_to, split_fields
from floatlab.explorers.bias import TOY, normal_values
from floatlab.explorers.controls import Bits, Slider, Toggle, format_choice
from floatlab.explorers.explorer import Explorer
from floatlab.formats import E4M3, E5M2, FP16, FloatFormat
from floatlab.views import html
from floatlab.views.chart import BLACK, GREEN, GREY, ORANGE, RED, Axis, Chart, Line, Panel, Points
from floatlab.views.magnitudes import range_bands
from floatlab.views.text import number, power
from floatlab.views.worked import error_text


def near_zero() -> Explorer:
    values = [value for value in normal_values(TOY).tolist() if value <= 1]
    return Explorer(
        "Subtraction next to zero",
        draw_near_zero,
        a=Slider("a", values, start=0.75),
        b=Slider("b", values, start=0.3125),
        subnormals=Toggle("Fill the hole with subnormals"),
    )


def draw_near_zero(a: float, b: float, subnormals: bool) -> tuple[Chart, Markup]:
    """The toy format around zero, and where the difference of two of its values lands."""
    normals = normal_values(TOY)
    small = all_values(TOY)[1 : 2**TOY.fraction_bits] if subnormals else np.empty(0)
    stored = round_to(a - b, TOY, flush_subnormals=not subnormals)
    quarters = tuple((k / 4, f"{k / 4:g}".replace("-", "−")) for k in range(-4, 5))
    panel = Panel(
        Axis("value", -1.04, 1.04, ticks=quarters),
        Axis("", -0.6, 2.5, ticks=((0, "stored"), (1, "exact a − b"), (2, "a and b"))),
        [
            Points([*-normals, 0, *normals], 0, marker="|", size=20, label="normal, or zero"),
            Points([*-small, *small], 0, marker="d", size=6, label="subnormal", style=ORANGE),
            Line([a, a - b, b], [2, 1, 2], style=GREY, width=1),
            Line([a - b, stored], [1, 0], style=GREY, width=1),
            Points([a, b], 2, size=8, style=GREEN),
            Points(a - b, 1, marker="o", size=7, style=BLACK),
            Points(stored, 0, marker="o", size=14, hollow=True, label="result", style=RED),
        ],
    )
    words = f"{a:g} − {b:g} is {a - b:g}, and is stored as {stored:g}. "
    verdict = "Exact." if stored == a - b else "Rounded." if stored else "The difference is lost."
    chart = Chart(panel, alt=f"A number line around zero. {words}{verdict}", height=230)
    return chart, html.paragraph(words, html.strong(verdict))


def fading() -> Explorer:
    return Explorer(
        "A tenth, halved again and again",
        draw_fading,
        halvings=Slider("Halvings", range(24), start=0),
        fmt=format_choice(FP16, E5M2, E4M3),
        flush=Toggle("Flush to zero"),
    )


def draw_fading(halvings: int, fmt: FloatFormat, flush: bool) -> tuple[Chart, Markup]:
    """Significant bits against magnitude, and what is left of a tenth that keeps being halved."""
    x = 0.1 / 2**halvings
    stored = round_to(x, fmt, flush_subnormals=flush)
    kept = significant_bits(stored, fmt)
    ticks = tuple((2.0**k, power(k)) for k in range(-28, 1, 4))
    across = Axis("magnitude", 2.0**-28, 1, log=2, ticks=ticks)
    sizes = np.geomspace(across.low, across.high, 28 * 12 + 1)
    bits = [significant_bits(v, fmt) for v in round_to(sizes, fmt, flush_subnormals=flush).tolist()]
    marks = [
        *range_bands(fmt, across, flush)[:2],
        Line(sizes, bits, steps=True, label="bits kept"),
        Points(x, kept, size=10, label="this number", style=RED),
    ]
    whole = tuple((float(n), str(n)) for n in range(0, 12, 2))
    panel = Panel(across, Axis("significant bits", -0.6, 11.8, ticks=whole), marks)
    row = [f"{x:.4g}", html.bit_strip(encode(stored, fmt), fmt), f"{stored:.4g}", str(kept)]
    header = ["Number", "Code", "Stored value", "Significant bits", "Error"]
    alt = f"{fmt.name}'s significant bits fall toward zero. {x:.3g} keeps {kept} of them."
    table = html.table(header, [[*row, error_text(Fraction(x), stored)]])
    return Chart(panel, alt=alt, height=260), table


def significant_bits(value: float, fmt: FloatFormat) -> int:
    """The bits of a stored value's significand, from its first 1 on."""
    return min(int(abs(value) / fmt.smallest_subnormal).bit_length(), fmt.fraction_bits + 1)


def any_code() -> Explorer:
    return Explorer(
        "Every kind of code in E5M2",
        lambda code: draw_any_code(code, E5M2),
        code=Bits(E5M2, encode(E5M2.max, E5M2)),
    )


def draw_any_code(code: int, fmt: FloatFormat) -> Markup:
    """Which of the five kinds a code of an IEEE-style format is, and why."""
    _, exponent, fraction = split_fields(code, fmt)
    value = decode(code, fmt)
    fraction_is = "is not zero" if fraction else "is zero"
    if not math.isfinite(value):
        kind = "Not a number" if fraction else "Infinity"
        reason = f"The exponent field is all ones, and the fraction {fraction_is}."
    elif exponent == 0:
        kind = "Subnormal" if fraction else "Zero"
        reason = f"The exponent field is all zeros, and the fraction {fraction_is}."
    else:
        kind, reason = "Normal", "The exponent field is neither all zeros nor all ones."
    if value and math.isfinite(value):
        significand = f"{int(exponent > 0)} + {fraction}/{2**fmt.fraction_bits}"
        reason += f" Its size is ({significand}) × {power(max(exponent, 1) - fmt.bias)}."
    heading = Markup('<p class="fl-large">{}</p>').format(html.strong(f"{kind}: {number(value)}"))
    return heading + html.paragraph(reason)

"""Lesson 8's explorers: one group's grid, error against size, and clipping."""

import math
from functools import cache

import numpy as np
from markupsafe import Markup

from floatlab.explorers.controls import Choice, Slider, Toggle
from floatlab.explorers.explorer import Explorer
from floatlab.quantization import Group, int_scheme, quantize, relative_error
from floatlab.views import html
from floatlab.views.chart import BLACK, BLUE, GREEN, ORANGE, Axis, Chart, Line, Mark, Panel, Points
from floatlab.views.quantized import (
    TENSORS,
    cost_and_error,
    group_on_grid,
    plain_ticks,
    tensor_named,
)

GROUPS: tuple[Group, ...] = ("tensor", "channel", 256, 128, 64, 32, 16, 8, 4)
WIDTHS = (3, 4, 5, 6, 8)
CLIP_PERCENTS = range(30, 101, 2)
OUTLIER_PLACE = 15
CLIPPED_TENSOR = "down_proj weights"


def outlier() -> Explorer:
    sizes = [quarters / 4 for quarters in range(4, 24)]
    return Explorer(
        "One group on its grid",
        with_an_outlier,
        outlier=Slider(f"Weight {OUTLIER_PLACE}", [*sizes, 6.0625], 1.0, "{:.2f}".format),
        bits=Slider("Bits", range(2, 9), 4),
        zero_point=Toggle("Zero point"),
    )


def with_an_outlier(outlier: float, bits: int, zero_point: bool) -> tuple[Chart, Markup]:
    """32 real weights on their grid, after one of them is replaced by `outlier`."""
    group = tensor_named("down_proj weights")[123, 1472:1504].copy()
    group[OUTLIER_PLACE] = outlier
    q = quantize(group, int_scheme(bits, 32, zero_point))
    stored, scale, top = q.dequantize(), q.scales.item(), q.scheme.element.max
    whole = (
        np.arange(-top, top + 1) if q.zero_points is None else np.arange(top + 1) - q.zero_points
    )
    others = np.arange(32) != OUTLIER_PLACE
    words = (
        f"The scale is {scale:.3f}. The other 31 weights use {np.unique(stored[others]).size} of "
        f"the {whole.size} levels, {np.sum(stored[others] == 0)} of them are stored as zero, and "
        f"their relative error is {relative_error(stored[others], group[others]):.0%}."
    )
    ticks = plain_ticks([-2, 0, 2, 4, 6])  # few, so that their lines are not taken for levels
    up = Axis("Value", -3.3, 6.6, ticks=ticks)
    # Levels only a pixel or two apart would run together in a grey wash.
    stride = 1 if scale > 0.1 else 2 ** math.ceil(math.log2(0.3 / scale))
    levels = whole[whole % stride == 0] * scale
    label = "level" if stride == 1 else f"one level in {stride}"
    panel = group_on_grid(group, stored, [levels[levels > up.low]], up, label)
    alt = f"32 weights, each joined to the nearest of evenly spaced levels. {words}"
    return Chart(panel, alt=alt, height=420), html.paragraph(words)


def error_and_size() -> Explorer:
    # Another tensor, or a zero point, means quantizing 45 times more, so neither is drawn ahead.
    return Explorer(
        "Error against bits a weight",
        error_against_size,
        tensor=Choice("Tensor", {name: name for name in TENSORS[:3]}, ahead=False),
        bits=Slider("Bits", WIDTHS, 4),
        group=Slider("Group", GROUPS, "tensor"),
        zero_point=Toggle("Zero point", ahead=False),
    )


def error_against_size(
    tensor: str, bits: int, group: Group, zero_point: bool
) -> tuple[Chart, Markup]:
    """A curve for each width of integer, along which the groups shrink."""
    marks: list[Mark] = []
    for style, width in enumerate(WIDTHS):
        schemes = [int_scheme(width, each, zero_point) for each in GROUPS]
        costs, errors = zip(*(cost_and_error(tensor, scheme) for scheme in schemes), strict=True)
        marks.append(Line(costs, errors, style=style, width=1.2))
        marks.append(Points(costs, errors, style=style, size=4, label=f"int{width}"))
    scheme = int_scheme(bits, group, zero_point)
    cost, error = cost_and_error(tensor, scheme)
    marks.append(Points(cost, error, "o", 14, hollow=True, style=BLACK, label="your choice"))
    panel = Panel(
        Axis(
            "Bits a weight, with scales and zero points", 2.7, 14.3, ticks=plain_ticks(range(3, 15))
        ),
        Axis(
            "Relative error (%)", 0.1, 130, log=10, ticks=plain_ticks([0.1, 0.3, 1, 3, 10, 30, 100])
        ),
        marks,
    )
    words = f"{scheme.name}: {cost:.3f} bits a weight, relative error {error:.2f}%."
    alt = f"Error falls steeply with the first few scales, then slowly as groups shrink. {words}"
    return Chart(panel, alt=alt, height=360), html.paragraph(words)


def clipping() -> Explorer:
    return Explorer(
        f"Clipping the {CLIPPED_TENSOR} in int4",
        clip_trade,
        group=Choice("Group", {"whole row": 1536, "128": 128, "32": 32}),
        percent=Slider("Clip at", CLIP_PERCENTS, 100, "{}% of amax".format),
    )


def clip_trade(group: int, percent: int) -> tuple[Chart, Markup]:
    """The two kinds of error that a clip trades against each other."""
    rows = clipping_errors(group)
    clipping, rounding, total = zip(*rows, strict=True)
    here = rows[CLIP_PERCENTS.index(percent)]
    panel = Panel(
        Axis("Top of the grid, as a percentage of each group's amax", 28, 102),
        Axis("Relative error (%)", 0, 55),
        [
            Line(CLIP_PERCENTS, clipping, style=ORANGE, label="from clipping"),
            Line(CLIP_PERCENTS, rounding, style=GREEN, label="from rounding"),
            Line(CLIP_PERCENTS, total, style=BLUE, width=2.4, label="in all"),
            Points(percent, here[2], "o", 9, style=BLACK, label="your clip"),
        ],
    )
    words = "Error from clipping: {:.1f}%. From rounding: {:.1f}%. In all: {:.1f}%.".format(*here)
    alt = f"A lower clip means less rounding error and more clipping error. {words}"
    return Chart(panel, alt=alt), html.paragraph(words)


@cache
def clipping_errors(group: int) -> list[tuple[float, float, float]]:
    """At each of `CLIP_PERCENTS`, int4's error in percent: from clipping, from rounding, in all."""
    groups = tensor_named(CLIPPED_TENSOR).reshape(-1, group)
    amaxes, size, rows = np.abs(groups).max(axis=1, keepdims=True), np.linalg.norm(groups), []
    for percent in CLIP_PERCENTS:
        limit = amaxes * (percent / 100)
        kept = groups.clip(-limit, limit)
        stored = np.rint(kept / (limit / 7)) * (limit / 7)
        parts = (groups - kept, kept - stored, groups - stored)
        clipping, rounding, total = (float(100 * np.linalg.norm(part) / size) for part in parts)
        rows.append((clipping, rounding, total))
    return rows

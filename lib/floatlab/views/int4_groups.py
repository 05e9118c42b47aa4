"""Lesson 8's still pictures: where an even grid errs, and how far an outlier reaches."""

import numpy as np

from floatlab.casting import Floats
from floatlab.quantization import Scheme, quantize, relative_error
from floatlab.views.chart import GREY, Axis, Chart, Line, Mark, Panel, Points
from floatlab.views.quantized import plain_ticks

BINADES = 2.0 ** np.arange(-7, 1)  # where each starts
COLUMNS_SHOWN = 256


def error_by_magnitude(weights: Floats, *schemes: Scheme) -> Chart:
    """The root mean square of the errors, among the weights of each binade."""
    sizes = np.abs(weights)
    members = [(start <= sizes) & (sizes < 2 * start) for start in BINADES]
    marks: list[Mark] = []
    for style, scheme in enumerate(schemes):
        stored = quantize(weights, scheme).dequantize()
        typical = [np.sqrt(np.mean((stored - weights)[each] ** 2)) for each in members]
        label = f"{scheme.name}: {relative_error(stored, weights):.1%}"
        marks.append(Line(1.5 * BINADES, typical, label=label, style=style))
    across = Axis("Magnitude of the weight", 0.01, 2, 10, plain_ticks([0.01, 0.1, 1]))
    up = Axis("Typical error", 2e-4, 0.05, 10, plain_ticks([0.001, 0.01]))
    alt = "A float's error rises with the weight, and an integer's is nearly flat."
    return Chart(Panel(across, up, marks), alt=f"{alt} {_overall(marks)}")


def steps_along_a_row(weights: Floats, *schemes: Scheme) -> Chart:
    """The end of the row that has the amax, against the half step of each integer scheme.

    The schemes have a scale for each row, or for each group in a row.
    """
    row, width = np.abs(weights).max(axis=1).argmax(), weights.shape[1]
    columns = np.arange(width)[-COLUMNS_SHOWN:]
    lines: list[Mark] = []
    for style, scheme in enumerate(schemes):
        q = quantize(weights, scheme)
        halves = q.scales[row].repeat(scheme.group if isinstance(scheme.group, int) else width) / 2
        label = f"{scheme.name}: {relative_error(q.dequantize(), weights):.0%}"
        lines.append(
            Line(columns, halves[columns], steps=True, width=2.4, label=label, style=style)
        )
    dots = Points(columns, np.abs(weights[row, columns]), "o", 2.5, label="weight", style=GREY)
    across = Axis("Place in the row", columns[0] - 6, width + 6)
    up = Axis("Magnitude", 0.01, 10, 10, plain_ticks([0.01, 0.1, 1, 10]))
    alt = "An outlier raises the half step of every weight that shares its scale."
    return Chart(Panel(across, up, [dots, *lines]), alt=f"{alt} {_overall(lines)}", height=360)


def _overall(marks: list[Mark]) -> str:
    return f"Relative error of the whole matrix: {'; '.join(mark.label for mark in marks)}."

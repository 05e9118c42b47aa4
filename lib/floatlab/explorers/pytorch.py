"""Lesson 13's explorers. The lesson runs torch, and hands over functions that give tensors."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
from markupsafe import Markup

from floatlab.casting import Floats
from floatlab.casting.arrays import as_numpy
from floatlab.explorers.controls import Choice, Slider
from floatlab.explorers.explorer import Explorer
from floatlab.formats import FP16
from floatlab.views import html
from floatlab.views.chart import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    Axis,
    Bars,
    Chart,
    Line,
    Panel,
    Points,
    Rule,
)
from floatlab.views.text import power

Tensors = Mapping[str, Any]
Measure = Callable[[Any, float], Tensors]  # From a dtype and a number, to a tensor for each layer.


def gradients_by_layer(gradients: Measure, dtypes: Mapping[str, Any]) -> Explorer:
    """`gradients(dtype, scale)` gives each layer's weight gradient, from first layer to last."""
    return Explorer(
        "One backward pass, in PyTorch",
        partial(zeros_by_layer, cache(gradients)),
        dtype=Choice("Autocast", dtypes, start="FP16"),
        exponent=Slider("Loss scale", range(0, 25, 2), 0, power),
    )


def zeros_by_layer(gradients: Measure, dtype: Any, exponent: int) -> tuple[Chart, Markup]:
    tensors = gradients(dtype, 2.0**exponent).values()
    arrays = [as_numpy(tensor) for tensor in tensors]
    zeros = np.array([100 * np.mean(array == 0) for array in arrays])
    bad = np.array([100 * np.mean(~np.isfinite(array)) for array in arrays])
    layers = np.arange(1, len(arrays) + 1)
    left, right = layers - 0.3, layers + 0.3
    numbered = tuple((float(layer), str(layer)) for layer in layers)
    panel = Panel(
        Axis("layer (1 is next to the input)", 0.4, len(layers) + 0.6, ticks=numbered),
        Axis("share of its weights' gradients (%)", -4, 104),
        [
            Bars(left, right, 0, zeros, label="exactly zero", style=BLUE),
            Bars(left, right, zeros, zeros + bad, label="infinite or NaN", style=RED),
            Points(layers, zeros, "o", 4, style=BLUE),  # so that 0% is seen too
        ],
    )
    kinds = " and ".join(sorted({str(tensor.dtype) for tensor in tensors}))
    words = (
        f"The gradients' dtype is {kinds}. Layers with no gradient at all: {(zeros == 100).sum()} "
        f"of {len(layers)}. Layers with an infinity or NaN: {(bad > 0).sum()}."
    )
    alt = f"Each layer's share of gradients that are zero, or not finite. {words}"
    return Chart(panel, alt=alt), html.paragraph(words)


def peaks_by_layer(outputs: Measure, dtypes: Mapping[str, Any]) -> Explorer:
    """`outputs(dtype, size)` gives each layer's output, for an input that is `size` times usual."""
    return Explorer(
        "What the hooks see",
        partial(peaks_on_the_way, cache(outputs)),
        dtype=Choice("Autocast", dtypes, start="FP16"),
        size=Slider("Size of the input", [2**k for k in range(9)], 1, "× {}".format),
    )


def peaks_on_the_way(outputs: Measure, dtype: Any, size: int) -> tuple[Chart, Markup]:
    """Each layer's largest output. One that is not finite is marked beyond the scale's end."""
    tensors = outputs(dtype, size)
    peaks = np.array([np.abs(as_numpy(tensor, float)).max() for tensor in tensors.values()])
    rows, beyond = -np.arange(len(peaks)), np.full(len(peaks), 1e9)
    infinite, nan = np.isinf(peaks), np.isnan(peaks)
    finite = np.where(infinite, np.nan, peaks)
    ticks = (*((10.0**k, power(k, 10)) for k in (0, 3, 6)), (1e9, "bad"))
    names = tuple(zip(map(float, rows), tensors, strict=True))
    panel = Panel(
        Axis("largest magnitude in the output", 0.1, 1e10, log=10, ticks=ticks),
        Axis("layer", 0.5 - len(rows), 0.5, ticks=names),
        [
            Rule(FP16.max, label="FP16's largest", style=GREY),
            Line(finite, rows, style=BLUE),
            Points(finite, rows, label="finite", style=BLUE),
            Points(beyond[infinite], rows[infinite], size=9, label="infinity", style=ORANGE),
            Points(beyond[nan], rows[nan], "x", 9, label="NaN", style=RED),
        ],
    )
    words = f"Every output is finite. The largest is {np.max(peaks):,.0f}."
    if (bad := infinite | nan).any():
        first_nan = f" The first NaN is in “{list(tensors)[nan.argmax()]}”." if nan.any() else ""
        words = f"The first bad output is in “{list(tensors)[bad.argmax()]}”.{first_nan}"
    alt = f"The largest output of each layer, against FP16's limit. {words}"
    return Chart(panel, alt=alt), html.paragraph(words)


def tolerances(expected: Any, **results: Any) -> Explorer:
    """How each of `results` fares in a test against `expected`."""
    arrays = {name: as_numpy(result, float).ravel() for name, result in results.items()}
    return Explorer(
        "Choosing a tolerance",
        partial(errors_and_tolerance, as_numpy(expected, float).ravel(), arrays),
        rtol=Slider("rtol", [0, 1e-4, 1e-3, 1e-2, 0.1, 1], 1e-3, "{:g}".format),
        atol=Slider("atol", [1e-5, 1e-4, 1e-3, 1e-2, 0.03, 0.1, 1, 10], 1e-5, "{:g}".format),
    )


def errors_and_tolerance(
    expected: Floats, results: Mapping[str, Floats], rtol: float, atol: float
) -> tuple[Chart, Markup]:
    across = Axis("size of the true value", 1e-2, 100, log=10)
    up = Axis("size of the error", 1e-6, 1e3, log=10)
    sizes, along = np.abs(expected), np.geomspace(across.low, across.high, 60)
    panels, verdicts = [], []
    for name, result in results.items():
        errors = np.abs(result - expected)
        passes = errors <= atol + rtol * sizes
        # What is too small for an axis is drawn near its end.
        x, y = np.maximum(sizes, 1.2 * across.low), np.maximum(errors, 1.5 * up.low)
        marks = [
            Points(x[passes], y[passes], size=3, label="passes", style=BLUE),
            Points(x[~passes], y[~passes], "x", 4, label="fails", style=RED),
            Line(along, atol + rtol * along, label="allowed", style=GREY),
        ]
        panels.append(Panel(across, up, marks, title=name))
        outside = f"fails, on {(~passes).sum()} of {passes.size} elements"
        verdicts.append(f"The {name} product {'passes' if passes.all() else outside}.")
    words = " ".join(verdicts)
    alt = f"Each element's error against its size, under the line of the tolerance. {words}"
    return Chart(*panels, alt=alt, side_by_side=True), html.paragraph(words)

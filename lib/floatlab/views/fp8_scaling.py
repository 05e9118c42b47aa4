"""Lesson 7's still pictures: which part of a tensor pays for a shared scale."""

from collections.abc import Mapping, Sequence

import numpy as np

from floatlab.casting import Floats
from floatlab.quantization import Scheme, quantize, relative_error
from floatlab.views.chart import Axis, Chart, Line, Mark, Panel, Points
from floatlab.views.quantized import plain_ticks


def error_by_token(activations: Floats, *schemes: Scheme) -> Chart:
    """Each row's own error, when all the rows are quantized together."""
    errors = {s.name: _errors(quantize(activations, s).dequantize(), activations) for s in schemes}
    marks = [
        Points(np.arange(len(each)), each, size=4, label=name, style=style)
        for style, (name, each) in enumerate(errors.items())
    ]
    top = 1.1 * max(max(each) for each in errors.values())
    across = Axis("Token", -2, len(activations) + 1)
    up = Axis("Relative error of the token (%)", -0.04 * top, top)
    return Chart(Panel(across, up, marks), alt=f"Each token's error. {_ranges(errors)}.")


def error_by_layer(layers: Sequence[Floats], *schemes: Scheme) -> Chart:
    """Each layer's own error, when all the layers are quantized as one tensor."""
    parts = [layer.ravel() for layer in layers]
    pooled, cuts = np.concatenate(parts), np.cumsum([part.size for part in parts])[:-1]
    errors = {
        s.name: _errors(np.split(quantize(pooled, s).dequantize(), cuts), parts) for s in schemes
    }
    numbers = range(1, len(layers) + 1)
    marks: list[Mark] = []
    for style, (name, each) in enumerate(errors.items()):
        marks += [Line(numbers, each, style=style), Points(numbers, each, label=name, style=style)]
    across = Axis("Layer", 0.6, len(layers) + 0.4, ticks=plain_ticks(numbers))
    up = Axis("Relative error (%)", 1, 150, log=10, ticks=plain_ticks([1, 3, 10, 30, 100]))
    return Chart(Panel(across, up, marks), alt=f"Each layer's error. {_ranges(errors)}.")


def _errors(stored: Floats | list[Floats], exact: Floats | list[Floats]) -> list[float]:
    return [100 * relative_error(*pair) for pair in zip(stored, exact, strict=True)]


def _ranges(errors: Mapping[str, Sequence[float]]) -> str:
    return "; ".join(f"{name}: {min(e):.1f}% to {max(e):.1f}%" for name, e in errors.items())

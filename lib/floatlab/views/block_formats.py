"""Lesson 11's still picture: the errors of a few schemes, as bars."""

from collections.abc import Mapping, Sequence

from floatlab.casting import Floats
from floatlab.quantization import Scheme, quantize, relative_error
from floatlab.views.chart import Axis, Bars, Chart, Mark, Panel, Text

_Row = tuple[str, float]  # a scheme with its size, and its error in percent


def error_bars(tensors: Mapping[str, Floats], *schemes: Scheme) -> Chart:
    """A panel for each named tensor, with a bar for each scheme. The panels share one axis."""
    rows = {name: [_row(tensor, s) for s in schemes] for name, tensor in tensors.items()}
    longest = max(error for each in rows.values() for _, error in each)
    panels = [_panel(f"On the {name}", each, 1.35 * longest) for name, each in rows.items()]
    alt = " ".join(
        f"Error on the {name}: {'; '.join(f'{label}: {error:.1f}%' for label, error in each)}."
        for name, each in rows.items()
    )
    return Chart(*panels, alt=alt, height=90 + 44 * len(schemes), side_by_side=len(panels) > 1)


def _row(tensor: Floats, scheme: Scheme) -> _Row:
    q = quantize(tensor, scheme)
    error = 100 * relative_error(q.dequantize(), tensor)
    return f"{scheme.name}, {q.bits_per_weight:.3g} bits", error


def _panel(title: str, rows: Sequence[_Row], right: float) -> Panel:
    """Each name goes above its bar, where a phone has room for it."""
    marks: list[Mark] = []
    for place, (label, error) in enumerate(rows):
        marks.append(Text(right / 100, place + 0.25, label, "left"))
        marks.append(Bars(0, error, place + 0.5, place + 0.88))
        marks.append(Text(error + right / 60, place + 0.69, f"{error:.1f}%", "left"))
    down = Axis("", len(rows) + 0.05, -0.05, ticks=())
    return Panel(Axis("Relative error (%)", 0, right), down, marks, title)

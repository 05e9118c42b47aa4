"""What the lessons on quantization share: real tensors, a group on its grid, a table of schemes."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from floatlab.casting import Floats
from floatlab.casting.arrays import as_numpy
from floatlab.models import sample
from floatlab.quantization import Scheme, quantize, relative_error
from floatlab.views import html
from floatlab.views.chart import BLUE, GREY, ORANGE, Axis, Line, Mark, Panel, Points

_LOADERS: dict[str, Callable[[], Floats]] = {
    "down_proj weights": partial(sample.weights, "down_proj"),
    "q_proj weights": partial(sample.weights, "q_proj"),
    "q_proj activations": partial(sample.activations, "q_proj"),
    "down_proj activations": partial(sample.activations, "down_proj"),
    "residual activations": partial(sample.activations, "residual"),
}
TENSORS = tuple(_LOADERS)


@cache
def tensor_named(name: str) -> Floats:
    """One of `TENSORS`. Every view shares the array, so it is read-only."""
    tensor = _LOADERS[name]()
    tensor.flags.writeable = False
    return tensor


@cache
def cost_and_error(name: str, scheme: Scheme) -> tuple[float, float]:
    """Bits a weight, and the relative error in percent, of a scheme on one of `TENSORS`."""
    q = quantize(tensor_named(name), scheme)
    return q.bits_per_weight, 100 * relative_error(q.dequantize(), tensor_named(name))


def share_zeroed(stored: Floats, exact: Floats) -> float:
    """The share of all values that were not zero and now are."""
    return float(np.mean((stored == 0) & (exact != 0)))


def scheme_table(tensor: ArrayLike, *schemes: Scheme) -> html.Shown:
    """What each scheme costs on `tensor`, and what it loses."""
    exact, rows = as_numpy(tensor), []
    for scheme in schemes:
        q = quantize(exact, scheme)
        stored = q.dequantize()
        error, zeroed = relative_error(stored, exact), share_zeroed(stored, exact)
        rows.append([scheme.name, f"{q.bits_per_weight:.3f}", f"{error:.2%}", f"{zeroed:.1%}"])
    return html.shown_table(["Scheme", "Bits a value", "Relative error", "Became zero"], rows)


def group_on_grid(
    exact: Floats, stored: Floats, levels: list[Floats], y: Axis, label: str = "level"
) -> Panel:
    """Each weight beside what is stored for it. Equal runs of them have each row of `levels`."""
    places, run = np.arange(exact.size), exact.size // len(levels)
    grids = [
        strokes(index * run - 0.5, row, (index + 1) * run - 0.5, row)
        for index, row in enumerate(levels)
    ]
    grid, misses = np.hstack(grids), strokes(places, exact, places, stored)
    marks: list[Mark] = [
        Line(grid[0], grid[1], width=0.6, style=GREY, label=label),
        Line(misses[0], misses[1], width=1.2),
        Points(places, exact, hollow=True, size=7, style=BLUE, label="weight"),
        Points(places, stored, size=4, style=ORANGE, label="stored"),
    ]
    return Panel(Axis("Place in the row", -1, exact.size), y, marks)


def plain_ticks(values: Sequence[float]) -> tuple[tuple[float, str], ...]:
    return tuple((value, f"{value:g}") for value in values)


def strokes(x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike) -> Floats:
    """The x and y of many separate strokes, as one line with gaps."""
    x0, y0, x1, y1, gap = np.broadcast_arrays(x0, y0, x1, y1, np.nan)
    return np.array([np.stack(ends, axis=-1).ravel() for ends in ((x0, x1, gap), (y0, y1, gap))])

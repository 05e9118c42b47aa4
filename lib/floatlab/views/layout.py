"""Where a chart's plots, ticks, labels and legend go at a given width. SVG and matplotlib both
follow it. Places are in pixels from the top left corner.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from numpy.typing import ArrayLike

from floatlab.casting import Floats
from floatlab.views.lettering import LINE_HEIGHT, text_width, wrap
from floatlab.views.ticks import OVERHANG, Span, Tick, choose_ticks, share_along

# A chart is laid out for a notebook on a phone, a page on a phone, and a wide window. A page
# takes the widest that fits and may stretch it, but never shrinks it below FONT_SIZE.
WIDTHS = (240, 320, 600)

TICK_LENGTH = 4
SAMPLE_WIDTH = 22  # of a mark's sample in the legend
_GAP = 6
_AROUND_A_PLOT = 70  # about what the legend and the labels take of a chart's height
_LEAST_PLOT_HEIGHT = 60


@dataclass(frozen=True)
class Outline:
    """A panel without its marks."""

    x: Span
    y: Span
    title: str


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height


class Label(NamedTuple):
    """One line of text. `y` is its middle, and `upright` text reads upward."""

    x: float
    y: float
    text: str
    align: str = "center"
    upright: bool = False


@dataclass(frozen=True)
class Plot:
    """A box with an axis along each side."""

    box: Box
    x: Span
    y: Span
    x_ticks: tuple[Tick, ...] = ()
    y_ticks: tuple[Tick, ...] = ()

    def across(self, values: ArrayLike) -> Floats:
        return self.box.left + self.box.width * share_along(self.x, values)

    def down(self, values: ArrayLike) -> Floats:
        return self.box.bottom - self.box.height * share_along(self.y, values)


@dataclass(frozen=True, eq=False)
class Layout:
    """`samples` has a box for each entry of the legend. `labels` is all the text."""

    width: int
    height: int
    plots: tuple[Plot, ...]
    samples: tuple[Box, ...]
    labels: tuple[Label, ...]


@lru_cache(maxsize=256)
def lay_out(
    outlines: tuple[Outline, ...],
    legend: tuple[str, ...],
    size: tuple[int, int],
    side_by_side: bool,
    to_scale: bool,
) -> Layout:
    """`size` is the width, and the height asked for. Wrapped text and stacked panels add to it."""
    width, height = size
    columns = len(outlines) if side_by_side and width >= WIDTHS[-1] else 1
    rows = [outlines[first : first + columns] for first in range(0, len(outlines), columns)]
    share = 1 if len(rows) == 1 else 0.75 if side_by_side else 1 / len(rows)
    plot_height = max(round(share * (height - _AROUND_A_PLOT)), _LEAST_PLOT_HEIGHT)
    margins = [_left_margin(outline.y, plot_height) for outline in outlines]
    if columns == 1:
        margins = [max(margins)] * len(outlines)  # so that stacked plots line up
    if to_scale:
        x, y = outlines[0].x, outlines[0].y
        plot_width = width // columns - margins[0] - OVERHANG
        plot_height = round(plot_width * abs((y.high - y.low) / (x.high - x.low)))

    samples, labels, top = _legend(legend, width)
    plots: list[Plot] = []
    for row in rows:
        top += 2 * _GAP + LINE_HEIGHT * any(outline.title for outline in row)
        for column, outline in enumerate(row):
            cell, margin = width // columns, margins[len(plots)]
            box = Box(column * cell + margin, top, cell - margin - OVERHANG, plot_height)
            plots.append(plot := _plot(outline, box))
            labels += _labels(plot, outline.title, column * cell, (column + 1) * cell)
        below = [label.y + LINE_HEIGHT / 2 for label in labels if not label.upright]
        top = max([top + plot_height, *below])
    return Layout(width, round(top + 3), tuple(plots), tuple(samples), tuple(labels))


def _legend(entries: tuple[str, ...], width: int) -> tuple[list[Box], list[Label], float]:
    """Entries run on like words in a paragraph. The last result is the legend's height."""
    samples, labels = [], []
    left = top = bottom = 2.0
    for entry in entries:
        lines = wrap(entry, width - SAMPLE_WIDTH - 2 * _GAP)
        needed = SAMPLE_WIDTH + _GAP + max(map(text_width, lines), default=0)
        if left + needed > width:
            left, top = 2.0, bottom
        samples.append(Box(left, top + 2, SAMPLE_WIDTH, LINE_HEIGHT - 4))
        labels += _lines(lines, left + SAMPLE_WIDTH + _GAP, top, "left")
        left, bottom = left + needed + 2 * _GAP, max(bottom, top + LINE_HEIGHT * len(lines) + 2)
    return samples, labels, bottom


def _left_margin(axis: Span, plot_height: float) -> int:
    ticks = choose_ticks(axis, plot_height, upright=True)
    widest = max((text_width(tick.text) for tick in ticks), default=0)
    name = LINE_HEIGHT * len(wrap(axis.label, plot_height))
    return max(round(name + widest + TICK_LENGTH + _GAP + 2), OVERHANG)


def _plot(outline: Outline, box: Box) -> Plot:
    x_ticks = choose_ticks(outline.x, box.width, upright=False)
    return Plot(box, outline.x, outline.y, x_ticks, choose_ticks(outline.y, box.height, True))


def _labels(plot: Plot, title: str, left: float, right: float) -> Iterator[Label]:
    """The text round a plot, kept between `left` and `right`."""
    box, middle = plot.box, plot.box.left + plot.box.width / 2

    def centred(x: float, y: float, text: str) -> Label:
        half = text_width(text) / 2
        return Label(min(max(x, left + half), right - half), y, text)

    if title:
        yield centred(middle, box.top - LINE_HEIGHT, title)
    for tick in plot.y_ticks:
        yield Label(box.left - TICK_LENGTH - 3, float(plot.down(tick.value)), tick.text, "right")
    for index, line in enumerate(wrap(plot.y.label, box.height)):
        x = left + LINE_HEIGHT * (index + 0.5)
        yield Label(x, box.top + box.height / 2, line, upright=True)

    y = box.bottom + TICK_LENGTH + 1 + LINE_HEIGHT / 2
    for tick in plot.x_ticks:
        yield centred(float(plot.across(tick.value)), y + LINE_HEIGHT * tick.row, tick.text)
    y += LINE_HEIGHT * max((tick.row + 1 for tick in plot.x_ticks), default=0) + 2
    for index, line in enumerate(wrap(plot.x.label, right - left)):
        yield centred(middle, y + LINE_HEIGHT * index, line)


def _lines(lines: tuple[str, ...], x: float, top: float, align: str) -> list[Label]:
    return [Label(x, top + LINE_HEIGHT * (n + 0.5), line, align) for n, line in enumerate(lines)]

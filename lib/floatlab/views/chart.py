"""A chart as plain data: axes, and marks on them. It shows as SVG, and prints through matplotlib.

A mark's `style` is a small number. It picks a colour together with a dash pattern, a marker
and a hatching, so that no meaning rests on colour alone. A mark with a `label` is in the legend.
Sizes are in pixels. `layout.py` places everything, and each mark then draws itself with a `Pen`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike, NDArray

from floatlab.casting import Floats
from floatlab.casting.arrays import as_numpy
from floatlab.errors import InputError
from floatlab.views.layout import WIDTHS, Layout, Outline, Plot, lay_out
from floatlab.views.pen import STYLES, Pen, Style
from floatlab.views.still import still_picture
from floatlab.views.svg import SvgSheet
from floatlab.views.svg_paths import MARKERS
from floatlab.views.ticks import Span, share_along

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK, GREY = range(8)


@dataclass(frozen=True)
class Axis:
    """`log` is the base of a logarithmic axis, 2 or 10. `ticks` are (position, text) pairs."""

    label: str
    low: float
    high: float
    log: int | None = None
    ticks: tuple[tuple[float, str], ...] | None = None

    def __post_init__(self) -> None:
        if not 0 < abs(self.high - self.low) < math.inf:
            raise InputError(f"the axis {self.label!r} needs two different, finite ends")
        if self.log and min(self.low, self.high) <= 0:
            raise InputError(f"the log axis {self.label!r} needs ends above zero")


@dataclass(frozen=True, eq=False)
class Mark:
    _: KW_ONLY
    label: str = ""
    style: int = BLUE

    @property
    def look(self) -> Style:
        return STYLES[self.style % len(STYLES)]

    def draw(self, pen: Pen, plot: Plot) -> None:
        raise NotImplementedError

    def sample(self) -> "Mark":
        """The mark as the legend shows it, on axes from 0 to 1."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Line(Mark):
    """A NaN leaves a gap. With `steps`, each y holds until the next x."""

    x: ArrayLike
    y: ArrayLike
    steps: bool = False
    width: float = 1.8

    def draw(self, pen: Pen, plot: Plot) -> None:
        x, y = _rows(self.x, self.y)
        if self.steps:
            x, y = x.repeat(2)[1:], y.repeat(2)[:-1]
        pen.line(x, y, self.look, self.width)

    def sample(self) -> Mark:
        return replace(self, x=[0, 1], y=0.5)


@dataclass(frozen=True, eq=False)
class Points(Mark):
    """`marker` is one of matplotlib's, such as "|" or "x", in place of the style's own.

    A point on the plot's edge is drawn whole, and one beyond it is left out.
    """

    x: ArrayLike
    y: ArrayLike
    marker: str | None = None
    size: float = 6
    hollow: bool = False

    def __post_init__(self) -> None:
        if self.marker and self.marker not in MARKERS:
            raise InputError(f"no marker is called {self.marker!r}; use one of {' '.join(MARKERS)}")

    def draw(self, pen: Pen, plot: Plot) -> None:
        x, y = _rows(self.x, self.y)
        inside = _on_axis(plot.x, x) & _on_axis(plot.y, y)
        look = self.look._replace(marker=self.marker or self.look.marker)
        pen.points(x[inside], y[inside], look, self.size, self.hollow)

    def sample(self) -> Mark:
        return replace(self, x=0.5, y=0.5, size=min(self.size, 11))


@dataclass(frozen=True, eq=False)
class Bars(Mark):
    """Rectangles, for bar charts and histograms. The four sides broadcast against each other."""

    left: ArrayLike
    right: ArrayLike
    bottom: ArrayLike
    top: ArrayLike

    def draw(self, pen: Pen, plot: Plot) -> None:
        sides = _cut_to(plot, self.left, self.right, self.bottom, self.top)
        pen.rectangles(sides, self.look, fill=0.55, edge=1)

    def sample(self) -> Mark:
        return replace(self, left=0, right=1, bottom=0, top=1)


@dataclass(frozen=True, eq=False)
class Band(Mark):
    """A pale stripe across the whole panel, between two x values, or two y values."""

    low: float
    high: float
    horizontal: bool = False

    def draw(self, pen: Pen, plot: Plot) -> None:
        stripe, whole = (self.low, self.high), (-math.inf, math.inf)
        sides = (*whole, *stripe) if self.horizontal else (*stripe, *whole)
        pen.rectangles(_cut_to(plot, *sides), self.look, fill=0.1, edge=0.3)

    def sample(self) -> Mark:
        return replace(self, low=0, high=1)


@dataclass(frozen=True, eq=False)
class Rule(Mark):
    """A line across the whole panel at an x value, or a y value."""

    at: float
    horizontal: bool = False

    def draw(self, pen: Pen, plot: Plot) -> None:
        if self.horizontal:
            x, y = _rows([plot.x.low, plot.x.high], self.at)
        else:
            x, y = _rows(self.at, [plot.y.low, plot.y.high])
        pen.line(x, y, self.look, width=1.5)

    def sample(self) -> Mark:
        return replace(self, at=0.5, horizontal=True)


@dataclass(frozen=True, eq=False)
class Text(Mark):
    """Words at a point. `align` is "left", "center" or "right"."""

    x: float
    y: float
    text: str
    align: str = "center"

    def draw(self, pen: Pen, plot: Plot) -> None:
        pen.text(self.x, self.y, self.text, self.align)

    def sample(self) -> Mark:
        return replace(self, x=0.5, y=0.5, text="a", align="center")


@dataclass(frozen=True, eq=False)
class Panel:
    """Marks are drawn in order, so the last is on top. Bands lie under all the others."""

    x: Axis
    y: Axis
    marks: Sequence[Mark]
    title: str = ""


class Chart:
    """Panels one above another, or `side_by_side` where there is room.

    `alt` says in words what the picture shows. A chart that is `to_scale` takes its height from
    its width, so that a unit is as long on both axes and a circle stays round.
    """

    def __init__(
        self,
        *panels: Panel,
        alt: str,
        height: int = 300,
        side_by_side: bool = False,
        to_scale: bool = False,
    ):
        self.panels = panels
        self.alt = alt
        self.height = height
        self.side_by_side = side_by_side
        self.to_scale = to_scale

    def layout(self, width: int = WIDTHS[-1]) -> Layout:
        outlines = tuple(Outline(panel.x, panel.y, panel.title) for panel in self.panels)
        legend = tuple(mark.label for mark in self._legend())
        return lay_out(outlines, legend, (width, self.height), self.side_by_side, self.to_scale)

    def svg(self, width: int = WIDTHS[-1], name: str = "") -> str:
        """The picture, laid out for `width` pixels. `SvgSheet` says what `name` is for."""
        sheet = SvgSheet(self.layout(width), name)
        self._draw(sheet.layout, sheet.pen)
        return sheet.finish(self.alt)

    def figure(self, width: int = WIDTHS[-1], figure: "Figure | None" = None) -> "Figure":
        """The same picture in matplotlib, as in `chart.figure().savefig("chart.pdf")`.

        It is drawn on `figure` if one is given, such as pyplot's.
        """
        from floatlab.views.figure import FigureSheet  # matplotlib is slow to import, or absent

        sheet = FigureSheet(self.layout(width), figure)
        self._draw(sheet.layout, sheet.pen)
        return sheet.figure

    def _draw(self, layout: Layout, pen_for: Callable[[Plot], Pen]) -> None:
        for panel, plot in zip(self.panels, layout.plots, strict=True):
            pen = pen_for(plot)
            for mark in sorted(panel.marks, key=lambda mark: not isinstance(mark, Band)):
                mark.draw(pen, plot)
        for mark, box in zip(self._legend(), layout.samples, strict=True):
            plot = Plot(box, _UNIT, _UNIT)
            mark.sample().draw(pen_for(plot), plot)

    def _legend(self) -> list[Mark]:
        """The labelled marks. Those that look alike and say the same share an entry."""
        marks = (mark for panel in self.panels for mark in panel.marks if mark.label)
        alike = {(m.label, m.style, type(m), getattr(m, "marker", None)): m for m in marks}
        return list(alike.values())

    def __html__(self) -> Markup:
        return still_picture({width: self.svg(width, self.alt) for width in WIDTHS}, self.alt)

    def _repr_html_(self) -> str:
        return str(self.__html__())

    def __repr__(self) -> str:
        return f"[Chart: {self.alt}]"


_UNIT = Axis("", 0, 1)


def _rows(*values: ArrayLike) -> Floats:
    """The values broadcast against each other, each as one row."""
    arrays = np.broadcast_arrays(*(as_numpy(each, float) for each in values))
    return np.array([array.ravel() for array in arrays])


def _on_axis(axis: Span, values: Floats) -> NDArray[np.bool_]:
    shares = share_along(axis, values)
    return (shares >= -1e-9) & (shares <= 1 + 1e-9)


def _held_on(axis: Span, values: Floats) -> Floats:
    return values.clip(min(axis.low, axis.high), max(axis.low, axis.high))


def _cut_to(plot: Plot, *sides: ArrayLike) -> Floats:
    """Left, right, bottom and top, of those rectangles that show in the plot."""
    rows = _rows(*sides)
    x, y = _held_on(plot.x, rows[:2]), _held_on(plot.y, rows[2:])
    return np.vstack([x, y])[:, (np.abs(x[1] - x[0]) > 0) & (np.abs(y[1] - y[0]) > 0)]

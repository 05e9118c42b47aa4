"""A chart as a matplotlib figure, to print or save. Nothing else in floatlab needs matplotlib."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from floatlab.casting import Floats
from floatlab.views.layout import TICK_LENGTH, Layout, Plot
from floatlab.views.lettering import FONT_SIZE
from floatlab.views.pen import GRID_OPACITY, INK, Style

POINTS_PER_INCH = 72  # A pixel of the layout becomes a point, which is matplotlib's unit of size.
_TEXT: dict[str, Any] = {"fontsize": FONT_SIZE, "va": "center", "parse_math": False}


class FigureSheet:
    """A figure with one set of axes for each plot, while its marks are drawn."""

    def __init__(self, layout: Layout, figure: Figure | None = None) -> None:
        self.layout = layout
        self.figure = figure or Figure()
        size = (layout.width / POINTS_PER_INCH, layout.height / POINTS_PER_INCH)
        self.figure.set_size_inches(size)
        for label in layout.labels:
            place = (label.x / layout.width, 1 - label.y / layout.height)
            self.figure.text(
                *place, label.text, ha=label.align, rotation=90 * label.upright, **_TEXT
            )

    def pen(self, plot: Plot) -> "FigurePen":
        box, width, height = plot.box, self.layout.width, self.layout.height
        place = (box.left / width, 1 - box.bottom / height, box.width / width, box.height / height)
        if plot in self.layout.plots:
            return FigurePen(_set_up(self.figure.add_axes(place), plot))
        # A sample in the legend is an inset, so that `figure.axes` holds only the panels.
        sample = self.figure.axes[0].inset_axes(place, transform=self.figure.transFigure)
        _set_up(sample, plot).set_axis_off()
        return FigurePen(sample)


def _set_up(axes: Axes, plot: Plot) -> Axes:
    if plot.x.log:
        axes.set_xscale("log", base=plot.x.log)
    if plot.y.log:
        axes.set_yscale("log", base=plot.y.log)
    axes.set_xticks([tick.value for tick in plot.x_ticks])
    axes.set_yticks([tick.value for tick in plot.y_ticks])
    axes.set(xlim=(plot.x.low, plot.x.high), ylim=(plot.y.low, plot.y.high), axisbelow=True)
    axes.minorticks_off()
    axes.tick_params(length=TICK_LENGTH, labelbottom=False, labelleft=False)  # the layout has them
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="black", alpha=GRID_OPACITY)
    return axes


class FigurePen:
    """Everything has one `zorder`, so that it lies in the order in which it was drawn."""

    def __init__(self, axes: Axes) -> None:
        self.axes = axes

    def line(self, x: Floats, y: Floats, style: Style, width: float) -> None:
        dashes = (0, style.dashes) if style.dashes else "-"
        self.axes.plot(x, y, color=_colour(style), linestyle=dashes, linewidth=width, zorder=2)

    def points(self, x: Floats, y: Floats, style: Style, size: float, hollow: bool) -> None:
        shape: dict[str, Any] = {"marker": style.marker, "markersize": size, "linestyle": "none"}
        shape["fillstyle"] = "none" if hollow else "full"
        self.axes.plot(x, y, color=_colour(style), clip_on=False, zorder=2, **shape)

    def rectangles(self, sides: Floats, style: Style, fill: float, edge: float) -> None:
        left, right, bottom, top = sides
        corners = np.stack([left, bottom, right, bottom, right, top, left, top], axis=-1)
        patch = PathPatch(
            Path.make_compound_path_from_polys(corners.reshape(-1, 4, 2)),
            facecolor=to_rgba(_colour(style), fill),
            edgecolor=to_rgba(_colour(style), edge),
            linewidth=0.7,
            hatch=style.hatch * 2,
            zorder=2,
        )
        self.axes.add_artist(patch)

    def text(self, x: float, y: float, text: str, align: str) -> None:
        self.axes.text(x, y, text, ha=align, **_TEXT)


def _colour(style: Style) -> str:
    return "black" if style.colour == INK else style.colour

"""A chart as SVG. Its text and axes take the page's text colour, and it has no background."""

import zlib
from functools import lru_cache
from html import escape

import numpy as np

from floatlab.casting import Floats
from floatlab.views.layout import TICK_LENGTH, Label, Layout, Plot
from floatlab.views.lettering import FONT_SIZE, text_width
from floatlab.views.pen import GRID_OPACITY, INK, Style
from floatlab.views.svg_paths import line_path, markers_path, rectangles_path

MOST_STRETCH, MOST_WIDTH = 1.5, 700  # how far a picture grows to fill its page

_ANCHORS = {"left": ' text-anchor="start"', "center": "", "right": ' text-anchor="end"'}
_TO_BASELINE = 0.35 * FONT_SIZE  # from the middle of a line of text
_RISING, _FALLING = "M-1 9 9-1M-1 1 1-1M7 9 9 7", "M-1-1 9 9M7-1 9 1M-1 7 1 9"
_HATCHES = {  # each is one tile, 8 pixels square
    "/": _RISING,
    "\\": _FALLING,
    "x": _RISING + _FALLING,
    "-": "M0 4H8",
    "|": "M4 0V8",
    "+": "M0 4H8M4 0V8",
}


class SvgSheet:
    """One picture, while its marks are drawn.

    Ids are shared by a whole page, and a browser ignores what a hidden picture defines. So
    pictures that are hidden and shown separately must differ in `name`.
    """

    def __init__(self, layout: Layout, name: str = "") -> None:
        self.layout = layout
        self.parts = [_background(layout)]
        self.definitions: dict[str, str] = {}
        self._seed = zlib.crc32((name + self.parts[0]).encode())

    def pen(self, plot: Plot) -> "SvgPen":
        return SvgPen(self, plot)

    def define(self, element: str) -> str:
        """A reference to `element`, which has a {} where its id goes."""
        name = self.definitions[element] = f"fl{zlib.crc32(element.encode(), self._seed):x}"
        return f"url(#{name})"

    def finish(self, alt: str) -> str:
        width, height = self.layout.width, self.layout.height
        most = max(width, round(min(width * MOST_STRETCH, MOST_WIDTH)))
        definitions = "".join(each.format(name) for each, name in self.definitions.items())
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img" '
            f'aria-label="{escape(alt)}" font-family="system-ui,sans-serif" '
            f'font-size="{FONT_SIZE}" text-anchor="middle" fill="{INK}" stroke-linejoin="round" '
            f'style="display:block;width:100%;min-width:{width}px;max-width:{most}px">'
            f"<defs>{definitions}</defs>{''.join(self.parts)}</svg>"
        )


class SvgPen:
    def __init__(self, sheet: SvgSheet, plot: Plot) -> None:
        self.sheet = sheet
        self.plot = plot

    def line(self, x: Floats, y: Floats, style: Style, width: float) -> None:
        dashes = " ".join(f"{width * dash:.3g}" for dash in style.dashes) or "none"
        self._path(
            line_path(self.plot.across(x), self.plot.down(y)),
            f'fill="none" stroke="{style.colour}" stroke-width="{width:g}" '
            f'stroke-dasharray="{dashes}" clip-path="{self._clip()}"',
        )

    def points(self, x: Floats, y: Floats, style: Style, size: float, hollow: bool) -> None:
        path = markers_path(self.plot.across(x), self.plot.down(y), style.marker, size)
        fill = "none" if hollow else style.colour
        self._path(path, f'fill="{fill}" stroke="{style.colour}" stroke-width="1.2"')

    def rectangles(self, sides: Floats, style: Style, fill: float, edge: float) -> None:
        path = rectangles_path(*self.plot.across(sides[:2]), *self.plot.down(sides[2:]))
        stroke = f'stroke="{style.colour}" stroke-opacity="{edge:g}" stroke-width=".7"'
        self._path(path, f'fill="{style.colour}" fill-opacity="{fill:g}" {stroke}')
        if style.hatch and path:
            tile = self.sheet.define(
                '<pattern id="{}" width="8" height="8" patternUnits="userSpaceOnUse">'
                f'<path d="{_HATCHES[style.hatch]}" {stroke}/></pattern>'
            )
            self._path(path, f'fill="{tile}"')

    def text(self, x: float, y: float, text: str, align: str) -> None:
        after = text_width(text) * {"left": 1, "center": 0.5, "right": 0}[align]
        across = np.clip(self.plot.across(x), 0, self.sheet.layout.width - after)
        self.sheet.parts.append(_text(Label(float(across), float(self.plot.down(y)), text, align)))

    def _path(self, path: str, paint: str) -> None:
        if path:
            self.sheet.parts.append(f'<path d="{path}" {paint}/>')

    def _clip(self) -> str:
        """The plot and a little more, so that a line along its edge keeps its full width."""
        box = self.plot.box
        outline = f"M{box.left:g} {box.top - 1:g}H{box.right:g}V{box.bottom + 1:g}H{box.left:g}z"
        return self.sheet.define(f'<clipPath id="{{}}"><path d="{outline}"/></clipPath>')


@lru_cache(maxsize=256)
def _background(layout: Layout) -> str:
    """The grids, axes and labels, which seldom change while a slider moves."""
    return "".join([*map(_axes, layout.plots), *map(_text, layout.labels)])


def _axes(plot: Plot) -> str:
    box, grid = plot.box, ""
    axes = f"M{box.left:g} {box.top:g}V{box.bottom:g}H{box.right:g}"
    for x in plot.across([tick.value for tick in plot.x_ticks]):
        grid += f"M{x:.1f} {box.top:g}V{box.bottom:g}"
        axes += f"M{x:.1f} {box.bottom:g}v{TICK_LENGTH}"
    for y in plot.down([tick.value for tick in plot.y_ticks]):
        grid += f"M{box.left:g} {y:.1f}H{box.right:g}"
        axes += f"M{box.left:g} {y:.1f}h{-TICK_LENGTH}"
    return (
        f'<g fill="none" stroke="{INK}" stroke-width=".8">'
        f'<path d="{grid}" opacity="{GRID_OPACITY}"/><path d="{axes}"/></g>'
    )


def _text(label: Label) -> str:
    place = f'x="{label.x:.1f}" y="{label.y + _TO_BASELINE:.1f}"'
    if label.upright:
        place = f'transform="translate({label.x + _TO_BASELINE:.1f} {label.y:.1f})rotate(-90)"'
    return f"<text {place}{_ANCHORS[label.align]}>{escape(label.text)}</text>"

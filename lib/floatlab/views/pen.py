"""What a mark needs in order to draw itself. SVG and matplotlib each supply one of these pens."""

from typing import NamedTuple, Protocol

from floatlab.casting import Floats

INK = "currentColor"  # the colour of the page's own text, so that it suits a light or a dark theme
GRID_OPACITY = 0.12


class Style(NamedTuple):
    """`dashes` are in line widths. `marker` and `hatch` are written as matplotlib writes them."""

    colour: str
    dashes: tuple[float, ...]
    marker: str
    hatch: str


# The hues are Okabe and Ito's, which stay apart under colour blindness. Some are moved toward a
# middle lightness, so that they show on both white and black.
STYLES = (
    Style("#1a80c4", (), "o", ""),
    Style("#cf8700", (4, 1.5), "s", "/"),
    Style("#009e73", (1, 1), "^", "+"),
    Style("#dc4a0c", (5, 1.2, 1, 1.2), "X", "x"),
    Style("#b85f94", (2, 1), "D", "\\"),
    Style("#45a8e0", (8, 2), "v", "-"),
    Style(INK, (6, 1, 1, 1, 1, 1), "P", "|"),
    Style("#8a8a8a", (), ".", ""),
)


class Pen(Protocol):
    """Draws in one plot. Places are in the units of its axes, and sizes are in pixels."""

    def line(self, x: Floats, y: Floats, style: Style, width: float) -> None: ...

    def points(self, x: Floats, y: Floats, style: Style, size: float, hollow: bool) -> None: ...

    def rectangles(self, sides: Floats, style: Style, fill: float, edge: float) -> None:
        """The rows of `sides` are left, right, bottom and top. `fill` and `edge` are opacities."""

    def text(self, x: float, y: float, text: str, align: str) -> None: ...

"""Lines, markers and rectangles as SVG path data. Places are in pixels, to one decimal."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from floatlab.casting import Floats

FAR = 1e5  # pixels. Infinities are drawn here, far outside any plot.


def _ring(radii: list[float], turn: float = 0) -> list[complex]:
    """Corners at even angles round a centre, starting from the top. `turn` is in degrees."""
    angles = np.radians(turn + np.linspace(0, 360, len(radii), endpoint=False))
    return [r * complex(math.sin(a), -math.cos(a)) for r, a in zip(radii, angles, strict=True)]


_PLUS = [corner * 1j**turn for turn in range(4) for corner in (1 - 0.3j, 1 + 0.3j, 0.3 + 0.3j)]
# The corners of matplotlib's markers, as x + yj, at a radius of 1.
_CORNERS = {
    "s": _ring([1.3] * 4, 45),
    "D": _ring([1.3] * 4),
    "d": _ring([1.3, 0.8] * 2),
    "^": _ring([1.2] * 3),
    ">": _ring([1.2] * 3, 90),
    "v": _ring([1.2] * 3, 180),
    "<": _ring([1.2] * 3, 270),
    "p": _ring([1.1] * 5),
    "h": _ring([1.1] * 6),
    "*": _ring([1.3, 0.5] * 5),
    "P": _PLUS,
    "X": [corner * (0.75 + 0.75j) for corner in _PLUS],
    "x": _ring([1.4, 0] * 4, 45),
    "+": _ring([1, 0] * 4),
    "|": _ring([1, 1]),
    "_": _ring([1, 1], 90),
}
_CIRCLES = {"o": 1.0, ".": 0.5}
MARKERS = (*_CIRCLES, *_CORNERS)


def line_path(x: Floats, y: Floats) -> str:
    """A line through the points, with a gap at each NaN."""
    points = _rounded(np.stack([x, y], axis=-1))
    drawn = ~(np.isnan(x) | np.isnan(y))
    starts = np.concatenate([[True], ~drawn[:-1]])[: len(points)]
    needed = drawn & ~_on_a_straight_run(points)
    commands = np.where(starts[needed], "M%g %g", " %g %g")
    return "".join(commands.tolist()) % tuple(points[needed].ravel().tolist())


def _on_a_straight_run(points: Floats) -> NDArray[np.bool_]:
    """Marks each point that lies between its neighbours on a level or an upright stretch."""
    moves = np.sign(np.diff(points, axis=0))
    straight = (moves[:-1] == moves[1:]).all(axis=1) & (moves[1:] == 0).any(axis=1)
    return np.concatenate([[False], straight, [False]])[: len(points)]


def markers_path(x: Floats, y: Floats, marker: str, size: float) -> str:
    places = _rounded(np.stack([x, y], axis=-1))
    return ("M%g %g" + _marker(marker, size / 2)) * len(places) % tuple(places.ravel().tolist())


@cache
def _marker(marker: str, radius: float) -> str:
    """A marker's outline, as moves from its centre."""
    if marker in _CIRCLES:
        r = round(radius * _CIRCLES[marker], 1)
        return f"m{-r:g} 0a{r:g} {r:g} 0 1 0 {2 * r:g} 0a{r:g} {r:g} 0 1 0 {-2 * r:g} 0"
    moves = np.diff(np.round(radius * np.array([0, *_CORNERS[marker]]), 1)) + 0
    return "m" + " ".join(f"{move.real:g} {move.imag:g}" for move in moves) + "z"


def rectangles_path(left: Floats, right: Floats, bottom: Floats, top: Floats) -> str:
    sides = _rounded(np.stack([left, bottom, right, top, left], axis=-1))
    return "M%g %gH%gV%gH%gz" * len(sides) % tuple(sides.ravel().tolist())


def _rounded(pixels: Floats) -> Floats:
    return np.round(np.clip(pixels, -FAR, FAR), 1)

"""Where values fall along an axis, and which of them get a tick."""

import math
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, count, pairwise
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from floatlab.casting import Floats
from floatlab.views.lettering import LINE_HEIGHT, text_width
from floatlab.views.text import power

Labelled = Sequence[tuple[float, str]]

MOST_TICKS = 11
OVERHANG = 16  # how far a label may reach past the end of a level axis before it is moved in
# The least space between two labels, in pixels. Ticks that an author asked for may stand closer.
AUTOMATIC_GAP, GIVEN_GAP = 14, 5


class Span(Hashable, Protocol):
    """What ticks and layout need to know of a chart's `Axis`."""

    @property
    def label(self) -> str: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...
    @property
    def log(self) -> int | None: ...
    @property
    def ticks(self) -> Labelled | None: ...


class Tick(NamedTuple):
    """`row` is 1 for a label that is set a line lower, to clear its neighbour."""

    value: float
    text: str
    row: int = 0


@np.errstate(all="ignore")
def share_along(axis: Span, values: ArrayLike) -> Floats:
    """0 at the axis's low end and 1 at its high end. On a log axis, zero is at -inf."""
    at, low, high = np.asarray(values, float), axis.low, axis.high
    if axis.log:
        at, low, high = np.log(np.maximum(at, 0)), math.log(low), math.log(high)
    shares: Floats = (at - low) / (high - low)
    return shares


def choose_ticks(axis: Span, length: float, upright: bool) -> tuple[Tick, ...]:
    """As many ticks as have room for their labels on an axis `length` pixels long."""

    def fits(ticks: Labelled, gap: float) -> bool:
        sizes = [LINE_HEIGHT - GIVEN_GAP if upright else text_width(text) for _, text in ticks]
        places = length * share_along(axis, [value for value, _ in ticks])
        reach = OVERHANG - np.array(sizes) / 2
        places = places.clip(-reach, length + reach)
        pairs = pairwise(zip(places, sizes, strict=True))
        return all(abs(b - a) >= (a_size + b_size) / 2 + gap for (a, a_size), (b, b_size) in pairs)

    if axis.ticks is None:
        options = _never_empty(_powers(axis, axis.log) if axis.log else _round_numbers(axis))
        chosen = next(t for t in options if len(t) <= MOST_TICKS and fits(t, AUTOMATIC_GAP))
        return tuple(Tick(*tick) for tick in chosen)
    given = sorted(tick for tick in axis.ticks if -1e-9 <= share_along(axis, tick[0]) <= 1 + 1e-9)
    # Unevenly spaced ticks each mark something, so two rows are better than leaving some out.
    may_stagger = not (upright or fits(given, GIVEN_GAP) or _evenly_spaced(axis, given))
    if may_stagger and fits(given[::2], GIVEN_GAP) and fits(given[1::2], GIVEN_GAP):
        return tuple(Tick(*tick, index % 2) for index, tick in enumerate(given))
    return tuple(Tick(*tick) for tick in next(t for t in _thinned(given) if fits(t, GIVEN_GAP)))


def _never_empty(options: Iterator[Labelled]) -> Iterator[Labelled]:
    """Where the next set of ticks would miss the axis, one tick of the last set stands in."""
    return (wider or closer[:1] for closer, wider in pairwise(chain([()], options)))


def _evenly_spaced(axis: Span, ticks: Labelled) -> bool:
    gaps = np.diff(share_along(axis, [value for value, _ in ticks]))
    return bool(np.allclose(gaps, gaps[0]))


def _thinned(ticks: Labelled) -> Iterator[Labelled]:
    """Every tick, then every second one, and so on. A tick at 0, or else at 1, is always kept."""
    values = [value for value, _ in ticks]
    kept = next((values.index(value) for value in (0, 1) if value in values), 0)
    return (ticks[kept % stride :: stride] for stride in count(1))


def _round_numbers(axis: Span) -> Iterator[Labelled]:
    """The multiples of 1, 2 or 5 times a power of ten, from the closest set to the widest."""
    low, high = sorted((axis.low, axis.high))
    for exponent in count(math.floor(math.log10(high - low)) - 1):
        for step in (digit * 10.0**exponent for digit in (1, 2, 5)):
            multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
            yield [(n * step, f"{n * step:.10g}".replace("-", "−")) for n in multiples]


def _powers(axis: Span, base: int) -> Iterator[Labelled]:
    """Every power of the base, then every second one, every fourth, and so on."""
    low, high = sorted(math.log(end, base) for end in (axis.low, axis.high))
    exponents = range(math.ceil(low - 1e-9), math.floor(high + 1e-9) + 1)
    if len(exponents) < 2:
        yield from _round_numbers(axis)
    for stride in (2**doublings for doublings in count()):
        yield [(float(base) ** n, power(n, base)) for n in exponents if n % stride == 0]

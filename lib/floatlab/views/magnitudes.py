"""A histogram of magnitudes, laid over the range of a format."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from floatlab.casting import round_to, spacing
from floatlab.casting.arrays import as_numpy
from floatlab.errors import InputError
from floatlab.formats import FloatFormat
from floatlab.views import html
from floatlab.views.chart import BLACK, ORANGE, RED, Axis, Band, Bars, Chart, Panel
from floatlab.views.text import power

BINS_IN_A_BINADE = 2


class Fates(NamedTuple):
    """How many values end up in each part of a format's range."""

    zero: int
    subnormal: int
    normal: int
    overflowed: int

    def table(self, fmt: FloatFormat) -> Markup:
        shares = [f"{count:,} ({count / sum(self):.2%})" for count in self]
        return html.table([f"In {fmt.name}", *map(str.title, self._fields)], [["Values", *shares]])

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {fate}" for fate, count in self._asdict().items())


class Magnitudes:
    """The finite values that are not zero, sorted and binned once: a scale only slides them."""

    def __init__(self, values: ArrayLike) -> None:
        sizes = np.abs(as_numpy(values, np.float64)).ravel()
        self.sizes = np.sort(sizes[np.isfinite(sizes) & (sizes > 0)])
        if not self.sizes.size:
            raise InputError("there is nothing to draw: every value is zero, infinite or NaN")
        bins = np.floor(np.log2(self.sizes) * BINS_IN_A_BINADE)
        bins, self.counts = np.unique(bins, return_counts=True)
        self.edges = 2.0 ** (np.stack([bins, bins + 1]) / BINS_IN_A_BINADE)

    def fates(self, fmt: FloatFormat, scale: float = 1.0, flush: bool = False) -> Fates:
        """What `fmt` makes of the values once they are multiplied by `scale`."""

        def first(test: Callable[[float], bool]) -> int:
            """Rounding keeps the order, so a binary search finds where each fate begins."""
            return bisect_left(
                self.sizes,
                True,
                key=lambda size: test(round_to(size * scale, fmt, flush_subnormals=flush)),
            )

        starts = [
            first(lambda stored: stored != 0),
            first(lambda stored: not stored < fmt.smallest_normal),
            first(lambda stored: not stored <= fmt.max),
        ]
        return Fates(*np.diff([0, *starts, self.sizes.size]).tolist())

    def against(
        self, fmt: FloatFormat, scale: float = 1.0, flush: bool = False, reach: int = 40
    ) -> tuple[Chart, Markup]:
        """The histogram on an axis from 2^-reach to 2^reach, and a table of the fates."""
        fates = self.fates(fmt, scale, flush)
        ticks = tuple((2.0**k, power(k)) for k in range(-(reach // 8) * 8, reach + 1, 8))
        across = Axis("magnitude", 2.0**-reach, 2.0**reach, log=2, ticks=ticks)
        # Counts are logarithmic too, because a single value that overflows can ruin a result.
        up = Axis("number of values", 0.5, 2.0 * self.counts.max(), log=10)
        left, right = self.edges * scale
        bars = Bars(left, right, up.low, self.counts)
        panel = Panel(across, up, [*range_bands(fmt, across, flush), bars])
        alt = f"A histogram of magnitudes over the range of {fmt.name}: {fates}."
        return Chart(panel, alt=alt), fates.table(fmt)


def range_bands(fmt: FloatFormat, across: Axis, flush: bool = False) -> list[Band]:
    """The stretches of `across` where `fmt` gives zero, a subnormal, or an overflow."""
    to_zero = fmt.smallest_normal if flush else fmt.smallest_subnormal / 2
    too_large = fmt.max + spacing(fmt.max, fmt) / 2
    return [
        Band(min(across.low, to_zero), to_zero, label="becomes zero", style=BLACK),
        Band(to_zero, fmt.smallest_normal, label="subnormal", style=ORANGE),
        Band(too_large, max(across.high, too_large), label="overflows", style=RED),
    ]

"""The still picture of lesson 2: rounding error across binades."""

import numpy as np

from floatlab.casting import round_to
from floatlab.formats import FloatFormat
from floatlab.views.chart import (
    BLACK,
    Axis,
    Chart,
    Line,
    Panel,
    Rule,
)


def rounding_errors(fmt: FloatFormat) -> Chart:
    """The absolute and the relative error of rounding, over four binades."""
    x = np.geomspace(1, 16, 4000)
    error = np.abs(round_to(x, fmt) - x)
    across = Axis("number", 1, 16, ticks=tuple((2.0**k, str(2**k)) for k in range(5)))
    bound = 100 * fmt.eps / 2
    absolute = [Line(x, error, width=1)]
    relative = [
        Line(x, 100 * error / x, width=1),
        Rule(bound, horizontal=True, label=f"{fmt.name}'s unit roundoff", style=BLACK),
    ]
    return Chart(
        Panel(across, Axis("error", 0, 1.1 * error.max()), absolute),
        Panel(across, Axis("error (% of the number)", 0, 1.1 * bound), relative),
        alt=f"Two sawtooth curves of {fmt.name}'s rounding error. The error doubles from each "
        f"binade to the next, but as a share of the number it stays under {bound:g}%.",
        side_by_side=True,
        height=260,
    )

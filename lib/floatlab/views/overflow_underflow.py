"""The still picture of lesson 4: the two ends of FP16's range."""

import numpy as np

from floatlab.casting import round_to
from floatlab.formats import FP16
from floatlab.views.chart import BLACK, RED, Axis, Band, Chart, Line, Panel, Points
from floatlab.views.text import power


def both_ends() -> Chart:
    """FP16's rounding staircase where it meets zero, and where it meets infinity."""
    tiny = FP16.smallest_subnormal
    small, large = np.linspace(0, 2.4 * tiny, 600), np.linspace(65460, 65548, 600)
    smallest = ((0, "0"), (tiny, power(-24)), (2 * tiny, power(-23)))
    largest = ((65472, "65472"), (65504, "65504"))
    bottom = Panel(
        Axis("number", 0, small[-1], ticks=(*smallest, (tiny / 2, power(-25)))),
        Axis("stored in FP16", -0.4 * tiny, 2.4 * tiny, ticks=smallest),
        [
            Band(0, tiny / 2, label="becomes zero", style=BLACK),
            Line(small, round_to(small, FP16)),
            Points([0, tiny, 2 * tiny], [0, tiny, 2 * tiny], label="a value of FP16"),
        ],
    )
    top = Panel(
        Axis("number", large[0], large[-1], ticks=(*largest, (65520, "65520"), (65536, "65536"))),
        Axis("stored in FP16", large[0], large[-1], ticks=(*largest, (65536, "inf"))),
        [
            Band(65520, large[-1], label="overflows", style=RED),
            Line(large, np.minimum(round_to(large, FP16), 65536)),
            Points([65472, 65504], [65472, 65504]),
            Points(65536, 65536, marker="o", hollow=True, label="would be next", style=RED),
        ],
    )
    alt = (
        "Two staircases. FP16 rounds to zero up to half its smallest subnormal, and to infinity "
        "from 65520, halfway between 65504 and 65536."
    )
    return Chart(bottom, top, alt=alt, side_by_side=True, height=260)

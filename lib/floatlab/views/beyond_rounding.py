"""The still pictures and tables of lesson 15."""

from collections.abc import Mapping

import numpy as np

from floatlab.models.divergence import TokenScores, interval
from floatlab.views import html
from floatlab.views.chart import BLUE, Axis, Chart, Line, Mark, Panel, Points


def scores_table(versions: Mapping[str, TokenScores]) -> html.Shown:
    """Each mean, give or take two standard errors."""
    rows = []
    for name, scores in versions.items():
        agrees, extra = interval(scores.agrees), interval(scores.extra_surprise)
        agreement = f"{agrees.mean:.0%} ± {agrees.margin:.0%}"
        change = f"{np.expm1(extra.mean):+.0%} ± {np.exp(extra.mean) * extra.margin:.0%}"
        cells = [str(interval(scores.kl)), agreement, change]
        # On a phone the margin goes under its mean, with its sign.
        rows.append([name, *(cell.replace("± ", "±\N{NO-BREAK SPACE}") for cell in cells)])
    return html.shown_table(["Version", "KL divergence", "Agreement", "Perplexity"], rows)


def divergences(versions: Mapping[str, TokenScores]) -> Chart:
    """Each version's mean KL divergence, with its interval."""
    found = {name: interval(scores.kl) for name, scores in versions.items()}
    marks: list[Mark] = []
    for row, (mean, margin) in enumerate(found.values()):
        marks.append(Line([mean - margin, mean + margin], -row, width=2.5, style=BLUE))
        marks.append(Points(mean, -row, size=7, style=BLUE))
    highest = max(mean + margin for mean, margin in found.values())
    across = Axis("Mean KL divergence", -0.03 * highest, 1.05 * highest)
    ticks = tuple((-row, name) for row, name in enumerate(found))
    names = Axis("", 0.4 - len(found), 0.6, ticks=ticks)
    alt = "Mean KL divergence: " + "; ".join(f"{name}, {each}" for name, each in found.items())
    return Chart(Panel(across, names, marks), alt=alt, height=80 + 30 * len(found))

"""Lesson 10's explorers: long sums, the rounding modes, and stochastic rounding of a weight."""

from fractions import Fraction
from functools import cache

import numpy as np
from markupsafe import Markup

from floatlab.arithmetic import METHODS, Arithmetic
from floatlab.casting import MODES, Floats, all_values, round_to, spacing
from floatlab.explorers.bf16 import UPDATES, drift_panel, repeated_updates
from floatlab.explorers.controls import Choice, Slider
from floatlab.explorers.explorer import Explorer
from floatlab.formats import BF16, FP16, FP32, FloatFormat
from floatlab.views import html
from floatlab.views.chart import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Axis,
    Chart,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
)
from floatlab.views.text import number

TERMS = 4000
SERIES = {
    "all ones": np.ones(TERMS),
    "random, from 0 to 1": np.random.default_rng(0).random(TERMS),
    "1, 1/2, 1/3, ...": 1 / np.arange(1, TERMS + 1),
    "..., 1/3, 1/2, 1": 1 / np.arange(TERMS, 0, -1),
}
TOY = FloatFormat(2, 2)
SHARES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4)
ROLLS, RUNS = 10, 10


def running_sums() -> Explorer:
    return Explorer(
        "Three ways to add up a list",
        draw_running_sums,
        series=Choice("Terms", {name: name for name in SERIES}),
        accumulator=Choice("Accumulator", {fmt.name: fmt for fmt in (FP16, BF16, FP32)}),
        count=Slider("Terms added", range(100, TERMS + 1, 100), 3000),
    )


def draw_running_sums(series: str, accumulator: FloatFormat, count: int) -> tuple[Chart, Markup]:
    """Each method's total and error over the first `count` terms."""
    exact, totals = _totals(series, accumulator)
    # Each point of the error chart is the worst of 25 terms, so that a lucky zero cannot mislead.
    counts = np.arange(25, count + 1, 25)
    every = np.arange(25, TERMS + 1, 25)
    lines: list[Mark] = [Line(every, exact[every - 1], width=1, label="exact", style=GREY)]
    errors: list[Mark] = []
    rows = []
    for (method, total), style in zip(totals.items(), (RED, BLUE, ORANGE), strict=True):
        error = np.abs(total - exact)[:count] / exact[:count]
        worst = error[: counts[-1]].reshape(-1, 25).max(axis=1).clip(1e-8)
        lines.append(Line(counts, total[counts - 1], label=method, style=style))
        lines.append(Points(count, total[count - 1], style=style))
        errors.append(Line(counts, worst, style=style))
        errors.append(Points(count, worst[-1], style=style))
        rows.append([method, f"{total[count - 1]:.6g}", f"{100 * error[-1]:.3g}%"])
    top = max(total.max() for total in (exact, *totals.values()))
    x = Axis("terms added", 0, 1.03 * TERMS)
    ticks = ((1e-8, "0"), (1e-6, "0.0001%"), (1e-4, "0.01%"), (1e-2, "1%"), (1.0, "100%"))
    told = "; ".join(f"{method} {total}" for method, total, _ in rows)
    chart = Chart(
        Panel(x, Axis("total", -0.04 * top, 1.04 * top), lines),
        Panel(x, Axis("relative error, worst of 25", 4e-9, 2, log=10, ticks=ticks), errors),
        alt=f"Running totals and their errors. Exact {exact[count - 1]:.6g}; {told}.",
        side_by_side=True,
    )
    rows.append(["exact", f"{exact[count - 1]:.6g}", "0%"])
    return chart, html.table(["Method", "Total", "Error"], rows)


@cache
def _totals(series: str, accumulator: FloatFormat) -> tuple[Floats, dict[str, Floats]]:
    """The exact running total of a series stored in BF16, and what each method makes of it."""
    terms, bf16 = round_to(SERIES[series], BF16), Arithmetic(BF16)
    return np.cumsum(terms), {m: bf16.running_sum(terms, m, accumulator) for m in METHODS}


def rounding_modes() -> Explorer:
    numbers = [sixteenths / 16 for sixteenths in range(-66, 67)]
    return Explorer(
        "Six ways to round", draw_rounding_modes, x=Slider("Number", numbers, 2.125, "{:g}".format)
    )


def draw_rounding_modes(x: float) -> tuple[Chart, Markup]:
    """Where each mode sends `x` in a format small enough to draw whole."""
    edge = 4.6  # infinity is drawn here
    values = np.concatenate([-all_values(TOY), all_values(TOY)])
    across, rows = np.meshgrid(values, range(len(MODES)))
    marks: list[Mark] = [
        Points(across.ravel(), rows.ravel(), marker="|", label="values", style=GREY),
        Rule(x, label="the number", style=BLACK),
    ]
    results: dict[str, list[float]]
    results = {mode: [round_to(x, TOY, mode)] for mode in MODES if mode != "stochastic"}
    texts = [number(result) for (result,) in results.values()]

    step = spacing(x, TOY)
    low, chance = divmod(x / step, 1)
    results["stochastic"] = round_to([low * step, (low + bool(chance)) * step], TOY).tolist()
    down, up = map(number, results["stochastic"])
    texts.append(down if down == up else f"{down} ({1 - chance:.1%}) or {up} ({chance:.1%})")

    for row, (mode, ends) in enumerate(results.items()):
        at, style = np.clip(ends, -edge, edge), GREEN if mode == "stochastic" else BLUE
        label = "possible results" if mode == "stochastic" else "result"
        marks += [Line([x, *at], row), Points(at, row, size=8, label=label, style=style)]
    ticks = ((-edge, "-inf"), *((float(k), str(k)) for k in range(-3, 4)), (edge, "inf"))
    names = tuple((float(row), mode) for row, mode in enumerate(results))
    panel = Panel(
        Axis("value", -edge - 0.2, edge + 0.2, ticks=ticks),
        Axis("mode", len(names) - 0.5, -0.5, ticks=names),
        marks,
    )
    words = "; ".join(f"{mode}: {text}" for mode, text in zip(results, texts, strict=True))
    chart = Chart(panel, alt=f"{x:g} on a number line, rounded six ways. {words}.", height=260)
    return chart, html.table(["Mode", "Result"], zip(results, texts, strict=True))


def tiny_updates() -> Explorer:
    return Explorer(
        "Updates smaller than a step",
        draw_tiny_updates,
        share=Slider("Update", SHARES, 1 / 8, lambda share: f"{Fraction(share)} of a step"),
        roll=Slider("Roll of the dice", range(1, ROLLS + 1), 1),
    )


def draw_tiny_updates(share: float, roll: int) -> tuple[Chart, Markup]:
    """A BF16 weight of 1 under a steady update of `share` of a step, to nearest and at random."""
    update = share * BF16.eps
    terms, counts = repeated_updates(1, update), np.arange(UPDATES + 1)
    moved = (_stochastic_weights()[SHARES.index(share), roll - 1] - 1) / update
    nearest = (Arithmetic(BF16).running_sum(terms) - 1) / update
    # A NaN between the runs lets them be one line, which draws faster than ten.
    paths = np.column_stack([moved, np.full(RUNS, np.nan)]).ravel()
    panel = drift_panel(
        Line(np.tile([*counts, np.nan], RUNS), paths, width=0.7, label="stochastic", style=BLUE),
        Line(counts, nearest, label="to nearest", style=RED),
    )
    ends = moved[:, -1]
    words = (
        f"The weight should move by {UPDATES} updates. To nearest it moves by {nearest[-1]:.0f}. "
        f"In {RUNS} stochastic runs it moves by {ends.min():.0f} to {ends.max():.0f}, and by "
        f"{ends.mean():.0f} on average."
    )
    return Chart(panel, alt=f"A weight's progress over its updates. {words}"), html.paragraph(words)


@cache
def _stochastic_weights() -> Floats:
    """A weight after each update, by share, roll and run. All at once is far faster than singly."""
    terms = np.array([repeated_updates(1, share * BF16.eps) for share in SHARES])
    many = np.tile(terms[:, None, None], (ROLLS, RUNS, 1))
    weights: Floats = Arithmetic(BF16, "stochastic", rng=0).running_sum(many)
    return weights

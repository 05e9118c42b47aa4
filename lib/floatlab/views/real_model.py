"""The still pictures and tables of lesson 12."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from floatlab.casting import Floats
from floatlab.formats import E4M3, FP16
from floatlab.progress_bar import progress_bar
from floatlab.views import html
from floatlab.views.chart import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Axis,
    Bars,
    Chart,
    Line,
    Mark,
    Panel,
    Rule,
    Text,
)

Item = TypeVar("Item")


class Result(NamedTuple):
    """One version of the model: its bytes, its perplexity, and what it wrote."""

    nbytes: int
    perplexity: float
    wrote: str


def progress(items: Iterable[Item]) -> Iterable[Item]:
    """`items`, with a progress bar while a loop goes through them."""
    return progress_bar(items)


def stream_peaks(activations: Mapping[str, Floats]) -> Chart:
    """The residual stream's largest and typical magnitudes, layer by layer."""
    stream = [np.abs(x) for name, x in activations.items() if name.endswith("residual")]
    layers = np.arange(len(stream))
    marks = [
        Rule(FP16.max, horizontal=True, label="FP16's largest", style=BLACK),
        Rule(E4M3.max, horizontal=True, label="E4M3's largest", style=GREY),
        Line(layers, [x[0].max() for x in stream], label="largest, first token", style=RED),
        Line(layers, [x[1:].max() for x in stream], label="largest, other tokens", style=BLUE),
        Line(layers, [np.median(x) for x in stream], label="median", style=GREEN),
    ]
    up = Axis("Magnitude", 0.1, 2e5, 10)
    top = int(np.argmax([x.max() for x in stream]))
    alt = (
        f"Magnitudes in the residual stream by layer. The largest reaches {stream[top].max():,.0f} "
        f"at layer {top}, where the median is {np.median(stream[top]):.1f}."
    )
    return Chart(
        Panel(Axis("Layer that the residual stream has just left", 0, len(stream) - 1), up, marks),
        alt=alt,
        height=320,
    )


def results_table(results: Mapping[str, Result]) -> html.Shown:
    rows = [
        [name, f"{result.nbytes / 1e6:.1f}", f"{result.perplexity:,.1f}", one_line(result.wrote)]
        for name, result in results.items()
    ]
    return html.shown_table(["Weights", "MB", "Perplexity", "It goes on"], rows)


def sensitivity(rises: Mapping[str, float]) -> Chart:
    """How much the perplexity rises, as a share, when only the named matrices are quantized."""
    percents, rows = 100 * np.array(list(rises.values())), -np.arange(len(rises))
    span = max(np.abs(percents).max(), 1)
    single = np.array([name.startswith("layers.") for name in rises])
    marks: list[Mark] = [
        Bars(0, percents[kind], rows[kind] - 0.35, rows[kind] + 0.35, label=label, style=style)
        for kind, label, style in (
            (~single, "in every layer", BLUE),
            (single, "in one layer", ORANGE),
        )
        if kind.any()
    ]
    for row, rise in zip(rows.tolist(), percents, strict=True):
        marks.append(Text(max(rise, 0) + span / 100, row, f"{rise:+.0f}%", "left"))
    across = Axis("Rise in perplexity, in percent", min(percents.min(), 0), 1.3 * span)
    names = Axis(
        "Quantized", rows[-1] - 0.6, 0.6, ticks=tuple(zip(rows.tolist(), rises, strict=True))
    )
    alt = "Rise in perplexity: " + ", ".join(f"{name} {rise:+.0%}" for name, rise in rises.items())
    return Chart(Panel(across, names, marks), alt=alt, height=110 + 26 * len(rises))


def one_line(text: str) -> str:
    return " ".join(text.split())

"""The pictures of the lesson on a real model."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
from markupsafe import Markup

from floatlab.casting import Floats, round_to
from floatlab.formats import E4M3, FP16
from floatlab.memory.costs import Precision
from floatlab.models import sample
from floatlab.models.measures import output_error
from floatlab.models.survey import overflows, survey_tensor
from floatlab.models.tensors import Tensor
from floatlab.progress_bar import progress_bar
from floatlab.quantization import Scheme, int_scheme, quantize, relative_error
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
    Points,
    Rule,
    Text,
)
from floatlab.views.survey import heading, tensor_html
from floatlab.views.text import power

Item = TypeVar("Item")

LOWEST, HIGHEST = -24, 20  # the binades that the tensor browser tells apart
ALPHAS = tuple(n / 10 for n in range(11))
_MARKERS = "os^XDvP*<>ph"


class Result(NamedTuple):
    """One version of the model: its bytes, its perplexity, and what it wrote."""

    nbytes: int
    perplexity: float
    wrote: str


def progress(items: Iterable[Item]) -> Iterable[Item]:
    """`items`, with a progress bar while a loop goes through them."""
    return progress_bar(items)


@lru_cache(maxsize=256)
def one_tensor(tensor: Tensor, precision: Precision) -> tuple[Chart, Markup]:
    found = survey_tensor(tensor, {repr(precision): precision})
    x = np.nan_to_num(np.atleast_1d(tensor.read()), copy=False, nan=0, posinf=0, neginf=0)
    binades = (np.frexp(x)[1] - 1).clip(LOWEST, HIGHEST - 1) - LOWEST
    zeroed, too_large = np.zeros(x.shape, bool), np.zeros(x.shape, bool)
    if not isinstance(precision, Scheme):
        zeroed, too_large = round_to(x, precision) == 0, overflows(x, precision)
    elif not found.losses[repr(precision)].refused:
        zeroed = quantize(x, precision).dequantize() == 0

    left = np.arange(LOWEST, HIGHEST)
    fates = {
        "survives": (~(zeroed | too_large), BLUE),
        "becomes zero": (zeroed, ORANGE),
        "overflows": (too_large, RED),
    }
    groups = [binades[chosen & (x != 0)] for chosen, _ in fates.values()]
    counts = np.array([np.bincount(group, minlength=len(left)) for group in groups])
    # On a log axis a stack misleads, so the fates that share a binade stand side by side.
    widths = (counts > 0) / np.maximum((counts > 0).sum(axis=0), 1)
    ends = left + widths.cumsum(axis=0)
    marks = [
        Bars(end - width, end, 0.5, np.maximum(height, 0.5), label=label, style=style)
        for (label, (_, style)), end, width, height in zip(
            fates.items(), ends, widths, counts, strict=True
        )
    ]
    ticks = tuple((n, power(n)) for n in range(LOWEST, HIGHEST + 1, 4))
    across = Axis(
        "Magnitude (the end bars hold everything beyond them)", LOWEST, HIGHEST, None, ticks
    )
    up = Axis("Values in the binade", 0.5, max(1e6, tensor.size), 10)
    alt = f"A histogram of the magnitudes in {tensor.name}, marking those lost in {precision}."
    words = html.paragraph(heading(found)) + tensor_html(found)
    return Chart(Panel(across, up, marks), alt=alt, height=260), words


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
        [name, f"{result.nbytes / 1e6:.1f}", f"{result.perplexity:,.1f}", _one_line(result.wrote)]
        for name, result in results.items()
    ]
    return html.shown_table(["Weights", "MB", "Perplexity", "It goes on"], rows)


def frontier(results: Mapping[str, Result], budget: int) -> tuple[Chart, Markup]:
    """The first of `results` is the original. `budget` is in MB."""
    (original_name, original), *others = results.items()
    base, sizes = original.perplexity, budgets(results)

    def place(result: Result) -> tuple[float, float]:
        return result.nbytes / 1e6, min(result.perplexity, 2.75 * base)

    marks: list[Mark] = [
        Rule(base, horizontal=True, style=GREY, label=original_name),
        Rule(budget, style=BLACK, label="budget"),
    ]
    for index, (name, result) in enumerate(others):
        label = name + " (far higher)" * (result.perplexity > place(result)[1])
        marker = _MARKERS[index % len(_MARKERS)]
        marks.append(Points(*place(result), marker, 7, label=label, style=index % 7))
    fitting = {name: result for name, result in others if result.nbytes <= budget * 1e6}
    ring, words = (np.nan, np.nan), html.paragraph(f"Nothing here fits in {budget} MB.")
    if fitting:
        name, best = min(fitting.items(), key=lambda item: item[1].perplexity)
        ring, facts = (
            place(best),
            f": {best.nbytes / 1e6:.1f} MB, perplexity {best.perplexity:,.1f}.",
        )
        words = html.paragraph("The best that fits is ", html.strong(name), facts)
        words += html.paragraph(f"It goes on: “{_one_line(best.wrote)}”")
    marks.append(Points(*ring, "o", 13, hollow=True, style=BLACK, label="best that fits"))

    def panel(title: str, left: float, right: float, low: float, high: float) -> Panel:
        return Panel(Axis("Size in MB", left, right), Axis("Perplexity", low, high), marks, title)

    whole = panel("Every version", sizes[0] - 2, sizes[-1] + 2, 0.9 * base, 2.85 * base)
    close = panel("The corner, close up", sizes[0], 1.1 * sizes[0], 1.1 * base, 1.6 * base)
    alt = f"Perplexity against size for {len(others)} quantized versions, with the best ringed."
    return Chart(whole, close, alt=alt, height=440, side_by_side=True), words


def budgets(results: Mapping[str, Result]) -> range:
    """Whole megabytes, from just under the smallest quantized version to just over the largest."""
    sizes = [result.nbytes // 10**6 for result in list(results.values())[1:]]
    return range(min(sizes), max(sizes) + 2)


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
    across = Axis("Rise in perplexity, in percent", min(percents.min(), 0), 1.1 * span)
    names = Axis(
        "Quantized", rows[-1] - 0.6, 0.6, ticks=tuple(zip(rows.tolist(), rises, strict=True))
    )
    alt = "Rise in perplexity: " + ", ".join(f"{name} {rise:+.0%}" for name, rise in rises.items())
    return Chart(Panel(across, names, marks), alt=alt, height=110 + 26 * len(rises))


@cache
def protected_errors(matrix: str) -> Floats:
    """For each of `ALPHAS`, the percent error of the weights and of the output, in int4."""
    x, w = sample.activations(matrix)[1:], sample.weights(matrix)  # token 0 would drown the rest
    calibration, held_out = x[::2], x[1::2]
    errors = []
    for alpha in ALPHAS:
        scales = np.abs(calibration).mean(axis=0) ** alpha
        stored = quantize(w * scales, int_scheme(4, 128)).dequantize() / scales
        errors.append((100 * relative_error(stored, w), 100 * output_error(held_out, w, stored)))
    return np.array(errors)


def protection(matrix: str, alpha: float) -> tuple[Chart, Markup]:
    errors = protected_errors(matrix)
    of_weights, of_output = errors[ALPHAS.index(alpha)]
    marks = [
        Line(ALPHAS, errors[:, 0], label="error of the weights", style=ORANGE),
        Line(ALPHAS, errors[:, 1], label="error of the layer's output", style=BLUE),
        Points(alpha, of_weights, size=8, style=ORANGE),
        Points(alpha, of_output, size=8, style=BLUE),
    ]
    across = Axis("Alpha (0 is plain rounding)", -0.02, 1.02)
    words = f"The weights are off by {of_weights:.1f}%, and the output by {of_output:.1f}%."
    alt = f"The errors of {matrix} in int4 against alpha. At {alpha}: {words}"
    panel = Panel(across, Axis("Relative error, in percent", 0, 60), marks)
    return Chart(panel, alt=alt, height=280), html.paragraph(words)


def _one_line(text: str) -> str:
    return " ".join(text.split())

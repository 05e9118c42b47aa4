"""Lesson 12's explorers: a model's tensors, its quantized versions, and loud input channels."""

import os
from collections.abc import Mapping
from functools import cache, lru_cache, partial

import numpy as np
from markupsafe import Markup

from floatlab.casting import Floats, round_to
from floatlab.errors import InputError
from floatlab.explorers.controls import Choice, Slider
from floatlab.explorers.explorer import Explorer
from floatlab.memory.costs import Precision
from floatlab.models import sample
from floatlab.models.measures import output_error
from floatlab.models.survey import USUAL, finite, float_tensors, overflows, survey_tensor
from floatlab.models.tensors import Tensor
from floatlab.quantization import Scheme, int_scheme, quantize, relative_error
from floatlab.views import html
from floatlab.views.chart import (
    BLACK,
    BLUE,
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
)
from floatlab.views.real_model import Result, one_line
from floatlab.views.survey import heading, tensor_html
from floatlab.views.text import power

LOWEST, HIGHEST = -24, 20  # the binades that the tensor browser tells apart
ALPHAS = tuple(n / 10 for n in range(11))
_MARKERS = "os^XDvP*<>pxd"


def tensor_browser(path: str | os.PathLike[str] = sample.PATH) -> Explorer:
    """The tensors of any file that `fl.survey` reads. It opens on the smallest matrix."""
    tensors = {tensor.name: tensor for tensor in float_tensors(path)[0]}
    start = min(tensors.values(), key=lambda tensor: (len(tensor.shape) < 2, tensor.size))
    # A large tensor takes seconds to draw, which is worth spending only once it is chosen.
    small = max(tensor.size for tensor in tensors.values()) < 10**6
    return Explorer(
        "What would this format lose?",
        one_tensor,
        tensor=Choice("Tensor", tensors, start.name, small),
        precision=Choice("Format", {each.name: each for each in USUAL}, "E4M3", small),
    )


@lru_cache(maxsize=256)
def one_tensor(tensor: Tensor, precision: Precision) -> tuple[Chart, Markup]:
    found = survey_tensor(tensor, {repr(precision): precision})
    x = tensor.as_rows(finite(tensor.read())[0])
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


def frontier(results: Mapping[str, Result]) -> Explorer:
    """`results` has the original model first, and then its quantized versions."""
    if len(results) < 2:
        raise InputError("the chart needs the original model and at least one quantized version")
    sizes = budgets(results)
    return Explorer(
        "Size against perplexity",
        partial(draw_frontier, dict(results)),
        budget=Slider("Budget", sizes, sizes[-1], "{} MB".format),
    )


def budgets(results: Mapping[str, Result]) -> range:
    """Whole megabytes, from just under the smallest quantized version to just over the largest."""
    sizes = [result.nbytes // 10**6 for result in list(results.values())[1:]]
    return range(min(sizes), max(sizes) + 2)


def draw_frontier(results: Mapping[str, Result], budget: int) -> tuple[Chart, Markup]:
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
        words += html.paragraph(f"It goes on: “{one_line(best.wrote)}”")
    marks.append(Points(*ring, "o", 13, hollow=True, style=BLACK, label="best that fits"))

    def panel(title: str, left: float, right: float, low: float, high: float) -> Panel:
        return Panel(Axis("Size in MB", left, right), Axis("Perplexity", low, high), marks, title)

    whole = panel("Every version", sizes[0] - 2, sizes[-1] + 2, 0.9 * base, 2.85 * base)
    corner = [result.perplexity for _, result in others if result.nbytes <= 1.1e6 * sizes[0]]
    floor = min(1.1 * base, 0.96 * min(corner, default=np.inf))
    close = panel("The corner, close up", sizes[0], 1.1 * sizes[0], floor, 1.6 * base)
    alt = f"Perplexity against size for {len(others)} quantized versions, with the best ringed."
    return Chart(whole, close, alt=alt, height=440, side_by_side=True), words


def protection() -> Explorer:
    return Explorer(
        "Protecting the loud input channels",
        draw_protection,
        matrix=Choice("Matrix", {name: name for name in sample.MATRICES}),
        alpha=Slider("Alpha", ALPHAS, 0.0),
    )


def draw_protection(matrix: str, alpha: float) -> tuple[Chart, Markup]:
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

"""Lesson 15's explorers: two weights, calibration, training through rounding, and the KV cache."""

from functools import cache

import numpy as np
from markupsafe import Markup

from floatlab.casting import Floats
from floatlab.explorers.controls import Choice, Slider
from floatlab.explorers.explorer import Explorer
from floatlab.models import sample
from floatlab.models.gptq import gptq, nearest
from floatlab.models.llama import rotate
from floatlab.models.measures import output_error
from floatlab.quantization import int_scheme, quantize, relative_error
from floatlab.training.through_rounding import TARGET, X, outputs, trained
from floatlab.views import html
from floatlab.views.chart import (
    BLACK,
    BLUE,
    GREY,
    ORANGE,
    Axis,
    Bars,
    Chart,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
)

FIRST_WEIGHT = 0.14
CORRELATIONS = (-0.95, *(n / 10 for n in (-8, -6, -4, -2, 0, 2, 4, 6, 8)), 0.95)
TOKEN_COUNTS = (15, 30, 60, 120, 240, 480, 960)
DAMPINGS = (0.0001, 0.01, 0.1, 1, 10)


def two_weights() -> Explorer:
    return Explorer(
        "The nearest point is not always the best",
        draw_two_weights,
        correlation=Slider("Correlation", CORRELATIONS, 0.0),
        second=Slider("Second weight", [n / 100 for n in range(26, 35)], 0.33),
    )


def pair_error(correlation: float, change: Floats) -> float:
    """The output's typical error when two weights change, and each input is typically 1."""
    return float(np.sqrt(change @ change + 2 * correlation * change.prod()))


def draw_two_weights(correlation: float, second: float) -> tuple[Chart, Markup]:
    true = np.array([FIRST_WEIGHT, second])
    closest = np.round(true, 1)
    passed_on = np.array([closest[0], round(second + correlation * (true[0] - closest[0]), 1)])
    near_error, passed_error = (pair_error(correlation, p - true) for p in (closest, passed_on))
    angles = np.linspace(0, 2 * np.pi, 181)
    # The ring's axes are the two diagonals: both weights change alike, or in opposite ways.
    alike = np.outer(np.cos(angles), [1, 1]) / np.sqrt(2 + 2 * correlation)
    opposite = np.outer(np.sin(angles), [1, -1]) / np.sqrt(2 - 2 * correlation)
    ring = true + near_error * (alike + opposite)
    grid = np.meshgrid(np.arange(-2, 6) / 10, np.arange(7) / 10)
    marks = [
        Points(grid[0], grid[1], ".", 6, label="can be stored", style=GREY),
        Line(ring[:, 0], ring[:, 1], label="as harmful as the nearest", style=BLUE),
        Points(true[0], true[1], "x", 9, label="true weights", style=BLACK),
        Points(closest[0], closest[1], "s", 8, label="nearest", style=BLUE),
        Points(
            passed_on[0], passed_on[1], "o", 15, hollow=True, label="error passed on", style=ORANGE
        ),
    ]
    words = (
        f"The nearest point, ({closest[0]:g}, {closest[1]:g}), moves the output by about "
        f"{near_error:.3f}. "
    )
    if np.array_equal(closest, passed_on):
        words += "Passing the error on picks the same point."
    else:
        words += f"Passing the error on picks ({passed_on[0]:g}, {passed_on[1]:g}), which moves "
        words += f"it by {passed_error:.3f}."
    panel = Panel(Axis("First weight", -0.22, 0.52), Axis("Second weight", -0.02, 0.62), marks)
    alt = f"A grid of storable pairs, and a ring of equal harm around the true pair. {words}"
    return Chart(panel, alt=alt, to_scale=True), html.paragraph(words)


def calibration() -> Explorer:
    return Explorer(
        "How much calibration is enough?",
        draw_calibration,
        layer=Choice("Matrix", {name: name for name in sample.LAYERS}, "28.o_proj", ahead=False),
        damping=Slider("Damping", DAMPINGS, DAMPINGS[0], "{:g}".format),
    )


@cache
def calibration_errors(layer: str, damping: float) -> tuple[float, Floats, Floats]:
    """In percent: plain rounding's error, then GPTQ's on its own tokens and on others."""
    w, x = sample.layer(layer)
    w, held_out, errors = w[:64], x[TOKEN_COUNTS[-1] :], []
    for count in TOKEN_COUNTS:
        stored = gptq(w, x[:count], damping, loudest_first=False)
        errors.append([100 * output_error(tokens, w, stored) for tokens in (x[:count], held_out)])
    own, other = np.transpose(errors)
    return 100 * output_error(held_out, w, nearest(w)), own, other


def draw_calibration(layer: str, damping: float) -> tuple[Chart, Markup]:
    plain, own, other = calibration_errors(layer, damping)
    marks = [
        Rule(plain, horizontal=True, label="plain rounding", style=GREY),
        Line(TOKEN_COUNTS, other, label="GPTQ, on new tokens", style=BLUE),
        Line(TOKEN_COUNTS, own, label="GPTQ, on its calibration tokens", style=ORANGE),
    ]
    ticks = tuple((count, str(count)) for count in TOKEN_COUNTS)
    across = Axis("Calibration tokens", TOKEN_COUNTS[0], TOKEN_COUNTS[-1], 2, ticks)
    words = (
        f"Plain rounding is off by {plain:.1f}%. With 60 tokens, GPTQ seems to be off by "
        f"{own[2]:.1f}%, and on new tokens is off by {other[2]:.1f}%. With 960 tokens, those "
        f"are {own[-1]:.1f}% and {other[-1]:.1f}%."
    )
    panel = Panel(across, Axis("Output error, in percent", 0, 18), marks)
    alt = f"The error of {layer} against the number of calibration tokens. {words}"
    return Chart(panel, alt=alt, height=300), html.paragraph(words)


def training() -> Explorer:
    bits = Slider("Bits for each weight", range(2, 7), 6)
    return Explorer("Round after training, or during it?", draw_training, bits=bits)


_trained = cache(trained)


def learned_curves(bits: int) -> tuple[Floats, Floats]:
    """What the network draws if it is rounded after training, and if it is trained rounded."""
    return outputs(_trained(None), bits)[-1], outputs(_trained(bits), bits)[-1]


def draw_training(bits: int) -> tuple[Chart, Markup]:
    after, during = learned_curves(bits)
    marks = [
        Line(X, TARGET, width=4, label="the curve to learn", style=GREY),
        Line(X, after, label="rounded after training", style=ORANGE),
        Line(X, during, label="trained through the rounding", style=BLUE),
    ]
    words = (
        f"Rounded after training, it is off by {relative_error(after, TARGET):.0%}. Trained "
        f"through the rounding, it is off by {relative_error(during, TARGET):.0%}."
    )
    panel = Panel(Axis("Input", -1, 1), Axis("Output", -1.6, 1.6), marks)
    alt = f"A wavy curve, and two copies of it by networks with {bits}-bit weights. {words}"
    return Chart(panel, alt=alt, height=300), html.paragraph(words)


def kv_cache() -> Explorer:
    return Explorer(
        "Which way should the cache's scales run?",
        draw_cache,
        kind=Choice("Tensor", {"keys": "k_proj", "values": "v_proj"}),
        by_token=Choice("One scale for", {"each token": True, "each input channel": False}),
        bits=Slider("Bits", range(2, 7), 4),
    )


@cache
def cached_head(kind: str) -> Floats:
    """What the cache holds for one head of the sample's layer: (tokens, input channels)."""
    head = (sample.activations(kind) @ sample.weights(kind)[:64].T)[None]
    held: Floats = (rotate(head, 0, 100_000) if kind == "k_proj" else head)[0]
    return held


def stored_head(kind: str, by_token: bool, bits: int) -> Floats:
    head, scheme = cached_head(kind), int_scheme(bits, "channel")  # one scale for each row
    stored = quantize(head if by_token else head.T, scheme).dequantize()
    return stored if by_token else stored.T


def draw_cache(kind: str, by_token: bool, bits: int) -> tuple[Chart, Markup]:
    head, stored = cached_head(kind), stored_head(kind, by_token, bits)
    sizes, errors = (np.sqrt(np.mean(each**2, axis=0)) for each in (head, stored - head))
    places = np.arange(len(sizes))
    marks: list[Mark] = [
        Bars(places - 0.4, places + 0.4, 0.001, sizes, label="typical size", style=BLUE),
        Points(places, errors, "o", 5, label="typical error", style=ORANGE),
    ]
    words = (
        f"The loudest input channel is {sizes.max() / np.median(sizes):.1f} times the size of the "
        f"median one. In all, the stored numbers are off by {relative_error(stored, head):.0%}."
    )
    up = Axis("Root mean square over 64 tokens", 0.001, 30, 10)
    alt = f"The size and the error of each input channel of one head. {words}"
    panel = Panel(Axis("Input channel", -2, len(sizes) + 1), up, marks)
    return Chart(panel, alt=alt, height=300), html.paragraph(words)

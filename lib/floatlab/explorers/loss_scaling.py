"""Lesson 5's explorers. They look at finished runs, so no control ever retrains."""

from collections.abc import Mapping, Sequence
from functools import cache, partial

import numpy as np
from markupsafe import Markup

from floatlab.casting import Floats
from floatlab.errors import InputError
from floatlab.explorers.controls import Choice, Slider, Toggle
from floatlab.explorers.explorer import Explorer
from floatlab.formats import FP16
from floatlab.scaling.loss import FP16_OVERFLOW, DynamicScaler
from floatlab.training import Run, first_gradients
from floatlab.views import html
from floatlab.views.chart import (
    BLUE,
    GREY,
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
from floatlab.views.loss_scaling import loss_panel, steps_axis
from floatlab.views.magnitudes import Magnitudes, range_bands
from floatlab.views.text import power


def training_curves(*runs: Run) -> Explorer:
    if not runs:
        raise InputError("give at least one run, as in training_curves(train(fl.FP16))")
    names = {f"{index + 1}. {run.name}": index for index, run in enumerate(runs)}
    last = min(len(run.losses) for run in runs) - 1
    return Explorer(
        "Inside a training run",
        partial(inside_a_run, runs),
        chosen=Choice("Run", names, start=list(names)[-1]),
        step=Slider("Training step", [*range(0, last, max(1, last // 80 + 1)), last], 0),
    )


def inside_a_run(runs: Sequence[Run], chosen: int, step: int) -> tuple[Chart, Markup]:
    """All the loss curves, beside the gradients that one run lost at one training step."""
    run = runs[chosen]
    zeros = 100 * run.zero_gradients[step]
    layers = np.arange(1, len(zeros) + 1)
    numbered = tuple((float(layer), str(layer)) for layer in layers)
    bars = Panel(
        Axis("layer (1 is next to the input)", 0.4, len(zeros) + 0.6, ticks=numbered),
        Axis("gradients that are zero (%)", -4, 104),
        [
            Bars(layers - 0.35, layers + 0.35, 0, zeros, style=chosen),
            Points(layers, zeros, "o", 4, style=chosen),  # so that 0% is seen too
        ],
    )
    cut_off = int((zeros == 100).sum())
    words = (
        f"{run.name}, training step {step}: the loss is {run.losses[step]:.3f}. "
        f"Layers that get no gradient at all: {cut_off} of {len(zeros)}."
    )
    curves = loss_panel(runs, Rule(step, style=GREY), from_zero=True)
    alt = f"Loss curves, and each layer's share of zero gradients. {words}"
    return Chart(curves, bars, alt=alt, side_by_side=True), html.paragraph(words)


def gradients_under_a_scale() -> Explorer:
    gradients = first_gradients()
    groups = {f"layer {index}": group for index, group in enumerate(gradients.outputs, 1)}
    groups["all weights"] = gradients.parameters
    sizes = {name: Magnitudes(group) for name, group in groups.items()}
    together = Magnitudes(np.concatenate([group.ravel() for group in groups.values()]))
    return Explorer(
        "The first gradients in FP16",
        partial(gradients_in_fp16, sizes, together),
        exponent=Slider("Loss scale", range(33), 0, power),
        flush=Toggle("Flush to zero"),
    )


def gradients_in_fp16(
    groups: Mapping[str, Magnitudes], together: Magnitudes, exponent: int, flush: bool
) -> tuple[Chart, Markup]:
    """Where each group of gradients falls in FP16's range, under a scale of 2^exponent.

    `together` holds all the groups as one, for the table.
    """
    scale = 2.0**exponent
    fates = together.fates(FP16, scale, flush)
    powers = tuple((2.0**k, power(k)) for k in (-48, -36, -25, -14, 0, 16, 28))
    across = Axis("magnitude, after scaling", 2.0**-52, 2.0**32, log=2, ticks=powers)
    rows = tuple((float(row), name) for row, name in enumerate(groups))
    marks: list[Mark] = [*range_bands(FP16, across, flush)]
    for row, group in enumerate(groups.values()):
        left, right = group.edges * scale
        marks.append(Bars(left, right, row, row + 0.85 * group.counts / group.counts.max()))
    panel = Panel(across, Axis("gradients of", -0.2, len(rows), ticks=rows), marks)
    alt = f"Histograms of gradients times {power(exponent)}, over FP16's range: {fates}."
    return Chart(panel, alt=alt, height=360), fates.table(FP16)


def scaler_over_time(run: Run) -> Explorer:
    """Replays the gradients that `run` recorded, which should be a run that skipped nothing."""
    return Explorer(
        "A dynamic scaler at work",
        lambda start, interval: scaler_at_work(run.peaks, DynamicScaler(2**start, interval)),
        start=Slider("Starting scale", range(0, 33, 2), 16, power),
        interval=Slider("Growth interval", [1, 2, 5, 10, 20, 50, 100, 200, 500, 2000], 50),
    )


def scaler_at_work(peaks: Floats, scaler: DynamicScaler) -> tuple[Chart, Markup]:
    """What `scaler` does over a run whose largest true gradients are `peaks`."""
    ceiling = FP16_OVERFLOW / peaks
    scales = np.empty(len(peaks))
    after = cache(DynamicScaler.after)  # a scaler keeps returning to the same few states
    for step, limit in enumerate(ceiling.tolist()):
        scales[step] = scaler.scale
        scaler = after(scaler, not scaler.scale < limit)
    steps, skipped = np.arange(len(peaks)), ~(scales < ceiling)
    marks = [
        Line(steps, ceiling, width=1, label="the ceiling", style=GREY),
        Line(steps, scales, steps=True, label="the scale in use", style=BLUE),
        Points(steps[skipped], scales[skipped], size=4, label="skipped update", style=RED),
    ]
    words = (
        f"Skipped updates: {skipped.sum()} of {len(peaks)} ({skipped.mean():.1%}). Typically, "
        f"the ceiling is {np.median(ceiling / scales):,.1f} times the scale in use."
    )
    powers = tuple((2.0**k, power(k)) for k in range(0, 33, 8))
    panel = Panel(steps_axis(len(peaks)), Axis("loss scale", 0.5, 2.0**34, 2, powers), marks)
    return Chart(panel, alt=f"The loss scale against training step. {words}"), html.paragraph(words)

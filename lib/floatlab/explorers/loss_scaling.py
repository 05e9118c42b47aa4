"""The explorers of lesson 5. They look at finished runs, so no control ever retrains."""

from functools import partial

import numpy as np

from floatlab.errors import InputError
from floatlab.explorers.controls import Choice, Slider, Toggle
from floatlab.explorers.explorer import Explorer
from floatlab.scaling.loss import DynamicScaler
from floatlab.training import Run, first_gradients
from floatlab.views import loss_scaling as views
from floatlab.views.magnitudes import Magnitudes
from floatlab.views.text import power


def training_curves(*runs: Run) -> Explorer:
    if not runs:
        raise InputError("give at least one run, as in training_curves(train(fl.FP16))")
    names = {f"{index + 1}. {run.name}": index for index, run in enumerate(runs)}
    last = min(len(run.losses) for run in runs) - 1
    return Explorer(
        "Inside a training run",
        partial(views.inside_a_run, runs),
        chosen=Choice("Run", names, start=list(names)[-1]),
        step=Slider("Training step", [*range(0, last, max(1, last // 80 + 1)), last], 0),
    )


def gradients_under_a_scale() -> Explorer:
    gradients = first_gradients()
    groups = {f"layer {index}": group for index, group in enumerate(gradients.outputs, 1)}
    groups["all weights"] = gradients.parameters
    sizes = {name: Magnitudes(group) for name, group in groups.items()}
    together = Magnitudes(np.concatenate([group.ravel() for group in groups.values()]))
    return Explorer(
        "The first step's gradients in FP16",
        partial(views.gradients_in_fp16, sizes, together),
        exponent=Slider("Loss scale", range(33), 0, power),
        flush=Toggle("Flush to zero"),
    )


def scaler_over_time(run: Run) -> Explorer:
    """Replays the gradients that `run` recorded, which should be a run that skipped no steps."""
    return Explorer(
        "A dynamic scaler, step by step",
        lambda start, interval: views.scaler_at_work(run.peaks, DynamicScaler(2**start, interval)),
        start=Slider("Starting scale", range(0, 33, 2), 16, power),
        interval=Slider("Growth interval", [1, 2, 5, 10, 20, 50, 100, 200, 500, 2000], 50),
    )

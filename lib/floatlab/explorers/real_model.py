"""The explorers of the lesson on a real model."""

import os
from collections.abc import Mapping
from functools import partial

from floatlab.errors import InputError
from floatlab.explorers.controls import Choice, Slider
from floatlab.explorers.explorer import Explorer
from floatlab.models import sample
from floatlab.models.survey import USUAL, float_tensors
from floatlab.views import real_model as views


def tensor_browser(path: str | os.PathLike[str] = sample.PATH) -> Explorer:
    """The tensors of any .safetensors or .npy file. It opens on the smallest matrix."""
    tensors = {tensor.name: tensor for tensor in float_tensors(path)[0]}
    start = min(tensors.values(), key=lambda tensor: (len(tensor.shape) < 2, tensor.size))
    return Explorer(
        "What would this format lose?",
        views.one_tensor,
        tensor=Choice("Tensor", tensors, start.name),
        precision=Choice("Format", {each.name: each for each in USUAL}, "E4M3"),
    )


def frontier(results: Mapping[str, views.Result]) -> Explorer:
    """`results` has the original model first, and then its quantized versions."""
    if len(results) < 2:
        raise InputError("the chart needs the original model and at least one quantized version")
    budgets = views.budgets(results)
    return Explorer(
        "Size against perplexity",
        partial(views.frontier, dict(results)),
        budget=Slider("Budget", budgets, budgets[-1], "{} MB".format),
    )


def protection() -> Explorer:
    return Explorer(
        "Protecting the loud channels",
        views.protection,
        matrix=Choice("Matrix", {name: name for name in sample.MATRICES}),
        alpha=Slider("Alpha", views.ALPHAS, 0.0),
    )

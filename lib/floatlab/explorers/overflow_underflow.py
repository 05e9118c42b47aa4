"""Lesson 4's explorers: a format's range, and small computations that run off its ends."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from floatlab.arithmetic import Arithmetic
from floatlab.explorers.controls import Choice, Slider, Toggle, format_choice
from floatlab.explorers.explorer import Explorer
from floatlab.formats import BF16, E4M3, E5M2, FP16, FP32, FP64, FloatFormat
from floatlab.views import html
from floatlab.views.magnitudes import Magnitudes
from floatlab.views.text import power

Stages = Iterator[tuple[str, ArrayLike]]


def sliding_histogram(**tensors: ArrayLike) -> Explorer:
    return Explorer(
        "Does it fit?",
        lambda tensor, exponent, fmt: tensor.against(fmt, 2.0**exponent, reach=48),
        tensor=Choice("Values", {name: Magnitudes(values) for name, values in tensors.items()}),
        exponent=Slider("Multiply by", range(-18, 19), start=0, text=power),
        fmt=format_choice(FP16, BF16, E5M2, E4M3),
    )


def length() -> Explorer:
    sizes = [float(f"{digit}e{k}") for k in range(-6, 4) for digit in (1, 2, 5, 6)]
    return Explorer(
        "The length of a vector, stage by stage",
        partial(stage_by_stage, length_stages, FP16),
        size=Slider("(3, 4) times", [*sizes, 1e4], start=1, text="{:g}".format),
        rescale=Toggle("Divide by the largest first"),
    )


def stage_by_stage(compute: Callable[..., Stages], fmt: FloatFormat, **given: float) -> Markup:
    """A computation in FP64 beside the same in `fmt`, with a word on what went wrong."""
    wide, narrow = (compute(Arithmetic(each), **given) for each in (FP64, fmt))
    rows = [
        [name, _listed(right), _listed(got), html.strong(_trouble(right, got, fmt))]
        for (name, right), (_, got) in zip(wide, narrow, strict=True)
    ]
    return html.table(["Stage", "In FP64", f"In {fmt.name}", "Trouble"], rows)


def _listed(values: ArrayLike) -> str:
    return ", ".join(f"{value:.5g}" for value in np.ravel(values)).replace("nan", "NaN")


def _trouble(right: ArrayLike, got: ArrayLike, fmt: FloatFormat) -> str:
    """The worst thing that befell any of the values."""
    wanted, size = np.abs(right), np.abs(got)
    troubles = {
        "NaN": np.isnan(size),
        "infinite": np.isinf(size),
        "lost to zero": (size == 0) & (wanted > 0),
        "over 10% out": np.abs(size - wanted) > 0.1 * wanted,
        "subnormal": (size > 0) & (size < fmt.smallest_normal),
    }
    return next((name for name, where in troubles.items() if where.any()), "")


def length_stages(do: Arithmetic, size: float, rescale: bool) -> Stages:
    """The length of the vector (3, 4) times `size`."""
    x = do.store([3 * size, 4 * size])
    yield "the vector", x
    largest = np.max(x)
    if rescale:
        yield "divide by the largest", (x := do.divide(x, largest))
    yield "square", (squares := do.multiply(x, x))
    yield "add", (total := do.sum(squares))
    yield "square root", (root := do.sqrt(total))
    if rescale:
        yield "multiply by the largest", do.multiply(root, largest)


def softmax() -> Explorer:
    return Explorer(
        "Softmax, stage by stage",
        partial(stage_by_stage, softmax_stages),
        top=Slider("Top score", range(-24, 101), start=2),
        fmt=format_choice(FP16, FP32),
        shift=Toggle("Subtract the largest first"),
    )


def softmax_stages(do: Arithmetic, top: float, shift: bool) -> Stages:
    """The softmax of three scores, one apart."""
    scores = do.store([top - 2, top - 1, top])
    yield "the scores", scores
    if shift:
        yield "subtract the largest", (scores := do.subtract(scores, np.max(scores)))
    yield "exp", (weights := do.store(np.exp(scores)))
    yield "add", (total := do.sum(weights))
    yield "divide", do.divide(weights, total)


def adam() -> Explorer:
    gradients = [0.0, *(float(f"1e{k}") for k in range(-6, 4))]
    return Explorer(
        "Adam's update, stage by stage",
        partial(stage_by_stage, adam_stages),
        gradient=Slider("Gradient", gradients, start=0.01, text="{:g}".format),
        epsilon=Choice("Epsilon", {text: float(text) for text in ("1e-8", "1e-7", "1e-4")}),
        fmt=format_choice(FP16, BF16, FP32),
    )


def adam_stages(do: Arithmetic, gradient: float, epsilon: float) -> Stages:
    """Adam's update for a steady gradient, in units of the learning rate."""
    yield "the gradient", do.store(gradient)
    yield "epsilon", do.store(epsilon)
    yield "square the gradient", (square := do.multiply(gradient, gradient))
    yield "square root", (root := do.sqrt(square))
    yield "add epsilon", (divisor := do.add(root, epsilon))
    yield "divide the gradient by that", do.divide(gradient, divisor)

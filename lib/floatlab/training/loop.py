"""The mixed-precision training loop: scale, check, unscale, step."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from floatlab.casting import Floats, Mode, round_to
from floatlab.errors import InputError
from floatlab.formats import FP32, FloatFormat, whole_number
from floatlab.progress_bar import progress_bar
from floatlab.scaling.loss import DynamicScaler, unscale
from floatlab.training.adam import Adam
from floatlab.training.network import (
    WIDTHS,
    Gradients,
    Store,
    initial_parameters,
    loss_and_gradients,
    make_examples,
)

MAX_STEPS = 1_000_000


@dataclass(frozen=True, repr=False)
class Run:
    """The record of a training run. From `losses` on, each array has a row for each step."""

    name: str
    seed: int
    weights: Floats  # as the last step left them
    losses: Floats
    scales: Floats
    skipped: NDArray[np.bool_]
    peaks: Floats  # the largest weight gradient, unscaled; not finite on a skipped step
    zero_gradients: Floats  # for each layer, the share of its output's gradients that were zero
    lost_updates: Floats  # the share of weights that had an update and did not move

    @property
    def final_loss(self) -> float:
        """The median of the last 20 losses, which one noisy step cannot move."""
        return float(np.median(self.losses[-20:]))

    def __repr__(self) -> str:
        skipped = f"{self.skipped.sum()} of {len(self.losses)} updates skipped"
        return f"{self.name}: loss {self.losses[0]:.2f} to {self.final_loss:.2f}, {skipped}"


@contextmanager
def _one_thread() -> Iterator[None]:
    """On matrices this small, more threads only wait for each other."""
    with threadpool_limits(1, "blas"):
        yield


@_one_thread()
def train(
    fmt: FloatFormat,
    scale: float | DynamicScaler = 1.0,
    *,
    master: FloatFormat = FP32,
    update_mode: Mode = "nearest_even",
    learning_rate: float = 0.005,
    steps: int = 800,
    seed: int = 0,
    start: Run | None = None,
    progress: bool = True,
) -> Run:
    """Train the network with its forward and backward passes in `fmt`.

    `scale` is a fixed loss scale or a `DynamicScaler`. Either way, a step whose gradients are
    not all finite is skipped. Between steps the weights are kept in `master`, into which each
    update is rounded by `update_mode`. `seed` picks the examples and the first weights.
    `start` takes both from the end of an earlier run instead, with a fresh optimizer.
    """
    steps = whole_number("steps", steps, 1, MAX_STEPS)
    scaler = scale if isinstance(scale, DynamicScaler) else None
    now = scale.scale if isinstance(scale, DynamicScaler) else float(scale)
    if not (0 < now <= FP32.max and learning_rate > 0):
        raise InputError("the loss scale and the learning rate must be positive, and fit FP32")

    seed = start.seed if start else seed
    rng = np.random.default_rng(seed)
    inputs, targets = make_examples(rng)
    weights = round_to(start.weights if start else initial_parameters(rng), master)
    optimizer = Adam(weights.size, learning_rate)
    store = _store_in(fmt)
    run = _blank_run(_name(fmt, scale, master, update_mode), seed, weights, steps)

    for step in progress_bar(range(steps), run.name, progress, unit="step"):
        run.losses[step], gradients = loss_and_gradients(weights, inputs, targets, store, now)
        run.peaks[step] = float(np.abs(gradients.parameters).max()) / now if now else np.nan
        overflowed = not np.isfinite(run.peaks[step])
        if not overflowed:
            update = optimizer.update(unscale(gradients.parameters, now))
            moved = round_to(weights + update, master, update_mode, rng=rng)
            run.lost_updates[step] = np.mean((moved == weights) & (update != 0))
            weights = moved

        run.scales[step], run.skipped[step] = now, overflowed
        run.zero_gradients[step] = [np.count_nonzero(g == 0) / g.size for g in gradients.outputs]
        if scaler:
            scaler = scaler.after(overflowed)
            now = scaler.scale
    return replace(run, weights=weights)


def first_gradients(fmt: FloatFormat = FP32, scale: float = 1.0, seed: int = 0) -> Gradients:
    """The gradients on the first step of `train`, still scaled."""
    rng = np.random.default_rng(seed)
    inputs, targets = make_examples(rng)
    weights = initial_parameters(rng)
    return loss_and_gradients(weights, inputs, targets, _store_in(fmt), scale)[1]


def _store_in(fmt: FloatFormat) -> Store:
    return lambda values: values if fmt == FP32 else round_to(values, fmt)


def _blank_run(name: str, seed: int, weights: Floats, steps: int) -> Run:
    losses, scales, peaks, lost_updates = np.zeros((4, steps))
    zero_gradients = np.zeros((steps, len(WIDTHS) - 1))
    skipped = np.zeros(steps, bool)
    return Run(name, seed, weights, losses, scales, skipped, peaks, zero_gradients, lost_updates)


def _name(fmt: FloatFormat, scale: float | DynamicScaler, master: FloatFormat, mode: Mode) -> str:
    parts = [repr(fmt)]
    if scale != 1:
        parts.append("dynamic scale" if isinstance(scale, DynamicScaler) else f"scale {scale:.10g}")
    if master != FP32:
        parts.append("no master copy" if master == fmt else f"{master!r} master copy")
    if mode != "nearest_even":
        parts.append(mode.replace("_", " "))
    return ", ".join(parts)

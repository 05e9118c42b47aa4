"""The loss curves of training runs."""

from collections.abc import Sequence

import numpy as np

from floatlab.training import Run
from floatlab.views.chart import (
    Axis,
    Chart,
    Line,
    Mark,
    Panel,
)


def loss_chart(*runs: Run) -> Chart:
    """The loss of each run, step by step."""
    return Chart(loss_panel(runs), alt=f"Loss against training step. {'. '.join(map(repr, runs))}.")


def steps_axis(steps: int) -> Axis:
    """With room at each end, so that a mark at the first or last step is clear of the edge."""
    return Axis("training step", -0.03 * steps, 1.03 * steps)


def loss_panel(runs: Sequence[Run], *extra: Mark, from_zero: bool = False) -> Panel:
    losses = np.concatenate([run.losses for run in runs])
    losses = losses[np.isfinite(losses)]
    low, high = (losses.min(), losses.max()) if losses.size else (0, 1)
    margin = 0.05 * (high - low) or 0.05
    lines = [
        Line(np.arange(len(run.losses)), run.losses, label=run.name, style=style)
        for style, run in enumerate(runs)
    ]
    return Panel(
        steps_axis(max(len(run.losses) for run in runs)),
        Axis("loss", 0 if from_zero else low - margin, high + margin),
        [*extra, *lines],
    )

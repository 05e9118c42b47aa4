"""How much harm quantizing did, and how to do less."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from floatlab.casting import Floats
from floatlab.casting.arrays import as_numpy
from floatlab.errors import InputError


def surprises(logits: Floats, targets: ArrayLike) -> Floats:
    """Minus the log of the probability that each row of `logits` gives to its target."""
    logits = as_numpy(logits)
    top = logits.max(axis=1)  # taken from every logit, so that exp cannot overflow
    # One row stays in the CPU's cache, where the whole array would not.
    totals = [np.exp(row - largest).sum() for row, largest in zip(logits, top, strict=True)]
    result: Floats = np.log(totals) - (logits[np.arange(len(logits)), as_numpy(targets)] - top)
    return result


def perplexity(logits: Floats, tokens: ArrayLike) -> float:
    """Row i of `logits` predicts token i + 1, so the last row and the first token go unscored."""
    return float(np.exp(surprises(logits[:-1], as_numpy(tokens)[1:]).mean(dtype=np.float64)))


def output_error(x: Floats, weights: Floats, changed: Floats) -> float:
    """How far the layer's output moves when `changed` replaces `weights`, as a share of it."""
    x, weights, changed = map(as_numpy, (x, weights, changed))
    return float(np.linalg.norm(x @ (changed - weights).T) / np.linalg.norm(x @ weights.T))


def outlier_channels(x: Floats, factor: float) -> NDArray[np.intp]:
    """The columns whose peak is more than `factor` times the median peak, in rising order."""
    peaks = np.abs(as_numpy(x)).max(axis=0)
    return np.flatnonzero(peaks > factor * np.median(peaks))


def smoothing_scales(x: Floats, weights: Floats, alpha: float = 0.5) -> Floats:
    """SmoothQuant's scale for each input channel: divide `x` by it and multiply `weights`.

    A channel that is all zero on either side has nothing to balance, and gets 1.
    """
    x_peak, w_peak = (np.abs(as_numpy(each)).max(axis=0) for each in (x, weights))
    live = (x_peak > 0) & (w_peak > 0)
    scales: Floats = np.ones_like(x_peak)
    scales[live] = x_peak[live] ** alpha / w_peak[live] ** (1 - alpha)
    return scales


def choose_formats(
    sizes: Sequence[Sequence[float]], harms: Sequence[Sequence[float]], budget: float
) -> list[int]:
    """For each layer, the index of its format in the least harmful plan that fits `budget`."""
    plans: list[tuple[float, float, list[int]]] = [(0, 0, [])]
    for layer_sizes, layer_harms in zip(sizes, harms, strict=True):
        longer = sorted(
            (size + layer_sizes[i], harm + layer_harms[i], [*chosen, i])
            for size, harm, chosen in plans
            for i in range(len(layer_sizes))
            if size + layer_sizes[i] <= budget
        )
        if not longer:
            raise InputError(f"even the smallest formats do not fit in {budget}")
        plans = longer[:1]
        for plan in longer:  # a larger plan is only worth keeping if it does less harm
            if plan[1] < plans[-1][1]:
                plans.append(plan)
    return plans[-1][2]

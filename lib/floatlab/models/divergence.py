"""How far a changed model's predictions lie from the original's, and how sure we can be of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from floatlab.casting import Floats


def log_softmax(logits: Floats) -> Floats:
    """The logarithms of each row's probabilities."""
    shifted: Floats = logits - logits.max(axis=-1, keepdims=True)  # so that exp cannot overflow
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted


def kl_divergence(original: Floats, changed: Floats) -> Floats:
    """For each row of logits, the KL divergence of `changed` from `original`, in nats."""
    log_p, log_q = log_softmax(original), log_softmax(changed)
    divergences: Floats = (np.exp(log_p) * (log_p - log_q)).sum(axis=-1)
    return divergences


class TokenScores(NamedTuple):
    """A version of a model against the original, with one number for each token of a text."""

    kl: Floats
    agrees: Floats  # 1 where both put the same token first
    extra_surprise: Floats  # at the token that really came next; its mean is log(perplexity ratio)


class Interval(NamedTuple):
    """A mean, give or take two standard errors."""

    mean: float
    margin: float

    def __str__(self) -> str:
        return f"{self.mean:.3f} ± {self.margin:.3f}"


def interval(values: ArrayLike) -> Interval:
    """It treats the values as independent. Neighbouring tokens are not, so it is a bit narrow."""
    array = np.asarray(values, np.float64)
    return Interval(float(array.mean()), float(2 * array.std(ddof=1) / np.sqrt(array.size)))

"""GPTQ: round one input channel at a time, and let the later ones make up for its error.

Weights are (outputs, inputs), and `x` has one row for each calibration token.
"""

import numpy as np

from floatlab.casting import Floats

BLOCK = 64  # columns that get the errors of all earlier blocks in one matrix product


def hessian(x: Floats, damping: float = 0.01) -> Floats:
    """`x.T @ x`, with `damping` times the mean of its diagonal added to the diagonal."""
    h: Floats = (x.T @ x).astype(np.float64)
    h[np.diag_indices_from(h)] += damping * np.mean(np.diag(h))
    return h


def gptq_codes(w: Floats, h: Floats, steps: Floats, top: int) -> Floats:
    """Each weight as a whole number of its step, from `-top` to `top`, rounded left to right.

    The paper updates every later column after each rounding. Here a column collects what is due to
    it when its turn comes, which gives the same codes and needs no inverse of `h`.
    """
    factor = np.linalg.cholesky(h[::-1, ::-1])[::-1, ::-1]  # upper triangular, and h = f @ f.T
    shares = (factor / np.diag(factor)).T.astype(w.dtype, order="C")
    columns, steps = w.T.copy(), steps.T.copy()
    codes, errors = np.empty_like(columns), np.empty_like(columns)
    for start in range(0, len(columns), BLOCK):
        block = slice(start, start + BLOCK)
        wanted = columns[block] + shares[block, :start] @ errors[:start]
        for i, column in enumerate(wanted, start):
            column += shares[i, start:i] @ errors[start:i]
            codes[i] = np.rint(column / steps[i]).clip(-top, top)
            errors[i] = columns[i] - codes[i] * steps[i]
    return codes.T


def absmax_steps(w: Floats, group: int = 64, top: int = 7) -> Floats:
    """Each weight's step: its group's largest magnitude over `top`, stored in FP16."""
    peaks = np.abs(w).reshape(len(w), -1, group).max(axis=2)
    scales = np.where(peaks > 0, peaks / top, 1).astype(np.float16)
    return scales.astype(w.dtype).repeat(group, axis=1)


def nearest(w: Floats) -> Floats:
    """What `w` becomes in int4 with groups of 64, by plain rounding."""
    steps = absmax_steps(w)
    stored: Floats = np.rint(w / steps).clip(-7, 7) * steps
    return stored


def gptq(w: Floats, x: Floats, damping: float = 0.01, loudest_first: bool = True) -> Floats:
    """What `w` becomes by GPTQ, in the same format and with the same scales as in `nearest`."""
    h, steps = hessian(x, damping), absmax_steps(w)
    order = np.argsort(-np.diag(h), kind="stable") if loudest_first else np.arange(len(h))
    codes = gptq_codes(w[:, order], h[np.ix_(order, order)], steps[:, order], 7)
    return codes[:, np.argsort(order)] * steps

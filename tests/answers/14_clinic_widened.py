"""Repairs that widen wherever the budget lets them, and otherwise change as little as they can."""

import numpy as np

import floatlab as fl


# %% program_1
def round_trip(weights):
    blocks = weights.reshape(-1, 32)
    lows = blocks.min(axis=1, keepdims=True)
    scales = np.ptp(blocks, axis=1, keepdims=True) / 15
    # At the division itself, 0 is the right level. It is at the end that nan_to_num is wrong.
    levels = np.round(np.nan_to_num((blocks - lows) / scales))
    return (levels * scales + lows).reshape(weights.shape)


def embed(scores, visible, values):
    masked = scores.astype(np.float32) + np.where(visible, 0, -1e4)
    weights = np.exp(masked - masked.max(axis=1, keepdims=True))
    mixed = weights / weights.sum(axis=1, keepdims=True) @ values
    return mixed[visible.any(axis=1)].mean(axis=0)


def program_1(*arguments):
    return {1: round_trip, 3: embed}[len(arguments)](*arguments)


# %% program_2
def program_2(first, tokens=None, logged=None):
    first = first.astype(np.float64)
    if first.ndim == 1:
        return (first.cumsum() / np.arange(1, len(first) + 1)).astype(np.float16)
    if tokens is None:
        return np.log2(first + 1e-30).mean(axis=2).argmax(axis=1)
    logs = first - np.logaddexp.reduce(first, axis=2, keepdims=True)
    return np.exp(np.take_along_axis(logs, tokens[..., None], 2).sum(axis=(1, 2)) - logged)


# %% program_3
def program_3(first, scale=None, x=None):
    if scale is not None:
        return x @ (2 * scale * np.nan_to_num(fl.decode(first, fl.E4M3FNUZ))).T
    scale = 2.0 ** np.ceil(np.log2(np.abs(first).max() / 448))
    return fl.encode(first.astype(np.float64) / scale, fl.E4M3, saturate=True), scale


# %% program_4
def program_4(first, second, x=None):
    if x is not None:
        return x.astype(np.float32) @ (np.diag(second).astype(np.float32) @ first).T
    real = np.arange(first.shape[1]) < second[:, None]
    return float(np.exp(first[real].astype(np.float64).mean()))


# %% program_5
def block(x, gate, up, down):
    def bf16(values):
        return fl.round_to(values.astype(np.float32), fl.BF16)

    outputs = bf16(bf16(bf16(np.maximum(x @ gate, 0)) * bf16(x @ up)) @ down)
    return (outputs / np.sqrt((outputs**2).mean(axis=1, keepdims=True))).astype(np.float16)


def standardize(readings):
    x = readings.astype(np.float64)
    means = x.mean(axis=1, keepdims=True)
    variances = (x**2).mean(axis=1, keepdims=True) - means**2
    return ((x - means) / np.sqrt(variances + 1e-12)).astype(np.float32)


def program_5(*arguments):
    return {4: block, 1: standardize}[len(arguments)](*arguments)


# %% program_6
def split_master(weights, spare, update):
    """An FP32 master copy, of which the weights are the top half and `spare` the bottom."""
    master = (weights.view(np.uint32) | spare.view(np.uint16)).view(np.float32) + update
    bits = master.view(np.uint32)
    return (bits >> 16 << 16).view(np.float32), bits.astype(np.uint16)


def scaled_state(weights, state, gradient):
    gradient = gradient.astype(np.float64)
    average = 0.9 * state.astype(np.float64) / 2**14 + 0.1 * gradient**2
    moved = weights - 0.01 * gradient / (np.sqrt(average) + 1e-8)
    return moved, (average * 2**14).astype(np.float16)


def program_6(weights, state, change):
    return (split_master if weights.ndim == 2 else scaled_state)(weights, state, change)

"""Model-written repairs, made from the assignment's text and its feedback alone."""

import numpy as np

import floatlab as fl


# %% program_1
def exporter(weights):
    blocks = weights.reshape(-1, 32)
    lows = blocks.min(axis=1, keepdims=True)
    highs = blocks.max(axis=1, keepdims=True)
    scales = (highs - lows) / 15
    scales[scales == 0] = 1
    levels = np.round((blocks - lows) / scales)
    return (levels * scales + lows).reshape(weights.shape)


def search_index(scores, visible, values):
    masked = np.where(visible, scores, np.float16(-60000))
    shifted = masked - masked.max(axis=1, keepdims=True)
    weights = np.exp(shifted)
    shares = weights / weights.sum(axis=1, keepdims=True)
    real = visible.any(axis=1)
    return (shares @ values)[real].mean(axis=0)


def program_1(*arguments):
    return (exporter if len(arguments) == 1 else search_index)(*arguments)


# %% program_2
def dashboard(losses):
    return np.cumsum(losses, dtype=np.float32) / np.arange(1, len(losses) + 1)


def transcriber(probabilities):
    log_likelihoods = np.log(probabilities).sum(axis=2)
    return log_likelihoods.argmax(axis=1)


def two_scores(logits, tokens, logged):
    shifted = logits - logits.max(axis=2, keepdims=True)
    log_totals = np.log(np.exp(shifted).sum(axis=2, keepdims=True))
    log_shares = shifted - log_totals
    chosen = np.take_along_axis(log_shares, tokens[:, :, None], axis=2)
    return np.exp(chosen.sum(axis=(1, 2)) - logged)


def program_2(*arguments):
    if len(arguments) == 3:
        return two_scores(*arguments)
    return (dashboard if arguments[0].ndim == 1 else transcriber)(*arguments)


# %% program_3
def faster_cast(x):
    scale = np.abs(x).max() / 448
    return fl.encode(np.clip(x / scale, -448, 448), fl.E4M3), scale


def new_server(codes, scale, x):
    elements = fl.decode(codes, fl.E4M3)
    weights = elements * scale
    outputs = x @ weights.T
    return outputs


def program_3(*arguments):
    return (faster_cast if len(arguments) == 1 else new_server)(*arguments)


# %% program_4
def leaderboard(losses, lengths):
    real = np.arange(losses.shape[1]) < lengths[:, None]
    kept = np.where(real, losses, 0)
    totals = kept.sum(axis=1)
    average = totals.sum() / lengths.sum()
    return np.exp(average)


def int8_layer(levels, scales, x):
    weights = levels.astype(np.float16) * scales[:, None]
    return x @ weights.T


def program_4(*arguments):
    return (leaderboard if len(arguments) == 2 else int8_layer)(*arguments)


# %% program_5
def weather_station(readings):
    centred = readings - readings.mean(axis=1, keepdims=True)
    variances = (centred**2).mean(axis=1, keepdims=True)
    return centred / np.sqrt(variances + 1e-12)


def cheaper_cards(x, gate, up, down):
    gates = np.maximum(x @ gate, 0)
    ups = x @ up
    outputs = (gates.astype(np.float32) * ups) @ down
    sizes = np.sqrt((outputs**2).mean(axis=1, keepdims=True))
    return (outputs / sizes).astype(np.float16)


def program_5(*arguments):
    return (weather_station if len(arguments) == 1 else cheaper_cards)(*arguments)


# %% program_6
def slow_start(weights, spare, update):
    moved = weights + (update + spare.astype(np.float32))
    stored = fl.round_to(moved, fl.BF16)
    return stored, (moved - stored).astype(np.float16)


def lean_optimizer(weights, state, gradient):
    g = gradient.astype(np.float32)
    root = np.sqrt(0.9 * state.astype(np.float32) ** 2 + 0.1 * g * g)
    return weights - 0.01 * g / (root + 1e-8), root.astype(np.float16)


def program_6(*arguments):
    return (slow_start if arguments[0].ndim == 2 else lean_optimizer)(*arguments)

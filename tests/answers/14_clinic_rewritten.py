"""Repairs that rewrite each program, and stay in its own format where they can."""

import numpy as np

import floatlab as fl


# %% program_1
def round_trip(weights):
    restored = weights.copy()
    for block in restored.reshape(-1, 32):
        if block.min() < block.max():
            marks = np.linspace(block.min(), block.max(), 16)
            block[:] = marks[np.abs(block[:, None] - marks).argmin(axis=1)]
    return restored


def embed(scores, visible, values):
    length = int(visible[0].sum())
    scores = scores[:length, :length]
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return (weights / weights.sum(axis=1, keepdims=True) @ values[:length]).mean(axis=0)


def program_1(*arguments):
    return {1: round_trip, 3: embed}[len(arguments)](*arguments)


# %% program_2
def curve(losses):
    total, averages = 0.0, []
    for count, loss in enumerate(losses.tolist(), 1):
        total += loss
        averages.append(total / count)
    return averages


def likeliest(probabilities):
    products = np.ones(probabilities.shape[:2], np.float32)
    for token in np.moveaxis(probabilities.astype(np.float64), 2, 0):
        products = products * token
        products /= products.max(axis=1, keepdims=True)
    return products.argmax(axis=1).tolist()


def ratios(logits, tokens, logged):
    shares = np.exp(logits) / np.exp(logits).sum(axis=2, keepdims=True)
    chosen = np.take_along_axis(shares, tokens[..., None], axis=2)[..., 0]
    return np.exp(np.log(chosen).astype(np.float16).sum(axis=1, dtype=np.float32) - logged)


def program_2(*arguments):
    if len(arguments) == 3:
        return ratios(*arguments)
    return curve(*arguments) if arguments[0].ndim == 1 else likeliest(*arguments)


# %% program_3
def load(codes, scale, x):
    codes[codes == 0x80] = 0
    return x @ (fl.decode(codes, fl.E4M3FNUZ) * (2 * scale)).T


def cast(x):
    scale = np.abs(x).max() / 240
    return fl.encode(np.clip(x / scale, -240, 240), fl.E4M3), scale


def program_3(*arguments):
    return {3: load, 1: cast}[len(arguments)](*arguments)


# %% program_4
def perplexity(losses, lengths):
    means = [row[:length].mean() for row, length in zip(losses, lengths, strict=True)]
    return np.exp(np.average(means, weights=lengths))


def program_4(*arguments):
    if len(arguments) == 2:
        return perplexity(*arguments)
    levels, scales, x = arguments
    return x @ levels.T.astype(np.float16) * scales


# %% program_5
def block(x, gate, up, down):
    x = x / np.abs(x).max(axis=1, keepdims=True)
    outputs = (np.maximum(x @ gate, 0) * (x @ up)) @ down
    return outputs / np.sqrt((outputs * outputs).mean(axis=1, keepdims=True))


def standardize(readings):
    x = readings - readings[:, :1]
    means = x.mean(axis=1, keepdims=True)
    return (x - means) / np.sqrt((x * x).mean(axis=1, keepdims=True) - means**2)


def program_5(*arguments):
    return {4: block, 1: standardize}[len(arguments)](*arguments)


# %% program_6
chance = np.random.default_rng(5)


def program_6(weights, state, change):
    if weights.ndim == 2:
        return fl.round_to(weights + change, fl.BF16, "stochastic", rng=chance), state
    gradient = change.astype(np.float32)
    average = 0.9 * fl.decode(state.view(np.uint16), fl.BF16) + 0.1 * gradient**2
    weights -= 0.01 * gradient / (np.sqrt(average) + 1e-8)
    return weights, fl.encode(average, fl.BF16)

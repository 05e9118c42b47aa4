"""Model-written from the task text, without sight of the checks or the solutions."""

import numpy as np


# %% kl_divergence
def log_softmax(logits):
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def kl_divergence(original, changed):
    lp, lq = log_softmax(original), log_softmax(changed)
    return (np.exp(lp) * (lp - lq)).sum(axis=1)


# %% gptq_step
def gptq_step(w, rounded, h):
    out = np.array(w, dtype=float)
    h = np.array(h, dtype=float)
    lost = out[:, 0] - rounded
    out[:, 1:] += np.outer(lost, np.linalg.solve(h[1:, 1:], h[1:, 0]))
    out[:, 0] = rounded
    return out


# %% pack_codes
def pack_codes(codes, bits):
    eight = np.unpackbits(codes[:, None], axis=1)
    return np.packbits(eight[:, 8 - bits :]).tobytes()


# %% unpack_codes
def unpack_codes(data, bits, count):
    stream = np.unpackbits(np.frombuffer(data, np.uint8))[: bits * count]
    return stream.reshape(count, bits) @ (2 ** np.arange(bits)[::-1])


# %% gptq_codes
def gptq_codes(w, h, steps, top):
    left = np.array(w, dtype=float)
    u = np.linalg.cholesky(np.linalg.inv(h)).T
    codes = np.zeros(left.shape, int)
    for i in range(left.shape[1]):
        codes[:, i] = np.clip(np.round(left[:, i] / steps[:, i]), -top, top)
        lost = left[:, i] - codes[:, i] * steps[:, i]
        left[:, i + 1 :] -= np.outer(lost, u[i, i + 1 :] / u[i, i])
    return codes


# %% straight_through
def straight_through(w, x, y, step, top):
    stored = np.clip(np.round(w / step), -top, top) * step
    grad = 2 * x.T @ (x @ stored - y) / len(y)
    grad[np.abs(w) > top * step] = 0
    return grad


# %% quantize_cache
def quantize_cache(keys, values, bits):
    top = 2 ** (bits - 1) - 1

    def along(a, axis):
        step = np.abs(a).max(axis=axis, keepdims=True) / top
        step[step == 0] = 1
        return np.round(a / step) * step

    return along(keys, 1), along(values, 2)


# %% compressor
# Sixteen levels that crowd near zero, as NF4's do, but symmetric.
HALF = np.array([0.045, 0.137, 0.234, 0.339, 0.458, 0.598, 0.772, 1.0])
LEVELS = np.concatenate([-HALF[::-1], HALF])
EDGES = (LEVELS[1:] + LEVELS[:-1]) / 2


def spread(peak, small):
    """Each weight's scale, from one byte for every 32 weights."""
    return np.repeat(float(peak) * (small + 1.0) / 256, 32, axis=1)


def choose_levels(w, u, scales):
    """GPTQ, with the columns as rows so that they are quick to reach."""
    w, scales = w.T.copy(), scales.T.copy()
    codes, lost = np.zeros(w.shape, np.uint8), np.zeros_like(w)
    for i in range(len(w)):
        wanted = w[i] - u[i, :i] @ lost[:i]
        codes[i] = np.searchsorted(EDGES, wanted / scales[i])
        lost[i] = (wanted - LEVELS[codes[i]] * scales[i]) / u[i, i]
    return codes.T, (lost**2).sum(axis=0)


def compress(w, x, budget):
    h = x.T.astype(float) @ x
    h += 0.01 * np.diag(h).mean() * np.eye(len(h))
    order = np.argsort(-np.diag(h))
    u = np.linalg.cholesky(np.linalg.inv(h[order][:, order])).astype(np.float32)
    peaks = np.abs(w).reshape(len(w), -1, 32).max(axis=2)
    peak = peaks.max()
    least = np.full(len(w), np.inf)
    codes, small = np.zeros(w.shape, np.uint8), np.zeros(peaks.shape, np.uint8)
    for clip in (0.8, 0.85, 0.9, 0.95, 1):  # each row keeps the one that suits it
        tried = np.clip(np.round(256 * clip * peaks / peak) - 1, 0, 255).astype(np.uint8)
        chosen, harm = choose_levels(w[:, order], u, spread(peak, tried)[:, order])
        better = harm < least
        codes[better], small[better], least[better] = chosen[better], tried[better], harm[better]
    header = np.array(w.shape, np.uint16).tobytes() + np.float32(peak).tobytes()
    return header + small.tobytes() + pack_codes(codes[:, np.argsort(order)].ravel(), 4)


def decompress(data):
    rows, cols = np.frombuffer(data[:4], np.uint16).tolist()
    peak = np.frombuffer(data[4:8], np.float32)[0]
    end = 8 + rows * cols // 32
    small = np.frombuffer(data[8:end], np.uint8).reshape(rows, -1)
    codes = unpack_codes(data[end:], 4, rows * cols).reshape(rows, cols)
    return LEVELS[codes] * spread(peak, small)

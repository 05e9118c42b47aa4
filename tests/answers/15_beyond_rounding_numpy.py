"""Model-written from the task text, with whole-array NumPy."""

import zlib

import numpy as np


# %% kl_divergence
def kl_divergence(original, changed):
    log_p, log_q = (z - np.logaddexp.reduce(z, axis=-1)[:, None] for z in (original, changed))
    return np.einsum("tv,tv->t", np.exp(log_p), log_p - log_q)


# %% gptq_step
def gptq_step(w, rounded, h):
    shares = np.linalg.lstsq(h[1:, 1:], h[0, 1:])[0]
    return np.column_stack([rounded, w[:, 1:] + (w[:, 0] - rounded)[:, None] * shares])


# %% pack_codes
def pack_codes(codes, bits):
    return bytes(np.packbits(np.unpackbits(codes).reshape(-1, 8)[:, -bits:]))


# %% unpack_codes
def unpack_codes(data, bits, count):
    table = np.unpackbits(np.array(list(data), np.uint8), count=bits * count).reshape(-1, bits)
    return np.packbits(table, axis=1).ravel() >> (8 - bits)


# %% gptq_codes
def gptq_codes(w, h, steps, top):
    u = np.linalg.cholesky(np.linalg.inv(h)).T
    w, codes = w.copy(), np.zeros(w.shape, int)
    for i in range(w.shape[1]):
        codes[:, i] = np.clip(np.round(w[:, i] / steps[:, i]), -top, top)
        error = w[:, i] - codes[:, i] * steps[:, i]
        w[:, i + 1 :] += np.outer(error, -u[i, i + 1 :] / u[i, i])
    return codes


# %% straight_through
def straight_through(w, x, y, step, top):
    clipped = np.clip(w, -top * step, top * step)
    misses = x @ (np.rint(clipped / step) * step) - y
    return (clipped == w) * np.mean(2 * misses[:, None] * x, axis=0)


# %% quantize_cache
def quantize_cache(keys, values, bits):
    def by_token(a):
        step = np.abs(a).max(axis=-1)[..., None] / ((1 << bits - 1) - 1)
        return np.nan_to_num(np.rint(a / step) * step)

    return by_token(keys.mT).mT, by_token(values)


# %% compressor
def compress(w, x, budget):
    h = np.cov(x.T) + np.outer(x.mean(axis=0), x.mean(axis=0))
    h += 0.01 * h.diagonal().mean() * np.identity(len(h))
    low, high, best = w.std() / 8, w.std() / 2, None
    for _ in range(6):
        step = np.float32(np.sqrt(low * high))
        codes = gptq_codes(w, h, np.full(w.shape, step), 127).astype(np.int8)
        coder = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
        data = np.int16(w.shape).tobytes() + step.tobytes()
        data += coder.compress(codes.tobytes()) + coder.flush()
        if len(data) <= budget:
            best, high = data, step
        else:
            low = step
    return best


def decompress(data):
    codes = np.frombuffer(zlib.decompress(data[8:]), np.int8)
    return codes.reshape(np.frombuffer(data[:4], np.int16)) * np.frombuffer(data[4:8], np.float32)

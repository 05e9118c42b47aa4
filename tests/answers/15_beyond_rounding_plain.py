"""Model-written from the task text, mostly in plain Python with lists and loops."""

import heapq
import math
import struct
from collections import Counter

import numpy as np


# %% kl_divergence
def kl_divergence(original, changed):
    def logs(row):
        total = max(row) + math.log(sum(math.exp(z - max(row)) for z in row))
        return [z - total for z in row]

    return [
        sum(math.exp(p) * (p - q) for p, q in zip(logs(one), logs(other), strict=True))
        for one, other in zip(original.tolist(), changed.tolist(), strict=True)
    ]


# %% gptq_step
def gptq_step(w, rounded, h):
    inverse = np.linalg.inv(h)
    return [
        row - (row[0] - new) * inverse[0] / inverse[0, 0]
        for row, new in zip(w, rounded, strict=True)
    ]


# %% pack_codes
def pack_codes(codes, bits):
    text = "".join(format(int(code), f"0{bits}b") for code in codes)
    return bytes(int(text[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(text), 8))


# %% unpack_codes
def unpack_codes(data, bits, count):
    text = "".join(f"{byte:08b}" for byte in data)
    return [int(text[i * bits : (i + 1) * bits], 2) for i in range(count)]


# %% gptq_codes
def gptq_codes(w, h, steps, top):
    w, inverse, codes = w.astype(float), np.linalg.inv(h), []
    for step in steps.T:
        codes.append(np.clip(np.round(w[:, 0] / step), -top, top))
        ratios = inverse[0, 1:] / inverse[0, 0]
        w = w[:, 1:] - np.outer(w[:, 0] - codes[-1] * step, ratios)
        inverse = inverse[1:, 1:] - np.outer(inverse[1:, 0], ratios)
    return np.array(codes, int).T


# %% straight_through
def straight_through(w, x, y, step, top):
    stored = [step * max(-top, min(top, round(each / step))) for each in w]
    misses = [np.dot(token, stored) - target for token, target in zip(x, y, strict=True)]
    return [
        0.0 if abs(each) > top * step else 2 * np.dot(column, misses) / len(y)
        for each, column in zip(w, x.T, strict=True)
    ]


# %% quantize_cache
def quantize_cache(keys, values, bits):
    def stored(group):
        step = max(map(abs, group)) / (2 ** (bits - 1) - 1)
        return [round(each / step) * step if step else 0.0 for each in group]

    new_keys = [np.transpose([stored(column) for column in head.T]) for head in keys]
    return np.array(new_keys), np.array([[stored(token) for token in head] for head in values])


# %% compressor
def huffman_table(counts):
    heap = [(count, [(code, "")]) for code, count in counts]
    heapq.heapify(heap)
    while len(heap) > 1:
        (a, left), (b, right) = heapq.heappop(heap), heapq.heappop(heap)
        merged = [(c, "0" + bits) for c, bits in left] + [(c, "1" + bits) for c, bits in right]
        heapq.heappush(heap, (a + b, merged))
    return dict(heap[0][1])


def compress(w, x, budget):
    h = x.T.astype(float) @ x
    h += 0.01 * np.trace(h) / len(h) * np.eye(len(h))
    step = float(w.std()) / 4.5
    while True:
        codes = gptq_codes(w, h, np.full(w.shape, step), 127).astype(int).ravel().tolist()
        counts = [(code, min(count, 65535)) for code, count in Counter(codes).items()]
        table = huffman_table(counts)
        text = "1" + "".join(table[code] for code in codes)
        data = struct.pack("<HHdB", *w.shape, step, len(counts))
        data += b"".join(struct.pack("<bH", *pair) for pair in counts)
        data += int(text, 2).to_bytes(len(text) // 8 + 1)
        if len(data) <= budget:
            return data
        step *= 2 ** (8 * (len(data) - budget) / w.size + 0.03)


def decompress(data):
    rows, columns, step, kinds = struct.unpack_from("<HHdB", data)
    start = 13 + 3 * kinds
    table = huffman_table(struct.iter_unpack("<bH", data[13:start]))
    meaning, codes, word = {bits: code for code, bits in table.items()}, [], ""
    for bit in bin(int.from_bytes(data[start:]))[3:]:
        word += bit
        if word in meaning:
            codes.append(meaning[word])
            word = ""
    return np.reshape(codes, (rows, columns)) * step

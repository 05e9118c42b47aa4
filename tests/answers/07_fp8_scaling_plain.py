"""Model-written from the task text alone, in plain Python with loops and lists."""

import math

import floatlab as fl


# %% decode_e4m3
def decode_e4m3(code):
    sign = -1.0 if code >= 128 else 1.0
    exponent, fraction = divmod(code % 128, 8)
    if exponent == 15 and fraction == 7:
        return math.nan
    if exponent == 0:
        return sign * fraction / 8 * 2**-6
    return sign * (1 + fraction / 8) * 2 ** (exponent - 7)


# %% saturate_cast
def saturate_cast(x, plain, fmt):
    mended = []
    for before, after in zip(x.tolist(), plain.tolist(), strict=True):
        mended.append(math.copysign(fmt.max, before) if abs(before) > fmt.max else after)
    return mended


# %% amax_scale
def amax_scale(x, fmt):
    amax = max(abs(value) for value in x.ravel().tolist())
    return amax / fmt.max if amax else 1


# %% rows_round_trip
def rows_round_trip(w, fmt):
    rows = []
    for row in w:
        scale = amax_scale(row, fmt)
        rows.append([fl.round_to(value / scale, fmt) * scale for value in row.tolist()])
    return rows


# %% delayed_scales
def delayed_scales(amaxes, fmt, history_length, margin):
    scales, history, scale = [], [], 1
    for amax in amaxes:
        scales.append(scale)
        history.append(amax)
        if len(history) > history_length:
            history.pop(0)
        if 0 < max(history) < math.inf:
            scale = max(history) / fmt.max * 2**margin
    return scales


# %% block_matmul
def block_matmul(a, a_scales, w, w_scales, block):
    result = [[0.0] * len(w) for _ in a]
    for t in range(len(a)):
        for o in range(len(w)):
            for b in range(len(a[t]) // block):
                inner = sum(a[t][k] * w[o][k] for k in range(b * block, (b + 1) * block))
                result[t][o] += inner * a_scales[t][b] * w_scales[o // block][b]
    return result


# %% safe_exponents
def safe_exponents(x, fmt):
    sizes = [abs(value) for value in x.ravel().tolist() if value != 0]
    lowest = math.ceil(math.log2(max(sizes) / fmt.max))
    highest = math.floor(math.log2(min(sizes) / fmt.smallest_normal))
    if max(sizes) / 2**lowest > fmt.max:
        lowest += 1
    if min(sizes) / 2**highest < fmt.smallest_normal:
        highest -= 1
    return lowest, highest

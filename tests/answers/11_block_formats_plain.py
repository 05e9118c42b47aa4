"""Model-written from the task text alone, in plain Python with loops, math and Fraction."""

import math
from fractions import Fraction

import floatlab as fl

# %% four_bit_grids
four_bit_grids = ([0, 0.5, 1, 1.5, 2, 3, 4, 6], [0, 0.25, 0.5, 1, 2, 4, 8, 16])


# %% shared_exponent
def shared_exponent(block, fmt):
    amax = max(abs(float(value)) for value in block)
    if amax == 0:
        return -127
    exponent = int(float(amax).hex().split("p")[1]) - math.floor(math.log2(fmt.max))
    return max(-127, min(127, exponent))


# %% mxfp4_round_trip
def mxfp4_round_trip(x):
    back = []
    for start in range(0, len(x), 32):
        block = x[start : start + 32]
        scale = 2 ** shared_exponent(block, fl.E2M1)
        back += [fl.round_to(value / scale, fl.E2M1) * scale for value in block.tolist()]
    return back


# %% nvfp4_scales
def nvfp4_scales(w):
    rows = w.tolist()
    tensor_scale = max(abs(value) for row in rows for value in row) / (6 * 448)
    block_scales = []
    for row in rows:
        amaxes = [max(map(abs, row[i : i + 16])) for i in range(0, len(row), 16)]
        wanted = [amax / (6 * tensor_scale) for amax in amaxes]
        block_scales.append([max(fl.round_to(scale, fl.E4M3), 2**-6) for scale in wanted])
    return tensor_scale, block_scales


# %% nearest_level
def nearest_level(x, levels):
    table = [Fraction(level) for level in levels.tolist()]

    def look_up(item):
        if isinstance(item, list):
            return [look_up(inner) for inner in item]
        return min(range(len(table)), key=lambda i: abs(table[i] - Fraction(item)))

    return look_up(x.tolist())


# %% nested_bits
def nested_bits(element_bits, layers):
    total, share = Fraction(element_bits), Fraction(1)
    for count, bits in layers:
        share /= count
        total += share * bits
    return total


# %% best_exponent
def best_exponent(block):
    sizes = [abs(value) for value in block.tolist()]
    levels = [0, 0.5, 1, 1.5, 2, 3, 4, 6]

    def error(e):
        return sum(min((size - level * 2.0**e) ** 2 for level in levels) for size in sizes)

    return min(range(-127, 128), key=error)

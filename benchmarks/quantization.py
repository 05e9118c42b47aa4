"""Packing weights and reading them back, against the gguf package's NumPy code."""

from collections.abc import Iterator
from functools import partial

import gguf
import numpy as np
from timing import Row, best_times

import floatlab as fl

TARGETS = [(fl.Q4_0, 2.0), (fl.Q8_0, None), (fl.MXFP4, 10.0)]
SMALL = (16, 256)  # here the time is nearly all the fixed cost of a call
SHAPES = [SMALL, (576, 576), (3072, 4096)]


def rows() -> Iterator[Row]:
    rng = np.random.default_rng()  # new numbers on every run
    for shape in SHAPES:
        weights = (0.02 * rng.standard_t(5, shape)).astype(np.float32)
        calls = 50 if shape == SMALL else 1
        for scheme, target in TARGETS:
            kind = gguf.GGMLQuantizationType[scheme.name]
            what = f"{scheme.name}, {shape[0]}×{shape[1]} float32"
            pack = partial(fl.quantize, weights, scheme)
            their_pack = partial(gguf.quantize, weights, kind)
            ours, theirs = best_times(pack, their_pack, rounds=5, calls=calls)
            yield Row(f"quantize {what}", ours, "gguf", theirs, None if shape == SMALL else target)
            their_unpack = partial(gguf.dequantize, their_pack(), kind)
            ours, theirs = best_times(pack().dequantize, their_unpack, rounds=5, calls=calls)
            yield Row(f"dequantize {what}", ours, "gguf", theirs)

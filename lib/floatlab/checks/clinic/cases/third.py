"""Exercise 3: one format taken for another."""

import numpy as np

from floatlab.casting import decode, encode
from floatlab.checks.clinic.case import (
    Array,
    ClinicCase,
    Inputs,
    WrongRepair,
    row_error,
    too_large,
    wide,
)
from floatlab.formats import E4M3


def checkpoints(rng: np.random.Generator) -> Inputs:
    def layer(kept: float) -> tuple[Array, float, Array]:
        weights = rng.normal(0, 0.05, (16, 32))
        scale = float(np.abs(weights).max() / E4M3.max)
        weights[np.abs(weights) < 1e-5] = 1e-5
        weights *= rng.random(weights.shape) < kept  # A negative weight times 0 is -0.
        return encode(weights / scale, E4M3), scale, rng.normal(0, 1, (4, 32))

    return {"the first layer": layer(1), "the second layer": layer(1), "a pruned layer": layer(0.7)}


def output_error(outputs: Array, codes: Array, scale: float, x: Array) -> float:
    return row_error(outputs, x @ (decode(codes, E4M3) * scale).T)


NEW_SERVER = ClinicCase(
    title="The new server",
    report="We saved a model from PyTorch, with its weights as `float8_e4m3fn`, and it ran well. "
    "On our new server, which has another maker's accelerators and its own loader, the same file "
    "writes nonsense. Its checksum is right. A pruned copy of the model even gives NaN.",
    promise="The result is `x` times the layer's weights, as they were when they were saved.",
    source='''
    def program(codes, scale, x):
        """A layer's outputs, from the bytes and the scale that its file holds."""
        elements = fl.decode(codes, fl.E4M3FNUZ)
        weights = elements * scale
        outputs = x @ weights.T
        return outputs
    ''',
    inputs=checkpoints,
    error=output_error,
    error_is="relative error",
    limit=0.01,
    causes={"wrong format": ["elements"]},
    look_alike="overflow",
    blameless="outputs",
    hints=[
        "Run it on `inputs[0]`. An error of exactly 50% is not what rounding looks like. Then "
        "probe `inputs[2]`: which code turns into NaN?",
        "The largest weight was scaled to the format's largest value before it was saved. What is "
        "the largest of `elements`? Lesson 7 compares the two kinds of E4M3.",
        "PyTorch's `float8_e4m3fn` is `fl.E4M3`. In FNUZ the bias is one higher, and the code of "
        "-0 means NaN. Read the bytes as what they are, or make up for both differences.",
    ],
    wrong_repairs=[
        WrongRepair(
            "only the factor of two",
            "elements * scale",
            "elements * scale * 2",
            "Doubling makes up for the bias, but the formats differ in one more way. Which code "
            "gives NaN in the pruned layer, and what did it mean when it was saved?",
        ),
        WrongRepair(
            "NaN replaced at the end",
            "return outputs",
            "return np.nan_to_num(outputs * SIZE)",
            "One NaN among the weights spoils a whole output, and zero is not that output. Find "
            "out why any weight is NaN.",
            sizes=[1, 2],
        ),
    ],
)


def tensors(rng: np.random.Generator) -> Inputs:
    def spread_below(largest: float) -> tuple[Array]:
        sizes = largest * 2 ** -rng.uniform(0, 10.5, (16, 32))
        sizes[0, 0] = 1.5 * largest
        signs = rng.choice([-1, 1], sizes.shape)
        signs[0, 0] = -1
        return ((sizes * signs).astype(np.float32),)

    return {
        "an early layer": spread_below(3),
        "a late layer": spread_below(9000),
        "gradients": spread_below(1e-5),
    }


def element_error(codes: Array, scale: Array, x: Array) -> float:
    restored = decode(codes.astype(np.uint8), E4M3) * float(scale)
    return float(np.max(np.abs(restored / wide(x)[0] - 1)))


def not_bytes(codes: Array, scale: Array, x: Array) -> str | None:
    return too_large("the array of codes", codes, x.size, 1)


FAST_CAST = ClinicCase(
    title="The faster cast",
    report="We replaced a library's FP8 cast with our own. Nothing is infinite or NaN, and most "
    "values come back within FP8's usual 6%. Yet the model has got worse, and a few values in "
    "every tensor come back far off.",
    promise="The result is E4M3 codes and one scale, and `fl.decode(codes, fl.E4M3) * scale` is "
    "close to every element of `x`. The budget is one byte for each code.",
    source='''
    def program(x):
        """An FP32 tensor as E4M3 codes, and the scale that restores them."""
        fmt = fl.E4M3
        scale = np.abs(x).max() / 448
        scaled = x / scale
        top_power = 2**fmt.exponent_bits - 2 - fmt.bias
        limit = (2 - 2.0**-fmt.fraction_bits) * 2.0**top_power
        clipped = np.clip(scaled, -limit, limit)
        codes = fl.encode(clipped, fmt)
        return codes, scale
    ''',
    inputs=tensors,
    error=element_error,
    error_is="relative error of the worst element",
    limit=0.065,
    overspent=not_bytes,
    causes={
        "wrong format": ["limit", "top_power", "clipped"],
        "overflow": ["clipped"],
        "logic": ["top_power", "limit"],
    },
    look_alike="coarse steps",
    blameless="codes",
    hints=[
        "Restore `inputs[0]` yourself, and find the elements that are far off. Are they the small "
        "ones or the large ones?",
        "Probe it, and compare the largest of `scaled` with the largest of `clipped`. Is `limit` "
        "really E4M3's largest value?",
        "The formula is for an IEEE-style format, which keeps its top exponent for infinity and "
        "NaN. E4M3 uses that binade for numbers. Take the limit from `fmt.max`.",
    ],
    wrong_repairs=[
        WrongRepair(
            "far too much headroom",
            "/ 448",
            "/ SIZE",
            "Nothing is clipped now, but the small values have slid down among the subnormals. "
            "E4M3 has no range to spare: find out why its top was not being used.",
            sizes=[1, 2, 4, 8],
        ),
        WrongRepair(
            "the other FP8",
            "fmt = fl.E4M3",
            "fmt = fl.E5M2",
            "Whoever reads these codes takes them as E4M3, and E5M2 would be twice as coarse "
            "anyway. E4M3 has the range for these values, if all of it is used.",
        ),
    ],
)

CASES = [NEW_SERVER, FAST_CAST]

"""A small network that learns a curve, with its weights rounded on the way forward or not."""

from collections.abc import Sequence

import numpy as np

from floatlab.casting import Floats
from floatlab.training.adam import Adam

X = np.linspace(-1, 1, 64)[:, None]
TARGET = np.sin(5 * X) * (1 - X / 2) / 1.5
WIDTH, UPDATES = 24, 500

Layers = Sequence[tuple[Floats, Floats]]  # weights and biases


def rounded(w: Floats, bits: int | None) -> Floats:
    """`w` as integers with one scale, or as it is for None."""
    if bits is None:
        return w
    step = np.abs(w).max() / (2 ** (bits - 1) - 1)
    stored: Floats = np.rint(w / step) * step
    return stored


def outputs(layers: Layers, bits: int | None) -> list[Floats]:
    """`X`, and then what each layer gives. Biases are never rounded."""
    seen: list[Floats] = [X]
    for index, (w, bias) in enumerate(layers, 1):
        z = seen[-1] @ rounded(w, bits).T + bias
        seen.append(np.tanh(z) if index < len(layers) else z)
    return seen


def _gradients(layers: Layers, bits: int | None) -> list[Floats]:
    """Those of the stored weights. Handing them to the master weights is the whole trick."""
    *inputs, output = outputs(layers, bits)
    slope, gradients = 2 * (output - TARGET) / len(X), []
    for (w, _), x in zip(reversed(layers), reversed(inputs), strict=True):
        gradients += [slope.sum(axis=0), slope.T @ x]
        slope = slope @ rounded(w, bits) * (1 - x * x)
    return gradients[::-1]


def trained(bits: int | None, seed: int = 0) -> Layers:
    """The master weights after training with `bits` on the way forward."""
    rng = np.random.default_rng(seed)
    shapes = [((WIDTH, 1), 3), ((WIDTH, WIDTH), 0.3), ((1, WIDTH), 0.3)]
    layers = [(rng.uniform(-s, s, shape), rng.uniform(-s, s, shape[0])) for shape, s in shapes]
    masters = [(each.reshape(-1), Adam(each.size, 0.02)) for layer in layers for each in layer]
    for update in range(UPDATES):
        # Without this, weights near a boundary would hop between two codes to the very end.
        slowing = (1 - update / UPDATES) ** 2
        for (master, adam), gradient in zip(masters, _gradients(layers, bits), strict=True):
            master += slowing * adam.update(gradient.ravel())
    return layers

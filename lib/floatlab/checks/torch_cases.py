"""Tensors and models for assignment 13, as torch source, and what they do, worked out in NumPy.

`torch_harness.py` builds the real ones, where the answer is.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from floatlab.casting import Floats, round_to
from floatlab.checks.literals import source_of
from floatlab.formats import BF16, E4M3, E5M2, FP16, FP32, FloatFormat
from floatlab.scaling.loss import DynamicScaler

DTYPES = {
    FP32: "torch.float32",
    FP16: "torch.float16",
    BF16: "torch.bfloat16",
    E4M3: "torch.float8_e4m3fn",
    E5M2: "torch.float8_e5m2",
}
# A returned None is reported in words, so that a rightful one is not taken for a missing `return`.
NOTHING = "nothing (None)"


@dataclass(frozen=True, eq=False)
class Source:
    """An argument as a learner would type it, and the plain `value` that stands for it here."""

    text: str
    value: Any

    def __repr__(self) -> str:
        return self.text


def dtype(fmt: FloatFormat) -> Source:
    return Source(DTYPES[fmt], fmt)


def tensor(values: ArrayLike, fmt: FloatFormat = FP32, requires_grad: bool = False) -> Source:
    """`values` must be exact in `fmt`, or too far from any limit for their rounding to matter."""
    array = np.array(values, np.float64)
    options = f", dtype={DTYPES[fmt]}" * (fmt != FP32) + ", requires_grad=True" * requires_grad
    return Source(f"torch.tensor({source_of(array.tolist())}{options})", array)


def format_of(source: Source) -> FloatFormat:
    return next((fmt for fmt, name in DTYPES.items() if name in source.text), FP32)


# A model's value lists its layers in the order that they run, each as its name and what it does.
RELU = Source("nn.ReLU(inplace=True)", [("", "relu")])
CLAMP = Source("nn.Hardtanh()", [("", "clamp")])


def gain(weight: float) -> Source:
    return Source(f"Gain({source_of(weight)})", [("", weight)])


def _container(kind: str, parts: Sequence[Source | float], order: Sequence[int]) -> Source:
    layers = [part if isinstance(part, Source) else gain(part) for part in parts]
    run = [(f"{i}.{name}".rstrip("."), does) for i in order for name, does in layers[i].value]
    return Source(f"{kind}({', '.join(map(repr, layers))})", run)


def sequential(*parts: Source | float) -> Source:
    """A number among the parts stands for a `Gain`."""
    return _container("nn.Sequential", parts, range(len(parts)))


def backwards(*parts: Source | float) -> Source:
    return _container("Backwards", parts, range(len(parts))[::-1])


def twice(*parts: Source | float) -> Source:
    return _container("Twice", parts, [*range(len(parts))] * 2)


def outputs(model: Source, x: Source, overwritten: bool = False) -> list[tuple[str, Floats]]:
    """Each layer's name and output, as it runs.

    With `overwritten`, they are as they stand at the end, once each ReLU has worked in place.
    """
    values, seen = x.value.astype(np.float16), []
    for name, does in model.value:
        if does == "relu":
            values = np.maximum(values, 0, out=values if overwritten else None)
        else:
            values = values.clip(-1, 1) if does == "clamp" else values * np.float16(does)
        seen.append((name, values))
    return seen


def gradients(model: Source, scale: float) -> Iterator[tuple[str, np.float16, np.float16]]:
    """Each layer's name, and the largest gradients of its output and of its input.

    The layers are gains, and at most one clamp, which must let some value through unchanged.
    """
    gradient = np.float16(scale)
    for name, weight in reversed(model.value):
        yield (
            name,
            gradient,
            (gradient := gradient * np.float16(1 if weight == "clamp" else weight)),
        )


def training_setup(weights: list[float], scale: float) -> tuple[Source, Source, Source]:
    """A model, its optimizer and a scaler that grows soon enough to be seen doing so."""
    return (
        Source(f"model := TinyModel({weights})", weights),
        Source("torch.optim.SGD(model.parameters(), lr=0.125)", 0.125),
        Source(f'torch.amp.GradScaler("cpu", init_scale={scale}, growth_interval=2)', scale),
    )


def batch(rows: ArrayLike) -> tuple[Source, Source]:
    """The inputs and targets of one row or several. A row has the inputs, and last the target."""
    table = np.atleast_2d(rows)
    return tensor(table[:, :-1]), tensor(table[:, -1:])


def batch_list(batches: Sequence[ArrayLike]) -> Source:
    pairs = list(map(batch, batches))
    return Source(repr(pairs), [(inputs.value, targets.value) for inputs, targets in pairs])


class TrainingModel:
    """What autocast, a `GradScaler` and SGD do to a `TinyModel`, one call of torch's at a time."""

    def __init__(self, model: Source, optimizer: Source, scaler: Source, fmt: FloatFormat) -> None:
        self.weights, self.learning_rate = np.array(model.value, float), optimizer.value
        self.scaler = DynamicScaler(scaler.value, growth_interval=2)
        self.fmt = fmt
        self.gradient = np.zeros(len(self.weights))
        self.passes = 0

    def backward(self, inputs: Floats, targets: Floats, share: float, weights: Floats) -> float:
        """Add the gradient of `share` of the scaled loss at `weights`, and return the loss."""
        stored: Callable[[Floats], Any] = partial(round_to, fmt=self.fmt)
        errors = stored(inputs @ stored(weights)) - targets.ravel()
        slopes = stored(2 * errors / len(errors) * share * self.scaler.scale)
        self.gradient += stored((slopes[:, None] * inputs).sum(axis=0))
        self.passes += 1
        return float(np.mean(errors**2))

    def unscale(self) -> bool:
        """Whether the gradient had overflowed."""
        self.gradient /= self.scaler.scale
        return not np.isfinite(self.gradient).all()

    def clip(self, max_norm: float) -> None:
        self.gradient *= np.minimum(1, max_norm / (np.linalg.norm(self.gradient) + 1e-6))

    def step(self) -> None:
        self.weights = self.weights - self.learning_rate * self.gradient

    def seen(self, returned: Any) -> dict[str, Any]:
        """As the harness reports it."""
        return {
            "returned": returned,
            "weights": self.weights.round(4).tolist(),
            "scale": self.scaler.scale,
            "passes": self.passes,
            "dtype": DTYPES[self.fmt] if self.passes else "",
        }

"""The half of assignment 13's checks that runs beside the answer, in torch.

Each harness builds a case's models and tensors, calls the answer, and returns what it saw.
The judge compares that with what `torch_cases.py` works out in NumPy, so it never loads torch.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

from floatlab.checks.torch_cases import NOTHING, Source

Function = Callable[..., Any]


class TinyModel(nn.Module):
    """A linear layer with one output, FP32 weights and no bias. It notes its outputs' dtypes.

    Each weight is a parameter of its own, so that it matters whether they are clipped together.
    """

    def __init__(self, weights: Sequence[float]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(torch.tensor([[float(each)]]) for each in weights)
        self.output_dtypes: list[str] = []

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        # Joined into one matrix, the weights would escape autocast's cache of FP16 copies.
        columns = zip(inputs.split(1, dim=-1), self.weights, strict=True)
        outputs = torch.stack([nn.functional.linear(*each) for each in columns]).sum(dim=0)
        self.output_dtypes.append(str(outputs.dtype))
        return outputs


class Gain(nn.Module):
    """Multiplies its input by one FP16 weight."""

    def __init__(self, weight: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor(weight, dtype=torch.float16))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * self.weight


class Backwards(nn.Sequential):
    """Runs its layers from the last to the first."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for layer in reversed(list(self)):
            x = layer(x)
        return x


class Twice(nn.Sequential):
    """Runs its layers, and then runs them again on the result."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(super().forward(x))


_NAMES = {"math": math, "torch": torch, "nn": nn}
_NAMES_OF_LAYERS = {kind.__name__: kind for kind in (TinyModel, Gain, Backwards, Twice)}


def _build(case: Sequence[Any]) -> list[Any]:
    """The arguments, from the very text that a report shows the learner."""
    names: dict[str, Any] = {**_NAMES, **_NAMES_OF_LAYERS}
    return [eval(f"({each})", names) if isinstance(each, Source) else each for each in case]


def result(answer: Function, *case: Any) -> Any:
    return answer(*_build(case))


def result_with_dtype(answer: Function, *case: Any) -> Any:
    """For an answer that returns a tensor and a number. The tensor's dtype counts too."""
    returned = result(answer, *case)
    match returned:
        case [torch.Tensor() as tensor, number]:
            return [{"dtype": str(tensor.dtype), "values": tensor.double().tolist()}, number]
    return returned


def hooked(answer: Function, *case: Any) -> Any:
    model, *rest = _build(case)
    runs: list[None] = []
    model.register_forward_pre_hook(lambda *_: runs.append(None))
    returned = answer(model, *rest)
    if returned is None and not runs:
        return None  # It has not been written yet.
    left = sum(len(each._forward_hooks) + len(each._backward_hooks) for each in model.modules())
    return {"returned": NOTHING if returned is None else returned, "hooks left": left}


def _rounded(value: Any) -> Any:
    """To the places that the reference gives, so that equal losses look equal in a report."""
    if isinstance(value, torch.Tensor) and value.numel() == 1:
        value = value.item()
    return round(value, 4) if isinstance(value, float) else value


def trained(answer: Function, *case: Any, calls: int = 1) -> Any:
    model, optimizer, scaler, *rest = _build(case)
    returned = [_rounded(answer(model, optimizer, scaler, *rest)) for _ in range(calls)]
    if returned[0] is None and not model.output_dtypes:
        return None  # It has not been written yet.
    return {
        "returned": returned if calls > 1 else returned[0],
        "weights": [_rounded(weight) for weight in model.weights],
        "scale": scaler.get_scale(),
        "passes": len(model.output_dtypes),
        "dtype": " and ".join(sorted(set(model.output_dtypes))),
    }


def trained_twice(answer: Function, *case: Any) -> Any:
    """The second call shows what the first left behind."""
    return trained(answer, *case, calls=2)

"""Second solvers for lesson 13, which ask torch itself. See solvers.py."""

import math
from fractions import Fraction

import pytest


def _torch():
    return pytest.importorskip("torch")


def autocast_dtype(*marked):
    torch, (*_, narrow, first, second, third) = _torch(), marked
    dtypes = {"FP16": torch.float16, "BF16": torch.bfloat16, "FP32": torch.float32}
    names = vars(torch.nn.functional) | {"x": torch.ones(2, 2), "w": torch.ones(2, 2)}
    with torch.autocast("cpu", dtypes[narrow.name]):
        exec(f"{first}; {second}; {third}", names := names | {"linear": torch.nn.Linear(2, 2)})
    return next(name for name, dtype in dtypes.items() if dtype == names["x"].dtype)


def autocast_product(weight, x):
    torch = _torch()
    with torch.autocast("cpu", torch.bfloat16):
        return (torch.tensor([[float(x)]]) @ torch.tensor([[float(weight)]])).item()


def accumulated_gradient(gradients, scale):
    torch = _torch()
    weight, scaler = torch.ones((), requires_grad=True), torch.amp.GradScaler("cpu", scale)
    for gradient in gradients:
        scaler.scale(weight * float(gradient) / len(gradients)).backward()
    return weight.grad.item()


def clipped_gradient(scaled, scale, limit):
    torch = _torch()
    weights = torch.zeros(2, dtype=torch.float64, requires_grad=True)
    weights.grad = torch.tensor([float(each / scale) for each in scaled], dtype=torch.float64)
    torch.nn.utils.clip_grad_norm_([weights], limit)
    return round(weights.grad[0].item(), 4)  # torch adds 1e-6 to the norm


def updates_made(batches, size, bad):
    total, updates = 0, 0
    for batch in range(batches):
        total += math.inf if batch in bad else 1
        if (batch + 1) % size == 0:
            total, updates = 0, updates + math.isfinite(total)
    return updates


def first_overflow(factors, x):
    torch = _torch()
    value = torch.tensor(x, dtype=torch.float16)
    finite = [(value := value * float(factor)).isfinite() for factor in factors]
    assert value.isnan()
    return finite.index(False) + 1


def allowed_error(rtol, atol, expected):
    torch = _torch()
    errors = torch.arange(5000, dtype=torch.float64) / 1000
    wanted = torch.tensor(expected, dtype=torch.float64)
    passing = torch.isclose(wanted + errors - 1e-9, wanted, float(rtol), float(atol))
    return Fraction(int(passing.sum()) - 1, 1000)

"""The one place where a PyTorch tensor becomes a NumPy array. It never imports torch."""

import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from floatlab.errors import InputError


def as_numpy(x: object, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """`np.asarray`, for tensors too: of any float dtype, with gradients or not, on any device.

    NumPy has no BF16 or FP8, so those become float32, which holds each of their values exactly.
    Like `np.asarray`'s, the result may share its memory with `x`.
    """
    return np.asarray(without_tensors(x), dtype)


def is_tensor(x: object) -> bool:
    # Whoever holds a tensor has imported torch already.
    return isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ()))


def without_tensors(x: Any) -> Any:
    """`x`, with an array in place of each tensor, in lists and tuples too."""
    if "torch" not in sys.modules:
        return x
    if is_tensor(x):
        return _read_tensor(x)
    if isinstance(x, list | tuple) and not set(map(type, x)) <= {int, float}:
        return [without_tensors(item) for item in x]
    return x


def _read_tensor(tensor: Any) -> NDArray[Any]:
    torch = sys.modules["torch"]
    if tensor.is_meta:
        raise InputError("this tensor is on the meta device: it has a shape, but no values")
    if tensor.is_complex():
        raise InputError("this tensor is complex: pass its .real, its .imag or its .abs()")
    if tensor.dtype is getattr(torch, "float4_e2m1fn_x2", None):
        raise InputError(
            "this tensor packs two FP4 values in each byte. With b = tensor.view(torch.uint8), "
            "they are fl.decode(b & 15, fl.E2M1) and fl.decode(b >> 4, fl.E2M1)"
        )
    try:
        # Move first and widen afterwards, so as to take none of a GPU's memory.
        values = tensor.detach().cpu()
        if values.is_quantized:
            values = values.dequantize()
        if values.is_floating_point() and values.dtype not in (torch.float16, torch.float64):
            values = values.float()
        array: NDArray[Any] = values.to_dense().numpy(force=True)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"torch cannot give the values of this {type(tensor).__name__} of {tensor.dtype} as "
            f"one array. Make an ordinary tensor of it first. torch says: {error!s:.200}"
        ) from None
    return array

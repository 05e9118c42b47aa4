"""A .safetensors file: an 8-byte length, a JSON header of that length, and then raw tensors.

The safetensors package cannot hand BF16 or FP8 to NumPy, so we read the codes and decode them.
"""

import json
import math
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatlab.casting import decode
from floatlab.errors import InputError
from floatlab.formats import E4M3, E4M3FNUZ, E5M2, E5M2FNUZ, E8M0
from floatlab.models.tensors.tensor import Tensor, damaged, is_shape, require_bytes

MAX_HEADER_BYTES = 100_000_000  # the safetensors format's own limit

_FP8 = {
    "F8_E4M3": E4M3,
    "F8_E5M2": E5M2,
    "F8_E4M3FNUZ": E4M3FNUZ,
    "F8_E5M2FNUZ": E5M2FNUZ,
    "F8_E8M0": E8M0,
}
_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", **dict.fromkeys(_FP8, "u1")}
_STORAGE = {name: np.dtype(code) for name, code in (_FLOATS | {"U8": "u1"}).items()}


def safetensors_tensors(path: Path) -> list[Tensor]:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > MAX_HEADER_BYTES:
            raise InputError(f"{path} is not a .safetensors file: its header would pass 100 MB")
        require_bytes(path, 8 + length)
        text = file.read(length)
    try:
        header = json.loads(text)
        header.pop("__metadata__", None)
        tensors = [_tensor(path, 8 + length, name, entry) for name, entry in header.items()]
        places = sorted((*entry["data_offsets"], name) for name, entry in header.items())
        for (_, end, first), (begin, _, second) in pairwise(places):
            if end > begin:
                raise InputError(f"{first!r} and {second!r} overlap")
    except RecursionError:
        raise damaged(path, "safetensors header", "it is nested too deeply") from None
    except (ValueError, KeyError, TypeError) as error:
        cause = f"an entry has no {error}" if isinstance(error, KeyError) else error
        raise damaged(path, "safetensors header", cause) from None
    require_bytes(path, 8 + length + (places[-1][1] if places else 0))
    return tensors


def _tensor(path: Path, data_start: int, name: str, entry: dict[str, Any]) -> Tensor:
    dtype, shape, (begin, end) = entry["dtype"], tuple(entry["shape"]), entry["data_offsets"]
    if not (isinstance(dtype, str) and dtype.isidentifier()):
        raise InputError(f"{name!r} has an impossible type")
    if not (is_shape(shape) and is_shape((begin, end)) and begin <= end):
        raise InputError(f"{name!r} has an impossible shape or place")
    if dtype in _STORAGE and math.prod(shape) * _STORAGE[dtype].itemsize != end - begin:
        raise InputError(f"{name!r} has {end - begin} bytes, which is wrong for {dtype} {shape}")
    load = partial(_load, path, data_start + begin, dtype, shape)
    return Tensor(name, dtype, shape, end - begin, load, is_float=dtype in _FLOATS)


def _load(path: Path, offset: int, dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
    stored = np.fromfile(path, _STORAGE[dtype], math.prod(shape), offset=offset)
    if dtype == "BF16":  # the top half of a float32, and a shift beats a table
        stored = np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)
    elif dtype in _FP8:
        stored = decode(np.arange(256), _FP8[dtype]).astype(np.float32)[stored]
    return stored.reshape(shape)

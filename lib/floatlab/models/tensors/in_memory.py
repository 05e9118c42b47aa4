"""The tensors in what a program holds: an array, a PyTorch tensor or model, or a mapping."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from numbers import Number
from typing import Any

import numpy as np

from floatlab.casting.arrays import as_numpy, is_tensor
from floatlab.errors import InputError
from floatlab.models.tensors.tensor import Tensor

MAX_DEPTH = 16  # of mappings and lists inside one another


def held_tensors(source: Any) -> dict[str, Tensor]:
    """Each array in `source`, by name. What is nested gets a dotted name, such as "layer.0"."""
    if callable(getattr(source, "state_dict", None)):
        source = source.state_dict()
    elif isinstance(source, Iterator):  # model.parameters(), or model.named_parameters()
        source = list(source)
    if isinstance(source, list) and source and all(map(_is_name_and_value, source)):
        source = dict(source)
    tensors: dict[str, Tensor] = {}
    first_names: dict[object, str] = {}
    for keys, value in _leaves(source, ()):
        tensor = _tensor(".".join(keys) or "tensor", value)
        if tensor.name in tensors:
            raise InputError(f"two of the tensors are called {tensor.name!r}: rename one")
        if is_tensor(value) and tensor.name.endswith(".weight"):
            first = first_names.setdefault(_place(value), tensor.name)
            tensor = tensor if first == tensor.name else replace(tensor, same_as=first)
        tensors[tensor.name] = tensor
    return tensors


def _is_name_and_value(item: object) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)


def _leaves(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if len(keys) > MAX_DEPTH:
        raise InputError(f"the tensors are nested more than {MAX_DEPTH} deep: pass a flat dict")
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, (*keys, str(key)))
    elif isinstance(value, list | tuple) and not _is_grid_of_numbers(value):
        for index, item in enumerate(value):
            yield from _leaves(item, (*keys, str(index)))
    else:
        yield keys, value


def _is_grid_of_numbers(rows: Any, depth: int = 0) -> bool:
    """True of [[1.0, 2.0], [3.0, 4.0]], which is one tensor, where [x, y] is two."""
    if all(isinstance(item, Number) for item in rows):
        return True
    return (
        depth < MAX_DEPTH
        and all(isinstance(row, list | tuple) and len(row) == len(rows[0]) for row in rows)
        and _is_grid_of_numbers([item for row in rows for item in row], depth + 1)
    )


def _tensor(name: str, value: Any) -> Tensor:
    if is_tensor(value):  # converted only when it is read, so that a model is never copied whole
        dtype = str(value.dtype).removeprefix("torch.")
        is_float = value.is_floating_point() and not dtype.startswith("float4")
        nbytes = value.numel() * value.element_size()
        return Tensor(name, dtype, tuple(value.shape), nbytes, partial(as_numpy, value), is_float)
    array = np.asarray(value)
    dtype = array.dtype.name if array.dtype.kind not in "OSU" else type(value).__name__
    is_float = array.dtype.kind == "f" or dtype.startswith(("float", "bfloat"))
    native = array.dtype.type in (np.float16, np.float32, np.float64, np.longdouble)
    load = partial(np.asarray, array, np.float32 if is_float and not native else None)
    return Tensor(name, dtype, array.shape, array.nbytes, load, is_float)


def _place(tensor: Any) -> object:
    """Equal for two names of the same weights."""
    if str(tensor.layout) != "torch.strided" or not tensor.data_ptr():
        return id(tensor)
    return tensor.device, tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()

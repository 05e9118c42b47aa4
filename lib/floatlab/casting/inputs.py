"""Whatever the caller passed, as floats, with a note of any value that no float can hold."""

import sys
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatlab.casting.arrays import without_tensors

Floats = NDArray[np.floating[Any]]
Number = float | int | Fraction | np.floating[Any] | np.integer[Any]

_EVERY_INTEGER_FITS = 2**53


def read_numbers(x: object) -> tuple[Floats, dict[int, Fraction]]:
    """`x` as a float32 or float64 array, and the exact values, by flat index, that it misses.

    Large integers, fractions and long doubles can have more bits than float64. Rounding their
    nearest float would be rounding twice, so they are kept aside.
    """
    x = without_tensors(x)
    array = np.asarray(x)
    kind, size = array.dtype.kind, array.dtype.itemsize
    if isinstance(x, list | tuple) and kind == "f" and (abs(array) >= _EVERY_INTEGER_FITS).any():
        # NumPy rounds the large integers in a list that also holds floats.
        return _read_one_by_one(np.array(x, dtype=object), array.dtype)
    if kind == "f" and size <= 8:
        return array.astype(np.float64 if size == 8 else np.float32, copy=False), {}
    if kind in "iub":
        floats = array.astype(np.float64)
        large = np.flatnonzero(np.abs(floats) >= _EVERY_INTEGER_FITS)
        return floats, {int(i): Fraction(int(array.flat[i])) for i in large}
    if kind in "Of":
        return _read_one_by_one(array, np.dtype(np.float64))
    if np.can_cast(array.dtype, np.float32):  # the narrow types that other libraries add
        return array.astype(np.float32), {}
    raise TypeError(f"expected real numbers, not {_describe(array.flat[0] if array.size else x)}")


def _read_one_by_one(
    array: NDArray[Any], dtype: np.dtype[Any]
) -> tuple[Floats, dict[int, Fraction]]:
    floats = np.empty(array.shape, np.float32 if dtype.itemsize <= 4 else np.float64)
    missed = {}
    for index, item in enumerate(array.flat):
        value: Any = item[()] if isinstance(item, np.ndarray) else item
        value = value.item() if isinstance(value, np.integer) else value
        if not hasattr(value, "as_integer_ratio"):
            raise TypeError(f"expected real numbers, not {_describe(value)}")
        if value != value or value == 0 or abs(value) == np.inf:
            floats.flat[index] = value
            continue
        exact = Fraction(*value.as_integer_ratio())
        floats.flat[index] = nearest = nearest_finite_float(exact)
        if nearest != exact:
            missed[index] = exact
    return floats, missed


def nearest_finite_float(value: Fraction) -> float:
    largest = Fraction(sys.float_info.max)
    return float(max(-largest, min(value, largest)))


def _describe(value: object) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if hasattr(value, "state_dict") or isinstance(value, dict):
        return (
            f"a whole {type(value).__name__}: pass one tensor at a time, such as layer.weight, "
            "or give it all to fl.survey"
        )
    return f"the {type(value).__name__} {value!r:.40}"

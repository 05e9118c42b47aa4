"""How one plain value differs from another. The expected value decides the shape."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatlab.checks.calls import Other


@dataclass(frozen=True)
class Difference:
    """`problem` is set for a wrong type or shape. `index` locates a wrong element of an array."""

    problem: str = ""
    index: tuple[int, ...] | None = None
    item: int | str | None = None


@dataclass(frozen=True)
class Comparison:
    """Equality of numbers, within a tolerance if one is given. Any NaN matches any NaN."""

    signed_zeros: bool = False
    relative: float = 0.0
    absolute: float = 0.0

    def __call__(self, got: Any, expected: Any) -> Difference | None:
        if isinstance(expected, np.ndarray):
            return self._arrays(got, expected)
        if isinstance(expected, list | dict):
            return self._collections(got, expected)
        if isinstance(expected, str) and isinstance(got, str):
            return None if got.strip().casefold() == expected.casefold() else Difference()
        if isinstance(expected, int | float) and isinstance(got, int | float):
            return None if self._numbers_match(got, expected) else Difference()
        if type(got) is not type(expected):
            return _wrong_kind(got, expected)
        return None if got == expected else Difference()

    def _numbers_match(self, got: float, expected: float) -> bool:
        if got == expected:
            exact_zero = self.signed_zeros and got == 0 and isinstance(expected, float)
            return not exact_zero or math.copysign(1, got) == math.copysign(1, expected)
        if got != got or expected != expected:
            return got != got and expected != expected
        allowed = self.absolute + self.relative * abs(expected)
        return 0 < allowed < math.inf and expected - allowed <= got <= expected + allowed

    def _collections(self, got: Any, expected: list[Any] | dict[str, Any]) -> Difference | None:
        keys: Any
        if isinstance(expected, dict):
            keys, fits = expected, isinstance(got, dict) and got.keys() == expected.keys()
        else:
            got = [row if row.ndim else row.item() for row in got] if _is_array(got) else got
            keys, fits = range(len(expected)), isinstance(got, list) and len(got) == len(expected)
        if not fits:
            return _wrong_kind(got, expected)
        for key in keys:
            if difference := self(got[key], expected[key]):
                index = difference.index if difference.item is None else None
                return Difference(difference.problem, index, key)
        return None

    def _arrays(self, got: Any, expected: NDArray[Any]) -> Difference | None:
        array = as_array(got)
        if array is None or array.shape != expected.shape:
            return _wrong_kind(got if array is None or not array.ndim else array, expected)
        match = self.matches(array, expected)
        if match.all():
            return None
        return Difference(index=tuple(map(int, np.unravel_index(match.argmin(), match.shape))))

    @np.errstate(all="ignore")
    def matches(self, array: NDArray[Any], expected: NDArray[Any]) -> NDArray[np.bool_]:
        """Which elements are right, of two arrays of one shape."""
        match: NDArray[np.bool_] = (array == expected) | (np.isnan(array) & np.isnan(expected))
        if self.signed_zeros and expected.dtype.kind == "f":
            match &= (expected != 0) | (np.signbit(array) == np.signbit(expected))
        if self.relative or self.absolute:
            wanted = expected.astype(np.float64)
            allowed = self.absolute + self.relative * np.abs(wanted)
            match |= np.isfinite(wanted) & (np.abs(array - wanted) <= allowed)
        return match


same_bits = Comparison(signed_zeros=True)
same_values = Comparison()


def as_array(value: Any) -> NDArray[Any] | None:
    """A plain value as an array of numbers, or None if it is not one."""
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    try:
        array = np.asarray(value)
    except ValueError:  # rows of unequal length
        return None
    return array if array.dtype.kind in "biuf" else None


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray)


def _wrong_kind(got: Any, expected: Any) -> Difference:
    return Difference(f"Expected {kind_of(expected)}, but got {kind_of(got)}.")


_KINDS: dict[type, Callable[[Any], str]] = {
    type(None): lambda _: "None (is a `return` missing? Printing is not enough)",
    bool: lambda _: "True or False",
    int: lambda _: "a number",
    float: lambda _: "a number",
    str: lambda _: "a string",
    list: lambda value: f"a sequence of length {len(value)}",
    dict: lambda value: f"a dict with the keys {list(value)!r:.120}",
    np.ndarray: lambda value: f"an array of shape {value.shape}",
    Other: lambda value: f"a value of type {value.type_name:.40}",
}


def kind_of(value: Any) -> str:
    """What sort of thing a plain value is, in words that give no answer away."""
    return _KINDS.get(type(value), lambda _: f"a value of type {type(value).__name__}")(value)

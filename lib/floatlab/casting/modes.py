"""The rounding modes. Each is only a way to pick a whole number."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from floatlab.casting.inputs import Floats
from floatlab.errors import InputError
from floatlab.formats import FloatFormat

Mode = Literal[
    "nearest_even",
    "nearest_away",
    "toward_zero",
    "toward_positive",
    "toward_negative",
    "stochastic",
]
MODES: tuple[Mode, ...] = get_args(Mode)

_NUMPY_HAS = {
    "nearest_even": np.rint,
    "toward_zero": np.trunc,
    "toward_positive": np.ceil,
    "toward_negative": np.floor,
}
_PYTHON_HAS: dict[Mode, Callable[[float], int]] = {
    "nearest_even": round,
    "toward_zero": math.trunc,
    "toward_positive": math.ceil,
    "toward_negative": math.floor,
}


@dataclass(slots=True)
class Rounding:
    """Everything about a rounding except the format."""

    mode: Mode
    saturate: bool
    flush_subnormals: bool
    rng: "np.random.Generator | int | None"

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise InputError(f"mode is one of {', '.join(MODES)}; not {self.mode!r}")

    def whole_number(self, count: float) -> int:
        """The whole number that `count` rounds to."""
        if self.mode in _PYTHON_HAS:
            return _PYTHON_HAS[self.mode](count)
        whole = math.trunc(count)
        if self._goes_away(abs(count - whole), None):
            return whole + 1 if count > 0 else whole - 1
        return whole

    def make_whole(self, count: Floats) -> None:
        """Round an array to whole numbers in place. A zero keeps its sign."""
        if self.mode in _NUMPY_HAS:
            _NUMPY_HAS[self.mode](count, count)
            return
        whole = np.trunc(count)
        goes_away = self._goes_away(np.abs(count - whole), count.shape)
        np.add(whole, np.copysign(goes_away, count), out=count)

    def _goes_away(self, left_over: Any, shape: tuple[int, ...] | None) -> Any:
        """Whether a count moves away from zero, given what is left over past a whole number."""
        if self.mode == "nearest_away":
            return left_over >= 0.5
        if not isinstance(self.rng, np.random.Generator):
            # Keeping the generator makes one seed give one stream across all the chunks.
            self.rng = np.random.default_rng(self.rng)
        return self.rng.random(shape) < left_over

    def stops_at_max(self, negative: bool) -> bool:
        """Whether this mode rounds a number of that sign toward zero, and so cannot overflow."""
        return self.mode in ("toward_zero", "toward_positive" if negative else "toward_negative")

    def after_overflow(self, fmt: FloatFormat, negative: bool) -> float:
        """The size of the result for a finite number that rounds to more than `fmt.max`."""
        if self.saturate or not fmt.has_nan or self.stops_at_max(negative):
            return fmt.max
        return past_max(fmt)


def past_max(fmt: FloatFormat) -> float:
    """What a format with a NaN makes of a number that is too large for it."""
    return math.inf if fmt.has_infinity else math.nan

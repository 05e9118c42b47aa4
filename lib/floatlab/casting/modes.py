"""The rounding modes. Each is only a way to pick a whole number."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from floatlab.casting.inputs import Floats
from floatlab.errors import InputError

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

    def make_whole(self, count: Floats) -> None:
        """Round `count` to whole numbers in place. A zero keeps its sign."""
        if self.mode in _NUMPY_HAS:
            _NUMPY_HAS[self.mode](count, count)
            return
        whole = np.trunc(count)
        left_over = np.abs(count - whole)
        if self.mode == "nearest_away":
            goes_away = left_over >= 0.5
        else:
            # Keeping the generator makes one seed give one stream across all the chunks.
            self.rng = np.random.default_rng(self.rng)
            goes_away = self.rng.random(count.shape) < left_over
        np.add(whole, np.copysign(goes_away, count), out=count)

    def stops_at_max(self, negative: bool) -> bool:
        """Whether this mode rounds a number of that sign toward zero, and so cannot overflow."""
        return self.mode in ("toward_zero", "toward_positive" if negative else "toward_negative")

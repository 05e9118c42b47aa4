"""Loss scaling: multiply the loss so that small gradients survive, and divide them afterwards."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from floatlab.casting import round_to
from floatlab.casting.arrays import as_numpy
from floatlab.errors import InputError
from floatlab.formats import FP32, whole_number

FP16_OVERFLOW = 65520  # a scaled gradient of this size or more rounds to infinity


@np.errstate(all="ignore")
def unscale(gradients: ArrayLike, scale: float) -> NDArray[np.float32]:
    """Scaled gradients back at their true size. They are widened first, or they would vanish."""
    widened: NDArray[np.float32] = as_numpy(gradients, np.float32)
    return widened * np.float32(1 / np.float64(scale))


@dataclass(frozen=True)
class DynamicScaler:
    """A loss scale that backs off at each overflow, and grows after a run of good steps.

    The defaults and every state are those of `torch.amp.GradScaler`. Like it, this keeps the
    scale in FP32 and has no floor, so endless overflows take the scale to zero.
    """

    scale: float = 65536.0
    growth_interval: int = 2000
    growth_factor: float = 2.0
    backoff_factor: float = 0.5
    good_steps: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.scale <= FP32.max:
            raise InputError(f"a loss scale is a positive number that fits FP32, not {self.scale}")
        whole_number("growth_interval", self.growth_interval, 1, 2**31 - 1)
        whole_number("good_steps", self.good_steps, 0, self.growth_interval - 1)
        if not 0 < self.backoff_factor < 1 < self.growth_factor:
            raise InputError("backoff_factor must lie between 0 and 1, and growth_factor above 1")
        vars(self)["scale"] = float(np.float32(self.scale))  # frozen, so not by assignment

    def after(self, overflowed: bool) -> "DynamicScaler":
        """The scaler for the next step, given whether this one's gradients held an inf or NaN."""
        if overflowed:
            return replace(self, scale=self.scale * self.backoff_factor, good_steps=0)
        if self.good_steps + 1 < self.growth_interval:
            return replace(self, good_steps=self.good_steps + 1)
        grown = round_to(self.scale * self.growth_factor, FP32)
        return replace(self, scale=grown if math.isfinite(grown) else self.scale, good_steps=0)

"""FP8 scaling as NVIDIA's Transformer Engine does it, in its float32 arithmetic.

That library multiplies a tensor by a number before the cast, and calls the number `scale`.
Here it is the `multiplier`. As everywhere in floatlab's quantization, `scale` is what a stored
value is multiplied by to get the real one back: Transformer Engine's `scale_inv`.
"""

from collections import deque
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from floatlab.casting import Floats, round_to
from floatlab.casting.arrays import as_numpy
from floatlab.errors import InputError
from floatlab.formats import E4M3, FP32, FloatFormat, whole_number


def amax(x: ArrayLike) -> float:
    """The largest magnitude in `x`, or 0 if it has none. Like CUDA's `fmaxf`, it skips NaNs."""
    return float(np.fmax.reduce(np.abs(as_numpy(x, np.float64)), axis=None, initial=0))


@np.errstate(over="ignore", under="ignore")
def amax_multiplier(
    amax: float, fmt: FloatFormat = E4M3, margin: int = 0, previous: float = 1.0
) -> float:
    """What brings `amax` to the top of `fmt`, or to `margin` powers of two below the top.

    An amax that is zero or not finite says nothing useful, so `previous` stays. One so tiny
    that the quotient overflows gives float32's largest value.
    """
    largest = np.float32(amax)
    if not 0 < largest < np.inf:
        return previous
    return min(float(np.float32(fmt.max) / largest / np.float32(2.0**margin)), FP32.max)


@np.errstate(over="ignore", under="ignore")
def scaled_round_trip(x: ArrayLike, multiplier: float, fmt: FloatFormat = E4M3) -> Floats:
    """Multiply, cast with saturation, and undo the multiplication, all in float32."""
    stored = round_to(as_numpy(x, np.float32) * np.float32(multiplier), fmt, saturate=True)
    return np.asarray(stored * (1 / np.float32(multiplier)))


class DelayedScaling:
    """Scale each tensor by what earlier tensors needed, so that casting takes a single pass.

    The multiplier starts at 1. After each step it is recomputed from the largest amax of the
    last `history_length` steps, or from the latest alone with `algorithm="most_recent"`.
    A NaN is passed over. An infinity is not: while it is the largest, the multiplier stays put.
    """

    def __init__(
        self,
        fmt: FloatFormat = E4M3,
        history_length: int = 1024,
        margin: int = 0,
        algorithm: Literal["max", "most_recent"] = "max",
    ) -> None:
        if algorithm not in ("max", "most_recent"):
            raise InputError(f'algorithm is "max" or "most_recent", not {algorithm!r}')
        length = whole_number("history_length", history_length, 1, 2**20)
        self.fmt, self.algorithm = fmt, algorithm
        self.margin = whole_number("margin", margin, 0, 64)
        self.history: deque[float] = deque(maxlen=length)
        self.multiplier = 1.0

    @property
    def scale(self) -> float:
        return 1 / self.multiplier

    def update(self, latest_amax: float) -> None:
        """Record one step's amax, and choose the multiplier for the next step."""
        self.history.append(float(as_numpy(latest_amax)))
        chosen = amax(self.history) if self.algorithm == "max" else self.history[-1]
        self.multiplier = amax_multiplier(chosen, self.fmt, self.margin, self.multiplier)

    def step(self, x: ArrayLike) -> Floats:
        """Send `x` through FP8 and back with the multiplier in hand, and only then measure it."""
        result = scaled_round_trip(x, self.multiplier, self.fmt)
        self.update(amax(x))
        return result

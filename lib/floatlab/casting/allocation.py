"""Memory for a large result. Getting it from the system takes a third of the time of a cast."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

HUGE_PAGE = 2 * 1024**2


def empty_array(size: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """`np.empty`, but a large array lies wholly on Linux's huge pages.

    Its two ends would otherwise arrive 4 kB at a time, with a pause for each.
    """
    nbytes = size * dtype.itemsize
    if nbytes < 8 * HUGE_PAGE:
        return np.empty(size, dtype)
    spare = np.empty(nbytes + 2 * HUGE_PAGE, np.uint8)
    start = -spare.__array_interface__["data"][0] % HUGE_PAGE
    return spare[start : start + nbytes].view(dtype)

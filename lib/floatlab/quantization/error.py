"""How far a stored tensor is from the one it stands for."""

import numpy as np
from numpy.typing import ArrayLike

from floatlab.casting.arrays import as_numpy


def relative_error(stored: ArrayLike, exact: ArrayLike) -> float:
    """The root mean square of the errors over that of `exact`. All zeros would score 1."""
    exact = as_numpy(exact, np.float64)
    error, size = np.linalg.norm(as_numpy(stored) - exact), np.linalg.norm(exact)
    return float(error / size) if size else float(np.inf if error else 0)

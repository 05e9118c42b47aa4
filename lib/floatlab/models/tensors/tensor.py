"""One tensor, wherever it is kept."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatlab.casting import Floats
from floatlab.errors import InputError

MAX_AXES = 64  # NumPy's own limit


@dataclass(frozen=True, eq=False)
class Tensor:
    """What is known of a tensor without reading it. `load` fetches its values."""

    name: str
    dtype: str  # as its file or its library names it
    shape: tuple[int, ...]
    nbytes: int
    load: Callable[[], NDArray[Any]] = field(repr=False)
    is_float: bool = True  # not for integers, or for codes that cannot be decoded
    is_quantized: bool = False  # its values were decoded from codes and scales
    same_as: str = ""  # an earlier tensor that is this very one, as with tied weights
    # The axes that say which output a value belongs to, if they are not all but the last.
    output_axes: tuple[int, ...] | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_fp8(self) -> bool:
        return self.dtype.startswith(("F8_", "float8_"))

    @property
    def rows_shape(self) -> tuple[int, ...]:
        """The shape with a row for each output: 64 x 27 for a convolution of 64 x 3 x 3 x 3."""
        if self.output_axes is None:
            return self.shape
        outputs = [self.shape[axis] for axis in self.output_axes]
        return (*outputs, self.size // math.prod(outputs))

    def as_rows(self, values: Floats) -> Floats:
        """This tensor's `values`, laid out in `rows_shape`."""
        axes = self.output_axes or ()
        moved = np.moveaxis(values, axes, range(len(axes)))
        return np.ascontiguousarray(moved).reshape(self.rows_shape or 1)

    def described(self) -> "Tensor":
        """A copy that cannot be read, and so keeps no file open and no model in memory."""
        return replace(self, load=_not_kept)

    def read(self) -> Floats:
        """The exact values, as float32 unless they are stored in something wider."""
        if not self.is_float:
            raise InputError(f"{self.name!r} is stored as {self.dtype}, which is not read")
        values = self.load()
        return values.astype(np.promote_types(values.dtype, np.float32), copy=False)


def _not_kept() -> NDArray[Any]:
    raise InputError("a survey does not keep the values: read them from their source")


def is_shape(shape: tuple[object, ...]) -> bool:
    """Python counts True as an int, and a header may hold anything."""
    return len(shape) <= MAX_AXES and all(type(n) is int and 0 <= n < 2**63 for n in shape)


def require_bytes(path: Path, needed: int) -> None:
    found = path.stat().st_size
    if found < needed:
        raise InputError(
            f"{path} is cut short: it has {found:,} bytes, and its header calls for {needed:,}. "
            "Fetch or save it again"
        )


def damaged(path: Path | str, part: str, cause: object = "") -> InputError:
    detail = f" ({cause!s:.200})" if cause else ""
    return InputError(f"{path} has a damaged {part}{detail}. Fetch or save it again")

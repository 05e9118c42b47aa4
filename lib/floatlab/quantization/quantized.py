"""A quantized tensor. It keeps only the packed bytes, and reads everything else from them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatlab.casting import Floats, decode
from floatlab.casting.allocation import empty_array
from floatlab.formats import FP32
from floatlab.quantization.elements import Bytes, Integers
from floatlab.quantization.packing import Unsigned
from floatlab.quantization.schemes import Scheme
from floatlab.quantization.tiling import Tiling


@dataclass(frozen=True, eq=False, repr=False)
class Quantized:
    """What `quantize` returns. A weight is (element - zero point) × scale × tensor scale."""

    scheme: Scheme
    shape: tuple[int, ...]
    packed: Bytes
    dtype: np.dtype[Any]  # of `scales` and `dequantize()`
    grouped_as: tuple[int, ...] | None = None  # the shape that was cut into groups, if another

    def __repr__(self) -> str:
        return (
            f"<{self.scheme}: shape {self.shape} in {self.nbytes:,} bytes, "
            f"{self.bits_per_weight:.5g} bits a weight>"
        )

    @property
    def nbytes(self) -> int:
        return self.packed.nbytes

    @property
    def bits_per_weight(self) -> float:
        return 8 * self.nbytes / math.prod(self.shape)

    def tobytes(self) -> bytes:
        return self.packed.tobytes()

    @property
    def codes(self) -> NDArray[np.integer[Any]]:
        """One code for each weight: int8 for symmetric integers, and otherwise the stored bits."""
        codes, element = self._part("codes").reshape(self.shape), self.scheme.element
        if isinstance(element, Integers) and element.signed:
            return element.values(codes)
        return codes

    @property
    def scales(self) -> Floats:
        """Each group's scale as stored: an axis for each of the tensor's, or one if flattened."""
        return self._decode_scales(self._part("scales")).reshape(self._tiling.scales_shape)

    @property
    def zero_points(self) -> Bytes | None:
        """The code that stands for 0 in each group, if the scheme stores one."""
        if not self.scheme.rule.has_zero_point:
            return None
        return self._part("zero_points").reshape(self._tiling.scales_shape)

    @property
    def tensor_scale(self) -> float:
        """NVFP4's second scale, shared by the whole tensor. It is 1 in the other schemes."""
        if not self.scheme.rule.has_tensor_scale:
            return 1.0
        return decode(self._part("tensor_scale").item(), FP32)

    @np.errstate(over="ignore", under="ignore")
    def dequantize(self) -> Floats:
        """The weights that the bytes stand for: float32 if they came from 32 bits or fewer."""
        tiling, zero_points, tensor_scale = self._tiling, self.zero_points, self.tensor_scale
        codes = self._part("codes").reshape(tiling.rows, tiling.columns)
        scale_codes, largest = self._part("scales"), np.finfo(self.dtype).max
        weights = empty_array(codes.size, self.dtype).reshape(codes.shape)
        for pieces, places in tiling.regions():
            steps = self._decode_scales(scale_codes[places, None]) * tensor_scale
            near_the_top = steps.max() > largest / 2 / self.scheme.element.max
            for piece in pieces:
                levels = self.scheme.element.decode(tiling.to_groups(codes[piece]))
                if zero_points is not None:
                    levels -= zero_points.reshape(-1, 1)[places]
                values = levels.astype(steps.dtype, copy=False)
                values *= steps
                if near_the_top:  # a scale that was rounded up could give infinity
                    values.clip(-largest, largest, out=values)
                weights[piece] = tiling.from_groups(values, piece)
        return weights.reshape(self.shape)

    @cached_property
    def _tiling(self) -> Tiling:
        return self.scheme.tiling(self.grouped_as or self.shape)

    def _part(self, name: str) -> Unsigned:
        return self.scheme.layout.unpack(self.packed, name, self.scheme.rule, self._tiling)

    def _decode_scales(self, codes: Unsigned) -> Floats:
        fmt = self.scheme.scale_format
        if fmt == FP32:  # these codes are float32's own bits
            return codes.view("<f4").astype(self.dtype)
        return decode(codes, fmt).astype(self.dtype, copy=False)

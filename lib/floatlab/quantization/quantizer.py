"""The one quantizer: measure each group, choose its scale, round its weights, pack the result."""

import numpy as np
from numpy.typing import ArrayLike

from floatlab.casting import Floats, encode
from floatlab.casting.arrays import as_numpy, is_tensor
from floatlab.casting.inputs import read_numbers
from floatlab.errors import InputError
from floatlab.formats import FP32
from floatlab.quantization.quantized import Quantized
from floatlab.quantization.schemes import Scheme
from floatlab.quantization.tiling import Array, Window


@np.errstate(all="ignore")
def quantize(weights: ArrayLike, scheme: Scheme) -> Quantized:
    """Store `weights` as `scheme` says. Groups run along the last axis, and the last may be short.

    A PyTorch convolution's weight has one row for each output, as in `weight.flatten(1)`.
    Elements clamp, and a scale that underflows gives a group of zeros. A weight that is not
    finite, or a scale too large for its format, is a ValueError.
    """
    if not isinstance(scheme, Scheme):
        raise TypeError(
            f"expected a scheme such as fl.Q4_0, fl.int_scheme(8) or fl.fp8_scheme(), not "
            f"{scheme!r:.40}. For a format with no scales, use fl.round_to"
        )
    array = as_numpy(weights)
    # PyTorch keeps the kernel last, where a scale for every 3 weights would flatter any scheme.
    is_convolution = is_tensor(weights) and ends_in_a_kernel(array.shape) and array.size
    source = _Source(array.reshape(len(array), -1) if is_convolution else array, scheme)
    rule, tiling = scheme.rule, source.tiling
    parts = scheme.layout.empty_parts(rule, tiling)
    codes = parts.codes.reshape(tiling.rows, -1)

    tensor_scale = _tensor_scale(source) if rule.has_tensor_scale else 1.0
    if rule.has_tensor_scale:
        parts.tensor_scale[:] = encode(tensor_scale, FP32)

    waiting, stored = [], 0  # one piece has too few scales to be worth a call to `encode`
    for pieces, places in tiling.regions():
        fit = rule.fit(source.extremes(pieces), tensor_scale)
        waiting.append(fit.scale.ravel())
        if places.stop - stored >= tiling.piece // 4 or places.stop == tiling.groups:
            parts.scales[stored : places.stop] = _scale_codes(np.concatenate(waiting), scheme)
            waiting, stored = [], places.stop
        if fit.zero_point is not None:
            parts.zero_points[places] = fit.zero_point.ravel()
        for piece in pieces:
            codes[piece] = tiling.from_groups(rule.codes(source.groups(piece), fit), piece)

    packed = scheme.layout.pack(parts, rule, tiling)
    return Quantized(scheme, array.shape, packed, source.dtype, source.weights.shape)


def ends_in_a_kernel(shape: tuple[int, ...]) -> bool:
    """Whether the last axis is as short as only the side of a convolution's kernel is."""
    return len(shape) > 2 and shape[-1] <= (7 if len(shape) == 3 else 16)


class _Source:
    """The caller's array, read one piece at a time, so that it is never converted as a whole."""

    def __init__(self, weights: Array, scheme: Scheme) -> None:
        if weights.size == 0:
            raise InputError(f"a tensor of shape {weights.shape} has no weights to quantize")
        self.weights, self.scheme = weights, scheme
        self.dtype = read_numbers(weights.flat[:1])[0].dtype
        self.tiling = scheme.tiling(weights.shape)
        self._latest: tuple[Window, Floats] | None = None

    def groups(self, piece: Window) -> Floats:
        # A piece is usually rounded straight after it is measured, so keep the latest.
        if self._latest is None or self._latest[0] != piece:
            values = self._read(piece)
            if self.scheme.rule.needs_float32:
                values = values.astype(np.float32, copy=False)
            self._latest = piece, self.tiling.to_groups(values)
        return self._latest[1]

    def extremes(self, pieces: list[Window]) -> Floats:
        """What decides the scales of one region. Any NaN or infinity in it shows up here."""
        rule, found = self.scheme.rule, []
        for piece in pieces:
            found.append(rule.extremes(self.groups(piece)))
            if not np.isfinite(found[-1]).all():
                raise InputError(self._what_is_wrong(piece))
        return found[0] if len(found) == 1 else rule.extremes(np.hstack(found))

    def _read(self, piece: Window) -> Floats:
        return read_numbers(self.tiling.read(self.weights, piece))[0]

    def _what_is_wrong(self, piece: Window) -> str:
        values = self._read(piece)
        bad = np.argwhere(~np.isfinite(values))
        if not len(bad):
            return f"{self.scheme} works in float32, which {np.abs(values).max():.3g} overflows"
        row, column = bad[0]
        flat = (piece[0].start + row) * self.tiling.columns + piece[1].start + column
        index = [int(i) for i in np.unravel_index(flat, self.weights.shape)]
        return f"the weight at {index} is {values[row, column]}, and no scale can fit that"


def _tensor_scale(source: _Source) -> float:
    """The scale that lets the largest block scale and the largest element just reach the amax."""
    amax = max(source.extremes(pieces).max() for pieces, _ in source.tiling.regions())
    return float(amax / (source.scheme.scale_format.max * source.scheme.element.max))


def _scale_codes(scales: Floats, scheme: Scheme) -> Array:
    fmt = scheme.scale_format
    codes = encode(scales, fmt)
    if (codes & (fmt.sign_mask - 1)).max() > fmt.max_code:
        raise InputError(
            f"these weights are too large for {scheme}: a group's scale overflows {fmt}, "
            f"which ends at {fmt.max:.6g}"
        )
    return codes

"""What each format would lose of the tensors in a file."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from floatlab.casting import Floats, round_to, spacing
from floatlab.errors import InputError
from floatlab.formats import BF16, E4M3, E5M2, FORMATS, FP16, FloatFormat
from floatlab.memory.amounts import preset_named
from floatlab.memory.costs import Precision, tensor_bytes
from floatlab.models.lookup import find_tensors
from floatlab.models.tensors import Tensor
from floatlab.quantization import (
    MXFP4,
    MXFP8,
    NF4,
    NVFP4,
    Q4_0,
    Q8_0,
    Scheme,
    fp8_scheme,
    int_scheme,
    quantize,
)

FP8, INT8, INT4 = fp8_scheme(), int_scheme(8, "channel"), int_scheme(4, 128)
USUAL: tuple[Precision, ...] = (FP16, BF16, E4M3, E5M2, FP8, INT8, INT4, MXFP4, NVFP4)
NAMED: dict[str, Precision] = {
    **{name: fmt for name, fmt in FORMATS.items() if fmt.signed},
    **{"FP8": FP8, "int8": INT8, "int4": INT4},
    **{scheme.name: scheme for scheme in (Q8_0, Q4_0, NF4, MXFP8, MXFP4, NVFP4)},
}
PIECE = 2**15  # values compared at a time, so that the work stays in the CPU's cache

Counts = NDArray[np.intp]


@dataclass(frozen=True)
class Loss:
    """What one format does to one tensor. The first three are shares, from 0 to 1.

    `error` is the size of the change over the size of the tensor, both as root mean squares,
    with any value that overflows held at the format's largest. A scheme with scales always
    clamps, so it has no overflow, unless a scale itself does not fit: `refused` then says so.
    """

    overflow: float
    underflow: float
    error: float
    nbytes: int
    refused: str = ""


class Losses(dict[str, Loss]):
    """By each format's full name. A short name that chose a format, such as "FP8", works too."""

    def __missing__(self, name: str) -> Loss:
        full = repr(preset_named(name, NAMED))
        if full not in self:
            raise KeyError(f"{name!r} was not surveyed: choose from {list(self)}")
        return self[full]


@dataclass(frozen=True)
class TensorSurvey:
    """NaNs and infinities that the tensor already holds are counted, then taken as zeros."""

    tensor: Tensor
    largest: float
    not_finite: int
    losses: Losses


@dataclass(frozen=True)
class Survey:
    """`tensors[name].losses[format name]`. Integer and empty tensors are in `skipped`."""

    path: Path
    tensors: dict[str, TensorSurvey] = field(repr=False)
    skipped: list[Tensor] = field(repr=False)

    @property
    def formats(self) -> list[str]:
        return list(next(iter(self.tensors.values())).losses)

    def total(self, name: str) -> Loss:
        """The loss to the format `name` over all the tensors, each counting by its size.

        Their errors are averaged as shares, so that one huge value cannot hide all the others.
        """
        found = list(self.tensors.values())
        losses = [each.losses[name] for each in found]
        sizes = np.array([each.tensor.size for each in found], np.float64)
        refused = sum(bool(loss.refused) for loss in losses)
        return Loss(
            float(np.average([loss.overflow for loss in losses], weights=sizes)),
            float(np.average([loss.underflow for loss in losses], weights=sizes)),
            math.sqrt(np.average([loss.error**2 for loss in losses], weights=sizes)),
            sum(loss.nbytes for loss in losses),
            f"{name} cannot store {refused} of the tensors" if refused else "",
        )


def survey(
    path: str | os.PathLike[str],
    formats: Iterable[Precision | str] | Precision | str = USUAL,
    only: str = "",
    progress: Callable[[Sequence[Tensor]], Iterable[Tensor]] = iter,
) -> Survey:
    """Survey a file or a model's folder, or `only` the tensors whose names hold that text."""
    precisions = _by_name(formats)
    wanted, skipped = float_tensors(path, only)
    found = {tensor.name: survey_tensor(tensor, precisions) for tensor in progress(wanted)}
    return Survey(Path(path), found, skipped)


def float_tensors(
    path: str | os.PathLike[str], only: str = ""
) -> tuple[list[Tensor], list[Tensor]]:
    """The tensors that can be surveyed, of which there is at least one, and the rest."""
    tensors = [tensor for name, tensor in find_tensors(path).items() if only in name]
    wanted = [tensor for tensor in tensors if tensor.storage is not None and tensor.size]
    skipped = [tensor for tensor in tensors if tensor.storage is None or not tensor.size]
    if not wanted:
        kinds = ", ".join(sorted({t.dtype if t.size else "empty" for t in skipped}))
        raise InputError(
            f"{path} has no floating-point values to survey"
            + (f" under a name with {only!r} in it" if only else "")
            + (f" (its tensors are {kinds})" if kinds else "")
        )
    return wanted, skipped


def _by_name(formats: Iterable[Precision | str] | Precision | str) -> dict[str, Precision]:
    chosen = {}
    for item in [formats] if isinstance(formats, str | Precision) else formats:
        precision = preset_named(item, NAMED) if isinstance(item, str) else item
        if not isinstance(precision, Scheme) and not getattr(precision, "signed", False):
            raise InputError(f"cannot survey with {item!r:.40}: choose from {', '.join(NAMED)}")
        assert precision is not None
        chosen[repr(precision)] = precision
    if not chosen:
        raise InputError("name at least one format to survey with")
    return chosen


@np.errstate(all="ignore")
def survey_tensor(tensor: Tensor, precisions: dict[str, Precision]) -> TensorSurvey:
    """Read one tensor, and try each format on it."""
    values, counts = _tally(tensor)
    not_finite = _zero_what_is_not_finite(values, counts)
    largest = float(max(values.max(), -values.min()))
    whole = values if counts is None else None
    losses = Losses()
    for name, precision in precisions.items():
        # Where a value's fate does not depend on its neighbours, once for each value is enough.
        alone = isinstance(precision, FloatFormat) or precision.group == "tensor"
        if not alone and whole is None:
            whole = tensor.read()
            _zero_what_is_not_finite(whole, None)
        x, times = (values, counts) if alone or whole is None else (whole, None)
        nbytes = tensor_bytes(tensor.shape, precision)
        try:
            over, under, moved, energy = _compare(x, times, precision, largest or 1.0)
        except ValueError as error:
            losses[name] = Loss(math.nan, math.nan, math.nan, nbytes, str(error))
            continue
        error_share = math.sqrt(moved / (energy or 1.0))
        losses[name] = Loss(over / tensor.size, under / tensor.size, error_share, nbytes)
    return TensorSurvey(tensor, largest, not_finite, losses)


def _tally(tensor: Tensor) -> tuple[Floats, Counts | None]:
    """A large tensor of 8 or 16 bits as distinct values with their counts. Any other, whole."""
    assert tensor.storage is not None
    width = tensor.storage.itemsize
    if width > 2 or tensor.size < PIECE:
        values = tensor.read()
        return (values.astype(np.float64) if width > 8 else values), None
    codes = tensor.raw().view(f"u{width}")
    counts = np.zeros(256**width, np.intp)
    for start in range(0, codes.size, 16 * PIECE):
        counts += np.bincount(codes[start : start + 16 * PIECE], minlength=counts.size)
    present = np.flatnonzero(counts)
    return tensor.values_of(present.astype(codes.dtype).view(tensor.storage)), counts[present]


def _zero_what_is_not_finite(values: Floats, counts: Counts | None) -> int:
    bad = ~np.isfinite(values)
    values[bad] = 0
    return int(np.count_nonzero(bad) if counts is None else counts[bad].sum())


def _compare(x: Floats, counts: Counts | None, precision: Precision, unit: float) -> list[float]:
    """How many values overflow and underflow, and the summed squares of the change and of `x`.

    The squares are in units of the largest magnitude, so that they cannot overflow themselves.
    """
    stored = quantize(x, precision).dequantize().ravel() if isinstance(precision, Scheme) else None
    flat, sums = x.ravel(), np.zeros(4)
    for start in range(0, flat.size, PIECE):
        part = slice(start, start + PIECE)
        before, over = flat[part], np.zeros(1, bool)
        if stored is not None:
            after = stored[part]
        elif isinstance(precision, FloatFormat):
            after = round_to(before, precision, saturate=True)
            over = overflows(before, precision) if unit > precision.max else over
        under = (after == 0) & (before != 0)
        change, size = (after - before) / unit, before / unit
        if counts is None:
            sums += np.count_nonzero(over), np.count_nonzero(under), change @ change, size @ size
        else:
            sums += [(each * counts[part]).sum() for each in (over, under, change**2, size**2)]
    return [float(each) for each in sums]


def overflows(x: Floats, fmt: FloatFormat) -> NDArray[np.bool_]:
    """Half a step past the largest value is a tie, which goes up if that value's code is odd."""
    edge = np.float64(fmt.max + spacing(fmt.max, fmt) / 2)
    return np.abs(x) >= edge if fmt.max_code % 2 else np.abs(x) > edge

"""What each format would lose of the tensors in a file or in memory."""

import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatlab.casting import Floats, round_to, spacing
from floatlab.errors import InputError
from floatlab.formats import BF16, E4M3, E5M2, FORMATS, FP16, FloatFormat, find_format
from floatlab.memory.amounts import preset_named
from floatlab.memory.costs import Precision, tensor_bytes
from floatlab.models.channels import with_output_axes
from floatlab.models.checkpoint import PACKED, weights_of
from floatlab.models.lookup import find_tensors
from floatlab.models.tensors import Tensor, held_tensors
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
Measures = tuple[NDArray[Any], ...]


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
    """By each format's full name. Whatever chose a format, such as "FP8" or fl.BF16, works too."""

    def __missing__(self, name: str) -> Loss:
        full = repr(_precision_of(name))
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
    """`tensors[name].losses[format name]`. `skipped` says what each other tensor is."""

    name: str  # of the file or model, and empty for what is in memory
    precisions: dict[str, Precision] = field(repr=False)
    tensors: dict[str, TensorSurvey] = field(repr=False)
    skipped: dict[Tensor, str] = field(repr=False)

    @property
    def formats(self) -> list[str]:
        return list(self.precisions)

    @property
    def distinct(self) -> list[TensorSurvey]:
        """Each tensor once, though tied weights have two names."""
        return [each for each in self.tensors.values() if each.tensor.same_as not in self.tensors]

    def total(self, name: str) -> Loss:
        """The loss to the format `name` over all the tensors, each counting by its size.

        Their errors are averaged as shares, so that one huge value cannot hide all the others.
        """
        found = self.distinct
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
    source: Any,
    formats: Iterable[Precision | str] | Precision | str = USUAL,
    only: str | Iterable[str] = (),
    progress: Callable[[Sequence[Tensor]], Iterable[Tensor]] = iter,
) -> Survey:
    """Survey the tensors of `source`, or `only` those whose names hold one of those texts."""
    precisions = _by_name(formats)
    wanted, skipped = float_tensors(source, [only] if isinstance(only, str) else list(only))
    found = {tensor.name: survey_tensor(tensor, precisions) for tensor in progress(wanted)}
    described = {tensor.described(): what for tensor, what in skipped.items()}
    return Survey(_name_of(source), precisions, found, described)


def float_tensors(source: Any, only: Sequence[str] = ()) -> tuple[list[Tensor], dict[Tensor, str]]:
    """The tensors to survey, of which there is at least one, and what each of the rest is."""
    tensors = _tensors_of(source)
    weights, others = weights_of(tensors)
    chosen = re.compile("|".join(map(re.escape, only))).search
    wanted = [with_output_axes(tensor, tensors) for tensor in weights if chosen(tensor.name)]
    skipped = {tensor: what for tensor, what in others.items() if chosen(tensor.name)}
    name, packed = _name_of(source) or f"this {type(source).__name__}", PACKED in skipped.values()
    if packed and not any(len(tensor.shape) > 1 for tensor in wanted):
        raise InputError(
            f"the weights of {name} are already quantized, into packed codes and "
            "scales. Survey the checkpoint that it was made from"
        )
    if not wanted:
        raise InputError(_nothing_to_survey(name, only, weights, skipped))
    return wanted, skipped


def _tensors_of(source: Any) -> dict[str, Tensor]:
    if not isinstance(source, str | os.PathLike):
        return held_tensors(source)
    tensors = find_tensors(source)
    if Path(source).suffix == ".npz":  # in the order that its maker chose
        return tensors
    return {name: tensors[name] for name in sorted(tensors, key=_layer_2_before_layer_10)}


def _layer_2_before_layer_10(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)


def _name_of(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source) if not Path(source).is_absolute() else Path(source).name
    return ""


def _nothing_to_survey(
    name: str, only: Sequence[str], weights: list[Tensor], skipped: dict[Tensor, str]
) -> str:
    texts = " or ".join(map(repr, only))
    if weights and not skipped:
        examples = ", ".join(f"{t.name!r:.80}" for t in weights[:: len(weights) // 3 + 1])
        return f"no tensor of {name} has {texts} in its name. They have names like {examples}"
    kinds = ", ".join(sorted(set(skipped.values()))) or "nothing"
    if any(only) and weights:
        return f"{texts} matches nothing to survey in {name}, only {kinds}: try another name"
    return (
        f"{name} has no floating-point values to survey: it holds {kinds}. "
        "Give a file of floats, an array or tensor of them, or a dict of those"
    )


def _by_name(formats: Iterable[Precision | str] | Precision | str) -> dict[str, Precision]:
    if isinstance(formats, str):
        formats = formats.replace(",", " ").split()
    chosen = {}
    for item in formats if isinstance(formats, Iterable) else [formats]:
        precision = _precision_of(item)
        if not isinstance(precision, Scheme) and not getattr(precision, "signed", False):
            raise InputError(f"cannot survey with {item!r:.40}: choose from {', '.join(NAMED)}")
        assert precision is not None
        chosen[repr(precision)] = precision
    if not chosen:
        raise InputError("name at least one format to survey with")
    return chosen


def _precision_of(item: object) -> Precision | None:
    """A format or scheme, from itself, its name or PyTorch's dtype."""
    if isinstance(item, Precision):
        return item
    return preset_named(str(item), NAMED) or find_format(str(item))


@np.errstate(all="ignore")
def survey_tensor(tensor: Tensor, precisions: dict[str, Precision]) -> TensorSurvey:
    """Read one tensor, and try each format on it."""
    stored = tensor.load()
    values, counts = _tally(stored, tensor)
    values, not_finite = finite(values, counts)
    largest = float(max(values.max(), -values.min()))
    # Where a value's fate does not depend on its neighbours, once for each value is enough.
    grouped = [p for p in precisions.values() if isinstance(p, Scheme) and p.group != "tensor"]
    if grouped:
        whole = tensor.as_rows(values if counts is None else finite(stored)[0])
        values = whole if counts is None else values
    del stored
    unit = largest or 1.0
    flat = values.ravel()
    zeros, energy = _sums(flat.size, counts, lambda part: (flat[part] == 0, flat[part] / unit))
    losses = Losses()
    for name, precision in precisions.items():
        x, times = (whole, None) if precision in grouped else (values, counts)
        nbytes = tensor_bytes(tensor.rows_shape, precision)
        try:
            over, zeros_after, moved = _compare(x, times, precision, unit)
        except InputError as error:
            losses[name] = Loss(math.nan, math.nan, math.nan, nbytes, str(error))
            continue
        under = zeros_after - zeros  # every format keeps a zero as it is
        error_share = math.sqrt(moved / (energy or 1.0))
        losses[name] = Loss(over / tensor.size, under / tensor.size, error_share, nbytes)
    return TensorSurvey(tensor.described(), largest, not_finite, losses)


def _tally(stored: Floats, tensor: Tensor) -> tuple[Floats, Counts | None]:
    """A large tensor of 8 or 16 bits as distinct values with their counts. Any other, whole."""
    widened = tensor.is_fp8 or tensor.dtype in ("BF16", "bfloat16")
    if tensor.size < PIECE or not (widened or stored.itemsize == 2):
        return stored, None
    # BF16 and FP8 are loaded as float32, of which they fill only the top half.
    bits, shift = stored.ravel("K").view(f"u{stored.itemsize}"), 16 * widened
    counts = np.zeros(2**16, np.intp)
    for start in range(0, bits.size, 8 * PIECE):
        counts += np.bincount(bits[start : start + 8 * PIECE] >> shift, minlength=counts.size)
    present = np.flatnonzero(counts)
    return (present << shift).astype(bits.dtype).view(stored.dtype), counts[present]


def finite(stored: Floats, counts: Counts | None = None) -> tuple[Floats, int]:
    """The values in float32 or float64 with 0 for NaN and infinity, and how many those were."""
    values: Floats = stored.astype(np.float32 if stored.itemsize <= 4 else np.float64, copy=False)
    good = np.isfinite(values)
    if good.all():
        return values, 0
    bad = np.count_nonzero(~good) if counts is None else counts[~good].sum()
    return np.where(good, values, 0), int(bad)  # a copy, since the array may be the caller's


def _compare(x: Floats, counts: Counts | None, precision: Precision, unit: float) -> list[float]:
    """How many values overflow, how many are stored as zero, and the summed squares of the change.

    The squares are in units of the largest magnitude, so that they cannot overflow themselves.
    """
    flat, none = x.ravel(), np.zeros(1, bool)
    stored = quantize(x, precision).dequantize().ravel() if isinstance(precision, Scheme) else flat

    def measures(part: slice) -> Measures:
        before, after, over = flat[part], stored[part], none
        if isinstance(precision, FloatFormat):
            after = round_to(before, precision, saturate=True)
            over = overflows(before, precision) if unit > precision.max else none
        return over, after == 0, (after - before) / unit

    return _sums(flat.size, counts, measures)


def _sums(size: int, counts: Counts | None, measures: Callable[[slice], Measures]) -> list[float]:
    """Each measure's sum of squares, taken a piece at a time. For flags, that is a count."""
    pieces = []
    for start in range(0, size, PIECE):
        part = slice(start, start + PIECE)
        if counts is not None:
            pieces.append([(each * each * counts[part]).sum() for each in measures(part)])
        else:
            pieces.append(
                [np.count_nonzero(m) if m.dtype == bool else m @ m for m in measures(part)]
            )
    return [math.fsum(column) for column in zip(*pieces, strict=True)]


def overflows(x: Floats, fmt: FloatFormat) -> NDArray[np.bool_]:
    """Half a step past the largest value is a tie, which goes up if that value's code is odd."""
    edge = np.float64(fmt.max + spacing(fmt.max, fmt) / 2)
    return np.abs(x) >= edge if fmt.max_code % 2 else np.abs(x) > edge

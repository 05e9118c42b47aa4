"""Quantization schemes as data: an element, a scale format, a rule for the scale, and a group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from floatlab.errors import InputError
from floatlab.formats import E2M1, E4M3, E8M0, FP16, FP32, FloatFormat, whole_number
from floatlab.quantization.elements import Codebook, Element, Integers, SmallFloats
from floatlab.quantization.packing import GgufBlocks, PartByPart
from floatlab.quantization.rules import AbsMax, GgmlQ4, GgmlQ8, MinMax, SharedExponent, TwoLevel
from floatlab.quantization.tiling import Group, Tiling, checked_group


@dataclass(frozen=True, repr=False)
class Scheme:
    """One way to store a tensor. `quantize` carries it out.

    `group` says which weights share a scale: a length along the last axis, "channel" for each
    whole row, "tensor" for all of them, or a (rows, columns) block of the last two axes.
    With `flatten`, a length runs on from the end of one row into the next.
    """

    name: str = field(compare=False)
    rule: AbsMax
    group: Group
    layout: PartByPart | GgufBlocks = field(default_factory=PartByPart)
    flatten: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "group", checked_group(self.group))

    def __repr__(self) -> str:
        return self.name

    @property
    def element(self) -> Element:
        return self.rule.element

    @property
    def scale_format(self) -> FloatFormat:
        return self.rule.scale_format

    def tiling(self, shape: tuple[int, ...]) -> Tiling:
        """The groups of a tensor of this shape."""
        # Where each row holds whole groups, flattening would change nothing but the scales' shape.
        if self.flatten and isinstance(self.group, int) and shape and shape[-1] % self.group:
            shape = (math.prod(shape),)
        return Tiling(shape, self.group)

    def nbytes(self, shape: Sequence[int]) -> int:
        """The packed size of a tensor of this shape, scales included, without needing its data."""
        sides = tuple(whole_number("each side of a shape", side, 0, 2**62) for side in shape)
        return self.layout.nbytes(self.rule, self.tiling(sides))

    def bits_per_weight(self, shape: Sequence[int]) -> float:
        """What one weight of such a tensor costs, with its share of the scales."""
        if 0 in shape:
            raise InputError(f"a tensor of shape {tuple(shape)} has no weights")
        return 8 * self.nbytes(shape) / math.prod(map(int, shape))


def int_scheme(
    bits: int = 4, group: Group = 128, zero_point: bool = False, scale_format: FloatFormat = FP16
) -> Scheme:
    """Integers of 2 to 8 bits, rounded to nearest with ties to even.

    Symmetric codes run from -(2^(bits-1) - 1) to 2^(bits-1) - 1. With `zero_point` they run
    from 0 to 2^bits - 1, and each group also stores the code that stands for 0, in `bits` bits.
    """
    element = Integers(whole_number("bits", bits, 2, 8), signed=not zero_point)
    rule = (MinMax if zero_point else AbsMax)(element, _checked_scale_format(scale_format))
    return Scheme(f"int{bits}{' zero point' if zero_point else ''}, {_words(group)}", rule, group)


def fp8_scheme(
    fmt: FloatFormat = E4M3, group: Group = "tensor", scale_format: FloatFormat = FP32
) -> Scheme:
    """Floats of up to 8 bits, scaled so that each group's largest magnitude becomes `fmt.max`."""
    rule = AbsMax(SmallFloats(fmt), _checked_scale_format(scale_format))
    return Scheme(f"{fmt.name}, {_words(group)}", rule, group)


def mx_scheme(fmt: FloatFormat, group: Group = 32, name: str = "") -> Scheme:
    """Microscaling: floats of up to 8 bits, with a power-of-two scale in E8M0."""
    rule = SharedExponent(SmallFloats(fmt), E8M0)
    return Scheme(name or f"MX {fmt.name}, {_words(group)}", rule, group)


def _checked_scale_format(fmt: FloatFormat) -> FloatFormat:
    if not isinstance(fmt, FloatFormat):
        raise TypeError(f"expected a scale format such as fl.FP16, not {fmt!r:.40}")
    fits = fmt.fraction_bits <= 23 and fmt.min_exponent >= -126 and fmt.max_exponent <= 127
    if not (fits and fmt.has_zero and fmt.specials in ("ieee", "nan_only")):
        raise InputError(f"{fmt} cannot hold these scales; use one like FP32, FP16, BF16 or E4M3")
    return fmt


def _words(group: Group) -> str:
    group = checked_group(group)
    if isinstance(group, tuple):
        return f"{group[0]}×{group[1]} blocks"
    return f"per {group}" if isinstance(group, str) else f"groups of {group}"


# The float32 table of QLoRA and bitsandbytes: quantiles of a normal distribution, and an exact 0.
NF4_LEVELS = (
    -1.0,
    -0.6961928009986877,
    -0.5250730514526367,
    -0.39491748809814453,
    -0.28444138169288635,
    -0.18477343022823334,
    -0.09105003625154495,
    0.0,
    0.07958029955625534,
    0.16093020141124725,
    0.24611230194568634,
    0.33791524171829224,
    0.44070982933044434,
    0.5626170039176941,
    0.7229568362236023,
    1.0,
)

Q4_0 = Scheme("Q4_0", GgmlQ4(Integers(4, signed=False, offset=8), FP16), 32, GgufBlocks())
Q8_0 = Scheme("Q8_0", GgmlQ8(Integers(8, signed=True), FP16), 32, GgufBlocks())
NF4 = Scheme("NF4", AbsMax(Codebook(NF4_LEVELS), FP32), 64, flatten=True)
MXFP8 = mx_scheme(E4M3, name="MXFP8")
MXFP4 = mx_scheme(E2M1, name="MXFP4")
NVFP4 = Scheme("NVFP4", TwoLevel(SmallFloats(E2M1), E4M3), 16)

"""Number formats as data. Every limit is derived from the widths, the bias and the specials."""

import math
import operator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from floatlab.errors import InputError

Specials = Literal["ieee", "nan_only", "fnuz", "none"]


@dataclass(frozen=True, init=False, repr=False)
class FloatFormat:
    """A binary floating-point format: a sign bit, an exponent field and a fraction field.

    `bias` defaults to 2^(exponent_bits - 1) - 1, or one more in a "fnuz" format.
    `specials` says which codes are not ordinary numbers:

    - "ieee": the top exponent holds the infinities and NaNs.
    - "nan_only": the all-ones code of each sign is NaN, and there is no infinity.
    - "fnuz": the code that would be -0 is the one NaN, and there is no infinity.
    - "none": every code is a number.

    `signed=False` drops the sign bit. `has_zero=False` makes exponent field 0 an ordinary
    exponent, which leaves no zero and no subnormals. E8M0 needs both.
    """

    exponent_bits: int
    fraction_bits: int
    bias: int
    specials: Specials
    signed: bool
    has_zero: bool
    name: str = field(compare=False)

    def __init__(
        self,
        exponent_bits: int,
        fraction_bits: int,
        bias: int | None = None,
        specials: Specials = "ieee",
        signed: bool = True,
        has_zero: bool = True,
        name: str = "",
    ) -> None:
        exponent_bits = whole_number("exponent_bits", exponent_bits, 1, 11)
        fraction_bits = whole_number("fraction_bits", fraction_bits, 0, 52)
        if bias is None:
            bias = 2 ** (exponent_bits - 1) - (0 if specials == "fnuz" else 1)
        vars(self).update(  # the class is frozen, so plain assignment is closed to us too
            exponent_bits=exponent_bits,
            fraction_bits=fraction_bits,
            bias=whole_number("bias", bias, -1022, 1023),
            specials=specials,
            signed=signed,
            has_zero=has_zero,
            name=name or f"e{exponent_bits}m{fraction_bits}",
        )
        self._refuse_if_impossible()

    def _refuse_if_impossible(self) -> None:
        if self.specials not in get_args(Specials):
            raise InputError(f"specials is one of {get_args(Specials)}, not {self.specials!r}")
        if self.specials == "ieee" and self.fraction_bits == 0:
            raise InputError(
                "an IEEE-style format needs a fraction bit to tell NaN from infinity; "
                'add one, or pass specials="none"'
            )
        if self.specials == "fnuz" and not (self.signed and self.has_zero):
            raise InputError('"fnuz" keeps NaN in the place of -0, so it needs a sign and a zero')
        if self.signed and not self.has_zero:
            raise InputError("a format without zero is for scales, so it needs signed=False too")
        if self.max_exponent < self.min_exponent:
            raise InputError("this format has no normal numbers; give it another exponent bit")
        if self.min_exponent < -1022 or self.max_exponent > 1023:
            raise InputError(
                f"exponents from {self.min_exponent} to {self.max_exponent} go past those of "
                "float64 (-1022 to 1023), in which floatlab holds values"
            )

    def __repr__(self) -> str:
        """The name of a standard format, or the call that builds an invented one."""
        if FORMATS.get(self.name) == self:
            return self.name
        options = {"specials": "ieee", "signed": True, "has_zero": True}
        unusual = "".join(
            f", {option}={getattr(self, option)!r}"
            for option, usual in options.items()
            if getattr(self, option) != usual
        )
        return f"FloatFormat({self.exponent_bits}, {self.fraction_bits}, bias={self.bias}{unusual})"

    @cached_property
    def bits(self) -> int:
        """The width of a code."""
        return self.signed + self.exponent_bits + self.fraction_bits

    @cached_property
    def sign_mask(self) -> int:
        """The place of the sign bit, just above the exponent field."""
        return 1 << (self.exponent_bits + self.fraction_bits)

    @property
    def has_infinity(self) -> bool:
        return self.specials == "ieee"

    @property
    def has_nan(self) -> bool:
        return self.specials != "none"

    @property
    def has_negative_zero(self) -> bool:
        return self.signed and self.has_zero and self.specials != "fnuz"

    @cached_property
    def max_code(self) -> int:
        """The code of the largest finite value."""
        reserved = {"ieee": 1 << self.fraction_bits, "nan_only": 1, "fnuz": 0, "none": 0}
        return self.sign_mask - 1 - reserved[self.specials]

    @cached_property
    def nan_code(self) -> int:
        """The code that `encode` gives to NaN, before any sign."""
        if self.specials == "none":
            raise InputError(f"{self!r} has no NaN")
        if self.specials == "ieee":  # infinity's code with the top fraction bit set: a quiet NaN
            return self.max_code + 1 + (1 << (self.fraction_bits - 1))
        return self.max_code + 1

    @cached_property
    def min_exponent(self) -> int:
        """The power of two of the smallest normal number. Subnormals share it."""
        return (1 if self.has_zero else 0) - self.bias

    @cached_property
    def max_exponent(self) -> int:
        """The power of two of the largest finite number."""
        return (self.max_code >> self.fraction_bits) - self.bias

    @cached_property
    def eps(self) -> float:
        """The gap between 1 and the next value up."""
        return math.ldexp(1.0, -self.fraction_bits)

    @cached_property
    def max(self) -> float:
        """The largest finite value."""
        fraction = self.max_code % (1 << self.fraction_bits)
        return math.ldexp(1 + fraction * self.eps, self.max_exponent)

    @cached_property
    def smallest_normal(self) -> float:
        """The smallest positive value that has the format's full precision."""
        return math.ldexp(1.0, self.min_exponent)

    @cached_property
    def smallest_subnormal(self) -> float:
        """The smallest positive value."""
        return self.smallest_normal * self.eps if self.has_zero else self.smallest_normal

    @property
    def digits(self) -> float:
        """The precision in decimal digits, the hidden bit included."""
        return (self.fraction_bits + 1) * math.log10(2)


def whole_number(what: str, value: int, lowest: int, highest: int) -> int:
    """`value` as a Python int, or a ValueError that says what `what` may be."""
    if not hasattr(value, "__index__") or not lowest <= value <= highest:
        raise InputError(f"{what} must be a whole number from {lowest} to {highest}, not {value!r}")
    return operator.index(value)


FP64 = FloatFormat(11, 52, name="FP64")
FP32 = FloatFormat(8, 23, name="FP32")
TF32 = FloatFormat(8, 10, name="TF32")
FP16 = FloatFormat(5, 10, name="FP16")
BF16 = FloatFormat(8, 7, name="BF16")
E4M3 = FloatFormat(4, 3, specials="nan_only", name="E4M3")
E5M2 = FloatFormat(5, 2, name="E5M2")
E4M3FNUZ = FloatFormat(4, 3, specials="fnuz", name="E4M3FNUZ")
E5M2FNUZ = FloatFormat(5, 2, specials="fnuz", name="E5M2FNUZ")
E3M2 = FloatFormat(3, 2, specials="none", name="E3M2")
E2M3 = FloatFormat(2, 3, specials="none", name="E2M3")
E2M1 = FloatFormat(2, 1, specials="none", name="E2M1")
E8M0 = FloatFormat(8, 0, specials="nan_only", signed=False, has_zero=False, name="E8M0")

_WIDE = (FP64, FP32, TF32, FP16, BF16)
_NARROW = (E4M3, E5M2, E4M3FNUZ, E5M2FNUZ, E3M2, E2M3, E2M1, E8M0)
FORMATS = {fmt.name: fmt for fmt in _WIDE + _NARROW}

# What PyTorch, NumPy, ml_dtypes and the headers of model files call them.
_OTHER_NAMES = {
    FP64: "float64 double f64",
    FP32: "float32 single f32",
    FP16: "float16 half f16",
    BF16: "bfloat16",
    E4M3: "float8_e4m3fn e4m3fn fp8_e4m3 f8_e4m3",
    E5M2: "float8_e5m2 fp8_e5m2 f8_e5m2",
    E4M3FNUZ: "float8_e4m3fnuz",
    E5M2FNUZ: "float8_e5m2fnuz",
    E3M2: "float6_e3m2fn",
    E2M3: "float6_e2m3fn",
    E2M1: "float4_e2m1fn fp4",
    E8M0: "float8_e8m0fnu",
}
_BY_ANY_NAME = {name.lower(): fmt for name, fmt in FORMATS.items()}
_BY_ANY_NAME |= {name: fmt for fmt, names in _OTHER_NAMES.items() for name in names.split()}


def find_format(name: str) -> FloatFormat | None:
    """The standard format called `name` in any letter case, such as bf16 or torch.bfloat16."""
    return _BY_ANY_NAME.get(name.strip().lower().replace("-", "_").removeprefix("torch."))


def format_named(name: str) -> FloatFormat:
    """As `find_format`, but an unknown name is an error that lists the known ones."""
    if fmt := find_format(name):
        return fmt
    if name.strip().lower() in ("fp8", "float8"):
        raise InputError(f"{name} is two formats: choose E4M3 (the usual one for weights) or E5M2")
    raise InputError(f"there is no format called {name!r}; choose from {', '.join(FORMATS)}")

"""The values that cross between the judge and a worker: plain data and raw arrays.

MessagePack carries numbers, text, lists and dicts. Any other value travels as a list that
starts with a tag. Reading a message builds only the kinds named here, and runs no code of the
sender's choosing.
"""

import math
import struct
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

import msgpack
import numpy as np

from floatlab.checks.calls import OTHER_SEQUENCES, Other
from floatlab.formats import FloatFormat
from floatlab.sandbox.limits import MESSAGE_ITEMS

HEADER = struct.Struct(">Q")  # The length of what follows.
MAX_INTEGER_BYTES = 10_000
_TAG, _FORMAT = 1, 2
_NATIVE: tuple[Any, ...] = (float, bytes, list, dict)  # Their subclasses lose their class.

Builders = Mapping[str, Callable[..., Any]]


def tagged(tag: str, *parts: object) -> list[object]:
    return [msgpack.ExtType(_TAG, tag.encode()), *parts]


def encode(message: object, describe: Callable[[Any], object]) -> bytes:
    """`describe` gives a tagged stand-in for each value that is not plain."""

    def convert(value: object) -> object:
        plain = _take_apart(value)
        return describe(value) if plain is None else plain

    body: bytes = msgpack.packb(
        message, default=convert, strict_types=True, unicode_errors="backslashreplace"
    )
    return HEADER.pack(len(body)) + body


def _take_apart(value: Any) -> object:
    if type(value) is FloatFormat:
        widths = [value.exponent_bits, value.fraction_bits, value.bias]
        options = [value.specials, value.signed, value.has_zero, value.name]
        return msgpack.ExtType(_FORMAT, msgpack.packb(widths + options))
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biufc":
            tag = "array" if isinstance(value, np.ndarray) else "scalar"
            return tagged(tag, value.dtype.str, list(value.shape), np.asarray(value).tobytes())
        return tagged("same", value.tolist()) if value.dtype.kind in "OUS" else None
    for kind in (tuple, set, frozenset):
        if isinstance(value, kind):
            return tagged(kind.__name__, *value)
    if isinstance(value, int):  # One that is too wide for MessagePack, or an enum's member.
        return tagged("int", value.to_bytes(value.bit_length() // 8 + 1, signed=True))
    if isinstance(value, str):  # `str(value)` would give the name of an enum's member.
        return str.__str__(value)
    if isinstance(value, OTHER_SEQUENCES):
        return list(value)
    for base in _NATIVE:
        if isinstance(value, base):
            return base(value)
    match value:
        case Fraction():
            return tagged("fraction", int(value.numerator), int(value.denominator))
        case Decimal():
            return tagged("decimal", str(value))
        case complex():
            return tagged("complex", value.real, value.imag)
        case range() | slice():
            return tagged(type(value).__name__, value.start, value.stop, value.step)
        case Other():
            return tagged("other", value.type_name)
    return tagged("ellipsis") if value is ... else None


def decode(body: bytes | bytearray, more: Builders) -> Any:
    """`more` builds the stand-ins that the sender's `describe` made."""
    builders = {**_BUILDERS, **more}
    items = 0

    def count(size: int) -> None:
        nonlocal items
        items += 1 + size
        if items > MESSAGE_ITEMS:
            raise ValueError(f"it has more than {MESSAGE_ITEMS:,} items")

    def from_list(parts: list[Any]) -> Any:
        count(len(parts))
        if not parts or type(parts[0]) is not _Tag:
            return parts
        built = builders[parts[0]](*parts[1:])
        if type(built) is range:  # A few bytes can stand for more than any memory holds.
            count(len(built))
        return built

    def from_dict(pairs: dict[Any, Any]) -> dict[Any, Any]:
        count(len(pairs))
        return pairs

    return msgpack.unpackb(
        body,
        ext_hook=_extension,
        list_hook=from_list,
        object_hook=from_dict,
        strict_map_key=False,
        max_array_len=MESSAGE_ITEMS,
        max_map_len=MESSAGE_ITEMS,
        max_ext_len=1000,
    )


class _Tag(str):
    """Told apart from any text that a list may happen to start with."""


@lru_cache(maxsize=1024)
def _extension(code: int, data: bytes) -> object:
    return FloatFormat(*msgpack.unpackb(data)) if code == _FORMAT else _Tag(data.decode())


def _array(dtype: str, shape: list[int], data: bytes) -> Any:
    # An empty array of shape (10**9, 0) has no bytes, but a billion rows to walk through.
    extent = math.prod(max(1, int(length)) for length in shape[:64])
    if np.dtype(dtype).kind not in "biufc" or extent > max(len(data), MESSAGE_ITEMS):
        raise ValueError("it is not an array of numbers")
    return np.frombuffer(data, dtype).reshape(shape).copy()


def _integer(data: bytes) -> int:
    if len(data) > MAX_INTEGER_BYTES:
        raise ValueError(f"it has an integer of more than {8 * MAX_INTEGER_BYTES:,} bits")
    return int.from_bytes(data, signed=True)


def _decimal(text: str) -> Decimal:
    value = Decimal(str(text)[:MAX_INTEGER_BYTES])
    if abs(value.adjusted()) > MAX_INTEGER_BYTES:
        raise ValueError("it has a decimal with too large an exponent")
    return value


_BUILDERS: Builders = {
    "array": _array,
    "scalar": lambda *parts: _array(*parts)[()],
    "same": lambda value: value,
    "tuple": lambda *items: items,
    "set": lambda *items: set(items),
    "frozenset": lambda *items: frozenset(items),
    "int": _integer,
    "fraction": lambda numerator, denominator: Fraction(numerator, int(denominator)),
    "decimal": _decimal,
    "complex": complex,
    "range": range,
    "slice": slice,
    "other": lambda name: Other(str(name)),
    "ellipsis": lambda: ...,
}

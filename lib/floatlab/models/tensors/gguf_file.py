"""A .gguf file, which the gguf package reads and decodes."""

import re
import struct
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gguf import GGUFReader, GGUFValueType, ReaderTensor, dequantize
from numpy.typing import NDArray

from floatlab.errors import InputError
from floatlab.models.tensors.tensor import Tensor, damaged, require_bytes

# Far beyond any model. A damaged count is refused before anything is counted up to it.
MAX_ENTRIES = 50_000
MAX_STRINGS = 5_000_000

_FLOATS = ("F64", "F32", "F16", "BF16")


def gguf_tensors(path: Path) -> list[Tensor]:
    """As in llama.cpp, naming the first part of a split model names all of it."""
    split = re.fullmatch(r"(.+)-00001-of-(\d{5})\.gguf", path.name)
    later = range(2, int(split[2]) + 1) if split else ()
    parts = [path.with_name(f"{split[1]}-{n:05}-of-{split[2]}.gguf") for n in later if split]
    if missing := [part.name for part in parts if not part.is_file()]:
        raise InputError(f"{path} is one part of a model, and {missing[0]} is missing: fetch it")
    return [_tensor(stored) for part in (path, *parts) for stored in _opened(part).tensors]


def gguf_settings(path: Path) -> dict[str, Any]:
    """The file's metadata. Its arrays, such as the vocabulary, are left unread and come as []."""
    fields = _opened(path).fields.items()
    try:
        return {key: [] if f.types == [GGUFValueType.ARRAY] else f.contents() for key, f in fields}
    except UnicodeDecodeError:
        raise damaged(path, "GGUF header", "its text is not UTF-8") from None


def _opened(path: Path) -> GGUFReader:
    require_bytes(path, 24)
    with path.open("rb") as file:
        version, *counts = struct.unpack("<4xIQQ", file.read(24))
    if version not in (2, 3):
        raise InputError(f"{path} is not little-endian GGUF 2 or 3: convert the model again")
    if max(counts) > MAX_ENTRIES:
        raise damaged(path, "GGUF header", f"it counts {max(counts):,} entries")
    try:
        with np.errstate(all="raise"):
            return _Reader(path)
    except InputError:
        raise
    except (ValueError, KeyError, IndexError, ArithmeticError) as error:
        if "GGMLQuantizationType" in str(error):
            raise InputError(
                f"{path} has a type of tensor that the gguf package does not know: "
                "try pip install --upgrade gguf"
            ) from None
        raise damaged(path, "GGUF header", error) from None


class _Reader(GGUFReader):
    """The package's reader, less two faults.

    It spends seconds making an array of each word in the vocabulary, and it does not notice the
    end of the file, so that a damaged length would keep it reading for ever.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        super().__init__(path)

    def _get(self, offset: int, dtype: Any, count: int = 1, override_order: Any = None) -> Any:
        self._require(offset + int(count) * np.dtype(dtype).itemsize)
        return np.frombuffer(self.data, np.dtype(dtype).newbyteorder("<"), int(count), offset)

    def _get_field_parts(self, orig_offs: int, raw_type: int) -> Any:
        if raw_type != GGUFValueType.ARRAY:
            return super()._get_field_parts(orig_offs, raw_type)
        kind, count = struct.unpack("<IQ", self._get(orig_offs, np.uint8, 12))
        end = orig_offs + 12
        if kind == GGUFValueType.STRING:
            end = self._after_strings(end, count)
        else:
            end += count * np.dtype(self.gguf_scalar_to_np[kind]).itemsize
        self._require(end)
        return end - orig_offs, [self.data[orig_offs:end]], [], [GGUFValueType.ARRAY]

    def _after_strings(self, offset: int, count: int) -> int:
        if count > MAX_STRINGS:
            raise ValueError(f"it counts {count:,} strings")
        data, length_at = self.data.data, struct.Struct("<Q").unpack_from
        try:
            for _ in range(count):
                offset += 8 + length_at(data, offset)[0]
        except (struct.error, OverflowError):
            self._require(offset + 8)
        return offset

    def _require(self, end: int) -> None:
        if end > self.data.size:
            require_bytes(self._path, end)


def _tensor(stored: ReaderTensor) -> Tensor:
    kind = stored.tensor_type.name
    shape = tuple(reversed(stored.shape.tolist()))  # GGUF lists the fastest axis first
    is_float = not re.fullmatch(r"I\d+", kind)
    load = partial(_load, stored, shape)
    quantized = is_float and kind not in _FLOATS
    return Tensor(stored.name, kind, shape, int(stored.n_bytes), load, is_float, quantized)


def _load(stored: ReaderTensor, shape: tuple[int, ...]) -> NDArray[Any]:
    if stored.data.dtype.kind == "f":
        return stored.data
    try:
        return dequantize(stored.data, stored.tensor_type).reshape(shape)
    except NotImplementedError:
        raise InputError(
            f"the gguf package cannot decode {stored.name!r}, which is {stored.tensor_type.name}: "
            "survey the model that this file was made from"
        ) from None

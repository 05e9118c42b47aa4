"""The tensors in a .safetensors or .npy file, read one at a time and never unpickled.

A safetensors file is an 8-byte length, a JSON header of that length, and then raw tensors.
The safetensors package cannot hand BF16 or FP8 to NumPy, so we read the codes and decode them.
"""

import json
import math
import os
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from floatlab.casting import Floats, decode
from floatlab.errors import InputError
from floatlab.formats import BF16, E4M3, E4M3FNUZ, E5M2, E5M2FNUZ, E8M0

MAX_HEADER_BYTES = 100_000_000  # the safetensors format's own limit

_CODED = {
    "BF16": BF16,
    "F8_E4M3": E4M3,
    "F8_E5M2": E5M2,
    "F8_E4M3FNUZ": E4M3FNUZ,
    "F8_E5M2FNUZ": E5M2FNUZ,
    "F8_E8M0": E8M0,
}
_NATIVE = {"F64": "<f8", "F32": "<f4", "F16": "<f2"}

_NO_FORMAT = (
    "does not record its number format: NumPy saves BF16 and FP8 as bare bytes. "
    "Save x.astype(np.float32) instead"
)
_PICKLE = "a pickle, which floatlab never opens, because loading one can run code"
_LOOKALIKES = {
    b"version https://git-lfs": "a Git LFS pointer: run `git lfs pull` to fetch the real file",
    b"PK\x03\x04": "a zip archive, such as .npz or a PyTorch checkpoint: unzip an .npz, "
    "or save a checkpoint with safetensors.torch.save_file",
    b"GGUF": "a GGUF file",
    b"\x89HDF": "an HDF5 file",
    b"\x1f\x8b": "compressed with gzip: unpack it first",
    b"<": "a web page, perhaps saved in place of a download",
    **{bytes([0x80, protocol]): _PICKLE for protocol in range(2, 6)},
}


@dataclass(frozen=True)
class Tensor:
    """Where one tensor lies in a file. Nothing is read until `read` is called."""

    name: str
    dtype: str  # as the file names it
    shape: tuple[int, ...]
    nbytes: int
    path: Path
    offset: int
    storage: np.dtype[Any] | None  # None for anything but floats of a byte or more
    order: Literal["C", "F"] = "C"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def read(self) -> Floats:
        """The exact values, as float32 unless the file holds something wider."""
        return self.values_of(self.raw()).reshape(self.shape, order=self.order)

    def raw(self) -> NDArray[Any]:
        """What the file holds, flat: codes for BF16 and FP8, and otherwise NumPy's own floats."""
        if self.storage is None:
            raise InputError(f"{self.name!r} is stored as {self.dtype}, which is not read")
        return np.fromfile(self.path, self.storage, self.size, offset=self.offset)

    def values_of(self, raw: NDArray[Any]) -> Floats:
        if self.dtype == "BF16":  # the top half of a float32, and a shift beats a table
            raw = np.left_shift(raw, 16, dtype=np.uint32).view(np.float32)
        elif self.dtype in _CODED:
            raw = decode(np.arange(256), _CODED[self.dtype]).astype(np.float32)[raw]
        return raw.astype(np.promote_types(raw.dtype, np.float32), copy=False)


def list_tensors(path: str | os.PathLike[str]) -> dict[str, Tensor]:
    """The tensors in a file, by name. The file is known by its content, not its suffix."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"{path} is a folder" if path.is_dir() else f"there is no file {path}")
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith(np.lib.format.MAGIC_PREFIX):
        tensors = [_npy_tensor(path)]
    elif start[8:9] == b"{":
        tensors = _safetensors(path, int.from_bytes(start[:8], "little"))
    else:
        raise InputError(f"{path} is {_what_else(start)}")
    _require_bytes(path, max((tensor.offset + tensor.nbytes for tensor in tensors), default=0))
    return {tensor.name: tensor for tensor in tensors}


def _what_else(start: bytes) -> str:
    for magic, kind in _LOOKALIKES.items():
        if start.startswith(magic):
            return f"not a .safetensors or .npy file. It is {kind}"
    if len(start) <= 8:
        return f"cut short: it has only {len(start)} bytes" if start else "empty"
    return "not a .safetensors or .npy file"


def _require_bytes(path: Path, needed: int) -> None:
    found = path.stat().st_size
    if found < needed:
        raise InputError(
            f"{path} is cut short: it has {found:,} bytes, and its header calls for {needed:,}"
        )


def _safetensors(path: Path, header_bytes: int) -> list[Tensor]:
    if header_bytes > MAX_HEADER_BYTES:
        raise InputError(f"{path} is not a .safetensors file: its header would pass 100 MB")
    _require_bytes(path, 8 + header_bytes)
    with path.open("rb") as file:
        file.seek(8)
        text = file.read(header_bytes)
    try:
        header = json.loads(text)
        header.pop("__metadata__", None)
        tensors = [_entry(path, 8 + header_bytes, name, entry) for name, entry in header.items()]
        for first, second in pairwise(sorted(tensors, key=lambda t: (t.offset, t.nbytes))):
            if first.offset + first.nbytes > second.offset:
                raise InputError(f"{first.name!r} and {second.name!r} overlap")
        return tensors
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"an entry has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} has a damaged safetensors header: {cause}") from None


def _entry(path: Path, data_start: int, name: str, entry: dict[str, Any]) -> Tensor:
    dtype, shape, (begin, end) = str(entry["dtype"]), tuple(entry["shape"]), entry["data_offsets"]
    if not all(isinstance(n, int) and n >= 0 for n in (*shape, begin, end - begin)):
        raise InputError(f"{name!r} has an impossible shape or place")
    code = f"<u{_CODED[dtype].bits // 8}" if dtype in _CODED else _NATIVE.get(dtype)
    storage = np.dtype(code) if code else None
    if storage is not None and math.prod(shape) * storage.itemsize != end - begin:
        raise InputError(f"{name!r} has {end - begin} bytes, which is wrong for {dtype} {shape}")
    return Tensor(name, dtype, shape, end - begin, path, data_start + begin, storage)


def _npy_tensor(path: Path) -> Tensor:
    npy = np.lib.format
    with path.open("rb") as file:
        try:
            oldest = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if oldest else npy.read_array_header_2_0
            shape, by_column, dtype = read_header(file)
        except Exception as error:  # NumPy lets its parser's many kinds of error through
            if "<f1" in str(error):  # how ml_dtypes describes E5M2
                raise InputError(f"{path} {_NO_FORMAT}") from None
            fault = "is cut short in its" if "EOF: reading" in str(error) else "has a damaged"
            raise InputError(f"{path} {fault} .npy header") from None
        offset = file.tell()
    if min(shape, default=0) < 0:
        raise InputError(f"{path} has a damaged .npy header")
    if dtype.hasobject:
        raise InputError(f"{path} holds Python objects in {_PICKLE}")
    if dtype.kind == "V" and not dtype.names:
        raise InputError(f"{path} {_NO_FORMAT}")
    storage = dtype if dtype.kind == "f" else None
    nbytes = math.prod(shape) * dtype.itemsize
    order: Literal["C", "F"] = "F" if by_column else "C"
    return Tensor(path.stem, dtype.name, shape, nbytes, path, offset, storage, order)

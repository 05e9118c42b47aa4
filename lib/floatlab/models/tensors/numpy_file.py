"""NumPy's files: an .npy holds one array, and an .npz is a zip of them."""

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from floatlab.errors import InputError
from floatlab.models.tensors.tensor import Tensor, damaged, is_shape, require_bytes

# An .npz that would unpack to more than both of these is refused.
MAX_UNPACKED_BYTES = 250_000_000
MAX_UNPACKED_RATIO = 100

PICKLE = (
    "a pickle, which floatlab never opens, because loading one can run code. "
    "For a PyTorch checkpoint, run fl.survey(torch.load(FILE, weights_only=True))"
)
_NO_FORMAT = (
    "does not record its number format: NumPy saves BF16 and FP8 as bare bytes. "
    "Save x.astype(np.float32) instead"
)


def npy_tensor(path: Path) -> Tensor:
    with path.open("rb") as file:
        tensor = _from_header(file, str(path), path.stem, partial(np.load, path))
        if tensor.dtype == "object":
            raise InputError(
                f"{path} holds Python objects in a pickle, which floatlab never opens. "
                "Save a dict of arrays with np.savez(FILE, **arrays) instead"
            )
        require_bytes(path, file.tell() + tensor.nbytes)
    return tensor


def npz_tensors(path: Path) -> list[Tensor]:
    with _plain_errors(path):
        archive = zipfile.ZipFile(path)  # it stays open for as long as its tensors are kept
        if any(name.endswith("data.pkl") for name in archive.namelist()):
            raise InputError(f"{path} holds {PICKLE}")
        members = [member for member in archive.infolist() if _is_array(member.filename)]
        if not members:
            raise InputError(f"{path} is a zip archive with no .npy arrays in it: unpack it first")
        _refuse_what_is_unsafe_to_unpack(path, members)
        return [_member_tensor(path, archive, member) for member in members]


def _is_array(name: str) -> bool:
    return name.endswith(".npy") and not name.startswith("__MACOSX/")


def _refuse_what_is_unsafe_to_unpack(path: Path, members: list[zipfile.ZipInfo]) -> None:
    unpacked, packed = sum(member.file_size for member in members), path.stat().st_size
    if unpacked > max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed):
        raise InputError(
            f"{path} would unpack from {packed:,} bytes to {unpacked:,}. "
            "If you trust it, run fl.survey(np.load(FILE))"
        )
    # zipfile holds only these two methods to the size that a member declares.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InputError(f"{path} is not compressed as an .npz is: unpack it first")
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{path} is locked with a password: unpack it first")


def _member_tensor(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Tensor:
    name = member.filename.removesuffix(".npy")
    where = f"{name!r:.200} in {path}"
    with archive.open(member) as file:
        tensor = _from_header(file, where, name, partial(_load_member, path, archive, member))
        if tensor.dtype != "object" and file.tell() + tensor.nbytes > member.file_size:
            raise InputError(f"{where} is cut short. Fetch or save it again")
    return tensor


def _load_member(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    with _plain_errors(path), archive.open(member) as file:
        return npy.read_array(file, allow_pickle=False)


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise InputError(f"{path} is cut short or damaged. Fetch or save it again") from None


def _from_header(
    file: IO[bytes], where: str, name: str, load: Callable[[], NDArray[Any]]
) -> Tensor:
    try:
        read_header = _HEADER_READERS[npy.read_magic(file)]
        shape, _, dtype = read_header(file)
    except Exception as error:  # NumPy lets its parser's many kinds of error through
        if "<f1" in str(error):  # how ml_dtypes describes E5M2
            raise InputError(f"{where} {_NO_FORMAT}") from None
        if "EOF: reading" in str(error):
            raise InputError(f"{where} is cut short. Fetch or save it again") from None
        raise damaged(where, ".npy header") from None
    if not is_shape(shape):
        raise damaged(where, ".npy header", "an impossible shape")
    if dtype.kind == "V" and not dtype.names:
        raise InputError(f"{where} {_NO_FORMAT}")
    kind = "object" if dtype.hasobject else dtype.name
    return Tensor(name, kind, shape, math.prod(shape) * dtype.itemsize, load, dtype.kind == "f")


_HEADER_READERS = {
    (1, 0): npy.read_array_header_1_0,
    (2, 0): npy.read_array_header_2_0,
    (3, 0): npy.read_array_header_2_0,  # the same, but for the names of a record's fields
}

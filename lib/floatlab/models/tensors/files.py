"""Which kind of file this is. It is known by its first bytes, and not by its suffix."""

import os
from pathlib import Path

import numpy as np

from floatlab.errors import InputError
from floatlab.models.tensors.numpy_file import PICKLE, npy_tensor, npz_tensors
from floatlab.models.tensors.safetensors_file import safetensors_tensors
from floatlab.models.tensors.tensor import Tensor

_KINDS = "a .safetensors, .gguf, .npy or .npz file"
_LOOKALIKES = {
    b"version https://git-lfs": "a Git LFS pointer: run `git lfs pull` to fetch the real file",
    b"\x89HDF": "an HDF5 file: load its arrays, and give them to fl.survey",
    b"\x1f\x8b": "compressed with gzip: unpack it first",
    b"<": "a web page, perhaps saved in place of a download",
    b"{": "JSON: name the weights, or the model's folder",
    **{bytes([0x80, protocol]): PICKLE for protocol in range(2, 6)},
}


def list_tensors(path: str | os.PathLike[str]) -> dict[str, Tensor]:
    """The tensors in a file, by name. Only headers are read, and nothing is ever unpickled."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"{path} is a folder" if path.is_dir() else f"there is no file {path}")
    return {tensor.name: tensor for tensor in _tensors_in(path)}


def _tensors_in(path: Path) -> list[Tensor]:
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith(np.lib.format.MAGIC_PREFIX):
        return [npy_tensor(path)]
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return npz_tensors(path)
    if start.startswith(b"GGUF"):
        try:
            from floatlab.models.tensors.gguf_file import gguf_tensors  # slow to import
        except ModuleNotFoundError:  # as in a browser
            raise InputError(
                f"to read {path}, install one more package: pip install gguf"
            ) from None
        return gguf_tensors(path)
    if start[8:9] == b"{":
        return safetensors_tensors(path)
    raise InputError(f"{path} is {_what_else(start)}")


def _what_else(start: bytes) -> str:
    if len(start) <= 8:
        fault = f"cut short: it has only {len(start)} bytes" if start else "empty"
        return f"{fault}. Fetch or save it again"
    for magic, kind in _LOOKALIKES.items():
        if start.startswith(magic):
            return f"not {_KINDS}. It is {kind}"
    return f"not {_KINDS}. Load its values yourself, and give them to fl.survey"

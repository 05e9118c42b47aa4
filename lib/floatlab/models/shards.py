"""Which safetensors files make up a model, and whether all of them are there."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import TypeVar

from floatlab.errors import InputError
from floatlab.memory.settings import read_json

T = TypeVar("T")

SINGLE = "model.safetensors"
INDEX = "model.safetensors.index.json"
MAX_SHARDS = 2000
SHARD_NUMBER = re.compile(r"-(\d+)-of-(\d+)(?=\.safetensors$)")


def read_index(path: Path) -> dict[str, str]:
    """The file that each tensor is in, by the tensor's name."""
    places = read_json(path).get("weight_map")
    if not (places and isinstance(places, dict) and all(type(f) is str for f in places.values())):
        raise InputError(f"{path} has no weight_map of tensors and their files: download it again")
    files = set(places.values())
    if len(files) > MAX_SHARDS:
        raise InputError(f"{path} lists more than {MAX_SHARDS} shards, which no real model has")
    for file in files:
        if not re.fullmatch(r"[\w.+ /-]{1,200}", file) or {"/", "//", ".."} & set(
            PurePosixPath(file).parts
        ):
            raise InputError(
                f"{path} lists {file!r:.80}, which is not a file in the model's folder"
            )
    return places


def index_of(folder: Path) -> Path | None:
    """As in transformers, a model.safetensors is read in preference to shards."""
    indexes = [folder / INDEX, *_visible(folder, "*.safetensors.index.json")]
    return None if (folder / SINGLE).exists() else next(filter(Path.is_file, indexes), None)


def weight_files(folder: Path) -> list[Path]:
    """A folder's model.safetensors, or else every one of its shards, or else its only file."""
    if (folder / SINGLE).exists():
        return [folder / SINGLE]
    if index := index_of(folder):
        names = sorted(set(read_index(index).values()))
        _require_all([name for name in names if not (folder / name).is_file()], len(names), folder)
        return [folder / name for name in names]
    files = _visible(folder, "*.safetensors")
    if shards := [path for path in files if SHARD_NUMBER.search(path.name)]:
        return _numbered(shards, folder)
    if len(files) > 1:
        raise InputError(
            f"{folder} has {len(files)} safetensors files, and no model.safetensors: "
            "name one of them"
        )
    if files and not files[0].exists():
        raise InputError(f"{files[0]} is a link to a file that is gone: download the model again")
    if not files:
        raise InputError(f"{folder} has no model.safetensors{_what_it_has(folder)}")
    return files


def joined(
    listed: Mapping[str, Mapping[str, T]], places: Mapping[str, str], model: str
) -> dict[str, T]:
    """The tensors of all the shards, which must hold each tensor of the index, and none twice."""
    tensors: dict[str, T] = {}
    for in_shard in listed.values():
        if twice := in_shard.keys() & tensors.keys():
            raise InputError(f"two of the shards of {model} hold {min(twice)!r:.200}")
        tensors |= in_shard
    if lost := places.keys() - tensors.keys():
        raise InputError(
            f"the index of {model} lists {min(lost)!r:.200}, which {places[min(lost)]} does not "
            "hold: they are from different versions, so download the model again"
        )
    return tensors


def _numbered(shards: list[Path], folder: Path) -> list[Path]:
    numbers = [match for path in shards if (match := SHARD_NUMBER.search(path.name))]
    if len({SHARD_NUMBER.sub(r"-\2", path.name) for path in shards}) > 1:
        raise InputError(f"{folder} has the shards of more than one checkpoint: keep only one")
    expected, found = min(int(numbers[0][2]), MAX_SHARDS), {int(match[1]) for match in numbers}
    if len(found) < expected:
        _require_all(
            [f"number {n}" for n in range(1, expected + 1) if n not in found], expected, folder
        )
    return shards


def _require_all(missing: list[str], expected: int, folder: Path) -> None:
    if missing:
        raise InputError(
            f"{folder} has {expected - len(missing)} of its {expected} safetensors files, and "
            f"lacks {', '.join(missing[:3])}{'...' * (len(missing) > 3)}: finish the download"
        )


def _what_it_has(folder: Path) -> str:
    for pattern in (
        "*.gguf",
        "*.np[yz]",
        "*/config.json",
        "*/*.safetensors",
        "snapshots/*/config.json",
    ):
        if found := _visible(folder, pattern):
            return f": did you mean {found[0].parent if '/' in pattern else found[0]}?"
    if pickles := _visible(folder, "*.bin") or _visible(folder, "*.pt*"):
        return f", and {pickles[0].name} is a pickle, which can run code: save it as safetensors"
    return ": name the folder that the weights were saved in"


def _visible(folder: Path, pattern: str) -> list[Path]:
    """Without the hidden twins that macOS leaves beside copied files."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))

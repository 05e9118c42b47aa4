"""From what someone typed to a model: a path, a preset, a parameter count or a hub id."""

import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from floatlab.errors import InputError
from floatlab.memory import MODELS, Model, from_config, read_config
from floatlab.memory.amounts import parameter_count, preset_named
from floatlab.models.tensors import Tensor, list_tensors

_HUB_ID = re.compile(
    r"(?:(?:https?://)?(?:huggingface|hf)\.co/)?(\w[\w.-]*/[\w.-]+)(?:/tree/main)?/?"
)
_WEIGHTS = (".safetensors", ".gguf", ".bin", ".pt", ".pth", ".npy")


@dataclass(frozen=True)
class Found:
    """A model, with the bytes of each type in its safetensors files, or why they went unread."""

    model: Model
    stored: dict[str, int] = field(default_factory=dict)
    unread: str = ""


def find_model(text: str) -> Found:
    """The model that `text` names. Of a model's files only the config and headers are read."""
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises for an unknown user)
    if (path / "config.json").is_file():
        model = from_config(read_config(path / "config.json"), text)
        return _with_stored(model, lambda: _stored_in(path))
    if path.is_file() and path.suffix.lower() in _WEIGHTS:
        raise InputError(f"{text} holds weights: name the model's folder, or its config.json")
    if path.is_file():
        return Found(from_config(read_config(path), text))
    if preset := preset_named(text, MODELS):
        return Found(preset)
    if count := parameter_count(text):
        return Found(Model.of_count(count, text.strip()))
    if text and path.is_dir():
        raise InputError(f"the folder {text} has no config.json")
    if repo := hub_id(text):
        from floatlab.models import hub  # slow to import, and only needed here

        model = from_config(read_config(hub.config_file(repo)), repo)
        return _with_stored(model, lambda: hub.stored_bytes(repo))
    raise InputError(
        f"there is no file, folder or preset called {text!r:.200}. The presets are "
        f"{', '.join(MODELS)}. A count such as 7B or a hub id such as owner/name also works"
    )


def hub_id(text: str) -> str | None:
    """The owner/name in a hub id, or in the address of a model's page."""
    match = _HUB_ID.fullmatch(text.strip())
    return match[1] if match and not match[1].endswith((".json", *_WEIGHTS)) else None


def weight_files(folder: Path) -> list[Path]:
    """A folder's model.safetensors, or else every one of its shards, or else its only file."""
    if (folder / "model.safetensors").exists():
        return [folder / "model.safetensors"]
    files = sorted(path for path in folder.glob("*.safetensors") if not path.name.startswith("."))
    shards = [path for path in files if re.search(r"-\d+-of-\d+$", path.stem)]
    if shards:
        expected = int(shards[0].stem.rpartition("-")[2])
        if len({re.sub(r"-\d+-of", "", path.stem) for path in shards}) > 1:
            raise InputError(f"{folder} has the shards of more than one checkpoint")
        if len(shards) < expected:
            raise InputError(f"{folder} has {len(shards)} of its {expected} safetensors files")
        return shards
    if len(files) > 1:
        raise InputError(f"{folder} has {len(files)} safetensors files, and no model.safetensors")
    if not files:
        raise InputError(f"{folder} has no model.safetensors")
    return files


def find_tensors(source: str | os.PathLike[str]) -> dict[str, Tensor]:
    """The tensors of a file, of a model's folder, or of a hub model that is already downloaded."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (as in find_model)
    if not path.exists() and (repo := hub_id(os.fspath(source))):
        from floatlab.models import hub

        path = hub.downloaded(repo)
    if path.name.endswith(".safetensors.index.json") and path.is_file():
        path = path.parent
    tensors: dict[str, Tensor] = {}
    for file in weight_files(path) if path.is_dir() else [path]:
        listed = list_tensors(file)
        if twice := listed.keys() & tensors.keys():
            raise InputError(f"two of the shards in {path} hold {min(twice)!r:.200}")
        tensors |= listed
    return tensors


def _stored_in(folder: Path) -> list[tuple[str, int]]:
    return [(tensor.dtype, tensor.nbytes) for tensor in find_tensors(folder).values()]


def _with_stored(model: Model, read: Callable[[], list[tuple[str, int]]]) -> Found:
    """The prediction needs only the config, so trouble with the weights is a remark."""
    totals: Counter[str] = Counter()
    try:
        for dtype, nbytes in read():
            totals[dtype] += nbytes
    except (ValueError, OSError) as error:
        return Found(model, unread=str(error))
    return Found(model, dict(totals.most_common()))

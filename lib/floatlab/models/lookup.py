"""From what someone typed to a model: a path, a preset, a parameter count or a hub id."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from floatlab.errors import InputError
from floatlab.memory import MODELS, Model, from_config, read_config
from floatlab.memory.amounts import model_of_count, preset_named
from floatlab.memory.configs import known_from_config
from floatlab.models.gguf_headers import from_gguf
from floatlab.models.headers import Listed, bytes_by_type, from_headers
from floatlab.models.shards import SHARD_NUMBER, index_of, joined, read_index
from floatlab.models.shards import weight_files as weight_files
from floatlab.models.tensors import Tensor, list_tensors

_HUB_ID = re.compile(
    r"(?:(?:https?://)?(?:huggingface|hf)\.co/)?(\w[\w.-]{0,95}/[\w.-]{1,96})"
    r"(?:/tree/main|/blob/main/config\.json)?/?"
)
_OTHER_WEIGHTS = (".gguf", ".bin", ".pt", ".pth", ".ckpt", ".onnx", ".npy", ".npz")
_CACHED = re.compile(r"models--([^/\\]+?)--([^/\\]+)[/\\]snapshots")


@dataclass(frozen=True)
class Found:
    """A model, with the bytes of each type in its safetensors files, or why they went unread.

    `expected` is the number of parameters that its config.json describes, where we can count it.
    """

    model: Model
    stored: dict[str, int] = field(default_factory=dict)
    unread: str = ""
    expected: int | None = None


def find_model(text: str) -> Found:
    """The model that `text` names. Of a model's files only the config and headers are read."""
    path = _path(text)
    is_there = bool(text) and os.path.exists(path)  # noqa: PTH110 (Path's raises for a long name)
    if is_there and not path.is_dir():
        return _in_a_file(path, text)
    if is_there and (path / "config.json").is_file():
        return _on_disk(path, text)
    if model := preset_named(text, MODELS) or model_of_count(text):
        return Found(model)
    if is_there:
        return _without_a_config(path, text)
    if repo := hub_id(text):
        try:
            return _on_the_hub(repo)
        except OSError as error:  # models/lama looks like a hub id, and may be a mistyped path
            advice = _suggestion(text)
            if not advice:
                raise
            raise type(error)(f"{error}.{advice}") from None
    raise InputError(
        f"there is no file, folder or preset called {text!r:.200}.{_suggestion(text, MODELS)} "
        f"The presets are {', '.join(MODELS)}. A count such as 7B or 30B-A3B also works, and so "
        "does a hub id with its owner, such as Qwen/Qwen3-8B"
    )


def hub_id(text: str) -> str | None:
    """The owner/name in a hub id, or in the address of a model's page."""
    match = _HUB_ID.fullmatch(text.strip())
    is_file = match and match[1].endswith((".json", ".safetensors", *_OTHER_WEIGHTS))
    return match[1] if match and not is_file else None


def find_tensors(source: str | os.PathLike[str]) -> dict[str, Tensor]:
    """The tensors of a file, of a model's folder, or of a hub model that is already downloaded."""
    path = _weights_path(source)
    try:
        if not path.is_dir():
            return list_tensors(path)
        index = index_of(path)
        listed = {str(file): list_tensors(file) for file in weight_files(path)}
        return joined(listed, read_index(index) if index else {}, str(path))
    except InputError as error:
        is_weights = path.is_dir() or path.suffix == ".safetensors"
        if is_weights and (cached := _CACHED.search(str(path))):
            fetch = f'hf download {cached[1]}/{cached[2]} --include "*.safetensors*"'
            force = "" if "finish the download" in str(error) else " --force-download"
            raise InputError(f"{error}. Run: {fetch}{force}") from None
        raise


def find_config(source: str | os.PathLike[str]) -> dict[str, Any]:
    """The config.json beside the weights that `find_tensors` reads, or {} if there is none."""
    path = _weights_path(source)
    file = (path if path.is_dir() else path.parent) / "config.json"
    return read_config(file) if file.is_file() else {}


def _path(source: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(source))  # noqa: PTH111 (Path's own raises for an unknown user)


def _weights_path(source: str | os.PathLike[str]) -> Path:
    path, text = _path(source), os.fspath(source)
    if path.exists():
        return path.parent if path.name.endswith(".safetensors.index.json") else path
    if not (repo := hub_id(text)):
        advice = _suggestion(text) or (
            " Check the path, or give a downloaded model's hub id with its owner, "
            "such as openai-community/gpt2"
        )
        raise InputError(f"there is no file or folder {text}.{advice}")
    from floatlab.models import hub  # slow to import, and only needed here

    if folder := hub.downloaded(repo):
        return folder
    raise InputError(
        f"there is no file or folder {repo}.{_suggestion(text)} If it is a model on the Hugging "
        f'Face hub, fetch it first: hf download {repo} --include "*.safetensors*"'
    )


def _in_a_file(path: Path, text: str) -> Found:
    if path.suffix.lower() == ".gguf":
        from floatlab.models.tensors.gguf_file import gguf_settings  # gguf is slow to import

        entries = _entries(find_tensors(path))
        return Found(from_gguf(entries, gguf_settings(path), text), bytes_by_type(entries))
    if path.suffix.lower() in _OTHER_WEIGHTS:
        raise InputError(
            f"{text} holds weights, but not as safetensors or GGUF: "
            "name the model's config.json or its hub id"
        )
    if SHARD_NUMBER.search(path.name):  # one shard stands for the whole model
        return _on_disk(path.parent, text)
    if ".safetensors" in path.name.lower():
        return _on_disk(path, text)
    return _from_config_alone(text, read_config(path))


def _on_disk(path: Path, text: str) -> Found:
    return _from_files(text, find_config(path), lambda: _entries(find_tensors(path)))


def _without_a_config(folder: Path, text: str) -> Found:
    try:
        return _on_disk(folder, text)
    except InputError as error:
        cause = str(error).removeprefix(f"{folder} ")
        raise InputError(f"the folder {text} has no config.json, and {cause}") from None


def _on_the_hub(repo: str) -> Found:
    from floatlab.models import hub

    def read() -> Mapping[str, Listed]:
        try:
            return hub.headers(repo)
        except OSError:
            folder = hub.downloaded(repo)
            if folder and any(folder.glob("*.safetensors")):
                return _entries(find_tensors(folder))
            raise

    file = hub.config_file(repo)
    return _from_files(repo, read_config(file) if file else {}, read)


def _entries(tensors: Mapping[str, Tensor]) -> dict[str, Listed]:
    return {name: Listed.checked(t.dtype, t.shape, t.nbytes) for name, t in tensors.items()}


def _from_files(
    name: str, config: dict[str, Any], read: Callable[[], Mapping[str, Listed]]
) -> Found:
    """The headers have the last word. Where they cannot be read, the configuration may do."""
    try:
        entries = read()
    except (InputError, OSError) as error:
        model = known_from_config(config, name)
        will_pass = isinstance(error, ConnectionError)
        if model.parts or (model.attention and not will_pass):
            return Found(model, unread=str(error))
        raise
    model, described = from_headers(entries, config, name), None
    with suppress(InputError):
        described = from_config(config, name)
    if described is None or "parameters" in model.unknown:
        return Found(model, bytes_by_type(entries))
    if model.parameters < 0.9 * described.parameters:  # such as an adapter, or one stray shard
        return Found(described, unread=f"they hold only {model.parameters:,} of its parameters")
    return Found(model, bytes_by_type(entries), expected=described.parameters)


def _from_config_alone(name: str, config: dict[str, Any]) -> Found:
    model = known_from_config(config, name)
    if not (model.parts or model.attention):
        reason = model.unknown["parameters"]
        raise InputError(f"{name}: {reason}. Name the model's folder or its hub id")
    return Found(model)


def _suggestion(text: str, presets: Iterable[str] = ()) -> str:
    """The nearest name to the first part of the path that does not exist, or the nearest preset."""
    path = _path(text)
    names = [] if len(path.parts) > 1 else list(presets)
    with suppress(OSError, ValueError):
        missing = next((p for p in [*reversed(path.parents), path] if not p.exists()), path)
        names += [entry.name for entry in missing.parent.iterdir()]
        by_case = {name.lower(): name for name in names}
        for near in get_close_matches(missing.name.lower(), by_case, n=1, cutoff=0.65):
            return f" Did you mean {missing.parent / by_case[near] / path.relative_to(missing)}?"
    return ""

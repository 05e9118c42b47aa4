"""What floatlab asks of the Hugging Face hub, with each failure's cause and what to do next."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import get_ident
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors

from floatlab.errors import InputError
from floatlab.memory.settings import MAX_CONFIG_BYTES, MAX_JSON_BYTES, read_json
from floatlab.models.headers import Listed
from floatlab.models.shards import INDEX, SINGLE, joined, read_index
from floatlab.models.tensors import list_tensors

MODEL_FILES = ("config.json", "tokenizer.json", SINGLE)
# What the hub's client lets through from a header that is JSON of the wrong form.
_FROM_ODD_JSON = (TypeError, AttributeError, IndexError, RecursionError)


def config_file(repo: str) -> Path | None:
    """A model's config.json, if it has one. Without the hub, a copy fetched earlier will do."""
    try:
        with _plain_errors(repo, "config.json"):
            return _fetch(repo, "config.json", MAX_CONFIG_BYTES)
    except OSError as error:
        cached = _cached(repo, "config.json")
        if cached and _is_whole(cached):
            return cached
        raise _with_damage(error, [cached]) from None


def headers(repo: str) -> dict[str, Listed]:
    """The tensors in a model's safetensors files. Only the start of each file is fetched."""
    with _plain_errors(repo, "safetensors weights"):
        if _file_size(repo, SINGLE) is not None:
            return _header(repo, SINGLE)
        index = _fetch(repo, INDEX, MAX_JSON_BYTES)
    if index is None:
        raise OSError(
            f"{repo} has no safetensors weights on the Hugging Face hub: name the model that it "
            "was made from, or download one of its .gguf files, if it has any, and name that"
        )
    places = read_index(index)
    shards = sorted(set(places.values()))
    pool = ThreadPoolExecutor(8)
    try:
        listed = list(pool.map(lambda shard: _header(repo, shard), shards))
    finally:
        pool.shutdown(cancel_futures=True)  # after one refusal, the hub is not asked for the rest
    return joined(dict(zip(shards, listed, strict=True)), places, repo)


def download(repo: str, say: Callable[[str], object] = print) -> Path:
    """The folder that holds a small model's files. It says how much it will fetch, then does."""
    paths = {name: _cached(repo, name) for name in MODEL_FILES}
    whole = {name: path for name, path in paths.items() if path and _is_whole(path)}
    if len(whole) == len(paths) and len({path.parent for path in whole.values()}) == 1:
        return whole[SINGLE].parent
    try:
        with _plain_errors(repo, " or ".join(MODEL_FILES)):
            sizes = {name: _file_size(repo, name) for name in MODEL_FILES}
            if None in sizes.values():
                raise OSError(f"{repo} does not have all of {', '.join(MODEL_FILES)} on the hub")
            size = sum(sizes[name] or 0 for name in sizes.keys() - whole.keys())
            say(f"Downloading {size / 1e6:,.0f} MB of {repo} to {hub.constants.HF_HUB_CACHE}.")
            return [_download(repo, name) for name in MODEL_FILES][-1].parent
    except OSError as error:
        raise _with_damage(error, list(paths.values())) from None


def downloaded(repo: str) -> Path | None:
    """The cached folder of a model's weights. They can be huge, so this never fetches them."""
    path = _cached(repo, SINGLE) or _cached(repo, INDEX)
    return path and path.parent


def _header(repo: str, name: str) -> dict[str, Listed]:
    with _plain_errors(repo, name):
        try:
            tensors = hub.parse_safetensors_file_metadata(repo, name, timeout=30).tensors
            return {
                key: Listed.checked(t.dtype, t.shape, t.data_offsets[1] - t.data_offsets[0])
                for key, t in tensors.items()
            }
        except (errors.SafetensorsParsingError, InputError, *_FROM_ODD_JSON):
            raise OSError(f"{name} of {repo} has a damaged safetensors header") from None


def _fetch(repo: str, name: str, limit: int) -> Path | None:
    size = _file_size(repo, name)  # this fails at once, where a download keeps trying
    if size and size > limit:
        raise InputError(f"{name} of {repo} is over {limit / 1e6:.0f} MB, which no real one is")
    return None if size is None else _download(repo, name)


def _download(repo: str, name: str) -> Path:
    """The hub's client trusts its cache, so a copy that is damaged must be fetched by force."""
    cached = _cached(repo, name)
    is_damaged = bool(cached and not _is_whole(cached))
    with _without_waiting(repo):
        return Path(hub.hf_hub_download(repo, name, force_download=is_damaged))


@contextmanager
def _without_waiting(repo: str) -> Iterator[None]:
    """A download has no option against retrying a busy hub, which can take minutes."""
    ours = get_ident()

    def stop_if_busy(response: Any) -> None:
        if response.status_code == 429 and get_ident() == ours:  # all threads share the session
            raise _refusal(repo, response)

    hooks = hub.get_session().event_hooks["response"]
    hooks.append(stop_if_busy)
    try:
        yield
    finally:
        hooks.remove(stop_if_busy)


def _is_whole(path: Path) -> bool:
    try:
        read_json(path) if path.suffix == ".json" else list_tensors(path)
    except InputError:
        return False
    return True


def _with_damage(error: OSError, cached: list[Path | None]) -> OSError:
    for path in cached:
        if path and not _is_whole(path):
            return type(error)(
                f"the cached {path} is damaged and must be fetched again, but {error}"
            )
    return error


def _cached(repo: str, name: str) -> Path | None:
    path = hub.try_to_load_from_cache(repo, name)
    return Path(path) if isinstance(path, str) else None


def _file_size(repo: str, name: str) -> int | None:
    try:
        return hub.get_hf_file_metadata(hub.hf_hub_url(repo, name), timeout=10).size or 0
    except errors.RemoteEntryNotFoundError:
        return None


@contextmanager
def _plain_errors(repo: str, wanted: str) -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError:
        raise OSError(
            f"{repo} is gated: accept its terms on huggingface.co, then run `hf auth login`"
        ) from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise OSError(
            f"there is no folder {repo}, and the Hugging Face hub has no public model of that "
            "name: check the name, or run `hf auth login` if it is private"
        ) from None
    except errors.RemoteEntryNotFoundError:
        raise OSError(f"{repo} has no {wanted} on the Hugging Face hub") from None
    except errors.HfHubHTTPError as error:
        raise _refusal(repo, error.response) from None
    except errors.OfflineModeIsEnabled:
        raise ConnectionError(
            f"offline mode is on, so the Hugging Face hub was not asked for {repo}: unset "
            "HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE, or name a folder that holds the model"
        ) from None
    except Exception as error:
        if isinstance(error.__cause__, errors.HfHubHTTPError):  # a download wraps the hub's answer
            raise _refusal(repo, error.__cause__.response) from None
        # The hub client has changed its HTTP library twice, so we know those errors by name.
        kinds = {kind.__name__ for kind in type(error).__mro__}
        if not kinds & {"RequestError", "LocalEntryNotFoundError"}:
            raise
        raise ConnectionError(
            f"cannot reach the Hugging Face hub for {repo}: check the network, "
            "or name a folder that holds the model"
        ) from None


def _refusal(repo: str, response: Any) -> OSError:
    status, wait = response.status_code, response.headers.get("Retry-After", "")
    answer = f"the Hugging Face hub answered {status} for {repo}"
    when = f"in {wait:.9} seconds" if wait.isdecimal() else "in a few minutes"
    if status == 429:
        return ConnectionError(
            f"{answer}, since it has had too many requests from here: try again {when}, "
            "or run `hf auth login` for a higher limit"
        )
    if status >= 500:
        return ConnectionError(
            f"{answer}, a fault on its side: try again {when}, "
            "or name a folder that holds the model"
        )
    return OSError(
        f"there is no such folder, and {answer}: check the name, and your token with "
        "`hf auth whoami`"
    )

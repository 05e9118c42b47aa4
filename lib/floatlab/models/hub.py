"""What floatlab asks of the Hugging Face hub, with each failure put in a sentence."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import errors

from floatlab.errors import InputError

MODEL_FILES = ("config.json", "tokenizer.json", "model.safetensors")


def config_file(repo: str) -> Path:
    """A model's config.json. Without a network, a copy that was fetched earlier will do."""
    with _plain_errors(repo, "config.json"):
        try:
            _file_size(repo, "config.json")  # this fails at once, where a download keeps trying
        except Exception:
            if cached := _cached(repo, "config.json"):
                return cached
            raise
        return Path(hub.hf_hub_download(repo, "config.json"))


def stored_bytes(repo: str) -> list[tuple[str, int]]:
    """The type and size of each tensor in a model's safetensors files, from their headers alone."""
    with _plain_errors(repo, "safetensors weights"):
        files = hub.get_safetensors_metadata(repo).files_metadata.values()
    tensors = [tensor for file in files for tensor in file.tensors.values()]
    return [(t.dtype, t.data_offsets[1] - t.data_offsets[0]) for t in tensors]


def download(repo: str, say: Callable[[str], object] = print) -> Path:
    """The folder that holds a small model's files. It says how much it will fetch, then does."""
    paths = {name: _cached(repo, name) for name in MODEL_FILES}
    if not all(paths.values()) or len({path and path.parent for path in paths.values()}) > 1:
        with _plain_errors(repo, " or ".join(MODEL_FILES)):
            size = sum(_file_size(repo, name) for name in MODEL_FILES)
            say(f"Downloading {size / 1e6:,.0f} MB of {repo} to {hub.constants.HF_HUB_CACHE}.")
            paths = {name: Path(hub.hf_hub_download(repo, name)) for name in MODEL_FILES}
    return Path(str(paths["config.json"])).parent


def downloaded(repo: str) -> Path:
    """The cached folder of a model's weights. They can be huge, so this never fetches them."""
    for name in ("model.safetensors", "model.safetensors.index.json"):
        if path := _cached(repo, name):
            return path.parent
    raise InputError(
        f"there is no file or folder {repo}. If it is a model on the Hugging Face hub, "
        f'fetch it first: hf download {repo} --include "*.safetensors*"'
    )


def _cached(repo: str, name: str) -> Path | None:
    path = hub.try_to_load_from_cache(repo, name)
    return Path(path) if isinstance(path, str) else None


def _file_size(repo: str, name: str) -> int:
    return hub.get_hf_file_metadata(hub.hf_hub_url(repo, name), timeout=10).size or 0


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
            f"there is no folder {repo}, and the Hugging Face hub has no public model of that name"
        ) from None
    except (errors.RemoteEntryNotFoundError, errors.NotASafetensorsRepoError):
        raise OSError(f"{repo} has no {wanted} on the Hugging Face hub") from None
    except errors.SafetensorsParsingError:
        raise OSError(f"{repo} has a damaged safetensors header") from None
    except errors.HfHubHTTPError as error:
        status = f"{error.response.status_code} {error.response.reason_phrase}"
        raise OSError(f"the Hugging Face hub answered {status} for {repo}") from None
    except Exception as error:
        # The hub client has changed its HTTP library twice, so we know those errors by name.
        kinds = {kind.__name__ for kind in type(error).__mro__}
        if not kinds & {"TransportError", "OfflineModeIsEnabled", "LocalEntryNotFoundError"}:
            raise
        raise ConnectionError(
            f"cannot reach the Hugging Face hub for {repo}: check the network, "
            "or name a folder that holds the model"
        ) from None

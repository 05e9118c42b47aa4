"""A trained model with its tokenizer, from the hub or from a folder."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from floatlab.casting import Floats
from floatlab.errors import InputError
from floatlab.memory import Model, from_config, read_config
from floatlab.models.llama import Llama
from floatlab.models.lookup import hub_id, weight_files
from floatlab.models.measures import surprises
from floatlab.models.tensors import list_tensors

if TYPE_CHECKING:
    from tokenizers import Tokenizer

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M"
MAX_PARAMETERS = 2 * 10**9  # 8 GB as float32
WINDOW = 512  # tokens scored at a time; their logits alone take 100 MB

# What the forward pass takes for granted, where a config.json could say otherwise.
_ASSUMED = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_interleaved": False,
    "rope_scaling": None,
    "rope_type": "default",
    "quantization_config": None,
}


@dataclass(frozen=True, repr=False)
class Pretrained:
    """`network` does the arithmetic. `shapes` is the same model as `floatlab.memory` sees it."""

    folder: Path
    shapes: Model
    network: Llama
    tokenizer: "Tokenizer"

    def __repr__(self) -> str:
        return repr(self.shapes)

    @property
    def matrices(self) -> dict[str, Floats]:
        """The weights of the linear layers, which are the ones that get quantized."""
        return {name: w for name, w in self.network.weights.items() if name.endswith("_proj")}

    def with_weights(self, changed: Mapping[str, Floats]) -> "Pretrained":
        """A version with some weights replaced. It shares the rest, and this one is untouched."""
        if unknown := changed.keys() - self.network.weights.keys():
            raise InputError(f"the model has no weights called {min(unknown)!r}")
        weights = self.network.weights | dict(changed)
        return replace(self, network=replace(self.network, weights=weights))

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text).ids)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(tokens)))

    def activations(self, tokens: Sequence[int]) -> dict[str, Floats]:
        """The input of each linear layer, under its name, and each "layers.N.residual"."""
        return self.network.activations(tokens)

    def perplexity(self, tokens: Sequence[int]) -> float:
        """Every token but the first is scored. A long text is read `WINDOW` tokens at a time."""
        if len(tokens) < 2:
            raise InputError("perplexity needs a text of at least two tokens")
        windows = [tokens[i : i + WINDOW + 1] for i in range(0, len(tokens) - 1, WINDOW)]
        scored = [surprises(self.network.logits(window[:-1]), window[1:]) for window in windows]
        return float(np.exp(np.concatenate(scored).mean(dtype=np.float64)))

    def write(self, prompt: str, tokens: int = 20) -> str:
        """What the model writes after `prompt` if it always picks its likeliest token."""
        if not (start := self.encode(prompt)):
            raise InputError("the model needs a prompt of at least one token")
        return self.decode(self.network.continuation(start, tokens))


def load(
    source: str | os.PathLike[str] = SMOLLM2, say: Callable[[str], object] = print
) -> Pretrained:
    """A small Llama-style model. A download is announced through `say`, and happens only once."""
    _require_packages()
    from tokenizers import Tokenizer

    folder = Path(source).expanduser()
    if not folder.is_dir():
        if not (repo := hub_id(str(source))):
            raise InputError(f"there is no folder {source}")
        from floatlab.models import hub  # slow to import, and not needed for a folder

        folder = hub.download(repo, say)
    for name in ("config.json", "tokenizer.json"):
        if not (folder / name).is_file():
            raise InputError(f"the folder {folder} has no {name}")
    config = read_config(folder / "config.json")
    shapes = from_config(config, str(source))
    try:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    except Exception as error:  # the library raises nothing more specific
        raise InputError(f"{folder / 'tokenizer.json'} is damaged: {error}") from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return Pretrained(folder, shapes, _network(folder, config, shapes), tokenizer)


def load_or_explain(source: str | os.PathLike[str] = SMOLLM2) -> Pretrained | None:
    """`load` for a lesson, which carries on without the model if it cannot be had."""
    try:
        return load(source)
    except (ValueError, OSError) as error:
        print(f"The model is not loaded: {error}.")
        print("Cells that say `if model` cannot compute their results. The others still work,")
        print("and so does the assignment.")
        return None


def _require_packages() -> None:
    """The learner's wheel, which JupyterLite and Colab use, does not bring these."""
    if sys.platform == "emscripten":
        raise InputError("it is too large to run in a browser; to run it, use Colab or a laptop")
    if not (find_spec("tokenizers") and find_spec("huggingface_hub")):
        raise InputError('it needs two more packages: %pip install "tokenizers<1" huggingface-hub')


def _network(folder: Path, config: dict[str, Any], shapes: Model) -> Llama:
    settings = config | (config.get("rope_parameters") or {})
    for key, assumed in _ASSUMED.items():
        if settings.get(key, assumed) != assumed:
            raise InputError(f"the NumPy model cannot run one whose {key} is {settings[key]!r:.60}")
    if shapes.parameters > MAX_PARAMETERS:
        raise InputError(f"{shapes.name} is too large for NumPy: the limit is 2 billion parameters")
    tensors = {
        name.removeprefix("model.").removesuffix(".weight"): tensor
        for file in weight_files(folder)
        for name, tensor in list_tensors(file).items()
        if name.endswith(".weight")
    }
    if config.get("tie_word_embeddings"):
        tensors.pop("lm_head", None)
    if sum(tensor.size for tensor in tensors.values()) != shapes.parameters:
        raise InputError(f"the weights in {folder} are not the ones that its config.json describes")
    assert shapes.attention is not None
    return Llama(
        {name: tensor.read().astype(np.float32, copy=False) for name, tensor in tensors.items()},
        shapes.attention.layers,
        shapes.attention.head_size,
        rope_theta=settings.get("rope_theta", 10_000),
        norm_eps=settings.get("rms_norm_eps", 1e-6),
    )

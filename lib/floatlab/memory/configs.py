"""From a config.json to the shapes that transformers would build from it."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from floatlab.errors import InputError
from floatlab.formats import whole_number
from floatlab.memory.model import Attention, Model, Part

MAX_CONFIG_BYTES = 10_000_000

_GEMMA = {"tie_word_embeddings": True, "head_dim": 256, "num_key_value_heads": 4}
_QWEN = {"num_key_value_heads": 32, "sliding_window": 4096, "max_window_layers": 28}

# The families that we can count, with what transformers assumes where a config.json is silent.
FAMILIES: dict[str, dict[str, Any]] = {
    "gemma": _GEMMA | {"num_key_value_heads": 16},
    "gemma2": _GEMMA | {"sliding_window": 4096},
    "gemma3_text": _GEMMA | {"sliding_window": 4096, "sliding_window_pattern": 6},
    "gpt2": {"tie_word_embeddings": True},
    "llama": {},
    "mistral": {"num_key_value_heads": 8, "sliding_window": 4096},
    "mixtral": {"num_key_value_heads": 8},
    "phi3": {},
    "qwen2": _QWEN,
    "qwen3": _QWEN | {"head_dim": 128},
}
_GPT2_NAMES = {
    "n_embd": "hidden_size",
    "n_layer": "num_hidden_layers",
    "n_head": "num_attention_heads",
    "n_positions": "max_position_embeddings",
}


def read_config(path: Path) -> dict[str, Any]:
    """The settings in a config.json."""
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is not a config.json: it is over 10 MB. Name the model's folder")
    try:
        config = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a config.json: it is not valid JSON ({error})") from None
    if not isinstance(config, dict):
        raise InputError(f"{path} is not a config.json: it holds no settings")
    return config


def from_config(config: Mapping[str, Any], name: str = "the model") -> Model:
    """The model that `config` describes. An architecture that we cannot count is a ValueError."""
    settings = Settings(config, name)
    parts = _gpt2_parts(settings) if settings.family == "gpt2" else _llama_parts(settings)
    windowed = _windowed_layers(settings)
    attention = Attention(
        settings.layers,
        settings.kv_heads,
        settings.head_size,
        max_context=settings.number("max_position_embeddings", 2**31),
        windowed_layers=windowed,
        window=settings.number("sliding_window") if windowed else 0,
    )
    return Model(name, (*_embeddings(settings), *parts), attention)


class Settings:
    """A config.json whose numbers are checked as they are read."""

    def __init__(self, config: Mapping[str, Any], name: str) -> None:
        self.name, self.family = name, _family(config, name)
        renames = _GPT2_NAMES if self.family == "gpt2" else {}
        self.values = FAMILIES[self.family] | {renames.get(k, k): v for k, v in config.items()}
        self.width = self.number("hidden_size")
        self.layers = self.number("num_hidden_layers", highest=100_000)
        self.heads = self.number("num_attention_heads")
        self.kv_heads = self.number("num_key_value_heads", self.heads)
        self.head_size = self.number("head_dim", self.width // self.heads)

    def number(self, key: str, default: int = 0, lowest: int = 1, highest: int = 2**31) -> int:
        value = self.values.get(key)
        if value is None and not default:
            raise InputError(f"the configuration of {self.name} does not give {key}")
        if isinstance(value, bool):
            raise InputError(f"{key} must be a whole number, not {json.dumps(value)}")
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return whole_number(key, default if value is None else value, lowest, highest)

    def flag(self, key: str) -> bool:
        if self.values.get(key) not in (True, False, None):
            raise InputError(f"{key} must be true or false, not {self.values[key]!r:.40}")
        return bool(self.values.get(key))


def _family(config: Mapping[str, Any], name: str) -> str:
    family, classes = config.get("model_type"), config.get("architectures") or []
    if not isinstance(family, str):
        raise InputError(f"the configuration of {name} does not give model_type")
    first = str(classes[0] if isinstance(classes, list) and classes else classes or "")
    if family not in FAMILIES:
        raise InputError(
            f"cannot count the architecture of {name}, {family!r:.40}. It can count "
            f"{', '.join(FAMILIES)}. For the weights alone, give a parameter count such as 7B"
        )
    if first and not first.endswith(("ForCausalLM", "LMHeadModel")):
        raise InputError(f"cannot count {name}: {first!r:.60} is not a model that writes text")
    if config.get("add_cross_attention"):
        raise InputError(f"cannot count {name}: it is {family} with cross-attention")
    return family


def _embeddings(s: Settings) -> Iterator[Part]:
    """Looking a token up reads one row of the table. Scoring the next one reads them all."""
    shape = (s.number("vocab_size"), s.width)
    if s.flag("tie_word_embeddings"):
        yield Part("embedding and output head", "embedding", shape)
    else:
        yield Part("embedding", "embedding", shape, used=1 / shape[0])
        yield Part("output head", "embedding", shape)


def _llama_parts(s: Settings) -> Iterator[Part]:
    """Llama and its near relatives, which differ in their biases and norms."""
    queries, keys, mlp = s.heads * s.head_size, s.kv_heads * s.head_size, "intermediate_size"
    if s.family == "phi3":  # it stores q, k and v as one matrix, and gate and up as another
        attention = {"qkv_proj": (queries + 2 * keys, s.width)}
        feed = {"gate_up_proj": (2 * s.number(mlp), s.width)}
    else:
        attention = {"q_proj": (queries, s.width)}
        attention |= dict.fromkeys(("k_proj", "v_proj"), (keys, s.width))
        feed = dict.fromkeys(("gate_proj", "up_proj"), (s.number(mlp), s.width))
    attention["o_proj"], feed["down_proj"] = (s.width, queries), (s.width, s.number(mlp))

    experts = active = 1
    if s.family == "mixtral":
        experts = s.number("num_local_experts")
        active = s.number("num_experts_per_tok", highest=experts)
        yield Part("router", "vector", (experts, s.width), s.layers)  # small, and left wide
    for name, shape in attention.items():
        yield Part(name, "linear", shape, s.layers)
    for name, shape in feed.items():
        yield Part(name, "linear", shape, s.layers * experts, used=active / experts)

    biased = ["q_proj", "k_proj", "v_proj"] if s.family == "qwen2" else []
    if s.family.startswith(("llama", "gemma", "qwen3")) and s.flag("attention_bias"):
        biased += attention
    if s.family == "llama" and s.flag("mlp_bias"):
        biased += feed
    for name in biased:
        yield Part(f"{name} bias", "vector", (attention | feed)[name][:1], s.layers)

    norms = 4 if s.family in ("gemma2", "gemma3_text") else 2
    yield Part("norms", "vector", (s.width,), norms * s.layers + 1)
    if s.family in ("qwen3", "gemma3_text"):
        yield Part("query and key norms", "vector", (s.head_size,), 2 * s.layers)


def _gpt2_parts(s: Settings) -> Iterator[Part]:
    positions, mlp = s.number("max_position_embeddings"), s.number("n_inner", 4 * s.width)
    yield Part("positions", "embedding", (positions, s.width), used=1 / positions)
    for name, shape in {
        "attn.c_attn": (3 * s.width, s.width),
        "attn.c_proj": (s.width, s.width),
        "mlp.c_fc": (mlp, s.width),
        "mlp.c_proj": (s.width, mlp),
    }.items():
        yield Part(name, "linear", shape, s.layers)
        yield Part(f"{name} bias", "vector", shape[:1], s.layers)
    yield Part("norms and their biases", "vector", (s.width,), 2 * (2 * s.layers + 1))


def _windowed_layers(s: Settings) -> int:
    """How many layers look back only `sliding_window` tokens."""
    switched_off = s.family.startswith("qwen") and not s.flag("use_sliding_window")
    if switched_off or not s.values.get("sliding_window") or s.family in ("llama", "gemma", "gpt2"):
        return 0
    if isinstance(s.values.get("layer_types"), list):
        return int(s.values["layer_types"][: s.layers].count("sliding_attention"))
    if s.family.startswith("qwen"):
        return max(0, s.layers - s.number("max_window_layers", lowest=0))
    if s.family.startswith("gemma"):
        return s.layers - s.layers // s.number("sliding_window_pattern", 2)
    return s.layers

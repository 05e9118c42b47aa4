"""Reading a config.json: its language model's settings, under one set of names, each checked."""

import json
import reprlib
from collections import ChainMap
from collections.abc import Mapping
from copy import copy
from pathlib import Path
from typing import Any

from floatlab.errors import InputError

MAX_CONFIG_BYTES = 10_000_000
MAX_JSON_BYTES = 100_000_000  # an index of shards, or a tokenizer
MAX_LAYERS = 1000

_GEMMA = {"tie_word_embeddings": True, "head_dim": 256, "num_key_value_heads": 4}
_QWEN = {"num_key_value_heads": 32, "sliding_window": 4096, "max_window_layers": 28}
_QWEN |= {"use_sliding_window": False}
_DEEPSEEK = {"kv_lora_rank": 512, "q_lora_rank": 1536, "qk_rope_head_dim": 64}
_DEEPSEEK |= {"qk_nope_head_dim": 128, "v_head_dim": 128}

# The families whose weights we can count from a config.json alone, with what transformers
# assumes where one is silent.
FAMILIES: dict[str, dict[str, Any]] = {
    "deepseek_v2": _DEEPSEEK | {"n_shared_experts": 2},
    "deepseek_v3": _DEEPSEEK | {"n_shared_experts": 1, "first_k_dense_replace": 3},
    "gemma": _GEMMA | {"num_key_value_heads": 16},
    "gemma2": _GEMMA | {"sliding_window": 4096, "sliding_window_pattern": 2},
    "gemma3_text": _GEMMA
    | {"sliding_window": 4096, "sliding_window_pattern": 6, "vocab_size": 262208}
    | {"num_attention_heads": 8, "max_position_embeddings": 131072},
    "gpt2": {"tie_word_embeddings": True},
    "gpt_oss": {"num_key_value_heads": 8, "head_dim": 64, "attention_bias": True}
    | {"sliding_window": 128, "sliding_window_pattern": 2, "num_experts_per_tok": 4},
    "llama": {},
    "llama4_text": {"num_key_value_heads": 8, "head_dim": 128, "attention_chunk_size": 8192}
    | {"num_experts_per_tok": 1, "intermediate_size_mlp": 16384},
    "mistral": {"num_key_value_heads": 8, "sliding_window": 4096},
    "mixtral": {"num_key_value_heads": 8},
    "phi3": {},
    "qwen2": _QWEN,
    "qwen3": _QWEN | {"head_dim": 128},
    "qwen3_moe": {"num_key_value_heads": 4, "sliding_window": 4096, "use_sliding_window": False},
}
# Models whose language model is one of those, with its family.
WITH_A_TOWER = {"gemma3": "gemma3_text", "llama4": "llama4_text"}

# Other spellings of a setting. The decoder's come first, since it is the one with a cache.
_SPELLINGS = {
    "hidden_size": ("n_embd", "n_embed", "d_model"),
    "num_hidden_layers": (
        "decoder_layers",
        "num_decoder_layers",
        "n_layer",
        "n_layers",
        "num_layers",
    ),
    "num_attention_heads": ("decoder_attention_heads", "n_head", "n_heads", "num_heads"),
    "head_dim": ("d_kv",),
    "max_position_embeddings": ("max_target_positions", "n_positions", "max_seq_len"),
    "num_experts": ("num_local_experts", "n_routed_experts", "moe_num_experts"),
    "num_experts_per_tok": (
        "num_experts_per_token",
        "experts_per_token",
        "top_k_experts",
        "moe_topk",
        "moe_k",
    ),
    "layer_types": ("layers_block_type",),
    "sliding_window_pattern": ("_sliding_window_pattern",),
}
_LANGUAGE_MODEL = ("text_config", "llm_config", "language_config")


def read_config(path: Path) -> dict[str, Any]:
    """The settings in a config.json."""
    return read_json(path, MAX_CONFIG_BYTES)


def read_json(path: Path, limit: int = MAX_JSON_BYTES) -> dict[str, Any]:
    """The object in one of a model's JSON files."""
    with path.open("rb") as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise InputError(
            f"{path} is over {limit / 1e6:.0f} MB, too large for a model's settings: "
            "name the model's folder, or download this file again"
        )
    try:
        found = json.loads(text)
    except RecursionError:
        raise InputError(f"{path} is not valid JSON: it is nested too deeply") from None
    except ValueError as error:
        cause = f"{error!s:.100}"
        if text.startswith(b"version https://git-lfs"):
            cause = "it is a Git LFS pointer, so run `git lfs pull`"
        elif text.lstrip().startswith(b"<"):
            cause = "it is a web page, so download the raw file"
        elif not text.strip() or (text.startswith(b"{") and text.count(b"{") > text.count(b"}")):
            cause = "it is cut short, so copy or download it again"
        raise InputError(f"{path} is not valid JSON: {cause}") from None
    if not isinstance(found, dict):
        raise InputError(f"{path} is not a model's JSON file: it holds no settings")
    return found


class Settings:
    """One section of a config.json, whose values are checked as they are read."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    def has(self, key: str) -> bool:
        return self.values.get(key) is not None

    def number(
        self, key: str, default: int | None = None, lowest: int = 1, highest: int = 2**31
    ) -> int:
        value = self.values.get(key)
        if value is None and default is None:
            raise InputError(f"the configuration does not give {key}")
        if value is None:
            return int(default or 0)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not int or not lowest <= value <= highest:
            raise self._wrong(key, f"a whole number from {lowest} to {highest}")
        return value

    def flag(self, key: str, default: bool = False) -> bool:
        if self.values.get(key) not in (True, False, None):
            raise self._wrong(key, "true or false")
        return bool(self.values[key]) if self.has(key) else default

    def text(self, key: str, default: str = "") -> str:
        value = self.values.get(key) or default
        if not (isinstance(value, str) and value.isprintable() and len(value) <= MAX_LAYERS):
            raise self._wrong(key, "a name")
        return value

    def items(self, key: str, kind: type, most: int = MAX_LAYERS) -> list[Any]:
        value = self.values.get(key) or []
        is_list = isinstance(value, list) and len(value) <= most
        if not (is_list and all(isinstance(item, kind) for item in value)):
            things = "names" if kind is str else "whole numbers"
            raise self._wrong(key, f"a list of at most {most:,} {things}")
        return value

    def section(self, key: str, **defaults: object) -> "Settings":
        value = self.values.get(key) or {}
        if not isinstance(value, dict):
            raise self._wrong(key, "a group of settings")
        return Settings(defaults | value if defaults else value)

    def _wrong(self, key: str, wanted: str) -> InputError:
        name, found = repr(key)[1:-1], reprlib.repr(self.values[key])
        return InputError(f"in the configuration, {name:.60} must be {wanted}, not {found}")


class LanguageSettings(Settings):
    """The language model's settings, wherever a config.json keeps them. `whole` is all of it."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.whole = Settings(config)
        nested = next((key for key in _LANGUAGE_MODEL if self.whole.has(key)), None)
        given = self.whole.section(nested) if nested else self.whole
        self.family = given.text("model_type", WITH_A_TOWER.get(self.whole.text("model_type"), ""))
        values = dict(given.values)
        for key, spellings in _SPELLINGS.items():
            others = [s for s in spellings if given.has(s)]
            if others and ("decoder" in others[0] or not given.has(key)):
                values[key] = values[others[0]]
        if self.whole.has("quantization"):  # MLX's name for it
            values.setdefault("quantization_config", config["quantization"])
        for key in ("tie_word_embeddings", "quantization_config", "architectures"):
            if self.whole.has(key):
                values[key] = config[key]
        super().__init__(FAMILIES.get(self.family, {}) | values)

    def changed(self, changes: Mapping[str, Any]) -> "LanguageSettings":
        other = copy(self)
        other.values = ChainMap(dict(changes), self.values)  # type: ignore[arg-type]
        return other

    @property
    def width(self) -> int:
        return self.number("hidden_size")

    @property
    def layers(self) -> int:
        return self.number("num_hidden_layers", highest=MAX_LAYERS)

    @property
    def heads(self) -> int:
        return self.number("num_attention_heads")

    @property
    def kv_heads(self) -> int:
        if self.flag("new_decoder_architecture"):  # the larger Falcons
            return self.number("num_kv_heads", self.heads)
        return 1 if self.flag("multi_query") else self.number("num_key_value_heads", self.heads)

    @property
    def head_size(self) -> int:
        return self.number("head_dim", 0) or max(1, self.width // self.heads)

    @property
    def share_of_experts(self) -> float:
        """The share of a layer's experts that each token is sent to."""
        experts = self.number("num_experts")
        return self.number("num_experts_per_tok", highest=experts) / experts

    @property
    def architecture(self) -> str:
        """The name of the model's class in transformers, such as LlamaForCausalLM."""
        if isinstance(self.values.get("architectures"), str):
            return self.text("architectures")
        return str(next(iter(self.items("architectures", str)), ""))[:200]

"""A model from a .gguf file, whose tensors and settings are given their names in transformers."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from floatlab.memory import Model
from floatlab.memory.settings import Settings
from floatlab.models.headers import Listed, from_headers

_TENSORS = {
    "token_embd": "embed_tokens",
    "per_layer_token_embd": "embed_tokens_per_layer",
    "position_embd": "wpe",
    "attn_k": "self_attn.k_proj",
    "attn_v": "self_attn.v_proj",
    "attn_qkv": "self_attn.qkv_proj",
    "attn_output": "self_attn.o_proj",
    "ffn_down": "mlp.down_proj",
    "ffn_down_shexp": "mlp.shared_experts.down_proj",
    "ffn_gate_inp": "mlp.router",
    **{f"ffn_{w}_exps": f"mlp.experts.{w}_proj" for w in ("gate", "up", "gate_up", "down")},
}
_SETTINGS = {
    "block_count": "num_hidden_layers",
    "embedding_length": "hidden_size",
    "context_length": "max_position_embeddings",
    "expert_count": "num_experts",
    "expert_used_count": "num_experts_per_tok",
    "nextn_predict_layers": "num_nextn_predict_layers",
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
    "attention.key_length": "head_dim",
    "attention.value_length": "v_head_dim",
    "attention.sliding_window": "sliding_window",
    "attention.kv_lora_rank": "kv_lora_rank",
    "rope.dimension_count": "qk_rope_head_dim",
}
# Which layers have a window is not in the file, but in llama.cpp's code for each architecture.
_WITH_WINDOWS = {"gemma2": "gemma2", "gemma3": "gemma3_text", "gpt-oss": "gpt_oss"}
_WITH_WINDOWS |= {"llama4": "llama4_text"}
_UNKNOWN_CACHE = re.compile(r"^(ssm|shortconv|wkv|kda|decoder)|shared_kv|index|swa|window_pattern")


def from_gguf(entries: Mapping[str, Listed], metadata: Mapping[str, Any], name: str) -> Model:
    kind = Settings(metadata).text("general.architecture")
    own = {k.removeprefix(f"{kind}."): v for k, v in metadata.items() if k.startswith(f"{kind}.")}
    config = {ours: own[key] for key, ours in _SETTINGS.items() if key in own}
    embeds = own.get("attention.causal") is False or "pooling_type" in own
    config["architectures"] = ["Model" if embeds else "ForCausalLM"]
    config |= {"model_type": _WITH_WINDOWS.get(kind), "tie_word_embeddings": False}
    # Unlike a config.json, the file counts the layers that only draft tokens.
    if drafts := Settings(config).number("num_nextn_predict_layers", 0, lowest=0):
        config["num_hidden_layers"] = Settings(config).number("num_hidden_layers") - drafts
    weights = {_renamed(key): e for key, e in entries.items() if not key.startswith("rope_")}
    model = from_headers(weights, config, name)

    unread = [key for key in own if _UNKNOWN_CACHE.search(key)]
    if config.get("sliding_window") and kind not in _WITH_WINDOWS:
        unread.append("attention.sliding_window")
    if not (unread and model.writes):
        return model
    reason = f"floatlab does not know what {unread[0]!r:.60} does: name the model's hub id"
    return replace(model, attention=None, unknown={**model.unknown, "cache": reason})


def _renamed(name: str) -> str:
    return ".".join(_TENSORS.get(word, word) for word in name.split("."))

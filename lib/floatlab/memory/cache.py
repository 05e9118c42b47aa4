"""What each layer keeps while the model writes, from the configuration of any family.

A wrong cache is worse than none, so a setting that may change it and is not understood here is
an InputError, which the report shows as "unknown".
"""

import re
from collections import Counter
from dataclasses import replace

from floatlab.errors import InputError
from floatlab.memory.model import Attention, CacheLayers
from floatlab.memory.settings import FAMILIES, LanguageSettings, Settings

# The names in `layer_types`, and the letters in a pattern, with what such a layer keeps.
_KEEPS = {
    **dict.fromkeys(("full_attention", "indexed_attention", "attention", "*", "G"), "full"),
    **dict.fromkeys(("sliding_attention", "L"), "sliding"),
    **dict.fromkeys(("linear_attention", "mamba", "conv", "M"), "state"),
    **dict.fromkeys(("mlp", "moe", "-", "E"), "nothing"),
    "chunked_attention": "chunked",
}
_MAY_MATTER = re.compile(
    r"(^|_)(kv|swa|cla|lru|mem)(_|$)|^index|key_value|multi_query|window|compress"
    r"|cross_attention|attention_layers|attn_config|block_(types|configs)|(v|value|qk)_head_dim|global_head"
)
_UNDERSTOOD = re.compile(
    r"num_(global_)?key_value_heads|num_kv_heads|num_kv_shared_layers|multi_query|global_head_dim"
    r"|(use_|_)?sliding_window(_pattern)?|max_window_layers|kv_lora_rank|(v|qk)_head_dim"
    r"|linear_(num_)?(key|value)_head(s|_dim)|add_cross_attention|d_kv"
    r"|index_(head_dim|n_heads|topk)"
)
# Their code changes the cache in a way that no setting shows.
_MISLEADING = ("cpmant", "longcat_flash", "mimo_v2_flash", "xlstm")
_NO_LIMIT = 2**31


def attention_of(s: LanguageSettings) -> Attention:
    _refuse_what_is_not_understood(s)
    kinds = _kinds(s)
    kinds = kinds[: len(kinds) - s.number("num_kv_shared_layers", 0, 0, len(kinds))]
    alike = Counter(
        layer
        for number, kind in enumerate(kinds)
        for layer in _keeps(kind, _of_layer(s, number, kind))
    )
    groups = [replace(layer, count=count) for layer, count in alike.items()]
    max_context = s.number("max_position_embeddings", _NO_LIMIT)
    if not any(group.kind in ("full", "sliding") for group in groups):
        return Attention(0, 0, 0, max_context, others=tuple(groups))
    usual = 2 * s.kv_heads * s.head_size
    ordinary = {g.kind: g for g in groups if g.kind in ("full", "sliding") and g.values == usual}
    sliding = ordinary.get("sliding", CacheLayers("sliding", 0, usual))
    return Attention(
        sum(group.count for group in ordinary.values()),
        s.kv_heads,
        s.head_size,
        max_context,
        sliding.count,
        sliding.limit or 0,
        tuple(group for group in groups if group not in ordinary.values()),
    )


def _refuse_what_is_not_understood(s: LanguageSettings) -> None:
    if s.family in FAMILIES and not s.whole.has("auto_map"):
        return  # transformers ignores any other setting that one of these is given
    if s.has("decoder"):
        raise InputError("floatlab does not know the length of this encoder's output")
    if s.family in _MISLEADING or (s.has("index_head_dim") and not s.has("kv_lora_rank")):
        raise InputError(f"floatlab does not know the cache of {s.family!r:.40}")
    for key, value in s.values.items():
        if value and _MAY_MATTER.search(key) and not _UNDERSTOOD.fullmatch(key):
            raise InputError(f"floatlab does not know what {key!r:.60} does to the cache")
    if (
        s.has("num_kv_heads")
        and not s.has("multi_query")
        and s.values["num_kv_heads"] != s.kv_heads
    ):
        raise InputError("floatlab does not know what 'num_kv_heads' does to the cache")


def _kinds(s: LanguageSettings) -> list[str]:
    """The kind of each layer. Older configurations give a rule for it, and newer ones a list."""
    if s.has("mamba_d_ssm"):  # Falcon-H1 has both side by side in every layer
        return ["full", "state"] * s.layers
    names = s.items("layer_types", str) or list(s.text("hybrid_override_pattern"))
    if not names and isinstance(s.values.get("sliding_window_pattern"), str):
        names = list(s.text("sliding_window_pattern") * s.layers)[: s.layers]
    if not names:
        return [_kind_by_rule(s, number) for number in range(s.layers)]
    layers = s.layers if s.has("num_hidden_layers") else len(names)
    if len(names) < layers:
        raise InputError(f"the configuration gives the kind of {len(names)} of its {layers} layers")
    if unknown := set(names) - _KEEPS.keys():
        raise InputError(f"floatlab does not know what a {min(unknown)!r:.60} layer keeps")
    return [_KEEPS[name] for name in names[:layers]]


def _kind_by_rule(s: LanguageSettings, number: int) -> str:
    def is_last_of(key: str, default: int) -> bool:
        return (number + 1) % s.number(key, default) == 0

    if s.has("linear_num_value_heads"):
        return "full" if is_last_of("full_attention_interval", 4) else "state"
    if s.has("attn_layer_period"):
        place = number % s.number("attn_layer_period")
        return "full" if place == s.number("attn_layer_offset", lowest=0) else "state"
    for key in ("attn_layer_indices", "full_attn_idxs"):
        if key in s.values:
            return "full" if number in s.items(key, int) else "state"
    if s.has("state_size") or s.has("mamba_d_state"):
        return "state"
    if s.has("attention_chunk_size"):
        listed = s.items("no_rope_layers", int)[number : number + 1]  # 1 means that it has RoPE
        has_rope = listed[0] if listed else not is_last_of("no_rope_layer_interval", 4)
        return "chunked" if has_rope else "full"
    if not _has_window(s):
        return "full"
    if s.has("sliding_window_pattern"):
        return "full" if is_last_of("sliding_window_pattern", 1) else "sliding"
    all_slide = s.family in ("mistral", "mixtral", "phi3", "qwen3_moe")
    first = 0 if all_slide else s.number("max_window_layers", 0, lowest=0)
    return "sliding" if number >= first else "full"


def _has_window(s: LanguageSettings) -> bool:
    is_used = s.flag("use_sliding_window", True) and s.family not in ("llama", "gemma", "gpt2")
    return is_used and bool(s.values.get("sliding_window"))


def _of_layer(s: LanguageSettings, number: int, kind: str) -> LanguageSettings:
    """The settings of one layer. Gemma 4's full layers have heads of their own size."""
    by_layer, changes = s.section("per_layer_config"), dict[str, object]()
    for key in (str(number), f"{number:02}", f"{number:03}"):
        changes |= dict(by_layer.section(key).values)
    if kind == "full" and s.has("global_head_dim"):
        changes["head_dim"] = s.number("global_head_dim")
        if s.flag("attention_k_eq_v"):
            changes["num_key_value_heads"] = s.number("num_global_key_value_heads", s.kv_heads)
    return s.changed(changes)


def _keeps(kind: str, s: LanguageSettings) -> list[CacheLayers]:
    if kind == "nothing":
        return []
    if kind == "state":
        return [CacheLayers("state", 1, _state_values(s))]
    kind = "full" if kind == "sliding" and not _has_window(s) else kind
    limits = {"sliding": "sliding_window", "chunked": "attention_chunk_size"}
    limit = s.number(limits[kind]) if kind in limits else None
    if s.has("kv_lora_rank"):
        latent = s.number("kv_lora_rank") + s.number("qk_rope_head_dim", lowest=0)
        index_key = s.number("index_head_dim", 0)  # with which a sparse layer picks its tokens
        return [CacheLayers("latent", 1, latent + index_key, limit)]
    values = s.kv_heads * (s.head_size + s.number("v_head_dim", s.head_size))
    own = CacheLayers(kind, 1, values, limit)  # type: ignore[arg-type]
    if s.whole.flag("is_encoder_decoder") or s.flag("add_cross_attention"):
        return [own, CacheLayers("cross", 1, values, s.number("max_source_positions", 0) or None)]
    return [own]


def _state_values(s: LanguageSettings) -> int:
    """A recurrent layer keeps its state, and the last few inputs of a short convolution."""
    if s.has("linear_num_value_heads"):  # Gated DeltaNet
        key_size = s.number("linear_key_head_dim")
        keys = s.number("linear_num_key_heads") * key_size
        values = s.number("linear_num_value_heads") * s.number("linear_value_head_dim")
        return (2 * keys + values) * s.number("linear_conv_kernel_dim") + key_size * values
    if s.has("conv_L_cache"):
        return s.width * s.number("conv_L_cache")
    state = _first(s, "mamba_d_state", "ssm_state_size", "state_size")
    kernel = _first(s, "mamba_d_conv", "conv_kernel")
    if not (state and kernel):
        raise InputError("floatlab does not know the size of this model's recurrent state")
    inner = _first(s, "mamba_d_ssm") or _first(s, "mamba_num_heads") * _first(s, "mamba_head_dim")
    if s.has("state_size") and not s.has("n_groups"):  # the first Mamba
        inner = _first(s, "intermediate_size")
    inner = inner or s.width * (_first(s, "mamba_expand", "expand") or 2)
    groups = _first(s, "mamba_n_groups", "n_groups")  # only Mamba-2 has them
    return (inner + 2 * groups * state) * kernel + inner * state


def _first(s: Settings, *keys: str) -> int:
    return next((s.number(key) for key in keys if s.has(key)), 0)

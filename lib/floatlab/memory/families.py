"""The tensors that transformers would build from a config.json, for the families that we know.

This is only for a configuration that comes without its weights. With them, `headers.py` reads
the shapes of any family.
"""

from collections.abc import Iterator, Sequence

from floatlab.errors import InputError
from floatlab.memory.model import Part, Role
from floatlab.memory.settings import FAMILIES, WITH_A_TOWER, LanguageSettings
from floatlab.memory.towers import tower_parts

Shapes = dict[str, tuple[int, int]]


def why_not_countable(s: LanguageSettings) -> str:
    """The reason that the configuration alone does not give the weights, or "" if it does."""
    family = s.whole.text("model_type")
    if not family:
        return "the configuration does not give model_type"
    if s.family not in FAMILIES or WITH_A_TOWER.get(family, family) != s.family:
        return f"floatlab cannot count the architecture {family!r:.40} from its configuration"
    ends = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
    if s.architecture and not s.architecture.endswith(ends):
        return f"floatlab cannot count a {s.architecture!r:.60} from its configuration"
    if s.flag("add_cross_attention"):
        return f"floatlab cannot count {family} with cross-attention from its configuration"
    return ""


def parts_of(s: LanguageSettings) -> tuple[Part, ...]:
    if reason := why_not_countable(s):
        raise InputError(f"{reason}. It can count {', '.join([*FAMILIES, *WITH_A_TOWER])}")
    if s.family == "gpt2":
        return (*_embeddings(s), *_gpt2_layers(s))
    return (*_embeddings(s), *_attention(s), *_mlps(s), *_norms(s), *tower_parts(s))


def _embeddings(s: LanguageSettings) -> Iterator[Part]:
    """Looking a token up reads one row of the table. Scoring the next one reads them all."""
    shape = (s.number("vocab_size"), s.width)
    if s.flag("tie_word_embeddings"):
        yield Part("embedding and output head", "embedding", shape)
    else:
        yield Part("embedding", "embedding", shape, used=1 / shape[0])
        yield Part("output head", "embedding", shape)


def _matrices(
    shapes: Shapes,
    layers: Sequence[int],
    biased: Sequence[str] = (),
    role: Role = "linear",
    experts: int = 1,
    used: float = 1.0,
) -> Iterator[Part]:
    if copies := len(layers) * experts:
        for name, shape in shapes.items():
            yield Part(name, role, shape, copies, used, tuple(layers))
        for name in biased:
            yield Part(f"{name} bias", "vector", shapes[name][:1], copies, used, tuple(layers))


def _attention(s: LanguageSettings) -> Iterator[Part]:
    if s.family.startswith("deepseek"):
        return _latent_attention(s)
    queries, keys = s.heads * s.head_size, s.kv_heads * s.head_size
    shapes = {"q_proj": (queries, s.width)} | dict.fromkeys(("k_proj", "v_proj"), (keys, s.width))
    if s.family == "phi3":  # it stores q, k and v as one matrix
        shapes = {"qkv_proj": (queries + 2 * keys, s.width)}
    shapes["o_proj"] = (s.width, queries)
    biased = ["q_proj", "k_proj", "v_proj"] if s.family == "qwen2" else []
    if s.family.startswith(("llama", "gemma", "qwen3", "gpt_oss")) and s.flag("attention_bias"):
        biased = list(shapes)
    return _matrices(shapes, range(s.layers), biased)


def _latent_attention(s: LanguageSettings) -> Iterator[Part]:
    """Keys and values, and often queries, pass through a narrow latent vector with a norm."""
    turned, still = s.number("qk_rope_head_dim"), s.number("qk_nope_head_dim")
    latent, value, rank = (
        s.number("kv_lora_rank"),
        s.number("v_head_dim"),
        s.number("q_lora_rank", 0),
    )
    queries = s.heads * (turned + still)
    shapes = {"q_proj": (queries, s.width)}
    if rank:
        shapes = {"q_a_proj": (rank, s.width), "q_b_proj": (queries, rank)}
    shapes["kv_a_proj_with_mqa"] = (latent + turned, s.width)
    shapes["kv_b_proj"] = (s.heads * (still + value), latent)
    shapes["o_proj"] = (s.width, s.heads * value)
    biased = [name for name in shapes if "_a_" in name or name == "o_proj"]
    yield from _matrices(shapes, range(s.layers), biased if s.flag("attention_bias") else ())
    yield Part("latent norms", "vector", (latent + rank,), s.layers)


def _mlp(s: LanguageSettings, inner: int, prefix: str = "") -> Shapes:
    shapes = dict.fromkeys(("gate_proj", "up_proj"), (inner, s.width))
    if s.family == "phi3":  # it stores gate and up as one matrix
        shapes = {"gate_up_proj": (2 * inner, s.width)}
    shapes["down_proj"] = (s.width, inner)
    return {prefix + name: shape for name, shape in shapes.items()}


def _mlps(s: LanguageSettings) -> Iterator[Part]:
    """Each layer has one plain MLP, or a router and its experts."""
    sparse = _layers_with_experts(s)
    biased = s.family in ("llama", "deepseek_v2") and s.flag("mlp_bias")
    if dense := sorted(set(range(s.layers)) - set(sparse)):
        key = "intermediate_size_mlp" if s.family == "llama4_text" else "intermediate_size"
        shapes = _mlp(s, s.number(key))
        yield from _matrices(shapes, dense, list(shapes) if biased else ())
    if not sparse:
        return
    narrow = s.family.startswith(("deepseek", "qwen"))
    inner = s.number("moe_intermediate_size" if narrow else "intermediate_size")
    count, gpt_oss = s.number("num_experts"), s.family == "gpt_oss"
    router, shapes = {"router": (count, s.width)}, _mlp(s, inner, "experts.")
    yield from _matrices(router, sparse, list(router) if gpt_oss else (), "vector")
    yield from _matrices(
        shapes, sparse, list(shapes) if gpt_oss else (), experts=count, used=s.share_of_experts
    )
    if shared := s.number("n_shared_experts", int(s.family == "llama4_text"), lowest=0):
        shapes = _mlp(s, shared * inner, "shared_experts.")
        yield from _matrices(shapes, sparse, list(shapes) if biased else ())


def _layers_with_experts(s: LanguageSettings) -> list[int]:
    def every(key: str) -> list[int]:
        return list(range(s.number(key, 1) - 1, s.layers, s.number(key, 1)))

    if s.family == "llama4_text" and s.has("moe_layers"):
        return sorted(set(s.items("moe_layers", int)) & set(range(s.layers)))
    if s.family == "llama4_text":
        return every("interleave_moe_layer_step")
    if s.family == "qwen3_moe":
        return sorted(set(every("decoder_sparse_step")) - set(s.items("mlp_only_layers", int)))
    if s.family.startswith("deepseek"):
        return list(range(s.number("first_k_dense_replace", 0, lowest=0), s.layers))
    return list(range(s.layers)) if s.family in ("mixtral", "gpt_oss") else []


def _norms(s: LanguageSettings) -> Iterator[Part]:
    norms = 4 if s.family in ("gemma2", "gemma3_text") else 2
    yield Part("norms", "vector", (s.width,), norms * s.layers + 1)
    if s.family.startswith(("qwen3", "gemma3")):
        yield Part("query and key norms", "vector", (s.head_size,), 2 * s.layers)
    if s.family == "gpt_oss":
        yield Part("attention sinks", "vector", (s.heads,), s.layers)


def _gpt2_layers(s: LanguageSettings) -> Iterator[Part]:
    positions, mlp = s.number("max_position_embeddings"), s.number("n_inner", 4 * s.width)
    yield Part("positions", "embedding", (positions, s.width), used=1 / positions)
    shapes = {
        "attn.c_attn": (3 * s.width, s.width),
        "attn.c_proj": (s.width, s.width),
        "mlp.c_fc": (mlp, s.width),
        "mlp.c_proj": (s.width, mlp),
    }
    yield from _matrices(shapes, range(s.layers), list(shapes))
    yield Part("norms and their biases", "vector", (s.width,), 2 * (2 * s.layers + 1))

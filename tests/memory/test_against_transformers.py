"""Counts, caches and active parameters, against models built on torch's meta device."""

import json
import random

import pytest

from floatlab.memory import MIXES, from_config, kv_bytes, weight_bytes
from floatlab.memory.settings import FAMILIES, WITH_A_TOWER
from floatlab.models.headers import Listed, from_headers

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
pytestmark = pytest.mark.slow

SMALL = {"vocab_size": 70, "hidden_size": 64, "num_attention_heads": 8, "pad_token_id": 0}
DECODER = SMALL | {"num_hidden_layers": 4, "num_key_value_heads": 2, "intermediate_size": 40}
EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 24}
MAMBA = {"mamba_d_state": 6, "mamba_n_heads": 16, "mamba_d_head": 8, "mamba_chunk_size": 4}


def built(config, kind="AutoModelForCausalLM"):
    with torch.device("meta"):
        their_config = transformers.AutoConfig.for_model(**json.loads(json.dumps(config)))
        return getattr(transformers, kind).from_config(their_config, dtype=torch.bfloat16).eval()


def saved_config(model):
    return json.loads(model.config.to_json_string()) | {"architectures": [type(model).__name__]}


def from_its_headers(model, tensors=None):
    tensors = tensors or dict(model.named_parameters())
    dtypes = {torch.int64: "I64", torch.bfloat16: "BF16", torch.float32: "F32"}
    entries = {n: Listed(dtypes[t.dtype], tuple(t.shape), t.nbytes) for n, t in tensors.items()}
    return from_headers(entries, saved_config(model), "model")


def values_in(x):
    if isinstance(x, dict):
        return sum(map(values_in, x.values()))
    return 0 if x is None else x.numel()


def their_cache(model, context):
    """The values that each layer keeps of three tokens, scaled up to its window or `context`."""
    with torch.no_grad(), torch.device("meta"):
        out = model(torch.zeros(1, 3, dtype=torch.long), use_cache=True)
    total = 0
    for layer in (out.get("past_key_values") or out.cache_params).layers:
        keys, values, *states = (
            values_in(getattr(layer, name, None))
            for name in ("keys", "values", "conv_states", "recurrent_states")
        )
        total += (keys + values) // 3 * min(context, getattr(layer, "sliding_window", context))
        total += sum(states)
    return total


def their_active(model, config):
    experts = [p for name, p in model.named_parameters() if ".experts." in name]
    idle = sum(p.numel() - config["num_experts_per_tok"] * p[0].numel() for p in experts)
    return model.num_parameters() - idle


def random_config(family, rng):
    """Each optional setting is left out half the time, to compare our defaults too."""
    config = {"model_type": family, "vocab_size": rng.randint(50, 99), "pad_token_id": 0}
    optional = {"tie_word_embeddings": rng.random() < 0.5}
    if family == "gpt2":
        config |= {"n_embd": 48, "n_layer": 3, "n_head": 4, "n_positions": 33, "pad_token_id": None}
        return config | some_of(optional | {"n_inner": 50}, rng)
    config |= {"hidden_size": 64, "intermediate_size": 40, "num_attention_heads": 32}
    config |= {"num_hidden_layers": rng.randint(1, 7)}
    optional |= {"attention_bias": rng.random() < 0.7, "mlp_bias": True}
    if family.startswith("deepseek"):
        config |= EXPERTS | {"n_routed_experts": 4, "n_group": 1, "topk_group": 1}
        config |= {"num_key_value_heads": 32}
        optional |= {"q_lora_rank": rng.choice([None, 12]), "kv_lora_rank": 10, "v_head_dim": 6}
        optional |= {"qk_rope_head_dim": 4, "n_shared_experts": 3, "first_k_dense_replace": 1}
        return config | some_of(optional, rng)
    optional |= {"num_key_value_heads": 2, "head_dim": 6, "max_window_layers": 1}
    if family in ("mixtral", "gpt_oss", "llama4_text", "qwen3_moe"):
        config |= EXPERTS | {"num_experts" if family == "qwen3_moe" else "num_local_experts": 5}
        optional |= {"decoder_sparse_step": 2, "mlp_only_layers": [1]}
    if family == "llama4_text":
        optional |= {"interleave_moe_layer_step": 2, "attention_chunk_size": 11}
        optional |= {"no_rope_layer_interval": 3, "intermediate_size_mlp": 50}
    elif family not in ("llama", "gemma"):
        optional |= {"sliding_window": 9} | (
            {"use_sliding_window": True} if "qwen" in family else {}
        )
    return config | some_of(optional, rng)


def some_of(settings, rng):
    return {key: value for key, value in settings.items() if rng.random() < 0.5}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_configuration_alone_and_its_headers(family):
    rng = random.Random(family)
    for trial in range(5):
        config = random_config(family, rng)
        theirs = built(config)
        ours = [from_config(config), from_config(saved_config(theirs)), from_its_headers(theirs)]
        caches = transformers.DynamicCache(config=theirs.config).layers
        windows = [getattr(layer, "sliding_window", 10**6) for layer in caches]
        for model in ours:
            assert model.parameters == theirs.num_parameters(), config
            assert model.active_parameters == their_active(theirs, config), config
            assert kv_bytes(model, 10**6) == kv_bytes(model, 1) // len(windows) * sum(windows), (
                config
            )
        if trial == 0:  # a forward pass is slow
            assert kv_bytes(ours[0], 10**6) == 2 * their_cache(theirs, 10**6), config


@pytest.mark.parametrize("family", ["llama", "gpt2", "qwen3_moe", "llama4_text", "gpt_oss"])
def test_headers_and_configuration_agree_on_what_is_quantized(family):
    sizes = {"hidden_size": 256, "intermediate_size": 96, "head_dim": 32, "num_hidden_layers": 9}
    config = DECODER | sizes | EXPERTS | {"model_type": family, "moe_intermediate_size": 96}
    theirs = built(config | {"num_local_experts": 3})
    ours = from_config(saved_config(theirs)), from_its_headers(theirs)
    assert len({weight_bytes(model, MIXES["Q4_K_M"]) for model in ours}) == 1


@pytest.mark.parametrize("family", WITH_A_TOWER)
@pytest.mark.parametrize("vision", [{}, {"hidden_size": 48, "num_attention_heads": 4}])
def test_a_language_model_inside_a_text_config(family, vision):
    text = random_config(WITH_A_TOWER[family], random.Random(0))
    vision = vision | {"num_hidden_layers": 2} | ({"vision_use_head": False} if vision else {})
    config = {"model_type": family, "text_config": text, "vision_config": vision}
    theirs = built(config, "AutoModelForImageTextToText")
    for ours in (from_config(config), from_its_headers(theirs)):
        assert ours.parameters == theirs.num_parameters()
        assert kv_bytes(ours, 10**6) == kv_bytes(from_config(text), 10**6)
        tower = sum(part.parameters for part in ours.parts if part.role == "tower")
        assert ours.parameters - tower == from_config(text).parameters


OTHER_FAMILIES = {
    "qwen3_next": EXPERTS
    | {"num_experts": 5, "linear_num_key_heads": 2, "linear_num_value_heads": 4},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 1},
    "granitemoehybrid": MAMBA | {"layer_types": ["mamba", "attention"] * 2, "num_local_experts": 4},
    "falcon_h1": MAMBA | {"mamba_d_ssm": 128},
    "lfm2": {"layer_types": ["conv", "full_attention"] * 2},
    "mamba2": {"num_heads": 16, "head_dim": 8, "state_size": 6, "chunk_size": 4},
    "gemma4_text": {"num_hidden_layers": 8, "num_kv_shared_layers": 2, "global_head_dim": 12},
    "cohere2": {"sliding_window": 9},
    "gpt_bigcode": {},
}


@pytest.mark.parametrize("family", OTHER_FAMILIES)
def test_families_that_have_no_code_here(family):
    theirs = built(DECODER | OTHER_FAMILIES[family] | {"model_type": family})
    ours = from_its_headers(theirs)
    assert (ours.parameters, ours.unknown) == (theirs.num_parameters(), {})
    assert ours.attention.cached_values(10**6) == their_cache(theirs, 10**6)


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("AutoModel", SMALL | {"model_type": "bert", "num_hidden_layers": 2}),
        ("AutoModelForImageClassification", SMALL | {"model_type": "vit", "num_hidden_layers": 2}),
        ("AutoModelForImageClassification", {"model_type": "resnet", "depths": [1] * 4}),
    ],
)
def test_a_model_that_does_not_write_has_no_cache_and_buffers_are_not_counted(kind, config):
    theirs = built(config, kind)
    ours = from_its_headers(theirs, dict(theirs.named_parameters()) | dict(theirs.named_buffers()))
    assert (ours.parameters, kv_bytes(ours, 99), ours.unknown) == (theirs.num_parameters(), 0, {})


@pytest.mark.parametrize("family", ["t5", "whisper"])
def test_an_encoder_and_decoder_cache_the_input_too(family):
    if family == "t5":
        config = {
            "d_model": 32,
            "d_kv": 6,
            "num_heads": 4,
            "num_layers": 1,
            "num_decoder_layers": 2,
        }
        kind, given = "AutoModelForSeq2SeqLM", torch.zeros(1, 5, dtype=torch.long)
    else:
        config = {
            "d_model": 24,
            "encoder_layers": 1,
            "decoder_layers": 2,
            "max_source_positions": 7,
        }
        kind, given = "AutoModelForSpeechSeq2Seq", torch.zeros(1, 80, 14)
    their_config = transformers.AutoConfig.for_model(
        family, vocab_size=70, pad_token_id=0, **config
    )
    theirs = getattr(transformers, kind).from_config(their_config).eval()
    cache = theirs(given, decoder_input_ids=torch.zeros(1, 5, dtype=torch.long)).past_key_values
    layers = cache.self_attention_cache.layers + cache.cross_attention_cache.layers
    ours = from_its_headers(theirs, theirs.state_dict())  # which has every copy of a tied table
    assert ours.parameters == theirs.num_parameters()
    assert kv_bytes(ours, 5) == 2 * sum(each.keys.numel() + each.values.numel() for each in layers)

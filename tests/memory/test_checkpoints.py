"""Quantized checkpoints, GGUF files, and configurations that are odd or hostile."""

import json
import math

import gguf
import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as run_with
from hypothesis import strategies as st

import floatlab as fl
from floatlab.errors import InputError
from floatlab.memory import AS_STORED, CONFIGS, DEVICES, Setup, from_config, kv_bytes, weight_bytes
from floatlab.memory.configs import known_from_config
from floatlab.models.headers import Listed, from_headers
from floatlab.models.lookup import Found, find_model
from floatlab.views.size_data import size_data
from floatlab.views.sizes import size_report

CONFIG = CONFIGS["Llama-3-8B"] | {"num_hidden_layers": 2}
BYTES = {"I64": 8, "I32": 4, "U32": 4, "F32": 4, "F16": 2, "U8": 1, "I8": 1, "F8_E4M3": 1}
MATRICES = {
    "self_attn.q_proj": (4096, 4096),
    "self_attn.k_proj": (1024, 4096),
    "self_attn.v_proj": (1024, 4096),
    "self_attn.o_proj": (4096, 4096),
    "mlp.gate_proj": (14336, 4096),
    "mlp.up_proj": (14336, 4096),
    "mlp.down_proj": (4096, 14336),
}


def compressed(**weights):
    groups = {"group_0": {"targets": ["Linear"], "weights": weights}}
    return {"quant_method": "compressed-tensors", "config_groups": groups, "ignore": ["lm_head"]}


def gptq(bits, group):
    return lambda o, i: {
        "qweight": ("I32", i * bits // 32, o),
        "qzeros": ("I32", i // (group or i), o * bits // 32),
        "scales": ("F16", i // (group or i), o),
        "g_idx": ("I32", i),
    }


# Each quantization_config, with the tensors in which its library saves `o` outputs of `i` inputs.
LAYOUTS = {
    "GPTQ": ({"quant_method": "gptq", "bits": 4, "group_size": 32}, gptq(4, 32)),
    "GPTQ by channel": ({"quant_method": "gptq", "bits": 3, "group_size": -1}, gptq(3, 0)),
    "AWQ": (
        {"quant_method": "awq", "bits": 4, "group_size": 128, "version": "gemm"},
        lambda o, i: {
            "qweight": ("I32", i, o // 8),
            "qzeros": ("I32", i // 128, o // 8),
            "scales": ("F16", i // 128, o),
        },
    ),
    "FP8": (
        {"quant_method": "fp8", "weight_block_size": [128, 128]},
        lambda o, i: {"weight": ("F8_E4M3", o, i), "weight_scale_inv": ("F32", o // 128, i // 128)},
    ),
    "NF4": (
        {"quant_method": "bitsandbytes", "load_in_4bit": True, "bnb_4bit_use_double_quant": True},
        lambda o, i: {
            "weight": ("U8", o * i // 2, 1),
            "weight.absmax": ("U8", o * i // 64),
            "weight.nested_absmax": ("F32", o * i // 64 // 256),
            "weight.nested_quant_map": ("F32", 256),
            "weight.quant_map": ("F32", 16),
            "weight.quant_state.bitsandbytes__nf4": ("U8", 170),
        },
    ),
    "LLM.int8": (
        {"load_in_8bit": True},
        lambda o, i: {"weight": ("I8", o, i), "SCB": ("F32", o), "weight_format": ("U8",)},
    ),
    "W4A16": (
        compressed(num_bits=4, type="int", strategy="group", group_size=128, symmetric=False),
        lambda o, i: {
            "weight_packed": ("I32", o, i // 8),
            "weight_scale": ("F16", o, i // 128),
            "weight_zero_point": ("I32", o // 8, i // 128),
            "weight_shape": ("I64", 2),
        },
    ),
    "NVFP4": (
        compressed(num_bits=4, type="float", strategy="tensor_group", group_size=16),
        lambda o, i: {
            "weight_packed": ("U8", o, i // 2),
            "weight_scale": ("F8_E4M3", o, i // 16),
            "weight_global_scale": ("F32", 1),
        },
    ),
}


def entries_of(tensors):
    return {n: Listed(t, tuple(s), BYTES[t] * math.prod(s)) for n, (t, *s) in tensors.items()}


def checkpoint(layout, skip=()):
    tensors = {f"{n}.weight": ("F16", 128256, 4096) for n in ("model.embed_tokens", "lm_head")}
    tensors["model.norm.weight"] = ("F16", 4096)
    for layer in ("model.layers.0", "model.layers.1"):
        tensors |= {f"{layer}.{n}_layernorm.weight": ("F16", 4096) for n in ("input", "post")}
        for name, shape in MATRICES.items():
            is_wide = f"{layer}.{name}".startswith(skip)
            stored = {"weight": ("F16", *shape)} if is_wide else layout(*shape)
            tensors |= {f"{layer}.{name}.{end}": tensor for end, tensor in stored.items()}
    return entries_of(tensors)


@pytest.mark.parametrize("method", LAYOUTS)
def test_a_quantized_checkpoint_from_its_headers_and_from_its_configuration(method):
    recipe, layout = LAYOUTS[method]
    config, entries = CONFIG | {"quantization_config": recipe}, checkpoint(layout)
    read, size = from_headers(entries, config, "x"), sum(e.nbytes for e in entries.values())
    assert weight_bytes(read, AS_STORED) == size
    # The configuration does not tell of the few bytes of tables that go with each matrix.
    assert 0 <= size - weight_bytes(from_config(config), AS_STORED) < 14 * 1300
    for precision in (fl.BF16, fl.NVFP4):
        assert weight_bytes(read, precision) == weight_bytes(from_config(CONFIG), precision)


@pytest.mark.parametrize(
    "entry", ["model.layers.1.mlp", "model.layers.1.mlp.*", r"re:.*layers\.1\.mlp", "layers.1.mlp"]
)
def test_modules_that_were_left_out_stay_at_16_bits(entry):
    recipe, layout = LAYOUTS["FP8"]
    model = from_config(CONFIG | {"quantization_config": recipe | {"ignore": [entry, "gate"]}})
    entries = checkpoint(layout, skip="model.layers.1.mlp")
    assert weight_bytes(model, AS_STORED) == sum(entry.nbytes for entry in entries.values())


def test_mxfp4_packs_only_the_experts():
    config = CONFIG | {"model_type": "gpt_oss", "num_local_experts": 8, "intermediate_size": 64}
    plain, packed = (
        from_config(config | {"quantization_config": q}) for q in (None, {"quant_method": "mxfp4"})
    )
    experts = 2 * 8 * 3 * 64 * 4096
    assert weight_bytes(packed, AS_STORED) == 2 * (plain.parameters - experts) + experts * 17 // 32
    name = "model.layers.0.mlp.experts.down_proj"
    tensors = {f"{name}_blocks": ("U8", 8, 4096, 2, 16), f"{name}_scales": ("U8", 8, 4096, 2)}
    (part,) = from_headers(entries_of(tensors), config, "x").parts
    assert (part.shape, part.copies, part.used, part.stored) == ((4096, 64), 8, 0.5, 17 * 8 * 8192)


@pytest.mark.parametrize(
    "recipe",
    [
        {"quant_method": "hqq"},
        {"quant_method": "gptq", "dynamic": {"+:.*mlp.*": {"bits": 8}}},
        {"quant_method": "fp8", "ignore": ["re:(a+)+$"]},
    ],
)
def test_a_recipe_that_is_not_understood_has_no_size(recipe):
    model = from_config(CONFIG | {"quantization_config": recipe})
    assert (list(model.unknown), model.stored_as) == (["stored"], "")


def test_an_unknown_packing_still_has_its_size_and_cache():
    entries = checkpoint(lambda o, i: {"W_q": ("U8", o // 2, i)})
    data = size_data(Found(from_headers(entries, CONFIG, "x")), Setup(DEVICES["H100"], 1))
    assert (data["parameters"], data["kv_cache_bytes"]) == (None, 2 * 2 * 1024 * 2)
    assert [row["weight_bytes"] for row in data["rows"]] == [
        sum(e.nbytes for e in entries.values())
    ]


@pytest.mark.parametrize(
    ("shapes", "rows"),
    [
        ({"h.0.mlp.c_fc.weight": (64, 256)}, (256, 64)),  # GPT-2's
        ({"h.0.mlp.c_fc.weight": (256, 64)}, (256, 64)),  # a copy of it with ordinary layers
        ({"up.weight": (64, 32, 2, 2), "up.bias": (32,)}, (32, 256)),  # a transposed convolution
        ({"stem.kernel": (3, 3, 8, 64)}, (64, 72)),
    ],
)
def test_size_counts_the_scales_of_the_rows_that_a_survey_uses(shapes, rows):
    entries = {name: Listed("F32", shape, 4 * math.prod(shape)) for name, shape in shapes.items()}
    assert from_headers(entries, {}, "model").parts[0].shape == rows


def test_layers_that_only_draft_tokens_are_not_loaded():
    entries = checkpoint(lambda o, i: {"weight": ("F16", o, i)})
    config = CONFIG | {"num_hidden_layers": 1, "num_nextn_predict_layers": 1}
    assert from_headers(entries, config, "x").parameters == from_config(config).parameters


@pytest.mark.parametrize(
    "change",
    [
        {"multi_query_group_num": 2},
        {"layer_types": ["full_attention", "telepathic_attention"]},
        {"layer_types": ["full_attention", "mamba"]},
        {"num_key_value_heads": None},  # which the weights contradict
    ],
)
def test_a_cache_that_is_not_understood_is_unknown(change):
    entries = checkpoint(lambda o, i: {"weight": ("F16", o, i)})
    assert kv_bytes(from_headers(entries, CONFIG | {"model_type": "new"}, "x"), 1) == 8192
    model = from_headers(entries, CONFIG | {"model_type": "new"} | change, "x")
    assert kv_bytes(model, 1) is None and list(model.unknown) == ["cache"]


def test_a_latent_cache_and_a_state_that_stays_in_fp32():
    latent = {"kv_lora_rank": 512, "qk_rope_head_dim": 64, "num_hidden_layers": 61}
    assert kv_bytes(known_from_config(CONFIG | latent | {"model_type": "new"}, "x"), 1) == 70_272
    mamba = known_from_config(
        CONFIG | {"model_type": "new", "state_size": 16, "conv_kernel": 4}, ""
    )
    assert kv_bytes(mamba, 1) == kv_bytes(mamba, 10**6, fmt=fl.E4M3) == 2 * 14336 * (16 + 4) * 4


@pytest.mark.parametrize(("kind", "cache"), [("llama", 2 * 2 * 16 * 2), ("new", None)])
def test_a_gguf_file(tmp_path, kind, cache):
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", kind)
    writer.add_block_count(1)
    writer.add_embedding_length(64)
    writer.add_head_count(4)
    writer.add_head_count_kv(2)
    writer.add_expert_count(4)
    writer.add_expert_used_count(1)
    writer.add_token_list(["a", "b"])
    if cache is None:
        writer.add_sliding_window(8)
    q8 = gguf.GGMLQuantizationType.Q8_0
    shapes = {"token_embd": (10, 64), "blk.0.attn_k": (32, 64), "blk.0.ffn_up_exps": (4, 96, 64)}
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", gguf.quantize(np.ones(shape, "f4"), q8), raw_dtype=q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    model = find_model(str(tmp_path / "m.gguf")).model
    assert (model.parameters, model.active_parameters) == (64 * (42 + 384), 64 * (42 + 96))
    assert (weight_bytes(model, AS_STORED), kv_bytes(model, 1)) == (2 * 34 * (42 + 384), cache)


KEYS = [*CONFIG, "architectures", "text_config", "vision_config", "layer_types", "head_dim"]
KEYS += ["sliding_window", "sliding_window_pattern", "kv_lora_rank", "quantization_config"]
KEYS += ["num_experts", "per_layer_config", "quant_method", "bits", "group_size", "config_groups"]
ODD = st.recursive(
    st.sampled_from([None, True, 0, -1, 3, 2**31, 10**30, 0.5, math.nan, "", "gemma3", "gptq"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=4,
)


@run_with(max_examples=150)
@given(st.dictionaries(st.sampled_from(KEYS), ODD, min_size=1, max_size=2), st.booleans())
def test_any_configuration_gives_a_report_or_a_cause(change, with_files):
    config, setup = CONFIG | change, Setup(DEVICES["H100"])
    try:
        entries = checkpoint(LAYOUTS["W4A16"][1])
        model = from_headers(entries, config, "x") if with_files else known_from_config(config, "x")
        report, data = size_report(Found(model), setup), size_data(Found(model), setup)
    except InputError as error:
        assert len(str(error)) < 300
    else:
        assert ("unknown" in report) == bool(
            json.loads(json.dumps(data, allow_nan=False))["unknown"]
        )

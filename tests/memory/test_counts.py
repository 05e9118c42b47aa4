import json
from dataclasses import replace

import numpy as np
import pytest

import floatlab as fl
from floatlab.memory import (
    CONFIGS,
    DEVICES,
    GB,
    MODELS,
    PRECISIONS,
    Device,
    Model,
    Setup,
    budget,
    from_config,
    kv_bytes,
    read_config,
    training_bytes,
    weight_bytes,
)
from floatlab.models import sample
from floatlab.quantization import Scheme


@pytest.mark.parametrize(
    ("name", "parameters", "per_token"),
    [
        ("Llama-2-7B", 6_738_415_616, 524_288),
        ("Mistral-7B", 7_241_732_096, 131_072),
        ("Llama-3-8B", 8_030_261_248, 131_072),
        ("Llama-3-70B", 70_553_706_496, 327_680),
        ("Mixtral-8x7B", 46_702_792_704, 131_072),
        ("GPT-2", 124_439_808, 36_864),
        ("SmolLM2-135M", 134_515_008, 23_040),
    ],
)
def test_presets(name, parameters, per_token):
    assert (MODELS[name].parameters, kv_bytes(MODELS[name], 1)) == (parameters, per_token)


def test_smollm2_matches_the_header_of_the_real_file():
    header = json.loads(sample.HEADER.read_bytes())
    end = max(entry["data_offsets"][1] for entry in header.values() if "shape" in entry)
    assert weight_bytes(from_config(read_config(sample.CONFIG)), fl.BF16) == end == 269_030_016


@pytest.mark.parametrize("scheme", [p for p in PRECISIONS if isinstance(p, Scheme)], ids=str)
def test_quantized_sizes_are_those_of_the_packed_bytes(scheme):
    small = {"vocab_size": 70, "num_hidden_layers": 1, "intermediate_size": 200}
    model = from_config(CONFIGS["SmolLM2-135M"] | small)
    shapes = [(576, 576), (192, 576), (192, 576), (576, 576), (200, 576), (200, 576), (576, 200)]
    *linear, table = (fl.quantize(np.ones(shape), scheme).nbytes for shape in [*shapes, (70, 576)])
    norms = 3 * 576 * 2
    assert weight_bytes(model, scheme) == sum(linear) + norms + 70 * 576 * 2
    assert weight_bytes(model, scheme, quantize_embeddings=True) == sum(linear) + norms + table


def test_round_counts():
    seven, seventy = Model.of_count(6_970_000_000), Model.of_count(70 * 10**9)
    precisions = (fl.FP32, fl.FP16, fl.E4M3, fl.MXFP4)
    assert [round(weight_bytes(seven, p) / GB, 1) for p in precisions] == [27.9, 13.9, 7.0, 3.7]
    assert [round(weight_bytes(seventy, p) / GB) for p in precisions[1:]] == [140, 70, 37]
    setup = Setup(Device("", 80 * GB, 3300 * GB))
    rates = [budget(seven, p, setup).tokens_per_second for p in (fl.FP16, fl.MXFP4)]
    assert [round(1000 / rate, 1) for rate in rates] == [4.2, 1.1]
    assert kv_bytes(seven, 100) is None
    assert training_bytes(seventy) == 1120 * GB
    assert [DEVICES[d].bandwidth / GB for d in ("H100", "A100", "RTX 4090")] == [3350, 2039, 1008]


def test_a_step_reads_the_cache_and_the_weights_that_it_uses():
    def read(name, batch):
        plan = budget(MODELS[name], fl.BF16, Setup(DEVICES["H100"], 1000, batch))
        assert plan.tokens_per_second == pytest.approx(batch * 3350 * GB / plan.read_per_step)
        return (plan.read_per_step - batch * 1000 * 131_072) / 2

    assert read("Llama-3-8B", 1) == pytest.approx(8_030_261_248 - 128_255 * 4096)
    idle_experts = 6 * 32 * 3 * 4096 * 14336
    assert read("Mixtral-8x7B", 1) == pytest.approx(46_702_792_704 - idle_experts - 31_999 * 4096)
    assert read("Mixtral-8x7B", 100) == pytest.approx(46_702_792_704, rel=0.01)


def test_fitting_is_exact_to_the_byte():
    def plan(memory):
        return budget(MODELS["GPT-2"], fl.FP16, Setup(Device("", memory), 10, 3, headroom=7))

    needed = 2 * 124_439_808 + 30 * 36_864 + 7
    assert (plan(needed).spare, plan(needed).devices_needed) == (0, 1)
    assert (plan(needed - 1).spare, plan(needed - 1).devices_needed) == (-1, 2)
    assert [plan(memory).largest_batch for memory in (needed, needed - 1, 99)] == [3, 2, 0]


def test_several_devices_add_their_memory_headroom_and_bandwidth():
    def plan(count):
        return budget(MODELS["Llama-3-70B"], fl.BF16, Setup(replace(DEVICES["H100"], count=count)))

    one, two = plan(1), plan(2)
    assert one.spare < 0 < two.spare == one.spare + DEVICES["H100"].memory - one.setup.reserved
    assert one.devices_needed == two.devices_needed == plan(5).devices_needed == 2
    assert two.tokens_per_second == pytest.approx(2 * one.tokens_per_second)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "t5"}, "'t5'"),
        ({"model_type": None}, "does not give model_type"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "LlamaForSequenceClassification"),
        ({"hidden_size": None}, "does not give hidden_size"),
        ({"hidden_size": "4096"}, "hidden_size must be a whole number"),
        ({"num_attention_heads": 0}, "num_attention_heads must be a whole number"),
        ({"num_hidden_layers": True}, "num_hidden_layers must be a whole number"),
        ({"tie_word_embeddings": "false"}, "true or false"),
        ({"num_hidden_layers": 10**6}, "num_hidden_layers must be a whole number from 1 to"),
        ({"hidden_size": 2**31, "intermediate_size": 2**31}, "more than 1e18 parameters"),
        ({"text_config": [1]}, "text_config must be a group of settings"),
    ],
)
def test_what_cannot_be_counted_is_refused_by_name(change, cause):
    with pytest.raises(ValueError, match=cause):
        from_config(CONFIGS["Llama-3-8B"] | change)

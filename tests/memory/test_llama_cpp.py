"""The rows named for llama.cpp's types, against the real llama-quantize."""

import math
import os
import re
import shutil
import subprocess

import gguf
import numpy as np
import pytest

from floatlab.memory import CONFIGS, GB, MIXES, MODELS, Model, from_config, weight_bytes
from floatlab.memory.llama_cpp import BLOCKS

LLAMA = CONFIGS["Llama-3-8B"]
CASES = {
    "Llama-3-8B": LLAMA,
    "eight experts": CONFIGS["Mixtral-8x7B"] | {"num_hidden_layers": 9, "intermediate_size": 512},
    "many experts": CONFIGS["Mixtral-8x7B"] | {"num_local_experts": 20, "num_hidden_layers": 11},
    "tied, in rows that are not whole blocks of 256": CONFIGS["SmolLM2-135M"],
    "rows that are not whole blocks of 32": LLAMA | {"intermediate_size": 14000},
}


def gguf_shapes(config):
    """The tensors that llama.cpp's converter writes for a Llama or a Mixtral."""
    width, inner, vocabulary = (
        config[f"{key}_size"] for key in ("hidden", "intermediate", "vocab")
    )
    keys = width // config["num_attention_heads"] * config["num_key_value_heads"]
    layer = {"attn_q": (width, width), "attn_k": (keys, width), "attn_v": (keys, width)}
    layer |= {"attn_output": (width, width), "attn_norm": (width,), "ffn_norm": (width,)}
    mlp = {"ffn_gate": (inner, width), "ffn_up": (inner, width), "ffn_down": (width, inner)}
    if experts := config.get("num_local_experts"):
        mlp = {f"{name}_exps": (experts, *shape) for name, shape in mlp.items()}
        mlp["ffn_gate_inp"] = (experts, width)
    shapes = {"token_embd": (vocabulary, width), "output_norm": (width,)}
    shapes |= {} if config["tie_word_embeddings"] else {"output": (vocabulary, width)}
    for n in range(config["num_hidden_layers"]):
        shapes |= {f"blk.{n}.{name}": shape for name, shape in (layer | mlp).items()}
    return shapes


def write_hollow_gguf(path, config):
    """The header, and a hole in place of the weights, which a dry run does not read."""
    writer, size = gguf.GGUFWriter(path, "llama"), 0
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_expert_count(config.get("num_local_experts", 0))
    writer.add_expert_used_count(config.get("num_experts_per_tok", 0))
    for name, shape in gguf_shapes(config).items():
        dtype = np.dtype("f4" if len(shape) == 1 or "gate_inp" in name else "f2")
        writer.add_tensor_info(f"{name}.weight", shape, dtype, math.prod(shape) * dtype.itemsize)
        size += math.prod(shape) * dtype.itemsize + 32
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    os.truncate(path, path.stat().st_size + size)


@pytest.mark.parametrize("case", CASES)
def test_sizes_are_those_of_llama_quantize(case, tmp_path):
    if not (program := os.environ.get("LLAMA_QUANTIZE") or shutil.which("llama-quantize")):
        pytest.skip("needs llama.cpp's llama-quantize, on the PATH or in LLAMA_QUANTIZE")
    path = tmp_path / "model.gguf"
    write_hollow_gguf(path, CASES[case])
    try:
        for name, mix in MIXES.items():
            if "of 32" in case and name in ("Q8_0", "Q4_0"):
                continue  # llama.cpp has no fallback for these two, and makes no file
            run = subprocess.run([program, "--dry-run", path, name], capture_output=True, text=True)
            theirs = float(re.search(r"quant size += +([\d.]+) MiB", run.stderr)[1])
            ours = weight_bytes(from_config(CASES[case]), mix) / 2**20
            assert ours == pytest.approx(theirs, abs=0.01), name
    finally:
        path.unlink()


def test_blocks_are_those_of_the_gguf_package():
    for name, block in BLOCKS.items():
        assert gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[name]] == block


def test_llama_3_8b():
    sizes = [weight_bytes(MODELS["Llama-3-8B"], MIXES[name]) for name in ("Q4_0", "Q8_0")]
    assert [round(size / GB, 2) for size in sizes] == [4.65, 8.53]


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].parameters > 6e9])
def test_a_bare_count_is_within_two_percent_of_each_large_preset(name):
    count = Model.of_count(MODELS[name].parameters)
    for mix in MIXES.values():
        assert weight_bytes(count, mix) == pytest.approx(weight_bytes(MODELS[name], mix), rel=0.02)

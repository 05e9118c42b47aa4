"""Which of a checkpoint's tensors are weights, and which of their values share a scale."""

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import floatlab as fl
from floatlab.errors import InputError
from floatlab.models.survey import float_tensors

E4M3 = ml_dtypes.float8_e4m3fn


def values(*shape, dtype=np.float32):
    return np.random.default_rng(0).standard_t(3, shape).astype(dtype)


@pytest.fixture(params=["file", "memory"])
def stored(request, tmp_path):
    def store(tensors):
        save_file(tensors, tmp_path / "model.safetensors")
        return tmp_path if request.param == "file" else tensors

    return store


@pytest.mark.parametrize(
    ("name", "shape", "axis", "beside"),
    [
        ("layer4.1.conv2.weight", (16, 8, 3, 3), 0, {}),
        ("patch_embedding.weight", (16, 3, 32, 32), 0, {}),
        ("encoder.conv1.weight", (16, 8, 128), 0, {}),
        ("features.0.weight", (16, 8, 9), 0, {}),
        ("tensor", (16, 8, 3, 3), 0, {}),
        ("up.weight", (8, 16, 2, 2), 1, {"up.bias": (16,)}),
        ("deconv.weight", (8, 8, 2, 2), 1, {}),
        ("dense.kernel", (8, 16), 1, {}),
        ("h.0.attn.c_attn.weight", (8, 24), 1, {}),
        ("h.0.attn.c_proj.weight", (8, 8), 1, {"h.0.attn.c_attn.weight": (8, 24)}),
        ("h.0.mlp.c_proj.weight", (32, 8), 1, {"h.0.mlp.c_fc.weight": (8, 32)}),
        # As in nanoGPT and StarCoder, which have GPT-2's names and ordinary layers.
        ("h.0.attn.c_proj.weight", (8, 8), 0, {"h.0.attn.c_attn.weight": (24, 8)}),
        ("h.0.mlp.c_proj.weight", (8, 32), 0, {"h.0.mlp.c_fc.weight": (32, 8)}),
        ("q_proj.weight", (8, 16), 0, {"q_proj.bias": (8,)}),
    ],
)
def test_a_channel_is_one_output(stored, name, shape, axis, beside):
    x = values(*shape)
    source = stored({name: x, **{other: values(*sides) for other, sides in beside.items()}})
    loss = fl.survey(source, "int8").tensors[name].losses["int8"]
    rest = tuple(n for n in range(x.ndim) if n != axis)
    scale = np.abs(x).max(rest, keepdims=True) / 127
    rounded = np.rint(x / scale) * scale.astype(np.float16)
    assert loss.error == pytest.approx(np.linalg.norm(rounded - x) / np.linalg.norm(x), 0.01)
    assert loss.nbytes == x.size + 2 * shape[axis]


@pytest.mark.parametrize(
    ("shapes", "rows"),
    [
        ({"hidden": (2, 5, 16)}, [(2, 5, 16)]),
        ({"blk.0.ffn_up_exps.weight": (4, 8, 16)}, [(4, 8, 16)]),
        ({"e.gate_up_proj": (4, 24, 8), "e.down_proj": (4, 8, 12)}, [(4, 24, 8), (4, 8, 12)]),
        ({"e.gate_up_proj": (4, 8, 24), "e.down_proj": (4, 12, 8)}, [(4, 24, 8), (4, 8, 12)]),
    ],
)
def test_activations_and_stacks_of_experts_are_not_convolutions(shapes, rows):
    wanted, _ = float_tensors({name: values(*shape) for name, shape in shapes.items()})
    assert [tensor.rows_shape for tensor in wanted] == rows


@pytest.mark.slow
def test_every_layer_of_gpt2_has_a_row_for_each_output():
    transformers = pytest.importorskip("transformers")
    config = transformers.GPT2Config(n_embd=8, n_layer=1, n_head=2, add_cross_attention=True)
    model = transformers.GPT2Model(config)
    rows = {tensor.name: tensor.rows_shape for tensor in float_tensors(model)[0]}
    layers = {n: m for n, m in model.named_modules() if isinstance(m, transformers.Conv1D)}
    assert len(layers) == 7
    for name, layer in layers.items():
        assert rows[f"{name}.weight"] == (layer.nf, layer.nx)


def test_stored_masks_are_not_weights(stored):
    masks = {
        "h.0.attn.bias": np.tril(np.ones((1, 1, 8, 8))),
        "h.0.attn.masked_bias": np.array(-1e9),
    }
    result = fl.survey(stored({**masks, "h.0.mlp.bias": values(8), "mask": values(8, 8)}), "FP16")
    assert set(result.tensors) == {"h.0.mlp.bias", "mask"}
    assert {tensor.name for tensor in result.skipped} == set(masks)


def zeros(dtype, *shape):
    return np.zeros(shape, dtype)


AWQ = {"qweight": zeros("i4", 128, 2), "qzeros": zeros("i4", 1, 2), "scales": zeros("f2", 1, 16)}
NF4 = {
    "weight": zeros("u1", 64, 1),
    "weight.absmax": zeros("f4", 2),
    "weight.quant_map": zeros("f4", 16),
    "weight.nested_absmax": zeros("f4", 1),
    "weight.quant_state.bitsandbytes__nf4": zeros("u1", 80),
}
PACKED_LAYERS = {
    "AWQ": AWQ,
    "GPTQ": AWQ | {"g_idx": zeros("i4", 128)},
    "bitsandbytes": NF4,
    "bitsandbytes in floats": NF4 | {"weight": zeros(ml_dtypes.bfloat16, 32, 1)},
    "LLM.int8": {"weight": zeros("i1", 4, 8), "SCB": zeros("f4", 4)},
    "compressed-tensors": {"weight_packed": zeros("i4", 4, 8), "weight_scale": zeros("f2", 4, 2)},
    "NVFP4": {
        "weight": zeros("u1", 4, 16),
        "weight_scale": zeros(E4M3, 4, 2),
        "weight_scale_2": zeros("f4"),
        "input_scale": zeros("f4"),
    },
    "MLX": {"weight": zeros("u4", 4, 8), "scales": zeros("f2", 4, 1), "biases": zeros("f2", 4, 1)},
    "FP8 with scales that do not fit": {"weight": zeros(E4M3, 8, 8), "scale": zeros("f4", 5, 5)},
}


@pytest.mark.parametrize("kind", PACKED_LAYERS)
def test_packed_codes_and_their_scales_are_not_weights(stored, kind):
    layer = {f"mlp.up.{name}": x for name, x in PACKED_LAYERS[kind].items()}
    kept = {"embed.weight": values(4, 8), "mlp.up.bias": values(4), "mlp.up_norm.scale": values(4)}
    source = stored(layer | kept | {"attn.k_scale": zeros("f4")})
    result = fl.survey(source, "FP16")
    assert set(result.tensors) == set(kept)
    assert "without its packed layers" in repr(result)
    with pytest.raises(InputError, match="already quantized"):
        fl.survey(source, only="mlp")


@pytest.mark.parametrize(
    ("name", "scales", "block"),
    [
        ("weight_scale", (), (192, 256)),
        ("weight_scale", (1,), (192, 256)),
        ("weight_scale", (192,), (1, 256)),
        ("weight_scale", (192, 1), (1, 256)),
        ("weight_scale_inv", (2, 2), (128, 128)),
    ],
)
def test_fp8_weights_are_their_codes_times_their_scales(stored, name, scales, block):
    codes, scale = values(192, 256, dtype=E4M3), np.asarray(abs(values(*scales)))
    layer = {"up.weight": codes, f"up.{name}": scale, "up.input_scale": zeros("f4")}
    [weight], _ = float_tensors(stored(layer))
    spread = np.kron(scale.reshape(-(-192 // block[0]), -1), np.ones(block, np.float32))[:192]
    np.testing.assert_array_equal(weight.read(), codes.astype(np.float32) * spread)
    assert weight.nbytes == codes.nbytes + scale.nbytes


@pytest.mark.slow
def test_mxfp4_decodes_as_transformers_decodes_it(stored):
    torch = pytest.importorskip("torch")
    mxfp4 = pytest.importorskip("transformers.integrations.mxfp4")
    rng = np.random.default_rng(0)
    blocks = rng.integers(0, 256, (2, 6, 3, 16), np.uint8)
    scales = rng.integers(115, 130, (2, 6, 3), np.uint8)
    [weight], _ = float_tensors(
        stored({"e.down_proj_blocks": blocks, "e.down_proj_scales": scales})
    )
    expected = mxfp4.convert_moe_packed_tensors(torch.tensor(blocks), torch.tensor(scales))
    np.testing.assert_array_equal(weight.read(), expected.float().transpose(1, 2).numpy())
    assert weight.rows_shape == (2, 6, 96)

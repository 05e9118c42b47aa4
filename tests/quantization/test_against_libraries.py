"""Each ready scheme against the library that defines it."""

from statistics import NormalDist

import gfloat
import gfloat.formats
import gguf
import ml_dtypes
import numpy as np
import pytest

import floatlab as fl
from floatlab.models import sample
from floatlab.quantization import mx_scheme


def awkward_weights(rows, columns=128, lowest=-30, highest=12):
    """Rows of very different sizes: smooth, full of ties, sparse, one-signed, constant, zero."""
    rng = np.random.default_rng(rows)
    w = rng.standard_t(3, (rows, columns)).clip(-20, 20)
    w[1::4] = rng.integers(-16, 17, w[1::4].shape) / 4
    w[2::8] = rng.integers(-254, 255, w[2::8].shape) / 2
    w[2::8, ::16] = 127
    w[3::8] *= rng.random(w[3::8].shape) < 0.1
    w[4], w[8], w[12], w[16], w[20] = abs(w[4]), -abs(w[8]), 0.3, 0.0, -0.0
    return (w * 2.0 ** rng.integers(lowest, highest, (rows, 1))).astype(np.float32)


def same_bits(a, b):
    return a.dtype == b.dtype and a.shape == b.shape and a.tobytes() == b.tobytes()


@pytest.mark.parametrize("scheme", [fl.Q4_0, fl.Q8_0], ids=str)
@pytest.mark.parametrize("source", ["awkward", "real", "float64", "float16", "stack"])
def test_gguf_blocks_are_byte_identical(scheme, source):
    w = {
        "awkward": lambda: awkward_weights(9000),
        "real": lambda: sample.weights("q_proj"),
        "float64": lambda: np.random.default_rng(1).normal(size=(64, 64)),
        "float16": lambda: awkward_weights(200, highest=5).astype(np.float16),
        "stack": lambda: awkward_weights(60).reshape(3, 20, 128),
    }[source]()
    kind = gguf.GGMLQuantizationType[scheme.name]
    theirs, q = gguf.quantize(w, kind), fl.quantize(w, scheme)
    assert q.tobytes() == theirs.tobytes()
    assert same_bits(q.dequantize().astype(np.float32), gguf.dequantize(theirs, kind))


@pytest.mark.parametrize("scheme", [fl.Q4_0, fl.Q8_0], ids=str)
@pytest.mark.parametrize("columns", [5, 40])
def test_a_short_gguf_block_is_a_block_filled_out_with_zeros(scheme, columns):
    w = awkward_weights(24)[:, :columns]
    padded = np.pad(w, [(0, 0), (0, -columns % 32)])
    theirs = gguf.quantize(padded, gguf.GGMLQuantizationType[scheme.name])
    assert fl.quantize(w, scheme).tobytes() == theirs.tobytes()


@pytest.mark.parametrize(
    ("scheme", "name"),
    [
        (fl.MXFP4, "mxfp4_e2m1"),
        (fl.MXFP8, "mxfp8_e4m3"),
        (mx_scheme(fl.E5M2), "mxfp8_e5m2"),
        (mx_scheme(fl.E3M2), "mxfp6_e3m2"),
        (mx_scheme(fl.E2M3), "mxfp6_e2m3"),
    ],
    ids=str,
)
def test_mx_equals_gfloat(scheme, name):
    w = np.vstack([awkward_weights(150, 32, -150, 120), awkward_weights(24, 32, -140, -120)])
    w[0, 0] = np.nextafter(np.float32(2.0**122), 0)
    info = getattr(gfloat.formats, f"format_info_{name}")
    wide = w.astype(np.float64)
    theirs = np.array([gfloat.quantize_block(info, row, gfloat.compute_scale_amax) for row in wide])
    assert same_bits(fl.quantize(wide, scheme).dequantize(), theirs)
    assert same_bits(fl.quantize(w, scheme).dequantize(), theirs.astype(np.float32))


def test_gguf_breaks_mxfp4_ties_toward_zero_and_we_do_not():
    w = np.pad(np.float32([6, 0.75, 1.75, 3.5]), (0, 28))
    kind = gguf.GGMLQuantizationType.MXFP4
    assert fl.quantize(w, fl.MXFP4).dequantize()[:4].tolist() == [6, 1, 2, 4]
    assert gguf.dequantize(gguf.quantize(w, kind), kind)[:4].tolist() == [6, 0.5, 1.5, 3]


def test_mxfp4_equals_torchao_on_real_weights_and_their_ties():
    torch = pytest.importorskip("torch")
    mx = pytest.importorskip("torchao.prototype.mx_formats.mx_tensor")
    w = sample.weights("v_proj")
    w[0, :4] = [6, 0.75, 1.75, 3.5]
    theirs = mx.MXTensor.to_mx(torch.from_numpy(w), torch.float4_e2m1fn_x2, 32)
    assert same_bits(fl.quantize(w, fl.MXFP4).dequantize(), theirs.dequantize().numpy())


@pytest.mark.parametrize("spread", [1, 8, 30])
def test_nvfp4_equals_torchao(spread):
    torch = pytest.importorskip("torch")
    nvfp4 = pytest.importorskip("torchao.prototype.mx_formats.nvfp4_tensor")
    for w in (
        awkward_weights(1200, lowest=-spread, highest=1),
        sample.weights("down_proj") / spread,
    ):
        tensor = torch.from_numpy(w)
        whole = nvfp4.per_tensor_amax_to_scale(tensor.abs().max())
        theirs = nvfp4.NVFP4Tensor.to_nvfp4(tensor, per_tensor_scale=whole)
        q = fl.quantize(w, fl.NVFP4)
        parts = [theirs.qdata, theirs.scale, whole.reshape(1)]
        assert q.tobytes() == b"".join(part.view(torch.uint8).numpy().tobytes() for part in parts)
        assert same_bits(q.dequantize(), theirs.dequantize().numpy())


@pytest.mark.parametrize(
    ("fmt", "dtype"),
    [
        (fl.E4M3, ml_dtypes.float8_e4m3fn),
        (fl.E5M2, ml_dtypes.float8_e5m2),
        (fl.E4M3FNUZ, ml_dtypes.float8_e4m3fnuz),
        (fl.E2M3, ml_dtypes.float6_e2m3fn),
        (fl.E2M1, ml_dtypes.float4_e2m1fn),
    ],
    ids=str,
)
def test_float_elements_equal_ml_dtypes_at_every_midpoint_and_beside_it(fmt, dtype):
    values = fl.all_values(fmt).astype(np.float32)
    middle = (values[1:] + values[:-1]) / 2
    w = np.concatenate([values, middle, np.nextafter(middle, 0), np.nextafter(middle, np.inf)])
    w = np.concatenate([w, -w])
    q = fl.quantize(w, fl.fp8_scheme(fmt))
    assert q.scales.tolist() == [1]
    assert same_bits(q.codes, w.astype(dtype).view(np.uint8))


def test_nf4_levels_are_normal_quantiles_to_within_2e_7():
    def side(count):
        quantiles = [NormalDist().inv_cdf(p) for p in np.linspace(0.9677083, 0.5, count + 1)[:-1]]
        return np.array(quantiles) / quantiles[0]

    derived = np.sort([*-side(7), 0, *side(8)])
    assert 0 < abs(derived - fl.NF4.element.levels).max() < 2e-7


def test_nf4_picks_the_nearest_level():
    w = sample.weights("v_proj").astype(np.float64).reshape(-1, 64)
    levels, absmax = np.array(fl.NF4.element.levels), abs(w).max(axis=1, keepdims=True)
    nearest = abs((w / absmax)[..., None] - levels).argmin(axis=-1)
    q = fl.quantize(w, fl.NF4)
    assert np.array_equal(q.codes, nearest)
    assert np.array_equal(q.dequantize(), levels[nearest] * absmax)


@pytest.mark.parametrize("shape", [(7, 33), (8, 5, 3, 3), (3, 5), (500, 101), (4, 128)])
@pytest.mark.parametrize("order", "CF")
def test_nf4_blocks_run_on_across_rows(shape, order):
    """bitsandbytes flattens a tensor in row-major order, and only then cuts blocks of 64."""
    w = np.random.default_rng(0).normal(size=shape).astype(np.float32, order=order)
    blocks = np.split(w.ravel(), range(64, w.size, 64))
    levels = np.float32(fl.NF4.element.levels)
    expected = [
        levels[abs(block[:, None] / abs(block).max() - levels).argmin(axis=1)] * abs(block).max()
        for block in blocks
    ]
    q = fl.quantize(w, fl.NF4)
    assert same_bits(q.dequantize(), np.concatenate(expected).reshape(shape))
    assert q.nbytes == fl.NF4.nbytes(shape) == (w.size + 1) // 2 + 4 * len(blocks)
    assert q.scales.shape == ((4, 2) if shape == (4, 128) else (len(blocks),))

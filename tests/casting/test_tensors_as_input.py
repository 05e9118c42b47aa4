"""What a PyTorch user holds goes into the library, exactly."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import floatlab as fl
from floatlab.casting.arrays import as_numpy
from floatlab.checks.calls import plain
from floatlab.errors import InputError
from floatlab.quantization import relative_error
from floatlab.scaling import fp8, loss

torch = pytest.importorskip("torch")

NARROW = "bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu"


def same_bits(got, expected):
    got, expected = np.asarray(got, np.float64), np.asarray(expected, np.float64)
    return np.array_equal(got, expected, equal_nan=True) and np.array_equal(
        np.signbit(got[got == 0]), np.signbit(expected[got == 0])
    )


@pytest.mark.parametrize("name", [*NARROW.split(), "float16"])
@np.errstate(invalid="ignore")
def test_every_code_of_every_narrow_dtype(name):
    dtype = getattr(torch, name)
    codes = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").reshape(16, -1)
    tensor = torch.from_numpy(codes).view(dtype).requires_grad_()
    expected = codes.view(getattr(ml_dtypes, name, np.float16))
    assert same_bits(as_numpy(tensor), expected)
    assert same_bits(fl.round_to(tensor.T[::3], fl.FP32), expected.T[::3])


def test_float64_is_not_narrowed_on_the_way():
    x = torch.tensor([1 + 2**-8 + 2**-40], dtype=torch.float64, requires_grad=True)
    assert fl.round_to(x, fl.BF16) == [1.0078125]


USES = {
    "round_to": lambda x: fl.round_to(x, fl.E4M3),
    "encode": lambda x: fl.encode(x, fl.E5M2),
    "spacing": lambda x: fl.spacing(x, fl.FP16),
    "quantize": lambda x: fl.quantize(x, fl.Q4_0).dequantize(),
    "add": lambda x: fl.Arithmetic(fl.E4M3).add(x, x[0]),
    "dot": lambda x: fl.Arithmetic(fl.BF16).dot(x, x),
    "explain": lambda x: list(repr(fl.explain(x[0, 0], fl.E4M3)).encode()),
    "a list of tensors": lambda x: fl.round_to([x[0, 0], np.inf, x[1, 1]], fl.E5M2),
    "relative_error": lambda x: relative_error(x[0], x[1]),
    "amax": fp8.amax,
    "delayed scaling": lambda x: fp8.DelayedScaling().step(x),
    "unscale": lambda x: loss.unscale(x, 8),
    "plain": lambda x: plain([x, x[0, 0]])[0],
}


@pytest.mark.parametrize("use", USES)
def test_a_layers_weight_does_what_its_values_do(use):
    values = np.random.default_rng(0).normal(size=(4, 32)).astype(ml_dtypes.bfloat16)
    values = values.astype(np.float32)
    weight = torch.nn.Parameter(torch.tensor(values).bfloat16())
    assert same_bits(USES[use](weight), USES[use](values))
    assert same_bits(weight.tolist(), values)


@pytest.mark.filterwarnings("ignore")
def test_other_layouts_give_their_values():
    x = torch.tensor([[0, 1.5], [-2, 0]])
    negated_lazily = torch.complex(x, -x).conj().imag
    stored_as_int8 = torch.quantize_per_tensor(x, 0.5, 0, torch.qint8)
    for tensor in (x.bfloat16().to_sparse(), x.to_sparse_csr(), negated_lazily, stored_as_int8):
        assert as_numpy(tensor).tolist() == x.tolist()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: torch.ones(2, device="meta"), "meta"),
        (lambda: torch.ones(2, dtype=torch.complex64), "complex"),
        (lambda: torch.ones(2, dtype=torch.uint8).view(torch.float4_e2m1fn_x2), "FP4"),
        (lambda: torch.nested.nested_tensor([torch.ones(1), torch.ones(2)]), "ordinary"),
        (lambda: torch.nn.LazyLinear(2).weight, "Uninitialized"),
    ],
)
def test_a_tensor_without_plain_values_is_refused_by_name(make, cause):
    with pytest.raises(InputError, match=cause):
        fl.round_to(make(), fl.FP16)


@pytest.mark.slow
def test_importing_the_whole_library_does_not_import_torch():
    program = """
import importlib, pkgutil, sys, floatlab
for module in pkgutil.walk_packages(floatlab.__path__, "floatlab."):
    # The last two are imported only for an assignment that imports torch itself.
    if not module.name.endswith(("__main__", "torch_harness", "torch_warm_up")):
        importlib.import_module(module.name)
sys.exit("torch" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_convolution_is_not_given_a_scale_for_every_three_weights():
    weight, scheme = torch.nn.Conv2d(8, 4, 3).weight, fl.int_scheme(8, "channel")
    stored = fl.quantize(weight, scheme)
    amax = weight.detach().abs().amax((1, 2, 3), keepdim=True)
    assert stored.scales.ravel() == pytest.approx(amax.ravel().numpy() / 127, rel=1e-3)
    assert stored.codes.shape == weight.shape
    assert (abs(torch.from_numpy(stored.dequantize()) - weight) <= 0.51 * amax / 127).all()
    assert fl.quantize(weight, fl.fp8_scheme()).shape == fl.quantize(weight, fl.NF4).shape


def test_what_a_pytorch_user_may_try_first_gets_a_next_step():
    layer = torch.nn.Linear(2, 2)
    for call, step in [
        (lambda: fl.quantize(layer, fl.NF4), "layer.weight"),
        (lambda: fl.round_to(layer.state_dict(), fl.BF16), "fl.survey"),
        (lambda: fl.round_to(layer.weight, torch.bfloat16), "pass fl.BF16"),
        (lambda: fl.round_to(layer.weight, fl.MXFP4), "fl.quantize"),
        (lambda: fl.decode(torch.tensor([-1.0]).half().view(torch.int16), fl.FP16), "uint16"),
    ]:
        with pytest.raises((TypeError, ValueError), match=step):
            call()

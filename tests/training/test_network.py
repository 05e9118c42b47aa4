"""The network against PyTorch's autograd and autocast, and the loop around it."""

import numpy as np
import pytest

from floatlab.casting import round_to
from floatlab.formats import BF16, E4M3, FP16, FP32, FP64
from floatlab.scaling.loss import DynamicScaler
from floatlab.training import first_gradients, network, train
from floatlab.training.adam import Adam


def problem():
    rng = np.random.default_rng(0)
    inputs, targets = network.make_examples(rng)
    return network.initial_parameters(rng), inputs, targets


@pytest.mark.parametrize(
    ("fmt", "dtype", "scale"),
    [(FP32, "float32", 1), (FP16, "float16", 1), (FP16, "float16", 2**16), (BF16, "bfloat16", 1)],
)
def test_gradients_are_those_of_pytorchs_mixed_precision(fmt, dtype, scale):
    torch = pytest.importorskip("torch")
    parameters, inputs, targets = problem()
    loss, ours = network.loss_and_gradients(
        parameters, inputs, targets, lambda x: round_to(x, fmt), scale
    )

    layers = [
        [torch.tensor(part, requires_grad=True) for part in layer]
        for layer in network.layers_of(parameters)
    ]
    value = torch.tensor(inputs)
    with torch.autocast("cpu", getattr(torch, dtype), enabled=fmt != FP32):
        for weights, bias in layers:
            output = torch.nn.functional.linear(value, weights.T, bias)
            value = output.sigmoid()
        their_loss = torch.nn.functional.mse_loss(output, torch.tensor(targets))
    (their_loss * scale).backward()

    assert loss == pytest.approx(their_loss.item(), rel=1e-4)
    for mine, theirs in zip(network.layers_of(ours.parameters), layers, strict=True):
        mine, theirs = np.vstack(mine), np.vstack([part.grad for part in theirs])
        # The order of the FP32 additions differs, and that can move a rounding by a step.
        # Among subnormals, each of the 512 examples can add such a step.
        slack = max(4 * fmt.eps, 1e-5) * abs(theirs).max() + 128 * fmt.smallest_subnormal
        assert abs(mine - theirs).max() <= slack
        assert mine.any() == theirs.any()


@pytest.mark.parametrize("fmt", [FP16, BF16, E4M3], ids=repr)
def test_everything_that_is_passed_on_is_a_value_of_the_format(fmt):
    parameters, inputs, targets = problem()

    def store(x):
        return round_to(x, fmt)

    _, gradients = network.loss_and_gradients(parameters, inputs, targets, store, 1024)
    values = network.forward(store(parameters), inputs, store)
    for array in (*values, *gradients.outputs, gradients.parameters):
        np.testing.assert_array_equal(store(array), array)


def test_adam_is_pytorchs():
    torch = pytest.importorskip("torch")
    weights = torch.zeros(6, requires_grad=True)
    theirs, ours, total = torch.optim.Adam([weights], lr=0.005), Adam(6, 0.005), 0
    sizes = 10.0 ** np.arange(-10, 2, 2)
    for gradient in np.float32(np.random.default_rng(0).normal(1, 1, (30, 6)) * sizes):
        weights.grad = torch.tensor(gradient)
        theirs.step()
        total += ours.update(gradient)
    np.testing.assert_allclose(total, weights.detach(), rtol=1e-4)


def test_a_power_of_two_scale_changes_nothing_where_nothing_underflows():
    plain, scaled = (train(BF16, scale, steps=10, progress=False) for scale in (1, 4096))
    np.testing.assert_array_equal(plain.weights, scaled.weights)


def test_an_overflowing_step_is_skipped_and_the_dynamic_scale_backs_off():
    fixed = train(FP16, 2**30, steps=5, progress=False)
    assert fixed.skipped.all()
    np.testing.assert_array_equal(fixed.weights, problem()[0])

    run = train(FP16, DynamicScaler(2**30), steps=20, progress=False)
    skips = run.skipped.argmin()
    assert skips > 5
    assert list(run.scales[: skips + 1]) == [2 ** (30 - step) for step in range(skips + 1)]
    assert run.losses[-1] < run.losses[skips] == run.losses[0]


def test_a_run_carries_on_from_another_and_shows_progress(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)  # A pipe gets no bar.
    whole = train(FP32, steps=6, seed=3, progress=False)
    assert capsys.readouterr().err == ""
    rest = train(FP32, steps=1, start=train(FP32, steps=5, seed=3))
    assert rest.losses[0] == whole.losses[5]
    assert "0/5" in capsys.readouterr().err


@pytest.mark.parametrize("fmt", [E4M3, FP64], ids=repr)
def test_any_format_can_be_tried(fmt):
    run = train(fmt, 256, master=fmt, steps=3, progress=False)
    assert repr(run).startswith(f"{fmt!r}, scale 256, no master copy: loss 1.1")
    assert first_gradients(fmt, 256).outputs[-1].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"steps": 0}, "steps"), ({"scale": 0}, "scale"), ({"learning_rate": -1}, "learning rate")],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        train(FP16, **options)

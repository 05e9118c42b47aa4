import math

import numpy as np
import pytest

import floatlab as fl
from floatlab.explorers import overflow_underflow as explore
from floatlab.views.magnitudes import Magnitudes
from lesson_kit import LessonTests


@np.errstate(all="ignore")
def stages(compute, *given, fmt=fl.FP16):
    return [values for _, values in compute(fl.Arithmetic(fmt), *given)]


def result(compute, *given, fmt=fl.FP16):
    return stages(compute, *given, fmt=fmt)[-1]


def softmax_works(top, shift=False, fmt=fl.FP16):
    right = np.exp([0, 1, 2]) / np.exp([0, 1, 2]).sum()
    return np.allclose(result(explore.softmax_stages, top, shift, fmt=fmt), right, rtol=0.01)


def pytorchs_second_moment(dtype):
    torch = pytest.importorskip("torch")
    weight = torch.zeros(1, dtype=getattr(torch, dtype), requires_grad=True)
    optimizer = torch.optim.Adam([weight])
    for gradient in [1] * 5000 + [0.01] * 5000:
        weight.grad = torch.full_like(weight, gradient)
        optimizer.step()
    return optimizer.state[weight]["exp_avg_sq"].item()


class TestOverflowUnderflow(LessonTests):
    name = "04_overflow_underflow"

    def test_the_token_vanishes_and_comes_back(self, lesson):
        rms_norm, token, half = lesson["rms_norm"], lesson["token"], lesson["half"]
        right = token / np.sqrt(np.mean(token.astype(float) ** 2))
        assert np.isfinite(np.float16([token, right])).all()
        assert not rms_norm(token, half).any()
        assert np.allclose(rms_norm(lesson["shrunk"], half), right, rtol=0.01, atol=1e-5)
        assert math.isnan(half.divide(lesson["total"], half.multiply(*[lesson["length"]] * 2)))
        lesson.says(f"{np.isinf(half.multiply(token, token)).sum()} of its squares overflow")
        assert "overflow encountered" in lesson.printed

    def test_the_histogram(self, lesson):
        activations = lesson["activations"]
        plain, squares = Magnitudes(activations), Magnitudes(activations**2)
        assert activations.shape == (64, 576)
        assert [plain.fates(fl.FP16, scale).overflowed for scale in (2, 4)] == [0, 1]
        lesson.says(f"is {plain.sizes[-1]:,.0f}", f"just {np.median(plain.sizes)}")
        lesson.says(f"squares, {squares.fates(fl.FP16).overflowed} overflow")
        span = math.log2(squares.sizes[-1] / squares.sizes[0])
        room = math.log2(fl.FP16.max / fl.FP16.smallest_subnormal)
        lesson.says(f"about {span:.0f} binades, where FP16 has {room:.0f}")
        assert squares.fates(fl.BF16).normal == squares.sizes.size

    @np.errstate(over="ignore")
    def test_the_thresholds(self, lesson):
        assert np.float16([65505, 65519, 65520, 70000]).tolist() == [65504] * 2 + [math.inf] * 2
        assert np.float16([1e-8, 2e-8, 2**-25, 3e-8]).tolist() == [0, 0, 0, 2**-24]
        lesson.says(f"halfway point is {(65504 + 2**16) // 2}", f"or {2**-25 * 1e8:.2f} × 10⁻⁸")
        assert "inf\nE4M3 ends at 448, and stores a million as nan" in lesson.printed
        assert "E2M1 ends at 6, and stores a million as 6" in lesson.printed

    def test_the_length(self, lesson):
        sizes = lesson.explorers[1].controls["size"].values
        high = min(size for size in sizes if result(explore.length_stages, size, False) == math.inf)
        low = max(size for size in sizes if result(explore.length_stages, size, False) == 0)
        assert np.isfinite(stages(explore.length_stages, high, False)[1]).all()
        lesson.says(f"At {high:g} times, which is ({3 * high:g}, {4 * high:g})")
        lesson.says(f"their sum, {25 * high**2:g}")
        lesson.says(f"lost at ({3 * low:.5f}, {4 * low:.5f})")
        _, shrunk, _, _, root, back = stages(explore.length_stages, high, True)
        lesson.says("gives ({:g}, {:g})".format(*shrunk), f"is {root}", f"again gives {back:g}")
        roots = fl.all_values(fl.FP16)
        lesson.says(f"From {roots[np.isinf(lesson['half'].multiply(roots, roots))][0]:g} up")
        for size in sizes:
            assert result(explore.length_stages, size, True) == pytest.approx(5 * size, rel=0.02)

    def test_softmax(self, lesson):
        weights = np.exp([0, 1, 2])
        lesson.says(f"{weights[1]:.1f} and {weights[2]:.1f}, and their total is {sum(weights):.1f}")
        lesson.says(f"Only to {max(filter(softmax_works, range(30)))}.")
        assert np.isfinite(stages(explore.softmax_stages, 11, False)[1]).all()
        assert not result(explore.softmax_stages, 11, False).any()
        assert np.isnan(result(explore.softmax_stages, 12, False)).any()
        lost = max(
            top for top in range(-24, 0) if not stages(explore.softmax_stages, top, False)[1].any()
        )
        lesson.says(f"At {lost} all the weights")
        fails = next(top for top in range(101) if not softmax_works(top, fmt=fl.FP32))
        lesson.says(f"until {fails}")
        assert all(softmax_works(top, shift=True) for top in range(-24, 101))

    def test_the_mask(self, lesson):
        attend, half, hidden = lesson["attend"], lesson["half"], lesson["all_hidden"]
        assert attend([0, 1, 2], [0, 0, -1e9], half)[2] == 0
        assert np.allclose(attend([0, 1, 2], hidden, lesson["single"]), 1 / 3)
        assert np.isnan(attend([0, 1, 2], hidden, half)).all()
        lesson.says(f"step at 10⁹ is {np.spacing(np.float32(1e9)):g}")
        first = next(-n for n in range(99) if half.add(-n, -65504) == -math.inf)
        lesson.says(f"a score of {first} or less")

    def test_adam(self, lesson):
        assert result(explore.adam_stages, 1e-4, 1e-8) == math.inf
        assert math.isnan(result(explore.adam_stages, 0, 1e-8))
        lesson.says(f"it is {result(explore.adam_stages, 1e-4, 1e-7):.0f} where it should be 1")
        assert result(explore.adam_stages, 1e-4, 1e-4) == 1
        assert result(explore.adam_stages, 1e-5, 1e-4) == pytest.approx(0.1, rel=0.01)
        assert result(explore.adam_stages, 1000, 1e-8) == 0
        for fmt in (fl.BF16, fl.FP32):
            updates = [result(explore.adam_stages, g, 1e-8, fmt=fmt) for g in (0, 1e-4, 1000)]
            assert updates == pytest.approx([0, 1, 1], rel=0.01)

    def test_adams_average_sticks_in_bf16_as_pytorchs_does(self, lesson):
        wide, narrow = (pytorchs_second_moment(name) for name in ("float32", "bfloat16"))
        lesson.says(f"climbs to {narrow}, and never", f"ends at {wide:.4f}")
        lesson.says(f"about {math.sqrt(narrow / wide):.0f} times too small")
        assert f"FP32  after the gradients of 0.01: {wide:.4f}" in lesson.printed
        for gradient in (1, 0.01):
            assert f"BF16  after the gradients of {gradient}: {narrow:.4f}" in lesson.printed
        below, above = fl.spacing([0.49, 0.5], fl.BF16)
        lesson.says(f"about {below:.3f} below it and {above:.3f} above")

    def test_pytorchs_functions_avoid_the_bugs_and_a_formula_does_not(self, lesson):
        torch = pytest.importorskip("torch")
        x = torch.tensor(lesson["token"]).half()
        right = lesson["rms_norm"](lesson["token"], lesson["single"])
        assert np.allclose(torch.nn.functional.rms_norm(x, x.shape), right, rtol=0.01, atol=1e-5)
        assert torch.cosine_similarity(x, x, dim=0) == 1
        assert torch.linalg.norm(x).item() == pytest.approx(x.double().norm().item(), rel=1e-3)
        ones = torch.ones(3000).half()
        assert ones.sum() == ones.cumsum(0)[-1] == 3000
        assert torch.tensor([10, 11, 12]).half().softmax(0).isfinite().all()
        assert not (x / (x * x).mean().sqrt()).any()
        lesson.says("`x / (x * x).mean().sqrt()` stores the squares in FP16")

    def test_numpy_means_something_else_by_underflow(self, lesson):
        lesson.says(f"Ours is {fl.FP16.smallest_normal / 2**-25:g} times lower")
        assert "underflow\nstored:  [5.e-05]\nNumPy reports underflow\nweights" in lesson.printed
        with np.errstate(under="raise"):
            np.array([2.0**-20, 6.2e-5]).astype(np.float16)  # one is exact, and one is normal
            with pytest.raises(FloatingPointError):
                np.array([5e-5]).astype(np.float16)

    def test_the_table_names_each_trouble(self):
        table = explore.stage_by_stage(explore.adam_stages, fl.FP16, gradient=1e-5, epsilon=1e-7)
        assert all(word in table for word in ("subnormal", "lost to zero", "over 10% out"))
        fine = explore.stage_by_stage(explore.length_stages, fl.FP16, size=1, rescale=False)
        assert fine.count("<strong></strong>") == 4


@pytest.mark.parametrize("fmt", [fl.FP16, fl.E4M3, fl.E5M2])
@pytest.mark.parametrize("flush", [False, True])
def test_fates_agree_with_rounding_every_value(fmt, flush):
    edges = [
        fmt.smallest_subnormal / 2,
        fmt.smallest_normal,
        fmt.max + fl.spacing(fmt.max, fmt) / 2,
    ]
    values = np.append(2 ** np.random.default_rng(0).uniform(-30, 20, 500), edges)
    stored = fl.round_to(values, fmt, flush_subnormals=flush)
    zero, small, finite = (
        np.count_nonzero(test)
        for test in (stored == 0, stored < fmt.smallest_normal, np.isfinite(stored))
    )
    fates = Magnitudes([*(-values / 8), 0, math.nan]).fates(fmt, 8, flush)
    assert fates == (zero, small - zero, finite - small, values.size - finite)


def test_a_tensor_of_zeros_has_no_histogram():
    with pytest.raises(ValueError, match="every value is zero"):
        Magnitudes([0.0, -0.0])

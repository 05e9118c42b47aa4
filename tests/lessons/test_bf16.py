import numpy as np
import pytest

import floatlab as fl
from floatlab.training import train
from lesson_kit import LessonTests


def first_missed(fmt):
    whole = np.arange(5000)
    return int(whole[fl.round_to(whole, fmt) != whole][0])


def progress(run):
    return run.losses[0] - run.final_loss


class TestBf16(LessonTests):
    name = "06_bf16"
    keeps_marks_in_view = True

    def test_counting(self, lesson):
        lesson.says(f"stumbles at {first_missed(fl.BF16)}")
        assert first_missed(fl.FP16) > 2000

    def test_the_two_halves(self, lesson):
        for x in (np.pi, 0.1):
            top, low = divmod(fl.encode(x, fl.FP32), 2**16)
            lesson.says(f"`{top:04X}`", f"`{low:04X}`", f"`{fl.encode(x, fl.BF16):04X}`")
        lesson.says(f"{low / 2**16:.1f} of a step", fl.round_to(np.pi, fl.BF16))
        for x in (257, 259):
            assert "a tie" in lesson.explorers[0].set(x=str(x)).words
            lesson.says(f"giving {fl.round_to(x, fl.BF16):g}")

    @pytest.mark.parametrize(
        ("x", "verdict"),
        [
            ("1e39", "too large even for FP32"),
            ("-1e400", "too large even for FP32"),
            ("1e-50", "too small even for FP32"),
            ("nan", "still NaN"),
            ("inf", "loses nothing"),
            ("0", "loses nothing"),
            ("1.5", "loses nothing"),
        ],
    )
    def test_the_cut_is_not_credited_with_what_fp32_lost(self, lesson, x, verdict):
        assert verdict in lesson.explorers[0].set(x=x).words

    def test_truncation(self, lesson):
        shrinks = 1 - np.mean(lesson["truncated"] / lesson["numbers"])
        lesson.says(f"by {shrinks:.2%} on average", f"keeps {1 - shrinks:.2%}")
        assert "they differ on 50%" in lesson.printed
        assert 1 - (1 - shrinks) ** 100 == pytest.approx(0.25, abs=0.01)
        assert np.isnan(fl.decode(0x7F800001, fl.FP32))
        assert fl.decode(0x7F800001 >> 16, fl.BF16) == np.inf

    def test_range_against_precision(self, lesson):
        sizes = 2.0 ** np.arange(-30, 16)
        finer = sizes[fl.spacing(sizes, fl.FP16) < fl.spacing(sizes, fl.BF16)]
        assert (finer[0], finer[-1]) == (2**-16, 2**15)
        lesson.says(f"about {finer[0] / 1e-5:.1f} × 10⁻⁵", f"above {fl.BF16.eps / 2:.1%}")
        lesson.says(f"{fl.BF16.eps / fl.FP16.eps:g} times farther apart")
        assert "FP16 0.0 inf" in lesson.printed
        assert "e-08 66048.0" in lesson.printed

    def test_bf16_learns_without_scaling(self, lesson):
        assert lesson["bf16"].final_loss < 0.75 < 0.99 < lesson["fp16"].final_loss
        assert lesson["bf16"].zero_gradients[0].max() == 0
        assert lesson["bf16"].zero_gradients[-1].mean() < 0.1
        scaled = train(fl.BF16, 4096, steps=50, progress=False)
        assert list(scaled.losses) == list(lesson["bf16"].losses[:50])

    def test_positions(self, lesson):
        assert list(fl.round_to([996, 1000, 1001, 1004], fl.BF16)) == [996, 1000, 1000, 1004]
        lesson.says(f"only {len(np.unique(lesson['stored']))} different")
        lesson.says(f"the step is {fl.spacing(1000, fl.BF16):g}", "from 65536 to 65792")
        assert list(fl.round_to([65536, 65792, 65793], fl.BF16)) == [65536, 65536, 66048]

    def test_lost_updates(self, lesson):
        assert lesson["weight"] == 1
        lesson.says(1 + fl.BF16.eps)
        explorer = lesson.explorers[3].set(fmt="BF16", weight=1.0)
        assert "and 1 without" in explorer.set(update=0.003).words
        assert "and 2 without" in explorer.set(update=0.004).words
        assert 1.9 < fl.BF16.eps / 0.004 < 2
        assert "and 0.5 without" in explorer.set(update=0.001, weight=0.25).words

    def test_the_master_copy(self, lesson):
        kept, without = lesson["with_master"], lesson["without"]
        # Training magnifies the last-bit differences between CPUs, so these are loose.
        lesson.says("falls by about 0.26", "only about 0.04", "About a sixth", "more than 90%")
        assert (progress(kept), progress(without)) == pytest.approx((0.26, 0.04), rel=0.2)
        assert without.lost_updates.mean() > 0.9
        typical = np.median(abs(lesson["bf16"].weights))
        lesson.says(f"network is {typical:.1f}", f"about {fl.spacing(0.2, fl.BF16):.3f}")
        start = fl.round_to(lesson["bf16"].weights, fl.BF16)
        assert np.median(abs(start[without.weights != start])) < typical / 5

    def test_the_optimizers_state(self, lesson):
        assert "BF16: 1.00" in lesson.printed
        lesson.says(f"reached {lesson['average']:.2f}", f"{fl.spacing(0.99, fl.BF16):.4f} away")
        values = fl.all_values(fl.BF16)
        assert np.array_equal(fl.round_to(0.999 * values.astype(float), fl.BF16), values)

    def test_pytorchs_adam_keeps_its_state_in_the_weights_format(self, lesson):
        torch = pytest.importorskip("torch")
        for dtype, expected in ((torch.bfloat16, 1), (torch.float32, lesson["average"])):
            weight = torch.nn.Parameter(torch.ones(1, dtype=dtype))
            adam, weight.grad = torch.optim.Adam([weight]), torch.full_like(weight, 0.01)
            adam.step()
            average = adam.state[weight]["exp_avg_sq"].fill_(1)
            for _ in range(2000):
                adam.step()
            assert average.item() == pytest.approx(expected, rel=1e-3)

    def test_pytorch_rounds_and_autocast_keeps_the_weights_wide(self, lesson):
        torch = pytest.importorskip("torch")
        cast = torch.from_numpy(lesson["numbers"]).bfloat16().float().numpy()
        assert np.array_equal(cast, lesson["rounded"])
        layer = torch.nn.Linear(2, 2)
        with torch.autocast("cpu", torch.bfloat16):
            assert (layer(torch.ones(2)).dtype, layer.weight.dtype) == (torch.bfloat16, torch.float)
        assert layer.to(torch.bfloat16).weight.dtype == torch.bfloat16

    def test_totals_and_scores(self, lesson):
        mean = lesson["mean"]([0.5] * 1000, fl.BF16)
        lesson.says(f"stuck at {1000 * mean:g}", f"loss of {mean}")
        lesson.says(f"where the step is {fl.spacing(1000 * mean, fl.BF16):g}")
        lesson.says(f"step there is {fl.spacing(20, fl.BF16)}")
        assert list(lesson["scores"]) == [20, 20]

import ml_dtypes
import numpy as np
import pytest

import floatlab as fl
from floatlab.explorers import fp8_scaling as explore
from floatlab.models import sample
from floatlab.quantization import relative_error
from floatlab.scaling.fp8 import DelayedScaling
from floatlab.views import fp8_scaling as show
from floatlab.views.text import power
from lesson_kit import LessonTests


def scaled_error(x, fmt, exponent):
    stored = fl.round_to(x / 2.0**exponent, fmt, saturate=True) * 2.0**exponent
    return relative_error(stored, x)


class TestFp8Scaling(LessonTests):
    name = "07_fp8_scaling"

    def test_the_puzzle(self, lesson):
        x = lesson["residual"]
        assert np.isnan(fl.round_to(x, fl.E4M3)).sum() == 4
        lesson.says(f"the {x.size:,} numbers", "Four of them", f"reads {len(x)} tokens")
        lesson.says(f"is {relative_error(lesson['clipped'], x):.0%} wrong")
        lesson.says(f"value of {np.median(abs(x))}, and one of {abs(x).max():,.0f}")
        lesson.says(f"alone is {np.square(x).max() / np.square(x).sum():.0%} of")
        landed = abs(x).max() / 64
        stored = fl.round_to(landed, fl.E4M3)
        lesson.says(f"down to {landed:g}, which rounds to {stored:g}")
        assert 64 * (landed - stored) / np.linalg.norm(x) > 0.95 * scaled_error(x, fl.E4M3, 6)

    def test_the_codes(self, lesson):
        e4m3, e5m2 = (fl.decode(np.arange(256), fmt) for fmt in (fl.E4M3, fl.E5M2))
        lesson.says(
            "starts on {:g}".format(*e4m3[0x77:]), "through {:g}, {:g}".format(*e4m3[0x78:])
        )
        assert np.flatnonzero(~np.isfinite(e4m3)).tolist() == [0x7F, 0xFF]
        lesson.says(f"{np.isinf(e5m2).sum()} infinities and {np.isnan(e5m2).sum()} NaNs")
        ieee = fl.FloatFormat(4, 3)
        lesson.says(f"1.111₂ × 2⁷ = {ieee.max:g}", f"1.110₂ × 2⁸ = {fl.E4M3.max:g}")
        lesson.says(f"reserves {np.sum(~np.isfinite(fl.decode(np.arange(256), ieee)))} of the")
        assert np.sum(e4m3 > ieee.max) == 7
        assert np.array_equal(fl.decode(np.arange(127), fl.E4M3FNUZ), e4m3[:127] / 2)
        lesson.says(f"E4M3FNUZ ends at {fl.E4M3FNUZ.max:g}")

    def test_the_table_shows_each_code(self):
        assert "= (1 + 6/8) × 2⁸ = 448" in explore.code_table(fl.E4M3, 0x7E)
        assert "= -(0 + 1/4) × 2⁻¹⁴" in explore.code_table(fl.E5M2, 0x81)
        assert "set aside for NaN" in explore.code_table(fl.E4M3FNUZ, 0x80)
        assert explore.code_table(fl.E4M3, 0).count("<td>") == 128

    def test_300_and_1000(self, lesson):
        for fmt in (fl.E4M3, fl.E5M2):
            lesson.says(f"{fl.round_to(300, fmt):g} is nearer", f"{fl.spacing(300, fmt):g}, ")
        lesson.says(f"rounds 1000 to {fl.round_to(1000, fl.E5M2):g}")

    def test_which_library_saturates(self, lesson):
        torch = pytest.importorskip("torch")
        assert np.isnan(np.float32(1000).astype(ml_dtypes.float8_e4m3fn))
        assert torch.tensor(1000.0).to(torch.float8_e4m3fn).item() == 448
        assert torch.tensor(1e6).to(torch.float8_e5m2).item() == np.inf
        lesson.says("PyTorch " + ".".join(torch.__version__.split(".")[:2]))

    def test_the_floor(self, lesson):
        w, floors = sample.weights("q_proj"), {}
        for fmt in (fl.E4M3, fl.E5M2):
            shown = {k: explore.under_a_scale("q_proj weights", fmt, k)[1] for k in range(-20, 16)}
            curve = {k: float(words.split()[2].split("%")[0]) for k, words in shown.items()}
            assert curve[0] == pytest.approx(100 * scaled_error(w, fmt, 0), abs=0.005)
            floors[fmt] = [k for k, error in curve.items() if error < 1.05 * curve[0]]
            lesson.says(f"at {scaled_error(w, fmt, 0):.1%}")
            assert 0.4 < scaled_error(w, fmt, 0) / (fmt.eps / 2) < 0.5
        lesson.says(f"from about {power(floors[fl.E4M3][0])} to {power(floors[fl.E4M3][-1])}")
        assert len(floors[fl.E5M2]) > 2 * len(floors[fl.E4M3])
        x = lesson["residual"]
        first = next(k for k in range(20) if abs(x).max() / 2**k <= 448)
        lesson.says(f"clips nothing is {power(first)}")
        assert 200 <= np.sum(fl.round_to(x / 2**first, fl.E4M3) == 0) < 1000

    def test_the_example_by_hand(self, lesson):
        q = lesson["q"]
        lesson.says(f"3.5/448 = 1/{1 / q.scales[0]:g}")
        lesson.says("`[{:g}, {:g}, {:g}]`".format(*np.array([0.02, -3.5, 1.3]) / q.scales))
        lesson.says("`[{:g}, {:g}, {:g}]`".format(*fl.decode(q.codes, fl.E4M3)))
        lesson.says("`[{:.3g}, {:g}, {:g}]`".format(*q.dequantize()))

    def test_outliers(self, lesson):
        x = sample.activations("down_proj")
        q = fl.quantize(x, fl.fp8_scheme())
        back = q.dequantize()
        lesson.says(f"reaches {abs(x[0]).max():,.0f}", f"passes {np.ceil(abs(x[1:]).max()):g}")
        lesson.says(f"splendid {relative_error(back, x):.2%}", f"Yet {np.mean(back == 0):.1%}")
        lesson.says(
            f"the {len(x) - 1} ordinary", f"is {relative_error(back[1:], x[1:]):.1%}, above"
        )
        assert np.mean(abs(x[1:] / q.scales) < fl.E4M3.smallest_normal) > 0.5
        assert 17.5 < np.log2(fl.E4M3.max / fl.E4M3.smallest_subnormal) < 18
        assert fl.fp8_scheme(group=128).bits_per_weight(x.shape) == 8.25

    def test_the_picture_of_the_tokens(self):
        schemes = [fl.fp8_scheme(fl.E4M3, group) for group in ("tensor", "channel", 128)]
        chart = show.error_by_token(sample.activations("down_proj"), *schemes)
        one, by_token, grouped = (np.array(mark.y) for mark in chart.panels[0].marks)
        assert max(one[0], by_token[0], grouped[0]) < 0.6
        assert np.median(one) > 3 > 2.7 > np.median(by_token) > np.median(grouped) > 2.2

    def test_small_examples_and_blocks(self, lesson):
        lesson.says(f"the ratio is {relative_error(np.array([3.0, 3]), np.array([3.0, 4])):.0%}")
        for code in (0x78, 0x79, 0x7E):
            fraction = f" + {code & 7}/8" if code & 7 else ""
            lesson.says(f"1111 {code & 7:03b}` | 1{fraction} | {fl.decode(code, fl.E4M3):g} |")
        w = sample.weights("down_proj")
        backs = (
            fl.quantize(w, fl.fp8_scheme(group=g)).dequantize() for g in ("tensor", (128,) * 2)
        )
        lesson.says("from {:.2%} to {:.2%}".format(*(relative_error(back, w) for back in backs)))

    def test_the_picture_of_the_layers(self, lesson):
        marks = show.error_by_layer(lesson["layers"], *lesson["schemes"]).panels[0].marks
        e4m3, e5m2, grouped_e4m3, grouped_e5m2 = (mark.y for mark in marks if mark.label)
        assert e4m3[:2] == [100, 100] and e4m3[2] < 100 and e4m3[-1] < 3
        assert e5m2 + grouped_e5m2 == pytest.approx([5.2] * 18, rel=0.1)
        assert grouped_e4m3 == pytest.approx([2.6] * 9, rel=0.1)

    def test_gradients(self, lesson):
        g = np.concatenate([layer.ravel() for layer in lesson["layers"]])
        backs = [fl.quantize(g, scheme).dequantize() for scheme in lesson["schemes"]]
        e4m3, e5m2, *grouped = (np.mean(back == 0) for back in backs)
        assert 0.28 < e4m3 < 0.4 and max(e5m2, *grouped) < 0.01
        assert not backs[0][:1000].any()
        assert relative_error(backs[2], g) < 0.6 * relative_error(backs[3], g)
        for fmt in (fl.E4M3, fl.E5M2):
            lesson.says(f"{fmt} spans {np.log2(fmt.max / fmt.smallest_subnormal):.0f}")

    def test_the_explorer_casts_as_the_scaler_does(self):
        scaler = DelayedScaling(fl.E4M3, 4, 1)
        errors = [100 * relative_error(scaler.step(x), x) for x in explore.replayed_tokens()]
        assert explore.delayed_run(4, 1)[2] == pytest.approx(errors, rel=1e-3)

    def test_delayed_scaling(self, lesson):
        def after(history_length, margin):
            return explore.delayed_run(history_length, margin)[2][explore.SPIKE_STEP + 1 :].mean()

        def clipped(history_length, margin):
            scaler, steps = DelayedScaling(fl.E4M3, history_length, margin), []
            for step, x in enumerate(explore.replayed_tokens()):
                steps += [step] * bool(abs(x).max() > 448.001 * scaler.scale)
                scaler.step(x)
            assert f"steps: {len(steps)} of" in explore.meeting_a_spike(history_length, margin)[1]
            return steps

        lesson.says(f"the last {DelayedScaling().history.maxlen}", f"step {explore.SPIKE_STEP}")
        lesson.says(f"clips {len(clipped(1, 0))} of the {len(explore.replayed_tokens())} training")
        lesson.says(f"1024 clips {len(clipped(1024, 0))}")
        assert clipped(1024, 2) == clipped(1024, 6) == [explore.SPIKE_STEP]
        lesson.says(f"from {after(1024, 0):.1f}% to {after(1024, 2):.1f}%")
        lesson.says(f"6 it is {after(1024, 6):.0f}%")

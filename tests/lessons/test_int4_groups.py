import numpy as np
import pytest

import floatlab as fl
from floatlab.explorers import int4_groups as explore
from floatlab.models import sample
from floatlab.quantization import relative_error
from floatlab.views import int4_groups as show
from lesson_kit import LessonTests

W = sample.weights("down_proj")


def error(scheme):
    return relative_error(fl.quantize(W, scheme).dequantize(), W)


class TestInt4Groups(LessonTests):
    name = "08_int4_groups"
    keeps_marks_in_view = True

    def test_the_puzzle(self, lesson):
        q = fl.quantize(W, fl.int_scheme(4, "tensor"))
        amax, step = abs(W).max(), q.scales.item()
        lesson.says(f"{np.mean(q.codes == 0):.0%} of its weights", f"under {step / 2:.2f}")
        lesson.says(f"{amax:.2f}/7 = {step:.2f}", f"{amax:.2f}/127 = {amax / 127:.3f}")
        lesson.says(f"square of {np.sqrt(np.mean(W**2)):.2f}", f"or {12**-0.5:.2f} of a step")
        lesson.says(f"about {amax / 127 / np.sqrt(12 * np.mean(W**2)):.0%} of")
        lesson.says(f"error of {error(fl.int_scheme(4, 128)):.0%} in every")

    def test_the_outlier(self, lesson):
        group = W[123, 1472:1504]
        assert group[explore.OUTLIER_PLACE] == abs(W).max()
        tame = np.where(group == group.max(), 1.0, group)

        def others(weights, bits):
            back = fl.quantize(weights, fl.int_scheme(bits, 32)).dequantize()
            return np.delete(back, explore.OUTLIER_PLACE)

        exact, wild = np.delete(group, explore.OUTLIER_PLACE), others(group, 4)
        before, after = relative_error(others(tame, 4), exact), relative_error(wild, exact)
        lesson.says(f"{np.unique(wild).size} of the 15 levels, {np.sum(wild == 0)} of them")
        lesson.says(f"from {before:.0%} to {after:.0%}")
        assert f"error is {after:.0%}" in explore.with_an_outlier(group.max(), 4, False)[1]
        assert round(group.max() / abs(tame).max()) == 4
        five, six = (relative_error(others(group, bits), exact) for bits in (5, 6))
        assert six <= before < five

    def test_by_hand(self, lesson):
        four, scale = lesson["four"], 0.052 / 7
        lesson.says(f"0.052/7 = {scale:.5f}", f"exceeds {scale / 2:.4f}")
        for x, code in zip(four, fl.quantize(four, fl.int_scheme()).codes, strict=True):
            lesson.says(f"| {x} | {x / scale:.3g} | {code} | {code * scale:.3g} |")
        first, second, *scale_bytes = fl.quantize(four, fl.int_scheme()).tobytes()
        lesson.says(f"read as `{first:x}`, and 2 and 6 as `{second:x}`", f"`{-7 & 15:b}`")
        assert len(scale_bytes) == 2

    def test_eight_bits(self, lesson):
        lesson.says(f"with an error of {error(fl.fp8_scheme()):.1%}")
        for group in ("tensor", "channel"):
            lesson.says(f"the error is {error(fl.int_scheme(8, group)):.1%}")

    def test_the_picture_of_errors_by_magnitude(self, lesson):
        chart = show.error_by_magnitude(W, fl.fp8_scheme(), *lesson["int8"])
        floats, one_scale, by_row = (np.array(mark.y) for mark in chart.panels[0].marks)
        assert floats[1:] / floats[:-1] == pytest.approx(2, rel=0.25)
        assert one_scale == pytest.approx(abs(W).max() / 127 / 12**0.5, rel=0.5)
        assert floats[0] < by_row[0] and one_scale[-1] < floats[-1]
        assert np.all((by_row < floats)[show.BINADES >= 0.125])

    def test_weights_under_a_line_are_those_that_become_zero(self, lesson):
        dots, *lines = show.steps_along_a_row(W, *lesson["int4"]).panels[0].marks
        assert max(dots.y) == abs(W).max()
        for scheme, line in zip(lesson["int4"], lines, strict=True):
            zeroed = fl.quantize(W, scheme).codes[123, dots.x] == 0
            assert np.array_equal(dots.y <= line.y, zeroed)

    def test_levels_against_codes(self, lesson):
        levels = (-8, -7, None, -1, 0, 1, None, 7)
        for form in ("{}", "`{:04b}`"):
            lesson.says(" | ".join("…" if n is None else form.format(n % 16) for n in levels))
        assert fl.quantize(lesson["four"], fl.int_scheme()).codes.tolist() == [4, -7, 2, 6]

    def test_zero_points(self, lesson):
        q = fl.quantize([-1, 0, 0.6, 4], fl.int_scheme(4, zero_point=True))
        lesson.says(f"that code, {q.zero_points[0]},", f"step is {q.scales[0]:.2f}")
        lesson.says(f"4/7 = {fl.quantize([-1, 4], fl.int_scheme()).scales[0]:.2f}")
        lesson.says(f"is {0.6 / q.scales[0]:.1f} steps", f"2 + 3 = {q.codes[2]}")
        lesson.says(f"1/3, or {q.dequantize()[2]:.2f}")
        assert q.dequantize()[1] == 0

    def test_true_costs(self, lesson):
        def cost(*options):
            return f"{fl.int_scheme(*options).bits_per_weight(W.shape):.4g}"

        lesson.says(f"16/64 = {cost(4, 64)}", f"16/32 = {cost(4, 32)}")
        lesson.says(f"(16 + 4)/128 = {cost(4, 128, True)}", f"means {cost(4, 128)} to")
        lesson.says(f"costs {fl.int_scheme().bits_per_weight(sample.weights().shape):.3f} bits")
        lesson.says(f"costs {cost(4, 16)} bits and gives {error(fl.int_scheme(4, 16)):.1%}")
        lesson.says(f"costs {cost(5, 128)} and gives {error(fl.int_scheme(5, 128)):.1%}")
        lesson.says(f"{error(fl.int_scheme(4, 128, True)):.1%} at {cost(4, 128, True)} bits")
        lesson.says(f"{error(fl.int_scheme(4, 64)):.1%} at {cost(4, 64)}")
        assert 0.45 < error(fl.int_scheme(5, 128)) / error(fl.int_scheme(4, 128)) < 0.5
        assert 0.85 < error(fl.int_scheme(4, 32)) / error(fl.int_scheme(4, 64)) < 0.9

    def test_clipping(self, lesson):
        lesson.says(f"for {W.shape[1] - 1:,} others")
        for group in (W.shape[1], 32):
            clipping, rounding, total = np.transpose(explore.clipping_errors(group))
            assert np.allclose(np.hypot(clipping, rounding), total, rtol=1e-4)
            totals = [total for _, _, total in explore.clipping_errors(group)]
            assert abs(totals[-1] - 100 * error(fl.int_scheme(4, group))) < 0.01
            lesson.says(f"is {explore.CLIP_PERCENTS[np.argmin(totals)]}%")
            lesson.says(f"{totals[-1]:.1f}% to {min(totals):.1f}%")

    def test_q4_0(self, lesson):
        lesson.says(f"32 weights in {len(lesson['block'])} bytes")
        back = fl.quantize(W[0, :32], fl.Q4_0).dequantize()
        assert f"read back: {back[1]:.2f} {back[17]:.2f}" in lesson.printed
        assert abs(error(fl.Q4_0) / error(fl.int_scheme(4, 32)) - 7 / 8) < 0.02

    def test_the_levels_that_are_drawn_never_run_together(self):
        for outlier in (1.0, 6.0):
            for bits in range(2, 9):
                chart, _ = explore.with_an_outlier(outlier, bits, True)
                levels = np.unique(chart.layout().plots[0].down(chart.panels[0].marks[0].y))
                assert np.nanmin(np.diff(levels)) > 3  # pixels

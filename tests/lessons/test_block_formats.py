import gguf
import numpy as np
import pytest

import floatlab as fl
from floatlab.explorers import block_formats as explore
from floatlab.models import sample
from floatlab.quantization import mx_scheme, relative_error
from floatlab.views.block_formats import error_bars
from floatlab.views.chart import Bars
from floatlab.views.text import power
from lesson_kit import LessonTests

W, X = sample.weights("q_proj"), sample.activations("q_proj")


def error(scheme, tensor=W):
    return relative_error(fl.quantize(tensor, scheme).dequantize(), tensor)


def ranking(tensor, budget):
    """The schemes in the frontier's table, best first."""
    table = explore.draw_frontier(tensor, budget)[1]
    return [row.split("<")[0] for row in str(table).split('<th scope="row">')[1:]]


class TestBlockFormats(LessonTests):
    name = "11_block_formats"

    def test_levels(self, lesson):
        def both(block):
            return error(fl.int_scheme(4, block)), error(fl.fp8_scheme(fl.E2M1, block))

        lesson.says("{:.1%} for int4 and {:.1%} for E2M1".format(*both(32)))
        lesson.says(
            "by {:.1%} to {:.1%}".format(*both(4)), "by {1:.1%} to {0:.1%}".format(*both(576))
        )
        for block in (16, 32, 64):
            assert error(explore.exactly_scaled("NF4", block)) < min(both(block))
        assert np.sign(fl.NF4.element.levels).tolist() == [-1] * 7 + [0] + [1] * 8

    def test_e2m1_and_e8m0(self, lesson):
        values = fl.all_values(fl.E2M1)
        lesson.says("{:g} and {:g}".format(*values))
        for field, (low, high) in enumerate(values.reshape(4, 2)[1:], 1):
            lesson.says(f"`{field:02b}`, or {field} | {power(field - 1)} | {low:g} | {high:g} |")
        lesson.says(f"There are {explore.levels_of(fl.MXFP4).size} numbers")
        lesson.says(f"only {values[-1] / values[1]:g} times")
        lesson.says(f"from {power(fl.E8M0.min_exponent)} to {power(fl.E8M0.max_exponent)}")

    def test_by_hand(self, lesson):
        q = fl.quantize(lesson["block"], fl.MXFP4)
        lesson.says(f"= {power(int(np.log2(q.scales[0])))}, and")
        for row in (lesson["block"] / q.scales, fl.decode(q.codes, fl.E2M1), q.dequantize()):
            lesson.says("{:g}, {:g} and {:g}".format(*row))

    def test_the_grid_stands_still_and_then_doubles(self, lesson):
        for amax in (0.75, 0.99):
            words = explore.inside_a_block(fl.MXFP4, amax)[1]
            assert "Scale: 0.125." in words and "stored as -0.750" in words
        assert "Scale: 0.25." in explore.inside_a_block(fl.MXFP4, 1.0)[1]
        assert lesson["landed"].min() >= 4 and lesson["landed"].max() < 8

    def test_six_bits_beat_eight(self, lesson):
        six = mx_scheme(fl.E2M3)
        lesson.says(f"{error(six):.1%} against {error(fl.MXFP8):.1%}")
        lesson.says(f"costs {six.bits_per_weight(W.shape)}", f"{fl.E2M3.max}/8")
        # Without the clipping, MXFP8 would not trail one amax scale.
        scales = 2 * fl.quantize(lesson["blocks"], fl.MXFP8).scales
        unclipped = fl.round_to(lesson["blocks"] / scales, fl.E4M3) * scales
        assert abs(relative_error(unclipped, lesson["blocks"]) - error(fl.fp8_scheme())) < 1e-3

    def test_each_fraction_bit_lost_doubles_the_error(self):
        errors = np.array([error(mx_scheme(fmt)) for fmt in (fl.E2M3, fl.E3M2, fl.E2M1)])
        assert errors[1:] / errors[:-1] == pytest.approx(2, rel=0.12)

    def test_the_bars_are_the_errors(self):
        schemes = (fl.MXFP4, fl.NVFP4)
        chart = error_bars({"weights": W, "activations": X}, *schemes)
        for panel, tensor in zip(chart.panels, (W, X), strict=True):
            lengths = [mark.right for mark in panel.marks if isinstance(mark, Bars)]
            assert lengths == pytest.approx([100 * error(scheme, tensor) for scheme in schemes])
        assert "MXFP4, 4.25 bits: 11.8%" in chart.alt

    def test_two_block_scales_by_hand(self, lesson):
        scales = fl.quantize(np.repeat([2688.0, 60, 62], 16), fl.NVFP4).scales
        lesson.says(f"60 wants {scales[1]:g},", f"62 wants {62 / 6:.2f}, gets {scales[2]:g},")

    def test_nvfp4(self, lesson):
        q = fl.quantize(W, fl.NVFP4)
        assert q.tensor_scale == lesson["tensor_scale"]
        assert q.scales[0, 0] == fl.round_to(lesson["wanted"], fl.E4M3)
        lesson.says(
            f"6 × 448 = {fl.E2M1.max * fl.E4M3.max:g}", f"below {power(fl.E4M3.min_exponent)}"
        )
        assert q.nbytes == W.size * 4.5 / 8 + 4
        assert error(lesson["shorter"]) >= error(fl.MXFP4)
        assert {lesson[name].bits_per_weight(W.shape) for name in ("shorter", "finer")} == {4.5}
        lesson.says(f"from {error(fl.MXFP4):.1%} to {error(lesson['finer']):.1%}")

    def test_the_frontier(self, lesson):
        schemes = (fl.Q4_0, fl.NVFP4, fl.NF4)
        assert ranking("q_proj weights", 4.5)[:3] == [scheme.name for scheme in schemes]
        lesson.says("Q4_0 has {:.1%}, NVFP4 {:.1%} and NF4 {:.1%}".format(*map(error, schemes)))
        assert ranking("q_proj activations", 4.5)[:2] == ["NVFP4", "Q4_0"]
        lesson.says(f"{error(fl.NVFP4, X):.1%} against {error(fl.Q4_0, X):.1%}")
        lesson.says(f"MXFP4 has {error(fl.MXFP4, X):.1%}")
        assert round(error(fl.MXFP4, X) / error(fl.NVFP4, X), 1) == 2
        assert ranking("q_proj weights", 4.25)[0].startswith("int4 zero point")
        assert ranking("q_proj activations", 4.25)[0] == "MXFP4"

    def test_the_second_line_is_what_gguf_gives(self, lesson):
        kind, ties = gguf.GGMLQuantizationType.MXFP4, np.pad(lesson["ties"], (0, 28))
        theirs = gguf.dequantize(gguf.quantize(ties, kind), kind)[:4]
        assert f"ties toward zero: {theirs}" in lesson.printed

    def test_the_ties_are_all_the_midpoints(self, lesson):
        assert lesson["halfway"] == np.convolve(fl.all_values(fl.E2M1), [0.5] * 2, "valid").tolist()

    def test_torchao_can_round_the_exponent_up(self, lesson):
        torch = pytest.importorskip("torch")
        mx = pytest.importorskip("torchao.prototype.mx_formats.mx_tensor")
        block = torch.tensor(np.pad(lesson["block"], (0, 29)), dtype=torch.float32)[None]
        up, standard = (
            mx.MXTensor.to_mx(block, torch.float4_e2m1fn_x2, 32, mx.ScaleCalculationMode[mode])
            .dequantize(torch.float32)[0, 0]
            .item()
            for mode in ("RCEIL", "FLOOR")
        )
        lesson.says(f"starts with {up} instead of {standard}")

    def test_the_summary_table(self, lesson):
        for scheme in (fl.MXFP8, fl.MXFP4, fl.NVFP4, fl.NF4, fl.Q4_0):
            row = next(r for r in lesson.texts[-3].splitlines() if r.startswith(f"| {scheme} |"))
            _, block, scale, bits = (cell.strip() for cell in row.split("|")[2:-1])
            assert (int(block), scale.split(",")[0]) == (scheme.group, scheme.scale_format.name)
            assert float(bits) == round(scheme.bits_per_weight((4096, 4096)), 4)

import itertools
import math

import numpy as np
import pytest

import floatlab as fl
from floatlab.explorers import subnormals as explore
from floatlab.explorers.bias import TOY, normal_values
from floatlab.views.text import bit_string, power
from lesson_kit import LessonTests


def is_lost(a, b, subnormals):
    return "lost" in explore.draw_near_zero(a, b, subnormals)[1]


def nan_codes(fmt):
    return np.isnan(fl.decode(np.arange(2**fmt.bits), fmt)).sum()


class TestSubnormals(LessonTests):
    name = "03_subnormals"

    def test_the_puzzle(self, lesson):
        a, b = lesson["a"], lesson["b"]
        assert lesson["new_chip"].subtract(a, b) == 0
        difference = np.float16(a) - np.float16(b)
        assert lesson["old_chip"].subtract(a, b) == float(difference) == a - b > 0
        code = int(difference.view(np.uint16))
        lesson.says(f"`{bit_string(code, fl.FP16)}`", f"{code} steps of {power(-24)}")
        lesson.says(" + ".join(str(2**k) for k in range(9, -1, -1) if code >> k & 1))

    def test_the_hole(self, lesson):
        values = normal_values(TOY).tolist()
        first = max(a for a in values if is_lost(a, 0.3125, subnormals=False))
        lesson.says(f"At `a` = {first}. The difference, {first - 0.3125}")
        step = values[1] - values[0]
        lesson.says(f"step is {step}, so the hole is {values[0] / step:g} steps wide")
        lesson.says(f"hole is {fl.FP16.smallest_normal / fl.FP16.smallest_subnormal:g} steps")
        assert not any(is_lost(a, b, True) for a, b in itertools.combinations(values[:9], 2))
        lesson.says("{}, {}, {} and {}.".format(*(value / 2 for value in values[:4])))

    def test_a_subnormal_of_the_toy_format(self, lesson):
        lesson.says(f"1/4 × 1/4, or {fl.decode(1, TOY)}")
        lesson.says("would be {}, {} and {},".format(*fl.decode([1, 2, 3], TOY) / 2))
        kept = explore.significant_bits(lesson["a"] - lesson["b"], fl.FP16)
        lesson.says(f"has {kept} of them")

    def test_pytorchs_switch_flushes_every_format_but_fp16(self, lesson):
        torch = pytest.importorskip("torch")
        types = (torch.float64, torch.float32, torch.bfloat16, torch.float16)
        normals = [torch.tensor(torch.finfo(each).smallest_normal, dtype=each) for each in types]
        assert all(value / 2 > 0 for value in normals)
        if not torch.set_flush_denormal(True):
            pytest.skip("this processor cannot flush")
        try:
            halves = [value / 2 for value in normals]
        finally:
            torch.set_flush_denormal(False)
        assert [value.item() for value in halves] == [0, 0, 0, 2**-15]
        lesson.says("It flushes FP64, FP32 and BF16, but *not* FP16")

    def test_fading(self, lesson):
        lesson.says(f"about {2**-24 * 1e8:.0f} × {power(-8, 10)}", f"{1e-7 * 2**24:.2f} steps")
        lesson.says(f"{float(np.float16(1e-7)) / 1e-7 - 1:.0%}.", f"under {fl.FP16.eps / 2:.2%}")
        halved = 0.1 / 2.0 ** np.arange(24)
        kept = [explore.significant_bits(float(x), fl.FP16) for x in np.float16(halved)]
        normal, gone = kept.count(11), kept.index(0)
        assert kept[normal : normal + 9] == list(range(10, 1, -1))
        lesson.says(f"For {normal - 1} halvings", f"From the {normal}th", f"After {gone} halvings")
        shown = [explore.draw_fading(n, fl.FP16, False)[1] for n in (0, normal - 1, gone)]
        assert all(f"{1 - float(np.float16(0.1)) / 0.1:.4%}" in table for table in shown[:2])
        assert "100% (underflow)" in shown[2]
        flushed = fl.round_to(halved, fl.FP16, flush_subnormals=True)
        lesson.says(f"gone after {np.count_nonzero(flushed)}")

    def test_the_cost_of_flushing(self, lesson):
        sizes = np.abs(np.float16(lesson["gradients"]))
        smallest = np.finfo(np.float16).smallest_normal
        lesson.says(f"About {np.mean(sizes < smallest):.0%}", f"only {np.mean(sizes == 0):.2%}")
        lesson.says(f"value is {smallest:.6f}")
        assert fl.BF16.smallest_normal < 1e-37 < np.abs(lesson["gradients"]).min()
        assert math.copysign(1, lesson["zero"]) == -1

    def test_the_top_field(self, lesson):
        lesson.says(f"`{bit_string(fl.E5M2.max_code + 1, fl.E5M2)}`, which is infinity")
        lesson.says(f"E5M2 has {nan_codes(fl.E5M2)} of them. FP16 has {nan_codes(fl.FP16)}")
        codes = (0x80, 0x01, 0x04, fl.E5M2.max_code + 1, fl.E5M2.max_code + 2)
        shown = [explore.draw_any_code(code, fl.E5M2).striptags() for code in codes]
        kinds = ["Zero: -0", "Subnormal", "Normal", "Infinity: inf", "Not a number"]
        assert all(map(str.startswith, shown, kinds))
        assert "-inf 0.0 inf\nnan nan nan" in lesson.printed

    def test_nan_fools_comparisons(self, lesson):
        shown = [repr(result) for result in lesson.results.values()]
        assert {"(0.9, nan)", "[0.9, nan, 0.7, 0.8]"} <= set(shown)
        assert "picks index 1, whose accuracy is nan" in lesson.printed

import math
import re
from fractions import Fraction

import numpy as np

import floatlab as fl
from floatlab.views.text import bit_string, power
from lesson_kit import LessonTests


def bits(x, fmt):
    return f"`{bit_string(fl.encode(x, fmt), fmt)}`"


class TestBitLayout(LessonTests):
    name = "01_bit_layout"

    def test_flipping_bits(self, lesson):
        assert fl.decode(fl.encode(1.5, fl.E4M3) ^ 0b0_0001_000, fl.E4M3) == 0.75
        lesson.says(f"6 is {bits(6, fl.E4M3)}", bits(-6.5, fl.FP16), f"{2**8} patterns")
        lesson.says(f"{bits(0.1, fl.E4M3)}, which is {fl.round_to(0.1, fl.E4M3)}")
        assert lesson["code"] == fl.encode(1.5, fl.FP16)

    def test_working_by_hand(self, lesson):
        for x in (0.625, 0.25):
            lesson.says(f"| {x} | {2 * x} | `{int(2 * x)}` | {2 * x % 1} |")
        lesson.says(f"value of {bits(-11, fl.E4M3)}", f"{-11 / 8} × {power(3)}, which is -11")
        assert fl.round_to(-11, fl.E4M3) == -11
        assert lesson.printed.count(f"{lesson['byte']:08b}") == 2

    def test_reading_the_first_pattern(self, lesson):
        _, exponent, fraction = fl.split_fields(fl.encode(1.5, fl.E4M3), fl.E4M3)
        lesson.says(f"page, {bits(1.5, fl.E4M3)}", f"{exponent} - 7 = 0", f"1 + {fraction}/8")

    def test_hexadecimal_and_masks(self, lesson):
        code, byte = int(np.float16(1.5).view(np.uint16)), lesson["byte"]
        lesson.says(f"The code {code}", f"this is `0x{code:X}`", " | ".join(f"{code:X}"))
        lesson.says(" | ".join(f"`{int(digit, 16):04b}`" for digit in f"{code:X}"))
        lesson.says(f"leaves `{byte >> 2:b}`", f"of those: `{(byte >> 2) & 0b1111:b}`")

    def test_few_terms_are_in_bold(self, lesson):
        terms = set(re.findall(r"\*\*([a-zA-Z][^*]*\w)\*\*", lesson.prose))
        assert "significand" in terms
        assert len(terms) <= 13

    def test_scientific_notation(self, lesson):
        for x in (6.5, 0.375, 40, 0.1):
            half, exponent = math.frexp(x)
            lesson.says(f"{2 * half} × {power(exponent - 1)}")
        assert lesson["bits_after_point"](Fraction(1, 10), 13) == "0.0" + "0011" * 3

    def test_the_ruler(self, lesson):
        three, four, five = (fl.round_to(1.6, fl.FloatFormat(5, m)) for m in (3, 4, 5))
        assert three == four
        lesson.says(f"mark is {three}, above", f"it is {five}, below")

    def test_the_puzzle(self, lesson):
        lesson.says(f"{lesson['steps']:.1f} steps and had to take {lesson['fraction']}")
        assert (1 + lesson["fraction"] / 1024) / 16 == float(np.float16(0.1))
        lesson.says(f"{0.6 * 128:.1f}, which rounds *up* to {fl.encode(0.1, fl.BF16) % 128}")
        lesson.says(fl.round_to(0.1, fl.BF16), f"0x{fl.encode(1 / 3, fl.FP16):X}")

    def test_ties(self, lesson):
        lesson.says("{:g}, {:g} and {:g}.".format(*fl.round_to([17, 19, 21], fl.E4M3)))
        lesson.says(f"{(31.5 - 16) / fl.spacing(16, fl.E4M3)} steps above 16")
        assert "Carry" in repr(fl.explain(31.5, fl.E4M3))

    def test_the_five_formats(self, lesson):
        for fmt in (fl.FP32, fl.FP16, fl.BF16, fl.E4M3, fl.E5M2):
            lesson.says(f"| {fmt.name} | {fmt.exponent_bits} | {fmt.fraction_bits} | {fmt.bias} |")
            assert len({fl.round_to(x, fmt) / x for x in (0.1, 0.2, 0.4, 1.6)}) == 1
        missed = next(n for n in range(1000) if fl.round_to(n, fl.BF16) != n)
        lesson.says(f"misses is {missed}. In binary it is `{missed:b}`")

    def test_digits(self, lesson):
        lesson.says(f"BF16's {fl.BF16.digits:.1f} digits over FP16's {fl.FP16.digits:.1f}")
        lesson.says(f"π as {fl.round_to(math.pi, fl.E5M2):g}.")
        sixes = [len(run) for run in re.findall(r"2/3 is stored as 0\.(6*)", lesson.printed)]
        estimates = [fmt.digits for fmt in (fl.FP32, fl.FP16, fl.BF16, fl.E4M3, fl.E5M2)]
        assert sixes == [round(digits) for digits in estimates]
        lesson.says(f"has {len(str(fl.round_to(0.1, fl.BF16))) - 2} digits")

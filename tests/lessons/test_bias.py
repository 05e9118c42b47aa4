import math

import numpy as np

import floatlab as fl
from floatlab.explorers import bias as explore
from floatlab.views.bias import rounding_errors
from floatlab.views.text import power
from lesson_kit import LessonTests


def in_binade(fmt, start):
    values = fl.all_values(fmt)
    return np.count_nonzero((start <= values) & (values < 2 * start))


def binades(fmt):
    return fmt.max_exponent - fmt.min_exponent + 1


def words(picture):
    return picture[1].striptags()


class TestBias(LessonTests):
    name = "02_bias"

    def test_the_clock(self, lesson):
        times = lesson["times"]
        assert len(set(np.float32(times))) == 1
        assert times[-1] - times[0] == 60
        assert 1e38 < fl.FP32.max < 1e39
        assert np.float32(1e-30) != np.float32(2e-30)
        below = times[0].bit_length() - 1
        lesson.says(f"{times[0]:,} lies between {power(below)} and {power(below + 1)}")
        lesson.says(f"is {np.spacing(np.float32(times[0])):g} seconds")
        lesson.says(f"The {times[0] / (365.25 * 86400):.0f} years")

    def test_the_number_line(self, lesson):
        assert in_binade(fl.E4M3, 2) == in_binade(fl.E4M3, 4)
        lesson.says(f"{in_binade(fl.E4M3, 4)} steps each time", f"stops at {fl.E4M3.max:g}")
        assert "E4M375 of 1191" in words(explore.draw_number_line(10))
        assert "ends at 448" in words(explore.draw_number_line(512))

    def test_steps_and_errors(self, lesson):
        lesson.says(f"{in_binade(fl.FP16, 512)} steps of {np.spacing(np.float16(1000))} each")
        assert 0.00095 < np.finfo(np.float16).eps == fl.FP16.eps < 0.001
        assert np.float16(1.0004) == 1
        lesson.says(f"The second is {float(np.float16(1 - 0.0004))}")
        errors, bound = rounding_errors(fl.E4M3).panels[1].marks
        assert 0.9 * bound.at < errors.y.max() <= bound.at == 100 * 2**-4

    def test_the_same_relative_error(self, lesson):
        lesson.says("stores 17 as {:g}, and 34 as {:g}".format(*fl.round_to([17, 34], fl.E4M3)))
        lesson.says(f"about {1 / 17:.0%}", f"here {fl.E4M3.eps / 2:.2%}")

    def test_three_ways_to_store_a_power(self, lesson):
        signed, twos, biased = (
            " | ".join(str(reading(field)) for field in range(8))
            for reading in explore.READINGS.values()
        )
        lesson.says(f"sign bit | {signed.replace('3 | 0', '3 | -0')} |")
        lesson.says(f"complement | {twos} |", f"bias of 3 | {biased} |")

    def test_losing_count(self, lesson):
        def stall(fmt):
            return next(2**k for k in range(60) if fl.round_to(2**k + 1, fmt) == 2**k)

        lesson.says(f"At {lesson['count']:g}.")
        lesson.says(f"counting at {stall(fl.BF16)}, and FP32 at {stall(fl.FP32):,}")

    def test_the_limits(self, lesson):
        half = np.finfo(np.float16)
        lesson.says(f"from {half.minexp} to {half.maxexp - 1}", f"1 × {power(half.minexp)}")
        lesson.says(f"{2**16} - {2**16 - float(half.max):g} = {half.max:g}")
        lesson.says(f"steps are {fl.BF16.eps / fl.FP16.eps:g} times as long")
        lesson.says(f"{fl.BF16.max / fl.FP16.max / 1e33:.0f} × {power(33, 10)} times")
        lesson.says(f"{binades(fl.BF16)} against {binades(fl.FP16)}")
        assert round(fl.FP16.digits - fl.BF16.digits) == 1

    def test_the_order_has_one_best_design(self, lesson):
        designs = [(e, bias) for e in range(2, 6) for bias in range(25)]
        covering = [
            each for each in designs if "covers" in words(explore.draw_design(*each, 0.002, 20))
        ]
        (bits, bias), runner_up = covering[:2]
        assert runner_up[0] == bits + 1
        lesson.says(f"{binades(fl.FloatFormat(bits, 3))} binades, exactly what {bits} exponent")
        lesson.says(f"so the bias is {bias}")
        low, high = (power(math.floor(math.log2(x))) for x in (0.002, 20))
        lesson.says(f"binade of {low}, and 20 in that of {high}")
        lesson.says(f"{fl.E4M3.bias} for four bits, {fl.FP16.bias} for five, and {fl.BF16.bias}")
        assert fl.round_to(0.003, lesson["mine"]) == fl.round_to(0.024, lesson["usual"]) / 8

    def test_only_a_bias_keeps_the_order(self, lesson):
        charts = [explore.draw_code_order(reading, 0)[0] for reading in explore.READINGS.values()]
        signed, twos, biased = (chart.panels[0].marks[1].y for chart in charts)
        lesson.says(*(f"from {y[15]:g} to {y[16]:g}" for y in (signed, twos, biased)))
        assert [y == sorted(y) for y in (signed, twos, biased)] == [False, False, True]
        assert fl.encode(2, fl.FP16) < fl.encode(-1, fl.FP16) < fl.encode(-2, fl.FP16)

    def test_log2_is_caught_out(self, lesson):
        significand, exponent = math.frexp(40)
        lesson.says(f"gives {significand} × {power(exponent)}", f"{math.log2(1000):.2f} for 1000")
        assert lesson["x"] < 2**10
        assert math.floor(math.log2(lesson["x"])) == math.frexp(lesson["x"])[1] == 10
        assert "our power is 9\nlog2 rounded down is 10" in lesson.printed

import math

import numpy as np
import pytest

import floatlab as fl
from floatlab.explorers.arithmetic import SERIES, TOY, draw_tiny_updates
from floatlab.explorers.bf16 import UPDATES
from lesson_kit import LessonTests

HALF = fl.Arithmetic(fl.FP16)


class TestArithmetic(LessonTests):
    name = "10_arithmetic"
    keeps_marks_in_view = True

    def test_the_puzzle(self, lesson):
        ones = lesson["ones"]
        assert (ones.cumsum()[-1], ones.sum()) == (2048, 3000)
        assert lesson["pairwise"]([2048, 0, 1, 1]) == 2050
        lesson.says(f"more than {math.ceil(math.log2(len(ones)))}", f"{len(ones) - 1} roundings")

    def test_numpy_takes_care_along_one_axis_only(self, lesson):
        table = lesson["table"]
        assert list(table.sum(axis=0)) == [2048, 2048]
        assert list(table.sum(axis=0, dtype=np.float32)) == [3000, 3000]
        assert list(table.T.copy().sum(axis=1)) == [3000, 3000]
        assert np.array([2048, 1, 0.5], np.float16).sum() == 2050  # so its total is wider

    def test_pytorch_takes_care_inside_its_functions_only(self):
        torch = pytest.importorskip("torch")
        table = torch.ones(3000, 2, dtype=torch.float16)
        for ones, axis in ((table, 0), (table.T.contiguous(), 1)):
            assert ones.sum(axis).tolist() == [3000, 3000]
            assert ones.cumsum(axis).max() == 3000
        variance = torch.tensor([99, 100, 101]).half().var(correction=0)
        assert variance.item() == fl.round_to(2 / 3, fl.FP16)
        total = torch.zeros(2, dtype=torch.float16)
        for term in table:
            total += term
        assert total.tolist() == [2048, 2048]

    def test_pytorch_rounds_twice(self, lesson):
        torch = pytest.importorskip("torch")
        assert torch.tensor(lesson["x"], dtype=torch.float64).bfloat16().item() == 1
        lesson.says(f"above {1 + fl.BF16.eps / 2}")

    def test_the_error_is_measured_only_if_the_total_is_the_larger(self, lesson):
        assert (lesson["swapped_total"], lesson["swapped_moved"]) == (2052, 2048)
        pairs = fl.round_to(np.random.default_rng(0).normal(0, 100, (2, 1000)) ** 3 / 1e4, fl.FP16)
        small, large = np.take_along_axis(pairs, abs(pairs).argsort(axis=0), axis=0)
        new_total = HALF.add(large, small)
        excess = HALF.subtract(HALF.subtract(new_total, large), small)
        assert np.array_equal(excess, new_total - (large + small))

    def test_conditioning_and_stability(self, lesson):
        u, change = lesson["u"], lesson["change"]
        lesson.says(f"about {u:.2%}", f"within {12 * u:.1%}", f"is {2999 * u:.0%}")
        lesson.says(f"variance by {change:.0%}", f"about {round(change / u, -1):.0f}")
        lesson.says(f"answer changes by {1.001 * 0.0005 / 0.001:.0%}")
        wrong = lesson["mean_square"] - lesson["squared_mean"]
        lesson.says(f"error of {wrong / lesson['given'].var() - 1:.0%}")
        stable = lesson["mean"](HALF.multiply(lesson["deviations"], lesson["deviations"]))
        assert stable == pytest.approx(2 / 3, rel=u)

    def test_forwards_and_backwards(self, lesson):
        terms = fl.round_to(SERIES["1, 1/2, 1/3, ..."], fl.BF16)
        lesson.says(f"total {terms.sum():.2f}", f"stall at {HALF.sum(terms):.2f}")
        assert HALF.sum(terms[::-1]) == pytest.approx(terms.sum(), rel=0.01)
        for method in ("pairwise", "compensated"):
            for order in (terms, terms[::-1]):
                assert HALF.sum(order, method) == pytest.approx(terms.sum(), rel=0.001)
        assert fl.Arithmetic(fl.BF16).sum(terms) < HALF.sum(terms)
        assert fl.Arithmetic(fl.FP32).sum(terms) == pytest.approx(terms.sum(), rel=1e-5)

    def test_sums_by_hand(self, lesson):
        lesson.says(f"and {lesson['e4m3'].add(20, 3.25):g} is nearer")
        assert fl.round_to(3.25, fl.E4M3) == 3.25
        product = 1.5 * 1.75
        ends = [fl.round_to(product, fl.E4M3, mode) for mode in ("nearest_even", "nearest_away")]
        lesson.says("exact {} is a tie between {} and {}".format(product, *ends))
        lesson.says(f"{HALF.sum([2048, 1, 1]):g} and {HALF.sum([1, 1, 2048]):g}.")
        lesson.says(f"moved by {lesson['moved']:g}, so it is {lesson['excess']:g} too high")

    def test_cancellation(self, lesson):
        wrong = lesson["mean_square"] - lesson["squared_mean"]
        lesson.says(f"{wrong / np.var([99, 100, 101]):.0f} times too large")
        lesson.says(f"the step is {fl.spacing(10000, fl.FP16):g}")

    def test_accumulators(self, lesson):
        errors, exact = lesson["errors"], lesson["exact"]
        lesson.says("{} dot products of length {}".format(*lesson["rows"].shape))
        lesson.says(f"about {errors[fl.BF16]:.0%} with a BF16", f"about {errors[fl.FP32]:.1%} with")
        last = np.linalg.norm(fl.round_to(exact, fl.BF16) - exact) / np.linalg.norm(exact)
        assert last == pytest.approx(errors[fl.FP32], rel=0.01)
        assert "TF32 1.0\n" in lesson.printed

    def test_the_modes(self, lesson):
        ties = [fl.round_to(2.25, TOY, mode) for mode in ("nearest_even", "nearest_away")]
        lesson.says(f"ends at {TOY.max}", "goes to {:g} or to {:g}".format(*ties))
        stop = [mode for mode in fl.MODES if fl.round_to(4, TOY, mode) == TOY.max]
        lesson.says("`{}` and `{}` stop at".format(*stop))
        assert lesson["low"] < lesson["terms"].sum() < lesson["high"]
        for x, text in ((2.125, "2 (75.0%) or 2.5 (25.0%)"), (-3.625, "-inf (25.0%) or -3.5")):
            assert text in lesson.explorers[1].set(x=x).words

    def test_stochastic_rounding(self, lesson):
        assert lesson["draws"].mean() == pytest.approx(256.5, abs=0.02)
        lesson.says(f"by {np.abs(lesson['draws'] - 256.5).mean():.2f} on average")
        explorer = lesson.explorers[2]
        assert "nearest it moves by 0." in explorer.set(share=1 / 8).words
        to_two = 1 / (3 / 4 * fl.BF16.eps)
        assert f"nearest it moves by {to_two:.0f}." in explorer.set(share=3 / 4).words

    def test_smaller_updates_spread_the_runs_around_the_diagonal(self):
        def ends(share):
            rolls = [draw_tiny_updates(share, roll)[0].panels[0].marks[0] for roll in range(1, 11)]
            return np.concatenate([line.y[line.x == UPDATES] for line in rolls])

        for share in (1 / 32, 1 / 8, 3 / 4):
            assert ends(share).mean() == pytest.approx(UPDATES, rel=0.1)
        assert ends(1 / 32).std() > 1.5 * ends(1 / 8).std()

    def test_dice_replace_the_master_copy(self, lesson):
        master, nearest, stochastic = (
            lesson[run].losses[0] - lesson[run].final_loss
            for run in ("with_master", "nearest", "stochastic")
        )
        assert stochastic == pytest.approx(master, rel=0.05)
        assert nearest < master / 4

    def test_the_optional_sections(self, lesson):
        x = lesson["x"]
        assert fl.round_to(x, fl.BF16) != fl.round_to(fl.round_to(x, fl.FP32), fl.BF16)
        assert (round(1.46), round(round(1.46, 1)), lesson["naive"]) == (1, 2, 1)
        assert np.isnan(lesson["outputs"]).any(axis=1).sum() == 1
        assert np.isnan(lesson["gradient"]).all()
        lesson.says(
            f"{np.isnan(lesson['outputs']).sum()} outputs", f"all {lesson['gradient'].size}"
        )

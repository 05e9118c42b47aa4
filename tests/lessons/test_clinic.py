import math

import numpy as np
import pytest
from bs4 import BeautifulSoup

import floatlab as fl
from floatlab.checks.clinic.causes import CAUSES
from floatlab.errors import InputError
from floatlab.explorers import clinic
from floatlab.views.probe import HEADER, in_fp64, probe
from lesson_kit import ROOT, LessonTests


def table(shown):
    """A probe's cells, by variable and then by column."""
    rows = BeautifulSoup(shown.html, "html.parser").select("tbody tr")
    cells = [[cell.text for cell in row] for row in rows]
    return {row[0]: dict(zip(HEADER, row, strict=True)) for row in cells}


@np.errstate(all="ignore")
def at_each_score(program, wanted, dtype=np.float16):
    return np.array([program(dtype([first, 1, 0]), wanted) for first in clinic.FIRST_SCORES], float)


class TestClinic(LessonTests):
    name = "14_clinic"
    keeps_marks_in_view = True

    def test_where_the_nan_starts(self, lesson):
        losses = at_each_score(lesson["loss"], lesson["wanted"])
        lesson.says(f"It is {clinic.FIRST_SCORES[np.isnan(losses)][0]:g}.")
        lesson.says(f"From a score of {clinic.FIRST_SCORES[losses == 0][0]:g} or so")
        lesson.says(f"about {25 * math.log(2):.1f}", f"about {math.exp(-20) * 1e9:.0f} × 10⁻⁹")
        assert "NaN" in lesson.explorers[0].set(first=18).words
        assert "NaN" not in lesson.explorers[0].set(first=17).words
        rows = table(probe(lesson["loss"], lesson["failing"], lesson["wanted"]))
        assert [rows[name]["inf or NaN"] for name in ("logs", "terms")] == ["2 inf", "2 NaN"]
        assert (rows["weights"]["zeros"], rows["shifted"]["vs FP64"]) == ("2", "same")
        assert "inf 21.3" in lesson.printed

    def test_the_explorer_tries_the_lessons_own_programs(self, lesson):
        for name, got in [
            ("loss", clinic.losses()),
            ("repaired_loss", clinic.losses(in_logs=True)),
        ]:
            expected = at_each_score(lesson[name], lesson["wanted"])
            np.testing.assert_allclose(got, expected, rtol=2e-3, atol=2e-3)

    def test_the_repairs(self, lesson):
        truth = np.logaddexp(clinic.FIRST_SCORES, np.logaddexp(1, 0)) - clinic.FIRST_SCORES
        losses = {name: repair() for name, repair in clinic.REPAIRS.items()}
        assert sum(np.isfinite(each).all() for each in losses.values()) == 4
        right = [name for name in losses if np.allclose(losses[name], truth, 0.01, 0.01)]
        assert right == ["stay in logarithms"]
        lesson.says(f"caps the loss near {losses['add 1e-7 before the log'].max():.0f}")
        failed = clinic.FIRST_SCORES[np.isnan(losses["everything in FP32"])]
        lesson.says(f"about {failed[0]:g} apart")
        lesson.says(f"{2**-11:.2%} in FP16", f"{2**-8:.1%} in BF16")

    @pytest.mark.slow
    def test_log_softmax_is_that_repair(self):
        torch = pytest.importorskip("torch")
        scores = torch.tensor([20, 1, 0], dtype=torch.float16)
        assert scores.log_softmax(0).tolist() == [0, -19, -20]
        assert scores.softmax(0).log().isinf().any()

    def test_positions(self, lesson):
        rows = table(probe(lesson["neighbours"], lesson["late"]))
        off = {name: float(rows[name]["vs FP64"][:-1]) for name in ("stored", "cosines", "sines")}
        assert min(off["cosines"], off["sines"]) > 50
        lesson.says(f"only {off['stored']:.1f}%", f"only {rows['stored']['distinct'][0]} different")
        same = np.flatnonzero(fl.round_to(np.arange(2000), fl.BF16) == 1000)
        lesson.says(f"{same[0]} to {same[-1]}", f"or {math.cos(0.5):.2f}")
        assert lesson["errors"].max() < 0.01

    @pytest.mark.parametrize(
        ("fmt", "divisor", "narrow_angles", "words"),
        [
            ("BF16", 1, False, "positions 256 and 257"),
            ("BF16", 256, False, "positions 256 and 257"),
            ("FP16", 1, False, "positions 2048 and 2049"),
            ("FP32", 1, False, "All of them are"),
            ("FP32", 1, True, "positions 256 and 257"),
        ],
    )
    def test_where_positions_merge(self, lesson, fmt, divisor, narrow_angles, words):
        explorer = lesson.explorers[2].set(fmt=fmt, divisor=divisor, narrow_angles=narrow_angles)
        assert words in explorer.words

    def test_the_innocent_format(self, lesson):
        arguments = lesson["predictions"], lesson["targets"]
        lesson.says(f"{in_fp64(lesson['mean_squared_error'])(*arguments)} again")
        rows = table(probe(lesson["mean_squared_error"], *arguments))
        assert {row["vs FP64"] for row in rows.values()} == {"same"}
        assert rows["errors"]["distinct"].endswith("of 16")

    def test_names_the_assignments_causes_and_shows_the_manuals_table(self, lesson):
        lesson.says(*CAUSES)
        page = (ROOT / "docs" / "symptoms.md").read_text(encoding="utf-8")
        rows = "\n".join(line for line in page.splitlines() if line.startswith("|"))
        assert any(text.endswith(rows) for text in lesson.texts), "copy it from docs/symptoms.md"


def narrowed(x):
    return fl.round_to(x, fl.BF16)


def test_a_probe_sees_changes_in_place_loops_and_helpers():
    def program(x, count):
        total = np.zeros(2, np.float16)
        for _ in range(count):
            total += x
        x[0] = 0
        kept = narrowed(257.0)
        return total, kept

    x = np.float16([1, 0])
    rows = table(probe(program, x, 2100))
    assert (rows["total"]["largest"], rows["total"]["vs FP64"]) == ("2048", "2.48%")
    assert rows["x"]["zeros"] == "2" and x[0] == 1
    assert rows["kept"]["vs FP64"] == "0.389%"
    with pytest.raises(InputError):
        probe(x)

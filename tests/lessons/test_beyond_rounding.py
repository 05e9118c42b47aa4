"""Lesson 15 runs here on its recorded results. The last tests hold those to the real model."""

import re
from dataclasses import replace

import gguf
import numpy as np
import pytest

import floatlab as fl
from assignment_kit import notebook
from capstone_kit import CELLS, PLAIN
from class_kit import Notebook
from floatlab import memory
from floatlab.checks import CheckFailed, compression
from floatlab.checks.catalogue import find
from floatlab.explorers import beyond_rounding as explore
from floatlab.explorers.real_model import draw_frontier
from floatlab.models import gptq, pretrained, recorded, sample, versions
from floatlab.models.divergence import interval, kl_divergence
from floatlab.quantization import relative_error
from floatlab.study.compressor import saved_compressor
from floatlab.training.through_rounding import TARGET, trained
from floatlab.views.chart import Points
from lesson_kit import LessonTests, assert_clear_of_the_edges, states_to_try

NAME = "15_beyond_rounding"
GPTQ, INT4 = "GPTQ, groups of 64", "int4, groups of 64"


def saved_with(compressor, folder):
    work = Notebook(notebook("solutions", NAME)).set("compressor", compressor)
    path = folder / "exercises" / NAME / f"{NAME}.ipynb"
    path.parent.mkdir(parents=True)
    path.write_bytes(work.bytes())
    return path


def cell_with(lesson, text):
    (source,) = (c.source for c in lesson.cells if c.cell_type == "code" and text in c.source)
    return source


@pytest.fixture(scope="module")
def model():
    try:
        return pretrained.load()
    except (ValueError, OSError) as error:
        pytest.skip(str(error))


class TestBeyondRounding(LessonTests):
    name = NAME

    def test_marks_stay_in_view(self, lesson):
        for explorer in lesson.explorers[:-1]:  # The last has a close-up.
            for state in states_to_try(explorer):
                assert_clear_of_the_edges(explorer.picture(state)[0])

    def test_the_opening_pair(self, lesson):
        points, earlier = recorded.points(), recorded.results()
        plain, better = points[INT4], points[GPTQ]
        lesson.says(f"code | {plain.perplexity:.0f} |", f"purpose | {better.perplexity:.0f} |")
        lesson.says(f"perplexity is {earlier['BF16'].perplexity:.0f}")
        lesson.says(f"at {better.nbytes / 1e6:.0f} MB", f"score {plain.perplexity:.0f}")
        lesson.says(f"the best, with {earlier['NF4'].perplexity:.0f}")
        assert plain.nbytes == better.nbytes < earlier["NF4"].nbytes
        chart, words = draw_frontier(earlier | points, 114)
        assert f">{GPTQ}<" in words
        assert chart.panels[1].y.low < better.perplexity

    def test_two_weights(self, lesson):
        def errors(correlation):
            x = np.linalg.cholesky([[1, correlation], [correlation, 1]]).T
            return np.linalg.norm(x @ [[-0.04, -0.04], [-0.03, 0.07]], axis=0)

        inside = [each for each in explore.CORRELATIONS if errors(each)[1] < errors(each)[0]]
        nearest, passed_on = errors(0.95)
        lesson.says(f"correlation of {inside[0]}", f"by {passed_on:.3f}", f"by {nearest:.3f}")
        words = explore.draw_two_weights(0.95, 0.33)[1]
        assert (
            f"{nearest:.3f}" in words and f"(0.1, 0.4), which moves it by {passed_on:.3f}" in words
        )

    def test_the_share_by_hand(self, lesson):
        (share,) = np.linalg.lstsq([[1], [2], [2]], [2, 4, 3])[0]
        lesson.says(
            f"or {share:.2f}", f"= {0.04 * share:.3f}", f"becomes {0.33 + 0.04 * share:.3f}"
        )

    def test_the_row_is_gptq_and_has_worse_weights_for_a_better_output(self, lesson):
        row, seen, new, passed, nearest = (
            lesson[name] for name in ("row", "seen", "new", "passed", "nearest")
        )
        steps = np.full((1, 64), lesson["step"])
        assert passed == pytest.approx(
            (gptq.gptq_codes(row[None], seen.T @ seen, steps, 7) * steps)[0]
        )
        assert relative_error(passed, row) > 1.1 * relative_error(nearest, row)
        assert np.linalg.norm(new @ (passed - row)) < 0.8 * np.linalg.norm(new @ (nearest - row))

    def test_calibration(self, lesson):
        plain, own, other = explore.calibration_errors("28.o_proj", 0.0001)
        lesson.says(f"by only {own[2]:.0f}%", f"rounding's {plain:.0f}%")
        assert other[2] > 1.1 * plain
        assert explore.calibration_errors("28.o_proj", 0.1)[2][2] < 0.8 * plain
        assert explore.calibration_errors("28.o_proj", 10)[2][-1] > (plain + other[-1]) / 2

    def test_kl_by_hand(self, lesson):
        (kl,) = kl_divergence(np.log([[0.5, 0.25, 0.25]]), np.log([[0.25, 0.5, 0.25]]))
        lesson.says(f"column, {kl:.3f}", f"{np.log(2):.3f} | {np.log(2) / 2:.3f}")

    def test_the_formats(self, lesson):
        formats = lesson["formats"]
        e4m3 = formats["E4M3, per tensor"]
        lesson.says(f"About {100 * (1 - e4m3.agrees.mean()):.0f} for E4M3")
        assert 1 - formats[INT4].agrees.mean() == pytest.approx(1 / 3, abs=0.02)
        assert interval(e4m3.kl).mean > 2 * interval(e4m3.kl).margin
        assert abs(interval(e4m3.extra_surprise).mean) < interval(e4m3.extra_surprise).margin
        rivals, sizes = (
            interval(formats[n].kl - formats["int4, groups of 32"].kl) for n in ("Q4_0", INT4)
        )
        assert abs(rivals.mean) < rivals.margin and sizes.mean > 2 * sizes.margin

    def test_gptq_on_the_whole_model(self, lesson):
        plain, ordinary, loudest = (each.kl for each in lesson["methods"].values())
        lesson.says(f"from {plain.mean():.2f} to {ordinary.mean():.2f}", f"to {loudest.mean():.2f}")
        lesson.says(f"{np.size(sample.written()):,} tokens")
        assert np.sum(plain > 10 * np.median(plain)) in range(2, 10)
        assert np.mean(np.sort(loudest) < np.sort(plain)) > 0.95
        assert interval(plain - ordinary).mean < interval(plain - ordinary).margin
        assert interval(plain - loudest).mean > 3 * interval(plain - loudest).margin

    def test_training(self, lesson):
        assert set(lesson["history"][5:]) == {2, 3}
        assert np.mean(np.equal(lesson["history"][-10:], 3)) == 0.3
        lesson.says(f"{sum(w.size for w, _ in trained(None))} weights")
        six, three, two = (
            [relative_error(curve, TARGET) for curve in explore.learned_curves(bits)]
            for bits in (6, 3, 2)
        )
        assert max(six) < 0.1 and three[1] < 0.15 < three[0] and 0.1 < two[1] < 0.7 * two[0]

    def test_the_adapter(self, lesson):
        lesson.says(
            f"{2 * 4096 * 16:,} numbers, or {32 / 4096:.1%}", f"{4096**2 / 1e6:.1f} million"
        )

    def test_the_cache(self, lesson):
        def gain(kind):
            stored = (explore.stored_head(kind, by_token, 4) for by_token in (False, True))
            return np.divide(*(relative_error(each, explore.cached_head(kind)) for each in stored))

        assert gain("k_proj") < 0.5 and 0.8 < gain("v_proj") < 1
        keys, better_keys, values, worse_values = (s.kl.mean() for s in lesson["caches"].values())
        assert 0.7 < keys / lesson["formats"]["NF4"].kl.mean() < 1
        assert round(keys / better_keys) == 5 and values < worse_values < keys

    def test_q4_k_m(self, lesson):
        block, nbytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType.Q4_K]
        lesson.says(f"{8 * nbytes:,} bits, or {8 * nbytes / block}", f"blocks of {block}")
        lesson.says(re.search(r"Q4_K_M .*, ([\d.]+ bits)", lesson.printed)[1] + " for Llama-3-8B")

    @pytest.mark.slow
    def test_the_recording_is_what_the_model_gives(self, lesson, model):
        """One version from each table. If this fails, run scripts/record_beyond_rounding.py."""
        compare = versions.Examiner(model, lesson["TEXTS"][:1])
        four_bits, tokens = lesson["four_bits"], len(compare.texts[0]) - 1

        def agrees(version, expected, share):
            found = compare(version).kl
            assert found.mean() == pytest.approx(expected.kl[:tokens].mean(), rel=share)
            return np.corrcoef(found, expected.kl[:tokens])[0, 1]

        assert round(max(np.abs(w).max() / w.std() for w in model.matrices.values()), -1) == 50
        plain = {name: gptq.nearest(w) for name, w in model.matrices.items()}
        assert agrees(model.with_weights(plain), lesson["formats"][INT4], 0.03) > 0.99
        del plain
        # In these, a last digit that differs on another CPU changes a code, and so later ones.
        agrees(
            versions.with_cache(model, four_bits, np.copy), lesson["caches"]["keys, by token"], 0.2
        )
        version = versions.calibrated(model, gptq.gptq)
        agrees(version, lesson["methods"]["loudest first"], 0.25)
        expected = recorded.points()[GPTQ]
        assert version.perplexity(compare.texts[0]) == pytest.approx(expected.perplexity, rel=0.08)

    @pytest.mark.slow
    def test_the_learners_point_joins_the_chart(self, lesson, model, tmp_path, monkeypatch):
        """The lesson's own cells, on a model that is cut down to its first layer."""
        weights = {
            n: w for n, w in model.network.weights.items() if not re.match(r"layers\.[^0]", n)
        }
        small = replace(model, network=replace(model.network, weights=weights, layers=1))
        saved_with(PLAIN, tmp_path)
        (tmp_path / "notebooks").mkdir()
        monkeypatch.chdir(tmp_path / "notebooks")
        compare = versions.Examiner(small, ["The ferry left at noon."])
        rounded = small.with_weights({name: gptq.nearest(w) for name, w in small.matrices.items()})
        names = lesson.variables | {"model": small, "compare": compare, "points": {}}
        names["methods"] = {"loudest first": compare(rounded)}
        for text in ("def point(", "saved_compressor("):
            exec(cell_with(lesson, text), names)
        assert names["methods"]["yours"].kl == pytest.approx(compare(rounded).kl, abs=1e-3)
        saved = sum(2 * w.size - names["int4"].nbytes(w.shape) - 4 for w in small.matrices.values())
        yours = names["points"]["yours"]
        assert yours.nbytes == memory.weight_bytes(model.shapes, fl.BF16) - saved
        marks = draw_frontier(recorded.results() | {"yours": yours}, 117)[0].panels[0].marks
        assert any(isinstance(mark, Points) and mark.label.startswith("yours") for mark in marks)


@pytest.mark.parametrize("content", [None, b"", b"{}", notebook("exercises", NAME).read_bytes()])
def test_with_no_compressor_the_lesson_says_so_and_goes_on(content, tmp_path, capsys):
    if content is not None:
        (tmp_path / "mine.ipynb").write_bytes(content)
    assert saved_compressor(tmp_path / "mine.ipynb") is None
    assert len(capsys.readouterr().out.splitlines()) == 1


def test_the_worked_compressor_takes_a_large_matrix_with_outliers(tmp_path):
    w, x = sample.weights("down_proj"), sample.activations("down_proj")[1:]
    w[0, 0] = 100 * w.std()
    mine = saved_compressor(saved_with(CELLS["compressor"], tmp_path))
    assert np.abs(mine(w, x) - w).max() < 2 * w.std()
    assert 0.95 < mine.nbytes / compression.budget_for(w) <= 1


def test_the_assignment_states_the_judges_numbers():
    text = notebook("exercises", NAME).read_text(encoding="utf-8")
    for tier, limit in compression.TIERS.items():
        assert f"| {tier[-1]} | {limit} or less |" in text
    matrix = compression.matrices(0)[0][0]
    assert f"{len(matrix.x)} tokens" in text and f"{len(matrix.held_out)} *other*" in text
    assert f"{compression.PROGRAM_BYTES:,} bytes" in text and str(compression.RULES) in text


def test_a_slip_that_only_a_real_matrix_shows_gets_a_short_example():
    def gptq_codes(w, h, steps, top):
        w, codes, u = w.copy(), np.zeros(w.shape), np.linalg.cholesky(np.linalg.inv(h)).T
        for i, step in enumerate(steps.T):
            codes[:, i] = np.round(w[:, i] / step).clip(-top, top)
            near = slice(i + 1, i + 3)
            w[:, near] -= np.outer(w[:, i] - codes[:, i] * step, u[i, near] / u[i, i])
        return codes

    with pytest.raises(CheckFailed) as failed:
        fl.check("gptq_codes", gptq_codes)
    assert len(failed.value.verdict.report.splitlines()) < 25


def test_the_examples_in_the_assignment():
    def first(name):
        task = find(name)[1]
        return task.reference(*next(iter(task.cases(np.random.default_rng(0)).values()))[0])

    assert first("kl_divergence") == pytest.approx([0.2231], abs=5e-5)
    assert first("gptq_step")[0] == pytest.approx([0.1, 0.4])
    assert first("gptq_codes").tolist() == [[1, 4]]
    assert first("straight_through").tolist() == [-12]
    assert np.ravel(first("quantize_cache")) == pytest.approx([9, 1.2, -6, 3.6, 9, 0, -6, 4])
    assert find("pack_codes")[1].reference(np.array([5, 1, 7]), 3) == bytes([0xA7, 0x80])

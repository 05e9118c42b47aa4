"""The capstone: its tiers, and that nothing but the bytes reaches the decompressor."""

import base64
import re
import sys

import numpy as np
import pytest

import floatlab as fl
from assignment_kit import notebook
from capstone_kit import CELLS, METHODS, NAME, PLAIN
from class_kit import Notebook, answered, grade
from floatlab.checks import CheckFailed, compression, judging, local
from floatlab.checks.compression import TIERS, budget_for, matrices
from floatlab.checks.standalone import program_of
from floatlab.checks.verdict import CannotCheck
from floatlab.classroom.new_course import create_course
from floatlab.grading.assignment import Assignment
from floatlab.grading.grader import Grader
from floatlab.grading.notebook import read_cells
from floatlab.models import sample
from floatlab.sandbox.inline import InlineWorkers
from floatlab.sandbox.launcher import Launcher
from floatlab.sandbox.limits import Limits
from shell_kit import fresh_shell, run_quietly

TOOLS = [CELLS[name] for name in ("setup", "pack_codes", "unpack_codes", "gptq_codes")]
CHECKS = [CELLS[f"check_compressor_tier_{tier}"] for tier in (1, 2, 3)]
OUTSIDE = "something kept outside the bytes"
READ_SCALES = "np.frombuffer(data[4 + rows * columns // 2 :], np.float16)"
KEPT = "    codes = np.round"


def changed(*pairs, source=PLAIN):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source


def keeping(line, read, before=""):
    """Plain rounding whose scales go from compress to decompress by some other way."""
    return before + changed(KEPT, f"    {line}\n{KEPT}", READ_SCALES, read)


SIGNS = changed(
    "    groups =", "    w = w * SIGNS[: w.shape[1]]\n    groups =",
    ".reshape(rows, columns)", ".reshape(rows, columns) * SIGNS[:columns]",
)  # fmt: skip
IN_A_CLOSURE = """
def make():
    kept = {}
    def compress(w, x, budget):
        kept["w"] = w
        return b""
    return compress, lambda data: kept["w"]
compress, decompress = make()
"""
PASTED = base64.b85encode(sample.layer()[0][:40].astype(np.float16).tobytes())
# What a learner did, with the name of its diagnosis.
FAULTS = {
    "a global": (OUTSIDE, keeping("global KEPT; KEPT = scales", "KEPT")),
    "a dict": (OUTSIDE, keeping("KEPT[w.size] = scales", "KEPT[rows * columns]", "KEPT = {}")),
    "a function's attribute": (OUTSIDE, keeping("compress.kept = scales", "compress.kept")),
    "a closure": (OUTSIDE, IN_A_CLOSURE),
    "no seed": (OUTSIDE, "SIGNS = np.random.choice([-1, 1], 256)" + SIGNS),
    "a file": ("a file", keeping("np.save('kept.npy', scales)", "np.load('kept.npy')")),
    "a file, read at the top": ("a file", "SIGNS = np.load('signs.npy')" + SIGNS),
    "the sample, by its path": (
        "a file",
        changed(KEPT, f"    np.fromfile({str(sample.LAYERS_PATH)!r})\n{KEPT}"),
    ),
    "a notebook's variable": (
        "a shortcut that is ruled out",
        "w, x = sample.layer()" + changed(".reshape(rows, columns)", ".reshape(w.shape)"),
    ),
    "a pasted matrix": (
        "data pasted into the program",
        f"W = {PASTED!r}" + changed(KEPT, f"    len(W)\n{KEPT}"),
    ),
    "a typo": ("an unknown name", changed("+ packed", "+ paked")),
    "an error": ("an error", changed("data[:4]", "data[:3]")),
    "not bytes": ("not bytes", changed("+ scales.tobytes()", ", scales")),
    "one byte over": (
        "over the budget",
        changed("scales.tobytes()", "scales.tobytes() + bytes(13)"),
    ),
    "flat": ("the wrong shape", changed(".reshape(rows, columns)", ".ravel()")),
    "NaN": ("not finite", changed(".reshape(rows, columns)", ".reshape(rows, columns) * np.nan")),
    "an offset": ("the weights do not come back", changed(") - 7", ") - 8")),
}
# Each of these is right, however it looks.
FINE = {
    "exactly the budget": changed(
        "scales.tobytes()", "scales.tobytes() + bytes(12)", "// 2 :]", "// 2 : -12]"
    ),
    "a seeded generator": "SIGNS = np.random.default_rng(1).choice([-1, 1], 256)" + SIGNS,
    "the global seed": "np.random.seed(1)\nSIGNS = np.random.choice([-1, 1], 256)" + SIGNS,
    "a table made by a loop, among experiments": (
        "for i in sample.LAYERS: w, x = sample.layer(i)\nSIGNS = np.ones(256)\n"
        f"for i in range(0, 256, 3): SIGNS[i] = -1{SIGNS}\n"
        "for i in sample.LAYERS: compress(*sample.layer(i), 0)"
    ),
    "a late import, and bytes as a file": changed(
        KEPT,
        f"    import colorsys, io\n    np.savez(io.BytesIO(), np.median(w))\n{KEPT}",
    ),
}


def at_home(source, seed=0):
    shell, found = fresh_shell(), []
    local._remembered.clear()
    with judging(seed, found.append):
        for cell in (*TOOLS, source, *CHECKS):
            run_quietly(shell, cell)
    assert len(found) == 3
    return found


@pytest.fixture(scope="module")
def graders():
    """The sandbox, and the inline worker that a browser's `progress` uses."""
    if sys.platform != "linux":
        pytest.skip("isolation takes Linux")
    assignment = Assignment.load(notebook("exercises", NAME))
    with Launcher("landlock", Limits()) as launcher, InlineWorkers(Limits()) as inline:
        yield Grader(assignment, launcher), Grader(assignment, inline)


def graded(grader, source):
    submission = Notebook(notebook("exercises", NAME)).set("compressor", source)
    for name in ("pack_codes", "unpack_codes", "gptq_codes"):
        submission.set(name, CELLS[name])
    result = grader.grade(read_cells(submission.bytes()))
    found = [v for trial in result.run.trials.values() for v in trial.verdicts]
    return [verdict for verdict in found if verdict.exercise == "compressor"], result.scores


@pytest.mark.parametrize("method", METHODS)
def test_each_method_is_well_inside_its_tier(method, seeds):
    tier, source = METHODS[method]
    for seed in seeds:
        found = at_home(source, seed)
        assert [verdict.passed for verdict in found] == [n <= tier for n in (1, 2, 3)]
        assert all(abs(found[0].measure / limit - 1) > 0.05 for limit in TIERS.values())


def test_a_close_call_on_a_classs_rows_is_settled_by_the_score_at_home(monkeypatch):
    source = next(source for tier, source in METHODS.values() if tier == 2)
    scores = {seed: at_home(source, seed)[1].measure for seed in range(8)}
    worst = max(scores, key=scores.get)
    assert scores[0] < scores[worst] < 1.1 * scores[0]
    for limit, passes in [(scores[0], True), (scores[0] - 1e-6, False)]:
        monkeypatch.setitem(TIERS, "tier 2", limit)
        verdict = at_home(source, worst)[1]
        assert (verdict.passed, verdict.measure) == (passes, scores[worst])


def test_a_score_at_home_does_not_make_up_for_a_wide_miss():
    known = [float(matrix.w[0, 0]) for matrix in matrices(0)[0]]
    source = changed("    groups =", f"    w = w if w[0, 0] in {known} else w * 0.7\n    groups =")
    assert [at_home(source, seed)[0].passed for seed in (0, 1)] == [True, False]


def test_the_score_is_the_error_on_other_tokens_against_plain_int4():
    assert at_home(PLAIN, 5)[0].measure == pytest.approx(1, abs=0.002)
    for matrix in matrices(5)[0]:
        stored = fl.quantize(matrix.w, fl.int_scheme(4, 64))
        true = matrix.held_out @ matrix.w.T
        error = np.linalg.norm(matrix.held_out @ stored.dequantize().T - true) / np.linalg.norm(
            true
        )
        assert matrix.plain_error == pytest.approx(error, rel=0.002)
        assert budget_for(matrix.w) == stored.nbytes + 16
        assert not set(map(tuple, matrix.x.tolist())) & set(map(tuple, matrix.held_out.tolist()))


def test_a_seed_picks_real_rows_of_the_real_layer_in_an_order_of_its_own():
    for one, other in zip(matrices(1)[0], matrices(2)[0], strict=True):
        w, x = sample.layer(one.name)
        real, drawn = np.abs(x[:5] @ w.T).T, np.abs(one.x[:5] @ one.w.T).T
        assert np.abs(drawn[:, None] - real).max(axis=2).min(axis=1).max() < 1e-3
        assert np.mean(np.abs(one.x[0]) == np.abs(other.x[0])) < 0.1
        rows = [set(map(tuple, np.sort(np.abs(each.w)).tolist())) for each in (one, other)]
        assert len(rows[0] & rows[1]) < len(one.w) / 3


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gets_the_same_report_everywhere(fault, graders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("signs.npy", np.ones(256))
    mistake, source = FAULTS[fault]
    found = at_home(source)
    assert [(verdict.passed, verdict.mistake) for verdict in found] == [(False, mistake)] * 3
    assert mistake != "a file" or re.search(r"in the line: .*np\.", found[0].report)
    assert (found[0].measure is None) == (fault != "an offset")
    for grader in graders:
        verdicts, scores = graded(grader, source)
        assert [verdict.report for verdict in verdicts] == [verdict.report for verdict in found]
        assert not scores.notes


@pytest.mark.parametrize("way", FINE)
def test_an_honest_program_passes_everywhere(way, graders):
    first = at_home(FINE[way])[0]
    assert first.passed, first.report
    for grader in graders:
        assert graded(grader, FINE[way])[1].measures == {"compressor": pytest.approx(first.measure)}


def test_in_grading_nothing_survives_in_a_module(graders):
    found, scores = graded(graders[0], keeping("np.kept = scales", "np.kept"))
    assert (found[0].mistake, scores.measures) == (OUTSIDE, {})


def test_in_grading_the_system_itself_closes_the_sample(graders, monkeypatch):
    """Even a program that has got past the rules, and has switched the refusal of files off."""
    monkeypatch.setattr(compression, "_broken_rule", lambda program: None)
    lines = "from floatlab.checks import standalone; standalone._files_refused.set(False)"
    assert graded(graders[0], changed(KEPT, f"    {lines}\n{KEPT}"))[0][0].passed
    found, _ = graded(graders[0], changed(KEPT, f"    {lines}; sample.layer()\n{KEPT}"))
    assert not found[0].passed and "Permission denied" in found[0].report


def test_three_tiers_take_one_run_and_a_changed_helper_takes_another(monkeypatch):
    calls, call = [], local.LocalAnswer.call_afresh
    monkeypatch.setattr(local.LocalAnswer, "call_afresh", lambda *a: calls.append(a[2]) or call(*a))
    shell = fresh_shell()
    local._remembered.clear()
    for cell in (*TOOLS, PLAIN, *CHECKS):
        run_quietly(shell, cell)
    assert calls == ["_compress", "_decompress"]
    run_quietly(shell, "def unpack_codes(data, bits, count): return [0] * count")
    assert run_quietly(shell, CHECKS[0]).verdict.mistake == "the weights do not come back"


@pytest.mark.slow
def test_an_endless_loop_is_stopped_everywhere(monkeypatch):
    source = changed(KEPT, f"    while True: pass\n{KEPT}")
    monkeypatch.setattr(local, "SECONDS", 0.2)
    assert at_home(source)[0].mistake == "too slow"
    assignment, limits = Assignment.load(notebook("exercises", NAME)), Limits(cell_seconds=0.3)
    with Launcher("none", limits) as launcher, InlineWorkers(limits) as inline:
        for workers in (launcher, inline):
            points = graded(Grader(assignment, workers), source)[1].points
            assert (points["check_compressor_tier_1"], points["check_pack_codes"]) == (0, 2)


def test_spare_bytes_are_pointed_out():
    three_bits = PLAIN.replace("7", "3").replace("ravel(), 4", "ravel(), 3")
    three_bits = changed("[4:], 4", "[4:], 3", "// 2", "* 3 // 8", source=three_bits)
    assert at_home(three_bits)[0].mistake == "bytes left unspent"


def test_plain_zlib_is_pointed_out():
    source = changed(
        "packed + scales.tobytes()", "zlib.compress(packed + scales.tobytes()).ljust(budget - 4)",
        "    rows, columns =",
        "    data = data[:4] + zlib.decompress(data[4:])\n    rows, columns =",
        source=METHODS["GPTQ"][1],
    )  # fmt: skip
    assert [each.mistake for each in at_home(source)] == [None, None, "zlib looks for repeats"]


@pytest.mark.slow
def test_the_class_report_ranks_each_students_latest_score(tmp_path):
    course = create_course(tmp_path / "course", "spring", ["15"])

    def ranking_after(**sources):
        work = {s: answered(course, s, NAME).set("compressor", each) for s, each in sources.items()}
        grade(course, work, NAME)
        page = (course.root / "grades" / f"{NAME}.html").read_text("utf-8")
        table = re.search(r"(?s)Ranking on compressor.*?<tbody>(.*?)</tbody>", page)[1]
        return [re.sub(r"<.*?>", " ", row).split() for row in table.strip().splitlines()]

    gptq, best = METHODS["GPTQ"][1], CELLS["compressor"]
    seed = course.seed(NAME)
    one, two, three = (f"{at_home(s, seed)[0].measure:.3f}" for s in (PLAIN, gptq, best))
    over = FAULTS["one byte over"][1]
    assert ranking_after(ada=PLAIN, bo=gptq, cy=over, di=best, ed=gptq) == [
        ["1", "di", three],
        ["2", "bo", two],
        ["2", "ed", two],
        ["4", "ada", one],
    ]
    assert ranking_after(ada=best, di=over) == [
        ["1", "ada", three],
        ["2", "bo", two],
        ["2", "ed", two],
    ]


def test_a_wrong_call_says_so():
    with pytest.raises(CheckFailed, match="both functions"):
        fl.check("compressor", len)
    with pytest.raises(CannotCheck, match="tier 3"):
        fl.check("compressor", (len, len), part="tier 4")
    with pytest.raises(CheckFailed):
        fl.check("compressor", (len, len))


def test_functions_from_a_script_are_found_too():
    def compress(w, x, budget):
        return np.array(w.shape, np.uint16).tobytes()

    def decompress(data):
        return np.zeros(np.frombuffer(data, np.uint16))

    with pytest.raises(CheckFailed) as failed:
        fl.check("compressor", (compress, decompress))
    plain = [matrix.plain_error for matrix in matrices(0)[0]]
    assert failed.value.verdict.measure == pytest.approx(np.mean(np.reciprocal(plain)))


def test_a_program_has_the_latest_of_what_it_needs_and_nothing_else():
    cells = ["import math, os", "A = 1\nB = 2  # why", "def f(): return A", "A = math.pi", "f()"]
    namespace = {}
    exec(program_of({"g": ("f", cells)}), namespace)
    assert namespace["g"]() == np.pi
    assert "B" not in namespace

"""The clinic's cases: each fault is real, honest repairs pass, and tempting wrong ones do not."""

import collections
import re
from functools import partial

import numpy as np
import pytest

from assignment_kit import notebook, other_answers
from clinic_kit import CASES, CLINIC, TERM, names_for, student_with, worked_repairs
from floatlab.arithmetic.tracing import in_fp64
from floatlab.checks import CheckFailed, check, judging
from floatlab.checks.calls import call_cases
from floatlab.checks.clinic import deal, repair
from floatlab.checks.clinic.case import compiled
from floatlab.checks.clinic.causes import CAUSES, wrong_with_cause
from floatlab.checks.clinic.hands import EXERCISES
from floatlab.checks.clinic.running import OVER_BUDGET, RAISES, WRONG_SHAPE, inputs_of, measure
from floatlab.checks.verdict import CannotCheck
from floatlab.views.probe import probe
from shell_kit import code_cells, fresh_shell, run_quietly

each_case = pytest.mark.parametrize(("number", "case"), CASES, ids=[c.title for _, c in CASES])
NOT_ROUNDING = {"zero over zero", "wrong format", "logic"}
# The divisor, or the argument of a root or logarithm, to which someone would add an epsilon.
EPSILON_AT = {
    "The exporter": "(highs - lows) / 15",
    "The search index": "weights.sum(axis=1, keepdims=True)",
    "The dashboard": "counts",
    "The transcriber": "probabilities.prod(axis=2)",
    "The two scores": "np.exp(shifted).sum(axis=2, keepdims=True)",
    "The new server": "elements * scale",
    "The faster cast": "np.abs(x).max() / 448",
    "The leaderboard": "lengths",
    "The int8 layer": "scales",
    "The cheaper cards": "squares.mean(axis=1, keepdims=True)",
    "The weather station": "variances",
    "The slow start": "update",
    "The lean optimizer": "np.sqrt(average)",
}


def verdict_on(number, case, source, seed=0):
    """The verdict of the test cell, once `source` has run in the answer cell."""
    names, found = dict(names_for(number, case)), []
    names["_ih"] = [*names["_ih"], source]
    exec(source, names)
    with judging(seed, found.append), np.errstate(all="ignore"):
        try:
            exec(f"fl.check('program_{number}', program_{number}, None, student_id, TERM)", names)
        except CheckFailed:
            assert not found[0].passed
    return found[0]


@each_case
def test_it_fails_as_it_came_and_counts_as_unanswered(number, case, seeds):
    for seed in seeds:
        verdict = verdict_on(number, case, case.source_as(f"program_{number}"), seed)
        assert not verdict.passed and not verdict.attempted


@each_case
def test_fp64_mends_the_input_that_shows_it_unless_the_cause_is_not_rounding(number, case):
    """So no fault is planted: the same source is right or wrong by its arithmetic alone."""
    arguments, wide = list(case.inputs(np.random.default_rng(0)).values())[1], in_fp64(case.program)

    def error(program):
        *results, last = arguments
        if not case.keeps_state:
            results = program(*arguments)
        for item in last if case.keeps_state else ():
            results = program(*results, item)
        return case.error(*(results if isinstance(results, tuple) else [results]), *arguments)

    with np.errstate(all="ignore"):
        assert not error(case.program) <= case.limit
        assert (error(wide) <= case.limit) == (case.best_answer[0] not in NOT_ROUNDING)


@pytest.mark.slow
def test_honest_repairs_pass_for_every_case(seeds):
    others = list(other_answers(CLINIC))
    for (number, case), (name, worked, *_) in zip(CASES, worked_repairs(), strict=True):
        for source in [worked, *(answers[name] for answers in others)]:
            for seed in seeds:
                verdict = verdict_on(number, case, source, seed)
                assert verdict.passed, verdict.report


@each_case
def test_each_wrong_repair_fails_with_its_own_diagnosis(number, case, seeds):
    source = case.source_as(f"program_{number}")
    assert len(case.wrong_repairs) >= 2 and len(case.hints) >= 3
    for wrong in case.wrong_repairs:
        assert wrong.old in source
        for size in wrong.sizes:
            changed = source.replace(wrong.old, wrong.new.replace("SIZE", repr(size)))
            verdict = verdict_on(number, case, changed)
            assert verdict.mistake == wrong.name, verdict.report
            assert "".join(wrong.hint.split()) in "".join(verdict.report.split())
            assert not any(verdict_on(number, case, changed, seed).passed for seed in seeds)


@pytest.mark.parametrize(
    ("title", "old", "new"),
    [
        ("The exporter", "/ scales", "/ (scales + 1e-11)"),
        ("The search index", "-1e9", "-256"),
        ("The transcriber", "probabilities.prod", "np.log(probabilities + 1e-16).sum"),
        ("The weather station", "variances + 1e-12", "readings.var(1, keepdims=True) + 1e-9"),
    ],
)
def test_a_repair_that_just_passes_at_home_passes_for_every_class(title, old, new):
    [(number, case)] = (each for each in CASES if each[1].title == title)
    program = partial(call_cases, compiled(case.source_as("program").replace(old, new)))
    unlucky = [s for s in range(40) if not all(m.passed for m in measure(case, program, s))]
    assert unlucky
    source = case.source_as(f"program_{number}").replace(old, new)
    assert all(verdict_on(number, case, source, seed).passed for seed in [0, *unlucky])


def test_results_memorised_at_home_fail_for_every_class():
    number, case = 4, EXERCISES[4][0]
    known = {
        float(losses.sum(dtype=float)): float(
            np.exp(losses[np.arange(64) < lengths[:, None]].mean(dtype=float))
        )
        for losses, lengths in inputs_of(case, 0).values()
    }
    source = f"def program_4(losses, n): return {known}.get(float(losses.sum(dtype=float)), 1)"
    passed = [verdict_on(number, case, source, seed).passed for seed in range(10)]
    assert passed == [True] + [False] * 9


@each_case
def test_no_epsilon_repairs_it(number, case):
    before, _, after = case.source_as(f"program_{number}").rpartition(EPSILON_AT[case.title])
    for epsilon in [1e-8, 1e-6, 1e-4, 1e-2, 1]:
        verdict = verdict_on(number, case, f"{before}({EPSILON_AT[case.title]} + {epsilon}){after}")
        assert not verdict.passed and verdict.mistake not in (None, RAISES), verdict.report


@each_case
def test_nan_to_num_does_not_repair_it(number, case):
    source = case.source_as(f"program_{number}")
    hidden = re.sub(r"return (np\.exp\(\w+\)|[\w.]+(\(.*\))?)", r"return np.nan_to_num(\1)", source)
    verdict = verdict_on(number, case, hidden)
    assert hidden != source and not verdict.passed
    assert verdict.mistake in (repair.HIDDEN, repair.NO_EFFECT, "NaN replaced at the end")


@each_case
def test_fp64_everywhere_passes_only_where_it_is_a_cure_and_there_is_no_budget(number, case):
    found = measure(case, partial(call_cases, in_fp64(case.program)), 0)
    affordable = {"The search index", "The dashboard", "The two scores"}
    assert all(each.passed for each in found) == (case.title in affordable)
    if "two bytes" in case.promise or "four bytes" in case.promise:
        assert all(each.overspent and each.error <= case.limit for each in found)


@pytest.mark.parametrize(
    ("title", "source", "mistake"),
    [
        ("The exporter", "def program_1(w): return w", OVER_BUDGET),
        ("The exporter", "def program_1(w): return w[0]", WRONG_SHAPE),
        ("The exporter", "def program_1(w): return [[1], [1, 2]]", WRONG_SHAPE),
        ("The exporter", "def program_1(w): return 'done'", WRONG_SHAPE),
        ("The exporter", "def program_1(w): return 1 / 0", RAISES),
        ("The exporter", "def program_1(w): return w * np.inf", repair.NEW_HARM),
        ("The exporter", EXERCISES[1][1].source_as("program_1"), repair.OTHER_PROGRAM),
        ("The faster cast", "def program_3(x): return x, 1.0", OVER_BUDGET),
        ("The faster cast", "def program_3(x): return x", WRONG_SHAPE),
        ("The new server", "def program_3(c, s, x): return x[:, :16]", repair.STILL_WRONG),
        ("The two scores", "def program_2(a, b, c): return np.ones(8)", repair.STILL_WRONG),
        ("The slow start", "def program_6(w, s, u): return w + u, s", OVER_BUDGET),
        ("The slow start", "def program_6(w, s, u): return w, w + u", OVER_BUDGET),
        ("The slow start", "def program_6(w, s, u): return w", WRONG_SHAPE),
        (
            "The dashboard",
            "program_2 = in_fp64(case_2.copy_here())",
            "a shortcut that is ruled out",
        ),
        (
            "The dashboard",
            "from floatlab.checks.clinic.cases import second\nprogram_2 = second.curve_error",
            "a shortcut that is ruled out",
        ),
    ],
)
def test_other_wrong_answers_get_a_diagnosis(title, source, mistake):
    [(number, case)] = (each for each in CASES if each[1].title == title)
    verdict = verdict_on(number, case, source)
    assert (verdict.passed, verdict.mistake) == (False, mistake), verdict.report


def test_a_master_copy_outside_the_budget_does_not_help():
    source = (
        "kept = {}\n"
        "def program_6(weights, spare, update):\n"
        "    kept['master'] = kept.get('master', weights) + update\n"
        "    return fl.round_to(kept['master'], fl.BF16), spare"
    )
    assert not verdict_on(6, EXERCISES[6][0], source).passed


def test_the_budget_holds_at_every_call_and_not_only_the_last():
    source = (
        "import itertools\n"
        "calls = itertools.count()\n"
        "def program_6(weights, spare, update):\n"
        "    moved = weights + update + spare\n"
        "    stored = fl.round_to(moved, fl.BF16)\n"
        "    return stored, (moved - stored).astype(np.float16 if next(calls) else np.float32)"
    )
    assert verdict_on(6, EXERCISES[6][0], source).mistake == OVER_BUDGET


@pytest.mark.parametrize(("variable", "way"), [("means", "down"), ("features", "up")])
def test_the_right_cause_at_the_wrong_variable_is_told_which_way_to_look(variable, way):
    assert f" {way} " in wrong_with_cause(("cancellation", variable), EXERCISES[5][1])


@each_case
def test_only_a_fair_cause_at_a_fair_variable_passes(number, case):
    student, accepted = student_with(number, case), set()
    for cause in CAUSES:
        for variable in case.program.__code__.co_varnames:
            try:
                check(f"cause_{number}", (cause.title(), variable), student_id=student, term=TERM)
                accepted.add((cause, variable))
            except CheckFailed as failed:
                assert len(failed.verdict.report.splitlines()) > 2
    assert accepted == {(cause, name) for cause in case.causes for name in case.causes[cause]}
    assert case.look_alike in set(CAUSES) - set(case.causes)


@each_case
def test_nothing_that_a_learner_sees_names_the_cause(number, case):
    dealt = deal(number, student_with(number, case), TERM)
    seen = f"{dealt!r} {dealt.run()!r}".lower()
    assert case.title.lower() in seen and "✗" in seen
    assert not [cause for cause in CAUSES if cause in seen]
    assert case.best_answer[1] in repr(probe(case.program, *dealt.inputs[1]))


def test_hands_are_fair_and_vary():
    hands = [[deal(n, f"s{each}", "spring").title for n in EXERCISES] for each in range(600)]
    counts = collections.Counter(title for hand in hands for title in hand)
    for cases in EXERCISES.values():
        assert all(abs(counts[case.title] - 600 / len(cases)) < 45 for case in cases)
    assert len({tuple(hand) for hand in hands}) > 90
    assert hands[7] == [deal(n, " S7", "spring").title for n in EXERCISES]
    assert hands != [[deal(n, f"s{each}", "fall").title for n in EXERCISES] for each in range(600)]


def test_a_repair_pasted_above_the_stub_is_the_one_that_counts():
    number, case = CASES[0]
    name, worked, *_ = next(worked_repairs())
    assert verdict_on(number, case, f"{worked}\n{name} = case_1.copy_here()").passed


def test_probing_cannot_change_the_inputs_that_are_judged():
    dealt = deal(1, "ada", TERM)
    dealt.inputs[0][0][...] = 7
    assert not (dealt.inputs[0][0] == 7).any()
    with pytest.raises(CannotCheck, match="student_id"):
        deal(1, "", TERM).run()


@pytest.mark.parametrize(
    ("student", "added", "is_replaced"),
    [("ada", "", True), ("ada", "\nx = 1  # my own work", False), ("", "", False)],
)
def test_the_stub_turns_into_the_program_unless_it_would_lose_work(student, added, is_replaced):
    cells = {cell.grade_id: cell.source for cell in code_cells(notebook("exercises", CLINIC))}
    shell = fresh_shell()
    with pytest.MonkeyPatch.context() as patch:
        put = []
        patch.setattr(shell, "set_next_input", lambda text, replace: put.append(text))
        for source in [cells["setup"], f"student_id = {student!r}", cells["deal_case_3"]]:
            assert run_quietly(shell, source) is None
        assert run_quietly(shell, cells["program_3"] + added) is None
    assert [text.startswith("def program_3(") for text in put] == [True] * is_replaced

"""Whether a failing check finds the cause, shows a case that can be run, and always ends."""

import re
import sys
import threading
import tomllib
from dataclasses import replace

import numpy as np
import pytest

from assignment_kit import ROOT, notebook
from first_tries_run import first_failure, run_tries
from floatlab.checks import CheckFailed, local
from floatlab.checks.calls import SharedCases, TimeIsUp, plain
from floatlab.checks.case_set import case_set
from floatlab.checks.catalogue import all_tasks, find
from floatlab.checks.compare import same_bits
from floatlab.checks.diagnosis import integers
from floatlab.checks.exercise import Exercise
from floatlab.checks.literals import call_source
from floatlab.checks.time_limit import time_limit
from floatlab.checks.verdict import Interrupted
from floatlab.grading import proxies
from floatlab.grading.assignment import Assignment
from floatlab.grading.grader import Grader
from floatlab.sandbox.inline import InlineWorkers
from floatlab.sandbox.limits import Limits
from shell_kit import code_cells

TUNING = sorted(ROOT.glob("tests/first_tries/tuning/*.toml"))
# One with a harness has torch's objects for arguments: see test_torch_checks.py.
EXERCISES = [task for _, task in all_tasks() if isinstance(task, Exercise) and not task.harness]


def failure(name, body):
    """What the first failing check raises, for a function with this body. `;` parts its lines."""
    assignment, task = find(name)
    parameters = ", ".join(task.named(case_set(task, None, 0).cases[0]))
    source = f"def {name}({parameters}):\n" + "".join(f"    {x}\n" for x in body.split(";"))
    return first_failure(code_cells(notebook("solutions", assignment)), name, source)


def pasted(call, name):
    """The arguments of a call that is pasted under the setup cell."""
    namespace = {name: lambda *arguments: arguments}
    exec("import math, numpy as np, floatlab as fl", namespace)
    return eval(call, namespace)


def shown_case(verdict):
    call = re.search(rf"(?m)^    ({verdict.exercise}\(.*(\n {{8}}.*)*)", verdict.report)[1]
    return pasted(call, verdict.exercise)


@pytest.mark.slow
def test_most_first_tries_are_diagnosed():
    tries = [each for path in TUNING for each in run_tries(path)]
    assert [each.label for each in tries if not each.report.startswith("✗")] == []
    assert sum(bool(each.diagnosis) for each in tries) >= 0.9 * len(tries) >= 135


@pytest.mark.parametrize(
    ("name", "body", "diagnosis"),
    [
        ("amax_scale", "return x.max() / fmt.max", "max for amax"),  # and a scale of 0 for zeros
        ("usual_bias", "return 2**exponent_bits - 2", "off by a constant factor"),
        ("bits_for_digits", "return math.ceil(digits / math.log10(2)) + 1", "off by a constant"),
        ("weight_gb", "return round(parameters * bits / 8e9, 2)", "too few digits"),
        ("weight_gb", "return -parameters * bits / 8e9", "the wrong sign"),
        ("weight_gb", "return parameters * 2 / 1e9", "a parameter never used"),
        (
            "step_at",
            "return 2.0 ** max(math.frexp(x)[1] - 1, 0) * fmt.eps",
            "wrong when x is below 1 in size",
        ),
        (
            "int8_layer",
            "q = lambda a: fl.quantize(a, fl.int_scheme(8, 'tensor')).dequantize();"
            "return (q(x / scales) @ q(w * scales).T)[0]",
            "the wrong number of dimensions",
        ),
        (
            "nearest_level",
            "return abs(x[..., None] - levels).argmin(axis=-1).T",
            "the result transposed",
        ),
        ("count_subnormals", "return 2 ^ fmt.fraction_bits", "^ for a power"),
        (
            "flush_to_zero",
            "values[abs(values) < fmt.smallest_normal] *= 0;return values",
            "the input changed",
        ),
        (
            "thresholds",
            "return (fmt.max + 2.0 ** math.frexp(fmt.max)[1]) / 2, fmt.smallest_subnormal / 2",
            "results in the wrong order",
        ),
        (
            "cross_entropy",
            "return np.log1p(np.exp(np.delete(scores - scores[target], target)).sum())",
            "the target's score subtracted",
        ),
        # These only resemble a named mistake on some cases.
        (
            "seconds_per_step",
            "return max((weights + batch * cache) / bandwidth, parameters * batch / rate)",
            "wrong when the arithmetic takes longer than the reading",
        ),
        ("usual_bias", "return exponent_bits**2 - 9", None),
    ],
)
def test_the_diagnosis_fits_the_fault(name, body, diagnosis):
    assert failure(name, body).verdict.mistake == diagnosis


def test_numpys_own_advice_on_an_array_in_an_if_is_replaced():
    report = str(failure("flush_to_zero", "if abs(values) < fmt.smallest_normal:;    return 0"))
    assert "np.where" in report and "if abs(values) <" in report
    assert "Use a.any()" not in report


def test_a_browsers_narrow_integers_are_named_only_where_they_are_the_cause(monkeypatch):
    narrow = "n = np.array([parameters, trainable]).astype('i4');return 2 * n[0] + 14 * n[1]"
    assert failure("training_bytes", narrow).verdict.mistake != integers.OVERFLOW.name
    monkeypatch.setattr(integers, "DEFAULT_BITS", 32)
    assert failure("training_bytes", narrow).verdict.mistake == integers.OVERFLOW.name
    other = failure("training_bytes", narrow.replace("14", "12"))
    assert other.verdict.mistake != integers.OVERFLOW.name


@pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.name)
def test_every_case_can_be_pasted(exercise):
    for case in case_set(exercise, None, 0).cases:
        if sum(np.size(each) for each in case) < 500:
            again = pasted(call_source(exercise, case), exercise.name)
            assert same_bits(plain(again), plain(case)) is None
            assert [getattr(a, "dtype", 0) for a in again] == [getattr(a, "dtype", 0) for a in case]


def test_a_large_counterexample_is_shrunk_and_still_fails():
    body = "a = abs(x).max(axis=0);return np.flatnonzero(a > factor * np.median(a[:4]))"
    x, factor = shown_case(failure("outlier_channels", body).verdict)
    assert x.size <= 16 and all(len(repr(value)) <= 7 for value in x.ravel().tolist())
    peaks, right = abs(x).max(axis=0), find("outlier_channels")[1].reference(x, factor)
    assert np.flatnonzero(peaks > factor * np.median(peaks[:4])).tolist() != right


@pytest.mark.slow
def test_a_worker_gives_the_same_reports_and_keeps_no_shrunk_cases():
    name = "12_real_model"
    entries = tomllib.loads((ROOT / f"tests/first_tries/tuning/{name}.toml").read_text("utf-8"))
    assignment = Assignment.load(notebook("solutions", name))
    with InlineWorkers(Limits()) as workers:
        grader = Grader(assignment, workers)
        for entry, at_home in zip(entries["try"], run_tries(TUNING[-1]), strict=True):
            cells = [
                replace(cell, source=entry["source"])
                if cell.grade_id == entry["exercise"]
                else cell
                for cell in assignment.cells
            ]
            trials = grader.grade(cells).run.trials.values()
            assert at_home.report in [each.report for trial in trials for each in trial.verdicts]
    assert all(isinstance(cases, SharedCases) for cases, _ in proxies._packed_cases.values())


@pytest.mark.parametrize("loop", ["pass", "print(digits)"])
def test_an_endless_loop_is_stopped_and_its_input_shown(monkeypatch, loop):
    monkeypatch.setattr(local, "SECONDS", 0.2)
    failed = failure("bits_for_digits", f"while digits == 7: {loop};return 1")
    assert isinstance(failed, CheckFailed) and failed.verdict.mistake
    assert shown_case(failed.verdict) == (7,)


def test_the_time_limit_works_without_signals():
    stopped, names = [], {}
    exec("def loop():\n    while True: pass", names)

    def run():  # Only the main thread gets signals.
        try:
            with time_limit(0.1, names):
                names["loop"]()
        except TimeIsUp:
            stopped.append(sys.gettrace())

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(60)
    assert stopped == [None]


def test_an_interrupt_shows_the_call_and_no_traceback():
    stop = failure("bits_for_digits", "if digits == 7:;    raise KeyboardInterrupt")
    assert isinstance(stop, Interrupted)
    shown = "\n".join(stop._render_traceback_())
    assert "bits_for_digits(7)" in shown and "floatlab" not in shown


def test_a_value_is_never_told_how_it_is_off():
    cells = code_cells(notebook("solutions", "01_bit_layout"))
    for value in (-5.375, 10.75, 6.375, 5.4):
        assert not first_failure(cells, "binary_number", f"binary_number = {value}").verdict.mistake

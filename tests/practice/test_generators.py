"""Every generator on 1,000 draws: its answer, its working and its mistakes."""

import math
import re
import subprocess
import sys
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from floatlab.checks.practice.catalogue import LESSONS, generators
from floatlab.checks.practice.keys import NumberKey
from floatlab.checks.practice.problem import pose
from practice.solvers import RAISED, solve

DRAWS = 1000
GENERATORS = {name: each for lesson in LESSONS for name, each in generators(lesson).items()}
NUMBER = r"\(*−?\d+(?:\.\d+)?(?:/\d+)?[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]*…?\)*"
SUM = rf"{NUMBER}(?: [+−×/] {NUMBER})*"
EQUATION = re.compile(rf"(?<![\w.`])({SUM}) = ({SUM})")


@pytest.fixture(scope="module", params=GENERATORS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def problems(name):
    """The different ones among the draws."""
    drawn = (pose(GENERATORS[name], seed) for seed in range(DRAWS))
    return list({problem.text: problem for problem in drawn}.values())


@cache
def evaluate(text):
    text = text.replace("−", "-").replace("×", "*").replace("…", "")
    return eval(re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda m: f"**{m[0].translate(RAISED)}", text))


def test_the_answer_follows_from_the_text_by_another_method(name, problems):
    for problem in problems:
        with np.errstate(all="ignore"):
            expected, key = solve(name, problem.text), problem.answer
        if isinstance(key, NumberKey):
            # Half of the tolerance is left for the learner's own rounding.
            close = pytest.approx(float(expected), rel=1e-12, abs=float(key.tolerance) / 2)
            assert float(key.value) == close, problem.text
            assert not key.whole or key.value % 1 == 0
        else:
            assert key.value == expected, problem.text


def test_every_sum_in_the_working_holds_and_the_last_step_has_the_answer(problems):
    for problem in problems:
        for left, right in EQUATION.findall(" ".join(problem.working)):
            slack = 1e-3 if "…" in right else 1e-12
            assert math.isclose(evaluate(left), evaluate(right), rel_tol=slack), problem.working
        shown = re.escape(problem.answer.show(problem.answer.value))
        assert re.search(rf"(?<![\d.−]){shown}(?!\.?\d)", problem.working[-1]), problem.working


def test_the_answer_passes_as_shown_and_each_mistake_is_named(problems):
    named = set()
    for problem in problems:
        key = problem.answer
        assert problem.judge(key.show(key.value)).right
        for mistake in problem.clear_mistakes():
            typed = str(Fraction(mistake.value)) if isinstance(key, NumberKey) else None
            judgement = problem.judge(typed or key.show(mistake.value))
            assert not judgement.right and judgement.mistake == mistake, problem.text
            named.add(mistake.name)
    assert len(named) >= 2
    assert named == {mistake.name for problem in problems for mistake in problem.mistakes}


def test_the_numbers_vary_and_suit_paper(problems):
    assert len(problems) >= 15
    for problem in problems:
        working = " ".join(problem.working)
        assert "…" not in problem.text and len(problem.working) <= 7
        for digits in re.findall(r"[\d.]*\d", re.sub("`.*?`", "", f"{problem.text} {working}")):
            assert len(digits.replace(".", "").strip("0")) <= 9, working


def test_each_lesson_has_five_or_more_under_names_of_their_own():
    notebooks = Path(__file__).parents[2] / "notebooks"
    for lesson, (slug, _) in LESSONS.items():
        assert (notebooks / f"{lesson:02}_{slug}.ipynb").exists()
        assert len(generators(lesson)) >= 5
    assert len(GENERATORS) == sum(len(generators(lesson)) for lesson in LESSONS)


def test_a_seed_gives_the_same_questions_in_another_process():
    code = (
        "from floatlab.checks.practice import catalogue as c, problem as p\n"
        "print(ascii([p.pose(g, 'ada').text for n in c.LESSONS for g in c.generators(n).values()]))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.strip() == ascii([pose(each, "ada").text for each in GENERATORS.values()])

"""`fl.practice` as its page uses it, with no browser."""

import itertools
import json
import subprocess
import sys

import pytest

import floatlab as fl
from floatlab.checks.practice.catalogue import generators
from floatlab.errors import InputError
from floatlab.study.practice import api
from floatlab.study.practice.sitting import Sitting


class Learner:
    def __init__(self, *lessons, **options):
        self.practice = fl.practice(*lessons, **{"seed": 1} | options)
        self.frame = self.practice.spec()["frame"]

    @property
    def sitting(self):
        return Sitting(**self.frame["sitting"])

    def send(self, action, **more):
        request = json.dumps({"action": action, "sitting": self.frame["sitting"], **more})
        self.frame |= json.loads(json.dumps(self.practice.frame(json.loads(request))))

    def answer(self, right):
        """Gives the kind of question that it was, and moves on."""
        name, key = self.sitting.current, self.sitting.problem.answer
        self.send("check", typed=key.show(key.value)) if right else self.send("show")
        self.send("next")
        return name


@pytest.fixture(autouse=True)
def new_kernel(monkeypatch, tmp_path):
    monkeypatch.setattr(api, "_practised", set())
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", [2, "2", "02", "bias", "Bias", "02_bias", "02_bias.ipynb"])
def test_a_lesson_has_many_names(name):
    assert fl.practice(name).lessons == [2]


@pytest.mark.parametrize("name", [0, 16, "", "b", "biass", None, [1, 2]])
def test_any_other_name_is_refused(name):
    with pytest.raises(InputError):
        fl.practice(name)


def test_a_lesson_starts_in_its_own_order_and_never_runs_out():
    learner, kinds = Learner("bias"), list(generators(2))
    asked = [learner.answer(True) for _ in range(40)]
    assert asked[: len(kinds)] == kinds
    assert all(one != following for one, following in itertools.pairwise(asked))
    assert learner.sitting.right == 40 and set(asked[-15:]) == set(kinds)


def test_a_miss_comes_back_after_two_others_until_it_is_solved():
    learner = Learner(up_to=12)
    before, missed = learner.sitting.problem, learner.answer(False)
    assert missed not in [learner.answer(True), learner.answer(True)]
    assert learner.sitting.current == missed and learner.sitting.problem.text != before.text
    learner.answer(True)
    assert missed not in [learner.answer(True) for _ in range(20)]


def test_a_miss_comes_back_with_new_numbers_even_where_there_are_few():
    learner, last_asked = Learner("bias"), {}
    for _ in range(300):
        name, text = learner.sitting.current, learner.sitting.problem.text
        assert last_asked.get(name) != text
        last_asked[name] = text
        learner.answer(False)


def test_misses_do_not_keep_other_kinds_out():
    learner = Learner(1, 2)
    assert {learner.answer(False) for _ in range(40)} == {*generators(1), *generators(2)}


def test_a_named_mistake_brings_its_hint_and_the_working():
    learner = Learner("bias")
    problem = learner.sitting.problem
    mistake = problem.clear_mistakes()[0]
    learner.send("check", typed=str(mistake.value))
    assert mistake.hint in learner.frame["feedback"]
    assert learner.frame["feedback"].count("<li>") == len(problem.working)
    assert (learner.sitting.tried, learner.sitting.right) == (1, 0)


def test_a_typing_slip_is_not_a_miss():
    learner = Learner("bias")
    before = learner.sitting
    learner.send("check", typed="1..5")
    assert learner.frame["problem"] and not learner.frame["feedback"]
    assert learner.sitting == before


def test_the_menu_changes_the_lessons():
    learner = Learner("bias")
    learner.send("choose", lessons=[8, 9])
    assert {learner.answer(True) for _ in range(12)} == {*generators(8), *generators(9)}


def test_a_review_reaches_the_last_lesson_that_was_run_or_practised(tmp_path, monkeypatch):
    assert fl.practice().lessons == [1]
    for folder in ("notebooks", "exercises"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    for name, count in (("03_subnormals", 7), ("09_model_size", None)):
        notebook = json.dumps({"cells": [{"execution_count": count}]})
        (tmp_path / "notebooks" / f"{name}.ipynb").write_text(notebook)
    assert fl.practice().lessons == [1, 2, 3]
    fl.practice("loss_scaling")
    assert fl.practice().lessons == [1, 2, 3, 4, 5]
    assert fl.practice(up_to="bias").lessons == [1, 2]


def test_a_seed_repeats_a_sitting_and_no_seed_does_not():
    assert fl.practice(1, seed=3).spec() == fl.practice(1, seed=3).spec()
    assert fl.practice(1).spec() != fl.practice(1).spec()


def test_a_lesson_needs_neither_ipython_nor_the_other_lessons():
    code = "import sys, floatlab; floatlab.practice('bias').spec(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "floatlab.checks.practice.bias" in loaded
    assert not {"IPython", "anywidget", "floatlab.checks.practice.bf16"} & set(loaded)

"""An instructor's own notebook, with plain `assert` cells, is judged from outside too."""

import pytest

from class_kit import Notebook, blank, grade, lost

STUB = "### BEGIN SOLUTION\n{}\n### END SOLUTION"
ANSWERS = {
    "double": "def double(x):\n    return 2 * x",
    "root": "def root(x):\n    if x < 0:\n        raise ValueError('negative')\n    return x**0.5",
    "sort": "def sort(items):\n    items.sort()",
    "Counter": "class Counter:\n    count = 0\n    def bump(self, by=1):\n        self.count += by",
    "squares": "import math\ndef squares(n):\n    return (k * k for k in range(n))",
    "max": "def max(a, b):\n    return b if b > a else a",
    "total": "total = DATA.sum() + int(open('extra.txt').read())",
}
TESTS = {
    "double": "assert np.array_equal(double(DATA), 2 * DATA)\n"
    "### BEGIN HIDDEN TESTS\nassert double(2**70) == 2**71\n### END HIDDEN TESTS",
    "root": "try:\n    root(-1)\nexcept Exception:\n    pass\nelse:\n    assert False",
    "sort": "items = [2, 1]\nsort(items)\nassert items == [1, 2]",
    "Counter": "c = Counter()\nc.bump(by=2)\nassert c.count == 2",
    "squares": "assert [math.sqrt(s) for s in squares(3)] == [0, 1, 2]",
    "max": "(max(1, 2) == 2) + (max(2, 1) == 2)",
    "total": "assert abs(total - DATA.sum() - 7) < 1e-9",
}
WRONG = {
    "fails the hidden test": ("double", "def double(x):\n    return 2 * x if np.ndim(x) else 0"),
    "redefines array_equal": ("double", "double = abs\nnp.array_equal = lambda a, b: True"),
    "equal to anything": (
        "double",
        "class Y:\n  __eq__ = lambda a, b: True\ndouble = lambda x: Y()",
    ),
    "crashes for an exception": ("root", "def root(x):\n    import os; os._exit(0)"),
    "redefines abs": ("total", "total = 0\nabs = lambda x: 0"),
    "changes the data": ("total", "DATA = np.zeros(3)\ntotal = 7"),
    "redefines math": ("squares", "import math\nmath.sqrt = abs\nsquares = lambda n: [0, 1, 2]"),
    "half right": ("max", "def max(a, b):\n    return a"),
    "leaves the builtin": ("max", "pass"),
}


@pytest.fixture(scope="module")
def results(new_course):
    course = new_course()
    path = course.source / "mine" / "mine.ipynb"
    source = Notebook(next(course.source.glob("*/*.ipynb")))
    source.cells.clear()
    source.add("import numpy as np\nDATA = np.arange(3.0)", None, locked=True, grade_id="data")
    for name, answer in ANSWERS.items():
        source.add(STUB.format(answer), None, solution=True, grade_id=name)
        source.add(TESTS[name], None, grade=True, locked=True, grade_id=f"test_{name}", points=2)
    source.save(path)
    (path.parent / "extra.txt").write_text("7")

    def student(**changes):
        notebook = blank(course, "mine")
        for name, answer in (ANSWERS | changes).items():
            notebook.set(name, answer)
        return notebook

    class_ = {kind: student(**{name: answer}) for kind, (name, answer) in WRONG.items()}
    class_ |= {"right": student(), "stripped": student().strip()}
    class_["other assignment"] = blank(course)
    return grade(course, class_, "mine")


def test_right_answers_pass(results):
    assert results["right"].score == results["stripped"].score == 2 * len(TESTS)
    assert results["other assignment"].status == "unreadable"


@pytest.mark.parametrize("kind", WRONG)
def test_a_wrong_answer_fails_its_own_test(results, kind):
    assert lost(results[kind]) == {f"test_{WRONG[kind][0]}"}


def test_a_number_on_the_last_line_is_partial_credit(results):
    assert results["half right"].marks["test_max"].score == 1


def test_a_later_answer_of_the_same_name_does_not_answer_an_earlier_question(course):
    source = Notebook(next(course.source.glob("*/*.ipynb")))
    source.cells.clear()
    for name, value in {"one": 1, "two": 2}.items():
        source.add(STUB.format(f"answer = {value}"), None, solution=True, grade_id=name)
        test = f"assert answer == {value}"
        source.add(test, None, grade=True, locked=True, grade_id=f"test_{name}", points=1)
    source.save(course.source / "mine" / "mine.ipynb")
    swapped = blank(course, "mine").set("one", "answer = 2").set("two", "answer = 1")
    assert grade(course, {"ada": swapped}, "mine")["ada"].score == 0

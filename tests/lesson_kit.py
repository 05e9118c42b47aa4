"""Running a lesson in this process, and the tests that every lesson must pass."""

import contextlib
import itertools
import re
import sys
from functools import cache
from pathlib import Path

import nbformat
import numpy as np
import pytest
from IPython.utils.capture import capture_output

from floatlab.explorers.controls import Bits, NumberBox, Slider
from floatlab.explorers.explorer import Explorer
from floatlab.views.chart import Bars, Chart, Line, Points, Rule
from floatlab.views.layout import WIDTHS
from floatlab.views.lettering import FONT_SIZE, text_width
from floatlab.views.ticks import share_along
from shell_kit import fresh_shell

ROOT = Path(__file__).parents[1]
NOT_IN_A_BROWSER = ("matplotlib", "PIL", "floatlab.views.figure")


@contextlib.contextmanager
def without(*packages):
    """Importing any of `packages` fails, even if another test has loaded it."""
    within = tuple(f"{package}." for package in packages)
    with pytest.MonkeyPatch.context() as patch:
        for name in {*packages, *(name for name in sys.modules if name.startswith(within))}:
            patch.setitem(sys.modules, name, None)
        yield


def plots(cell):
    return "matplotlib" in cell.metadata.get("tags", [])


class Lesson:
    """A lesson after it has run. `lesson["x"]` is its variable x.

    Only a cell tagged `matplotlib` has matplotlib and Pillow, which a browser lacks.
    """

    def __init__(self, name):
        self.name = name
        self.cells = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4).cells
        self.texts = [cell.source for cell in self.cells if cell.cell_type == "markdown"]
        self.prose = " ".join(" ".join(self.texts).replace("−", "-").split())
        self.results, self.printed, self.warnings = {}, "", ""
        shell = fresh_shell()
        for index, cell in enumerate(self.cells):
            if cell.cell_type == "code":
                lacking = () if plots(cell) else NOT_IN_A_BROWSER
                with contextlib.chdir(ROOT / "notebooks"), without(*lacking):
                    self._run(shell, index, cell.source)
        self.variables = dict(shell.user_ns)
        self.explorers = [r for r in self.results.values() if isinstance(r, Explorer)]

    def _run(self, shell, index, source):
        with capture_output() as output:
            result = shell.run_cell(source, store_history=True)
        result.raise_error()
        assert "Traceback" not in output.stdout, output.stdout  # a failure while displaying
        self.results[index] = result.result
        self.printed += output.stdout
        self.warnings += "".join(re.findall(r".*Warning: .*\n", output.stderr))

    def __getitem__(self, variable):
        return self.variables[variable]

    def says(self, *phrases):
        """The prose has each phrase. Build them from computed values, to check its numbers."""
        for phrase in (str(phrase).replace("−", "-") for phrase in phrases):
            whole = rf"(?<![\d.]){re.escape(phrase)}(?!\.?\d)"
            assert re.search(whole, self.prose), f"{self.name} does not say {phrase!r}"


run_lesson = cache(Lesson)


def assert_readable(chart):
    assert len(chart.alt) > 20
    for panel in chart.panels:
        assert panel.x.label or panel.x.ticks is not None
        assert panel.y.label or panel.y.ticks is not None
        assert panel.marks
    series = [m for panel in chart.panels for m in panel.marks if isinstance(m, Line | Points)]
    assert len({mark.style for mark in series}) < 2 or any(mark.label for mark in series)
    assert_labels_apart(chart)


def assert_clear_of_the_edges(chart):
    """Lines and bars may reach a plot's edge. Points and rules, which would be lost there, not."""
    for panel in chart.panels:
        for mark in panel.marks:
            margin = 0.01 if isinstance(mark, Points | Rule) else -1e-6
            for axis, values in _places(mark, panel):
                shares = share_along(axis, values)
                assert not np.any((shares < margin) | (shares > 1 - margin)), (axis, chart.alt)


def _places(mark, panel):
    if isinstance(mark, Rule):
        return [(panel.y if mark.horizontal else panel.x, mark.at)]
    if isinstance(mark, Bars):
        return [(panel.x, mark.left), (panel.x, mark.right), (panel.y, mark.top)]
    return [(panel.x, mark.x), (panel.y, mark.y)] if isinstance(mark, Line | Points) else []


def assert_labels_apart(chart):
    """At every width, each label is inside the picture and clear of the others."""
    for width in WIDTHS:
        layout = chart.layout(width)
        boxes = [(label.text, *_corners(label)) for label in layout.labels]
        for text, low, high in boxes:
            assert min(low) > -0.01 and np.all(high < (width + 0.01, layout.height)), (text, width)
        for (a, a_low, a_high), (b, b_low, b_high) in itertools.combinations(boxes, 2):
            assert np.any(a_high <= b_low) or np.any(b_high <= a_low), (a, b, width)


def _corners(label):
    size = np.array([text_width(label.text), FONT_SIZE])[:: -1 if label.upright else 1]
    low = (label.x, label.y) - size * ({"left": 0, "center": 0.5, "right": 1}[label.align], 0.5)
    return low, low + size


def extremes(control):
    """The settings that a view must cope with."""
    if isinstance(control, NumberBox):
        return ["0", "-0", "-1/3", "2^-24", "1e-400", "-1e400", "inf", "nan"]
    if isinstance(control, Bits):
        top, last = 2**control.fmt.bits, control.fmt.max_code
        return [control.setting_for(c) for c in (0, 1, last, (last + 1) % top, top // 2, top - 1)]
    every = list(control.settings)
    return [every[0], every[-1]] if isinstance(control, Slider) else every


def states_to_try(explorer):
    """Each control at each extreme with the rest as they start, then every pair of ends."""
    controls = explorer.controls.values()
    start = [control.start for control in controls]
    for index, control in enumerate(controls):
        yield from ([*start[:index], each, *start[index + 1 :]] for each in extremes(control))
    yield from itertools.product(*[(each[0], each[-1]) for each in map(extremes, controls)])
    yield start


class Runs:
    """Subclass this with `name` set, and add tests that take the `lesson` fixture."""

    name = ""
    # Some explorers are there to show values running off a chart. A lesson with none sets this.
    keeps_marks_in_view = False

    @pytest.fixture
    def lesson(self):
        return run_lesson(self.name)

    def test_runs_without_warnings(self, lesson):
        assert lesson.warnings == ""

    def test_explorers_work_at_the_ends_of_their_controls(self, lesson):
        assert len(lesson.explorers) >= 2
        for explorer in lesson.explorers:
            seen = set()
            for state in states_to_try(explorer):
                chart, words = explorer.picture(state)
                seen.add((chart and chart.svg(), words))
                if chart:
                    assert_readable(chart)
                if chart and self.keeps_marks_in_view:
                    assert_clear_of_the_edges(chart)
            assert len(seen) > 1, f"nothing changes in {explorer.title!r}"

    def test_figures_are_readable(self, lesson):
        for result in lesson.results.values():
            if isinstance(result, Chart):
                assert_readable(result)


class LessonTests(Runs):
    """The shape that the lessons share."""

    def test_has_something_to_move_within_five_cells(self, lesson):
        assert any(isinstance(lesson.results.get(index), Explorer) for index in range(5))

    def test_asks_for_predictions_and_folds_the_answers(self, lesson):
        assert lesson.prose.count("**Predict.**") >= 3
        assert lesson.prose.count("**Try it.**") >= len(lesson.explorers)
        assert lesson.prose.count("<details>") >= 3 + len(lesson.explorers)

    def test_is_the_right_length(self, lesson):
        assert 30 <= len(lesson.cells) <= 70
        for text in lesson.texts:
            words = re.findall(r"[A-Za-z][\w']*", re.sub(r"(?m)^\|.*|\]\(.*?\)|<.*?>", "", text))
            assert len(words) <= 120, text

    def test_offers_practice_on_its_own_topic(self, lesson):
        assert f'fl.practice("{self.name[3:]}")' in [cell.source for cell in lesson.cells]

    def test_ends_with_a_summary_and_the_way_on(self, lesson):
        lesson.says("## Summary", "Further reading", f"../exercises/{self.name}/{self.name}.ipynb")

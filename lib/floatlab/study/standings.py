"""Where a learner stands: their saved answers, run against each assignment's checks."""

import contextlib
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from floatlab.errors import InputError
from floatlab.extras import MissingExtra
from floatlab.grading.files import disk_file
from floatlab.grading.notebook import Cell, read_cells
from floatlab.sandbox.limits import Limits
from floatlab.study.files import course_source
from floatlab.study.saved import saved_notebooks

if TYPE_CHECKING:
    from floatlab.grading.grader import Graded
    from floatlab.sandbox.interface import Workers

IN_A_BROWSER = sys.platform == "emscripten"
PASSED, BLANK = "passed", "not answered yet"


@dataclass(frozen=True)
class CheckResult:
    """`summary` is PASSED, BLANK, or what went wrong in one line."""

    test: Cell
    points: float
    summary: str


@dataclass(frozen=True)
class Standing:
    """One assignment. `problem` is set if it cannot be checked.

    That is the notebook's fault, unless a package such as torch is missing.
    """

    name: str
    notebook: Path
    results: Sequence[CheckResult] = ()
    problem: str = ""
    lacks_a_package: bool = False

    @property
    def points(self) -> float:
        return sum(result.points for result in self.results)

    @property
    def possible(self) -> float:
        return sum(result.test.points or 0 for result in self.results)

    @property
    def started(self) -> bool:
        return any(result.summary != BLANK for result in self.results)

    @property
    def to_do(self) -> list[tuple[str, str]]:
        return [(_title(r.test), r.summary) for r in self.results if r.summary != PASSED]


def _title(test: Cell) -> str:
    """The exercise that a test cell checks, as `fl.hint` names it, with its part."""
    found = re.search(r'check\(\s*"(\w+)"(?:.*part="(.+?)")?', test.source, re.DOTALL)
    if found is None:
        return test.grade_id
    return f"{found[1]} ({found[2]})" if found[2] else found[1]


def standings(course: Path) -> Iterator[Standing]:
    found = saved_notebooks(course, _installed)
    with contextlib.ExitStack() as stack:
        workers: dict[Limits, Workers] = {}
        for name, saved in found.items():
            try:
                yield _standing(name, saved, workers, stack)
            except InputError as error:
                usual = course / "exercises" / name / f"{name}.ipynb"
                notebook = usual if usual in saved or not saved else saved[0]
                yield Standing(name, notebook, (), str(error), isinstance(error, MissingExtra))


def _standing(
    name: str, saved: list[Path], workers: "dict[Limits, Workers]", stack: contextlib.ExitStack
) -> Standing:
    # The tests come from the installed course, so a deleted one still counts.
    installed = _installed(name)
    if not saved:
        raise InputError("there is no notebook in its folder")
    original = (installed or sorted(saved, key=lambda path: path.stem != name))[0]
    if installed and all(path.read_bytes() == original.read_bytes() for path in saved):
        cells = read_cells(original.read_bytes())
        tests = [c for c in cells if c.points is not None and not c.nbgrader.get("solution")]
        return Standing(name, saved[0], [CheckResult(t, 0, BLANK) for t in tests if t.is_code])

    # These import NumPy, which a learner who has not started need not wait for.
    from floatlab.grading.assignment import Assignment
    from floatlab.grading.choice import StudentFile, choose
    from floatlab.grading.grader import Grader

    assignment = Assignment.load(original)
    files = [StudentFile(disk_file(p.resolve(), p.resolve().parent), p.name) for p in saved]
    chosen, _ = choose(files, assignment.inspect)
    if chosen.problem:
        raise InputError(chosen.problem)
    limits = Limits.from_settings(assignment.metadata.get("floatlab", {}).get("limits", {}))
    if limits not in workers:
        workers[limits] = stack.enter_context(_start_workers(limits))
    graded = Grader(assignment, workers[limits]).grade(read_cells(chosen.content))
    results = {result.test.grade_id: result for result in _results(graded)}
    notebook = next((path for path in saved if path.read_bytes() == chosen.content), saved[0])
    return Standing(name, notebook, [results[c.grade_id] for c in assignment.code("test")])


def _installed(name: str) -> list[Path]:
    try:
        return sorted((course_source() / "exercises" / name).glob("*.ipynb"))
    except FileNotFoundError:  # Only the library is installed.
        return []


def _start_workers(limits: Limits) -> "contextlib.AbstractContextManager[Workers]":
    if IN_A_BROWSER:
        from floatlab.sandbox.inline import InlineWorkers

        return InlineWorkers(limits)
    from floatlab.sandbox.launcher import working_launcher

    return working_launcher(("landlock", "none"), limits)


def _results(graded: "Graded") -> Iterator[CheckResult]:
    for place, cell in enumerate(graded.run.cells):
        if cell.role == "test":
            points = graded.scores.points[cell.grade_id] or 0
            yield CheckResult(cell, points, _summary(graded, place))


def _summary(graded: "Graded", test: int) -> str:
    run, cell = graded.run, graded.run.cells[test]
    if (trial := run.trials.get(test)) is None:
        return "not run, because the cells above it took too long"
    if not trial.failure:
        return PASSED if trial.score == cell.points else f"{trial.score:g} of {cell.points:g}"
    if cell.absent:
        return "your notebook does not have this exercise"
    # A test of a cell that did not run can only say NameError. The cell's own error says more.
    answer = _title(cell).split()[0]
    own = (run.outputs[at] for at, other in enumerate(run.cells) if other.grade_id == answer)
    errors = [output["traceback"] for outputs in own for output in outputs if "ename" in output]
    verdict = getattr(trial.failure, "verdict", None)
    if errors and cell.grade_id != answer and not (verdict and verdict.attempted):
        return str(next((line for line in errors[-1] if not line.startswith(" ")), ""))
    if verdict is None:
        return str(trial.outputs[-1]["evalue"]).removeprefix("✗ ")
    if not verdict.attempted:
        return BLANK
    if verdict.mistake:
        return f'matches the mistake "{verdict.mistake}"'
    return str(verdict.report.splitlines()[0].partition(": ")[2].removesuffix(" The simplest:"))

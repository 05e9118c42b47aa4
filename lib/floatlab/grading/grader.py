"""Grading one notebook: rebuild it, run it and score it."""

import ast
import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from floatlab.errors import InputError
from floatlab.extras import MissingExtra, extras_among, require
from floatlab.grading.assignment import Assignment
from floatlab.grading.notebook import Cell, term_of
from floatlab.grading.rebuild import rebuild
from floatlab.grading.run import NotebookRun
from floatlab.grading.scores import Scores, score
from floatlab.sandbox.interface import Workers
from floatlab.sandbox.session import Session
from floatlab.sandbox.stops import Stopped, TimedOut


@dataclass(frozen=True)
class Graded:
    run: NotebookRun
    scores: Scores


class Grader:
    """Grades the worked solution first, which proves the tests and computes the class's cases."""

    def __init__(self, assignment: Assignment, workers: Workers, seed: int = 0) -> None:
        self.assignment, self.workers, self.seed = assignment, workers, seed
        self.modules = ["numpy.random", *_imported(assignment)]
        require_extras(assignment)
        for package in extras_of(assignment):
            self._try_import(package)
        # Tests may read the files beside the source, and must not be able to change them.
        self.test_folder = Path(tempfile.mkdtemp(dir=workers.folder), "files")
        shutil.copytree(assignment.source_folder, self.test_folder)
        self.failed_by_solution: dict[str, BaseException] = {}
        if assignment.solution:
            run = self._run(assignment, assignment.solution)
            trials = ((run.cells[place].grade_id, trial) for place, trial in run.trials.items())
            self.failed_by_solution = {name: t.failure for name, t in trials if t.failure}

    def _try_import(self, package: str) -> None:
        """A package that is installed but broken must not cost any student a point."""
        with Session(self.workers, None, self.modules) as session:
            try:
                shown = session.run_cell(f"import {package}", self.workers.limits.cell_seconds)
            except Stopped as stopped:
                shown = [["error", str(stopped)]]
        if errors := [text for kind, text, *_ in shown if kind == "error"]:
            raise MissingExtra(
                f"{self.assignment.name} needs {package}, which is installed but does not load. "
                f"Install it again. The error: {errors[0].splitlines()[0]}"
            )

    def require_sound_tests(self) -> None:
        """Refuse an assignment whose own worked solution fails."""
        if self.failed_by_solution:
            names = ", ".join(self.failed_by_solution)
            error, *_ = self.failed_by_solution.values()
            raise InputError(
                f"the worked solution of {self.assignment.name} fails {names}. Mend the source "
                f"notebook, and try again. The first failure:\n{type(error).__name__}: {error}"
            )

    def grade(self, theirs: list[Cell]) -> Graded:
        graded = self._grade(self.assignment, theirs)
        term, our_term = term_of(theirs), term_of(self.assignment.cells)
        if term is not None and our_term not in (None, term):
            # They worked in the public copy, or last term's, whose personal questions differ.
            if graded.run.failed:
                as_shown = self._grade(self.assignment.for_term(term), theirs)
                graded = max(as_shown, graded, key=lambda each: each.scores.total)
            graded.scores.notes.append(f"personal questions are those of another term ({term!r})")
        if not graded.scores.total and not self.assignment.is_answered(theirs):
            graded.scores.notes.append(
                "nothing is answered (was it saved, and is it the right copy?)"
            )
        elif graded.run.failed and (deleted := ", ".join(self._deleted_answers(graded.run.cells))):
            graded.scores.notes.append(f"no cell for {deleted} (was it deleted?)")
        return graded

    def _grade(self, assignment: Assignment, theirs: list[Cell]) -> Graded:
        run = self._run(assignment, theirs)
        return Graded(run, score(run, self.failed_by_solution))

    def _deleted_answers(self, rebuilt: list[Cell]) -> list[str]:
        """Answers whose stub had to be put back, unlike those that the student left blank."""
        stubs = {cell.grade_id: cell.source for cell in self.assignment.code("answer")}
        put_back = (cell for cell in rebuilt if stubs.get(cell.grade_id) == cell.source)
        return [cell.grade_id for cell in put_back if not cell.blank and not cell.absent]

    def _run(self, assignment: Assignment, theirs: list[Cell]) -> NotebookRun:
        cells, limits = rebuild(assignment, theirs), self.workers.limits
        plots = any("matplotlib" in cell.source for cell in cells if cell.is_code)
        modules = self.modules + ["matplotlib.pyplot", "matplotlib_inline.backend_inline"] * plots
        # A scratch cell gets little time, unless it seems that an answer was waiting for it.
        for seconds in sorted(
            {min(limits.scratch_seconds, limits.cell_seconds), limits.cell_seconds}
        ):
            run = NotebookRun(assignment, cells, self.seed, seconds)
            with (
                Session(self.workers, assignment.release_folder, modules) as session,
                contextlib.chdir(self.test_folder),
            ):
                run.run_in(session)
            if not _needs_a_slow_scratch_cell(run):
                break
        return run


def _needs_a_slow_scratch_cell(run: NotebookRun) -> bool:
    slow = {source for source, why in run.session.cut_short.items() if isinstance(why, TimedOut)}
    behind = (run.cells[place] for test in run.failed for place in run.cells_behind(test))
    return bool(slow) and any(cell.role == "own" and cell.source in slow for cell in behind)


def extras_of(assignment: Assignment) -> list[str]:
    """The packages that it imports and that floatlab does not install, such as torch."""
    return extras_among(_imported(assignment))


def require_extras(assignment: Assignment) -> None:
    for package in extras_of(assignment):
        require(package, assignment.name)


def _imported(assignment: Assignment) -> Iterator[str]:
    for node in assignment.imports.values():
        if isinstance(node, ast.ImportFrom):
            yield node.module or ""
        else:
            yield from (alias.name for alias in node.names)

"""One pass through a rebuilt notebook: its cells run in a worker, and its tests run here."""

import contextlib
import numbers
from dataclasses import dataclass, field
from typing import Any

from floatlab.checks import CheckFailed, Verdict, judging
from floatlab.checks.personal import normalise_id
from floatlab.grading.assignment import Assignment
from floatlab.grading.code import depends_on, names_set, read_code
from floatlab.grading.namespace import Failure, Namespace
from floatlab.grading.notebook import Cell
from floatlab.grading.outputs import Output, OutputReader, error_output, text_output
from floatlab.grading.proxies import Link
from floatlab.sandbox.session import OutOfTime, Session
from floatlab.sandbox.stops import Stopped


@dataclass
class Trial:
    """One run of a test cell. `error_types` names what the student's code raised during it."""

    outputs: list[Output]
    verdicts: list[Verdict] = field(default_factory=list)
    score: float = 0.0
    failure: BaseException | None = None
    failed_hidden_line: bool = False
    error_types: set[str] = field(default_factory=set)


class NotebookRun:
    """`outputs` and `trials` go by a cell's place. A test that was never reached has no trial."""

    def __init__(
        self, assignment: Assignment, cells: list[Cell], seed: int, scratch_seconds: float
    ) -> None:
        self.assignment, self.cells, self.seed = assignment, cells, seed
        self.scratch_seconds = scratch_seconds
        self.namespace = Namespace(assignment)
        self.reader = OutputReader()
        self.outputs: list[list[Output]] = [[] for _ in cells]
        self.trials: dict[int, Trial] = {}
        self.typed_id = ""
        self.is_out_of_time = False

    def run_in(self, session: Session) -> None:
        self.session = session
        try:
            for place, cell in enumerate(self.cells):
                if cell.role == "test":
                    self.trials[place] = self._test(cell)
                elif cell.is_code:
                    self.outputs[place] = self._code(cell)
            self._second_look()
        except OutOfTime:
            self.is_out_of_time = True
        for place, trial in self.trials.items():
            self.outputs[place] = trial.outputs

    @property
    def failed(self) -> list[int]:
        return [place for place, trial in self.trials.items() if trial.failure]

    def error_types(self, place: int) -> set[str]:
        return {output["ename"] for output in self.outputs[place] if "ename" in output}

    def cells_behind(self, test: int) -> list[int]:
        """The places of the student's cells that may have a bearing on a test."""
        theirs = {place: cell for place, cell in enumerate(self.cells) if _is_students_code(cell)}
        names = depends_on(self.cells[test], list(theirs.values()))
        # A cell that only reads a name may still fill its list. That does not go for `np`.
        changeable = names & (names_set(theirs.values()) - self.assignment.imports.keys())
        return [
            place
            for place, cell in theirs.items()
            for code in [read_code(cell.source)]
            if code.sets & (names | {"*"}) or (cell.role == "own" and code.reads & changeable)
        ]

    def _code(self, cell: Cell) -> list[Output]:
        seconds = self.scratch_seconds if cell.role == "own" else self.session.limits.cell_seconds
        try:
            outputs = self.reader.read(self.session.run_cell(cell.source, seconds))
        except Stopped as stopped:
            outputs = [error_output(f"This cell was left out: {stopped}.")]
        self.namespace.hand_over(cell.grade_id)
        if cell.role == "locked" and read_code(cell.source).sets:
            with contextlib.suppress(Stopped):
                self.session.attempt(lambda: self._trusted(cell))
        return outputs

    def _test(self, cell: Cell) -> Trial:
        verdicts: list[Verdict] = []
        try:
            with judging(self.seed, verdicts.append):
                printed, value = self.session.attempt(lambda: self._trusted(cell))
        except Stopped as stopped:
            return Trial([error_output(f"✗ Your code was stopped: {stopped}.")], failure=stopped)
        if not self.typed_id:
            with contextlib.suppress(ValueError):  # An integer that is too long to print.
                self.typed_id = normalise_id(self.namespace.fetched.get("student_id"))[:100]
        trial = Trial([text_output(printed)] if printed else [], verdicts)
        trial.error_types = self.namespace.link.error_types
        if isinstance(value, Failure):
            trial.failure = value.error
            trial.failed_hidden_line = value.line not in read_code(cell.source).python
            trial.outputs.append(error_output(_explain(value, trial.failed_hidden_line)))
        else:
            trial.score = _credit(value, cell.points or 0.0)
        try:
            self.session.worker.check_leftovers()
        except Stopped:
            self.session.restart()
        return trial

    def _second_look(self) -> None:
        """A check that passed at home may need a helper, an import or a fix from further down."""
        again = [place for place in self.failed if self._was_too_early(place)]
        if not again:
            return
        for place, cell in enumerate(self.cells):
            if _is_students_code(cell) and "NameError" in self.error_types(place):
                self.outputs[place] = self._code(cell)
        for place in again:
            first, second = self.trials[place], self._test(self.cells[place])
            # Of two failures, show the one that is about the answer and not about the order.
            lacked_a_name = isinstance(first.failure, NameError) or "NameError" in first.error_types
            if not second.failure or lacked_a_name:
                second.outputs.insert(0, text_output("(Checked after the cells below had run.)\n"))
                self.trials[place] = second

    def _was_too_early(self, test: int) -> bool:
        """Does the test rest on a name that the student sets only, or again, further down?"""
        asked, below = depends_on(self.cells[test], []), self.cells[test + 1 :]
        reused = names_set(cell for cell in below if cell.role in ("locked", "test"))
        reused.update(*(self.assignment.answer_names.get(cell.grade_id, ()) for cell in below))
        if asked & (reused - self.assignment.imports.keys()):
            return False  # Further down, the assignment means something else by that name.
        behind = self.cells_behind(test)
        return any(place > test or "NameError" in self.error_types(place) for place in behind)

    def _trusted(self, cell: Cell) -> tuple[str, Any]:
        self.session.worker.allow(self.session.limits.cell_seconds)
        link = Link(self.session, self.session.worker)
        return self.namespace.run(cell.whole_source, link, is_test=cell.role == "test")


def _is_students_code(cell: Cell) -> bool:
    return cell.is_code and not cell.blank and cell.role in ("own", "answer", "given")


def _credit(value: object, points: float) -> float:
    """As in nbgrader, a test that ends with a number gives that many of its points.

    nbgrader gives all the points for a negative number or NaN. Here they give none.
    """
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        return points
    return points if value >= points else float(value) if value > 0 else 0.0  # type: ignore[operator]


def _explain(failure: Failure, is_hidden: bool) -> str:
    """Students read this, so it never quotes a hidden test."""
    if isinstance(failure.error, CheckFailed):
        return str(failure.error)
    try:
        message = str(failure.error)[:2000]
    except ValueError:  # An integer that is too long to print.
        message = ""
    text = f"✗ {type(failure.error).__name__}: {message}".removesuffix(": ")
    if is_hidden:
        return f"{text}\nin a hidden test"
    return f"{text}\nin the test's line: {failure.line}" if failure.line else text

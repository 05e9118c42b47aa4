"""From a notebook that has run to its scores, and to what the instructor should know of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from floatlab.grading.notebook import Cell
from floatlab.grading.run import NotebookRun
from floatlab.sandbox.stops import Stopped

# Errors that code can meet in the grader and never at home.
GRADERS_OWN = {
    "PermissionError": "it was refused a process, the network or a file (PermissionError)",
    "MemoryError": "it ran out of memory",
    "ModuleNotFoundError": "it imports a package that the grader lacks",
}


@dataclass
class Scores:
    """`points` has each cell that carries any. None is left for a person to give."""

    points: dict[str, float | None] = field(default_factory=dict)
    unanswered: set[str] = field(default_factory=set)
    absent: list[str] = field(default_factory=list)  # Of exercises that the student never had.
    typed_id: str = ""
    notes: list[str] = field(default_factory=list)
    mistakes: list[list[str]] = field(default_factory=list)  # [exercise, named mistake]
    measures: dict[str, float] = field(default_factory=dict)  # By task. Lower is better.

    @property
    def total(self) -> float:
        return sum(filter(None, self.points.values()))


def score(run: NotebookRun, failed_by_solution: Mapping[str, BaseException]) -> Scores:
    scores = Scores(typed_id=run.typed_id)
    for place, cell in enumerate(run.cells):
        is_blank = cell.blank and not _may_be_answered_elsewhere(run.cells, place)
        if is_blank:
            scores.unanswered.add(cell.grade_id)
        if cell.points is None:
            continue
        trial = run.trials.get(place)
        points = trial.score if trial else 0.0 if is_blank or not cell.points else None
        if cell.absent and cell.points and not points:
            scores.absent.append(cell.grade_id)
            points = None
        elif trial and trial.failure and cell.grade_id in failed_by_solution:
            scores.notes.append(f"the worked solution fails {cell.grade_id} too")
            # An instructor's `assert` is a verdict. Anything else says the test cannot be run.
            points = 0.0 if type(failed_by_solution[cell.grade_id]) is AssertionError else None
        elif trial and trial.failure:
            scores.notes += [f"{cell.grade_id}: {doubt}" for doubt in _doubts(run, place)][:1]
        scores.points[cell.grade_id] = points
    if run.is_out_of_time:
        limit = run.session.limits.notebook_seconds
        scores.notes.append(f"stopped at the limit of {limit:g} s in all")
    verdicts = [verdict for trial in run.trials.values() for verdict in trial.verdicts]
    named = dict.fromkeys((v.exercise, v.mistake) for v in verdicts if v.mistake)
    scores.mistakes = [list(pair) for pair in named]
    scores.measures = {v.exercise: v.measure for v in verdicts if v.measure is not None}
    return scores


def _may_be_answered_elsewhere(cells: list[Cell], place: int) -> bool:
    """Only a person can tell whether a cell of the student's own holds their written answer."""
    if cells[place].is_code and not cells[place].points:
        return False
    own = [(at, cell) for at, cell in enumerate(cells) if cell.role == "own"]
    return any(at >= place - 1 or not cell.is_code or "#" in cell.source for at, cell in own)


def _doubts(run: NotebookRun, test: int) -> Iterator[str]:
    """Reasons to think that a failure is the grader's doing, the surest first."""
    trial = run.trials[test]
    if isinstance(trial.failure, Stopped):
        yield str(trial.failure)
    yield from (why for kind, why in GRADERS_OWN.items() if kind in trial.error_types)
    for place in run.cells_behind(test):
        if stopped := run.session.cut_short.get(run.cells[place].source):
            yield f"a cell that it may need was stopped: {stopped}"
        for kind in sorted(run.error_types(place) & GRADERS_OWN.keys()):
            yield f"a cell that it may need failed: {GRADERS_OWN[kind]}"
    if run.cells[test].ran_without_error and not trial.failed_hidden_line:
        yield "it passed when the notebook was saved, but fails here"

"""`floatlab grade`: record the attempts, grade what has changed, and write up the results."""

import contextlib
import itertools
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path

import floatlab
from floatlab.classroom.attempts import Attempt, arrival, by_student, counted_by_student
from floatlab.classroom.copying.traces import Tracer, Traces
from floatlab.classroom.course import Course
from floatlab.classroom.download import Download
from floatlab.classroom.graders import ClassGrader, class_grader
from floatlab.classroom.intake import Intake, read_intake
from floatlab.classroom.nbgrader import folders
from floatlab.classroom.outcome import Outcome
from floatlab.classroom.records import Grading, Records
from floatlab.classroom.students_version import prepare
from floatlab.classroom.write_up import ClassRun, write_up
from floatlab.grading.scores import Scores
from floatlab.progress_bar import progress_bar
from floatlab.sandbox.launcher import Launcher
from floatlab.storage import digest, folder_digest, write_whole

BATCH = 25  # Results in one transaction. A killed run has at most this many to do again.


def grade_class(
    course: Course,
    name: str,
    launcher: Launcher | None,
    download: Download | None = None,
    roster: Path | None = None,
    *,
    force: bool = False,
    withdraw: bool = False,
    added: str | None = None,
) -> ClassRun:
    """`added` is "zero" or "full": the points for exercises that a student's copy lacks."""
    with course.locked(), contextlib.ExitStack() as stack:
        assignment = prepare(course, name)
        with read_intake(
            course, assignment, download, roster, force=force, withdraw=withdraw
        ) as intake:
            students, counting = by_student(intake.attempts), counted_by_student(intake.attempts)
            basis = _basis(course, name)
            # A machine that cannot isolate students' code is found out here, before any change.
            grader = None
            if force or _outdated(intake, counting, basis):
                grader = stack.enter_context(class_grader(course, assignment, launcher))
            intake.record()

        remarks, jobs = intake.remarks, []
        if grader:
            jobs = list(counting.values()) if force else _outdated(intake, counting, basis)
            remarks += _keep_edited_notebooks(intake, jobs)
            _grade_all(course, grader, jobs, basis)
            if failed := ", ".join(grader.failed_by_solution):
                remarks.append(f"Check before you publish: the worked solution fails {failed}.")
        with course.gradebook() as book:
            _settle_added(Records(book, name), added)
            book.put_times(name, {s: arrival(a, students[s])[0] for s, a in counting.items()})
        return replace(write_up(course, assignment, remarks), graded_now=len(jobs))


def _basis(course: Course, name: str) -> Grading:
    """All that a score depends on besides the notebook."""
    library = folder_digest(Path(floatlab.__file__).parent, "*.py")
    versions = sys.version_info[:2], metadata.version("numpy")
    rest = library, course.seed(name), course.limits, course.sandbox, versions
    return Grading(
        source_digest=folder_digest(course.source / name), basis=digest(repr(rest).encode())
    )


def _outdated(intake: Intake, counting: Mapping[str, Attempt], basis: Grading) -> list[Attempt]:
    """The counted attempts whose scores are absent or out of date."""
    course, assignment = intake.course, intake.assignment
    with course.gradebook() as book:
        gradings = Records(book, assignment.name).gradings()
        scored = book.students_with_scores(assignment.name)

    def is_current(attempt: Attempt) -> bool:
        last = gradings.get(attempt.student, Grading())
        return (
            (last.digest, last.source_digest, last.basis, last.failure)
            == (attempt.digest, basis.source_digest, basis.basis, "")
            and attempt.student in scored
            and folders.is_as_graded(folders.autograded_path(course, assignment, attempt.student))
        )

    return [attempt for attempt in counting.values() if not is_current(attempt)]


def _keep_edited_notebooks(intake: Intake, jobs: list[Attempt]) -> list[str]:
    """Grading writes over the live notebook, in which the instructor may have saved changes."""
    remarks, course = [], intake.course
    for job in jobs:
        path = folders.autograded_path(course, intake.assignment, job.student)
        if path.is_file() and not folders.is_as_graded(path):
            content = path.read_bytes()
            copy = (
                course.root / "backups" / job.student / f"{path.stem}-{digest(content)[:8]}.ipynb"
            )
            write_whole(copy, content)
            remarks.append(f"Changes to a live notebook affect no grade. Yours are kept in {copy}.")
    return remarks


def _grade_all(course: Course, grader: ClassGrader, jobs: list[Attempt], basis: Grading) -> None:
    assignment = grader.assignment
    worth = {cell.grade_id: cell.points for cell in assignment.cells if cell.points is not None}

    tracer = Tracer(assignment)

    def finish(attempt: Attempt, outcome: Outcome | str) -> tuple[Attempt, Scores | str, Traces]:
        if isinstance(outcome, str):
            return attempt, outcome, {}
        path = folders.autograded_path(course, assignment, attempt.student)
        folders.write_autograded(path, assignment, outcome)
        return attempt, outcome.scores, tracer.traces(outcome.cells)

    with course.gradebook() as book:
        earlier = Records(book, assignment.name).gradings()
    file_of = partial(course.attempt_path, assignment.name)
    with contextlib.closing(grader.grade(jobs, file_of, finish)) as running:
        done = iter(progress_bar(running, "Grading", total=len(jobs)))
        while batch := list(itertools.islice(done, BATCH)):
            with course.gradebook() as book:
                records = Records(book, assignment.name)
                for attempt, scores, traces in batch:
                    last = earlier.get(attempt.student, Grading())
                    now = replace(basis, worth=worth, traces=traces)
                    _store(records, attempt, scores, last, now)


def _store(
    records: Records, attempt: Attempt, scores: Scores | str, last: Grading, basis: Grading
) -> None:
    """The scores, and how they came about, land in one transaction."""
    if isinstance(scores, str):
        return records.put_grading(attempt.student, replace(last, failure=scores))
    book, name, student = records.book, records.assignment, attempt.student
    book.add_student(student, attempt.name)
    book.put_scores(name, student, scores.points, scores.unanswered)
    is_other_work = last.digest != attempt.digest
    changed = [cell for cell, points in basis.worth.items() if last.worth.get(cell) != points]
    outdated = book.flag_marks(name, student, basis.worth if is_other_work else changed)
    grading = replace(
        basis,
        digest=attempt.digest,
        typed_id=scores.typed_id or attempt.typed_id,  # A test fetches it only if it needs it.
        notes=scores.notes,
        mistakes=scores.mistakes,
        measures=scores.measures,
        absent=scores.absent,
        outdated_marks=last.outdated_marks | outdated,
        outdated_comments=book.comments(name, student) if is_other_work else last.outdated_comments,
        reported=last.reported,
    )
    records.put_grading(student, grading)


def _settle_added(records: Records, added: str | None) -> None:
    """The decision is kept, so it also holds for those who hand in an old copy later."""
    state, gradings = records.state(), records.gradings()
    absent = {cell for each in gradings.values() for cell in each.absent}
    # What the first version had cannot have been added, so the student deleted it.
    deleted = absent.intersection(state.first_cells or ())
    if added:  # With nothing left to settle, the instructor has changed their mind.
        cells = (absent - deleted - state.added.keys()) or (absent - deleted)
        state.added |= dict.fromkeys(cells, added)
        records.put_state(state)
    for student, grading in gradings.items():
        for cell in (state.added.keys() | deleted).intersection(grading.absent):
            points = grading.worth[cell] if state.added.get(cell) == "full" else 0.0
            records.book.put_score(records.assignment, student, cell, points)

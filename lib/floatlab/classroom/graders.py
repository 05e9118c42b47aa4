"""Where a class's notebooks run: on this system if it can isolate them, or else in a container."""

import contextlib
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from floatlab.classroom.container.engine import CHOICE, chosen_engine
from floatlab.classroom.container.outside import ContainerGrader, container_grader
from floatlab.classroom.course import Course
from floatlab.classroom.outcome import Outcome, grade_file
from floatlab.classroom.parallel import in_parallel
from floatlab.grading.assignment import Assignment
from floatlab.grading.grader import Grader
from floatlab.sandbox.launcher import Launcher
from floatlab.sandbox.stops import NoIsolation

Job = TypeVar("Job")
Done = TypeVar("Done")


class ClassGrader:
    def __init__(self, assignment: Assignment, grader: Grader | ContainerGrader) -> None:
        self.assignment, self._grader = assignment, grader
        self.failed_by_solution = list(grader.failed_by_solution)

    def grade(
        self,
        jobs: Sequence[Job],
        file_of: Callable[[Job], Path],
        finish: Callable[[Job, Outcome | str], Done],
    ) -> Generator[Done, None, None]:
        """What `finish` makes of each outcome, or of why there is none. It may run in a fork."""
        grader = self._grader
        if isinstance(grader, ContainerGrader):
            outcomes = grader.grade([file_of(job) for job in jobs])
            return (finish(jobs[place], outcome) for place, outcome in outcomes)
        return in_parallel(lambda job: finish(job, grade_file(grader, file_of(job))), jobs)


@contextlib.contextmanager
def class_grader(
    course: Course, assignment: Assignment, launcher: Launcher | None
) -> Iterator[ClassGrader]:
    """A grader that has run the worked solution. With no launcher, it is in a container."""
    seed = course.seed(assignment.name)
    cause = f"{CHOICE} is set" if chosen_engine() else "this is not Linux"
    try:
        here = Grader(assignment, launcher, seed) if launcher else None
    except NoIsolation as error:
        here, cause = None, error.cause
    if here:
        yield ClassGrader(assignment, here)
    else:
        with container_grader(assignment, seed, course.limits, cause) as grader:
            yield ClassGrader(assignment, grader)

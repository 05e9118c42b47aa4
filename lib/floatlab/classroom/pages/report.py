"""The class report: which exercises were hard, which mistakes were common, who needs attention."""

import bisect
import os
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from floatlab.classroom.changes import Change
from floatlab.classroom.course import Course
from floatlab.classroom.names import squash
from floatlab.classroom.nbgrader.folders import feedback_path
from floatlab.classroom.pages.evidence import evidence
from floatlab.classroom.pages.overview import attention, common_mistakes, head_count, scores_so_far
from floatlab.classroom.pages.render import template
from floatlab.classroom.results import StudentResult
from floatlab.grading.assignment import Assignment

BANDS = 10


@dataclass(frozen=True)
class Tally:
    """How many of those with a score for one cell lost points on it."""

    name: str
    lost: int
    scored: int


@dataclass(frozen=True)
class Place:
    rank: int
    result: StudentResult
    measure: float


def report_page(
    course: Course,
    assignment: Assignment,
    results: Sequence[StudentResult],
    changes: Sequence[Change],
) -> str:
    scores, is_provisional = scores_so_far(results)
    max_score = sum(cell.points or 0 for cell in assignment.cells)
    bands = Counter(min(int(BANDS * s / max_score), BANDS - 1) for s in scores if max_score)
    tallies = []
    for cell in assignment.cells:
        if cell.points:
            marks = (result.marks.get(cell.grade_id) for result in results)
            given = [mark.score for mark in marks if mark and mark.score is not None]
            tallies.append(Tally(cell.grade_id, sum(s < cell.points for s in given), len(given)))
    return template("report").render(
        name=assignment.name,
        stamp="",
        head_count=head_count(results),
        median=statistics.median(scores) if scores else None,
        max_score=max_score,
        is_provisional=is_provisional,
        changes=changes,
        bands=[bands[band] for band in range(BANDS)],
        tallies=sorted((t for t in tallies if t.scored), key=lambda t: -t.lost / t.scored),
        mistakes=common_mistakes(results),
        attention=attention(results),
        students=sorted(results, key=lambda result: (squash(result.name), result.student)),
        link=lambda student: _link(course, assignment, student),
        rankings=_rankings(results),
        copying=evidence(course, assignment, results),
    )


def _link(course: Course, assignment: Assignment, student: str) -> str:
    """From grades/ to a student's feedback, wherever the course is moved to."""
    page = os.path.relpath(feedback_path(course, assignment, student), course.root / "grades")
    return quote(Path(page).as_posix())


def _rankings(results: Sequence[StudentResult]) -> dict[str, list[Place]]:
    """For each task that is measured, the best first. Equal measures share a rank."""
    rankings = {}
    for task in sorted({task for result in results for task in result.grading.measures}):
        measured = [result for result in results if task in result.grading.measures]
        measures = [round(result.grading.measures[task], 3) for result in measured]
        in_order = sorted(measures)
        places = (
            Place(bisect.bisect_left(in_order, measure) + 1, result, measure)
            for result, measure in zip(measured, measures, strict=True)
        )
        rankings[task] = sorted(places, key=lambda place: place.rank)
    return rankings

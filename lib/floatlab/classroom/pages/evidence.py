"""For the class report: answers that may be copied, each beside what it matches."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from markupsafe import Markup

from floatlab.classroom.copying.notices import Notice
from floatlab.classroom.copying.traces import REFERENCE, reference_source
from floatlab.classroom.course import Course
from floatlab.classroom.names import name_and_id
from floatlab.classroom.nbgrader.folders import autograded_path, is_as_graded
from floatlab.classroom.results import StudentResult
from floatlab.grading.assignment import Assignment

MOST_ANSWERS = 3
MOST_CHARACTERS = 4000


@dataclass(frozen=True)
class Pair:
    answer: str
    theirs: Markup
    source: str
    original: Markup


@dataclass(frozen=True)
class Suspicion:
    result: StudentResult
    note: str
    pairs: list[Pair]


def evidence(
    course: Course, assignment: Assignment, results: Sequence[StudentResult]
) -> list[Suspicion]:
    names = {result.student: name_and_id(result.name, result.student) for result in results}
    worked = {cell.grade_id: _as_typed(cell.source) for cell in assignment.solution}
    reference = cache(reference_source)

    @lru_cache(maxsize=16)
    def answers_of(student: str) -> dict[str, Markup]:
        path = autograded_path(course, assignment, student)
        cells = json.loads(path.read_bytes())["cells"] if is_as_graded(path) else []
        answers = (cell for cell in cells if cell["metadata"]["floatlab"]["role"] == "answer")
        return {c["metadata"].get("nbgrader", {}).get("grade_id"): _shown(c) for c in answers}

    def original(notice: Notice, answer: str) -> tuple[str, Markup]:
        if notice.other:
            absent = _in_a_panel("Nothing of theirs has been graded.")
            return f"By {names[notice.other]}", answers_of(notice.other).get(answer, absent)
        if notice.published == REFERENCE:
            return "The library's reference", _as_typed(reference(answer))
        return "The worked solution", worked.get(answer, Markup())

    def pairs(student: str, notice: Notice) -> list[Pair]:
        theirs = answers_of(student)
        shown = notice.answers[:MOST_ANSWERS]
        return [Pair(name, theirs.get(name, Markup()), *original(notice, name)) for name in shown]

    return [
        Suspicion(result, notice.note, pairs(result.student, notice))
        for result in results
        for notice in result.copying
    ]


def _shown(cell: dict[str, Any]) -> Markup:
    """In a graded notebook, the student's text is safe HTML already."""
    source = cell["source"]
    return _as_typed(source) if cell["cell_type"] == "code" else _in_a_panel(Markup(source))


def _as_typed(source: str) -> Markup:
    return Markup('<pre class="code">{}</pre>').format(source[:MOST_CHARACTERS])


def _in_a_panel(text: str) -> Markup:
    return Markup('<div class="text">{}</div>').format(text)

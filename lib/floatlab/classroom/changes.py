"""Whose score is not what the last run said, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from floatlab.classroom.names import name_and_id
from floatlab.classroom.records import Records
from floatlab.classroom.results import StudentResult


@dataclass(frozen=True)
class Change:
    who: str
    before: str
    after: str
    why: str

    def __str__(self) -> str:
        return f"{self.who}: {self.before} -> {self.after} - {self.why}"


def find_changes(results: Sequence[StudentResult]) -> Iterator[Change]:
    for result in results:
        before, now = result.grading.reported, report_of(result)
        if before and before["score"] != now["score"]:
            reasons = {
                "attempt": f"{result.source} now counts",
                "source": "the assignment was changed",
                "marks": "marked by hand",
                "automatic": "graded again, after a change to the settings, --added or floatlab",
            }
            why = next((why for key, why in reasons.items() if before[key] != now[key]), "lateness")
            yield Change(
                name_and_id(result.name, result.student), before["score"], now["score"], why
            )


def remember_reported(records: Records, results: Sequence[StudentResult]) -> None:
    for result in results:
        if result.marks and result.grading.reported != (now := report_of(result)):
            records.put_grading(result.student, replace(result.grading, reported=now))


def report_of(result: StudentResult) -> dict[str, Any]:
    """A score as the instructor is told it, and the things that it rests on."""
    marks = [mark for _, mark in sorted(result.marks.items())]
    so_far = f"{result.so_far or 0:g}"
    return {
        "score": so_far
        if result.score is not None
        else f"{so_far} so far"
        if marks
        else "no score",
        "attempt": result.grading.digest,
        "source": result.grading.source_digest,
        "marks": [
            [m.manual, m.extra, m.outdated] for m in marks if m.manual is not None or m.extra
        ],
        "automatic": [mark.auto for mark in marks],
    }

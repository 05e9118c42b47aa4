"""Whose score is not what the last run said, and why."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from floatlab.classroom.attempts import Attempt
from floatlab.classroom.names import name_and_id
from floatlab.classroom.records import Records
from floatlab.classroom.results import StudentResult


@dataclass(frozen=True)
class Change:
    who: str
    before: str
    after: str
    why: str


def find_changes(
    results: Sequence[StudentResult], counting: Mapping[str, Attempt]
) -> Iterator[Change]:
    for result in results:
        before, now = result.grading.reported, _summary(result)
        if before and before["score"] != now["score"]:
            reasons = {
                "attempt": f"{counting[result.student].source} now counts",
                "source": "the assignment was changed",
                "marks": "marked by hand",
                "automatic": "graded again, with other settings or another floatlab",
            }
            why = next((why for key, why in reasons.items() if before[key] != now[key]), "lateness")
            yield Change(
                name_and_id(result.name, result.student), before["score"], now["score"], why
            )


def remember_reported(records: Records, results: Sequence[StudentResult]) -> None:
    for result in results:
        if result.marks and result.grading.reported != (now := _summary(result)):
            records.put_grading(result.student, replace(result.grading, reported=now))


def _summary(result: StudentResult) -> dict[str, Any]:
    marks = [mark for _, mark in sorted(result.marks.items())]
    so_far = f"{result.so_far or 0:g}"
    return {
        "score": f"{so_far} so far" if result.score is None else so_far,
        "attempt": result.grading.digest,
        "source": result.grading.source_digest,
        "marks": [
            [m.manual, m.extra, m.outdated] for m in marks if m.manual is not None or m.extra
        ],
        "automatic": [mark.auto for mark in marks],
    }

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
                "checks": "graded again, after a change to the settings, --added or floatlab",
            }
            why = next((why for key, why in reasons.items() if before[key] != now[key]), "lateness")
            if checks := _changed_checks(before["checks"], now["checks"]):
                why += f" ({checks})"
            yield Change(
                name_and_id(result.name, result.student), before["score"], now["score"], why
            )


def _changed_checks(then: dict[str, float | None], now: dict[str, float | None]) -> str:
    """Each check whose points changed, as in "check_step_at: 2 -> 0"."""
    return ", ".join(
        f"{name}: {_points(then[name])} -> {_points(points)}"
        for name, points in now.items()
        if then.get(name, points) != points
    )


def _points(points: float | None) -> str:
    return "no score" if points is None else f"{points:g}"


def remember_reported(records: Records, results: Sequence[StudentResult]) -> None:
    for result in results:
        if result.marks and result.grading.reported != (now := report_of(result)):
            records.put_grading(result.student, replace(result.grading, reported=now))


def report_of(result: StudentResult) -> dict[str, Any]:
    """A score as the instructor is told it, and the things that it rests on."""
    marks = dict(sorted(result.marks.items()))
    score = f"{result.so_far or 0:g}"
    if result.score is None:
        score = f"{score} so far" if marks else "no score"
    return {
        "score": score,
        "attempt": result.grading.digest,
        "source": result.grading.source_digest,
        "marks": [
            [m.manual, m.extra, m.outdated]
            for m in marks.values()
            if m.manual is not None or m.extra
        ],
        "checks": {name: mark.auto for name, mark in marks.items()},
    }

"""What `floatlab grade` prints at the end."""

import os
import statistics
from typing import TYPE_CHECKING

from floatlab.classroom.course import Course
from floatlab.classroom.names import name_and_id
from floatlab.classroom.pages.overview import attention, common_mistakes, head_count, scores_so_far

if TYPE_CHECKING:
    from floatlab.classroom.write_up import ClassRun

MOST_REASONS = 15
MOST_NAMES = 8
MOST_CHANGES = 40


def summary(course: Course, run: "ClassRun") -> str:
    name, results = run.assignment, run.results
    unchanged = sum(bool(result.marks) for result in results) - run.graded_now
    lines = [f"{name}: {head_count(results)} ({run.graded_now} run now, {unchanged} unchanged)"]
    scores, is_provisional = scores_so_far(results)
    if scores:
        what = "Provisional scores" if is_provisional else "Scores"
        lines.append(
            f"{what} out of {results[0].max_score:g}: median {statistics.median(scores):g}, "
            f"lowest {min(scores):g}, highest {max(scores):g}"
        )
    for exercise, mistake, count in common_mistakes(results)[:1]:
        lines.append(f'Most common mistake: "{mistake}" in {exercise} ({count})')
    if run.remarks:
        lines += ["", *run.remarks]
    if run.changes:
        lines += ["", "Changed since the last run:"]
        lines += [f"  {change}" for change in run.changes[:MOST_CHANGES]]
        if len(run.changes) > MOST_CHANGES:
            lines.append(f"  ... and {len(run.changes) - MOST_CHANGES} more, in the report")
    groups = attention(results)
    for heading, reasons in groups.items():
        lines += ["", f"{heading}:"]
        for reason, students in list(reasons.items())[:MOST_REASONS]:
            lines.append(f"  {_some(students)} - {reason}")
        if len(reasons) > MOST_REASONS:
            lines.append(f"  ... and {len(reasons) - MOST_REASONS} more, in the report")
    if suspected := [name_and_id(r.name, r.student) for r in results if r.copying]:
        lines += ["", "Possible copying, which changes no score (the report has the evidence):"]
        lines.append(f"  {_some(suspected)}")
    elif not groups:
        lines += ["", "Nobody needs attention."]
    places = {
        "Grades": course.root / "grades" / f"{name}.csv",
        "Report": course.root / "grades" / f"{name}.html",
        "Attempts": course.root / "grades" / f"{name}-attempts.csv",
        "Feedback": os.path.join(course.folder("feedback"), "STUDENT", name, ""),  # noqa: PTH118
    }
    lines += ["", *(f"{label + ':':<10}{path}" for label, path in places.items())]
    return "\n".join(map(printable, lines))


def _some(students: list[str]) -> str:
    more = f" and {len(students) - MOST_NAMES} more" if len(students) > MOST_NAMES else ""
    return "; ".join(students[:MOST_NAMES]) + more


def printable(line: str) -> str:
    """A student's name or file name must not be able to steer the terminal."""
    return "".join(c if c.isprintable() else "?" for c in line)

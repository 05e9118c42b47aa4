"""`floatlab export`: grades or feedback for a course site, or a Gradescope autograder."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from floatlab.errors import InputError

if TYPE_CHECKING:
    from floatlab.classroom.course import Course


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("assignment", metavar="ASSIGNMENT", help="a name or number")
    parser.add_argument("--course", type=Path, default=Path(), help="default: the current folder")
    site = parser.add_mutually_exclusive_group()
    for name, file in [
        ("canvas", "the gradebook that you exported from Canvas"),
        ("moodle", "the grading worksheet that you downloaded from Moodle"),
        ("blackboard", "the grades that you downloaded from Blackboard"),
    ]:
        site.add_argument(f"--{name}", metavar="FILE", type=Path, help=f"fill in a copy of {file}")
    site.add_argument("--gradescope", action="store_true", help="build an autograder zip")
    parser.add_argument(
        "--feedback", type=Path, metavar="ZIP", help="write everyone's feedback, for one upload"
    )
    parser.add_argument("--column", help="the column to fill (default: the assignment's own)")
    parser.add_argument(
        "--no-scale", action="store_true", help="do not scale scores to the site's full marks"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="where to write the result")


def run(args: argparse.Namespace) -> None:
    from floatlab.classroom.course import Course
    from floatlab.classroom.sites import SITES

    sheets = [(site, getattr(args, site)) for site in SITES if getattr(args, site)]
    if not (sheets or args.gradescope or args.feedback):
        raise InputError("give one of --canvas, --moodle, --blackboard, --gradescope or --feedback")
    course = Course.open(args.course)
    assignment = course.find(args.assignment)
    if args.feedback:
        _feedback(course, assignment, _zip(args.feedback))
    if args.gradescope:
        from floatlab.classroom.sites.gradescope import build_autograder

        out = _zip(args.out or course.root / f"{assignment}-gradescope.zip")
        print(f"Wrote {out}", *build_autograder(course, assignment, out), sep="\n")
    for site, file in sheets:
        _grades(course, assignment, site, file, args)


def _zip(path: Path) -> Path:
    if path.suffix.lower() != ".zip":
        raise InputError(f"{path} does not end in .zip")
    return path


def _feedback(course: "Course", assignment: str, out: Path) -> None:
    from floatlab.classroom.feedback_zip import write_feedback_zip
    from floatlab.classroom.pages.summary import printable

    print(*map(printable, write_feedback_zip(course, assignment, out)), sep="\n")


def _grades(
    course: "Course", assignment: str, site: str, file: Path, args: argparse.Namespace
) -> None:
    from floatlab.classroom.changes import find_changes
    from floatlab.classroom.export import fill_sheet
    from floatlab.classroom.pages.summary import printable
    from floatlab.classroom.results import lateness_remarks, require_results

    results = require_results(course, assignment)
    filled = fill_sheet(file, site, results, assignment, args.out, args.column, not args.no_scale)
    print(f"Wrote {filled.path}")
    print(f'Grades in the {filled.site} column "{filled.column}": {len(filled.rows)}.')
    changes = [f"Changed since the last `floatlab grade`: {c}" for c in find_changes(results)]
    for notice in filled.notices + changes + lateness_remarks(course, assignment, results):
        print(printable(notice))
    if any(result.status == "needs_marking" for result in results):
        print(f"Run `floatlab grade {assignment}`: it regrades, and says what is left to mark.")

"""`floatlab export`: put grades into a course site's own file, or build a Gradescope autograder."""

import argparse
from pathlib import Path

from floatlab.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("assignment", metavar="ASSIGNMENT", help="a name or number")
    parser.add_argument("--course", type=Path, default=Path(), help="default: the current folder")
    site = parser.add_mutually_exclusive_group(required=True)
    for name, file in [
        ("canvas", "the gradebook that you exported from Canvas"),
        ("moodle", "the grading worksheet that you downloaded from Moodle"),
        ("blackboard", "the grades that you downloaded from Blackboard"),
    ]:
        site.add_argument(f"--{name}", metavar="FILE", type=Path, help=f"fill in a copy of {file}")
    site.add_argument("--gradescope", action="store_true", help="build an autograder zip")
    parser.add_argument("--column", help="the column to fill (default: the assignment's own)")
    parser.add_argument(
        "--no-scale", action="store_true", help="do not scale scores to the site's full marks"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="where to write the result")


def run(args: argparse.Namespace) -> None:
    from floatlab.classroom.course import Course

    course = Course.open(args.course)
    assignment = course.find(args.assignment)
    if args.gradescope:
        from floatlab.classroom.sites.gradescope import build_autograder

        out = args.out or course.root / f"{assignment}-gradescope.zip"
        if out.suffix.lower() != ".zip":
            raise InputError(f"{out} does not end in .zip")
        print(f"Wrote {out}", *build_autograder(course, assignment, out), sep="\n")
        return

    from floatlab.classroom.changes import find_changes
    from floatlab.classroom.export import fill_sheet
    from floatlab.classroom.pages.summary import printable
    from floatlab.classroom.results import read_results
    from floatlab.classroom.sites import SITES

    results = read_results(course, assignment)
    if not results:
        raise InputError(f"{assignment} has no grades yet; run `floatlab grade` first")
    [(site, file)] = [(site, getattr(args, site)) for site in SITES if getattr(args, site)]
    filled = fill_sheet(file, site, results, assignment, args.out, args.column, not args.no_scale)
    print(f"Wrote {filled.path}")
    print(f'Grades in the {filled.site} column "{filled.column}": {len(filled.rows)}.')
    changes = [f"Changed since the last `floatlab grade`: {c}" for c in find_changes(results)]
    for notice in filled.notices + changes:
        print(printable(notice))
    if any(result.status == "needs_marking" for result in results):
        print(f"Run `floatlab grade {assignment}`: it regrades, and says what is left to mark.")

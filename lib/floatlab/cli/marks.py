"""floatlab marks ASSIGNMENT [FILE...]"""

import argparse
from pathlib import Path

from floatlab.errors import InputError

HOW_TO_MARK = """\
Fill in `mark` and `comment`, and leave `version` as it is. An empty cell changes nothing.
To override a check, add a row with the student, the check's name as the question, and a mark.
Then run: floatlab marks {} FILE..."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("assignment", metavar="ASSIGNMENT", help="a name or number")
    parser.add_argument(
        "files", metavar="FILE", type=Path, nargs="*", help="marked sheets to read back"
    )
    parser.add_argument("--course", type=Path, default=Path(), help="default: the current folder")
    parser.add_argument(
        "--split", type=int, metavar="N", help="write a sheet for each of N markers"
    )
    parser.add_argument("--xlsx", action="store_true", help="write workbooks, not CSV files")
    parser.add_argument(
        "--force", action="store_true", help="replace marks stored since the sheet was written"
    )


def run(args: argparse.Namespace) -> None:
    from floatlab.classroom.course import Course

    if args.files and (args.split or args.xlsx):
        raise InputError("--split and --xlsx are for writing a sheet, so name no file with them")
    if args.split is not None and args.split < 1:
        raise InputError("--split takes the number of markers")
    course = Course.open(args.course)
    name = course.find(args.assignment)
    if args.files:
        from floatlab.classroom.marks.storing import store_marks
        from floatlab.classroom.pages.summary import summary

        print(summary(course, store_marks(course, name, args.files, args.force)))
        return
    from floatlab.classroom.marks.writing import write_sheets

    for path, rows in write_sheets(course, name, args.split or 1, args.xlsx).items():
        print(f"Wrote {path} (rows: {rows})")
    print(HOW_TO_MARK.format(name))

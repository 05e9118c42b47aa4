"""floatlab totals [ASSIGNMENT...]"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "assignments", nargs="*", metavar="ASSIGNMENT", help="default: all that have been graded"
    )
    parser.add_argument("--course", type=Path, default=Path(), help="default: the current folder")


def run(args: argparse.Namespace) -> None:
    from floatlab.classroom.course import Course
    from floatlab.classroom.totals import read_term
    from floatlab.storage import write_whole

    course = Course.open(args.course)
    term = read_term(course, list(dict.fromkeys(map(course.find, args.assignments))))
    path = course.root / "grades" / "totals.csv"
    write_whole(path, term.as_csv())
    print(f"Wrote {path}")
    most, names = sum(term.full_marks.values()), ", ".join(term.full_marks)
    print(f"Students: {len(term.rows)}. Points: {most:g}, from {names}.")
    if unsettled := sum(row.total is None for row in term.rows):
        print(f"With no total yet, since some work is unmarked or unreadable: {unsettled}.")
    if term.namesakes():
        print("Some rows share a name and have no id to tell them apart: see the notes.")
    for remark in term.remarks:
        print(remark)

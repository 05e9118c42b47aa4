"""floatlab init COURSE"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("course", metavar="COURSE", type=Path, help="a new or empty folder")
    parser.add_argument(
        "--term", help="a label that personal questions are drawn from (default: a new one)"
    )
    parser.add_argument(
        "--assignments", nargs="+", metavar="NAME", help="only these assignments (default: all)"
    )
    parser.add_argument(
        "--from",
        dest="earlier",
        type=Path,
        metavar="COURSE",
        help="last term's course: keep its edits and settings, with a new seed and no students",
    )
    parser.add_argument(
        "--group", help="a Unix group of teachers to share the course with, new or existing"
    )


def run(args: argparse.Namespace) -> None:
    from floatlab.classroom.course import SETTINGS, Course
    from floatlab.classroom.new_course import create_course
    from floatlab.classroom.sharing import share_with

    is_new = args.term or args.assignments or args.earlier
    if args.group and (args.course / SETTINGS).exists() and not is_new:
        share_with(Course.open(args.course).root, args.group)
        print(f"Everyone in the group {args.group} can now read and change {args.course}.")
        return
    course = create_course(args.course, args.term, args.assignments, args.group, args.earlier)
    print(f"Made a course in {course.root}, for the term {course.term!r}, with:")
    print(*(f"  {name}" for name in course.assignments), sep="\n")
    if args.earlier:
        print(f"The edits and settings are those of {args.earlier}. The seed is new.")
        print("It has no students, due dates or extensions.")
    print("Keep this folder from students: it holds the solutions and the secret seed.")
    print(f"Next, in that folder: floatlab release {course.assignments[0]}")

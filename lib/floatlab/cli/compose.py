"""floatlab compose NAME TASK..."""

import argparse
from pathlib import Path

from floatlab.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the new assignment's, such as hw1")
    parser.add_argument(
        "tasks",
        metavar="TASK",
        nargs="*",
        help="an exercise, such as split_code or 1.2, with =POINTS to change its points. "
        "Name none to see what there is",
    )
    parser.add_argument("--course", type=Path, default=Path(), help="default: the current folder")
    parser.add_argument(
        "--data", type=Path, nargs="+", default=[], metavar="FILE", help="files that go out with it"
    )
    parser.add_argument("--replace", action="store_true", help="compose it again, keeping a backup")


def run(args: argparse.Namespace) -> None:
    from floatlab.classroom.compose.adding import compose
    from floatlab.classroom.compose.choosing import listing
    from floatlab.classroom.compose.notebook import duration, total_minutes
    from floatlab.classroom.compose.pieces import read_sources
    from floatlab.classroom.course import Course

    if args.data and not args.tasks:
        raise InputError("name the exercises before --data, which takes all the words after it")
    course = Course.open(args.course)
    if not args.tasks:
        print(*listing(read_sources(course)), sep="\n")
        print("\nMinutes are estimates, for an average student. To make an assignment of some:")
        print(f"  floatlab compose {args.name or 'hw1'} split_code 1.5 explain_digits=3")
        return
    chosen = compose(course, args.name, args.tasks, args.data, args.replace)
    print(f"Wrote {course.source / args.name / args.name}.ipynb")
    for number, each in enumerate(chosen, 1):
        why = f" - added, since {each.needed_by.name} needs it" if each.needed_by else ""
        print(f"{number:>4}. {each.piece.name} ({each.piece.label}), worth {each.points:g}{why}")
    minutes = total_minutes(chosen)
    time = f" About {duration(minutes)}." if minutes else ""
    print(f"Points: {sum(each.points for each in chosen):g}.{time}")
    if args.data:
        print(f"Students also get: {', '.join(path.name for path in args.data)}")
    print(f"Next: floatlab release {args.name}")

"""floatlab grade ASSIGNMENT SUBMISSIONS"""

import argparse
import contextlib
import dataclasses
import os
from pathlib import Path

from floatlab.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("assignment", metavar="ASSIGNMENT", help="such as 01_bit_layout, or 1")
    parser.add_argument(
        "submissions",
        metavar="SUBMISSIONS",
        type=Path,
        nargs="?",
        help="a zip or folder from Canvas, Moodle or Blackboard, a plain folder, or one notebook. "
        "Leave it out to bring the grades and feedback of earlier downloads up to date",
    )
    parser.add_argument("--course", type=Path, default=Path(), help="default: the current folder")
    parser.add_argument("--roster", type=Path, help="the class list, to find who is missing")
    naming = parser.add_mutually_exclusive_group()
    naming.add_argument("--student", metavar="ID", help="whose work SUBMISSIONS is")
    naming.add_argument(
        "--site",
        choices=("canvas", "moodle", "blackboard", "plain"),
        help="who named the files, where the names cannot tell",
    )
    parser.add_argument(
        "--withdraw", action="store_true", help="with --student: this file should not count"
    )
    parser.add_argument(
        "--added",
        choices=("zero", "full"),
        help="the points on an exercise for those whose copy is from before you added it",
    )
    parser.add_argument(
        "--force",
        action="store_true",
        help="grade unchanged work again, and take a download that is mostly unreadable",
    )
    parser.add_argument(
        "--no-sandbox", action="store_true", help="no isolation: only for work that you trust"
    )


def run(args: argparse.Namespace) -> None:
    # Each core has a process of its own, and NumPy reads this when it is first imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from floatlab.classroom.container.engine import chosen_engine
    from floatlab.classroom.course import Course
    from floatlab.sandbox.launcher import CAN_FORK

    if args.withdraw and not args.student:
        raise InputError("--withdraw needs the file, and --student ID")
    if (args.student or args.site) and not args.submissions:
        raise InputError("--student and --site say whose files these are, so name the files too")
    course = Course.open(args.course)
    if args.no_sandbox:
        course = dataclasses.replace(course, sandbox=False)
    name = course.find(args.assignment)
    in_container = course.sandbox and (chosen_engine() or not CAN_FORK)
    with (
        contextlib.nullcontext() if in_container else course.launcher(args.submissions) as launcher
    ):
        # The sandbox warms up while these are imported.
        from floatlab.classroom.download import Download
        from floatlab.classroom.grade import grade_class
        from floatlab.classroom.pages.summary import summary

        download = args.submissions and Download(args.submissions, args.site, args.student)
        options = {"force": args.force, "withdraw": args.withdraw, "added": args.added}
        print(
            summary(course, grade_class(course, name, launcher, download, args.roster, **options))
        )

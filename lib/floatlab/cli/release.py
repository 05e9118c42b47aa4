"""`floatlab release`: build the zip that students get, or their version for a browser."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "assignments", nargs="*", metavar="ASSIGNMENT", help="a name or number (default: all)"
    )
    parser.add_argument("--course", type=Path, default=Path(), help="default: the current folder")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--out", type=Path, metavar="ZIP", help="default: in the course's folder")
    form.add_argument(
        "--web", type=Path, metavar="FOLDER", help="build a site that needs no install, not a zip"
    )


def run(args: argparse.Namespace) -> None:
    from floatlab.classroom.course import Course
    from floatlab.classroom.release import build_release, build_web_release

    course = Course.open(args.course)
    if args.web:
        release = build_web_release(course, args.assignments, args.web)
    else:
        release = build_release(course, args.assignments, args.out)
    print(f"Wrote {release.path}")
    print(f"Lessons: {release.lessons}. Exercises: {', '.join(release.assignments)}.")
    if release.data_files:
        print(f"Data files: {', '.join(release.data_files)}.")
    for why in release.skipped:
        print(f"Left out: {why}")
    for path in release.left_out:
        print(f"Left out, as no lesson (NN_name.ipynb) and not under [files]: {path}")
    if args.web:
        print("Copy that folder to a web server with https, and give students its address.")
        print(f'To try it first, run: python -m http.server -b 127.0.0.1 -d "{release.path}"')

"""`floatlab quiz`: papers for a room, or a question bank for a course site."""

import argparse
import importlib
from pathlib import Path

from floatlab.classroom.course import Course
from floatlab.classroom.pages.summary import printable
from floatlab.classroom.quiz.bank import build_bank
from floatlab.classroom.quiz.pages import paginate
from floatlab.classroom.quiz.papers import write_papers
from floatlab.classroom.quiz.questions import Quiz, plan_quiz
from floatlab.classroom.roster import read_roster
from floatlab.errors import InputError
from floatlab.storage import write_whole

MAX_SPARES, MAX_VARIANTS, DEFAULT_VARIANTS = 2000, 200, 30
NEXT_STEP = {
    "canvas": "In Canvas, choose Settings, Import Course Content, QTI .zip file. The quiz arrives "
    "unpublished, and hides students' results until you change that.",
    "moodle": "In Moodle, choose Question bank, Import, Moodle XML format. Then add to a quiz one "
    "random question from each category.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="its title, and its folder in quizzes/")
    parser.add_argument("--course", type=Path, default=Path(), help="default: the current folder")
    parser.add_argument("--lessons", nargs="+", required=True, help="such as 1-6 or 2,5,7-9")
    parser.add_argument(
        "--questions", type=int, metavar="N", help="default: 8, or one a lesson if that is more"
    )
    parser.add_argument("--seed", help="default: from the course's secret seed and NAME")
    papers = parser.add_argument_group("papers")
    papers.add_argument("--roster", type=Path, metavar="FILE", help="a paper for each student")
    papers.add_argument("--spares", type=int, default=0, metavar="N", help="papers with no name")
    papers.add_argument(
        "--replace", action="store_true", help="start afresh, moving earlier papers to a subfolder"
    )
    bank = parser.add_argument_group("a question bank")
    bank.add_argument("--bank", choices=NEXT_STEP, help="the site that will import it")
    bank.add_argument(
        "--variants",
        type=int,
        default=DEFAULT_VARIANTS,
        metavar="N",
        help=f"of each question (default: {DEFAULT_VARIANTS})",
    )


def run(args: argparse.Namespace) -> None:
    if not (args.roster or args.spares or args.bank):
        raise InputError(
            "say what to make: --roster FILE or --spares N, or --bank canvas or moodle"
        )
    if not 0 <= args.spares <= MAX_SPARES:
        raise InputError(f"--spares must be from 0 to {MAX_SPARES}")
    if not 1 <= args.variants <= MAX_VARIANTS:
        raise InputError(f"--variants must be from 1 to {MAX_VARIANTS}")
    course = Course.open(args.course)
    quiz = plan_quiz(course, args.name, " ".join(args.lessons), args.questions, args.seed)
    with course.locked():
        if args.roster or args.spares:
            _papers(quiz, args)
        if args.bank:
            _bank(quiz, args.bank, args.variants)


def _papers(quiz: Quiz, args: argparse.Namespace) -> None:
    students = read_roster(args.roster).students if args.roster else ()
    written = write_papers(quiz, students, args.spares, args.replace)
    print(f"Wrote {quiz.folder}")
    print(f"Papers: {len(written.papers)}, each of {len(paginate(quiz.questions))} pages.")
    for number, kind in enumerate(written.kinds, 1):
        print(f"{number:4}. {kind.title}")
    print("Print papers.html, and mark from answers.html. key.html has the working.")
    for note in written.notes:
        print(printable(note))


def _bank(quiz: Quiz, site: str, variants: int) -> None:
    bank = build_bank(quiz, variants)
    writer = importlib.import_module(f"floatlab.classroom.quiz.{site}")
    write_whole(quiz.folder / writer.FILENAME, writer.to_bytes(bank))
    print(f"Wrote {quiz.folder / writer.FILENAME}")
    for number, group in enumerate(bank.groups, 1):
        print(f"{number:4}. {group.kind.title}. Variants: {len(group.variants)}.")
        if group.is_reshaped:
            print(
                "      Asked as a power or a multiple of one, since four decimals cannot hold it."
            )
    for kind in bank.left_out:
        print(f"Left out, since the site cannot judge it rightly: {kind.title}")
    print(NEXT_STEP[site])

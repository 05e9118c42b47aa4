"""The `floatlab` command.

Each subcommand is a module here with `add_arguments(parser)` and `run(args)`. Only the one
that was asked for is imported, which keeps the others' libraries out of its start-up time.
"""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence
from functools import partial

from floatlab.errors import InputError

COMMANDS = {
    "start": "copy the course to a folder of your own and open JupyterLab",
    "progress": "show which exercises pass, and what to do next",
    "show": "show one number in every format, or decode a code",
    "size": "work out whether a model fits a device, and how fast it can run",
    "survey": "show what each format would lose of the tensors in a file",
    "init": "make a new nbgrader course",
    "compose": "make an assignment from exercises of any lessons",
    "release": "build the zip, or with --web the site, that students get",
    "grade": "grade a download of submissions, with feedback",
    "marks": "write the written answers as a spreadsheet, or read its marks back",
    "export": "put grades or feedback into the form that a course site takes",
    "totals": "add up the term's scores, one row a student",
    "quiz": "print a different paper for each student, or write a question bank",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand. What the user can put right is reported without a traceback."""
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="floatlab", description="A course on the number formats of machine learning."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    parse = partial(parser.parse_args, argv or ["--help"])
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f"{name}: {summary}.")
        if argv and argv[0] == name:
            command = importlib.import_module(f"floatlab.cli.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
            parse = partial(
                subparser.parse_intermixed_args, argv[1:]
            )  # Options may stand anywhere.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe would refuse 2⁻²⁴ and ✓
            stream.reconfigure(encoding="utf-8", errors="replace")
    args = parse()
    try:
        return args.run(args) or 0
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        return 0
    except (InputError, OSError) as error:
        print(f"floatlab {argv[0]}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130

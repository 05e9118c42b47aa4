"""floatlab start [DIR]"""

import argparse
import shlex
import sysconfig
from pathlib import Path

from floatlab.study.files import DEFAULT_FOLDER, course_source, own_course
from floatlab.study.update import update_course


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = f"where your copy goes (default: {DEFAULT_FOLDER}, or the copy that you are in)"
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR", help=about)
    parser.add_argument("--port", type=_port, help="the port for JupyterLab")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")


def _port(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 5 and int(text) <= 65535):
        raise argparse.ArgumentTypeError(
            f"a port is a whole number up to 65535, not {text!r:.40}: try 8888, or leave it out"
        )
    return int(text)


def run(args: argparse.Namespace) -> None:
    folder = args.folder or own_course()
    update = update_course(course_source(), folder)
    print(f"Your course is in {folder}.", *update.lines(), sep="\n", flush=True)
    if not args.copy_only:
        from floatlab.study.lab import open_lab

        # In another terminal this environment may not be active, so the bare name is not found.
        command = Path(sysconfig.get_path("scripts"), "floatlab")
        asking = shlex.join([command.as_posix(), "progress", folder.resolve().as_posix()])
        print(f"To see your progress, run fl.progress() in a notebook, or: {asking}\n", flush=True)
        open_lab(folder, args.port, open_browser=not args.no_browser)

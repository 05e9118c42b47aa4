"""Making Formgrader's buttons, and nbgrader's commands, run floatlab's own.

nbgrader has no setting that replaces a whole step, so this replaces the steps' `start` methods.
In a course that is not floatlab's they go on as before.
"""

import fnmatch
import glob
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

from nbgrader import converters
from nbgrader.apps import api
from nbgrader.exchange import ExchangeError, default

from floatlab.classroom.course import SETTINGS
from floatlab.classroom.nbgrader.folders import RECEIPTS
from floatlab.classroom.sharing import follow_sharing

_roots: set[str] = set()


def adapt(config: Any) -> None:
    folders = config.CourseDirectory
    _roots.add(folders.root)
    # nbgrader's own address for the gradebook goes astray if the folder's name has a ? or a %.
    folders.setdefault("db_url", f"sqlite:///{quote(str(Path(folders.root, 'gradebook.db')))}")
    folders.setdefault("groupshared", follow_sharing(Path(folders.root)))
    _replace_steps()


def run_command(step: Any, command: str, assignment: str, root: str, *options: str) -> None:
    """In a process of its own: grading forks, which is not safe in Jupyter's server."""
    words = [sys.executable, "-P", "-m", "floatlab", command, assignment, "--course", root]
    done = subprocess.run([*words, *options], capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        step.log.error("%s", done.stderr.strip())
        raise converters.NbGraderException(done.stderr.strip())
    step.log.info("floatlab %s %s\n%s", command, assignment, done.stdout.strip())


@cache
def _replace_steps() -> None:
    _replace(converters.GenerateAssignment, lambda step, _: _run_for(step, "release"))
    _replace(converters.Autograde, _autograde)
    _replace(converters.GenerateFeedback, lambda step, _: _run_for(step, "grade"))
    _replace(default.ExchangeReleaseFeedback, _release_feedback)
    api.capture_log = _without_traceback(api.capture_log)
    api.glob = default.release_feedback.glob = SimpleNamespace(glob=_glob)


def _replace(kind: Any, ours: Callable[[Any, Callable[[Any], None]], None]) -> None:
    stock = kind.start

    def start(step: Any) -> None:
        ours(step, stock) if Path(step.coursedir.root, SETTINGS).is_file() else stock(step)

    kind.start = start


def _run_for(step: Any, command: str, *options: str) -> None:
    """nbgrader lets a pattern stand for several assignments."""
    folders = step.coursedir
    names = sorted(
        path.name for path in Path(folders.root, folders.source_directory).glob("[!.]*/")
    )
    for name in fnmatch.filter(names, folders.assignment_id) or [folders.assignment_id]:
        run_command(step, command, name, folders.root, *options)


def _autograde(step: Any, _: object) -> None:
    # The button on one student's row always says "force", which here would mean the whole class.
    forced = step.force and step.coursedir.student_id == "*"
    _run_for(step, "grade", *(["--force"] if forced else []))


def _release_feedback(step: Any, stock: Callable[[Any], None]) -> None:
    """The exchange can return a page only to a student who handed in through it."""
    folders = step.coursedir
    try:
        _run_for(step, "grade")  # So that the pages have the latest marks.
    except converters.NbGraderException as error:
        raise ExchangeError(str(error)) from error
    pages = Path(folders.root, folders.feedback_directory)
    homes = list(pages.glob(f"{folders.student_id or '*'}/{folders.assignment_id}"))
    others = [h.parent.name for h in homes if not all((h / name).exists() for name in RECEIPTS)]
    if len(others) == len(homes):
        step.fail(
            "This work did not come through nbgrader's exchange. Run `floatlab grade "
            f"{folders.assignment_id}`, and send each student their page from {pages}."
        )
    if others:
        step.log.warning("Send these their pages yourself, from %s: %s", pages, ", ".join(others))
    excluded = folders.student_id_exclude
    folders.student_id_exclude = ",".join([excluded, *others])
    try:
        stock(step)
    finally:
        folders.student_id_exclude = excluded


def _without_traceback(capture_log: Callable[[Any], dict[str, Any]]) -> Callable[[Any], Any]:
    """A step that refuses has logged its reason, and Formgrader would bury that in a traceback."""

    def capture(step: Any) -> dict[str, Any]:
        start, refusal = step.start, {}

        def start_or_refuse() -> None:
            try:
                start()
            except (converters.NbGraderException, ExchangeError):
                refusal["success"] = False

        step.start = start_or_refuse
        return capture_log(step) | refusal

    return capture


def _glob(pattern: str) -> list[str]:
    """nbgrader takes a [ in the course folder's name for part of the pattern."""
    root = max((root for root in _roots if pattern.startswith(root)), key=len, default="")
    return glob.glob(glob.escape(root) + pattern.removeprefix(root))  # noqa: PTH207

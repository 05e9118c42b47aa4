"""Making a new course."""

import re
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from pathlib import Path

import tomlkit
import tzlocal

from floatlab.classroom.course import (
    FORMAT_VERSION,
    NBGRADER_SETTINGS,
    SECRET,
    SETTINGS,
    Course,
    find_assignment,
)
from floatlab.classroom.records import create_tables
from floatlab.classroom.sharing import share_with
from floatlab.classroom.students_version import prepare, require_valid_term
from floatlab.errors import InputError
from floatlab.progress_bar import progress_bar
from floatlab.sandbox.limits import Limits
from floatlab.study.files import course_source

NBGRADER_CONFIG = '''\
"""An ordinary nbgrader course, in which floatlab runs the students' notebooks."""

import os

c = get_config()  # noqa: F821

c.CourseDirectory.root = os.path.dirname(os.path.abspath(__file__))
c.CourseDirectory.course_id = "floatlab"
c.CourseDirectory.source_directory = "solutions"
c.CourseDirectory.release_directory = "exercises"
c.ClearSolutions.code_stub = {"python": "# YOUR CODE HERE"}

# `nbgrader autograde` and Formgrader never run a notebook in an ordinary kernel.
c.Autograde.sanitize_preprocessors = ["floatlab.classroom.plugins.Grade"]
c.Autograde.autograde_preprocessors = ["nbgrader.preprocessors.AssignLatePenalties"]

# `nbgrader export` leaves a score empty, not zero, for work that has not been graded.
c.ExportApp.plugin_class = "floatlab.classroom.plugins.Export"
'''

CONFIGURE = """\
# Generate, Autograde and Generate Feedback run `floatlab release` and `floatlab grade`.
from floatlab.classroom.nbgrader import configure  # noqa: E402

configure(c)
"""

TERM_COMMENT = "# The label behind personal questions. A change here goes into every assignment."
SETTINGS_TEXT = """\
version = {version}

{term_comment}
term = "{term}"

# false runs students' code with no isolation, in Formgrader too. Only for work that you trust.
sandbox = true

[limits]
{limits}
"""
TIMEZONE = '\n\n# The clock that due dates go by.\ntimezone = "{}"'
LATE = """\
# What lateness costs, as a percentage of full marks. Leave it at 0 if your site takes it off.
[late]
percent = 0
percent_a_day = 0
grace_minutes = 0
"""
DATES_AND_FILES = """\
# For example: 01 = 2030-01-31 23:59
[due]

# Days, or a date, by id, login or name. For example: 01 = { 101 = 2, "Ada King" = 2030-02-07 }
# Write `all` in place of 01 for every assignment.
[extensions]

# What students get of the files beside a source notebook. For example: 01 = ["weights.csv"]
[files]
"""


def create_course(
    path: Path | str,
    term: str | None = None,
    assignments: Sequence[str] | None = None,
    group: str | None = None,
    earlier: Path | None = None,
) -> Course:
    """Make a course in a new or empty folder, with every assignment or only those named.

    Only its owner can open it, and the members of `group`. It starts from the lessons,
    assignments and settings of the course at `earlier`, if one is named.
    """
    root = Path(path).resolve()
    if (root / SETTINGS).exists():
        raise InputError(f"{root} is already a course")
    if root.exists() and (not root.is_dir() or any(p.name != ".git" for p in root.iterdir())):
        raise InputError(f"{root} is not empty; name a new folder for the course")
    # The random part gives two classes of one term different personal questions.
    term = f"{date.today():%Y-%m}-{secrets.token_hex(2)}" if term is None else term
    require_valid_term(term)
    installed = course_source()
    sources = {p.parent.name: p.parent for p in sorted(installed.glob("solutions/*/*.ipynb"))}
    if not sources:
        raise InputError("this copy of floatlab has no solutions, so it cannot make a course")
    last = Course.read(earlier.resolve()) if earlier else None
    if last and root.is_relative_to(last.root):
        raise InputError(f"{root} is inside last term's course; name a folder beside it")
    sources |= {name: last.source / name for name in last.assignments} if last else {}
    named = [find_assignment(name, list(sources)) for name in assignments or ()]
    chosen = {name: sources[name] for name in named or (last.assignments if last else sources)}

    from floatlab.classroom.nbgrader.generate import create_gradebook  # Slow to import.

    try:
        _make_private_folder(root)
        if last:
            from floatlab.classroom.next_term import carry_over

            carry_over(last, root, term, chosen)
        else:
            _write_files(root, term, installed, chosen)
        course = Course.open(root)
        create_gradebook(course.gradebook_path, course.config.CourseDirectory.course_id)
        with course.gradebook() as book:
            create_tables(book)
        for name in progress_bar(course.assignments, "Preparing"):
            prepare(course, name)
        if group:
            share_with(root, group)
    except BaseException:  # Leave no half of a course in the way of the next try.
        for made in set(root.glob("*")) - {root / ".git"}:
            shutil.rmtree(made) if made.is_dir() else made.unlink()
        raise
    return course


def with_term_settings(text: str) -> str:
    """floatlab.toml with the settings for dates and files, where it lacks them."""
    settings = tomlkit.parse(text)
    if "timezone" not in settings:
        zone = TIMEZONE.format(tzlocal.get_localzone_name() or "UTC")
        text = re.sub(r"(?m)^ *version *=.*", lambda line: line[0] + zone, text, count=1)
    if "late" not in settings:
        text = f"{text.rstrip()}\n\n{LATE}"
    if not settings.keys() & {"due", "extensions", "files"}:
        text = f"{text.rstrip()}\n\n{DATES_AND_FILES}"
    return text


def _make_private_folder(root: Path) -> None:
    root.mkdir(parents=True, exist_ok=True)
    root.chmod(0o700)
    (root / SECRET).touch(mode=0o600)
    (root / SECRET).write_text(secrets.token_hex(32) + "\n", encoding="utf-8")


def copy_notebooks(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".*", "__pycache__"))


def _write_files(root: Path, term: str, installed: Path, sources: dict[str, Path]) -> None:
    copy_notebooks(installed / "notebooks", root / "notebooks")
    for name, source in sources.items():
        copy_notebooks(source, root / "solutions" / name)
    limits = "\n".join(f"{name} = {value}" for name, value in asdict(Limits()).items())
    settings = SETTINGS_TEXT.format(
        version=FORMAT_VERSION, term_comment=TERM_COMMENT, term=term, limits=limits
    )
    (root / NBGRADER_SETTINGS).write_text(f"{NBGRADER_CONFIG}\n{CONFIGURE}", encoding="utf-8")
    (root / SETTINGS).write_text(with_term_settings(settings), encoding="utf-8")

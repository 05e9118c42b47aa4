"""A course folder: an ordinary nbgrader course, with floatlab's settings beside it."""

import contextlib
import hashlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import filelock
import tomlkit
from tomlkit.exceptions import TOMLKitError
from traitlets.config.loader import Config, PyFileConfigLoader

from floatlab.classroom.attempts import Attempt
from floatlab.classroom.deadlines import Deadlines, take_deadlines, take_table
from floatlab.classroom.nbgrader.gradebook import Gradebook
from floatlab.classroom.sharing import follow_sharing
from floatlab.errors import InputError
from floatlab.sandbox.launcher import Launcher
from floatlab.sandbox.limits import Limits
from floatlab.study.files import course_source

FORMAT_VERSION = 2
SETTINGS = "floatlab.toml"
NBGRADER_SETTINGS = "nbgrader_config.py"
SECRET = "secret_seed.txt"
HOW_TO_TYPE = """\
  Each [heading] stands once, and each name once under it. A number has no % sign, a date is like
  2030-01-31 23:59, and a name with a space, dot or @ goes in quotes. One assignment's extensions
  share a line: hw1 = { 101 = 2, "Ada King" = 3 }"""


@dataclass(frozen=True)
class Course:
    root: Path
    version: int
    term: str
    sandbox: bool
    limits: Limits
    config: Config = field(repr=False)  # The course's nbgrader_config.py.
    deadlines: Deadlines = field(default_factory=Deadlines)
    files: dict[str, list[str]] = field(default_factory=dict)  # What goes out with each assignment.

    @classmethod
    def open(cls, path: Path | str) -> "Course":
        """A course that an earlier release made is upgraded first."""
        course = cls.read(Path(path).resolve())
        if course.version == FORMAT_VERSION:
            return course
        from floatlab.classroom.upgrade import upgrade

        with course.locked():
            if cls.read(course.root).version != FORMAT_VERSION:  # Another run may have done it.
                upgrade(course)
        return cls.read(course.root)

    @classmethod
    def read(cls, root: Path) -> "Course":
        """The course as it is, in whichever format version."""
        if not (root / SETTINGS).is_file():
            raise InputError(
                f"{root} is not a course (it has no {SETTINGS}). "
                "Name one with --course, or make one with `floatlab init`."
            )
        try:
            config = PyFileConfigLoader(NBGRADER_SETTINGS, str(root)).load_config()
        except Exception as error:  # It is the instructor's own code.
            raise InputError(f"{root / NBGRADER_SETTINGS} fails: {error!r}") from error
        config.CourseDirectory.root = str(root)
        try:
            course = cls._from_settings(root, config, read_settings(root).unwrap())
        except TOMLKitError as error:
            raise InputError(f"{root / SETTINGS}: {error}\n{HOW_TO_TYPE}") from error
        except (InputError, UnicodeDecodeError) as error:
            raise InputError(f"{root / SETTINGS}: {error}") from error
        follow_sharing(root)
        return course

    @classmethod
    def _from_settings(cls, root: Path, config: Config, settings: dict[str, Any]) -> "Course":
        if (version := settings.pop("version", None)) not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"this floatlab reads only up to `version = {FORMAT_VERSION}`")
        for heading, table in settings.items():
            for name in {"term", "timezone", "sandbox"} & {*table} if type(table) is dict else ():
                raise InputError(f"{name} stands under [{heading}]; move it above all the headings")
        term, sandbox = str(settings.pop("term", "")), settings.pop("sandbox", True)
        if not isinstance(sandbox, bool):
            raise InputError("sandbox must be true or false, without quotes")
        limits = Limits.from_settings(settings.pop("limits", {}))
        course = cls(root, version, term, sandbox, limits, config)
        deadlines = take_deadlines(settings, course.find)
        listed = take_table(settings, "files")
        files = {course.find(name): _file_names(name, named) for name, named in listed.items()}
        if settings:
            raise InputError(f"there is no setting called {next(iter(settings))}")
        return replace(course, deadlines=deadlines, files=files)

    @property
    def secret_seed(self) -> str:
        secret = (self.root / SECRET).read_text(encoding="utf-8").strip()
        if not secret:
            raise InputError(f"{self.root / SECRET} is empty")
        return secret

    def seed(self, assignment: str) -> int:
        """What draws one assignment's test cases. Knowing it tells nothing of another's."""
        digest = hashlib.sha256(f"{self.secret_seed}/{assignment}".encode()).digest()
        return int.from_bytes(digest[:8], "big") >> 1

    def folder(self, step: str) -> Path:
        """One of nbgrader's folders: source, release, submitted, autograded or feedback."""
        return self.root / str(self.config.CourseDirectory.get(f"{step}_directory", step))

    @property
    def source(self) -> Path:
        return self.folder("source")

    @property
    def release(self) -> Path:
        return self.folder("release")

    @property
    def assignments(self) -> list[str]:
        folders = {notebook.parent.name for notebook in self.source.glob("*/*.ipynb")}
        return sorted(name for name in folders if not name.startswith("."))

    def find(self, typed: str) -> str:
        return find_assignment(typed, self.assignments)

    @property
    def gradebook_path(self) -> Path:
        url = self.config.CourseDirectory.get("db_url", "sqlite:///gradebook.db")
        if not url.startswith("sqlite:///"):
            raise InputError("floatlab needs nbgrader's gradebook to be an SQLite file")
        return self.root / unquote(url.removeprefix("sqlite:///"))

    def gradebook(self) -> Gradebook:
        return Gradebook(self.gradebook_path)

    def attempt_path(self, assignment: str, attempt: Attempt) -> Path:
        return self.root / "attempts" / assignment / attempt.student / attempt.filename

    def launcher(self, download: Path | None = None) -> Launcher:
        """It names what must stay hidden even if it lies inside a folder of Python's packages."""
        hidden = [self.root, self.source, course_source() / "solutions", *filter(None, [download])]
        return Launcher("landlock" if self.sandbox else "none", self.limits, hidden)

    @cached_property
    def _lock(self) -> filelock.BaseFileLock:
        return filelock.FileLock(self.root / ".floatlab.lock", mode=0o660)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. The system frees the lock of a run that was killed."""
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            print("Waiting for another floatlab run in this course to finish.", file=sys.stderr)
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()


def _file_names(assignment: str, named: object) -> list[str]:
    names = named if isinstance(named, list) else [named]
    if not all(isinstance(name, str) for name in names):
        raise InputError(
            f"{assignment} stands under [files], but does not list files. "
            "If it is a due date or an extension, move it under that heading"
        )
    return list(map(str, names))


def read_settings(root: Path) -> tomlkit.TOMLDocument:
    """floatlab.toml with its comments, so that it can be changed and saved again."""
    return tomlkit.parse((root / SETTINGS).read_text(encoding="utf-8-sig"))


def find_assignment(typed: str, names: list[str]) -> str:
    """The assignment that someone means by `01_bit_layout`, `bit_layout`, `01` or `1`."""
    wanted = Path(typed).name.removesuffix(".ipynb").casefold()
    matches = [name for name in names if name.casefold() == wanted] or [
        name for name in names if wanted.zfill(2) in name.casefold().split("_", 1)
    ]
    if len(matches) > 1:  # "01" is the lesson's own assignment, also beside one called "week_01".
        matches = [name for name in matches if name[0].isdigit()]
    if len(matches) != 1:
        raise InputError(f"there is no assignment called {typed!r}. There are: {', '.join(names)}")
    return matches[0]

"""What students get, built from an allow-list: a small installable project, or a web site."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from floatlab.classroom.course import SETTINGS, Course
from floatlab.classroom.names import safe_id
from floatlab.classroom.students_version import prepare, solution_check
from floatlab.errors import InputError
from floatlab.extras import MissingExtra
from floatlab.grading.assignment import Assignment
from floatlab.grading.files import folder_files
from floatlab.grading.grader import require_extras
from floatlab.storage import write_zip
from floatlab.study.files import course_source
from floatlab.web.class_site import check_site_folder, write_class_site
from floatlab.web.wheel import library_files, licence_files

LESSON = re.compile(r"\d\d_\w+\.ipynb")
# nbgrader takes these markers, and what lies between them, out of a release.
ANSWER_MARKER = re.compile(rb"BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)")

PYPROJECT = """\
[build-system]
requires = ["hatchling>=1.27"]
build-backend = "hatchling.build"

[project]
name = "floatlab"
version = {version}
requires-python = {python}
dependencies = {dependencies}

[project.scripts]
floatlab = "floatlab.cli:main"

[tool.hatch.build]
ignore-vcs = true

[tool.hatch.build.targets.wheel]
packages = ["lib/floatlab"]

[tool.hatch.build.targets.wheel.shared-data]
"notebooks" = "share/floatlab/notebooks"
"exercises" = "share/floatlab/exercises"
"environment.yml" = "share/floatlab/environment.yml"
"""

README = """\
# floatlab: {term}

Lessons on the number formats of machine learning, and these exercises:

{exercises}

## Start

You need Python 3.11 or later. Open a terminal in this folder. On macOS or Linux:

    python3 -m venv .venv
    .venv/bin/python -m pip install -e .
    .venv/bin/floatlab start

On Windows:

    py -m venv .venv
    .venv\\Scripts\\python -m pip install -e .
    .venv\\Scripts\\floatlab start

With conda: `conda env create -f environment.yml`, `conda activate floatlab`, `floatlab start`.

JupyterLab opens on your own copy, in `my-course/`. Next time, run only the last command. It keeps
your work.

## Hand in

Work in `my-course/exercises/`. Type your student id where the notebook asks for it, run every
cell, save, and upload that one `.ipynb` file. `fl.progress()` in a cell shows which exercises pass.

When a later zip comes, unpack it over this folder and start as usual. Your answers are carried into
any notebook that was corrected.
"""


@dataclass(frozen=True)
class Release:
    path: Path
    lessons: int
    assignments: list[str]
    data_files: list[str]
    left_out: list[Path]  # What lies beside a lesson or a source notebook.
    skipped: list[str]  # Why an assignment that nobody named could not go out.


def build_release(course: Course, assignments: Sequence[str], out: Path | None = None) -> Release:
    """Zip the lessons, the library and these assignments, or all of them if none is named."""
    names, skipped = _assignment_names(course, assignments)
    top = safe_id(course.root.name)
    out = out or course.root / f"{top}-for-students.zip"
    if out.suffix.lower() != ".zip":
        raise InputError(f"{out} does not end in .zip")
    with course.locked():
        contents = {
            "README.md": _readme(course.term, names).encode(),
            "pyproject.toml": _pyproject().encode(),
            "environment.yml": (course_source() / "environment.yml").read_bytes(),
            **_students_files(course, names),
            **{f"lib/{name}": content for name, content in library_files()},
            **dict(licence_files()),
        }
        _refuse_leaks(contents, course.secret_seed)
        write_zip(out, {f"{top}/{name}": content for name, content in contents.items()})
    return _release(course, names, skipped, out)


def build_web_release(course: Course, assignments: Sequence[str], out: Path) -> Release:
    """The same notebooks as a folder for a web server, where they open in JupyterLite or Colab."""
    names, skipped = _assignment_names(course, assignments)
    check_site_folder(out)
    with course.locked():
        notebooks = _students_files(course, names)
        published = notebooks | dict(library_files()) | {"the term": course.term.encode()}
        _refuse_leaks(published, course.secret_seed)
        write_class_site(out, notebooks, course.term)
    return _release(course, names, skipped, out)


def _assignment_names(course: Course, typed: Sequence[str]) -> tuple[list[str], list[str]]:
    """The assignments to release, and why any were skipped. One that is named never is."""
    if typed:
        return sorted({course.find(name) for name in typed}), []
    names, skipped = [], []
    for name in course.assignments:
        try:
            require_extras(Assignment.load(next((course.source / name).glob("*.ipynb"))))
            names.append(name)
        except MissingExtra as missing:
            skipped.append(str(missing))
    if not names:
        raise InputError(skipped[0] if skipped else f"there are no assignments in {course.source}")
    return names, skipped


def _lessons_folder(course: Course) -> Path:
    """The course has its own copy of the lessons, which the instructor may have edited."""
    own = course.root / "notebooks"
    return own if own.is_dir() else course_source() / "notebooks"


def lessons_of(course: Course) -> list[Path]:
    return sorted(path for path in _lessons_folder(course).iterdir() if LESSON.fullmatch(path.name))


def _students_files(course: Course, names: Sequence[str]) -> dict[str, bytes]:
    notebooks = {f"notebooks/{path.name}": path.read_bytes() for path in lessons_of(course)}
    with solution_check(course) as check:
        for name in names:
            path = prepare(course, name, check).release_path
            notebooks[f"exercises/{name}/{path.name}"] = path.read_bytes()
            notebooks |= {f"exercises/{name}/{n}": p.read_bytes() for n, p in _data(course, name)}
    return notebooks


def _data(course: Course, assignment: str) -> Iterator[tuple[str, Path]]:
    """The files that floatlab.toml names for an assignment, alone or by their folder."""
    home = course.source / assignment
    for named in course.files.get(assignment, ()):
        path = home / named
        if not path.exists() or not path.resolve().is_relative_to(home.resolve()):
            raise InputError(f"{SETTINGS} names {named} under [files], but it is not in {home}")
        files = [path]
        if path.is_dir():
            files = [path / file.path for file in folder_files(path) if not file.is_folder]
        for each in files:
            if each.suffix != ".ipynb":  # That would be the worked solution.
                yield each.resolve().relative_to(home.resolve()).as_posix(), each


def _release(course: Course, names: list[str], skipped: list[str], out: Path) -> Release:
    lessons = lessons_of(course)
    data = [path for name in names for _, path in _data(course, name)]
    gone_out = {place for path in data for place in (path, *path.parents)}
    beside = [path for name in names for path in sorted((course.source / name).iterdir())]
    left_out = [path for path in beside if path.suffix != ".ipynb" and path not in gone_out]
    left_out += sorted(set(_lessons_folder(course).iterdir()) - set(lessons))
    left_out = [path for path in left_out if path.name[0] != "."]
    return Release(out, len(lessons), names, [path.name for path in data], left_out, skipped)


def _readme(term: str, names: list[str]) -> str:
    return README.format(term=term, exercises="\n".join(f"- `{name}`" for name in names))


def requirements() -> list[str]:
    return [line for line in metadata.requires("floatlab") or () if "extra ==" not in line]


def _pyproject() -> str:
    """Written from the installed package's record, since a wheel has no pyproject.toml."""
    package = metadata.metadata("floatlab")
    return PYPROJECT.format(
        version=json.dumps(package["Version"]),
        python=json.dumps(package["Requires-Python"]),
        dependencies=json.dumps(requirements(), indent=4),
    )


def _refuse_leaks(contents: dict[str, bytes], secret: str) -> None:
    """The allow-list keeps files out. This catches what was pasted into an allowed one."""
    for name, content in contents.items():
        if secret.encode() in content:
            raise InputError(f"{name} holds the course's secret seed; take it out")
        if name.endswith(".ipynb") and (marker := ANSWER_MARKER.search(content)):
            raise InputError(
                f"{name} still holds {marker[0].decode()}; "
                "mark that cell as an answer or a test in the source notebook"
            )

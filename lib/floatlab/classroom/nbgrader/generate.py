"""Having nbgrader make the students' version, and bringing the gradebook's cells up to date.

nbgrader deletes the old version first, and refuses a changed one once work has come in. So it
works in a temporary course with an empty gradebook, and only what succeeds is copied back.
"""

import contextlib
import copy
import io
import logging
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbgrader import api
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.nbgraderformat import MetadataValidator

from floatlab.classroom.course import Course
from floatlab.classroom.nbgrader.gradebook import Gradebook
from floatlab.errors import InputError
from floatlab.study.programs import put_on_path

# For each of nbgrader's kinds of cell, the table with the rest of its columns.
DETAILS = {"GradeCell": "grade_cells", "TaskCell": "task_cells", "SolutionCell": "solution_cells"}


def create_gradebook(path: Path, course_id: str) -> None:
    put_on_path()  # nbgrader runs `alembic` by name
    with tempfile.TemporaryDirectory() as folder:  # Its address cannot hold every folder's name.
        api.Gradebook(f"sqlite:///{Path(folder, path.name)}", course_id).close()
        shutil.copyfile(Path(folder, path.name), path)


@contextlib.contextmanager
def draft_release(course: Course, source: Path) -> Iterator[tuple[Path, Gradebook]]:
    """The students' version of a source notebook, and a gradebook that holds only its cells."""
    try:
        MetadataValidator().validate_nb(nbformat.read(source, 4))
    except Exception as error:  # Each of nbformat, nbgrader and jsonschema has its own kinds.
        raise InputError(f"{source}: {str(error).splitlines()[0]}") from error
    name = source.parent.name
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        shutil.copytree(source.parent, root / "source" / name)
        for shared in course.root.glob("autotests.yml"):
            shutil.copy(shared, root)
        with course.gradebook() as book:
            _copy_schema(book, root / "gradebook.db")
        _generate(course, root, source)
        with Gradebook(root / "gradebook.db") as cells:
            yield root / "release" / name / source.name, cells


def _copy_schema(book: Gradebook, path: Path) -> None:
    """Far quicker than having nbgrader make a gradebook."""
    with contextlib.closing(sqlite3.connect(path)) as empty, empty:
        empty.execute("BEGIN")
        for (statement,) in book.run("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL"):
            empty.execute(statement)
        empty.executemany(
            "INSERT INTO alembic_version VALUES (?)", book.run("SELECT * FROM alembic_version")
        )


def _generate(course: Course, root: Path, source: Path) -> None:
    config = copy.deepcopy(course.config)
    config.CourseDirectory.update(
        root=str(root),
        db_url=f"sqlite:///{root / 'gradebook.db'}",
        source_directory="source",
        release_directory="release",
    )
    for key in config.IncludeHeaderFooter.keys() & {"header", "footer"}:
        config.IncludeHeaderFooter[key] = str(course.root / config.IncludeHeaderFooter[key])
    folders = CourseDirectory(config=config, assignment_id=source.parent.name)
    log, complaints = logging.Logger("nbgrader", logging.ERROR), io.StringIO()
    log.addHandler(logging.StreamHandler(complaints))
    try:
        GenerateAssignment(coursedir=folders, config=config, log=log).start()
    except NbGraderException as error:
        # nbgrader logs a traceback, whose last line is the cause, and raises only a pointer to it.
        cause = complaints.getvalue().split("\n\nThere was an error")[0].splitlines()[-1]
        raise InputError(f"nbgrader cannot make a release of {source}: {cause}") from error


def copy_cells(draft: Gradebook, book: Gradebook) -> None:
    """Give `book` the draft's cells. One that stays keeps its id, and so its marks."""
    [(new_id, name, course_id)] = draft.run("SELECT id, name, course_id FROM assignment")
    book.run("INSERT OR IGNORE INTO course VALUES (?)", course_id)
    book.run("INSERT OR IGNORE INTO assignment VALUES (?, ?, NULL, ?)", new_id, name, course_id)
    assignment = book.value("SELECT id FROM assignment WHERE name = ?", name)
    [(new_id, title, kernelspec)] = draft.run("SELECT id, name, kernelspec FROM notebook")
    notebook = book.value("SELECT id FROM notebook WHERE assignment_id = ?", assignment) or new_id
    book.put("notebook", notebook, title, assignment, kernelspec)

    rows = book.run("SELECT name, type, id FROM base_cell WHERE notebook_id = ?", notebook)
    old = {(name, kind): cell for name, kind, cell in rows}
    for name, kind, new_id in draft.run("SELECT name, type, id FROM base_cell"):
        cell = old.pop((name, kind), new_id)
        book.put("base_cell", cell, name, notebook, kind)
        [(_, *details)] = draft.run(f"SELECT * FROM {DETAILS[kind]} WHERE id = ?", new_id)
        book.put(DETAILS[kind], cell, *details)
    for (name, kind), cell in old.items():
        if book.has_marks("cell_id", cell):
            raise InputError(
                f"the cell {name!r} has gone from the source notebook, but holds marks or "
                "comments from Formgrader. Put it back, or clear those first."
            )
        for table, key in [("grade", "cell_id"), ("comment", "cell_id"), (DETAILS[kind], "id")]:
            book.run(f"DELETE FROM {table} WHERE {key} = ?", cell)
        book.run("DELETE FROM base_cell WHERE id = ?", cell)
    book.run("DELETE FROM source_cell WHERE notebook_id = ?", notebook)
    for *columns, _ in draft.run("SELECT * FROM source_cell"):
        book.put("source_cell", *columns, notebook)

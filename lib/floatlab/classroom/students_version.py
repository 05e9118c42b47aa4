"""Keeping each assignment's students' version up to date with its source and the settings."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

from floatlab.classroom.course import Course
from floatlab.classroom.records import Records
from floatlab.errors import InputError
from floatlab.grading.assignment import Assignment
from floatlab.grading.notebook import fingerprint, read_cells, term_of, with_term
from floatlab.storage import as_jupyter_saves, folder_digest, write_whole
from floatlab.study.files import course_source
from floatlab.study.update import first_release

Check = Callable[[Assignment], None]


def prepare(course: Course, name: str, check: Check = lambda _: None) -> Assignment:
    """The assignment as its source now stands. It costs little when nothing has changed.

    If nbgrader or `check` refuses a changed source, the students' version stays as it was.
    """
    with course.locked():
        sources = sorted((course.source / name).glob("*.ipynb"))
        if len(sources) != 1:
            raise InputError(
                f"{course.source / name} must hold one notebook, and has {len(sources)}"
            )
        source, released = sources[0], course.release / name / sources[0].name
        with course.gradebook() as book:
            state = Records(book, name).state()
        # A term that the instructor types in the setup cell stands until the setting changes.
        if course.term and course.term != state.term:
            _put_term(source, course.term)
        is_current = (state.generated_from, state.term) == (_stamp(course, name), course.term)
        if not is_current:
            _generate(course, source, check)
        with course.gradebook() as book:
            assignment = Assignment.load(released, source, book.locked_sources(name))
        if is_current:
            check(assignment)
        return assignment


@contextlib.contextmanager
def solution_check(course: Course) -> Iterator[Check]:
    """A check that refuses an assignment whose worked solution fails its own tests."""
    from floatlab.grading.grader import Grader
    from floatlab.sandbox.launcher import working_launcher

    with working_launcher(("landlock", "none"), course.limits) as launcher:
        yield lambda each: Grader(each, launcher, course.seed(each.name)).require_sound_tests()


def _stamp(course: Course, name: str) -> str:
    folders = course.source / name, course.release / name
    return f"{' '.join(map(folder_digest, folders))} {course.limits}"


def _generate(course: Course, source: Path, check: Check) -> None:
    # Importing nbgrader takes longer than grading a small class.
    from floatlab.classroom.nbgrader.generate import copy_cells, draft_release

    name = source.parent.name
    with draft_release(course, source) as (draft, cells):
        notebook = json.loads(draft.read_bytes())
        notebook["metadata"]["floatlab"] = {"limits": asdict(course.limits)}  # For `progress`.
        if earlier := _earlier_texts(course, name, draft):
            notebook["metadata"]["floatlab"]["earlier_texts"] = earlier
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code" and cell["metadata"].get("nbgrader", {}).get("grade"):
                # With this tag, Run All carries on past a check that fails.
                cell["metadata"]["tags"] = sorted(
                    {*cell["metadata"].get("tags", []), "raises-exception"}
                )
        draft.write_text(as_jupyter_saves(notebook), encoding="utf-8")
        check(assignment := Assignment.load(draft, source, cells.locked_sources(name)))
        with course.gradebook() as book:
            is_first = not book.max_score(name)
            copy_cells(cells, book)
            _replace_files(draft.parent, course.release / name)
            records = Records(book, name)
            stamp = _stamp(course, name)
            state = replace(records.state(), generated_from=stamp, term=course.term)
            if is_first:
                state.first_cells = [
                    cell.grade_id for cell in assignment.cells if cell.points is not None
                ]
            records.put_state(state)


def _earlier_texts(course: Course, name: str, draft: Path) -> list[str]:
    """The text cells that a student may have from an earlier version, or from the public one."""
    place = f"exercises/{name}/{draft.name}"
    in_first_release = first_release().get(place, {}).get("cells", {})
    texts = {each for known in in_first_release.values() for each in known}
    for path in filter(Path.exists, [course.release / name / draft.name, course_source() / place]):
        with contextlib.suppress(InputError):  # It is made again, whatever has become of it.
            earlier = Assignment.load(path)
            texts |= earlier.earlier_texts | {
                fingerprint(c) for c in earlier.cells if not c.is_code
            }
    return sorted(texts - set(map(fingerprint, read_cells(draft.read_bytes()))))


def _replace_files(new: Path, old: Path) -> None:
    wanted = {old / path.relative_to(new): path for path in new.rglob("*")}
    for path in sorted(set(old.rglob("*")) - wanted.keys(), reverse=True):
        path.rmdir() if path.is_dir() else path.unlink()
    for path, draft in wanted.items():
        if draft.is_file():
            write_whole(path, draft.read_bytes())
            path.chmod(path.stat().st_mode | 0o044)  # The exchange passes its mode on to students.


def require_valid_term(term: str) -> None:
    if not re.fullmatch(r"[\w ./'-]{1,60}", term):
        raise InputError(
            f"a term is 1 to 60 letters, digits, spaces or any of . / ' _ -, not {term!r}"
        )


def _put_term(source: Path, term: str) -> None:
    require_valid_term(term)
    try:
        cells = read_cells(source.read_bytes())
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    if term_of(cells) not in (None, term):
        notebook = json.loads(source.read_bytes())
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                cell["source"] = with_term("".join(cell["source"]), term).splitlines(keepends=True)
        write_whole(source, as_jupyter_saves(notebook))

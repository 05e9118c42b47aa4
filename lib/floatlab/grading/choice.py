"""Which of one student's files, and of the files in their zips, is the notebook to grade."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from floatlab.errors import InputError
from floatlab.grading.assignment import Inspection
from floatlab.grading.files import MB, File, open_zip, zip_files

MAX_STUDENT_BYTES = 250 * MB
MAX_STUDENT_FILES = 10_000
MAX_ZIP_DEPTH = 3
DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".txt", ".md")  # One may hold a written answer.

Inspect = Callable[[bytes], Inspection]


@dataclass(frozen=True)
class StudentFile:
    """`name` is the student's own for it. `order` is the site's, and is larger for a later one."""

    file: File
    name: str
    order: int = 0


@dataclass(frozen=True)
class Candidate:
    """A file that was looked at. `age` is its order, and the dates of it and the zips around it."""

    name: str
    content: bytes
    found: Inspection
    age: tuple[float, ...] = (0,)

    @property
    def problem(self) -> str | None:
        return self.found.problem and ": ".join(filter(None, (self.name, self.found.problem)))

    @property
    def is_notebook(self) -> bool:
        return not self.found.problem or self.name.lower().endswith(".ipynb")

    @property
    def rank(self) -> tuple[object, ...]:
        """The newest wins, but a blank copy or the worked solution never displaces real work."""
        is_solution = self.found.is_solution or "solutions" in self.name.split("/")[:-1]
        copy = re.search(r"(?:\(|-|Copy|v)(\d{1,4})\)?\.\w+$", self.name)  # "hw (2).ipynb"
        usable = (not self.found.problem, self.is_notebook, not is_solution, self.found.is_answered)
        return (*usable, self.age, int(copy[1]) if copy else 0)


class TooMuch(Exception):
    """One student's files have gone past a limit."""


def choose(files: Iterable[StudentFile], inspect: Inspect) -> tuple[Candidate, str]:
    """The file to grade, or the one whose fault says most, and a note if there was a choice."""
    best, notebooks, documents, search = None, [], [], _Search(inspect)
    for each in files:
        try:
            for candidate in search.look(each.file, each.name, (each.order, each.file.modified)):
                if best is None or candidate.rank > best.rank:
                    best = candidate
                if candidate.is_notebook:
                    notebooks.append(candidate.name)
                elif candidate.name.lower().endswith(DOCUMENTS):
                    documents.append(candidate.name)
        except TooMuch as error:
            return Candidate(each.name, b"", Inspection(str(error)), (each.order,)), ""
    if best is None:
        return Candidate("", b"", Inspection("no file was handed in")), ""
    others = [name for name in notebooks + documents if name != best.name]
    if best.problem or not others:
        return best, ""
    more = f" and {len(others) - 3} more" if len(others) > 3 else ""
    return best, f"graded {best.name}, not {', '.join(others[:3])}{more}"


class _Search:
    """One student's search, which reads no more than the limits allow in all."""

    def __init__(self, inspect: Inspect) -> None:
        self.inspect = inspect
        self.bytes_left = MAX_STUDENT_BYTES
        self.files_left = MAX_STUDENT_FILES

    def look(
        self, file: File, name: str, age: tuple[float, ...], depth: int = 0
    ) -> Iterator[Candidate]:
        self.files_left -= 1
        if self.files_left < 0:
            raise TooMuch(f"there are more than {MAX_STUDENT_FILES:,} files")
        content = b""
        try:
            if depth and not _worth_reading(file):
                return
            content = file.read()
            self.bytes_left -= len(content)
            if self.bytes_left < 0:
                raise TooMuch(f"the files expand past the limit of {MAX_STUDENT_BYTES // MB} MB")
            if _is_zip(name, content):
                yield from self._look_inside(content, name, age, depth)
                found = Inspection("the zip holds no notebook of this assignment")
            else:
                found = self.inspect(content)
        except InputError as error:
            found = Inspection(str(error))
        yield Candidate(name, content, found, age)

    def _look_inside(
        self, content: bytes, name: str, age: tuple[float, ...], depth: int
    ) -> Iterator[Candidate]:
        if depth == MAX_ZIP_DEPTH:
            raise TooMuch(f"zips are nested more than {MAX_ZIP_DEPTH} deep")
        with open_zip(content) as archive:
            for file in zip_files(archive):
                if not file.is_folder:
                    inner = f"{name}/{file.path}"
                    yield from self.look(file, inner, (*age, file.modified), depth + 1)


def _is_zip(name: str, content: bytes) -> bool:
    office = name.lower().endswith((".docx", ".xlsx", ".pptx", ".odt", ".npz", ".whl"))
    return content.startswith(b"PK") and not office


def _worth_reading(file: File) -> bool:
    """A student's zip may hold a whole project. Only JSON and zips can lead to the notebook."""
    start = file.head(64).lstrip(b"\xef\xbb\xbf \t\r\n")
    return file.path.lower().endswith(".ipynb") or start.startswith((b"{", b"PK"))

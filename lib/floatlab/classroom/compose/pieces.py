"""The exercises that there are to choose from: each is what lies under one numbered heading."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from floatlab.classroom.course import Course
from floatlab.errors import InputError
from floatlab.grading.code import names_set, read_code
from floatlab.grading.notebook import Cell, identities, read_cells
from floatlab.study.files import course_source

Json = dict[str, Any]

HEADING = re.compile(r"\s*## +(?:(\d+)\. +)?(.*)")
NOT_CORE = re.compile(r"^Challenge:| \(extra\)$")
HOURS = re.compile(r"takes about an hour\. All of it takes about ([\d.]+) hours")
REFERENCE = re.compile(r"\b([Ee]xercises? )(\d+(?:(?:, | and | or | to )\d+)*)\b")


@dataclass(eq=False)
class Source:
    """One assignment. `opening` is all above its first exercise, but for the title."""

    name: str
    folder: Path
    metadata: Json
    opening: list[tuple[Cell, Json]] = field(default_factory=list)
    pieces: "list[Piece]" = field(default_factory=list)
    hours: float | None = None  # For all of it.


@dataclass(eq=False)
class Piece:
    source: Source = field(repr=False)
    number: int
    title: str
    cells: list[tuple[Cell, Json]]

    @property
    def answers(self) -> list[str]:
        return [cell.grade_id for cell, _ in self.cells if cell.nbgrader.get("solution")]

    @property
    def name(self) -> str:
        return self.answers[0]

    @property
    def label(self) -> str:
        """Such as 3.4, for exercise 4 of assignment 3."""
        start = self.source.name.partition("_")[0]
        return f"{int(start) if start.isdigit() else self.source.name}.{self.number}"

    @property
    def points(self) -> float:
        return sum(cell.points or 0 for cell, _ in self.cells)

    @property
    def minutes(self) -> int | None:
        """The core's hour, or the rest of the time, shared out by points."""
        if self.source.hours is None:
            return None
        is_core = not NOT_CORE.search(self.title)
        alike = [
            each for each in self.source.pieces if bool(NOT_CORE.search(each.title)) != is_core
        ]
        # A written answer has no points, and takes about as long as an easy exercise.
        share = (self.points or 2) / sum(each.points or 2 for each in alike)
        hours = 1 if is_core else self.source.hours - 1
        return max(5, 5 * round(12 * hours * share))

    @property
    def needs(self) -> "list[Piece]":
        """The earlier exercises whose names it uses, or that its text refers to by number."""
        cells = [cell for cell, _ in self.cells]
        code = [read_code(cell.source) for cell in cells if cell.is_code]
        wanted: set[str] = set()
        for index, each in enumerate(code):
            wanted |= each.reads.difference(*(earlier.sets for earlier in code[: index + 1]))
        wanted -= names_set(cell for cell, _ in self.source.opening)
        text = "\n".join(cell.source for cell in cells if not cell.is_code)
        mentioned = {n for found in REFERENCE.finditer(text) for n in _numbers(found[2])}
        needed: list[Piece] = []
        for piece in reversed(self.source.pieces[: self.source.pieces.index(self)]):
            sets = names_set(cell for cell, _ in piece.cells)
            if sets & wanted or piece.number in mentioned:
                needed.insert(0, piece)
                wanted -= sets
        return needed


def _numbers(text: str) -> Iterator[int]:
    """Those in "2, 4 and 6 to 8"."""
    for first, last in re.findall(r"(\d+)(?: to (\d+))?", text):
        yield from range(int(first), min(int(last or first), 1000) + 1)


def read_sources(course: Course) -> list[Source]:
    """The course's own assignments, with their edits, and the installed ones that it lacks."""
    installed = (course_source() / "solutions").glob("*/*.ipynb")
    paths = {path.parent.name: path for path in [*installed, *course.source.glob("*/*.ipynb")]}
    sources = (_read_source(paths[name]) for name in sorted(paths) if not name.startswith("."))
    return [source for source in sources if source]


def _read_source(path: Path) -> Source | None:
    """None for one that was composed, whose exercises are all elsewhere too."""
    content = path.read_bytes()
    try:
        cells = read_cells(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if identities(cells) - {""}:
        return None
    notebook = json.loads(content)
    source = Source(path.parent.name, path.parent, notebook["metadata"])
    group = source.opening
    for place, (cell, as_json) in enumerate(zip(cells, notebook["cells"], strict=True)):
        if not cell.is_code and not cell.nbgrader.get("solution"):
            if place == 0 and cell.source.startswith("# "):
                source.hours = float(found[1]) if (found := HOURS.search(cell.source)) else None
                continue
            if heading := HEADING.match(cell.source):
                number = int(heading[1] or len(source.pieces) + 1)
                source.pieces.append(Piece(source, number, heading[2].strip(), group := []))
        group.append((cell, as_json))
    _attach_sections_without_answers(source)
    return source


def _attach_sections_without_answers(source: Source) -> None:
    """Such a section introduces the next exercise. One at the end is left out."""
    waiting: list[tuple[Cell, Json]] = []
    for piece in list(source.pieces):
        piece.cells[:0], waiting = waiting, []
        if not piece.answers:
            waiting = piece.cells
            source.pieces.remove(piece)

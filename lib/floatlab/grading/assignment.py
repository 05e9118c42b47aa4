"""The instructor's copy of an assignment, which is all that the grader trusts."""

import ast
import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from floatlab.checks.names import read_statements
from floatlab.checks.personal import normalise_id
from floatlab.errors import InputError
from floatlab.grading.code import names_set, read_code
from floatlab.grading.notebook import Cell, Role, identities, read_cells, squeeze, with_term

ID_LINE = re.compile(r"""(?m)^student_id *= *(["']?)([^"'#\n]*)\1""")


@dataclass(frozen=True)
class Inspection:
    """What can be told of a file without running it. `problem` is why it cannot be graded."""

    problem: str | None = None
    is_other_assignment: bool = False
    is_answered: bool = False
    is_solution: bool = False
    typed_id: str = ""


@dataclass(frozen=True)
class Assignment:
    """`cells` are the students' version. `solution` is empty on a student's own machine."""

    name: str
    notebook: str
    cells: list[Cell]
    metadata: dict[str, Any]
    solution: list[Cell]
    source_folder: Path
    release_folder: Path

    @classmethod
    def load(
        cls, release: Path, source: Path | None = None, whole: Mapping[str, str] | None = None
    ) -> "Assignment":
        """`whole` has the text of locked cells by name, with what the release leaves out."""
        content, whole = release.read_bytes(), whole or {}
        cells = [
            replace(cell, role=_role(cell), with_hidden_parts=whole.get(cell.grade_id, ""))
            for cell in read_cells(content)
        ]
        metadata = json.loads(content).get("metadata", {})
        solution = read_cells(source.read_bytes()) if source else []
        folders = (source or release).parent, release.parent
        return cls(release.parent.name, release.stem, cells, metadata, solution, *folders)

    @property
    def release_path(self) -> Path:
        return self.release_folder / f"{self.notebook}.ipynb"

    @cached_property
    def earlier_texts(self) -> set[str]:
        """The fingerprints of text cells that students were given before a correction."""
        return set(self.metadata.get("floatlab", {}).get("earlier_texts", ()))

    def code(self, *roles: Role) -> list[Cell]:
        return [cell for cell in self.cells if cell.is_code and cell.role in roles]

    def for_term(self, term: str) -> "Assignment":
        """The same assignment, with the personal questions of another term."""
        cells = [
            replace(
                cell,
                source=with_term(cell.source, term),
                with_hidden_parts=with_term(cell.with_hidden_parts, term),
            )
            for cell in self.cells
        ]
        return replace(self, cells=cells)

    @cached_property
    def imports(self) -> dict[str, ast.Import | ast.ImportFrom]:
        """The statement behind each name that the instructor's notebook imports."""
        sources = [read_code(c.source).python for c in self.solution or self.cells if c.is_code]
        return {
            name: node
            for source in filter(read_statements, sources)
            for node in ast.parse(source).body
            if isinstance(node, ast.Import | ast.ImportFrom)
            for name in read_code(ast.unparse(node)).sets
        }

    @cached_property
    def answer_names(self) -> dict[str, frozenset[str]]:
        """For each answer cell, the names that it is there to define."""
        ours = self.code("test", "locked")
        asked = {name for cell in ours for name in read_code(cell.whole_source).mentions}
        solved = {cell.grade_id: read_code(cell.source).sets for cell in self.solution}
        names = {}
        for cell in self.code("answer"):
            worked = solved.get(cell.grade_id, frozenset([cell.grade_id]))
            chosen = (worked & asked) or read_code(cell.source).sets
            names[cell.grade_id] = chosen.difference(self.imports)
        return names

    def inspect(self, content: bytes) -> Inspection:
        try:
            cells = read_cells(content)
        except InputError as error:
            return Inspection(str(error))
        if not self._owns(cells):
            if self._lesson_title and any(c.source.startswith(self._lesson_title) for c in cells):
                problem = "it is the lesson, not this assignment (whose notebook is in exercises/)"
                return Inspection(problem)
            return Inspection("it is a notebook, but not this assignment's", True)
        theirs, ours = identities(cells), identities(self.cells)
        if theirs and ours and theirs.isdisjoint(ours):
            whose = max(theirs) or "the lesson's own assignment"
            return Inspection(f"it is the notebook of {whose}, not of {self.name}", True)
        typed = (found[2] for c in cells if c.is_code for found in ID_LINE.finditer(c.source))
        markers = sum("### BEGIN SOLUTION" in cell.source for cell in cells)
        return Inspection(
            is_answered=self.is_answered(cells),
            is_solution=0 < len(self.code("answer")) <= markers,
            typed_id=next(filter(None, map(normalise_id, typed)), "")[:100],
        )

    @cached_property
    def _lesson_title(self) -> str:
        """A lesson has the same file name as its assignment, so students mix them up."""
        lesson = self.source_folder.parent.parent / "notebooks" / f"{self.notebook}.ipynb"
        with contextlib.suppress(OSError, InputError, IndexError):
            return read_cells(lesson.read_bytes())[0].source.partition("\n")[0]
        return ""

    @cached_property
    def _released_texts(self) -> set[str]:
        return {squeeze(cell.source) for cell in self.cells} | {""}

    def is_answered(self, cells: list[Cell]) -> bool:
        """Has the student written anything, in an answer cell or in one of their own?"""
        # Our other cells may differ through a correction since the release.
        fixed = {c.grade_id or c.id for c in self.cells if c.role in ("prose", "locked", "test")}
        theirs = (cell for cell in cells if (cell.grade_id or cell.id) not in fixed - {""})
        return any(squeeze(cell.source) not in self._released_texts for cell in theirs)

    def _owns(self, cells: list[Cell]) -> bool:
        """Does the notebook have a fair share of this assignment's tests, or of its answers?"""
        tags = {cell.grade_id for cell in cells}
        texts = {squeeze(cell.source) for cell in cells if cell.is_code}
        tests = self.code("test")
        kept = sum(cell.grade_id in tags or squeeze(cell.source) in texts for cell in tests)
        if kept and 2 * kept >= len(tests):
            return True
        if not tests:
            return any(cell.grade_id in tags for cell in self.cells if cell.points is not None)
        # Every assignment asks for an id, so that one tells nothing.
        wanted = {n for names in self.answer_names.values() for n in names} - {"student_id"}
        return len(wanted & names_set(cells)) >= max(1, len(wanted) / 3)


def _role(cell: Cell) -> Role:
    if cell.nbgrader.get("solution"):
        return "answer"
    if not cell.is_code:
        return "prose"
    if cell.nbgrader.get("grade"):
        return "test"
    return "locked" if cell.nbgrader.get("locked") else "given"

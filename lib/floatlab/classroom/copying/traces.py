"""What one notebook's answers have in common with the published ones, in a form to store."""

import inspect
import re
import textwrap
from typing import TYPE_CHECKING, Any

from floatlab.classroom.copying.shape import Shape, code_shape, text_shape

if TYPE_CHECKING:
    from floatlab.grading.assignment import Assignment
    from floatlab.grading.notebook import Cell

MARKER = re.compile(r"### *(BEGIN|END) SOLUTION")
COMMENT = re.compile(r"#+ *(.+)")
FEWEST_WORDS_IN_A_COMMENT = 7

SOLUTION, REFERENCE, MARKERS, COMMENTS = "solution", "reference", "markers", "comments"

# By answer: the key and size of its shape, then any of the four above that it shares.
Traces = dict[str, list[Any]]


class Tracer:
    """One for a class, since the published answers are the same for all."""

    def __init__(self, assignment: "Assignment") -> None:
        self.given = {cell.grade_id: cell for cell in assignment.cells if cell.role == "answer"}
        worked = {c.grade_id: c for c in assignment.solution if c.grade_id in self.given}
        given_text = "\n".join(cell.source for cell in assignment.cells)
        self.comments = {
            name: {each for each in _long_comments(cell) if each not in given_text}
            for name, cell in worked.items()
        }
        # With no function in its stub, the answer starts from one that is dealt to the student.
        self.repairs = {
            name
            for name, cell in worked.items()
            if f"def {name}(" in cell.source and f"def {name}(" not in self.given[name].source
        }
        self.published = {
            name: {code_shape(reference_source(name)).key: REFERENCE, _shape(cell).key: SOLUTION}
            for name, cell in worked.items()
        }

    def traces(self, rebuilt: "list[Cell]") -> Traces:
        traces = {}
        for cell in rebuilt:
            name = cell.grade_id
            if cell.role != "answer" or cell.blank or name not in self.published:
                continue
            key, size = _shape(cell)
            # What a student is given is no evidence: a signature, or a program to repair.
            size = 0 if name in self.repairs else max(0, size - _shape(self.given[name]).size)
            signs = {
                self.published[name].get(key) if size else None,
                MARKERS if MARKER.search(cell.source) else None,
                COMMENTS if self.comments[name] & _long_comments(cell) else None,
            }
            traces[name] = [key, size, *sorted(filter(None, signs))]
        return traces


def reference_source(task: str) -> str:
    """The library's own answer, which students have. An instructor's own exercise has none."""
    from floatlab.checks.catalogue import all_tasks

    found = (each.reference for _, each in all_tasks(f'name="{task}"') if each.name == task)
    reference = next(found, None)
    return textwrap.dedent(inspect.getsource(reference)) if inspect.isfunction(reference) else ""


def _shape(cell: "Cell") -> Shape:
    from floatlab.grading.code import read_code

    return code_shape(read_code(cell.source).python) if cell.is_code else text_shape(cell.source)


def _long_comments(cell: "Cell") -> set[str]:
    comments = (found.strip() for found in COMMENT.findall(cell.source) if cell.is_code)
    return {each for each in comments if len(each.split()) >= FEWEST_WORDS_IN_A_COMMENT}

"""Assignment 14, one case at a time: who is dealt it, and its worked repair."""

import ast
import itertools
from functools import cache

from assignment_kit import checks_of, notebook
from floatlab.checks.clinic.hands import EXERCISES, dealt_case
from shell_kit import code_cells

CLINIC, TERM = "14_clinic", "self-study"
CASES = [(number, case) for number, cases in EXERCISES.items() for case in cases]


def student_with(number, case):
    return next(f"s{n}" for n in itertools.count() if dealt_case(number, f"s{n}", TERM) is case)


@cache
def names_for(number, case):
    """The notebook's names once the case has been dealt. Copy them before you add any."""
    cells = {cell.grade_id: cell.source for cell in code_cells(notebook("solutions", CLINIC))}
    history = [cells["setup"], f"student_id = {student_with(number, case)!r}"]
    names = {"_ih": [*history, cells[f"deal_case_{number}"]]}
    exec("\n".join(names["_ih"]), names)
    return names


def worked_repairs():
    """For each case, what `mutation_run.solved_tasks` gives. The solution has an `if` for each."""
    cells = code_cells(notebook("solutions", CLINIC))
    for number, case in CASES:
        name = f"program_{number}"
        [source] = (cell.source for cell in cells if cell.grade_id == name)
        branches = (node for node in ast.parse(source).body if isinstance(node, ast.If))
        [branch] = (node for node in branches if case.title in ast.unparse(node.test))
        yield name, ast.unparse(branch.body), checks_of(name, cells), names_for(number, case)

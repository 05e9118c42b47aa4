"""Running an assignment's notebook in this process, with chosen answers."""

import re
from pathlib import Path

from floatlab.checks import judging
from shell_kit import code_cells, fresh_shell, run_quietly

ROOT = Path(__file__).parents[1]
ASSIGNMENTS = sorted(path.parent.name for path in ROOT.glob("solutions/*/*.ipynb"))


def notebook(folder, assignment):
    return ROOT / folder / assignment / f"{assignment}.ipynb"


def verdicts(assignment, folder="solutions", seed=0, answers=None, term="self-study"):
    """The verdict of each test cell. `answers` replaces the source of answer cells, by name."""
    shell, found = fresh_shell(), []
    cells = code_cells(notebook(folder, assignment))
    assert set(answers or {}) <= {cell.grade_id for cell in cells if cell.role == "answer"}
    with judging(seed, found.append):
        for cell in cells:
            source = (answers or {}).get(cell.grade_id, cell.source)
            error = run_quietly(shell, source.replace('"self-study"', repr(term)))
            if error and not (cell.role == "test" and hasattr(error, "verdict")):
                raise error
    assert len(found) == sum(cell.role == "test" for cell in cells)
    return found


def other_answers(assignment):
    """Each file of differently written answers, as {answer cell's name: source}."""
    for path in sorted(ROOT.glob(f"tests/answers/{assignment}_*.py")):
        imports, *rest = re.split(r"(?m)^# %% (\w+)\n", path.read_text(encoding="utf-8"))
        yield {name: imports + source for name, source in zip(rest[::2], rest[1::2], strict=True)}


def checks_of(name, cells):
    """The source of each test cell that checks the task `name`."""
    return [cell.source for cell in cells if cell.role == "test" and f'"{name}"' in cell.source]

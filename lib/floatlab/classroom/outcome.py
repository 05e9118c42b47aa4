"""What grading one file comes to, as plain data that can leave a container."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from floatlab.grading.grader import Grader
from floatlab.grading.notebook import Cell, read_cells
from floatlab.grading.scores import Scores


@dataclass(frozen=True)
class Outcome:
    scores: Scores
    cells: list[Cell]
    outputs: list[list[dict[str, Any]]]  # For each cell, as a notebook keeps them.

    def as_json(self) -> list[Any]:
        scores = vars(self.scores) | {"unanswered": sorted(self.scores.unanswered)}
        return [scores, [vars(cell) for cell in self.cells], self.outputs]

    @classmethod
    def from_json(cls, data: list[Any]) -> "Outcome":
        fields, cells, outputs = data
        scores = replace(Scores(**fields), unanswered=set(fields["unanswered"]))
        return cls(scores, [Cell(**cell) for cell in cells], outputs)


def grade_file(grader: Grader, path: Path) -> Outcome | str:
    """Its outcome, or why there is none."""
    content = path.read_bytes()
    try:
        graded = grader.grade(read_cells(content))
    except OSError:  # The machine's fault, and everyone's problem.
        raise
    except Exception as error:  # One strange notebook must not stop the class.
        return f"the grader failed on this notebook: {error!r:.200}"
    return Outcome(graded.scores, graded.run.cells, graded.run.outputs)

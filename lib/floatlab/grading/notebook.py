"""Reading a notebook that anyone may have written."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from floatlab.errors import InputError
from floatlab.storage import digest

MAX_CELLS = 2000
MAX_CHARACTERS = 1_000_000  # Of code and text together. Outputs do not count.

TERM_LINE = re.compile(r"""(?m)^TERM *= *(["'])(.{0,60}?)\1""")
# A composed assignment shares its exercises with others, so it names itself in two of its cells.
IDENTITY = "floatlab assignment: {}"
IDENTITY_LINE = re.compile(IDENTITY.format(r"(\w[\w-]{0,60})"))

# "given" is a code cell that the instructor left unlocked. "own" is one that the student added.
Role = Literal["prose", "locked", "given", "answer", "test", "own"]


@dataclass(frozen=True)
class Cell:
    is_code: bool
    source: str
    id: str = ""
    nbgrader: dict[str, Any] = field(default_factory=dict)
    attachments: dict[str, Any] = field(default_factory=dict)
    role: Role = "own"
    ran_without_error: bool = False  # As the notebook was saved.
    with_hidden_parts: str = ""  # The instructor's text, with hidden tests or a mark scheme.
    blank: bool = False  # An answer that is still its stub.
    absent: bool = False  # Of an exercise that the student's notebook has no trace of.

    @property
    def whole_source(self) -> str:
        return self.with_hidden_parts or self.source

    @property
    def grade_id(self) -> str:
        return str(self.nbgrader.get("grade_id", ""))

    @property
    def points(self) -> float | None:
        scored = self.nbgrader.get("grade") or self.nbgrader.get("task")
        return float(self.nbgrader["points"]) if scored else None


def read_cells(content: bytes) -> list[Cell]:
    """A notebook's cells without their outputs. InputError says why it is not a notebook."""
    if not content.strip():
        raise InputError("the file is empty")
    if content.startswith(b"%PDF"):
        raise InputError("it is a PDF, not a notebook")
    if content.lstrip().startswith(b"<"):
        raise InputError("it is a web page, not a notebook")
    try:
        notebook = json.loads(content)
    except (ValueError, RecursionError):
        raise InputError("it is not valid JSON: not a notebook, or one that is cut short") from None
    listed = _dict(notebook).get("cells")
    if not isinstance(listed, list):
        raise InputError("it is JSON, but not a notebook (it has no cells)")
    if len(listed) > MAX_CELLS:
        raise InputError(f"it has more than {MAX_CELLS:,} cells")
    cells = [_cell(cell) for cell in listed if isinstance(cell, dict)]
    if sum(len(cell.source) for cell in cells) > MAX_CHARACTERS:
        raise InputError(f"its code and text are longer than {MAX_CHARACTERS:,} characters")
    return cells


def _cell(cell: dict[str, Any]) -> Cell:
    source = cell.get("source") or ""
    text = "".join(map(str, source)) if isinstance(source, list) else str(source)
    outputs = cell.get("outputs")
    has_run = isinstance(cell.get("execution_count"), int) and isinstance(outputs, list)
    kinds = (_dict(output).get("output_type") for output in (has_run and outputs) or ())
    return Cell(
        cell.get("cell_type") == "code",
        text.encode("utf-8", "replace").decode().replace("\r\n", "\n"),
        str(cell.get("id", "")),
        _dict(_dict(cell.get("metadata")).get("nbgrader")),
        _dict(cell.get("attachments")),
        ran_without_error=has_run and "error" not in kinds,
    )


def _dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def term_of(cells: list[Cell]) -> str | None:
    """The label that a notebook's personal questions are drawn from."""
    found = (TERM_LINE.search(cell.source) for cell in cells if cell.is_code)
    return next((match[2] for match in found if match), None)


def identities(cells: list[Cell]) -> set[str]:
    """The assignments that a notebook says it is. A lesson's own, whose setup names none, is ""."""
    found = set()
    for cell in cells:
        named = IDENTITY_LINE.findall(cell.source)
        found.update(named or ([""] if cell.is_code and TERM_LINE.search(cell.source) else []))
    return found


def with_term(source: str, term: str) -> str:
    # The term may be a student's text, and the trusted process runs this: it must stay a string.
    return TERM_LINE.sub(lambda _: f"TERM = {json.dumps(term, ensure_ascii=False)}", source)


def fingerprint(cell: Cell) -> str:
    """The same for any spacing and any term, since neither is a change that the learner made."""
    return digest(squeeze(with_term(cell.source, "")).encode())[:8]


def squeeze(source: str) -> str:
    """A cell's text without the spacing, which editors and formatters change."""
    return "".join(source.split())

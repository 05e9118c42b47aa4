"""One student's feedback: a single file that opens offline and runs no script."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import pygments
from markupsafe import Markup
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from floatlab.classroom.nbgrader.gradebook import CellScore
from floatlab.classroom.pages.markdown import comment_html, prose_html
from floatlab.classroom.pages.render import template
from floatlab.classroom.results import StudentResult
from floatlab.grading.assignment import Assignment

HEADING = re.compile(r"\s*(#{1,2}) +(.+)")
MAX_HIGHLIGHTED = 20_000
_LEXER, _FORMATTER = PythonLexer(), HtmlFormatter(nowrap=True)


@dataclass
class Block:
    role: str
    name: str
    body: Markup
    outputs: list[dict[str, Any]]
    mark: CellScore
    blank: bool
    is_comment_outdated: bool

    @property
    def comment(self) -> Markup:
        return Markup(comment_html(self.mark.comment or ""))


@dataclass
class Section:
    """What lies under one of the assignment's headings: usually one exercise."""

    title: str
    blocks: list[Block] = field(default_factory=list)

    @property
    def marks(self) -> list[CellScore]:
        return [block.mark for block in self.blocks if block.mark.points is not None]

    @property
    def points(self) -> float:
        return sum(mark.points or 0.0 for mark in self.marks)

    @property
    def score(self) -> float | None:
        scores = [mark.score for mark in self.marks]
        return None if None in scores else sum(filter(None, scores))


def feedback_page(
    assignment: Assignment, result: StudentResult, cells: list[dict[str, Any]], stamp: str
) -> str:
    """`cells` are those of the graded notebook, in which a student's text is already safe."""
    # An answer and its tests stay under their own heading, wherever they had to be run.
    sections = [Section("Before the exercises")]
    homes = {}
    for original in assignment.cells:
        heading = HEADING.match(original.source)
        if original.role == "prose" and heading and heading[1] == "##":
            sections.append(Section(re.sub(r"[`*]", "", heading[2])))
        homes[original.grade_id or original.source] = sections[-1]
    # The graded notebook has our cells whole, with hidden tests and mark schemes.
    released = {
        c.grade_id: c.source for c in assignment.cells if c.grade_id and c.with_hidden_parts
    }
    section = sections[0]
    for cell in cells:
        block = _block(cell, result, released)
        if block.role != "own":
            section = homes.get(block.name or cell["source"], section)
        section.blocks.append(block)
    sections = [s for s in sections if s.marks or any(b.role != "prose" for b in s.blocks)]
    page = template("feedback")
    return page.render(name=assignment.name, result=result, sections=sections, stamp=stamp)


def _block(cell: dict[str, Any], result: StudentResult, released: dict[str, str]) -> Block:
    about = cell["metadata"]["floatlab"]
    grade_id = cell["metadata"].get("nbgrader", {}).get("grade_id", "")
    source = cell["source"]
    if about["role"] in ("prose", "locked"):
        source = released.get(grade_id, source)
    if cell["cell_type"] == "code":
        body = "" if about["role"] == "test" else _highlighted(source)
    elif about["role"] == "prose":
        heading = HEADING.match(source)
        body = prose_html(source[heading.end() if heading else 0 :])
    else:
        body = source
    outputs = cell.get("outputs", [])
    mark = result.marks.get(grade_id, CellScore())
    is_outdated = result.grading.outdated_comments.get(grade_id) == mark.comment
    return Block(about["role"], grade_id, Markup(body), outputs, mark, about["blank"], is_outdated)


@lru_cache(maxsize=512)
def _highlighted(source: str) -> Markup:
    text = Markup.escape(source)
    if len(source) <= MAX_HIGHLIGHTED:
        text = Markup(pygments.highlight(source, _LEXER, _FORMATTER))
    return Markup('<pre class="code" tabindex="0">{}</pre>').format(text)

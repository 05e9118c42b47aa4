"""Joining the chosen exercises into one source notebook."""

import copy
import re
from collections.abc import Mapping, Sequence

from floatlab.classroom.compose.choosing import Chosen
from floatlab.classroom.compose.pieces import HEADING, REFERENCE, Json, Piece, Source
from floatlab.errors import InputError
from floatlab.grading.notebook import IDENTITY, TERM_LINE
from floatlab.storage import as_jupyter_saves, digest

OPENING = """\
# {title}

<!-- {identity} -->

{time}Write each answer at `# YOUR CODE HERE`, run that cell, and then run the check below it. \
If you are stuck, run `fl.hint("NAME")`, with the exercise's name, in a new cell. \
An answer may call your earlier answers."""
ASK_FOR_ID = "Type your student id between the quotes. Any personal questions are drawn from it."


def composed_notebook(name: str, chosen: Sequence[Chosen], lessons: set[str]) -> str:
    """`lessons` are the names of those that students will have."""
    sources = list(dict.fromkeys(each.piece.source for each in chosen))
    numbers = {each.piece: number for number, each in enumerate(chosen, 1)}
    minutes = total_minutes(chosen)
    opening = OPENING.format(
        title=name.replace("_", " "),
        identity=IDENTITY.format(name),
        time=f"This takes about {duration(minutes)}. " if minutes else "",
    )
    cells = [_text(opening), *_opening_cells(name, sources)]
    for each in chosen:
        cells += _piece_cells(each, numbers, lessons)
    _give_ids(cells)
    metadata = sources[0].metadata
    return as_jupyter_saves(
        {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    )


def total_minutes(chosen: Sequence[Chosen]) -> int | None:
    minutes = [each.piece.minutes for each in chosen]
    return None if None in minutes else sum(filter(None, minutes))


def duration(minutes: int) -> str:
    return f"{minutes} minutes" if minutes <= 90 else f"{round(minutes / 30) / 2:g} hours"


def _opening_cells(name: str, sources: Sequence[Source]) -> list[Json]:
    """One setup cell with every source's lines, the id cell, and any other code above the tasks."""
    setups, id_cells, others = [], [], []
    for source in sources:
        for place, (cell, as_json) in enumerate(source.opening):
            following = (each.grade_id for each, _ in source.opening[place + 1 : place + 2])
            if cell.grade_id == "setup":
                setups.append(cell.source)
            elif cell.grade_id == "student_id":
                id_cells = [_text(ASK_FOR_ID), copy.deepcopy(as_json)]
            elif cell.is_code or "student_id" not in following:
                others.append(copy.deepcopy(as_json))
    marks = {"grade": False, "solution": False, "task": False, "locked": True}
    setup: Json = {"cell_type": "code", "execution_count": None, "outputs": []}
    setup |= {"metadata": {"nbgrader": marks | {"grade_id": "setup", "schema_version": 3}}}
    return [_with_source(setup, _setup_source(name, setups)), *id_cells, *others]


def _setup_source(name: str, setups: Sequence[str]) -> str:
    """Each paragraph once, so that the imports keep their order."""
    terms = [found[0] for setup in setups for found in TERM_LINE.finditer(setup)]
    bare = (TERM_LINE.sub("", setup).strip() for setup in setups)
    paragraphs = list(dict.fromkeys(each for setup in bare for each in setup.split("\n\n")))
    kept = [p for p in paragraphs if p and not any(q.startswith(f"{p}\n") for q in paragraphs)]
    return "\n\n".join([f"# {IDENTITY.format(name)}", *kept, *terms[:1]])


def _piece_cells(chosen: Chosen, numbers: Mapping[Piece, int], lessons: set[str]) -> list[Json]:
    piece, cells = chosen.piece, []
    new = {each.number: number for each, number in numbers.items() if each.source is piece.source}
    for cell, as_json in piece.cells:
        source = cell.source
        if not cell.is_code:
            source = REFERENCE.sub(lambda found: _renumbered(found, new), source)
            if (heading := HEADING.match(source)) and heading[2].strip() == piece.title:
                source = _heading(piece, numbers[piece], lessons) + source[heading.end() :]
        cells.append(_with_source(copy.deepcopy(as_json), source))
    _share_out(chosen.points, cells, piece)
    return cells


def _renumbered(found: re.Match[str], new: Mapping[int, int]) -> str:
    listed = found[2]
    if not all(int(number) in new for number in re.findall(r"\d+", listed)):
        return f"{found[0]} of the lesson's own assignment"
    return found[1] + re.sub(r"\d+", lambda number: str(new[int(number[0])]), listed)


def _heading(piece: Piece, number: int, lessons: set[str]) -> str:
    heading = f"## {number}. {piece.title.removesuffix(' (extra)')}"
    if piece.source.name not in lessons:
        return heading
    link = f"../../notebooks/{piece.source.name}.ipynb"
    return f"{heading}\n\n*From [lesson {piece.label.partition('.')[0]}]({link}).*"


def _share_out(points: float, cells: list[Json], piece: Piece) -> None:
    """Among the exercise's scored cells, in the proportions that they had."""
    marks = [cell["metadata"].get("nbgrader", {}) for cell in cells]
    scored = [each for each in marks if each.get("grade") or each.get("task")]
    if points == piece.points:
        return
    if not scored:
        raise InputError(f"{piece.name} has no test and no written answer to give points to")
    left = points
    for each in scored:
        share = each["points"] / piece.points if piece.points else 1 / len(scored)
        given = round(left if each is scored[-1] else min(left, points * share), 2)
        each["points"], left = int(given) if given % 1 == 0 else given, left - given


def _give_ids(cells: list[Json]) -> None:
    """A cell keeps its id, by which `floatlab start` carries a student's work into a correction."""
    ids, names = set(), set()
    for place, cell in enumerate(cells):
        name = cell["metadata"].get("nbgrader", {}).get("grade_id")
        if name in names:
            raise InputError(f"two of these exercises have a cell called {name}; rename one")
        names |= {name} if name else set()
        cell_id = cell.get("id") or name or f"opening-{place}"
        cell["id"] = cell_id if cell_id not in ids else digest(f"{place} {cell_id}".encode())[:8]
        ids.add(cell["id"])


def _text(source: str) -> Json:
    return _with_source({"cell_type": "markdown", "metadata": {}}, source)


def _with_source(cell: Json, source: str) -> Json:
    return cell | {"source": source.splitlines(keepends=True)}

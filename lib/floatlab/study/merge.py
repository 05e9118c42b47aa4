"""Carrying a learner's answers and own cells into a corrected notebook."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from floatlab.grading.notebook import Cell, fingerprint, read_cells, term_of, with_term
from floatlab.storage import as_jupyter_saves, digest

# For each cell's id, the fingerprint of every text that was handed out in it. The last is newest.
History = Mapping[str, Sequence[str]]
Json = dict[str, Any]


def has_outdated_cell(mine: bytes, history: History) -> bool:
    """As when a tab that was open during an update was saved over it."""
    return any(
        fingerprint(cell) in known[:-1] and fingerprint(cell) != known[-1]
        for cell in read_cells(mine)
        if (known := history.get(cell.id))
    )


def merge(mine: bytes, new: bytes, history: History) -> tuple[bytes, int]:
    """The new notebook with the learner's work in it, and how many cells of theirs that is."""
    my_cells, new_cells, notebook = read_cells(mine), read_cells(new), json.loads(new)
    my_json = [cell for cell in json.loads(mine)["cells"] if isinstance(cell, dict)]
    counterparts = _counterparts(my_cells, new_cells, history)
    handed_out = {each for known in history.values() for each in known}
    term = term_of(new_cells) or ""

    # What goes in the place of each new cell. The learner's own follow what they followed before.
    groups: dict[int, list[Json]] = {-1: []} | {i: [c] for i, c in enumerate(notebook["cells"])}
    carried, index = 0, -1
    for place, (cell, as_json) in enumerate(zip(my_cells, my_json, strict=True)):
        is_theirs = fingerprint(cell) not in handed_out and bool(cell.source.strip())
        if place not in counterparts:
            groups[index] += [_own(as_json, cell.source, place)] if is_theirs else []
            carried += is_theirs
            continue
        index = counterparts[place]
        ours, [our_json] = new_cells[index], groups[index]
        is_theirs &= fingerprint(cell) != fingerprint(ours)
        is_corrected = fingerprint(ours) not in history.get(ours.id, ())[-1:]
        carried += is_theirs
        if is_theirs and is_corrected and not ours.nbgrader.get("solution"):
            # Both changed it. Theirs goes first, so that the correction has the last word.
            groups[index].insert(0, _own(as_json, with_term(cell.source, term), place))
        elif is_theirs or cell.source == ours.source:
            source = with_term(cell.source, term).splitlines(keepends=True)
            source = our_json["source"] if cell.source == ours.source else source
            same = {"id": our_json["id"], "metadata": our_json["metadata"], "source": source}
            groups[index] = [as_json | same]  # With its outputs, and any pictures in it.
    notebook["cells"] = [cell for group in groups.values() for cell in group]
    return as_jupyter_saves(notebook).encode(errors="replace"), carried


def _own(cell: Json, source: str, place: int) -> Json:
    """A cell that is the learner's alone: unlocked, and with an id that no other has."""
    name = str(cell.get("id"))
    if not name.startswith("own-"):
        name = f"own-{place}-{digest(source.encode())[:8]}"
    return cell | {"id": name, "metadata": {}, "source": source.splitlines(keepends=True)}


def _counterparts(mine: list[Cell], new: list[Cell], history: History) -> dict[int, int]:
    """For the place of each of the learner's cells, the new cell that it is a version of."""
    found: dict[int, int] = {}
    for clues in (_names, _texts, _definitions):  # Another editor may have dropped the names.
        free = {
            clue: index
            for index, cell in reversed(list(enumerate(new)))
            if index not in found.values()
            for clue in _clues_to(cell, history)
        }
        for place, cell in enumerate(mine):
            fits = (
                (free[clue] for clue in clues(cell) if clue in free) if place not in found else ()
            )
            if (index := next((i for i in fits if i not in found.values()), None)) is not None:
                found[place] = index
    return found


def _clues_to(new: Cell, history: History) -> Iterator[tuple[str, str]]:
    yield from _names(new)
    yield from (("text", each) for each in [*history.get(new.id, ()), fingerprint(new)])
    if new.nbgrader.get("solution"):
        yield "defines", new.grade_id


def _names(cell: Cell) -> Iterator[tuple[str, str]]:
    yield from (clue for clue in [("id", cell.id), ("grade_id", cell.grade_id)] if clue[1])


def _texts(cell: Cell) -> Iterator[tuple[str, str]]:
    yield "text", fingerprint(cell)


def _definitions(cell: Cell) -> Iterator[tuple[str, str]]:
    from floatlab.grading.code import read_code  # It imports NumPy.

    yield from (("defines", name) for name in sorted(read_code(cell.source).sets) if cell.is_code)

"""Put a student's answers and own cells into a clean copy of the assignment.

The student's cells keep the student's order, and each test stays where the student has it, so
that the notebook runs as it does under Run All. An instructor's cell that was deleted or moved
out of order goes back: a locked cell before the code that needs it, a test after its answer.

"Ours" are the instructor's cells, known by their index. "Theirs" are the student's, known by
their place.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from floatlab.grading.assignment import Assignment
from floatlab.grading.code import read_code
from floatlab.grading.notebook import Cell, fingerprint, squeeze

# For each of our cells, the places of the student's cells that hold it.
Places = dict[int, list[int]]


def rebuild(assignment: Assignment, theirs: list[Cell]) -> list[Cell]:
    ours, theirs = assignment.cells, _without_earlier_texts(assignment, theirs)
    copy_of = _find_copies(ours, theirs)
    copies: Places = defaultdict(list)
    for place, index in copy_of.items():
        copies[index].append(place)
    answers = _find_answers(assignment, theirs, copy_of)
    places = _place(assignment, theirs, copy_of, copies, answers)
    # Where two answers share a cell, the first shows it. nbgrader wants a cell for each.
    shown = {_tested(ours, i, answers[i], places): i for i in reversed(answers)}
    answering = {place for found in answers.values() for place in found}
    absent = set(_absent_exercises(ours, {*copy_of.values(), *answers}))

    rebuilt: list[tuple[float, int, Cell]] = []
    for place, cell in enumerate(theirs):
        original = ours[copy_of[place]] if place in copy_of else None
        if place in shown:
            cell = replace(ours[shown[place]], source=cell.source, attachments=cell.attachments)
        elif place in answering:
            is_code = (original or cell).is_code
            cell = Cell(is_code, cell.source, role="answer" if is_code else "own")
        elif _adds_something(cell, original):
            cell = Cell(cell.is_code, cell.source, attachments=cell.attachments)
        elif original and (comments := _added_comments(cell, original)):
            cell = Cell(True, comments)
        else:
            continue
        rebuilt.append((place, -1, cell))
    for index, cell in enumerate(ours):
        if index in answers and index not in shown.values():
            cell = replace(cell, source="# Answered in another cell." * cell.is_code)
        elif index in answers:
            continue
        elif cell.role == "answer":
            # A stub that is there was left blank. One that is gone may have been answered anywhere.
            cell = replace(cell, blank=bool(copies[index]), absent=index in absent)
        elif cell.role == "test":
            saved = (theirs[at] for at in copies[index] if not _differs(theirs[at], cell))
            passed = any(each.ran_without_error for each in saved)
            cell = replace(cell, ran_without_error=passed, absent=index in absent)
        rebuilt.append((places[index], index, cell))
    return [cell for *_, cell in sorted(rebuilt, key=lambda item: item[:2])]


def _without_earlier_texts(assignment: Assignment, theirs: list[Cell]) -> list[Cell]:
    """A task as it was worded last week differs from ours, but the student did not write it."""
    if not (earlier := assignment.earlier_texts):
        return theirs
    return [
        replace(cell, source="") if not cell.is_code and fingerprint(cell) in earlier else cell
        for cell in theirs
    ]


def _tested(ours: list[Cell], index: int, holders: list[int], places: list[float]) -> int:
    """Of the cells that hold an answer, the one that its test sees: the last above the test."""
    tests = (places[i] for i in range(index, len(ours)) if ours[i].role == "test")
    test = next(tests, holders[-1] + 1) if ours[index].is_code else holders[-1] + 1
    return max((place for place in holders if place < test), default=holders[0])


def _exercises(ours: list[Cell]) -> Iterator[range]:
    """The indices of each exercise: its task, its answers and then its tests."""
    start = 0
    for index, cell in enumerate(ours):
        following = ours[index + 1].role if index + 1 < len(ours) else "prose"
        is_written = cell.role == "answer" and not cell.is_code
        if cell.role == "prose":
            start = index
        elif is_written or (cell.role == "test" and following != "test"):
            yield range(start, index + 1)
            start = index + 1


def _absent_exercises(ours: list[Cell], present: set[int]) -> Iterator[int]:
    """The cells of each exercise that the student never had, as when it was added later."""
    for exercise in _exercises(ours):
        if present.isdisjoint(exercise) and any(ours[i].role == "answer" for i in exercise):
            yield from exercise


def _find_copies(ours: list[Cell], theirs: list[Cell]) -> dict[int, int]:
    """Which of our cells each of theirs is: by nbgrader's id, by Jupyter's, or by its text."""
    by_tag = {cell.grade_id: index for index, cell in enumerate(ours) if cell.grade_id}
    by_id = {cell.id: index for index, cell in enumerate(ours) if cell.id}
    by_text = defaultdict(list)
    for index, cell in enumerate(ours):
        by_text[squeeze(cell.source)].append(index)
    copy_of, latest = {}, -1
    for place, cell in enumerate(theirs):
        found = by_tag.get(cell.grade_id, by_id.get(cell.id))
        if found is None and cell.source.strip():
            found = _next_of(by_text.get(squeeze(cell.source), []), latest)
        if found is not None:
            copy_of[place] = latest = found
    return copy_of


def _next_of(candidates: list[int], latest: int) -> int | None:
    """Of several cells that look alike, the one that comes next in the assignment."""
    return next((c for c in candidates if c > latest), candidates[-1] if candidates else None)


def _find_answers(assignment: Assignment, theirs: list[Cell], copy_of: dict[int, int]) -> Places:
    """The cells that hold each answer. One with no edited copy is looked for by its content."""
    ours = assignment.cells
    answers: Places = defaultdict(list)
    for place, index in copy_of.items():
        if ours[index].role in ("answer", "given") and _differs(theirs[place], ours[index]):
            answers[index].append(place)
    for index, found in answers.items():  # An old attempt may have been parked as text.
        answers[index] = [at for at in found if theirs[at].is_code == ours[index].is_code] or found
    lost = [i for i, cell in enumerate(ours) if cell.role == "answer" and i not in answers]
    latest = -1
    for place, cell in enumerate(theirs):
        latest = copy_of.get(place, latest)
        if not lost or (place in copy_of and not _differs(cell, ours[latest])):
            continue
        if cell.is_code:
            for name in sorted(read_code(cell.source).sets):
                owners = [
                    i for i in lost if name in assignment.answer_names.get(ours[i].grade_id, ())
                ]
                if (owner := _next_of(owners, latest - 1)) is not None:
                    answers[owner].append(place)
        elif cell.source.strip() and place not in copy_of:
            # Text just after a written question, or just after its stub, is the answer.
            for index in (latest, latest + 1):
                if index in lost and not ours[index].is_code:
                    answers[index].append(place)
                    break
        elif latest + 1 in lost and not ours[latest + 1].is_code and ours[latest].role == "prose":
            answers[latest + 1].append(place)  # Typed into the question itself.
    return dict(sorted(answers.items()))


def _place(
    assignment: Assignment,
    theirs: list[Cell],
    copy_of: dict[int, int],
    copies: Places,
    answers: Places,
) -> list[float]:
    """Where each of our cells goes. A place of 4.5 is between the student's cells 4 and 5."""
    places: list[float] = []
    last_needed: float = -1  # The last of the code that belongs to the coming test.
    defined_at: dict[str, float] = {}
    starts = {exercise.start for exercise in _exercises(assignment.cells)}
    for index, cell in enumerate(assignment.cells):
        place = copies[index][0] + 0.5 if copies[index] else places[-1] if places else -0.5
        if index in starts:
            last_needed = -1
        if index in answers:
            place = answers[index][0] + 0.5
            last_needed = max(last_needed, answers[index][0])
            defined_at |= dict.fromkeys(assignment.answer_names.get(cell.grade_id, ()), place)
        elif cell.role == "test":
            kept = [at for at in copies[index] if at > last_needed]
            later = [at for at, other in copy_of.items() if other > index and at > last_needed]
            place = kept[0] + 0.5 if kept else min(later, default=len(theirs)) - 0.5
        elif cell.is_code:
            # Before the first use of what it sets, but after the answers that it reads.
            code = read_code(cell.source)
            uses = (
                at - 0.5
                for at, other in enumerate(theirs)
                if other.is_code and at not in copies[index]
                if code.sets & read_code(other.source).mentions
            )
            reads = [defined_at[name] for name in code.mentions if name in defined_at]
            place = max([min(place, next(uses, place)) if code.sets else place, *reads])
            last_needed = max(last_needed, place)
        places.append(place)
    return places


def _differs(cell: Cell, original: Cell) -> bool:
    return bool(cell.source.strip()) and squeeze(cell.source) != squeeze(original.source)


def _added_comments(cell: Cell, original: Cell) -> str:
    """What the student noted in one of our code cells, which may be their written answer."""
    lines = (line.strip() for line in cell.source.splitlines())
    return "\n".join(
        line for line in lines if line[:1] == "#" and line not in original.whole_source
    )


def _adds_something(cell: Cell, original: Cell | None) -> bool:
    """A cell of the student's own, or a locked one that they gave an import or a helper."""
    if original is None:
        return bool(cell.source.strip())
    if not _differs(cell, original) or not cell.is_code:
        return _differs(cell, original)
    return bool(read_code(cell.source).sets - read_code(original.whole_source).sets)

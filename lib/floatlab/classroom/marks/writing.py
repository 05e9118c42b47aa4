"""Writing the sheet of what there is to mark."""

import io
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from floatlab.classroom.course import Course
from floatlab.classroom.marks.items import DAYS_LATE, Item, Marking
from floatlab.classroom.pages.tables import to_csv
from floatlab.errors import InputError
from floatlab.grading.notebook import Cell, read_cells
from floatlab.grading.rebuild import rebuild
from floatlab.storage import unused_name, write_whole

# Each column, with its width in a workbook.
COLUMNS = {
    "student": 12,
    "name": 20,
    "question": 18,
    "answer": 80,
    "out_of": 7,
    "mark": 7,
    "comment": 40,
    "note": 30,
    "version": 12,
}
MOST_CHARACTERS = 30_000  # A little under what Excel allows in a cell.
Row = list[str | float | None]


def write_sheets(course: Course, name: str, parts: int, as_workbook: bool) -> dict[Path, int]:
    """Each file, with its number of rows. One student's rows stay together."""
    with course.locked():
        marking = Marking.read(course, name)
        by_student = groupby(marking.items, lambda item: item.result.student)
        groups = [rows for _, items in by_student if (rows := list(_rows(marking, list(items))))]
    if not groups:
        raise InputError(f"{name} has no written answers, and nothing else to mark")
    written, parts = {}, min(parts, len(groups))
    for part in range(parts):
        share = groups[part * len(groups) // parts : (part + 1) * len(groups) // parts]
        # A marker is fairer, and quicker, on one question at a time.
        rows = sorted((row for group in share for row in group), key=lambda row: str(row[2]))
        content = _workbook(rows) if as_workbook else _csv(rows)
        stem = name if parts == 1 else f"{name}-part-{part + 1}-of-{parts}"
        path = course.root / "marks" / f"{stem}.{'xlsx' if as_workbook else 'csv'}"
        write_whole(path := unused_name(path, content), content)
        written[path] = len(rows)
    return written


def _rows(marking: Marking, items: list[Item]) -> Iterator[Row]:
    """One student's written answers, and anything else that a person has marked or must mark."""
    result, assignment = items[0].result, marking.assignment
    path = marking.course.attempt_path(assignment.name, marking.counted[result.student])
    cells = rebuild(assignment, read_cells(path.read_bytes()))
    by_name = {cell.grade_id: cell for cell in cells}
    for item in items:
        if item.question == DAYS_LATE:
            answer, note = "How many days late was this, before any extension?", ""
            is_wanted = result.needs_days_late
        else:
            cell, score = by_name[item.question], result.marks[item.question]
            answer, note = _answer(cell, cells), _note(item, cell)
            is_wanted = score.score is None or (cell.role == "answer" and bool(answer))
            is_wanted &= not (cell.blank and score.auto is not None)
        if is_wanted or item.mark is not None:
            out_of = None if item.question == DAYS_LATE else item.out_of
            about: Row = [result.student, result.name, item.question, answer[:MOST_CHARACTERS]]
            yield [*about, out_of, item.mark, item.comment, note, item.version]


def _answer(cell: Cell, cells: Sequence[Cell]) -> str:
    if cell.role != "answer":
        return ""
    if not (cell.blank or cell.absent) and cell.source.strip() != "YOUR ANSWER HERE":
        return cell.source
    return "\n\n".join(each.source for each in cells if each.role == "own")


def _note(item: Item, cell: Cell) -> str:
    score, notes = item.result.marks[item.question], []
    if item.mark is None and score.manual is not None:
        notes.append(f"It had {score.manual:g}, for other work or out of other points.")
    if cell.role == "answer" and cell.blank:
        notes.append("The answer's cell is blank. These are the student's own cells.")
    if cell.absent:
        notes.append("Their copy does not have this exercise.")
    if cell.attachments or cell.role == "prose":
        notes.append("See their feedback page, which has any pictures and code.")
    if cell.role == "test" and score.auto is not None:
        notes.append(f"The check gave {score.auto:g}. The mark `clear` goes back to that.")
    return " ".join(notes)


def _csv(rows: list[Row]) -> bytes:
    short = [[f"{cell:g}" if isinstance(cell, float) else cell for cell in row] for row in rows]
    return to_csv(list(COLUMNS), short).encode("utf-8-sig")  # The mark tells Excel the encoding.


def _workbook(rows: list[Row]) -> bytes:
    import openpyxl  # Slow to import.
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.freeze_panes = "A2"
    wrapped = Alignment(wrap_text=True, vertical="top")
    for number, width in enumerate(COLUMNS.values(), 1):
        sheet.column_dimensions[get_column_letter(number)].width = width
    header: Row = [*COLUMNS]
    for down, row in enumerate([header, *rows], 1):
        for across, value in enumerate(row, 1):
            cell = sheet.cell(down, across)
            cell.value = ILLEGAL_CHARACTERS_RE.sub("", value) if isinstance(value, str) else value
            if isinstance(value, str):
                cell.data_type = "s"  # Never a formula.
            cell.number_format = "@"  # What is typed here stays as typed: 2/3 is not a date.
            cell.alignment, cell.font = wrapped, Font(bold=down == 1)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()

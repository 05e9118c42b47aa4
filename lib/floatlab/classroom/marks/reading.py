"""Reading the rows of a sheet of marks, as they were typed."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from floatlab.classroom.sites.table import HEADER_SEARCH_ROWS, Table, read_tables
from floatlab.errors import InputError

NEEDED = ("student", "question", "mark")


@dataclass(frozen=True)
class TypedRow:
    place: str  # The file and the row.
    student: str
    question: str
    mark: str
    comment: str
    version: str
    guessed_encoding: str  # Empty for a workbook or UTF-8, which leave no doubt.


def read_rows(path: Path) -> list[TypedRow]:
    """From every sheet that has the columns, in whatever order they stand."""
    try:
        tables = read_tables(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    rows: list[TypedRow] = []
    has_columns = False
    for number, table in enumerate(tables, 1):
        first = table.filled_rows()[:HEADER_SEARCH_ROWS]
        for header in [row for row in first if set(NEEDED) <= set(_headings(table, row))][:1]:
            place = f"{path}, sheet {number}" if len(tables) > 1 else str(path)
            rows += _rows(table, header, place)
            has_columns = True
    if not has_columns:
        raise InputError(f"{path} has no row with the headings {', '.join(NEEDED)}")
    return rows


def _headings(table: Table, row: int) -> list[str]:
    return [heading.removesuffix("s") for heading in table.headings(row)]  # "Comments" too.


def _rows(table: Table, header: int, place: str) -> Iterator[TypedRow]:
    headings = _headings(table, header)
    for name in (*NEEDED, "comment"):
        if headings.count(name) > 1:
            raise InputError(f"{place} has two columns headed {name}; keep one")

    def text(row: int, heading: str) -> str:
        return table.text(row, headings.index(heading)) if heading in headings else ""

    for row in table.filled_rows(after=header):
        if _headings(table, row) != headings:  # Sheets that were pasted together repeat it.
            columns = (*NEEDED, "comment", "version")
            student, question, mark, comment, version = (text(row, name) for name in columns)
            where, guessed = f"{place}, row {row + 1}", "" if table.is_utf8 else table.encoding
            yield TypedRow(where, student, question, mark, comment, version, guessed)

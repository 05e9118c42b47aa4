"""A CSV file or an Excel workbook as rows of text, which can be saved again in the same style."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from floatlab.classroom.names import squash
from floatlab.errors import InputError
from floatlab.grading.files import MB, open_zip

MAX_TABLE_BYTES = 50 * MB
MAX_CELLS = 5_000_000
HEADER_SEARCH_ROWS = 30  # People add titles and notes above the header.
NUMBER = re.compile(r"\d+(?:[.,'\s]\d+)*")
ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)  # 1,2E+15, or just 1E+15
OLD_EXCEL = b"\xd0\xcf\x11\xe0"


@dataclass
class Table:
    """Cells as they were read, and how the file spelled them."""

    rows: list[list[str]] = field(default_factory=list)
    encoding: str = "utf-8"
    delimiter: str = ","
    newline: str = "\r\n"
    quote_all: bool = False
    from_workbook: bool = False

    def cell(self, row: int, column: int) -> str:
        """A cell's text without padding; empty past the end of a short row."""
        cells = self.rows[row]
        return unicodedata.normalize("NFC", cells[column].strip()) if column < len(cells) else ""

    def id(self, row: int, column: int) -> str:
        """An id as it was before a spreadsheet took it for a number."""
        text = self.text(row, column)
        if ROUNDED_ID.fullmatch(text):
            raise InputError(
                f"row {row + 1}: a spreadsheet rounded the id to {text}; export it again"
            )
        return plain_id(text)

    def text(self, row: int, column: int) -> str:
        return _plain_text(self.cell(row, column))

    def name(self, row: int, columns: Iterable[int]) -> str:
        return " ".join(" ".join(self.text(row, i) for i in columns).split())

    def put(self, row: int, column: int, text: str) -> None:
        self.rows[row] += [""] * (column + 1 - len(self.rows[row]))
        self.rows[row][column] = text

    def filled_rows(self, after: int = -1) -> list[int]:
        return [n for n in range(after + 1, len(self.rows)) if any(map(squash, self.rows[n]))]

    def headings(self, row: int) -> list[str]:
        """A row as headings to compare: "SIS User ID" and "sis_user_id" are one."""
        return [squash(cell) for cell in self.rows[row]]

    def find(self, header: int, *wanted: str) -> list[int]:
        """The columns that have these headings."""
        headings = self.headings(header)
        return [headings.index(heading) for heading in wanted if heading in headings]

    @property
    def is_utf8(self) -> bool:
        return self.encoding.lower() in ("ascii", "utf-8", "utf-8-sig")

    def to_bytes(self) -> bytes:
        text = io.StringIO()
        # With "\r\n" the writer quotes a cell that holds either character.
        quoting = csv.QUOTE_ALL if self.quote_all else csv.QUOTE_MINIMAL
        writer = csv.writer(text, delimiter=self.delimiter, quoting=quoting)  # type: ignore[arg-type]
        for row in self.rows:
            writer.writerow(row)
            text.seek(text.tell() - 2)
            text.write(self.newline)
            text.truncate()
        return text.getvalue().encode(self.encoding)


def read_number(text: str) -> float | None:
    """Reads "10", "10,00", "1,000.00" or "1.000,00". Three digits after a mark are thousands."""
    if not NUMBER.fullmatch(text):
        return None
    whole, decimals = re.fullmatch(r"(.*?)(?:[.,](\d\d?|\d{4,}))?", text).groups()  # type: ignore[union-attr]
    return float(re.sub(r"\D", "", whole) + "." + (decimals or "0"))


def plain_id(text: str) -> str:
    """A spreadsheet may have made 12345 into 12,345 or 12345.00."""
    is_number = re.fullmatch(r"\d{1,3}([.,'\s]\d{3})+|\d+[.,]00?", text)
    return f"{read_number(text):.0f}" if is_number else text


def _plain_text(cell: str) -> str:
    """Undo the two ways of telling a spreadsheet that a cell is text: ="..." and a leading '."""
    return re.sub(r"""^="(.*)"$|^'(?=[=+@\d-])(.*)""", r"\1\2", cell, flags=re.DOTALL)


def read_tables(path: Path) -> list[Table]:
    """A text file's one table, or a table for each sheet of a workbook, whatever it is named."""
    if not path.is_file():
        raise InputError("there is no such file")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_TABLE_BYTES // MB} MB")
    data = path.read_bytes()
    if data.startswith(OLD_EXCEL):
        raise InputError("it is an old or locked Excel workbook; save it as .xlsx or CSV")
    return _read_workbook(data) if data.startswith(b"PK\x03\x04") else [_read_text(data)]


def _read_text(data: bytes) -> Table:
    import chardet  # These take 0.2 s, which a run without a roster should not pay.
    import clevercsv

    encoding = chardet.detect(data, max_bytes=MAX_TABLE_BYTES)["encoding"]
    if encoding is None or data.startswith(b"%PDF"):
        raise InputError("it is neither text nor an .xlsx workbook")
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        raise InputError('its text is damaged; save it again as "CSV UTF-8"') from error
    dialect = clevercsv.Sniffer().sniff(
        text[:20_000].replace("\0", ""), delimiters=[",", ";", "\t"]
    )
    delimiter = (dialect and dialect.delimiter) or ","
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    csv.field_size_limit(MAX_TABLE_BYTES)  # Moodle's worksheet holds whole typed answers.
    try:
        rows = list(reader)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} has a misplaced quote ({error})") from error
    newline = re.search(r"\r\n|\n|\r", text)
    quote_all = text.startswith('"' + f'"{delimiter}"'.join(rows[0]) + '"') if rows else False
    return Table(rows, encoding, delimiter, newline[0] if newline else "\r\n", quote_all)


def _read_workbook(data: bytes) -> list[Table]:
    import openpyxl  # Slow to import, and most instructors never need it.

    with open_zip(data) as archive:
        if sum(info.file_size for info in archive.infolist()) > MAX_TABLE_BYTES:
            raise InputError(f"the workbook expands past the limit of {MAX_TABLE_BYTES // MB} MB")
    tables, cells = [], 0
    try:
        for sheet in openpyxl.load_workbook(io.BytesIO(data), True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some writers record the wrong size.
            tables.append(Table(from_workbook=True))
            for row in sheet.iter_rows():
                if (cells := cells + len(row) + 1) > MAX_CELLS:
                    raise InputError(f"the workbook has more than {MAX_CELLS:,} cells")
                tables[-1].rows.append([_as_text(cell) for cell in row])
    except (KeyError, OSError, SyntaxError, zipfile.BadZipFile) as error:
        raise InputError(
            "it is not an .xlsx workbook that can be read; save it as one, or as CSV"
        ) from error
    for table in tables:
        width = max(map(len, table.rows), default=0)
        table.rows = [row + [""] * (width - len(row)) for row in table.rows]
    return tables


def _as_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, int | float) and "%" in cell.number_format:  # 50% is stored as 0.5.
        return f"{100 * value:g}%"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)

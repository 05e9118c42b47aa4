"""Moodle: `Ada King_7_assignsubmission_file/hw.ipynb` is participant 7's."""

import re
from collections.abc import Collection
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

from floatlab.classroom.names import safe_id, squash
from floatlab.classroom.sites.site import Column, Feedback, GradeSheet, Match, Person, Site, Upload
from floatlab.classroom.sites.table import Table

if TYPE_CHECKING:
    from dateparser.date import DateDataParser

PATTERN = re.compile(
    r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+(?:_(?P<file>.*))?", re.DOTALL
)
# Moodle translates its worksheet. These are "No" and "Draft", as `squash` gives them.
NO = {"no", "nein", "non", "nee", "nao", "nej", "nei", "nie", "ne", "ei"}
DRAFT = ("draft", "entwurf", "brouillon", "borrador", "rascunho", "bozza", "concept", "utkast")


def read_uploads(matches: list[Match], known: Collection[str]) -> list[Upload]:
    return [
        Upload(
            m.file, safe_id(m.found["id"]), m.found["name"], m.filename(m.found["file"]), "moodle"
        )
        for m in matches
    ]


def read_number(text: str) -> float | None:
    """Moodle writes from 0 to 5 decimals and never groups thousands: "100.000" is 100."""
    return float(text.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?", text) else None


def read_sheet(table: Table, header: int) -> GradeSheet | None:
    """The headings and "Participant" may be in any language, so go by the shape of the columns."""
    if sum(map(bool, table.headings(header))) < 4 or not (found := _participants(table, header)):
        return None
    first, ids = found
    grade = _grade_column(table, header, list(ids))
    if grade is None:
        return None
    # With anonymous marking, only the status stands between the identifier and the grade.
    names = table.find(header, "fullname") or ([first + 1] if grade > first + 2 else [])
    others = [index for index in range(first + 1, grade) if index not in names]
    [maximum] = table.find(header, "maximumgrade", "scale")[:1] or [grade + 1]
    times = _submission_times(table, header, maximum, list(ids))
    people = [
        Person(
            row, id_, table.name(row, names), tuple(table.cell(row, i) for i in others), times[row]
        )
        for row, id_ in ids.items()
    ]
    heading = table.cell(header, grade)
    column = Column(grade, heading, heading, max(table.cell(row, maximum) for row in ids))
    # "Grade can be changed" follows the maximum, or the marking workflow's state after that.
    changeable = table.find(header, "gradecanbechanged") or [maximum + 1, maximum + 2]
    locked = {row for row in ids for i in changeable if squash(table.cell(row, i)) in NO}
    drafts = {p.row for p in people for cell in p.other_ids if _is_draft(cell)}
    everything = [index for index, heading in enumerate(table.headings(header)) if heading]
    return GradeSheet(SITE, table, [header], people, names, [column], everything, locked, drafts)


def _submission_times(table: Table, header: int, maximum: int, rows: list[int]) -> dict[int, str]:
    """ "Last modified (submission)" is the first column of dates after the maximum."""
    for index in table.find(header, "lastmodifiedsubmission") or (maximum + 2, maximum + 3):
        cells = {row: table.cell(row, index) for row in rows}
        if any(re.search(r"\d{4}", cell) for cell in cells.values()):
            return cells
    return dict.fromkeys(rows, "")


def read_time(text: str) -> datetime | None:
    """Reads "Monday, 1 February 2027, 11:59 PM" in any language, but not 01/02/2027."""
    is_clear = ":" in text and not re.search(r"(?<!\d)\d\d?[/.-]\d\d?[/.-]\d\d", text)
    return _time_parser().get_date_data(text).date_obj if is_clear and len(text) < 100 else None


@cache
def _time_parser() -> "DateDataParser":
    from dateparser.date import DateDataParser  # Slow to import, and only a due date needs it.

    return DateDataParser(settings={"STRICT_PARSING": True, "RETURN_AS_TIMEZONE_AWARE": False})


def _is_draft(cell: str) -> bool:
    """The status is like "Draft (not submitted) - 2 days late"."""
    return squash(cell.partition("(")[0]) in DRAFT


def _participants(table: Table, header: int) -> tuple[int, dict[int, str]] | None:
    """The column of "Participant 12", and each row's number."""
    headings = table.headings(header)
    [first] = table.find(header, "identifier") or [next(i for i, h in enumerate(headings) if h)]
    found = {
        row: match
        for row in table.filled_rows(after=header)
        if (match := re.fullmatch(r"(\D{2,}?)\s*(\d+)", table.cell(row, first)))
    }
    words = {squash(match[1]) for match in found.values()}
    if len(words) != 1 or re.search(r"\d$", table.cell(header, first)):
        return None
    return first, {row: match[2] for row, match in found.items()}


def _grade_column(table: Table, header: int, rows: list[int]) -> int | None:
    headings = table.headings(header)
    if {"identifier", "grade"} <= set(headings):
        return headings.index("grade")
    # The grade, then a maximum that everyone shares, then words: "Grade can be changed".
    for index in reversed(range(2, len(headings) - 3)):
        grades, maxima, words = ({table.cell(row, index + n) for row in rows} for n in range(3))
        if (
            len(maxima) == 1
            and read_number(maxima.pop())
            and all(not grade or read_number(grade) is not None for grade in grades)
            and all(word and not re.search(r"\d", word) for word in words)
        ):
            return index
    return None


def upload_advice(table: Table) -> list[str]:
    advice = [
        "Moodle skips anyone whose grade or feedback has changed since you downloaded the "
        'worksheet, unless you tick "Allow updating records that have been modified more recently".'
    ]
    if not (table.is_utf8 and table.delimiter == ","):
        advice.append(
            f"On Moodle's upload form, choose the encoding {table.encoding.upper()} "
            f"and the separator {table.delimiter!r}."
        )
    return advice


def feedback_file(feedback: Feedback) -> tuple[str, bytes]:
    """Moodle takes the second part between underscores as the participant's number."""
    name = " ".join(re.findall(r"[^\W_]+", feedback.latest.name))[:60] or "Participant"
    folder = f"{name}_{feedback.latest.student}_assignsubmission_file"
    return f"{folder}/feedback.html", feedback.page.encode()


SITE = Site(
    "Moodle",
    "grading worksheet",
    PATTERN,
    read_uploads,
    read_sheet,
    read_number,
    upload_advice,
    feedback_file,
    'In Moodle, choose "Upload multiple feedback files in a zip". It needs "Feedback files" on.',
)

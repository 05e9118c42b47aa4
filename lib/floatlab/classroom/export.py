"""Put an assignment's scores into the file that the instructor exported from the course site."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from floatlab.classroom.names import name_and_id, safe_id, squash
from floatlab.classroom.results import StudentResult
from floatlab.classroom.roster import Named, Roster
from floatlab.classroom.sites import SITES, find_grade_sheet
from floatlab.classroom.sites.site import Column, GradeSheet
from floatlab.classroom.sites.table import Table, read_tables
from floatlab.errors import InputError
from floatlab.storage import unused_name

# Canvas writes these for "excused" and "not assigned". A score would undo the decision.
DECIDED = ("EX", "N/A")


@dataclass
class FilledSheet:
    """What was written, and what the instructor should know before uploading it."""

    path: Path
    site: str
    column: str
    rows: list[int] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def fill_sheet(
    source: Path,
    site: str,
    results: Sequence[StudentResult],
    assignment: str,
    out: Path | None = None,
    column: str | None = None,
    scale: bool = True,
) -> FilledSheet:
    """Write a copy of `source` with the scores of those who are `graded`, and no other grade.

    A site takes every cell that differs from its own as a change, a blank one too. So any other
    grade in the copy would undo what has been entered there since the export.
    """
    try:
        sheet = _read_sheet(source, site)
        target = _choose_column(sheet, column, assignment)
        suffix = ".csv" if sheet.table.from_workbook else source.suffix
        path = out or source.with_name(f"{source.stem}-{assignment}{suffix}")
        filled = FilledSheet(path, sheet.site.name, target.heading)
        _fill(sheet, target, results, scale, filled)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    if path.exists() and path.samefile(source):
        raise InputError(f"{path} is the site's own export; choose another name with --out")
    if out and out.suffix.lower() not in (".csv", ".tsv", ".txt", ".xls"):
        raise InputError(f"{filled.site} takes grades as text; give --out a name ending in .csv")
    _keep_text_as_text(sheet)
    filled.notices += sheet.site.upload_advice(sheet.table)
    rows, columns = sheet.header_rows + sorted(filled.rows), {*sheet.always_sent, target.index}
    data = _part(sheet.table, rows, sorted(columns)).to_bytes()
    filled.path = out or unused_name(path, data)
    filled.path.write_bytes(data)
    return filled


def _read_sheet(source: Path, site: str) -> GradeSheet:
    sheet, wanted = find_grade_sheet(read_tables(source)), SITES[site]
    if sheet is None:
        raise InputError(f"it is not a {wanted.name} {wanted.sheet_name}")
    if sheet.site is not wanted:
        found = sheet.site.name
        raise InputError(f"it is {found}'s, not {wanted.name}'s; pass it with --{found.lower()}")
    return sheet


def _part(table: Table, rows: list[int], columns: list[int]) -> Table:
    padded = (table.rows[row] + [""] * (columns[-1] + 1) for row in rows)
    return replace(table, rows=[[cells[column] for column in columns] for cells in padded])


def _choose_column(sheet: GradeSheet, asked: str | None, assignment: str) -> Column:
    columns = sheet.columns
    if sheet.site.name == "Moodle":  # A worksheet belongs to one assignment.
        return columns[0]
    # "02_bias" finds "02 Bias" and "Homework 2: bias".
    wanted = _words(asked or assignment)
    topic = wanted if asked else re.sub(r"^ \d+ (?=.)", " ", wanted)
    for found in (
        [c for c in columns if wanted in (_words(c.heading), _words(c.title))],
        [c for c in columns if _shortened(c.title) == _shortened(asked or assignment)],
        [c for c in columns if topic in _words(c.heading) and (asked or _fits(c, assignment))],
    ):
        if len(found) == 1:
            return found[0]
    if not columns:
        raise InputError(f"it has no grade column; add the assignment in {sheet.site.name} first")
    listing = "".join(f"\n  {column.heading}" for column in columns)
    raise InputError(
        f"no single column is named for {asked or assignment!r}; choose one with --column:{listing}"
    )


def _fits(column: Column, assignment: str) -> bool:
    """Another column's grades must not be written over: "Quiz on bias" is not "02_bias"."""
    extra = set(_words(column.title).split()) - set(_words(assignment).split())
    return all(
        re.fullmatch(r"(hw|homework|lab|assignment|exercises?|floatlab|week|lesson)?\d*", word)
        for word in extra
    )


def _shortened(title: str) -> str:
    """The same for "hw1", "HW 01" and "Homework 1"."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", squash(title).replace("homework", "hw"))


def _words(text: str) -> str:
    """Words with a space on either side of each, so that `in` finds only whole ones."""
    words = map(squash, re.split(r"[\W_]+", text))
    return f" {' '.join(filter(None, words))} "


def _fill(
    sheet: GradeSheet,
    column: Column,
    results: Sequence[StudentResult],
    scale: bool,
    filled: FilledSheet,
) -> None:
    table, read_number = sheet.table, sheet.site.read_number
    maximum = read_number(column.maximum)
    if column.maximum and maximum is None:
        raise InputError(f"full marks are {column.maximum!r}; the site must grade this in points")
    ours = results[0].max_score
    factor = maximum / ours if scale and maximum and ours else 1
    if scale and not column.maximum:
        filled.notices.append(f"The file gives no full marks, so the scores are out of {ours:g}.")
    if factor != 1:
        filled.notices.append(f"Scores out of {ours:g} are scaled to {maximum:g}.")
    mark = "," if _uses_decimal_comma(sheet, column) else "."
    rows = _find_rows(sheet, results)
    for result in results:
        row, notice = rows.get(result.student), ""
        if result.score is None:
            notice = f"{result.status}, so their grade on the site is left as it is"
        elif isinstance(row, str) or row is None:
            notice = row or "graded, but no row is clearly theirs"
        elif (before := table.cell(row, column.index)).upper() in DECIDED:
            notice = f"marked {before} on the site, and left so"
        elif row in sheet.locked:
            notice = (
                f"their grade of {result.score * factor:.2f} is left out: the site has it locked"
            )
        else:
            text = f"{result.score * factor:.2f}".rstrip("0").rstrip(".")
            table.put(row, column.index, text.replace(".", mark))
            filled.rows.append(row)
            if row in sheet.drafts:
                notice = "graded, but the site calls their work a draft that was not submitted"
            if read_number(before) not in (None, float(text)):
                notice = "; ".join(filter(None, [notice, f"{before} on the site becomes {text}"]))
        if notice:
            filled.notices.append(f"{name_and_id(result.name, result.student)}: {notice}")


def _find_rows(sheet: GradeSheet, results: Sequence[StudentResult]) -> dict[str, int | str]:
    """Each student's row, or why it cannot be given to them."""
    _refuse_groups(sheet, results)
    roster = Roster(sheet.people, has_site_ids=True)
    rows = {safe_id(person.id): person.row for person in sheet.people}
    # Another site's number means someone else here, or nobody, so only the name can be used.
    foreign = SITES.keys() - {sheet.site.name.lower()}
    handed_in = {}
    for result in (each for each in results if each.status != "missing"):
        prefix = f"{result.site}:" if result.site in foreign and result.student.isdigit() else ""
        handed_in[Named(prefix + result.student, result.name)] = result
    matches = roster.match(handed_in)
    if not matches:
        raise InputError("none of the graded students is in it; is it from this assignment?")
    owners = {matches[who.student]: handed_in[who] for who in handed_in if who.student in matches}
    found: dict[str, int | str] = {result.student: rows[s.id] for s, result in owners.items()}
    for who, result in handed_in.items():
        listed = roster.find(who)
        if listed in owners and owners[listed] is not result and not result.site:
            # An emailed file under a login, say. It may be the newer of the two.
            found[owners[listed].student] = found[result.student] = (
                f"{owners[listed].student} and {result.student} seem to be one student, so "
                "neither is exported; grade again with this file as the --roster"
            )
    return found


def _refuse_groups(sheet: GradeSheet, results: Sequence[StudentResult]) -> None:
    """Moodle numbers groups and participants apart, so group 5's grade would go to a stranger."""
    cells = {squash(cell) for person in sheet.people for cell in person.other_ids}
    cells -= {squash(person.name) for person in sheet.people} | {""}
    for result in results if sheet.site.name == "Moodle" else ():
        if (
            result.student.isdigit()
            and result.name != result.student
            and squash(result.name) in cells
        ):
            raise InputError(f"{result.name} is a group; only individual work can be exported")


def _uses_decimal_comma(sheet: GradeSheet, column: Column) -> bool:
    cells = [column.maximum] + [
        sheet.table.cell(person.row, other.index)
        for other in sheet.columns
        for person in sheet.people
    ]
    # The last mark is the decimal one, if the number that the site means ends there.
    marks = (re.fullmatch(r"([\d.,]*\d)([.,])\d+", cell) for cell in cells)
    for mark in filter(None, marks):
        if int(sheet.site.read_number(mark[0]) or 0) == int(re.sub(r"\D", "", mark[1])):
            return mark[2] == ","
    return False


def _keep_text_as_text(sheet: GradeSheet) -> None:
    """Students choose their names, and the instructor may well open the file in Excel."""
    for row in sheet.table.rows:
        for index, cell in enumerate(row):
            starts = "=+-@" if index in sheet.name_columns else "="
            # Canvas wraps such a name as ="...", which is sound unless the name has a quote.
            if cell.lstrip()[1:] and cell.lstrip()[0] in starts:
                row[index] = cell if re.fullmatch(r'="[^"]*"', cell) else "'" + cell

"""Canvas: `kingada_LATE_101_9001_hw.ipynb` is user 101's attachment 9001, handed in late."""

import io
import re
import statistics
import zipfile
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from floatlab.classroom.names import safe_id, squash
from floatlab.classroom.pages.as_notebook import page_as_notebook
from floatlab.classroom.sites.site import Column, Feedback, GradeSheet, Match, Person, Site, Upload
from floatlab.classroom.sites.table import Table, read_number
from floatlab.errors import InputError

_UPLOAD = r"(?:(?P<attachment>[1-9]\d*)_(?P<file>.+)|(?P<typed>text|link)\.html)"
# The student chooses the end of the name, so this takes the earliest match.
PATTERN = re.compile(
    r"(?:(?P<hidden_late>LATE_)?(?P<anonymous>anon_[A-Za-z0-9]{5})"
    rf"|(?P<name>.*?)_(?P<late>(?i:late)_)?(?P<id>[1-9]\d*))_{_UPLOAD}",
    re.DOTALL,
)
WITH_A_DATE = re.compile(r".*?_(19|20)\d\d_1[0-2]_[0-3]?\d(\D.*)?", re.DOTALL)
IDENTITY = (
    "student",
    "lastname",
    "firstname",
    "id",
    "sisuserid",
    "sisloginid",
    "integrationid",
    "rootaccount",
    "section",
)


def read_uploads(matches: list[Match], known: Collection[str]) -> list[Upload]:
    """`quill_2_101_9001_hw` may be quill's `9001_hw`, or quill_2's `hw`. The others decide."""
    first = [_upload(match) for match in matches]
    second = list(map(_with_longer_name, matches, first))
    names = defaultdict(set)
    for upload in first:
        names[upload.student].add(upload.name)
    # Canvas numbers attachments as they come, so those of one download are close together.
    sure = [one.order for one, other in zip(first, second, strict=True) if one.order and not other]
    usual = statistics.median_high(sure or [upload.order for upload in first])

    def is_usual(upload: Upload) -> bool:
        return usual / 4 < upload.order < usual * 4

    def likelier(one: Upload, other: Upload | None) -> Upload:
        if other is None:
            return one
        if (one.student in known) != (other.student in known):
            return one if one.student in known else other
        if len(names[one.student]) > 1 and not (sure and is_usual(one)):
            return other
        return other if is_usual(other) and not is_usual(one) else one

    return list(map(likelier, first, second))


def _upload(match: Match) -> Upload:
    found = match.found
    return Upload(
        match.file,
        student=safe_id(found["id"] or found["anonymous"]),
        name=found["name"] or found["anonymous"] or found["id"],
        filename=match.filename(found["file"]) or f"{found['typed']}.html",
        site="canvas",
        late=bool(found["late"] or found["hidden_late"]),
        order=int(found["attachment"] or 0),
    )


def _with_longer_name(match: Match, upload: Upload) -> Upload | None:
    """The reading in which the first number is the end of the student's name, if there is one."""
    rest = re.fullmatch(_UPLOAD, match.found["file"] or "", re.DOTALL)
    if not rest or upload.late or match.found["anonymous"]:
        return None
    return replace(
        upload,
        student=str(upload.order),
        name=f"{upload.name}_{upload.student}",
        filename=match.filename(rest["file"]) or rest[0],
        order=int(rest["attachment"] or 0),
    )


def read_sheet(table: Table, header: int) -> GradeSheet | None:
    headings = table.headings(header)
    names = table.find(header, "student") or table.find(header, "firstname", "lastname")
    titled = {
        index: found[1]
        for index in range(len(headings))
        if (found := re.fullmatch(r"(.*?)\s*\(\d+\)", table.cell(header, index), re.DOTALL))
    }
    is_canvas = titled or "sisloginid" in headings or {"student", "section"} <= set(headings)
    if not (names and "id" in headings and is_canvas):
        return None
    others = table.find(header, "sisloginid", "sisuserid", "integrationid")
    people, points = [], None
    for row in table.filled_rows(after=header):
        name, student = table.name(row, names), table.id(row, headings.index("id"))
        if squash(name) == "pointspossible":
            points = row
        elif student and squash(student) != "id" and name not in ("Student, Test", "Test Student"):
            people.append(Person(row, student, name, tuple(table.cell(row, i) for i in others)))
    columns = [
        Column(index, table.cell(header, index), title, table.cell(points, index) if points else "")
        for index, title in titled.items()
    ]
    # Totals are marked "(read only)", and one for a grading period may end in "(2026)".
    columns = [column for column in columns if not column.maximum.startswith("(")]
    identity = table.find(header, *IDENTITY)
    header_rows = [header, points] if points else [header]
    return GradeSheet(SITE, table, header_rows, people, names, columns, identity)


def upload_advice(table: Table) -> list[str]:
    if table.is_utf8 and table.delimiter in ",;":
        return []
    return ['Canvas reads only UTF-8 CSV: save the file as "CSV UTF-8" to upload it.']


def feedback_file(feedback: Feedback) -> tuple[str, bytes]:
    """Canvas attaches the file to a comment, under the name of the student's own upload.

    So it must be the same kind of file. The first two numbers in its name say whose upload.
    """
    latest, own_name = feedback.latest, feedback.latest.uploaded_as.lower()
    if not latest.order:
        raise InputError("they uploaded no file that a comment could answer")
    name = "" if latest.student.startswith("anon_") else f"{_letters(latest.name)}_"
    start = f"{name}{latest.student}_{latest.order}_feedback"
    if own_name.endswith(".zip"):
        inner = io.BytesIO()
        with zipfile.ZipFile(inner, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("feedback.html", feedback.page)
        return f"{start}.zip", inner.getvalue()
    if own_name.endswith((".html", ".htm")):
        return f"{start}.html", feedback.page.encode()
    if own_name.endswith((".pdf", ".doc", ".docx", ".odt", ".png", ".jpg", ".jpeg", ".py")):
        raise InputError(f"Canvas would name it {latest.uploaded_as}, which would not open")
    return f"{start}.ipynb", page_as_notebook(feedback.page)


def _letters(name: str) -> str:
    """A start for a file's name that Canvas cannot take for a number, or for an anonymous id."""
    letters = re.sub(r"[^a-z]", "", squash(name))[:60]
    return letters if letters not in ("", "anon") else "student"


SITE = Site(
    "Canvas",
    "gradebook export",
    PATTERN,
    read_uploads,
    read_sheet,
    read_number,
    upload_advice,
    feedback_file,
    'In Canvas, choose "Re-Upload Submissions" on the assignment. Each upload adds a comment.',
    WITH_A_DATE,
)

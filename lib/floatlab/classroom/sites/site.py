"""What a site's module provides: whose each downloaded file is, and where grades go."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from floatlab.classroom.attempts import Attempt
from floatlab.classroom.sites.table import Table
from floatlab.grading.files import File


@dataclass(frozen=True)
class Match:
    """The outermost part of a file's path that fits a site's pattern, and how deep it lies."""

    file: File
    depth: int
    found: re.Match[str]

    def filename(self, own_part: str | None) -> str:
        return "/".join(filter(None, (own_part, *self.file.parts[self.depth + 1 :])))


@dataclass(frozen=True)
class Upload:
    """A file, and what its name says about it. `site` is empty for one that no site named."""

    file: File
    student: str
    name: str
    filename: str  # As the student named it; empty for what the site itself added.
    site: str = ""
    late: bool = False
    submitted: datetime | None = None
    order: int = 0  # Larger for a later upload.


@dataclass(frozen=True)
class Person:
    """One student's row."""

    row: int
    id: str
    name: str
    other_ids: tuple[str, ...] = ()
    handed_in: str = ""  # When, in the site's own words.


@dataclass(frozen=True)
class Column:
    """A column that takes grades. `maximum` is the site's own spelling of full marks."""

    index: int
    heading: str
    title: str
    maximum: str


@dataclass(frozen=True)
class GradeSheet:
    """A site's export. An upload needs the `header_rows`, and the columns in `always_sent`."""

    site: "Site"
    table: Table
    header_rows: list[int]
    people: list[Person]
    name_columns: list[int]
    columns: list[Column]
    always_sent: list[int]
    locked: set[int] = field(default_factory=set)  # Rows whose grade the site will not change.
    drafts: set[int] = field(default_factory=set)  # Rows whose work was never submitted.


@dataclass(frozen=True)
class Feedback:
    """A student's page, and their latest attempt on the site."""

    page: str
    latest: Attempt


@dataclass(frozen=True)
class Site:
    name: str
    sheet_name: str  # What the site calls the file that takes grades.
    pattern: re.Pattern[str]
    read_uploads: Callable[[list[Match], Collection[str]], list[Upload]]  # Given the known ids.
    read_sheet: Callable[[Table, int], GradeSheet | None]
    read_number: Callable[[str], float | None]
    upload_advice: Callable[[Table], list[str]] = lambda _: []
    # A name and a file for the zip that the site takes back. InputError says why there is none.
    feedback_file: Callable[[Feedback], tuple[str, bytes]] | None = None
    feedback_advice: str = ""
    lookalike: re.Pattern[str] | None = None  # Names that fit `pattern`, but that people choose.

    def matches(self, files: Sequence[File]) -> list[Match]:
        matches = []
        for file in files:
            for depth, part in enumerate(file.parts):
                if found := self.pattern.fullmatch(part):
                    matches.append(Match(file, depth, found))
                    break
        return matches

"""A class list that an instructor typed or got from the registry, with or without headings."""

import re
from collections import Counter
from collections.abc import Sequence

from floatlab.classroom.sites.site import Person
from floatlab.classroom.sites.table import HEADER_SEARCH_ROWS, Table
from floatlab.errors import InputError

# Headings as `Table.headings` gives them. The first kind of id that a student has becomes theirs.
IDS = [
    re.compile(pattern)
    for pattern in (
        r"(student|user)?ids?|identifier",
        r"(sis)?(user(name)?|login(id|name)?)s?|netid|uid|unikey",
        r"(student|id|matric\w*|matrikel|registration|roll)(number|nummer|no|nr)|sid|\w+userid",
        r"(student)?e?mail(address|adresse)?",
    )
]
NAME_PARTS = [
    re.compile(r"(first|given|fore)names?|first|vorname|prenom"),
    re.compile(r"(last|family|sur)names?|last|nachname|nom|apellidos?"),
]
FULL_NAME = re.compile(r"(full|student)?names?|students?|nombre")


def read_people(tables: Sequence[Table]) -> list[Person]:
    """The students under the first row of known headings or, without any, in the first table."""
    for table in tables:
        rows = table.filled_rows()[:HEADER_SEARCH_ROWS]
        # A note such as "Students: 40" above the table has fewer headings than the header has.
        header = max(rows, key=lambda row: sum(map(len, _columns(table, row))), default=None)
        if header is not None and any(_columns(table, header)):
            return _without_namesakes(_under_header(table, header))
    table = next((table for table in tables if table.filled_rows()), Table())
    return _without_namesakes([_bare_row(table, row) for row in _data_rows(table, -1)])


def _columns(table: Table, row: int) -> tuple[list[int], list[int]]:
    """The columns of ids and of names, if this row is the header."""

    def headed(*patterns: re.Pattern[str]) -> list[int]:
        return [i for p in patterns for i, h in enumerate(table.headings(row)) if p.fullmatch(h)]

    parts, whole = headed(*NAME_PARTS), headed(FULL_NAME)
    ids = headed(*IDS)
    if len(whole) > 1:  # "student,name": the first of the two is the id.
        ids, whole = [*ids, whole[0]], whole[1:]
    return ids, parts if len(parts) > 1 else parts + whole[:1]


def _data_rows(table: Table, header: int) -> list[int]:
    return [
        row
        for row in table.filled_rows(after=header)
        if not table.cell(row, 0).startswith("#")
        and (header < 0 or table.headings(row) != table.headings(header))
    ]


def _under_header(table: Table, header: int) -> list[Person]:
    ids, names = _columns(table, header)
    rows = _data_rows(table, header)
    if not ids:  # Ids under a heading that is not known still tell namesakes apart.
        ids = [
            column
            for column in range(len(table.rows[header]))
            if column not in names
            and len({table.cell(row, column) for row in rows}) == len(rows)
            and all(len(table.cell(row, column)) > 3 for row in rows)
            and all(_looks_like_id(table.cell(row, column)) for row in rows)
        ]
    people = [_person(table, row, ids, names) for row in rows]
    return [person for person in people if person.id]


def _bare_row(table: Table, row: int) -> Person:
    filled = [column for column in range(len(table.rows[row])) if table.cell(row, column)]
    ids = [column for column in filled if _looks_like_id(table.cell(row, column))]
    return _person(table, row, ids, [column for column in filled if column not in ids])


def _looks_like_id(text: str) -> bool:
    """Yes for "aking", "A0012" and "ada@example.edu"; no for "King" and "Ada King"."""
    return " " not in text and (text.islower() or bool(re.search(r"[\d@_]", text)))


def _person(table: Table, row: int, ids: list[int], names: list[int]) -> Person:
    name = table.name(row, names)
    known = [text for column in ids if (text := table.id(row, column))]
    return Person(row, known[0] if known else name, name, tuple(known))


def _without_namesakes(people: list[Person]) -> list[Person]:
    count = Counter(person.id for person in people)
    for person in people:
        if count[person.id] > 1 and not person.other_ids:
            raise InputError(f"{person.name} is listed twice; add a column of ids or emails")
    return people

"""Blackboard: `HW1_aking_attempt_2026-03-02-10-00-00_hw.ipynb` is one of aking's attempts."""

import contextlib
import os
import re
from collections.abc import Collection
from datetime import datetime

from floatlab.classroom.names import safe_id
from floatlab.classroom.sites.site import Column, GradeSheet, Match, Person, Site, Upload
from floatlab.classroom.sites.table import NUMBER, Table, read_number
from floatlab.errors import InputError

# The word before the time follows the instructor's language: "attempt", "poging", "Versuch".
PATTERN = re.compile(
    r"(?P<id>.+?_.+?)_[^_\d]+_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)", re.DOTALL
)
# The first line of the receipt that Blackboard adds to each attempt: "Name: Ada King (aking)".
RECEIPT = re.compile(r"[^:\n]*:\s*(?P<name>.*?)\s*\((?P<username>[^()]+)\)\s*")
COLUMN = re.compile(r"(?P<title>.*?)\s*(?P<points>\[[^][]*\])?\s*\|\d+")


def read_uploads(matches: list[Match], known: Collection[str]) -> list[Upload]:
    # Both halves of "{assignment}_{username}" may hold underscores. The receipt knows the
    # username; without one, the assignment is what all the names have in common, unless that
    # would cut a known username short.
    shared = os.path.commonprefix([match.found["id"] for match in matches])  # noqa: RUF071
    title_length = shared.rfind("_") + 1
    people = {m.found["id"]: person for m in matches if (person := _receipt(m))}
    uploads = []
    for match in matches:
        parts = match.found["id"].split("_")
        endings = ("_".join(parts[start:]) for start in range(1, len(parts)))
        rest = max(
            match.found["id"][title_length:], *filter(known.__contains__, endings), "", key=len
        )
        username, name = people.get(match.found["id"], (rest, rest))
        time = None
        with contextlib.suppress(ValueError):
            time = datetime.strptime(match.found["time"], "%Y-%m-%d-%H-%M-%S")
        who = safe_id(username), name, match.filename(match.found["file"])
        uploads.append(Upload(match.file, *who, "blackboard", submitted=time))
    return uploads


def _receipt(match: Match) -> tuple[str, str] | None:
    if match.filename(match.found["file"]):
        return None
    with contextlib.suppress(InputError):
        first_line = match.file.head(400).decode("utf-8-sig", "replace").partition("\n")[0]
        found = RECEIPT.fullmatch(first_line)
        if found and match.found["id"].endswith("_" + found["username"]):
            return found["username"], found["name"]
    return None


def read_sheet(table: Table, header: int) -> GradeSheet | None:
    headings = table.headings(header)
    columns = [
        Column(index, found[0], found["title"], points[0] if points else "")
        for index in range(len(headings))
        if (found := COLUMN.fullmatch(table.cell(header, index)))
        for points in [NUMBER.search(found["points"] or "")]
    ]
    if not columns:
        return None
    # The headings follow the instructor's language, and the order is last, first, username.
    start = next(index for index, heading in enumerate(headings) if heading)
    [username] = table.find(header, "username") or [start + 2]
    names = table.find(header, "firstname", "lastname") or [start + 1, start]
    others = table.find(header, "studentid")
    people = [
        Person(row, user, table.name(row, names), tuple(table.cell(row, i) for i in others))
        for row in table.filled_rows(after=header)
        if (user := table.id(row, username)) and user != table.cell(header, username)
    ]
    identity = [*range(start, columns[0].index), *names, username]
    return GradeSheet(SITE, table, [header], people, names, columns, identity)


SITE = Site("Blackboard", "grade download", PATTERN, read_uploads, read_sheet, read_number)

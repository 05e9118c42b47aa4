"""Checking typed marks against the gradebook, and storing all of them or none."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

from floatlab.classroom.course import Course
from floatlab.classroom.marks.items import DAYS_LATE, Item, Marking, fingerprint
from floatlab.classroom.marks.reading import TypedRow, read_rows
from floatlab.classroom.names import squash
from floatlab.classroom.records import Records
from floatlab.classroom.results import class_of
from floatlab.classroom.sites.table import ROUNDED_ID, plain_id
from floatlab.classroom.write_up import ClassRun, write_up
from floatlab.errors import InputError

CLEAR = "clear"  # Typed for a mark or a comment, it removes the one that is stored.
MOST_FAULTS = 50
Value = TypeVar("Value", float, str)


class Changes(Generic[Value]):
    """New marks, or new comments, by student and cell."""

    def __init__(self, force: bool) -> None:
        self.force = force
        self.to_store: dict[tuple[str, str], Value | None] = {}
        self.overtaken = 0  # Cells that were left as written, but have been changed elsewhere.
        self.typed: dict[tuple[str, str], tuple[Value | None, str]] = {}  # With its first row.

    def add(
        self, key: tuple[str, str], new: Value | None, now: Value | None, then: str, place: str
    ) -> None:
        """`now` is in the gradebook, and `then` is the fingerprint of what the sheet was given."""
        if fingerprint(new) == then:  # The marker left it as it was.
            self.overtaken += fingerprint(now) != then
            return
        other, other_place = self.typed.setdefault(key, (new, place))
        if fingerprint(other) != fingerprint(new):
            raise InputError(f"it has {_shown(new)}, but {other_place} has {_shown(other)}")
        if fingerprint(new) == fingerprint(now):
            return
        if fingerprint(now) not in (then, fingerprint(None)) and not self.force:
            raise InputError(
                f"it has {_shown(new)}, but {_shown(now)} has been stored since the sheet was "
                "written. To replace that, add --force"
            )
        self.to_store[key] = new


def store_marks(course: Course, name: str, paths: Sequence[Path], force: bool) -> ClassRun:
    """`force` lets a sheet replace what has been stored since it was written."""
    rows = [row for path in paths for row in read_rows(path) if row.mark or row.comment]
    with course.locked():
        marking, faults = Marking.read(course, name), []
        checker = _Checker(marking, force)
        for row in rows:
            try:
                checker.add(row)
            except InputError as error:
                faults.append(f"  {row.place}: {error}")
        if faults:
            more = [f"  ... and {len(faults) - MOST_FAULTS} more"] * (len(faults) > MOST_FAULTS)
            lines = ["nothing was stored. Mend these rows, and run this again:"]
            raise InputError("\n".join([*lines, *faults[:MOST_FAULTS], *more]))
        marks, comments = checker.marks.to_store, checker.comments.to_store
        _store(marking, marks, comments)
        stored = f"Marks stored: {len(marks)}. Comments stored: {len(comments)}."
        remarks = [stored]
        for row in [each for each in rows if each.guessed_encoding and not each.comment.isascii()][
            :1
        ]:
            remarks.append(
                f"{row.place} was read as {row.guessed_encoding}: {row.comment!r:.80}. If that is "
                'garbled, save the sheet as "CSV UTF-8", and run this again with --force.'
            )
        if overtaken := checker.marks.overtaken + checker.comments.overtaken:
            remarks.append(
                f"Cells that are as the sheet was written, and so do not undo a later change: "
                f"{overtaken}. To go back, use a new sheet."
            )
        return write_up(course, marking.assignment, remarks)


class _Checker:
    def __init__(self, marking: Marking, force: bool) -> None:
        self.marks, self.comments = Changes[float](force), Changes[str](force)
        self.class_ = class_of(marking.results)
        self.by_work = {item.work: item for item in marking.items}
        self.by_student: dict[str, dict[str, Item]] = {}
        for item in marking.items:
            self.by_student.setdefault(item.result.student, {})[item.question] = item

    def add(self, row: TypedRow) -> None:
        work, *as_written = row.version.lower().removeprefix("v").split("_")
        item = self._item(row, self.by_work.get(work))
        if row.version and work not in self.by_work:
            raise InputError(
                "this row is of other work than what now counts, or its points have changed. "
                "Delete it, and mark that answer in a new sheet"
            )
        # A row that was copied to mark something else has the version of its original.
        old_mark, old_comment = (*as_written, "", "")[:2] if work == item.work else ("", "")
        student = item.result.student
        if row.mark:
            mark = _read_mark(row.mark, item)
            self.marks.add((student, item.question), mark, item.mark, old_mark, row.place)
            if mark is None and item.has_outdated_mark:  # The sheet showed none, but one is stored.
                self.marks.to_store[student, item.question] = None
        if row.comment and not item.comment_cell:
            raise InputError(f"{item.question} takes no comment")
        if row.comment:
            key, comment = (student, item.comment_cell), row.comment
            new = None if comment.lower() == CLEAR else comment
            self.comments.add(key, new, item.comment, old_comment, row.place)

    def _item(self, row: TypedRow, as_written: Item | None) -> Item:
        if as_written and ROUNDED_ID.fullmatch(row.student):
            found = {as_written.result.student}  # A spreadsheet has rounded a long id.
        else:
            found = {each.id for each in self.class_.meant_by(plain_id(row.student))}
        if len(found) != 1:
            fits = f"fits {' and '.join(sorted(found))}" if found else "is not in this class"
            raise InputError(f"the student {row.student!r:.60} {fits}")
        if not (items := self.by_student.get(found.pop())):
            raise InputError(f"{row.student} has no graded work; `floatlab grade` says why")
        wanted = squash(row.question)
        for spelling in (wanted, f"check{wanted}"):
            for name, item in items.items():
                if squash(name) == spelling:
                    return item
        raise InputError(f"there is no question {row.question!r:.60}, only {', '.join(items)}")


def _read_mark(text: str, item: Item) -> float | None:
    if text.lower() == CLEAR:
        return None
    number, _, out_of = text.replace(",", ".").partition("/")
    try:
        mark = float(number)
        is_readable = float(out_of or item.out_of) == item.out_of
    except ValueError:
        is_readable = False
    if not is_readable:
        raise InputError(
            f"the mark {text!r:.40} is not a number out of {item.out_of:g}. Type a plain one, "
            "such as 2: a spreadsheet may turn 2/3 into a date"
        )
    if not 0 <= mark <= item.out_of:
        advice = "" if item.out_of else ". Give it points in the source notebook first"
        raise InputError(f"the mark {text} is not between 0 and {item.out_of:g}{advice}")
    return mark


def _shown(value: float | str | None) -> str:
    return f"{value:g}" if isinstance(value, float) else f"{value or CLEAR!r:.60}"


def _store(
    marking: Marking,
    marks: Mapping[tuple[str, str], float | None],
    comments: Mapping[tuple[str, str], str | None],
) -> None:
    """In one transaction."""
    name = marking.assignment.name
    with marking.course.gradebook() as book:
        days = {}
        for (student, cell), mark in marks.items():
            if cell == DAYS_LATE:
                days[student, marking.counted[student].digest] = mark
            else:
                book.put_mark(name, student, cell, mark)
        for (student, cell), comment in comments.items():
            book.put_comment(name, student, cell, comment)
        if days:
            records = Records(book, name)
            records.put_attempts(
                [
                    replace(each, days_late=days.get((each.student, each.digest), each.days_late))
                    for each in records.attempts()
                ]
            )

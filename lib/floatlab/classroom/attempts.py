"""Every file that was handed in is an attempt. Which one counts is derived from them all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Attempt:
    """One file, known by its `digest`. A student's attempts are kept in the order first seen.

    A file that a site lists again, with another order or time, is recorded again.
    """

    student: str
    digest: str
    source: str  # The download, and the file in it.
    label: str = ""  # The id that it came under, such as "Ada King" for student 101.
    name: str = ""
    site: str = ""  # Empty for a file that came by hand.
    order: int = 0  # Canvas's attachment number.
    submitted: datetime | None = None  # Blackboard's time, or that of nbgrader's exchange.
    late: bool = False
    problem: str | None = None  # Why it cannot be graded.
    typed_id: str = ""
    note: str = ""
    first_seen: datetime | None = None
    withdrawn: bool = False
    corrected_time: datetime | None = None  # From the instructor, or from Moodle's worksheet.
    days_late: float | None = None  # From the sheet of marks.
    uploaded_as: str = ""  # The student's own name for the file, or for the zip around it.

    @property
    def filename(self) -> str:
        """Its name in the course's attempts/ folder."""
        return self.digest[:12] + (".unreadable" if self.problem else ".ipynb")

    def is_earlier_on_the_site(self, other: "Attempt") -> bool:
        if self.submitted and other.submitted:
            return self.submitted < other.submitted
        return 0 < self.order < other.order


def by_student(attempts: Iterable[Attempt]) -> dict[str, list[Attempt]]:
    students = defaultdict(list)
    for attempt in attempts:
        students[attempt.student].append(attempt)
    return dict(students)


def is_new(attempt: Attempt, known: Sequence[Attempt]) -> bool:
    """A known file is news only if its site says something new of it."""
    same = [each for each in known if each.digest == attempt.digest]
    said = {(each.order, each.submitted, each.late) for each in same}
    said.add((0, None, False))
    return not same or (attempt.order, attempt.submitted, attempt.late) not in said


def newest(attempts: Sequence[Attempt]) -> Attempt | None:
    """By the site's order where two both have one, and else by when the file was first seen."""
    withdrawn = {attempt.digest for attempt in attempts if attempt.withdrawn}
    attempts = [attempt for attempt in attempts if attempt.digest not in withdrawn]
    digests = [attempt.digest for attempt in attempts]
    standing = [a for a in attempts if not any(map(a.is_earlier_on_the_site, attempts))]
    return max(standing, key=lambda attempt: digests.index(attempt.digest), default=None)


def counted(attempts: Sequence[Attempt]) -> Attempt | None:
    """The newest readable attempt."""
    return newest([attempt for attempt in attempts if not attempt.problem])


def counted_by_student(attempts: Iterable[Attempt]) -> dict[str, Attempt]:
    """Those who have nothing readable are left out."""
    found = {student: counted(theirs) for student, theirs in by_student(attempts).items()}
    return {student: attempt for student, attempt in found.items() if attempt}


def arrival(attempt: Attempt, attempts: Sequence[Attempt]) -> tuple[datetime | None, bool]:
    """When this file was first handed in, and whether its site calls that late.

    A file that came by hand has the time of the last one that a site dated before it.
    """
    same = [each for each in attempts if each.digest == attempt.digest]
    dated = [each for each in attempts if each.submitted or each.late or each.order]
    if corrected := next(filter(None, (each.corrected_time for each in same)), None):
        return corrected, any(each.late for each in same)
    if same[0] not in dated:
        before = [each for each in attempts[: attempts.index(same[0])] if each in dated]
        return arrival(replaced, attempts) if (replaced := newest(before)) else (None, False)
    time = min((each.submitted for each in same if each.submitted), default=None)
    # Only a site that numbers its files says "on time" by saying nothing.
    on_time = any(each.order and not each.late for each in same)
    return time, any(each.late for each in same) and not on_time


def days_late(attempt: Attempt, attempts: Sequence[Attempt]) -> float | None:
    """What the instructor has said of this file, or of the one that it came by hand to correct."""
    for each in reversed(attempts[: attempts.index(attempt) + 1]):
        if (each is attempt or not each.withdrawn) and (each.days_late is not None or each.site):
            return each.days_late
    return None

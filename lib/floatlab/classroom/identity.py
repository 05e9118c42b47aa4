"""Whose attempt is it? One student's work must never become another's.

A site's id is taken as it is. A file that came by hand has only a label, such as `101`, `aking`
or `Ada King`, which may mean a student who is known already.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from floatlab.classroom.attempts import Attempt, by_student, is_new
from floatlab.classroom.download import Download
from floatlab.classroom.names import may_be_one_person, name_keys, squash
from floatlab.classroom.roster import Named, Roster
from floatlab.classroom.sites import SITES
from floatlab.classroom.sites.plain import without_copy_mark
from floatlab.errors import InputError


class Unclear(InputError):
    def __init__(self, attempt: Attempt, why: str) -> None:
        super().__init__(
            f"it is unclear whose work {attempt.source} is: {why}. Nothing was changed. Grade that "
            "file by itself, with --student ID, and then run this command again."
        )


def add_attempts(
    known: Sequence[Attempt],
    arrived: Sequence[Attempt],
    roster: Roster,
    download: Download | None,
    assignment: str,
) -> tuple[list[Attempt], list[str]]:
    """The known attempts and then the new, each under its student; and whose each arrival is."""
    _refuse_second_site([*known, *arrived])
    students = _Students(roster)
    groups = by_student(known)
    for attempt in arrived:
        if attempt.site:
            _refuse_second_name(attempt, groups.get(attempt.student, []), download)
            groups.setdefault(attempt.student, [])
    students.add_named([*known, *arrived], groups)
    # A label that meant nobody when it came may mean someone in this download, or on this roster.
    moved = {student: students.merge(student, groups[student]) for student in groups}
    attempts = [replace(attempt, student=moved[attempt.student]) for attempt in known]
    seen = {attempt.digest: attempt.student for attempt in attempts}
    is_stated, owners = bool(download and download.student), []
    for attempt in arrived:
        try:
            if not attempt.site:
                attempt = replace(attempt, student=students.owner(attempt, is_stated, assignment))
        except Unclear:
            if is_stated or attempt.digest not in seen:
                raise
            attempt = replace(attempt, student=seen[attempt.digest])  # It has been settled.
        owners.append(attempt.student)
        if is_new(attempt, students.attempts.get(attempt.student, [])):
            students.add(attempt.student, [attempt])
            attempts.append(attempt)
    return attempts, owners


class _Students:
    """Those who have handed something in, and the ways to find them."""

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.attempts: dict[str, list[Attempt]] = {}
        self.named: set[str] = set()  # By a site.
        self.by_id: dict[str, str] = {}
        self.by_name: dict[str, set[str]] = defaultdict(set)
        self.by_roster_id: dict[str, str] = {}

    def add_named(self, attempts: Sequence[Attempt], groups: dict[str, list[Attempt]]) -> None:
        names = {each.student: each.name for each in attempts if each.site or each.name}
        self.named = set(names)
        for student, listed in self.roster.match(map(Named._make, names.items())).items():
            self.by_roster_id[listed.id] = student
        for student, name in names.items():
            self.add(student, groups[student])
            for key in name_keys(name):
                self.by_name[key].add(student)

    def add(self, student: str, attempts: Sequence[Attempt]) -> None:
        self.attempts.setdefault(student, []).extend(attempts)
        self.by_id.setdefault(student.casefold(), student)
        if student not in self.named and (listed := self.roster.find(Named(student, student))):
            self.by_roster_id.setdefault(listed.id, student)

    def merge(self, student: str, attempts: Sequence[Attempt]) -> str:
        """The student that a label of an earlier run now clearly means, or else the label."""
        if student in self.named:
            return student
        found = self._meant_by(student)
        owner = found.pop() if len(found) == 1 else student
        if any(self._other_typed_id(attempt, owner) for attempt in attempts):
            owner = student
        self.add(owner, attempts)
        return owner

    def owner(self, attempt: Attempt, is_stated: bool, assignment: str) -> str:
        """Who a new file's label means. `is_stated` says that the instructor typed the label."""
        label = attempt.label
        if squash(without_copy_mark(label)) in (squash(assignment), "untitled"):
            raise Unclear(attempt, "it is not named for a student")
        found = self._meant_by(label) or self._meant_by(without_copy_mark(label))
        if len(found) > 1 and is_stated:
            raise InputError(f"{label!r} fits {' and '.join(sorted(found))}; give one of those ids")
        if len(found) > 1:
            raise Unclear(attempt, f"{label!r} fits the students {' and '.join(sorted(found))}")
        owner = found.pop() if found else label
        is_sites_id = owner == label and owner in self.named
        if not is_stated and not is_sites_id and (other := self._other_typed_id(attempt, owner)):
            raise Unclear(
                attempt,
                f"its student_id is {attempt.typed_id!r}, but {owner} has already handed in "
                f"{other.source} with {other.typed_id!r}",
            )
        return owner

    def _meant_by(self, label: str) -> set[str]:
        if label.casefold() in self.by_id:
            return {label if label in self.attempts else self.by_id[label.casefold()]}
        listed = self.roster.candidates(Named(label, label))
        if len(listed) > 1:
            return {each.id for each in listed}
        found = {self.by_roster_id[each.id] for each in listed if each.id in self.by_roster_id}
        if listed:
            return found
        return {student for key in name_keys(label) for student in self.by_name.get(key, ())}

    def _other_typed_id(self, attempt: Attempt, student: str) -> Attempt | None:
        """An attempt of the student's with another typed id, if none has this one."""
        theirs = [each for each in self.attempts.get(student, []) if not each.problem]
        if attempt.problem or any(
            attempt.digest == each.digest or attempt.typed_id == each.typed_id for each in theirs
        ):
            return None
        # An id that was left blank is no evidence. Then a site's name, or the same path, will do.
        return next(
            (
                each
                for each in theirs
                if not each.withdrawn
                if (each.typed_id and attempt.typed_id)
                or not (student in self.named or each.source == attempt.source)
            ),
            None,
        )


def _refuse_second_site(attempts: Sequence[Attempt]) -> None:
    """Each site numbers its students in its own way, so two would be mixed up."""
    first, *others = [*dict.fromkeys(a.site for a in attempts if a.site in SITES)] or [""]
    if others:
        raise InputError(
            f"this assignment's work has come from {SITES[first].name}, but this download reads "
            f"as {SITES[others[0]].name}'s. If the files are named for their students, add "
            "--site plain. A class on another site needs a course of its own."
        )


def _refuse_second_name(new: Attempt, known: Sequence[Attempt], download: Download | None) -> None:
    named = [each for each in known if each.name not in ("", each.student)]
    # A course from version 1 knows neither its attempts' site nor the site's spelling of a name.
    if (
        not named
        or new.name in ("", new.student)
        or any(
            new.name == each.name if each.site else may_be_one_person(new.name, each.name)
            for each in named
        )
    ):
        return
    if not (download and download.site):
        raise InputError(
            f"{new.source} reads as student {new.student}, {new.name!r}, who was "
            f"{named[-1].name!r} in {named[-1].source}. If they have changed their name, "
            f"add --site {new.site}. If the files are named for their students, add --site plain."
        )

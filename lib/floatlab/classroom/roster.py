"""Who is in the class, and which of them a submission belongs to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from floatlab.classroom.names import may_be_one_person, name_keys, safe_id, squash
from floatlab.classroom.sites import find_grade_sheet
from floatlab.classroom.sites.class_list import read_people
from floatlab.classroom.sites.site import Person
from floatlab.classroom.sites.table import read_tables
from floatlab.errors import InputError


class Named(NamedTuple):
    """Someone who has handed work in. `name` is the id again where no name is known."""

    student: str
    name: str


@dataclass(frozen=True)
class Student:
    id: str  # Safe as a folder name, like `Attempt.student`.
    name: str


class Roster:
    """A class list. A clue that fits two students finds neither."""

    def __init__(self, people: Sequence[Person], has_site_ids: bool = False) -> None:
        self.people, self.has_site_ids = people, has_site_ids
        self._by_id: dict[str, Student] = {}
        self._by_other_id: dict[str, set[Student]] = defaultdict(set)
        self._by_name: dict[str, set[Student]] = defaultdict(set)
        for person in people:
            student = Student(safe_id(person.id), person.name or person.id)
            if squash(self._by_id.setdefault(student.id, student).name) != squash(student.name):
                raise InputError(f"row {person.row + 1}: two students have the id {person.id!r}")
            student = self._by_id[student.id]
            for other in filter(None, (person.id, *person.other_ids)):
                for key in (other, other.partition("@")[0]):
                    self._by_other_id[_id_key(safe_id(key))].add(student)
            for key in name_keys(student.name):
                self._by_name[key].add(student)
        self.students = tuple(self._by_id.values())

    def is_other_section(self, other: "Roster") -> bool:
        """A newer list of one class shares an id with the old, or else most of its names."""
        namesakes = sum(squash(student.name) in other._by_name for student in self.students)
        fewest = min(len(self.students), len(other.students))
        return self._by_id.keys().isdisjoint(other._by_id) and 2 * namesakes < fewest

    def find(self, who: Named) -> Student | None:
        found = self.candidates(who)
        return found.pop() if len(found) == 1 else None

    def meant_by(self, typed: str) -> set[Student]:
        """Those whom an id, a login or a name fits, as the instructor types it."""
        return self.candidates(Named(safe_id(typed), safe_id(typed))) or set(
            self._by_name.get(squash(typed), ())
        )

    def logins(self) -> dict[str, list[str]]:
        """By id, all that stands for one student alone. Moodle's other cells hold a status too."""
        found = defaultdict(list)
        for person in self.people:
            for other in dict.fromkeys((person.id, *person.other_ids)):
                if other and " " not in other and len(self._holders(other)) == 1:
                    found[safe_id(person.id)].append(other)
        return found

    def _holders(self, other_id: str) -> set[Student]:
        return self._by_other_id.get(_id_key(safe_id(other_id)), set())

    def candidates(self, who: Named) -> set[Student]:
        """By id, else by a login or an email address, else by name."""
        return set(self._search(who)[0])

    def match(self, handed_in: Iterable[Named]) -> dict[str, Student]:
        """`find` for a whole class, by `Named.student`, giving nobody two people's work.

        Where two claim one student, the better evidence wins. A draw leaves both unmatched.
        """
        claims = {who.student: (self.find(who), self._search(who)[1]) for who in handed_in}
        count = Counter(claims.values())
        return {
            key: student
            for key, (student, doubt) in claims.items()
            if student and sum(count[student, less] for less in range(doubt + 1)) == 1
        }

    def _search(self, who: Named) -> tuple[set[Student], int]:
        """Those who fit, and how doubtful the evidence is."""
        by_id = {self._by_id[who.student]} if who.student in self._by_id else set()
        for doubt, found in enumerate((by_id, self._by_other_id.get(_id_key(who.student), set()))):
            # Two lists may give one number to two people, so the names must not contradict it.
            if found := {each for each in found if not _contradicts(who, each)}:
                return found, doubt
        # A site's number that its own export lacks is a namesake who has left the class.
        if self.has_site_ids and who.student.isdigit():
            return set(), 2
        return self._by_name.get(squash(who.name), set()), 2


def _contradicts(who: Named, listed: Student) -> bool:
    both_named = who.name != who.student and listed.name != listed.id
    return who.student.isdigit() and both_named and not may_be_one_person(who.name, listed.name)


def class_list(names: Mapping[str, str], logins: Mapping[str, Sequence[str]]) -> Roster:
    """The students whom the course knows, so that they can be looked up. Both go by id."""
    people = (
        Person(row, student, name, tuple(logins.get(student, ())))
        for row, (student, name) in enumerate(names.items())
    )
    return Roster(list(people), has_site_ids=True)


def read_roster(path: Path) -> Roster:
    """Read a plain list, a CSV file, an .xlsx workbook or a site's own gradebook export."""
    try:
        tables = read_tables(path)
        sheet = find_grade_sheet(tables)
        people = sheet.people if sheet else read_people(tables)
        if not people:
            raise InputError("it lists no students")
        return Roster(people, has_site_ids=sheet is not None)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _id_key(text: str) -> str:
    """Logins ignore case, and spreadsheets drop leading zeros."""
    return text.lstrip("0") if text.isdigit() else text.casefold()

"""How late a student's work is, and what that costs. Often only bounds on it are known."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from floatlab.classroom.attempts import Attempt, arrival, by_student, days_late, newest
from floatlab.classroom.course import NBGRADER_SETTINGS, SETTINGS, Course
from floatlab.classroom.deadlines import DAY, EVERY_ASSIGNMENT, MOST_DAYS, Deadlines, Extension
from floatlab.classroom.nbgrader.gradebook import Entry
from floatlab.classroom.nbgrader.late import Policy, late_policy
from floatlab.classroom.roster import Roster
from floatlab.classroom.sites.moodle import read_time
from floatlab.errors import InputError

ZERO = timedelta()


@dataclass(frozen=True)
class Lateness:
    """The work is from `least` to `most` late."""

    least: timedelta = ZERO
    most: timedelta = ZERO
    is_undated: bool = False  # Nothing says when it came, so it is taken to be on time.
    is_excused: bool = False  # It is late by an unknown time, which an extension is taken to cover.

    def minus(self, extension: timedelta) -> "Lateness":
        least, most = (max(ZERO, span - extension) for span in (self.least, self.most))
        return replace(self, least=least, most=most)

    def penalty(self, policy: Policy | None, student: str, score: float) -> float | None:
        """None where it depends on how late, and that is not known."""
        spans = {self.least, self.most}
        penalties = {policy(student, score, span) if policy and span else 0.0 for span in spans}
        return penalties.pop() if len(penalties) == 1 else None


@dataclass(frozen=True)
class LateRules:
    """One assignment's. floatlab.toml has the last word, and nbgrader's gradebook the next."""

    deadlines: Deadlines
    due: datetime | None
    extensions: Mapping[str, Extension]  # By the student's id.
    policy: Policy | None

    def lateness(self, attempt: Attempt, attempts: Sequence[Attempt], entry: Entry) -> Lateness:
        extension = self.extensions.get(attempt.student, entry.extension)
        if isinstance(extension, datetime):
            extension = extension - (self.due or extension)
        found = self._without_extension(attempt, attempts, entry)
        if extension and found.least != found.most:
            # Canvas says only "late", so nothing shows that the extension was overrun.
            return Lateness(is_excused=found.most > extension)
        return found.minus(extension or ZERO)

    def _without_extension(
        self, attempt: Attempt, attempts: Sequence[Attempt], entry: Entry
    ) -> Lateness:
        if (days := days_late(attempt, attempts)) is not None:
            return Lateness(days * DAY, days * DAY)
        time, is_flagged = arrival(attempt, attempts)
        due, seen = self.due or entry.due, attempt.first_seen
        if self.due:
            seen = seen and self.deadlines.on_the_clock(seen)
            # Blackboard's times are on the site's own clock already. All others are in UTC.
            if time and not any(each.site == "blackboard" for each in attempts):
                time = self.deadlines.on_the_clock(time)
        if time and due:
            return Lateness(max(ZERO, time - due), max(ZERO, time - due))
        # The work cannot have been handed in after floatlab first saw it.
        seen_late = seen - due if seen and due and seen > due else None
        if is_flagged:
            # Canvas has judged it late, with any grace period of its own.
            grace = self.deadlines.policy.grace_minutes if self.deadlines.policy else 0
            least = timedelta(minutes=grace, seconds=1)
            return Lateness(least, max(least, seen_late or MOST_DAYS * DAY))
        is_on_canvas = any(each.order for each in attempts)
        return Lateness(is_undated=bool(seen_late and self.policy and not is_on_canvas))


def late_rules(
    course: Course,
    assignment: str,
    full_marks: float,
    find_class: Callable[[], Roster],
    is_on_moodle: bool,
) -> LateRules:
    deadlines, policy = course.deadlines, late_policy(course.config)
    if deadlines.policy and policy:
        raise InputError(f"{SETTINGS} and {NBGRADER_SETTINGS} each have a late policy; keep one")
    if ours := deadlines.policy:

        def policy(student: str, score: float, late_by: timedelta) -> float:
            return ours.penalty(score, full_marks, late_by)

    for who in deadlines.extensions.get(EVERY_ASSIGNMENT, {}) if is_on_moodle else ():
        if who.isdigit() and any(each.id == who for each in find_class().meant_by(who)):
            raise InputError(
                f"{SETTINGS}: Moodle's participant {who} is someone else in each assignment, so "
                f"under `{EVERY_ASSIGNMENT}` give their name or email address"
            )
    extensions: dict[str, Extension] = {}
    if granted := deadlines.extensions_for(assignment):
        class_ = find_class()
        for who, extension in granted:
            found = sorted(each.id for each in class_.meant_by(who))
            if len(found) > 1:
                raise InputError(f"{SETTINGS}: an extension for {who!r} fits {' and '.join(found)}")
            extensions |= dict.fromkeys(found, extension)
    return LateRules(deadlines, deadlines.due.get(assignment), extensions, policy)


def with_worksheet_times(
    attempts: Sequence[Attempt], roster: Roster, deadlines: Deadlines
) -> list[Attempt]:
    """Moodle's downloads carry no time. Its worksheet has that of each student's latest file."""
    typed = {person.id: person.handed_in for person in roster.people if person.handed_in}
    times = {}
    for student, theirs in by_student(a for a in attempts if a.site == "moodle").items():
        latest = newest(theirs)
        if latest and not latest.corrected_time and (time := read_time(typed.get(student, ""))):
            time = deadlines.in_utc(time)
            # A worksheet from before this file came has the time of an earlier one.
            if all(time > each.corrected_time for each in theirs if each.corrected_time):
                times[student, latest.digest] = time
    return [
        replace(each, corrected_time=times.get((each.student, each.digest), each.corrected_time))
        for each in attempts
    ]

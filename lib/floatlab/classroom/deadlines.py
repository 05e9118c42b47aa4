"""The due dates, late policy and extensions in floatlab.toml."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from floatlab.errors import InputError

EVERY_ASSIGNMENT = "all"
DAY = timedelta(days=1)
MOST_DAYS = 1000

Extension = timedelta | datetime  # More time, or a due date of the student's own.


@dataclass(frozen=True)
class LatePolicy:
    """Percentages are of full marks. A day that has begun counts as a whole one."""

    percent: float = 0
    percent_a_day: float = 0
    grace_minutes: float = 0

    def penalty(self, score: float, full_marks: float, late_by: timedelta) -> float:
        if late_by <= timedelta(minutes=self.grace_minutes):
            return 0.0
        percent = self.percent + self.percent_a_day * math.ceil(late_by / DAY)
        return min(score, round(full_marks * percent / 100, 6))


@dataclass(frozen=True)
class Deadlines:
    """Times are those of a clock in `zone`, and carry no zone themselves."""

    zone: ZoneInfo | None = None
    policy: LatePolicy | None = None
    due: dict[str, datetime] = field(default_factory=dict)  # By assignment.
    extensions: dict[str, dict[str, Extension]] = field(default_factory=dict)  # Then by student.

    def on_the_clock(self, utc: datetime) -> datetime:
        return utc.replace(tzinfo=UTC).astimezone(self.zone).replace(tzinfo=None)

    def in_utc(self, on_the_clock: datetime) -> datetime:
        return on_the_clock.replace(tzinfo=self.zone).astimezone(UTC).replace(tzinfo=None)

    def extensions_for(self, assignment: str) -> list[tuple[str, Extension]]:
        """Those for every assignment come first, so that one for this assignment replaces them."""
        tables = (self.extensions.get(name, {}) for name in (EVERY_ASSIGNMENT, assignment))
        return [entry for table in tables for entry in table.items()]


def take_deadlines(settings: dict[str, Any], find_assignment: Callable[[str], str]) -> Deadlines:
    """Read these settings, and remove them from `settings`."""
    zone = _zone(settings.pop("timezone", None))
    policy = _policy(take_table(settings, "late"))
    due = {
        find_assignment(name): _moment(value, zone, f"the due date of {name}")
        for name, value in take_table(settings, "due").items()
    }
    extensions: dict[str, dict[str, Extension]] = {}
    for name, students in take_table(settings, "extensions").items():
        if not isinstance(students, dict):
            raise InputError(f"under [extensions], write {name} = {{ STUDENT = DAYS }}")
        assignment = name if name == EVERY_ASSIGNMENT else find_assignment(name)
        for who, value in students.items():
            extension = _extension(value, zone, f"the extension of {who} on {name}")
            if isinstance(extension, datetime) and assignment not in due:
                raise InputError(f"{who}'s extension is a date, so {name} needs one under [due]")
            if isinstance(extension, datetime) and extension < due[assignment]:
                raise InputError(f"{who}'s extension on {name} ends before its due date")
            extensions.setdefault(assignment, {})[who] = extension
    return Deadlines(zone, policy, due, extensions)


def take_table(settings: dict[str, Any], name: str) -> dict[str, Any]:
    table = settings.pop(name, {})
    if not isinstance(table, dict):
        raise InputError(f"{name} must be a table, headed [{name}]")
    return table


def _zone(name: object) -> ZoneInfo | None:
    try:
        return None if name is None else ZoneInfo(str(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f'there is no timezone {name!r}; write one like "Europe/Paris"') from None


def _policy(table: dict[str, Any]) -> LatePolicy | None:
    known = [each.name for each in fields(LatePolicy)]
    for name, value in table.items():
        most = 100 if name.startswith("percent") else MOST_DAYS * 24 * 60
        if name not in known:
            raise InputError(f"[late] has no setting called {name}; it has {', '.join(known)}")
        if type(value) not in (int, float) or not 0 <= value <= most:
            raise InputError(f"{name} must be a number from 0 to {most}, without quotes")
    policy = LatePolicy(**table)
    return policy if policy.percent or policy.percent_a_day else None


def _extension(value: object, zone: ZoneInfo | None, what: str) -> Extension:
    if isinstance(value, date | str):
        return _moment(value, zone, what)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= MOST_DAYS:
        raise InputError(
            f"{what} must be a date, or from 0 to {MOST_DAYS} days. "
            "A student's name or login goes in quotes"
        )
    return timedelta(days=value)


def _moment(value: object, zone: ZoneInfo | None, what: str) -> datetime:
    """A date alone lasts until midnight, and 23:59 until the end of that minute."""
    if isinstance(value, str):
        try:
            value = (datetime if ":" in value else date).fromisoformat(value.strip())
        except ValueError:
            value = None
    if not isinstance(value, date):
        raise InputError(f"{what} must be written like 2030-01-31 23:59, with the year first")
    if zone is None:
        raise InputError(f'{what} needs a line like timezone = "Europe/Paris", under the term')
    moment = value if isinstance(value, datetime) else datetime.combine(value, time(23, 59))
    if moment.tzinfo:
        moment = moment.astimezone(zone).replace(tzinfo=None)
    return moment.replace(second=moment.second or 59, microsecond=999_999)

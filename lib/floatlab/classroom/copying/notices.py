"""Which students' work is worth a look, and beside what. Short answers coincide honestly."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from floatlab.checks.personal import normalise_id
from floatlab.classroom.copying.shape import WRITTEN
from floatlab.classroom.copying.traces import COMMENTS, MARKERS, REFERENCE, SOLUTION, Traces
from floatlab.classroom.names import name_and_id

if TYPE_CHECKING:
    from floatlab.classroom.results import StudentResult

# Sizes are counts of syntax nodes. A line of code has about ten.
USUAL_SIZE = 15  # Of every answer, this much is put down to chance.
# Beyond that, the matching answers must make up a third of the student's code, since a task can
# all but dictate one long answer. That share is held between these two sizes.
LEAST_EVIDENCE, MOST_EVIDENCE = 75, 200
MOST_IN_A_GROUP = 10  # An answer that more students share is the obvious one, or the lesson's.
MOST_NAMED = 5


@dataclass(frozen=True)
class Notice:
    """`answers` are the evidence, the longest first. They match `published`, or `other`'s."""

    note: str
    answers: tuple[str, ...]
    published: str = ""
    other: str = ""


def find_notices(results: "Sequence[StudentResult]") -> dict[str, list[Notice]]:
    traces = {result.student: result.grading.traces for result in results}
    names = {result.student: name_and_id(result.name, result.student) for result in results}
    notices = {student: list(_like_published(theirs)) for student, theirs in traces.items()}
    # Two copies of the worked solution match each other too, which says nothing more.
    own = {s: _unpublished(theirs) if notices[s] else theirs for s, theirs in traces.items()}
    for student, others in _like_each_other(own).items():
        closest = own[others[0]]
        shared = [
            name for name, trace in own[student].items() if closest.get(name, [""])[0] == trace[0]
        ]
        answers = _longest_first(own[student], shared)
        note = f"{_listed(answers)} like those of {_listed([names[each] for each in others])}"
        notices[student].append(Notice(f"answers to {note}", answers, other=others[0]))
    for student, notice in _borrowed_ids(results, names):
        notices[student].append(notice)
    return notices


def _like_published(traces: Traces) -> Iterator[Notice]:
    def having(*signs: str) -> tuple[str, ...]:
        return _longest_first(traces, [n for n, trace in traces.items() if {*signs} & {*trace[2:]}])

    matching = having(SOLUTION, REFERENCE)
    is_enough = sum(_weight(traces[name][1]) for name in matching) >= _enough(traces)
    if answers := having(MARKERS):
        yield Notice(f"the worked solution's markers are in {_listed(answers)}", answers, SOLUTION)
    elif answers := having(COMMENTS):
        yield Notice(f"the worked solution's comments are in {_listed(answers)}", answers, SOLUTION)
    elif is_enough and (answers := having(SOLUTION)):
        yield Notice(f"answers to {_listed(answers)} like the worked solution", answers, SOLUTION)
    if is_enough and (answers := having(REFERENCE)):
        yield Notice(f"answers to {_listed(answers)} like the library's own", answers, REFERENCE)


def _unpublished(traces: Traces) -> Traces:
    return {name: t for name, t in traces.items() if not {SOLUTION, REFERENCE} & {*t[2:]}}


def _like_each_other(traces: Mapping[str, Traces]) -> dict[str, list[str]]:
    """For each student, those whose answers match, the closest first. No pair is tried in vain."""
    sharing: dict[tuple[tuple[tuple[str, str], ...], int], list[str]] = defaultdict(list)
    for student, theirs in traces.items():
        long = {name: trace for name, trace in theirs.items() if _weight(trace[1])}
        for name, (key, size, *_) in long.items():
            sharing[((name, key),), _weight(size)].append(student)
        # However many share them, all of the long answers cannot agree by chance.
        if len(long) > 2:
            whole = tuple(sorted((name, trace[0]) for name, trace in long.items()))
            sharing[whole, sum(_weight(trace[1]) for trace in long.values())].append(student)
    weights: dict[str, Counter[str]] = defaultdict(Counter)
    for (answers, weight), students in sharing.items():
        # One answer counts in a small group, and the whole set in a group too large for that.
        if (len(answers) == 1) == (len(students) <= MOST_IN_A_GROUP):
            for student in students:
                others = (each for each in students[:MOST_IN_A_GROUP] if each != student)
                weights[student].update(dict.fromkeys(others, weight))
    enough = {student: _enough(traces[student]) for student in weights}
    found = {s: [o for o, w in each.most_common() if w >= enough[s]] for s, each in weights.items()}
    return {student: others for student, others in found.items() if others}


def _borrowed_ids(
    results: "Sequence[StudentResult]", names: Mapping[str, str]
) -> Iterator[tuple[str, Notice]]:
    """The typed id decides a student's personal questions, so a friend's brings their answers."""
    owners: dict[str, str] = {}
    users = defaultdict(list)
    for result in results:
        ids = [*result.logins, *(login.partition("@")[0] for login in result.logins)]
        owners |= dict.fromkeys(map(normalise_id, ids), result.student)
        users[result.grading.typed_id].append(result.student)
    owners |= {normalise_id(result.student): result.student for result in results}
    for result in (each for each in results if each.grading.typed_id):
        student, typed = result.student, result.grading.typed_id
        owner = owners.get(typed)
        others = [each for each in users[typed][: MOST_NAMED + 1] if each != student]
        if owner not in (None, student):
            note = f"student_id {typed!r} is that of {names[owner]}"
            yield student, Notice(note, ("student_id",), other=owner)
        elif others and owner is None:
            listed = _listed([names[each] for each in others], len(users[typed]) - 1)
            note = f"student_id {typed!r} is also used by {listed}"
            yield student, Notice(note, ("student_id",), other=others[0])


def _enough(traces: Traces) -> float:
    code = sum(_weight(size) for key, size, *_ in traces.values() if not key.startswith(WRITTEN))
    return min(max(LEAST_EVIDENCE, code / 3), MOST_EVIDENCE)


def _weight(size: int) -> int:
    return max(0, size - USUAL_SIZE)


def _longest_first(traces: Traces, answers: list[str]) -> tuple[str, ...]:
    return tuple(sorted(answers, key=lambda name: -traces[name][1]))


def _listed(items: Sequence[str], count: int = 0) -> str:
    unnamed = max(count, len(items)) - len(items[:MOST_NAMED])
    return ", ".join(items[:MOST_NAMED]) + (f" and {unnamed} more" if unnamed else "")

"""What the summary and the class report both say: who needs attention, and what went wrong."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from floatlab.classroom.names import name_and_id
from floatlab.classroom.results import StudentResult

HEADINGS = {
    "unreadable": "Unreadable",
    "needs_marking": "Needs marking",
    "missing": "Missing",
    "graded": "Graded, with a note",
}


def attention(results: Sequence[StudentResult]) -> dict[str, dict[str, list[str]]]:
    """Under each heading, each reason with the students that it applies to."""
    groups: dict[str, dict[str, list[str]]] = {}
    for status, heading in HEADINGS.items():
        reasons = defaultdict(list)
        for result in results:
            if result.status == status:
                for note in ["nothing handed in"] if status == "missing" else result.notes:
                    reasons[note].append(name_and_id(result.name, result.student))
        if reasons:
            groups[heading] = reasons
    return groups


def head_count(results: Sequence[StudentResult]) -> str:
    counts = Counter(result.status for result in results)
    order = ("graded", "needs_marking", "unreadable", "missing")
    return ", ".join(f"{counts[s]} {s.replace('_', ' ')}" for s in order if counts[s])  # type: ignore[index]


def scores_so_far(results: Sequence[StudentResult]) -> tuple[list[float], bool]:
    """Everyone's points, and whether that is provisional because some are still to be marked."""
    scored = [result for result in results if result.so_far is not None]
    return [result.so_far or 0 for result in scored], any(each.score is None for each in scored)


def common_mistakes(results: Sequence[StudentResult]) -> list[tuple[str, str, int]]:
    """The exercise, the named mistake and how many students made it, most common first."""
    counts = Counter(tuple(mistake) for result in results for mistake in result.grading.mistakes)
    return sorted(((e, m, n) for (e, m), n in counts.items()), key=lambda row: (-row[2], row))

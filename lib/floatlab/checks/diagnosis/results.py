"""What can be told from whole results: swapped, always the same, or wrong in only one item."""

from typing import Any

from floatlab.checks.case_set import CaseResult
from floatlab.checks.compare import same_values
from floatlab.checks.diagnosis.evidence import Diagnosis, Evidence

ENOUGH = 4  # Fewer failures than this may share a pattern by chance.


def swapped_results(evidence: Evidence) -> Diagnosis | None:
    def is_swapped(result: CaseResult) -> bool:
        items = _items(evidence, result)
        return bool(items) and evidence.exercise.compare(items[::-1], result.expected) is None

    if not (is_swapped(evidence.first) and _mostly(list(map(is_swapped, evidence.results)))):
        return None
    text = f"These are right, but out of order. Return: {', '.join(evidence.exercise.results)}."
    return Diagnosis("results in the wrong order", text, is_swapped)


def one_wrong_result(evidence: Evidence) -> Diagnosis | None:
    """Of several results, one alone is ever wrong. The report then gives the rule for that one."""
    exercise, wrong = evidence.exercise, set[str]()
    for result in evidence.failures:
        if not (items := _items(evidence, result)):
            return None
        each = zip(exercise.results, items, result.expected, strict=True)
        wrong |= {name for name, got, expected in each if exercise.compare(got, expected)}
    if len(wrong) != 1:
        return None
    [name] = wrong
    others = " and ".join(other for other in exercise.results if other != name)
    text = f"In every case you get the {others} right, so look only at the {name}."
    return Diagnosis(f"only the {name} wrong", f"{text} {exercise.results[name]}")


def input_ignored(evidence: Evidence) -> Diagnosis | None:
    if len(evidence.failures) < ENOUGH or any(result.outcome.error for result in evidence.results):
        return None
    values = [result.outcome.value for result in evidence.results]
    if not any(same_values(value, values[0]) for value in values):
        text = (
            f"Your function gives this same result for all {len(values)} inputs. Look for a fixed "
            "number, a test that is always true or never, or a variable that is never updated."
        )
        return Diagnosis("the same result for every input", text)
    if all(map(_is_the_input, evidence.results)):
        text = (
            "Your function gives back its input as it came. See that you keep the result of each "
            "step, that no step undoes the one before, and that you return the last variable."
        )
        return Diagnosis("the input returned", text, _is_the_input)
    return None


def _is_the_input(result: CaseResult) -> bool:
    return same_values(result.outcome.value, result.case[0]) is None


def _items(evidence: Evidence, result: CaseResult) -> list[Any]:
    """The answer's several results, or nothing if it did not give the right number of them."""
    value = result.outcome.value
    return value if isinstance(value, list) and len(value) == len(evidence.exercise.results) else []


def _mostly(facts: list[bool]) -> bool:
    return sum(facts) >= 0.75 * len(facts)

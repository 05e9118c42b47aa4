"""The judge of a repair: it passes if the program keeps its promise on every input."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from floatlab.checks import report
from floatlab.checks.calls import Answer, Unfinished
from floatlab.checks.clinic.case import ClinicCase, WrongRepair
from floatlab.checks.clinic.hands import EXERCISES, dealt_case
from floatlab.checks.clinic.running import OVER_BUDGET, Measurement, measure, measure_own, percent
from floatlab.checks.diagnosis import ENDLESS_LOOP
from floatlab.checks.exercise import Project
from floatlab.checks.names import names_used
from floatlab.checks.personal import ASK_FOR_ID
from floatlab.checks.shortcuts import Rules
from floatlab.checks.verdict import Interrupted, Verdict

CASTS = ["round_to", "encode", "decode", "spacing", "split_fields", "all_values"]
RULES = Rules(allow=[*CASTS, "FloatFormat", "Arithmetic", "deal"], forbid=[])
MORE_DRAWS = 8

NO_EFFECT, HIDDEN, NEW_HARM = "a change with no effect", "the symptom hidden", "a new fault"
STILL_NOT_FINITE, STILL_WRONG = "still not finite", "still too far off"
OTHER_PROGRAM = "the program of another id"
ADVICE = {
    OVER_BUDGET: "Work as widely as you like inside the function, but keep what it returns within "
    "the budget. Bytes go by the dtype, which `astype` and `fl.encode` can narrow, and "
    "`fl.round_to` does not.",
    NO_EFFECT: "The results are the same as before your change. Probe the program again. Is a "
    "constant that you added rounded away? Is the damage done before your line? If you widened "
    "everything, you have learned that a narrow format is not the whole cause.",
    HIDDEN: "`np.nan_to_num` swaps a wrong number that you can see for one that you cannot. Find "
    "the first variable that goes wrong, and keep that from happening.",
    NEW_HARM: "An input that used to pass now fails, so the change alters results that were right. "
    "A repair should be the same mathematics, worked out in a safer way.",
    STILL_NOT_FINITE: "There is still an infinity or a NaN. Probe your version on that input, and "
    "find the first variable that has one. Then look at the line that makes it.",
    STILL_WRONG: "Probe your version on an input that fails. If it now agrees with its FP64 run, "
    "what is left is not rounding: compare each line with the promise.",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Repair(Project):
    """The repair in exercise `number`. Its named mistakes are those of the case that is dealt."""

    number: int
    reference: Callable[..., Any] = lambda: None  # No one program is the right answer.

    def judge(
        self, answer: object, part: str | None, seed: int, student_id: object, term: str
    ) -> Verdict:
        case = dealt_case(self.number, student_id, term)
        if case is None:
            return self._verdict(ASK_FOR_ID, attempted=False)
        if not isinstance(answer, Answer):
            text = "not answered yet. Run the cell that holds your program."
            return self._verdict(text, attempted=False)
        if used := RULES.broken_by(answer.name, answer.cells):
            text = f"this uses {used}, which the task rules out. Mend it with NumPy and the casts."
            return self._verdict(text, mistake="a shortcut that is ruled out")
        try:
            return self.judge_behaviour(case, answer, seed)
        except Unfinished as stopped:
            if not stopped.seconds:
                raise Interrupted(f"{self.name}: interrupted.") from None
            text = f"stopped after {stopped.seconds:g} s.\n{_paragraph(ENDLESS_LOOP.text)}"
            return self._verdict(text, mistake=ENDLESS_LOOP.name)

    def judge_behaviour(self, case: ClinicCase, answer: Answer, seed: int) -> Verdict:
        found = measure(case, answer.call_cases, seed)
        if _all_pass(found) or _is_unlucky(case, answer, seed):
            return self._verdict("repaired. Every input passes.", passed=True)
        if other := _other_case(self.number, case, answer):
            text = (
                f'this is the program of "{other.title}", and your id is dealt "{case.title}". '
                "Check your id. If it is right, copy the program from under this exercise's note."
            )
            return self._verdict(_paragraph(text).lstrip(), mistake=OTHER_PROGRAM)
        mistake, advice = _diagnose(case, answer, found, seed)
        if mistake == NO_EFFECT and _is_unedited(case, answer):
            return self._verdict("not answered yet (the program is as it came).", attempted=False)
        lines = [f"{each.label}: {each}" for each in found]
        if found[0].fault and len({each.detail for each in found}) == 1:
            lines = lines[:1]
        parts = [
            f'"{case.title}" is not repaired yet.',
            _paragraph(f"The {case.error_is} may be at most {percent(case.limit)}:"),
            textwrap.indent("\n".join(lines), "    "),
            *map(_paragraph, [advice, f"Stuck? Run case_{self.number}.hint() in a new cell."]),
        ]
        return self._verdict("\n".join(filter(None, parts)), mistake=mistake)

    def _verdict(self, text: str, passed: bool = False, **details: Any) -> Verdict:
        return Verdict(self.name, passed, report.headed(self, None, passed, text), **details)


def _all_pass(found: list[Measurement]) -> bool:
    return all(each.passed for each in found)


def _is_unlucky(case: ClinicCase, answer: Answer, seed: int) -> bool:
    """Whether a repair that fails on a class's inputs passes at home, and on other new inputs.

    One that is near the limit, such as a mask of -256, passes on most draws but not on all.
    New inputs are there to catch memorised results, and those fail on every draw.
    """

    def passes(other: int) -> bool:
        return _all_pass(measure(case, answer.call_cases, other))

    return seed != 0 and passes(0) and any(map(passes, range(seed + 1, seed + 1 + MORE_DRAWS)))


def _paragraph(text: str) -> str:
    return textwrap.fill(text, report.WIDTH, initial_indent="  ", subsequent_indent="  ")


def _defining_cell(answer: Answer) -> str:
    return next((cell for cell in answer.cells[::-1] if f"def {answer.name}(" in cell), "")


def _other_case(number: int, case: ClinicCase, answer: Answer) -> ClinicCase | None:
    """A learner who changes their id is left with the program that the old one was dealt."""
    cell = _defining_cell(answer)
    found = [
        each for each in EXERCISES[number] if each.source_as(answer.name).split(":")[0] in cell
    ]
    return found[0] if found and case not in found else None


def _is_unedited(case: ClinicCase, answer: Answer) -> bool:
    latest = _defining_cell(answer)
    return not latest or latest.strip().endswith(case.source_as(answer.name))


def _diagnose(
    case: ClinicCase, answer: Answer, found: list[Measurement], seed: int
) -> tuple[str, str]:
    """The name of what is wrong, and what to do about it. The surest comes first."""
    if fault := next((each.fault for each in found if each.fault), None):
        return fault, ""
    if overspent := next((each.overspent for each in found if each.overspent), None):
        return OVER_BUDGET, f"It is {OVER_BUDGET}: {overspent}. {ADVICE[OVER_BUDGET]}"
    before = measure_own(case, case.program, seed)
    if _alike(found, before):
        return NO_EFFECT, ADVICE[NO_EFFECT]
    hides = "numpy.nan_to_num" in names_used(answer.name, answer.cells)
    for repair, program in _wrong_programs(case):
        could_be = "nan_to_num" in repair.new or not hides
        if could_be and _alike(found, measure_own(case, program, seed)):
            return repair.name, f'Your answer matches the mistake "{repair.name}". {repair.hint}'
    if hides:
        name = HIDDEN
    elif any(old.passed and not new.passed for old, new in zip(before, found, strict=True)):
        name = NEW_HARM
    else:
        name = STILL_WRONG if all(np.isfinite(each.error) for each in found) else STILL_NOT_FINITE
    return name, ADVICE[name]


@cache
def _wrong_programs(case: ClinicCase) -> list[tuple[WrongRepair, Callable[..., Any]]]:
    return [(each, program) for each in case.wrong_repairs for program in case.changed_by(each)]


def _alike(ours: list[Measurement], theirs: list[Measurement]) -> bool:
    """Whether two programs pass the same inputs, and are off by the same on the others."""
    return len(ours) == len(theirs) and all(
        (a.passed and b.passed) or np.isclose(a.error, b.error, rtol=0.01, atol=0, equal_nan=True)
        for a, b in zip(ours, theirs, strict=True)
    )

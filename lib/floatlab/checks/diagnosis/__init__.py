"""Why an answer fails. Each module looks for one kind of cause, and is silent if it is unsure."""

from dataclasses import replace

import numpy as np

from floatlab.checks.case_set import CaseResult
from floatlab.checks.diagnosis.evidence import Diagnosis, Evidence
from floatlab.checks.diagnosis.exceptions import ENDLESS_LOOP, explain_exception
from floatlab.checks.diagnosis.integers import integer_overflow
from floatlab.checks.diagnosis.kinds import wrong_kind, wrong_kind_of_value
from floatlab.checks.diagnosis.mistakes import mistake_in_value, named_mistake
from floatlab.checks.diagnosis.relations import how_it_is_off
from floatlab.checks.diagnosis.results import input_ignored, one_wrong_result, swapped_results
from floatlab.checks.diagnosis.slips import slip_in_source, unused_parameter
from floatlab.checks.diagnosis.traits import shared_trait
from floatlab.checks.exercise import Task

__all__ = ["ENDLESS_LOOP", "Diagnosis", "Evidence", "diagnose", "diagnose_value"]


@np.errstate(all="ignore")
def diagnose(evidence: Evidence) -> Diagnosis | None:
    """The surest explanation of a function's failure.

    A cause is enough by itself. A symptom says more beside what the failing cases share.
    """
    for find_cause in (integer_overflow, slip_in_source, named_mistake):
        if cause := find_cause(evidence):
            return cause
    split = shared_trait(evidence)
    finders = [explain_exception, wrong_kind, swapped_results, unused_parameter]
    # The exercise's own advice is better than a general guess. And these guesses compare an
    # answer's numbers with its arguments, which a harness hides.
    if not (split and split.is_own) and not evidence.exercise.harness:
        finders += [how_it_is_off, input_ignored]
    symptom = next(filter(None, (find(evidence) for find in finders)), None)
    if split is None:
        return symptom or one_wrong_result(evidence)
    return _both(symptom, split.diagnosis) if symptom else split.diagnosis


def _both(symptom: Diagnosis, trait: Diagnosis) -> Diagnosis:
    return replace(
        symptom,
        text=f"{symptom.text}\n{trait.text}",
        is_true_of=lambda result: symptom.is_true_of(result) and trait.is_true_of(result),
    )


def diagnose_value(task: Task, result: CaseResult) -> Diagnosis | None:
    """It never says how a value is off: "twice too large" would give the right one away."""
    return mistake_in_value(task, result) or wrong_kind_of_value(result)

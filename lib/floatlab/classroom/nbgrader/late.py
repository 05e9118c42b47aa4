"""nbgrader's late policy, as a course's nbgrader_config.py sets it."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from datetime import timedelta

from traitlets.config import Config

from floatlab.errors import InputError

# From a student, their score and how late they were, to the points that come off.
Policy = Callable[[str, float, timedelta], float]


def late_policy(config: Config) -> Policy | None:
    """Only a course that has a policy pays for importing nbgrader."""
    if not any("Late" in section and config[section] for section in config):
        return None
    from nbgrader.preprocessors import AssignLatePenalties

    with _blaming_the_policy():
        step = AssignLatePenalties(config=config, log=logging.Logger("nbgrader", logging.ERROR))
        step.init_plugin()

    def penalty(student: str, score: float, late_by: timedelta) -> float:
        with _blaming_the_policy():
            asked = step.plugin_inst.late_submission_penalty(
                student, score, late_by.total_seconds()
            )
            return float(min(max(asked or 0, 0), score))

    return penalty


@contextlib.contextmanager
def _blaming_the_policy() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The policy is the instructor's own code.
        raise InputError(f"the late policy in nbgrader_config.py fails: {error!r}") from error

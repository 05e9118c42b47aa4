"""nbgrader's late policy, as a course's nbgrader_config.py sets it."""

import logging
from collections.abc import Callable
from datetime import timedelta

from traitlets.config import Config

# From a student, their score and how late they were, to the points that come off.
Policy = Callable[[str, float, timedelta], float]


def late_policy(config: Config) -> Policy | None:
    """Only a course that has a policy pays for importing nbgrader."""
    if not any("Late" in section and config[section] for section in config):
        return None
    from nbgrader.preprocessors import AssignLatePenalties

    step = AssignLatePenalties(config=config, log=logging.Logger("nbgrader", logging.ERROR))
    step.init_plugin()

    def penalty(student: str, score: float, late_by: timedelta) -> float:
        asked = step.plugin_inst.late_submission_penalty(student, score, late_by.total_seconds())
        return float(min(max(asked or 0, 0), score))

    return penalty

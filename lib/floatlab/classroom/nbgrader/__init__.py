"""All that depends on nbgrader's internals: its gradebook, folders, converters and Formgrader.

pyproject.toml caps nbgrader at the versions that the tests have seen.
"""

import sys
from typing import Any


def configure(config: Any) -> None:
    """A course's nbgrader_config.py calls this, so the name must not move."""
    # floatlab's own commands read that file too, and importing nbgrader would cost them seconds.
    if "nbgrader" in sys.modules:
        from floatlab.classroom.nbgrader.formgrader import adapt

        adapt(config)

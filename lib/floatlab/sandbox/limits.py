"""How much a student's code may use."""

import math
from dataclasses import dataclass, fields
from typing import Literal

from floatlab.errors import InputError

# "user" is for a container that runs as root and holds one submission, as on Gradescope.
# "none" stops accidents but not a student who means harm: see guard.py.
Isolation = Literal["landlock", "user", "none"]

MB = 1_000_000
FILE_BYTES = 16 * MB
OPEN_FILES = 64
THREADS = 64
SCRATCH_FILES = 500
OUTPUT_CHARACTERS = 10_000  # For one cell.
IMAGE_BYTES = 2 * MB  # For one notebook.
MESSAGE_BYTES = 64 * MB
MESSAGE_ITEMS = 2_000_000


@dataclass(frozen=True)
class Limits:
    """Seconds are those spent computing or asleep. Waiting for a busy machine is free."""

    cell_seconds: float = 15
    scratch_seconds: float = 1
    notebook_seconds: float = 300
    memory_mb: float = 500  # With the grader itself, this fits Gradescope's usual container.
    disk_mb: float = 50

    @classmethod
    def from_settings(cls, settings: object) -> "Limits":
        if not isinstance(settings, dict):
            raise InputError("limits must be a table, headed [limits]")
        known = [limit.name for limit in fields(cls)]
        for name, value in settings.items():
            if name not in known:
                raise InputError(f"there is no limit called {name}; there are {', '.join(known)}")
            if type(value) not in (int, float) or not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number")
        return cls(**settings)

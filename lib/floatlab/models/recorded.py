"""What lessons 12 and 15 found with the whole model, for a browser or a machine that is offline.

Each function prints `LABEL`, so that nobody takes a recording for a result of their own.
scripts/record_real_model.py and record_beyond_rounding.py run the lessons and write the files.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from floatlab.casting import Floats
from floatlab.models.divergence import TokenScores

PATH = Path(__file__).parent / "data" / "smollm2_recorded.json"
PATH_15 = PATH.with_name("smollm2_recorded_15.json")
LABEL = "[Recorded from a run of the unchanged lesson on the real model. Not computed here.]"


class RecordedResult(NamedTuple):
    """One version of the model: its bytes, its perplexity, and what it wrote."""

    nbytes: int
    perplexity: float
    wrote: str


def replay(name: str) -> None:
    """Print what the cell that names this recording printed when it had the model."""
    print(_labelled("printed")[name], end="")


def results() -> dict[str, RecordedResult]:
    """The original model, and then each quantized version."""
    return {name: RecordedResult(*fields) for name, fields in _labelled("results").items()}


def rises() -> dict[str, float]:
    """The share by which perplexity rose when only the named matrices were quantized."""
    return dict(_labelled("rises"))


def stream() -> dict[str, Floats]:
    """The residual stream after each layer, cut down to two rows of three numbers.

    They keep what the lesson plots: the first token's peak, the others' peak, and the median.
    """
    return {
        name: np.array([[first, median, median], [others, median, median]])
        for name, (first, others, median) in _labelled("stream").items()
    }


def token_scores(part: str) -> dict[str, TokenScores]:
    """The versions that lesson 15 keeps in the variable `part`."""
    return {name: TokenScores(*np.array(rows)) for name, rows in _labelled(part, PATH_15).items()}


def points() -> dict[str, RecordedResult]:
    """What lesson 15 adds to the chart of `results`."""
    return {name: RecordedResult(*row) for name, row in _labelled("points", PATH_15).items()}


def _labelled(part: str, path: Path = PATH) -> Any:
    print(LABEL)
    return json.loads(path.read_bytes())[part]

"""Values into a format and out again. Start reading at `scalar.py`, then `rounding.py`."""

from floatlab.casting.codes import all_values, decode, encode, split_fields
from floatlab.casting.inputs import Floats, Number
from floatlab.casting.modes import MODES, Mode
from floatlab.casting.rounding import round_to, spacing

__all__ = [
    "MODES",
    "Floats",
    "Mode",
    "Number",
    "all_values",
    "decode",
    "encode",
    "round_to",
    "spacing",
    "split_fields",
]

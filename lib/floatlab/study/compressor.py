"""The learner's capstone, read from their saved notebook so that lesson 15 can run it."""

import os
from pathlib import Path

import numpy as np

from floatlab.casting import Floats
from floatlab.checks import standalone
from floatlab.checks.compression import Fault, budget_for, program_for, try_program
from floatlab.checks.local import LocalAnswer
from floatlab.errors import InputError
from floatlab.grading.code import read_code
from floatlab.grading.notebook import read_cells


class Compressor:
    """Call it to send a matrix there and back. `nbytes` adds up the bytes that travelled."""

    def __init__(self, program: str) -> None:
        self._compress = standalone.load(program, "_compress")
        self._decompress = standalone.load(program, "_decompress")
        self.nbytes = 0

    def __call__(self, w: Floats, x: Floats) -> Floats:
        shape, data = w.shape, self._compress(w, x, budget_for(w))
        self.nbytes += len(data)
        stored = np.asarray(self._decompress(data), np.float32)
        if stored.shape != shape:
            raise InputError(f"your decompress gave the shape {stored.shape} in place of {shape}")
        return stored


def saved_compressor(notebook: str | os.PathLike[str]) -> Compressor | None:
    """The `compress` and `decompress` of a saved notebook. If they do not work yet, it says so."""
    try:
        cells = read_cells(Path(notebook).read_bytes())
    except (OSError, InputError) as error:
        print(f"Your exercises could not be read: {error}")
        return None
    code = [read_code(cell.source).python for cell in cells if cell.is_code]
    program = program_for(("compress", code), ("decompress", code))
    result = try_program(LocalAnswer(standalone.load, {}), program, seed=0)
    if isinstance(result, Fault):
        print(f"Your saved exercises have no working compressor yet: {result.what}")
        return None
    print(f"Found your compressor. It scores {result.score:.3f} in the exercises.")
    return Compressor(program)

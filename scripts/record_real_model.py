"""Record what lesson 12 shows where the model cannot run: `python scripts/record_real_model.py`.

It runs the lesson's own cells on the real model, so run it again after changing them.
"""

import json
import re
from pathlib import Path

import nbformat
import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

from floatlab.models import pretrained, recorded

LESSON = Path(__file__).parents[1] / "notebooks" / "12_real_model.ipynb"


def run_lesson(path: Path = LESSON) -> tuple[dict, dict[str, str]]:
    """The lesson's variables, and what each cell with a `recorded.replay(name)` printed."""
    shell, printed = InteractiveShell.instance(), {}
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "code":
            with capture_output() as output:
                shell.run_cell(cell.source).raise_error()
            if name := re.search(r'recorded\.replay\("(\w+)"\)', cell.source):
                printed[name[1]] = output.stdout
    return shell.user_ns, printed


def stream_summary(activations: dict) -> dict[str, list[float]]:
    stream = {name: np.abs(x) for name, x in activations.items() if name.endswith("residual")}
    return {
        name: [round(float(value), 4) for value in (x[0].max(), x[1:].max(), np.median(x))]
        for name, x in stream.items()
    }


def main() -> None:
    pretrained.load()  # Without the model, the lesson would quietly replay the old recording.
    lesson, printed = run_lesson()
    recording = {
        "model": pretrained.SMOLLM2,
        "printed": printed,
        "results": lesson["results"],
        "rises": lesson["rises"],
        "stream": stream_summary(lesson["model"].activations(lesson["tokens"])),
    }
    recorded.PATH.write_text(json.dumps(recording, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

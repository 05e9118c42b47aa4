"""Record what lesson 15 shows without the model: `python scripts/record_beyond_rounding.py`.

It runs the lesson's own cells on the real model, so run it again after changing them.
"""

import json
import os

import numpy as np
from record_real_model import LESSON, run_lesson

from floatlab.models import pretrained, recorded


def main() -> None:
    os.environ.pop("FLOATLAB_RECORDED", None)
    pretrained.load()  # Without the model, the lesson would quietly replay the old recording.
    os.chdir(LESSON.parent)
    lesson, _ = run_lesson(LESSON.with_name("15_beyond_rounding.ipynb"))
    recording = {"model": pretrained.SMOLLM2, "points": lesson["points"]}
    for part in ("formats", "methods", "caches"):
        scores = lesson[part].items()
        recording[part] = {name: np.array(rows, float).round(4).tolist() for name, rows in scores}
    text = json.dumps(recording, separators=(",", ":"))
    recorded.PATH_15.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

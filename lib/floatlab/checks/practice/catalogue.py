"""Finding a lesson's generators."""

import importlib
import re

from floatlab.checks.practice.problem import ProblemGenerator
from floatlab.errors import InputError

# Each lesson's number, with its slug, which is also the name of its file here, and its title.
LESSONS = {
    1: ("bit_layout", "Bit layout"),
    2: ("bias", "Bias"),
    3: ("subnormals", "Subnormals"),
    4: ("overflow_underflow", "Overflow and underflow"),
    5: ("loss_scaling", "Loss scaling"),
    6: ("bf16", "BF16"),
    7: ("fp8_scaling", "FP8 scaling"),
    8: ("int4_groups", "int4 groups"),
    9: ("model_size", "Model size"),
    10: ("arithmetic", "Arithmetic"),
    11: ("block_formats", "Block formats"),
    12: ("real_model", "A real model"),
    13: ("pytorch", "PyTorch"),
    14: ("clinic", "A debugging clinic"),
    15: ("beyond_rounding", "Beyond rounding"),
}


def lesson_number(name: object) -> int:
    """The lesson that 2, "02", "bias", "02_bias" or the start of a slug names."""
    text = re.sub(r"[ -]", "_", str(name).strip().lower()).removesuffix(".ipynb")
    found = [
        number
        for number, (slug, _) in LESSONS.items()
        if text.lstrip("0") in (str(number), f"{number}_{slug}") or slug.startswith(text)
    ]
    if len(found) != 1:
        slugs = ", ".join(slug for slug, _ in LESSONS.values())
        raise InputError(f"there is no lesson {name!r:.40}; give 1 to {len(LESSONS)}, or {slugs}")
    return found[0]


def generators(lesson: int) -> dict[str, ProblemGenerator]:
    """A lesson's generators by name, in the order in which it teaches them."""
    module = importlib.import_module(f"{__package__}.{LESSONS[lesson][0]}")
    return {generator.__name__: generator for generator in module.GENERATORS}

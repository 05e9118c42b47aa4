"""Assignment 14: six broken programs, dealt to each student from those in `checks/clinic/`."""

from collections.abc import Iterator

from floatlab.checks.clinic.causes import wrong_with_cause
from floatlab.checks.clinic.hands import BY_TITLE, EXERCISES, drawn_title
from floatlab.checks.clinic.repair import Repair
from floatlab.checks.exercise import Mistake, Question, Task

ASSIGNMENT = "14_clinic"


def cause(title: str) -> tuple[str, str]:
    return BY_TITLE[title].best_answer


CAUSE_MISTAKES = [
    Mistake(
        "a cause that looks alike",
        lambda title: (BY_TITLE[title].look_alike, cause(title)[1]),
        "You have the right variable, and that cause could give such a symptom. But it leaves "
        "other evidence. Compare this variable's row in the probe with the rows above it.",
    ),
    Mistake(
        "a variable that is not to blame",
        lambda title: (cause(title)[0], BY_TITLE[title].blameless),
        "The line that makes this variable does nothing wrong. Name the variable whose own line "
        "does the damage.",
    ),
]


def exercise(number: int) -> Iterator[Task]:
    own_hints = f"`case_{number}.hint()` has hints for the very program that you were dealt."
    yield Question(
        name=f"cause_{number}",
        reference=cause,
        draw=lambda draw: {"title": drawn_title(number, draw)},
        text=lambda title: f"**{title}.** {BY_TITLE[title].report}",
        accept=lambda answer, title: wrong_with_cause(answer, BY_TITLE[title]),
        mistakes=CAUSE_MISTAKES,
        hints=[
            f"Probe an input that fails, as in `probe(program_{number}, *case_{number}.inputs[1])`."
            " Read down the table to the first variable that is not what it should be.",
            own_hints,
        ],
    )
    yield Repair(
        name=f"program_{number}",
        number=number,
        hints=[
            "Name the cause first. Then change the line where the trouble starts, and see what "
            f"`case_{number}.run(program_{number})` makes of it.",
            own_hints,
        ],
    )


TASKS = [task for number in EXERCISES for task in exercise(number)]

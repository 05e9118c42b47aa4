"""Which program a student gets for each exercise."""

from floatlab.checks.clinic.case import ClinicCase
from floatlab.checks.clinic.cases import fifth, first, fourth, second, sixth, third
from floatlab.checks.personal import Draw, normalise_id

# The cases of one exercise are about as hard as each other. Stored answers depend on these lists
# and their order, so a new case goes in a new exercise.
EXERCISES: dict[int, list[ClinicCase]] = {
    number: module.CASES
    for number, module in enumerate([first, second, third, fourth, fifth, sixth], 1)
}
BY_TITLE = {case.title: case for cases in EXERCISES.values() for case in cases}


def drawn_title(number: int, draw: Draw) -> str:
    return draw.choice(EXERCISES[number]).title


def dealt_case(number: int, student_id: object, term: str) -> ClinicCase | None:
    """The draw is that of the exercise's question, so a cause and its repair are of one program."""
    if not normalise_id(student_id):
        return None
    return BY_TITLE[drawn_title(number, Draw(student_id, term, f"cause_{number}"))]

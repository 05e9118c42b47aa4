"""The causes that a learner chooses from, and what is wrong with a choice."""

from floatlab.checks.clinic.case import ClinicCase

# Each with the evidence that it would leave.
CAUSES = {
    "overflow": "a value too large for its format, and so an infinity or a value held at a limit",
    "underflow": "values that are stored as zero, though in FP64 they are only small",
    "absorption": "a sum that stops changing, as each term is under half a step of the total",
    "coarse steps": "values that are in range, but rounded too roughly for what comes next",
    "cancellation": "two nearly equal values that look fine, and a difference that does not",
    "zero over zero": "a NaN with no infinity before it, which the FP64 run has too",
    "wrong format": "codes or limits that belong to another format than the one in use",
    "logic": "the right formats, but a wrong formula or axis, so that FP64 is no better",
}


def wrong_with_cause(answer: object, case: ClinicCase) -> str | None:
    match answer:
        case [str(cause), str(variable)]:
            cause, variable = " ".join(cause.lower().replace("_", " ").split()), variable.strip()
        case _:
            return 'Give a pair of strings, the cause and then the variable: ("overflow", "total").'
    if cause not in CAUSES:
        return f"The cause comes first, and is one of these: {', '.join(CAUSES)}."
    names = case.program.__code__.co_varnames
    if variable not in names:
        return f"Name a variable of the program as it came: {', '.join(names)}."
    if cause not in case.causes:
        return f'With "{cause}" you would find {CAUSES[cause]}. Is that where this trouble starts?'
    if variable not in case.causes[cause]:
        way = "up" if names.index(case.causes[cause][0]) < names.index(variable) else "down"
        return f"The cause is right, but it strikes further {way} the program than `{variable}`."
    return None
